//! How far the checks exercised each move, and what a reviewer is told.

use serde_json::Value;
use testkit::{Package, Tool, advisory, json, package};

use crate::world::{Ran, Story, World, id, moves, remaining, rows};

/// A release whose `fixed` differs from version to version, as does the wrapper around it.
fn release(name: &str, version: &str) -> Package {
    let source = format!(
        "(function () {{ exports.version = '{version}'; exports.same = () => 1;\n\
         exports.fixed = () => '{version}'; }})()"
    );
    package(&format!("{name}@{version}")).file("index.js", &source)
}

/// Each of `names` is fixed in `fixed_in`, and the project's test is `test.js`, which is `test`.
fn tested_by(test: &str, names: &[&str], fixed_in: &str) -> Story {
    let root = package("app@1.0.0").script("test", "node test.js").file("test.js", test);
    Story {
        root: names.iter().fold(root, |root, name| root.dep(&format!("{name}@^1.0.0"))),
        locked: names.iter().map(|name| release(name, "1.0.0")).collect(),
        later: names.iter().map(|name| release(name, fixed_in)).collect(),
        advisories: names
            .iter()
            .map(|it| advisory(&format!("GHSA-{it}"), it).fixed(fixed_in))
            .collect(),
    }
}

fn evidence(run: &Value) -> Vec<String> {
    rows(&run["moves"], &["package", "evidence"])
}

#[test]
fn each_move_says_what_the_checks_did_with_it() {
    let test = "require('called').fixed(); require('command/bin/run.js');require('idle').same();
        require('fs').readFileSync(require.resolve('bundled'));
        const child = \"import('killed').then((it) => { it.default.fixed(); process.kill(process.pid, 9) })\";
        require('child_process').spawnSync('node', ['-e', child]);";
    let story = || {
        let mut story =
            tested_by(test, &["bundled", "called", "command", "idle", "killed", "unused"], "1.0.1");
        story.locked[2] = story.locked[2].clone().bin("run", "require('..').fixed()");
        story.later[2] = story.later[2].clone().bin("run", "require('..').fixed()");
        story
    };
    let expected = [
        "bundled unknown",
        "called ran",
        "command ran",
        "idle loaded",
        "killed ran",
        "unused not_loaded",
    ];
    for tool in [Tool::Npm, Tool::Pnpm12, Tool::Bun] {
        let world = World::new(tool, story());
        let run = world.json(&["fix", "--patch=a.diff"], 0);
        assert_eq!(evidence(&run), expected, "{tool:?}");
        let counts = "6 moves: 3 ran changed code, 1 only loaded, 1 not loaded, 1 unknown.";
        world.run(&["show", id(&run)]).says(counts);
        // The marks must not have reached the manager's store.
        world.project.write("test.js", "require('called')");
        let run = world.json(&["fix", "--only=called"], 0);
        assert_eq!(evidence(&run), ["called loaded"], "{tool:?}");
    }
    // Berry's archives take no marks.
    let run = World::new(Tool::Berry, story()).json(&["fix"], 0);
    assert_eq!(rows(&run["moves"], &["evidence"]), ["unknown"; 6]);
}

#[test]
fn tracing_changes_no_verdict() {
    let test = "if (String(require('a').fixed).length > 14) throw new Error('a is too large')";
    let mut story = tested_by(test, &["a", "b"], "1.0.1");
    story.later.push(release("a", "1.1.0"));
    let run = World::new(Tool::Bun, story).json(&["fix"], 0);
    assert_eq!(moves(&run), ["a 1.0.0 1.0.1 relock", "b 1.0.0 1.0.1 relock"]);
    assert_eq!(evidence(&run), ["a unknown", "b unknown"]);
}

#[test]
fn a_major_that_the_checks_never_load_is_marked_and_can_be_left_for_review() {
    let world = World::new(Tool::Bun, tested_by("require('used')", &["unused", "used"], "2.0.0"));
    let run = world.json(&["fix", "--allow=major", "--require-evidence"], 1);
    assert_eq!(moves(&run), ["used 1.0.0 2.0.0 major"]);
    assert_eq!(remaining(&run), ["unused no_evidence"]);
    let mark = "Breaking, and never loaded by the checks: unused 1.0.0 to 2.0.0.";
    world.run(&["approve", id(&run)]).exits(0).says(mark);
    world.run(&["show", id(&run), "--format=markdown"]).says(mark);
}

#[test]
fn a_report_tells_a_reviewer_what_came_in() {
    let changelog = "# 1.0.1\n- Check the @user input\n# 1.0.0\n- First";
    let fix =
        package("mid@1.0.1").dep("upload@^2.0.0").dep("fresh@1").file("CHANGELOG.md", changelog);
    let story = Story {
        root: package("app@1.0.0")
            .dep("mid@^1.0.0")
            .dep("old@1")
            .dep("@s/stuck@1")
            .script("test", "node --test"),
        locked: vec![
            package("mid@1.0.0").dep("upload@^1.0.0"),
            package("old@1.0.0").dep("pinned@1.0.0"),
            package("pinned@1.0.0").dep("inner@1.0.0"),
            package("inner@1.0.0"),
            package("upload@1.0.0"),
            package("@s/stuck@1.0.0"),
        ],
        later: vec![
            fix.field("repository", "o/mid"),
            package("pinned@1.0.1").dep("inner@1.0.1"),
            package("inner@1.0.1"),
            package("upload@2.0.0"),
            package("fresh@1.0.0"),
        ],
        advisories: vec![
            advisory("GHSA-upload", "upload").fixed("2.0.0").alias("CVE-2025-1"),
            advisory("GHSA-inner", "inner").fixed("1.0.1"),
            advisory("GHSA-pinned", "pinned").fixed("1.0.1"),
            advisory("GHSA-stuck", "@s/stuck"),
        ],
    };
    let world = World::new(Tool::Npm, story);
    world.project.write("a.test.js", "require('node:test')('loads', () => { require('old') })");
    let one = world.json(&["fix", "--only=cve-2025-1", "--patch=a.diff"], 0);
    let one = world.run(&["show", id(&one), "--format=markdown"]);
    assert!(one.stdout.starts_with("# Fix CVE-2025-1 in upload\n"), "{one:?}");

    let run = world.json(&["fix"], 1);
    assert_eq!(
        moves(&run)[..3],
        ["inner 1.0.0 1.0.1 relock", "mid 1.0.0 1.0.1 bump", "pinned 1.0.0 1.0.1 override"]
    );
    assert_eq!(run["tests"], json!({ "passed": 1, "failed": 0 }));
    let report = ["show", id(&run), "--format=markdown"];
    let mut shown = Ran::of(world.command(&report).env("GITHUB_ACTIONS", "true"));
    let place = |name| shown.stdout.find(&format!("| `{name}` | 1.0.0"));
    assert!(place("mid").is_some_and(|it| Some(it) < place("inner")), "least evidence first");
    for words in [
        "1 test passed. The checks ran on Node ",
        "New packages: `fresh`",
        "Override: `pinned@1.0.1` under `old@1.0.0`",
        "**Major**: `mid@1.0.1` asks for it",
        "| CVE-2025-1 | `upload` |",
        "`lockmend why @s/stuck`",
        "[releases](https://github.com/o/mid/releases) ```text # 1.0.1 - Check the @user input ```",
    ] {
        shown = shown.says(words);
    }
}

#[test]
fn a_long_report_is_folded_and_suggests_no_approval_on_a_hosted_runner() {
    let names: Vec<_> = (0..12).map(|it| format!("p{it}")).collect();
    let story = tested_by("", &names.iter().map(String::as_str).collect::<Vec<_>>(), "1.0.1");
    let world = World::new(Tool::Bun, story.with_flawed("big", "2.0.0", package("big@2.0.0")));
    let run = world.json(&["fix"], 1);
    let ran = Ran::of(
        world.command(&["show", id(&run), "--format=markdown"]).env("GITHUB_ACTIONS", "true"),
    );
    let open = ran.stdout.split("<details>").map(|it| it.rsplit("</details>").next().unwrap());
    assert!(open.flat_map(str::lines).filter(|it| !it.is_empty()).count() < 6, "{ran:?}");
    assert!(!ran.says("`lockmend fix --allow major`").stdout.contains("approve"));
}
