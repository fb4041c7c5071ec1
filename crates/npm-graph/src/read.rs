//! From a project's files to a [`Project`].

use model::{PackageId, PackageName};

use crate::builder::Builder;
use crate::files::{self, Files};
use crate::folders;
use crate::manifest;
use crate::members::{self, Manifests};
use crate::readers::Lockfile;

use crate::{Drift, Manager, Project, ReadError, overrides, parts, patches};

/// Every lockfile's name. Of one manager's, the first that exists counts.
pub(crate) const LOCKFILES: [(&str, Manager); 6] = [
    ("npm-shrinkwrap.json", Manager::Npm),
    ("package-lock.json", Manager::Npm),
    ("pnpm-lock.yaml", Manager::Pnpm),
    ("yarn.lock", Manager::Yarn),
    ("bun.lock", Manager::Bun),
    ("bun.lockb", Manager::Bun),
];

/// A project that was read in order to scan it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Survey {
    /// What was read.
    pub project: Project,
    /// Whether the lockfile was read alone, since `package.json` is absent or declares nothing.
    /// Such a project has no [`Project::workspaces`], and cannot be fixed.
    pub lockfile_alone: bool,
    /// The dependencies that a lockfile read alone has no entry for. A scan cannot check them.
    pub gaps: Vec<Drift>,
    /// The releases below which only an install shows what is there.
    pub sealed: Vec<Sealed>,
}

/// A release whose own tarball, and not the lockfile, decides which of its dependencies is installed.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sealed {
    /// It bundles packages whose versions the lockfile does not record.
    Bundle(PackageId, Vec<PackageName>),
    /// It ships an `npm-shrinkwrap.json`, which npm obeys whatever the lockfile says.
    Shrinkwrap(PackageId),
}

/// Reads a project whose lockfile is in step with its manifests.
///
/// `choice` picks among several managers' lockfiles, and overrules `packageManager`.
pub fn read(files: &dyn Files, choice: Option<Manager>) -> Result<Project, ReadError> {
    survey_in_step(files, choice).map(|survey| survey.project)
}

/// The same as [`read`], with what the lockfile cannot show.
pub fn survey_in_step(files: &dyn Files, choice: Option<Manager>) -> Result<Survey, ReadError> {
    load(files, choice, false)
}

/// Reads a project as [`read`] does, but also takes a lockfile that has no manifest to speak of,
/// and an npm lockfile that still holds a dependency which its manifest has dropped.
pub fn survey(files: &dyn Files, choice: Option<Manager>) -> Result<Survey, ReadError> {
    load(files, choice, true)
}

/// Whether the root of `files` holds any manager's lockfile.
pub fn has_lockfile(files: &dyn Files) -> Result<bool, ReadError> {
    Ok(!lockfiles(files)?.is_empty())
}

fn load(
    files: &dyn Files,
    choice: Option<Manager>,
    may_be_alone: bool,
) -> Result<Survey, ReadError> {
    let root = manifest::read(files, "")?;
    let named = root.as_ref().and_then(manifest::named_manager);
    let (name, manager) =
        choose(lockfiles(files)?, choice, named.as_ref().map(|(manager, _)| *manager))?;
    // npm 12 reads no shrinkwrap.
    let is_npm_12 = matches!(&named, Some((Manager::Npm, Some(version))) if version.major() >= 12);
    let has_plain = || Ok(files::list(files, "")?.files.iter().any(|it| it == manager.lockfile()));
    let name = if is_npm_12 && has_plain()? { manager.lockfile() } else { name };
    let text = match files::read_text(files, name)? {
        None if manager == Manager::Pnpm => parts::empty_root_lockfile(files)?,
        text => text,
    };
    let text = text.ok_or(ReadError::NoLockfile { manager: Some(manager) })?;
    let lockfile = Lockfile::parse(name, manager, &text)?;
    let format = lockfile.format;
    let pinned_manager =
        named.filter(|(manager, _)| *manager == format.manager()).and_then(|(_, version)| version);

    let assemble = |manifests: &Manifests| {
        let overrides = overrides::read(manifests, format, pinned_manager.as_ref());
        let mut builder = Builder::default();
        builder.workspace("", 0);
        lockfile.read(manifests, &overrides, &mut builder)?;
        let sealed = std::mem::take(&mut builder.sealed).into_iter().collect();
        let (mut graph, gaps) = builder.finish(!manifests.are_absent());
        patches::mark(files, &mut graph)?;
        folders::fill_specs(files, &mut graph);
        let workspaces = (manifests.by_folder.iter())
            .map(|(folder, manifest)| (folder.clone(), manifest::summary(manifest)))
            .collect();
        let pinned_manager = pinned_manager.clone();
        let project =
            Project { lockfile: name, format, pinned_manager, workspaces, overrides, graph };
        Ok::<_, ReadError>(Survey { project, lockfile_alone: manifests.are_absent(), gaps, sealed })
    };

    let manifests = Manifests::gather(files, root, &lockfile)?;
    if manifests.are_absent() {
        return if may_be_alone {
            assemble(&manifests)
        } else {
            Err(ReadError::NoManifest { lockfile: name })
        };
    }
    let mut survey = assemble(&manifests)?;
    if !manifests.separate.is_empty() {
        parts::add_members(files, &manifests.separate, &mut survey)?;
    }
    let describes_more = !survey.gaps.is_empty() || survey.project.graph.nodes.len() > 1;
    if may_be_alone && manifests.are_a_stub() && describes_more {
        return assemble(&Manifests::none());
    }
    // `npm ci` takes a lockfile that holds too much, and a scan of it misses nothing.
    if may_be_alone && manager == Manager::Npm {
        survey.gaps.retain(|drift| !matches!(drift, Drift::Undeclared { .. }));
    }
    match survey.gaps.len().checked_sub(1) {
        None => Ok(survey),
        Some(others) => {
            let first = Box::new(survey.gaps.swap_remove(0));
            Err(ReadError::OutOfStep { lockfile: name, first, others })
        }
    }
}

/// The lockfile of each manager that has one.
fn lockfiles(files: &dyn Files) -> Result<Vec<(&'static str, Manager)>, ReadError> {
    let present = files::list(files, "")?.files;
    let mut found = LOCKFILES.to_vec();
    let has = |name| present.iter().any(|file| file == name);
    // A root with no manifest has no lockfile where each member keeps its own.
    let is_in_members = !has(parts::LOCKFILE)
        && has("pnpm-workspace.yaml")
        && !members::separate_members(files)?.is_empty();
    found.retain(|&(name, manager)| has(name) || (manager == Manager::Pnpm && is_in_members));
    found.dedup_by_key(|(_, manager)| *manager);
    Ok(found)
}

fn choose(
    found: Vec<(&'static str, Manager)>,
    choice: Option<Manager>,
    named: Option<Manager>,
) -> Result<(&'static str, Manager), ReadError> {
    let wanted = choice.or(named);
    let chosen = match (found.iter().find(|(_, manager)| Some(*manager) == wanted), &found[..]) {
        (Some(lockfile), _) => *lockfile,
        (None, [only]) if choice.is_none() => *only,
        (None, [_, _, ..]) if choice.is_none() => {
            let found = found.into_iter().map(|(name, _)| name).collect();
            return Err(ReadError::SeveralLockfiles { found });
        }
        (None, _) => return Err(ReadError::NoLockfile { manager: wanted }),
    };
    if chosen.0 == "bun.lockb" { Err(ReadError::BinaryLockfile) } else { Ok(chosen) }
}
