//! What a run is given at its start. It is stored in the header, and holds no credential.

use std::path::PathBuf;

use advisories::Source;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use vocab::Digest;
use workflow::Approval;

use crate::repairing::RepairOptions;
use crate::settings::SettingsFiles;
use crate::{ManagerName, Policy, Selection, Unchecked};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Options {
    /// The project's real folder.
    pub(crate) root: PathBuf,
    pub(crate) name: String,
    pub(crate) manager: ManagerName,
    pub(crate) lockfile: String,
    /// What brings the installed packages up to date after a delivery.
    pub(crate) install_command: String,
    pub(crate) snapshot: Digest,
    /// The blob of the repository's files outside the project that it uses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) surroundings: Option<Digest>,
    /// What other projects deliver to the same branch: folders and files of the repository.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) siblings: Vec<PathBuf>,
    /// The projects below this one that were not asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) left_out: Vec<Unchecked>,
    pub(crate) settings: SettingsFiles,
    /// Whether the checks in those settings are for another plugin's project in the same folder.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_foreign_checks: bool,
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
    /// To the host's [printer](crate::Remediator::printing_with).
    Print,
    /// Nowhere but `patch.diff` in the run folder.
    RunFolder,
}

impl Options {
    /// The policy and the date that hold after `approvals`. Each adds its permissions and brings its own date.
    pub(crate) fn terms<'a>(
        &self,
        approvals: impl IntoIterator<Item = &'a Approval>,
    ) -> (Policy, Timestamp) {
        let (mut policy, mut date) = (self.policy.clone(), self.date);
        for approval in approvals {
            policy.add(approval);
            date = approval.date;
        }
        (policy, date)
    }
}
