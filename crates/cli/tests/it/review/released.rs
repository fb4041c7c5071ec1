//! Runs that release 0.1.0 wrote, which every later release must verify and continue.

use std::process::Command;

use serde_json::Value;
use testkit::Released;

use crate::world::{NOWHERE, Ran, id, moves};

/// Whether `now` says all that `then` said. Results may gain fields, and prose may be reworded.
fn keeps(then: &Value, now: &Value) -> bool {
    match (then, now) {
        (Value::Object(then), _) => then.iter().all(|(k, v)| k == "detail" || keeps(v, &now[k])),
        (Value::Array(then), Value::Array(now)) => {
            then.len() == now.len() && then.iter().zip(now).all(|(then, now)| keeps(then, now))
        }
        _ => then == now,
    }
}

#[test]
fn each_run_of_the_first_release_verifies_and_continues() {
    let all = ["direct 1.0.0 1.0.1 bump", "leaf 1.0.0 1.0.1 relock", "old 1.0.0 2.0.0 major"];
    let cases: [(_, &[&str], _); 4] = [
        ("finished", &["resume"], &all[..2]),
        ("paused", &["approve", "--allow=major"], &all),
        ("dry", &["approve"], &all[..2]),
        ("killed", &["resume"], &all[..2]),
    ];
    let released = Released::restore();
    for (name, next, expected) in cases {
        let json = |args: &[&str]| {
            let mut command = Command::new(env!("CARGO_BIN_EXE_lockmend"));
            command.args(args).args(["--format=json", "--osv-url", NOWHERE]);
            command
                .arg("--state-dir")
                .arg(released.path("state"))
                .arg("--advisories=../advisories.json");
            command.current_dir(released.path(name)).env_clear().envs(released.env());
            Ran::of(&mut command).exits(0).json()
        };
        let then = fs_err::read_to_string(released.path(&format!("shown/{name}.json"))).unwrap();
        let then: Value = then.parse().unwrap();
        let run = id(&then);
        assert_eq!(json(&["verify", run])["verified"], true, "{name}");
        let now = json(&["show", run]);
        assert!(keeps(&then, &now), "{name} was shown as {then:#}\nand now as {now:#}");

        let done = json(&[next, &[run]].concat());
        assert_eq!(done["state"], "completed", "{name}");
        assert_eq!(moves(&done), expected, "{name}");
        assert_eq!(json(&["verify", run])["verified"], true, "{name}");
        // It exits 0 only if the fixes reached the project.
        json(&["scan"]);
    }
}
