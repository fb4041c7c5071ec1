//! One reader for each lockfile format.

mod importers;
mod npm;
mod npm_legacy;

use crate::builder::Builder;
use crate::manifest::Manifests;
use crate::syntax::{Flaw, Value, json};
use crate::{Format, Override, ReadError, files};

/// A lockfile that is parsed, and whose format is known.
pub(crate) struct Lockfile<'a> {
    name: &'static str,
    pub format: Format,
    documents: Vec<Value<'a>>,
}

impl<'a> Lockfile<'a> {
    pub(crate) fn parse(name: &'static str, text: &'a str) -> Result<Self, ReadError> {
        let tree = files::parse(name, text, json::parse)?;
        let format = match tree.get("lockfileVersion").text() {
            Some("1") => Format::Npm(1),
            Some("2") => Format::Npm(2),
            Some("3") => Format::Npm(3),
            Some(version) => {
                return Err(ReadError::UnknownVersion { lockfile: name, version: version.into() });
            }
            None => return Err(ReadError::malformed(name, Flaw::new(1, "it states no version"))),
        };
        Ok(Self { name, format, documents: vec![tree] })
    }

    pub(crate) fn read(
        &self,
        manifests: &Manifests,
        overrides: &[Override],
        builder: &mut Builder,
    ) -> Result<(), ReadError> {
        let context = importers::Context { manifests, overrides };
        npm::read(&self.documents[0], context, builder)
            .map_err(|flaw| ReadError::malformed(self.name, flaw))
    }
}

/// Whether `address` is where a registry keeps the tarball of this release.
fn is_registry_tarball(address: &str, name: &str, version: &str) -> bool {
    let path = address.split(['#', '?']).next().unwrap_or(address);
    let base = name.rsplit('/').next().unwrap_or(name);
    is_web(address) && path.contains("/-/") && path.ends_with(&format!("/{base}-{version}.tgz"))
}

fn is_web(address: &str) -> bool {
    address.starts_with("https://") || address.starts_with("http://")
}

/// Whether a web address leads to a git repository or to an archive of one.
fn is_git_host(address: &str) -> bool {
    let path = address.split(['#', '?']).next().unwrap_or(address);
    path.contains("://codeload.") || path.strip_suffix(".git").is_some()
}
