//! The commands, as a platform team types them.

use serde_json::{Value, json};
use testkit::{CrateRegistry, TempProject, advisory, krate};

use crate::worker::Worker;
use crate::world::{KEY, Ran, World, eventually, read};

/// It is in every lockfile, snapshot and patch.
const SOURCE: &str = "sha512-";

fn standings(lines: &[Value]) -> Vec<Value> {
    lines.iter().map(|line| json!([line["state"], line["reason"]])).collect()
}

#[test]
fn a_review_is_answered_by_a_signal_and_another_worker_goes_on() {
    let world = World::new();
    let [approved, rejected] = ["a", "b"].map(|name| world.project(name, &["leaf0", "old"]));
    // Only the projects say where their packages are, so a worker needs a checkout of its own.
    let npmrc = format!("registry={}\n", world.registry.url());
    for project in [&approved, &rejected] {
        project.write(".npmrc", &npmrc);
        project.commit();
    }
    let empty = testkit::Registry::start([]);
    world.machine.write(".npmrc", format!("registry={}\n", empty.url()));
    let [a, b] = [&approved, &rejected].map(|it| format!("file://{}", it.path().display()));
    world.list(&format!("\u{feff}# Two services\r\n{a}\r\n\r\n{b}\r\n{a}\r\n"));

    let first = Worker::start(&world, "first");
    let paused = world.run("submit june list --wait --format json").exits(1).repositories();
    assert_eq!(standings(&paused), vec![json!(["awaiting_human_review", "findings_remain"]); 2]);
    first.stop();
    let [run_a, run_b] = [&a, &b].map(|url| {
        let line = paused.iter().find(|line| line["repository"] == **url).unwrap();
        (line["run"].as_str().unwrap(), line["token"].as_str().unwrap())
    });
    world.run(&format!("status --run {} --save saved", run_a.0)).exits(1);
    let file = |name| world.saved(&run_a.0.into(), name);
    assert!(read(file("handoff.md")).contains("--allow major"));

    // An open workflow is not started twice, and one that was ended takes its run up again.
    world.temporal.run(&["workflow", "terminate", "--workflow-id", &format!("lockmend/june/{b}")]);
    world.run(&format!("reject {}", run_b.0)).refuses("no open workflow");
    let again = world.run("submit june list --format json").exits(0).json();
    assert_eq!(again, json!({ "schema": 1, "started": 1, "already_submitted": 1 }));

    // An answer waits in Temporal while there is no worker, and only the first one counts.
    world.run(&format!("approve {} --token {}", run_a.0, run_b.1)).refuses("stale_token");
    world.run(&format!("approve {} --token {} --allow major", run_a.0, run_a.1)).exits(0);
    world.run(&format!("reject {}", run_a.0)).exits(0);
    let _second = Worker::start(&world, "second");
    let ended = world.run(&format!("reject {} --wait --format json", run_b.0)).exits(0);
    assert_eq!(standings(&ended.repositories()), [json!(["failed_unrecoverable", "rejected"])]);
    let status = eventually("the approved run completes", || {
        let status = world.run("status june --save saved").exits(3).stdout;
        status.ends_with("\n1 completed, 1 failed.\n").then_some(status)
    });
    assert!(status.contains(&format!("{}  2 fixed\n", run_a.0)), "{status}");
    assert!(file("report.md").exists() && !file("handoff.md").exists());
    approved.git(&["apply", file("patch.diff").to_str().unwrap()]);
    assert!(approved.read("package.json").contains(r#""old": "2.0.0""#));
    assert_eq!(world.postgres.query("SELECT count(*) FROM runs"), "2");
    assert!(empty.requests().is_empty());

    let history =
        world.ask_temporal(&["workflow", "show", "--workflow-id", &format!("lockmend/june/{a}")]);
    let payloads = payloads_in(&history);
    assert!(payloads.contains(run_a.0) && payloads.contains("approve"), "{payloads}");
    assert!([SOURCE, "leaf0", KEY, run_a.1].iter().all(|it| !payloads.contains(it)), "{payloads}");
    let stored = world.postgres.query(
        "SELECT runs::text FROM runs UNION ALL SELECT checkpoints::text FROM checkpoints \
         UNION ALL SELECT encode(content, 'escape') FROM blobs \
         UNION ALL SELECT encode(value, 'escape') FROM memos",
    );
    assert!(stored.contains(SOURCE) && !stored.contains(KEY));
}

/// A history as text, with its payloads decoded.
fn payloads_in(history: &Value) -> String {
    use base64::Engine as _;

    match history {
        Value::Object(fields) => fields.values().map(payloads_in).collect(),
        Value::Array(items) => items.iter().map(payloads_in).collect(),
        Value::String(text) => {
            let decoded = base64::engine::general_purpose::STANDARD.decode(text);
            format!("{text} {} ", String::from_utf8_lossy(&decoded.unwrap_or_default()))
        }
        _ => String::new(),
    }
}

#[test]
fn bad_input_is_refused_and_one_repositorys_failure_stops_no_other() {
    let world = World::new();
    let with =
        |name, value, line: &str| Ran::from(world.command().env(name, value).args(line.split(' ')));
    world.list("fine\nhttps://someone:hunter2@127.0.0.1/app\n");
    assert!(!world.run("submit june list").refuses("line 2").stderr.contains("hunter2"));
    world.run("submit ju'ne list").refuses("lowercase letters");
    world.run("status june").refuses("no workflow of the campaign");
    with("LOCKMEND_FLEET_KEY", "abc", "status june").refuses("64 hex digits");

    let (clean, flawed) = (world.project("clean", &["sound"]), world.project("flawed", &["leaf0"]));
    // A project can name a variable in its settings. The worker's own must have no value there.
    let authority = world.registry.url().replace("http:", "");
    flawed.write(".npmrc", format!("{authority}:_authToken=${{LOCKMEND_FLEET_KEY?}}\n"));
    fs_err::create_dir(world.machine.scratch("empty")).unwrap();
    let [clean_at, flawed_at] = [&clean, &flawed].map(|it| it.path().to_str().unwrap());
    world.list(&format!("empty\nmissing\n{clean_at}\n{flawed_at}\n"));
    let worker = Worker::start(&world, "worker");
    let lines = world
        .run("submit june list --only leaf0,sound --wait --format json")
        .exits(3)
        .repositories();
    let line = |name| lines.iter().find(|it| it["repository"].as_str().unwrap().ends_with(name));
    assert_eq!(
        standings(&["empty", "missing", "clean", "flawed"].map(|name| line(name).unwrap().clone())),
        [
            json!(["stopped", "bad_repository"]),
            json!(["stopped", "bad_repository"]),
            json!(["nothing_to_fix", null]),
            json!(["completed", null]),
        ]
    );
    let requests = world.registry.requests();
    assert!(
        requests.iter().all(|it| !it.header("authorization").unwrap_or_default().contains(KEY))
    );

    // A name need not be in every repository, but one that is in none must not pass for clean.
    world.list(&format!("{clean_at}\n{flawed_at}\n"));
    world.run("submit july list --only sound --wait").exits(0);
    world.run("submit august list --only sound,lief0 --wait").refuses("`lief0` is neither");

    // Neither what is ignored nor what could not be checked passes for clean.
    let advisory = &line("flawed").unwrap()["fixed"][0];
    flawed.write("lockmend.toml", format!("[[ignore]]\nid = {advisory}\nreason = 'unused'\n"));
    let [mut manifest, mut lockfile] = ["package.json", "package-lock.json"]
        .map(|file| serde_json::from_str::<Value>(&clean.read(file)).unwrap());
    manifest["dependencies"]["local"] = "file:local.tgz".into();
    lockfile["packages"][""]["dependencies"] = manifest["dependencies"].clone();
    lockfile["packages"]["node_modules/local"] =
        json!({ "version": "1.0.0", "resolved": "file:local.tgz" });
    clean.write("package.json", manifest.to_string());
    clean.write("package-lock.json", lockfile.to_string());
    let lines =
        world.run("submit autumn list --only leaf0 --wait --format json").exits(0).repositories();
    let of = |at| lines.iter().find(|it| it["repository"] == at).unwrap();
    assert_eq!(of(clean_at)["not_checked"], 1);
    assert_eq!(of(flawed_at)["state"], "ignored");
    assert_eq!(of(flawed_at)["ignored"], json!([{ "advisory": advisory, "reason": "unused" }]));
    assert_eq!(world.postgres.query("SELECT count(*) FROM runs"), "1");

    let advisories = world.advisories.path().display();
    world
        .run(&format!("worker --state-dir worker --advisories {advisories}"))
        .refuses("another worker");
    worker.stop();
    let status = with("LOCKMEND_FLEET_KEY", &"f".repeat(64), "status june").exits(3).stdout;
    assert!(status.contains("does not verify") && !status.contains("completed"), "{status}");
}

#[test]
fn a_campaign_opens_a_pull_request_that_another_worker_updates_and_its_runs_are_removed() {
    let world = World::new();
    let project = world.project("shop", &["leaf0", "old"]);
    let github = testkit::GitHub::hosting(&project);
    world.list(&github.remote());
    let worker = |name| {
        Worker::start_with(&world, name, |command| {
            command.args(["--github-url", &github.url()]).env("GH_TOKEN", testkit::GitHub::TOKEN)
        })
    };
    world.run("submit june list --branch fixes").refuses("would be lost");

    let first = worker("first");
    let paused = world
        .run("submit june list --branch fixes --pr --wait --format json")
        .exits(1)
        .repositories();
    assert_eq!(paused[0]["pull_request"], github.pulls()[0]["html_url"]);
    first.stop();
    assert_eq!(world.run("clean --older-than 0 --format json").exits(0).json()["runs"], 0);

    // The run's commit is no longer the tip, and the next worker has no clone.
    project.write("news", "");
    project.commit();
    project.git(&["push", "origin", "main"]);
    let _second = worker("second");
    let approve = format!(
        "approve {} --allow major --wait --format json",
        paused[0]["run"].as_str().unwrap()
    );
    assert_eq!(
        world.run(&approve).exits(0).repositories()[0]["pull_request"],
        paused[0]["pull_request"]
    );
    assert_eq!(github.pulls().len(), 1);
    project.git(&["fetch", "origin"]);
    assert!(project.git(&["show", "origin/fixes:package.json"]).contains(r#""old": "2.0.0""#));

    assert_eq!(world.run("clean --format json").exits(0).json()["runs"], 0);
    assert_eq!(world.run("clean --older-than 0 --format json").exits(0).json()["runs"], 1);
    assert_eq!(world.postgres.query("SELECT count(*) FROM runs"), "0");
    eventually("Temporal has dropped the workflow", || {
        world.run("status june").stderr.contains("no workflow").then_some(())
    });
}

#[test]
fn a_worker_fixes_a_cargo_workspace() {
    let (mut world, crates) = (World::new(), CrateRegistry::start([krate("leaf@1.0.0")], None));
    world.machine = world.machine.with_cargo(&crates.as_mirror());
    let manifest = "[package]\nname = \"app\"\nedition = \"2021\"\n[dependencies]\nleaf = \"1\"";
    let project = TempProject::of_files([("Cargo.toml", manifest), ("src/lib.rs", "")]);
    world.machine.cargo(project.path(), &["generate-lockfile"]);
    project.commit();
    crates.publish([krate("leaf@1.0.1")]);
    world.advisories.add(&advisory("RUSTSEC-leaf", "leaf").on_crate().fixed("1.0.1"));
    world.list(&format!("file://{}", project.path().display()));

    let _worker = Worker::start(&world, "only");
    let ended = world.run("submit rust list --wait --format json").exits(0).repositories();
    assert_eq!(standings(&ended), [json!(["completed", null])]);
}
