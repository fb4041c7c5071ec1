//! Reads a TypeScript or JavaScript project's compiler options. It is pure.

use std::path::{Component, Path, PathBuf};

use jsonc_parser::{ParseOptions, parse_to_serde_value};
use serde_json::Value;
use worktree::Snapshot;

const MOST_FILES: usize = 8;

/// The compiler option `name` of the configuration at `path`, or of a file of the project that it
/// extends, with the folder of the file that sets it.
pub(crate) fn option(files: &Snapshot, path: PathBuf, name: &str) -> Option<(PathBuf, Value)> {
    let mut pending = vec![path];
    for _ in 0..MOST_FILES {
        let path = pending.pop()?;
        let settings =
            json(files, &path).or_else(|| json(files, &path.with_added_extension("json")));
        let (mut settings, folder) = (settings.unwrap_or_default(), path.parent()?);
        if let Some(value) = settings.pointer_mut(&format!("/compilerOptions/{name}")) {
            return Some((folder.to_owned(), value.take()));
        }
        let bases = &settings["extends"];
        let bases = bases.as_array().map_or(std::slice::from_ref(bases), Vec::as_slice);
        pending.extend(bases.iter().filter_map(Value::as_str).map(|it| follow(folder, it)));
    }
    None
}

/// The file at `path`, as JSON that may have comments.
pub(crate) fn json(files: &Snapshot, path: &Path) -> Option<Value> {
    let text = String::from_utf8_lossy(files.read(path)?);
    parse_to_serde_value(text.trim_start_matches('\u{feff}'), &ParseOptions::default()).ok()
}

/// Where the relative `path` leads from `folder`.
pub(crate) fn follow(folder: &Path, path: &str) -> PathBuf {
    let mut end = folder.to_owned();
    for part in Path::new(path).components() {
        match part {
            Component::ParentDir => _ = end.pop(),
            Component::Normal(name) => end.push(name),
            _ => {}
        }
    }
    end
}
