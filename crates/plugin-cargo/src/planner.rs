//! Chooses fixes: the search proposes steps, Cargo tries them, and a rescan says what they clear.
//!
//! Each fix is tried on the untouched project, so that it stands without the others.

use std::collections::{BTreeMap, BTreeSet};

use model::{AdvisoryId, Finding, FindingKey, Obstacle, Offer, PackageId, Rescan, Strategy};
use remediation::{Activity, Plan, RuledOut};
use report::text::obstacle_sentence;

use crate::error::{Error, Stop};
use crate::fix::{Fix, Step, merged};
use crate::locker::Locker;
use crate::lockfile::Locked;
use crate::plugin::Session;
use crate::search::{Impasse, Pick, Question, Search};

type Flaws = BTreeSet<AdvisoryId>;

/// A proposal that Cargo has carried out.
#[derive(Clone)]
struct Trial {
    /// It has all that it clears, targets or not.
    fix: Fix,
    versions_changed: usize,
}

struct Planner<'a> {
    session: &'a Session,
    locker: Locker<'a>,
    ruled_out: &'a RuledOut<Fix>,
    /// What came of each proposal, since several findings often lead to one.
    trials: Vec<(Vec<Step>, Result<Trial, Obstacle>)>,
    /// The targets that no fix or offer is for yet.
    open: BTreeSet<FindingKey>,
    fixes: Vec<Fix>,
    offers: Vec<Offer>,
    obstacles: BTreeMap<FindingKey, Obstacle>,
}

pub(crate) async fn plan(
    session: &Session,
    targets: &BTreeSet<FindingKey>,
    ruled_out: &RuledOut<Fix>,
) -> Result<Plan<Fix>, Error> {
    let blocked = |obstacle: Obstacle| {
        Plan::new(Vec::new(), targets.iter().map(|it| (it.clone(), obstacle.clone())).collect())
    };
    if targets.is_empty() {
        return Ok(Plan::new(Vec::new(), Vec::new()));
    }
    let copy = session.copy()?;
    let locker = match Stop::blocked(Locker::open(session, copy.path()).await)? {
        Ok(locker) => locker,
        Err(obstacle) => return Ok(blocked(obstacle)),
    };
    let (trials, fixes, offers, obstacles) = Default::default();
    let mut planner = Planner {
        session,
        locker,
        ruled_out,
        trials,
        open: targets.clone(),
        fixes,
        offers,
        obstacles,
    };
    // The cheapest fixes go first, so that no finding pays for the failure of a costlier one.
    for limit in [Strategy::Relock, Strategy::Bump, Strategy::Major] {
        for package in session.project().lockfile.releases() {
            planner.clear(package, limit).await?;
        }
    }
    Ok(planner.finish())
}

impl Planner<'_> {
    fn open_flaws(&self, package: &PackageId) -> Flaws {
        self.open.iter().filter(|it| it.package == *package).map(|it| it.advisory.clone()).collect()
    }

    /// Looks for one fix of all the open findings on `package`, and then for one of each.
    async fn clear(&mut self, package: &Locked, limit: Strategy) -> Result<(), Error> {
        let all = self.open_flaws(&package.id);
        let each = all.iter().filter(|_| all.len() > 1).map(|it| Flaws::from([it.clone()]));
        for flaws in [all.clone()].into_iter().chain(each) {
            if flaws.is_disjoint(&self.open_flaws(&package.id)) {
                continue;
            }
            let question =
                Question { package, flaws: &flaws, limit, pick: Pick::Lowest, raises_pins: false };
            match Stop::blocked(self.find_fix(question).await)? {
                Ok(trial) => self.accept(trial),
                Err(obstacle) if flaws.len() == 1 => {
                    let key = |advisory| FindingKey { package: package.id.clone(), advisory };
                    for flaw in flaws {
                        self.note(key(flaw), obstacle.clone());
                    }
                }
                Err(_) => {}
            }
        }
        Ok(())
    }

    /// Keeps the first reason, unless a costlier strategy may know better: when that reason is a
    /// dependent in the way, or that there is no fix.
    fn note(&mut self, key: FindingKey, obstacle: Obstacle) {
        let is_final = |known: &Obstacle| match known {
            Obstacle::Unmovable { .. } => {
                known.held_at().is_some() || known.needed_toolchain().is_some()
            }
            other => *other != Obstacle::NoFix,
        };
        if !self.obstacles.get(&key).is_some_and(is_final) {
            self.obstacles.insert(key, obstacle);
        }
    }

    /// The first proposal that works and is not ruled out. If there is none, one that failed a
    /// check is given again, since the failure may have been chance.
    async fn find_fix(&mut self, question: Question<'_>) -> Result<Trial, Stop> {
        let RuledOut { refused, failed, .. } = self.ruled_out;
        let (mut repeat, mut first_obstacle) = (None, None);
        for pick in Pick::ALL {
            let steps = self.propose(Question { pick, ..question }).await;
            let steps = match Stop::blocked(steps)? {
                Err(obstacle) if pick == Pick::Lowest => return Err(Stop::Blocked(obstacle)),
                Ok(steps) if refused.iter().all(|it| it.steps != steps) => steps,
                _ => continue,
            };
            let has_failed = failed.iter().any(|it| it.steps == steps);
            match self.trial(steps).await?.and_then(|it| it.clearing(question)) {
                Ok(trial) if has_failed => repeat = repeat.or(Some(trial)),
                Ok(trial) => return Ok(trial),
                Err(obstacle) => {
                    // The next release may undo a need for a newer Rust. Later ones seldom do.
                    let needs_rust = obstacle.needed_toolchain().is_some();
                    first_obstacle.get_or_insert(obstacle);
                    if needs_rust && pick != Pick::Lowest {
                        break;
                    }
                }
            }
        }
        repeat.ok_or(Stop::Blocked(first_obstacle.unwrap_or(Obstacle::NoFix)))
    }

    /// The project's pins on other crates are raised only where Cargo refuses to do without.
    async fn propose(&mut self, question: Question<'_>) -> Result<Vec<Step>, Stop> {
        let steps = self.search(question).await?;
        match self.trial(steps.clone()).await? {
            Err(Obstacle::Unmovable { .. } | Obstacle::Refused { .. }) => {
                self.search(Question { raises_pins: true, ..question }).await
            }
            _ => Ok(steps),
        }
    }

    async fn search(&mut self, question: Question<'_>) -> Result<Vec<Step>, Stop> {
        loop {
            match Search::run(self.locker.untouched(), &self.locker.rules(), question) {
                Ok(steps) => return Ok(steps),
                Err(Impasse::Blocked(obstacle)) => return Err(Stop::Blocked(obstacle)),
                Err(Impasse::Stale(package)) => {
                    self.locker.reset()?;
                    self.locker.refresh(&[*package]).await?;
                }
            }
        }
    }

    async fn trial(&mut self, steps: Vec<Step>) -> Result<Result<Trial, Obstacle>, Error> {
        if let Some((_, known)) = self.trials.iter().find(|(it, _)| *it == steps) {
            return Ok(known.clone());
        }
        let result = Stop::blocked(self.try_steps(steps.clone()).await)?;
        if let Err(obstacle) = &result {
            let goals: Vec<_> = steps.iter().map(|it| it.goal().to_string()).collect();
            let (command, log) =
                (format!("cargo update, for {}", goals.join(", ")), obstacle_sentence(obstacle));
            self.session.tell(Activity::Ran { command: &command, log: &log });
        }
        self.trials.push((steps, result.clone()));
        Ok(result)
    }

    async fn try_steps(&mut self, steps: Vec<Step>) -> Result<Trial, Stop> {
        let moves = self.locker.apply(&steps).await?;
        let (before, after) = (&self.session.project().lockfile, &self.locker.lockfile);
        let successors = after.successors(before).into_iter().map(|(old, new)| (&old.id, &new.id));
        let Rescan { fixed, gained, .. } =
            model::rescan(&before.ids(), &after.ids(), successors, &self.session.advisories())
                .expect("the locker looks up every name");
        if let Some(gain) = gained.into_iter().find(|it| !self.session.ignores().admit(it)) {
            return Err(Stop::Blocked(self.obstacle_of(gain.key.package)));
        }
        let clears = fixed.into_iter().map(|it| it.key).collect();
        let brings = after.beyond(before).map(|it| it.id.name.clone()).collect();
        let versions_changed = before.beyond(after).chain(after.beyond(before)).count();
        Ok(Trial { fix: Fix { steps, clears, moves, brings }, versions_changed })
    }

    /// Why a trial brought in the `flawed` release: a rule against its fix, if there is one.
    fn obstacle_of(&self, flawed: PackageId) -> Obstacle {
        let (Locker { lockfile, catalog, .. }, rules) = (&self.locker, self.locker.rules());
        let objection = lockfile.releases().find(|it| it.id == flawed).and_then(|locked| {
            let mut later = catalog
                .releases(locked)
                .iter()
                .filter(|it| it.semver > locked.semver && !it.is_yanked);
            rules.objection(
                later.find(|it| locked.is_in_line_of(&it.id) && rules.flaws(&it.id).is_empty())?,
            )
        });
        objection.unwrap_or(Obstacle::WouldAddFinding { package: flawed })
    }

    /// Plans a fix, or offers it if it takes a breaking upgrade that is not allowed.
    fn accept(&mut self, Trial { mut fix, versions_changed }: Trial) {
        fix.clears.retain(|it| self.open.contains(it));
        self.open.retain(|it| !fix.clears.contains(it));
        let rules = self.locker.rules();
        let is_barred =
            |it: &&Step| it.strategy == Strategy::Major && !rules.allows_major(&it.from.name);
        let Some(Step { from, to, .. }) = fix.steps.iter().find(is_barred) else {
            self.obstacles.retain(|key, _| !fix.clears.contains(key));
            return self.fixes.push(fix);
        };
        let obstacle = Obstacle::NeedsMajor { package: from.clone(), to: to.clone() };
        self.obstacles.extend(fix.clears.iter().map(|key| (key.clone(), obstacle.clone())));
        let mut offer = Offer::default();
        (offer.clears, offer.moves, offer.versions_changed) =
            (fix.clears, fix.moves, versions_changed);
        self.offers.push(offer);
    }

    fn finish(self) -> Plan<Fix> {
        let mut plan = Plan::new(self.fixes, self.obstacles.into_iter().collect());
        (plan.moves, plan.offers) = (merged(plan.moves), self.offers);
        plan
    }
}

impl Trial {
    /// Itself, if it does what `question` asks.
    fn clearing(self, Question { package, flaws, .. }: Question<'_>) -> Result<Self, Obstacle> {
        let key =
            |flaw: &AdvisoryId| FindingKey { package: package.id.clone(), advisory: flaw.clone() };
        if flaws.iter().all(|flaw| self.fix.clears.contains(&key(flaw))) {
            return Ok(self);
        }
        Err(Obstacle::Refused {
            detail: format!("it kept a flawed release of {}", package.id.name),
        })
    }
}

/// Who asks for `package`, and whether that excludes every release without its `findings`.
pub(crate) async fn requests(
    session: &Session,
    package: &PackageId,
    findings: &[Finding],
) -> Result<Vec<report::Request>, Error> {
    let (project, copy) = (session.project(), session.copy()?);
    // The plan for its findings says why a project cannot be locked.
    let Ok(locker) = Stop::blocked(Locker::open(session, copy.path()).await)? else {
        return Ok(Vec::new());
    };
    let (graph, rules) = (locker.untouched(), locker.rules());
    let flaws = findings.iter().map(|it| it.key.advisory.clone()).collect();
    let mut requests = Vec::new();
    for locked in project.lockfile.releases().filter(|it| it.id == *package) {
        let newer = graph
            .catalog
            .releases(locked)
            .iter()
            .filter(|it| it.semver > locked.semver && !it.is_yanked);
        let safe: Vec<_> =
            newer.filter(|it| !findings.is_empty() && !rules.has_flaw(&it.id, &flaws)).collect();
        requests.extend(project.lockfile.dependents(locked).map(|dependent| {
            let requirement = graph.requirement(dependent, locked);
            let blocks = !safe.is_empty() && !safe.iter().any(|it| requirement.matches(&it.semver));
            report::Request {
                path: project.path_to(dependent),
                spec: requirement.to_string(),
                blocks,
            }
        }));
    }
    Ok(requests)
}
