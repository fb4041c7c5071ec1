//! OpenVEX 0.2.0.

use model::{Ecosystem, Finding};
use serde_json::{Value, json};
use vocab::Digest;

use crate::{Report, Run, advice, json::to_text, words};

/// [`openvex_in`] npm.
pub fn openvex(run: &Run) -> Option<String> {
    openvex_in(Ecosystem::NPM, run)
}

/// A run as an OpenVEX document: `fixed` for what it cleared, `affected` for what it left.
///
/// A run with neither has none, since the format requires a statement.
pub fn openvex_in(ecosystem: Ecosystem, run: &Run) -> Option<String> {
    Report::from(run.clone()).openvex(ecosystem)
}

impl Report {
    /// See [`openvex_in`]. What a tradeoff brought in is `affected` too.
    pub fn openvex(&self, ecosystem: Ecosystem) -> Option<String> {
        document(ecosystem, self)
    }
}

fn document(ecosystem: Ecosystem, run: &Report) -> Option<String> {
    let product = words::purl(ecosystem, &run.subject.name);
    let statement = |finding, status| statement(ecosystem, finding, &product, status);
    let fixed = run.outcome.fixed.iter().map(|fixed| statement(&fixed.finding, "fixed"));
    let affected = run.outcome.remaining.iter().map(|left| {
        let mut statement = statement(&left.sighting.finding, "affected");
        statement["action_statement"] =
            format!("{} {}", advice::sentence(left, run), advice::next_step(left, run)).into();
        statement
    });
    // A dry run has brought nothing in yet.
    let gained =
        run.choices.gained.iter().filter(|_| !run.outcome.files.is_empty()).map(|finding| {
            let mut statement = statement(finding, "affected");
            statement["action_statement"] = "A fix brought it in. To clear it: lockmend fix".into();
            statement
        });
    let statements: Vec<_> = fixed.chain(affected).chain(gained).collect();
    if statements.is_empty() {
        return None;
    }
    // An approval changes the statements, and the id must then change with them.
    let content = Digest::of(to_text(&statements).as_bytes()).to_hex();
    Some(to_text(&json!({
        "@context": "https://openvex.dev/ns/v0.2.0",
        "@id": format!("urn:lockmend:{}:{content}", run.id),
        "author": "lockmend",
        "timestamp": run.date,
        "version": 1,
        "statements": statements,
    })))
}

fn statement(ecosystem: Ecosystem, finding: &Finding, product: &str, status: &str) -> Value {
    json!({
        "vulnerability": { "name": finding.key.advisory, "aliases": finding.aliases },
        "products": [{
            "@id": product,
            "subcomponents": [{ "@id": words::release_purl(ecosystem, &finding.key.package) }],
        }],
        "status": status,
    })
}
