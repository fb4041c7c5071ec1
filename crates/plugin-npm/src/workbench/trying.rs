//! Runs the project's own checks on one form of it, in a fresh copy and in the sandbox.

use model::{Gate, GateOutcome, GateStatus};
use report::{Failure, Phase};
use serde::{Deserialize, Serialize};
use vocab::Secret;
use worktree::Changes;

use super::Workbench;
use crate::checks::{CHECKS, Check, check_for};
use crate::excerpt::excerpt;
use crate::{Activity, Error, Permission, Trial};

/// Masking a shorter value, such as `1` or `test`, would only garble a log.
const SHORTEST_SECRET: usize = 8;

/// How the checks ended. Its failures blame no move yet.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tried {
    pub(crate) gates: Vec<GateOutcome>,
    pub(crate) failures: Vec<Failure>,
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
        for gate in CHECKS.into_iter().filter(|gate| *gate <= last) {
            let Some(check) = check_for(gate, &self.project, &self.settings.checks) else {
                tried.gates.push(GateOutcome { gate, status: GateStatus::Absent, command: None });
                continue;
            };
            self.tell(Activity::Checking(gate, trial));
            let phase = if check == Check::Install { Phase::Installing } else { Phase::Checking };
            let step = async {
                match &check {
                    Check::Install => manager.install(&copy.path).await,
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
            tried.failures.push(Failure {
                gate,
                moves: Vec::new(),
                excerpt: excerpt(&format!("{log}\n[`{}` {}]", ran.command(), ran.ending())),
                lacked_network: !self.terms.policy.allows(Permission::Network)
                    && sandbox::looks_like_no_network(&log),
            });
            if !tolerated.contains(&gate) {
                break;
            }
        }
        // Removing an installed tree is a cost of having installed it.
        self.stopwatch.time(Phase::Installing, async { drop(copy) }).await;
        Ok(tried)
    }

    /// A variable that the user lets scripts see is as a rule a credential.
    pub(super) fn without_granted_values(&self, log: &str) -> String {
        let names = self.host.grants.env.iter();
        let values = names.filter_map(|name| self.host.environment.get(name));
        let secrets = values.filter(|value| value.len() >= SHORTEST_SECRET).map(Secret::new);
        secrets.fold(log.to_owned(), |log, secret| secret.mask_in(&log))
    }
}
