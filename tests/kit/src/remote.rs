//! The bare git remote behind a stand-in for GitHub or GitLab.

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::TempProject;

/// The repository `acme/shop`.
pub(crate) struct Remote {
    path: PathBuf,
    _folder: TempDir,
}

impl Remote {
    /// Becomes the `origin` of `project`, and takes its `main`.
    pub(crate) fn of(project: &TempProject) -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let remote = Self { path: folder.path().join("acme/shop.git"), _folder: folder };
        project.git(&["init", "--bare", "--initial-branch=main", &remote.path.to_string_lossy()]);
        project.git(&["remote", "add", "origin", &remote.address()]);
        project.git(&["push", "origin", "main"]);
        remote
    }

    pub(crate) fn address(&self) -> String {
        format!("file://{}", self.path.display())
    }

    pub(crate) fn tip(&self, branch: &str) -> Option<String> {
        let mut git = Command::new("git");
        git.arg("--git-dir").arg(&self.path).args(["rev-parse", "--verify"]);
        let output = git.arg(format!("refs/heads/{branch}")).output().expect("git is on PATH");
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}
