//! The Node that managers and scripts run on.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use model::Version;
use vocab::Digest;

use crate::probe::probe;
use crate::{Error, Host, files};

/// The first Node on `PATH`, behind any version manager's shim.
#[derive(Debug, Clone)]
pub struct Node {
    version: Version,
    pub(crate) program: PathBuf,
}

impl Node {
    /// Finds it. A Node that has been seen before is not started again.
    pub async fn find(host: &Host) -> Result<Self, Error> {
        let on_path = host.programs("node").next().ok_or(Error::NoNode)?;
        let program = fs_err::canonicalize(&on_path)?;
        let file = fs_err::metadata(&program)?;
        let identity = format!("{} {} {}", file.ino(), file.size(), file.ctime());
        let name = format!("probes-v1/node-{}", Digest::of(identity.as_bytes()).to_hex());
        let memo = host.cache.join(name);
        if let Ok(version) = files::text_or_empty(&memo).parse() {
            return Ok(Self { version, program });
        }

        let question = ["--print", "process.versions.node + ' ' + process.execPath"];
        let answer = probe(host, &on_path, &question).await.ok_or(Error::NoNode)?;
        let (version, real) = answer.split_once(' ').ok_or(Error::NoNode)?;
        let node =
            Self { version: version.parse().map_err(|_| Error::NoNode)?, program: real.into() };
        // A shim may answer differently tomorrow.
        if node.program == program {
            files::replace(&memo, version.as_bytes())?;
        }
        Ok(node)
    }

    /// Its version.
    pub fn version(&self) -> &Version {
        &self.version
    }

    /// The folder that holds its `bin`, `lib` and `include`.
    fn prefix(&self) -> &Path {
        self.program.ancestors().nth(2).unwrap_or(&self.program)
    }

    /// What a step must read to run it. The prefix itself may be a home, so it is not among them.
    pub(crate) fn folders(&self) -> [PathBuf; 4] {
        let part = |name| self.prefix().join(name);
        [self.program.clone(), part("bin"), part("lib"), part("include")]
    }

    /// The prefix, if it has the headers that node-gyp would otherwise download.
    pub(crate) fn headers(&self) -> Option<&Path> {
        Some(self.prefix()).filter(|prefix| prefix.join("include/node/node.h").is_file())
    }

    /// The usual place of npm's global configuration.
    pub(crate) fn global_npmrc(&self) -> PathBuf {
        self.prefix().join("etc/npmrc")
    }

    /// The node-gyp of the npm that came with it.
    pub(crate) fn gyp(&self) -> Option<PathBuf> {
        let script = "lib/node_modules/npm/node_modules/node-gyp/bin/node-gyp.js";
        Some(self.prefix().join(script)).filter(|script| script.is_file())
    }
}
