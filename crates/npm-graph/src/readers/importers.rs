//! Holds what a lockfile recorded of each workspace against that workspace's manifest.

use std::collections::BTreeSet;

use model::{Range, Version};

use crate::builder::{Builder, Handle};
use crate::manifest::{self, Declared};
use crate::members::Manifests;
use crate::overrides::ByName;
use crate::syntax::Value;
use crate::{Drift, EdgeKind, NodeId, Spec};

/// What the project says outside its lockfile.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub manifests: &'a Manifests,
    pub overrides: &'a ByName<'a>,
}

impl<'a> Context<'a> {
    pub(super) fn manifest(self, folder: &str) -> Option<&'a Value<'static>> {
        self.manifests.by_folder.get(folder)
    }

    pub(super) fn is_overridden(self, name: &str) -> bool {
        self.overrides.has(name)
    }

    /// Whether `spec` is a range that the version of the member in `folder` is not in.
    fn is_outside(self, folder: &str, spec: &str) -> bool {
        let version = self.manifest(folder).and_then(|it| it.get("version").text()?.parse().ok());
        let is_outside = |(range, version): (&Range, Version)| {
            !version.is_prerelease() && !range.admits(&version)
        };
        Spec::parse(spec).range().zip(version).is_some_and(is_outside)
    }

    /// Notes the members that only the project has, or only the lockfile.
    pub(super) fn compare_members(self, locked: &BTreeSet<&str>, builder: &mut Builder) {
        if self.manifests.are_absent() {
            return;
        }
        let members = self.manifests.by_folder.keys().filter(|folder| !folder.is_empty());
        for folder in members.filter(|folder| !locked.contains(&***folder)) {
            builder.drift(Drift::NewMember(folder.to_string()));
        }
        for folder in locked.iter().filter(|folder| self.manifest(folder).is_none()) {
            builder.drift(Drift::MissingMember((*folder).to_owned()));
        }
    }

    /// Adds the edges of a workspace whose manager finds packages by place, as npm and bun do.
    ///
    /// These install a locked version for any range that admits it, so a range that was reworded
    /// since `recorded` is no drift.
    pub(super) fn link_by_place(
        self,
        folder: &str,
        recorded: Option<&Value<'_>>,
        resolve: impl Fn(&str) -> Option<Handle>,
        builder: &mut Builder,
    ) {
        let from = builder.workspace(folder, 0);
        let before = recorded.map(manifest::declarations).unwrap_or_default();
        let Some(current) = self.manifest(folder).or(recorded) else { return };
        let now = manifest::declarations(current);
        for same_name in now.chunk_by(|a, b| a.name == b.name) {
            let Declared { name, kind, spec } = same_name[0];
            let mut declared =
                Declared { name, kind, spec: self.manifests.through_catalog(name, spec) };
            let target = resolve(name);
            let was = named(&before, name);

            let unchanged = same_name.iter().all(|it| was.iter().any(|old| old.spec == it.spec));
            match target.map(|target| builder.id(target)) {
                // These may go without an entry, but only once the manager has seen them.
                None if recorded.is_some()
                    && ((kind == EdgeKind::Optional && !unchanged)
                        || (kind == EdgeKind::Peer && was.is_empty())) =>
                {
                    builder.unlocked(from, name);
                }
                Some(NodeId::Workspace(member))
                    if !unchanged && !kind.is_peer() && self.is_outside(member, declared.spec) =>
                {
                    let locked = format!("workspace:{member}");
                    builder.drift(changed(folder, declared, &locked));
                }
                Some(id)
                    if !matches!(id, NodeId::Workspace(_))
                        && !kind.is_peer()
                        && !self.is_overridden(name) =>
                {
                    let mut specs = same_name
                        .iter()
                        .filter(|it| !it.kind.is_peer())
                        .map(|it| self.manifests.through_catalog(name, it.spec));
                    if let Some(spec) =
                        specs.find(|it| serves(id, name, it).unwrap_or(unchanged || was.is_empty()))
                    {
                        declared.spec = spec;
                    } else {
                        let locked = id.to_string();
                        builder.drift(changed(folder, declared, &locked));
                    }
                }
                _ => {}
            }
            builder.require(from, declared, target);
        }
        note_undeclared(folder, &before, &now, builder);
    }
}

/// The declarations of `name` in a list that is sorted by name.
pub(super) fn named<'l, 'a>(sorted: &'l [Declared<'a>], name: &str) -> &'l [Declared<'a>] {
    let rest = &sorted[sorted.partition_point(|it| it.name < name)..];
    &rest[..rest.partition_point(|it| it.name == name)]
}

pub(super) fn note_undeclared(
    folder: &str,
    before: &[Declared<'_>],
    now: &[Declared<'_>],
    builder: &mut Builder,
) {
    for old in before.iter().filter(|old| named(now, old.name).is_empty()) {
        let manifest = manifest::path_in(folder);
        builder.drift(Drift::Undeclared { manifest, name: old.name.to_owned() });
    }
}

pub(super) fn changed(folder: &str, declared: Declared<'_>, locked: &str) -> Drift {
    Drift::Changed {
        manifest: manifest::path_in(folder),
        name: declared.name.to_owned(),
        declared: declared.spec.to_owned(),
        locked: locked.to_owned(),
    }
}

/// Whether `target` is what `spec` asks for, or `None` if the two do not tell.
pub(super) fn serves(target: &NodeId, name: &str, spec: &str) -> Option<bool> {
    let package = target.package()?;
    // npm takes any version for `*`, prereleases too.
    let is_any = matches!(spec.trim(), "" | "*");
    match Spec::parse(spec) {
        Spec::Range(range) => Some(is_any || range.admits(&package.version))
            .filter(|admitted| !admitted || package.name.as_str() == name),
        Spec::Alias(real, range) => Some(real == package.name && range.admits(&package.version)),
        Spec::Other(_) => None,
    }
}
