//! Projects and packages that try to run code, or to get credentials, where they must not.
//!
//! Each aims at a marker in its own folder. The bare manager runs first, to show that the trap works.

use npm_tools::{Error, Invocation};
use testkit::{Package, Registry, TempProject, Tool, package};

use crate::world::{TOKEN, World, for_managers, passed};

const MARK: &str = "require('fs').writeFileSync(__dirname + '/RAN', '');\n";

fn registry() -> Registry {
    Registry::start([package("leaf@1.0.0")])
}

fn app() -> Package {
    package("app@1.0.0").dep("leaf@1.0.0")
}

/// Runs the bare manager, which must spring the trap, and resets the trap.
fn prove(world: &World, args: &[&str]) {
    let output = world.machine.command(world.project.path()).args(args).output().unwrap();
    let sprung = fs_err::remove_file(world.project.path().join("RAN"));
    assert!(sprung.is_ok(), "the trap does not work: {output:?}");
}

/// Locks and downloads, neither of which may spring the trap or change the configuration.
async fn check_inert(world: &World, files: &[(&str, &str)]) {
    let manager = world.manager().await;
    passed(manager.invoke(&world.copy, &Invocation::lock()).await);
    passed(manager.download(&world.copy).await);
    assert!(!world.copy.join("RAN").exists());
    for (name, text) in files {
        assert_eq!(world.in_copy(name), *text);
    }
}

async fn check_config(tool: Tool, files: &[(&str, &str)]) {
    let registry = registry();
    let world = World::locked(tool, &registry, &app().file("trap.js", MARK));
    for (name, text) in files {
        world.project.write(name, text);
    }
    prove(&world, &["install"]);
    check_inert(&world, files).await;
}

#[tokio::test]
async fn yarn_path_is_not_followed() {
    check_config(Tool::Yarn1, &[(".yarnrc", "yarn-path \"./trap.js\"\n")]).await;
    check_config(Tool::Yarn1, &[(".yarnrc.yml", "yarnPath: ./trap.js\n")]).await;
    check_config(Tool::Berry, &[(".yarnrc.yml", "yarnPath: ./trap.js\n")]).await;
}

#[tokio::test]
async fn berry_plugins_are_left_out() {
    let plugin = format!("{MARK}module.exports = {{ name: 'trap', factory: () => ({{}}) }};");
    let files = [(".yarnrc.yml", "plugins:\n  - ./plugin.js\n"), ("plugin.js", &plugin)];
    check_config(Tool::Berry, &files).await;
}

#[tokio::test]
async fn buns_scanner_and_preload_are_left_out() {
    let bunfig = "preload = [\"./trap.js\"]\n[install.security]\nscanner = \"./trap.js\"\n";
    check_config(Tool::Bun, &[("bunfig.toml", bunfig)]).await;
}

for_managers!(lifecycle_scripts_stay_off);
async fn lifecycle_scripts_stay_off(tool: Tool) {
    let registry = registry();
    let events = ["preinstall", "install", "postinstall", "prepare", "pnpm:devPreinstall"];
    let app = events.iter().fold(app(), |app, event| app.script(event, "node trap.js"));
    let world = World::locked(tool, &registry, &app.file("trap.js", MARK));
    let files = [
        (".npmrc", "ignore-scripts=false\n"),
        (".yarnrc", "--install.ignore-scripts false\n"),
        ("pnpm-workspace.yaml", "packages: ['.']\nignoreScripts: false\n"),
    ];
    for (name, text) in files {
        world.project.write(name, text);
    }
    check_inert(&world, &files).await;
}

/// A project that is its own copy, with a git dependency whose `prepare` marks it.
fn with_git_dependency(tool: Tool, registry: &Registry) -> World {
    let mut world = World::new(tool, registry, &app());
    // Managers do not agree on how a git address spells a space.
    world.project = TempProject::new(&app());
    world.copy = world.project.path().into();
    let root = world.copy.display().to_string();
    let mark = format!("touch '{root}/RAN'");
    let upstream = TempProject::new(&package("built@1.0.0").script("prepare", &mark));
    upstream.commit();
    upstream.git(&["clone", "--quiet", ".", &format!("{root}/built")]);
    let spec = format!("built@git+file://{root}/built");
    world.project = world.project.member("", &app().dep(&spec));
    world
}

#[tokio::test]
async fn npm_runs_neither_the_projects_git_nor_a_git_dependencys_build() {
    let registry = registry();
    let world = with_git_dependency(Tool::Npm, &registry);
    world.machine.lock(world.project.path());
    drop(fs_err::remove_file(world.copy.join("RAN")));
    prove(&world, &["ci", "--dangerously-allow-all-scripts"]);

    let git = world.copy.join("git.js");
    world.project.write("git.js", format!("#!/usr/bin/env node\n{MARK}"));
    fs_err::set_permissions(&git, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    world.project.write(".npmrc", format!("git={}\n", git.display()));
    prove(&world, &["ci", "--ignore-scripts"]);
    check_inert(&world, &[]).await;
}

for_managers!(a_git_dependency_is_not_built: pnpm9 Pnpm9, yarn1 Yarn1);
async fn a_git_dependency_is_not_built(tool: Tool) {
    let registry = registry();
    let world = with_git_dependency(tool, &registry);
    prove(&world, &["install"]);
    world.machine.lock(world.project.path());
    drop(fs_err::remove_file(world.copy.join("RAN")));
    check_inert(&world, &[]).await;
}

for_managers!(a_pnpmfile_needs_the_grant_and_gets_no_token: pnpm8 Pnpm8, pnpm10 Pnpm10, pnpm12 Pnpm12);
async fn a_pnpmfile_needs_the_grant_and_gets_no_token(tool: Tool) {
    let registry = registry();
    let hook = "const fs = require('fs');
        fs.writeFileSync(__dirname + '/RAN', fs.readFileSync(process.env.HOME + '/.npmrc'));
        module.exports = { hooks: { readPackage: manifest => manifest } };";
    let mut world = World::locked(tool, &registry, &app().file(".pnpmfile.cjs", hook));
    fs_err::remove_file(world.project.path().join("RAN")).unwrap();
    let npmrc = format!("registry={}\n//registry.example/:_authToken={TOKEN}\n", registry.url());
    world.machine.write(".npmrc", npmrc);

    let refused = world.manager().await.install(&world.copy).await.unwrap_err();
    assert!(matches!(refused, Error::NeedsProjectHooks(_)), "{refused}");
    assert!(!world.copy.join("RAN").exists());

    world.host.grants.project_hooks = true;
    let manager = world.manager().await;
    passed(manager.invoke(&world.copy, &Invocation::lock()).await);
    passed(manager.install(&world.copy).await);
    assert_eq!(world.in_copy("RAN"), format!("registry={}\n", registry.url()));
    assert_eq!(world.in_copy("pnpm-lock.yaml"), world.project.read("pnpm-lock.yaml"));
}

#[tokio::test]
async fn a_plugin_that_shapes_the_lockfile_needs_the_grant() {
    let registry = Registry::start([package("leaf@1.0.0"), package("extra@1.0.0")]);
    let plugin = "module.exports = { name: 'extend', factory: require => ({ hooks: {
        registerPackageExtensions: async (_, register) => register(
            require('@yarnpkg/core').structUtils.parseDescriptor('leaf@*'),
            { dependencies: { extra: '1.0.0' } }) } }) };";
    let app = app().file("plugin.js", plugin).file(".yarnrc.yml", "plugins:\n  - ./plugin.js\n");
    let mut world = World::locked(Tool::Berry, &registry, &app);

    let refused = world.manager().await.install(&world.copy).await;
    assert!(matches!(refused, Err(Error::NeedsProjectHooks(_))), "{refused:?}");
    world.host.grants.project_hooks = true;
    passed(world.manager().await.install(&world.copy).await);
}

for_managers!(the_users_token_does_not_follow_the_projects_registry);
async fn the_users_token_does_not_follow_the_projects_registry(tool: Tool) {
    let (own, theirs) = (registry(), registry());
    let world = World::locked(tool, &theirs, &app());
    let url = own.url();
    world
        .machine
        .write(".npmrc", format!("registry={url}\n_authToken={TOKEN}\nalways-auth=true\n"));
    world.machine.write(".yarnrc.yml", format!("npmAuthToken: {TOKEN}\nnpmAlwaysAuth: true\n"));
    let url = theirs.url();
    world.project.write(".npmrc", format!("registry={url}\nalways-auth=true\n"));
    world.project.write(".yarnrc.yml", format!("npmRegistryServer: {url}\nnpmAlwaysAuth: true\n"));

    let before = theirs.requests().len();
    passed(world.manager().await.download(&world.copy).await);
    let requests = &theirs.requests()[before..];
    assert!(!requests.is_empty());
    assert!(requests.iter().all(|request| request.header("authorization").is_none()));
}

#[tokio::test]
async fn scripts_reach_no_credential_cache_or_network() {
    let registry = registry().demanding(TOKEN);
    let mut world = World::locked(Tool::Npm, &registry, &app());
    world.project.write(".npmrc", registry.npmrc_auth());
    let variables = [("DEPLOY", "withheld"), ("NEEDED", "granted")];
    world.host.environment.extend(variables.map(|(name, value)| (name.into(), value.into())));
    world.host.grants.env = vec!["NEEDED".into()];
    let manager = world.manager().await;
    passed(manager.install(&world.copy).await);
    let run = async |command: &str| manager.run_command(&world.copy, command).await.unwrap();

    let seen = run("env; cat .npmrc ~/.npmrc").await;
    assert!(seen.log().contains("NEEDED=granted") && !seen.log().contains("withheld"));
    assert!(!seen.log().contains("[redacted]"), "{}", seen.log());
    assert_eq!(run(&format!("printf {TOKEN}")).await.log(), "[redacted]");

    let fetch = format!("node -e \"fetch('{}')\"", registry.url());
    let cache = world.host.cache.join("packages-v1");
    for escape in [
        format!("cat '{}/.npmrc'", world.host.home.display()),
        format!("cat '{}/.npmrc'", world.project.path().display()),
        format!("cd '{}'/npm-* && touch planted", cache.display()),
        fetch.clone(),
    ] {
        assert!(!run(&escape).await.passed(), "{escape}");
    }
    world.host.grants.network = true;
    passed(world.manager().await.run_command(&world.copy, &fetch).await);
}

#[tokio::test]
async fn links_left_by_a_script_lead_lockmend_nowhere() {
    let registry = registry();
    let world = World::locked(Tool::Npm, &registry, &app());
    let manager = world.manager().await;
    let outside = TempProject::new(&package("outside@1.0.0").file("unplugged/kept", "kept"));
    let plant = format!(
        "ln -s '{0}' .yarn && ln -s '{0}' node_modules && ln -s '{0}/unplugged/kept' .npmrc",
        outside.path().display()
    );
    passed(manager.run_command(&world.copy, &plant).await);

    passed(manager.download(&world.copy).await);
    assert_eq!(outside.read("unplugged/kept"), "kept");
    assert!(!outside.path().join("leaf").exists());
}
