//! The rows of `e2e/scenarios.yaml`, each run twice and compared.

use std::collections::{BTreeMap, BTreeSet};

use scenarios::{FIXTURE_CVE, FIXTURES};
use serde::Deserialize;
use serde_json::value::RawValue;
use sut_contract::VulnRemediationCase;
use vocab::{RepoFixture, TerminalState};

use crate::scene::Scene;

const TABLE: &str = include_str!("../../e2e/scenarios.yaml");

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    name: String,
    phase: u8,
    fixture: RepoFixture,
    expected_terminal_state: TerminalState,
    expected_byte_equal_modulo: BTreeSet<String>,
}

fn rows(table: &str) -> Result<Vec<Row>, yaml_serde::Error> {
    yaml_serde::from_str(table)
}

/// The bytes of each field of the result, by name.
async fn run_once(row: &Row, case_id: &str) -> BTreeMap<String, Box<RawValue>> {
    let fixture = row.fixture.as_str();
    let mut scene = Scene::fixture(fixture);
    scene.case = VulnRemediationCase::new(case_id, fixture, FIXTURE_CVE, "none", "apply").unwrap();
    let result = scene.apply(&scene.sut()).await;
    let json = result.to_json();
    assert_eq!(result.terminal_state(), row.expected_terminal_state, "{}: {json}", row.name);
    serde_json::from_str(&json).unwrap()
}

#[tokio::test]
async fn each_row_ends_as_expected_with_the_same_bytes_twice() {
    for row in rows(TABLE).unwrap() {
        let (first, second) = tokio::join!(
            run_once(&row, "01J00000000000000000000E01"),
            run_once(&row, "01J00000000000000000000E02"),
        );
        let differing = first.keys().filter(|field| first[*field].get() != second[*field].get());
        let differing: BTreeSet<_> = differing.cloned().collect();
        assert_eq!(differing, row.expected_byte_equal_modulo, "{}", row.name);
    }
}

#[test]
fn the_table_has_every_fixture_and_refuses_an_unknown_key() {
    let table = rows(TABLE).unwrap();
    let fixtures: BTreeSet<_> = table.iter().map(|row| row.fixture.as_str()).collect();
    assert_eq!(fixtures, FIXTURES.into());
    assert!(table.iter().all(|row| row.phase == 6), "failure ids start with `phase6.`");

    let error = rows(&format!("{TABLE}  retries: 1\n")).unwrap_err().to_string();
    assert!(error.contains("unknown field `retries`"), "{error}");
}
