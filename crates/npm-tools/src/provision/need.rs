//! Which versions of its manager a project can be trusted to.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use model::{Range, Version};
use npm_graph::{Format, Manager, NodeId, Project};
use regex::Regex;
use serde_json::Value;

use crate::files::text_or_empty;
use crate::{Config, Wanted};

/// The pinned version if it keeps the lockfile's format, else whatever the project's files allow.
pub(super) fn wanted(config: &Config, project: &Project) -> Wanted {
    let keeps_format = range(match project.lockfile {
        // npm 12 does not read a shrinkwrap.
        "npm-shrinkwrap.json" => ">=8.3 <12",
        _ => writers(project.format),
    });
    let pinned = project.pinned_manager.clone().or_else(|| checked_in_yarn(config));
    if let Some(version) = pinned.filter(|version| keeps_format.admits(version)) {
        return Wanted(vec![range(&version.to_string())]);
    }
    let lockfile = lockfiles(&config.root, project);
    let manifest = text_or_empty(&config.root.join("package.json"));
    let manifest: Value = serde_json::from_str(&manifest).unwrap_or_default();
    let mut ranges = vec![keeps_format];
    let used = features(project.format).iter().filter(|(sign, _)| lockfile.contains(sign));
    ranges.extend(used.map(|(_, since)| range(since)));
    ranges.extend(dev_engine(&manifest, project.manager()));
    match project.format {
        // Older ones run a git dependency's `prepare` script, whatever they are told.
        Format::Npm(_) if builds_from_source(project).is_some() => ranges.push(range(">=11")),
        Format::Pnpm(major, _) => {
            // pnpm refuses to run outside this range.
            ranges.extend(manifest["engines"]["pnpm"].as_str().and_then(|text| text.parse().ok()));
            if major >= 9 {
                ranges.extend(pnpm_clues(&config.root, &manifest, &lockfile).map(range));
                let settings = text_or_empty(&config.root.join("pnpm-workspace.yaml"));
                let used = PNPM_SETTINGS
                    .iter()
                    .filter(|(key, _)| settings.lines().any(|line| line.starts_with(key)));
                ranges.extend(used.map(|(_, since)| range(since)));
                ranges.extend(has_registries_by_address(&settings).then(|| range(">=11.23")));
            }
        }
        _ => {}
    }
    Wanted(ranges)
}

/// The versions that write `format`, from the oldest that has the switches that lockmend needs.
fn writers(format: Format) -> &'static str {
    match format {
        Format::Npm(..=3) => ">=8.3",
        Format::Npm(_) => ">=12",
        Format::Pnpm(5, ..=3) => "6",
        Format::Pnpm(..=5, _) => "7",
        Format::Pnpm(..=8, _) => "8",
        Format::Pnpm(..) => ">=9",
        Format::YarnClassic => "1.22",
        Format::YarnBerry(..=4) => ">=2.4 <3.1",
        Format::YarnBerry(5) => "3.1",
        Format::YarnBerry(6) => "^3.2",
        Format::YarnBerry(7 | 8) => ">=4 <4.14",
        Format::YarnBerry(9) => "4.14",
        Format::YarnBerry(_) => ">=4.15",
        Format::Bun(..=1) => ">=1.2",
        Format::Bun(2) => ">=1.4",
        Format::Bun(_) => ">=1.5",
    }
}

/// Text that shows a feature in a lockfile, and the versions that have the feature. An older
/// manager takes the format for its own, and then fails on the feature or drops it.
fn features(format: Format) -> &'static [(&'static str, &'static str)] {
    match format {
        Format::Pnpm(9.., _) => &[
            ("\ncatalogs:", ">=9.5"),
            ("\n  injectWorkspacePackages: true", ">=10"),
            ("specifier: jsr:", ">=10.9"),
            ("specifier: runtime:", ">=10.14"),
            ("\n  dedupePeers: true", ">=10.33"),
        ],
        Format::YarnBerry(_) => &[(": \"jsr:", ">=4.9"), (": \"catalog:", ">=4.10")],
        Format::Bun(_) => &[("\": \"catalog:", ">=1.2.14")],
        _ => &[],
    }
}

/// Keys of `pnpm-workspace.yaml` that an older pnpm passes over, and the versions that read them.
const PNPM_SETTINGS: [(&str, &str); 2] =
    [("allowBuilds:", ">=10.26"), ("namedRegistries:", ">=11.1")];

/// Whether `registries` is keyed by address. An older pnpm would ask the default registry instead.
fn has_registries_by_address(settings: &str) -> bool {
    let settings: yaml_serde::Value = yaml_serde::from_str(settings).unwrap_or_default();
    let mut keys = settings["registries"].as_mapping().into_iter().flat_map(|it| it.keys());
    keys.any(|key| key.as_str().is_some_and(|key| key.contains("://")))
}

/// The text of the root's lockfile, and of those that pnpm may keep for each member.
fn lockfiles(root: &Path, project: &Project) -> String {
    let is_read = |folder: &&Arc<str>| folder.is_empty() || project.manager() == Manager::Pnpm;
    let folders = project.workspaces.keys().filter(is_read);
    folders.map(|folder| text_or_empty(&root.join(&**folder).join(project.lockfile))).collect()
}

/// The range in `devEngines.packageManager`, outside which npm refuses to run.
fn dev_engine(manifest: &Value, manager: Manager) -> Option<Range> {
    let stated = &manifest["devEngines"]["packageManager"];
    let choices = stated.as_array().map_or(std::slice::from_ref(stated), Vec::as_slice);
    let own = choices.iter().find(|it| it["name"] == manager.as_str())?;
    let is_binding = !matches!(own["onFail"].as_str(), Some("warn" | "ignore"));
    own["version"].as_str().filter(|_| is_binding)?.parse().ok()
}

/// The version in a `yarnPath` such as `.yarn/releases/yarn-3.6.4.cjs`.
fn checked_in_yarn(config: &Config) -> Option<Version> {
    let name = Path::new(config.settings.yarn_path.as_ref()?).file_stem()?.to_str()?;
    name.strip_prefix("yarn-")?.parse().ok()
}

/// pnpm 9 and later write one format version, but differ in where settings live and how they hash.
fn pnpm_clues(root: &Path, manifest: &Value, lockfile: &str) -> Option<&'static str> {
    static OLD_HASH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^(?:\w+Checksum| {4}hash): (?:[a-z2-7]{26}|[0-9a-f]{32})\r?$")
            .expect("the pattern is a constant")
    });
    let workspace = text_or_empty(&root.join("pnpm-workspace.yaml"));
    let workspace: yaml_serde::Mapping = yaml_serde::from_str(&workspace).unwrap_or_default();
    let is_setting = |key| !matches!(key, Some("packages" | "catalog" | "catalogs"));

    let needs_10 = workspace.keys().any(|key| is_setting(key.as_str()))
        || lockfile.contains("Checksum: sha256-")
        || lockfile.contains("\npatchedDependencies:");
    let ends_at_10 = manifest.get("pnpm").is_some() || lockfile.contains("\n    hash: ");
    if OLD_HASH.is_match(lockfile) {
        Some("9")
    } else if ends_at_10 {
        Some(if needs_10 { "10" } else { "9 || 10" })
    } else if lockfile.contains("\n---") || lockfile.contains("\npatchedDependencies:") {
        Some(">=11")
    } else {
        needs_10.then_some(">=10")
    }
}

/// The name of a dependency that some managers build, by running its code, while they download it.
pub(crate) fn builds_from_source(project: &Project) -> Option<&model::PackageName> {
    project.graph.nodes.keys().find_map(|node| {
        let NodeId::Foreign { name, source } = node else { return None };
        let is_built = ["git", "ssh:", "exec:", "bitbucket:", "gist:"]
            .iter()
            .any(|scheme| source.starts_with(scheme))
            || ["#commit=", "&commit=", ".git#"].iter().any(|mark| source.contains(mark));
        is_built.then_some(name)
    })
}

fn range(text: &str) -> Range {
    text.parse().expect("a version or a constant range")
}
