//! Takes a project's snapshot, and that of the files around it.

use std::path::Path;

use worktree::{Branch, Capture, Git, RelativePath, Snapshot};

use super::Remediator;
use crate::copies::Originals;
use crate::{Delivery, Error, Project, dotenv};

impl Remediator {
    /// Takes the project in `root`, without installed packages, credentials or [`dotenv`] values.
    ///
    /// For a branch it takes the last commit, since that is what the branch will hold.
    pub(super) fn capture(
        &self,
        root: &Path,
        project: &dyn Project,
        delivery: &Delivery,
    ) -> Result<Originals, Error> {
        let git = self.config.git();
        // A branch is checked with the `.env` of its commit, which git stores anyway.
        let is_committed = matches!(delivery, Delivery::Branch(_));
        let capture =
            self.capture_of(&git, root, project).include(project.inputs()).filter(|path, bytes| {
                let is_withheld = !is_committed && dotenv::is_dotenv(path);
                if is_withheld { Some(Vec::new()) } else { self.scrub(project, path, bytes) }
            });
        let mut snapshot = capture.take(root)?;
        snapshot.check_inside(&project.inputs())?;
        if let Delivery::Branch(name) = delivery {
            Branch::new(&git, root, name).check(&snapshot, &project.inputs())?;
            snapshot = capture.without_uncommitted(root, &snapshot)?;
        }
        let surroundings = self.capture_surroundings(root, project, &snapshot, is_committed)?;
        Ok(Originals { snapshot, surroundings })
    }

    /// Those files of the project in `root` that are `wanted`, as they are.
    pub(super) fn capture_only(
        &self,
        root: &Path,
        project: &dyn Project,
        wanted: impl Fn(&Path) -> bool,
    ) -> Result<Snapshot, Error> {
        Ok(self.capture_of(&self.config.git(), root, project).take_only(root, wanted)?)
    }

    /// The files of its repository that the project in `snapshot` uses, unless it is at the top.
    fn capture_surroundings(
        &self,
        root: &Path,
        project: &dyn Project,
        snapshot: &Snapshot,
        is_committed: bool,
    ) -> Result<Option<Snapshot>, Error> {
        let top =
            snapshot.folder_in_repository().and_then(|it| root.ancestors().nth(it.iter().count()));
        // A home folder that is kept in git is no part of the projects in it.
        let home = self.config.environment.get("HOME").and_then(|it| fs_err::canonicalize(it).ok());
        let Some(top) = top.filter(|top| home.is_none_or(|home| !home.starts_with(top))) else {
            return Ok(None);
        };
        let git = self.config.git();
        let capture = self.capture_of(&git, top, project).filter(|path, bytes| {
            if dotenv::is_dotenv(path) {
                Some(Vec::new())
            } else {
                self.scrub(project, path, bytes)
            }
        });
        let is_rival = |path: &Path, bytes: &[u8]| project.is_rival_root(path, bytes);
        let is_implied = |path: &Path| project.is_used_from_above(path);
        Ok(Some(capture.take_surroundings(top, snapshot, is_committed, is_implied, is_rival)?))
    }

    /// Leaves out of `folder` lockmend's own folders, and what other ecosystems install there.
    fn capture_of<'a>(&self, git: &'a Git, folder: &Path, project: &dyn Project) -> Capture<'a> {
        let own = [&self.config.state_dir, &self.config.cache_dir].into_iter().filter_map(|it| {
            RelativePath::new(fs_err::canonicalize(it).ok()?.strip_prefix(folder).ok()?).ok()
        });
        let manager = project.manager();
        let others = self.plugins.iter().filter(|it| !it.managers().contains(&manager.as_str()));
        let installs = others.flat_map(|it| it.install_folders).flat_map(RelativePath::new);
        project.shape_snapshot(Capture::new(git).leave_out(own.chain(installs)))
    }

    fn scrub(&self, project: &dyn Project, path: &Path, bytes: &[u8]) -> Option<Vec<u8>> {
        let by_plugins = || self.plugins.iter().find_map(|it| (it.scrub)(path, bytes));
        project.scrub(path, bytes).or_else(by_plugins)
    }
}
