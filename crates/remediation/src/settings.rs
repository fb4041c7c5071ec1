//! The project's own settings: `lockmend.toml` and `osv-scanner.toml`.
//!
//! Anyone who can commit to a project writes these, so nothing here can loosen the sandbox.

use std::io::Read as _;
use std::path::Path;

use advisories::{Ignore, Ignores};
use jiff::Timestamp;
use jiff::tz::Offset;
use model::{Ecosystem, Gate};
use serde::{Deserialize, Serialize};

use crate::Error;

const LOCKMEND_TOML: &str = "lockmend.toml";
const OSV_SCANNER_TOML: &str = "osv-scanner.toml";
const MAX_BYTES: u64 = 1 << 20;

/// The text of both files. A run pins this, since a snapshot follows no link out of the project.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct SettingsFiles {
    lockmend: String,
    osv_scanner: String,
}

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
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CheckSettings {
    build: Option<String>,
    typecheck: Option<String>,
    test: Option<String>,
}

impl CheckSettings {
    /// The command that replaces the script of `gate`. An empty one turns the check off.
    pub fn command(&self, gate: Gate) -> Option<&str> {
        let setting = match gate {
            Gate::Rescan | Gate::Lockfile | Gate::Install => return None,
            Gate::Build => &self.build,
            Gate::Typecheck => &self.typecheck,
            Gate::Test => &self.test,
        };
        setting.as_deref().map(|command| if command.trim().is_empty() { "" } else { command })
    }
}

impl SettingsFiles {
    pub(crate) fn read(root: &Path) -> Result<Self, Error> {
        Ok(Self {
            lockmend: text_of(root, LOCKMEND_TOML)?,
            osv_scanner: text_of(root, OSV_SCANNER_TOML)?,
        })
    }

    /// Ignores count if they have not expired by `date`.
    pub(crate) fn parse(
        &self,
        ecosystem: Ecosystem,
        date: Timestamp,
    ) -> Result<ProjectSettings, Error> {
        let LockmendToml { checks, ignore } = toml::from_str(&self.lockmend).map_err(|error| {
            let start = error.span().map_or(0, |span| span.start);
            let line = self.lockmend.bytes().take(start).filter(|&byte| byte == b'\n').count() + 1;
            Error::malformed(LOCKMEND_TOML, format_args!("line {line}: {}", error.message()))
        })?;

        let mut ignores =
            Ignores::new(Offset::UTC.to_datetime(date).date()).in_ecosystem(ecosystem);
        ignores.add_osv_scanner(&self.osv_scanner)?;
        for ignore in ignore {
            ignores.add(ignore).map_err(|error| Error::malformed(LOCKMEND_TOML, error))?;
        }
        Ok(ProjectSettings { checks, ignores })
    }
}

fn text_of(root: &Path, file: &'static str) -> Result<String, Error> {
    let (path, mut bytes) = (root.join(file), Vec::new());
    if path.is_file() {
        fs_err::File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    } else if path.is_symlink() {
        return Err(Error::malformed(file, "it is a link that leads to no file"));
    }
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::malformed(file, "it is over the limit of 1 MiB"));
    }
    String::from_utf8(bytes).map_err(|_| Error::malformed(file, "it is not saved as UTF-8"))
}
