//! Runs git, with no hooks and no prompts.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Output, Stdio};

use tokio::process::Command;
use vocab::Secret;

use crate::Error;
use crate::text::printable;

const SETTINGS: [&str; 5] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "i18n.logOutputEncoding=UTF-8",
    "log.showSignature=false",
    "maintenance.auto=false",
];

/// Git sets these for a hook, and they would point every command at that hook's repository.
const HOOK_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];

/// Git in one repository.
pub(crate) struct Git {
    pub(crate) root: PathBuf,
    pub(crate) environment: BTreeMap<OsString, OsString>,
    /// Only to be masked: a remote's address may hold it.
    pub(crate) token: Secret,
}

impl Git {
    /// What the command prints, if it succeeds.
    pub(crate) async fn run(&self, name: &'static str, args: &[&str]) -> Result<String, Error> {
        let output = self.output(name, args).await?;
        self.printed(name, &output)
    }

    /// The same, for a command that exits with 1 when it finds nothing.
    pub(crate) async fn find(
        &self,
        name: &'static str,
        args: &[&str],
    ) -> Result<Option<String>, Error> {
        let output = self.output(name, args).await?;
        (output.status.code() != Some(1)).then(|| self.printed(name, &output)).transpose()
    }

    fn printed(&self, command: &'static str, output: &Output) -> Result<String, Error> {
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned());
        }
        let message = printable(&String::from_utf8_lossy(&output.stderr), &self.token);
        Err(Error::Git { command, message })
    }

    async fn output(&self, name: &'static str, args: &[&str]) -> Result<Output, Error> {
        let mut git = Command::new("git");
        git.env_clear().envs(&self.environment).env("LC_ALL", "C").env("GIT_TERMINAL_PROMPT", "0");
        for variable in HOOK_VARIABLES {
            git.env_remove(variable);
        }
        git.arg("-C").arg(&self.root).args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        git.arg(name).args(args).stdin(Stdio::null()).kill_on_drop(true);
        git.output().await.map_err(|error| Error::Git { command: name, message: error.to_string() })
    }
}
