//! SIGKILL at seeded random moments. `cargo xtask crash` runs this test with many more of them.

use std::env;
use std::time::Duration;

use super::scene::{BRANCH, CARGO, PATCH, PAUSE, Scene, TREE};
use super::trial::{Trial, json, was_killed};

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |value| value.parse().expect("a number"))
}

/// Fractions in `0..1` from Knuth's MMIX generator, which no dependency's update can change.
fn fractions(mut state: u64) -> impl Iterator<Item = f64> {
    std::iter::repeat_with(move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005);
        state = state.wrapping_add(1_442_695_040_888_963_407);
        f64::from((state >> 32) as u32) / (f64::from(u32::MAX) + 1.0)
    })
}

#[test]
fn a_kill_at_a_random_moment_loses_nothing() {
    let (kills, seed) = (setting("LOCKMEND_CRASH_KILLS", 5), setting("LOCKMEND_CRASH_SEED", 1));
    let scenes = [
        ("tree", &TREE),
        ("branch", &BRANCH),
        ("patch", &PATCH),
        ("pause", &PAUSE),
        ("cargo", &CARGO),
    ];
    std::thread::scope(|scope| {
        for (first, (name, scene)) in scenes.into_iter().enumerate() {
            let share = (1..=kills).zip(fractions(seed)).skip(first).step_by(scenes.len());
            scope.spawn(move || {
                let mut length = scene.length;
                for (kill, fraction) in share {
                    let trial = killed(scene, &mut length, fraction);
                    let listed = json(&trial.run(&["runs"]));
                    let state = listed["runs"][0]["state"].as_str().unwrap_or("no run yet");
                    println!("kill {kill}: {name}, {:.0}% in, {state}", fraction * 100.0);
                    assert_eq!(trial.outcome(&trial.recover()), scene.expected, "kill {kill}");
                }
            });
        }
    });
}

/// A trial whose `fix` was killed after `fraction` of `length`, which is a guess that it improves.
fn killed<'a>(scene: &'a Scene, length: &mut Duration, fraction: f64) -> Trial<'a> {
    loop {
        let trial = scene.trial();
        let mut fix = trial.fix().spawn().unwrap();
        std::thread::sleep(length.mul_f64(fraction));
        fix.kill().unwrap();
        if was_killed(&fix.wait_with_output().unwrap()) {
            return trial;
        }
        *length = length.mul_f64(0.9);
    }
}
