//! What an entry must keep besides its edges: its host, its hash and its patch.

use std::collections::{BTreeMap, BTreeSet};

use model::PackageName;
use npm_graph::{Graph, Node, NodeId};

use super::Violation;

pub(super) fn check_entries(before: &Graph, after: &Graph) -> Vec<Violation> {
    let mut violations = Vec::new();
    let mut relatives: BTreeMap<&PackageName, Vec<&Node>> = BTreeMap::new();
    for (id, old) in &before.nodes {
        if old.patched && !after.nodes.get(id).is_some_and(|new| new.patched) {
            violations.push(Violation::PatchLost(id.clone()));
        }
        if let NodeId::Registry(package) = id {
            relatives.entry(&package.name).or_default().push(old);
        }
    }
    let tarballs: BTreeMap<_, _> = (before.nodes.iter())
        .filter(|(id, _)| matches!(id, NodeId::Registry(_)))
        .flat_map(|(id, old)| tarball(old).map(move |sign| (sign, id)))
        .collect();
    for (id, new) in &after.nodes {
        let NodeId::Registry(package) = id else { continue };
        // Compare with the same entry before, else with its package's entries. The host of a new
        // package is left to `check_addresses`.
        let (keeps_host, keeps_hash) = match (before.nodes.get(id), relatives.get(&package.name)) {
            (Some(old), _) => (host(old).is_none() || host(old) == host(new), keeps_hash(old, new)),
            (None, Some(relatives)) => (
                relatives.iter().any(|old| host(old).is_none() || host(old) == host(new)),
                new.integrity.is_some() || relatives.iter().any(|old| old.integrity.is_none()),
            ),
            (None, None) => (true, true),
        };
        violations.extend((!keeps_host).then(|| Violation::HostChanged(id.clone())));
        violations.extend((!keeps_hash).then(|| Violation::IntegrityLost(id.clone())));
        if !before.nodes.contains_key(id)
            && let Some(&old) = tarball(new).find_map(|sign| tarballs.get(sign))
        {
            violations.push(Violation::Relabelled { new: id.clone(), old: old.clone() });
        }
    }
    violations
}

/// Judges the addresses that [`check_lockfile`](crate::check_lockfile) has nothing to compare with.
///
/// An entry without an address is downloaded from the registry that `configured` gives for its
/// name. So an address must be on that host, or on one that the lockfile already had in its place.
pub fn check_addresses<'a>(
    before: &Graph,
    after: &Graph,
    configured: impl Fn(&PackageName) -> &'a str,
) -> Vec<Violation> {
    let mut hosts: BTreeMap<&PackageName, BTreeSet<_>> = BTreeMap::new();
    for (id, old) in &before.nodes {
        if let NodeId::Registry(package) = id {
            hosts.entry(&package.name).or_default().extend(host(old));
        }
    }
    let strays = after.nodes.iter().filter(|(id, new)| {
        let (NodeId::Registry(package), Some(new)) = (id, host(new)) else { return false };
        let was_locked = match (before.nodes.get(id), hosts.get(&package.name)) {
            (Some(old), _) => host(old).as_ref() == Some(&new),
            (None, Some(relatives)) => relatives.contains(&new),
            (None, None) => hosts.values().any(|others| others.contains(&new)),
        };
        !was_locked && origin(configured(&package.name)) != Some(new)
    });
    strays.map(|(id, _)| Violation::HostChanged(id.clone())).collect()
}

/// The hash and the address, which decide what is installed whatever version the entry states.
fn tarball(node: &Node) -> impl Iterator<Item = &str> {
    node.integrity.as_deref().into_iter().chain(node.resolved.as_deref())
}

fn host(node: &Node) -> Option<String> {
    origin(node.resolved.as_ref()?)
}

/// The scheme, host and port of an address, without credentials, in one spelling.
fn origin(address: &str) -> Option<String> {
    let (scheme, rest) = address.split_once("://")?;
    let host = rest.split(['/', '\\', '?', '#']).next()?.rsplit('@').next()?;
    let usual_port = if scheme == "http" { ":80" } else { ":443" };
    Some(format!("{scheme}://{}", host.strip_suffix(usual_port).unwrap_or(host)).to_lowercase())
}

/// An entry may gain hashes, and may trade SHA-1 for a stronger one.
fn keeps_hash(old: &Node, new: &Node) -> bool {
    let (old, new) = (hashes(old), hashes(new));
    let is_weak = |hash: &&str| hash.starts_with("sha1-");
    old.is_empty()
        || !new.is_empty()
            && old.difference(&new).all(|lost| is_weak(lost) && !new.iter().any(is_weak))
}

fn hashes(node: &Node) -> BTreeSet<&str> {
    node.integrity.iter().flat_map(|text| text.split_whitespace()).collect()
}
