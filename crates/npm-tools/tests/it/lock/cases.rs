//! Smaller projects, for what the scenario cannot hold.

use npm_tools::{LockError, Refusal};
use testkit::{Package, TempProject, Tool, json, package};

use super::Bench;
use super::plan::Step::{Edge, Override, Range};
use crate::world::for_managers;

fn packages<const N: usize>(ids: [&str; N]) -> Vec<Package> {
    ids.map(package).into()
}

/// `top@1.0.0` asks for `leaf@^1.0.0`, of which two more releases come later.
fn small(tool: Tool, project: TempProject) -> Bench {
    let early = vec![package("top@1.0.0").dep("leaf@^1.0.0"), package("leaf@1.0.0")];
    Bench::new(tool, project, early, packages(["leaf@1.0.1", "leaf@1.0.2"]))
}

fn app() -> Package {
    package("app@1.0.0").dep("top@^1.0.0")
}

const LEAF: super::Step = Edge("top@1.0.0", "leaf", "leaf@1.0.1");

#[tokio::test]
async fn a_shrinkwrap_with_a_byte_order_mark_and_no_addresses_stays_one() {
    let project = TempProject::new(&app());
    project.write(".npmrc", "omit-lockfile-registry-resolved=true");
    let bench = small(Tool::Npm, project);
    let old = format!("\u{feff}{}", bench.project.read("package-lock.json"));
    fs_err::remove_file(bench.project.path().join("package-lock.json")).unwrap();
    bench.project.write("npm-shrinkwrap.json", &old);

    assert_eq!(Vec::from_iter(bench.write(&[LEAF]).await.unwrap()), ["npm-shrinkwrap.json"]);
    let new = bench.project.read("npm-shrinkwrap.json");
    let differing = old.lines().zip(new.lines()).filter(|(old, new)| old != new);
    assert_eq!((differing.count(), new.lines().count()), (2, old.lines().count()), "{new}");
}

#[tokio::test]
async fn what_another_version_of_the_manager_wrote_is_not_brought_up_to_date() {
    let settings = "settings:\n  autoInstallPeers: true\n  excludeLinksFromLockfile: false\n\n";
    for (tool, edits) in [
        (Tool::Pnpm12, [(settings, ""), ("importers:\n\n", "importers:\n")]),
        (
            Tool::Npm,
            [
                (r#""top": "^1.0.0""#, r#""top": "1.0.0""#),
                ("node_modules/leaf", "node_modules/top/node_modules/leaf"),
            ],
        ),
    ] {
        let bench = small(tool, TempProject::new(&app()));
        for (from, to) in edits {
            assert!(bench.project.read(tool.lockfile()).contains(from), "{from}");
            bench.edit(tool.lockfile(), |text| text.replace(from, to));
        }
        super::judge::lock_unchanged(&bench.tools().await, bench.project.path()).await.unwrap();
    }
}

#[tokio::test]
async fn npm_lists_what_a_new_release_bundles() {
    let bench = small(Tool::Npm, TempProject::new(&app().dep("leaf@^1.0.0")));
    bench.registry.publish([package("top@1.0.1").bundle(&package("leaf@1.0.0"))]);
    let tools = bench.tools().await;
    let plan = tools.plan(&[Edge("", "top", "top@1.0.1")]).await;
    tools.locker().write(bench.project.path(), &plan).await.unwrap();
    let mut nodes = bench.read().graph.nodes.into_keys();
    assert!(nodes.any(|id| matches!(id, npm_graph::NodeId::Bundled { .. })));
}

#[tokio::test]
async fn a_committed_loader_and_cache_follow_the_lockfile() {
    let project = TempProject::new(&app());
    project.write(".yarnrc.yml", "enableGlobalCache: false\n");
    let bench = small(Tool::Berry, project);
    bench.machine.install_frozen(bench.project.path());
    let paths = bench.write(&[LEAF]).await.unwrap();
    let starts =
        [".pnp.cjs", ".yarn/cache/leaf-npm-1.0.0", ".yarn/cache/leaf-npm-1.0.1", "yarn.lock"];
    assert_eq!(paths.len(), starts.len(), "{paths:?}");
    assert!(paths.iter().zip(starts).all(|(path, start)| path.starts_with(start)), "{paths:?}");
    bench.machine.run(bench.project.path(), &["install", "--immutable", "--immutable-cache"]);
}

#[tokio::test]
async fn a_peer_conflict_is_the_managers_refusal() {
    let early = vec![package("top@1.0.0").peer("host@^1.0.0"), package("host@1.0.0")];
    let project = TempProject::new(&app().dep("host@^1.0.0"));
    let bench = Bench::new(Tool::Npm, project, early, packages(["host@2.0.0"]));
    let steps = [
        Range("", "host", "^2.0.0"),
        Edge("", "host", "host@2.0.0"),
        Edge("top@1.0.0", "host", "host@2.0.0"),
    ];
    let Err(LockError::Refused(refusal)) = bench.write(&steps).await else { panic!("no refusal") };
    assert!(refusal.log().unwrap().contains("ERESOLVE"), "{refusal:?}");
}

#[tokio::test]
async fn a_registry_that_is_gone_is_a_fault() {
    let bench = small(Tool::Bun, TempProject::new(&app()));
    let tools = bench.tools().await;
    let plan = tools.plan(&[LEAF]).await;
    fs_err::remove_dir_all(bench.machine.scratch("cache")).unwrap();
    drop(bench.registry);
    let result = tools.locker().write(bench.project.path(), &plan).await;
    assert!(matches!(result, Err(LockError::Fault(_))), "{result:?}");
}

/// Overrides `leaf` under one of two versions of `top`, in a project that has `existing` ones.
async fn override_one_parent(tool: Tool, root: Package) -> Result<Bench, LockError> {
    let mut early = packages(["leaf@1.0.0", "leaf@2.0.0"]);
    early.push(package("top@1.0.0").dep("leaf@1.0.0"));
    early.push(package("top@2.0.0").dep("leaf@2.0.0"));
    early.push(package("other@1.0.0").dep("top@^2.0.0"));
    let project = TempProject::new(&root.dep("other@^1.0.0"));
    let bench = Bench::new(tool, project, early, packages(["leaf@1.0.1", "leaf@1.0.2"]));
    let kept = bench.read().overrides;
    bench.write(&[Override("top@1.0.0", "leaf", "^1.0.1"), LEAF]).await?;
    assert_eq!(bench.read().overrides[..kept.len()], kept);
    bench.assert_stable(true);
    Ok(bench)
}

#[tokio::test]
async fn an_override_spares_the_other_versions_of_its_parent() {
    let nested = json!({ "other": { "top": "^2.0.0" } });
    for (tool, root) in [
        (Tool::Npm, app().field("overrides", json!({ "absent": "1.0.0" }))),
        (Tool::Pnpm12, app()),
        (Tool::Berry, app().field("resolutions", json!({ "other/top": "^2.0.0" }))),
        (Tool::Bun, app().field("overrides", nested)),
    ] {
        override_one_parent(tool, root).await.unwrap().assert_installs();
    }
}

#[tokio::test]
async fn an_override_that_would_reach_other_copies_is_refused() {
    for tool in [Tool::Yarn1, Tool::Bun] {
        let error = override_one_parent(tool, app()).await.err().unwrap();
        assert!(matches!(error, LockError::Refused(Refusal::Unscopable { .. })), "{error:?}");
    }
}

#[tokio::test]
async fn bun_overrides_every_copy_where_that_moves_no_other() {
    let mut early = packages(["leaf@1.0.0"]);
    early.push(package("top@1.0.0").dep("leaf@1.0.0"));
    early.push(package("other@1.0.0").dep("leaf@^1.0.0"));
    let project = TempProject::new(&app().dep("other@^1.0.0"));
    let bench = Bench::new(Tool::Bun, project, early, packages(["leaf@1.0.1", "leaf@1.0.2"]));
    let other = Edge("other@1.0.0", "leaf", "leaf@1.0.1");
    bench.write(&[Override("top@1.0.0", "leaf", "^1.0.1"), LEAF, other]).await.unwrap();
    bench.assert_stable(true);
}

#[tokio::test]
async fn pnpm_8_is_kept_from_moving_an_optional_dependency() {
    let early = vec![
        package("leaf@1.0.0"),
        package("top@1.0.0").optional("leaf@^1.0.0").dep("middle@1.0.0"),
        package("middle@1.0.0").dep("deep@1.0.0"),
        package("deep@1.0.0").dep("leaf@^1.0.0"),
        package("other@1.0.0").dep("leaf@^1.0.0"),
    ];
    let project = TempProject::new(&app().dep("other@^1.0.0"));
    let bench = Bench::new(Tool::Pnpm8, project, early, packages(["leaf@1.0.1"]));
    bench.write(&[Edge("other@1.0.0", "leaf", "leaf@1.0.1")]).await.unwrap();
}

for_managers!(pruning_an_override_moves_nothing);
async fn pruning_an_override_moves_nothing(tool: Tool) {
    let pin = json!({ "leaf": "1.0.0" });
    let project = TempProject::new(&match tool {
        Tool::Npm | Tool::Npm12 => app().field("overrides", json!({ "top": pin })),
        Tool::Pnpm8 | Tool::Pnpm9 | Tool::Pnpm10 => {
            app().field("pnpm", json!({ "overrides": pin }))
        }
        Tool::Pnpm12 => app().file("pnpm-workspace.yaml", "overrides:\n  leaf: 1.0.0\n"),
        Tool::Yarn1 | Tool::Berry => app().field("resolutions", pin),
        Tool::Bun => app().field("overrides", pin),
    });
    let bench = small(tool, project);
    let holder = super::scenario::added_override(tool).0;
    assert!(bench.prune().await.contains(holder));
    assert!(!bench.project.read(holder).contains("leaf"));
    bench.assert_stable(true);
}
