//! Chooses faults for a project's fixes.
//!
//! What is used is found by a text search and by Node, so that the faults are not limited
//! to the uses that lockmend's parser sees. Only which functions changed comes from it.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use npm_source::{Functions, Mark, instrument};
use regex::Regex;
use serde_json::Value;
use sha2::{Digest as _, Sha256};
use walkdir::WalkDir;

/// How many faults of each kind a project gets, at most.
const QUOTAS: [(Kind, usize); 4] =
    [(Kind::Load, 5), (Kind::Export, 5), (Kind::Subpath, 3), (Kind::Function, 10)];
const THROW: &str = "throw new TypeError('a planted fault');";
/// What a release that cannot load ends with.
const UNLOADABLE: [&str; 3] = [THROW, "require('a-missing-dependency');", "function ("];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Load,
    Export,
    Subpath,
    Function,
}

pub(super) struct Fault {
    pub(super) kind: Kind,
    pub(super) package: String,
    pub(super) version: String,
    pub(super) what: String,
    /// The new text of each changed file of the package, or `None` for one that is gone.
    pub(super) files: BTreeMap<PathBuf, Option<String>>,
}

impl Fault {
    /// Does `work` while the installed `tree` has the fault.
    pub(super) fn with_it_in<T>(&self, tree: &Path, work: impl FnOnce() -> T) -> Result<T> {
        let mut originals = Vec::new();
        for (path, text) in &self.files {
            let file = tree.join("node_modules").join(&self.package).join(path);
            originals.push((fs_err::read(&file)?, file.clone()));
            text.as_ref()
                .map_or_else(|| fs_err::remove_file(&file), |it| fs_err::write(&file, it))?;
        }
        let result = work();
        originals.into_iter().try_for_each(|(bytes, file)| fs_err::write(file, bytes))?;
        Ok(result)
    }
}

/// A project, installed without its fixes and with them.
pub(super) struct Trees<'a> {
    pub(super) untouched: &'a Path,
    pub(super) fixed: &'a Path,
}

impl Trees<'_> {
    /// Faults for the moves in `report`, of packages that have one copy and that `require` loads.
    pub(super) fn faults(&self, report: &Value) -> Result<Vec<Fault>> {
        let list = |name: &str| report[name].as_array().context("lockmend reported no moves");
        let (moves, fixed, old) = (list("moves")?, list("fixed")?, scripts(self.untouched));
        // The files that a fix of one package alone leaves as they are.
        let mut users = scripts(self.fixed);
        users.retain(|path, text| old.get(path) == Some(text) && !is_test(path));
        let mut all = Vec::new();
        for moved in moves {
            let (Some(package), Some(to)) = (moved["package"].as_str(), moved["to"].as_str())
            else {
                continue;
            };
            let nested = format!("/node_modules/{package}/");
            if fixed.iter().any(|it| it["package"] == package)
                && moves.iter().filter(|it| it["package"] == package).count() == 1
                && !old.keys().chain(users.keys()).any(|it| it.to_string_lossy().contains(&nested))
            {
                all.extend(self.faults_of(package, to, &old, &users)?);
            }
        }
        all.sort_by_cached_key(|it| shuffled(&format!("{} {:?}", it.package, it.kind)));
        let mut chosen = Vec::new();
        for (kind, quota) in QUOTAS {
            chosen.extend(all.extract_if(.., |it| it.kind == kind).take(quota));
        }
        Ok(chosen)
    }

    /// At most one of each kind.
    fn faults_of(
        &self,
        package: &str,
        version: &str,
        old: &Scripts,
        users: &Scripts,
    ) -> Result<Vec<Fault>> {
        let inside = Path::new("node_modules").join(package);
        let folder = fs_err::canonicalize(self.fixed.join(&inside)).unwrap_or_default();
        let own = |file: &str| Some(Path::new(file).strip_prefix(&folder).ok()?.to_owned());
        let found = |specifier: &str| own(&self.node(&format!("require.resolve('{specifier}')"))?);
        let loaded =
            self.node(&format!("require('{package}'), Object.keys(require.cache).join('\\n')"));
        let (Some(loaded), Some(main)) = (loaded, found(package)) else { return Ok(Vec::new()) };
        let text = |path: &Path| fs_err::read_to_string(folder.join(path));
        let fault = |kind, what, path: &Path, text| {
            let (package, version) = (package.to_owned(), version.to_owned());
            Fault { kind, package, version, what, files: BTreeMap::from([(path.to_owned(), text)]) }
        };
        let ending_in = |code: &str| text(&main).map(|it| Some(format!("{it}\n;{code}")));

        let ending = UNLOADABLE[shuffled(package) % UNLOADABLE.len()];
        let mut faults =
            vec![fault(Kind::Load, format!("ends in `{ending}`"), &main, ending_in(ending)?)];
        let (exports, subpaths) =
            taken(package, users.iter().filter(|it| !it.0.starts_with(&inside)))?;
        for name in exports {
            let has = || self.node(&format!("'{name}' in require('{package}')"));
            let without = ending_in(&format!("delete module.exports.{name};"))?;
            let lost = fault(Kind::Export, format!("loses `{name}`"), &main, without);
            if has().as_deref() == Some("true")
                && lost.with_it_in(self.fixed, has)?.as_deref() == Some("false")
            {
                faults.push(lost);
                break;
            }
        }
        let subpath = subpaths.iter().find_map(|it| Some((it, found(it)?)));
        faults.extend(
            subpath.map(|(it, file)| fault(Kind::Subpath, format!("loses {it}"), &file, None)),
        );

        let mut before = Functions::default();
        for (path, text) in old.iter().filter(|(path, _)| path.starts_with(&inside)) {
            before.add(&path.to_string_lossy(), text);
        }
        let mut changed = Vec::new();
        for path in loaded.lines().filter_map(own).filter(|it| !it.starts_with("node_modules")) {
            let (_, count) = throwing(&text(&path)?, &before, usize::MAX);
            changed.extend((0..count).map(|nth| (path.clone(), nth)));
        }
        if let Some((path, nth)) =
            shuffled(package).checked_rem(changed.len()).map(|at| &changed[at])
        {
            let what = format!("throws in one of {} changed functions", changed.len());
            faults.push(fault(Kind::Function, what, path, throwing(&text(path)?, &before, *nth).0));
        }
        Ok(faults)
    }

    /// The value of `expression` in the fixed tree, unless it throws.
    fn node(&self, expression: &str) -> Option<String> {
        let script = format!("require('fs').writeSync(1, String(({expression}))); process.exit()");
        let output =
            Command::new("node").args(["-e", &script]).current_dir(self.fixed).output().ok()?;
        String::from_utf8(output.stdout).ok().filter(|_| output.status.success())
    }
}

type Scripts = BTreeMap<PathBuf, String>;

fn scripts(tree: &Path) -> Scripts {
    let is_script = |path: &Path| path.extension().is_some_and(|it| it == "js" || it == "cjs");
    let files = WalkDir::new(tree).into_iter().flatten().filter(|it| is_script(it.path()));
    let read = |file: walkdir::DirEntry| {
        Some((
            file.path().strip_prefix(tree).ok()?.to_owned(),
            fs_err::read_to_string(file.path()).ok()?,
        ))
    };
    files.filter_map(read).collect()
}

fn is_test(path: &Path) -> bool {
    ["test", "example", "bench", "spec"].iter().any(|it| path.to_string_lossy().contains(it))
}

/// The functions that `users` call on `package`, and the subpaths that they require.
fn taken<'a>(
    package: &str,
    users: impl Iterator<Item = (&'a PathBuf, &'a String)>,
) -> Result<(BTreeSet<String>, BTreeSet<String>)> {
    let name = regex::escape(package);
    let import = Regex::new(&format!(
        r#"(?m)^(?:var|let|const) (\w+) = require\(['"]({name}(/[^'"]+)?)['"]\);?$"#
    ))?;
    let (mut exports, mut subpaths) = (BTreeSet::new(), BTreeSet::new());
    for (_, text) in users {
        for found in import.captures_iter(text) {
            if found.get(3).is_some() {
                subpaths.extend((!found[2].ends_with("package.json")).then(|| found[2].to_owned()));
            } else {
                let call = Regex::new(&format!(r"(?m)^[^/*\n]*[ (]{}\.(\w+)\(", &found[1]))?;
                exports.extend(call.captures_iter(text).map(|it| it[1].to_owned()));
            }
        }
    }
    Ok((exports, subpaths))
}

/// `text` with a throw in its `nth` changed function, and how many of those it has.
fn throwing(text: &str, before: &Functions, nth: usize) -> (Option<String>, usize) {
    let count = Cell::new(0);
    let faulty = instrument("file.js", text, &[before], |mark| {
        let is_it = mark == Mark::Changed && count.replace(count.get() + 1) == nth;
        if is_it { THROW.to_owned() } else { String::new() }
    });
    (faulty, count.get())
}

/// A number that looks random, and is the same in every run.
fn shuffled(text: &str) -> usize {
    Sha256::digest(text).iter().take(4).fold(0, |number, &byte| number << 8 | usize::from(byte))
}
