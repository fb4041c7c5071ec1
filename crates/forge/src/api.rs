//! A repository's pull requests, in no service's terms.

mod github;
mod gitlab;

use net::{Client, Request, Response};
use serde::de::DeserializeOwned;
use url::Url;
use vocab::Secret;

use crate::address::Repository;
use crate::text::{Text, printable};
use crate::{Error, Requested, Service};

#[derive(Clone)]
pub(crate) struct Api {
    pub(crate) client: Client,
    pub(crate) token: Secret,
    pub(crate) repository: Repository,
}

pub(crate) struct Pull {
    pub(crate) number: u64,
    pub(crate) url: Url,
    /// The commit of its branch.
    pub(crate) head: String,
    pub(crate) base: String,
    /// Its title has no mark of a draft.
    pub(crate) text: Text,
    pub(crate) labels: Vec<String>,
    is_draft: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Open,
    /// Declined or merged.
    Closed,
}

/// What a pull request should say.
pub(crate) struct Edit<'a> {
    pub(crate) text: &'a Text,
    pub(crate) base: &'a str,
    pub(crate) state: State,
}

impl Pull {
    /// Whether an update would change nothing.
    pub(crate) fn says(&self, text: &Text, base: &str) -> bool {
        self.text.title == text.title
            && self.text.body.trim() == text.body.trim()
            && self.base == base
    }
}

impl Api {
    pub(crate) fn service(&self) -> Service {
        self.repository.service
    }

    /// The newest one from `branch` in this state.
    pub(crate) async fn newest(&self, branch: &str, state: State) -> Result<Option<Pull>, Error> {
        match self.service() {
            Service::GitHub => github::newest(self, branch, state).await,
            Service::GitLab => gitlab::newest(self, branch, state).await,
        }
    }

    /// Refuses a reviewer whom the service does not know, where it can say so beforehand.
    pub(crate) async fn check_reviewers(&self, names: &[String]) -> Result<(), Error> {
        match self.service() {
            Service::GitHub => Ok(()),
            Service::GitLab => gitlab::user_ids(self, names).await.map(drop),
        }
    }

    pub(crate) async fn create(
        &self,
        branch: &str,
        edit: &Edit<'_>,
        requested: &Requested,
    ) -> Result<Pull, Error> {
        match self.service() {
            Service::GitHub => github::create(self, branch, edit, requested).await,
            Service::GitLab => gitlab::create(self, branch, edit, requested).await,
        }
    }

    /// Asks for the reviews that `create` could not.
    pub(crate) async fn request_reviews(&self, pull: &Pull, names: &[String]) -> Result<(), Error> {
        match self.service() {
            Service::GitHub if !names.is_empty() => {
                github::request_reviews(self, pull, names).await
            }
            _ => Ok(()),
        }
    }

    /// Adds those of `labels` that it lacks.
    pub(crate) async fn label(&self, pull: &Pull, labels: &[String]) -> Result<(), Error> {
        let has = |label: &&String| pull.labels.iter().any(|it| it.eq_ignore_ascii_case(label));
        let lacking: Vec<_> = labels.iter().filter(|it| !has(it)).map(String::as_str).collect();
        match self.service() {
            _ if lacking.is_empty() => Ok(()),
            Service::GitHub => github::label(self, pull, &lacking).await,
            Service::GitLab => gitlab::label(self, pull, &lacking).await,
        }
    }

    /// Whether it is a draft stays as it is.
    pub(crate) async fn update(&self, pull: &Pull, edit: &Edit<'_>) -> Result<Pull, Error> {
        match self.service() {
            Service::GitHub => github::update(self, pull, edit).await,
            Service::GitLab => gitlab::update(self, pull, edit).await,
        }
    }

    async fn send<T: DeserializeOwned>(&self, request: Request) -> Result<T, Error> {
        let service = self.service();
        let request = match service {
            Service::GitHub => github::signed(request, &self.token),
            Service::GitLab => gitlab::signed(request, &self.token),
        };
        let response = self.client.send(&request).await?;
        match response.status() {
            200..300 => serde_json::from_slice(response.body()).map_err(|_| Error::NotApi(service)),
            _ if is_rate_limited(&response) => Err(Error::RateLimited(service)),
            status => {
                let reason = match service {
                    Service::GitHub => github::reason(response.body()),
                    Service::GitLab => gitlab::reason(response.body()),
                };
                let reason = reason.unwrap_or_else(|| "no reason given".to_owned());
                Err(Error::Refused { service, status, message: printable(&reason, &self.token) })
            }
        }
    }
}

fn is_rate_limited(response: &Response) -> bool {
    let is_spent = response.header("x-ratelimit-remaining") == Some("0")
        || response.header("retry-after").is_some();
    response.status() == 429 || (response.status() == 403 && is_spent)
}
