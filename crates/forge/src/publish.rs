//! Checks and publishes, in an order that is safe to interrupt and to repeat.

use std::fmt;
use std::path::Path;

use url::Url;
use vocab::{Secret, plain_line};

use crate::address::Repository;
use crate::git::Git;
use crate::github::{Pull, Pulls, State};
use crate::remote::Remote;
use crate::text::Text;
use crate::{Error, Settings};

/// One branch of one project, and its place on GitHub.
pub struct Forge {
    git: Git,
    pulls: Pulls,
    remote: String,
    base: Option<String>,
}

/// A branch's pull request.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PullRequest {
    /// Its number.
    pub number: u64,
    /// Its web page.
    pub url: Url,
    /// What publishing did to it.
    pub action: Action,
}

/// What publishing did.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// It opened the pull request.
    Opened,
    /// It changed the commits or the text of the open one.
    Updated,
    /// Nothing: the open one was up to date.
    Unchanged,
    /// Nothing: a person has closed or merged this very commit.
    LeftClosed,
}

impl Forge {
    /// Finds the GitHub repository of the project at `root`, without using the network.
    pub async fn new(
        root: &Path,
        branch: &str,
        settings: Settings,
        client: net::Client,
    ) -> Result<Self, Error> {
        let token = settings.token.as_ref().map(|token| token.expose().trim());
        let token = Secret::new(token.filter(|token| !token.is_empty()).ok_or(Error::NoToken)?);
        let program = worktree::Git::new(&settings.environment);
        let git = Git { root: root.to_owned(), program, token: token.clone() };
        (git.find("check-ref-format", &[&format!("refs/heads/{branch}")]).await?)
            .ok_or_else(|| Error::BadBranchName(plain_line(branch)))?;
        // The address as written, since `insteadOf` may lead to a mirror or a proxy.
        let key = format!("remote.{}.url", settings.remote);
        let addresses = git.find("config", &["--get-all", &key]).await?.unwrap_or_default();
        let address = (addresses.lines().next())
            .ok_or_else(|| Error::NoRemote(plain_line(&settings.remote)))?;
        let repository = Repository::locate(address, &settings)?;
        let pulls = Pulls { client, token, repository, branch: branch.to_owned() };
        Ok(Self { git, pulls, remote: settings.remote, base: settings.base })
    }

    /// Refuses, before a run starts from `HEAD`, what [`publish`](Self::publish) would refuse at its
    /// end. Only a token that can read pull requests but not write them goes unnoticed.
    pub async fn check(&self) -> Result<(), Error> {
        self.pulls.newest(State::Open).await?;
        let remote = self.fetch().await?;
        remote.check_pushed("HEAD").await?;
        remote.check_replaceable().await?;
        remote.check_writable().await
    }

    /// Pushes `commit` to the branch, and opens or updates the branch's pull request. A title or
    /// body beyond GitHub's limit is cut, and the body then says so.
    ///
    /// If the branch exists on the remote, a shallow clone is deepened to judge its commits.
    pub async fn publish(
        &self,
        commit: &str,
        title: &str,
        body: &str,
    ) -> Result<PullRequest, Error> {
        let revision = format!("{commit}^{{commit}}");
        let commit =
            self.git.run("rev-parse", &["--verify", "--end-of-options", &revision]).await?;
        let open = self.pulls.newest(State::Open).await?;
        let remote = self.fetch().await?;
        let head = remote.choose(&commit).await?;
        if open.is_none()
            && let Some(closed) = self.pulls.newest(State::Closed).await?
            && closed.head.sha == head
        {
            return Ok(PullRequest::new(closed, Action::LeftClosed));
        }
        let moved = remote.push(head).await?;

        let text = Text::fitted(title, body);
        let pull = match open {
            Some(pull) => pull,
            None => match self.pulls.create(&text, &remote.base).await {
                Ok(pull) => return Ok(PullRequest::new(pull, Action::Opened)),
                // Another run may have opened it first, or only the answer was lost.
                Err(error) => self.pulls.newest(State::Open).await.ok().flatten().ok_or(error)?,
            },
        };
        if pull.says(&text, &remote.base) {
            let action = if moved { Action::Updated } else { Action::Unchanged };
            return Ok(PullRequest::new(pull, action));
        }
        let pull = self.pulls.update(&pull, &text, &remote.base).await?;
        Ok(PullRequest::new(pull, Action::Updated))
    }

    async fn fetch(&self) -> Result<Remote<'_>, Error> {
        Remote::fetch(&self.git, &self.remote, &self.pulls.branch, self.base.as_deref()).await
    }
}

impl fmt::Debug for Forge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Forge")
            .field("remote", &self.remote)
            .field("branch", &self.pulls.branch)
            .finish_non_exhaustive()
    }
}

impl PullRequest {
    fn new(pull: Pull, action: Action) -> Self {
        Self { number: pull.number, url: pull.html_url, action }
    }
}
