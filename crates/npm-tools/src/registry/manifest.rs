//! One release, in full.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::{Deserialize, Serialize};
use sha1::Sha1;
use sha2::{Digest as _, Sha512};

/// What the registry says about one release, with the old spellings of each field made one.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Manifest {
    /// Its tarball.
    pub dist: Dist,
    /// `dependencies`, without those that are also optional.
    #[serde(skip_serializing_if = "is_default")]
    pub dependencies: BTreeMap<String, String>,
    /// `optionalDependencies`.
    #[serde(skip_serializing_if = "is_default")]
    pub optional_dependencies: BTreeMap<String, String>,
    /// `peerDependencies`.
    #[serde(skip_serializing_if = "is_default")]
    pub peer_dependencies: BTreeMap<String, String>,
    /// `peerDependenciesMeta`: whether each name in it is optional.
    #[serde(skip_serializing_if = "is_default")]
    pub peer_meta: BTreeMap<String, bool>,
    /// The dependencies that ship inside its tarball, in the author's order.
    #[serde(skip_serializing_if = "is_default")]
    pub bundled: Vec<String>,
    /// Its commands, each with its path as published.
    #[serde(skip_serializing_if = "is_default")]
    pub bin: BTreeMap<String, String>,
    /// `engines`, where that is an object.
    #[serde(skip_serializing_if = "is_default")]
    pub engines: BTreeMap<String, String>,
    /// `engines`, where that is a list such as `["node >=0.6"]`.
    #[serde(skip_serializing_if = "is_default")]
    pub engine_list: Vec<String>,
    /// The systems that it installs on, or none for all.
    #[serde(skip_serializing_if = "is_default")]
    pub os: Vec<String>,
    /// The processors that it installs on.
    #[serde(skip_serializing_if = "is_default")]
    pub cpu: Vec<String>,
    /// The C libraries that it installs with.
    #[serde(skip_serializing_if = "is_default")]
    pub libc: Vec<String>,
    /// `license`.
    #[serde(skip_serializing_if = "is_default")]
    pub license: Option<String>,
    /// `funding`.
    #[serde(skip_serializing_if = "is_default")]
    pub funding: Option<Funding>,
    /// Why it is deprecated.
    #[serde(skip_serializing_if = "is_default")]
    pub deprecated: Option<String>,
    /// Whether it has a `preinstall`, `install` or `postinstall` script.
    #[serde(skip_serializing_if = "is_default")]
    pub has_install_script: bool,
    /// Whether its tarball holds an `npm-shrinkwrap.json`.
    #[serde(skip_serializing_if = "is_default")]
    pub has_shrinkwrap: bool,
    /// Its unpacked size in bytes. Mirrors often strip this and the next two.
    #[serde(skip_serializing_if = "is_default")]
    pub size: Option<u64>,
    /// The account that published it.
    #[serde(skip_serializing_if = "is_default")]
    pub publisher: Option<String>,
    /// Whether it has an attestation of where it was built.
    #[serde(skip_serializing_if = "is_default")]
    pub has_provenance: bool,
}

impl Manifest {
    /// The peers that may be absent, whether or not `peerDependencies` gives them a range.
    pub fn optional_peers(&self) -> BTreeSet<&str> {
        let optional = self.peer_meta.iter().filter(|(_, optional)| **optional);
        optional.map(|(name, _)| name.as_str()).collect()
    }
}

/// Where a release's tarball is, and how to check it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Dist {
    /// Its address.
    pub tarball: String,
    /// Its Subresource Integrity string, which releases before 2017 lack.
    pub integrity: Option<String>,
    /// Its SHA-1, in hex.
    pub shasum: Option<String>,
}

impl Dist {
    /// Its Subresource Integrity string. Old releases and some mirrors have only a SHA-1.
    pub(crate) fn hashes(&self) -> Option<String> {
        self.integrity.clone().or_else(|| {
            let hex = self.shasum.as_deref()?;
            let byte = |at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok();
            let bytes: Vec<_> = (0..hex.len()).step_by(2).map(byte).collect::<Option<_>>()?;
            Some(format!("sha1-{}", BASE64_STANDARD.encode(bytes)))
        })
    }

    /// Whether `tarball` has the strongest of its hashes, or `None` if there is none to check.
    pub(crate) fn matches(&self, tarball: &[u8]) -> Option<bool> {
        let hashes = self.hashes()?;
        let of = |kind| hashes.split_whitespace().find_map(|hash| hash.strip_prefix(kind));
        Some(match of("sha512-") {
            Some(expected) => BASE64_STANDARD.encode(Sha512::digest(tarball)) == expected,
            None => BASE64_STANDARD.encode(Sha1::digest(tarball)) == of("sha1-")?,
        })
    }
}

/// `funding`, in the shape that its author chose, which npm's lockfile keeps.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Funding {
    /// An address alone.
    Url(String),
    /// A `url`, mostly with a `type`.
    Source(BTreeMap<String, String>),
    /// Several of those.
    Several(Vec<Funding>),
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
