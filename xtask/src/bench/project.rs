//! The projects that the user gave.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::timing::{Side, Step};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Manager {
    Npm,
    Pnpm,
    Yarn,
    Bun,
}

const LOCKFILES: [(&str, Manager); 4] = [
    ("package-lock.json", Manager::Npm),
    ("pnpm-lock.yaml", Manager::Pnpm),
    ("yarn.lock", Manager::Yarn),
    ("bun.lock", Manager::Bun),
];

pub(super) struct Project {
    pub(super) name: String,
    pub(super) folder: PathBuf,
    pub(super) lockfile: &'static str,
    pub(super) manager: Manager,
}

impl Project {
    /// Each of `folders` that has a lockfile, and for any other, the folders in it that have one.
    pub(super) fn all_in(folders: &[PathBuf]) -> Result<Vec<Self>> {
        let mut projects = Vec::new();
        for folder in folders {
            if let Some(project) = Self::at(folder)? {
                projects.push(project);
                continue;
            }
            let mut found = Vec::new();
            for entry in fs_err::read_dir(folder)? {
                found.extend(Self::at(&entry?.path())?);
            }
            ensure!(!found.is_empty(), "{} holds no project with a lockfile", folder.display());
            found.sort_by(|a, b| a.name.cmp(&b.name));
            projects.append(&mut found);
        }
        Ok(projects)
    }

    fn at(folder: &Path) -> Result<Option<Self>> {
        let known = LOCKFILES.into_iter().find(|(name, _)| folder.join(name).is_file());
        let Some((lockfile, manager)) = known else { return Ok(None) };
        // Copying a link would leave the tools at work in the project itself.
        let folder = fs_err::canonicalize(folder)?;
        let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Some(Self { name, folder, lockfile, manager }))
    }

    pub(super) fn side(&self, name: &str, steps: impl IntoIterator<Item = Step>) -> Side {
        let steps = steps.into_iter().collect();
        Side { name: name.to_owned(), project: self.folder.clone(), steps }
    }
}
