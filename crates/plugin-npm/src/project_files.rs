//! The project's own settings: `lockmend.toml` and `osv-scanner.toml`.
//!
//! Anyone who can commit to a project writes these, so nothing here can loosen the sandbox.

use advisories::{Ignore, Ignores};
use jiff::Timestamp;
use jiff::tz::Offset;
use npm_graph::Files;
use serde::Deserialize;

use crate::Error;

pub(crate) const LOCKMEND_TOML: &str = "lockmend.toml";
pub(crate) const OSV_SCANNER_TOML: &str = "osv-scanner.toml";
pub(crate) const MAX_BYTES: usize = 1 << 20;

pub(crate) struct ProjectSettings {
    pub(crate) checks: CheckSettings,
    pub(crate) ignores: Ignores,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct LockmendToml {
    checks: CheckSettings,
    ignore: Vec<Ignore>,
}

/// A shell command for each check, in place of the script that would run. An empty one means none.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct CheckSettings {
    pub(crate) build: Option<String>,
    pub(crate) typecheck: Option<String>,
    pub(crate) test: Option<String>,
}

impl ProjectSettings {
    /// Ignores count if they have not expired by `date`.
    pub(crate) fn read(files: &dyn Files, date: Timestamp) -> Result<Self, Error> {
        let text = text_of(files, LOCKMEND_TOML)?;
        let LockmendToml { checks, ignore } = toml::from_str(&text).map_err(|error| {
            let start = error.span().map_or(0, |span| span.start);
            let line = text.bytes().take(start).filter(|&byte| byte == b'\n').count() + 1;
            Error::malformed(LOCKMEND_TOML, format_args!("line {line}: {}", error.message()))
        })?;

        let mut ignores = Ignores::new(Offset::UTC.to_datetime(date).date());
        ignores.add_osv_scanner(&text_of(files, OSV_SCANNER_TOML)?)?;
        for ignore in ignore {
            ignores.add(ignore).map_err(|error| Error::malformed(LOCKMEND_TOML, error))?;
        }
        Ok(Self { checks, ignores })
    }
}

fn text_of(files: &dyn Files, file: &'static str) -> Result<String, Error> {
    let bytes = files.read(file)?.unwrap_or_default();
    if bytes.len() > MAX_BYTES {
        return Err(Error::malformed(file, "it is over the limit of 1 MiB"));
    }
    String::from_utf8(bytes).map_err(|_| Error::malformed(file, "it is not saved as UTF-8"))
}
