//! The project's own settings: `lockmend.toml` and `osv-scanner.toml`.
//!
//! Anyone who can commit to a project writes these, so nothing here can loosen the sandbox.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read as _;
use std::path::Path;

use advisories::{Ignore, Ignores};
use jiff::Timestamp;
use jiff::tz::Offset;
use model::{Ecosystem, Gate, PackageId, PackageName, Severity, Steering};
use serde::{Deserialize, Serialize};

use crate::{Allowance, Error, Permission, Policy};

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
    pub(crate) min_severity: Option<Severity>,
    pub(crate) omits_dev: bool,
    allow: Vec<PlanAllowance>,
    steering: Steering,
}

impl ProjectSettings {
    /// Puts the project's choices into `policy`, whose own outrank them.
    pub(crate) fn steer(&self, policy: &mut Policy) {
        let later = std::mem::replace(&mut policy.steering, self.steering.clone());
        for PlanAllowance(allowance) in &self.allow {
            let is_major =
                matches!(allowance, Allowance::MajorOf(_) | Allowance::Always(Permission::Major));
            if !(is_major && policy.ignores_project_majors) {
                policy.permit(allowance.clone());
            }
        }
        policy.steering.overlay(&later);
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct LockmendToml {
    allow: Vec<PlanAllowance>,
    hold: BTreeSet<PackageName>,
    to: BTreeSet<PackageId>,
    min_severity: Option<Level>,
    omit: Vec<Omit>,
    checks: CheckSettings,
    ignore: Vec<Ignore>,
}

/// An allowance that changes only which releases are chosen.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct PlanAllowance(Allowance);

impl TryFrom<String> for PlanAllowance {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.parse() {
            Ok(
                it @ (Allowance::MajorOf(_)
                | Allowance::Always(Permission::Major | Permission::Tradeoff)),
            ) => Ok(Self(it)),
            Ok(_) => Err("`allow` cannot grant that here: only the person who runs lockmend can"),
            Err(_) => Err("expected major, major=PACKAGE or tradeoff"),
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Level {
    Low,
    #[serde(alias = "medium")]
    Moderate,
    High,
    Critical,
}

impl From<Level> for Severity {
    fn from(level: Level) -> Self {
        match level {
            Level::Low => Self::Low,
            Level::Moderate => Self::Moderate,
            Level::High => Self::High,
            Level::Critical => Self::Critical,
        }
    }
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Omit {
    Dev,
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
        let LockmendToml { allow, hold, to, min_severity, omit, checks, ignore } =
            toml::from_str(&self.lockmend).map_err(|error| {
                let start = error.span().map_or(0, |span| span.start);
                let line =
                    self.lockmend.bytes().take(start).filter(|&byte| byte == b'\n').count() + 1;
                Error::malformed(LOCKMEND_TOML, format_args!("line {line}: {}", error.message()))
            })?;

        let mut ignores =
            Ignores::new(Offset::UTC.to_datetime(date).date()).in_ecosystem(ecosystem);
        ignores.add_osv_scanner(&self.osv_scanner)?;
        for ignore in ignore {
            ignores.add(ignore).map_err(|error| Error::malformed(LOCKMEND_TOML, error))?;
        }
        let mut steering = Steering::default();
        (steering.holds, steering.to) = (hold, to);
        if let Some(problem) = steering.contradiction() {
            return Err(Error::malformed(LOCKMEND_TOML, problem));
        }
        let (min_severity, omits_dev) = (min_severity.map(Into::into), omit.contains(&Omit::Dev));
        Ok(ProjectSettings { checks, ignores, min_severity, omits_dev, allow, steering })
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
