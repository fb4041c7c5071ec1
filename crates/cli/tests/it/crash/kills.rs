//! SIGKILL at exact moments, and the signals that ask lockmend to stop.

use std::os::unix::process::CommandExt as _;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use testkit::json;

use super::faults::Fault;
use super::scene::{BRANCH, CARGO, PATCH, PAUSE, Scene, TREE, sweep};
use super::trial::{stderr, tests_run, was_killed};

/// Kills one run at each of `moments`, and recovers it. Returns how often each ran the tests in all.
fn kill_at(scene: &Scene, moments: impl IntoIterator<Item = usize>) -> Vec<usize> {
    sweep(&scene.moments, moments, |at| {
        let trial = scene.trial();
        let killed = trial.fix_with(Fault::Raise(Signal::KILL, at)).output().unwrap();
        assert!(was_killed(&killed), "it never came: {:#?}", trial.moments());
        let recovered = trial.recover();
        assert_eq!(trial.outcome(&recovered), scene.expected);
        assert_eq!(trial.runs().len(), 1);
        tests_run(&killed) + tests_run(&recovered)
    })
}

#[test]
fn the_undisturbed_runs_do_what_the_other_tests_count_on() {
    let untouched = TREE.trial().files();
    assert_eq!(TREE.expected.exit, Some(0));
    assert_eq!(TREE.expected.chain, json!(["plan_ready", "patch_applied", "completed"]));
    let changed = TREE.expected.files.iter().filter(|(name, text)| untouched[*name] != **text);
    let changed: Vec<_> = changed.map(|(name, _)| name.to_str().unwrap()).collect();
    assert_eq!(changed, ["bun.lock", "package.json"]);

    assert!(BRANCH.expected.git.starts_with("mend "), "{}", BRANCH.expected.git);
    assert!(PATCH.expected.files.values().any(|text| *text == PATCH.expected.patch));

    let paused = &PAUSE.expected.result;
    assert_eq!(paused["state"], "awaiting_human_review");
    assert_eq!(paused["fixed"][0]["package"], "leaf");
    assert_eq!(paused["delivered"], true);
}

#[test]
fn a_kill_before_any_durable_write_or_child_loses_nothing() {
    kill_at(&TREE, TREE.moments_with(&["before "]));
}

#[test]
fn a_kill_after_any_durable_write_or_child_loses_nothing() {
    kill_at(&TREE, TREE.moments_with(&["after "]));
}

#[test]
fn a_cargo_run_loses_nothing_to_a_kill_either() {
    assert_eq!((CARGO.expected.exit, &CARGO.expected.chain), (Some(0), &TREE.expected.chain));
    assert_eq!(CARGO.expected.result["tests"]["passed"], 1);
    assert!(CARGO.expected.patch.contains("+smallvec = \"=1.6.1\" # pinned\n"));
    // Each trial compiles, so this takes a part of the moments. The stride is odd, to get both kinds.
    kill_at(&CARGO, (0..CARGO.moments.len()).step_by(5));
}

#[test]
fn a_kill_while_delivering_to_a_branch_leaves_one_commit() {
    kill_at(&BRANCH, BRANCH.delivery());
}

#[test]
fn a_kill_while_delivering_a_patch_file_leaves_it_whole() {
    kill_at(&PATCH, PATCH.delivery());
}

#[test]
fn a_kill_after_any_row_or_probe_of_a_failing_run_repeats_no_test() {
    let totals = kill_at(&PAUSE, PAUSE.moments_with(&["after ", "-wal"]));
    assert!(PAUSE.tests_run > 3, "the baseline and the probes ran");
    assert!(totals.iter().all(|&total| total == PAUSE.tests_run), "{totals:?}");
}

#[test]
fn a_kill_during_an_approval_grants_it_once_or_not_at_all() {
    let approve = |fault| {
        let trial = TREE.trial();
        let paused = super::trial::json(&trial.fix().arg("--dry-run").output().unwrap());
        let [run, token] = ["run", "token"].map(|key| paused[key].as_str().unwrap());
        let args = ["approve", run, "--token", token];
        let mut ended = trial.with(trial.lockmend(&args), fault).output().unwrap();
        if let Fault::Raise(..) = fault {
            assert!(was_killed(&ended), "{fault:?} never came");
            ended = trial.recover();
            if super::trial::json(&ended)["token"] == token {
                ended = trial.run(&args);
            }
        }
        (trial.outcome(&ended), trial.moments())
    };
    let (expected, moments) = approve(Fault::None);
    assert_eq!((expected.exit, &expected.patch), (Some(0), &TREE.expected.patch));
    // From the first child on, the run is like one that never paused.
    let first_child = moments.iter().position(|it| it.ends_with("a child")).unwrap();
    sweep(&moments, 0..=first_child, |at| {
        assert_eq!(approve(Fault::Raise(Signal::KILL, at)).0, expected);
    });
}

#[test]
fn a_kill_ends_a_hanging_test_and_its_daemon() {
    for scene in [&TREE, &CARGO] {
        let trial = scene.trial();
        let mut fix = trial.hang(&mut trial.fix());
        fix.kill().unwrap();
        fix.wait().unwrap();
        assert_eq!(trial.outcome(&trial.recover()), scene.expected);
    }
}

#[test]
fn ctrl_c_and_sigterm_end_the_children_and_leave_a_run_to_resume() {
    // A terminal signals the whole foreground group.
    let senders: [(fn(_, _) -> _, _, _); 2] =
        [(kill_process_group, Signal::INT, 130), (kill_process, Signal::TERM, 143)];
    for ((send, signal, exit), scene) in
        senders.into_iter().flat_map(|it| [(it, &TREE), (it, &CARGO)])
    {
        let trial = scene.trial();
        let untouched = trial.files();
        let fix = trial.hang(trial.fix().process_group(0));
        send(Pid::from_child(&fix), signal).unwrap();
        let stopped = fix.wait_with_output().unwrap();
        assert_eq!(stopped.status.code(), Some(exit));
        assert!(stderr(&stopped).contains("lockmend resume "), "{stopped:?}");
        assert_eq!(trial.files(), untouched);

        let marker = trial.runs()[0].join("cancelled");
        assert!(marker.exists());
        assert_eq!(trial.outcome(&trial.recover()), scene.expected);
        assert!(!marker.exists());
    }
}
