//! What the registry says of the releases that a change brings in.

use std::collections::BTreeMap;

use model::{PackageId, PackageName};
use npm_graph::Graph;
use url::Url;

use super::diff::registry;
use super::document::{Mapping, Value};
use crate::Manifest;

/// Manifests by release. After [`keep_hosts`], each tarball's address is the one to lock.
pub(super) type Releases = BTreeMap<PackageId, Manifest>;

/// The three sections of dependencies, each with its usual name.
pub(super) fn sections(release: &Manifest) -> [(&'static str, &BTreeMap<String, String>); 3] {
    [
        ("dependencies", &release.dependencies),
        ("optionalDependencies", &release.optional_dependencies),
        ("peerDependencies", &release.peer_dependencies),
    ]
}

/// Its dependencies, with the optional ones.
pub(super) fn installed(release: &Manifest) -> BTreeMap<&String, &String> {
    release.dependencies.iter().chain(&release.optional_dependencies).collect()
}

/// Its hash. Older releases have only a SHA-1.
pub(super) fn integrity(release: &Manifest) -> Option<String> {
    release.dist.hashes()
}

pub(super) fn bins(release: &Manifest) -> Option<Value> {
    mapping_of(
        release.bin.iter().map(|(name, path)| (unscoped(name), path.trim_start_matches("./"))),
    )
}

pub(super) fn peer_meta(release: &Manifest) -> Option<Value> {
    let meta = release.peer_meta.iter().map(|(name, optional)| {
        (name.as_str().into(), Mapping::from_iter([("optional".into(), (*optional).into())]).into())
    });
    (!release.peer_meta.is_empty()).then(|| meta.collect::<Mapping>().into())
}

/// Text pairs as a mapping, unless there are none.
pub(super) fn mapping_of(
    pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
) -> Option<Value> {
    let fields = pairs.into_iter().map(|(key, text)| (key.as_ref().into(), text.as_ref().into()));
    Some(fields.collect::<Mapping>()).filter(|fields| !fields.is_empty()).map(Value::from)
}

/// Words as a list, unless there are none.
pub(super) fn list_of(words: impl IntoIterator<Item = impl AsRef<str>>) -> Option<Value> {
    let items: Vec<Value> = words.into_iter().map(|word| word.as_ref().into()).collect();
    (!items.is_empty()).then(|| items.into())
}

/// The fields that have a value.
pub(super) fn present<'a>(fields: impl IntoIterator<Item = (&'a str, Option<Value>)>) -> Mapping {
    fields.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect()
}

fn unscoped(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

fn tarball_path(package: &PackageId) -> String {
    format!("/{}/-/{}-{}.tgz", package.name, unscoped(package.name.as_str()), package.version)
}

/// The registry in `address`, if that is where registries usually keep `package`.
pub(super) fn registry_in<'a>(address: &'a str, package: &PackageId) -> Option<&'a str> {
    address.split('#').next()?.strip_suffix(&tarball_path(package))
}

/// Moves each address to the host that `locked` uses for the same registry.
///
/// A mirror or an alias serves addresses that the project does not have. The packages that it
/// already locks show which locked host stands for which served one. Where they show nothing, and
/// the served host is new to the lockfile, the release is taken from its `configured` registry.
pub(super) fn keep_hosts<'a>(
    releases: &mut Releases,
    locked: &Graph,
    configured: impl Fn(&PackageName) -> &'a Url,
) {
    let hosts: BTreeMap<_, _> = (locked.nodes.iter())
        .filter_map(|(id, node)| {
            let package = registry(id)?;
            Some((&package.name, registry_in(node.resolved.as_deref()?, package)?))
        })
        .collect();
    let stand_ins: BTreeMap<_, _> = (releases.iter())
        .filter_map(|(package, release)| {
            Some((
                registry_in(&release.dist.tarball, package)?.to_owned(),
                *hosts.get(&package.name)?,
            ))
        })
        .collect();
    for (package, release) in releases {
        let Some(served) = registry_in(&release.dist.tarball, package) else { continue };
        let own = configured(&package.name);
        let is_known = hosts.values().any(|host| *host == served)
            || Url::parse(served).is_ok_and(|served| served.origin() == own.origin());
        let host = match hosts.get(&package.name).or(stand_ins.get(served)) {
            Some(host) => host,
            None if is_known => continue,
            None => own.as_str().trim_end_matches('/'),
        };
        release.dist.tarball = format!("{host}{}", tarball_path(package));
    }
}

/// What pnpm has `written`, less the usual addresses that it added to the `seed`'s new entries.
///
/// It records one wherever a mirror serves another host's, and installs as well without.
pub(super) fn without_added_addresses(
    mut written: String,
    seed: &str,
    releases: &Releases,
) -> String {
    for path in releases.keys().map(tarball_path).filter(|path| !seed.contains(path)) {
        let Some(end) = written.find(&format!("{path}}}")).map(|at| at + path.len()) else {
            continue;
        };
        let start = written[..end].rfind(", tarball: ");
        if let Some(start) = start.filter(|start| !written[*start..end].contains('\n')) {
            written.replace_range(start..end, "");
        }
    }
    written
}

/// Whether `locked` would record the address of `package`: as for its other releases, else as for
/// most packages.
pub(super) fn records_address(locked: &Graph, package: &PackageId) -> bool {
    let recorded = |same_name: bool| {
        let peers = locked.nodes.iter().filter(|(id, _)| {
            registry(id).is_some_and(|other| !same_name || other.name == package.name)
        });
        let (with, without): (Vec<_>, Vec<_>) =
            peers.partition(|(_, node)| node.resolved.is_some());
        (with.len() + without.len() > 0).then_some(with.len() >= without.len())
    };
    recorded(true).or_else(|| recorded(false)).unwrap_or(true)
}

#[cfg(test)]
mod tests {
    use npm_graph::{Node, NodeId};

    use super::*;

    #[test]
    fn a_mirror_does_not_leak_into_the_lockfile() {
        let at =
            |host: &str, id: &str| format!("https://{host}{}", tarball_path(&id.parse().unwrap()));
        let resolved = Some(at("registry.example", "a@1.0.0") + "#hash");
        let old =
            (NodeId::Registry("a@1.0.0".parse().unwrap()), Node { resolved, ..Node::default() });
        let cases = [
            ("@own/c@1.0.0", "private.example", "private.example"),
            ("@s/b@1.0.0", "mirror.example/npm", "registry.example"),
            ("a@1.0.1", "mirror.example/npm", "registry.example"),
            ("d@1.0.0", "upstream.example", "private.example"),
        ];
        let served = |(id, host, _): (&str, &str, &str)| {
            let mut manifest = Manifest::default();
            manifest.dist.tarball = at(host, id);
            (id.parse().unwrap(), manifest)
        };
        let mut releases = Releases::from(cases.map(served));
        let configured = "https://private.example/".parse().unwrap();
        keep_hosts(&mut releases, &Graph { nodes: [old].into() }, |_| &configured);
        let written: Vec<_> = releases.into_values().map(|release| release.dist.tarball).collect();
        assert_eq!(written, cases.map(|(id, _, host)| at(host, id)));
    }
}
