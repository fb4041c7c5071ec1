//! Which versions of its manager a project can be trusted to.

use std::path::Path;
use std::sync::LazyLock;

use model::{Range, Version};
use npm_graph::{Format, NodeId, Project};
use regex::Regex;
use serde_json::Value;

use crate::files::text_or_empty;
use crate::{Config, Wanted};

/// The pinned version if it keeps the lockfile's format, else whatever the project's files allow.
pub(super) fn wanted(config: &Config, project: &Project) -> Wanted {
    let keeps_format = range(writers(project.format));
    let pinned = project.pinned_manager.clone().or_else(|| checked_in_yarn(config));
    if let Some(version) = pinned.filter(|version| keeps_format.admits(version)) {
        return Wanted(vec![range(&version.to_string())]);
    }
    let mut ranges = vec![keeps_format];
    match project.format {
        // Older ones run a git dependency's `prepare` script, whatever they are told.
        Format::Npm(_) if builds_from_source(project).is_some() => ranges.push(range(">=11")),
        Format::Pnpm(major, _) => {
            let manifest = text_or_empty(&config.root.join("package.json"));
            let manifest: Value = serde_json::from_str(&manifest).unwrap_or_default();
            // pnpm refuses to run outside this range.
            ranges.extend(manifest["engines"]["pnpm"].as_str().and_then(|text| text.parse().ok()));
            if major >= 9 {
                ranges.extend(pnpm_clues(&config.root, &manifest).map(range));
            }
        }
        _ => {}
    }
    Wanted(ranges)
}

/// The versions that write `format`, from the oldest that has the switches that lockmend needs.
fn writers(format: Format) -> &'static str {
    match format {
        Format::Npm(_) => ">=8.3",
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

/// The version in a `yarnPath` such as `.yarn/releases/yarn-3.6.4.cjs`.
fn checked_in_yarn(config: &Config) -> Option<Version> {
    let name = Path::new(config.settings.yarn_path.as_ref()?).file_stem()?.to_str()?;
    name.strip_prefix("yarn-")?.parse().ok()
}

/// pnpm 9 and later write one format version, but differ in where settings live and how they hash.
fn pnpm_clues(root: &Path, manifest: &Value) -> Option<&'static str> {
    static OLD_HASH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^(?:\w+Checksum| {4}hash): (?:[a-z2-7]{26}|[0-9a-f]{32})\r?$")
            .expect("the pattern is a constant")
    });
    let lockfile = text_or_empty(&root.join("pnpm-lock.yaml"));
    let workspace = text_or_empty(&root.join("pnpm-workspace.yaml"));
    let workspace: yaml_serde::Mapping = yaml_serde::from_str(&workspace).unwrap_or_default();
    let is_setting = |key| !matches!(key, Some("packages" | "catalog" | "catalogs"));

    let needs_10 = workspace.keys().any(|key| is_setting(key.as_str()))
        || lockfile.contains("Checksum: sha256-")
        || lockfile.contains("\npatchedDependencies:");
    let ends_at_10 = manifest.get("pnpm").is_some() || lockfile.contains("\n    hash: ");
    if OLD_HASH.is_match(&lockfile) {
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
