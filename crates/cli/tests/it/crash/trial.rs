//! One fresh project, home, state folder and cache, and the commands that are run on them.

use std::collections::BTreeMap;
use std::os::fd::AsRawFd as _;
use std::os::unix::process::ExitStatusExt as _;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::Value;
use testkit::{Machine, TempProject};
use walkdir::WalkDir;

use super::faults::Fault;
use super::scene::{HANG, Setting, TOKEN, TOOL};

/// Held open, so that a rebuild during a long test changes nothing.
static BINARY: LazyLock<fs_err::File> =
    LazyLock::new(|| fs_err::File::open(env!("CARGO_BIN_EXE_lockmend")).unwrap());

pub(super) type Files = BTreeMap<PathBuf, String>;

/// All that a run leaves, less its id and its times.
#[derive(Debug, PartialEq)]
pub(super) struct Outcome {
    pub(super) exit: Option<i32>,
    pub(super) result: Value,
    pub(super) chain: Value,
    pub(super) patch: String,
    pub(super) files: Files,
    /// Each commit's branches, tree and subject, and then the status of the index.
    pub(super) git: String,
}

pub(super) struct Trial<'a> {
    setting: &'a Setting,
    pub(super) project: TempProject,
    machine: Machine,
}

impl<'a> Trial<'a> {
    pub(super) fn new(setting: &'a Setting) -> Self {
        let project = TempProject::of_files(&setting.files);
        if setting.flags.contains(&"--branch") {
            project.commit();
        }
        let mut machine = Machine::new(TOOL, &setting.registry);
        if setting.files.contains_key(Path::new("Cargo.lock")) {
            // This machine's own settings may name a mirror.
            let settings =
                std::env::var_os("CARGO_HOME").map(|it| Path::new(&it).join("config.toml"));
            machine = machine.with_cargo(
                &settings.and_then(|it| fs_err::read_to_string(it).ok()).unwrap_or_default(),
            );
        }
        fs_err::create_dir(machine.scratch("tmp")).unwrap();
        Self { setting, project, machine }
    }

    pub(super) fn state(&self) -> PathBuf {
        self.machine.scratch("state")
    }

    pub(super) fn lockmend(&self, args: &[&str]) -> Command {
        let mut command =
            Command::new(format!("/proc/{}/fd/{}", std::process::id(), BINARY.as_raw_fd()));
        command.current_dir(self.project.path()).env_clear().envs(self.machine.env());
        command.env("TMPDIR", self.machine.scratch("tmp")).args(args).arg("--format=json");
        command.arg("--advisories").arg(self.setting.advisories.path());
        command.arg("--state-dir").arg(self.state());
        command.arg("--cache-dir").arg(self.machine.scratch("cache"));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(super) fn run(&self, args: &[&str]) -> Output {
        self.lockmend(args).output().unwrap()
    }

    pub(super) fn fix(&self) -> Command {
        self.lockmend(&[&["fix", "--env", HANG], self.setting.flags].concat())
    }

    pub(super) fn fix_with(&self, fault: Fault<'_>) -> Command {
        self.with(self.fix(), fault)
    }

    pub(super) fn with(&self, mut command: Command, fault: Fault<'_>) -> Command {
        fault.inject(&mut command, &self.machine.scratch("moments"));
        command
    }

    /// The moments that the last command with a fault has come to.
    pub(super) fn moments(&self) -> Vec<String> {
        let log = fs_err::read_to_string(self.machine.scratch("moments")).unwrap();
        log.lines().map(str::to_owned).collect()
    }

    /// Starts `fix`, and returns once the project's test hangs and its daemon is up.
    pub(super) fn hang(&self, fix: &mut Command) -> Child {
        let child = fix.env(HANG, "1").spawn().unwrap();
        let is_up = |name: &str| self.processes().iter().any(|it| it.starts_with(name));
        let hangs = eventually(|| is_up("sleep 601") && is_up("sleep 602"));
        assert!(hangs, "the test did not start: {:?}", self.processes());
        child
    }

    /// The folders of the runs that exist.
    pub(super) fn runs(&self) -> Vec<PathBuf> {
        let entries = fs_err::read_dir(self.state().join("runs")).into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    /// Does what a user does after a crash, which must leave no process and no credential.
    pub(super) fn recover(&self) -> Output {
        assert!(eventually(|| self.processes().is_empty()), "orphans: {:?}", self.processes());
        let mut command =
            if self.runs().is_empty() { self.fix() } else { self.lockmend(&["resume"]) };
        let ended = command.output().unwrap();
        for folder in [self.state(), self.machine.scratch("tmp")] {
            for entry in WalkDir::new(folder).into_iter().map(Result::unwrap) {
                let has_token = entry.file_type().is_file()
                    && String::from_utf8_lossy(&fs_err::read(entry.path()).unwrap())
                        .contains(TOKEN);
                assert!(!has_token, "the token is left in {}", entry.path().display());
            }
        }
        ended
    }

    /// What the command that `ended` has left. Its run must verify.
    pub(super) fn outcome(&self, ended: &Output) -> Outcome {
        let named = json(ended);
        let [run, folder] = ["run", "folder"].map(|key| named[key].as_str().unwrap());
        let mut result: Value = named.to_string().replace(run, "RUN").parse().unwrap();
        for key in ["folder", "token", "time"] {
            result[key].take();
        }
        let verified = self.run(&["verify", run]);
        assert!(verified.status.success(), "{verified:?}");
        let git = self.project.path().join(".git").exists().then(|| {
            self.project.git(&["log", "--all", "--topo-order", "--format=%D %T %s"])
                + &self.project.git(&["status", "--porcelain"])
        });
        let patch = Path::new(folder).join("patch.diff");
        Outcome {
            exit: ended.status.code(),
            result,
            chain: json(&verified)["chain"].take(),
            patch: fs_err::read_to_string(patch).unwrap(),
            files: self.files(),
            git: git.unwrap_or_default(),
        }
    }

    pub(super) fn files(&self) -> Files {
        files_in(self.project.path())
    }

    /// The command lines of this trial's processes, each of which has its folder in some variable.
    fn processes(&self) -> Vec<String> {
        let mark = self.machine.scratch("").display().to_string();
        let entries = fs_err::read_dir("/proc").unwrap().flatten();
        let describe = |entry: fs_err::DirEntry| {
            entry.file_name().to_str()?.parse::<u32>().ok()?;
            let [command, environment] = ["cmdline", "environ"].map(|name| {
                let bytes = fs_err::read(entry.path().join(name)).unwrap_or_default();
                String::from_utf8_lossy(&bytes).replace('\0', " ")
            });
            (command.contains(&mark) || environment.contains(&mark)).then_some(command)
        };
        entries.filter_map(describe).collect()
    }
}

/// Everything in `folder` but git's own folder.
pub(super) fn files_in(folder: &Path) -> Files {
    let entries = WalkDir::new(folder).into_iter().filter_entry(|it| it.file_name() != ".git");
    let files = entries
        .map(Result::unwrap)
        .filter(|it| !it.file_type().is_dir())
        .map(walkdir::DirEntry::into_path);
    files
        .map(|it| (it.strip_prefix(folder).unwrap().into(), fs_err::read_to_string(&it).unwrap()))
        .collect()
}

pub(super) fn json(ended: &Output) -> Value {
    serde_json::from_slice(&ended.stdout).unwrap_or_else(|_| panic!("no result: {ended:?}"))
}

pub(super) fn stderr(ended: &Output) -> String {
    String::from_utf8_lossy(&ended.stderr).into_owned()
}

pub(super) fn was_killed(ended: &Output) -> bool {
    ended.status.signal() == Some(Signal::KILL.as_raw())
}

pub(super) fn tests_run(ended: &Output) -> usize {
    stderr(ended).matches("Running the test check").count()
}

/// Whether `condition` comes to hold. The limit only keeps a failing test from hanging.
pub(super) fn eventually(condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > Duration::from_mins(2) {
            return false;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    true
}
