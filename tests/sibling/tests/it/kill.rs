//! A real process, killed with SIGKILL.

use std::io::{BufRead as _, BufReader, Read as _};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use workflow::{Document, Error, Row, Run};

use crate::state::{NEEDS_22, StateDir, engine_in, new_run};

const CANDIDATES: &[&str] = &["node:20", "node:22"];
const STATE_VARIABLE: &str = "SIBLING_VICTIM_STATE";
const ROW_VARIABLE: &str = "SIBLING_VICTIM_ROW";
const WAITING: &str = "waiting to be killed";

/// Runs until `row` is committed, and then waits for as long as the parent lives.
async fn be_the_victim(state: &Path, row: u64) {
    let stall = move |committed: &Row| {
        if committed.sequence == row {
            #[expect(clippy::print_stdout, reason = "the parent waits for this line")]
            {
                println!("{WAITING}");
            }
            std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
        }
    };
    let engine = engine_in(state).with_observer(Arc::new(stall));
    let run = engine.create(new_run(CANDIDATES)).await.unwrap();
    fs_err::write(run.scratch().unwrap().join("work"), "half done").unwrap();
    run.drive(&NEEDS_22).await.unwrap();
}

/// Starts this test binary again as the victim, and returns once it has committed `row`.
fn victim(state: &StateDir, row: u64) -> Child {
    let mut child = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "kill::a_killed_run_resumes_as_if_never_killed", "--nocapture"])
        .env(STATE_VARIABLE, state.path())
        .env(ROW_VARIABLE, row.to_string())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(WAITING)));
    child
}

fn kill(mut child: Child) {
    child.kill().unwrap();
    child.wait().unwrap();
}

fn outcome(run: &Run) -> impl PartialEq + std::fmt::Debug + use<> {
    let changes: Vec<_> = run.rows().iter().map(|row| row.change.clone()).collect();
    (changes, Document::ALL.map(|it| run.document(it).map(|path| fs_err::read(path).unwrap())))
}

#[tokio::test]
async fn a_killed_run_resumes_as_if_never_killed() {
    if let Some(state) = std::env::var_os(STATE_VARIABLE) {
        let row = std::env::var(ROW_VARIABLE).unwrap().parse().unwrap();
        return be_the_victim(state.as_ref(), row).await;
    }
    let state = StateDir::new();
    let engine = state.engine();
    let unkilled = engine.create(new_run(CANDIDATES)).await.unwrap();
    let unkilled = unkilled.drive(&NEEDS_22).await.unwrap();

    for row in unkilled.rows() {
        kill(victim(&state, row.sequence));
        let run = engine.open_case("case").await.unwrap().unwrap();
        assert_eq!(run.rows().len() as u64, row.sequence);
        assert!(!run.scratch().unwrap().join("work").exists());
        assert_eq!(outcome(&run.drive(&NEEDS_22).await.unwrap()), outcome(&unkilled));
    }
}

#[tokio::test]
async fn a_second_process_is_busy_and_writes_nothing_but_can_read() {
    let state = StateDir::new();
    let (engine, child) = (state.engine(), victim(&state, 2));
    let run = engine.latest("case").await.unwrap().unwrap();

    let before = state.contents();
    assert!(matches!(engine.open(run).await, Err(Error::Busy(_))));
    assert!(matches!(engine.remove(run).await, Err(Error::Busy(_))));
    assert_eq!(engine.inspect(run).await.unwrap().rows().len(), 2);
    assert_eq!(state.contents(), before);

    kill(child);
    engine.open(run).await.unwrap();
}

#[tokio::test]
async fn a_killed_writers_log_is_not_folded_into_a_damaged_database() {
    for junk in ["", "junk"] {
        let state = StateDir::new();
        kill(victim(&state, 2));
        let run = state.engine().latest("case").await.unwrap().unwrap();
        fs_err::write(state.file(run, "checkpoints.sqlite"), junk).unwrap();

        let before = state.contents();
        assert!(matches!(state.engine().open(run).await, Err(Error::Integrity(_))));
        assert_eq!(state.contents(), before);
    }
}

#[tokio::test]
async fn a_kill_just_after_the_last_row_is_made_good_by_the_next_writer() {
    let state = StateDir::new();
    let engine = state.engine();
    let run = engine.create(new_run(CANDIDATES)).await.unwrap();
    let first_anchor = fs_err::read(state.anchor(run.id())).unwrap();
    let run = run.drive(&NEEDS_22).await.unwrap().id();
    let settled = state.contents();

    fs_err::write(state.anchor(run), first_anchor).unwrap();
    for document in ["patch.diff", "report.md"] {
        fs_err::remove_file(state.file(run, document)).unwrap();
    }
    assert_eq!(engine.inspect(run).await.unwrap().rows().len(), 7);
    engine.open(run).await.unwrap();
    assert_eq!(state.contents(), settled);
}
