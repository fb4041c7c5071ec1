//! Finds the file or the package that a specifier means, through the project's path aliases.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use npm_source::package_of;
use serde_json::Value;
use worktree::Snapshot;

use super::conventions::{BUILT_IN, is_among};
use crate::tsconfig::{self, follow};

const CONFIGURATIONS: [&str; 3] = ["tsconfig.json", "tsconfig.app.json", "jsconfig.json"];
const EXTENSIONS: [&str; 10] =
    ["js", "ts", "tsx", "jsx", "mjs", "cjs", "mts", "cts", "vue", "svelte"];

pub(super) enum Target<'f> {
    File(&'f Path),
    Package(String),
    /// Code that is not among the project's files, such as a generated client.
    Missing,
}

/// The aliases of one of the project's packages.
pub(super) struct Resolver {
    /// Each pattern, with what replaces it: a specifier, or else a path from the project's root.
    aliases: Vec<(String, Replacement)>,
}

enum Replacement {
    Path(PathBuf),
    Specifier(String),
}

impl Resolver {
    pub(super) fn new(sources: &Snapshot, folder: &Path, manifest: &Value) -> Self {
        let mut aliases = Vec::new();
        for path in CONFIGURATIONS.map(|name| folder.join(name)) {
            let base = tsconfig::option(sources, path.clone(), "baseUrl");
            let base = base.and_then(|(at, it)| Some(follow(&at, it.as_str()?)));
            if let Some((at, paths)) = tsconfig::option(sources, path, "paths") {
                let at = base.as_ref().unwrap_or(&at);
                aliases
                    .extend(pairs(&paths).map(|(it, to)| (it, Replacement::Path(follow(at, to)))));
            }
            aliases.extend(base.map(|it| ("*".to_owned(), Replacement::Path(it.join("*")))));
        }
        aliases.extend(pairs(&manifest["imports"]).map(|(pattern, to)| {
            let is_file = to.starts_with('.');
            (
                pattern,
                if is_file {
                    Replacement::Path(follow(folder, to))
                } else {
                    Replacement::Specifier(to.to_owned())
                },
            )
        }));
        Self { aliases }
    }

    /// What `specifier` may mean in the file at `from`, among these `files`.
    pub(super) fn resolve<'f, T>(
        &self,
        specifier: &str,
        from: &Path,
        files: &HashMap<&'f Path, T>,
    ) -> Vec<Target<'f>> {
        let specifier = specifier.split('?').next().unwrap_or_default();
        let at = |path: PathBuf| match path.to_string_lossy().rsplit_once("node_modules/") {
            Some((_, rest)) => package(rest),
            None => file(&path, files).map(Target::File),
        };
        if specifier.starts_with('.') {
            let found = from.parent().and_then(|it| at(follow(it, specifier)));
            let is_code = npm_source::is_script(specifier);
            return Vec::from_iter(found.or(is_code.then_some(Target::Missing)));
        }
        let aliased = self.aliases.iter().filter_map(|(pattern, replacement)| {
            let rest = match pattern.split_once('*') {
                Some((start, end)) => specifier.strip_prefix(start)?.strip_suffix(end)?,
                None => (pattern == specifier).then_some("")?,
            };
            match replacement {
                Replacement::Path(path) => at(path.to_string_lossy().replace('*', rest).into()),
                Replacement::Specifier(other) => package(&other.replace('*', rest)),
            }
        });
        let aliased: Vec<_> = aliased.collect();
        if aliased.is_empty() { Vec::from_iter(package(specifier)) } else { aliased }
    }
}

/// Each key of `table` with each string below it, as in `paths` and `imports`.
fn pairs(table: &Value) -> impl Iterator<Item = (String, &str)> {
    let entries = table.as_object().into_iter().flatten();
    entries.flat_map(|(key, value)| strings(value).into_iter().map(|it| (key.clone(), it)))
}

pub(super) fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(entries) => entries.values().flat_map(strings).collect(),
        _ => Vec::from_iter(value.as_str()),
    }
}

/// `None` for what no package can be called, such as `@/a`, `~a` and `virtual:a`.
fn package<'f>(specifier: &str) -> Option<Target<'f>> {
    let name = package_of(specifier);
    let starts_well =
        name.trim_start_matches('@').starts_with(|it: char| it.is_ascii_alphanumeric());
    (starts_well && !name.contains(':')).then(|| Target::Package(name.to_owned()))
}

pub(super) fn is_built_in(name: &str) -> bool {
    is_among(BUILT_IN, name)
}

/// The file that Node or a compiler finds for `path`.
pub(super) fn file<'f, T>(path: &Path, files: &HashMap<&'f Path, T>) -> Option<&'f Path> {
    let known = |path: &Path| files.get_key_value(path).map(|(&it, _)| it);
    // TypeScript names a file by what it is compiled to.
    let stems = || [path.to_owned(), path.join("index"), path.with_extension("")];
    known(path).or_else(|| {
        stems()
            .iter()
            .find_map(|stem| EXTENSIONS.iter().find_map(|it| known(&stem.with_added_extension(it))))
    })
}
