//! What a step is given, and what comes back.

use std::path::Path;

use sandbox::{Ending, Environment, Error, Gap, Sandbox, allowlisted, looks_like_no_network};

use crate::kernel::in_every_mode;
use crate::world::{World, stdout};

#[test]
fn the_ending_and_both_streams_come_back() {
    in_every_mode(async |sandbox| {
        let world = World::new();
        let script = "cat; echo out; echo err >/dev/stderr; exit 3";
        let outcome = sandbox.run(&world.shell(script)).await.unwrap();
        assert_eq!((outcome.ending, outcome.stdout.as_str()), (Ending::Exited(3), "out\n"));
        assert!(["out\nerr\n", "err\nout\n"].contains(&outcome.output.as_str()));

        let outcome = sandbox.run(&world.shell("kill -TERM 0")).await.unwrap();
        assert_eq!(outcome.ending, Ending::Signalled(libc::SIGTERM));
    });
}

#[tokio::test]
async fn long_output_keeps_its_head_and_tail_in_whole_words() {
    let script = "echo first; yes 0123456789 | head -n 1000000; echo last";
    let printed = stdout(Sandbox::off().run(&World::new().shell(script)).await);
    assert!((250 * 1024..257 * 1024).contains(&printed.len()));
    let rest: Vec<_> = printed.lines().filter(|line| !["0123456789", ""].contains(line)).collect();
    let left_out = 11_000_011 - (printed.len() - rest[1].len() - 2);
    assert_eq!(rest, ["first", &format!("[{left_out} bytes left out]"), "last"]);
}

#[test]
fn nothing_is_inherited_from_the_environment() {
    in_every_mode(async |sandbox| {
        let world = World::new();
        let printed = stdout(sandbox.run(&world.step("env").envs([("GIVEN", "1")])).await);
        let names: Vec<_> = printed.lines().filter_map(|line| line.split('=').next()).collect();
        assert_eq!(names, ["GIVEN", "HOME", "PATH", "PWD", "TMPDIR"]);
    });
}

#[test]
fn home_and_temp_are_empty_writable_and_removed() {
    in_every_mode(async |sandbox| {
        let script = r#"set -e; for folder in "$HOME" "$TMPDIR"; do
            ls -A "$folder"; mkdir -p "$folder/a/b"; chmod 0 "$folder/a"; echo "$folder"; done"#;
        let printed = stdout(sandbox.run(&World::new().shell(script)).await);
        let left: Vec<_> = printed.lines().map(|folder| Path::new(folder).exists()).collect();
        assert_eq!(left, [false, false]);
    });
}

#[test]
fn a_missing_program_or_folder_is_named() {
    in_every_mode(async |sandbox| {
        let world = World::new();
        // On macOS the program is `sandbox-exec`, which reports this itself.
        if cfg!(target_os = "linux") {
            let error = sandbox.run(&world.step("no-such-program")).await.unwrap_err();
            assert!(matches!(error, Error::Start { .. }), "{error:?}");
            assert_eq!(error.to_string(), "cannot start `no-such-program`");
        }
        let step = sandbox::Step::new("/bin/sh", world.path("no-such-folder"));
        assert!(sandbox.run(&step).await.unwrap_err().to_string().contains("no-such-folder"));
    });
}

#[test]
fn the_allowlist_passes_only_known_and_named_variables() {
    let names = ["AWS_SECRET_ACCESS_KEY", "DB_URL", "HOME", "LC_TOKEN", "NODE_OPTIONS", "PATH"];
    let environment: Environment = names.map(|name| (name.to_owned(), String::new())).into();
    let passed = allowlisted(&environment, &["DB_URL".to_owned(), "UNSET".to_owned()]);
    assert_eq!(passed.keys().collect::<Vec<_>>(), ["DB_URL", "PATH"]);
}

#[test]
fn lack_of_network_is_told_from_other_failures() {
    for (output, expected) in [
        ("Error: getaddrinfo EAI_AGAIN api.example", true),
        ("Error: connect ENETUNREACH 192.0.2.1:443 - Local (0.0.0.0:0)", true),
        ("Error: listen EACCES: permission denied 127.0.0.1", true),
        (
            "fatal: unable to access 'https://git.example/': Could not resolve host: git.example",
            true,
        ),
        ("Error: connect ECONNREFUSED 127.0.0.1:5432", false),
        ("Error: EACCES: permission denied, open '/etc/app'", false),
        ("AssertionError: expected 1 to equal 2", false),
    ] {
        assert_eq!(looks_like_no_network(output), expected, "{output}");
    }
}

#[test]
fn gaps_have_stable_names() {
    let gaps = serde_json::to_string(&(Sandbox::off().gaps(), Gap::OwnLoopback)).unwrap();
    assert_eq!(gaps, r#"[["confinement"],"own_loopback"]"#);
}
