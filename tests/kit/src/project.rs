//! Projects in temporary folders.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::Package;

/// A project folder that is removed when dropped.
pub struct TempProject {
    root: PathBuf,
    _parent: TempDir,
}

impl TempProject {
    /// Creates a project with the manifest and files of `root`.
    pub fn new(root: &Package) -> Self {
        Self::named("project", root)
    }

    /// The same, in a folder with this name.
    pub fn named(folder: &str, root: &Package) -> Self {
        Self::empty(folder).member("", root)
    }

    /// Creates a project of just these files.
    pub fn of_files(files: impl IntoIterator<Item = (impl AsRef<Path>, impl AsRef<[u8]>)>) -> Self {
        let project = Self::empty("project");
        files.into_iter().for_each(|(path, contents)| write(&project.root.join(path), contents));
        project
    }

    fn empty(folder: &str) -> Self {
        let parent = TempDir::new().expect("a temporary folder");
        let root = fs_err::canonicalize(parent.path()).expect("it exists").join(folder);
        Self { root, _parent: parent }
    }

    /// Writes `package` into `folder`. The root must list the folder as a workspace itself.
    #[must_use]
    pub fn member(self, folder: &str, package: &Package) -> Self {
        for (path, text) in package.contents() {
            write(&self.root.join(folder).join(path), text);
        }
        self
    }

    /// The project's root.
    pub fn path(&self) -> &Path {
        &self.root
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        write(&self.root.join(path), contents);
    }

    /// Reads a file.
    pub fn read(&self, path: &str) -> String {
        fs_err::read_to_string(self.root.join(path)).expect("the project has the file")
    }

    /// Commits everything but `node_modules` to `main`, making the repository if need be.
    pub fn commit(&self) {
        if !self.root.join(".git").exists() {
            self.git(&["init", "--quiet", "--initial-branch=main"]);
            self.git(&["config", "user.name", "Test"]);
            self.git(&["config", "user.email", "test@example.com"]);
            self.write(".git/info/exclude", "node_modules/\n");
        }
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message=Save"]);
    }

    /// Runs git, without the user's configuration, and returns what it printed.
    pub fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        succeed(git.args(args).current_dir(&self.root))
    }
}

pub(crate) fn write(path: &Path, contents: impl AsRef<[u8]>) {
    fs_err::create_dir_all(path.parent().expect("a file has a folder")).expect("a writable place");
    fs_err::write(path, contents).expect("a writable place");
}

/// Runs `command`, and returns its standard output. A failure panics with all that it printed.
pub(crate) fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {}\n{stdout}\n{stderr}", output.status);
    stdout
}
