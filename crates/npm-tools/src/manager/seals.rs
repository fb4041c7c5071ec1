//! Finds the damage to a cache that its manager would not notice.
//!
//! Yarn 1 and bun keep packages unpacked and never check them again, so each is sealed with a
//! digest when it arrives. Berry takes a web page for an empty package, and pnpm 12 goes on
//! without an index that it cannot open, so its store never fills again.

use std::collections::BTreeSet;
use std::io::{self, Write as _};
use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::fs::MetadataExt as _;
use std::path::Path;

use serde::{Deserialize, Serialize};
use vocab::Digest;
use walkdir::WalkDir;

use crate::files::{read_bounded, text_or_empty};
use crate::provision::Family;

/// One line of JSON for each package.
const FILE: &str = "seals";

#[derive(Serialize, Deserialize)]
struct Seal {
    /// The package's folder in the cache.
    folder: String,
    /// Of its files' names, sizes and times. While this holds, their contents are not read.
    stamp: String,
    contents: String,
}

/// Seals the packages that have arrived in `cache` since the last call.
pub(super) fn seal(cache: &Path, family: Family) -> io::Result<()> {
    // Yarn writes this file last, and bun moves a package into place whole.
    let (top, sign) = match family {
        Family::YarnClassic => ("classic", ".yarn-metadata.json"),
        Family::Bun => ("bun", "package.json"),
        Family::Npm | Family::Pnpm | Family::Berry => return Ok(()),
    };
    let sealed: BTreeSet<_> = seals(cache).into_iter().flatten().map(|it| it.folder).collect();
    let mut lines = Vec::new();
    let mut entries = WalkDir::new(cache.join(top)).into_iter().filter_entry(|entry| {
        entry.file_type().is_dir() && !entry.file_name().as_bytes().starts_with(b".")
    });
    while let Some(entry) = entries.next() {
        let Some(entry) = entry.ok().filter(|it| it.path().join(sign).is_file()) else { continue };
        entries.skip_current_dir();
        let path = entry.path();
        let folder = path.strip_prefix(cache).unwrap_or(path).to_string_lossy().into_owned();
        if !sealed.contains(&folder)
            && let (Ok(stamp), Ok(contents)) = (stamp(path), contents(path))
        {
            serde_json::to_writer(&mut lines, &Seal { folder, stamp, contents })?;
            lines.push(b'\n');
        }
    }
    // Hooks can write to the cache, and must not lead this write elsewhere.
    let file = cache.join(FILE);
    if file.symlink_metadata().is_ok_and(|it| !it.is_file()) {
        return Ok(());
    }
    fs_err::OpenOptions::new().create(true).append(true).open(file)?.write_all(&lines)
}

/// Whether `cache` has an unusable index, or a sealed package that has changed. A package that is
/// gone is simply fetched again.
pub(super) fn is_broken(cache: &Path) -> bool {
    let holds = |seal: Seal| {
        let folder = cache.join(seal.folder);
        !folder.exists()
            || stamp(&folder).is_ok_and(|now| now == seal.stamp)
            || contents(&folder).is_ok_and(|now| now == seal.contents)
    };
    has_unusable_index(cache) || !seals(cache).into_iter().all(|seal| seal.is_some_and(holds))
}

fn has_unusable_index(cache: &Path) -> bool {
    const HEADER: &[u8] = b"SQLite format 3";
    let stores = fs_err::read_dir(cache.join("store")).into_iter().flatten().flatten();
    stores
        .filter_map(|store| read_bounded(&store.path().join("index.db"), HEADER.len()).ok()?)
        .any(|start| !start.is_empty() && !start.starts_with(HEADER))
}

/// The name of an archive in Berry's `cache` that holds no package.
pub(super) fn hollow_archive(cache: &Path) -> Option<String> {
    const MOST_BYTES: u16 = 1024;
    let archives = fs_err::read_dir(cache.join("berry/cache")).ok()?.flatten();
    let mut small = archives.filter(|entry| {
        entry.path().extension().is_some_and(|extension| extension == "zip")
            && entry.metadata().is_ok_and(|file| file.len() < MOST_BYTES.into())
    });
    let hollow = small.find(|entry| {
        let bytes = read_bounded(&entry.path(), MOST_BYTES.into()).ok().flatten();
        entry.file_name().to_string_lossy().contains("-npm-")
            && bytes.is_some_and(|it| !String::from_utf8_lossy(&it).contains("package.json"))
    });
    Some(hollow?.file_name().to_string_lossy().into_owned())
}

/// `None` stands for a line that cannot be read.
fn seals(cache: &Path) -> Vec<Option<Seal>> {
    text_or_empty(&cache.join(FILE)).lines().map(|line| serde_json::from_str(line).ok()).collect()
}

fn stamp(folder: &Path) -> io::Result<String> {
    hash_files(folder, |path| {
        let file = fs_err::metadata(path)?;
        Ok(format!("{} {} {}", file.len(), file.mtime(), file.mtime_nsec()).into_bytes())
    })
}

fn contents(folder: &Path) -> io::Result<String> {
    hash_files(folder, |path| fs_err::read(path))
}

fn hash_files(
    folder: &Path,
    describe: impl Fn(&Path) -> io::Result<Vec<u8>>,
) -> io::Result<String> {
    let mut parts = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            let name = entry.path().strip_prefix(folder).unwrap_or(entry.path());
            parts.extend(Digest::of(name.as_os_str().as_bytes()).as_bytes());
            parts.extend(Digest::of(&describe(entry.path())?).as_bytes());
        }
    }
    Ok(Digest::of(&parts).to_hex())
}
