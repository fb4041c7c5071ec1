//! The three calls of GitHub's REST API that lockmend makes: list, create and update pull requests.

use net::{Client, Request, Response};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use url::Url;
use vocab::Secret;

use crate::Error;
use crate::address::Repository;
use crate::text::{Text, printable};

/// One branch's pull requests.
pub(crate) struct Pulls {
    pub(crate) client: Client,
    pub(crate) token: Secret,
    pub(crate) repository: Repository,
    pub(crate) branch: String,
}

#[derive(Deserialize)]
pub(crate) struct Pull {
    pub(crate) number: u64,
    pub(crate) html_url: Url,
    pub(crate) head: End,
    base: End,
    title: String,
    body: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct End {
    pub(crate) sha: String,
    r#ref: String,
}

#[derive(Deserialize)]
struct Refusal {
    message: String,
    #[serde(default)]
    errors: Vec<Detail>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Detail {
    Custom { message: String },
    Coded { field: String, code: String },
    Plain(String),
}

#[derive(Clone, Copy)]
pub(crate) enum State {
    Open,
    Closed,
}

impl Pull {
    /// Whether an update would change nothing.
    pub(crate) fn says(&self, text: &Text, base: &str) -> bool {
        let body = self.body.as_deref().unwrap_or_default();
        self.title == text.title && body.trim() == text.body.trim() && self.base.r#ref == base
    }
}

impl Pulls {
    /// The newest one in this state.
    pub(crate) async fn newest(&self, state: State) -> Result<Option<Pull>, Error> {
        let state = match state {
            State::Open => "open",
            State::Closed => "closed",
        };
        let mut url = self.repository.pulls.clone();
        url.query_pairs_mut()
            .append_pair("head", &format!("{}:{}", self.repository.owner, self.branch))
            .append_pair("state", state);
        let pulls: Vec<Pull> = self.send(Request::get(url)).await?;
        Ok(pulls.into_iter().find(|pull| pull.head.r#ref == self.branch))
    }

    pub(crate) async fn create(&self, text: &Text, base: &str) -> Result<Pull, Error> {
        let Text { title, body } = text;
        let fields = json!({ "title": title, "body": body, "base": base, "head": self.branch });
        self.send(Request::post(self.repository.pulls.clone(), fields.to_string())).await
    }

    pub(crate) async fn update(&self, pull: &Pull, text: &Text, base: &str) -> Result<Pull, Error> {
        // The address is built here, not taken from an answer, which could name another host.
        let mut url = self.repository.pulls.clone();
        url.set_path(&format!("{}/{}", url.path(), pull.number));
        let mut fields = json!({ "title": text.title, "body": text.body });
        if pull.base.r#ref != base {
            fields["base"] = base.into();
        }
        self.send(Request::patch(url, fields.to_string()).repeatable()).await
    }

    async fn send<T: DeserializeOwned>(&self, request: Request) -> Result<T, Error> {
        let request = request
            .header("accept", "application/vnd.github+json")
            .header("x-github-api-version", "2022-11-28")
            .bearer(&self.token);
        let response = self.client.send(&request).await?;
        match response.status() {
            200..300 => serde_json::from_slice(response.body()).map_err(|_| Error::NotGitHub),
            _ if is_rate_limited(&response) => Err(Error::RateLimited),
            status => {
                let reason = serde_json::from_slice(response.body())
                    .map_or_else(|_| "no reason given".to_owned(), Refusal::reason);
                Err(Error::Refused { status, message: printable(&reason, &self.token) })
            }
        }
    }
}

fn is_rate_limited(response: &Response) -> bool {
    let is_spent = response.header("x-ratelimit-remaining") == Some("0")
        || response.header("retry-after").is_some();
    response.status() == 429 || (response.status() == 403 && is_spent)
}

impl Refusal {
    fn reason(self) -> String {
        let details = self.errors.into_iter().map(|detail| match detail {
            Detail::Custom { message } | Detail::Plain(message) => message,
            Detail::Coded { field, code } => format!("`{field}` is {code}"),
        });
        [self.message].into_iter().chain(details).collect::<Vec<_>>().join(": ")
    }
}
