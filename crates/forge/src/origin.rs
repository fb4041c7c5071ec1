//! Where a repository comes from, and a clone of it that can be brought up to date.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt as _;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use vocab::{Digest, Secret, plain_line, redact};
use walkdir::WalkDir;

use crate::Error;
use crate::git::Git;

/// Git's other transports run a program that the address names.
const SCHEMES: [&str; 5] = ["file", "git", "http", "https", "ssh"];
pub(crate) const FETCH_LIMIT: Duration = Duration::from_mins(15);
const LONGEST_NAME: usize = 64;

/// A repository as a person names it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// A folder on this machine.
    Folder(PathBuf),
    /// A remote.
    Url(GitUrl),
}

/// An address that git can fetch, and that holds no credential.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct GitUrl {
    address: String,
    /// How many commits a clone holds.
    depth: i32,
}

/// A clone at its remote's tip. Nobody else is given the same clone until this is dropped.
#[derive(Debug)]
pub struct Checkout {
    path: PathBuf,
    lock: File,
}

impl Checkout {
    /// Its working tree.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Checkout {
    fn drop(&mut self) {
        // Closing is not enough: a child that another thread has just forked shares the lock.
        let _ = self.lock.unlock();
    }
}

impl FromStr for Origin {
    type Err = Error;

    /// As for git, a colon before the first slash makes an address, and all else is a folder.
    fn from_str(text: &str) -> Result<Self, Error> {
        let Some((head, tail)) = text.split_once(':').filter(|(head, _)| !head.contains('/'))
        else {
            return Ok(Self::Folder(text.into()));
        };
        let (scheme, authority) = match tail.strip_prefix("//") {
            Some(rest) => (head, rest.split('/').next().unwrap_or(rest)),
            None => ("ssh", head),
        };
        // Over HTTP, the user is often the token.
        let has_credential = (authority.rsplit_once('@'))
            .is_some_and(|(user, _)| scheme != "ssh" || user.contains(':'));
        if has_credential || redact(text) != text {
            return Err(Error::CredentialInUrl);
        }
        let is_plain = !text.contains(char::is_control) && !tail.starts_with(':');
        if !SCHEMES.contains(&scheme) || authority.starts_with('-') || !is_plain {
            return Err(Error::BadUrl(plain_line(text)));
        }
        Ok(Self::Url(GitUrl { address: text.to_owned(), depth: 1 }))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) => path.display().fmt(f),
            Self::Url(url) => url.address.fmt(f),
        }
    }
}

impl Origin {
    /// A file name that a person can tell it by, and that no other origin has.
    pub fn slug(&self) -> String {
        let text = self.to_string();
        format!("{}-{}", name(&text), &Digest::of(text.as_bytes()).to_hex()[..12])
    }
}

/// The last part of a path or an address, as a file name.
fn name(text: &str) -> String {
    let last = text.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or(text);
    let is_kept = |c: &char| c.is_ascii_alphanumeric() || "-_.".contains(*c);
    let kept: String = last.trim_end_matches(".git").chars().filter(is_kept).collect();
    match kept.trim_start_matches(['.', '-']) {
        "" => "repository".to_owned(),
        name => name.chars().take(LONGEST_NAME).collect(),
    }
}

impl GitUrl {
    /// The same, but its clone has every commit and not the tip alone.
    #[must_use]
    pub fn with_history(self) -> Self {
        Self { depth: i32::MAX, ..self }
    }

    /// Checks out the tip of `branch`, or else of the default branch, in a folder of its own
    /// below `clones`. Git runs with `environment` alone.
    ///
    /// It can be interrupted and repeated. Edits to the clone's files are lost, and its branches
    /// are kept.
    pub async fn check_out(
        &self,
        clones: &Path,
        branch: Option<&str>,
        environment: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Result<Checkout, Error> {
        let checkout = self.reserve(clones)?;
        let mut environment = BTreeMap::from_iter(environment);
        environment.insert("GIT_ALLOW_PROTOCOL".into(), SCHEMES.join(":").into());
        let program = worktree::Git::new(environment);
        let git = Git { root: checkout.path.clone(), program, token: Secret::new("") };
        let tip = branch.map_or_else(|| "HEAD".to_owned(), |name| format!("refs/heads/{name}"));
        if branch.is_some() && git.find("check-ref-format", &[&tip]).await?.is_none() {
            return Err(Error::BadBranchName(plain_line(branch.unwrap_or_default())));
        }

        git.run("init", &["--quiet", "--template="]).await?;
        git.run("config", &["remote.origin.url", &self.address]).await?;
        let fetch = ["--quiet", &format!("--depth={}", self.depth), "--no-tags", "origin", &tip];
        let fetched = tokio::time::timeout(FETCH_LIMIT, git.run("fetch", &fetch)).await;
        fetched.map_err(|_| Error::SlowClone)?.map_err(|error| match error {
            Error::Git { message, .. } => Error::Unfetchable(message),
            other => other,
        })?;
        git.run("checkout", &["--quiet", "--force", "--detach", "FETCH_HEAD"]).await?;
        git.run("clean", &["--quiet", "-ffdx"]).await?;
        Ok(checkout)
    }

    fn reserve(&self, clones: &Path) -> Result<Checkout, Error> {
        let parent = clones.join(Origin::Url(self.clone()).slug());
        // It keeps the repository's name, which npm gives to a package that has none.
        let path = parent.join(name(&self.address));
        let failed = |source| Error::Clone { path: parent.clone(), source };
        DirBuilder::new().recursive(true).mode(0o700).create(&path).map_err(failed)?;
        let lock = File::open(&parent).map_err(failed)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::CloneInUse,
            TryLockError::Error(source) => failed(source),
        })?;
        remove_stale_locks(&path.join(".git")).map_err(failed)?;
        Ok(Checkout { path, lock })
    }
}

/// A git that is killed leaves lock files, which would stop every later one.
fn remove_stale_locks(repository: &Path) -> io::Result<()> {
    let files = WalkDir::new(repository).into_iter().filter_map(Result::ok);
    files
        .filter(|file| file.path().extension().is_some_and(|it| it == "lock"))
        .try_for_each(|file| fs_err::remove_file(file.path()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_a_folder_or_an_address_or_refused() {
        let cases = [
            ("shop", "folder"),
            ("./odd:name", "folder"),
            ("/srv/my shop", "folder"),
            ("https://git.example/acme/shop.git", "url"),
            ("git@git.example:acme/shop.git", "url"),
            ("ssh://git@git.example:2222/acme/shop", "url"),
            ("file:///srv/shop.git", "url"),
            ("https://me:hunter2@git.example/shop", "credential"),
            ("https://hunter2@git.example/shop", "credential"),
            ("ssh://me:hunter2@git.example/shop", "credential"),
            ("ext::sh -c true", "bad"),
            ("ftp://git.example/shop", "bad"),
            ("-oProxyCommand=true:shop", "bad"),
            ("https://git.example/sh\nop", "bad"),
        ];
        for (text, expected) in cases {
            let found = match text.parse() {
                Ok(Origin::Folder(_)) => "folder",
                Ok(Origin::Url(_)) => "url",
                Err(Error::CredentialInUrl) => "credential",
                Err(_) => "bad",
            };
            assert_eq!(found, expected, "{text}");
        }
    }

    #[test]
    fn a_name_never_leaves_its_folder() {
        let cases = [
            ("git@git.example:shop.git", "shop"),
            ("https://git.example/acme/shop.js/", "shop.js"),
            ("https://git.example/acme/..", "repository"),
            ("https://git.example/--a b", "ab"),
        ];
        for (text, expected) in cases {
            assert_eq!(name(text), expected);
        }
    }
}
