//! The `lockmend-fleet` command. It alone reads the user's environment and terminal.

mod args;
mod commands;
mod output;
mod table;

use std::io;
use std::process::ExitCode;

use clap::Parser as _;
use lockmend::shared::{Exit, one_line};
use remediation::Registered;
use tracing_subscriber::EnvFilter;
use vocab::{Hint as _, plain_line};

use self::args::Cli;
use self::output::note;
use crate::Error;

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    main_with(crate::connection::default_plugins())
}

/// The same, with these plugins.
pub fn main_with(plugins: impl IntoIterator<Item = Registered>) -> ExitCode {
    let cli = Cli::parse();
    let filter = EnvFilter::try_from_env("LOCKMEND_LOG");
    let filter = filter.unwrap_or_else(|_| "warn,fleet=info".into());
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr);
    logs.with_ansi(false).with_target(false).init();

    let ended = tokio::runtime::Runtime::new().map_err(Error::from).and_then(|runtime| {
        runtime.block_on(Box::pin(commands::run(cli, Vec::from_iter(plugins))))
    });
    ended.unwrap_or_else(|error| fail(&error)).into()
}

fn fail(error: &Error) -> Exit {
    note(&format!("error: {}", one_line(error)));
    if let Some(hint) = error.hint() {
        note(&format!("hint: {}", plain_line(&hint)));
    }
    match error {
        Error::Plugin(error) if error.is_integrity_failure() => Exit::Failed,
        _ => Exit::Unusable,
    }
}
