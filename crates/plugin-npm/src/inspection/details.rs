//! What a change brings in, for its reviewer.

use std::collections::{BTreeMap, BTreeSet};

use model::{Changelog, Details, IndirectMajor, Move, Overridden, PackageId};
use npm_graph::{NodeId, Project};
use npm_tools::InstalledPackage;
use repair::Note;
use serde_json::Value;

use super::MANIFEST;
use crate::Error;
use crate::arrivals::Arrivals;
use crate::toolbox::Toolbox;
use crate::vetting::{Vetted, vet};

const CHANGELOG_LINES: usize = 12;
const LINE_CHARS: usize = 160;

pub(super) async fn of(
    toolbox: Toolbox<'_>,
    after: &Project,
    arrivals: &Arrivals<'_>,
    moves: &[Move],
    installed: &[InstalledPackage],
) -> Result<Details, Error> {
    let mut details = Details::default();
    let releases = arrivals.releases.iter().map(|(&new, &old)| (new, old));
    let new = releases.clone().filter(|(_, old)| old.is_none());
    details.new_packages = new.map(|(it, _)| it.name.clone()).collect();
    details.overrides = overrides(toolbox.project, after, arrivals);
    details.indirect_majors = indirect_majors(arrivals, &details.overrides);
    let Vetted { notices, not_vetted } = vet(toolbox, releases.collect()).await?;
    (details.notices, details.not_vetted) = (notices, not_vetted);
    // The moves ascend, so of several to one release, the one that takes in the most is kept.
    let widest: BTreeMap<_, _> = moves.iter().rev().map(|it| (it.new_release(), it)).collect();
    for (release, moved) in widest {
        let package = installed.iter().find(|it| it.release == release);
        details.changelogs.extend(package.and_then(|it| changelog(moved, it)));
    }
    details.ran_on = Some(format!("Node {}", toolbox.node().await?.version()));
    Ok(details)
}

fn overrides(before: &Project, after: &Project, arrivals: &Arrivals<'_>) -> Vec<Overridden> {
    let new: Vec<_> = after.overrides.iter().filter(|it| !before.overrides.contains(it)).collect();
    let mut parents: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (owner, edge) in arrivals.changed_edges() {
        let ends = owner.package().zip(edge.target.as_ref().and_then(NodeId::package));
        if let Some((parent, release)) =
            ends.filter(|_| new.iter().any(|it| it.applies(owner, edge)))
        {
            parents.entry(release).or_default().insert(parent.clone());
        }
    }
    parents.into_iter().map(|(it, of)| Overridden::new(it.clone(), Vec::from_iter(of))).collect()
}

/// The breaking upgrades that no range of the project's and no override asks for.
fn indirect_majors(arrivals: &Arrivals<'_>, overrides: &[Overridden]) -> Vec<IndirectMajor> {
    let mut askers: BTreeMap<&PackageId, &NodeId> = BTreeMap::new();
    for (id, node) in &arrivals.after.nodes {
        let is_new = id.package().is_some_and(|it| arrivals.releases.contains_key(it));
        let edges = node.edges.iter().filter(|edge| is_new && !edge.kind.is_peer());
        askers.extend(edges.filter_map(|edge| Some((edge.target.as_ref()?.package()?, id))));
    }
    let paths = arrivals.after.paths();
    let major = |&(old, new): &(&PackageId, &PackageId)| {
        let is_breaking =
            old.version < new.version && !old.version.is_compatible_with(&new.version);
        let parent = askers.get(new).filter(|_| is_breaking)?;
        let (from, dev) = (old.version.clone(), paths.is_dev_only(parent));
        let major = IndirectMajor::new(new.clone(), from, parent.package()?.clone(), dev);
        overrides.iter().all(|it| it.release != *new).then_some(major)
    };
    arrivals.successions.iter().filter_map(major).collect()
}

fn changelog(moved: &Move, package: &InstalledPackage) -> Option<Changelog> {
    let texts = package.texts(|path| path == MANIFEST || Note::is_changelog(path)).ok()?;
    let changes = Note::changes(moved, &texts);
    let lines = changes.lines().filter(|it| !it.trim().is_empty()).take(CHANGELOG_LINES);
    let lines: Vec<_> = lines.map(|it| it.chars().take(LINE_CHARS).collect()).collect();
    let manifest: Value = serde_json::from_str(texts.get(MANIFEST)?).unwrap_or_default();
    let repository = manifest["repository"].as_str().or(manifest["repository"]["url"].as_str());
    let url = repository.and_then(releases_page);
    (!lines.is_empty() || url.is_some()).then(|| Changelog::new(moved.new_release(), lines, url))
}

/// A package names its own repository, so only GitHub's and GitLab's pages are linked.
fn releases_page(repository: &str) -> Option<String> {
    let repository = repository.split('#').next()?.trim_end_matches(".git");
    let address = repository.split_once("://").map_or(repository, |(_, rest)| rest);
    let mut parts: Vec<_> = address.trim_start_matches("git@").split([':', '/']).collect();
    if parts.len() == 2 && address == repository {
        parts.insert(0, "github");
    }
    let is_plain = |name: &str| {
        !name.starts_with('.')
            && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.".contains(&it))
    };
    match parts[..] {
        [_, owner, name, ..] if !is_plain(owner) || !is_plain(name) => None,
        ["github" | "github.com", owner, name, ..] => {
            Some(format!("https://github.com/{owner}/{name}/releases"))
        }
        ["gitlab" | "gitlab.com", owner, name] => {
            Some(format!("https://gitlab.com/{owner}/{name}/-/releases"))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::releases_page;

    #[test]
    fn only_a_plain_repository_on_a_known_forge_is_linked() {
        let page = Some("https://github.com/a/b.js/releases");
        for (repository, expected) in [
            ("a/b.js", page),
            ("github:a/b.js", page),
            ("git+ssh://git@github.com/a/b.js.git#main", page),
            ("https://github.com/a/b.js/tree/main/packages/c", page),
            ("gitlab:a/b", Some("https://gitlab.com/a/b/-/releases")),
            ("https://github.com.example/a/b", None),
            ("https://example.com/a", None),
            ("a/b)[x](y", None),
        ] {
            assert_eq!(releases_page(repository).as_deref(), expected, "{repository}");
        }
    }
}
