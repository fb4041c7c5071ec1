//! A disk fills up. That is said plainly, blames no fix, and costs nothing once there is room.

use super::faults::Fault;
use super::scene::{PATCH, TREE, sweep};
use super::trial::stderr;

#[test]
fn a_full_state_folder_stops_the_run_until_there_is_room() {
    // What is written next differs only from one sync to the next.
    let moments = TREE.moments_with(&["after ", "sync ", "/state"]);
    let stopped = sweep(&TREE.moments, moments, |at| {
        let trial = TREE.trial();
        let untouched = trial.files();
        let ended = trial.fix_with(Fault::Fill(&trial.state(), at)).output().unwrap();
        if !ended.status.success() {
            let said = stderr(&ended);
            let code = if trial.files() == untouched { 2 } else { 1 };
            assert_eq!(ended.status.code(), Some(code), "{said}");
            assert!(said.contains("disk has room") || said.contains("No space left"), "{said}");
            // Only the receipt comes after the delivery.
            assert!([&untouched, &TREE.expected.files].contains(&&trial.files()));
        }
        assert_eq!(trial.outcome(&trial.recover()), TREE.expected);
        usize::from(!ended.status.success())
    });
    let stops: usize = stopped.iter().sum();
    assert!(stops > 10, "only {stops} runs met the full disk");
}

#[test]
fn a_full_project_folder_gets_no_part_of_the_patch() {
    // The second moment leaves room for one of the two files.
    let between_files = TREE.moments_with(&["after ", ".lockmend-staged-"])[0];
    for (scene, at) in [(&TREE, 0), (&TREE, between_files), (&PATCH, 0)] {
        let trial = scene.trial();
        let untouched = trial.files();
        let ended = trial.fix_with(Fault::Fill(trial.project.path(), at)).output().unwrap();
        let said = stderr(&ended);
        assert_eq!(ended.status.code(), Some(1), "{said}");
        assert!(said.contains("No space left") && said.contains("patch.diff"), "{said}");
        assert_eq!(super::trial::json(&ended)["delivered"], false);
        assert_eq!(trial.files(), untouched);
        assert_eq!(trial.outcome(&trial.recover()), scene.expected);
    }
}
