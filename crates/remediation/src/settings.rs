//! The project's own settings: `lockmend.toml` and `osv-scanner.toml`.
//!
//! Anyone who can commit to a project writes these, so nothing here can loosen the sandbox.

use std::collections::BTreeMap;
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

/// The `[checks]` table. Each command is for `sh`, and an empty one means none.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CheckSettings {
    build: Option<String>,
    typecheck: Option<String>,
    test: Option<String>,
    lint: Option<String>,
    setup: Option<Commands>,
    services: Vec<String>,
    /// The files, besides `*.xml` and `*.tap`, that the tests write their results to.
    results: Vec<String>,
    env: BTreeMap<VariableName, Scalar>,
}

/// One command, or a list of them as one that stops at the first failure.
#[derive(Debug, Deserialize)]
#[serde(from = "OneOrMore")]
struct Commands(String);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a command, or a list of commands")]
enum OneOrMore {
    One(String),
    More(Vec<String>),
}

impl From<OneOrMore> for Commands {
    fn from(commands: OneOrMore) -> Self {
        Self(match commands {
            OneOrMore::One(command) => command,
            OneOrMore::More(all) => {
                all.iter().map(|it| format!("({it})")).collect::<Vec<_>>().join(" && ")
            }
        })
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct VariableName(String);

impl TryFrom<String> for VariableName {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let is_name = !name.is_empty() && !name.contains(['=', '\0']);
        is_name.then_some(Self(name)).ok_or("expected the name of a variable")
    }
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "expected text, a whole number, or true or false")]
enum Scalar {
    Text(String),
    Number(i64),
    Switch(bool),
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

    /// Every command that runs the project's own files.
    pub fn commands(&self) -> impl Iterator<Item = &str> {
        let gates = [&self.build, &self.typecheck, &self.test, &self.lint].into_iter().flatten();
        gates.chain(&self.services).map(String::as_str).chain(self.setup())
    }

    pub(crate) fn lint(&self) -> Option<&str> {
        self.lint.as_deref().filter(|command| !command.trim().is_empty())
    }

    pub(crate) fn setup(&self) -> Option<&str> {
        self.setup.as_ref().map(|it| it.0.as_str()).filter(|command| !command.trim().is_empty())
    }

    pub(crate) fn services(&self) -> &[String] {
        &self.services
    }

    pub(crate) fn results(&self) -> &[String] {
        &self.results
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = (String, String)> {
        self.env.iter().map(|(name, value)| {
            let value = match value {
                Scalar::Text(text) => text.clone(),
                Scalar::Number(number) => number.to_string(),
                Scalar::Switch(switch) => switch.to_string(),
            };
            (name.0.clone(), value)
        })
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
