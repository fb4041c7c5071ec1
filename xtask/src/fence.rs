//! `cargo xtask fence`: every crate stays inside its layer.
//!
//! It reads manifests and syntax, not types. So it cannot see I/O behind a trait object or inside a
//! library that it does not list, nor code that a procedural macro writes.

mod consumers;
mod dependencies;
mod purity;
mod subgraph;
mod verdict;

use anyhow::Result;

use crate::layer::{Layer, Row};
use crate::source::{Place, Source};
use crate::violation::Violations;
use crate::workspace::{Crate, Workspace};

const CONTRACT: [&str; 4] =
    ["SutDigest", "VulnRemediationCase", "VulnRemediationResult", "VulnRemediationSut"];

/// A crate with its code.
struct Unit<'w> {
    krate: &'w Crate,
    source: Source,
}

pub(crate) fn check(workspace: &Workspace) -> Result<Violations> {
    let mut found = Violations::under(&workspace.root);
    let fenced = workspace.crates.iter().filter(|krate| krate.is_fenced());
    let units: Vec<Unit<'_>> = fenced
        .map(|krate| Ok(Unit { krate, source: Source::read(krate)? }))
        .collect::<Result<_>>()?;

    for unit in units.iter().filter(|unit| unit.krate.is_member) {
        dependencies::check(workspace, unit.krate, &mut found)?;
        check_own_code(unit, &mut found);
        check_contract_names(unit, &mut found);
        consumers::check(workspace, unit, &mut found);
        subgraph::check(unit, &mut found);
        verdict::check(workspace, &units, unit, &mut found);
        purity::check_crate(unit, &mut found)?;
        purity::check_digests(&units, unit, &mut found);
    }
    Ok(found)
}

impl Violations {
    fn at(&mut self, place: &Place, problem: String, remedy: &str) {
        self.add(&place.file, place.line, problem, remedy);
    }
}

/// Code taken from another crate's folder is a dependency that no manifest shows.
fn check_own_code(Unit { krate, source }: &Unit<'_>, found: &mut Violations) {
    for place in &source.escapes {
        let is_free = match krate.layer {
            Some(Layer::Row(_)) => place.is_test,
            Some(Layer::Consumer | Layer::Harness) => false,
            Some(Layer::Tool) | None => true,
        };
        if !is_free {
            found.at(
                place,
                format!("`{}` takes in code that is not a file of its own", krate.name()),
                "give `#[path]` and `include!` a literal path inside the crate, and link to no file outside it",
            );
        }
    }
}

fn check_contract_names(Unit { krate, source }: &Unit<'_>, found: &mut Violations) {
    if !krate.is_in(Row::Contract) {
        return;
    }
    for (name, place) in
        source.exports.iter().filter(|(name, _)| !CONTRACT.contains(&name.as_str()))
    {
        found.at(
            place,
            format!("`{}` exports a fifth name: {name}", krate.name()),
            &format!(
                "export only {}, by name; a field's type belongs in `vocab`",
                CONTRACT.join(", ")
            ),
        );
    }
}
