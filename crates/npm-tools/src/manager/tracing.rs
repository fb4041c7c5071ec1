//! Shows what the checks do with some installed releases.
//!
//! Their files in the copy get marks, which tell `tracer.js` that they ran. Unlike V8's coverage,
//! that works in every test runner, outlasts a killed worker, and leaves the project's own coverage
//! alone. A file's access time shows the rest: that a bundler read it, or that nothing did.

use std::collections::BTreeMap;
use std::fs::FileTimes;
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use model::{Evidence, PackageId};
use npm_source::{Functions, Mark, is_script};

use super::InstalledPackage;
use super::session::Session;
use crate::files;

/// Where the marks leave their files, in the copy.
const FOLDER: &str = "node_modules/.lockmend-trace";
/// The access time of a file that nothing has read.
const UNREAD: SystemTime = SystemTime::UNIX_EPOCH;

/// The releases that are traced in one copy.
#[derive(Debug, Default)]
pub struct Trace {
    folder: PathBuf,
    /// Whether the file system notes the first read of a file.
    shows_reads: bool,
    releases: BTreeMap<PackageId, Release>,
}

#[derive(Debug)]
struct Release {
    number: usize,
    files: Vec<PathBuf>,
    /// Whether its changed functions are known.
    is_compared: bool,
}

impl Trace {
    /// Marks each of `releases` among the `installed` packages of `copy`. With each come the
    /// functions of the releases that it replaces, or none if those are not known.
    ///
    /// It must run on a [deep stack](crate::parsing).
    pub fn start(
        copy: &Path,
        installed: &[InstalledPackage],
        releases: &BTreeMap<PackageId, Vec<Arc<Functions>>>,
    ) -> io::Result<Self> {
        let (copy, mut trace) = (fs_err::canonicalize(copy)?, Self::default());
        trace.folder = copy.join(FOLDER);
        // This runs unconfined, and an install script may have left a link there.
        if releases.is_empty() || !trace.folder.parent().is_some_and(is_real_folder) {
            return Ok(trace);
        }
        files::remove(&trace.folder)?;
        fs_err::create_dir(&trace.folder)?;
        let sample = trace.folder.join("sample");
        fs_err::write(&sample, "read")?;
        rewrite(&sample, b"read")?;
        fs_err::read(&sample)?;
        trace.shows_reads = was_read(&sample);

        for (number, (release, old)) in releases.iter().enumerate() {
            let copies: Vec<_> = installed.iter().filter(|it| it.release == *release).collect();
            // An archive or a shared store is not the copy's to change.
            if copies.iter().all(|it| it.folder.starts_with(&copy) && it.folder.is_dir()) {
                let old: Vec<_> = old.iter().map(Arc::as_ref).collect();
                let mut files = Vec::new();
                for package in copies {
                    files.extend(mark_package(package, number, &old)?);
                }
                let is_compared = !old.is_empty();
                trace.releases.insert(release.clone(), Release { number, files, is_compared });
            }
        }
        Ok(trace)
    }

    /// What has been done with `release` so far.
    pub fn evidence(&self, release: &PackageId) -> Evidence {
        let Some(Release { number, files, is_compared }) = self.releases.get(release) else {
            return Evidence::Unknown;
        };
        let has = |what| self.folder.join(format!("{number}.{what}")).exists();
        if has("ran") {
            Evidence::Ran
        } else if has("loaded") && *is_compared {
            Evidence::Loaded
        } else if self.shows_reads && !files.is_empty() && !files.iter().any(|it| was_read(it)) {
            Evidence::NotLoaded
        } else {
            Evidence::Unknown
        }
    }
}

/// Rewrites each file of `package` that a program could load, and lists them.
fn mark_package(
    package: &InstalledPackage,
    number: usize,
    old: &[&Functions],
) -> io::Result<Vec<PathBuf>> {
    let mut marked = Vec::new();
    for path in package.paths()?.into_iter().filter(|it| may_be_loaded(it)) {
        let file = package.folder.join(&path);
        let bytes = fs_err::read(&file)?;
        let text = str::from_utf8(&bytes).ok().filter(|_| is_script(&path));
        let text = text.and_then(|it| {
            npm_source::instrument(&path, it, old, |mark| {
                statement(number, mark, it.starts_with("#!"))
            })
        });
        rewrite(&file, text.as_ref().map_or(&bytes, String::as_bytes))?;
        marked.push(file);
    }
    Ok(marked)
}

/// The code of a mark. It must do nothing where there is no tracer, and parse as ES5.
fn statement(number: usize, mark: Mark, is_command: bool) -> String {
    const TRACER: &str = "globalThis.process.lockmendMark";
    let call = |step| format!("try{{{TRACER}&&{TRACER}({number},{step})}}catch(_){{}}");
    match mark {
        // A command does all its work before its file ends, and none of that is loading.
        Mark::Loading if is_command => call(1) + &call(-1),
        Mark::Loaded if is_command => String::new(),
        Mark::Loading => call(1),
        Mark::Loaded => call(-1),
        Mark::Changed => call(0),
    }
}

/// Resolvers and type checkers read manifests and declarations, which runs nothing.
fn may_be_loaded(path: &str) -> bool {
    !["package.json", ".d.ts", ".d.cts", ".d.mts", ".map", ".md"]
        .iter()
        .any(|it| path.ends_with(it))
}

/// Makes `file` a new, unread one. The old one may be a hard link into a shared store.
fn rewrite(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = fs_err::symlink_metadata(file)?;
    fs_err::remove_file(file)?;
    let mut new = fs_err::File::create_new(file)?;
    new.write_all(bytes)?;
    new.set_permissions(old.permissions())?;
    new.file().set_times(FileTimes::new().set_accessed(UNREAD).set_modified(old.modified()?))
}

/// A file that is gone may have been read.
fn was_read(file: &Path) -> bool {
    !file.symlink_metadata().and_then(|it| it.accessed()).is_ok_and(|time| time == UNREAD)
}

fn is_real_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|it| it.is_dir())
}

impl Session<'_> {
    /// Has every Node of the step preload the tracer, if the copy is traced.
    pub(super) fn add_tracer(&mut self) -> io::Result<()> {
        let folder = self.copy.join(FOLDER);
        if !folder.exists() {
            return Ok(());
        }
        let (folder, body) = (serde_json::to_string(&folder)?, include_str!("tracer.js"));
        let script = self.path("tracer.js");
        fs_err::write(&script, format!("'use strict';\nconst folder = {folder};\n{body}"))?;
        self.preload(&script);
        Ok(())
    }
}
