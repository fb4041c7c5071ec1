//! `--pr`: proposes a run's branch on GitHub.

use std::env;
use std::path::Path;

use clap::Args;
use forge::{Action, Forge, PullRequest, Settings};
use plugin_npm::{Delivery, FixRequest, Mender};
use report::{Receipt, Run, RunState, markdown};
use vocab::{RunId, Secret};

use crate::console::Console;
use crate::error::Error;

const TOKEN_VARIABLES: [&str; 2] = ["GITHUB_TOKEN", "GH_TOKEN"];

#[derive(Debug, Args)]
#[command(next_help_heading = "Pull request")]
pub(crate) struct PullRequestArgs {
    #[arg(long, help = "Push the branch, and open or update its pull request; needs GITHUB_TOKEN")]
    pr: bool,
    /// The branch to merge into [default: the current one, else the remote's default]
    #[arg(long, value_name = "NAME", requires = "pr")]
    base: Option<String>,
    /// The git remote to push to [default: origin]
    #[arg(long, value_name = "NAME", requires = "pr")]
    remote: Option<String>,
    /// The address of GitHub's API, for GitHub Enterprise
    // It is parsed only for `--pr`, so that a stray variable breaks nothing else.
    #[arg(long, value_name = "URL", env = "GITHUB_API_URL", hide_env_values = true)]
    github_url: Option<String>,
}

/// A pull request that was asked for, and that nothing known stands in the way of.
pub(crate) struct Proposal(Forge);

impl PullRequestArgs {
    /// Refuses a delivery that could not be proposed.
    pub(crate) fn check(&self, delivery: &Delivery) -> Result<(), Error> {
        if self.pr { branch(delivery).map(drop) } else { Ok(()) }
    }

    pub(crate) fn base(&self) -> Option<&str> {
        self.base.as_deref()
    }

    /// For a run that is about to start.
    pub(crate) async fn for_request(
        &self,
        mender: &Mender,
        console: &Console,
        request: &FixRequest,
    ) -> Result<Option<Proposal>, Error> {
        if !self.pr {
            return Ok(None);
        }
        let root = mender.root_of(&request.folder)?;
        let forge = self.forge(mender, console, &root, &request.delivery).await?;
        console.status("Checking GitHub");
        forge.check().await?;
        Ok(Some(Proposal(forge)))
    }

    /// For a run that is about to continue. Its snapshot is taken, so `HEAD` no longer matters.
    pub(crate) async fn for_run(
        &self,
        mender: &Mender,
        console: &Console,
        run: RunId,
    ) -> Result<Option<Proposal>, Error> {
        if !self.pr {
            return Ok(None);
        }
        let (root, delivery) = mender.destination(run).await?;
        Ok(Some(Proposal(self.forge(mender, console, &root, &delivery).await?)))
    }

    async fn forge(
        &self,
        mender: &Mender,
        console: &Console,
        root: &Path,
        delivery: &Delivery,
    ) -> Result<Forge, Error> {
        let branch = branch(delivery)?;
        console.resume_with(self.flags());
        let mut tokens = TOKEN_VARIABLES.into_iter().filter_map(|name| env::var(name).ok());
        let api = self.api().map(str::parse).transpose();
        let mut settings = Settings::default();
        settings.token = tokens.find(|token| !token.trim().is_empty()).map(Secret::new);
        settings.api = api.map_err(|_| forge::Error::BadApi)?;
        settings.remote = self.remote.clone().unwrap_or(settings.remote);
        settings.base.clone_from(&self.base);
        settings.environment = env::vars_os().collect();
        Ok(Forge::new(root, branch, settings, mender.client()?).await?)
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
    /// Publishes what `run` has delivered, if that is anything.
    pub(crate) async fn publish(
        &self,
        console: &Console,
        run: &Run,
    ) -> Result<Option<PullRequest>, Error> {
        let commit = match &run.receipt {
            Some(Receipt::Branch { commit, .. }) if run.state != RunState::FailedUnrecoverable => {
                commit
            }
            _ => return Ok(None),
        };
        console.status("Pushing");
        let report = markdown::report(run);
        // The report's first line repeats the title.
        let body = report.split_once('\n').map_or("", |(_, body)| body.trim_start());
        Ok(Some(self.0.publish(commit, &markdown::title(run), body).await?))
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
