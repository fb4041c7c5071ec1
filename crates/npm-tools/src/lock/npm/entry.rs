//! One entry of an npm lockfile, as npm would write it.

use model::PackageId;
use npm_graph::Graph;

use crate::lock::document::{Fields, Mapping, Value, sorted};
use crate::lock::published::{self, list_of, mapping_of, present, records_address};
use crate::{Funding, Manifest};

/// The version of a bundled package until npm has read the tarball.
pub(super) const UNREAD: &str = "0.0.0-unread";

/// How entries are listed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    /// Under `dependencies`, as in lockfile 1.
    Nested,
    /// Under `packages`, by path.
    Flat,
}

impl Layout {
    pub(super) fn entry(self, package: &PackageId, release: &Manifest, locked: &Graph) -> Mapping {
        let mut fields = vec![
            (
                "resolved",
                records_address(locked, package).then(|| release.dist.tarball.as_str().into()),
            ),
            ("integrity", published::integrity(release).map(Value::from)),
        ];
        match self {
            Self::Nested => fields.push(("requires", mapping_of(published::installed(release)))),
            Self::Flat => fields.extend(metadata(release)),
        }
        present(fields)
    }

    /// `entry`, saying that the folder `name` holds `package`.
    pub(super) fn named(self, mut entry: Mapping, name: &str, package: &PackageId) -> Mapping {
        entry.shift_remove("name");
        entry.put("version", package.version.to_string());
        match self {
            _ if name == package.name.as_str() => {}
            Self::Nested => entry.put("version", format!("npm:{package}")),
            Self::Flat => entry.put("name", package.name.as_str()),
        }
        in_order(entry)
    }

    pub(super) fn unread_bundle(self) -> Mapping {
        let flag = if self == Self::Nested { "bundled" } else { "inBundle" };
        [("version".into(), UNREAD.into()), (flag.into(), true.into())].into_iter().collect()
    }
}

/// The release in the folder `name`, if `entry` states one.
pub(super) fn identify(name: &str, entry: &Mapping) -> Option<PackageId> {
    let version = entry.text("version")?;
    match version.strip_prefix("npm:") {
        Some(alias) => alias.parse().ok(),
        None => format!("{}@{version}", entry.text("name").unwrap_or(name)).parse().ok(),
    }
}

/// npm's order of fields: plain values, then mappings, each with a few that come first.
pub(super) fn in_order(entry: Mapping) -> Mapping {
    const FIRST: [&str; 6] =
        ["name", "version", "resolved", "integrity", "requires", "dependencies"];
    sorted(entry, |key, value| {
        let rank = FIRST.iter().position(|first| *first == key).unwrap_or(FIRST.len());
        (value.is_mapping(), rank, key.to_lowercase())
    })
}

fn metadata(release: &Manifest) -> Vec<(&'static str, Option<Value>)> {
    let funding = release.funding.as_ref().and_then(|funding| match funding {
        Funding::Url(url) => mapping_of([("url", url)]),
        other => yaml_serde::to_value(other).ok(),
    });
    let mut fields = vec![
        ("bin", published::bins(release)),
        ("bundleDependencies", list_of(&release.bundled)),
        ("cpu", list_of(&release.cpu)),
        ("deprecated", release.deprecated.as_deref().map(Value::from)),
        ("engines", mapping_of(&release.engines).or_else(|| list_of(&release.engine_list))),
        ("funding", funding),
        ("hasInstallScript", release.has_install_script.then_some(true.into())),
        ("hasShrinkwrap", release.has_shrinkwrap.then_some(true.into())),
        ("libc", list_of(&release.libc)),
        ("license", release.license.as_deref().map(Value::from)),
        ("os", list_of(&release.os)),
        ("peerDependenciesMeta", published::peer_meta(release)),
    ];
    fields.extend(published::sections(release).map(|(key, pairs)| (key, mapping_of(pairs))));
    fields.into_iter().map(|(key, value)| (key, value.map(collated))).collect()
}

/// `value` with its keys as npm sorts them, which is by the English collation.
fn collated(value: Value) -> Value {
    const PUNCTUATION: &str = "_-.@/";
    let weight =
        |c: char| (PUNCTUATION.find(c).unwrap_or(PUNCTUATION.len()), c.to_ascii_lowercase());
    match value {
        Value::Mapping(fields) => {
            let fields = fields.into_iter().map(|(key, value)| (key, collated(value))).collect();
            sorted(fields, |key, _| key.chars().map(weight).collect::<Vec<_>>()).into()
        }
        Value::Sequence(items) => items.into_iter().map(collated).collect(),
        other => other,
    }
}
