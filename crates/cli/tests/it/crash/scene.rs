//! A project and a command, with what that command leaves when nothing disturbs it.

use std::path::Path;
use std::sync::LazyLock;
use std::thread;
use std::time::{Duration, Instant};

use testkit::{AdvisoryFolder, Machine, Package, Registry, TempProject, Tool, advisory, package};

use super::faults::Fault;
use super::trial::{Files, Outcome, Trial, files_in};

/// The cheapest manager to start, since a scene is played hundreds of times.
pub(super) const TOOL: Tool = Tool::Bun;
pub(super) const TOKEN: &str = "plain-words-open-the-registry";

/// With this variable set, the project's test starts a daemon and then hangs.
pub(super) const HANG: &str = "HANG";
const TEST: &str = "if [ \"$HANG\" ]; then setsid sleep 601 & sleep 602; fi; \
                    test ! -e node_modules/brittle/broken";

pub(super) static TREE: LazyLock<Scene> = LazyLock::new(|| Scene::new(&app(), &[]));
pub(super) static BRANCH: LazyLock<Scene> =
    LazyLock::new(|| Scene::new(&app(), &["--branch", "mend"]));
pub(super) static PATCH: LazyLock<Scene> =
    LazyLock::new(|| Scene::new(&app(), &["--patch", "mend.diff"]));
/// One fix passes and is delivered. The other fails twice, so the run pauses.
pub(super) static PAUSE: LazyLock<Scene> =
    LazyLock::new(|| Scene::new(&app().dep("brittle@1.0.0"), &[]));

/// The real Cargo fixture, whose crate comes from the machine's own registry.
pub(super) static CARGO: LazyLock<Scene> = LazyLock::new(|| {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures");
    let mut files = files_in(&fixtures.join("cargo_workspace"));
    let test = TEST.replace("test ! -e node_modules/brittle/broken", "cargo test --locked");
    files.insert("lockmend.toml".into(), format!("[checks]\ntest = '{test}'"));
    let advisories = AdvisoryFolder::new([]);
    let record = "RUSTSEC-2021-0003.json";
    fs_err::copy(fixtures.join("advisories").join(record), advisories.path().join(record)).unwrap();
    Scene::of(Setting { registry: Registry::start([]), advisories, files, flags: &[] })
});

/// Its dependency is pinned, so the fix changes two files.
fn app() -> Package {
    package("app@1.0.0").dep("leaf@1.0.0").script("test", TEST)
}

/// What every trial of a scene starts from.
pub(super) struct Setting {
    pub(super) registry: Registry,
    pub(super) advisories: AdvisoryFolder,
    pub(super) files: Files,
    pub(super) flags: &'static [&'static str],
}

pub(super) struct Scene {
    setting: Setting,
    pub(super) expected: Outcome,
    /// The lines of [`Fault::inject`]'s log.
    pub(super) moments: Vec<String>,
    /// How often the project's test ran.
    pub(super) tests_run: usize,
    pub(super) length: Duration,
}

impl Scene {
    fn new(app: &Package, flags: &'static [&'static str]) -> Self {
        let registry = Registry::start([
            package("leaf@1.0.0"),
            package("leaf@1.0.1"),
            package("brittle@1.0.0"),
            package("brittle@1.0.1").file("broken", ""),
        ])
        .demanding(TOKEN);
        let advisories = AdvisoryFolder::new([
            advisory("GHSA-2222-2222-2222", "leaf").fixed("1.0.1"),
            advisory("GHSA-3333-3333-3333", "brittle").fixed("1.0.1"),
        ]);
        let project = TempProject::new(app);
        Machine::new(TOOL, &registry).lock(project.path());
        Self::of(Setting { registry, advisories, files: files_in(project.path()), flags })
    }

    fn of(setting: Setting) -> Self {
        let trial = Trial::new(&setting);
        let mut fix = trial.fix_with(Fault::None);
        let start = Instant::now();
        let ended = fix.output().unwrap();
        let (length, tests_run) = (start.elapsed(), super::trial::tests_run(&ended));
        let (expected, moments) = (trial.outcome(&ended), trial.moments());
        Self { setting, expected, moments, tests_run, length }
    }

    pub(super) fn trial(&self) -> Trial<'_> {
        Trial::new(&self.setting)
    }

    /// The numbers of the moments whose line has all of `words`. There is at least one.
    pub(super) fn moments_with(&self, words: &[&str]) -> Vec<usize> {
        let matches = |&at: &usize| words.iter().all(|word| self.moments[at].contains(word));
        let found: Vec<_> = (0..self.moments.len()).filter(matches).collect();
        assert!(!found.is_empty(), "no moment has {words:?}: {:#?}", self.moments);
        found
    }

    /// The moments from the publishing of the last report on, which take in the delivery.
    pub(super) fn delivery(&self) -> std::ops::Range<usize> {
        *self.moments_with(&["after rename", "/report.md"]).last().unwrap()..self.moments.len()
    }
}

/// Runs `test` at each of `moments`, several at once. A failure names its moment, as its thread.
pub(super) fn sweep<T: Send>(
    log: &[String],
    moments: impl IntoIterator<Item = usize>,
    test: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    // A trial often waits for the disk, so a core has room for two.
    let width = 2 * thread::available_parallelism().unwrap().get();
    let (test, mut results) = (&test, Vec::new());
    for batch in Vec::from_iter(moments).chunks(width) {
        thread::scope(|scope| {
            let start = |&at: &usize| {
                let name = format!("moment {at}: {}", log[at]);
                thread::Builder::new().name(name).spawn_scoped(scope, move || test(at)).unwrap()
            };
            let running: Vec<_> = batch.iter().map(start).collect();
            results.extend(running.into_iter().map(|it| it.join().unwrap()));
        });
    }
    results
}
