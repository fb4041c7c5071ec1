//! Two servers, a registry with flawed packages, and the settings that reach them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use plugin_npm::SutConfig;
use serde_json::Value;
use testkit::{
    AdvisoryFolder, Machine, Package, Postgres, Registry, TempProject, Temporal, Tool, advisory,
    package,
};

pub(crate) const KEY: &str = "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff";

/// How many packages, from `leaf0` up, have a flaw that their release 1.0.1 fixes.
pub(crate) const LEAVES: usize = 6;
/// The flaw of `leaf0`.
pub(crate) const CVE: &str = "CVE-2020-1000";

pub(crate) struct World {
    pub(crate) postgres: Postgres,
    pub(crate) temporal: Temporal,
    pub(crate) registry: Registry,
    pub(crate) advisories: AdvisoryFolder,
    pub(crate) machine: Machine,
}

impl World {
    /// Beside the leaves there are `old`, whose flaw only a breaking release fixes, and `sound`.
    pub(crate) fn new() -> Self {
        let leaves = || (0..LEAVES).map(|leaf| (leaf, format!("leaf{leaf}")));
        let releases = leaves().flat_map(|(_, it)| [format!("{it}@1.0.0"), format!("{it}@1.0.1")]);
        let others = ["old@1.0.0", "old@2.0.0", "sound@1.0.0"].map(str::to_owned);
        let registry = Registry::start(releases.chain(others).map(|id| package(&id)));
        let flaws = leaves().map(|(leaf, name)| {
            let flaw = advisory(&format!("GHSA-2222-2222-222{}", leaf + 2), &name);
            flaw.fixed("1.0.1").alias(&format!("CVE-2020-100{leaf}"))
        });
        let breaking = advisory("GHSA-9999-9999-9999", "old").fixed("2.0.0");
        Self {
            postgres: Postgres::start(),
            temporal: Temporal::start(),
            advisories: AdvisoryFolder::new(flaws.chain([breaking])),
            machine: Machine::new(Tool::Npm, &registry),
            registry,
        }
    }

    /// A committed project with a test, which locks each of `dependencies` at 1.0.0.
    pub(crate) fn project(&self, name: &str, dependencies: &[impl AsRef<str>]) -> TempProject {
        let app = package(&format!("{name}@1.0.0")).script("test", "node .");
        let depend =
            |app: Package, name: &_| app.dep(&format!("{}@1.0.0", AsRef::<str>::as_ref(name)));
        let project = TempProject::named(name, &dependencies.iter().fold(app, depend));
        let lock = ["install", "--package-lock-only", "--omit-lockfile-registry-resolved"];
        self.machine.run(project.path(), &lock);
        project.commit();
        project
    }

    /// All that a worker or a client is given.
    pub(crate) fn environment(&self) -> BTreeMap<String, String> {
        let settings = [
            ("LOCKMEND_FLEET_DATABASE", self.postgres.url()),
            ("LOCKMEND_FLEET_KEY", KEY.to_owned()),
            ("TEMPORAL_ADDRESS", self.temporal.address().to_owned()),
            ("TEMPORAL_CONFIG_FILE", "/dev/null".to_owned()),
        ];
        self.machine.env().into_iter().chain(settings.map(|(k, v)| (k.to_owned(), v))).collect()
    }

    /// What a worker has by default, for use in this process.
    pub(crate) fn config(&self, state: &str) -> SutConfig {
        let mut config = SutConfig::new(self.machine.scratch(state), self.machine.scratch("cache"));
        config.advisories = Some(self.advisories.path().to_owned());
        config.environment = self.machine.env();
        config
    }

    /// `lockmend-fleet`, in a folder that [`Machine::scratch`] names things in.
    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lockmend-fleet"));
        command.current_dir(self.machine.scratch("")).env_clear().envs(self.environment());
        command
    }

    /// Runs a command whose arguments hold no spaces.
    pub(crate) fn run(&self, line: &str) -> Ran {
        Ran::from(self.command().args(line.split(' ')))
    }

    /// Writes the file `list`.
    pub(crate) fn list(&self, text: &str) {
        fs_err::write(self.machine.scratch("list"), text).unwrap();
    }

    /// What Temporal's own client prints as JSON.
    pub(crate) fn ask_temporal(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.temporal.run(&[args, &["--output", "json"]].concat())).unwrap()
    }

    /// A run's file, as `--save saved` wrote it.
    pub(crate) fn saved(&self, run: &Value, name: &str) -> PathBuf {
        self.machine.scratch("saved/runs").join(run.as_str().unwrap()).join(name)
    }
}

#[derive(Debug)]
pub(crate) struct Ran {
    code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl From<&mut Command> for Ran {
    fn from(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Self { code: output.status.code(), stdout, stderr }
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn refuses(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "{self:?}");
        self.exits(2)
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// The lines of a status.
    pub(crate) fn repositories(&self) -> Vec<Value> {
        self.json()["repositories"].as_array().unwrap().clone()
    }
}

pub(crate) fn read(file: impl AsRef<Path>) -> String {
    fs_err::read_to_string(file.as_ref()).unwrap()
}

/// Asks until there is an answer. The limit is only there to end a test that would hang.
#[track_caller]
pub(crate) fn eventually<T>(what: &str, mut ask: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_mins(5);
    loop {
        if let Some(answer) = ask() {
            return answer;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(150));
    }
}
