//! Data goes to standard output, and everything else to standard error.

use std::io::{self, Write as _};

use crate::Error;

/// Tells the person something that is no part of the data.
pub(super) fn note(line: &str) {
    // There is nowhere left to report this failure.
    let _ = writeln!(io::stderr(), "{line}");
}

pub(super) fn print(text: &str) -> Result<(), Error> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}
