//! Only the integrity layer judges a chain. Others may read its verdicts, and never build one.

use super::Unit;
use super::consumers::fenced_crate;
use crate::layer::Row;
use crate::source::{Function, Role};
use crate::violation::Violations;
use crate::workspace::Workspace;

const VERDICTS: [&str; 2] = ["Hydrated", "IntegrityError"];

pub(super) fn check(
    workspace: &Workspace,
    units: &[Unit<'_>],
    unit: &Unit<'_>,
    found: &mut Violations,
) {
    if unit.krate.is_in(Row::Integrity) {
        return;
    }
    let values = unit.source.mentions.iter().filter(|mention| mention.role == Role::Value);
    for mention in values {
        for meaning in unit.source.meanings(mention) {
            let judges = units.iter().filter(|judge| judge.krate.is_in(Row::Integrity));
            for judge in judges {
                let Some(verdict) = built_by(&meaning, judge) else { continue };
                // Another crate may re-export the type, or have one of its own by that name.
                let Some(origin) = fenced_crate(workspace, unit.krate, &meaning[0]) else {
                    continue;
                };
                if origin.is_in(Row::Integrity) || passes_on(units, origin.name(), verdict, judge) {
                    found.at(
                        &mention.place,
                        format!("`{}` builds the integrity verdict `{verdict}`", unit.krate.name()),
                        &format!(
                            "call `{}::hydrate_or_fail`, and pass on what it returns",
                            judge.krate.identifier()
                        ),
                    );
                }
            }
        }
    }
}

/// The type of `judge` that the expression `path` builds, as a literal, a variant or a constructor.
fn built_by<'p>(path: &'p [String], judge: &Unit<'_>) -> Option<&'p str> {
    let is_verdict = |name: &String| VERDICTS.contains(&name.as_str());
    match &path[path.iter().position(is_verdict)?..] {
        [verdict] => Some(verdict),
        [verdict, member] => {
            let function = Function { owner: Some(verdict.clone()), name: member.clone() };
            let only_reads = judge.source.methods.contains(&function)
                || ["clone", "to_string"].contains(&member.as_str());
            (!only_reads).then_some(verdict)
        }
        _ => None,
    }
}

/// Whether the crate `name` imports `verdict` from `judge`.
fn passes_on(units: &[Unit<'_>], name: &str, verdict: &str, judge: &Unit<'_>) -> bool {
    let named = units.iter().filter(|unit| unit.krate.name() == name);
    named.flat_map(|unit| &unit.source.mentions).any(|import| {
        import.path[0] == judge.krate.identifier()
            && (import.role == Role::Glob || import.role == Role::Import(verdict.to_owned()))
    })
}
