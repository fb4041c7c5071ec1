//! Has the package manager write a change, and judges the result by the first two gates.
//!
//! No project code runs here, so nothing but the manager can add to a patch.

use model::{FindingKey, Move};
use npm_graph::{Blueprint, Project};
use npm_planner::{
    Draft, Rescan, check_addresses, check_formatting, check_lockfile, draft, rescan,
};
use npm_tools::{LockError, Locker};
use report::{Phase, Sighting};
use worktree::{Changes, RelativePath};

use super::Workbench;
use crate::excerpt::excerpt;
use crate::progress::Work;
use crate::sightings::sightings;
use crate::snapshot::SnapshotFiles;
use crate::{Activity, Error, Locking, Trial};

/// Files that gain no finding, and differ from the snapshot only as the moves explain.
pub(crate) struct Locked {
    pub(crate) changes: Changes,
    pub(crate) moves: Vec<Move>,
    pub(crate) fixed: Vec<Sighting>,
    pub(crate) remaining: Vec<(FindingKey, Sighting)>,
}

/// Why the manager's result cannot be used.
#[derive(Debug, Clone)]
pub(crate) struct Refused {
    pub(crate) detail: String,
    pub(crate) excerpt: Option<String>,
}

impl Refused {
    pub(crate) fn because(detail: impl std::fmt::Display) -> Self {
        Self { detail: vocab::plain_line(&detail.to_string()), excerpt: None }
    }
}

impl Workbench {
    /// The outer error is the surroundings' fault, and the inner one is the change's.
    pub(crate) async fn lock(
        &self,
        work: &Work,
        trial: Trial,
    ) -> Result<Result<Locked, Refused>, Error> {
        self.tell(Activity::Locking(trial));
        let Draft { blueprint, moves } = self.ask(|world| draft(world, &work.fixes)).await?;
        let changes = match self.write(&blueprint, &work.prune).await? {
            Ok(changes) => changes,
            Err(refused) => return Ok(Err(refused)),
        };
        let after = match self.read_back(&changes) {
            Ok(after) => after,
            Err(refused) => return Ok(Err(refused)),
        };

        let before = &self.project;
        let Rescan { fixed, remaining, gained } =
            self.ask(|world| rescan(&before.graph, &after.graph, world.advisories)).await?;
        if let Some(finding) = gained.first() {
            let FindingKey { package, advisory } = &finding.key;
            return Ok(Err(Refused::because(format_args!("it locked {package} with {advisory}"))));
        }
        let mut violations = self.ask(|world| check_lockfile(world, &blueprint, &after)).await?;
        let registry = self.registry().await?;
        let configured = |name: &_| registry.url_of(name).as_str();
        violations.extend(check_addresses(&before.graph, &after.graph, configured));
        if let Some(violation) = violations.first() {
            return Ok(Err(Refused::because(violation)));
        }

        let advisories = &self.library.lock().await.advisories;
        let (mut old, new) = (sightings(before, advisories), sightings(&after, advisories));
        old.retain(|seen| fixed.iter().any(|finding| finding.key == seen.finding.key));
        let remaining = remaining.into_iter().map(|(key, now)| {
            let seen = new.iter().find(|seen| seen.finding.key == now.key);
            (key, seen.expect("both read the same graph and advisories").clone())
        });
        Ok(Ok(Locked { changes, moves, fixed: old, remaining: remaining.collect() }))
    }

    async fn write(
        &self,
        blueprint: &Blueprint,
        prune: &[String],
    ) -> Result<Result<Changes, Refused>, Error> {
        let (manager, registry) = (self.manager().await?, self.registry().await?);
        let copy = self.copy(&Changes::default())?;
        let overrides = self.project.overrides.iter().filter(|it| prune.contains(&it.selector));
        let locking = Locking {
            locker: Locker { manager, registry, before: &self.project },
            copy: &copy.path,
            blueprint,
            prune: overrides.cloned().collect(),
        };
        let written = self.parts.transform.write(locking);
        let paths = match self.stopwatch.time(Phase::Locking, written).await {
            Ok(paths) => paths,
            Err(LockError::Fault(fault)) => return Err(fault.into()),
            Err(LockError::Refused(refusal)) => {
                if let Some(log) = refusal.log() {
                    self.tell(Activity::Ran { command: self.project.manager().as_str(), log });
                }
                let excerpt = refusal.log().map(excerpt);
                return Ok(Err(Refused { excerpt, ..Refused::because(refusal) }));
            }
        };
        let paths: Result<Vec<_>, _> = paths.iter().map(RelativePath::new).collect();
        Ok(Ok(self.snapshot.changes_in(&copy.path, &paths.map_err(worktree::Error::from)?)?))
    }

    /// Reads the project from the patch itself, so that what is judged is what is delivered.
    fn read_back(&self, changes: &Changes) -> Result<Project, Refused> {
        let patched = self.snapshot.with(changes).map_err(Refused::because)?;
        for (path, after) in changes.iter().filter(|(path, _)| self.is_edited_in_place(path)) {
            let forms = self.snapshot.read(path).zip(after);
            if let Some(violation) = forms.and_then(|(old, new)| check_formatting(old, new)) {
                return Err(Refused::because(format_args!("{path}: {violation}")));
            }
        }
        npm_graph::read(&SnapshotFiles(&patched), Some(self.project.manager()))
            .map_err(Refused::because)
    }

    /// Other files in a patch, such as Yarn's loader and cache, are generated whole.
    fn is_edited_in_place(&self, path: &RelativePath) -> bool {
        let path = path.as_path();
        path.ends_with(self.project.lockfile) || path.ends_with("package.json")
    }
}
