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
    /// The API token. It is sent to the API's origin alone; git pushes with its own credentials.
    pub token: Option<Secret>,
    /// The API's base address, such as `https://HOST/api/v3` for GitHub Enterprise Server. It must
    /// come from the user, never from a project's files. Without one, the remote must be on
    /// github.com.
    pub api: Option<Url>,
    /// The git remote to push to. The default is `origin`.
    pub remote: String,
    /// The branch to merge into. The default is the checked-out branch if the remote has it, else
    /// the remote's default branch.
    pub base: Option<String>,
    /// All the variables that git runs with, `PATH` among them.
    pub environment: BTreeMap<OsString, OsString>,
}

impl Default for Settings {
    fn default() -> Self {
        let remote = "origin".to_owned();
        Self { token: None, api: None, remote, base: None, environment: BTreeMap::new() }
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
