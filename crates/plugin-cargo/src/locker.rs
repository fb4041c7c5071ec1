//! Has Cargo carry out steps on a copy, and takes back what it moved further than they need.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use model::{Move, Obstacle, PackageName};
use remediation::Phase;

use crate::cargo::{Cargo, Home, cause};
use crate::error::{Error, Stop};
use crate::fix::{Action, Fix, Step, moves};
use crate::graph::Graph;
use crate::index::{Catalog, Release};
use crate::lockfile::{self, Locked, Lockfile};
use crate::lowering::Lowering;
use crate::plugin::Session;
use crate::project::CargoProject;
use crate::requirements::{self, Open};
use crate::rules::Rules;
use crate::vendor;
use crate::workspace::Workspace;

/// How often one step may unlock crates that are too old for it.
const MOST_UNLOCKS: usize = 12;
/// How often releases are lowered for one set of steps.
const MOST_LOWERINGS: usize = 400;

/// How Cargo begins to say that two requirements on one crate clash.
const CONFLICT: &str = "failed to select a version for `";

/// What came of an update without the network.
#[derive(PartialEq)]
enum Offline {
    Moved,
    Conflict,
    /// Only an update with the network can tell. The lockfile is as it was.
    Undecided,
}

pub(crate) struct Locker<'a> {
    session: &'a Session,
    cargo: Cargo<'a>,
    pub(crate) catalog: Catalog,
    /// The copy as it now is.
    pub(crate) lockfile: Lockfile,
    workspace: Workspace,
}

impl<'a> Locker<'a> {
    /// Fails unless Cargo accepts the untouched lockfile as it is.
    pub(crate) async fn open(session: &'a Session, copy: &'a Path) -> Result<Self, Stop> {
        let (cargo, project) =
            (Cargo::open(session, copy, Home::Locking).await?, session.project());
        if let Some(member) = project.workspace.outside_member() {
            return Err(Stop::refused(format_args!(
                "the member {member} is outside the workspace's folder"
            )));
        }
        if cargo.has_foreign_vendor() {
            return Err(Stop::refused(
                "its crates are vendored outside the project, or by settings that are not its own",
            ));
        }
        let (lockfile, workspace) = (project.lockfile.clone(), project.workspace.clone());
        let mut locker = Self { session, cargo, catalog: Catalog::default(), lockfile, workspace };
        session.time(Phase::Fetching, locker.confirm()).await?;
        locker.reload().await?;
        Ok(locker)
    }

    pub(crate) fn rules(&self) -> Rules<'a> {
        let (session, installed) = (self.session, &self.cargo.toolchain.version);
        Rules {
            policy: &session.config().policy,
            advisories: session.advisories(),
            ignores: session.ignores(),
            rust: session
                .project()
                .workspace
                .rust_version()
                .map_or(installed, |it| it.min(installed)),
            now: session.date(),
        }
    }

    fn graph(&self) -> Graph<'_> {
        Graph { lockfile: &self.lockfile, workspace: &self.workspace, catalog: &self.catalog }
    }

    pub(crate) fn untouched(&self) -> Graph<'_> {
        let CargoProject { lockfile, workspace, .. } = self.session.project();
        Graph { lockfile, workspace, catalog: &self.catalog }
    }

    /// Makes `fixes` final in the copy, and gives the paths that changed and the moves.
    pub(crate) async fn write(mut self, fixes: &[Fix]) -> Result<(Vec<PathBuf>, Vec<Move>), Stop> {
        let project = self.session.project();
        let steps: Vec<_> = fixes.iter().flat_map(|it| it.steps.clone()).collect();
        let moves = self.apply(&steps).await?;
        self.save_manifests(&steps, Open::Kept)?;
        if self.lockfile.text != project.lockfile.text {
            self.save(lockfile::NAME, &self.lockfile.text_like(&project.lockfile)?)?;
            self.session.time(Phase::Locking, self.confirm()).await?;
        }
        let manifests = self.workspace.manifests.values().map(|it| &*it.path);
        let mut paths: Vec<_> = manifests.chain([lockfile::NAME]).map(PathBuf::from).collect();
        paths.extend(vendor::update(self.session, self.cargo.copy, &self.lockfile).await?);
        Ok((paths, moves))
    }

    /// Leaves the copy as the untouched project with `steps` made, and gives their moves.
    pub(crate) async fn apply(&mut self, steps: &[Step]) -> Result<Vec<Move>, Stop> {
        let (session, before) = (self.session, &self.session.project().lockfile);
        self.reset()?;
        let locking = async {
            let named = before.releases().filter(|it| steps.iter().any(|step| step.from == it.id));
            self.refresh(&named.cloned().collect::<Vec<_>>()).await?;
            // All at once, since crates that pin each other or share `links` cannot move in turn.
            self.save_manifests(steps, Open::Narrowed)?;
            if steps.iter().any(|it| it.action == Action::Require) {
                self.cargo.lock(&["update", "--workspace"]).await?;
                self.reload().await?;
                self.lower(steps).await?;
            }
            for step in steps {
                self.take(step).await?;
            }
            self.lower(steps).await
        };
        session.time(Phase::Locking, locking).await?;
        match self.rules().violation(steps, before, &self.lockfile, &self.catalog) {
            Some(obstacle) => Err(Stop::Blocked(obstacle)),
            None => Ok(moves(steps, before, &self.lockfile)),
        }
    }

    /// Learns which releases the crates of `packages` have now, and which are yanked.
    ///
    /// Cargo trusts its cached index for a crate that stays locked. `packages` must be in the
    /// current lockfile.
    pub(crate) async fn refresh(&mut self, packages: &[Locked]) -> Result<(), Error> {
        let is_stale = |it: &&Locked| it.registry().is_some() && !self.catalog.is_fresh(it);
        let stale: Vec<_> = packages.iter().filter(is_stale).collect();
        if stale.is_empty() {
            return Ok(());
        }
        let specs: Vec<_> = stale.iter().map(|it| self.spec(it)).collect();
        let args: Vec<_> =
            ["update", "--dry-run"].into_iter().chain(specs.iter().map(String::as_str)).collect();
        self.session.time(Phase::Fetching, self.cargo.online(&args)).await?;
        for package in stale {
            let releases = self.cargo.index_folders().read(package);
            let unread =
                || Error::Unreachable(format!("its index has no entry for {}", package.id));
            self.catalog.insert(package, releases.ok_or_else(unread)?);
            self.catalog.mark_fresh(package);
        }
        Ok(())
    }

    async fn confirm(&self) -> Result<(), Stop> {
        match self.cargo.lock(&["update", "--workspace", "--locked"]).await {
            Err(Stop::Blocked(Obstacle::Refused { detail }))
                if detail.contains("--locked was passed") =>
            {
                Err(Stop::refused("Cargo.lock does not match the manifests"))
            }
            other => other,
        }
    }

    /// Makes the copy the untouched project again.
    pub(crate) fn reset(&mut self) -> Result<(), Error> {
        self.save_manifests(&[], Open::Kept)?;
        self.lockfile = self.session.project().lockfile.clone();
        self.save(lockfile::NAME, &self.lockfile.text)
    }

    fn save_manifests(&mut self, steps: &[Step], open: Open) -> Result<(), Error> {
        let edited = requirements::edited(self.untouched(), steps, open)?;
        for (now, new) in self.workspace.manifests.values().zip(edited.manifests.values()) {
            if now.text != new.text {
                self.save(&new.path, &new.text)?;
            }
        }
        self.workspace = edited;
        Ok(())
    }

    fn save(&self, path: &str, text: &str) -> Result<(), Error> {
        Ok(fs_err::write(self.cargo.copy.join(path), text)?)
    }

    fn written(&self) -> Result<Lockfile, Error> {
        Lockfile::parse(fs_err::read_to_string(self.cargo.copy.join(lockfile::NAME))?)
    }

    /// Reads what Cargo wrote, and the releases and advisories of whatever is new in it.
    async fn reload(&mut self) -> Result<(), Error> {
        self.lockfile = self.written()?;
        let folders = self.cargo.index_folders();
        for package in self.lockfile.releases() {
            if self.catalog.release(package).is_none() {
                self.catalog.insert(package, folders.read(package).unwrap_or_default());
            }
        }
        let names = self.lockfile.releases().map(|it| it.id.name.clone()).collect();
        Ok(self.session.time(Phase::Fetching, self.session.look_up(names)).await?)
    }

    async fn take(&mut self, step: &Step) -> Result<(), Stop> {
        let mut unlocked = BTreeSet::new();
        while let Some((old, release)) = self.remainder(step) {
            let args = ["update", &self.spec(old), "--precise", &release.semver.to_string()];
            if self.move_offline(&args).await? == Offline::Moved {
                break;
            }
            match self.cargo.lock(&args).await {
                Ok(()) => return Ok(self.reload().await?),
                Err(refusal) => self.unlock(refusal, step, &mut unlocked).await?,
            }
        }
        Ok(())
    }

    /// The package that `step` has yet to raise, with the release to raise it to.
    ///
    /// There is none while a dependent is in the way, and the rescan then says so.
    fn remainder(&self, step: &Step) -> Option<(&Locked, &Release)> {
        let (goal, before) = (step.goal(), &self.session.project().lockfile);
        let is_subject = |package: &Locked| match step.action {
            Action::Lock | Action::Require => package.is_in_line_of(&step.from),
            Action::Follow => {
                package.is_in_line_of(&goal)
                    && (self.lockfile.successors(before).into_iter())
                        .any(|(old, new)| old.id == step.from && new == package)
            }
        };
        let old = self.lockfile.releases().find(|it| it.id.version < step.to && is_subject(it))?;
        // Cargo locks one release for each line, so a higher one that is locked there wins.
        let rivals = self.lockfile.releases().filter(|it| it.is_in_line_of(&goal));
        let to = rivals.map(|it| &it.id.version).chain([&step.to]).max()?;
        let release = self.catalog.releases(old).iter().find(|it| it.id.version == *to)?;
        self.graph().admits(old, release).then_some((old, release))
    }

    /// Updates the crate that Cargo's `refusal` of `step` names, or gives the refusal back.
    ///
    /// If the new `h2` needs a later `bytes`, Cargo keeps the `bytes` that others use, and fails.
    /// So `bytes` is updated: first alone, and then with whatever pins it.
    async fn unlock(
        &mut self,
        refusal: Stop,
        step: &Step,
        tried: &mut BTreeSet<BTreeSet<PackageName>>,
    ) -> Result<(), Stop> {
        let Stop::Blocked(Obstacle::Refused { detail }) = &refusal else { return Err(refusal) };
        let name = detail.strip_prefix(CONFLICT).and_then(|it| it.split('`').next());
        let is_contested =
            |it: &&Locked| Some(it.id.name.as_str()) == name && !it.is_in_line_of(&step.from);
        let contested: Vec<_> = self.lockfile.releases().filter(is_contested).cloned().collect();
        if contested.is_empty() || tried.len() >= MOST_UNLOCKS {
            return Err(refusal);
        }
        self.refresh(&contested).await?;
        let graph = self.graph();
        let groups = [contested.iter().collect(), graph.with_holders(&contested)];
        let names = |group: &[&Locked]| group.iter().map(|it| it.id.name.clone()).collect();
        let Some(group) = groups.iter().find(|it| tried.insert(names(it))) else {
            let obstacle = contested.iter().find_map(|package| {
                let holder = graph.holders(package).find(|it| !it.is_in_line_of(&step.from))?;
                Some(graph.unmovable(holder, package))
            });
            return Err(obstacle.map_or(refusal, Stop::Blocked));
        };
        let specs: Vec<_> = group.iter().map(|it| self.spec(it)).collect();
        let args: Vec<_> = ["update"].into_iter().chain(specs.iter().map(String::as_str)).collect();
        self.cargo.lock(&args).await?;
        Ok(self.reload().await?)
    }

    /// Makes a `--precise` update without the network, unless that brings in any other release.
    ///
    /// Online, Cargo asks again for the index file of every locked crate, each time.
    async fn move_offline(&mut self, args: &[&str]) -> Result<Offline, Error> {
        let outcome = self.cargo.resolve(args, true).await?;
        if !outcome.succeeded() {
            let is_conflict = cause(&outcome.output).starts_with(CONFLICT);
            return Ok(if is_conflict { Offline::Conflict } else { Offline::Undecided });
        }
        let written = self.written()?;
        if written.beyond(&self.lockfile).count() > 1 {
            self.save(lockfile::NAME, &self.lockfile.text)?;
            return Ok(Offline::Undecided);
        }
        self.lockfile = written;
        Ok(Offline::Moved)
    }

    /// Cargo takes the newest release of whatever it must move, so each is lowered afterwards.
    async fn lower(&mut self, steps: &[Step]) -> Result<(), Stop> {
        let before = &self.session.project().lockfile;
        // A lower release may have been yanked since its index file was cached.
        let moved = (self.lockfile.beyond(before))
            .filter(|new| before.releases().any(|it| it.id.name == new.id.name));
        self.refresh(&moved.cloned().collect::<Vec<_>>()).await?;
        let mut refused = Vec::new();
        for _ in 0..MOST_LOWERINGS {
            let (graph, rules) = (self.graph(), &self.rules());
            let lowering = Lowering { graph, rules, before, steps, refused: &refused };
            let Some((package, release)) = lowering.next() else { break };
            let (args, id) = (
                ["update", &self.spec(package), "--precise", &release.semver.to_string()],
                release.id.clone(),
            );
            match self.move_offline(&args).await? {
                Offline::Moved => {}
                Offline::Undecided if self.cargo.online(&args).await?.succeeded() => {
                    self.reload().await?;
                }
                Offline::Undecided | Offline::Conflict => refused.push(id),
            }
        }
        Ok(())
    }

    /// The argument that names `package` to Cargo.
    fn spec(&self, package: &Locked) -> String {
        let is_twin = |it: &Locked| it.id == package.id && it != package;
        let source = package.source.as_ref().filter(|_| self.lockfile.packages.iter().any(is_twin));
        let source = source.map(|it| format!("{it}#")).unwrap_or_default();
        format!("--package={source}{}@{}", package.id.name, package.semver)
    }
}
