//! What a run is given at its start. It is stored in the header, and holds no credential.

use std::path::PathBuf;

use advisories::Source;
use jiff::Timestamp;
use npm_graph::Manager;
use serde::{Deserialize, Serialize};
use vocab::Digest;
use workflow::Approval;

use crate::project_files::SettingsFiles;
use crate::repairing::RepairOptions;
use crate::{Permission, Policy, Selection};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Options {
    /// The project's real folder.
    pub(crate) root: PathBuf,
    pub(crate) name: String,
    pub(crate) manager: Manager,
    pub(crate) lockfile: String,
    /// What brings `node_modules` up to date after a delivery.
    pub(crate) install_command: String,
    pub(crate) snapshot: Digest,
    pub(crate) settings: SettingsFiles,
    pub(crate) advisories: Source,
    pub(crate) offline: bool,
    pub(crate) goal: Goal,
    pub(crate) dry_run: bool,
    pub(crate) delivery: Delivery,
    pub(crate) policy: Policy,
    pub(crate) date: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) repair: Option<RepairOptions>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Goal {
    /// Clear these findings.
    Fix(Selection),
    /// Remove the overrides that are no longer needed.
    Prune,
}

/// Where the changes that pass the gates go.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Delivery {
    /// Into the project's own files.
    #[default]
    WorkingTree,
    /// Into a commit on this branch. The working tree and the index are left alone.
    Branch(String),
    /// Into this file, as a diff.
    File(PathBuf),
    /// To the printer given to [`Builder::print_patches_with`](crate::Builder::print_patches_with).
    Print,
    /// Nowhere but `patch.diff` in the run folder.
    RunFolder,
}

/// The policy and the date that hold at some point of a run.
pub(crate) struct Terms {
    pub(crate) policy: Policy,
    pub(crate) date: Timestamp,
}

impl Options {
    /// Each approval adds its permissions and brings its own date.
    pub(crate) fn terms<'a>(&self, approvals: impl IntoIterator<Item = &'a Approval>) -> Terms {
        let mut terms = Terms { policy: self.policy.clone(), date: self.date };
        for approval in approvals {
            let granted =
                approval.permissions.iter().filter_map(|id| id.as_str().parse::<Permission>().ok());
            terms.policy.allow.extend(granted);
            terms.date = approval.date;
        }
        terms
    }
}

impl Terms {
    pub(crate) fn for_planner(&self, node: Option<model::Version>) -> npm_planner::Policy {
        let age = self.policy.min_release_age;
        npm_planner::Policy {
            allow_major: self.policy.allows(Permission::Major),
            now: self.date,
            min_release_age: age.try_into().unwrap_or(jiff::SignedDuration::MAX),
            node,
        }
    }
}
