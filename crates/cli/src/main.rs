//! The `lockmend` command. It alone reads the user's environment, home and terminal.

mod args;
mod commands;
mod console;
mod error;
mod exit;
mod pull_request;
mod setup;

use std::process::ExitCode;

use clap::Parser as _;
use tokio::signal::unix::{SignalKind, signal};

use crate::args::Cli;
use crate::console::Console;
use crate::error::Error;
use crate::exit::Exit;

fn main() -> ExitCode {
    let cli = Cli::parse();
    let console = Console::new(&cli.global);
    let ended = tokio::runtime::Runtime::new()
        .map_err(Error::from)
        .and_then(|runtime| runtime.block_on(until_interrupted(cli, &console)));
    ended.unwrap_or_else(|error| console.fail(&error)).into()
}

/// Dropping the command's future ends its child processes and marks its run as cancelled.
async fn until_interrupted(cli: Cli, console: &Console) -> Result<Exit, Error> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let exit = tokio::select! {
        // A package manager that the same Ctrl-C ended must not count as a failed check.
        biased;
        _ = interrupt.recv() => Exit::Interrupted,
        _ = terminate.recv() => Exit::Terminated,
        ended = Box::pin(commands::run(cli, console)) => return ended,
    };
    console.interrupted();
    Ok(exit)
}
