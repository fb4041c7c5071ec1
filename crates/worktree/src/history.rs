//! Reads a repository as it was where `HEAD` left another revision.

use std::path::{Path, PathBuf};

use vocab::plain_line;

use crate::git::records;
use crate::objects::parse_entry;
use crate::path::as_path;
use crate::snapshot::{Entry, File};
use crate::{Error, Git, ObjectId, RelativePath, Snapshot};

const USUAL_REMOTE: &str = "origin";

/// The commits of one repository.
#[derive(Debug)]
pub struct History<'a> {
    git: &'a Git,
    top: PathBuf,
}

impl<'a> History<'a> {
    /// That of the repository that holds `folder`.
    pub fn of(git: &'a Git, folder: &Path) -> Result<Self, Error> {
        let top = git.call(folder, "rev-parse").args(["--show-toplevel"]).run()?;
        Ok(Self { git, top: as_path(top.strip_suffix(b"\n").unwrap_or(&top)).to_owned() })
    }

    /// The repository's top folder.
    pub fn top(&self) -> &Path {
        &self.top
    }

    /// The address of the usual remote, as it is written.
    pub fn origin(&self) -> Option<String> {
        self.line("config", &["--get", &format!("remote.{USUAL_REMOTE}.url")])
    }

    /// That remote's default branch if the clone knows it, else `main` or `master`, else the current one.
    pub fn default_branch(&self) -> Option<String> {
        let prefix = format!("refs/remotes/{USUAL_REMOTE}/");
        let head = self.line("symbolic-ref", &[&format!("{prefix}HEAD")]);
        let head = head.and_then(|it| Some(it.strip_prefix(&prefix)?.to_owned()));
        let usual =
            ["--count=1", "--format=%(refname:short)", "refs/heads/main", "refs/heads/master"];
        let head = head.or_else(|| self.line("for-each-ref", &usual));
        head.or_else(|| self.line("branch", &["--show-current"]))
    }

    /// The merge base of `HEAD` and `revision`, which may be a branch of the usual remote.
    ///
    /// If the clone lacks it and it `may_fetch`, it fetches that revision and the missing history.
    pub fn merge_base(&self, revision: &str, may_fetch: bool) -> Result<ObjectId, Error> {
        let local = || {
            self.base_with(revision)
                .or_else(|| self.base_with(&format!("{USUAL_REMOTE}/{revision}")))
        };
        let missing = |cause| Error::NoMergeBase { revision: plain_line(revision), cause };
        if let Some(base) = local() {
            return Ok(base);
        }
        let remotes = self.line("remote", &[]).unwrap_or_default();
        let named =
            revision.split_once('/').filter(|(it, _)| remotes.lines().any(|known| known == *it));
        let (remote, name) = named.unwrap_or((USUAL_REMOTE, revision));
        if !may_fetch || !remotes.lines().any(|it| it == remote) {
            return Err(missing(None));
        }
        let is_shallow =
            self.line("rev-parse", &["--is-shallow-repository"]).as_deref() == Some("true");
        let fetch = |wanted: &[&str]| {
            let call =
                self.git.call(&self.top, "fetch").args(["--no-tags", "--no-recurse-submodules"]);
            call.args(is_shallow.then_some("--unshallow")).args(["--", remote]).args(wanted).run()
        };
        // With these, it would be a refspec that moves a branch, or an expression such as `HEAD~2`.
        let is_name = !name.contains([':', '*', '+', '~', '^']);
        let fetched = if is_name { fetch(&[name]) } else { fetch(&[]) };
        let found =
            local().or_else(|| self.base_with("FETCH_HEAD").filter(|_| is_name && fetched.is_ok()));
        found.ok_or_else(|| missing(fetched.err().map(Box::new)))
    }

    /// The plain files of `commit` that are `wanted`, by their paths from the top.
    pub fn files(
        &self,
        commit: &ObjectId,
        wanted: impl Fn(&Path) -> bool,
    ) -> Result<Snapshot, Error> {
        let listing =
            self.git.call(&self.top, "ls-tree").args(["-r", "-z", commit.as_str()]).run()?;
        let blobs = records(&listing).filter_map(parse_entry).filter_map(|(name, entry)| {
            let path = RelativePath::from_bytes(&name).ok()?;
            (entry.mode_and_type.starts_with("100") && wanted(path.as_path()))
                .then_some((path, entry.id))
        });
        let blobs: Vec<_> = blobs.collect();
        let ids: String = blobs.iter().flat_map(|(_, id)| [id.as_str(), "\n"]).collect();
        let call = self.git.call(&self.top, "cat-file").args(["--batch=%(objectsize)"]);
        let (output, mut snapshot) = (call.feed(ids.as_bytes())?, Snapshot::default());
        let mut rest = &output[..];
        for (path, id) in blobs {
            let lacking =
                || Error::Git { command: "cat-file", message: format!("{id} is missing") };
            let bytes;
            (bytes, rest) = sized(rest).ok_or_else(lacking)?;
            snapshot
                .entries
                .insert(path, Entry::File(File { bytes: bytes.into(), ..File::default() }));
        }
        Ok(snapshot)
    }

    fn base_with(&self, revision: &str) -> Option<ObjectId> {
        self.line("merge-base", &["--end-of-options", "HEAD", revision])?.parse().ok()
    }

    /// What a command prints, unless it fails or prints nothing.
    fn line(&self, name: &'static str, args: &[&str]) -> Option<String> {
        let output = self.git.call(&self.top, name).args(args).run().ok()?;
        Some(String::from_utf8_lossy(&output).trim_end().to_owned()).filter(|it| !it.is_empty())
    }
}

/// Splits off as many bytes as the first line says, and the line break after them.
fn sized(output: &[u8]) -> Option<(&[u8], &[u8])> {
    let (size, rest) = output.split_at(output.iter().position(|&byte| byte == b'\n')?);
    let (bytes, rest) = rest[1..].split_at_checked(str::from_utf8(size).ok()?.parse().ok()?)?;
    Some((bytes, rest.get(1..)?))
}
