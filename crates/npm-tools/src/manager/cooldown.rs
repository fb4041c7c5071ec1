//! The manager's own cooldown, and the user's waiver of it.

use npm_graph::Cooldown;
use yaml_serde::Mapping;

use super::PackageManager;
use crate::config::SCOPED_BERRY;

impl PackageManager {
    /// How long the manager makes a release wait, unless the user has
    /// [waived](crate::Host::waives_cooldown) that.
    pub fn cooldown(&self) -> Cooldown {
        if self.host.waives_cooldown {
            return Cooldown::default();
        }
        self.config.cooldowns.in_force(self.version())
    }

    /// The cooldowns that are waived in this run, and that a later install checks the lockfile against.
    pub(crate) fn waived_cooldowns(&self) -> Vec<Cooldown> {
        if !self.host.waives_cooldown {
            return Vec::new();
        }
        self.config.cooldowns.for_lockfiles(self.version())
    }

    /// Whether the manager must apply no cooldown itself. Without the user's settings it could
    /// refuse a release that they allow, and the plan has obeyed them already.
    pub(super) fn lifts_cooldown(&self) -> bool {
        self.host.waives_cooldown || !self.config.cooldowns.is_shared(self.version())
    }

    /// What lifts it for one of Berry's scopes, which no variable reaches.
    pub(super) fn scope_settings(&self) -> Mapping {
        let is_lifted = self.lifts_cooldown() && self.dialect().version >= SCOPED_BERRY;
        is_lifted.then(|| ("npmMinimalAgeGate".into(), 0.into())).into_iter().collect()
    }
}
