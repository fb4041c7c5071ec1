//! A project, a state folder and a configuration, and what the scenarios ask of a run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use checkpoints_sqlite::SqliteStore;
use plugin_npm::{
    Builder, HitlInterrupt, LocalSut, ResumeInput, SutConfig, build_local_sut, resume_or_reject,
};
use scenarios::{CASE_ID, FIXTURE_CVE, fixture_config, fixtures_root};
use sut_contract::{VulnRemediationCase, VulnRemediationResult, VulnRemediationSut};
use tempfile::TempDir;
use testkit::{AdvisoryFolder, Machine, Registry, Tool};
use vocab::{Digest, ExecutionMode, FailureModeId, TerminalState};
use walkdir::WalkDir;
use workflow::{Engine, RunView, StateKind};

use crate::made_up;

/// Only a run that hangs takes this long.
pub(crate) const TIME_LIMIT: Duration = Duration::from_mins(10);

pub(crate) struct Scene {
    pub(crate) config: SutConfig,
    /// An `apply` of the scene's vulnerability.
    pub(crate) case: VulnRemediationCase,
    _folder: TempDir,
    _services: Option<(Registry, Machine, AdvisoryFolder)>,
}

impl Scene {
    /// A copy of one of the real fixtures.
    pub(crate) fn fixture(name: &str) -> Self {
        Self::new(&fixtures_root().join(name), name, FIXTURE_CVE)
    }

    /// The made-up project, on a loopback registry.
    pub(crate) fn made_up(cve: &str) -> Self {
        let (registry, advisories) = (made_up::registry(), made_up::advisories());
        let machine = Machine::new(Tool::Npm, &registry);
        let mut scene = Self::new(made_up::project().path(), made_up::APP, cve);
        scene.config.environment = machine.env();
        scene.config.advisories = Some(advisories.path().to_owned());
        Self { _services: Some((registry, machine, advisories)), ..scene }
    }

    fn new(project: &Path, name: &str, cve: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let root = fs_err::canonicalize(folder.path()).unwrap();
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("scenarios-cache");
        let mut config = fixture_config(&root.join("state"), &cache);
        config.fixtures_root = root.join("fixtures");
        copy_folder(project, &config.fixtures_root.join(name));
        let case = VulnRemediationCase::new(CASE_ID, name, cve, "none", "apply").unwrap();
        Self { config, case, _folder: folder, _services: None }
    }

    pub(crate) fn project(&self) -> PathBuf {
        self.config.fixtures_root.join(self.case.repo_fixture().as_str())
    }

    pub(crate) fn sut(&self) -> LocalSut {
        build_local_sut(self.config.clone()).unwrap()
    }

    pub(crate) fn sut_with(&self, fill: impl FnOnce(Builder) -> Builder) -> LocalSut {
        fill(Builder::new(self.config.clone())).build().unwrap()
    }

    pub(crate) async fn apply(&self, sut: &LocalSut) -> VulnRemediationResult {
        run(sut, self.case.clone()).await
    }

    pub(crate) async fn dry_run(&self, sut: &LocalSut) -> VulnRemediationResult {
        run(sut, self.case.clone().with_execution_mode(ExecutionMode::DryRun)).await
    }

    pub(crate) async fn replay(&self, sut: &LocalSut) -> VulnRemediationResult {
        run(sut, self.case.clone().with_execution_mode(ExecutionMode::Replay)).await
    }

    pub(crate) async fn interrupt(&self) -> HitlInterrupt {
        self.sut().pending_interrupt(self.case.case_id()).await.unwrap().expect("a paused run")
    }

    pub(crate) async fn answer(&self, input: ResumeInput) -> Result<(), workflow::Error> {
        let mut run = self.sut().open(self.case.case_id()).await.unwrap().unwrap();
        resume_or_reject(&mut run, input).await
    }

    pub(crate) async fn approval(&self) -> ResumeInput {
        ResumeInput::approve(self.interrupt().await.token, "reviewer")
    }

    /// The case's latest run, read from disk apart from any plugin.
    pub(crate) async fn record(&self) -> RunView {
        let state = &self.config.state_dir;
        let engine = Engine::new(state, Arc::new(SqliteStore::new(state)));
        let run = engine.latest(self.case.case_id().as_str()).await.unwrap().expect("a run");
        engine.inspect(run).await.unwrap()
    }

    pub(crate) async fn chain(&self) -> Vec<StateKind> {
        self.record().await.rows().iter().map(|row| row.state().kind()).collect()
    }

    /// A file in the folder of the case's latest run.
    pub(crate) async fn document(&self, name: &str) -> String {
        fs_err::read_to_string(self.record().await.folder().join(name)).unwrap()
    }
}

pub(crate) async fn run(sut: &LocalSut, case: VulnRemediationCase) -> VulnRemediationResult {
    tokio::time::timeout(TIME_LIMIT, sut.run_case(case)).await.expect("the run ends")
}

#[track_caller]
pub(crate) fn assert_completed(result: &VulnRemediationResult, attempts: u32) {
    assert!(result.is_completed() && result.patch_digest().is_some(), "{}", result.to_json());
    assert_eq!(result.failure_modes(), []);
    assert!(result.gate_summary().all_passed());
    assert_eq!(result.gate_summary().attempt_count(), attempts);
}

#[track_caller]
pub(crate) fn assert_paused(result: &VulnRemediationResult, id: &str) {
    assert_stopped(result, TerminalState::AwaitingHumanReview, id);
}

#[track_caller]
pub(crate) fn assert_failed(result: &VulnRemediationResult, id: &str) {
    assert_stopped(result, TerminalState::FailedUnrecoverable, id);
}

#[track_caller]
fn assert_stopped(result: &VulnRemediationResult, state: TerminalState, id: &str) {
    let modes: Vec<_> = result.failure_modes().iter().map(FailureModeId::as_str).collect();
    assert_eq!((result.terminal_state(), modes, result.patch_digest()), (state, vec![id], None));
}

pub(crate) fn copy_folder(from: &Path, to: &Path) {
    for file in files_in(from) {
        let target = to.join(file.strip_prefix(from).unwrap());
        fs_err::create_dir_all(target.parent().unwrap()).unwrap();
        fs_err::copy(file, target).unwrap();
    }
}

/// Every file with its digest, but for SQLite's shared memory, which is no part of a record.
pub(crate) fn contents(folder: &Path) -> BTreeMap<PathBuf, Digest> {
    files_in(folder)
        .filter(|file| !file.ends_with("checkpoints.sqlite-shm"))
        .map(|file| (file.clone(), Digest::of(&fs_err::read(file).unwrap())))
        .collect()
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(folder).into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
}
