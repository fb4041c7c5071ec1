//! A consumer names the contract alone, and a harness five more names.

use super::Unit;
use crate::layer::{Layer, Row};
use crate::source::Role;
use crate::violation::Violations;
use crate::workspace::{Crate, Workspace};

const ENTRY_POINTS: [&str; 5] =
    ["build_local_sut", "SutConfig", "HitlInterrupt", "ResumeInput", "resume_or_reject"];

pub(super) fn check(
    workspace: &Workspace,
    Unit { krate, source }: &Unit<'_>,
    found: &mut Violations,
) {
    let Some(layer @ (Layer::Consumer | Layer::Harness)) = krate.layer else { return };
    let remedy = match layer {
        Layer::Harness => format!("import only these from the plugin, by name: {}", ENTRY_POINTS.join(", ")),
        _ => "name `sut_contract` alone: build values from strings or JSON, and read them through accessors".to_owned(),
    };
    for mention in &source.mentions {
        let named =
            source.crate_named(mention).and_then(|name| fenced_crate(workspace, krate, name));
        let Some(named) = named.filter(|named| named.manifest() != krate.manifest()) else {
            continue;
        };
        let is_entry_point = mention.role != Role::Glob
            && mention.path.get(1).is_some_and(|name| ENTRY_POINTS.contains(&name.as_str()));
        let is_allowed = match named.layer {
            Some(Layer::Row(Row::Contract)) => true,
            Some(Layer::Row(Row::TaskClasses)) => layer == Layer::Harness && is_entry_point,
            Some(Layer::Consumer) => layer == Layer::Harness,
            _ => false,
        };
        if !is_allowed {
            let (name, path) = (krate.name(), mention.path.join("::"));
            let problem =
                format!("`{name}` ({}) reaches beyond the contract: `{path}`", layer.name());
            found.at(&mention.place, problem, &remedy);
        }
    }
}

/// The fenced crate that `identifier` means in the code of `from`, whether or not it is linked.
pub(super) fn fenced_crate<'w>(
    workspace: &'w Workspace,
    from: &Crate,
    identifier: &str,
) -> Option<&'w Crate> {
    let mut declared = from.package.dependencies.iter();
    match declared.find(|dependency| workspace.identifier_of(dependency) == identifier) {
        Some(dependency) => workspace.target_of(dependency).filter(|krate| krate.is_fenced()),
        None => workspace
            .crates
            .iter()
            .find(|krate| krate.is_fenced() && krate.identifier() == identifier),
    }
}
