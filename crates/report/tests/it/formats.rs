//! What each format says.

use std::path::Path;

use anstream::adapter::strip_str;
use model::{Ecosystem, Gate, GateStatus, Move, Obstacle};
use report::{json, markdown, text};

use crate::samples::{parse, paused_run, scan};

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
    let with_script = run.clone();
    run.outcome.gates.iter_mut().for_each(|it| it.command = None);
    assert!(text::run(&with_script).contains("` ran no test."));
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

#[test]
fn a_fix_that_passed_on_its_second_release_shows_the_first_failure() {
    let mut run = report::Run { state: report::RunState::Completed, ..paused_run() };
    run.outcome.remaining.clear();
    let kept = run.outcome.moves[0].clone();
    // The same move failing once, and another copy's failure, passed nothing over.
    for (from, to, is_passed_over) in
        [("1.0.0", "1.0.1", true), ("1.0.0", "1.0.2", false), ("2.0.0", "2.0.1", false)]
    {
        run.outcome.failures[0].moves =
            vec![Move { from: parse(from), to: parse(to), ..kept.clone() }];
        let (report, sentence) = (markdown::report(&run), "to 1.0.1, which failed the test check.");
        let shown = [
            !report.contains("Lowest fixed release"),
            report.contains("| Next choice: 1.0.1 did not pass the test check |"),
            report.contains(sentence),
            text::run(&run).contains(sentence),
            markdown::full(&run).contains("not ok 1 - pads"),
            json::run(&run).contains("passed_over"),
        ];
        assert_eq!(shown, [is_passed_over; 6], "{report}");
    }
}

#[test]
fn a_release_that_is_not_npms_fits_every_format() {
    for (purl_type, name, version, purl) in [
        ("docker", "library/node", "20-alpine", "pkg:docker/library/node@20-alpine"),
        ("maven", "org.apache:commons", "1!2.0", "pkg:maven/org.apache/commons@1%212.0"),
    ] {
        let ecosystem = Ecosystem::new("other", purl_type);
        let (mut run, mut scan) = (paused_run(), scan());
        let left = &mut run.outcome.remaining[0];
        left.reason = report::Reason::Blocked(Obstacle::NoFix);
        let package = &mut left.sighting.finding.key.package;
        package.name = ecosystem.package_name(name).unwrap();
        package.version = ecosystem.version(version).unwrap();
        scan.findings = vec![left.sighting.clone()];
        let scans = [text::scan(&scan), json::scan(&scan), report::sarif(&scan, "Dockerfile")];
        for shown in scans.iter().chain(&[text::run(&run), json::run(&run), markdown::full(&run)]) {
            assert!(shown.contains(name) && shown.contains(version), "{shown}");
        }
        assert!(text::run(&run).contains(&format!("$ lockmend why {name}")));
        assert!(report::openvex_in(ecosystem, &run).unwrap().contains(purl));
    }
}
