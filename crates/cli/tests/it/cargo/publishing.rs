//! `--pr` and `--split`, against a bare remote and GitHub's API on loopback.

use testkit::{GitHub, krate};

use super::{app, flaw, locked};
use crate::world::{Ran, rows};

#[test]
fn a_pull_request_stays_open_until_its_crate_is_fixed_on_the_base() {
    let (world, crates) = locked(
        app("leaf = \"1\"\nhard = \"1\""),
        [krate("leaf@1.0.0"), krate("hard@1.0.0")],
        [flaw("leaf", "1.0.1"), flaw("hard", "2.0.0")],
    );
    crates.publish([krate("leaf@1.0.1"), krate("hard@2.0.0")]);
    let project = &world.project;
    project.commit();
    let github = GitHub::hosting(project);
    let states = || {
        let mut command =
            world.command(&["fix", "--branch=fixes", "--split", "--pr", "--allow=major"]);
        Ran::of(command.envs(github.env())).exits(1);
        rows(&github.pulls().into(), &["state"])
    };

    assert_eq!(states(), ["open", "open"]);
    project.git(&["fetch", "origin"]);
    let changed = |branch| project.git(&["diff", "--name-only", "main", branch]);
    assert_eq!(changed("origin/fixes"), "Cargo.lock\n");
    assert_eq!(changed("origin/fixes-major-hard"), "Cargo.lock\nCargo.toml\n");
    let body = github.pulls()[0]["body"].as_str().unwrap().to_owned();
    assert!(body.starts_with("Checks passed") && body.contains("RUSTSEC-leaf"), "{body}");
    assert!(!body.contains("npm"), "{body}");

    world.cargo(&["update", "leaf"]);
    project.commit();
    project.git(&["push", "origin", "main"]);
    assert_eq!(states(), ["closed", "open"]);
}
