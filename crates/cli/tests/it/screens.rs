//! Whole commands, as a person sees them. To accept a change, run with `INSTA_UPDATE=always`.

use testkit::{Tool, package};

use crate::world::{Story, World, broken, id};

fn assert_screens(name: &str, screens: &[String]) {
    let text = screens.join("\n");
    let mut settings = insta::Settings::clone_current();
    settings.add_filter(r"\b[0-7][0-9A-Z]{25}\b", "[RUN]");
    settings.add_filter(r"(?s)Time: .*?lockmend\.", "Time: [TIME]");
    settings.add_filter(r"(?s)Advisories: (\d+ records) from.*?\.\n", "Advisories: $1\n");
    // What the sandbox lacks depends on the kernel.
    settings.add_filter(r"(?s)Not fully sandboxed:.*?\.\n", "");
    // A stack differs with the version of Node.
    settings.add_filter(r" +\| +at .*\n", "");
    settings.add_filter(r":\s+\[STATE\]", ": [STATE]");
    settings.bind(|| insta::assert_snapshot!(name, text));
}

#[test]
fn from_scan_to_approval() {
    let story = Story::two_fixes().with_flawed("old", "2.0.0", package("old@2.0.0"));
    let story = story.with_flawed("fragile", "1.0.1", broken("fragile@1.0.1"));
    let world = World::new(Tool::Bun, story);
    let commands: [&[&str]; 5] = [
        &["scan"],
        &["why", "old"],
        &["why", "CVE-2020-1002"],
        &["fix", "--dry-run"],
        &["fix", "--quiet"],
    ];
    let mut screens = Vec::from(commands.map(|args| world.transcript(args)));
    let runs = world.json(&["runs"], 0);
    let run = id(&runs["runs"][0]);
    let commands: [&[&str]; 4] =
        [&["reject", run], &["verify", run], &["runs"], &["fix", "--only=old", "--allow=major"]];
    screens.extend(commands.map(|args| world.transcript(args)));
    assert_screens("session", &screens);
}

#[test]
fn help() {
    let world = World::new(Tool::Bun, Story::two_fixes());
    let screens = [&["--help"][..], &["fix", "-h"], &["fix", "--help"]].map(|args| {
        let mut command = world.command(args);
        crate::world::Ran::of(command.env_clear().env("COLUMNS", "80")).exits(0).stdout
    });
    assert_screens("help", &screens);
    let page = world.run(&["man"]).exits(0).stdout;
    assert!(page.contains(".TH lockmend") && page.contains(r"\-\-min\-release\-age"), "{page}");
    for shell in ["bash", "fish", "zsh"] {
        assert!(world.run(&["completions", shell]).exits(0).stdout.contains("min-severity"));
    }
}
