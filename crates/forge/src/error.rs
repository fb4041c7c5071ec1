//! Why a clone or a pull request could not be made.

use std::io;
use std::path::PathBuf;

use vocab::Hint;

use crate::Service;
use crate::origin::FETCH_LIMIT;

/// A refused or failed clone or pull request. No message holds the token.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A repository's address holds a password or a token.
    #[error("the address holds a credential")]
    CredentialInUrl,
    /// This is neither a folder nor an address that lockmend fetches.
    #[error("`{0}` is not an https, ssh, git or file address")]
    BadUrl(String),
    /// The remote or its branch could not be fetched, and this is what git said.
    #[error("cannot clone it: {0}")]
    Unfetchable(String),
    /// The remote did not finish sending.
    #[error("cloning took more than {} minutes", FETCH_LIMIT.as_secs() / 60)]
    SlowClone,
    /// Another command has the clone.
    #[error("another lockmend is working on its clone")]
    CloneInUse,
    /// The clone's folder cannot be used.
    #[error("cannot keep a clone in {}", path.display())]
    Clone {
        /// The folder.
        path: PathBuf,
        /// What stood in the way.
        source: io::Error,
    },
    /// There is no token, or it is blank.
    #[error("a pull request needs a {0} token")]
    NoToken(Service),
    /// The API's address would expose the token, or cannot be a base address.
    #[error("the API's address must start with `https://`, and hold no user or query")]
    BadApi,
    /// The repository has no remote of this name.
    #[error("the project has no git remote named `{0}`")]
    NoRemote(String),
    /// This remote's address does not end in `OWNER/REPOSITORY`.
    #[error("the address of the remote `{0}` names no owner and repository")]
    NoRepository(String),
    /// This remote is not on a public site, and no other API was named.
    #[error("the remote `{0}` is not on github.com or gitlab.com")]
    OtherHost(String),
    /// Git would not take this as the name of a branch.
    #[error("`{0}` is not a valid branch name")]
    BadBranchName(String),
    /// The remote lacks this base branch.
    #[error("the remote has no branch `{0}` to merge into")]
    NoBase(String),
    /// Pushing to this branch would put the fix in without review.
    #[error("`{0}` is the base or default branch, and lockmend never pushes to those")]
    BaseBranch(String),
    /// The pull request would carry a person's commits that this base branch lacks.
    #[error("the project has commits that `{0}` on the remote lacks")]
    Unpushed(String),
    /// The remote branch is a person's, or a person has added to it. Nothing was pushed.
    #[error("`{branch}` on the remote has commit {commit}, which lockmend did not make")]
    ForeignCommit {
        /// The branch.
        branch: String,
        /// The newest such commit, abbreviated.
        commit: String,
    },
    /// A git command failed.
    #[error("`git {command}` failed: {message}")]
    Git {
        /// The subcommand.
        command: &'static str,
        /// What git said.
        message: String,
    },
    /// The service could not be reached.
    #[error(transparent)]
    Network(#[from] net::Error),
    /// The service's rate limit is spent.
    #[error("{0}'s rate limit for this token is spent")]
    RateLimited(Service),
    /// The service refused a request.
    #[error("{service} answered with status {status}: {message}")]
    Refused {
        /// Which one.
        service: Service,
        /// The HTTP status.
        status: u16,
        /// What it said.
        message: String,
    },
    /// The answer is not what the service's API sends.
    #[error("the server's answer is not that of {0}'s API")]
    NotApi(Service),
    /// GitLab has no user of this name.
    #[error("GitLab knows no user `{0}`")]
    NoUser(String),
}

impl Hint for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Network(error) => return error.hint(),
            Self::CredentialInUrl => {
                "Leave the user and password out, and give them to git through a credential helper."
            }
            Self::BadUrl(_) => "If it is a folder, start it with `./`.",
            Self::Unfetchable(_) => "Check that `git clone` takes this address without a prompt.",
            Self::SlowClone => "Clone it yourself, and name the folder.",
            Self::CloneInUse => "Run this again once that one has ended.",
            Self::Clone { .. } => "Check that you may write there, and that the disk has room.",
            Self::NoToken(Service::GitHub) => "Set `GITHUB_TOKEN` or `GH_TOKEN`.",
            Self::NoToken(Service::GitLab) => {
                "Set `GITLAB_TOKEN` to an access token with the `api` scope. A job's own cannot open one."
            }
            Self::NoUser(_) => "Give `--reviewer` a user's name, as in their profile's address.",
            Self::BadApi | Self::OtherHost(_) | Self::NotApi(_) => {
                "Name the API with `--github-url https://HOST/api/v3` or `--gitlab-url https://HOST`. \
                 For any other remote, use `--push`."
            }
            Self::NoRemote(_) | Self::NoRepository(_) => {
                "Name a remote with `--remote`; `git remote -v` lists them."
            }
            Self::NoBase(_) => "Push that branch, or name another with `--base`.",
            Self::BadBranchName(_) | Self::BaseBranch(_) => "Give `--branch` another name.",
            Self::Unpushed(_) => "Push them first, or name the branch that has them with `--base`.",
            Self::ForeignCommit { .. } => {
                "Merge or close its pull request and delete the branch, or give `--branch` \
                 another name."
            }
            Self::Git { command: "push", .. } => {
                "Check that git may push to the remote (in GitHub Actions, `contents: write`), \
                 and run it again."
            }
            Self::Git { .. } => "Check that `git fetch` works in the project without a prompt.",
            Self::RateLimited(_) | Self::Refused { status: 500.., .. } => "Try again later.",
            Self::Refused { status: 401, .. } => "The token is wrong or has expired; replace it.",
            Self::Refused { service: Service::GitLab, status: 403 | 404, .. } => {
                "The token needs the `api` scope and the Developer role. Check `--gitlab-url` too."
            }
            Self::Refused { status: 403, .. } => {
                "The token needs `pull-requests: write`. In GitHub Actions, the repository's \
                 settings must also allow Actions to create pull requests."
            }
            Self::Refused { status: 404, .. } => {
                "Check that the token can see the repository, and that `--github-url` is right."
            }
            Self::Refused { .. } => {
                "Check that the remote's address has the repository's present owner and name, and \
                 that each `--reviewer` may review it."
            }
        };
        Some(hint.to_owned())
    }
}
