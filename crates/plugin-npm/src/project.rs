//! A JavaScript project, as the loop sees it.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use model::{Component, Dependencies, Gate, PackageId, Reach};
use npm_graph::{Drift, Listing, Manager, NodeId, Part, Paths, Project, Sealed, Survey};
use remediation::{Files, ManagerName, Place, Unchecked};
use worktree::{Capture, RelativePath, Snapshot};

use crate::checks::{Command, commands_for};
use crate::toolbox::host;
use crate::{Error, SutConfig, usage};

/// What Yarn installs outside `node_modules`. A project that commits these keeps them.
const INSTALLED: [&str; 7] = [
    ".pnp.cjs",
    ".pnp.data.json",
    ".pnp.loader.mjs",
    ".yarn/build-state.yml",
    ".yarn/cache",
    ".yarn/install-state.gz",
    ".yarn/unplugged",
];
/// Files that decide a fix, even where git ignores them.
const SETTINGS: [&str; 5] =
    [".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", "pnpm-workspace.yaml"];
/// Settings that a lockfile repeats.
const LOCKED_SETTINGS: [&str; 2] = [".yarnrc.yml", "pnpm-workspace.yaml"];

pub(crate) struct NpmProject {
    pub(crate) project: Project,
    unlocked: Vec<Unchecked>,
    pub(crate) sealed: Vec<Sealed>,
    /// For a scan: each member's own lockfile, where pnpm keeps them apart.
    parts: Vec<Part>,
}

pub(crate) fn manager_name(manager: Manager) -> ManagerName {
    manager.as_str().parse().expect("the names of managers are constants")
}

impl NpmProject {
    pub(crate) fn read(files: Files<'_>, manager: Option<&ManagerName>) -> Result<Self, Error> {
        let manager = manager.and_then(|name| name.as_str().parse().ok());
        let Survey { project, gaps, sealed, .. } = match files.snapshot {
            Some(snapshot) => {
                npm_graph::survey_in_step(&SnapshotFiles(snapshot), manager).map_err(|source| {
                    npm_tools::Error::Project { root: files.root.to_owned(), source }
                })?
            }
            None if files.is_for_scan => npm_tools::survey_project(files.root, manager)?,
            None => npm_tools::survey_in_step(files.root, manager)?,
        };
        let parts =
            if files.is_for_scan { npm_tools::parts_of(files.root, &project)? } else { Vec::new() };
        let mut unlocked = Vec::new();
        for gap in &gaps {
            if let Drift::Unlocked { name, .. } = gap {
                let name = name
                    .parse()
                    .map_err(|it| remediation::Error::malformed(project.lockfile, it))?;
                unlocked.push(Unchecked::new(name, gap.to_string()));
            }
        }
        Ok(Self { project, unlocked, sealed, parts })
    }

    /// What the lockfile does not show below the releases that are `wanted`.
    pub(crate) fn unseen_in(&self, wanted: impl Fn(&PackageId) -> bool) -> Vec<Unchecked> {
        let entries = self.sealed.iter().flat_map(|sealed| {
            let (holder, names, fact) = match sealed {
                Sealed::Bundle(holder, names) if names.is_empty() => {
                    (holder, vec![&holder.name], "bundles dependencies, which the lockfile omits")
                }
                Sealed::Bundle(holder, names) => (
                    holder,
                    names.iter().collect(),
                    "bundles it, and the lockfile omits its version",
                ),
                Sealed::Shrinkwrap(holder) => (
                    holder,
                    vec![&holder.name],
                    "ships a shrinkwrap, which outranks the lockfile below it",
                ),
            };
            let is_wanted = wanted(holder);
            names
                .into_iter()
                .filter(move |_| is_wanted)
                .map(move |name| Unchecked::new(name.clone(), format!("{holder} {fact}")))
        });
        entries.collect()
    }
}

impl remediation::Project for NpmProject {
    fn manager(&self) -> ManagerName {
        manager_name(self.project.manager())
    }

    fn lockfile(&self) -> &str {
        self.project.lockfile
    }

    fn install_command(&self) -> &str {
        npm_tools::install_command(self.project.format)
    }

    fn packages(&self) -> BTreeSet<&PackageId> {
        self.project.graph.packages()
    }

    fn locate(&self, packages: &[&PackageId]) -> Vec<Place> {
        let graph = &self.project.graph;
        let paths = graph.paths();
        // A release may be locked both from the registry and inside other packages' tarballs.
        let mut copies: BTreeMap<_, Vec<_>> = packages.iter().map(|&it| (it, Vec::new())).collect();
        for id in graph.nodes.keys() {
            id.package().and_then(|it| copies.get_mut(it)).into_iter().for_each(|it| it.push(id));
        }
        let place = |package| {
            let mut place = Place::default();
            if let Some(id) = copies[package].iter().min_by_key(|id| paths.is_dev_only(id)) {
                (place.dev, place.line) = (paths.is_dev_only(id), graph.nodes[id].line);
                place.path = path_to(&self.project, &paths, id);
            }
            place
        };
        packages.iter().map(place).collect()
    }

    fn shows_usage(&self, path: &Path) -> bool {
        usage::is_read(path)
    }

    fn reach(&self, sources: &Snapshot, packages: &[&PackageId]) -> io::Result<Vec<Reach>> {
        usage::reach(&self.project, sources, packages)
    }

    fn dependencies(&self) -> Dependencies {
        let component = |id: &NodeId| match id {
            NodeId::Workspace(folder) => Component::Member(folder.to_string()),
            NodeId::Foreign { name, .. } => Component::Foreign(name.clone()),
            NodeId::Registry(package) | NodeId::Bundled { package, .. } => {
                Component::Release(package.clone())
            }
        };
        let mut all = Dependencies::new();
        for (id, node) in &self.project.graph.nodes {
            let targets = node.edges.iter().filter_map(|edge| edge.target.as_ref());
            all.entry(component(id)).or_default().extend(targets.map(component));
        }
        all
    }

    fn commands(&self, gate: Gate) -> Vec<String> {
        let shown = |(command, _)| match command {
            Command::Script(name) => format!("{} run {name}", self.project.manager()),
            Command::Shell(command) => command,
        };
        commands_for(gate, &self.project).into_iter().map(shown).collect()
    }

    fn name(&self) -> Option<&str> {
        self.project.workspaces.get("")?.name.as_deref()
    }

    fn entries(&self, sighting: &report::Sighting) -> Vec<(String, Option<u32>)> {
        if self.parts.is_empty() {
            return vec![(self.project.lockfile.to_owned(), sighting.line)];
        }
        let entries = self.parts.iter().filter_map(|part| {
            let mut nodes = part.project.graph.nodes.iter();
            let (_, node) =
                nodes.find(|(id, _)| id.package() == Some(&sighting.finding.key.package))?;
            Some((part.lockfile.clone(), node.line))
        });
        entries.collect()
    }

    fn inputs(&self) -> Vec<RelativePath> {
        let Self { project, .. } = self;
        let folders = || project.workspaces.keys().map(|at| Path::new(&**at));
        // pnpm may keep a lockfile for each member.
        let locked =
            folders().filter(|at| *at == Path::new("") || project.manager() == Manager::Pnpm);
        let files = folders().map(|at| at.join("package.json"));
        paths(files.chain(locked.map(|at| at.join(project.lockfile)))).collect()
    }

    fn outputs(&self) -> Vec<RelativePath> {
        self.inputs().into_iter().chain(paths(LOCKED_SETTINGS)).chain(paths(INSTALLED)).collect()
    }

    fn locked_settings(&self, snapshot: &Snapshot) -> Vec<RelativePath> {
        let patches =
            snapshot.paths().filter(|it| it.as_path().extension().is_some_and(|it| it == "patch"));
        paths(LOCKED_SETTINGS).chain(patches.cloned()).collect()
    }

    fn has_overrides(&self) -> bool {
        !self.project.overrides.is_empty()
    }

    fn unchecked(&self) -> Vec<Unchecked> {
        let foreign = self.project.graph.nodes.keys().filter_map(|id| match id {
            NodeId::Foreign { name, source } => {
                Some(Unchecked::new(name.clone(), format!("it comes from {source}")))
            }
            _ => None,
        });
        foreign.chain(self.unlocked.iter().cloned()).collect()
    }

    fn unseen(&self) -> Vec<Unchecked> {
        self.unseen_in(|_| true)
    }

    fn successors<'a>(&'a self, before: &'a Self) -> Vec<(&'a PackageId, &'a PackageId)> {
        npm_planner::successors(&before.project.graph, &self.project.graph).into_iter().collect()
    }

    fn shape_snapshot<'a>(&self, capture: Capture<'a>) -> Capture<'a> {
        let capture = capture.leave_out_installs("node_modules", "package.json");
        capture.leave_out(paths(INSTALLED)).include(paths(SETTINGS))
    }

    fn is_rival_root(&self, path: &Path, bytes: &[u8]) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let has_members = || String::from_utf8_lossy(bytes).contains("\"workspaces\"");
        // Yarn would read one that has the name of the settings that lockmend gives it.
        name.to_lowercase().starts_with(".lockmend")
            || name == "pnpm-workspace.yaml"
            || Manager::of_lockfile(&name).is_some()
            || (name == "package.json" && has_members())
    }

    fn is_used_from_above(&self, path: &Path) -> bool {
        const CODE: [&str; 6] = ["js", "cjs", "mjs", "ts", "cts", "mts"];
        const WITH_PLUGINS: [&str; 4] = [".babelrc", ".eslintrc", ".postcssrc", ".prettierrc"];
        // These need the packages of their own folder, which the copy lacks.
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        !path.extension().is_some_and(|it| CODE.iter().any(|code| it == *code))
            && !WITH_PLUGINS.iter().any(|it| name.starts_with(it))
    }

    fn configure_advisories(
        &self,
        config: &SutConfig,
        root: &Path,
        settings: &mut advisories::Settings,
    ) -> Result<(), remediation::Error> {
        let registries = npm_tools::Config::read(&host(config), root, self.project.format)
            .map_err(Error::from)?;
        settings.client = net::Client::new(registries.user_network());
        settings.private_scopes = registries.private_scopes();
        settings.private_packages = registries.private_packages();
        Ok(())
    }
}

/// A shortest path to `id`, in which the project's own packages go by their names.
pub(crate) fn path_to(project: &Project, paths: &Paths<'_>, id: &NodeId) -> Vec<String> {
    let label = |id: &NodeId| match id {
        NodeId::Workspace(folder) => project.workspaces.get(folder).and_then(|it| it.name.clone()),
        _ => id.package().map(ToString::to_string),
    };
    paths.to(id).into_iter().map(|id| label(id).unwrap_or_else(|| id.to_string())).collect()
}

fn paths(texts: impl IntoIterator<Item = impl AsRef<Path>>) -> impl Iterator<Item = RelativePath> {
    texts.into_iter().filter_map(|text| RelativePath::new(text).ok())
}

/// A snapshot's files, for the readers of manifests and lockfiles.
struct SnapshotFiles<'a>(&'a Snapshot);

impl npm_graph::Files for SnapshotFiles<'_> {
    fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        Ok(self.0.read(path).map(<[u8]>::to_vec))
    }

    fn list(&self, folder: &str) -> io::Result<Listing> {
        let names = self.0.list(folder).into_iter().filter_map(|name| name.to_str());
        let is_file = |name: &String| self.0.read(Path::new(folder).join(name)).is_some();
        let (files, folders) = names.map(str::to_owned).partition(is_file);
        Ok(Listing { files, folders })
    }
}
