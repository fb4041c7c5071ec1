//! What can go wrong with a snapshot or a delivery.

use std::io;

use vocab::{Hint, InvalidValue};

use crate::RelativePath;
use crate::capture::{MOST_BYTES, MOST_FILES};

/// A failed snapshot, copy or delivery.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written. The message names it.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A path leaves the project.
    #[error(transparent)]
    Path(#[from] InvalidValue),
    /// A git command failed.
    #[error("`git {command}` failed: {message}")]
    Git {
        /// The subcommand.
        command: &'static str,
        /// What git said.
        message: String,
    },
    /// The project is beyond a snapshot's limits. This is its largest file.
    #[error(
        "the project is over the limit of {} MiB or {MOST_FILES} files; its largest file is `{}`",
        MOST_BYTES >> 20, .0
    )]
    TooLarge(RelativePath),
    /// Stored bytes are not a blob of the kind and version that this release writes.
    #[error("the stored {0} is damaged, or from a newer lockmend")]
    Unreadable(&'static str),
    /// A change would go through a link that leaves the project, or swap a file and a folder.
    #[error("`{0}` is not a plain file inside the project")]
    NotAFile(RelativePath),
    /// A file that a fix is computed from is a link, or lies behind one, that leaves the project.
    #[error("`{0}` leads through a link to outside the project, which a run cannot copy or change")]
    LinkedOutside(RelativePath),
    /// A change is to a file whose snapshot was filtered, so delivering it would lose text.
    #[error("`{0}` holds credentials that lockmend did not copy, so it cannot replace the file")]
    Filtered(RelativePath),
    /// Someone changed this file after the snapshot. Nothing was written.
    #[error("`{0}` changed after the run began, so nothing was written")]
    Conflict(RelativePath),
    /// Someone changed this file after a run wrote it. Nothing was restored.
    #[error("`{0}` changed after the run wrote it, so nothing was restored")]
    EditedSince(RelativePath),
    /// The clone lacks this revision, or the commit at which `HEAD` left it.
    #[error("git finds no merge base of HEAD and `{revision}`")]
    NoMergeBase {
        /// The revision.
        revision: String,
        /// Why it could not be fetched.
        #[source]
        cause: Option<Box<Self>>,
    },
    /// Git would not take this as the name of a new branch.
    #[error("`{0}` is not a valid branch name, or clashes with a branch above or below it")]
    BadBranchName(String),
    /// There is no commit to branch from.
    #[error("the project is not in a git repository that has a commit")]
    NoRepository,
    /// The branch is checked out, so moving it would change a working tree.
    #[error("the branch `{0}` is checked out")]
    CheckedOut(String),
    /// The branch is not lockmend's, or a person has added to it.
    #[error("the branch `{0}` has commits that lockmend did not make")]
    ForeignBranch(String),
    /// The branch would not hold what was checked, since this file differs from the base commit.
    #[error("`{0}` is not committed as it stands, so a branch would differ from what was checked")]
    Uncommitted(RelativePath),
    /// This file belongs to another repository, so no commit of this one can hold it.
    #[error(
        "`{file}` is in the submodule `{submodule}`, which a branch of this repository cannot change"
    )]
    InSubmodule {
        /// The file.
        file: RelativePath,
        /// The submodule's folder.
        submodule: RelativePath,
    },
}

impl Hint for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Io(_) => "Check the file's permissions, and that the disk has room.",
            Self::Path(_) | Self::NotAFile(_) | Self::LinkedOutside(_) => {
                "Keep manifests and lockfiles as plain files inside the project."
            }
            Self::Git { .. } => "Check that `git status` works in the project.",
            Self::TooLarge(_) => "Have git ignore the large files that the checks do not need.",
            Self::Unreadable(_) => "Upgrade lockmend, or start a new run.",
            Self::Filtered(_) => "Make the change in `patch.diff` by hand.",
            Self::Conflict(_) => "Apply the run's `patch.diff` yourself, or start a new run.",
            Self::EditedSince(_) => {
                "Revert the rest yourself: `git apply -R` takes the run's `patch.diff`."
            }
            Self::NoMergeBase { .. } => {
                "Check the name, or fetch it with its history: `git fetch --unshallow origin BRANCH`."
            }
            Self::BadBranchName(_) | Self::ForeignBranch(_) => "Give `--branch` another name.",
            Self::NoRepository => "Commit the project, or use `--patch` in place of `--branch`.",
            Self::CheckedOut(_) => "Switch to another branch, or give `--branch` another name.",
            Self::InSubmodule { .. } => "Leave out `--branch`, or use `--patch` in its place.",
            Self::Uncommitted(_) => "Commit the file, or use `--patch` in place of `--branch`.",
        };
        Some(hint.to_owned())
    }
}
