//! Checks and publishes, in an order that is safe to interrupt and to repeat.

use std::fmt;
use std::path::Path;

use url::Url;
use vocab::{Secret, plain_line};

use crate::address::Repository;
use crate::api::{Api, Edit, Pull, State};
use crate::git::Git;
use crate::remote::{Base, Remote, branches_from};
use crate::text::Text;
use crate::{Error, Requested, Service, Settings};

/// What a pull request starts with once lockmend has closed it, which tells that from a refusal.
const CLOSED_NOTICE: &str = "> lockmend closed this, since nothing is left for it to fix.";

/// One branch of one project, on any remote.
#[derive(Clone)]
pub struct RemoteBranch {
    git: Git,
    remote: String,
    name: String,
}

/// One branch of one project, and its pull request.
#[derive(Clone)]
pub struct Forge {
    branch: RemoteBranch,
    api: Api,
    base: Option<String>,
    requested: Requested,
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
    /// It closed the open one, which had nothing left to fix.
    Closed,
}

impl RemoteBranch {
    /// The branch `name` of the project at `root`. It uses no network.
    pub async fn new(root: &Path, name: &str, settings: &Settings) -> Result<Self, Error> {
        let program = worktree::Git::new(&settings.environment);
        let git = Git { root: root.to_owned(), program, token: Secret::new("") };
        (git.find("check-ref-format", &[&format!("refs/heads/{name}")]).await?)
            .ok_or_else(|| Error::BadBranchName(plain_line(name)))?;
        let branch = Self { git, remote: settings.remote.clone(), name: name.to_owned() };
        branch.address().await?;
        Ok(branch)
    }

    /// Refuses, before a run starts from `HEAD`, what [`push`](Self::push) would refuse at its end.
    pub async fn check(&self) -> Result<(), Error> {
        let remote = self.fetch(Base::Head).await?;
        remote.check_replaceable().await?;
        remote.check_writable().await
    }

    /// Makes the remote's branch hold the change that `commit` makes, and tells whether it moved.
    pub async fn push(&self, commit: &str) -> Result<bool, Error> {
        let (commit, remote) = (self.commit(commit).await?, self.fetch(Base::Head).await?);
        remote.push(remote.choose(&commit).await?).await
    }

    /// The remote's address as written, since `insteadOf` may lead to a mirror or a proxy.
    async fn address(&self) -> Result<String, Error> {
        let key = format!("remote.{}.url", self.remote);
        let addresses = self.git.find("config", &["--get-all", &key]).await?.unwrap_or_default();
        let first = addresses.lines().next().map(str::to_owned);
        first.ok_or_else(|| Error::NoRemote(plain_line(&self.remote)))
    }

    async fn commit(&self, revision: &str) -> Result<String, Error> {
        let revision = format!("{revision}^{{commit}}");
        self.git.run("rev-parse", &["--verify", "--end-of-options", &revision]).await
    }

    async fn fetch(&self, base: Base<'_>) -> Result<Remote<'_>, Error> {
        Remote::fetch(&self.git, &self.remote, &self.name, base).await
    }
}

impl Forge {
    /// Finds the repository of the project at `root`, without using the network.
    pub async fn new(
        root: &Path,
        branch: &str,
        settings: Settings,
        client: net::Client,
    ) -> Result<Self, Error> {
        let mut branch = RemoteBranch::new(root, branch, &settings).await?;
        let repository = Repository::locate(&branch.address().await?, &settings)?;
        let token = match repository.service {
            Service::GitHub => settings.token,
            Service::GitLab => settings.gitlab_token,
        };
        let token = token.as_ref().map(|it| it.expose().trim()).filter(|it| !it.is_empty());
        let token = Secret::new(token.ok_or(Error::NoToken(repository.service))?);
        branch.git.token = token.clone();
        let api = Api { client, token, repository };
        Ok(Self { branch, api, base: settings.base, requested: settings.requested })
    }

    /// Who keeps its pull request.
    pub fn service(&self) -> Service {
        self.api.service()
    }

    /// Refuses, before a run starts from `HEAD`, what [`publish`](Self::publish) would refuse at its
    /// end. A token that can read pull requests but not write them goes unnoticed, and so does a
    /// reviewer whom GitHub refuses.
    pub async fn check(&self) -> Result<(), Error> {
        self.newest(State::Open).await?;
        self.api.check_reviewers(&self.requested.reviewers).await?;
        let remote = self.fetch().await?;
        remote.check_pushed("HEAD").await?;
        remote.check_replaceable().await?;
        remote.check_writable().await
    }

    /// Pushes `commit` to the branch, and opens or updates the branch's pull request. A title or
    /// body beyond the service's limit is cut, and the body then says so.
    ///
    /// If the branch exists on the remote, a shallow clone is deepened to judge its commits.
    pub async fn publish(
        &self,
        commit: &str,
        title: &str,
        body: &str,
    ) -> Result<PullRequest, Error> {
        let Self { api, requested, branch, .. } = self;
        let commit = branch.commit(commit).await?;
        let open = self.newest(State::Open).await?;
        let remote = self.fetch().await?;
        remote.check_pushed(&commit).await?;
        let head = remote.choose(&commit).await?;
        if open.is_none()
            && let Some(closed) = self.newest(State::Closed).await?
            && closed.head == head
            && !closed.text.body.starts_with(CLOSED_NOTICE)
        {
            return Ok(PullRequest::new(closed, Action::LeftClosed));
        }
        let moved = remote.push(head).await?;

        let text = &Text::fitted(api.service(), title, body);
        let edit = &Edit { text, base: &remote.base, state: State::Open };
        let is_new = open.is_none();
        let (mut pull, mut action) = match open {
            Some(pull) => (pull, if moved { Action::Updated } else { Action::Unchanged }),
            None => match api.create(&branch.name, edit, requested).await {
                Ok(pull) => (pull, Action::Opened),
                // Another run may have opened it first, or only the answer was lost.
                Err(error) => {
                    let pull = self.newest(State::Open).await.ok().flatten().ok_or(error)?;
                    (pull, if moved { Action::Updated } else { Action::Unchanged })
                }
            },
        };
        if action != Action::Opened && !pull.says(text, &remote.base) {
            (pull, action) = (api.update(&pull, edit).await?, Action::Updated);
        }
        api.label(&pull, &requested.labels).await?;
        if is_new {
            api.request_reviews(&pull, &requested.reviewers).await?;
        }
        Ok(PullRequest::new(pull, action))
    }

    /// Closes the branch's pull request, for a project that has nothing left to fix.
    ///
    /// It stays open if it has a person's commit or another base, or if the project is not that
    /// base as it is committed and pushed.
    pub async fn close(&self) -> Result<Option<PullRequest>, Error> {
        let Some(pull) = self.newest(State::Open).await? else { return Ok(None) };
        let remote = self.fetch().await?;
        match remote.check_pushed("HEAD").await.and(remote.check_replaceable().await) {
            Err(Error::Unpushed(_) | Error::ForeignCommit { .. }) => return Ok(None),
            other => other?,
        }
        if pull.base != remote.base || !remote.is_checkout_current().await? {
            return Ok(None);
        }
        let body = format!("{CLOSED_NOTICE}\n\n{}", pull.text.body);
        let text = &Text::fitted(self.service(), &pull.text.title, &body);
        let edit = Edit { text, base: &pull.base, state: State::Closed };
        Ok(Some(PullRequest::new(self.api.update(&pull, &edit).await?, Action::Closed)))
    }

    /// Each branch of the remote that starts with `prefix`, with the same for that branch.
    pub async fn others(&self, prefix: &str) -> Result<Vec<(String, Self)>, Error> {
        let names = branches_from(&self.branch.git, &self.branch.remote, prefix).await?;
        let other = |name: String| {
            let branch = RemoteBranch { name: name.clone(), ..self.branch.clone() };
            (name, Self { branch, ..self.clone() })
        };
        Ok(names.into_iter().map(other).collect())
    }

    async fn newest(&self, state: State) -> Result<Option<Pull>, Error> {
        self.api.newest(&self.branch.name, state).await
    }

    async fn fetch(&self) -> Result<Remote<'_>, Error> {
        self.branch.fetch(Base::Branch(self.base.as_deref())).await
    }
}

impl fmt::Debug for RemoteBranch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { remote, name, .. } = self;
        f.debug_struct("RemoteBranch")
            .field("remote", remote)
            .field("name", name)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Forge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Forge").field("branch", &self.branch).finish_non_exhaustive()
    }
}

impl PullRequest {
    fn new(pull: Pull, action: Action) -> Self {
        Self { number: pull.number, url: pull.url, action }
    }
}
