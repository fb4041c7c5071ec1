//! A Cargo workspace, as the loop sees it.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use model::{Component, Dependencies, Gate, PackageId, Reach, Usage};
use remediation::{Config, Files, ManagerName, Place, Project, Unchecked};
use worktree::{Capture, RelativePath, Snapshot};

use crate::error::Error;
use crate::lockfile::{self, Locked, Lockfile};
use crate::plugin::ECOSYSTEM;
use crate::workspace::{Workspace, text_of};
use crate::{checks, manifest, settings, toolchain};

pub(crate) struct CargoProject {
    pub(crate) lockfile: Lockfile,
    pub(crate) workspace: Workspace,
    /// The folders of its vendored sources.
    pub(crate) vendored: Vec<String>,
    /// The toolchain that it asks for.
    pub(crate) channel: Option<toolchain::Channel>,
    install_command: String,
    /// How many folders are above it. Cargo reads settings in each.
    depth: usize,
}

impl CargoProject {
    pub(crate) fn read(files: Files<'_>) -> Result<Self, Error> {
        let text = text_of(files, lockfile::NAME)?;
        let lockfile =
            Lockfile::parse(text.ok_or_else(|| Error::NoLockfile(files.root.to_owned()))?)?;
        let workspace = Workspace::read(files)?;
        if workspace.manifests.is_empty() && !files.is_for_scan {
            return Err(Error::malformed(manifest::NAME, "there is none beside Cargo.lock"));
        }
        let vendored = settings::vendored(files)?;
        let install_command = match vendored.first() {
            // Git may ignore the folder, and then no patch holds it.
            Some(folder) => {
                format!("cargo vendor --locked {}", report::text::quoted(&format!("./{folder}")))
            }
            None => "cargo build --locked".to_owned(),
        };
        Ok(Self {
            lockfile,
            workspace,
            vendored,
            channel: toolchain::Channel::of(files),
            install_command,
            depth: files.root.iter().count(),
        })
    }

    /// Without its manifests, each local package may be the project's own.
    fn is_own(&self, package: &Locked) -> bool {
        self.workspace.lists(package)
            || (self.workspace.manifests.is_empty() && package.source.is_none())
    }

    /// The path to each locked package, with whether only development dependencies lead to it.
    fn paths(&self) -> impl Iterator<Item = (&Locked, Vec<&Locked>, bool)> {
        let ships = |from: &Locked, to: &Locked| {
            let mut declared = self.workspace.declared(from, to).peekable();
            declared.peek().is_none() || declared.any(|it| !it.is_dev)
        };
        let shipped = self.lockfile.paths(|it| self.is_own(it), ships);
        let any = self.lockfile.paths(|it| self.is_own(it), |_, _| true);
        self.lockfile.packages.iter().zip(shipped).zip(any).map(|((package, shipped), any)| {
            let is_dev = shipped.is_empty() && !any.is_empty();
            (package, if is_dev { any } else { shipped }, is_dev)
        })
    }

    /// A shortest path from one of the project's own packages to `package`.
    pub(crate) fn path_to(&self, package: &Locked) -> Vec<String> {
        let found = self.paths().find(|(it, ..)| *it == package);
        self.shown(package, &found.map(|(_, path, _)| path).unwrap_or_default())
    }

    fn shown(&self, package: &Locked, path: &[&Locked]) -> Vec<String> {
        let name =
            |it: &&Locked| if self.is_own(it) { it.id.name.to_string() } else { it.id.to_string() };
        path.iter().chain(path.is_empty().then_some(&package)).map(name).collect()
    }

    /// `describe` for each of `packages`, in their order.
    fn each<T: Default>(
        &self,
        packages: &[&PackageId],
        describe: impl Fn(&Locked, &[&Locked], bool) -> T,
    ) -> Vec<T> {
        let releases = self.paths().filter(|(it, ..)| it.registry().is_some());
        let by_id: BTreeMap<_, _> = releases.map(|found| (&found.0.id, found)).collect();
        let found = packages.iter().map(|id| by_id.get(id));
        found
            .map(|it| it.map(|(it, path, is_dev)| describe(it, path, *is_dev)).unwrap_or_default())
            .collect()
    }

    fn component(&self, package: &Locked) -> Component {
        match self.workspace.folder_of(package) {
            Some(folder) => Component::Member(folder.to_owned()),
            None if package.registry().is_some() => Component::Release(package.id.clone()),
            None => Component::Foreign(package.id.name.clone()),
        }
    }

    /// The members' dependencies that the lockfile has no release for.
    fn unlocked(&self) -> BTreeSet<&str> {
        let members = self.workspace.manifests.keys().filter(|it| self.workspace.includes(it));
        let declared =
            members.flat_map(|it| self.workspace.declared_in(it)).map(|it| it.dependency);
        let missing = declared.filter(|wanted| {
            let mut named =
                self.lockfile.packages.iter().filter(|it| it.id.name.as_str() == wanted.name);
            !named.any(|it| wanted.admits(&it.semver))
        });
        missing.map(|it| &*it.name).collect()
    }
}

impl Project for CargoProject {
    fn manager(&self) -> ManagerName {
        "cargo".parse().expect("it is a plain word")
    }

    fn lockfile(&self) -> &'static str {
        lockfile::NAME
    }

    fn install_command(&self) -> &str {
        &self.install_command
    }

    fn packages(&self) -> BTreeSet<&PackageId> {
        self.lockfile.ids()
    }

    fn locate(&self, packages: &[&PackageId]) -> Vec<Place> {
        self.each(packages, |package, path, is_dev| {
            let mut place = Place::default();
            (place.dev, place.path, place.line) = (is_dev, self.shown(package, path), package.line);
            place
        })
    }

    fn name(&self) -> Option<&str> {
        self.workspace.manifests.get("")?.name.as_deref()
    }

    fn reach(&self, _: &Snapshot, packages: &[&PackageId]) -> io::Result<Vec<Reach>> {
        Ok(self.each(packages, |_, path, is_dev| {
            let usage = if is_dev { Usage::Tooling } else { Usage::Unknown };
            let direct = path.iter().find(|it| it.source.is_some());
            direct.map(|it| Reach::through(it.id.name.clone(), usage)).unwrap_or_default()
        }))
    }

    fn dependencies(&self) -> Dependencies {
        let node = |it| {
            (
                self.component(it),
                self.lockfile.dependencies(it).map(|it| self.component(it)).collect(),
            )
        };
        let mut graph: Dependencies = self.lockfile.packages.iter().map(node).collect();
        let members = self.lockfile.packages.iter().filter(|it| self.is_own(it));
        // A workspace with no package of its own stands for its members.
        graph
            .entry(Component::Member(String::new()))
            .or_insert_with(|| members.map(|it| self.component(it)).collect());
        graph
    }

    fn commands(&self, gate: Gate) -> Vec<String> {
        checks::command(gate, false).into_iter().map(|it| format!("cargo {it}")).collect()
    }

    fn inputs(&self) -> Vec<RelativePath> {
        paths(self.workspace.manifests.values().map(|it| &*it.path).chain([lockfile::NAME]))
    }

    fn outputs(&self) -> Vec<RelativePath> {
        [self.inputs(), paths(&self.vendored)].concat()
    }

    fn locked_settings(&self, _: &Snapshot) -> Vec<RelativePath> {
        paths(settings::FILES)
    }

    fn unchecked(&self) -> Vec<Unchecked> {
        let foreign =
            self.lockfile.packages.iter().filter(|it| it.registry().is_none() && !self.is_own(it));
        let foreign = foreign.map(|package| {
            let reason = match &package.source {
                Some(git) if git.is_git() => {
                    format!("it comes from git, at {}", vocab::redact(git.url().as_str()))
                }
                Some(_) => "`[replace]` puts other code in its place".to_owned(),
                None => "it comes from a path".to_owned(),
            };
            Unchecked::new(package.id.name.clone(), reason)
        });
        let unlocked = self.unlocked().into_iter().flat_map(|name| ECOSYSTEM.package_name(name));
        let reason = "Cargo.lock has no release that its requirement admits";
        foreign.chain(unlocked.map(|name| Unchecked::new(name, reason))).collect()
    }

    fn successors<'a>(&'a self, before: &'a Self) -> Vec<(&'a PackageId, &'a PackageId)> {
        self.lockfile
            .successors(&before.lockfile)
            .into_iter()
            .map(|(old, new)| (&old.id, &new.id))
            .collect()
    }

    fn shape_snapshot<'a>(&self, capture: Capture<'a>) -> Capture<'a> {
        let capture = capture.leave_out_installs("target", manifest::NAME);
        let above = (1..=self.depth).map(|up| Path::new(&"../".repeat(up)).join(settings::FOLDER));
        let capture = capture.use_outside(above.chain(self.workspace.outside_paths()));
        capture.include(paths(settings::FILES)).include(paths(toolchain::FILES))
    }

    fn configure_advisories(
        &self,
        _: &Config,
        _: &Path,
        settings: &mut advisories::Settings,
    ) -> Result<(), remediation::Error> {
        let is_public =
            |it: &&Locked| it.registry().is_some_and(cargo_lock::SourceId::is_default_registry);
        let (public, private): (Vec<_>, Vec<_>) = self.lockfile.releases().partition(is_public);
        let private = private.iter().map(|it| &it.id.name);
        settings
            .private_packages
            .extend(private.filter(|name| public.iter().all(|it| it.id.name != **name)).cloned());
        Ok(())
    }
}

fn paths(all: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<RelativePath> {
    all.into_iter().flat_map(RelativePath::new).collect()
}
