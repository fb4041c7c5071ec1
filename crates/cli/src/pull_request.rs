//! `--push` and `--pr`: pushes a run's branch, and proposes it on GitHub or GitLab.

use std::fmt;
use std::path::Path;

use clap::{ArgGroup, Args};
use forge::{Action, Forge, PullRequest, RemoteBranch, Settings};
use remediation::{Delivery, FixRequest, Remediator, Selection};
use report::{Part, Projects, Receipt, Report, RunState};
use vocab::{RunId, Secret, plain_line};

use crate::console::Console;
use crate::error::Error;

const GITHUB_TOKENS: [&str; 2] = ["GITHUB_TOKEN", "GH_TOKEN"];
const GITLAB_TOKENS: [&str; 2] = ["GITLAB_TOKEN", "GL_TOKEN"];

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Pull request")]
#[command(group = ArgGroup::new("pushing").args(["pr", "push"]).multiple(true))]
pub struct PullRequestArgs {
    /// Push the branch, to any remote
    #[arg(long)]
    push: bool,
    #[arg(
        long,
        help = "Push it, and open or update its pull request; needs GITHUB_TOKEN or GITLAB_TOKEN"
    )]
    pr: bool,
    /// The branch to merge into [default: the current one, else the remote's default]
    #[arg(long, value_name = "NAME", requires = "pr")]
    pub base: Option<String>,
    /// The git remote to push to [default: origin]
    #[arg(long, value_name = "NAME", requires = "pushing")]
    remote: Option<String>,
    /// Give the pull request this label; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',', requires = "pr")]
    label: Vec<String>,
    /// Ask this user, or GitHub's OWNER/TEAM, to review a new one; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',', requires = "pr")]
    reviewer: Vec<String>,
    /// Open it as a draft
    #[arg(long, requires = "pr")]
    draft: bool,
    /// The address of GitHub's API, for GitHub Enterprise
    // Both are parsed only for `--pr`, so that a stray variable breaks nothing else.
    #[arg(long, value_name = "URL", env = "GITHUB_API_URL", hide_env_values = true)]
    pub github_url: Option<String>,
    /// The address of a self-managed GitLab
    #[arg(long, value_name = "URL", env = "CI_API_V4_URL", hide_env_values = true)]
    pub gitlab_url: Option<String>,
}

/// A push or a pull request that was asked for.
pub struct Proposal {
    target: Target,
    console: Option<Console>,
    /// What was selected, if the result says what the project needs now. An earlier run's does not.
    current: Option<Box<Selection>>,
}

enum Target {
    Branch(RemoteBranch),
    PullRequest(Box<Forge>),
}

/// What came of a [`Proposal`]. It displays as a line.
pub(crate) enum Published {
    Nothing,
    Branch { name: String, has_moved: bool },
    PullRequest(PullRequest),
}

impl PullRequestArgs {
    /// Refuses a delivery that could not be pushed.
    pub(crate) fn check(&self, delivery: &Delivery) -> Result<(), Error> {
        if self.pr || self.push { self.branch(delivery).map(drop) } else { Ok(()) }
    }

    /// For a run that is about to start.
    pub(crate) async fn for_request(
        &self,
        remediator: &Remediator,
        console: &Console,
        request: &FixRequest,
    ) -> Result<Option<Proposal>, Error> {
        let proposal = self.unchecked(remediator, console, request).await?;
        if let Some(proposal) = &proposal {
            console.status("Checking the remote");
            proposal.check().await?;
        }
        Ok(proposal)
    }

    /// For a request that will push nothing.
    pub(crate) async fn unchecked(
        &self,
        remediator: &Remediator,
        console: &Console,
        request: &FixRequest,
    ) -> Result<Option<Proposal>, Error> {
        if !(self.pr || self.push) {
            return Ok(None);
        }
        let root = remediator.root_of(&request.folder)?;
        let proposal = self.shown(remediator, console, &root, &request.delivery).await?;
        Ok(Some(Proposal {
            current: (!request.dry_run).then(|| Box::new(request.selection.clone())),
            ..proposal
        }))
    }

    /// For a run that is about to continue. Its snapshot is taken, so `HEAD` no longer matters.
    pub(crate) async fn for_run(
        &self,
        remediator: &Remediator,
        console: &Console,
        run: RunId,
    ) -> Result<Option<Proposal>, Error> {
        if !(self.pr || self.push) {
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
        let branch = self.branch(delivery)?;
        console.resume_with(self.flags());
        let target = if self.pr {
            self.proposal(remediator, root, branch).await?.target
        } else {
            Target::Branch(RemoteBranch::new(root, branch, &self.settings(remediator)).await?)
        };
        Ok(Proposal { target, console: Some(console.clone()), current: None })
    }

    /// For `branch` of the project at `root`, with the token in the remediator's environment.
    pub async fn proposal(
        &self,
        remediator: &Remediator,
        root: &Path,
        branch: &str,
    ) -> Result<Proposal, Error> {
        let environment = &remediator.config().environment;
        let token = |names: [&str; 2]| {
            let mut tokens = names.into_iter().filter_map(|name| environment.get(name));
            tokens.find(|token| !token.trim().is_empty()).map(Secret::new)
        };
        let api = |url| given(url).map(str::parse).transpose().map_err(|_| forge::Error::BadApi);
        let mut settings = self.settings(remediator);
        (settings.token, settings.api) = (token(GITHUB_TOKENS), api(self.github_url.as_deref())?);
        settings.gitlab_token = token(GITLAB_TOKENS);
        settings.gitlab_api = api(self.gitlab_url.as_deref())?;
        let forge = Forge::new(root, branch, settings, remediator.client()?).await?;
        Ok(Proposal { target: Target::PullRequest(Box::new(forge)), console: None, current: None })
    }

    fn settings(&self, remediator: &Remediator) -> Settings {
        let names = |all: &[String], mark: &[char]| {
            let names = all.iter().map(|it| it.trim().trim_start_matches(mark).to_owned());
            names.filter(|it| !it.is_empty()).collect()
        };
        let (mut settings, environment) = (Settings::default(), &remediator.config().environment);
        settings.remote = self.remote.clone().unwrap_or(settings.remote);
        settings.base.clone_from(&self.base);
        settings.environment =
            environment.iter().map(|(name, it)| (name.into(), it.into())).collect();
        settings.requested.labels = names(&self.label, &[]);
        settings.requested.reviewers = names(&self.reviewer, &['@']);
        settings.requested.is_draft = self.draft;
        settings
    }

    /// These flags again, since a run's record does not keep them.
    fn flags(&self) -> String {
        let single = [
            ("base", &self.base),
            ("remote", &self.remote),
            ("github-url", &self.github_url),
            ("gitlab-url", &self.gitlab_url),
        ];
        let named = single.into_iter().filter_map(|(flag, it)| Some((flag, given(it.as_deref())?)));
        let named = named
            .chain(self.label.iter().map(|it| ("label", it.as_str())))
            .chain(self.reviewer.iter().map(|it| ("reviewer", it.as_str())))
            .map(|(flag, value)| format!(" --{flag} {}", report::text::quoted(value)));
        let draft = self.draft.then(|| " --draft".to_owned());
        format!(" {}{}", self.flag(), named.chain(draft).collect::<String>())
    }

    fn flag(&self) -> &'static str {
        if self.pr { "--pr" } else { "--push" }
    }

    fn branch<'a>(&self, delivery: &'a Delivery) -> Result<&'a str, Error> {
        match delivery {
            Delivery::Branch(name) => Ok(name),
            _ => Err(Error::usage(
                format!("`{}` needs a run that delivers to a branch", self.flag()),
                "Start one with `--branch NAME`.",
            )),
        }
    }
}

/// A variable that is set to nothing is not given.
fn given(value: Option<&str>) -> Option<&str> {
    value.filter(|it| !it.is_empty())
}

impl Proposal {
    /// Refuses, before a run starts, what would stop it from being published.
    pub async fn check(&self) -> Result<(), Error> {
        Ok(match &self.target {
            Target::Branch(branch) => branch.check().await,
            Target::PullRequest(forge) => forge.check().await,
        }?)
    }

    /// Publishes what `run` has delivered, if that is anything.
    pub async fn publish(&self, run: &Report) -> Result<Option<PullRequest>, Error> {
        Ok(self.push(&alone(Part::Ran(Box::new(run.clone())))).await?.pull_request())
    }

    /// Publishes what the projects that share the branch have delivered or, if nothing is left to
    /// deliver, closes its pull request.
    pub(crate) async fn settle(&self, projects: &Projects) -> Result<Published, Error> {
        match &self.target {
            Target::PullRequest(forge)
                if self.current.is_some() && projects.has_nothing_to_deliver(self.sees_all()) =>
            {
                Ok(forge.close().await?.map_or(Published::Nothing, Published::PullRequest))
            }
            _ => self.push(projects).await,
        }
    }

    /// Whether its runs are about every finding that the project has now.
    pub(crate) fn sees_all(&self) -> bool {
        self.current
            .as_ref()
            .is_some_and(|it| it.only.is_empty() && it.min_severity.is_none() && !it.omit_dev)
    }

    /// Closes the pull request of each branch that starts with `prefix`, and `is_stale`.
    pub(crate) async fn close_others(
        &self,
        prefix: &str,
        is_stale: impl Fn(&str) -> bool,
    ) -> Result<Vec<Published>, Error> {
        let Target::PullRequest(forge) = &self.target else { return Ok(Vec::new()) };
        let mut closed = Vec::new();
        for (_, other) in forge.others(prefix).await?.iter().filter(|(name, _)| is_stale(name)) {
            closed.extend(other.close().await?.map(Published::PullRequest));
        }
        Ok(closed)
    }

    /// The last commit holds the changes of all the projects.
    async fn push(&self, projects: &Projects) -> Result<Published, Error> {
        let delivered = projects.runs().rev().find_map(|(_, run)| match &run.receipt {
            Some(Receipt::Branch { name, commit })
                if run.state != RunState::FailedUnrecoverable =>
            {
                Some((name.clone(), commit))
            }
            _ => None,
        });
        let Some((name, commit)) = delivered else { return Ok(Published::Nothing) };
        self.console.iter().for_each(|console| console.status("Pushing"));
        Ok(match &self.target {
            Target::Branch(branch) => {
                Published::Branch { name, has_moved: branch.push(commit).await? }
            }
            Target::PullRequest(forge) => Published::PullRequest(
                forge.publish(commit, &projects.title(), &projects.pull_request()).await?,
            ),
        })
    }
}

/// The results of a repository that has one project.
pub(crate) fn alone(part: Part) -> Projects {
    let mut projects = Projects::default();
    projects.add(".", part);
    projects
}

impl Published {
    pub(crate) fn pull_request(self) -> Option<PullRequest> {
        if let Self::PullRequest(pull) = self { Some(pull) } else { None }
    }
}

impl fmt::Display for Published {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nothing => {
                f.write_str("There is no commit to propose, so the remote was left as it is.")
            }
            Self::Branch { name, has_moved: true } => write!(f, "Pushed {}.", plain_line(name)),
            Self::Branch { name, .. } => {
                write!(f, "Nothing new for {} on the remote.", plain_line(name))
            }
            Self::PullRequest(pull) => {
                let verb = match pull.action {
                    Action::Opened => "Opened",
                    Action::Updated => "Updated",
                    Action::Unchanged => "Nothing new for",
                    Action::LeftClosed => "This commit was merged or declined in",
                    Action::Closed => "Nothing is left for it to fix. Closed",
                };
                write!(f, "{verb} {}", pull.url)
            }
        }
    }
}
