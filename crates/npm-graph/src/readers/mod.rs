//! One reader for each lockfile format.

mod berry;
mod bun;
mod descriptors;
mod importers;
mod npm;
mod npm_legacy;
mod pnpm;
mod pnpm_importers;
mod source;
mod yarn;

use crate::builder::Builder;
use crate::members::Manifests;
use crate::overrides::ByName;
use crate::syntax::{Flaw, Value, classic, json, yaml};
use crate::{Format, Manager, Override, ReadError, files};

/// The newest versions that are known. An older reader could miss packages in a newer file.
const NEWEST_BERRY: u32 = 10;
const NEWEST_BUN: u32 = 3;

/// A lockfile that is parsed, and whose format is known.
pub(crate) struct Lockfile<'a> {
    name: &'static str,
    pub format: Format,
    tree: Value<'a>,
    /// The documents before the project's, in which pnpm locks itself and its plugins.
    preamble: Vec<Value<'a>>,
}

impl<'a> Lockfile<'a> {
    pub(crate) fn parse(
        name: &'static str,
        manager: Manager,
        text: &'a str,
    ) -> Result<Self, ReadError> {
        let malformed = |problem| ReadError::malformed(name, Flaw::new(1, problem));
        if text.trim().is_empty() {
            return Err(malformed("the file is empty"));
        }
        let is_berry = || text.lines().any(|line| line.trim_matches('"').starts_with("__metadata"));
        let is_classic = manager == Manager::Yarn && !is_berry();
        let mut preamble = match manager {
            Manager::Npm | Manager::Bun => vec![files::parse(name, text, json::parse)?],
            Manager::Yarn if is_classic => vec![files::parse(name, text, classic::parse)?],
            Manager::Pnpm | Manager::Yarn => files::parse(name, text, yaml::parse_documents)?,
        };
        let tree = preamble.pop().unwrap_or(Value::Null);
        if manager == Manager::Yarn && !preamble.is_empty() {
            return Err(malformed("it holds several documents"));
        }
        let stated = match manager {
            Manager::Yarn if is_classic => Some(classic_version(text)),
            Manager::Yarn => tree.get("__metadata").get("version").text(),
            // Shrinkwraps from before npm 5 state no version, and are laid out like version 1.
            Manager::Npm if tree.get("lockfileVersion").is_null() => {
                tree.entry("dependencies").map(|_| "1")
            }
            Manager::Npm | Manager::Pnpm | Manager::Bun => tree.get("lockfileVersion").text(),
        };
        let stated = stated.ok_or_else(|| malformed("it states no lockfile version"))?;
        let format = format_of(manager, is_classic, stated)
            .ok_or_else(|| ReadError::UnknownVersion { lockfile: name, version: stated.into() })?;
        Ok(Self { name, format, tree, preamble })
    }

    /// The folders that a pnpm lockfile has importers for.
    pub(crate) fn importers(&self) -> impl Iterator<Item = &str> {
        self.tree.get("importers").entries().iter().map(|importer| &*importer.key)
    }

    pub(crate) fn read(
        &self,
        manifests: &Manifests,
        overrides: &[Override],
        builder: &mut Builder,
    ) -> Result<(), ReadError> {
        let overrides = &ByName::new(overrides);
        let (lock, context) = (&self.tree, importers::Context { manifests, overrides });
        match self.format {
            Format::Npm(_) => npm::read(lock, context, builder),
            Format::Pnpm(major, _) => pnpm::read(&self.preamble, lock, major, context, builder),
            Format::YarnClassic => yarn::read(lock, context, builder),
            Format::YarnBerry(_) => berry::read(lock, context, builder),
            Format::Bun(_) => bun::read(lock, context, builder),
        }
        .map_err(|flaw| ReadError::malformed(self.name, flaw))
    }
}

fn classic_version(text: &str) -> &str {
    let mut header = text.lines().take_while(|line| line.starts_with('#') || line.is_empty());
    header.find_map(|line| line.strip_prefix("# yarn lockfile v")).map_or("1", str::trim)
}

fn format_of(manager: Manager, is_classic: bool, stated: &str) -> Option<Format> {
    let number = stated.strip_suffix("-inlineSpecifiers").unwrap_or(stated);
    let (major, minor) = number.split_once('.').unwrap_or((number, "0"));
    Some(match (manager, major.parse().ok()?, minor.parse().ok()?) {
        (Manager::Npm, version @ 1..=4, 0) => Format::Npm(version),
        (Manager::Pnpm, major @ (5..=7 | 9), minor) => Format::Pnpm(major, minor),
        (Manager::Yarn, 1, 0) if is_classic => Format::YarnClassic,
        (Manager::Yarn, version @ ..=NEWEST_BERRY, 0) if !is_classic => Format::YarnBerry(version),
        (Manager::Bun, version @ ..=NEWEST_BUN, 0) => Format::Bun(version),
        _ => return None,
    })
}
