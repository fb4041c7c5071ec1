//! `--pr`: proposes a run's branch on GitHub.

use std::path::Path;

use clap::Args;
use forge::{Action, Forge, PullRequest, Settings};
use remediation::{Delivery, FixRequest, Remediator};
use report::{Part, Projects, Receipt, Report, RunState};
use vocab::{RunId, Secret};

use crate::console::Console;
use crate::error::Error;

const TOKEN_VARIABLES: [&str; 2] = ["GITHUB_TOKEN", "GH_TOKEN"];

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Pull request")]
pub struct PullRequestArgs {
    #[arg(long, help = "Push the branch, and open or update its pull request; needs GITHUB_TOKEN")]
    pr: bool,
    /// The branch to merge into [default: the current one, else the remote's default]
    #[arg(long, value_name = "NAME", requires = "pr")]
    pub base: Option<String>,
    /// The git remote to push to [default: origin]
    #[arg(long, value_name = "NAME", requires = "pr")]
    remote: Option<String>,
    /// The address of GitHub's API, for GitHub Enterprise
    // It is parsed only for `--pr`, so that a stray variable breaks nothing else.
    #[arg(long, value_name = "URL", env = "GITHUB_API_URL", hide_env_values = true)]
    pub github_url: Option<String>,
}

/// A pull request that was asked for, and that nothing known stands in the way of.
pub struct Proposal {
    forge: Forge,
    console: Option<Console>,
}

impl PullRequestArgs {
    /// Refuses a delivery that could not be proposed.
    pub(crate) fn check(&self, delivery: &Delivery) -> Result<(), Error> {
        if self.pr { branch(delivery).map(drop) } else { Ok(()) }
    }

    /// For a run that is about to start.
    pub(crate) async fn for_request(
        &self,
        remediator: &Remediator,
        console: &Console,
        request: &FixRequest,
    ) -> Result<Option<Proposal>, Error> {
        if !self.pr {
            return Ok(None);
        }
        let root = remediator.root_of(&request.folder)?;
        let proposal = self.shown(remediator, console, &root, &request.delivery).await?;
        console.status("Checking GitHub");
        proposal.check().await?;
        Ok(Some(proposal))
    }

    /// For a run that is about to continue. Its snapshot is taken, so `HEAD` no longer matters.
    pub(crate) async fn for_run(
        &self,
        remediator: &Remediator,
        console: &Console,
        run: RunId,
    ) -> Result<Option<Proposal>, Error> {
        if !self.pr {
            return Ok(None);
        }
        let (root, delivery) = remediator.destination(run).await?;
        self.shown(remediator, console, &root, &delivery).await.map(Some)
    }

    async fn shown(
        &self,
        remediator: &Remediator,
        console: &Console,
        root: &Path,
        delivery: &Delivery,
    ) -> Result<Proposal, Error> {
        let branch = branch(delivery)?;
        console.resume_with(self.flags());
        Ok(Proposal {
            console: Some(console.clone()),
            ..self.proposal(remediator, root, branch).await?
        })
    }

    /// For `branch` of the project at `root`, with the token in the remediator's environment.
    pub async fn proposal(
        &self,
        remediator: &Remediator,
        root: &Path,
        branch: &str,
    ) -> Result<Proposal, Error> {
        let environment = &remediator.config().environment;
        let mut tokens = TOKEN_VARIABLES.into_iter().filter_map(|name| environment.get(name));
        let api = self.api().map(str::parse).transpose();
        let mut settings = Settings::default();
        settings.token = tokens.find(|token| !token.trim().is_empty()).map(Secret::new);
        settings.api = api.map_err(|_| forge::Error::BadApi)?;
        settings.remote = self.remote.clone().unwrap_or(settings.remote);
        settings.base.clone_from(&self.base);
        settings.environment =
            environment.iter().map(|(name, it)| (name.into(), it.into())).collect();
        Ok(Proposal {
            forge: Forge::new(root, branch, settings, remediator.client()?).await?,
            console: None,
        })
    }

    fn api(&self) -> Option<&str> {
        self.github_url.as_deref().filter(|url| !url.is_empty())
    }

    /// These flags again, since a run's record does not keep them.
    fn flags(&self) -> String {
        let named = [
            ("base", self.base.as_deref()),
            ("remote", self.remote.as_deref()),
            ("github-url", self.api()),
        ];
        let named = named.into_iter().filter_map(|(flag, it)| Some(format!(" --{flag} {}", it?)));
        format!(" --pr{}", named.collect::<String>())
    }
}

fn branch(delivery: &Delivery) -> Result<&str, Error> {
    match delivery {
        Delivery::Branch(name) => Ok(name),
        _ => Err(Error::usage(
            "`--pr` needs a run that delivers to a branch",
            "Start one with `--branch NAME --pr`.",
        )),
    }
}

impl Proposal {
    /// Refuses, before a run starts, what would stop it from being published.
    pub async fn check(&self) -> Result<(), Error> {
        Ok(self.forge.check().await?)
    }

    /// Publishes what `run` has delivered, if that is anything.
    pub async fn publish(&self, run: &Report) -> Result<Option<PullRequest>, Error> {
        let mut projects = Projects::default();
        projects.add(".", Part::Ran(Box::new(run.clone())));
        self.publish_all(&projects).await
    }

    /// The same for projects that share the branch. The last commit holds all their changes.
    pub(crate) async fn publish_all(
        &self,
        projects: &Projects,
    ) -> Result<Option<PullRequest>, Error> {
        let commit = projects.runs().rev().find_map(|(_, run)| match &run.receipt {
            Some(Receipt::Branch { commit, .. }) if run.state != RunState::FailedUnrecoverable => {
                Some(commit)
            }
            _ => None,
        });
        let Some(commit) = commit else { return Ok(None) };
        self.console.iter().for_each(|console| console.status("Pushing"));
        Ok(Some(self.forge.publish(commit, &projects.title(), &projects.pull_request()).await?))
    }
}

/// What came of publishing, in a line.
pub(crate) fn news(pull: Option<PullRequest>) -> String {
    let Some(pull) = pull else {
        return "There is no commit to propose, so GitHub was left as it is.".to_owned();
    };
    let verb = match pull.action {
        Action::Opened => "Opened",
        Action::Updated => "Updated",
        Action::Unchanged => "Nothing new for",
        Action::LeftClosed => "This commit was merged or declined in",
    };
    format!("{verb} {}", pull.url)
}
