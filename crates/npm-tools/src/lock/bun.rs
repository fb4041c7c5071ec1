//! `bun.lock`. bun starts afresh if an entry is missing, so the seed is complete.

use std::collections::{BTreeMap, BTreeSet};

use model::PackageId;
use npm_graph::{Graph, NodeId};

use super::Refusal;
use super::document::{self, Fields, Mapping, Value};
use super::published::{self, list_of, mapping_of, present, records_address};
use super::ranges::DEFAULT_CATALOG;
use super::seed::Inputs;
use super::tree::{Entry, Occupant, Tree};
use crate::Manifest;

pub(super) fn seed(inputs: &Inputs<'_>) -> Result<String, Refusal> {
    let mut lock = document::parse(inputs.file(), inputs.original)?;
    let locked = &inputs.diff.before.graph;
    let old = lock.child("packages").into_iter().flatten();
    let old: BTreeMap<_, _> = old.filter_map(|(key, entry)| Some((key.as_str()?, entry))).collect();

    let mut tree = Tree::new(key_of);
    let mut copies = BTreeMap::new();
    for (key, entry) in &old {
        let (parent, name) = split_key(key);
        let occupant = occupant(entry, locked);
        if let Occupant::Registry(package) = &occupant {
            copies.insert(package.clone(), *entry);
        }
        tree.add(key, parent, Some(name), occupant);
    }
    let arranged = tree.arrange(inputs.diff);
    let packages = arranged.iter().filter_map(|(key, planned)| {
        let entry = match planned {
            Entry::Kept => (*old.get(key.as_str())?).clone(),
            Entry::New(_, package) => match inputs.releases.get(package) {
                Some(release) => entry(package, release, locked),
                None => (*copies.get(package)?).clone(),
            },
        };
        Some((key.as_str().into(), entry))
    });
    lock.put("packages", packages.collect::<Mapping>());

    // Where these differ from the manifests, bun resolves the name again, to its newest release.
    for raised in inputs.raised {
        let name = raised.edit.name.as_str();
        let path = match raised.catalog.as_deref() {
            None => vec!["workspaces", &raised.edit.workspace, raised.section, name],
            Some(DEFAULT_CATALOG) if lock.at(&["catalog", name]).is_some() => vec!["catalog", name],
            Some(catalog) => vec!["catalogs", catalog, name],
        };
        lock.put_at(&path, &*raised.spec);
    }
    inputs.overrides.iter().for_each(|written| written.record_in(&mut lock));
    document::print_json(inputs.file(), &lock, inputs.original)
}

/// What bun wrote, less the addresses that it gave to entries which had none.
///
/// It spells out those of every registry but the public one, so a mirror would enter the lockfile.
pub(super) fn tidy(file: &str, seed: &str, written: &str) -> Result<String, Refusal> {
    let seed = document::parse(file, seed)?;
    let entries = seed.child("packages").into_iter().flat_map(Mapping::values);
    let bare: BTreeSet<_> =
        entries.filter(|it| it[1] == "").filter_map(|it| it[0].as_str()).collect();
    let without_address = |line: &str| {
        let (key, entry) = line.split_once(": [\"")?;
        let (release, rest) = entry.split_once("\", \"").filter(|(it, _)| bare.contains(it))?;
        Some(format!("{key}: [\"{release}\", \"\"{}", rest.split_once('"')?.1))
    };
    let lines = written.split_inclusive('\n');
    Ok(lines.map(|line| without_address(line).unwrap_or_else(|| line.to_owned())).collect())
}

fn key_of(parent: &str, name: &str) -> String {
    if parent.is_empty() { name.to_owned() } else { format!("{parent}/{name}") }
}

/// The parent's key and the name in a key.
fn split_key(key: &str) -> (&str, &str) {
    let Some((above, _)) = key.rsplit_once('/') else { return ("", key) };
    let (further, last) = above.rsplit_once('/').unwrap_or(("", above));
    let parent = if last.starts_with('@') { further } else { above };
    (parent, key[parent.len()..].trim_start_matches('/'))
}

fn occupant(entry: &Value, locked: &Graph) -> Occupant {
    let resolution = entry[0].as_str().unwrap_or_default();
    if let Some((_, folder)) = resolution.split_once("@workspace:") {
        return Occupant::Project(Some(NodeId::Workspace(folder.into())));
    }
    match resolution.parse::<PackageId>().ok() {
        Some(package) if entry[2]["bundled"] == true => Occupant::Bundled(Some(package)),
        Some(package) if locked.nodes.contains_key(&NodeId::Registry(package.clone())) => {
            Occupant::Registry(package)
        }
        Some(package) => Occupant::Bundled(Some(package)),
        None => Occupant::Foreign,
    }
}

fn entry(package: &PackageId, release: &Manifest, locked: &Graph) -> Value {
    // Bundled packages come with the tarball, and bun wants an entry for each name that is listed.
    let sections = published::sections(release).map(|(key, pairs)| {
        (key, mapping_of(pairs.iter().filter(|(name, _)| !release.bundled.contains(name))))
    });
    let mut about = present(sections.into_iter().chain([
        ("optionalPeers", list_of(release.optional_peers())),
        ("os", list_of(&release.os)),
        ("cpu", list_of(&release.cpu)),
        ("bin", mapping_of(&release.bin)),
    ]));
    for peer in release.optional_peers() {
        if !release.peer_dependencies.contains_key(peer) {
            about.put_at(&["peerDependencies", peer], "*");
        }
    }
    let address = if records_address(locked, package) { release.dist.tarball.as_str() } else { "" };
    let integrity = published::integrity(release).unwrap_or_default();
    Value::Sequence(vec![
        package.to_string().into(),
        address.into(),
        about.into(),
        integrity.into(),
    ])
}
