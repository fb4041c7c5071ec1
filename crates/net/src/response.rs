//! What came back.

use std::fmt;

use reqwest::header::HeaderMap;

use crate::{Error, ErrorKind};

/// A whole answer, of any status.
pub struct Response {
    /// What was asked for, without credentials.
    pub(crate) address: String,
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Vec<u8>,
}

impl Response {
    /// The HTTP status.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// The first header of this name, if it is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The body, decompressed.
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// Takes the body.
    pub fn into_body(self) -> Vec<u8> {
        self.body
    }

    /// This answer if its status is 2xx, else an error.
    pub fn success(self) -> Result<Self, Error> {
        match self.status {
            200..300 => Ok(self),
            status => Err(Error::new(self.address, ErrorKind::Status(status))),
        }
    }
}

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "status {} from {}", self.status, self.address)
    }
}
