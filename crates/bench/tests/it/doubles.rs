//! A system that does what each case's fixture name says, and folders of cases for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use async_trait::async_trait;
use serde_json::json;
use sut_contract::{SutDigest, VulnRemediationCase, VulnRemediationResult, VulnRemediationSut};
use tempfile::TempDir;
use tokio::sync::Barrier;

pub(crate) const COMPLETED: &str = "terminal_state: completed";
pub(crate) const REVIEW: &str =
    "terminal_state: awaiting_human_review, failure_modes: [phase6.hitl_trust_outcome_failed]";

pub(crate) fn case_file(number: usize, fixture: &str, expect: &str) -> String {
    format!(
        "format: 1\ncase:\n  case_id: 01J{number:023}\n  repo_fixture: {fixture}\n  cve: CVE-2021-3749\n  \
         cassette_id: none\n  execution_mode: apply\nexpect: {{ {expect} }}\n"
    )
}

pub(crate) fn folder_of(files: impl IntoIterator<Item = String>) -> TempDir {
    let folder = TempDir::new().expect("a temporary folder");
    for (number, text) in files.into_iter().enumerate() {
        fs_err::write(folder.path().join(format!("case-{number}.yaml")), text)
            .expect("a writable file");
    }
    folder
}

pub(crate) struct Scripted {
    version: &'static str,
    trio: Barrier,
    pub(crate) calls: AtomicUsize,
    pub(crate) running: AtomicUsize,
    pub(crate) most_running: AtomicUsize,
}

impl Scripted {
    pub(crate) fn new(version: &'static str) -> Arc<Self> {
        let [calls, running, most_running] = [0; 3].map(AtomicUsize::new);
        Arc::new(Self { version, trio: Barrier::new(3), calls, running, most_running })
    }
}

struct Leaving<'a>(&'a AtomicUsize);

impl Drop for Leaving<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}

#[async_trait]
impl VulnRemediationSut for Scripted {
    async fn run_case(&self, case: VulnRemediationCase) -> VulnRemediationResult {
        self.calls.fetch_add(1, SeqCst);
        self.most_running.fetch_max(self.running.fetch_add(1, SeqCst) + 1, SeqCst);
        let _leaving = Leaving(&self.running);

        let mut result = json!({
            "case_id": case.case_id(),
            "cost_summary": { "cassette_replays": 0, "tokens_in": 0, "tokens_out": 0 },
            "evidence_references": [],
            "failure_modes": [],
            "gate_summary": { "attempts": 2, "last_outcome": "pass" },
            "patch_digest": SutDigest::of(b"patch"),
            "sut_digest": self.digest(),
            "terminal_state": "completed",
        });
        let mut stop = |state: &str, reason: &str| {
            result["terminal_state"] = json!(state);
            result["failure_modes"] = json!([format!("phase6.{reason}")]);
            result["patch_digest"] = json!(null);
        };
        match case.repo_fixture().as_str() {
            "review" => stop("awaiting_human_review", "hitl_trust_outcome_failed"),
            "planned" => stop("awaiting_human_review", "hitl_dry_run"),
            "offline" => stop("failed_unrecoverable", "failed_environment"),
            "busy" => stop("failed_unrecoverable", "failed_busy"),
            "ungated" => {
                result["gate_summary"] = json!({ "attempts": 0, "last_outcome": "not_run" });
            }
            "other-case" => result["case_id"] = json!("01ARZ3NDEKTSV4RRFFQ69G5FAV"),
            "other-system" => result["sut_digest"] = json!(SutDigest::of(b"other")),
            "hangs" => std::future::pending().await,
            "panics" => panic!("as scripted"),
            "trio" => {
                tokio::task::yield_now().await;
                self.trio.wait().await;
            }
            _ => {}
        }
        VulnRemediationResult::from_json(&result.to_string()).expect("a valid result")
    }

    fn digest(&self) -> SutDigest {
        SutDigest::of(self.version.as_bytes())
    }
}
