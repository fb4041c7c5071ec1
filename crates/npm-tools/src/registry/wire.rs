//! Packuments as registries send them. Old releases hold every shape that JSON allows.

use std::collections::BTreeMap;

use jiff::Timestamp;
use model::{PackageName, Version};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Dist, Manifest};

/// A packument's useful part.
#[derive(Default)]
pub(super) struct Document {
    pub(super) latest: Option<Version>,
    pub(super) releases: BTreeMap<Version, (Manifest, Option<Timestamp>)>,
}

#[derive(Deserialize)]
struct Packument<'a> {
    #[serde(borrow)]
    versions: Option<BTreeMap<String, &'a RawValue>>,
    #[serde(default)]
    time: Value,
    #[serde(default, rename = "dist-tags")]
    tags: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Release {
    dist: Archive,
    dependencies: Value,
    optional_dependencies: Value,
    peer_dependencies: Value,
    peer_dependencies_meta: Value,
    bundle_dependencies: Value,
    bundled_dependencies: Value,
    bin: Value,
    engines: Value,
    os: Value,
    cpu: Value,
    libc: Value,
    license: Value,
    funding: Value,
    deprecated: Value,
    scripts: Value,
    has_install_script: Value,
    #[serde(rename = "_hasShrinkwrap")]
    has_shrinkwrap: Value,
    #[serde(rename = "_npmUser")]
    publisher: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Archive {
    tarball: Value,
    integrity: Value,
    shasum: Value,
    unpacked_size: Value,
    attestations: Value,
}

/// `None` if `body` is no packument. A release that cannot be installed is left out.
pub(super) fn parse(name: &PackageName, body: &[u8]) -> Option<Document> {
    let Packument { versions, time, tags } = serde_json::from_slice(body).ok()?;
    // Any other object without versions, such as a proxy's error, must not pass for "no releases".
    let versions = versions.or_else(|| time.get("unpublished").map(|_| BTreeMap::new()))?;
    let releases = versions.into_iter().filter_map(|(version, release)| {
        let manifest = serde_json::from_str::<Release>(release.get()).ok()?.manifest(name)?;
        let published = time[&version].as_str().and_then(|time| time.parse().ok());
        Some((version.parse().ok()?, (manifest, published)))
    });
    let latest = tags["latest"].as_str().and_then(|version| version.parse().ok());
    Some(Document { latest, releases: releases.collect() })
}

impl Release {
    fn manifest(self, name: &PackageName) -> Option<Manifest> {
        let Archive { tarball, integrity, shasum, unpacked_size, attestations } = self.dist;
        let dist =
            Dist { tarball: text(tarball)?, integrity: text(integrity), shasum: text(shasum) };
        let optional_dependencies = table(self.optional_dependencies);
        let mut dependencies = table(self.dependencies);
        dependencies.retain(|name, _| !optional_dependencies.contains_key(name));
        let bundled = match (self.bundle_dependencies, self.bundled_dependencies) {
            (Value::Bool(true), _) | (_, Value::Bool(true)) => {
                dependencies.keys().cloned().collect()
            }
            (Value::Null, names) | (names, _) => list(names),
        };
        let bin = match self.bin {
            Value::String(path) => {
                let command = name.as_str().rsplit('/').next().unwrap_or_default();
                BTreeMap::from([(command.to_owned(), path)])
            }
            commands => table(commands),
        };
        let peer_meta = (self.peer_dependencies_meta.as_object().into_iter().flatten())
            .map(|(name, meta)| (name.clone(), meta["optional"] == true))
            .collect();
        let has_script = |event: &&str| self.scripts[event].as_str().is_some_and(|s| !s.is_empty());
        Some(Manifest {
            dist,
            dependencies,
            optional_dependencies,
            peer_dependencies: table(self.peer_dependencies),
            peer_meta,
            bundled,
            bin,
            engines: table(self.engines.clone()),
            engine_list: list(self.engines),
            os: list(self.os),
            cpu: list(self.cpu),
            libc: list(self.libc),
            license: text(self.license.get("type").cloned().unwrap_or(self.license)),
            funding: serde_json::from_value(self.funding).ok(),
            deprecated: match self.deprecated {
                Value::Bool(true) => Some("deprecated".to_owned()),
                reason => text(reason),
            },
            has_install_script: self.has_install_script == true
                || ["preinstall", "install", "postinstall"].iter().any(has_script),
            has_shrinkwrap: self.has_shrinkwrap == true,
            size: unpacked_size.as_u64(),
            publisher: self.publisher["name"].as_str().map(str::to_owned),
            has_provenance: attestations["provenance"].is_object(),
        })
    }
}

fn text(value: Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text),
        _ => None,
    }
}

fn list(value: Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.into_iter().filter_map(text).collect(),
        single => text(single).into_iter().collect(),
    }
}

fn table(value: Value) -> BTreeMap<String, String> {
    let Value::Object(entries) = value else { return BTreeMap::new() };
    let entry = |(key, value)| match value {
        Value::String(text) => Some((key, text)),
        _ => None,
    };
    entries.into_iter().filter_map(entry).collect()
}
