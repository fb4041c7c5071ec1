//! The real binary, run by a made-up user on a made-up project and a loopback registry.

use std::fmt::Write as _;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use testkit::{
    Advisory, AdvisoryFolder, Machine, Package, Registry, TempProject, Tool, advisory, package,
};

/// A loopback port on which nothing listens.
pub(crate) const NOWHERE: &str = "http://127.0.0.1:9/";

pub(crate) struct World {
    pub(crate) registry: Registry,
    pub(crate) machine: Machine,
    pub(crate) project: TempProject,
    pub(crate) advisories: AdvisoryFolder,
}

/// A project as it was locked, and what has been published since.
pub(crate) struct Story {
    pub(crate) root: Package,
    pub(crate) locked: Vec<Package>,
    pub(crate) later: Vec<Package>,
    pub(crate) advisories: Vec<Advisory>,
}

impl Story {
    /// `direct` is pinned and needs a bump, and `leaf` below `parent` needs a relock.
    pub(crate) fn two_fixes() -> Self {
        Self {
            root: tested(package("app@1.0.0").dep("direct@1.0.0").dep("parent@^1.0.0")),
            locked: vec![
                package("direct@1.0.0"),
                package("parent@1.0.0").dep("leaf@^1.0.0"),
                package("leaf@1.0.0"),
            ],
            later: ["direct@1.0.1", "direct@1.1.0", "leaf@1.0.1", "leaf@1.0.2", "leaf@1.2.0"]
                .map(package)
                .into(),
            advisories: vec![
                advisory("GHSA-aaaa", "direct").fixed("1.0.1").alias("CVE-2020-1001"),
                advisory("GHSA-bbbb", "leaf").fixed("1.0.2").alias("CVE-2020-1002").severity("LOW"),
            ],
        }
    }

    /// Adds a direct dependency `name@^1.0.0`, whose flaw `fix` is the first release to lack.
    pub(crate) fn with_flawed(mut self, name: &str, fixed_in: &str, fix: Package) -> Self {
        self.root = self.root.dep(&format!("{name}@^1.0.0"));
        self.locked.push(package(&format!("{name}@1.0.0")));
        self.later.push(fix);
        self.advisories.push(advisory(&format!("GHSA-{name}"), name).fixed(fixed_in));
        self
    }
}

/// Gives `root` a test that loads every dependency.
pub(crate) fn tested(root: Package) -> Package {
    root.script("test", "node index.js")
}

/// A release that fails only under the project's scripts, so that the load check passes it.
pub(crate) fn broken(id: &str) -> Package {
    package(id).file(
        "index.js",
        "if (process.env.npm_lifecycle_event) throw new TypeError('pad is not a function');",
    )
}

impl World {
    pub(crate) fn new(tool: Tool, story: Story) -> Self {
        let project = TempProject::new(&story.root);
        Self::around(project, tool, story)
    }

    /// The same for a project that is already written, in place of the story's root.
    pub(crate) fn around(project: TempProject, tool: Tool, story: Story) -> Self {
        let registry = Registry::start(story.locked);
        let machine = Machine::new(tool, &registry);
        machine.lock(project.path());
        registry.publish(story.later);
        Self { registry, machine, project, advisories: AdvisoryFolder::new(story.advisories) }
    }

    pub(crate) fn state(&self) -> PathBuf {
        self.machine.scratch("state")
    }

    /// lockmend in the project's folder. Any question for OSV goes to a closed loopback port.
    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lockmend"));
        command.args(args).current_dir(self.project.path()).env_clear().envs(self.machine.env());
        command.envs([("LOCKMEND_OSV_URL", NOWHERE), ("LOCKMEND_OSV_EXPORT_URL", NOWHERE)]);
        command.env("LOCKMEND_ADVISORIES", self.advisories.path());
        command.env("LOCKMEND_STATE_DIR", self.state());
        command.env("LOCKMEND_CACHE_DIR", self.machine.scratch("cache"));
        command
    }

    pub(crate) fn run(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args))
    }

    /// Runs a command with `--format json`, which must exit with `code`.
    #[track_caller]
    pub(crate) fn json(&self, args: &[&str], code: i32) -> Value {
        Ran::of(self.command(args).args(["--format", "json"])).exits(code).json()
    }

    /// A whole command as a person sees it, without what differs from run to run.
    pub(crate) fn transcript(&self, args: &[&str]) -> String {
        let Ran { code, stdout, stderr } = self.run(args);
        let code = code.expect("no signal ends it");
        let mut text = format!("$ lockmend {}\nexit {code}\n", args.join(" "));
        for (name, stream) in [("stdout", stdout), ("stderr", stderr)] {
            write!(text, "--- {name}\n{stream}").expect("a string takes any text");
        }
        let places = [(self.state(), "[STATE]"), (self.project.path().to_owned(), "[PROJECT]")];
        places.iter().fold(text, |text, (path, name)| text.replace(&*path.to_string_lossy(), name))
    }
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        let Output { status, stdout, stderr } = command.output().expect("the binary starts");
        let text = |bytes| String::from_utf8(bytes).expect("lockmend prints UTF-8");
        Self { code: status.code(), stdout: text(stdout), stderr: text(stderr) }
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Checks that it refused its input, with one message that holds `words` and a remedy.
    #[track_caller]
    pub(crate) fn refuses(self, words: &str) {
        let Self { stdout, stderr, .. } = self.exits(2);
        assert_eq!(stdout, "");
        assert_eq!(stderr.matches("error:").count(), 1, "{stderr}");
        assert!(stderr.contains(words) && stderr.contains("hint:"), "{stderr}");
    }

    /// Standard output without its line wrapping.
    pub(crate) fn prose(&self) -> String {
        self.stdout.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Checks that standard output holds `words`, wherever its lines wrap.
    #[track_caller]
    pub(crate) fn says(self, words: &str) -> Self {
        assert!(self.prose().contains(words), "no `{words}` in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).expect("standard output is one JSON document")
    }
}

/// For each item of `list`, the named fields joined by spaces, sorted.
pub(crate) fn rows(list: &Value, fields: &[&str]) -> Vec<String> {
    let cell = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let row = |item: &Value| fields.iter().map(|it| cell(&item[it])).collect::<Vec<_>>().join(" ");
    let mut rows: Vec<_> = list.as_array().expect("a list").iter().map(row).collect();
    rows.sort();
    rows
}

pub(crate) fn moves(run: &Value) -> Vec<String> {
    rows(&run["moves"], &["package", "from", "to", "strategy"])
}

pub(crate) fn remaining(run: &Value) -> Vec<String> {
    rows(&run["remaining"], &["package", "reason"])
}

pub(crate) fn id(run: &Value) -> &str {
    run["run"].as_str().expect("a run was started")
}
