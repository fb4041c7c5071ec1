//! What to run, and what it may touch.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::Environment;

/// One program to run, with everything that it is given.
///
/// It has no `Debug`, since its environment may hold registry credentials.
#[derive(Clone)]
#[must_use]
pub struct Step {
    pub(crate) program: PathBuf,
    pub(crate) args: Vec<OsString>,
    pub(crate) folder: PathBuf,
    pub(crate) environment: Environment,
    pub(crate) time_limit: Duration,
    pub(crate) confinement: Confinement,
}

impl Step {
    /// The time limit of a step that sets none.
    pub const DEFAULT_TIME_LIMIT: Duration = Duration::from_mins(10);

    /// Runs `program`, a path or a name on the step's own `PATH`, in `folder`, which it may read.
    pub fn new(program: impl Into<PathBuf>, folder: impl Into<PathBuf>) -> Self {
        Self {
            program: program.into(),
            args: Vec::new(),
            folder: folder.into(),
            environment: Environment::new(),
            time_limit: Self::DEFAULT_TIME_LIMIT,
            confinement: Confinement::default(),
        }
    }

    /// Adds arguments. No shell reads them.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Adds environment variables. Nothing is inherited.
    ///
    /// `HOME` and `TMPDIR` are empty private folders, and `PWD` the step's, unless they are set here.
    pub fn envs(
        mut self,
        variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        self.environment.extend(variables);
        self
    }

    /// Sets how long the step may run.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = limit;
        self
    }

    /// Sets what the step may touch.
    pub fn confined(mut self, confinement: Confinement) -> Self {
        self.confinement = confinement;
        self
    }
}

/// What a step may touch. By default it reads the system's folders and has no network.
///
/// Where folders nest, the innermost decides, so a copy inside a hidden home is still writable.
/// There are two exceptions: a folder that is both granted and hidden is hidden, and a readable
/// folder inside a writable one is writable.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Confinement {
    pub(crate) writable: Vec<PathBuf>,
    pub(crate) readable: Vec<PathBuf>,
    pub(crate) hidden: Vec<PathBuf>,
    pub(crate) network: Network,
}

impl Confinement {
    /// Lets the step change these folders, which must exist.
    pub fn writable(mut self, folders: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        self.writable.extend(folders.into_iter().map(Into::into));
        self
    }

    /// Lets the step change `folder`, and the other folders in the `depth` folders above it.
    ///
    /// Those above it stay read-only, or a step could swap one for a link that the next would follow.
    pub fn writable_with_neighbours(self, folder: &Path, depth: usize) -> Self {
        let above = folder.ancestors().skip(1).take(depth);
        let entries = above.clone().flat_map(fs_err::read_dir).flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let neighbours = folders.map(|entry| entry.path()).filter(|it| !folder.starts_with(it));
        self.readable(above.last()).writable(neighbours).writable([folder])
    }

    /// Lets the step read and execute these folders or files. Missing ones are skipped.
    pub fn readable(mut self, paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        self.readable.extend(paths.into_iter().map(Into::into));
        self
    }

    /// Keeps these folders or files from the step, even inside a readable folder.
    pub fn hidden(mut self, paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        self.hidden.extend(paths.into_iter().map(Into::into));
        self
    }

    /// Gives or denies the host's network.
    pub fn network(mut self, network: Network) -> Self {
        self.network = network;
        self
    }
}

/// Whether a step shares the host's network.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Network {
    /// Only a loopback of its own.
    #[default]
    Off,
    /// The host's network, its loopback included.
    On,
}
