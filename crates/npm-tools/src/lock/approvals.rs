//! The settings that allow or forbid the install scripts of exact releases.
//!
//! Such a pin records that a person reviewed that release, so lockmend never moves one. Nor does it
//! move the release from under its pin, which would change whether the package is built.

use model::{PackageId, Range};
use npm_graph::Format;

use super::Refusal;
use super::diff::{LockDiff, registry};
use super::document::{Fields, Value};
use super::manifests::{MANIFEST, Manifests, PNPM_WORKSPACE};
use super::published::Releases;

/// The files, and the paths in them, that list packages by name or as `name@version`.
fn lists(format: Format) -> &'static [(&'static str, &'static [&'static str])] {
    match format {
        Format::Npm(_) => &[(MANIFEST, &["allowScripts"])],
        Format::Pnpm(..) => &[
            (MANIFEST, &["pnpm", "onlyBuiltDependencies"]),
            (MANIFEST, &["pnpm", "allowBuilds"]),
            (PNPM_WORKSPACE, &["onlyBuiltDependencies"]),
            (PNPM_WORKSPACE, &["allowBuilds"]),
        ],
        Format::YarnBerry(_) => &[(MANIFEST, &["dependenciesMeta"])],
        Format::YarnClassic | Format::Bun(_) => &[],
    }
}

/// Refuses a new release with install scripts, if only the release that it follows is listed.
pub(super) fn check(
    manifests: &Manifests,
    diff: LockDiff<'_>,
    arrivals: &Releases,
) -> Result<(), Refusal> {
    for &(file, path) in lists(diff.before.format) {
        let holder = manifests.read(file)?;
        let entries = holder.at(path).map(entries).unwrap_or_default();
        for (new, _) in arrivals.iter().filter(|(_, release)| release.has_install_script) {
            if entries.iter().any(|(selector, _)| covers(selector, new)) {
                continue;
            }
            let is_pinned = |old: &&PackageId| {
                old.name == new.name
                    && (diff.drops(old) || new.version.is_compatible_with(&old.version))
                    && entries.iter().any(|(selector, matters)| *matters && covers(selector, old))
            };
            if let Some(old) = diff.before.graph.nodes.keys().filter_map(registry).find(is_pinned) {
                let (old, new) = (Box::new(old.clone()), Box::new(new.clone()));
                return Err(Refusal::PinnedScripts { file, field: path.join("."), old, new });
            }
        }
    }
    Ok(())
}

/// Each selector, and whether it makes a difference. npm and pnpm build nothing that is unlisted.
fn entries(list: &Value) -> Vec<(&str, bool)> {
    let listed = list.as_sequence().into_iter().flatten().map(|item| (item, true));
    let mapped = list.as_mapping().into_iter().flatten();
    let mapped = mapped.map(|(key, value)| (key, *value == true || value.get("built").is_some()));
    listed.chain(mapped).filter_map(|(key, matters)| Some((key.as_str()?, matters))).collect()
}

/// Whether `selector`, such as `a`, `a@1.0.0` or `a@1.0.0 || 1.0.1`, names `package`.
pub(super) fn covers(selector: &str, package: &PackageId) -> bool {
    selector.strip_prefix(package.name.as_str()).is_some_and(|rest| {
        let range = rest.strip_prefix('@').and_then(|range| range.parse::<Range>().ok());
        rest.is_empty() || range.is_some_and(|range| range.admits(&package.version))
    })
}
