//! Runs the project's own checks on one form of it, in a fresh copy and in the sandbox.

use std::path::Path;

use model::{Gate, GateOutcome, GateStatus};
use report::{Failure, Phase};
use sandbox::Ending;
use serde::{Deserialize, Serialize};
use vocab::Secret;
use worktree::Changes;

use super::Workbench;
use crate::checks::{CHECKS, Check, check_for};
use crate::excerpt::{cause, excerpt};
use crate::installed::{Unlisted, unlisted};
use crate::snapshot::SnapshotFiles;
use crate::{Activity, Error, Permission, Trial};

/// Masking a shorter value, such as `1` or `test`, would only garble a log.
const SHORTEST_SECRET: usize = 8;

/// How the checks ended. Its failures blame no move yet.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tried {
    pub(crate) gates: Vec<GateOutcome>,
    pub(crate) failures: Vec<Failure>,
    /// The findings that only the installed tree shows, if the download got that far.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) unlisted: Option<Vec<Unlisted>>,
    /// Why the download failed, if it did. Nothing ran after it, so nothing excuses that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) download_error: Option<String>,
}

impl Tried {
    /// The gates among `excused` whose failure can be excused here.
    pub(crate) fn excusable<'a>(&self, excused: &'a [Gate]) -> &'a [Gate] {
        if self.download_error.is_some() { &[] } else { excused }
    }
}

impl Workbench {
    /// Runs the checks up to `last`, and stops at the first failure that is not `tolerated`.
    pub(crate) async fn try_checks(
        &self,
        changes: &Changes,
        trial: Trial,
        last: Gate,
        tolerated: &[Gate],
    ) -> Result<Tried, Error> {
        let manager = self.manager().await?;
        let copy = self.copy(changes)?;
        let mut tried = Tried::default();
        self.tell(Activity::Checking(Gate::Install, trial));
        let download = self.stopwatch.time(Phase::Installing, manager.download(&copy.path)).await?;
        tried.download_error = (!download.passed()).then(|| cause(&download));
        if download.passed() && trial != Trial::Baseline {
            let unlisted = self.unlisted_in(&copy.path, changes).await?;
            let failure = self.brought_in(&unlisted).await?;
            tried.unlisted = Some(unlisted);
            if let Some(failure) = failure {
                let status = GateStatus::Failed;
                tried.gates.push(GateOutcome { gate: Gate::Rescan, status, command: None });
                tried.failures.push(failure);
                return Ok(tried);
            }
        }
        for gate in CHECKS.into_iter().filter(|gate| *gate <= last) {
            let Some(check) = check_for(gate, &self.project, &self.settings.checks) else {
                let command = self.settings.checks.command(gate).map(str::to_owned);
                tried.gates.push(GateOutcome { gate, status: GateStatus::Absent, command });
                continue;
            };
            if gate != Gate::Install {
                self.tell(Activity::Checking(gate, trial));
            }
            let phase = if check == Check::Install { Phase::Installing } else { Phase::Checking };
            let step = async {
                match &check {
                    Check::Install => manager.finish_install(&copy.path, download.clone()).await,
                    Check::Script(name) => manager.run_script(&copy.path, name).await,
                    Check::Shell(command) => manager.run_command(&copy.path, command).await,
                }
            };
            let ran = self.stopwatch.time(phase, step).await?;
            let log = self.without_granted_values(ran.log());
            self.tell(Activity::Ran { command: ran.command(), log: &log });

            let status = if ran.passed() { GateStatus::Passed } else { GateStatus::Failed };
            tried.gates.push(GateOutcome { gate, status, command: Some(ran.command().to_owned()) });
            if ran.passed() {
                continue;
            }
            // A reviewer knows the project's files by their own paths, not by the copy's.
            let log = log.replace(&*copy.path.to_string_lossy(), ".");
            let mut log = format!("{log}\n[`{}` {}]", ran.command(), ran.ending());
            if let Ending::TimedOut(_) = ran.ending() {
                log.extend(["\n", Failure::TIMED_OUT]);
            }
            tried.failures.push(Failure {
                gate,
                moves: Vec::new(),
                excerpt: excerpt(&log),
                lacked_network: !self.terms.policy.allows(Permission::Network)
                    && sandbox::looks_like_no_network(&log),
            });
            if !tried.excusable(tolerated).contains(&gate) {
                break;
            }
        }
        // Removing an installed tree is a cost of having installed it.
        self.stopwatch.time(Phase::Installing, async { drop(copy) }).await;
        Ok(tried)
    }

    /// Rescans the tree that was just downloaded into `copy`, which has these `changes`.
    async fn unlisted_in(&self, copy: &Path, changes: &Changes) -> Result<Vec<Unlisted>, Error> {
        let copies = self.manager().await?.installed(copy)?;
        let files = SnapshotFiles(&self.snapshot.with(changes)?);
        let project = npm_graph::read(&files, Some(self.project.manager()))
            .map_err(|source| npm_tools::Error::Project { root: self.root.clone(), source })?;
        self.ask(|world| unlisted(&project, &copies, world.advisories)).await
    }

    /// Fails the rescan if a new release holds a flaw that the untouched project's tree does not.
    async fn brought_in(&self, unlisted: &[Unlisted]) -> Result<Option<Failure>, Error> {
        let locked = self.project.graph.packages();
        let mut new: Vec<_> = unlisted.iter().filter(|it| !locked.contains(&it.inside)).collect();
        if !new.is_empty() {
            let before = self.unlisted_before.get_or_try_init(|| self.rescan_untouched()).await?;
            new.retain(|it| !before.iter().any(|old| old.is_same_flaw(it)));
        }
        let excerpt = new.iter().map(|it| it.describe()).collect::<Vec<_>>().join("\n");
        let failure =
            Failure { gate: Gate::Rescan, moves: Vec::new(), excerpt, lacked_network: false };
        Ok((!new.is_empty()).then_some(failure))
    }

    async fn rescan_untouched(&self) -> Result<Vec<Unlisted>, Error> {
        let (manager, changes) = (self.manager().await?, &Changes::default());
        let copy = self.copy(changes)?;
        let download = self.stopwatch.time(Phase::Installing, manager.download(&copy.path)).await?;
        if download.passed() { self.unlisted_in(&copy.path, changes).await } else { Ok(Vec::new()) }
    }

    /// A variable that the user lets scripts see is as a rule a credential.
    pub(super) fn without_granted_values(&self, log: &str) -> String {
        let names = self.host.grants.env.iter();
        let values = names.filter_map(|name| self.host.environment.get(name));
        let secrets = values.filter(|value| value.len() >= SHORTEST_SECRET).map(Secret::new);
        secrets.fold(log.to_owned(), |log, secret| secret.mask_in(&log))
    }
}
