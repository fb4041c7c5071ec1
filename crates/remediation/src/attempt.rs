//! Runs the probes that the [gates](crate::gates) ask for, each in a fresh copy.

use std::path::Path;
use std::slice;

use model::{Gate, GateOutcome, GateStatus, PackageId};
use sandbox::{Confinement, Ending, Network, Step};
use vocab::Digest;
use workflow::Run;
use worktree::Changes;

use crate::excerpt::excerpt;
use crate::gates::{CHECKS, Gates, Probe, Ruling, Subject, Tried};
use crate::record::{Lessons, Unlisted, Work};
use crate::stored::Failure;
use crate::workspace::Workspace;
use crate::{Activity, Error, Fix, Permission, Phase, Plugin, Project, Session, Trial, Verdict};

/// One of the project's checks, to be run.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Check<'a> {
    /// Which one. For [`Gate::Install`], it is whatever follows the download.
    pub gate: Gate,
    /// The copy to run it in.
    pub copy: &'a Path,
    /// The shell command that `lockmend.toml` gives it, in place of the project's own.
    pub command: Option<&'a str>,
    trial: Trial,
}

impl Check<'_> {
    /// Tells the host that the check begins. Call it once the project is known to have the check.
    pub fn announce<P: Plugin>(self, session: &Session<P>) {
        session.tell(Activity::Checking(self.gate, self.trial));
    }

    /// Runs [`command`](Self::command), if there is one, in `sh` and in the sandbox.
    pub async fn run_command<P: Plugin>(self, session: &Session<P>) -> Result<Option<Ran>, Error> {
        let Some(command) = self.command else { return Ok(None) };
        self.announce(session);
        let config = session.config();
        let is_online = config.policy.allows(Permission::Network) && !config.offline;
        let confinement = Confinement::default()
            .writable([self.copy])
            .hidden([&config.state_dir, session.root()])
            .network(if is_online { Network::On } else { Network::Off });
        let step = Step::new("/bin/sh", self.copy)
            .args(["-c", command])
            .envs(sandbox::allowlisted(&config.environment, &config.policy.pass_env))
            .time_limit(config.policy.step_time_limit);
        let outcome = session.sandbox().run(&step.confined(confinement)).await?;
        Ok(Some(Ran::new(command, outcome.ending, outcome.output)))
    }
}

/// A command that ran, and passed or failed by its own doing.
#[derive(Debug, Clone)]
pub struct Ran {
    command: String,
    ending: Ending,
    log: String,
}

impl Ran {
    /// `command` is as a person would type it, and `log` has the plugin's credentials masked.
    pub fn new(command: impl Into<String>, ending: Ending, log: impl Into<String>) -> Self {
        Self { command: command.into(), ending, log: log.into() }
    }
}

/// What a [download](Plugin::download) did.
#[derive(Debug)]
#[non_exhaustive]
pub enum Download {
    /// It passed. Each copy on disk that the lockfile omits comes with the release that holds it.
    Passed(Ran, Vec<(PackageId, PackageId)>),
    /// It failed, for this cause in one line.
    Failed(Ran, String),
}

/// A patch that awaits the project's checks.
pub struct Attempt<'a, P: Plugin> {
    pub(crate) workspace: &'a Workspace<P>,
    pub(crate) run: &'a Run,
    pub(crate) number: u32,
    pub(crate) work: &'a Work<P::Fix>,
    pub(crate) lessons: &'a Lessons<P::Fix>,
    pub(crate) changes: &'a Changes,
    /// The last approval. Permissions do not change between approvals.
    pub(crate) approval: Option<Digest>,
}

impl<P: Plugin> Attempt<'_, P> {
    /// Which of its run's attempts this is, from 1.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// Runs the checks. If one fails, it tries the untouched project and looks for culprits.
    pub async fn carry_out(self) -> Result<Verdict, Error> {
        let failed = self.lessons.ruled_out().failed;
        let repeats =
            (0..self.work.fixes.len()).filter(|&at| failed.contains(&self.work.fixes[at]));
        let mut gates = Gates {
            groups: self.by_suspicion(),
            repeats: repeats.collect(),
            excuses_baseline: self.workspace.policy().allows(Permission::FailingBaseline),
            ..Gates::default()
        };
        loop {
            match gates.next() {
                Ok(verdict) => return Ok(verdict),
                Err(probe) => {
                    let tried = self.recall_or_try(&probe).await?;
                    gates.record(probe, tried);
                }
            }
        }
    }

    /// Passes the patch with no check run. The report then names none as passed.
    pub fn pass(self) -> Verdict {
        Verdict {
            gates: Vec::new(),
            unlisted: None,
            ruling: Ruling::Passed { excused: Vec::new() },
        }
    }

    /// Fails `gate` with this `log`, and blames every fix.
    pub fn fail(self, gate: Gate, log: &str) -> Verdict {
        let failure = Failure::new(gate, excerpt(log));
        let culprits = (0..self.work.fixes.len()).map(|at| (at, failure.clone())).collect();
        let gates = vec![GateOutcome { gate, status: GateStatus::Failed, command: None }];
        Verdict { gates, unlisted: None, ruling: Ruling::Failed { failure, culprits } }
    }

    /// Compatible fixes come before breaking ones, so that no breaking one can get them blamed.
    /// Within each, a fix that is in doubt, or has a model's edits, comes last and alone.
    fn by_suspicion(&self) -> Vec<Vec<usize>> {
        let (mut compatible, mut breaking) = (vec![Vec::new()], vec![Vec::new()]);
        for (at, fix) in self.work.fixes.iter().enumerate() {
            let groups = if fix.is_breaking() { &mut breaking } else { &mut compatible };
            let is_edited = self.work.edited.iter().any(|it| it.is_for(slice::from_ref(fix)));
            if is_edited || self.lessons.casts_doubt_on(fix) {
                groups.push(vec![at]);
            } else {
                groups[0].push(at);
            }
        }
        [compatible, breaking].concat()
    }

    /// A failure is remembered for this attempt alone, so that the next can show it to be flaky. A
    /// pass of anything but the whole plan holds until the next approval.
    async fn recall_or_try(&self, probe: &Probe) -> Result<Tried, Error> {
        let Self { workspace, run, .. } = *self;
        let (work, trial) = match &probe.subject {
            Subject::Plan | Subject::PlanAgain => (self.work, Trial::Plan),
            Subject::Baseline => (&Work::none(), Trial::Baseline),
            Subject::Fixes(fixes) => (
                &self.work.part(fixes),
                Trial::Probe { fixes: fixes.len(), of: self.work.fixes.len() },
            ),
        };
        let question = serde_json::to_vec(&(self.approval, work, probe.last, &probe.tolerated));
        let question = Digest::of(&question.map_err(workflow::Error::Unstorable)?);
        let again = if probe.subject == Subject::PlanAgain { "/again" } else { "" };
        let for_attempt = format!("probe/{question}/{}{again}", run.head());
        let until_approval = (trial != Trial::Plan).then(|| format!("probe/{question}"));
        for memo in until_approval.iter().chain([&for_attempt]) {
            if let Some(tried) = run.recall(memo)? {
                return Ok(tried);
            }
        }
        let changes = match trial {
            Trial::Plan => Ok(self.changes.clone()),
            Trial::Baseline => Ok(Changes::default()),
            Trial::Probe { .. } => workspace.write(work, trial).await?.map(|it| it.changes),
        };
        let tried = match changes {
            Ok(changes) => Checker { workspace, trial }.run(&changes, probe).await?,
            Err(refusal) => Tried { failures: vec![refusal.into()], ..Tried::default() },
        };
        let memo = until_approval.filter(|_| tried.failures.is_empty()).unwrap_or(for_attempt);
        Ok(run.remember(&memo, &tried).await?)
    }
}

/// Runs the checks on one form of the project.
struct Checker<'a, P: Plugin> {
    workspace: &'a Workspace<P>,
    trial: Trial,
}

impl<P: Plugin> Checker<'_, P> {
    async fn run(&self, changes: &Changes, probe: &Probe) -> Result<Tried, Error> {
        let copy = self.workspace.copy(changes)?;
        let tried = self.run_in(&copy.path, changes, probe).await;
        // Removing an installed tree is a cost of having installed it.
        self.workspace.session.time(Phase::Installing, async { drop(copy) }).await;
        tried
    }

    async fn run_in(&self, copy: &Path, changes: &Changes, probe: &Probe) -> Result<Tried, Error> {
        let Workspace { plugin, session, settings, .. } = self.workspace;
        let mut tried = Tried::default();
        session.tell(Activity::Checking(Gate::Install, self.trial));
        let download = self.download(copy, changes, &mut tried).await?;
        if let Some(failure) = self.rescan(tried.unlisted.as_deref().unwrap_or_default()).await? {
            tried.gates.push(GateOutcome {
                gate: Gate::Rescan,
                status: GateStatus::Failed,
                command: None,
            });
            tried.failures.push(failure);
        }
        for gate in CHECKS.into_iter().filter(|gate| *gate <= probe.last) {
            if tried.failures.iter().any(|it| !tried.is_excused(it.gate, &probe.tolerated)) {
                break;
            }
            let command = settings.checks.command(gate);
            let (phase, download) = match gate {
                Gate::Install => (Phase::Installing, download.clone()),
                _ => (Phase::Checking, None),
            };
            let check = async {
                plugin
                    .check(session, Check { gate, copy, command, trial: self.trial })
                    .await
                    .map_err(Into::into)
            };
            let ran = if command == Some("") || tried.download_error.is_some() {
                None
            } else {
                session.time(phase, check).await?.map(|ran| self.told(ran))
            };
            // The install goes by the download's name, and fails with the last thing that ran.
            let command =
                download.iter().chain(&ran).map(|it| it.command.as_str()).chain(command).next();
            let command = command.map(str::to_owned);
            let status = match ran.or(download) {
                None => GateStatus::Absent,
                Some(ran) if ran.ending == Ending::Exited(0) => GateStatus::Passed,
                Some(ran) => {
                    tried.failures.push(self.failure(gate, &ran, copy));
                    GateStatus::Failed
                }
            };
            tried.gates.push(GateOutcome { gate, status, command });
        }
        Ok(tried)
    }

    /// Downloads into `copy`, and notes in `tried` why that failed or what only the disk shows.
    async fn download(
        &self,
        copy: &Path,
        changes: &Changes,
        tried: &mut Tried,
    ) -> Result<Option<Ran>, Error> {
        let Workspace { plugin, session, .. } = self.workspace;
        let project = self.workspace.read_with(changes)?;
        let download = session.time(Phase::Installing, plugin.download(session, copy, &project));
        let (ran, copies) = match download.await.map_err(Into::into)? {
            None => return Ok(None),
            Some(Download::Passed(ran, copies)) => (ran, copies),
            Some(Download::Failed(ran, cause)) => {
                tried.download_error = Some(self.workspace.mask(&cause));
                return Ok(Some(self.told(ran)));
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
        Ok(Some(self.told(ran)))
    }

    /// Fails if a new release holds a flaw that the untouched project's installed tree does not.
    async fn rescan(&self, unlisted: &[Unlisted]) -> Result<Option<Failure>, Error> {
        let Workspace { session, unlisted_before, .. } = self.workspace;
        let locked = session.project().packages();
        let mut new: Vec<_> = unlisted.iter().filter(|it| !locked.contains(&it.inside)).collect();
        if new.is_empty() || self.trial == Trial::Baseline {
            return Ok(None);
        }
        let untouched = || async {
            let (changes, mut tried) = (&Changes::default(), Tried::default());
            self.download(&self.workspace.copy(changes)?.path, changes, &mut tried).await?;
            Ok::<_, Error>(tried.unlisted.unwrap_or_default())
        };
        let before = unlisted_before.get_or_try_init(untouched).await?;
        let flaw = |it: &Unlisted| {
            (it.sighting.key().package.name.clone(), it.sighting.key().advisory.clone())
        };
        new.retain(|it| before.iter().all(|old| flaw(old) != flaw(it)));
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
    fn told(&self, mut ran: Ran) -> Ran {
        ran.log = self.workspace.mask(&ran.log);
        self.workspace.session.tell(Activity::Ran { command: &ran.command, log: &ran.log });
        ran
    }

    fn failure(&self, gate: Gate, Ran { command, ending, log }: &Ran, copy: &Path) -> Failure {
        // A reviewer knows the project's files by their own paths, not by the copy's.
        let mut log =
            format!("{}\n[`{command}` {ending}]", log.replace(&*copy.to_string_lossy(), "."));
        if let Ending::TimedOut(_) = ending {
            log.extend(["\n", report::Failure::TIMED_OUT]);
        }
        let lacked_network = !self.workspace.policy().allows(Permission::Network)
            && sandbox::looks_like_no_network(&log);
        Failure { lacked_network, ..Failure::new(gate, excerpt(&log)) }
    }
}
