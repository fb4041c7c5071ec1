//! What planning needs of a packument, with each distinct requirement stored and parsed once.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use model::{Range, Version};
use npm_graph::{EdgeKind, Packument, Release, Requirement, Spec};
use serde::{Deserialize, Serialize};

use super::Manifest;
use super::wire::Document;

/// A name, its section, its spec and whether it is bundled.
type Wish = (String, EdgeKind, String, bool);

#[derive(Serialize, Deserialize)]
pub(super) struct Summary {
    pub(super) etag: Option<String>,
    /// Whether its manifests hold what vetting reads. Those that earlier releases stored do not.
    #[serde(default)]
    pub(super) is_for_vetting: bool,
    latest: Option<Version>,
    wishes: Vec<Wish>,
    engines: Vec<String>,
    releases: Vec<Row>,
}

/// A version, its time in milliseconds, whether it is deprecated, and its places in the two tables.
#[derive(Serialize, Deserialize)]
struct Row(Version, Option<i64>, bool, Option<usize>, Vec<usize>);

impl Summary {
    pub(super) fn of(document: &Document, etag: Option<&str>) -> Self {
        let (mut wishes, mut engines) = (Table::default(), Table::default());
        let releases = (document.releases.iter())
            .map(|(version, (manifest, published))| {
                Row(
                    version.clone(),
                    published.map(Timestamp::as_millisecond),
                    manifest.deprecated.is_some(),
                    manifest.engines.get("node").map(|range| engines.place(range.clone())),
                    wishes_of(manifest).into_iter().map(|wish| wishes.place(wish)).collect(),
                )
            })
            .collect();
        let (etag, latest) = (etag.map(str::to_owned), document.latest.clone());
        let (wishes, engines) = (wishes.rows, engines.rows);
        Self { etag, is_for_vetting: true, latest, wishes, engines, releases }
    }

    pub(super) fn into_packument(self) -> Packument {
        let requirement = |(name, kind, spec, bundled): Wish| {
            Some(Requirement { name: name.parse().ok()?, kind, spec: Spec::parse(&spec), bundled })
        };
        let requirements: Vec<_> = self.wishes.into_iter().map(requirement).collect();
        let engines: Vec<Option<Range>> = self.engines.iter().map(|it| it.parse().ok()).collect();
        // A release that asks for an impossible name cannot be installed, so it is left out.
        let release = |Row(version, published, deprecated, node, wishes)| {
            let wishes = wishes.into_iter().map(|place| requirements.get(place).cloned().flatten());
            let release = Release {
                requirements: wishes.collect::<Option<_>>()?,
                published: published.and_then(|time| Timestamp::from_millisecond(time).ok()),
                deprecated,
                node: node.and_then(|place| engines.get(place).cloned().flatten()),
            };
            Some((version, release))
        };
        let releases = self.releases.into_iter().filter_map(release).collect();
        Packument { releases, latest: self.latest }
    }
}

fn wishes_of(manifest: &Manifest) -> BTreeSet<Wish> {
    let sections = [
        (EdgeKind::Prod, &manifest.dependencies),
        (EdgeKind::Optional, &manifest.optional_dependencies),
        (EdgeKind::Peer, &manifest.peer_dependencies),
    ];
    let wish = |kind, name: &String, spec: &String| {
        let is_peer = kind == EdgeKind::Peer;
        let is_optional_peer = is_peer && manifest.peer_meta.get(name) == Some(&true);
        let kind = if is_optional_peer { EdgeKind::OptionalPeer } else { kind };
        (name.clone(), kind, spec.clone(), !is_peer && manifest.bundled.contains(name))
    };
    (sections.into_iter())
        .flat_map(|(kind, section)| section.iter().map(move |(name, spec)| wish(kind, name, spec)))
        .collect()
}

/// Distinct values, in the order in which they were first seen.
struct Table<T> {
    rows: Vec<T>,
    places: BTreeMap<T, usize>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { rows: Vec::new(), places: BTreeMap::new() }
    }
}

impl<T: Clone + Ord> Table<T> {
    fn place(&mut self, value: T) -> usize {
        *self.places.entry(value).or_insert_with_key(|value| {
            self.rows.push(value.clone());
            self.rows.len() - 1
        })
    }
}
