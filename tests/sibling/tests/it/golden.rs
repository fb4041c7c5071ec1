//! A run stored in format 1, which every release must open and verify.

use std::path::Path;

use sibling::BaseImage;
use vocab::RunId;
use workflow::{Entry, StateKind};

use crate::state::{PASSING, StateDir};

const RUN: &str = "01MAQA9GV2MWK1MTZV2Z9NG0ZV";
const HEAD: &str = "blake3:c32f5b08209ab7d71c345b84fe894d217990af8884ba6e802f2aae3b7113084e";

/// A copy of the stored run, as `eventful_run` made it.
pub(crate) fn stored_run() -> (StateDir, RunId) {
    let golden = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../golden/run-v1");
    (StateDir::copy_of(&golden), RUN.parse().unwrap())
}

#[tokio::test]
async fn the_golden_run_of_format_1_opens_and_verifies() {
    let (state, id) = stored_run();
    let before = state.contents();
    let run = state.engine().open_case("case").await.unwrap().unwrap();
    let run = run.drive(&PASSING).await.unwrap();

    assert_eq!((run.id(), run.head().to_string()), (id, HEAD.to_owned()));
    assert_eq!((run.project(), run.state().kind()), ("/srv/app", StateKind::Completed));
    assert_eq!(run.memo("probe").unwrap(), b"passed");
    assert_eq!(run.receipt(run.head()).unwrap(), Some("delivered".to_owned()));
    let history = run.history::<BaseImage>().await.unwrap();
    let approval = history.iter().find_map(Entry::approval).unwrap();
    assert_eq!((history.len(), approval.who.as_str()), (9, "reviewer"));
    assert_eq!(approval.date.to_string(), "2026-01-02T03:04:05Z");

    drop(run);
    assert_eq!(state.contents(), before);
}
