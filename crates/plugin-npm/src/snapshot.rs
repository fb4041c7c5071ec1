//! What a snapshot of a JavaScript project holds, and reading one as a project.

pub(crate) mod dotenv;

use std::borrow::Cow;
use std::io;
use std::path::Path;

use npm_graph::{Files, Listing, Manager, Project};
use npm_tools::Folder;
use worktree::{Branch, Capture, Changes, RelativePath, Snapshot};

use crate::{Delivery, Error, SutConfig};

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

/// Settings that a lockfile repeats, and so must match.
const LOCKED_SETTINGS: [&str; 2] = [".yarnrc.yml", "pnpm-workspace.yaml"];

/// Takes the project in `root`, without installed packages, registry credentials or [`dotenv`] values.
///
/// For a branch it takes the last commit, since that is what the branch will hold.
pub(crate) fn capture(
    config: &SutConfig,
    root: &Path,
    project: &Project,
    delivery: &Delivery,
) -> Result<Snapshot, Error> {
    let own_folders = [&config.state_dir, &config.cache_dir].into_iter().filter_map(|folder| {
        RelativePath::new(fs_err::canonicalize(folder).ok()?.strip_prefix(root).ok()?).ok()
    });
    let git = config.git();
    // A branch is checked with the `.env` of its commit, which git stores anyway.
    let is_committed = matches!(delivery, Delivery::Branch(_));
    let capture = Capture::new(&git)
        .leave_out_installs("node_modules", "package.json")
        .leave_out(paths(INSTALLED).chain(own_folders))
        .include(paths(SETTINGS).chain(inputs(project)))
        .filter(|path, bytes| match npm_tools::scrub(&path.to_string_lossy(), bytes) {
            _ if !is_committed && dotenv::is_dotenv(path) => Some(Vec::new()),
            Cow::Owned(scrubbed) => Some(scrubbed),
            Cow::Borrowed(_) => None,
        });
    let snapshot = capture.take(root)?;
    snapshot.check_inside(&inputs(project))?;
    let Delivery::Branch(name) = delivery else { return Ok(snapshot) };
    Branch::new(&git, root, name).check(&snapshot, &inputs(project))?;
    Ok(capture.without_uncommitted(root, &snapshot)?)
}

/// Writes `changes` into the working tree, unless anything that they were computed from has changed.
pub(crate) fn write_tree(
    root: &Path,
    snapshot: &Snapshot,
    manager: Manager,
    earlier: &[Changes],
    changes: &Changes,
) -> Result<(), Error> {
    let read = |files: &dyn Files| {
        npm_graph::read(files, Some(manager))
            .map_err(|source| npm_tools::Error::Project { root: root.to_owned(), source })
    };
    let is_patch =
        |path: &&RelativePath| path.as_path().extension().is_some_and(|it| it == "patch");
    let mut inputs = inputs(&read(&SnapshotFiles(snapshot))?);
    inputs.extend(paths(LOCKED_SETTINGS).chain(snapshot.paths().filter(is_patch).cloned()));
    // A member that was added meanwhile is none of those files, and the lockfile would lack it.
    read(&Patched { folder: Folder(root), patched: &snapshot.with(changes)?, inputs: &inputs })?;
    worktree::write_tree(root, snapshot, &inputs, earlier, changes)?;
    Ok(())
}

/// A working tree, with its `inputs` as they are in the patched project.
struct Patched<'a> {
    folder: Folder<'a>,
    patched: &'a Snapshot,
    inputs: &'a [RelativePath],
}

impl Files for Patched<'_> {
    fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        if self.inputs.iter().any(|input| input.as_path() == Path::new(path)) {
            SnapshotFiles(self.patched).read(path)
        } else {
            self.folder.read(path)
        }
    }

    fn list(&self, folder: &str) -> io::Result<Listing> {
        self.folder.list(folder)
    }
}

/// Every lockfile and manifest.
fn inputs(project: &Project) -> Vec<RelativePath> {
    let manifests = project.workspaces.keys().map(|at| Path::new(&**at).join("package.json"));
    // pnpm may keep a lockfile for each member.
    let locked =
        project.workspaces.keys().filter(|at| at.is_empty() || project.manager() == Manager::Pnpm);
    paths(manifests.chain(locked.map(|at| Path::new(&**at).join(project.lockfile)))).collect()
}

fn paths(texts: impl IntoIterator<Item = impl AsRef<Path>>) -> impl Iterator<Item = RelativePath> {
    texts.into_iter().filter_map(|text| RelativePath::new(text).ok())
}

/// A snapshot's files, for the readers of manifests and lockfiles.
pub(crate) struct SnapshotFiles<'a>(pub(crate) &'a Snapshot);

impl Files for SnapshotFiles<'_> {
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
