//! Breaks that a project's tests miss, and releases that are a risk.

use serde_json::Value;
use testkit::{Package, Tool, advisory, json, package};

use crate::world::{Story, World, id, moves, remaining, rows};

/// The project's tests load nothing. `mid`, with this source, stands between it and `leaf`.
fn untested(mid: &str, old: Package, new: Vec<Package>) -> Story {
    Story {
        root: package("app@1.0.0").dep("mid@^1.0.0").script("test", "node -e 0"),
        locked: vec![package("mid@1.0.0").dep("leaf@^1.0.0").file("index.js", mid), old],
        later: new,
        advisories: vec![advisory("GHSA-leaf", "leaf").fixed("1.0.1")],
    }
}

fn leaf(version: &str, source: &str) -> Package {
    package(&format!("leaf@{version}")).file("index.js", source)
}

/// Checks that the fix is refused, with `words` in its log.
#[track_caller]
fn refused(world: &World, words: &str) {
    let ran = world.run(&["fix", "--attempts=1"]).exits(1);
    ran.says("failed the install check").says("The project is unchanged").says(words);
}

#[test]
fn what_a_dependent_takes_must_still_be_there() {
    let lazy = |code: &str| format!("exports.later = async () => {code}");
    let whole = "module.exports = Object.assign(() => {}, { pad() {} })";
    let old = || leaf("1.0.0", whole).file("v4.js", "");
    let (new, module) = (|source| leaf("1.0.1", source), "export default 1");
    let dual = json!({ "import": "./a.mjs", "default": "./index.js" });
    for (mid, new, words) in [
        (String::new(), new("throw new Error('no')"), "leaf no longer loads: Error: no"),
        (
            String::new(),
            new("function (").file("a.mjs", "").field("exports", dual),
            "leaf no longer loads",
        ),
        (String::new(), new("process.exit(0)"), "leaf no longer loads: it ends the process"),
        (lazy("require('leaf/v4')"), new(whole), "leaf/v4 no longer loads, and mid@1.0.0 needs"),
        (lazy("require('leaf').pad()"), new("exports.trim = 1"), "leaf does not export `pad`"),
        (lazy("new (require('leaf'))()"), new("exports.pad = 1"), "leaf is no longer a function"),
        (
            lazy("(await import('leaf')).default()"),
            new(module).field("type", "module"),
            "`default` of leaf is no",
        ),
        (String::new(), new(whole).dep("hollow@1.0.0"), "hollow@1.0.0 lacks dist/a.js"),
    ] {
        let hollow = package("hollow@1.0.0").field("exports", "./dist/a.js");
        refused(&World::new(Tool::Bun, untested(&mid, old(), vec![new, hollow])), words);
    }
}

#[test]
fn a_new_release_must_find_what_it_takes_from_its_own_dependencies() {
    let taking =
        |version, name| leaf(version, &format!("exports.later = () => require('kid').{name}"));
    for (new, words) in [
        (taking("1.0.1", "pad()").dep("kid@1"), "kid does not export `pad`, and leaf@1.0.1 needs"),
        (taking("1.0.1", "name"), "kid no longer loads, and leaf@1.0.1 needs"),
    ] {
        let mut story = untested("", taking("1.0.0", "name").dep("kid@1"), vec![new]);
        story.locked.push(package("kid@1.0.0"));
        refused(&World::new(Tool::Bun, story), words);
    }
}

#[test]
fn typescript_that_is_compiled_to_require_cannot_take_a_release_for_import_alone() {
    let new = leaf("1.0.1", "").field("exports", json!({ "import": "./index.js" }));
    let world = World::new(Tool::Bun, untested("", leaf("1.0.0", ""), vec![new]));
    world.project.write("tsconfig.json", "{ \"extends\": \"./config/base\", // shared\n }");
    world.project.write("config/base.json", r#"{ "compilerOptions": { "module": "CommonJS" } }"#);
    world.project.write("a.ts", "import 'leaf'");
    refused(&world, "leaf no longer loads, and a.ts needs that");
}

#[test]
fn a_break_is_seen_in_each_layout_and_another_release_is_tried() {
    for tool in [Tool::Npm, Tool::Pnpm12, Tool::Berry] {
        let with_peer = |release: Package| release.peer("host@1");
        let [old, good] =
            ["1.0.0", "1.0.2"].map(|it| leaf(it, "require('host'); exports.pad = () => 1"));
        let mut story = untested("", with_peer(old), vec![leaf("1.0.1", ""), with_peer(good)]);
        story.locked[0] = story.locked[0].clone().dep("host@1").peer("top@1");
        story.locked[0] = story.locked[0].clone().file("lib/a.js", "require('leaf').pad()");
        story.locked.extend([package("host@1.0.0"), package("top@1.0.0")]);
        story.root = story.root.dep("top@1");
        let run = World::new(tool, story).json(&["fix"], 0);
        assert_eq!(moves(&run), ["leaf 1.0.0 1.0.2 relock"], "{tool:?}");
        assert_eq!(rows(&run["passed_over"], &["gate"]), ["install"], "{tool:?}");
    }
}

#[test]
fn the_projects_own_use_counts_and_no_failing_baseline_excuses_it() {
    let mut story = untested("", leaf("1.0.0", "exports.pad = () => {}"), vec![leaf("1.0.1", "")]);
    story.root = story.root.script("postinstall", "exit 1");
    let world = World::new(Tool::Npm, story);
    world.project.write(
        "src/a.ts",
        "import { pad, type Size } from 'leaf';\nexport const f = (a: Size) => pad(a);",
    );
    let ran = world.run(&["fix", "--allow=failing-baseline"]).exits(1);
    ran.says("leaf does not export `pad`, and src/a.ts needs that");
}

#[test]
fn what_never_loaded_in_node_raises_no_alarm_and_changes_nothing() {
    let command = "require('fs').writeFileSync('mess', ''); process.exit(1)";
    for source in ["window.leaf = 1", command] {
        let mut story =
            untested("require('leaf').pad()", leaf("1.0.0", source), vec![leaf("1.0.1", source)]);
        story.root = story.root.script("test", "test ! -e mess");
        assert_eq!(World::new(Tool::Bun, story).json(&["fix"], 0)["attempts"], 1);
    }
}

#[test]
fn a_new_release_may_adapt_to_its_peer_and_ship_its_typescript() {
    let new = leaf("1.0.1", "exports.later = () => require('host').newer()")
        .file("src/a.ts", "import * as kid from 'kid'; kid()");
    let [old, new] = [leaf("1.0.0", ""), new].map(|it| it.peer("host@1").dep("kid@1"));
    let mut story = untested("", old, vec![new]);
    story.root = story.root.dep("host@1");
    story.locked.extend([package("host@1.0.0"), package("kid@1.0.0")]);
    assert_eq!(World::new(Tool::Bun, story).json(&["fix"], 0)["attempts"], 1);
}

fn days_ago(days: i64) -> String {
    (jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * days)).to_string()
}

fn with_script(id: &str, days: i64) -> Package {
    package(id).script("postinstall", "exit 0").published(&days_ago(days))
}

#[test]
fn a_young_release_that_gains_an_install_script_is_passed_over_or_waits() {
    let story = |later| untested("", package("leaf@1.0.0"), later);
    let world =
        World::new(Tool::Bun, story(vec![with_script("leaf@1.0.1", 29), package("leaf@1.1.0")]));
    assert_eq!(moves(&world.json(&["fix"], 0)), ["leaf 1.0.0 1.1.0 relock"]);

    let world = World::new(Tool::Bun, story(vec![with_script("leaf@1.0.1", 31)]));
    world.run(&["fix"]).exits(0).says("leaf@1.0.1 gains an install script");

    let fix = package("leaf@1.0.1").dep("extra@1.0.0");
    let world = World::new(Tool::Bun, story(vec![fix, with_script("extra@1.0.0", 5)]));
    let run = world.json(&["fix"], 1);
    assert_eq!(remaining(&run), ["leaf risky_release"]);
    let step = format!("lockmend approve {} --allow risky-release", id(&run));
    assert_eq!(rows(&run["remaining"], &["next_step"]), [step]);
    let run = world.json(&["approve", id(&run), "--allow=risky-release"], 0);
    assert_eq!(rows(&run["notices"], &["release", "kind"]), ["extra@1.0.0 install_script"]);
    assert_eq!(run["new_packages"], json!(["extra"]));
    assert_eq!(run["not_vetted"], json!(["licence", "size", "provenance", "publisher"]));
}

#[test]
fn what_the_registry_serves_of_a_release_is_compared() {
    let by = |release: Package, name, licence| {
        release.field("_npmUser", json!({ "name": name })).field("license", licence)
    };
    let new =
        by(package("leaf@1.0.1"), "b", "SSPL-1.0").deprecated("use pad").published(&days_ago(9));
    let world =
        World::new(Tool::Bun, untested("", by(package("leaf@1.0.0"), "a", "MIT"), vec![new]));
    world.registry.intercept(|request, usual| {
        let is_it = request.path == "/leaf";
        usual.map_body(|body| match serde_json::from_slice::<Value>(body) {
            Ok(mut packument) if is_it => {
                let versions = &mut packument["versions"];
                versions["1.0.0"]["dist"]["attestations"] = json!({ "provenance": {} });
                versions["1.0.0"]["dist"]["unpackedSize"] = 500.into();
                versions["1.0.1"]["dist"]["unpackedSize"] = 5000.into();
                packument.to_string().into()
            }
            _ => body.into(),
        })
    });
    world.run(&["fix"]).exits(1).says("leaf@1.0.1 lacks the provenance of earlier releases");
    let run = world.json(&["fix", "--allow=risky-release"], 0);
    let kinds = ["deprecated", "licence", "lost_provenance", "publisher", "size"];
    assert_eq!(
        (rows(&run["notices"], &["kind"]), &run["not_vetted"]),
        (kinds.map(String::from).into(), &Value::Null)
    );
}
