//! What can stop this crate. None of it is the fault of a move.

use std::io;
use std::path::PathBuf;

use model::{PackageId, PackageName, Range, Version};
use npm_graph::{Manager, ReadError};
use vocab::{Hint, plain_line};

use crate::Fault;

/// Bad input, or a fault of the machine or the network.
///
/// A step that ran and failed by its own doing is no error: see [`Ran`](crate::Ran).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The project's manifests or lockfile cannot be read.
    #[error("cannot read the project in {}", root.display())]
    Project {
        /// Where it was looked for.
        root: PathBuf,
        /// What is wrong with it.
        source: ReadError,
    },
    /// The project is a Rush repository, and only Rush can write its lockfile.
    #[error("this is a Rush repository, which lockmend can scan and cannot fix")]
    Rush,
    /// A configuration file or variable is unusable.
    #[error(transparent)]
    Config(#[from] BadConfig),
    /// Nothing names a registry, and npm cannot be asked for its own.
    #[error("no registry is configured, and npm is not there to name its default")]
    NoRegistry,
    /// The registry answered 401 or 403.
    #[error("{registry} refused to serve {package} (status {status})")]
    Refused {
        /// The registry's origin.
        registry: String,
        /// What was asked for.
        package: PackageName,
        /// The HTTP status.
        status: u16,
        /// Whether a credential was sent.
        authenticated: bool,
    },
    /// A registry turned a request down, for which the project wanted one of the user's variables.
    #[error("the project wants to send `{variable}` to {registry}, and was not allowed to")]
    VariableWithheld {
        /// The variable's name.
        variable: String,
        /// The registry's origin.
        registry: String,
        /// The refusal.
        source: Box<Self>,
    },
    /// A registry could not be reached without the proxy or the authority that the project names.
    #[error("the project's proxy or certificate authority was not trusted with your credentials")]
    RouteWithheld(#[source] Box<Self>),
    /// The registry could not be reached, or failed.
    #[error("cannot get {package} from the registry")]
    Registry {
        /// What was asked for.
        package: PackageName,
        /// What happened.
        source: net::Error,
    },
    /// The registry answered with something else than a package's metadata.
    #[error("{registry} did not answer like an npm registry when asked for {package}")]
    NotARegistry {
        /// The registry's origin.
        registry: String,
        /// What was asked for.
        package: PackageName,
    },
    /// The host is offline, and has never fetched this package.
    #[error("{0} is not in the cache, and lockmend is offline")]
    NotCached(PackageName),
    /// The registry does not have this release.
    #[error("the registry does not have {0}")]
    NotPublished(PackageId),
    /// The tarball of a release in the project's own lockfile got a 403 or a 404.
    #[error("the registry lacks {package}, which the project already locks (status {status})")]
    LockedButUnserved {
        /// The release.
        package: PackageId,
        /// The HTTP status.
        status: u16,
    },
    /// No Node runs from `PATH`.
    #[error("found no working `node` on PATH")]
    NoNode,
    /// No release of the manager suits both the project and this Node.
    #[error("the project needs {manager} {wanted}, and the registry has none for Node {node}")]
    NoManager {
        /// The project's manager.
        manager: Manager,
        /// The ranges that it must be in.
        wanted: Wanted,
        /// The version of Node on `PATH`.
        node: Version,
    },
    /// A manager's tarball is not what the registry's metadata describes.
    #[error("the download of {package} {problem}")]
    BadDownload {
        /// The package that holds the manager.
        package: PackageId,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// The manager would run this code while it has the network.
    #[error("the project cannot be locked or downloaded without running {}", plain_line(.0))]
    NeedsProjectHooks(String),
    /// The root manifest has no such script.
    #[error("package.json has no script `{}` that can be run", plain_line(.0))]
    NoScript(String),
    /// A step failed because of its surroundings.
    #[error("`{command}` failed because {fault}: {evidence}")]
    Environment {
        /// What ran.
        command: String,
        /// What was wrong.
        fault: Fault,
        /// The line of its masked output that shows it.
        evidence: String,
    },
    /// A step could not be started.
    #[error(transparent)]
    Sandbox(#[from] sandbox::Error),
    /// A file or folder could not be read or written.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// An unusable setting. It never quotes the setting's value.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}: {}", plain_line(origin), plain_line(problem))]
pub struct BadConfig {
    origin: String,
    problem: String,
}

impl BadConfig {
    pub(crate) fn new(origin: &str, problem: impl Into<String>) -> Self {
        Self { origin: origin.to_owned(), problem: problem.into() }
    }
}

/// The versions of a manager that suit a project.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Wanted(pub(crate) Vec<Range>);

impl Wanted {
    pub(crate) fn admits(&self, version: &Version) -> bool {
        self.0.iter().all(|range| range.admits(version))
    }
}

impl std::fmt::Display for Wanted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let ranges: Vec<_> = self.0.iter().map(Range::as_str).collect();
        f.write_str(&plain_line(&ranges.join(" and ")))
    }
}

pub(crate) const ADD_A_TOKEN: &str = "Give the registry a token: add `//HOST/PATH/:_authToken=TOKEN` to ~/.npmrc, or set the \
     variable that the project's configuration names.";

impl Hint for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Project { source, .. } => return source.hint(),
            Self::Registry { source, .. } => return source.hint(),
            Self::Sandbox(source) => return source.hint(),
            Self::VariableWithheld { variable, .. } => {
                return Some(format!(
                    "If you trust the project and that registry with it, start again with \
                     `--env {variable}`. Or give the registry a token in ~/.npmrc."
                ));
            }
            Self::RouteWithheld(_) => {
                "If you trust them, name them yourself: in ~/.npmrc, or in `HTTPS_PROXY` and \
                 `NODE_EXTRA_CA_CERTS`."
            }
            Self::Environment { fault, .. } => fault.hint(),
            Self::Config(_) => "Correct that setting, then run lockmend again.",
            Self::Rush => "Raise the versions that `lockmend scan` names, then run `rush update`.",
            Self::NoRegistry => "Install npm, or set `registry` in ~/.npmrc.",
            Self::Refused { authenticated: false, .. } => ADD_A_TOKEN,
            Self::Refused { authenticated: true, .. } => {
                "Check that your token for this registry is still valid and may read the package."
            }
            Self::NotARegistry { .. } | Self::NotPublished(_) | Self::BadDownload { .. } => {
                "Check the `registry` setting, and any proxy or mirror in front of it."
            }
            Self::LockedButUnserved { .. } => {
                "Check that the registry has that release, and that its policy and your token \
                 allow it. Otherwise lock another release."
            }
            Self::NotCached(_) => "Run it once without `--offline`.",
            Self::NoNode => "Install Node 20 or later.",
            Self::NoManager { .. } => {
                "Use a newer Node, or check `packageManager` and `engines` in package.json."
            }
            Self::NeedsProjectHooks(_) => {
                "If you trust that code with the network, pass `--allow project-hooks`: it runs \
                 confined and without registry credentials."
            }
            Self::NoScript(_) => "Name one of the scripts in package.json.",
            Self::Io(_) => {
                "Check that the path exists, that you may use it and that the disk has room."
            }
        };
        Some(hint.to_owned())
    }
}
