//! How to reach the network.

use std::path::PathBuf;
use std::time::Duration;

use reqwest::{NoProxy, Proxy, redirect};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use vocab::Secret;

use crate::ErrorKind;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// How a [`Client`](crate::Client) reaches the network. The default connects directly.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// Refuse every request.
    pub offline: bool,
    /// The proxy for `http:` addresses. It is a secret because it may hold a password.
    pub http_proxy: Option<Secret>,
    /// The proxy for `https:` addresses.
    pub https_proxy: Option<Secret>,
    /// Hosts to reach without a proxy, separated by commas as in `NO_PROXY`.
    pub no_proxy: Option<String>,
    /// Certificate authorities to trust besides the system's.
    pub authorities: Vec<Authority>,
    /// The pause before the first retry. Each later pause is twice as long.
    pub backoff: Duration,
    /// How long a server may be silent, unless a request has its own limit.
    pub timeout: Duration,
    /// Parts of addresses that are credentials, and that errors must not show.
    pub masked: Vec<Secret>,
}

/// One or more PEM certificates.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Authority {
    /// A file that holds them.
    File(PathBuf),
    /// The text itself.
    Pem(String),
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            offline: false,
            http_proxy: None,
            https_proxy: None,
            no_proxy: None,
            authorities: Vec::new(),
            backoff: Duration::from_millis(250),
            timeout: Duration::from_secs(30),
            masked: Vec::new(),
        }
    }
}

impl Settings {
    /// `url` as an error may show it.
    pub(crate) fn shown(&self, url: &url::Url) -> String {
        self.masked.iter().fold(crate::error::shown(url), |text, secret| secret.mask_in(&text))
    }

    pub(crate) fn connector(&self) -> Result<reqwest::Client, ErrorKind> {
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("lockmend/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            // The client follows redirects itself, to decide where each credential may go.
            .redirect(redirect::Policy::none())
            .no_proxy();
        let http = self.http_proxy.as_ref().map(|address| Proxy::http(address.expose()));
        let https = self.https_proxy.as_ref().map(|address| Proxy::https(address.expose()));
        for proxy in http.into_iter().chain(https) {
            let proxy = proxy.map_err(|_| ErrorKind::Setup("the proxy is not a URL".into()))?;
            builder = builder
                .proxy(proxy.no_proxy(self.no_proxy.as_deref().and_then(NoProxy::from_string)));
        }
        if !self.authorities.is_empty() {
            let trusted: Result<Vec<_>, _> =
                self.authorities.iter().map(Authority::certificates).collect();
            let tls = crate::tls::trusting(trusted?.concat());
            builder = builder.tls_backend_preconfigured(
                tls.map_err(|error| ErrorKind::Setup(error.to_string()))?,
            );
        }
        builder.build().map_err(|error| ErrorKind::Setup(crate::error::root_cause(error)))
    }
}

impl Authority {
    fn certificates(&self) -> Result<Vec<CertificateDer<'static>>, ErrorKind> {
        let (pem, origin) = match self {
            Self::File(path) => (
                fs_err::read(path).map_err(|error| ErrorKind::Setup(error.to_string()))?,
                format!("`{}`", path.display()),
            ),
            Self::Pem(text) => (text.clone().into_bytes(), "the `ca` setting".to_owned()),
        };
        CertificateDer::pem_slice_iter(&pem)
            .collect::<Result<Vec<_>, _>>()
            .ok()
            .filter(|certificates| !certificates.is_empty())
            .ok_or_else(|| ErrorKind::Setup(format!("{origin} holds no PEM certificate")))
    }
}
