//! Installing and running scripts with each real manager.

use npm_tools::{Error, Fault, Invocation};
use testkit::{Package, Registry, Response, Server, Tool, json, package};
use walkdir::WalkDir;

use crate::world::{TOKEN, World, for_managers, passed};

/// Its install script rewrites its own code, which must not reach the shared cache.
fn native() -> Package {
    package("@acme/native@1.0.0")
        .file("index.js", "exports.builds = 0;\n")
        .file("build.js", "require('fs').appendFileSync('index.js', 'exports.builds++;\\n')")
        .script("postinstall", "node build.js")
}

/// Lets `@acme/native` build, in each manager's own way.
fn allow_builds(tool: Tool, world: &World) {
    match tool {
        Tool::Pnpm10 | Tool::Pnpm12 => {
            world.project.write("pnpm-workspace.yaml", "allowBuilds:\n  '@acme/native': true\n");
        }
        Tool::Berry => world.project.write(".yarnrc.yml", "enableScripts: true\n"),
        _ => {}
    }
}

for_managers!(installs_builds_and_tests_from_a_private_registry);
async fn installs_builds_and_tests_from_a_private_registry(tool: Tool) {
    let leaf = package("leaf@1.0.0").bin("leaf", "console.log('leaf ran')");
    let registry = Registry::start([native(), leaf]).demanding(TOKEN);
    let app = package("app@1.0.0")
        .dep("@acme/native@1.0.0")
        .dev("leaf@^1.0.0")
        .field("trustedDependencies", ["@acme/native"])
        .file(
            "show.js",
            "console.log(`${require('@acme/native').builds} builds, CI=${process.env.CI}`)",
        )
        .script("postinstall", "echo ran >> root.txt")
        .script("show", "node show.js")
        .script("test", &format!("{} run show", tool.command()))
        .script("fail", "echo ECONNREFUSED ENOSPC && exit 3");
    let world = World::new(tool, &registry, &app);
    allow_builds(tool, &world);
    world.machine.lock(world.project.path());
    let (manager, copy) = (world.manager().await, &world.copy);

    passed(manager.install(copy).await);
    assert_eq!(world.in_copy("root.txt"), "ran\n");
    // A second probe starts from the first one's tree, and from the same cache.
    passed(manager.install(copy).await);
    assert_eq!(world.in_copy(tool.lockfile()), world.project.read(tool.lockfile()));

    let log = passed(manager.run_script(copy, "test").await);
    assert!(log.contains("1 builds, CI=true"), "{log}");
    assert!(passed(manager.run_command(copy, "leaf | tr a-z A-Z").await).contains("LEAF RAN"));
    assert!(!manager.run_script(copy, "fail").await.unwrap().passed());
    assert!(matches!(manager.run_script(copy, "--help").await, Err(Error::NoScript(_))));

    let files = [copy, &world.host.cache].into_iter().flat_map(WalkDir::new).flatten();
    for file in files.filter(|file| file.file_type().is_file()) {
        let bytes = fs_err::read(file.path()).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains(TOKEN), "{}", file.path().display());
    }
}

for_managers!(a_fault_of_the_surroundings_is_no_failed_step);
async fn a_fault_of_the_surroundings_is_no_failed_step(tool: Tool) {
    let registry = Registry::start([package("leaf@1.0.0")]);
    let mut world = World::locked(tool, &registry, &package("app@1.0.0").dep("leaf@1.0.0"));
    let fault = async |world: &World| match world.manager().await.download(&world.copy).await {
        Err(Error::Environment { fault, .. }) => fault,
        other => panic!("{other:?}"),
    };

    let manager = world.manager().await;
    let impossible = json!({ "name": "app", "dependencies": { "leaf": "9.0.0" } });
    fs_err::write(world.copy.join("package.json"), impossible.to_string()).unwrap();
    assert!(!manager.invoke(&world.copy, &Invocation::lock()).await.unwrap().passed());

    let registry = registry.demanding(TOKEN);
    assert_eq!(fault(&world).await, Fault::Unauthorized);
    drop(registry);
    assert_eq!(fault(&world).await, Fault::Unreachable);
    world.host.offline = true;
    assert_eq!(fault(&world).await, Fault::Offline);
}

for_managers!(a_failing_registry_is_no_failed_step);
async fn a_failing_registry_is_no_failed_step(tool: Tool) {
    let registry = Registry::start([package("leaf@1.0.0")]);
    let mut world = World::locked(tool, &registry, &package("app@1.0.0").dep("leaf@1.0.0"));
    let broken = Server::start(|_| Response::status(503));
    world.host.registry = Some(broken.url().parse().unwrap());
    let manager = world.manager().await;
    let more = json!({ "name": "app", "dependencies": { "other": "1.0.0" } });
    fs_err::write(world.copy.join("package.json"), more.to_string()).unwrap();

    let ran = manager.invoke(&world.copy, &Invocation::lock()).await;
    assert!(matches!(ran, Err(Error::Environment { fault: Fault::Unreachable, .. })), "{ran:?}");
}

for_managers!(a_warm_cache_serves_a_workspace_offline);
async fn a_warm_cache_serves_a_workspace_offline(tool: Tool) {
    let registry = Registry::start([package("leaf@1.0.0")]);
    let app = package("app@1.0.0").field("private", true).field("workspaces", ["packages/*"]);
    let member =
        package("member@1.0.0").dep("leaf@1.0.0").script("postinstall", "node . > ran.txt");
    let mut world = World::new(tool, &registry, &app);
    world.project = world.project.member("packages/a", &member);
    world.project.write("pnpm-workspace.yaml", "packages:\n  - packages/*\n");
    world.machine.lock(world.project.path());
    passed(world.manager().await.download(&world.copy).await);

    drop(registry);
    world.host.offline = true;
    passed(world.manager().await.install(&world.copy).await);
    assert!(world.copy.join("packages/a/ran.txt").exists());
}

for_managers!(a_scope_takes_its_token_from_a_variable);
async fn a_scope_takes_its_token_from_a_variable(tool: Tool) {
    let public = Registry::start([package("leaf@1.0.0")]);
    let private = Registry::start([package("@acme/top@1.0.0").dep("leaf@1.0.0")]).demanding(TOKEN);
    let app = package("app@1.0.0").dep("@acme/top@1.0.0").script("test", "node . && env");
    let mut world = World::new(tool, &public, &app);
    let configure = |world: &World, token: &str| {
        let (url, auth) = (private.url(), private.npmrc_auth().replace(TOKEN, token));
        world.project.write(".npmrc", format!("@acme:registry={url}\n{auth}"));
        let scope = format!("npmRegistryServer: {url}\n    npmAuthToken: \"{token}\"");
        world.project.write(".yarnrc.yml", format!("npmScopes:\n  acme:\n    {scope}\n"));
    };
    configure(&world, TOKEN);
    world.machine.lock(world.project.path());
    configure(&world, "${ACME_AUTH}");
    world.host.environment.insert("ACME_AUTH".into(), TOKEN.into());
    if matches!(tool, Tool::Pnpm10 | Tool::Pnpm12) {
        // These expand no variable in a project's file unless the user says so.
        world.host.environment.insert("PNPM_CONFIG_NPMRC_AUTH_FILE".into(), ".npmrc".into());
    }

    let manager = world.manager().await;
    passed(manager.install(&world.copy).await);
    let log = passed(manager.run_script(&world.copy, "test").await);
    assert!(log.contains("ACME_AUTH=\n") && !log.contains("[redacted]"), "{log}");
    assert!(public.requests().iter().all(|request| request.header("authorization").is_none()));
}

#[tokio::test]
async fn a_tree_without_install_scripts_starts_no_second_process() {
    let registry = Registry::start([package("leaf@1.0.0").script("prepare", "exit 1")]);
    let world = World::locked(Tool::Npm, &registry, &package("app@1.0.0").dep("leaf@1.0.0"));
    let manager = world.manager().await;
    passed(manager.download(&world.copy).await);
    assert_eq!(manager.build(&world.copy).await.unwrap(), None);
}

for_managers!(the_roots_prepare_script_is_part_of_the_install);
async fn the_roots_prepare_script_is_part_of_the_install(tool: Tool) {
    let registry = Registry::start([package("leaf@1.0.0")]);
    let app = package("app@1.0.0").dep("leaf@1.0.0").script("prepare", "exit 7");
    let world = World::locked(tool, &registry, &app);
    let ran = world.manager().await.install(&world.copy).await.unwrap();
    // Berry alone has no such event.
    assert_eq!(ran.passed(), tool == Tool::Berry, "{}", ran.log());
}

#[tokio::test]
async fn lockfile_1_asks_again_only_for_a_release_that_is_not_cached() {
    let leaf = |id: &str| package(id).bin("leaf", &format!("console.log('{id}')"));
    let registry = Registry::start([leaf("leaf@1.0.0")]);
    let world = World::new(Tool::Npm, &registry, &package("app@1.0.0").dep("leaf@1.0.0"));
    world.project.write(".npmrc", "lockfile-version=1\n");
    world.machine.lock(world.project.path());
    let manager = world.manager().await;
    passed(manager.download(&world.copy).await);
    let asked = registry.requests().len();
    passed(manager.download(&world.copy).await);
    assert_eq!(registry.requests().len(), asked);

    registry.publish([leaf("leaf@1.0.1")]);
    world
        .project
        .write("package.json", world.project.read("package.json").replace("1.0.0", "1.0.1"));
    world.machine.lock(world.project.path());
    let manager = world.manager().await;
    passed(manager.download(&world.copy).await);
    assert!(passed(manager.run_command(&world.copy, "leaf").await).contains("leaf@1.0.1"));
}
