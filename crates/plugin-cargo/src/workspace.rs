//! Finds a workspace's root, and reads the manifests of the packages in it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use remediation::Files;
use semver::Version;

use crate::error::Error;
use crate::lockfile::{self, Locked};
use crate::manifest::{self, Dependency, Inheritable, Manifest, WorkspaceTable};

/// How many folders deep `**` looks for members.
const DEEPEST_GLOB: usize = 6;

/// The manifests inside a project, each by its folder, which is empty for the root.
#[derive(Debug, Clone, Default)]
pub(crate) struct Workspace {
    pub(crate) manifests: BTreeMap<String, Manifest>,
    /// The root and the folders that `members` names. The rest are path dependencies.
    members: BTreeSet<String>,
}

/// A dependency of one of the project's packages.
pub(crate) struct Declared<'a> {
    /// The folder of the manifest that states it: the root's, if it is inherited.
    pub(crate) folder: &'a str,
    pub(crate) dependency: &'a Dependency,
    pub(crate) is_dev: bool,
}

/// The folder of the workspace that `start` is in, which must have a lockfile.
pub(crate) fn find_root(start: &Path) -> Result<PathBuf, Error> {
    let start = fs_err::canonicalize(start)?;
    let mut root: Option<&Path> = None;
    for folder in start.ancestors() {
        let has = |name| folder.join(name).exists();
        // A vendored crate may have a lockfile, which nothing reads.
        if (has(manifest::NAME) || has(lockfile::NAME)) && !has(".cargo-checksum.json") {
            let package = root.get_or_insert(folder).strip_prefix(folder).unwrap_or(folder);
            // If it cannot be read, reading the project says so.
            let workspace = Workspace::read(Files::on_disk(folder)).unwrap_or_default();
            if workspace.table().is_some() && workspace.includes(&package.to_string_lossy()) {
                root = Some(folder);
                break;
            }
        }
        if root.is_none() && has(".git") {
            break;
        }
    }
    match root.map(Path::to_owned) {
        Some(root) if root.join(lockfile::NAME).exists() => Ok(root),
        Some(root) => Err(Error::NoLockfile(root)),
        None => Err(Error::NoProject(start)),
    }
}

/// The text of the project's file at `path`, unless there is no such file.
pub(crate) fn text_of(files: Files<'_>, path: &str) -> Result<Option<String>, Error> {
    match files.read(path).map(String::from_utf8) {
        Ok(text) => text.map(Some).map_err(|_| Error::malformed(path, "it is not saved as UTF-8")),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(error.into()),
    }
}

impl Workspace {
    pub(crate) fn read(files: Files<'_>) -> Result<Self, Error> {
        let (mut workspace, mut pending) = (Self::default(), vec![String::new()]);
        while let Some(folder) = pending.pop() {
            let path = joined(&folder, manifest::NAME).unwrap_or_default();
            if workspace.manifests.contains_key(&folder) {
                continue;
            }
            let Some(text) = text_of(files, &path)? else { continue };
            workspace.manifests.insert(folder.clone(), Manifest::parse(path, text)?);
            if folder.is_empty() {
                let patterns = workspace.table().into_iter().flat_map(|it| &it.members);
                let listed =
                    patterns.flat_map(|it| expand(files, it)).filter(|it| !workspace.excludes(it));
                workspace.members = listed.chain([String::new()]).collect();
                pending.extend(workspace.members.iter().cloned());
            }
            let declared = workspace.declared_in(&folder);
            pending
                .extend(declared.filter_map(|it| joined(it.folder, it.dependency.path.as_ref()?)));
        }
        Ok(workspace)
    }

    fn table(&self) -> Option<&WorkspaceTable> {
        self.manifests.get("")?.workspace.as_ref()
    }

    fn excludes(&self, folder: &str) -> bool {
        let holds = |list: &[String]| {
            list.iter().filter_map(|it| joined("", it)).any(|it| Path::new(folder).starts_with(it))
        };
        self.table().is_some_and(|it| holds(&it.exclude) && !holds(&it.members))
    }

    /// Whether Cargo counts the package in `folder` as a member, as it does path dependencies.
    pub(crate) fn includes(&self, folder: &str) -> bool {
        let is_reached = self.table().is_some() && self.manifests.contains_key(folder);
        folder.is_empty() || (is_reached && !self.excludes(folder))
    }

    /// The folder of `package`, if it is in the project.
    pub(crate) fn folder_of(&self, package: &Locked) -> Option<&str> {
        let name = Some(package.id.name.as_str()).filter(|_| package.source.is_none())?;
        let mut manifests = self.manifests.iter();
        manifests.find(|(_, it)| it.name.as_deref() == Some(name)).map(|(folder, _)| &**folder)
    }

    /// Whether `package` is the root's, or one that `members` names.
    pub(crate) fn lists(&self, package: &Locked) -> bool {
        self.folder_of(package).is_some_and(|folder| self.members.contains(folder))
    }

    /// The dependencies of the package in `folder`.
    pub(crate) fn declared_in(&self, folder: &str) -> impl Iterator<Item = Declared<'_>> + use<'_> {
        self.manifests.get_key_value(folder).into_iter().flat_map(move |(folder, manifest)| {
            manifest.dependencies.iter().filter_map(move |entry| {
                let (folder, dependency) = match &entry.dependency {
                    Inheritable::Own(own) => (&**folder, own),
                    Inheritable::FromWorkspace => (
                        "",
                        &self.table()?.dependencies.iter().find(|(key, _)| *key == entry.key)?.1,
                    ),
                };
                Some(Declared { folder, dependency, is_dev: entry.is_dev })
            })
        })
    }

    /// The dependencies of `dependent` that are locked to `package`.
    pub(crate) fn declared<'a>(
        &'a self,
        dependent: &Locked,
        package: &'a Locked,
    ) -> impl Iterator<Item = Declared<'a>> + use<'a> {
        let all = self.folder_of(dependent).into_iter().flat_map(|it| self.declared_in(it));
        all.filter(|Declared { dependency, .. }| {
            dependency.name == package.id.name.as_str() && dependency.admits(&package.semver)
        })
    }

    /// The path dependencies that lie outside the project, from its folder.
    pub(crate) fn outside_paths(&self) -> impl Iterator<Item = PathBuf> {
        let declared = self.manifests.keys().flat_map(|it| self.declared_in(it));
        let paths = declared.filter_map(|it| Some((it.folder, it.dependency.path.as_ref()?)));
        paths
            .filter(|(folder, path)| joined(folder, path).is_none())
            .map(|(folder, path)| Path::new(folder).join(path))
    }

    /// One of `members` that lies outside the project, so that its manifest is not read.
    pub(crate) fn outside_member(&self) -> Option<&String> {
        self.table()?.members.iter().find(|it| joined("", it).is_none())
    }

    /// The lowest `rust-version` of its members.
    pub(crate) fn rust_version(&self) -> Option<&Version> {
        let members = self.manifests.iter().filter(|(folder, _)| self.includes(folder));
        let stated = members.filter_map(|(_, it)| match it.rust_version.as_ref()? {
            Inheritable::Own(version) => Some(version),
            Inheritable::FromWorkspace => self.table()?.rust_version.as_ref(),
        });
        stated.min()
    }
}

/// `relative` from `folder`, unless that leaves the project.
pub(crate) fn joined(folder: &str, relative: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    (!relative.starts_with('/')).then(|| parts.join("/"))
}

/// The folders that one of `members` stands for.
fn expand(files: Files<'_>, pattern: &str) -> Vec<String> {
    let children = |folders: &[String], pattern: &glob::Pattern| -> Vec<String> {
        let matching = |folder: &String| {
            let names = files.list(folder).into_iter().filter(|name| pattern.matches(name));
            names.filter_map(|name| joined(folder, &name)).collect::<Vec<_>>()
        };
        folders.iter().flat_map(matching).collect()
    };
    let Some(pattern) = joined("", pattern) else { return Vec::new() };
    pattern.split('/').fold(vec![String::new()], |folders, part| match glob::Pattern::new(part) {
        Ok(any) if part == "**" => {
            let levels = std::iter::successors(Some(folders), |it| Some(children(it, &any)));
            levels.take(DEEPEST_GLOB).flatten().collect()
        }
        Ok(pattern) if part.contains(['*', '?', '[']) => children(&folders, &pattern),
        _ => folders.iter().filter_map(|folder| joined(folder, part)).collect(),
    })
}
