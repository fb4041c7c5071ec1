//! The Node that managers and scripts run on.

mod pin;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use model::{Range, Version};
use vocab::Digest;

pub use self::pin::Pin;
use crate::probe::probe;
use crate::{Error, Host, files};

/// The oldest Node that the package managers and lockmend's reporter run on.
const OLDEST_MAJOR: u64 = 14;

/// Where each version manager keeps its versions: a variable for its folder, that folder's default
/// in the home, the folder of versions in it, and the program's path in each.
const VERSION_MANAGERS: [(&str, &str, &str, &str); 9] = [
    ("NVM_DIR", ".nvm", "versions/node", "bin/node"),
    ("FNM_DIR", ".local/share/fnm", "node-versions", "installation/bin/node"),
    ("FNM_DIR", ".fnm", "node-versions", "installation/bin/node"),
    ("VOLTA_HOME", ".volta", "tools/image/node", "bin/node"),
    ("ASDF_DATA_DIR", ".asdf", "installs/nodejs", "bin/node"),
    ("MISE_DATA_DIR", ".local/share/mise", "installs/node", "bin/node"),
    ("NODENV_ROOT", ".nodenv", "versions", "bin/node"),
    ("N_PREFIX", "/usr/local", "n/versions/node", "bin/node"),
    ("RUNNER_TOOL_CACHE", "/opt/hostedtoolcache", "node", "x64/bin/node"),
];

/// A Node on this machine, behind any version manager's shim.
#[derive(Debug, Clone)]
pub struct Node {
    version: Version,
    pub(crate) program: PathBuf,
    pin: Option<Pin>,
    is_chosen: bool,
}

impl Node {
    /// The first on `PATH`. A Node that has been seen before is not started again.
    pub async fn find(host: &Host) -> Result<Self, Error> {
        Self::at(host, &host.programs("node").next().ok_or(Error::NoNode)?).await
    }

    /// The one that the project in `root` asks for, or else one of that major version, if `PATH` or
    /// a version manager has it. Otherwise it is the first on `PATH`.
    pub async fn for_project(host: &Host, root: &Path) -> Result<Self, Error> {
        let pin = Pin::find(&host.folders_up_from(root));
        let first = Self { pin: pin.clone(), ..Self::find(host).await? };
        let Some(wanted) = pin.as_ref().filter(|pin| !pin.range.admits(&first.version)) else {
            return Ok(first);
        };
        let managed = VERSION_MANAGERS.iter().flat_map(|(variable, default, versions, program)| {
            let folder = host.home.join(host.variable(variable).unwrap_or(default));
            let versions = fs_err::read_dir(folder.join(versions)).into_iter().flatten().flatten();
            versions.map(move |version| version.path().join(program))
        });
        let mut others = Vec::new();
        for program in host.programs("node").skip(1).chain(managed).collect::<Vec<_>>() {
            let other = Self::at(host, &program).await.ok();
            others.extend(other.filter(|it| it.version.major() >= OLDEST_MAJOR));
        }
        let major = wanted.ceiling().map(|it| it.major());
        let fit = |it: &Self| (wanted.range.admits(&it.version), Some(it.version.major()) == major);
        let best = others.into_iter().max_by_key(|it| (fit(it), it.version.clone()));
        let best = best.filter(|best| fit(best) > fit(&first));
        Ok(best.map_or(first, |best| Self { pin, is_chosen: true, ..best }))
    }

    /// The first on `PATH`, for the project that this one was chosen for.
    pub(crate) async fn unchosen(self, host: &Host) -> Result<Self, Error> {
        Ok(Self { pin: self.pin, ..Self::find(host).await? })
    }

    async fn at(host: &Host, on_path: &Path) -> Result<Self, Error> {
        let new = |version, program| Self { version, program, pin: None, is_chosen: false };
        let program = fs_err::canonicalize(on_path)?;
        let file = fs_err::metadata(&program)?;
        let identity = format!("{} {} {}", file.ino(), file.size(), file.ctime());
        let name = format!("probes-v1/node-{}", Digest::of(identity.as_bytes()).to_hex());
        let memo = host.cache.join(name);
        if let Ok(version) = files::text_or_empty(&memo).parse() {
            return Ok(new(version, program));
        }

        let question = ["--print", "process.versions.node + ' ' + process.execPath"];
        let answer = probe(host, on_path, &question).await.ok_or(Error::NoNode)?;
        let (version, real) = answer.split_once(' ').ok_or(Error::NoNode)?;
        let node = new(version.parse().map_err(|_| Error::NoNode)?, real.into());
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

    /// What the project that it was found for asks for.
    pub fn pin(&self) -> Option<&Pin> {
        self.pin.as_ref()
    }

    /// Whether it was taken in place of the first on `PATH`.
    pub fn is_chosen(&self) -> bool {
        self.is_chosen
    }

    /// The version that a new release must run on: its own, or an older one that the project pins.
    pub fn version_to_support(&self) -> Version {
        let is_newer_than_pin = |pin: &&Pin| !pin.range.admits(&self.version);
        let ceiling = self.pin().filter(is_newer_than_pin).and_then(Pin::ceiling);
        ceiling.filter(|it| *it < self.version).unwrap_or_else(|| self.version.clone())
    }

    /// Whether the project in `root` is used with an npm that cannot read overrides.
    pub fn has_npm_without_overrides(&self, root: &Path) -> bool {
        pin::predates_overrides(root, self.pin())
    }

    /// Whether the manifest in `package` lets it run. The user's own choice is never refused.
    pub(crate) fn can_run(&self, package: &Path) -> bool {
        let manifest = files::text_or_empty(&package.join("package.json"));
        let manifest: serde_json::Value = serde_json::from_str(&manifest).unwrap_or_default();
        let needs = manifest["engines"]["node"].as_str().and_then(|it| it.parse::<Range>().ok());
        !self.is_chosen || needs.is_none_or(|range| range.admits(&self.version))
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
