//! Locking releases that the manager's own cooldown would keep out.

use testkit::{TempProject, Tool, package};

use super::Bench;
use super::plan::Step::{Edge, Range};
use crate::cooldown::young;
use crate::world::{for_managers, passed};

const WORKSPACE: &str = "pnpm-workspace.yaml";

fn bench(tool: Tool, file: &str, settings: &str) -> Bench {
    let project = TempProject::new(&package("app@1.0.0").dep("leaf@1.0.0"));
    if !settings.is_empty() {
        project.write(file, settings);
    }
    let leaf = young("leaf@1.0.1").dep("@s/fresh@^1.0.0").dep("ripe@^1.0.0");
    let late = vec![leaf, young("@s/fresh@1.0.0"), package("ripe@1.0.0")];
    Bench::new(tool, project, vec![package("leaf@1.0.0")], late)
}

/// Moves to the young `leaf`, has lockmend install the result, and returns the changed paths.
async fn take_young(bench: &Bench, waives_cooldown: bool) -> Vec<String> {
    let tools = bench.tools_with(|host| host.waives_cooldown = waives_cooldown).await;
    let steps = [
        Range("", "leaf", "1.0.1"),
        Edge("", "leaf", "leaf@1.0.1"),
        Edge("leaf@1.0.1", "@s/fresh", "@s/fresh@1.0.0"),
        Edge("leaf@1.0.1", "ripe", "ripe@1.0.0"),
    ];
    let blueprint = tools.plan(&steps).await;
    let paths = tools.locker().write(bench.project.path(), &blueprint).await.unwrap();
    bench.assert_locks(&blueprint.graph);
    passed(tools.manager.download(bench.project.path()).await);
    drop(fs_err::remove_dir_all(bench.project.path().join("node_modules")));
    paths.into_iter().collect()
}

for_managers!(a_waiver_takes_them: npm Npm, pnpm10 Pnpm10, berry Berry, bun Bun);
async fn a_waiver_takes_them(tool: Tool) {
    let (file, settings) = match tool {
        Tool::Npm => (".npmrc", "min-release-age=7\n"),
        Tool::Pnpm10 => (WORKSPACE, "minimumReleaseAge: 10000\n"),
        Tool::Berry => (".yarnrc.yml", "npmMinimalAgeGate: 1w\n"),
        _ => ("bunfig.toml", "[install]\nminimumReleaseAge = 600000\n"),
    };
    let bench = bench(tool, file, settings);
    // Berry gives a scope that has its own registry its own cooldown.
    let url = bench.registry.url();
    let npmrc = fs_err::read_to_string(bench.machine.home().join(".npmrc")).unwrap();
    bench.machine.write(".npmrc", format!("{npmrc}@s:registry={url}\n"));
    assert_eq!(take_young(&bench, true).await.len(), 2);
    assert_eq!(bench.project.read(file), settings);
    bench.assert_installs();
}

#[tokio::test]
async fn pnpm_12_is_told_of_each_that_it_would_reject() {
    const LISTED: &str =
        "minimumReleaseAge: 600\nminimumReleaseAgeExclude:\n  - leaf@0.9.0 # why\n";
    let fresh = "  - '@s/fresh@1.0.0'\n";
    for (settings, expected) in [
        ("", format!("minimumReleaseAgeExclude:\n{fresh}  - leaf@1.0.1\n")),
        (LISTED, LISTED.replace("leaf@0.9.0", "'leaf@0.9.0 || 1.0.1'") + fresh),
        ("minimumReleaseAge: 60\n", "minimumReleaseAge: 60\n".to_owned()),
        ("trustLockfile: true\n", "trustLockfile: true\n".to_owned()),
    ] {
        let bench = bench(Tool::Pnpm12, WORKSPACE, settings);
        let paths = take_young(&bench, true).await;
        assert_eq!(bench.project.read(WORKSPACE), expected);
        assert_eq!(paths.contains(&WORKSPACE.to_owned()), expected != settings);
        bench.assert_installs();
    }
}

#[tokio::test]
async fn a_shorter_cooldown_of_the_users_own_counts() {
    let bench = bench(Tool::Pnpm12, WORKSPACE, "");
    bench.machine.write(".config/pnpm/config.yaml", "minimumReleaseAge: 60\n");
    assert_eq!(take_young(&bench, false).await, ["package.json", "pnpm-lock.yaml"]);
    bench.assert_installs();
}
