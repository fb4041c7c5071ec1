//! Runs git, without letting the repository run anything.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use vocab::{plain_line, redact};

use crate::Error;

vocab::identifier!(
    /// The full name of a git commit, tree or blob.
    ObjectId,
    |id| {
        let is_id = matches!(id.len(), 40 | 64) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_id { Ok(()) } else { Err("expected 40 or 64 hex digits") }
    }
);

const SETTINGS: [&str; 9] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.safecrlf=false",
    "core.fsync=committed,reference",
    "i18n.commitEncoding=UTF-8",
    "i18n.logOutputEncoding=UTF-8",
    "log.showSignature=false",
    "maintenance.auto=false",
    // An identity guessed from the host's name would differ from one machine to the next.
    "user.useConfigOnly=true",
];

/// Git sets these for a hook, and they would point every command at that hook's repository.
const HOOK_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];

/// The `git` on an environment's `PATH`, run with that environment alone.
#[derive(Clone)]
pub struct Git(BTreeMap<OsString, OsString>);

/// One git command, before it runs.
pub(crate) struct Call {
    name: &'static str,
    command: Command,
}

impl Git {
    /// Git as it would run for a user with these variables.
    pub fn new(
        environment: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        let mut variables: BTreeMap<OsString, OsString> =
            environment.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        variables.retain(|name, _| !HOOK_VARIABLES.iter().any(|hook| name == hook));
        Self(variables)
    }

    /// The git command `name` in `folder`, which runs no hook and asks for no password.
    pub fn command(&self, folder: &Path, name: &str) -> Command {
        let mut command = Command::new("git");
        command.env_clear().envs(&self.0).env("LC_ALL", "C").env("GIT_OPTIONAL_LOCKS", "0");
        command.env("GIT_TERMINAL_PROMPT", "0").arg("-C").arg(folder);
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).arg(name);
        command
    }

    /// Makes a fresh copy into a repository with one commit, as scripts expect of a checkout.
    ///
    /// Where git is missing or refuses, the copy is left as it is, and only such scripts fail.
    pub fn make_repository(&self, folder: &Path) {
        let steps: [(_, &[_]); 4] = [
            ("init", &["--quiet", "--template=", "--initial-branch=main"]),
            ("add", &["--all", "--ignore-errors"]),
            ("commit", &["--quiet", "--allow-empty", "--message=Copy of the project"]),
            // A build may ask `git describe` for its version.
            ("tag", &["--message=Copy of the project", "v0.0.0"]),
        ];
        let path = self.0.get(OsStr::new("PATH")).map(|it| ("PATH".into(), it.clone()));
        // The user's settings may name filters and signing programs.
        let git = Self(path.into_iter().collect());
        let settings = "'core.compression=0' 'user.name=lockmend' \
                        'user.email=lockmend@localhost' 'gc.auto=0'";
        for (name, args) in steps {
            let call = git.call(folder, name).args(args).env("GIT_CONFIG_NOSYSTEM", "1");
            let _ = call.env("GIT_CONFIG_PARAMETERS", settings).succeeds();
        }
        let _ = fs_err::create_dir(folder.join(".git/hooks"));
    }

    pub(crate) fn call(&self, folder: &Path, name: &'static str) -> Call {
        let mut command = self.command(folder, name);
        // In a group of its own, git outlives a kill of lockmend's, and so releases its locks.
        command.process_group(0);
        Call { name, command }
    }
}

impl fmt::Debug for Git {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Git").finish_non_exhaustive()
    }
}

impl Call {
    pub(crate) fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub(crate) fn env(mut self, name: &str, value: &str) -> Self {
        self.command.env(name, value);
        self
    }

    /// What it prints, if it succeeds.
    pub(crate) fn run(self) -> Result<Vec<u8>, Error> {
        self.feed(b"")
    }

    /// Whether it succeeds, for commands that answer by their exit code.
    pub(crate) fn succeeds(mut self) -> Result<bool, Error> {
        Ok(self.output(b"")?.status.success())
    }

    /// The object that it names when given `input`.
    pub(crate) fn object(self, input: &[u8]) -> Result<ObjectId, Error> {
        Ok(String::from_utf8_lossy(&self.feed(input)?).trim_end().parse()?)
    }

    /// What it prints when given `input`, if it succeeds.
    pub(crate) fn feed(mut self, input: &[u8]) -> Result<Vec<u8>, Error> {
        let output = self.output(input)?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let message = plain_line(&redact(String::from_utf8_lossy(&output.stderr).trim()));
        Err(Error::Git { command: self.name, message })
    }

    fn output(&mut self, input: &[u8]) -> io::Result<Output> {
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self
            .command
            .spawn()
            .map_err(|error| io::Error::new(error.kind(), format!("cannot run git: {error}")))?;
        let stdin = child.stdin.take();
        std::thread::scope(|scope| {
            // If git stops reading, its exit code says why.
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
            child.wait_with_output()
        })
    }
}

/// The items of output that `-z` asked for.
pub(crate) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}
