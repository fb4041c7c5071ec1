//! The `lockmend` command, for any list of plugins. It alone reads the user's environment, home and terminal.
//!
//! A program with a plugin of its own calls [`main`] with that plugin and any others.

#![expect(missing_docs, reason = "only the items that `shared` hides lack them")]

mod args;
mod commands;
mod console;
mod error;
mod exit;
mod list;
mod pull_request;
mod repository;
mod setup;

/// What `lockmend-fleet` shares with this command. It may change in any release.
#[doc(hidden)]
pub mod shared {
    pub use crate::args::{AnswerArgs, FilterArgs, LimitArgs, ModelArgs, SteeringArgs, values};
    pub use crate::error::{Error, one_line};
    pub use crate::exit::Exit;
    pub use crate::list::{Listed, read_list};
    pub use crate::pull_request::{Proposal, PullRequestArgs};
    pub use crate::setup::{environment, who};
}

use std::process::ExitCode;

use clap::FromArgMatches as _;
use remediation::Registered;
use tokio::signal::unix::{SignalKind, signal};

use crate::args::Cli;
use crate::console::Console;
use crate::error::Error;
use crate::exit::Exit;

/// Runs the command that the process's arguments name.
///
/// A folder goes to the plugin whose project is nearest, and of equally near ones to the first.
/// `--manager` picks another.
pub fn main(plugins: impl IntoIterator<Item = Registered>) -> ExitCode {
    let plugins = Vec::from_iter(plugins);
    let cli = Cli::from_arg_matches(&Cli::command_for(&plugins).get_matches())
        .unwrap_or_else(|error| error.exit());
    let console = Console::new(cli.global.quiet, cli.global.verbose);
    let ended = tokio::runtime::Runtime::new()
        .map_err(Error::from)
        .and_then(|runtime| runtime.block_on(until_interrupted(cli, &plugins, &console)));
    ended.unwrap_or_else(|error| console.fail(&error)).into()
}

/// Dropping the command's future ends its child processes and marks its run as cancelled.
async fn until_interrupted(
    cli: Cli,
    plugins: &[Registered],
    console: &Console,
) -> Result<Exit, Error> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let exit = tokio::select! {
        // A package manager that the same Ctrl-C ended must not count as a failed check.
        biased;
        _ = interrupt.recv() => Exit::Interrupted,
        _ = terminate.recv() => Exit::Terminated,
        ended = Box::pin(commands::run(cli, plugins, console)) => return ended,
    };
    console.interrupted();
    Ok(exit)
}
