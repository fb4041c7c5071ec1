//! One check as a plugin is asked to run it, and what the plugin answers.

use std::path::Path;

use model::{Gate, PackageId};
use sandbox::{Confinement, Ending, Sandbox, Step};

use crate::{Activity, Error, Plugin, Session, Trial, Unchecked};

/// One of the project's checks, to be run.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Check<'a> {
    /// Which one. For [`Gate::Install`], it is whatever follows the download.
    pub gate: Gate,
    /// The copy to run it in.
    pub copy: &'a Path,
    /// A shell command from `lockmend.toml`, to run in place of the project's own.
    pub command: Option<&'a str>,
    /// What must confine it. It adds the project's variables, services and allowed hosts.
    pub sandbox: &'a Sandbox,
    /// Whether the tests may stop at the first that fails, since only the verdict is needed.
    pub until_failure: bool,
    pub(crate) trial: Trial,
}

impl Check<'_> {
    /// Tells the host that the check begins. Call it once the project is known to have the check.
    pub fn announce<P: Plugin>(self, session: &Session<P>) {
        // The install was announced before its download.
        if self.gate != Gate::Install {
            session.tell(Activity::Checking(self.gate, self.trial));
        }
    }

    /// Runs [`command`](Self::command), if there is one, in `sh` and in the sandbox.
    pub async fn run_command<P: Plugin>(self, session: &Session<P>) -> Result<Vec<Ran>, Error> {
        let Some(command) = self.command else { return Ok(Vec::new()) };
        self.announce(session);
        let config = session.config();
        let confinement = Confinement::default()
            .writable_with_neighbours(self.copy, session.depth())
            .hidden([&config.state_dir, session.root()])
            .network(config.network_for_checks());
        let step = Step::new("/bin/sh", self.copy)
            .args(["-c", command])
            .envs(sandbox::allowlisted(&config.environment, &config.policy.pass_env))
            .time_limit(config.policy.step_time_limit);
        let outcome = self.sandbox.run(&step.confined(confinement)).await?;
        Ok(vec![Ran::new(command, outcome.ending, outcome.output)])
    }
}

/// A command that ran, and passed or failed by its own doing.
///
/// A check that fails is compared with the untouched project's by each command's name, its tests
/// and its errors.
#[derive(Debug, Clone)]
#[must_use]
pub struct Ran {
    pub(crate) command: String,
    pub(crate) ending: Ending,
    pub(crate) log: String,
    pub(crate) reports: Vec<String>,
    pub(crate) is_empty: bool,
}

impl Ran {
    /// `command` is as a person would type it, and `log` has the plugin's credentials masked.
    pub fn new(command: impl Into<String>, ending: Ending, log: impl Into<String>) -> Self {
        let (command, log) = (command.into(), log.into());
        Self { command, ending, log, reports: Vec::new(), is_empty: false }
    }

    /// Adds its test runners' results, each as TAP or JUnit XML. Without any, the log is read as TAP.
    pub fn with_reports(self, reports: Vec<String>) -> Self {
        Self { reports, ..self }
    }

    /// Says that it had nothing to build or test, so that it does not count as passed.
    pub fn that_checked_nothing(self) -> Self {
        Self { is_empty: true, ..self }
    }

    pub(crate) fn passed(&self) -> bool {
        self.ending == Ending::Exited(0)
    }
}

/// What a [download](Plugin::download) did.
#[derive(Debug)]
#[non_exhaustive]
pub enum Download {
    /// It passed.
    Passed {
        /// The command.
        ran: Ran,
        /// Each copy on disk that the lockfile omits, with the release that holds it.
        unlisted: Vec<(PackageId, PackageId)>,
        /// What is still [unseen](crate::Project::unseen), such as another platform's bundles.
        unread: Vec<Unchecked>,
    },
    /// It failed, for this cause in one line.
    Failed(Ran, String),
}
