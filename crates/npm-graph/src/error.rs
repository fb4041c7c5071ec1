//! Why a project cannot be read, and what to do about it.

use std::{fmt, io};

use vocab::{Hint, plain_line, redact};

use crate::Manager;
use crate::limits::{MAX_FILE_BYTES, MAX_FOLDERS};
use crate::syntax::Flaw;

/// A project that cannot be read. Paths are relative to its root.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// There is no lockfile, or none of the manager that was asked for.
    #[error("found no {}", manager.map_or("lockfile", Manager::lockfile))]
    NoLockfile {
        /// The manager that was asked for, if any.
        manager: Option<Manager>,
    },
    /// Several managers have a lockfile, and nothing says which counts.
    #[error("found the lockfiles of several package managers: {}", found.join(", "))]
    SeveralLockfiles {
        /// Their names.
        found: Vec<&'static str>,
    },
    /// The lockfile is bun's binary one.
    #[error("bun.lockb is a binary lockfile, which lockmend cannot read")]
    BinaryLockfile,
    /// The lockfile has no manifest beside it.
    #[error("found {lockfile} but no package.json")]
    NoManifest {
        /// The lockfile's name.
        lockfile: &'static str,
    },
    /// A file or folder could not be opened.
    #[error("cannot read {}", shown(path))]
    Unreadable {
        /// The file or folder.
        path: String,
        /// What the system said.
        source: io::Error,
    },
    /// A file is beyond [`MAX_FILE_BYTES`].
    #[error("{} is larger than the limit of {} MiB", shown(file), MAX_FILE_BYTES >> 20)]
    TooLarge {
        /// The file.
        file: String,
    },
    /// The workspace patterns reach beyond [`MAX_FOLDERS`].
    #[error("the workspace patterns cover more than the limit of {MAX_FOLDERS} folders")]
    TooManyFolders,
    /// A file is not what its name says.
    #[error("{} is malformed at line {line}: {}", shown(file), shown(problem))]
    Malformed {
        /// The file.
        file: String,
        /// The line, from 1.
        line: u32,
        /// What is wrong there.
        problem: String,
    },
    /// A merge left both its sides in a file.
    #[error("{} has an unresolved merge conflict at line {line}", shown(file))]
    MergeConflict {
        /// The file.
        file: String,
        /// The line of the first marker, from 1.
        line: u32,
    },
    /// The lockfile states a format that this release does not know.
    #[error("{lockfile} has format version {}, which lockmend cannot read", shown(version))]
    UnknownVersion {
        /// The lockfile's name.
        lockfile: &'static str,
        /// The version that it states.
        version: String,
    },
    /// The lockfile does not describe what the manifests would install.
    #[error("{lockfile} is out of step: {first}{}", and_more(*others))]
    OutOfStep {
        /// The lockfile's name.
        lockfile: &'static str,
        /// The first difference.
        first: Box<Drift>,
        /// How many more there are.
        others: usize,
    },
}

impl ReadError {
    pub(crate) fn malformed(file: &str, Flaw { line, problem }: Flaw) -> Self {
        Self::Malformed { file: file.to_owned(), line, problem }
    }
}

impl Hint for ReadError {
    fn hint(&self) -> Option<String> {
        let relock = |file: &str| Manager::of_lockfile(file).map(Manager::lock_command);
        Some(match self {
            Self::NoLockfile { manager: Some(manager) } => {
                format!("Run `{}` to create it.", manager.lock_command())
            }
            Self::NoLockfile { manager: None } => format!(
                "Name the project's folder, or create a lockfile with `{}` or your own package \
                 manager's install.",
                Manager::Npm.lock_command()
            ),
            Self::SeveralLockfiles { .. } => {
                "Choose one with `--manager`, or set `packageManager` in package.json.".into()
            }
            Self::BinaryLockfile => "Convert it with `bun install --save-text-lockfile \
                 --frozen-lockfile --lockfile-only`, then delete bun.lockb."
                .into(),
            Self::NoManifest { .. } => {
                "Restore package.json: a lockfile alone can be scanned, but not fixed.".into()
            }
            Self::Unreadable { .. } => "Check that it is there and that you may read it.".into(),
            Self::TooLarge { .. } => "Check that it is the file that its name says.".into(),
            Self::TooManyFolders => "Narrow the patterns that use `**`.".into(),
            Self::Malformed { file, .. } => match relock(file) {
                Some(command) => {
                    format!("Restore it from version control, or delete it and run `{command}`.")
                }
                None => "Correct that line, or restore the file from version control.".into(),
            },
            Self::MergeConflict { file, .. } => match relock(file) {
                Some(command) => format!("Finish the merge, then run `{command}`."),
                None => "Finish the merge.".into(),
            },
            Self::UnknownVersion { .. } => "Update lockmend if the format is new, or write the \
                 lockfile again with a current package manager if it is old."
                .into(),
            Self::OutOfStep { lockfile, .. } => {
                format!("Run `{}` to bring it up to date.", relock(lockfile)?)
            }
        })
    }
}

/// One way in which a lockfile falls short of what would be installed.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Drift {
    /// A dependency has no entry.
    Unlocked {
        /// The manifest or package that declares it.
        dependent: String,
        /// Its name.
        name: String,
    },
    /// The lockfile holds a direct dependency that its manifest no longer has.
    Undeclared {
        /// The manifest.
        manifest: String,
        /// The dependency's name.
        name: String,
    },
    /// A direct dependency was locked for another request.
    Changed {
        /// The manifest.
        manifest: String,
        /// The dependency's name.
        name: String,
        /// What the manifest asks for.
        declared: String,
        /// What the lockfile has.
        locked: String,
    },
    /// The workspace member in this folder is not in the lockfile.
    NewMember(String),
    /// The lockfile has a workspace member in this folder, and the project does not.
    MissingMember(String),
}

impl fmt::Display for Drift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shown(&match self {
            Self::Unlocked { dependent, name } => {
                format!("{dependent} needs `{name}`, which is not locked")
            }
            Self::Undeclared { manifest, name } => {
                format!("`{name}` is locked, but {manifest} does not declare it")
            }
            Self::Changed { manifest, name, declared, locked } => {
                format!("{manifest} asks for `{name}@{declared}`, but `{locked}` is locked")
            }
            Self::NewMember(folder) => format!("the workspace `{folder}` is not locked"),
            Self::MissingMember(folder) => {
                format!("the workspace `{folder}` is locked, but is not in the project")
            }
        }))
    }
}

/// Text from a file, made short and harmless.
fn shown(text: &str) -> String {
    const SHOWN_CHARS: usize = 400;
    plain_line(&redact(text).chars().take(SHOWN_CHARS).collect::<String>())
}

fn and_more(others: usize) -> String {
    if others == 0 { String::new() } else { format!(" (and {others} more)") }
}
