//! Failed requests.

use std::io;

use url::Url;
use vocab::{Hint, plain_line, redact};

/// A request that failed. Its message shows the address without credentials or query.
#[derive(Debug, thiserror::Error)]
#[error("request to {address} failed: {kind}")]
pub struct Error {
    address: String,
    kind: ErrorKind,
}

/// Why a request failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The settings refuse every request.
    #[error("lockmend is offline")]
    Offline,
    /// A proxy, a certificate, a header or the address is unusable.
    #[error("{0}")]
    Setup(String),
    /// No connection was made.
    #[error("cannot connect: {0}")]
    Unreachable(String),
    /// The server went silent.
    #[error("the server did not answer in time")]
    TimedOut,
    /// The connection broke before the answer was whole.
    #[error("the answer broke off: {0}")]
    Interrupted(String),
    /// The server redirected too often, or to an address that cannot be followed.
    #[error("the server {0}")]
    Redirect(&'static str),
    /// The body is longer than this many bytes.
    #[error("the answer is larger than the limit of {0} bytes")]
    TooLarge(u64),
    /// The server answered with this status, which is not a success.
    #[error("the server answered with status {0}")]
    Status(u16),
    /// A download could not be written.
    #[error("{0}")]
    Disk(io::Error),
}

impl Error {
    pub(crate) fn new(address: String, kind: ErrorKind) -> Self {
        Self { address, kind }
    }

    /// Why it failed.
    pub fn kind(&self) -> &ErrorKind {
        &self.kind
    }
}

impl Hint for Error {
    fn hint(&self) -> Option<String> {
        let hint = match &self.kind {
            ErrorKind::Offline => "Run it again without `--offline`.",
            ErrorKind::Setup(_) => "Check the address, credential, proxy and certificate settings.",
            ErrorKind::Unreachable(cause) if cause.contains("certificate") => {
                "If your network has its own certificate authority, name its file in `NODE_EXTRA_CA_CERTS`."
            }
            ErrorKind::Unreachable(_) => "Check the address, your connection and your proxy.",
            ErrorKind::Status(401 | 403 | 407) => "Check your credentials for this address.",
            ErrorKind::TimedOut | ErrorKind::Interrupted(_) | ErrorKind::Status(429 | 500..) => {
                "Try again in a few minutes."
            }
            ErrorKind::Redirect(_) | ErrorKind::TooLarge(_) | ErrorKind::Status(_) => {
                "Check that the address is the right one."
            }
            ErrorKind::Disk(_) => "Check that the folder is writable and the disk has room.",
        };
        Some(hint.to_owned())
    }
}

impl ErrorKind {
    pub(crate) fn of(error: reqwest::Error) -> Self {
        if error.is_builder() {
            Self::Setup(root_cause(error))
        } else if error.is_connect() && error.is_timeout() {
            Self::TimedOut
        } else if error.is_connect() {
            Self::Unreachable(root_cause(error))
        } else {
            Self::Interrupted(root_cause(error))
        }
    }
}

/// The outer layers only say that a request failed; the innermost says why.
pub(crate) fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn std::error::Error = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    plain_line(&redact(&cause.to_string()))
}

/// The address without its user, password or query, any of which may be a credential.
pub(crate) fn shown(url: &Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    let host = url.host_str().unwrap_or_default();
    redact(&format!("{}://{host}{port}{}", url.scheme(), url.path())).into_owned()
}
