//! Has Cargo carry out steps on a copy, and takes back what it moved further than they need.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use model::{Move, Obstacle, PackageId};
use remediation::Phase;

use crate::cargo::{Cargo, Home, cause};
use crate::error::{Error, Stop};
use crate::fix::{Fix, Step, moves};
use crate::index::{Catalog, Release};
use crate::lockfile::{self, Locked, Lockfile};
use crate::lowering::Lowering;
use crate::manifest::Manifest;
use crate::plugin::Session;
use crate::rules::Rules;
use crate::search::Graph;
use crate::vendor;
use crate::workspace::Workspace;

/// How many locked crates one step may unlock because they are too old for it.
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
    /// It takes index files that may be missing or stale. The lockfile is as it was.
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

    /// Makes `fixes` final in the copy, and gives the paths that changed and the moves.
    pub(crate) async fn write(mut self, fixes: &[Fix]) -> Result<(Vec<PathBuf>, Vec<Move>), Stop> {
        let project = self.session.project();
        let steps: Vec<_> = fixes.iter().flat_map(|it| it.steps.clone()).collect();
        let moves = self.apply(&steps).await?;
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
            for step in steps {
                self.take(step).await?;
            }
            self.lower(steps).await
        };
        session.time(Phase::Locking, locking).await?;
        match self.rules().violation(before, &self.lockfile, &self.catalog) {
            Some(obstacle) => Err(Stop::Blocked(obstacle)),
            None => Ok(moves(steps, before, &self.lockfile)),
        }
    }

    /// Learns the newest releases of the crate of `package`, which the untouched project locks.
    ///
    /// Cargo trusts its cached index for a crate that stays locked.
    pub(crate) async fn refresh(&mut self, package: &Locked) -> Result<(), Error> {
        self.reset()?;
        let args = ["update", "--dry-run", &self.spec(package)];
        self.session.time(Phase::Fetching, self.cargo.online(&args)).await?;
        let releases = self.cargo.index_folders().read(package);
        let unread = || Error::Unreachable(format!("its index has no entry for {}", package.id));
        self.catalog.insert(package, releases.ok_or_else(unread)?);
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

    fn reset(&mut self) -> Result<(), Error> {
        let project = self.session.project();
        for (now, original) in
            self.workspace.manifests.values().zip(project.workspace.manifests.values())
        {
            if now.text != original.text {
                self.save(&original.path, &original.text)?;
            }
        }
        (self.lockfile, self.workspace) = (project.lockfile.clone(), project.workspace.clone());
        self.save(lockfile::NAME, &self.lockfile.text)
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
        if step.edits_manifests && self.edit_manifests(step)? {
            self.update(&["update", "--workspace"], None).await?;
        }
        let Some((old, release)) = self.remainder(step) else { return Ok(()) };
        // Where a dependent is still in the way, the rescan says so.
        if self.graph().admits(old, release) {
            let (spec, version) = (self.spec(old), release.semver.to_string());
            let args = ["update", &spec, "--precise", &version];
            if self.move_offline(&args).await? != Offline::Moved {
                self.update(&args, Some(&step.from)).await?;
            }
        }
        Ok(())
    }

    /// The copy that `step` has yet to raise, with the release to raise it to.
    fn remainder(&self, step: &Step) -> Option<(&Locked, &Release)> {
        let mut copies = self.lockfile.releases();
        let old = copies.find(|it| it.is_in_line_of(&step.from) && it.id.version < step.to)?;
        // A line has room for one release, so a higher one that is locked already is the one.
        let rivals = self.lockfile.releases().filter(|it| it.is_in_line_of(&step.goal()));
        let to = rivals.map(|it| &it.id.version).chain([&step.to]).max()?;
        Some((old, self.catalog.releases(old).iter().find(|it| it.id.version == *to)?))
    }

    /// Raises the project's own requirements that exclude `step`, and says whether there were any.
    fn edit_manifests(&mut self, step: &Step) -> Result<bool, Error> {
        let Some((old, release)) = self.remainder(step) else { return Ok(false) };
        let declared =
            self.lockfile.dependents(old).flat_map(|it| self.workspace.declared(it, old));
        let mut by_folder = BTreeMap::<_, Vec<_>>::new();
        for it in declared.filter(|it| !it.dependency.admits(&release.semver)) {
            by_folder.entry(it.folder).or_default().extend(&it.dependency.requirement);
        }
        let mut edited = Vec::new();
        for (folder, requirements) in by_folder {
            let manifest = &self.workspace.manifests[folder];
            let text = manifest.raised(requirements, &release.semver);
            self.save(&manifest.path, &text)?;
            edited.push((folder.to_owned(), Manifest::parse(manifest.path.clone(), text)?));
        }
        let is_changed = !edited.is_empty();
        self.workspace.manifests.extend(edited);
        Ok(is_changed)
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

    /// Runs `cargo update`, which leaves locked every crate that `subject` did not depend on
    /// before. One that it now needs a later release of is unlocked first.
    async fn update(&mut self, args: &[&str], subject: Option<&PackageId>) -> Result<(), Stop> {
        let mut unlocked = BTreeSet::new();
        while let Err(stop) = self.cargo.lock(args).await {
            let Stop::Blocked(Obstacle::Refused { detail }) = &stop else { return Err(stop) };
            let name = detail.strip_prefix(CONFLICT).and_then(|it| it.split('`').next());
            let is_in_the_way = |it: &&Locked| {
                Some(it.id.name.as_str()) == name && subject.is_none_or(|id| !it.is_in_line_of(id))
            };
            let specs: Vec<_> =
                self.lockfile.releases().filter(is_in_the_way).map(|it| self.spec(it)).collect();
            if specs.is_empty()
                || !unlocked.insert(name.map(str::to_owned))
                || unlocked.len() > MOST_UNLOCKS
            {
                return Err(stop);
            }
            let unlock: Vec<_> =
                ["update"].into_iter().chain(specs.iter().map(String::as_str)).collect();
            self.cargo.lock(&unlock).await?;
            self.reload().await?;
        }
        Ok(self.reload().await?)
    }

    /// Cargo takes the newest release of whatever it must move, so each is lowered afterwards.
    async fn lower(&mut self, steps: &[Step]) -> Result<(), Stop> {
        let mut refused = Vec::new();
        for _ in 0..MOST_LOWERINGS {
            let (graph, rules, before) =
                (self.graph(), &self.rules(), &self.session.project().lockfile);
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
