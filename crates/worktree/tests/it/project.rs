//! Projects in temporary folders.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use worktree::{Capture, Changes, Git, RelativePath, Snapshot};

pub(crate) struct Project(TempDir);

/// No identity, and none of this machine's git settings.
pub(crate) fn environment() -> Vec<(&'static str, String)> {
    vec![
        ("PATH", std::env::var("PATH").unwrap()),
        ("GIT_CONFIG_NOSYSTEM", "1".into()),
        ("GIT_CEILING_DIRECTORIES", std::env::temp_dir().display().to_string()),
    ]
}

pub(crate) fn git() -> Git {
    Git::new(environment())
}

pub(crate) fn path(text: &str) -> RelativePath {
    text.parse().unwrap()
}

/// `None` deletes.
pub(crate) fn changes(files: &[(&str, Option<&str>)]) -> Changes {
    let mut changes = Changes::default();
    for (name, text) in files {
        match text {
            Some(text) => changes.write(path(name), *text),
            None => changes.delete(path(name)),
        }
    }
    changes
}

pub(crate) fn snapshot_of(root: &Path) -> Snapshot {
    Capture::new(&git()).take(root).unwrap()
}

impl Project {
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(TempDir::new().unwrap());
        for (name, text) in files {
            project.write(name, text);
        }
        project
    }

    pub(crate) fn committed(files: &[(&str, &str)]) -> Self {
        let project = Self::new(files);
        project.git("init --initial-branch=main --template=");
        project.commit();
        project
    }

    pub(crate) fn root(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn at(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root().join(name)
    }

    pub(crate) fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        fs_err::create_dir_all(self.at(&name).parent().unwrap()).unwrap();
        fs_err::write(self.at(name), bytes).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs_err::read_to_string(self.at(name)).unwrap()
    }

    pub(crate) fn link(&self, name: &str, target: impl AsRef<Path>) {
        fs_err::os::unix::fs::symlink(target, self.at(name)).unwrap();
    }

    pub(crate) fn set_mode(&self, name: &str, mode: u32) {
        fs_err::set_permissions(self.at(name), PermissionsExt::from_mode(mode)).unwrap();
    }

    pub(crate) fn mode(&self, name: &str) -> u32 {
        fs_err::metadata(self.at(name)).unwrap().permissions().mode() & 0o777
    }

    /// Runs git as a person would, with arguments split at spaces.
    pub(crate) fn git(&self, arguments: &str) -> String {
        let output = Command::new("git")
            .env_clear()
            .envs(environment())
            .envs(["AUTHOR", "COMMITTER"].map(|it| (format!("GIT_{it}_DATE"), "@1000000 +0000")))
            .current_dir(self.root())
            .args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
            .args(arguments.split(' '))
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim_end_matches('\n').to_owned()
    }

    pub(crate) fn commit(&self) {
        self.git("add --all");
        self.git("commit --allow-empty --message=Work");
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        snapshot_of(self.root())
    }

    /// Every file outside `.git`, read without the crate's help.
    pub(crate) fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let mut files = BTreeMap::new();
        let mut folders = vec![self.root().to_owned()];
        while let Some(folder) = folders.pop() {
            for path in fs_err::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                if path.is_file() {
                    let name = path.strip_prefix(self.root()).unwrap().to_owned();
                    files.insert(name, fs_err::read(path).unwrap());
                } else if !path.ends_with(".git") {
                    folders.push(path);
                }
            }
        }
        files
    }
}
