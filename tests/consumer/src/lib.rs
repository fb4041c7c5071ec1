//! A consumer that depends on the contract alone.
//!
//! It shows that a harness can build a case, run it and read every part of the result without
//! naming any other crate of the workspace.

use std::error::Error;

use sut_contract::{VulnRemediationCase, VulnRemediationResult, VulnRemediationSut};

const CASE_ID: &str = "01J00000000000000000000C01";

/// Asks `sut` to remove `cve` from `fixture`, and checks that it did so at the first attempt.
pub async fn drive_clean_case(
    sut: &dyn VulnRemediationSut,
    fixture: &str,
    cve: &str,
    cassette_id: &str,
) -> Result<VulnRemediationResult, Box<dyn Error + Send + Sync>> {
    let case = VulnRemediationCase::new(CASE_ID, fixture, cve, cassette_id, "apply")?;
    let result = sut.run_case(case).await;

    let gates = result.gate_summary();
    let expectations = [
        (result.case_id().as_str() == CASE_ID, "answer the case that was asked"),
        (*result.sut_digest() == sut.digest(), "carry the system's digest"),
        (result.is_completed(), "be completed"),
        (gates.all_passed(), "pass the gates"),
        (gates.attempt_count() == 1, "take one attempt"),
        (
            result.evidence_references().iter().any(|file| file.as_str() == "patch.diff"),
            "refer to its patch",
        ),
    ];
    match expectations.into_iter().find(|(met, _)| !met) {
        None => Ok(result),
        Some((_, unmet)) => Err(format!("the result should {unmet}: {}", result.to_json()).into()),
    }
}
