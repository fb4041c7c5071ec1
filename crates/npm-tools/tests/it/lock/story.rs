//! Projects that are put together from features, for any manager.
//!
//! In each, `leaf` 1.0.0 is flawed and 1.0.2 fixes it. Every package has a newer release by the
//! time of the fix, which must not be locked by accident.

use testkit::{Machine, Registry, Tool};

use super::Bench;
use super::stage::Stage;

/// A way in which the project comes to have `leaf`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    Range,
    Pin,
    Alias,
    Catalog,
    /// The root's pin, which an override repeats as `$leaf` for a package that asks for another.
    Reference,
    /// Provided for a plugin.
    Peer,
    Transitive,
    TransitiveAlias,
    TransitiveOptional,
    /// Pinned by a parent, whose next release pins the fix.
    ParentBump,
    /// Pinned by a parent that has no other release.
    Override,
    UnderTag,
    UnderPatch,
    /// Asked for by a `file:` folder of the root's.
    UnderFolder,
}

/// Something else that the project has, and that a fix must leave alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Extra {
    Plain,
    Latest,
    /// A tag other than `latest`, on a package that is also a peer.
    Tag,
    AliasedTag,
    CatalogTag,
    TransitiveTag,
    Alias,
    Catalog,
    Override,
    ScopedOverride,
    Patch,
    NextMajor,
    Peer,
    UnprovidedPeer,
    OptionalPeer,
    Platforms,
    /// Packages for another platform, which the registry no longer has.
    Unserved,
    /// The root depends on the first member.
    Link,
    /// The same, by a copy where the manager can make one.
    Injected,
    /// A conflict of peers, locked with this flag of npm's.
    Conflict(&'static str),
    /// A peer that npm left out, under `--legacy-peer-deps`.
    MissingPeer,
    /// The version of npm's lockfile, or the minor version of pnpm 8's.
    Format(u8),
    /// A flat `node_modules` under pnpm and Berry.
    Hoisted,
    Crlf,
}

/// The workspace that declares a dependency, where 0 is the root, and its section.
#[derive(Debug, Clone, Copy)]
pub(super) enum Place {
    Prod(usize),
    Dev(usize),
    Optional(usize),
}

/// One project.
#[derive(Debug, Clone)]
pub(super) struct Story {
    pub(super) tool: Tool,
    pub(super) members: usize,
    pub(super) routes: Vec<(Route, Place)>,
    pub(super) extras: Vec<(Extra, Place)>,
}

impl Story {
    pub(super) fn has(&self, extra: Extra) -> bool {
        self.extras.iter().any(|(it, _)| *it == extra)
    }

    /// The flag that the project's owner gives npm.
    pub(super) fn flag(&self) -> Option<&'static str> {
        let mut flags = self.extras.iter().filter_map(|(extra, _)| match extra {
            Extra::Conflict(flag) => Some(*flag),
            Extra::MissingPeer => Some("--legacy-peer-deps"),
            _ => None,
        });
        flags.next().filter(|_| self.tool == Tool::Npm)
    }

    /// Writes the project, has its manager lock it, and lets the registry move on.
    pub(super) fn stage(&self) -> Bench {
        let mut stage = Stage::new(self);
        self.routes.iter().for_each(|(route, place)| stage.route(*route, *place));
        self.extras.iter().for_each(|(extra, place)| stage.extra(*extra, *place));
        let (project, registry) = (stage.project(), Registry::start(stage.early));
        let machine = Machine::new(self.tool, &registry);
        stage.tagged.iter().for_each(|name| registry.tag(name, "next", "1.0.0"));
        match self.flag() {
            Some(flag) => {
                drop(machine.run(project.path(), &["install", "--package-lock-only", flag]));
            }
            None => machine.lock(project.path()),
        }
        registry.publish(stage.late);
        stage.tagged.iter().for_each(|name| registry.tag(name, "next", "1.1.0"));
        stage.unserved.iter().for_each(|name| registry.forget(name));

        let bench = Bench { project, machine, registry };
        if self.has(Extra::Format(1)) {
            bench.edit(self.tool.lockfile(), |text| {
                text.replace("Version: '6.0'", "Version: '6.1'")
            });
        }
        if self.has(Extra::Crlf) {
            for file in [self.tool.lockfile(), "package.json"] {
                bench.edit(file, |text| text.replace('\n', "\r\n"));
            }
        }
        bench
    }
}

impl Place {
    pub(super) fn workspace(self) -> usize {
        let (Self::Prod(workspace) | Self::Dev(workspace) | Self::Optional(workspace)) = self;
        workspace
    }
}
