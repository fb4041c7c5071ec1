//! One `package.json`, or a lockfile's copy of one.

use std::collections::BTreeSet;

use model::Version;

use crate::files::{Files, join, read_tree};
use crate::glob::Patterns;
use crate::syntax::{Flaw, Value, json};
use crate::{EdgeKind, Manager, ReadError, Workspace};

/// A dependency, as a manifest or a lockfile's copy of one declares it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Declared<'a> {
    pub name: &'a str,
    pub kind: EdgeKind,
    pub spec: &'a str,
}

const SECTIONS: [(&str, EdgeKind); 4] = [
    ("optionalDependencies", EdgeKind::Optional),
    ("dependencies", EdgeKind::Prod),
    ("devDependencies", EdgeKind::Dev),
    ("peerDependencies", EdgeKind::Peer),
];

/// Every declaration in `package`, by name. A name in several sections comes once for each, in
/// the order optional, production, development, peer.
pub(crate) fn declarations<'a>(package: &'a Value<'_>) -> Vec<Declared<'a>> {
    let optional_in = |meta| -> BTreeSet<_> {
        let marked =
            package.get(meta).entries().iter().filter(|it| it.value.get("optional").is_true());
        marked.map(|it| &*it.key).collect()
    };
    let optional = optional_in("dependenciesMeta");
    let mut optional_peers = optional_in("peerDependenciesMeta");
    optional_peers.extend(package.get("optionalPeers").items().iter().filter_map(Value::text));
    let mut all = Vec::new();
    for (section, kind) in SECTIONS {
        // `//` is the customary key of a comment.
        for (name, spec) in package.get(section).pairs().filter(|(name, _)| !name.starts_with("//"))
        {
            let kind = match kind {
                EdgeKind::Peer if optional_peers.contains(name) => EdgeKind::OptionalPeer,
                EdgeKind::Prod if optional.contains(name) => EdgeKind::Optional,
                kind => kind,
            };
            all.push(Declared { name, kind, spec });
        }
    }
    all.sort_by_key(|declared| declared.name);
    all
}

/// The one declaration that counts for each name in `package`.
pub(crate) fn dependencies<'a>(package: &'a Value<'_>) -> Vec<Declared<'a>> {
    let mut all = declarations(package);
    all.dedup_by_key(|declared| declared.name);
    all
}

/// The path of the manifest in `folder`.
pub(crate) fn path_in(folder: &str) -> String {
    join(folder, "package.json")
}

pub(crate) fn read(files: &dyn Files, folder: &str) -> Result<Option<Value<'static>>, ReadError> {
    read_tree(files, &path_in(folder), |text| {
        let manifest = json::parse(text)?;
        for (section, _) in SECTIONS {
            let mut entries = manifest.section(section)?.iter();
            let odd = entries.find(|it| it.value.text().is_none() && !it.key.starts_with("//"));
            odd.map_or(Ok::<_, Flaw>(()), |entry| Err(entry.flaw("should be a string")))?;
        }
        Ok(manifest)
    })
}

/// The manager that the root manifest names, with its version if that is exact.
pub(crate) fn named_manager(root: &Value<'_>) -> Option<(Manager, Option<Version>)> {
    if let Some(field) = root.get("packageManager").text() {
        let (name, version) = field.split_once('@').unwrap_or((field, ""));
        let version = version.split_once('+').map_or(version, |(version, _hash)| version);
        return Some((name.parse().ok()?, version.parse().ok()));
    }
    let name = root.get("devEngines").get("packageManager").get("name").text()?;
    Some((name.parse().ok()?, None))
}

/// The `workspaces` of a manifest, in either of its forms.
pub(crate) fn member_patterns(manifest: &Value<'_>) -> Patterns {
    let field = manifest.get("workspaces");
    Patterns::new(field.items().iter().chain(field.get("packages").items()).filter_map(Value::text))
}

pub(crate) fn summary(manifest: &Value<'_>) -> Workspace {
    let scripts = manifest.get("scripts").pairs();
    Workspace {
        name: manifest.get("name").text().map(str::to_owned),
        scripts: scripts.map(|(name, script)| (name.to_owned(), script.to_owned())).collect(),
        node: manifest.get("engines").get("node").text().and_then(|range| range.parse().ok()),
    }
}

/// The catalog that `spec` refers to, if it does.
pub(crate) fn catalog_of(spec: &str) -> Option<&str> {
    spec.strip_prefix("catalog:")
        .map(str::trim)
        .map(|it| if it.is_empty() { "default" } else { it })
}
