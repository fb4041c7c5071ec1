//! HTTP with retries, size limits and masked credentials.
//!
//! One [`Client`] serves every service that lockmend talks to. It is handed its [`Settings`], and
//! sets up TLS only when the first request is sent.

mod address;
mod client;
mod error;
mod request;
mod response;
mod retry;
mod settings;
mod tls;

pub use address::{is_confidential, is_loopback};
pub use client::Client;
pub use error::{Error, ErrorKind};
pub use request::Request;
pub use response::Response;
pub use settings::{Authority, Settings};
pub use url::Url;
