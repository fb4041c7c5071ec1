//! What to send.

use std::fmt;
use std::time::Duration;

use reqwest::Method;
use reqwest::header::HeaderValue;
use url::Url;
use vocab::Secret;

use crate::ErrorKind;

/// One HTTP request, with its limits.
#[derive(Clone)]
#[must_use]
pub struct Request {
    method: Method,
    pub(crate) url: Url,
    headers: Vec<(&'static str, String)>,
    credentials: Vec<(&'static str, Secret)>,
    body: Option<Vec<u8>>,
    pub(crate) limit: u64,
    pub(crate) timeout: Option<Duration>,
    pub(crate) repeatable: bool,
}

impl Request {
    /// A `GET`.
    pub fn get(url: Url) -> Self {
        Self {
            method: Method::GET,
            url,
            headers: Vec::new(),
            credentials: Vec::new(),
            body: None,
            limit: 64 << 20,
            timeout: None,
            repeatable: true,
        }
    }

    /// A `POST` of `json`. Unless it is [`repeatable`](Self::repeatable), it is sent again only
    /// when the server cannot have acted on it.
    pub fn post(url: Url, json: impl Into<Vec<u8>>) -> Self {
        Self { method: Method::POST, body: Some(json.into()), repeatable: false, ..Self::get(url) }
            .header("content-type", "application/json")
    }

    /// A `PATCH` of `json`, retried like a [`post`](Self::post).
    pub fn patch(url: Url, json: impl Into<Vec<u8>>) -> Self {
        Self { method: Method::PATCH, ..Self::post(url, json) }
    }

    /// A `PUT` of `json`, retried like a [`post`](Self::post).
    pub fn put(url: Url, json: impl Into<Vec<u8>>) -> Self {
        Self { method: Method::PUT, ..Self::post(url, json) }
    }

    /// Declares that sending it twice does no harm.
    pub fn repeatable(self) -> Self {
        Self { repeatable: true, ..self }
    }

    /// Adds a header that is no secret.
    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    /// Adds a header that goes to this request's origin alone, wherever a redirect leads.
    pub fn credential(mut self, name: &'static str, value: Secret) -> Self {
        self.credentials.push((name, value));
        self
    }

    /// Adds `Authorization: Bearer` as a [`credential`](Self::credential).
    pub fn bearer(self, token: &Secret) -> Self {
        self.credential("authorization", Secret::new(format!("Bearer {}", token.expose())))
    }

    /// Refuses a body longer than `bytes` once it is decompressed. The default is 64 MiB.
    pub fn limit(self, bytes: u64) -> Self {
        Self { limit: bytes, ..self }
    }

    /// Gives up when the server is silent for this long. The default is the client's.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    pub(crate) fn is_get(&self) -> bool {
        self.method == Method::GET
    }

    /// This request, addressed to `url`: its own, or one that a redirect named.
    pub(crate) fn to(
        &self,
        url: &Url,
        connector: &reqwest::Client,
    ) -> Result<reqwest::RequestBuilder, ErrorKind> {
        let mut builder = connector.request(self.method.clone(), url.clone());
        for (name, value) in &self.headers {
            builder = builder.header(*name, value);
        }
        if url.origin() == self.url.origin() {
            for (name, secret) in &self.credentials {
                let mut value = HeaderValue::from_str(secret.expose()).map_err(|_| {
                    ErrorKind::Setup(format!("the `{name}` credential holds a control character"))
                })?;
                value.set_sensitive(true);
                builder = builder.header(*name, value);
            }
        }
        if let Some(body) = &self.body {
            builder = builder.body(body.clone());
        }
        Ok(builder)
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, crate::error::shown(&self.url))
    }
}
