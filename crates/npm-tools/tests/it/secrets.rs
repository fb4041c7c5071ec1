//! A project's configuration cannot take the user's credentials.

use npm_graph::{Catalog, Format};
use npm_tools::{Config, Registry};
use testkit::{Response, Server, Tool, package};
use vocab::Hint as _;

use crate::config::{BERRY, BUN, CLONE, NPM, PNPM, Setup, USER, check, configure};
use crate::world::{TOKEN, World, for_managers, passed};

const THEIRS: (&str, &str) = (".npmrc", "registry=http://HOST/theirs");

/// The message and hint with which asking for `name` fails, when the registry answers `status`.
async fn failure(format: Format, name: &str, setup: Setup<'_>, status: u16) -> String {
    let server = Server::start(move |_| Response::status(status));
    let (project, host) = configure(setup, server.url().trim_start_matches("http://"));
    let ask = async {
        let config = Config::read(&host, project.path(), format)?;
        let registry = Registry::new(&host, &config).await?;
        registry.fetch([name.parse().unwrap()], &mut Catalog::default()).await
    };
    let error = ask.await.unwrap_err();
    format!("{error} {error:?} {}", error.hint().unwrap())
}

#[tokio::test]
async fn a_clone_reads_only_the_variables_that_the_user_names() {
    let npmrc = (".npmrc", "registry=http://HOST/theirs\n//HOST/:_authToken=${T}");
    let berry = (".yarnrc.yml", "npmRegistryServer: http://HOST/theirs\nnpmAuthToken: ${T:-}");
    let bun = ("bunfig.toml", "[install]\nregistry = { url = 'http://HOST/theirs', token = '$T' }");
    let moved = (".yarnrc.yml", "npmRegistryServer: http://HOST/theirs");
    for (format, file, variable) in [
        (NPM, npmrc, "T"),
        (PNPM, npmrc, "T"),
        (Format::YarnClassic, npmrc, "T"),
        (BERRY, berry, "T"),
        (BUN, bun, "T"),
        // These name no address, so they would follow the project's.
        (NPM, THEIRS, "NPM_CONFIG__authToken"),
        (BERRY, moved, "YARN_NPM_AUTH_TOKEN"),
        (BUN, THEIRS, "NPM_CONFIG_TOKEN"),
    ] {
        let set = format!("${variable}");
        let setup = [USER, file, (&set, "t"), CLONE, ("--env", variable)];
        check(format, "a", &setup[..4], "/theirs/a -").await;
        check(format, "a", &setup, "/theirs/a Bearer t").await;
        let message = failure(format, "a", &setup[..4], 401).await;
        assert!(message.contains(&format!("`--env {variable}`")), "{message}");
    }
    check(BUN, "a", &[USER, ("$NPM_CONFIG_TOKEN", "t"), CLONE], "/user/a Bearer t").await;

    let path = [USER, (".npmrc", "@s:registry=http://HOST/${T}"), ("$T", "t"), CLONE];
    assert!(failure(NPM, "a", &path, 200).await.contains("`--env T`"));
    let scope = (".npmrc", "@s:registry=http://HOST/s\n//HOST/s/:_authToken=${T}");
    assert!(failure(NPM, "@s/a", &[USER, scope, CLONE], 404).await.contains("`--env T`"));
    let proxy = (".npmrc", "proxy=http://u:${T}@HOST");
    check(NPM, "a", &[USER, proxy, ("$T", "t"), CLONE], "/user/a -").await;
}

#[test]
fn a_clone_cannot_link_to_the_users_own_file() {
    let (home, _) = configure(&[("npmrc", "_authToken=t")], "");
    let (project, host) = configure(&[CLONE], "");
    let link = project.path().join(".npmrc");
    fs_err::os::unix::fs::symlink(home.path().join("npmrc"), link).unwrap();
    let error = Config::read(&host, project.path(), NPM).err().unwrap();
    assert!(error.to_string().contains("leads out of the repository"), "{error}");
}

#[tokio::test]
async fn in_the_users_own_folder_variables_are_read_as_that_pnpm_would() {
    for (tool, is_sent) in [(Tool::Pnpm9, true), (Tool::Pnpm10, false), (Tool::Pnpm12, false)] {
        let registry = testkit::Registry::start([]);
        let mut world = World::new(tool, &registry, &package("app@1.0.0"));
        world.project.write("pnpm-lock.yaml", "lockfileVersion: '9.0'\nimporters:\n  .: {}\n");
        let address = registry.url().replace("http:", "");
        world.project.write(".npmrc", format!("{address}:_authToken=${{T}}"));
        world.host.environment.insert("T".into(), TOKEN.into());
        let config = Config::read(&world.host, world.project.path(), PNPM).unwrap();
        let client = Registry::new(&world.host, &config).await.unwrap();
        client.packument(&"a".parse().unwrap()).await.unwrap();
        assert_eq!(registry.requests()[0].header("authorization").is_some(), is_sent, "{tool:?}");
    }
}

#[tokio::test]
async fn pnpms_auth_map_gives_each_token_to_its_own_address_and_scope() {
    let json = r#"{"http://HOST/s": {"@s": {"authToken": "${T}"}, "@r": {"authToken": "r"}}}"#;
    let yaml = format!("_auth: {json}");
    let given = ["$pnpm_config__auth", "$PNPM_CONFIG__AUTH"].map(|name| (name, json));
    for auth in given.into_iter().chain([("~/.config/pnpm/config.yaml", &*yaml)]) {
        let setup = [USER, THEIRS, auth, ("$T", "s")];
        check(PNPM, "a", &setup, "/theirs/a -").await;
        check(PNPM, "@s/a", &setup, "/s/@s%2fa Bearer s").await;
        check(PNPM, "@r/a", &setup, "/s/@r%2fa Bearer r").await;
    }
    let json = r#"{"http://HOST/own": {"@": {"authToken": "t"}}}"#;
    check(PNPM, "a", &[THEIRS, ("$pnpm_config__auth", json)], "/own/a Bearer t").await;
    let yaml = format!("_auth: {json}");
    check(PNPM, "a", &[THEIRS, ("~/.config/pnpm/config.yaml", &yaml)], "/theirs/a -").await;
    check(NPM, "a", &[THEIRS, ("$npm_config__auth", json)], "/theirs/a -").await;
    let message = failure(PNPM, "a", &[USER, ("$pnpm_config__auth", "{s3cret")], 200).await;
    assert!(message.contains("not a JSON object") && !message.contains("s3cret"), "{message}");
}

#[tokio::test]
async fn a_package_of_a_named_registry_is_asked_of_no_other() {
    let named = ("pnpm-workspace.yaml", "namedRegistries: {work: 'http://HOST/work'}");
    for lockfile in [
        "      '@s/a':\n        specifier: work:^1.0.0\n        version: 1.0.0\n",
        "      b:\n        specifier: work:@s/a@^1.0.0\n        version: '@s/a@1.0.0'\n",
        "  '@s/a@work:1.0.0':\n    resolution: {tarball: http://HOST/work/@s/a/-/a-1.0.0.tgz}\n",
    ] {
        let setup = [USER, named, ("pnpm-lock.yaml", lockfile)];
        check(PNPM, "@s/a", &setup, "/work/@s%2fa -").await;
        let (project, host) = configure(&setup, "registry.example");
        let private = Config::read(&host, project.path(), PNPM).unwrap().private_packages();
        assert_eq!(Vec::from_iter(private), ["@s/a".parse().unwrap()]);
    }
}

for_managers!(a_projects_proxy_never_carries_the_users_token: npm Npm, pnpm12 Pnpm12, berry Berry, bun Bun);
async fn a_projects_proxy_never_carries_the_users_token(tool: Tool) {
    let registry = testkit::Registry::start([package("leaf@1.0.0")]).demanding(TOKEN);
    let world = World::locked(tool, &registry, &package("app@1.0.0").dep("leaf@1.0.0"));
    let proxy = Server::start(|_| Response::status(404));
    let url = proxy.url();
    world.project.write(".npmrc", format!("proxy={url}\nhttps-proxy={url}\n"));
    world.project.write(".yarnrc.yml", format!("httpProxy: {url}\nhttpsProxy: {url}\n"));
    passed(world.manager().await.download(&world.copy).await);
    assert!(proxy.requests().is_empty());
}

#[tokio::test]
async fn a_projects_proxy_is_used_where_no_token_of_the_users_is() {
    let user = ("~/.npmrc", "registry=http://127.0.0.1:9/\n//other.example/:_authToken=t");
    let proxy = (".npmrc", "proxy=http://HOST\n//127.0.0.1:9/:_authToken=own");
    check(NPM, "a", &[user, proxy], "http://127.0.0.1:9/a Bearer own").await;

    let user = ("~/.npmrc", "registry=http://127.0.0.1:9/\n_authToken=t");
    let message = failure(NPM, "a", &[user, (".npmrc", "proxy=http://HOST")], 200).await;
    assert!(message.contains("the project's proxy"), "{message}");
}

#[tokio::test]
async fn a_variable_in_a_registrys_path_is_in_no_error() {
    for (address, value) in [
        ("http://HOST/${T}/npm", TOKEN.to_owned()),
        ("http://HOST/key-${T}", TOKEN.to_owned()),
        ("${T}", format!("http://HOST/{TOKEN}/npm/")),
    ] {
        let setup = [(".npmrc", &*format!("registry={address}")), ("$T", &value)];
        let message = failure(NPM, "a", &setup, 400).await;
        assert!(message.contains("/[redacted]/") && !message.contains(TOKEN), "{message}");
    }
}
