//! Which folders belong to the project, and what their manifests say.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::files::{self, Files, follow, join, read_tree};
use crate::glob::Patterns;
use crate::named_ranges::NamedRanges;
use crate::readers::Lockfile;
use crate::syntax::{Value, yaml};
use crate::{Format, Manager, ReadError, manifest, parts};

const PNPM_WORKSPACE: &str = "pnpm-workspace.yaml";

/// Whether the root of `files` names `folder`, which is relative to it, as a workspace member.
pub fn is_member(files: &dyn Files, folder: &str) -> Result<bool, ReadError> {
    let folder = follow("", folder);
    let pnpm = read_tree(files, PNPM_WORKSPACE, yaml::parse)?.unwrap_or(Value::Null);
    let root = manifest::read(files, "")?.unwrap_or(Value::Null);
    let is_named =
        pnpm_patterns(&pnpm).cover(&folder) || manifest::member_patterns(&root).cover(&folder);
    Ok(is_named && manifest::read(files, &folder)?.is_some())
}

/// The members of the pnpm workspace in the root of `files` that have a lockfile of their own, if
/// the workspace keeps one for each member.
pub fn separate_members(files: &dyn Files) -> Result<Vec<Arc<str>>, ReadError> {
    let Some(settings) = read_tree(files, PNPM_WORKSPACE, yaml::parse)? else {
        return Ok(Vec::new());
    };
    let (patterns, mut members) = (pnpm_patterns(&settings), Vec::new());
    for folder in patterns.find(files, "")? {
        if !folder.is_empty()
            && !patterns.exclude(&folder)
            && has_own_lockfile(files, &folder)?
            && manifest::read(files, &folder)?.is_some()
        {
            members.push(folder.into());
        }
    }
    if !members.is_empty() && shares_a_lockfile(files, &settings)? {
        members.clear();
    }
    Ok(members)
}

pub(crate) fn has_own_lockfile(files: &dyn Files, folder: &str) -> Result<bool, ReadError> {
    Ok(files::list(files, folder)?.files.iter().any(|file| file == parts::LOCKFILE))
}

fn shares_a_lockfile(files: &dyn Files, settings: &Value<'_>) -> Result<bool, ReadError> {
    // An `.npmrc` that cannot be read is reported with the rest of the configuration.
    let npmrc = files::read_text(files, ".npmrc").ok().flatten().unwrap_or_default();
    let mut pairs = npmrc.lines().rev().filter_map(|line| line.split_once('='));
    let in_npmrc = pairs.find(|(key, _)| key.trim() == "shared-workspace-lockfile");
    let stated = settings.get("sharedWorkspaceLockfile").text().or(in_npmrc.map(|(_, it)| it));
    if let Some(stated) = stated {
        return Ok(!stated.trim_start_matches([' ', '"', '\'']).starts_with("false"));
    }
    // The setting may be the user's, and then the root's lockfile lists no member.
    let Some(text) = files::read_text(files, parts::LOCKFILE)? else { return Ok(true) };
    let root = Lockfile::parse(parts::LOCKFILE, Manager::Pnpm, &text)?;
    Ok(root.importers().any(|folder| folder != "."))
}

fn has_pnpmfile(files: &dyn Files, folder: &str) -> Result<bool, ReadError> {
    let is_hook = |file: &String| matches!(file.as_str(), ".pnpmfile.cjs" | "pnpmfile.js");
    Ok(files::list(files, folder)?.files.iter().any(is_hook))
}

fn pnpm_patterns(settings: &Value<'_>) -> Patterns {
    Patterns::new(settings.get("packages").items().iter().filter_map(Value::text))
}

/// The manifests of the root and its members. There are none when a lockfile is read alone.
pub(crate) struct Manifests {
    pub by_folder: BTreeMap<Arc<str>, Value<'static>>,
    /// `pnpm-workspace.yaml` or `.yarnrc.yml`, if the project's manager reads it.
    pub settings: Value<'static>,
    /// Whether the root has a pnpm hook, which may rewrite any manifest as pnpm reads it.
    pub has_pnpmfile: bool,
    /// The members that have a lockfile of their own, and are not among `by_folder`.
    pub separate: Vec<Arc<str>>,
    catalogs: NamedRanges,
}

impl Manifests {
    pub(crate) fn none() -> Self {
        Self {
            by_folder: BTreeMap::new(),
            settings: Value::Null,
            has_pnpmfile: false,
            separate: Vec::new(),
            catalogs: NamedRanges::default(),
        }
    }

    /// The manifest in `folder` as a root, which it is to its own lockfile.
    pub(crate) fn of_separate_member(files: &dyn Files, folder: &str) -> Result<Self, ReadError> {
        let settings = read_tree(files, PNPM_WORKSPACE, yaml::parse)?.unwrap_or(Value::Null);
        Ok(Self {
            by_folder: [("".into(), manifest::read(files, folder)?.unwrap_or(Value::Null))].into(),
            has_pnpmfile: has_pnpmfile(files, "")? || has_pnpmfile(files, folder)?,
            separate: Vec::new(),
            catalogs: NamedRanges::read(&[&settings]),
            settings,
        })
    }

    /// Finds the members as the manager of `lockfile` does.
    pub(crate) fn gather(
        files: &dyn Files,
        root: Option<Value<'static>>,
        lockfile: &Lockfile<'_>,
    ) -> Result<Self, ReadError> {
        let mut manifests = Self::none();
        if let Format::Pnpm(..) = lockfile.format {
            manifests.gather_pnpm(files, lockfile)?;
        } else if let Some(root) = &root {
            manifests.gather_workspaces(files, root, lockfile.format)?;
        }
        // A pnpm workspace may go without a root manifest.
        if root.is_some() || !manifests.are_absent() || !manifests.separate.is_empty() {
            manifests.by_folder.insert("".into(), root.unwrap_or(Value::Null));
        }
        // Berry's settings hold credentials and may use any YAML, so they are read only if needed.
        if matches!(lockfile.format, Format::YarnBerry(_)) && manifests.use_a_catalog() {
            manifests.settings =
                read_tree(files, ".yarnrc.yml", yaml::parse)?.unwrap_or(Value::Null);
        }
        let root = manifests.root();
        manifests.catalogs =
            NamedRanges::read(&[&manifests.settings, root.get("workspaces"), root]);
        Ok(manifests)
    }

    fn gather_pnpm(&mut self, files: &dyn Files, lockfile: &Lockfile<'_>) -> Result<(), ReadError> {
        self.has_pnpmfile = has_pnpmfile(files, "")?;
        self.separate = separate_members(files)?;
        let Some(settings) = read_tree(files, PNPM_WORKSPACE, yaml::parse)? else { return Ok(()) };
        let locked: BTreeSet<_> = lockfile.importers().collect();
        let patterns = pnpm_patterns(&settings);
        // With no patterns, older pnpm takes every folder and newer pnpm none.
        let folders = if settings.get("packages").is_null() {
            locked.iter().map(|it| follow("", it)).filter(|it| !it.starts_with("..")).collect()
        } else {
            patterns.find(files, "")?
        };
        for folder in folders.into_iter().filter(|it| !it.is_empty() && !patterns.exclude(it)) {
            let Some(member) = manifest::read(files, &folder)? else { continue };
            // Beside a shared lockfile that does not list it, it is a project of its own.
            let is_apart = self.separate.iter().any(|it| **it == folder)
                || !locked.contains(folder.as_str()) && has_own_lockfile(files, &folder)?;
            if !is_apart {
                self.by_folder.insert(folder.into(), member);
            }
        }
        self.settings = settings;
        Ok(())
    }

    fn gather_workspaces(
        &mut self,
        files: &dyn Files,
        root: &Value<'_>,
        format: Format,
    ) -> Result<(), ReadError> {
        let mut pending = vec![(String::new(), manifest::member_patterns(root))];
        while let Some((base, patterns)) = pending.pop() {
            for relative in patterns.find(files, &base)? {
                let folder = join(&base, &relative);
                // npm alone lets a later pattern take back an exclusion.
                let excluded = !matches!(format, Format::Npm(_)) && patterns.exclude(&relative);
                if excluded || self.by_folder.contains_key(folder.as_str()) {
                    continue;
                }
                let Some(member) = manifest::read(files, &folder)? else { continue };
                match format {
                    Format::YarnClassic if !has_name_and_version(&member) => continue,
                    Format::YarnBerry(_) => {
                        pending.push((folder.clone(), manifest::member_patterns(&member)));
                    }
                    _ => {}
                }
                self.by_folder.insert(folder.into(), member);
            }
        }
        Ok(())
    }

    pub(crate) fn root(&self) -> &Value<'static> {
        self.by_folder.get("").unwrap_or(&Value::Null)
    }

    pub(crate) fn are_absent(&self) -> bool {
        self.by_folder.is_empty()
    }

    /// Whether there is only a root, which declares nothing.
    pub(crate) fn are_a_stub(&self) -> bool {
        self.by_folder.len() == 1
            && self.separate.is_empty()
            && manifest::declarations(self.root()).is_empty()
    }

    fn use_a_catalog(&self) -> bool {
        let declared = self.by_folder.values().flat_map(manifest::declarations).map(|it| it.spec);
        let resolved = self.root().get("resolutions").pairs().map(|(_, spec)| spec);
        declared.chain(resolved).any(|spec| manifest::catalog_of(spec).is_some())
    }

    /// What `spec` stands for: the catalog's entry if it refers to one, else itself.
    pub(crate) fn through_catalog<'a>(&'a self, name: &str, spec: &'a str) -> &'a str {
        self.catalogs.resolve(name, spec)
    }
}

/// Yarn 1 passes over a member that lacks either.
fn has_name_and_version(member: &Value<'_>) -> bool {
    !member.get("name").is_null() && !member.get("version").is_null()
}
