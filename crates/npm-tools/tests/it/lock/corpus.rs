//! Locks other people's projects with no move. `cargo xtask locks --folder DIR` runs this.
//!
//! They may reach the registry that npm is configured with, and nothing else.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use npm_graph::{Manager, NodeId, Project, Spec};
use npm_tools::{Config, Host, PackageManager, read_project};
use regex::Regex;
use sandbox::Sandbox;
use tempfile::TempDir;
use url::Url;
use walkdir::WalkDir;

use super::Tools;
use super::judge::lock_unchanged;

const TIME_LIMIT: Duration = Duration::from_mins(1);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Unchanged,
    Failed,
    DoesNotInstall,
    NamesAnotherSource,
    NotRead,
}

#[tokio::test]
#[ignore = "it needs a folder of projects"]
async fn no_move_changes_no_project_in_a_folder() {
    let folder = std::env::var("LOCKMEND_LOCKS_FOLDER").unwrap();
    let home = TempDir::new().unwrap();
    let host = host(home.path());
    let mut counts = BTreeMap::<_, u32>::new();
    for file in WalkDir::new(&folder).sort_by_file_name().into_iter().map(Result::unwrap) {
        let Some(manager) = file.file_name().to_str().and_then(Manager::of_lockfile) else {
            continue;
        };
        let (outcome, detail) = check(&host, file.path().parent().unwrap(), manager).await;
        let name = file.path().strip_prefix(&folder).unwrap().display();
        println!("lockfile {name}: {outcome:?} {detail}");
        *counts.entry(outcome).or_default() += 1;
    }
    println!("counts: {counts:?}");
    assert!(counts.contains_key(&Outcome::Unchanged) && !counts.contains_key(&Outcome::Failed));
}

/// A user with no settings and no credentials, whose one cache outlasts the run.
fn host(home: &Path) -> Host {
    let registry = Command::new("npm").args(["config", "get", "registry"]).output().unwrap().stdout;
    let kept =
        std::env::vars().filter(|(name, _)| ["PATH", "NODE_EXTRA_CA_CERTS"].contains(&&**name));
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("locks-cache");
    let mut host = Host::new(kept.collect(), home, cache, Sandbox::detect().unwrap());
    host.registry = Some(String::from_utf8(registry).unwrap().trim().parse().unwrap());
    host.time_limit = TIME_LIMIT;
    host
}

async fn check(host: &Host, root: &Path, manager: Manager) -> (Outcome, String) {
    let before = match read_project(root, Some(manager)) {
        Ok(project) => project,
        Err(error) => return (Outcome::NotRead, vocab::plain_line(&format!("{error:?}"))),
    };
    if let Some(source) = other_source(root, &before, host.registry.as_ref().unwrap()) {
        return (Outcome::NamesAnotherSource, vocab::plain_line(&source));
    }
    let tools = async || {
        let config = Config::read(host, root, before.format)?;
        let manager = PackageManager::provide(host, &config, &before).await?;
        let ran = manager.download(copy_of(root).path()).await?;
        let registry = npm_tools::Registry::new(host, &config).await?;
        Ok::<_, npm_tools::Error>((ran, Tools { manager, registry, before: before.clone() }))
    };
    match tools().await {
        Ok((ran, tools)) if ran.passed() => {
            match lock_unchanged(&tools, copy_of(root).path()).await {
                Ok(()) => (Outcome::Unchanged, String::new()),
                Err(failure) => (Outcome::Failed, failure),
            }
        }
        Ok((ran, _)) => {
            (Outcome::DoesNotInstall, vocab::plain_line(ran.log()).chars().take(300).collect())
        }
        Err(error) => (Outcome::DoesNotInstall, error.to_string()),
    }
}

/// The first repository, tarball or host other than `registry` that the project's files name.
fn other_source(root: &Path, project: &Project, registry: &Url) -> Option<String> {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| {
        let hosts =
            r#"[a-z]://[^\s"']*|//[\w-]+[.:][^\s"']*|git@|\b(github|gitlab|bitbucket|gist):"#;
        Regex::new(hosts).unwrap()
    });
    let own = registry.as_str().trim_end_matches('/');
    let is_configuration = |name: &str| {
        Manager::of_lockfile(name) == Some(project.manager())
            || name.starts_with('.') && name.contains("rc")
            || ["package.json", "pnpm-workspace.yaml", "bunfig.toml"].contains(&name)
    };
    let files = WalkDir::new(root).into_iter().map(Result::unwrap);
    let mut files = files.filter(|file| is_configuration(&file.file_name().to_string_lossy()));
    let in_text = files.find_map(|file| {
        let text = String::from_utf8_lossy(&fs_err::read(file.path()).ok()?)
            .replace(&format!("{own}/"), "");
        Some(PLACE.find(&text.replace(&format!("{own}\""), ""))?.as_str().to_owned())
    });
    // `owner/repository` names no host, and a tarball may be asked for at the registry itself.
    let is_local = |spec: &str| {
        ["workspace:", "file:", "link:", "portal:", "patch:", "npm:", "."]
            .iter()
            .any(|it| spec.starts_with(it))
    };
    let nodes = &project.graph.nodes;
    let specs = nodes.values().flat_map(|node| &node.edges).filter_map(|edge| edge.spec.as_ref());
    let asked =
        specs.chain(project.overrides.iter().map(|rule| &rule.spec)).filter_map(
            |spec| match spec {
                Spec::Other(spec) if spec.contains('/') => Some(spec.as_str()),
                _ => None,
            },
        );
    let locked = nodes.keys().filter_map(|id| match id {
        NodeId::Foreign { source, .. } => Some(&**source),
        _ => None,
    });
    in_text.or_else(|| asked.chain(locked).find(|source| !is_local(source)).map(str::to_owned))
}

fn copy_of(root: &Path) -> TempDir {
    let copy = TempDir::new().unwrap();
    let entries = WalkDir::new(root).into_iter().map(Result::unwrap);
    for file in entries.filter(|entry| entry.path().is_file()) {
        let target = copy.path().join(file.path().strip_prefix(root).unwrap());
        fs_err::create_dir_all(target.parent().unwrap()).unwrap();
        fs_err::copy(file.path(), target).unwrap();
    }
    copy
}

#[test]
fn a_project_that_names_another_source_is_passed_over() {
    let registry = "https://registry.example/".parse().unwrap();
    for (spec, resolved, npmrc, is_other) in [
        ("1.0.0", "https://registry.example/a/-/a-1.0.0.tgz", "", false),
        ("1.0.0", "https://registry.example.org/a/-/a-1.0.0.tgz", "", true),
        ("1.0.0", "https://registry.example/a/-/a-1.0.0.tgz", "//other.example/:_auth=x", true),
        (
            "https://registry.example/a/-/a-1.0.0.tgz",
            "https://registry.example/a/-/a-1.0.0.tgz",
            "",
            true,
        ),
        ("owner/a", "", "", true),
    ] {
        let project =
            testkit::TempProject::new(&testkit::package("app@1.0.0").dep(&format!("a@{spec}")));
        project.write(
            "yarn.lock",
            format!("\"a@{spec}\":\n  version \"1.0.0\"\n  resolved \"{resolved}\"\n"),
        );
        project.write(".npmrc", npmrc);
        let read = read_project(project.path(), None).unwrap();
        assert_eq!(
            other_source(project.path(), &read, &registry).is_some(),
            is_other,
            "{spec} {resolved} {npmrc}"
        );
    }
}
