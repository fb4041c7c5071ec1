//! Decides whether the remote's branch may be replaced, and replaces it.

use std::collections::BTreeMap;

use vocab::plain_line;

use crate::Error;
use crate::git::Git;

/// A commit is lockmend's if this trailer names its tree, as `worktree` writes it. Amending ends that.
const TRAILER: &str = "Lockmend-Tree";

/// What a branch's own commits are told from.
#[derive(Clone, Copy)]
pub(crate) enum Base<'a> {
    /// A branch of the remote: this one, or else the current or the default one.
    Branch(Option<&'a str>),
    /// The clone's `HEAD`, which the remote need not have.
    Head,
}

/// A remote's branch and its base, as they stood at one moment.
pub(crate) struct Remote<'a> {
    git: &'a Git,
    name: &'a str,
    branch: &'a str,
    tip: Option<String>,
    pub(crate) base: String,
    base_tip: String,
}

impl<'a> Remote<'a> {
    /// Reads both branches, and fetches their commits. No local ref moves.
    pub(crate) async fn fetch(
        git: &'a Git,
        name: &'a str,
        branch: &'a str,
        base: Base<'_>,
    ) -> Result<Self, Error> {
        let listing =
            git.run("ls-remote", &["--symref", "--", name, "HEAD", "refs/heads/*"]).await?;
        let (default, tips) = branches(&listing);
        let current = git.run("branch", &["--show-current"]).await?;
        let (base, fetched, base_tip) = match base {
            Base::Branch(named) => {
                let current = tips.contains_key(current.as_str()).then_some(current.as_str());
                let base = named.or(current).or(default).unwrap_or("HEAD");
                let tip = *tips.get(base).ok_or_else(|| Error::NoBase(plain_line(base)))?;
                (base, Some(tip), tip.to_owned())
            }
            Base::Head => (&*current, None, git.run("rev-parse", &["--verify", "HEAD"]).await?),
        };
        if branch == base || Some(branch) == default {
            return Err(Error::BaseBranch(plain_line(branch)));
        }
        let tip = tips.get(branch).copied();

        let mut fetch = vec!["--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
        // A shallow clone cannot tell the branch's own commits from the base's older ones.
        if tip.is_some() && git.run("rev-parse", &["--is-shallow-repository"]).await? == "true" {
            fetch.push("--unshallow");
        }
        if fetched.or(tip).is_some() {
            fetch.extend(["--", name].into_iter().chain(fetched).chain(tip));
            git.run("fetch", &fetch).await?;
        }
        let tip = tip.map(str::to_owned);
        Ok(Self { git, name, branch, tip, base: base.to_owned(), base_tip })
    }

    /// The commit that the branch should hold to propose `commit`: its present one if that makes
    /// the same change to the same base, so that reviews and checks stand.
    pub(crate) async fn choose(&'a self, commit: &'a str) -> Result<&'a str, Error> {
        if let Some(tip) = &self.tip
            && self.change(tip).await? == self.change(commit).await?
        {
            return Ok(tip);
        }
        self.check_replaceable().await?;
        Ok(commit)
    }

    /// Refuses a `commit` that would bring a person's commits into the pull request.
    pub(crate) async fn check_pushed(&self, commit: &str) -> Result<(), Error> {
        match self.first_foreign(&[commit, "--not", &self.base_tip]).await? {
            Some(_) => Err(Error::Unpushed(plain_line(&self.base))),
            None => Ok(()),
        }
    }

    /// Refuses unless lockmend made the branch's tip, and every commit of it that the base lacks.
    pub(crate) async fn check_replaceable(&self) -> Result<(), Error> {
        let Some(tip) = &self.tip else { return Ok(()) };
        for revisions in [&["--max-count=1", tip][..], &[tip, "--not", &self.base_tip]] {
            if let Some(commit) = self.first_foreign(revisions).await? {
                return Err(Error::ForeignCommit { branch: plain_line(self.branch), commit });
            }
        }
        Ok(())
    }

    /// Whether the working tree is `HEAD`, and that has all that the branch was made from.
    pub(crate) async fn is_checkout_current(&self) -> Result<bool, Error> {
        let Some(tip) = &self.tip else { return Ok(false) };
        let (Some(fork), _) = self.change(tip).await? else { return Ok(false) };
        let has_fork = self.git.find("merge-base", &["--is-ancestor", &fork, "HEAD"]).await?;
        let edits = self.git.run("status", &["--porcelain", "--untracked-files=no"]).await?;
        Ok(has_fork.is_some() && edits.is_empty())
    }

    /// Has the remote check git's credentials for a push, and sends nothing.
    pub(crate) async fn check_writable(&self) -> Result<(), Error> {
        self.send(self.tip.as_ref().unwrap_or(&self.base_tip), "--dry-run").await
    }

    /// Makes the branch hold `commit`, and tells whether it moved.
    pub(crate) async fn push(&self, commit: &str) -> Result<bool, Error> {
        let moves = self.tip.as_deref() != Some(commit);
        if moves {
            self.send(commit, "--no-dry-run").await?;
        }
        Ok(moves)
    }

    async fn send(&self, commit: &str, mode: &str) -> Result<(), Error> {
        let reference = format!("refs/heads/{}", self.branch);
        // The lease fails the push if anyone has moved, or made, the branch since it was judged.
        let lease = format!("--force-with-lease={reference}:{}", self.tip.as_deref().unwrap_or(""));
        let update = format!("{commit}:{reference}");
        let args =
            [mode, &lease, "--no-follow-tags", "--recurse-submodules=no", "--", self.name, &update];
        self.git.run("push", &args).await.map(drop)
    }

    /// The merge base of `commit` and the base branch, and the tree of `commit`.
    async fn change(&self, commit: &str) -> Result<(Option<String>, String), Error> {
        let fork = self.git.find("merge-base", &[commit, &self.base_tip]).await?;
        Ok((fork, self.git.run("rev-parse", &[&format!("{commit}^{{tree}}")]).await?))
    }

    /// The newest commit of `revisions` that lockmend did not make.
    async fn first_foreign(&self, revisions: &[&str]) -> Result<Option<String>, Error> {
        let args = [&["-z", "--format=%h %T %B"], revisions, &["--"]].concat();
        let log = self.git.run("log", &args).await?;
        let mut commits = log.split('\0').filter_map(|record| record.split_once(' '));
        Ok(commits.find(|(_, rest)| !is_ours(rest)).map(|(commit, _)| commit.to_owned()))
    }
}

/// The branches of the remote `name` that start with `prefix`.
pub(crate) async fn branches_from(
    git: &Git,
    name: &str,
    prefix: &str,
) -> Result<Vec<String>, Error> {
    let listing = git.run("ls-remote", &["--", name, &format!("refs/heads/{prefix}*")]).await?;
    Ok(branches(&listing)
        .1
        .into_keys()
        .filter(|it| it.starts_with(prefix))
        .map(str::to_owned)
        .collect())
}

fn is_ours(tree_and_message: &str) -> bool {
    tree_and_message.split_once(' ').is_some_and(|(tree, message)| {
        let trailer = format!("{TRAILER}: {tree}");
        message.lines().any(|line| line == trailer)
    })
}

/// The default branch and each branch's tip, from `git ls-remote --symref`.
fn branches(listing: &str) -> (Option<&str>, BTreeMap<&str, &str>) {
    let (mut default, mut tips) = (None, BTreeMap::new());
    for (value, reference) in listing.lines().filter_map(|line| line.split_once('\t')) {
        match (value.strip_prefix("ref: "), reference.strip_prefix("refs/heads/")) {
            (Some(target), _) if reference == "HEAD" => {
                default = target.strip_prefix("refs/heads/");
            }
            (None, Some(branch)) => drop(tips.insert(branch, value)),
            _ => {}
        }
    }
    (default, tips)
}
