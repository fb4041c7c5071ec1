//! Runs the checks on one form of the project, in a fresh copy.

mod observing;
mod services;

use std::path::Path;
use std::time::SystemTime;

use model::{Gate, GateOutcome, GateStatus, Move, TestCounts, Traced};
use worktree::Changes;

use self::services::Services;
use crate::context::Context;
use crate::excerpt::excerpt;
use crate::gates::{CHECKS, Probe, ProbeResult};
use crate::record::Unlisted;
use crate::stored::Failure;
use crate::{
    Activity, Check, Download, Error, Inspected, Inspection, Phase, Plugin, Project, Ran, Trial,
};

/// What a log calls a plugin's inspection.
const INSPECTION: &str = "lockmend's load check";

pub(crate) struct Checker<'a, P: Plugin> {
    pub(crate) context: &'a Context<P>,
    pub(crate) trial: Trial,
    /// The moves of the change that is checked.
    pub(crate) moves: &'a [Move],
    /// Those that may be traced.
    pub(crate) traced: Vec<Move>,
}

impl<P: Plugin> Checker<'_, P> {
    pub(crate) async fn run(&self, changes: &Changes, probe: &Probe) -> Result<ProbeResult, Error> {
        let copy = self.context.copy_for_checks(changes)?;
        let tried = self.run_in(&copy.path, changes, probe).await;
        // Removing an installed tree is a cost of having installed it.
        self.context.session.time(Phase::Installing, async { drop(copy) }).await;
        tried
    }

    async fn run_in(
        &self,
        copy: &Path,
        changes: &Changes,
        probe: &Probe,
    ) -> Result<ProbeResult, Error> {
        let Context { session, settings, .. } = self.context;
        let sandbox =
            &session.sandbox().grouped(services::group(session.config(), &settings.checks))?;
        let mut tried = ProbeResult::default();
        session.tell(Activity::Checking(Gate::Install, self.trial));
        let project = &self.context.read_with(changes)?;
        let mut download = self.download(copy, project, &mut tried).await?;
        if let Some(failure) = self.rescan(tried.unlisted.as_deref().unwrap_or_default()).await? {
            let (gate, status) = (Gate::Rescan, GateStatus::Failed);
            tried.gates.push(GateOutcome { gate, status, command: None });
            tried.failures.push(failure);
        }
        // A model is shown every test that fails.
        let until_failure = probe.until_failure && !session.repairs();
        let install = Check {
            gate: Gate::Install,
            copy,
            command: None,
            sandbox,
            until_failure,
            trial: self.trial,
        };
        let (mut services, mut inspected) = (Services::new(self, install), Inspected::default());
        for gate in CHECKS.into_iter().filter(|gate| *gate <= probe.last) {
            if tried.failures.iter().any(|it| !tried.is_excused(it.gate, &probe.tolerated)) {
                break;
            }
            let (start, mut ran) = (SystemTime::now(), Vec::from_iter(download.take()));
            let check = Check { gate, command: settings.checks.command(gate), ..install };
            if gate != Gate::Install {
                let checks = services.beside(self.check(check));
                ran.extend(session.time(Phase::Checking, checks).await??);
            } else if tried.download_error.is_none() {
                let job = Inspection { checker: self, install, project, changes };
                let rest = self.install(job, &mut services, &mut inspected);
                ran.extend(session.time(Phase::Installing, rest).await?);
            }
            self.observe(check, &ran, start, &mut tried).await?;
            if self.ends_at(&inspected) {
                break;
            }
        }
        self.note_breaks(&inspected.breaks, copy, &mut tried);
        let tests = tried.observed.get(&Gate::Test).map(|it| &it.tests);
        tried.showing.tests =
            tests.and_then(|it| TestCounts::new(it.passed.len(), it.failed.len()));
        tried.showing.evidence = self.evidence(&inspected, project);
        tried.showing.details = inspected.details;
        tried.is_traced = inspected.evidence.is_some() && !self.traced.is_empty();
        Ok(tried)
    }

    /// Whether a break makes the checks needless. A model is shown their failures, which say more.
    fn ends_at(&self, inspected: &Inspected) -> bool {
        !inspected.breaks.is_empty() && !self.context.session.repairs()
    }

    /// Fails the install check for `breaks`, if there are any.
    fn note_breaks(&self, breaks: &[String], copy: &Path, tried: &mut ProbeResult) {
        let Context { plugin, session, .. } = self.context;
        if breaks.is_empty() {
            return;
        }
        let mut log =
            self.context.mask(&plugin.mask(session, self.relative(&breaks.join("\n"), copy)));
        session.tell(Activity::Ran { command: INSPECTION, log: &log });
        log = excerpt(&format!("{log}\n[{INSPECTION} failed]"));
        // An install script that failed may be the cause.
        for failure in tried.failures.extract_if(.., |it| it.gate == Gate::Install) {
            log.extend(["\n", &failure.excerpt]);
        }
        tried.failures.push(Failure::new(Gate::Install, log));
        let installs = tried.gates.iter_mut().filter(|it| it.gate == Gate::Install);
        installs.for_each(|it| it.status = GateStatus::Failed);
        tried.is_broken = true;
    }

    fn evidence(&self, inspected: &Inspected, project: &P::Project) -> Vec<Traced> {
        let Some(evidence) = &inspected.evidence else { return Vec::new() };
        let releases: Vec<_> = self.moves.iter().map(Move::new_release).collect();
        let places = project.locate(&releases.iter().collect::<Vec<_>>());
        let moves = self.moves.iter().zip(places);
        moves.map(|(it, place)| Traced::new(it.clone(), evidence(it), place.dev)).collect()
    }

    /// A copy of the untouched project, installed as `install` says, unless its download fails.
    pub(crate) async fn untouched(&self, install: Check<'_>) -> Result<Option<&Path>, Error> {
        let Context { plugin, session, untouched, .. } = self.context;
        let installed = || async {
            let copy = self.context.copy_for_checks(&Changes::default())?;
            let download = plugin.download(session, &copy.path, session.project());
            if let Some(Download::Failed(..)) = download.await.map_err(Into::into)? {
                return Ok(None);
            }
            self.ask(Check { copy: &copy.path, ..install }).await?;
            Ok::<_, Error>(Some(copy))
        };
        Ok(untouched.get_or_try_init(installed).await?.as_ref().map(|copy| &*copy.path))
    }

    /// The install scripts, the plugin's inspection, the services and `setup`.
    async fn install(
        &self,
        job: Inspection<'_, P>,
        services: &mut Services<'_, P>,
        inspected: &mut Inspected,
    ) -> Result<Vec<Ran>, Error> {
        let Context { plugin, session, .. } = self.context;
        let check = job.install;
        let mut ran = self.ask(check).await?;
        if self.trial != Trial::Baseline {
            *inspected = plugin.inspect(session, job).await.map_err(Into::into)?;
        }
        if self.ends_at(inspected) {
            return Ok(ran);
        }
        services.start().await?;
        if let Some(setup) = self.context.settings.checks.setup() {
            ran.extend(services.beside(self.ask(Check { command: Some(setup), ..check })).await??);
            // A service that has stopped may have lacked what the setup made.
            services.start().await?;
        }
        ran.extend(services.take_stopped());
        Ok(ran)
    }

    /// The check's own command and, after the type check, `lint`.
    async fn check(&self, check: Check<'_>) -> Result<Vec<Ran>, Error> {
        let mut ran = if check.command == Some("") { Vec::new() } else { self.ask(check).await? };
        let lint = self.context.settings.checks.lint().filter(|_| check.gate == Gate::Typecheck);
        if lint.is_some() {
            ran.extend(self.ask(Check { command: lint, ..check }).await?);
        }
        Ok(ran)
    }

    async fn ask(&self, check: Check<'_>) -> Result<Vec<Ran>, Error> {
        let Context { plugin, session, .. } = self.context;
        let ran = plugin.check(session, check).await.map_err(Into::into)?;
        Ok(ran.into_iter().map(|ran| self.masked(ran)).collect())
    }

    /// Downloads into `copy`, and notes in `tried` why that failed or what only the disk shows.
    async fn download(
        &self,
        copy: &Path,
        project: &P::Project,
        tried: &mut ProbeResult,
    ) -> Result<Option<Ran>, Error> {
        let Context { plugin, session, .. } = self.context;
        let download = session.time(Phase::Installing, plugin.download(session, copy, project));
        let (ran, copies) = match download.await.map_err(Into::into)? {
            None => return Ok(None),
            Some(Download::Passed { ran, unlisted, unread }) => {
                tried.unread = unread;
                (ran, unlisted)
            }
            Some(Download::Failed(ran, cause)) => {
                tried.download_error = Some(self.context.mask(&cause));
                return Ok(Some(self.masked(ran)));
            }
        };
        let names = copies.iter().map(|(package, _)| package.name.clone()).collect();
        session.time(Phase::Fetching, session.look_up(names)).await?;
        let places = project.locate(&copies.iter().map(|(_, inside)| inside).collect::<Vec<_>>());
        let mut unlisted = Vec::new();
        for ((package, inside), mut place) in copies.into_iter().zip(places) {
            place.path.push(package.to_string());
            let findings = session.advisories().findings(&package).unwrap_or_default();
            let sight =
                |it| Unlisted { sighting: (it, place.clone()).into(), inside: inside.clone() };
            unlisted.extend(findings.into_iter().map(sight));
        }
        // Of several copies of one release, a report shows one that production uses.
        unlisted.sort_by_cached_key(|it| (it.sighting.urgency(), it.sighting.dev));
        unlisted.dedup_by(|a, b| a.sighting.key() == b.sighting.key());
        tried.unlisted = Some(unlisted);
        Ok(Some(self.masked(ran)))
    }

    /// Fails if a new release holds a flaw that the untouched project's installed tree does not.
    async fn rescan(&self, unlisted: &[Unlisted]) -> Result<Option<Failure>, Error> {
        let Context { session, unlisted_before, .. } = self.context;
        let locked = session.project().packages();
        let mut new: Vec<_> = unlisted.iter().filter(|it| !locked.contains(&it.inside)).collect();
        new.retain(|it| !session.ignores().admit(&it.sighting.finding));
        if new.is_empty() || self.trial == Trial::Baseline {
            return Ok(None);
        }
        let untouched = || async {
            let (copy, mut tried) = (session.copy()?, ProbeResult::default());
            self.download(&copy.path, session.project(), &mut tried).await?;
            Ok::<_, Error>(tried.unlisted.unwrap_or_default())
        };
        let before = unlisted_before.get_or_try_init(untouched).await?;
        new.retain(|it| {
            before.iter().all(|old| old.sighting.key().flaw() != it.sighting.key().flaw())
        });
        let lines = new.iter().map(|Unlisted { sighting, inside }| {
            format!(
                "{inside} installs {}, which has {}",
                sighting.key().package,
                sighting.key().advisory
            )
        });
        Ok((!new.is_empty())
            .then(|| Failure::new(Gate::Rescan, lines.collect::<Vec<_>>().join("\n"))))
    }

    /// Masks the log of `ran`, and shows it to the host.
    fn masked(&self, mut ran: Ran) -> Ran {
        ran.log = self.context.mask(&ran.log);
        self.context.session.tell(Activity::Ran { command: &ran.command, log: &ran.log });
        ran
    }
}
