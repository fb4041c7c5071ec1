//! How `scan` ranks findings, and the formats that list every package.

use testkit::{Response, Server, TempProject, Tool, advisory, json, package};

use crate::world::{NOWHERE, Ran, Story, World, rows};

const EPSS: &str =
    "#model_version:v1,score_date:2026-01-01\ncve,epss,percentile\nCVE-2020-1002,4.5e-01,0.9\n";
const KEV: &str = r#"{"count": 1, "vulnerabilities": [{"cveID": "CVE-2020-1002"}]}"#;

/// A project that imports nothing, and depends on a flawed release of each of `names`.
fn flawed(names: &[&str]) -> World {
    let root = package("app@1.0.0");
    let story = Story { root, locked: Vec::new(), later: Vec::new(), advisories: Vec::new() };
    let add = |story: Story, name: &&str| {
        story.with_flawed(name, "1.0.1", package(&format!("{name}@1.0.1")))
    };
    let world = World::new(Tool::Npm, names.iter().fold(story, add));
    world.project.write("index.js", "");
    world
}

#[test]
fn the_source_shows_how_a_dependency_is_used() {
    type Files = &'static [(&'static str, &'static str)];
    const ALIASES: &str =
        r#"{"compilerOptions": {"paths": {"@/*": ["./scripts/*"], "b": ["./node_modules/a"],}}}"#;
    #[rustfmt::skip]
    let table: [(Files, &str, &str); 28] = [
        (&[], "", "not_imported"),
        (&[("src/a.js", "require('a/sub')")], "", "imported"),
        (&[("src/a.svelte", "<script>import A from 'a'</script>")], "", "imported"),
        (&[("src/app.config.ts", "import 'a'")], "", "imported"),
        (&[("pages/test/index.jsx", "import 'a'")], "", "imported"),
        (&[("src/a.ts", "import type { A } from 'a'")], "", "not_imported"),
        (&[("src/a.test.ts", "import 'a'")], "", "tooling"),
        (&[("test/a.js", "require('a')")], "", "tooling"),
        (&[("vite.config.ts", "import 'a'")], "", "tooling"),
        (&[(".eslintrc.json", r#"{"extends": "a"}"#)], "", "tooling"),
        (&[("scripts/b.js", "require('a')")], "", "tooling"),
        (&[("scripts/b.ts", "import 'a'"), ("src/a.ts", "import '../scripts/b.js'")], "", "imported"),
        (&[("scripts/b.ts", "import 'a'"), ("src/a.ts", "import '@/b'"), ("tsconfig.json", ALIASES)], "", "imported"),
        (&[("src/a.ts", "import 'b'"), ("tsconfig.json", ALIASES)], "", "imported"),
        (&[("src/a.ts", "import 'a'"), ("src/a/index.ts", ""), ("jsconfig.json", r#"{"compilerOptions": {"baseUrl": "src"}}"#)], "", "not_imported"),
        (&[("src/a.js", "require(process.argv[2])")], "", "unknown"),
        (&[("src/a.js", "import(`./${process.argv[2]}`)")], "", "unknown"),
        (&[("src/a.js", "// require('a')\nlog('a is not used')")], "", "not_imported"),
        (&[("src/a.js", "app.set('view engine', 'a')")], "", "unknown"),
        (&[("src/a.js", "require('./generated/client')")], "", "unknown"),
        (&[("Dockerfile", "CMD node -r a/init .")], "", "unknown"),
        (&[("angular.json", r#"{"scripts": ["node_modules/a/a.js"]}"#)], "", "unknown"),
        (&[("index.html", "<script src='scripts/b.js'>"), ("scripts/b.js", "import 'a'")], "", "imported"),
        (&[("src/a.js", "import a from 'a'; function (")], "", "unknown"),
        (&[], r#""lint": "CI=1 a --fix""#, "tooling"),
        (&[], r#""start": "a serve""#, "imported"),
        (&[], r#""start": "node -r a/register .""#, "imported"),
        (&[("scripts/b.js", "require('a')")], r#""start": "node scripts/b""#, "imported"),
    ];
    let world = flawed(&["a"]);
    fs_err::remove_file(world.project.path().join("index.js")).unwrap();
    assert_eq!(world.json(&["scan"], 1)["findings"][0]["use"], "unknown");
    world.project.write("index.js", "require('a')");
    assert_eq!(world.json(&["scan"], 1)["findings"][0]["use"], "imported");
    for (files, scripts, expected) in table {
        let project = TempProject::new(&package("app@1.0.0"));
        project.write("index.js", "");
        project.write("package-lock.json", world.project.read("package-lock.json"));
        project.write(
            "package.json",
            format!(r#"{{"dependencies": {{"a": "^1.0.0"}}, "scripts": {{{scripts}}}}}"#),
        );
        for (path, text) in files {
            project.write(path, text);
        }
        let scan = world.json(&["scan", project.path().to_str().unwrap()], 1);
        assert_eq!(scan["findings"][0]["use"], expected, "{files:?} {scripts}");
    }
}

#[test]
fn a_backlog_fits_one_screen_with_what_ships_first() {
    let mut names: Vec<_> = (0..30).map(|it| format!("unused-package-{it}")).collect();
    names.extend(["react-scripts", "next"].map(String::from));
    let world = flawed(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let scripts = r#"{"scripts": {"start": "react-scripts start", "dev": "next dev"},"#;
    world
        .project
        .write("package.json", world.project.read("package.json").replacen('{', scripts, 1));
    let vector =
        json!([{ "type": "CVSS_V3", "score": "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H" }]);
    let worst =
        advisory("GHSA-worst", "react-scripts").since("0").alias("CVE-2020-7").severity("CRITICAL");
    world.advisories.add(&worst.field("severity", vector));

    let screen = world.run(&["scan"]).exits(1).stdout;
    assert!(
        screen.lines().count() < 24 && screen.lines().all(|it| it.chars().count() <= 80),
        "{screen}"
    );
    let words = screen.split_whitespace().collect::<Vec<_>>().join(" ");
    let top =
        "next imported 1/1 high - GHSA-next react-scripts tooling 1/2 critical 9.8 CVE-2020-7";
    assert!(words.contains(&format!("CVSS {top}")) && words.contains("No fix: 1."), "{screen}");
    let all = world.run(&["scan", "--all"]).exits(1).stdout;
    assert!(names.iter().all(|name| all.contains(&format!("GHSA-{name}\n"))), "{all}");

    world.advisories.add(&advisory("MAL-1", &names[9]).since("0"));
    let fixable = world.json(&["scan", "--fixable"], 1);
    assert_eq!(
        rows(&json!([fixable["findings"][0]]), &["advisory", "use"]),
        ["MAL-1 not_imported"]
    );
    assert!(!rows(&fixable["findings"], &["advisory"]).contains(&"GHSA-worst".to_owned()));
}

#[test]
fn the_feeds_rank_from_a_file_or_a_sync_and_are_never_needed() {
    let world = World::new(Tool::Npm, Story::two_fixes());
    let fields = ["package", "via", "fixed_in", "epss", "known_exploited"];
    let first = |flags: &[&str]| {
        rows(&json!([world.json(&[&["scan"], flags].concat(), 1)["findings"][0]]), &fields)
    };
    assert_eq!(first(&[]), ["direct direct 1.0.1 null null"]);
    world.project.write("epss.csv", format!("\u{feff}{}", EPSS.replace('\n', "\r\n")));
    world.project.write("kev.json", KEV);
    assert_eq!(first(&["--epss=epss.csv", "--kev=kev.json"]), ["leaf parent 1.0.2 0.45 true"]);
    world.run(&["scan", "--epss=kev.json"]).refuses("its heading is not");

    let osv = testkit::Osv::start(Story::two_fixes().advisories);
    let gzip = std::process::Command::new("gzip")
        .arg("-c")
        .arg(world.project.path().join("epss.csv"))
        .output();
    let packed = gzip.unwrap().stdout;
    let feeds = Server::start(move |request| match &*request.path {
        "/current" => Response::status(302).header("location", "dated.csv.gz"),
        "/dated.csv.gz" => Response::ok(packed.clone()),
        "/kev" => Response::ok(KEV),
        _ => Response::ok("<html>"),
    });
    let sync = |epss: &str, kev: &str| {
        let mut command =
            world.command(&["advisories", "sync", "--epss-url", epss, "--kev-url", kev]);
        Ran::of(command.env("LOCKMEND_OSV_EXPORT_URL", osv.export_url())).exits(0)
    };
    sync(&format!("{}/current", feeds.url()), &format!("{}/kev", feeds.url()))
        .says("CISA lists 1 flaw");
    let failed = sync(&format!("{}/page", feeds.url()), NOWHERE);
    assert_eq!(failed.stderr.matches("Could not sync").count(), 2, "{failed:?}");
    world.run(&["clean", "--older-than=0"]).exits(0);
    assert_eq!(first(&[]), ["leaf parent 1.0.2 0.45 true"]);
}

#[test]
fn a_bill_of_materials_has_the_graph_and_the_findings() {
    let world = World::new(Tool::Npm, Story::two_fixes());
    let bom = world.run(&["scan", "--format=cyclonedx"]).exits(1).json();
    let [direct, leaf, parent] =
        ["direct", "leaf", "parent"].map(|it| format!("pkg:npm/{it}@1.0.0"));
    assert_eq!(rows(&bom["components"], &["purl"]), [&*direct, &leaf, &parent]);
    let root = &bom["metadata"]["component"]["bom-ref"];
    let graph = bom["dependencies"].as_array().unwrap();
    assert!(graph.contains(&json!({ "ref": root, "dependsOn": [direct, parent] })), "{bom}");
    assert!(graph.contains(&json!({ "ref": parent, "dependsOn": [leaf] })), "{bom}");
    assert_eq!(bom["vulnerabilities"][1]["affects"], json!([{ "ref": leaf }]));

    let report = world.run(&["scan", "--format=gitlab", "--only=leaf"]).exits(1).json();
    let found = &report["vulnerabilities"];
    assert_eq!(rows(found, &["severity", "solution"]), ["Low Upgrade leaf from 1.0.0 to 1.0.2."]);
    assert_eq!(
        rows(&found[0]["identifiers"], &["type", "value"]),
        ["cve CVE-2020-1002", "ghsa GHSA-bbbb"]
    );
    assert_eq!(found[0]["location"]["file"], "package-lock.json");
}
