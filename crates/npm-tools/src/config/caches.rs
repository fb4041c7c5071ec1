//! Where a project's manager is told to keep packages and other installed files.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use npm_graph::Format;

use super::expand::expand;
use super::settings::normal;
use super::{Config, Pairs, npmrc};
use crate::Host;
use crate::files::text_or_empty;

/// A file or folder that a setting names.
pub(crate) struct Place {
    /// The file or variable that holds the setting.
    pub(crate) origin: String,
    pub(crate) setting: &'static str,
    pub(crate) reach: Reach,
}

/// How a place lies to the project.
pub(crate) enum Reach {
    /// In the project, at this path from its root.
    Inside(PathBuf),
    /// Outside it, yet handed on with it: in the same repository, or named by a relative path.
    Beside(PathBuf),
    /// One machine's own.
    Elsewhere,
}

impl Config {
    /// The place that the strongest source gives for `setting`, which is a path.
    pub(crate) fn place(
        &self,
        host: &Host,
        format: Format,
        setting: &'static str,
    ) -> Option<Place> {
        // The manager does not see the user's variables either.
        let value_in = |pairs| value_of(setting, pairs, &BTreeMap::new());
        let (prefix, names) = spelling(format);
        let root = fs_err::canonicalize(&self.root).ok()?;
        // Yarn also reads the folders above the project.
        let depth = if prefix == "yarn_" { usize::MAX } else { 1 };
        let folders = root.ancestors().take(depth).chain([host.home.as_path()]);
        let files = folders.flat_map(|folder| names.iter().map(|name| folder.join(name)));
        let in_files = files.filter_map(|file| Some((value_in(pairs_in(&file))?, Some(file))));
        let variable = value_in(npmrc::from_environment(&host.environment, prefix));
        // A variable is one machine's choice, and does not undo what the project commits.
        let (value, file) = in_files.chain(variable.map(|value| (value, None))).next()?;

        let base = file.as_deref().and_then(Path::parent).unwrap_or(&root);
        let path = match value.strip_prefix("~/") {
            Some(below) => host.home.join(below),
            None => base.join(&value),
        };
        let path = fs_err::canonicalize(&path).unwrap_or_else(|_| without_dots(&path));
        let repository = root.ancestors().find(|it| it.join(".git").exists() && *it != host.home);
        let is_handed_on = repository.is_some_and(|top| path.starts_with(top))
            || (file.is_some() && base == root && !value.starts_with(['/', '~']));
        let reach = match path.strip_prefix(&root) {
            Ok(inside) => Reach::Inside(inside.to_owned()),
            Err(_) if is_handed_on => Reach::Beside(path),
            Err(_) => Reach::Elsewhere,
        };
        let origin = file.map_or_else(
            || "the environment".to_owned(),
            |file| file.strip_prefix(&root).unwrap_or(&file).display().to_string(),
        );
        Some(Place { origin, setting, reach })
    }
}

/// The folder that the user's own variables or files give for `setting`. A project has no say.
pub(crate) fn users_folder(host: &Host, format: Format, setting: &str) -> Option<PathBuf> {
    let (prefix, names) = spelling(format);
    let files = names.iter().map(|name| pairs_in(&host.home.join(name)));
    let mut all = [npmrc::from_environment(&host.environment, prefix)].into_iter().chain(files);
    let value = all.find_map(|pairs| value_of(setting, pairs, &host.environment))?;
    Some(host.home.join(value.strip_prefix("~/").unwrap_or(&value)))
}

/// What the names of a manager's variables start with, and its files, strongest first.
fn spelling(format: Format) -> (&'static str, &'static [&'static str]) {
    match format {
        Format::Npm(_) => ("npm_config_", &[".npmrc"]),
        Format::Pnpm(..) => ("pnpm_config_", &["pnpm-workspace.yaml", ".npmrc"]),
        Format::YarnClassic => ("yarn_", &[".yarnrc", ".npmrc"]),
        Format::YarnBerry(_) => ("yarn_", &[".yarnrc.yml"]),
        Format::Bun(_) => ("bun_install_", &["bunfig.toml", ".npmrc"]),
    }
}

fn value_of(setting: &str, pairs: Pairs, variables: &BTreeMap<String, String>) -> Option<String> {
    let (_, value) = pairs.into_iter().rfind(|(key, _)| normal(key) == normal(setting))?;
    expand(&value, variables).ok()
}

/// The settings in a file whose value is text.
fn pairs_in(file: &Path) -> Pairs {
    let text = text_or_empty(file);
    match file.extension().or(file.file_name()).and_then(|it| it.to_str()) {
        Some("yml" | "yaml") => {
            let settings: yaml_serde::Mapping = yaml_serde::from_str(&text).unwrap_or_default();
            let texts = settings.iter().filter_map(|(key, value)| key.as_str().zip(value.as_str()));
            texts.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
        }
        Some("toml") => {
            let settings: toml::Table = text.parse().unwrap_or_default();
            let cache = settings.get("install").and_then(|install| install.get("cache"));
            let folder = cache.and_then(|cache| cache.get("dir").unwrap_or(cache).as_str());
            folder.map(|folder| ("cache".to_owned(), folder.to_owned())).into_iter().collect()
        }
        Some(".yarnrc") => npmrc::parse_yarnrc(&text),
        _ => npmrc::parse(&text),
    }
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            part => plain.push(part),
        }
    }
    plain
}
