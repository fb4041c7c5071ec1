//! Which registry is asked, with which credential, for each way of configuring it.

use npm_graph::Format;
use npm_tools::{Config, Error, Host, Registry};
use sandbox::Sandbox;
use testkit::{Response, Server, TempProject, package};

pub(crate) const NPM: Format = Format::Npm(3);
pub(crate) const PNPM: Format = Format::Pnpm(9, 0);
pub(crate) const BERRY: Format = Format::YarnBerry(8);
pub(crate) const BUN: Format = Format::Bun(1);

/// A name is `$VARIABLE`, `~/file`, a file of the project, `--env` or [`CLONE`]'s. `HOST` stands
/// for the server's.
pub(crate) type Setup<'a> = &'a [(&'a str, &'a str)];

pub(crate) const CLONE: (&str, &str) = ("--clone", "");

pub(crate) fn configure(setup: Setup<'_>, address: &str) -> (TempProject, Host) {
    let project = TempProject::new(&package("app@1.0.0"));
    let at = |name| project.path().join(name);
    let mut host = Host::new([].into(), at("~"), at("cache"), Sandbox::off());
    for (name, text) in setup {
        let text = text.replace("HOST", address);
        match name.strip_prefix('$') {
            None if *name == CLONE.0 => host.is_clone = true,
            None if *name == "--env" => host.grants.env.push(text),
            Some(name) => drop(host.environment.insert(name.replace("HOST", address), text)),
            None => project.write(name, text),
        }
    }
    (project, host)
}

/// Asks for `name`, and expects the request's path and `Authorization`.
pub(crate) async fn check(format: Format, name: &str, setup: Setup<'_>, expected: &str) {
    let server = Server::start(|_| Response::status(404));
    let (project, host) = configure(setup, server.url().trim_start_matches("http://"));
    let config = Config::read(&host, project.path(), format).unwrap();
    let registry = Registry::new(&host, &config).await.unwrap();
    registry.packument(&name.parse().unwrap()).await.unwrap();
    let request = &server.requests()[0];
    let seen = format!("{} {}", request.path, request.header("authorization").unwrap_or("-"));
    assert_eq!(seen, expected, "{setup:?}");
}

pub(crate) const USER: (&str, &str) = ("~/.npmrc", "registry=http://HOST/user");
const PROJECT: (&str, &str) = (".npmrc", "\u{feff}registry = \"http://HOST/project/\"\r\n");

#[tokio::test]
async fn each_manager_has_its_own_precedence() {
    let variable = ("$NPM_CONFIG_REGISTRY", "http://HOST/variable");
    check(NPM, "a", &[USER, PROJECT, variable], "/variable/a -").await;
    check(NPM, "a", &[USER, PROJECT], "/project/a -").await;
    let global = ("~/usr/etc/npmrc", "registry=http://HOST/global");
    check(NPM, "a", &[global, ("~/.npmrc", "prefix=~/usr")], "/global/a -").await;
    let other = ("~/other", "registry=http://HOST/other");
    check(NPM, "a", &[USER, other, ("$npm_config_userconfig", "~/other")], "/other/a -").await;

    let workspace = ("pnpm-workspace.yaml", "registries:\n  default: http://HOST/yaml\n");
    check(PNPM, "a", &[PROJECT, workspace], "/yaml/a -").await;
    check(NPM, "a", &[PROJECT, workspace], "/project/a -").await;

    let yarnrc = (".yarnrc", "registry \"http://HOST/yarnrc\"\n");
    check(Format::YarnClassic, "a", &[yarnrc], "/yarnrc/a -").await;
    check(Format::YarnClassic, "a", &[yarnrc, USER], "/user/a -").await;

    let berry = (".yarnrc.yml", "npmRegistryServer: ${UNSET:-http://HOST/berry}");
    check(BERRY, "a", &[USER, PROJECT], "/user/a -").await;
    check(BERRY, "a", &[USER, berry], "/berry/a -").await;
    check(BERRY, "a", &[berry, ("$YARN_NPM_REGISTRY_SERVER", "http://HOST/v")], "/v/a -").await;

    let bunfig = ("bunfig.toml", "[install]\nregistry = \"http://HOST/bun\"");
    check(BUN, "a", &[PROJECT, bunfig], "/bun/a -").await;
}

#[tokio::test]
async fn credentials_in_every_notation() {
    let npm = async |lines: &str, expected| {
        check(NPM, "a", &[USER, (".npmrc", lines), ("$T", "t")], expected).await;
    };
    npm("//HOST/:_authToken=wide\n//HOST/user/:_authToken=${T}", "/user/a Bearer t").await;
    npm("//HOST/use:_authToken=t\n//HOST/user/x/:_authToken=t", "/user/a -").await;
    npm("//HOST/:_authToken=${UNSET}", "/user/a -").await;
    npm("//HOST/:_auth=dTpw", "/user/a Basic dTpw").await;
    npm("//HOST/:username=u\n//HOST/:_password=cA==", "/user/a Basic dTpw").await;
    npm("registry=http://u:%70@HOST/", "/a Basic dTpw").await;
    check(NPM, "a", &[USER, ("$npm_config_//HOST/:_authToken", "t")], "/user/a Bearer t").await;

    let scope = "npmScopes: {s: {npmRegistryServer: 'http://HOST/s', npmAuthIdent: 'u:p'}}";
    check(BERRY, "@s/a", &[USER, (".yarnrc.yml", scope)], "/s/@s%2fa Basic dTpw").await;
    check(BERRY, "a", &[USER, (".yarnrc.yml", scope)], "/user/a -").await;
    let keyed = ("~/.yarnrc.yml", "npmRegistries:\n  //HOST/user:\n    npmAuthToken: 123");
    check(BERRY, "a", &[USER, keyed], "/user/a Bearer 123").await;

    let scope =
        ("bunfig.toml", "[install.scopes]\ns = { url = \"http://HOST/s\", token = \"$T\" }");
    check(BUN, "@s/a", &[USER, scope, ("$T", "t")], "/s/@s%2fa Bearer t").await;
}

#[tokio::test]
async fn a_token_from_the_home_goes_only_where_the_user_said() {
    let loose = ("~/.yarnrc.yml", "npmAuthToken: t\nnpmScopes: {s: {npmAuthToken: s}}");
    let moved = (".yarnrc.yml", "npmRegistryServer: http://HOST/theirs");
    check(BERRY, "a", &[USER, loose], "/user/a Bearer t").await;
    check(BERRY, "@s/a", &[USER, loose], "/user/@s%2fa Bearer s").await;
    check(BERRY, "a", &[USER, loose, moved], "/theirs/a -").await;
    check(BERRY, "@s/a", &[USER, loose, moved], "/theirs/@s%2fa -").await;
    check(BERRY, "a", &[moved, ("$YARN_NPM_AUTH_TOKEN", "t")], "/theirs/a Bearer t").await;
    let redirect = (".npmrc", "userconfig=./mine\nregistry=http://HOST/theirs");
    check(NPM, "a", &[("~/.npmrc", "_authToken=t"), redirect], "/theirs/a -").await;
}

#[tokio::test]
async fn requests_go_through_the_configured_proxy() {
    let registry = ("~/.npmrc", "registry=http://registry.example/");
    let expected = "http://registry.example/a -";
    for proxy in [("$http_proxy", "http://HOST"), ("$HTTPS_PROXY", "http://HOST")] {
        check(NPM, "a", &[registry, proxy], expected).await;
    }
    let closed = ("$HTTP_PROXY", "http://127.0.0.1:9");
    let listed = (".npmrc", "noproxy[]=127.0.0.1\nnoproxy[]=a.example");
    check(NPM, "a", &[USER, closed, listed], "/user/a -").await;
    let listed = ("pnpm-workspace.yaml", "noProxy: [127.0.0.1, a.example]");
    check(PNPM, "a", &[USER, closed, listed], "/user/a -").await;

    let (project, host) = configure(&[closed], "");
    let network = Config::read(&host, project.path(), NPM).unwrap().user_network();
    assert!(network.http_proxy.is_some() && network.https_proxy.is_none());
}

#[tokio::test]
async fn a_silent_registry_is_given_up_after_the_configured_time() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    for (format, file, text) in [
        (NPM, ".npmrc", "fetch-timeout=20"),
        (PNPM, "pnpm-workspace.yaml", "fetchTimeout: 20"),
        (Format::YarnClassic, ".yarnrc", "network-timeout 20"),
        (BERRY, ".yarnrc.yml", "httpTimeout: 20"),
    ] {
        let address = silent.local_addr().unwrap().to_string();
        let (project, host) = configure(&[USER, (file, text)], &address);
        let config = Config::read(&host, project.path(), format).unwrap();
        let (registry, name) = (Registry::new(&host, &config).await.unwrap(), "a".parse().unwrap());
        let patience = std::time::Duration::from_secs(20);
        let answer = tokio::time::timeout(patience, registry.packument(&name)).await.unwrap();
        assert!(format!("{answer:?}").contains("TimedOut"), "{answer:?}");
    }
}

#[test]
fn a_scope_is_private_with_a_registry_or_a_token_of_its_own() {
    let npmrc = "registry=http://HOST/\n@same:registry=http://HOST\n@far:registry=http://HOST/far\n\
                 @unset:registry=${UNSET}\n";
    let berry =
        "npmScopes: {token: {npmAuthToken: t}, plain: {npmPublishRegistry: 'http://HOST/p'}}";
    let (project, host) =
        configure(&[("~/.npmrc", npmrc), (".yarnrc.yml", berry)], "registry.example");
    let scopes = Config::read(&host, project.path(), BERRY).unwrap().private_scopes();
    assert_eq!(Vec::from_iter(scopes), ["@far", "@token", "@unset"]);
}

#[tokio::test]
async fn bad_settings_name_their_file_and_quote_no_value() {
    let message = async |format, setup: Setup<'_>| {
        let (project, host) = configure(setup, "registry.example");
        let error = match Config::read(&host, project.path(), format) {
            Ok(config) => Registry::new(&host, &config).await.err().unwrap(),
            Err(error) => error,
        };
        assert!(matches!(error, Error::Config(_) | Error::NoRegistry));
        error.to_string().replace(project.path().to_str().unwrap(), "")
    };
    let huge = "#".repeat((1 << 20) + 1);
    for (format, file, text, expected) in [
        (NPM, ".npmrc", "registry=s3cret", "a registry is not an http or https address"),
        (NPM, ".npmrc", "registry=${WHERE}", "a registry needs `WHERE`, which is not set"),
        (NPM, ".npmrc", &huge, "it is larger than the limit of 1 MiB"),
        (
            BERRY,
            ".yarnrc.yml",
            "a: b\nnpmAuthToken: s3cret: x",
            "line 2 is not valid YAML settings",
        ),
        (BUN, "bunfig.toml", "[install]\ntoken = s3cret", "line 2 is not valid TOML"),
    ] {
        assert_eq!(message(format, &[(file, text)]).await, format!("/{file}: {expected}"));
    }
    assert!(message(NPM, &[]).await.starts_with("no registry is configured"));
}

#[tokio::test]
async fn npm_is_asked_for_its_default_once_and_outside_the_project() {
    let npm = "#!/bin/sh\necho \"$PWD\" >> \"$HOME/asked\"\necho https://registry.example\n";
    let (project, mut host) = configure(&[("~/bin/npm", npm)], "");
    let mode = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    fs_err::set_permissions(host.home.join("bin/npm"), mode).unwrap();
    host.environment.insert("PATH".into(), host.home.join("bin").display().to_string());

    for _ in 0..2 {
        let config = Config::read(&host, project.path(), NPM).unwrap();
        let registry = Registry::new(&host, &config).await.unwrap();
        assert_eq!(registry.url_of(&"a".parse().unwrap()).as_str(), "https://registry.example/");
    }
    let asked = project.read("~/asked");
    assert!(asked.lines().count() == 1 && !asked.contains(project.path().to_str().unwrap()));
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        cases: 64,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn no_file_makes_the_reader_panic(
        text in r#"(registry|@s:|//h/|:_authToken|_password|npmScopes|cafile|\$\{|[=: "'\n\r\[\]{}é#;@]|http://){0,24}"#,
    ) {
        let names = [".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", "pnpm-workspace.yaml"];
        let (project, host) = configure(&names.map(|name| (name, text.as_str())), "");
        for format in [NPM, PNPM, Format::YarnClassic, BERRY, BUN] {
            let read = Config::read(&host, project.path(), format);
            proptest::prop_assert!(matches!(read, Ok(_) | Err(Error::Config(_))));
        }
    }
}
