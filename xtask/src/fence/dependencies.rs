//! Manifests depend only downwards.

use std::collections::BTreeSet;

use anyhow::Result;
use cargo_metadata::{Dependency, DependencyKind};

use crate::layer::{Layer, Row};
use crate::violation::Violations;
use crate::workspace::{Crate, Workspace, manifest_keys};

pub(super) fn check(workspace: &Workspace, krate: &Crate, found: &mut Violations) -> Result<()> {
    let Some(layer) = krate.layer else {
        let keys = manifest_keys(&fs_err::read_to_string(krate.manifest())?);
        let declared =
            keys.iter().find(|(_, key)| key.join(".") == "package.metadata.lockmend.layer");
        found.add(
            krate.manifest(),
            declared.map_or(1, |(line, _)| *line),
            format!("`{}` declares no known layer", krate.name()),
            &format!(
                "under [package.metadata.lockmend], set `layer` to one of: {}",
                Layer::all_names()
            ),
        );
        return Ok(());
    };
    for dependency in &krate.package.dependencies {
        let is_dev = dependency.kind == DependencyKind::Development;
        for (target, through) in fenced_crates_behind(workspace, dependency) {
            if let Some(remedy) = refusal(krate, layer, target, is_dev) {
                let problem = format!(
                    "`{}` ({}) depends on `{}` ({}){}",
                    krate.name(),
                    layer.name(),
                    target.name(),
                    target.layer.map_or("no layer", Layer::name),
                    through.map(|library| format!(" through `{library}`")).unwrap_or_default(),
                );
                found.add(krate.manifest(), krate.line_of(dependency)?, problem, remedy);
            }
        }
    }
    Ok(())
}

/// The remedy, if `krate` may not depend on `target`.
fn refusal(krate: &Crate, layer: Layer, target: &Crate, is_dev: bool) -> Option<&'static str> {
    let is_itself = krate.manifest() == target.manifest();
    match (layer, target.layer) {
        _ if is_itself => None,
        (Layer::Tool, _)
        | (Layer::Consumer | Layer::Harness, Some(Layer::Row(Row::Contract)))
        | (Layer::Harness, Some(Layer::Consumer | Layer::Row(Row::TaskClasses))) => None,
        (Layer::Consumer, _) => Some(
            "depend on `sut-contract` alone, and have a harness hand over a `dyn VulnRemediationSut`",
        ),
        (Layer::Harness, _) => Some("depend only on `sut-contract`, consumers and plugins"),
        (Layer::Row(own), Some(Layer::Row(other))) => {
            let is_below = other < own || other == own && own.orders(krate.name(), target.name());
            (!is_below)
                .then_some("move what both need into a lower row, or have the caller hand it in")
        }
        // A host that has a system of its own tests it by handing it to a consumer.
        (Layer::Row(_), Some(Layer::Tool)) | (Layer::Row(Row::Hosts), Some(Layer::Consumer))
            if is_dev =>
        {
            None
        }
        (Layer::Row(_), _) => {
            Some("depend on lower rows only; a `tool` crate may be a dev-dependency")
        }
    }
}

/// The fenced crates that `dependency` links, directly or `through` libraries.
///
/// The search stops at each one, since its own dependencies are judged by its own layer.
fn fenced_crates_behind<'w>(
    workspace: &'w Workspace,
    dependency: &'w Dependency,
) -> Vec<(&'w Crate, Option<&'w str>)> {
    let mut reached = Vec::new();
    let mut seen = BTreeSet::new();
    let mut pending = vec![(dependency, None)];
    while let Some((next, through)) = pending.pop() {
        let Some(krate) = workspace.target_of(next).filter(|krate| seen.insert(krate.manifest()))
        else {
            continue;
        };
        if krate.is_fenced() {
            reached.push((krate, through));
        } else {
            let linked = krate
                .package
                .dependencies
                .iter()
                .filter(|its| its.kind != DependencyKind::Development);
            pending.extend(linked.map(|its| (its, Some(dependency.name.as_str()))));
        }
    }
    reached
}
