//! A case file is read strictly, however it was saved.

use std::path::Path;

use bench::Suite;

use crate::doubles::{COMPLETED, case_file, folder_of};

#[test]
fn a_bad_file_is_refused_by_name() {
    let valid = case_file(1, "clean", COMPLETED);
    for (from, to, problem) in [
        ("format: 1", "format: 1\nextra: 1", "unknown field `extra`"),
        ("  cve:", "  extra: 1\n  cve:", "unknown field `extra`"),
        ("completed", "completed, extra: 1", "unknown field `extra`"),
        ("format: 1", "format: 2\nextra: 1", "in format 2"),
        ("format: 1", "", "missing field `format`"),
        ("clean", "../clean", "invalid RepoFixture"),
        ("completed", "done", "`terminal_state` must be one of"),
        ("completed", "failed_unrecoverable", "list `failure_modes`"),
        ("completed", "completed, failure_modes: [a.b]", "list `failure_modes`"),
        ("01\n", "00\n", "`case-0` has the same `case_id`"),
    ] {
        let folder = folder_of([case_file(0, "clean", COMPLETED), valid.replace(from, to)]);
        let error = Suite::load(folder.path()).unwrap_err().to_string();
        assert!(error.contains("case-1.yaml: ") && error.contains(problem), "{error}");
    }
}

#[test]
fn an_empty_folder_is_no_suite() {
    let folder = folder_of([]);
    fs_err::write(folder.path().join("README.md"), "Cases.").unwrap();
    assert!(Suite::load(folder.path()).unwrap_err().to_string().contains("holds no case"));
}

#[test]
fn a_bom_crlf_and_json_give_the_same_case() {
    let load =
        |text: String| Suite::load(folder_of([text]).path()).unwrap().cases().next().cloned();
    let plain = case_file(0, "clean", COMPLETED);
    let case = load(plain.clone());
    assert_eq!(load(format!("\u{feff}{}", plain.replace('\n', "\r\n"))), case);
    let json = serde_json::json!({ "format": 1, "case": case, "expect": { "terminal_state": "completed" } });
    assert_eq!(load(format!("{json:#}").replace("  ", "\t")), case);
}

#[test]
fn the_shipped_cases_load_and_name_fixtures_that_exist() {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    for case in Suite::load(&package.join("cases")).unwrap().cases() {
        let fixture = package.join("../../fixtures").join(case.repo_fixture().as_str());
        assert!(fixture.join("package.json").is_file(), "{} is no project", fixture.display());
    }
}
