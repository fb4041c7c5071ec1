//! The lockfiles that one change is written to: the root's, and any that pnpm keeps for a member.

use std::borrow::Cow;
use std::path::Path;

use npm_graph::{Blueprint, Project};

use super::diff::LockDiff;
use super::document::{Encoding, plain};
use super::published::Releases;
use super::{LockError, Locker, read};
use crate::project::parts_of;

/// One lockfile, and its share of a change.
///
/// A member's own lockfile calls that member `.`. Its text is handled as if it named the folder,
/// as the root's would, so that the writers need not know of it.
pub(super) struct Lockfile<'a> {
    pub(super) path: String,
    /// The member, if the lockfile is not the root's.
    member: Option<String>,
    before: Cow<'a, Project>,
    blueprint: Cow<'a, Blueprint>,
    whole: LockDiff<'a>,
    saved: String,
    /// What it said, in plain text.
    pub(super) original: String,
    /// The releases that are new to it.
    pub(super) releases: Releases,
}

impl<'a> Lockfile<'a> {
    pub(super) async fn all(
        locker: Locker<'_>,
        copy: &Path,
        whole: LockDiff<'a>,
    ) -> Result<Vec<Self>, LockError> {
        let mut shares = Vec::new();
        for part in parts_of(copy, whole.before)? {
            let graph = part.share_of(whole.graph());
            let blueprint = Blueprint { graph, ..whole.blueprint.clone() };
            let member = Some(part.folder.to_string()).filter(|folder| !folder.is_empty());
            shares.push((part.lockfile, member, Cow::Owned(part.project), Cow::Owned(blueprint)));
        }
        if shares.is_empty() {
            let path = whole.before.lockfile.to_owned();
            shares.push((path, None, Cow::Borrowed(whole.before), Cow::Borrowed(whole.blueprint)));
        }
        let mut all = Vec::new();
        for (path, member, before, blueprint) in shares {
            let saved = read(copy, &path)?.unwrap_or_default();
            let (original, releases) = (String::new(), Releases::new());
            let mut one =
                Self { path, member, before, blueprint, whole, saved, original, releases };
            one.original = one.as_roots(&one.saved);
            one.releases = locker.releases(one.diff()).await?;
            all.push(one);
        }
        Ok(all)
    }

    pub(super) fn diff(&self) -> LockDiff<'_> {
        LockDiff { before: &self.before, blueprint: &self.blueprint, ..self.whole }
    }

    /// What it says in `copy` now, in plain text.
    pub(super) fn read(&self, copy: &Path) -> Result<String, LockError> {
        Ok(self.as_roots(&read(copy, &self.path)?.unwrap_or_default()))
    }

    /// Writes `text` for the manager to read.
    pub(super) fn seed(&self, copy: &Path, text: &str) -> Result<(), LockError> {
        Ok(fs_err::write(copy.join(&self.path), self.as_own(text))?)
    }

    /// Writes `text` as the file was saved before, and says whether that changed it.
    pub(super) fn save(&self, copy: &Path, text: &str) -> Result<bool, LockError> {
        let result = Encoding::of(&self.saved).apply(&self.as_own(text));
        fs_err::write(copy.join(&self.path), &result)?;
        Ok(result != self.saved)
    }

    fn as_roots(&self, saved: &str) -> String {
        match &self.member {
            Some(folder) => with_importer(&plain(saved), &importer_key(folder)),
            None => plain(saved),
        }
    }

    fn as_own(&self, text: &str) -> String {
        if self.member.is_some() { with_importer(text, ".") } else { text.to_owned() }
    }
}

fn importer_key(folder: &str) -> String {
    yaml_serde::to_string(folder).unwrap_or_default().trim_end().to_owned()
}

/// `text` with `key` for its only importer. Before version 9 there is no such key.
fn with_importer(text: &str, key: &str) -> String {
    let renamed = text.rsplit_once("\nimporters:\n").and_then(|(head, section)| {
        let entry = section.trim_start();
        let line = entry.lines().next()?;
        let (indent, rest) = (&section[..section.len() - entry.len()], &entry[line.rfind(':')?..]);
        Some(format!("{head}\nimporters:\n{indent}{key}{rest}"))
    });
    renamed.unwrap_or_else(|| text.to_owned())
}
