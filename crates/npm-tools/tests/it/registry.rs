//! The registry client and its cache.

use std::time::{Duration, SystemTime};

use npm_graph::{Catalog, EdgeKind, Format};
use npm_tools::{Config, Error, Funding, Host, Registry};
use sandbox::Sandbox;
use tempfile::TempDir;
use testkit::{Response, Server, json, package};

async fn client(folder: &TempDir, url: &str, offline: bool) -> Registry {
    let at = |name| folder.path().join(name);
    let mut host = Host::new([].into(), at("home"), at("cache"), Sandbox::off());
    host.registry = Some(url.parse().unwrap());
    host.offline = offline;
    let config = Config::read(&host, folder.path(), Format::Npm(3)).unwrap();
    Registry::new(&host, &config).await.unwrap()
}

async fn versions(registry: &Registry, name: &str) -> Result<Vec<String>, Error> {
    let packument = registry.packument(&name.parse().unwrap()).await?;
    Ok(packument.releases.keys().map(ToString::to_string).collect())
}

fn cache_files(folder: &TempDir) -> Vec<std::path::PathBuf> {
    let files = fs_err::read_dir(folder.path().join("cache/packuments-v1")).unwrap();
    files.map(|file| file.unwrap().path()).collect()
}

fn age_cache(folder: &TempDir) {
    for path in cache_files(folder) {
        let then = SystemTime::now() - Duration::from_hours(1);
        fs_err::File::open(path).unwrap().file().set_modified(then).unwrap();
    }
}

#[tokio::test]
async fn a_release_reads_the_same_from_the_registry_and_from_the_cache() {
    let top = package("@s/top@1.0.0")
        .dep("z@npm:leaf@^1")
        .dep("o@1")
        .optional("o@2")
        .optional_peer("p@*")
        .bundle(&package("b@1.0.0"))
        .node(">=18")
        .platform("linux", "x64")
        .deprecated("old")
        .script("postinstall", "true")
        .field("bin", "./cli.js")
        .field("license", json!({ "type": "MIT" }))
        .field("funding", ["https://fund.example"]);
    let (served, folder) = (testkit::Registry::start([top]), TempDir::new().unwrap());
    let id = "@s/top@1.0.0".parse().unwrap();

    for offline in [false, true] {
        let (registry, mut catalog) =
            (client(&folder, &served.url(), offline).await, Catalog::default());
        let names = ["@s/top", "absent"].map(|name| name.parse().unwrap());
        registry.fetch(names.clone(), &mut catalog).await.unwrap();
        assert!(catalog.of(&names[1]).unwrap().releases.is_empty());

        let release = catalog.release(&id).unwrap();
        let requirements: Vec<_> = (release.requirements.iter())
            .map(|it| (format!("{}@{}", it.name, it.spec), it.kind, it.bundled))
            .collect();
        let expected = [
            ("b@1.0.0".to_owned(), EdgeKind::Prod, true),
            ("o@2".to_owned(), EdgeKind::Optional, false),
            ("p@*".to_owned(), EdgeKind::OptionalPeer, false),
            ("z@npm:leaf@^1".to_owned(), EdgeKind::Prod, false),
        ];
        assert_eq!(requirements, expected);
        assert_eq!(release.published, "2020-01-01T00:00:00Z".parse().ok());
        assert!(release.deprecated && release.node == ">=18".parse().ok());

        let manifest = registry.manifest(&id).await.unwrap();
        assert_eq!(manifest.dist.tarball, format!("{}@s/top/-/top-1.0.0.tgz", served.url()));
        assert_eq!(
            (manifest.bin["top"].as_str(), manifest.license.as_deref()),
            ("./cli.js", Some("MIT"))
        );
        let fund = Funding::Url("https://fund.example".into());
        assert_eq!(manifest.funding, Some(Funding::Several(vec![fund])));
        assert!(manifest.has_install_script && manifest.os == ["linux"]);
    }
    assert_eq!(served.requests().len(), 2);
}

#[tokio::test]
async fn the_cache_is_trusted_briefly_then_revalidated() {
    let (served, folder) =
        (testkit::Registry::start([package("a@1.0.0")]), TempDir::new().unwrap());
    let registry = client(&folder, &served.url(), false).await;
    let revalidations = || -> Vec<_> {
        served.requests().iter().map(|request| request.header("if-none-match").is_some()).collect()
    };
    for _ in 0..2 {
        versions(&registry, "a").await.unwrap();
        assert_eq!(versions(&registry, "a").await.unwrap(), ["1.0.0"]);
        age_cache(&folder);
    }
    assert_eq!(revalidations(), [false, true]);

    served.publish([package("a@1.0.1")]);
    let offline = client(&folder, &served.url(), true).await;
    assert_eq!(versions(&offline, "a").await.unwrap(), ["1.0.0"]);
    assert!(matches!(versions(&offline, "b").await, Err(Error::NotCached(_))));
    assert_eq!(versions(&registry, "a").await.unwrap(), ["1.0.0", "1.0.1"]);

    fs_err::write(&cache_files(&folder)[0], "{\"etag\":").unwrap();
    assert_eq!(versions(&registry, "a").await.unwrap(), ["1.0.0", "1.0.1"]);
}

#[tokio::test]
async fn odd_old_releases_do_not_spoil_the_rest() {
    let dist = json!({ "tarball": "http://registry.example/a.tgz" });
    let packument = json!({ "time": { "0.0.1": 7 }, "dist-tags": [], "versions": {
        "0.0.1": { "dist": dist, "dependencies": [], "engines": ["node >=0.4"], "deprecated": false },
        "0.0.2": { "dist": dist, "dependencies": { "b": null }, "scripts": "x", "funding": 1 },
        "0.0.3": { "dist": dist, "dependencies": { "../b": "1" } },
        "0.0.4": "gone",
        "0.0.5": {},
        "soon": { "dist": dist },
    }});
    let (server, folder) =
        (Server::start(move |_| Response::json(&packument)), TempDir::new().unwrap());
    let registry = client(&folder, &server.url(), false).await;
    assert_eq!(versions(&registry, "a").await.unwrap(), ["0.0.1", "0.0.2"]);
}

#[tokio::test]
async fn a_refusal_or_a_wrong_answer_is_never_an_empty_package() {
    let server = Server::start(|request| match &request.path[1..] {
        "page" => Response::ok("<html>Sign in</html>"),
        "object" => Response::json(&json!({ "error": "try later" })),
        status => Response::status(status.parse().unwrap()),
    });
    let folder = TempDir::new().unwrap();
    let registry = client(&folder, &server.url(), false).await;
    for name in ["401", "403"] {
        let refused = versions(&registry, name).await;
        assert!(matches!(refused, Err(Error::Refused { authenticated: false, .. })));
    }
    for name in ["page", "object"] {
        assert!(matches!(versions(&registry, name).await, Err(Error::NotARegistry { .. })));
    }
    assert!(matches!(versions(&registry, "400").await, Err(Error::Registry { .. })));
    drop(server);
    assert!(matches!(versions(&registry, "a").await, Err(Error::Registry { .. })));
}
