//! `yarn.lock`, for Yarn 1 and Berry. Each maps a request, such as `a@^1`, to one release.

mod blocks;
mod body;

use std::collections::BTreeMap;

use model::{PackageId, PackageName};
use npm_graph::{Edge, Format, NodeId, Spec};

use self::blocks::{Block, Lockfile, split_request};
use super::diff::{LockDiff, is_peer, target};
use super::seed::Inputs;

pub(super) fn seed(inputs: &Inputs<'_>) -> String {
    let format = inputs.diff.before.format;
    let mut lock = Lockfile::parse(inputs.original);
    let old = lock.blocks.clone();
    let wanted = wanted(inputs.diff);

    // Berry derives its built-in patches from the plain requests, and adds back those it misses.
    let losers: Vec<_> = (old.iter())
        .filter_map(|block| {
            let package = block.package()?;
            let mut targets = block.requests.iter().filter_map(|request| wanted.get(request));
            targets.any(|new| **new != package).then_some(package)
        })
        .collect();
    lock.blocks.retain(|block| {
        !block.built_in_patch().is_some_and(|patched| losers.contains(&patched))
            && !block.package().is_some_and(|package| inputs.diff.drops(&package))
    });

    let mut homes: BTreeMap<(PackageId, String), usize> = BTreeMap::new();
    for (index, block) in lock.blocks.iter_mut().enumerate() {
        let Some(package) = block.package() else { continue };
        for (name, _) in block.requests.iter().filter_map(|request| split_request(request)) {
            homes.insert((package.clone(), name.to_owned()), index);
        }
        block.requests.retain(|request| wanted.get(request).is_none_or(|it| **it == package));
    }
    for (request, package) in wanted {
        let name = split_request(&request).map_or("", |(name, _)| name).to_owned();
        let home = homes.entry((package.clone(), name)).or_insert_with(|| {
            let mut namesakes = old.iter().filter_map(|block| Some((block.package()?, block)));
            let body = match inputs.releases.get(package) {
                Some(release) => {
                    let sibling = namesakes.rfind(|(other, _)| other.name == package.name);
                    body::of(format, package, release, sibling.map(|(_, block)| block))
                }
                None => (namesakes.find(|(other, _)| other == package))
                    .map(|(_, block)| block.body.clone())
                    .unwrap_or_default(),
            };
            lock.blocks.push(Block { requests: Vec::new(), body });
            lock.blocks.len() - 1
        });
        let requests = &mut lock.blocks[*home].requests;
        if !requests.contains(&request) {
            requests.push(request);
        }
    }
    lock.print(format)
}

/// Our text less the requests that Yarn 1 found unused, if it agreed with all the others.
pub(super) fn tidy(seed: &str, written: &str) -> String {
    let (mut ours, yarns) = (Lockfile::parse(seed), Lockfile::parse(written));
    let (seeded, kept) = (ours.versions(), yarns.versions());
    if kept.iter().any(|(request, version)| seeded.get(request) != Some(version)) {
        return written.to_owned();
    }
    for block in &mut ours.blocks {
        block.requests.retain(|request| kept.contains_key(request));
    }
    ours.print(Format::YarnClassic)
}

/// The release of each request that the change makes or redirects.
fn wanted(diff: LockDiff<'_>) -> BTreeMap<String, &PackageId> {
    let format = diff.before.format;
    let mut wanted = BTreeMap::new();
    for (from, edge) in diff.edges().filter(|(_, edge)| !is_peer(edge)) {
        let Some(package) = target(edge).filter(|_| diff.alters(from, edge)) else { continue };
        let forced = forced(diff, from, edge, package);
        // Yarn 1 locks the dependent's own request beside the resolution's.
        let declared =
            edge.spec.as_ref().filter(|_| forced.is_none() || format == Format::YarnClassic);
        for spec in forced.iter().chain(declared) {
            let held = wanted.entry(request(format, &edge.name, spec)).or_insert(package);
            *held = package.max(*held);
        }
    }
    wanted
}

/// The resolution that replaces what `edge` asks for.
fn forced(diff: LockDiff<'_>, from: &NodeId, edge: &Edge, package: &PackageId) -> Option<Spec> {
    if let Some(added) = diff.new_override(from, &edge.name) {
        return Some(super::overrides::spec_of(added, Some(package)));
    }
    let mut kept = diff.before.overrides.iter().filter(|it| !diff.pruned.contains(it));
    kept.find(|existing| existing.applies(from, edge)).map(|existing| existing.spec.clone())
}

fn request(format: Format, name: &PackageName, spec: &Spec) -> String {
    let spec = spec.to_string();
    let needs_protocol = format != Format::YarnClassic && !spec.contains(':');
    format!("{name}@{}{spec}", if needs_protocol { "npm:" } else { "" })
}
