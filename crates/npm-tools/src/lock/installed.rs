//! The installed files that a Yarn project may commit, and that must follow its lockfile.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use npm_graph::Format;
use vocab::Digest;

use crate::files::read_bounded;

const LOADERS: [&str; 4] = [".pnp.cjs", ".pnp.js", ".pnp.data.json", ".pnp.loader.mjs"];
const CACHE: &str = ".yarn/cache";
/// Far above the loader of the largest workspace.
const MAX_LOADER_BYTES: usize = 1 << 30;

/// What a copy holds of them. A copy has only tracked files, so whatever is there is committed.
#[derive(Default)]
pub(super) struct Installed {
    loaders: BTreeMap<&'static str, Digest>,
    /// Berry names an archive after its contents.
    archives: BTreeSet<String>,
}

impl Installed {
    pub(super) fn in_copy(copy: &Path, format: Format) -> io::Result<Self> {
        let mut installed = Self::default();
        if !matches!(format, Format::YarnBerry(_)) {
            return Ok(installed);
        }
        for name in LOADERS {
            let bytes = read_bounded(&copy.join(name), MAX_LOADER_BYTES)?;
            installed.loaders.extend(bytes.map(|bytes| (name, Digest::of(&bytes))));
        }
        if copy.join(CACHE).is_dir() {
            for entry in fs_err::read_dir(copy.join(CACHE))? {
                let name = entry?.file_name();
                if Path::new(&name).extension().is_some_and(|extension| extension == "zip") {
                    installed.archives.insert(format!("{CACHE}/{}", name.to_string_lossy()));
                }
            }
        }
        Ok(installed)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.loaders.is_empty() && self.archives.is_empty()
    }

    /// The paths that differ in `after`, of the kinds that the project commits.
    pub(super) fn changes(&self, after: &Self) -> Vec<String> {
        let loaders = self.loaders.iter().filter(|(name, it)| after.loaders.get(*name) != Some(it));
        let archives = self.archives.symmetric_difference(&after.archives);
        let archives = archives.filter(|_| !self.archives.is_empty()).cloned();
        loaders.map(|(name, _)| (*name).to_owned()).chain(archives).collect()
    }
}
