//! The settings with which a manager makes young releases wait.

use std::collections::{BTreeMap, BTreeSet};

use jiff::SignedDuration;
use model::{Range, Version};
use npm_graph::{Cooldown, Format};
use yaml_serde::{Mapping, Value};

use super::Pairs;
use super::berry::{entries, scalars};
use super::expand::expand;
use super::settings::normal;

const MINUTE: f64 = 60.0;
const HOUR: f64 = 60.0 * MINUTE;
const DAY: f64 = 24.0 * HOUR;
/// The first pnpm that has a cooldown by default, checks a lockfile against it, and takes no such
/// setting from npm's files and variables.
const STRICT_PNPM: u64 = 11;
/// The first Berry that has one by default.
const STRICT_BERRY: (u64, u64) = (4, 15);
/// The first Berry in which each of `npmScopes` has a cooldown, and a default, of its own.
pub(crate) const SCOPED_BERRY: (u64, u64) = (4, 17);

/// Where a setting stands. Each version of a manager reads only some of these.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Medium {
    /// An `.npmrc`, or npm's variables.
    Npm,
    /// A file of the manager's own.
    File,
    /// The manager's own variables.
    Variables,
}

/// What one file, or the environment, says.
#[derive(Clone)]
struct Said {
    medium: Medium,
    /// Whether it reads the same for everyone who installs the project, and so in the sandbox.
    is_shared: bool,
    age: Option<SignedDuration>,
    /// Berry's `npmScopes`.
    scopes: BTreeMap<String, Option<SignedDuration>>,
    exempt: Option<Vec<String>>,
    trusts_lockfile: Option<bool>,
}

/// All that is said of one project's cooldown, weakest first.
#[derive(Clone)]
pub(crate) struct Cooldowns {
    format: Format,
    said: Vec<Said>,
}

impl Cooldowns {
    pub(super) fn new(format: Format) -> Self {
        Self { format, said: Vec::new() }
    }

    /// Takes what `settings` say, where they may read `variables`.
    pub(super) fn add(
        &mut self,
        medium: Medium,
        settings: &Mapping,
        mut is_shared: bool,
        variables: &BTreeMap<String, String>,
    ) {
        let (age_key, unit, exempt_key) = match self.format {
            Format::Npm(_) => ("minreleaseage", DAY, "minreleaseageexclude"),
            Format::Pnpm(..) => ("minimumreleaseage", MINUTE, "minimumreleaseageexclude"),
            Format::YarnBerry(_) => ("npmminimalagegate", MINUTE, "npmpreapprovedpackages"),
            Format::Bun(_) => ("minimumreleaseage", 1.0, "minimumreleaseageexcludes"),
            Format::YarnClassic => return,
        };
        let mut texts = |value: &Value| -> Vec<String> {
            let texts = scalars(Some(value)).inspect(|text| is_shared &= !text.contains("${"));
            texts.filter_map(|text| expand(&text, variables).ok()).collect()
        };
        let mut age_in = |settings| duration(texts(field(settings, age_key)?).last()?, unit);
        let age = age_in(settings);
        let scopes = entries(settings.get("npmScopes")).filter_map(|(scope, settings)| {
            Some((super::owner(Some(scope)), age_in(settings.as_mapping()?)))
        });
        let scopes: BTreeMap<_, _> = scopes.collect();
        let has_commas = medium != Medium::File && !matches!(self.format, Format::Pnpm(..));
        let exempt = field(settings, exempt_key)
            .map(|list| texts(list).iter().flat_map(|text| items(text, has_commas)).collect());
        let trusts_lockfile =
            field(settings, "trustlockfile").map(|it| *it == true || *it == "true");
        if age.is_some() || !scopes.is_empty() || exempt.is_some() || trusts_lockfile.is_some() {
            // The manager is given lockmend's own `npmScopes`.
            is_shared &= scopes.values().all(Option::is_none);
            self.said.push(Said { medium, is_shared, age, scopes, exempt, trusts_lockfile });
        }
    }

    /// The cooldown of this `version` of the manager, as the user would run it.
    pub(crate) fn in_force(&self, version: &Version) -> Cooldown {
        self.combine(&self.read_by(version), version)
    }

    /// Whether a manager in the sandbox, which gets only the project's own settings, has the same.
    pub(crate) fn is_shared(&self, version: &Version) -> bool {
        self.read_by(version).iter().all(|said| said.is_shared)
    }

    /// The cooldowns against which a frozen install checks what is locked: the user's, and that of
    /// anyone else. Only pnpm makes this check.
    pub(crate) fn for_lockfiles(&self, version: &Version) -> Vec<Cooldown> {
        if !self.is_strict_pnpm(version) {
            return Vec::new();
        }
        let own = self.read_by(version);
        let shared = own.iter().copied().filter(|said| said.is_shared).collect();
        let checks =
            |all: &Vec<&Said>| all.iter().rev().find_map(|it| it.trusts_lockfile) != Some(true);
        [own, shared].into_iter().filter(checks).map(|all| self.combine(&all, version)).collect()
    }

    fn is_strict_pnpm(&self, version: &Version) -> bool {
        matches!(self.format, Format::Pnpm(..)) && version.major() >= STRICT_PNPM
    }

    /// What this `version` reads, weakest first.
    fn read_by(&self, version: &Version) -> Vec<&Said> {
        let (npm, own): (Vec<_>, Vec<_>) =
            self.said.iter().partition(|it| it.medium == Medium::Npm);
        match self.format {
            Format::Npm(_) => npm,
            Format::Pnpm(..) if !self.is_strict_pnpm(version) => {
                npm.into_iter().chain(own.into_iter().filter(|it| it.is_shared)).collect()
            }
            _ => own,
        }
    }

    fn combine(&self, all: &[&Said], version: &Version) -> Cooldown {
        let is_berry = matches!(self.format, Format::YarnBerry(_));
        let release = (version.major(), version.minor());
        let has_default = self.is_strict_pnpm(version) || is_berry && release >= STRICT_BERRY;
        let usual = SignedDuration::from_hours(if has_default { 24 } else { 0 });
        let general = all.iter().rev().find_map(|it| it.age).unwrap_or(usual);
        let (mut scopes, mut exempt) = (BTreeMap::new(), Vec::new());
        for said in all {
            for (scope, age) in said.scopes.iter().filter(|_| is_berry && release >= SCOPED_BERRY) {
                let known = scopes.entry(scope).or_insert(general.max(usual));
                *known = age.unwrap_or(*known);
            }
            // Only Berry's files add to each other's lists.
            if said.exempt.is_some() && !(is_berry && said.medium == Medium::File) {
                exempt.clear();
            }
            exempt.extend(said.exempt.iter().flatten());
        }
        let mut cooldown = scopes
            .iter()
            .fold(Cooldown::of(general), |it, (scope, age)| it.with_scope(scope, *age));
        let mut seen = BTreeSet::new();
        for entry in exempt {
            let (name, versions) = split_entry(entry);
            let Ok(versions) = versions.map(str::parse::<Range>).transpose() else { continue };
            let globs = match self.format {
                Format::Npm(_) if versions.is_some() => Vec::new(),
                Format::Bun(_) if name.contains(['*', '?', '[', '{']) => Vec::new(),
                // An older pnpm stops at the first entry for a name.
                Format::Pnpm(..) if !seen.insert(name) && !has_default => Vec::new(),
                Format::Pnpm(..) => across_scopes(name),
                _ => vec![name.to_owned()],
            };
            cooldown = globs.iter().fold(cooldown, |it, glob| it.exempting(glob, versions.clone()));
        }
        cooldown
    }
}

/// Flat settings as a mapping, in which a key that ends in `[]` makes a list.
pub(super) fn from_pairs(pairs: &Pairs) -> Mapping {
    let mut settings = Mapping::new();
    for (key, value) in pairs {
        let list = key.strip_suffix("[]");
        let name = list.unwrap_or(key);
        match settings.get_mut(name).and_then(Value::as_sequence_mut).filter(|_| list.is_some()) {
            Some(items) => items.push(value.as_str().into()),
            None if list.is_some() => drop(settings.insert(name.into(), vec![&**value].into())),
            None => drop(settings.insert(name.into(), value.as_str().into())),
        }
    }
    settings
}

/// A list's entry as its name, and the versions after it.
pub(crate) fn split_entry(entry: &str) -> (&str, Option<&str>) {
    let at = entry.match_indices('@').map(|(at, _)| at).find(|at| *at > 0);
    at.map_or((entry, None), |at| (&entry[..at], Some(&entry[at + 1..])))
}

/// The setting whose key is `name` in [`normal`] spelling.
fn field<'a>(settings: &'a Mapping, name: &str) -> Option<&'a Value> {
    let mut fields = settings.iter();
    fields.find(|(key, _)| key.as_str().is_some_and(|key| normal(key) == name)).map(|(_, it)| it)
}

/// The entries in one text. A variable holds a whole list, in lines or as JSON.
fn items(text: &str, has_commas: bool) -> Vec<String> {
    serde_json::from_str(text).unwrap_or_else(|_| {
        let items = text.split(|c| c == '\n' || has_commas && c == ',').map(str::trim);
        items.filter(|item| !item.is_empty()).map(str::to_owned).collect()
    })
}

/// A number of `unit` seconds, or one with a unit of its own as Berry writes it.
fn duration(text: &str, unit: f64) -> Option<SignedDuration> {
    const UNITS: [(&str, f64); 6] =
        [("ms", 0.001), ("s", 1.0), ("m", MINUTE), ("h", HOUR), ("d", DAY), ("w", 7.0 * DAY)];
    let own = UNITS.iter().find_map(|(mark, unit)| Some((text.strip_suffix(mark)?, *unit)));
    let (number, unit) = own.unwrap_or((text, unit));
    let number = number.parse::<f64>().ok().filter(|number| *number >= 0.0)?;
    Some(SignedDuration::try_from_secs_f64(number * unit).unwrap_or(SignedDuration::MAX))
}

/// pnpm's `*` also stands for the `/` after a scope.
fn across_scopes(glob: &str) -> Vec<String> {
    let stars = glob.match_indices('*').filter(|_| !glob.contains('/')).take(8);
    let scoped = stars.map(|(at, _)| format!("{}*/{}", &glob[..at], &glob[at..]));
    scoped.chain([glob.to_owned()]).collect()
}
