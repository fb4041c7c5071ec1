//! Two processes at once: on one run, and on one project.

use std::process::{Child, Command, Output};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};

use super::faults::Fault;
use super::scene::{PAUSE, Scene, TREE};
use super::trial::{Trial, json, stderr};

/// A process that has stopped itself. It is killed if a test fails before it goes on.
struct Stopped(Option<Child>);

impl Stopped {
    /// Runs `command` until it has a plan, and so a snapshot and the lease of its run.
    fn with_a_plan(scene: &Scene, trial: &Trial<'_>, command: Command) -> Self {
        let at = scene.moments_with(&["after ", "-wal"])[1];
        let child = trial.with(command, Fault::Raise(Signal::STOP, at)).spawn().unwrap();
        let options = WaitIdOptions::STOPPED | WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        let status = waitid(WaitId::Pid(Pid::from_child(&child)), options).unwrap();
        assert!(status.unwrap().stopped());
        Self(Some(child))
    }

    fn finish(mut self) -> Output {
        let child = self.0.take().unwrap();
        kill_process(Pid::from_child(&child), Signal::CONT).unwrap();
        child.wait_with_output().unwrap()
    }
}

impl Drop for Stopped {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

#[test]
fn a_second_process_may_read_a_run_but_not_drive_it() {
    let trial = TREE.trial();
    let mut first = trial.hang(&mut trial.fix());
    let second = trial.run(&["resume"]);
    let listed = trial.run(&["runs"]);
    let cleaned = trial.run(&["clean", "--older-than", "0"]);
    first.kill().unwrap();
    first.wait().unwrap();

    assert_eq!(second.status.code(), Some(2));
    assert!(stderr(&second).contains("is busy"), "{second:?}");
    assert_eq!(json(&listed)["runs"][0]["state"], "patch_applied");
    assert_eq!(json(&cleaned)["runs"], 0);
    assert_eq!(trial.outcome(&trial.recover()), TREE.expected);
}

#[test]
fn two_runs_that_race_to_the_same_fix_both_succeed() {
    let trial = TREE.trial();
    let first = Stopped::with_a_plan(&TREE, &trial, trial.fix());
    let second = trial.fix().output().unwrap();
    let first = first.finish();
    assert_eq!(trial.runs().len(), 2);
    assert_eq!(trial.outcome(&first), TREE.expected);
    assert_eq!(trial.outcome(&second), TREE.expected);
}

#[test]
fn a_run_never_writes_over_the_delivery_of_another() {
    let trial = PAUSE.trial();
    let only = |name| trial.lockmend(&["fix", "--only", name]);
    let first = Stopped::with_a_plan(&PAUSE, &trial, only("leaf"));
    // The second run needs a fix that passes, and one that differs from the first run's.
    trial.project.write("lockmend.toml", "[checks]\ntest = \"true\"\n");
    let second = only("brittle").output().unwrap();
    assert!(second.status.success(), "{second:?}");
    let delivered = trial.files();

    let first = first.finish();
    assert_eq!(first.status.code(), Some(1));
    assert!(stderr(&first).contains("patch.diff"), "{first:?}");
    assert_eq!(json(&first)["delivered"], false);
    assert_eq!(trial.files(), delivered);
}
