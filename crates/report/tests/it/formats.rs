//! What each format says.

use std::path::Path;

use anstream::adapter::strip_str;
use model::{Gate, GateStatus};
use report::{json, markdown, text};

use crate::samples::{paused_run, scan};

#[test]
fn a_scan_in_each_format() {
    insta::assert_snapshot!("scan.txt", strip_str(&text::scan(&scan())));
    insta::assert_snapshot!("scan.json", json::scan(&scan()));
    let sarif = report::sarif(&scan(), "web app/package-lock.json");
    insta::assert_snapshot!("scan.sarif", sarif.replace(env!("CARGO_PKG_VERSION"), "[version]"));
}

#[test]
fn a_paused_run_in_each_format() {
    let run = paused_run();
    insta::assert_snapshot!("run.txt", strip_str(&text::run(&run)));
    insta::assert_snapshot!("run.json", json::run(&run));
    insta::assert_snapshot!("run.openvex", report::openvex(&run).unwrap());
    insta::assert_snapshot!("report.md", markdown::report(&run));
    insta::assert_snapshot!("handoff.md", markdown::handoff(&run));
}

#[test]
fn a_run_without_findings_has_no_openvex_document() {
    let run = report::Run { outcome: report::Outcome::default(), ..paused_run() };
    assert_eq!(report::openvex(&run), None);
}

#[test]
fn a_project_without_tests_is_told_so() {
    let mut run = paused_run();
    let test = run.outcome.gates.iter_mut().find(|outcome| outcome.gate == Gate::Test).unwrap();
    test.status = GateStatus::Absent;
    assert!(text::run(&run).contains("Checks passed: rescan and install."));
    assert!(text::run(&run).contains("The project has no tests"));
    assert!(markdown::report(&run).contains("| test | not run: the project has none |"));
}

#[test]
fn a_check_that_wanted_the_network_names_the_flag() {
    let mut run = paused_run();
    assert!(!text::run(&run).contains("--allow network"));
    run.outcome.failures[0].lacked_network = true;
    assert!(
        text::run(&run).contains("lockmend approve 01ARZ3NDEKTSV4RRFFQ69G5FAV --allow network")
    );
}

#[test]
fn malware_is_warned_of_first_even_once_it_is_gone() {
    let mut run = paused_run();
    run.outcome.fixed[2].finding.malware = true;
    let shown = strip_str(&text::run(&run)).to_string();
    assert!(shown.starts_with("gone@0.1.0: This release is malware."), "{shown}");
}

#[test]
fn the_published_schemas_are_those_of_the_output() {
    let golden = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../golden/output");
    for (name, schema) in json::schemas() {
        let path = golden.join(format!("{name}.schema.json"));
        if std::env::var_os("UPDATE_GOLDEN").is_some() {
            fs_err::write(&path, &schema).unwrap();
        }
        assert!(
            fs_err::read_to_string(&path).unwrap() == schema,
            "{name}.schema.json has drifted. If the change only adds fields, run this test again \
             with UPDATE_GOLDEN=1; any other change breaks the programs that read this output."
        );
    }
}
