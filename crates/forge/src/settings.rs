//! What the host hands in.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;

use url::Url;
use vocab::Secret;

/// Where a pull request goes, and with whose credentials.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// GitHub's token. It is sent to the API's origin alone; git pushes with its own credentials.
    pub token: Option<Secret>,
    /// The base address of GitHub's API, such as `https://HOST/api/v3` for GitHub Enterprise Server.
    /// It must come from the user, never from a project's files. With neither this nor
    /// `gitlab_api`, the remote must be on github.com or gitlab.com.
    pub api: Option<Url>,
    /// GitLab's token, which is sent in the same way.
    pub gitlab_token: Option<Secret>,
    /// The address of a GitLab instance or of its API. It counts unless the remote is on GitHub.
    pub gitlab_api: Option<Url>,
    /// What a pull request gets besides its text.
    pub requested: Requested,
    /// The git remote to push to. The default is `origin`.
    pub remote: String,
    /// The branch to merge into. The default is the checked-out branch if the remote has it, else
    /// the remote's default branch.
    pub base: Option<String>,
    /// All the variables that git runs with, `PATH` among them.
    pub environment: BTreeMap<OsString, OsString>,
}

/// What a pull request gets besides its text.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Requested {
    /// The labels that it must have.
    pub labels: Vec<String>,
    /// The users, or on GitHub the `OWNER/TEAM`s, who are asked to review a new one.
    pub reviewers: Vec<String>,
    /// Whether a new one is a draft.
    pub is_draft: bool,
}

impl Default for Settings {
    fn default() -> Self {
        let (token, api, gitlab_token, gitlab_api, requested, base, environment) =
            Default::default();
        let remote = "origin".to_owned();
        Self { token, api, gitlab_token, gitlab_api, requested, remote, base, environment }
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("remote", &self.remote)
            .field("base", &self.base)
            .finish_non_exhaustive()
    }
}
