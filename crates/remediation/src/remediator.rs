//! The loop as a host uses it: starting runs on any folder, and continuing them.

mod capture;
mod clean;
mod delivery;
mod discovery;
mod ranking;
mod records;
mod scan;
mod since;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use advisories::Lookup;
use model::{AdvisorySet, PackageName};
use vocab::{Digest, RunId};
use workflow::{Blob, Engine, NewRun, ResumeInput, Run, RunView, resume_or_reject};
use worktree::Snapshot;

pub use self::clean::Cleaned;
pub use self::ranking::Ranking;
use self::records::StoredRun;
pub use self::scan::Scanned;
use crate::activity::Watcher;
use crate::copies::Originals;
use crate::options::{Goal, Options};
use crate::project::display_name;
use crate::registered::RunInputs;
use crate::repairing::RepairOptions;
use crate::session::SessionInputs;
use crate::settings::SettingsFiles;
use crate::{
    Activity, CheckSettings, Config, Delivery, Error, Files, Permission, Project, Registered,
    Selection, Unchecked, dotenv,
};

type Printer = Arc<dyn Fn(&[u8]) -> io::Result<()> + Send + Sync>;

/// Scans and fixes the projects of its plugins, and keeps their runs. It is cheap to clone.
///
/// Dropping one of its futures ends every child process, and leaves the run ready to resume.
#[derive(Clone)]
pub struct Remediator {
    config: Arc<Config>,
    plugins: Arc<[Registered]>,
    engine: Engine,
    watcher: Option<Watcher>,
    printer: Option<Printer>,
    /// Where the project is on this machine, if not where its run began.
    relocated: Option<PathBuf>,
}

/// What to fix, and where the result goes.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FixRequest {
    /// The project's folder, or one inside it.
    pub folder: PathBuf,
    /// The findings to target.
    pub selection: Selection,
    /// Whether to pause once there is a plan.
    pub dry_run: bool,
    /// Where the changes that pass go.
    pub delivery: Delivery,
    /// Whether to go on with the latest run of an equal request, and deliver its result again. A
    /// new run starts all the same if the project or its findings have changed since.
    pub reuse: bool,
    /// Any text to find a new run by, and the id to give it. An id that exists is busy, so machines
    /// that race for one job start one run.
    pub job: Option<(String, RunId)>,
    /// All the [projects](Remediator::projects) that are worked on together with this one. They
    /// share a branch, and none of them is named as not checked.
    pub together: Vec<PathBuf>,
    /// The projects to name as not checked, where [`Remediator::requests`] has found them already.
    left_out: Option<Vec<Unchecked>>,
}

impl FixRequest {
    /// Every finding of the project that `folder` is in, delivered to its working tree.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        let (selection, dry_run, delivery, reuse, job, together, left_out) = Default::default();
        Self { folder: folder.into(), selection, dry_run, delivery, reuse, job, together, left_out }
    }
}

/// What came of a [`FixRequest`].
#[derive(Debug, Clone)]
pub enum Fixed {
    /// No finding was targeted, so no run was started.
    Nothing(Box<report::Scan>),
    /// A run came to rest, and what passed was delivered.
    Run(Box<report::Report>),
}

impl Remediator {
    /// Keeps its runs in `engine`. Of plugins that find the same project, the first one has it.
    pub fn new(
        config: Config,
        engine: Engine,
        plugins: impl IntoIterator<Item = Registered>,
    ) -> Result<Self, Error> {
        let (config, plugins) =
            (Arc::new(config.with_absolute_paths()?), plugins.into_iter().collect());
        Ok(Self { config, plugins, engine, watcher: None, printer: None, relocated: None })
    }

    /// The same, telling `watcher` what runs are doing.
    #[must_use]
    pub fn watched_by(&self, watcher: impl Fn(Activity<'_>) + Send + Sync + 'static) -> Self {
        Self { watcher: Some(Arc::new(watcher)), ..self.clone() }
    }

    /// The same, handing `printer` the diff of each run whose delivery is [`Delivery::Print`].
    #[must_use]
    pub fn printing_with(
        &self,
        printer: impl Fn(&[u8]) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { printer: Some(Arc::new(printer)), ..self.clone() }
    }

    /// The same, for projects that the user has not seen: see [`Policy::is_clone`](crate::Policy).
    #[must_use]
    pub fn for_clones(&self) -> Self {
        let mut remediator = self.clone();
        Arc::make_mut(&mut remediator.config).policy.is_clone = true;
        remediator
    }

    /// The same, for runs in which only these `packages` may take a breaking upgrade.
    #[must_use]
    pub fn with_only_majors(&self, packages: BTreeSet<PackageName>) -> Self {
        let mut remediator = self.clone();
        let policy = &mut Arc::make_mut(&mut remediator.config).policy;
        policy.allow.remove(&Permission::Major);
        (policy.steering.majors, policy.ignores_project_majors) = (packages, true);
        remediator
    }

    /// The same, for continuing a run whose project is in `folder` on this machine.
    ///
    /// The run still works on its snapshot. The folder gives it the registries and their
    /// credentials, and takes its delivery.
    pub fn relocated(&self, folder: &Path) -> Result<Self, Error> {
        Ok(Self { relocated: Some(self.root_of(folder)?), ..self.clone() })
    }

    /// Its settings, in which every path is absolute.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Where its runs are kept.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Clears as many of the selected findings as the gates allow.
    pub async fn fix(&self, request: &FixRequest) -> Result<Fixed, Error> {
        if let Some(run) = self.reuse(request).await? {
            return Ok(Fixed::Run(Box::new(run)));
        }
        let scanned = self.scan_for(request.clone(), false).await?.with_every_name()?;
        self.start(scanned.with_every_package_of(&self.config.policy.steering)?).await
    }

    /// Like [`fix`](Self::fix), for a project that has just been [scanned](Self::narrow).
    pub async fn fix_scanned(&self, scanned: Scanned) -> Result<Fixed, Error> {
        if scanned.has_lost_every_name() {
            return Ok(Fixed::Nothing(Box::new(scanned.scan)));
        }
        match self.reuse(&scanned.request).await? {
            Some(run) => Ok(Fixed::Run(Box::new(run))),
            None => self.start(scanned).await,
        }
    }

    async fn start(&self, scanned: Scanned) -> Result<Fixed, Error> {
        let Scanned { request, plugin, root, project, lookup, scan, .. } = scanned;
        if scan.findings.is_empty() {
            return Ok(Fixed::Nothing(Box::new(scan)));
        }
        let new = self.new_run(
            &plugin,
            &root,
            &*project,
            Goal::Fix(request.selection.clone()),
            &request,
        )?;
        drop(project);
        let new = match &request.job {
            Some((job, id)) => new.case(job).id(*id),
            None => new.case(self.case_of(&root, &request)?),
        };
        let run = Box::pin(self.drive_from(self.engine.create(new).await?, Some(lookup))).await?;
        Ok(Fixed::Run(Box::new(self.conclude(&run, false).await?)))
    }

    /// Creates the run of `request` for `case`, before any scan, so that it fails if it has no target.
    pub async fn create(
        &self,
        request: &FixRequest,
        case: &str,
        id: Option<RunId>,
    ) -> Result<Run, Error> {
        let manager = request.selection.manager.as_ref();
        let plugin = self.plugins_with(manager)?[0];
        let project = plugin.operations.read(Files::on_disk(&request.folder), manager)?;
        let goal = Goal::Fix(request.selection.clone());
        let new = self.new_run(plugin, &request.folder, &*project, goal, request)?;
        Ok(self.engine.create(id.into_iter().fold(new, NewRun::id).case(case)).await?)
    }

    /// Removes all [unneeded overrides](Self::unneeded_overrides) through the gates, or none.
    ///
    /// If there are none, no run is started. Of the selection, only the manager counts.
    pub async fn prune(&self, request: &FixRequest) -> Result<Option<report::Report>, Error> {
        let manager = request.selection.manager.as_ref();
        if self.unneeded_overrides(&request.folder, manager).await?.is_empty() {
            return Ok(None);
        }
        let (plugin, root) = self.detect(&request.folder, manager)?;
        let project = plugin.operations.read(Files::on_disk(&root), manager)?;
        let new = self.new_run(plugin, &root, &*project, Goal::Prune, request)?;
        self.finish(self.engine.create(new).await?).await.map(Some)
    }

    /// Verifies a run and continues it. One that is finished or paused gives its result again.
    pub async fn resume(&self, run: RunId) -> Result<report::Report, Error> {
        self.finish(self.engine.open(run).await?).await
    }

    /// Answers the review that a run awaits and, if that is an approval, continues the run.
    pub async fn answer(&self, run: RunId, input: ResumeInput) -> Result<report::Report, Error> {
        let mut run = self.engine.open(run).await?;
        self.plugin_of(&run)?;
        let date = input.date.unwrap_or_else(|| self.config.now());
        resume_or_reject(&mut run, input.at(date)).await?;
        self.finish(run).await
    }

    async fn finish(&self, run: Run) -> Result<report::Report, Error> {
        self.conclude(&self.drive(run).await?, false).await
    }

    /// Drives `run` until it is at rest. It is not [delivered](Self::conclude) yet.
    pub async fn drive(&self, run: Run) -> Result<Run, Error> {
        Box::pin(self.drive_from(run, None)).await
    }

    async fn drive_from(&self, run: Run, first_scan: Option<Lookup>) -> Result<Run, Error> {
        let StoredRun { plugin, options, history, record } = self.read_run(&run).await?;
        if run.state().kind().is_at_rest() {
            return Ok(run);
        }
        self.watcher.iter().for_each(|watcher| watcher(Activity::Driving(run.id())));
        let root = self.relocated.as_ref().unwrap_or(&options.root).clone();
        let (policy, date) = options.terms(history.iter().filter_map(workflow::Entry::approval));
        let mut config = Config { policy, date: Some(date), ..Config::clone(&self.config) };
        config.offline |= options.offline;
        // Runs of earlier releases do not record it.
        let is_in_clones =
            fs_err::canonicalize(self.clones_dir()).is_ok_and(|it| root.starts_with(it));
        config.policy.is_clone |= self.config.policy.is_clone || is_in_clones;
        // Neither `--env` nor a variable in the project's settings can then pass the key on.
        if let Some(model) = options.repair.as_ref().and_then(RepairOptions::model) {
            config.model_key = model.key_in(&config.environment);
            config.environment.remove(model.api().key_variable());
        }
        let known = match record.scope.advisories {
            Some(blob) => serde_json::from_slice(run.blob(blob).await?.bytes())
                .map_err(|source| workflow::Error::Unreadable { run: run.id(), source })?,
            None => AdvisorySet::default(),
        };
        let snapshot = snapshot_of(&run, &options).await?.unfiltered(&root, dotenv::is_dotenv)?;
        let source = scan::advisories(plugin, &config, &options.advisories, &root, || {
            plugin.operations.read(Files::in_snapshot(&root, &snapshot), Some(&options.manager))
        })?;
        let sandbox = config.sandbox()?;
        let mut settings = options.settings.parse(plugin.ecosystem, date)?;
        if options.has_foreign_checks {
            settings.checks = CheckSettings::default();
        }
        settings.steer(&mut config.policy);
        let mut surroundings = None;
        if let Some((blob, folder)) = options.surroundings.zip(snapshot.folder_in_repository()) {
            let top = root.ancestors().nth(folder.iter().count()).unwrap_or(&root);
            let stored = Snapshot::from_blob(run.blob(blob).await?.bytes())?;
            surroundings = Some(stored.unfiltered(top, dotenv::is_dotenv)?);
        }
        let watcher = self.watcher.clone();
        let (ignores, repairs) = (settings.ignores.clone(), options.repair.is_some());
        let site = SessionInputs {
            config,
            root,
            originals: Originals { snapshot, surroundings },
            scratch: run.scratch()?,
            sandbox,
            watcher,
            source,
            known,
            ignores,
            repairs,
        };
        let inputs = RunInputs { manager: options.manager, settings, first_scan };
        plugin.operations.drive(site, inputs, run).await
    }

    /// Takes the snapshot, and refuses now whatever is sure to stop the run later.
    fn new_run(
        &self,
        plugin: &Registered,
        root: &Path,
        project: &dyn Project,
        goal: Goal,
        request: &FixRequest,
    ) -> Result<NewRun, Error> {
        let config = &self.config;
        let (date, repair) = (config.now(), config.repair_options());
        repair.iter().try_for_each(|repair| repair.check(config))?;
        let Originals { snapshot, surroundings } =
            self.capture(root, project, &request.delivery)?;
        let manager = project.manager();
        // A scan may have taken a project that is not fit to fix.
        plugin.operations.read(Files::in_snapshot(root, &snapshot), Some(&manager))?;
        let settings = SettingsFiles::read(root)?;
        settings.parse(plugin.ecosystem, date)?;
        let mut delivery = request.delivery.clone();
        if let Delivery::File(path) = &mut delivery {
            *path = std::path::absolute(&*path)?;
            fs_err::read_dir(path.parent().unwrap_or(path))?;
            if path.is_dir() {
                let problem = format!("{} is a folder, and a patch is a file", path.display());
                return Err(io::Error::new(io::ErrorKind::IsADirectory, problem).into());
            }
        }
        let surroundings = surroundings.map(|it| Blob::new(it.to_blob()));
        let top =
            root.ancestors().nth(snapshot.folder_in_repository().map_or(0, |it| it.iter().count()));
        let siblings = self.siblings(plugin, root, request).into_iter();
        let siblings =
            siblings.filter_map(|it| Some(it.strip_prefix(top?).ok()?.to_owned())).collect();
        let snapshot = Blob::new(snapshot.to_blob());
        let options = Options {
            root: root.to_owned(),
            name: display_name(project, root),
            manager,
            lockfile: project.lockfile().to_owned(),
            install_command: project.install_command().to_owned(),
            snapshot: snapshot.digest(),
            surroundings: surroundings.as_ref().map(Blob::digest),
            siblings,
            left_out: self.left_out(plugin, root, request),
            settings,
            has_foreign_checks: self.is_second(plugin, root),
            advisories: config.advisory_source(),
            offline: config.offline,
            goal,
            dry_run: request.dry_run,
            delivery,
            policy: config.policy.clone(),
            date,
            repair,
        };
        Ok(surroundings
            .into_iter()
            .fold(plugin.operations.new_run(&options)?.attach(snapshot), NewRun::attach))
    }

    /// What the runs of equal requests are indexed by.
    fn case_of(&self, root: &Path, request: &FixRequest) -> Result<String, Error> {
        let config = &self.config;
        let asked = (root.as_os_str(), &request.selection, request.dry_run, &request.delivery);
        let terms =
            (&config.policy, config.advisory_source(), config.offline, config.repair_options());
        let json = serde_json::to_vec(&(asked, terms)).map_err(workflow::Error::Unstorable)?;
        Ok(format!("fix-{}", Digest::of(&json).to_hex()))
    }

    /// The result of the latest run of an equal request, if that is wanted and is still true.
    async fn reuse(&self, request: &FixRequest) -> Result<Option<report::Report>, Error> {
        if !request.reuse || request.job.is_some() {
            return Ok(None);
        }
        let manager = request.selection.manager.as_ref();
        let (plugin, root) = &self.detect(&request.folder, manager)?;
        let Some(run) = self.engine.open_case(&self.case_of(root, request)?).await? else {
            return Ok(None);
        };
        let is_in_tree = request.delivery == Delivery::WorkingTree;
        if is_in_tree && run.state().kind().is_at_rest() {
            // A tree that was left half written is neither the snapshot nor the result. If
            // something else is in the way, the comparison below or the next delivery finds it.
            let _ = self.conclude(&run, false).await;
        }
        let stored = self.read_run(&run).await?;
        let project = plugin.operations.read(Files::on_disk(root), manager)?;
        let Originals { snapshot: now, surroundings: around } =
            self.capture(root, &*project, &request.delivery)?;
        if now != snapshot_of(&run, &stored.options).await?
            && !(is_in_tree && now == stored.patched(&run).await?)
        {
            return Ok(None);
        }
        if stored
            .options
            .surroundings
            .is_some_and(|then| around.map(|it| Blob::new(it.to_blob()).digest()) != Some(then))
        {
            return Ok(None);
        }
        drop((now, project));

        let run = self.drive(run).await?;
        let stored = self.read_run(&run).await?;
        // Today's advisories and ignores may not be those that the run pinned.
        let patched = stored.patched(&run).await?;
        let today = self
            .scan_files(plugin, Files::in_snapshot(root, &patched), request.clone())
            .await?
            .scan;
        let mut found: BTreeSet<_> = today.findings.into_iter().map(|it| it.finding.key).collect();
        for gain in stored.record.results.passed.iter().flat_map(|patch| &patch.gained) {
            found.remove(&gain.key);
        }
        let known = stored
            .summary(&run)?
            .run
            .outcome
            .remaining
            .into_iter()
            .map(|it| it.sighting.finding.key);
        let is_unlisted =
            |key: &_| stored.record.scope.unlisted.iter().any(|it| it.sighting.key() == key);
        let known = known.filter(|key| found.contains(key) || !is_unlisted(key));
        if found != known.collect() {
            return Ok(None);
        }
        self.conclude(&run, true).await.map(Some)
    }
}

async fn snapshot_of(run: &RunView, options: &Options) -> Result<Snapshot, Error> {
    Ok(Snapshot::from_blob(run.blob(options.snapshot).await?.bytes())?)
}
