//! Awaits `worktree`'s git commands, so that a slow fetch can be cancelled.

use std::path::PathBuf;
use std::process::{Output, Stdio};

use tokio::process::Command;
use vocab::Secret;

use crate::Error;
use crate::text::printable;

/// Git in one repository.
#[derive(Clone)]
pub(crate) struct Git {
    pub(crate) root: PathBuf,
    pub(crate) program: worktree::Git,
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
        let mut git = Command::from(self.program.command(&self.root, name));
        git.args(args).stdin(Stdio::null()).kill_on_drop(true);
        git.output().await.map_err(|error| Error::Git { command: name, message: error.to_string() })
    }
}
