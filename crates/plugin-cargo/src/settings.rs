//! The part of Cargo's configuration that says where crates come from.
//!
//! A command with the network sees nothing else of it, since many other keys name a program to run.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use remediation::Files;
use sandbox::Environment;
use serde::{Deserialize, Serialize};
use toml_edit::{Document, Item};

use crate::error::Error;
use crate::plugin::Session;
use crate::workspace::{joined, text_of};

pub(crate) const FOLDER: &str = ".cargo";
/// In the order in which Cargo prefers them.
pub(crate) const FILES: [&str; 2] = [".cargo/config", ".cargo/config.toml"];
const CONFIG: [&str; 2] = ["config", "config.toml"];
const CREDENTIALS: [&str; 2] = ["credentials", "credentials.toml"];
const MOST_FILES: usize = 64;

/// One file, or several laid over each other. Tokens and `http` are read, and never written.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    source: BTreeMap<String, Source>,
    registries: BTreeMap<String, Registry>,
    patch: BTreeMap<String, BTreeMap<String, toml::Value>>,
    #[serde(skip_serializing)]
    http: toml::Table,
    #[serde(skip_serializing)]
    include: Vec<Include>,
    /// The folders of the vendored sources that were taken out of `source`.
    #[serde(skip)]
    pub(crate) vendored: Vec<PathBuf>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
enum Include {
    Path(PathBuf),
    Table { path: PathBuf },
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Source {
    replace_with: Option<String>,
    registry: Option<String>,
    local_registry: Option<PathBuf>,
    directory: Option<String>,
    git: Option<String>,
    branch: Option<String>,
    tag: Option<String>,
    rev: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Registry {
    index: Option<String>,
    #[serde(skip_serializing)]
    token: Option<String>,
}

/// The settings that hold for one copy.
pub(crate) struct Layers {
    /// The user's Cargo home.
    pub(crate) user_home: Option<PathBuf>,
    /// Those of the user's files alone.
    pub(crate) user: Settings,
    /// Those with the project's laid over them.
    pub(crate) all: Settings,
    /// The project's files in the copy, outermost first.
    pub(crate) project_files: Vec<PathBuf>,
    /// Tokens and proxies, for commands with the network.
    pub(crate) secrets: Environment,
}

impl Layers {
    pub(crate) fn read(session: &Session, copy: &Path) -> Result<Self, Error> {
        let (environment, own) = (&session.config().environment, session.depth() + 1);
        let default_home = || Some(Path::new(environment.get("HOME")?).join(".cargo"));
        let user_home = environment.get("CARGO_HOME").map(PathBuf::from).or_else(default_home);
        let config_in = |folder: &Path| first_in(&folder.join(FOLDER), CONFIG);
        let outermost_first = |mut files: Vec<PathBuf>| {
            files.reverse();
            files
        };
        let above = session.root().ancestors().skip(own).filter_map(config_in);
        let at_home =
            user_home.iter().flat_map(|it| [first_in(it, CREDENTIALS), first_in(it, CONFIG)]);
        let user = Settings::of(&outermost_first(above.chain(at_home.flatten()).collect()))?;
        let project_files =
            outermost_first(copy.ancestors().take(own).filter_map(config_in).collect());
        let project = Settings::of(&project_files)?;

        let mut secrets = user.http_variables();
        let is_clone = session.config().policy.is_clone;
        let mut own_indexes: Environment =
            user.variables("INDEX", |it| it.index.as_ref()).collect();
        own_indexes.extend(environment.clone());
        // A project must not draw the user's token to an address of its own choice. Several of its
        // names may share one variable.
        let is_trusted = |variable: &str| {
            let mut theirs =
                project.variables("INDEX", |it| it.index.as_ref()).filter(|(it, _)| it == variable);
            theirs
                .all(|(_, index)| own_indexes.get(variable).map_or(!is_clone, |own| *own == index))
        };
        for (name, token) in user.tokens().chain(environment.clone()) {
            let registry =
                name.strip_suffix("_TOKEN").filter(|it| it.starts_with("CARGO_REGISTRIES_"));
            if registry.is_some_and(|it| is_trusted(&format!("{it}_INDEX"))) {
                secrets.insert(name, token);
            }
        }
        // The copy's files lack their tokens. A clone's own could be links to the user's.
        let live = session.root().ancestors().take(own).filter_map(config_in).filter(|_| !is_clone);
        for (name, token) in Settings::of(&outermost_first(live.collect()))?.tokens() {
            secrets.entry(name).or_insert(token);
        }
        let mut all = user.clone();
        all.overlay(project);
        Ok(Self { user_home, user, all, project_files, secrets })
    }

    /// The user's files that may hold a token.
    pub(crate) fn private_files(&self) -> impl Iterator<Item = PathBuf> {
        self.user_home
            .iter()
            .flat_map(|home| CONFIG.iter().chain(&CREDENTIALS).map(|it| home.join(it)))
    }
}

impl Settings {
    /// The `files` laid over each other, with each vendored source taken from where it came.
    fn of(files: &[PathBuf]) -> Result<Self, Error> {
        let mut all = Self::default();
        files.iter().try_for_each(|file| all.add(file, &mut (0..MOST_FILES)))?;
        Ok(all)
    }

    /// Lays `file` over it, after the files that this includes. Each takes one of the `budget`.
    fn add(&mut self, file: &Path, budget: &mut Range<usize>) -> Result<(), Error> {
        budget
            .next()
            .ok_or_else(|| Error::malformed(file.display(), "it includes too many files"))?;
        let mut layer = Self::parse(&file.to_string_lossy(), &fs_err::read_to_string(file)?)?;
        for Include::Path(path) | Include::Table { path } in &layer.include {
            // Cargo itself says so if one is missing that is not optional.
            if file.with_file_name(path).is_file() {
                self.add(&file.with_file_name(path), budget)?;
            }
        }
        let base = file.ancestors().nth(2).unwrap_or(file);
        layer.resolve_paths(base);
        let vendored: Vec<_> =
            layer.source.extract_if(.., |_, it| it.directory.is_some()).collect();
        for (name, Source { directory, .. }) in vendored {
            if layer.source.extract_if(.., |_, it| it.replace_with.as_ref() == Some(&name)).count()
                > 0
            {
                layer.vendored.extend(directory.map(|it| base.join(it)));
            }
        }
        self.overlay(layer);
        Ok(())
    }

    fn parse(file: &str, text: &str) -> Result<Self, Error> {
        toml::from_str(text).map_err(|error| Error::malformed(file, error))
    }

    fn resolve_paths(&mut self, base: &Path) {
        for path in self.source.values_mut().filter_map(|it| it.local_registry.as_mut()) {
            *path = base.join(&path);
        }
        let patches = self.patch.values_mut().flat_map(BTreeMap::values_mut);
        for value in patches.filter_map(|it| it.get_mut("path")).chain(self.http.get_mut("cainfo"))
        {
            if let toml::Value::String(path) = value {
                *path = base.join(&path).to_string_lossy().into_owned();
            }
        }
    }

    fn overlay(&mut self, later: Self) {
        self.source.extend(later.source);
        self.http.extend(later.http);
        if !later.vendored.is_empty() {
            self.vendored = later.vendored;
        }
        for (name, Registry { index, token }) in later.registries {
            let known = self.registries.entry(name).or_default();
            *known = Registry {
                index: index.or(known.index.take()),
                token: token.or(known.token.take()),
            };
        }
        for (registry, patches) in later.patch {
            self.patch.entry(registry).or_default().extend(patches);
        }
    }

    /// One `field` of each registry, by the name of the variable that would set it.
    fn variables(
        &self,
        key: &str,
        field: fn(&Registry) -> Option<&String>,
    ) -> impl Iterator<Item = (String, String)> {
        let set =
            self.registries.iter().filter_map(move |(name, it)| Some((name, field(it)?.clone())));
        set.map(move |(name, value)| (variable(&format!("registries-{name}-{key}")), value))
    }

    fn tokens(&self) -> impl Iterator<Item = (String, String)> {
        self.variables("TOKEN", |it| it.token.as_ref())
    }

    fn http_variables(&self) -> Environment {
        let text =
            |value: &toml::Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let plain = self.http.iter().filter(|(_, value)| !value.is_table());
        plain.map(|(key, value)| (variable(&format!("http-{key}")), text(value))).collect()
    }

    pub(crate) fn to_toml(&self) -> String {
        toml::to_string(self).expect("it was read from TOML")
    }

    /// The addresses of its registries.
    pub(crate) fn addresses(&self) -> impl Iterator<Item = &str> {
        let indexes = self.registries.values().filter_map(|it| it.index.as_deref());
        self.source.values().filter_map(|it| it.registry.as_deref()).chain(indexes)
    }

    pub(crate) fn local_registries(&self) -> impl Iterator<Item = &Path> {
        self.source.values().filter_map(|it| it.local_registry.as_deref())
    }

    /// The folders that its patches come from.
    pub(crate) fn patch_folders(&self) -> impl Iterator<Item = &Path> {
        let patches = self.patch.values().flat_map(BTreeMap::values);
        patches.filter_map(|it| it.get("path")?.as_str()).map(Path::new)
    }
}

fn variable(key: &str) -> String {
    format!("CARGO_{}", key.to_uppercase().replace('-', "_"))
}

fn first_in(folder: &Path, names: [&str; 2]) -> Option<PathBuf> {
    names.into_iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

/// The folders of a project in which its own settings keep vendored sources.
pub(crate) fn vendored(files: Files<'_>) -> Result<Vec<String>, Error> {
    for file in FILES {
        if let Some(text) = text_of(files, file)? {
            let Settings { source, .. } = Settings::parse(file, &text)?;
            let used = source.values().filter_map(|it| source.get(it.replace_with.as_ref()?));
            let mut folders: Vec<_> =
                used.filter_map(|it| joined("", it.directory.as_ref()?)).collect();
            folders.sort();
            folders.dedup();
            return Ok(folders);
        }
    }
    Ok(Vec::new())
}

/// The bytes of one of Cargo's settings files with each token emptied, if it has any.
pub(crate) fn scrub(path: &Path, bytes: &[u8]) -> Option<Vec<u8>> {
    if !path.parent()?.iter().any(|it| it == FOLDER) {
        return None;
    }
    if CREDENTIALS.iter().any(|it| path.ends_with(it)) {
        return Some(Vec::new());
    }
    let document = Document::parse(str::from_utf8(bytes).ok()?).ok()?;
    let registries = document.get("registries").and_then(Item::as_table_like);
    let named = registries.into_iter().flat_map(|it| it.iter().map(|(_, registry)| registry));
    let tokens = named.chain(document.get("registry")).filter_map(|it| it.get("token")?.span());
    let (mut spans, mut scrubbed) = (tokens.collect::<Vec<_>>(), bytes.to_vec());
    spans.sort_by_key(|span| span.start);
    for span in spans.iter().rev() {
        scrubbed.splice(span.clone(), *b"\"\"");
    }
    (!spans.is_empty()).then_some(scrubbed)
}
