//! Sends requests: redirects, retries and bounded bodies.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OnceCell;
use tokio::time::{sleep, timeout};
use url::Url;

use crate::{Error, ErrorKind, Request, Response, Settings, retry};

const MOST_REDIRECTS: usize = 10;

/// An HTTP client. Making one is free, and clones share their connections.
#[derive(Debug, Clone, Default)]
pub struct Client(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    settings: Settings,
    connector: OnceCell<reqwest::Client>,
}

impl Client {
    /// A client that reaches the network as `settings` say.
    pub fn new(settings: Settings) -> Self {
        Self(Arc::new(Shared { settings, connector: OnceCell::new() }))
    }

    /// Whether it refuses every request.
    pub fn is_offline(&self) -> bool {
        self.0.settings.offline
    }

    /// Sends `request` and returns the answer, whatever its status: see [`Response::success`].
    ///
    /// A failure that may pass is tried up to three more times, after the pause that the server
    /// asks for if that is a minute or less.
    pub async fn send(&self, request: &Request) -> Result<Response, Error> {
        self.send_with_retries(request, None).await
    }

    /// Streams a successful answer's body into the file at `path`. Any other status is an error.
    ///
    /// After an error the file may hold part of a body.
    pub async fn download(&self, request: &Request, path: &Path) -> Result<Response, Error> {
        self.send_with_retries(request, Some(path)).await?.success()
    }

    async fn send_with_retries(
        &self,
        request: &Request,
        file: Option<&Path>,
    ) -> Result<Response, Error> {
        let mut retries = 0;
        loop {
            let outcome = self.send_once(request, file).await;
            let settings = &self.0.settings;
            let Some(pause) = retry::pause(request, &outcome, retries, settings.backoff) else {
                return outcome.map_err(|kind| Error::new(settings.shown(&request.url), kind));
            };
            sleep(pause).await;
            retries += 1;
        }
    }

    async fn send_once(
        &self,
        request: &Request,
        file: Option<&Path>,
    ) -> Result<Response, ErrorKind> {
        let silence = request.timeout.unwrap_or(self.0.settings.timeout);
        let mut answer = self.follow_redirects(request, silence).await?;
        let mut body = Vec::new();
        match file.filter(|_| answer.status().is_success()) {
            Some(path) => {
                let mut file = fs_err::File::create(path).map_err(ErrorKind::Disk)?;
                copy_body(request, silence, &mut answer, &mut file).await?;
            }
            None => copy_body(request, silence, &mut answer, &mut body).await?,
        }
        let headers = std::mem::take(answer.headers_mut());
        let address = self.0.settings.shown(&request.url);
        Ok(Response { address, status: answer.status().as_u16(), headers, body })
    }

    async fn follow_redirects(
        &self,
        request: &Request,
        silence: Duration,
    ) -> Result<reqwest::Response, ErrorKind> {
        let Shared { settings, connector } = &*self.0;
        if settings.offline {
            return Err(ErrorKind::Offline);
        }
        let connector = connector.get_or_try_init(async || settings.connector()).await?;
        let mut url = request.url.clone();
        for _ in 0..=MOST_REDIRECTS {
            let answer = within(silence, request.to(&url, connector)?.send()).await?;
            match answer.status().as_u16() {
                307 | 308 => {}
                // These would turn a `POST` into a `GET`, whose success would mean nothing.
                301..=303 if request.is_get() => {}
                _ => return Ok(answer),
            }
            let location = answer.headers().get("location").and_then(|text| text.to_str().ok());
            url = redirect_target(&url, location)?;
        }
        Err(ErrorKind::Redirect("redirected too many times"))
    }
}

fn redirect_target(from: &Url, location: Option<&str>) -> Result<Url, ErrorKind> {
    let to = location
        .and_then(|location| from.join(location).ok())
        .ok_or(ErrorKind::Redirect("redirected without a valid address"))?;
    if to.scheme() == "https" || to.scheme() == from.scheme() {
        Ok(to)
    } else {
        Err(ErrorKind::Redirect("redirected to an address that is not encrypted"))
    }
}

async fn copy_body(
    request: &Request,
    silence: Duration,
    answer: &mut reqwest::Response,
    sink: &mut impl Write,
) -> Result<(), ErrorKind> {
    let mut length = 0;
    let announced = answer.content_length().unwrap_or_default();
    while length.max(announced) <= request.limit {
        let Some(chunk) = within(silence, answer.chunk()).await? else { return Ok(()) };
        length += chunk.len() as u64;
        sink.write_all(&chunk).map_err(ErrorKind::Disk)?;
    }
    Err(ErrorKind::TooLarge(request.limit))
}

async fn within<T>(
    silence: Duration,
    step: impl Future<Output = reqwest::Result<T>>,
) -> Result<T, ErrorKind> {
    timeout(silence, step).await.map_err(|_| ErrorKind::TimedOut)?.map_err(ErrorKind::of)
}

#[cfg(test)]
mod tests {
    use super::redirect_target;

    #[test]
    fn a_redirect_never_drops_encryption() {
        let follows = |from: &str, to| redirect_target(&from.parse().unwrap(), Some(to)).is_ok();
        assert!(follows("http://a.example/", "https://b.example/"));
        assert!(follows("https://a.example/", "/b"));
        assert!(!follows("https://a.example/", "http://a.example/"));
        assert!(!follows("http://a.example/", "file:///b"));
    }
}
