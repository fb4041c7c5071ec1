//! Reads the files of an installed package, from its folder or from one of Berry's archives.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read as _};
use std::path::{Path, PathBuf};

use model::PackageId;
use walkdir::WalkDir;
use zip::ZipArchive;

use crate::files;

/// More than the largest bundles, such as TypeScript's.
pub(crate) const LARGEST_SOURCE: usize = 32 << 20;
pub(super) const MODULES: &str = "node_modules";

/// One copy of a release on disk.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct InstalledPackage {
    /// The release, as its own manifest names it.
    pub release: PackageId,
    /// Its real folder. An archive counts as a folder.
    pub folder: PathBuf,
}

impl InstalledPackage {
    /// The name by which it finds itself. For an alias, that is not its own.
    pub fn specifier(&self) -> String {
        let folder = self.folder.to_string_lossy();
        let name = folder.rsplit_once("/node_modules/").map(|(_, it)| it);
        name.unwrap_or(self.release.name.as_str()).to_owned()
    }

    /// Its own regular files, by their paths in it. No link is followed.
    pub fn paths(&self) -> io::Result<Vec<String>> {
        if let Some((archive, inside)) = self.archive()? {
            let paths = archive.file_names().flatten().filter_map(|name| {
                let path = name.strip_prefix(&inside).filter(|it| !it.ends_with('/'))?;
                (!path.is_empty() && !path.starts_with(MODULES)).then(|| path.to_owned())
            });
            return Ok(paths.collect());
        }
        // Deeper folders of that name are published with it.
        let walk = WalkDir::new(&self.folder).sort_by_file_name().into_iter();
        let own = walk.filter_entry(|it| it.depth() != 1 || it.file_name() != MODULES).flatten();
        let path = |file: walkdir::DirEntry| {
            Some(file.path().strip_prefix(&self.folder).ok()?.to_str()?.to_owned())
        };
        Ok(own.filter(|it| it.file_type().is_file()).filter_map(path).collect())
    }

    /// The start of each `wanted` file, by its path.
    pub fn texts(&self, wanted: impl Fn(&str) -> bool) -> io::Result<BTreeMap<String, String>> {
        let (mut archive, mut texts) = (self.archive()?, BTreeMap::new());
        for path in self.paths()?.into_iter().filter(|it| wanted(it)) {
            let (mut bytes, most) = (Vec::new(), LARGEST_SOURCE as u64);
            if let Some((archive, inside)) = &mut archive {
                archive.by_name(&format!("{inside}{path}"))?.take(most).read_to_end(&mut bytes)?;
            } else {
                fs_err::File::open(self.folder.join(&path))?.take(most).read_to_end(&mut bytes)?;
            }
            texts.insert(path, files::text(&bytes));
        }
        Ok(texts)
    }

    /// The archive that holds it, with its folder in that.
    fn archive(&self) -> io::Result<Option<(ZipArchive<BufReader<fs_err::File>>, String)>> {
        let Some(file) = self.folder.ancestors().find(|it| it.is_file()) else { return Ok(None) };
        let inside = self.folder.strip_prefix(file).unwrap_or(Path::new("")).join("");
        let archive = ZipArchive::new(BufReader::new(fs_err::File::open(file)?))?;
        Ok(Some((archive, inside.to_string_lossy().into_owned())))
    }
}
