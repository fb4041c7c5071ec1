//! Choosing and installing the manager. The made-up managers here only say their version.

use std::path::Path;

use npm_tools::{Error, Node};
use testkit::{Package, Registry, Response, Server, Tool, json, package};

use crate::world::{World, passed};

fn manager(id: &str, program: &str) -> Package {
    let source = "#!/usr/bin/env node\nconsole.log(require('../package.json').version)";
    package(id).file(program, source).script("postinstall", "exit 1")
}

fn pnpm(version: &str) -> Package {
    manager(&format!("pnpm@{version}"), "bin/pnpm.cjs")
}

fn world(registry: &Registry, root: &Package, lockfile: &str) -> World {
    let name = if lockfile.contains("__metadata") { "yarn.lock" } else { "pnpm-lock.yaml" };
    world_with(registry, &root.clone().file(name, lockfile))
}

fn world_with(registry: &Registry, root: &Package) -> World {
    let mut world = World::new(Tool::Npm, registry, root);
    // Node alone is on the path, whatever else this machine has.
    let node = std::process::Command::new("node").args(["-p", "process.execPath"]).output();
    let node = String::from_utf8(node.unwrap().stdout).unwrap();
    link(&world, Path::new(node.trim()), "node");
    world.host.environment.insert("PATH".into(), world.host.home.join("bin").display().to_string());
    world
}

fn link(world: &World, target: &Path, name: &str) {
    fs_err::create_dir_all(world.host.home.join("bin")).unwrap();
    fs_err::os::unix::fs::symlink(target, world.host.home.join("bin").join(name)).unwrap();
}

const PNPM_6: &str = "lockfileVersion: '6.0'\n";
const PNPM_9: &str = "lockfileVersion: '9.0'\nimporters:\n  .: {}\n";

#[tokio::test]
async fn the_version_comes_from_the_pin_or_else_from_the_files() {
    let berry = |version| manager(&format!("@yarnpkg/cli-dist@{version}"), "bin/yarn.js");
    let pnpms = ["8.10.2", "8.15.9", "9.15.9", "10.1.0", "10.2.0"].map(pnpm);
    let registry =
        Registry::start(pnpms.into_iter().chain(["3.6.4", "3.8.7", "4.13.0"].map(berry)));
    registry.publish([pnpm("10.3.0").node(">=999")]);
    let app = || package("app@1.0.0");
    let pinned = |pin: &str| app().field("packageManager", pin);
    let yarn_lock = |version| {
        let root = "version: 0.0.0-use.local\n  resolution: \"app@workspace:.\"\n";
        format!("__metadata:\n  version: {version}\n\n\"app@workspace:.\":\n  {root}")
    };
    let checked_in = app().file(".yarnrc.yml", "yarnPath: .yarn/releases/yarn-3.6.4.cjs");

    for (root, lockfile, expected) in [
        (app(), PNPM_6, "8.15.9"),
        (pinned("pnpm@8.10.2+sha512.abc"), PNPM_6, "8.10.2"),
        (pinned("pnpm@10.1.0"), PNPM_6, "8.15.9"),
        (app(), PNPM_9, "9.15.9"),
        (app().file("pnpm-workspace.yaml", "nodeLinker: hoisted"), PNPM_9, "10.2.0"),
        (app().field("engines", json!({ "pnpm": "~10.1" })), PNPM_9, "10.1.0"),
        (app(), &yarn_lock(6), "3.8.7"),
        (checked_in, &yarn_lock(6), "3.6.4"),
        (app(), &yarn_lock(8), "4.13.0"),
    ] {
        let world = world(&registry, &root, lockfile);
        let manager = world.manager().await;
        let asked = format!("{} --version", manager.format().manager());
        assert_eq!(passed(manager.run_command(&world.copy, &asked).await).trim(), expected);
    }
    let too_new = world(&registry, &pinned("pnpm@10.3.0"), PNPM_9).try_manager().await;
    assert!(matches!(too_new, Err(Error::NoManager { .. })));
}

#[tokio::test]
async fn the_manager_is_one_that_can_read_what_the_project_uses() {
    const NPM: &str = r#"{"lockfileVersion": 3, "packages": {"": {}}}"#;
    let npm = |version| manager(&format!("npm@{version}"), "bin/npm-cli.js");
    let registry = Registry::start(["9.15.9", "10.8.0", "10.34.10"].map(pnpm));
    registry.publish(["10.9.11", "11.19.1", "12.2.3"].map(npm));
    let app = || package("app@1.0.0");
    let jsr = "lockfileVersion: '9.0'
importers:
  .:
    dependencies:
      '@a/b':
        specifier: jsr:^1.0.0
        version: '@jsr/a__b@1.0.0'
packages:
  '@jsr/a__b@1.0.0': {}
snapshots:
  '@jsr/a__b@1.0.0': {}
";
    let only_10 = json!({ "packageManager": { "name": "npm", "version": "^10" } });
    for (root, file, lockfile, expected) in [
        (app().dep("@a/b@jsr:^1.0.0"), "pnpm-lock.yaml", jsr, "10.34.10"),
        (app(), "package-lock.json", &NPM.replace('3', "4"), "12.2.3"),
        (app().field("packageManager", "npm@12.2.3"), "npm-shrinkwrap.json", NPM, "11.19.1"),
        (app().field("devEngines", only_10), "package-lock.json", NPM, "10.9.11"),
    ] {
        let world = world_with(&registry, &root.file(file, lockfile));
        assert_eq!(world.manager().await.version().to_string(), expected, "{lockfile}");
    }
}

#[tokio::test]
async fn a_manager_comes_from_the_users_registry_once() {
    let (own, theirs) = (Registry::start([pnpm("8.15.9")]), Registry::start([pnpm("8.15.9")]));
    let root = package("app@1.0.0").file(".npmrc", &format!("registry={}", theirs.url()));
    let mut world = world(&own, &root, PNPM_6);
    tokio::join!(world.manager(), world.manager());
    assert!(theirs.requests().is_empty());

    drop(own);
    world.host.offline = true;
    assert_eq!(world.manager().await.version().to_string(), "8.15.9");
}

#[tokio::test]
async fn a_tarball_that_fails_its_hash_is_not_installed() {
    let honest = Registry::start([pnpm("8.15.9")]);
    let dist = json!({ "tarball": format!("{}pnpm/-/pnpm-8.15.9.tgz", honest.url()), "integrity": "sha512-AAAA" });
    let packument = json!({ "versions": { "8.15.9": { "dist": dist } } });
    let tampered = Server::start(move |_| Response::json(&packument));
    let mut world = world(&honest, &package("app@1.0.0"), PNPM_6);
    world.host.registry = Some(tampered.url().parse().unwrap());

    assert!(matches!(world.try_manager().await, Err(Error::BadDownload { .. })));
    assert_eq!(fs_err::read_dir(world.host.cache.join("managers-v1")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_mirror_that_serves_only_shasum_is_checked_by_that() {
    for is_honest in [true, false] {
        let mirror = Registry::start([pnpm("8.15.9")]);
        mirror.intercept(move |request, usual| {
            usual.map_body(|body| match (request.path.contains("/-/"), is_honest) {
                (true, true) => body.to_vec(),
                (true, false) => [body, b"\0"].concat(),
                (false, _) => String::from_utf8_lossy(body).replace("integrity", "x").into(),
            })
        });
        let manager = world(&mirror, &package("app@1.0.0"), PNPM_6).try_manager().await;
        assert_eq!(manager.is_ok(), is_honest);
    }
}

#[tokio::test]
async fn the_manager_on_the_path_is_used_if_it_fits_and_is_no_shim() {
    let registry = Registry::start([pnpm("8.15.9")]);
    for (installed, expected) in
        [("pnpm@8.1.0", "8.1.0"), ("pnpm@9.0.0", "8.15.9"), ("corepack@8.1.0", "8.15.9")]
    {
        let world = world(&registry, &package("app@1.0.0"), PNPM_6);
        let package = testkit::TempProject::new(&manager(installed, "bin/pnpm.cjs"));
        let program = package.path().join("bin/pnpm.cjs");
        let mode = std::os::unix::fs::PermissionsExt::from_mode(0o755);
        fs_err::set_permissions(&program, mode).unwrap();
        link(&world, &program, "pnpm");
        assert_eq!(world.manager().await.version().to_string(), expected);
    }
}

#[tokio::test]
async fn a_missing_node_is_named() {
    let mut world = world(&Registry::start([]), &package("app@1.0.0"), PNPM_6);
    world.host.environment.remove("PATH");
    assert!(matches!(Node::find(&world.host).await, Err(Error::NoNode)));
}
