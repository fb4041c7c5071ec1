//! Has the plugin write a change into a copy, and rescans the result.
//!
//! No project code runs here, so nothing but the plugin can add to a patch.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use model::{Finding, FindingKey, Gate, Move, PackageName, Rescan};
use worktree::{Changes, RelativePath, Snapshot};

use crate::context::Context;
use crate::excerpt::excerpt;
use crate::project::{names, sightings};
use crate::record::Work;
use crate::repairing::with_edits;
use crate::stored::{Failure, Sighting};
use crate::{Activity, Error, Fix, Permission, Phase, Plugin, Project, Trial};

/// A fresh copy of the project, and the change to make in it.
pub struct Writing<'a, P: Plugin> {
    context: &'a Context<P>,
    work: &'a Work<P::Fix>,
    copy: &'a Path,
}

/// Files that gain no unplanned finding. Only [`Writing::finish`] makes one, so no plugin can skip
/// the rescan.
pub struct Written<T> {
    project: T,
    pub(crate) changes: Changes,
    pub(crate) moves: Vec<Move>,
    pub(crate) fixed: Vec<Sighting>,
    pub(crate) remaining: Vec<(FindingKey, Sighting)>,
    pub(crate) gained: Vec<Finding>,
    pub(crate) local_overrides: BTreeSet<PackageName>,
}

/// Why a change cannot be written, or why what was written cannot be used.
#[derive(Debug, Clone)]
pub struct Refusal {
    pub(crate) detail: String,
    log: Option<String>,
}

impl<'a, P: Plugin> Writing<'a, P> {
    /// The copy's folder.
    pub fn copy(&self) -> &'a Path {
        self.copy
    }

    /// The files that the copy started with.
    pub fn snapshot(&self) -> &'a Snapshot {
        self.context.snapshot()
    }

    /// The fixes to make, in their plan's order. With none, the project must come out unchanged.
    pub fn fixes(&self) -> &'a [P::Fix] {
        &self.work.fixes
    }

    /// The selectors of the overrides to remove.
    pub fn pruned(&self) -> &'a [String] {
        &self.work.prune
    }

    /// Takes the `paths` that were changed, added or removed as the patch, and rescans it.
    #[expect(clippy::missing_panics_doc, reason = "it looks up every name before the rescan")]
    pub async fn finish(
        self,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        moves: Vec<Move>,
    ) -> Result<Result<Written<P::Project>, Refusal>, Error> {
        let (session, snapshot) = (&self.context.session, self.snapshot());
        let paths: Result<Vec<_>, _> = paths.into_iter().map(RelativePath::new).collect();
        let changes = snapshot.changes_in(self.copy, &paths.map_err(worktree::Error::from)?)?;
        // The project is read from the patch itself, so that what is judged is what is delivered.
        let after = match self.context.read_with(&changes) {
            Ok(after) => after,
            Err(error) => return Ok(Err(Refusal::because(root_cause(&error)))),
        };
        session.time(Phase::Fetching, session.look_up(names(&after))).await?;
        let (before, advisories) = (session.project(), &session.advisories());
        let successors = after.successors(before);
        let holds = &self.context.policy().steering.holds;
        if let Some((old, new)) = successors.iter().find(|(old, _)| holds.contains(&old.name)) {
            let version = &new.version;
            return Ok(Err(Refusal::because(format_args!(
                "it moved {old}, which is held, to {version}"
            ))));
        }
        let Rescan { fixed, remaining, gained } =
            model::rescan(&before.packages(), &after.packages(), successors, advisories)
                .expect("every locked name was looked up");
        if let Some(Finding { key, .. }) = gained.iter().find(|it| !self.admits(it)) {
            let FindingKey { package, advisory } = key;
            return Ok(Err(Refusal::because(format_args!("it locked {package} with {advisory}"))));
        }
        let (mut old, fixed) = (sightings(before, advisories), fixed.iter().map(|it| &it.key));
        let fixed: BTreeSet<_> = fixed.collect();
        old.retain(|seen| fixed.contains(seen.key()));
        let places =
            after.locate(&remaining.iter().map(|(_, it)| &it.key.package).collect::<Vec<_>>());
        let remaining =
            remaining.into_iter().zip(places).map(|((key, now), at)| (key, (now, at).into()));
        Ok(Ok(Written {
            remaining: remaining.collect(),
            project: after,
            changes,
            moves,
            fixed: old,
            gained,
            local_overrides: BTreeSet::new(),
        }))
    }

    /// Whether a tradeoff planned this flaw on this package, or the project ignores it. A later fix
    /// may have carried a planned flaw on to another version.
    fn admits(&self, gain: &Finding) -> bool {
        let is_it = |key: &FindingKey| key.flaw() == gain.key.flaw();
        let is_planned = self.work.fixes.iter().flat_map(Fix::gains).any(is_it);
        is_planned && !gain.malware && self.context.policy().allows(Permission::Tradeoff)
            || self.context.session.ignores().admit(gain)
    }
}

fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

impl<T> Written<T> {
    /// The project as the patch leaves it.
    pub fn project(&self) -> &T {
        &self.project
    }

    /// The patch.
    pub fn changes(&self) -> &Changes {
        &self.changes
    }

    /// Says that it overrides `packages` below one that the project publishes, whose users get no
    /// override.
    #[must_use]
    pub fn with_local_overrides(self, packages: BTreeSet<PackageName>) -> Self {
        Self { local_overrides: packages, ..self }
    }
}

impl Refusal {
    /// `detail` is one line.
    pub fn because(detail: impl fmt::Display) -> Self {
        Self { detail: vocab::plain_line(&detail.to_string()), log: None }
    }

    /// Adds what the package manager printed.
    #[must_use]
    pub fn with_log(self, log: &str) -> Self {
        Self { log: Some(log.to_owned()), ..self }
    }
}

impl From<Refusal> for Failure {
    fn from(Refusal { detail, log }: Refusal) -> Self {
        Self::new(Gate::Lockfile, log.map_or(detail, |log| excerpt(&log)))
    }
}

impl<P: Plugin> Context<P> {
    /// The outer error is the surroundings' fault, and the inner one is the change's.
    pub(crate) async fn write(
        &self,
        work: &Work<P::Fix>,
        trial: Trial,
    ) -> Result<Result<Written<P::Project>, Refusal>, Error> {
        self.session.tell(Activity::Locking(trial));
        let copy = self.session.copy()?;
        let job = Writing { context: self, work, copy: &copy.path };
        let written = self.plugin.write(&self.session, job).await.map_err(Into::into)?;
        let masked = |Refusal { detail, log }| {
            let log = log.map(|it| self.mask(&it));
            let manager = self.session.project().manager();
            if let Some(log) = &log {
                self.session.tell(Activity::Ran { command: manager.as_str(), log });
            }
            Refusal { detail: self.mask(&detail), log }
        };
        Ok(written
            .map(|written| with_edits(written, &work.edited, self.snapshot()))
            .map_err(masked))
    }
}
