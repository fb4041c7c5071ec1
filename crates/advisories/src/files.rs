//! Reads OSV files, folders and zips within limits.

use std::fs::Metadata;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;
use zip::ZipArchive;

use crate::index::Builder;
use crate::{Error, osv};

const MOST_FILE_BYTES: u64 = 64 << 20;
const FILE_LIMIT: &str = "64 MiB for one JSON file";

pub(crate) const MOST_BYTES: u64 = 4 << 30;
const MOST_FILES: usize = 1_000_000;
const SOURCE_LIMIT: &str = "4 GiB or 1,000,000 files";

/// Records deflate to about a third. The allowance is for one file of many similar records.
const MOST_EXPANSION: u64 = 100;
const EXPANSION_LIMIT: &str = "100 times its own size when unpacked";

/// The files that make up the source at `path`, in order.
pub(crate) fn list(path: &Path) -> Result<Vec<(PathBuf, Metadata)>, Error> {
    let stat = |path: PathBuf| match fs_err::metadata(&path) {
        Ok(metadata) => Ok((path, metadata)),
        Err(error) => Err(Error::Source(error)),
    };
    let mut files = vec![stat(path.to_owned())?];
    if files[0].1.is_dir() {
        files.clear();
        let walk = WalkDir::new(path).follow_links(true).into_iter().filter_entry(|entry| {
            entry.depth() == 0 || !is_clutter(&entry.file_name().to_string_lossy())
        });
        for entry in walk {
            let entry = entry.map_err(|error| Error::Source(std::io::Error::other(error)))?;
            if entry.file_type().is_file() && is_json(entry.path()) {
                files.push(stat(entry.into_path())?);
            }
            if files.len() > MOST_FILES {
                break;
            }
        }
        files.sort_by(|(a, _), (b, _)| a.as_os_str().cmp(b.as_os_str()));
    }
    check_totals(&path.to_string_lossy(), files.iter().map(|(_, metadata)| metadata.len()))?;
    Ok(files)
}

/// Adds the records of a JSON file or a zip, which its first bytes tell apart.
pub(crate) fn read(path: &Path, index: &mut Builder) -> Result<(), Error> {
    let name = path.to_string_lossy();
    let mut file = fs_err::File::open(path).map_err(Error::Source)?;
    let mut bytes = Vec::new();
    file.by_ref().take(2).read_to_end(&mut bytes).map_err(Error::Source)?;
    if bytes == b"PK" {
        return read_zip(&name, file, index);
    }
    file.take(MOST_FILE_BYTES).read_to_end(&mut bytes).map_err(Error::Source)?;
    if bytes.len() as u64 > MOST_FILE_BYTES {
        return Err(Error::too_large(&name, FILE_LIMIT));
    }
    add(&name, &bytes, index)
}

/// Adds the records of the zip `file`, which errors call `name`.
pub(crate) fn read_zip(name: &str, file: fs_err::File, index: &mut Builder) -> Result<(), Error> {
    let packed = file.metadata().map_err(Error::Source)?.len();
    let malformed = |error| Error::malformed(name, error);
    let mut zip = ZipArchive::new(BufReader::new(file)).map_err(malformed)?;
    if zip.has_duplicate_names() {
        return Err(Error::malformed(name, "two of its entries have one name"));
    }

    // The sizes that the zip declares are checked first, and each entry is then held to its own.
    let mut wanted = Vec::new();
    for at in 0..zip.len() {
        let entry = zip.by_index_data(at).map_err(malformed)?;
        let path = String::from_utf8_lossy(entry.name_raw());
        if is_json(Path::new(&*path)) && !entry.is_dir() && !path.split('/').any(is_clutter) {
            if entry.size() > MOST_FILE_BYTES {
                return Err(Error::too_large(&format!("{name}/{path}"), FILE_LIMIT));
            }
            wanted.push((at, entry.size()));
        }
    }
    let unpacked = check_totals(name, wanted.iter().map(|&(_, size)| size))?;
    if unpacked > MOST_FILE_BYTES.max(packed.saturating_mul(MOST_EXPANSION)) {
        return Err(Error::too_large(name, EXPANSION_LIMIT));
    }
    // No checksum covers the zip's directory, where damage could drop a record unnoticed.
    zip.validate_header_consistency().map_err(malformed)?;

    let mut bytes = Vec::new();
    for (at, size) in wanted {
        let entry = zip.by_index(at).map_err(malformed)?;
        let name = format!("{name}/{}", String::from_utf8_lossy(entry.name_raw()));
        bytes.clear();
        let length = entry.take(size + 1).read_to_end(&mut bytes);
        if length.map_err(|error| Error::malformed(&name, error))? as u64 != size {
            return Err(Error::malformed(&name, "its size is not the one that the zip declares"));
        }
        add(&name, &bytes, index)?;
    }
    Ok(())
}

fn add(name: &str, bytes: &[u8], index: &mut Builder) -> Result<(), Error> {
    osv::parse(index.ecosystem, name, bytes)?.iter().try_for_each(|record| index.add(record))
}

fn check_totals(name: &str, sizes: impl ExactSizeIterator<Item = u64>) -> Result<u64, Error> {
    let (count, bytes) = (sizes.len(), sizes.fold(0, u64::saturating_add));
    if count > MOST_FILES || bytes > MOST_BYTES {
        return Err(Error::too_large(name, SOURCE_LIMIT));
    }
    Ok(bytes)
}

fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

/// Hidden files, and those that macOS adds to a zip.
fn is_clutter(name: &str) -> bool {
    name == "__MACOSX" || (name.starts_with('.') && !matches!(name, "." | ".."))
}
