//! Bad input, and files as people really save them.

use std::process::Stdio;

use testkit::{Tool, advisory};

use crate::world::{NOWHERE, Ran, Story, World, id, moves};

const LOCKFILE: &str = "package-lock.json";

#[test]
fn bad_input_gets_one_message_and_is_never_clean() {
    let world = World::new(Tool::Npm, Story::two_fixes());
    let (manifest, lockfile) = (world.project.read("package.json"), world.project.read(LOCKFILE));
    let cases = [
        (LOCKFILE, lockfile[..lockfile.len() / 2].to_owned(), LOCKFILE),
        (LOCKFILE, String::new(), LOCKFILE),
        (LOCKFILE, format!("<<<<<<< HEAD\n{lockfile}"), "merge"),
        ("package.json", manifest.replace("^1.0.0", "^2.0.0"), "parent"),
        ("package.json", "{".to_owned(), "package.json"),
        ("lockmend.toml", "\nsandbox = false".to_owned(), "lockmend.toml: line 2"),
        ("lockmend.toml", "[[ignore]]\nreason = 'all'".to_owned(), "lockmend.toml"),
        ("osv-scanner.toml", "[[".to_owned(), "osv-scanner.toml"),
    ];
    for (file, text, words) in cases {
        world.project.write(file, &text);
        world.run(&["scan"]).refuses(words);
        world.run(&["fix"]).refuses(words);
        assert_eq!(world.project.read(file), text);
        fs_err::remove_file(world.project.path().join(file)).unwrap();
        world.project.write("package.json", &manifest);
        world.project.write(LOCKFILE, &lockfile);
    }
    fs_err::remove_file(world.project.path().join(LOCKFILE)).unwrap();
    world.run(&["fix"]).refuses("lockfile");
    world.run(&["scan", "missing"]).refuses("missing");
}

#[test]
fn an_unreachable_registry_leaves_a_run_that_resumes() {
    let world = World::new(Tool::Npm, Story::two_fixes());
    Ran::of(world.command(&["fix"]).env("npm_config_registry", NOWHERE)).refuses("registry");
    let run = world.json(&["resume"], 0);
    assert_eq!(world.json(&["verify", id(&run)], 0)["chain"].as_array().unwrap().len(), 3);
}

#[test]
fn a_bom_crlf_tabs_and_a_linked_folder_give_the_clean_result_and_are_kept() {
    let world = World::new(Tool::Npm, Story::two_fixes());
    let saved = |text: &str| format!("\u{feff}{}", text.replace("  ", "\t").replace('\n', "\r\n"));
    let files = ["package.json", LOCKFILE];
    let originals = files.map(|file| world.project.read(file));
    let clean = world.json(&["fix"], 0);
    let expected = files.map(|file| saved(&world.project.read(file)));

    for (file, text) in files.iter().zip(&originals) {
        world.project.write(file, saved(text));
    }
    let link = world.machine.scratch("a línk");
    fs_err::os::unix::fs::symlink(world.project.path(), &link).unwrap();
    assert_eq!(moves(&world.json(&["fix", link.to_str().unwrap()], 0)), moves(&clean));
    assert_eq!(files.map(|file| world.project.read(file)), expected);
}

#[test]
fn advisory_text_never_reaches_the_terminal_as_an_escape() {
    let world = World::new(Tool::Bun, Story::two_fixes());
    let summary = "\x1b]0;title\x07\x1b[2Jwiped";
    world.advisories.add(&advisory("GHSA-esc", "leaf").fixed("1.0.1").field("summary", summary));
    let coloured = Ran::of(world.command(&["scan"]).env("CLICOLOR_FORCE", "1")).exits(1).stdout;
    assert!(coloured.contains("\x1b[1m") && coloured.contains("wiped"), "{coloured}");
    assert!(!coloured.contains("\x1b]") && !coloured.contains("\x1b[2J"), "{coloured:?}");

    let no_colour = [("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")];
    assert!(!Ran::of(world.command(&["scan"]).envs(no_colour)).stdout.contains('\x1b'));
}

#[test]
fn a_closed_pipe_changes_no_exit_code() {
    let world = World::new(Tool::Bun, Story::two_fixes());
    for (args, code) in [(&["scan"][..], 1), (&["completions", "bash"], 0), (&["show", "x"], 2)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = world.command(args);
        command.stdout(writer.try_clone().unwrap()).stderr(writer).stdin(Stdio::null());
        assert_eq!(command.status().unwrap().code(), Some(code), "{args:?}");
    }
}
