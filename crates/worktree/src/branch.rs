//! Delivery to a git branch.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use vocab::plain_line;

use crate::git::{Call, records};
use crate::objects::Objects;
use crate::path::as_path;
use crate::{Changes, Error, Git, ObjectId, RelativePath, Snapshot, disk};

/// A commit is lockmend's if this trailer names its tree. Amending it changes the tree.
const TRAILER: &str = "Lockmend-Tree";

/// A branch to deliver to. The working tree and the index are never touched.
///
/// A branch is lockmend's if lockmend made its tip, and every other commit that the snapshot's base
/// commit lacks. Such a branch only ever moves forward, so pushing it needs no force.
#[derive(Debug, Clone, Copy)]
pub struct Branch<'a> {
    git: &'a Git,
    root: &'a Path,
    name: &'a str,
    others: &'a [PathBuf],
}

/// The branch as it exists.
struct Tip {
    commit: ObjectId,
    is_checked_out: bool,
    /// Whether it has the base commit.
    is_on_base: bool,
    /// The commits that the base lacks, newest first: each one's tree if it is lockmend's.
    added: Vec<Option<String>>,
}

impl<'a> Branch<'a> {
    /// The branch `name`, in the repository that holds the project at `root`.
    pub fn new(git: &'a Git, root: &'a Path, name: &'a str) -> Self {
        Self { git, root, name, others: &[] }
    }

    /// The same, keeping what has been delivered for other projects, which own these folders
    /// and files of the repository.
    #[must_use]
    pub fn shared_with(self, others: &'a [PathBuf]) -> Self {
        Self { others, ..self }
    }

    /// Refuses, before a run starts, what [`deliver`](Self::deliver) would refuse at its end.
    ///
    /// `inputs` are the files that a fix is computed from, such as manifests and the lockfile.
    /// Each must be committed as it stands, or the branch would not hold what was checked.
    pub fn check(&self, snapshot: &Snapshot, inputs: &[RelativePath]) -> Result<(), Error> {
        let objects = self.objects(snapshot)?;
        if let Some(tip) = self.tip(&objects.base.commit)? {
            self.check_movable(&tip)?;
        }
        for path in inputs {
            let path = snapshot.real_path(path)?;
            let file = snapshot.file(path.as_bytes());
            if file.is_none_or(|file| !file.filtered) {
                objects.check_committed(&path, file)?;
            }
        }
        Ok(())
    }

    /// Makes the branch hold the snapshot's base commit with `changes` made, and returns its tip.
    /// With no changes it does nothing, and returns `None`.
    ///
    /// The commit has the user's git identity, or lockmend's if there is none, and is dated `date`.
    pub fn deliver(
        &self,
        snapshot: &Snapshot,
        changes: &Changes,
        message: &str,
        date: Timestamp,
    ) -> Result<Option<ObjectId>, Error> {
        let objects = self.objects(snapshot)?;
        let base = &objects.base.commit;
        let edits = snapshot.edits(changes)?;
        if edits.is_empty() {
            return Ok(None);
        }
        edits.iter().try_for_each(crate::snapshot::Edit::check_deliverable)?;

        let _lock = disk::lock(self.root)?;
        let tip = self.tip(base)?;
        // What was delivered on an older base was checked with other files.
        let current = tip.as_ref().filter(|tip| tip.is_on_base).map(|tip| &tip.commit);
        let tree = objects.tree_with(&edits, current, self.others)?;
        let mut parents = vec![base];
        if let Some(tip) = &tip {
            let delivered = tip.added.iter().flatten().next();
            if tip.is_on_base && delivered.is_some_and(|delivered| delivered == tree.as_str()) {
                return Ok(Some(tip.commit.clone()));
            }
            self.check_movable(tip)?;
            if tip.is_on_base {
                parents = vec![&tip.commit];
            } else if !tip.added.is_empty() {
                parents = vec![&tip.commit, base];
            }
        }
        let commit = self.commit(&tree, &parents, message, date)?;
        self.advance(tip.map(|tip| tip.commit).as_ref(), &commit)?;
        Ok(Some(commit))
    }

    fn call(&self, name: &'static str) -> Call {
        self.git.call(self.root, name)
    }

    fn reference(&self) -> String {
        format!("refs/heads/{}", self.name)
    }

    fn bad_name(&self) -> Error {
        Error::BadBranchName(plain_line(self.name))
    }

    fn objects(&self, snapshot: &'a Snapshot) -> Result<Objects<'a>, Error> {
        let base = snapshot.base.as_ref().ok_or(Error::NoRepository)?;
        if self.name.starts_with('-')
            || self.name.contains('\0')
            || matches!(self.name, "HEAD" | "@")
            || !self.call("check-ref-format").args([self.reference()]).succeeds()?
        {
            return Err(self.bad_name());
        }
        Ok(Objects { git: self.git, root: self.root, base })
    }

    fn tip(&self, base: &ObjectId) -> Result<Option<Tip>, Error> {
        let format = "--format=%(refname) %(objectname) %(if)%(worktreepath)%(then)out%(end)";
        let branches = self.call("for-each-ref").args([format, "refs/heads"]).run()?;
        let reference = self.reference();
        for line in String::from_utf8_lossy(&branches).lines() {
            let [name, commit, out] = line.split(' ').collect::<Vec<_>>()[..] else { continue };
            if name == reference {
                return self.inspect(commit.parse()?, !out.is_empty(), base).map(Some);
            }
            if Path::new(name).starts_with(&reference) || Path::new(&reference).starts_with(name) {
                return Err(self.bad_name());
            }
        }
        Ok(None)
    }

    fn inspect(
        &self,
        commit: ObjectId,
        is_checked_out: bool,
        base: &ObjectId,
    ) -> Result<Tip, Error> {
        let ancestry = ["--is-ancestor", base.as_str(), commit.as_str()];
        let is_on_base = self.call("merge-base").args(ancestry).succeeds()?;
        let added = self.our_trees(&[commit.as_str(), "--not", base.as_str()])?;
        Ok(Tip { commit, is_checked_out, is_on_base, added })
    }

    /// For each commit of `revisions`, newest first, its tree if lockmend made it.
    fn our_trees(&self, revisions: &[&str]) -> Result<Vec<Option<String>>, Error> {
        let log = self.call("log").args(["-z", "--topo-order", "--format=%T %B"]);
        let log = log.args(revisions).args(["--"]).run()?;
        let our_tree = |record| {
            let (tree, message) = str::from_utf8(record).ok()?.split_once(' ')?;
            let trailer = format!("{TRAILER}: {tree}");
            message.lines().any(|line| line == trailer).then(|| tree.to_owned())
        };
        Ok(records(&log).map(our_tree).collect())
    }

    fn check_movable(&self, tip: &Tip) -> Result<(), Error> {
        if tip.is_checked_out {
            return Err(Error::CheckedOut(plain_line(self.name)));
        }
        let newest = self.our_trees(&["--max-count=1", tip.commit.as_str()])?;
        if newest.iter().chain(&tip.added).any(Option::is_none) {
            return Err(Error::ForeignBranch(plain_line(self.name)));
        }
        Ok(())
    }

    fn commit(
        &self,
        tree: &ObjectId,
        parents: &[&ObjectId],
        message: &str,
        date: Timestamp,
    ) -> Result<ObjectId, Error> {
        let mut call = self.call("commit-tree").args(["--no-gpg-sign", tree.as_str()]);
        call = call.args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]));
        for role in ["GIT_AUTHOR", "GIT_COMMITTER"] {
            call = call.env(&format!("{role}_DATE"), &format!("@{} +0000", date.as_second()));
            if !self.call("var").args([format!("{role}_IDENT")]).succeeds()? {
                call = call.env(&format!("{role}_NAME"), "lockmend");
                call = call.env(&format!("{role}_EMAIL"), "lockmend@localhost");
            }
        }
        call.object(format!("{}\n\n{TRAILER}: {tree}\n", message.trim_end()).as_bytes())
    }

    /// Moves the branch only if it is still at `from`.
    fn advance(&self, from: Option<&ObjectId>, to: &ObjectId) -> Result<(), Error> {
        // A git that died while making this very update left a lock that names the same commit.
        let lock =
            self.call("rev-parse").args(["--git-path", &format!("{}.lock", self.reference())]);
        let lock = self.root.join(as_path(lock.run()?.trim_ascii_end()));
        if fs_err::read_to_string(&lock).is_ok_and(|held| held.trim_end() == to.as_str()) {
            fs_err::remove_file(lock)?;
        }
        let reference = self.reference();
        let update = [reference.as_str(), to.as_str(), from.map_or("", ObjectId::as_str)];
        self.call("update-ref").args(["--no-deref", "-m", "lockmend"]).args(update).run().map(drop)
    }
}
