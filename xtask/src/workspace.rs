//! A workspace's manifests, as `cargo metadata` reads them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cargo_metadata::{
    CargoOpt, Dependency, DependencyKind, Metadata, MetadataCommand, Package, PackageId,
};

use crate::layer::{Layer, Row};

/// A member of the workspace, or a package outside it that members reach.
pub(crate) struct Crate {
    pub(crate) package: Package,
    pub(crate) layer: Option<Layer>,
    pub(crate) is_member: bool,
}

impl Crate {
    fn new(package: Package, is_member: bool) -> Self {
        let layer = package.metadata["lockmend"]["layer"].as_str().and_then(Layer::parse);
        Self { package, layer, is_member }
    }

    pub(crate) fn name(&self) -> &str {
        &self.package.name
    }

    /// The name by which other crates' code reaches this one.
    pub(crate) fn identifier(&self) -> String {
        let library = self.package.targets.iter().find(|target| target.is_lib());
        library.map_or(self.name(), |target| &target.name).replace('-', "_")
    }

    pub(crate) fn manifest(&self) -> &Path {
        self.package.manifest_path.as_std_path()
    }

    pub(crate) fn folder(&self) -> &Path {
        self.manifest().parent().unwrap_or(self.manifest())
    }

    pub(crate) fn is_in(&self, row: Row) -> bool {
        self.layer == Some(Layer::Row(row))
    }

    /// Whether the layers have a say about this crate, as they have none about a library.
    pub(crate) fn is_fenced(&self) -> bool {
        self.is_member || self.layer.is_some()
    }

    /// The manifest line that declares `dependency`, which `cargo metadata` does not give.
    pub(crate) fn line_of(&self, dependency: &Dependency) -> Result<usize> {
        let key = dependency.rename.as_ref().unwrap_or(&dependency.name);
        let table = match dependency.kind {
            DependencyKind::Development => "dev-dependencies",
            DependencyKind::Build => "build-dependencies",
            _ => "dependencies",
        };
        let keys = manifest_keys(&fs_err::read_to_string(self.manifest())?);
        let declares = |path: &[String]| path.windows(2).any(|pair| pair == [table, key]);
        Ok(keys.into_iter().find(|(_, path)| declares(path)).map_or(1, |(line, _)| line))
    }
}

/// Each table header and assignment of a manifest: its line, and its full dotted key.
pub(crate) fn manifest_keys(manifest: &str) -> Vec<(usize, Vec<String>)> {
    let parts = |key: &str| -> Vec<String> {
        key.split('.').map(|part| part.trim_matches([' ', '"', '\'', '[']).to_owned()).collect()
    };
    let mut table = Vec::new();
    let mut keys = Vec::new();
    for (number, line) in (1..).zip(manifest.lines().map(str::trim)) {
        if let Some((header, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            table = parts(header);
            keys.push((number, table.clone()));
        } else if let Some((key, _)) = line.split_once('=').filter(|_| !line.starts_with('#')) {
            keys.push((number, [table.clone(), parts(key)].concat()));
        }
    }
    keys
}

pub(crate) struct Workspace {
    pub(crate) root: PathBuf,
    pub(crate) crates: Vec<Crate>,
    default_members: Vec<PackageId>,
    /// Whether `crates` holds what git and `[patch]` supply, which are found by name.
    is_resolved: bool,
}

impl Workspace {
    /// Reads the workspace at `root`, or the one around the current folder.
    ///
    /// It resolves dependencies only when it must, since that needs the network and stops at a
    /// dependency cycle, which is a violation that the fence should explain.
    pub(crate) fn load(root: Option<&Path>) -> Result<Self> {
        let own = declared(root)?;
        // Asked in a member's folder, cargo would call that member alone the default.
        let own = declared(Some(own.workspace_root.as_std_path()))?;
        let mut workspace = Self {
            root: own.workspace_root.into(),
            default_members: own.workspace_default_members.to_vec(),
            crates: own.packages.into_iter().map(|package| Crate::new(package, true)).collect(),
            is_resolved: false,
        };
        let mut visited = BTreeSet::new();
        while let Some(folder) = workspace.unread_folder() {
            anyhow::ensure!(visited.insert(folder.clone()), "no package in {}", folder.display());
            workspace.add(declared(Some(&folder))?);
        }
        if workspace.needs_resolving()? {
            let mut command = MetadataCommand::new();
            workspace
                .add(command.current_dir(&workspace.root).features(CargoOpt::AllFeatures).exec()?);
            workspace.is_resolved = true;
        }
        Ok(workspace)
    }

    pub(crate) fn members(&self) -> impl Iterator<Item = &Crate> {
        self.crates.iter().filter(|krate| krate.is_member)
    }

    /// Whether a plain `cargo test` at the root takes in `krate`.
    pub(crate) fn is_default(&self, krate: &Crate) -> bool {
        self.default_members.contains(&krate.package.id)
    }

    /// The crate that `dependency` stands for, unless it is a registry's and was not read.
    pub(crate) fn target_of(&self, dependency: &Dependency) -> Option<&Crate> {
        self.crates.iter().find(|krate| match &dependency.path {
            Some(folder) => krate.folder() == folder,
            None => self.is_resolved && krate.name() == dependency.name,
        })
    }

    /// The name by which code reaches `dependency`.
    pub(crate) fn identifier_of(&self, dependency: &Dependency) -> String {
        match (&dependency.rename, self.target_of(dependency)) {
            (None, Some(target)) => target.identifier(),
            (rename, _) => rename.as_ref().unwrap_or(&dependency.name).replace('-', "_"),
        }
    }

    fn dependencies(&self) -> impl Iterator<Item = &Dependency> {
        self.crates.iter().flat_map(|krate| &krate.package.dependencies)
    }

    fn unread_folder(&self) -> Option<PathBuf> {
        let mut unread =
            self.dependencies().filter(|dependency| self.target_of(dependency).is_none());
        unread.find_map(|dependency| dependency.path.clone()).map(PathBuf::from)
    }

    fn needs_resolving(&self) -> Result<bool> {
        let keys = manifest_keys(&fs_err::read_to_string(self.root.join("Cargo.toml"))?);
        let is_unusual = |dependency: &Dependency| {
            dependency.source.as_ref().is_some_and(|source| !source.is_crates_io())
        };
        Ok(keys.iter().any(|(_, key)| key[0] == "patch") || self.dependencies().any(is_unusual))
    }

    fn add(&mut self, metadata: Metadata) {
        for package in metadata.packages {
            if self.crates.iter().all(|known| known.package.manifest_path != package.manifest_path)
            {
                self.crates.push(Crate::new(package, false));
            }
        }
    }
}

fn declared(folder: Option<&Path>) -> Result<Metadata> {
    let mut command = MetadataCommand::new();
    if let Some(folder) = folder {
        command.manifest_path(fs_err::canonicalize(folder)?.join("Cargo.toml"));
    }
    command.no_deps().exec().context("cannot read the workspace's manifests")
}

/// Every file under `folder`, in order, outside build output, hidden folders and those that `skip` picks.
pub(crate) fn files_under(folder: &Path, skip: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let is_skipped = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_output = name == "target" && path.with_file_name("Cargo.toml").exists();
        is_output || name == "node_modules" || name.starts_with('.') || skip(path)
    };
    let walk = walkdir::WalkDir::new(folder).follow_links(true).into_iter();
    let mut files = Vec::new();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_skipped(entry.path())) {
        let entry = entry?;
        if entry.file_type().is_file() {
            files.push(entry.into_path());
        }
    }
    files.sort();
    Ok(files)
}
