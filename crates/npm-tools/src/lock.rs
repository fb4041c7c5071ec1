//! Makes a project's manifests and lockfile say what a [`Blueprint`] says.
//!
//! No manager has a command that moves one copy to one version. So lockmend writes a lockfile with
//! the planned versions itself, the seed, and runs the manager to check and complete it. What
//! the manager changed for reasons of its own is then put back.

mod approvals;
mod bun;
mod diff;
mod document;
mod error;
mod installed;
mod lockfiles;
mod manifests;
mod npm;
mod overrides;
mod pnpm;
mod published;
mod ranges;
mod seed;
mod tree;
mod yarn;

use std::collections::BTreeSet;
use std::path::Path;

use futures::{StreamExt, TryStreamExt, stream};
use npm_graph::{Blueprint, Format, Override, Project};

use self::diff::LockDiff;
pub use self::error::{LockError, Refusal};
use self::installed::Installed;
use self::lockfiles::Lockfile;
use self::manifests::{MANIFEST, Manifests, PNPM_WORKSPACE, YARNRC, manifest_of};
use self::pnpm::Holds;
use self::published::Releases;
use self::seed::Inputs;
use crate::{Error, Invocation, PackageManager, Ran, Registry, files};

const MANIFESTS_AT_ONCE: usize = 16;
/// How often the manager may run for one change. Nearly always once is enough.
const MAX_RUNS: usize = 4;

/// Writes changes into copies of one project.
///
/// Each operation takes a fresh copy of `before`, and returns the paths in it that it changed,
/// added or removed. The manager has the last word, so read the copy again to see what it says.
#[derive(Clone, Copy)]
pub struct Locker<'a> {
    /// The project's manager.
    pub manager: &'a PackageManager,
    /// Its registries.
    pub registry: &'a Registry,
    /// The project as it is.
    pub before: &'a Project,
}

/// A lockfile, and the text that the manager is given for it.
struct Seeded<'a> {
    lockfile: &'a Lockfile<'a>,
    inputs: Inputs<'a>,
    text: String,
}

impl Locker<'_> {
    /// Makes `copy` lock the graph of `blueprint`, with its ranges and its overrides.
    pub async fn write(
        self,
        copy: &Path,
        blueprint: &Blueprint,
    ) -> Result<BTreeSet<String>, LockError> {
        self.apply(copy, LockDiff { before: self.before, blueprint, pruned: &[] }).await
    }

    /// Removes some of the project's overrides from `copy`, and keeps every locked version.
    ///
    /// Where one was still needed, the manager moves the packages that it held.
    pub async fn prune(
        self,
        copy: &Path,
        overrides: &[Override],
    ) -> Result<BTreeSet<String>, LockError> {
        let graph = self.before.graph.clone();
        let blueprint = &Blueprint { graph, ranges: Vec::new(), overrides: Vec::new() };
        self.apply(copy, LockDiff { before: self.before, blueprint, pruned: overrides }).await
    }

    async fn apply(self, copy: &Path, diff: LockDiff<'_>) -> Result<BTreeSet<String>, LockError> {
        let found = self.manifests(copy)?;
        let mut manifests = found.clone();
        let extended = npm::keep_extended(diff, &found.read(MANIFEST)?);
        let diff = LockDiff { blueprint: extended.as_ref().unwrap_or(diff.blueprint), ..diff };
        let raised = ranges::raise(&mut manifests, self.before.format, &diff.blueprint.ranges)?;
        let overrides =
            overrides::write(&mut manifests, diff, &raised, self.manager.version().major())?;
        let lockfiles = Lockfile::all(self, copy, diff).await?;
        let arrivals: Releases = lockfiles.iter().flat_map(|it| it.releases.clone()).collect();
        let installed = Installed::in_copy(self.manager, copy, &arrivals)?;
        installed::check_no_modules(self.before, copy, &arrivals)?;
        approvals::check(&manifests, diff, &arrivals)?;
        pnpm::exempt_young(self, &mut manifests, &arrivals).await?;
        let mut seeds = Vec::new();
        for lockfile in &lockfiles {
            let inputs = Inputs {
                diff: lockfile.diff(),
                original: &lockfile.original,
                manifests: &manifests,
                raised: &raised,
                overrides: &overrides,
                releases: &lockfile.releases,
            };
            seeds.push(Seeded { lockfile, text: inputs.seed()?, inputs });
        }
        let peers = self.manager.peer_flag(self.before, copy).await?;
        let invocation = installed.invocation(Invocation::lock()).args(peers);
        let holds = self.complete(copy, diff, &seeds, &invocation).await?;

        let mut paths = BTreeSet::new();
        for Seeded { lockfile, inputs, text } in &seeds {
            let result = inputs.tidy(text, &lockfile.read(copy)?, &holds)?;
            if self.manager.sources.gains_path_secret(&lockfile.original, &result) {
                let reason = "a new entry's address would hold the token in your registry's path";
                return Err(Refusal::malformed(&lockfile.path, reason).into());
            }
            paths.extend(lockfile.save(copy, &result)?.then(|| lockfile.path.clone()));
            paths.extend(installed.changes(&arrivals, &result)?);
        }
        // This ends the holds. Berry also prints manifests again in its own style.
        save_all(copy, &manifests)?;
        let edited = manifests.0.iter().filter(|(file, text)| found.0.get(*file) != Some(text));
        paths.extend(edited.map(|(file, _)| file.clone()));
        Ok(paths)
    }

    /// Runs the manager on `seeds`, and again if it strays from the plan where it can be held to it.
    async fn complete(
        self,
        copy: &Path,
        diff: LockDiff<'_>,
        seeds: &[Seeded<'_>],
        invocation: &Invocation,
    ) -> Result<Holds, LockError> {
        let mut holds = Holds::foreseen(diff);
        for run in 1..=MAX_RUNS {
            for Seeded { lockfile, inputs, text } in seeds {
                let (inputs, major) = (Inputs { diff, ..*inputs }, self.manager.version().major());
                let (manifests, text) = holds.impose(&inputs, text, major)?;
                save_all(copy, &manifests)?;
                lockfile.seed(copy, &text)?;
            }
            let outcome = self.manager.invoke(copy, invocation).await;
            let may_retry = run < MAX_RUNS;
            let has_failed = !outcome.as_ref().is_ok_and(Ran::passed);
            if may_retry && has_failed && holds.add_unserved(diff, self.registry).await {
                continue;
            }
            let ran = outcome?;
            // bun passes when it has thrown the lockfile away.
            if !ran.passed() || ran.log().contains("Ignoring lockfile") {
                return Err(Refusal::Manager(ran).into());
            }
            if !may_retry || !holds.add_strays(diff, copy) {
                break;
            }
        }
        Ok(holds)
    }

    /// The files that hold ranges and overrides.
    fn manifests(self, copy: &Path) -> Result<Manifests, LockError> {
        let settings = match self.before.format {
            Format::Pnpm(..) => Some(PNPM_WORKSPACE.to_owned()),
            Format::YarnBerry(_) => Some(YARNRC.to_owned()),
            _ => None,
        };
        let files = self.before.workspaces.keys().map(|folder| manifest_of(folder)).chain(settings);
        let texts = files.map(|file| read(copy, &file).map(|text| (file, text)));
        Ok(Manifests(texts.collect::<Result<_, _>>()?))
    }

    async fn releases(self, diff: LockDiff<'_>) -> Result<Releases, Error> {
        let fetches: Vec<_> =
            (diff.arrivals().cloned())
                .map(|package| async move {
                    self.registry.manifest(&package).await.map(|it| (package, it))
                })
                .collect();
        let mut releases = stream::iter(fetches).buffered(MANIFESTS_AT_ONCE).try_collect().await?;
        published::keep_hosts(&mut releases, &self.before.graph, |name| self.registry.url_of(name));
        Ok(releases)
    }
}

/// A file of the copy, which must not be a link: what is written there would land elsewhere.
fn read(copy: &Path, file: &str) -> Result<Option<String>, LockError> {
    let path = copy.join(file);
    let Some(bytes) = files::read_bounded(&path, npm_graph::MAX_FILE_BYTES)? else {
        return Ok(None);
    };
    if !fs_err::canonicalize(&path)?.starts_with(fs_err::canonicalize(copy)?) {
        return Err(Refusal::malformed(file, "it is a link that leads out of the project").into());
    }
    Ok(Some(String::from_utf8(bytes).map_err(|error| Refusal::malformed(file, error))?))
}

fn save_all(copy: &Path, manifests: &Manifests) -> Result<(), LockError> {
    for (file, text) in &manifests.0 {
        match text {
            _ if read(copy, file)? == *text => {}
            Some(text) => fs_err::write(copy.join(file), text)?,
            None => files::remove(&copy.join(file))?,
        }
    }
    Ok(())
}
