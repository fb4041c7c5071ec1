//! The `lockmend-fleet` command. It alone reads the user's environment and terminal.

mod args;
mod commands;
mod list;
mod table;

use std::io::{self, Write as _};
use std::process::ExitCode;

use clap::Parser as _;
use tracing_subscriber::EnvFilter;
use vocab::{Hint as _, plain_line};

use self::args::Cli;
use crate::Error;

/// The exit codes, which are those of `lockmend`. Of several repositories, the worst counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    /// No findings are left, or the command did its job.
    Done = 0,
    /// A repository is underway or awaits review.
    FindingsRemain = 1,
    /// Bad usage, input or environment.
    Unusable = 2,
    /// A run failed or stopped, or its record does not verify.
    Failed = 3,
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let filter = EnvFilter::try_from_env("LOCKMEND_LOG");
    let filter = filter.unwrap_or_else(|_| "warn,fleet=info".into());
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr);
    logs.with_ansi(false).with_target(false).init();

    let ended = tokio::runtime::Runtime::new()
        .map_err(Error::from)
        .and_then(|runtime| runtime.block_on(Box::pin(commands::run(cli))));
    ExitCode::from(ended.unwrap_or_else(|error| fail(&error)) as u8)
}

fn fail(error: &Error) -> Exit {
    note(&format!("error: {}", error.explained()));
    if let Some(hint) = error.hint() {
        note(&format!("hint: {}", plain_line(&hint)));
    }
    match error {
        Error::Plugin(error) if error.is_integrity_failure() => Exit::Failed,
        _ => Exit::Unusable,
    }
}

/// Tells the person something that is no part of the data.
fn note(line: &str) {
    // There is nowhere left to report this failure.
    let _ = writeln!(io::stderr(), "{line}");
}

fn print(text: &str) -> Result<(), Error> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}
