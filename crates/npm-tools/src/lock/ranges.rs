//! Raises the ranges of direct dependencies, in manifests and in catalogs.

use npm_graph::{Format, RangeEdit, Spec};

use super::Refusal;
use super::document::{Fields, Mapping, SECTIONS, Value};
use super::manifests::{MANIFEST, Manifests, PNPM_WORKSPACE, YARNRC, manifest_of};

/// A range that was written, for the lockfile to repeat.
pub(super) struct Raised<'a> {
    pub(super) edit: &'a RangeEdit,
    pub(super) section: &'static str,
    /// The catalog that holds it, if the manifest does not.
    pub(super) catalog: Option<String>,
    /// The whole spec, with an alias's target.
    pub(super) spec: String,
}

pub(super) const DEFAULT_CATALOG: &str = "default";

/// Writes each edit where its range is declared.
pub(super) fn raise<'a>(
    manifests: &mut Manifests,
    format: Format,
    edits: &'a [RangeEdit],
) -> Result<Vec<Raised<'a>>, Refusal> {
    let mut raised = Vec::new();
    for edit in edits {
        let (file, name) = (manifest_of(&edit.workspace), edit.name.as_str());
        let manifest = manifests.read(&file)?;
        let missing = || Refusal::Uneditable { file: file.clone(), field: name.to_owned() };
        let declared = declarations(&manifest, name);
        if declared.is_empty() {
            return Err(missing());
        }
        for (section, old) in declared {
            let catalog = catalog_in(old);
            let (file, path) = match catalog {
                Some(catalog) => {
                    catalog_entry(manifests, format, catalog, name)?.ok_or_else(missing)?
                }
                None => (file.as_str(), vec![section, name]),
            };
            let holder = manifests.read(file)?;
            let old = holder.at(&path).and_then(Value::as_str).unwrap_or_default();
            let spec = match Spec::parse(old) {
                Spec::Alias(target, _) => Spec::Alias(target, edit.range.clone()).to_string(),
                Spec::Range(_) if old.starts_with("npm:") => format!("npm:{}", edit.range),
                Spec::Range(_) => edit.range.to_string(),
                Spec::Other(_) => return Err(missing()),
            };
            manifests.set(file, &path, &spec)?;
            raised.push(Raised { edit, section, catalog: catalog.map(str::to_owned), spec });
        }
    }
    Ok(raised)
}

/// The catalog that `spec` refers to.
pub(super) fn catalog_in(spec: &str) -> Option<&str> {
    let name = spec.strip_prefix("catalog:")?.trim();
    Some(if name.is_empty() { DEFAULT_CATALOG } else { name })
}

/// The sections that install `name`, with its spec in each. A peer range beside another is a
/// promise to the package's users, and stays.
pub(super) fn declarations<'a>(manifest: &'a Mapping, name: &str) -> Vec<(&'static str, &'a str)> {
    let spec = |section| Some((section, manifest.child(section)?.text(name)?));
    let mut declared: Vec<_> = SECTIONS.into_iter().filter_map(spec).collect();
    if declared.len() > 1 {
        declared.retain(|(section, _)| *section != "peerDependencies");
    }
    declared
}

/// The file and the path in it at which `catalog` lists `name`.
fn catalog_entry<'a>(
    manifests: &Manifests,
    format: Format,
    catalog: &'a str,
    name: &'a str,
) -> Result<Option<(&'static str, Vec<&'a str>)>, Refusal> {
    let file = match format {
        Format::Pnpm(..) => PNPM_WORKSPACE,
        Format::YarnBerry(_) => YARNRC,
        _ => MANIFEST,
    };
    let mut paths = vec![vec!["catalogs", catalog, name]];
    if catalog == DEFAULT_CATALOG {
        paths.push(vec!["catalog", name]);
    }
    let nested = paths.iter().map(|path| [&["workspaces"], &path[..]].concat());
    let holder = manifests.read(file)?;
    let found = nested.chain(paths.clone()).find(|path| holder.at(path).is_some());
    Ok(found.map(|path| (file, path)))
}
