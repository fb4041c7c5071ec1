//! The script phase: anyone's code, with no credentials, no network and a read-only cache.

use std::io;
use std::path::{Path, PathBuf};

use sandbox::{Confinement, Network};

use super::install_scripts::NO_DOWNLOADS;
use super::session::Session;
use super::{PackageManager, Ran, tree};
use crate::Error;
use crate::config::Sources;
use crate::files::text_or_empty;
use crate::provision::Family;
use crate::python::Python;

/// Answers Next.js's requests for Google's fonts, without which its build stops at the first step.
const NEXT_FONTS: &str = "module.exports = new Proxy({}, { get: () =>
  `@font-face { font-family: 'Offline'; src: local(Arial); }` });";

/// Something of the project's to run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Task<'a> {
    /// A script of the root manifest, by its name.
    Script(&'a str),
    /// A command for `sh`.
    Shell(&'a str),
}

impl PackageManager {
    /// Runs the install scripts of a tree that [`download`](Self::download) has just made.
    ///
    /// If no package has one, it starts nothing and returns `None`.
    pub async fn build(&self, copy: &Path) -> Result<Option<Ran>, Error> {
        if !tree::has_install_scripts(copy, &self.workspaces) {
            return Ok(None);
        }
        let dialect = self.dialect();
        if dialect.family == Family::Bun {
            // bun runs a package's scripts only as it puts the package in place.
            tree::clear(copy, &self.workspaces)?;
        }
        let is_recursive = dialect.family == Family::Pnpm && self.workspaces.len() > 1;
        let mut ran =
            self.put_in_place(copy, if is_recursive { &["--recursive"] } else { &[] }).await?;
        // `npm ci` ends with these, and `npm rebuild` leaves them out.
        for event in ["prepublish", "prepare"] {
            if dialect.family == Family::Npm && ran.passed() && self.scripts.contains(event) {
                ran = ran.followed_by(&self.run_script(copy, event).await?);
            }
        }
        Ok(Some(ran))
    }

    /// Runs the manager's command for install scripts, with the `extra` arguments.
    pub(super) async fn put_in_place(&self, copy: &Path, extra: &[&str]) -> Result<Ran, Error> {
        let mut sources = self.sources.anonymous();
        if self.dialect().family == Family::Bun {
            // bun finds a cached package by its registry's whole address, which it also locks.
            let lockfile = text_or_empty(&copy.join(self.lockfile));
            sources = self.sources.admitting(&lockfile).anonymous();
        }
        let args = [self.dialect().build(), extra].concat();
        self.run_manager(self.script_session(copy, &sources)?, &args).await
    }

    /// Runs a script of the root manifest, with its `pre` and `post` scripts where the manager does.
    pub async fn run_script(&self, copy: &Path, name: &str) -> Result<Ran, Error> {
        self.run(copy, Task::Script(name)).await
    }

    /// Runs `command` in `sh`, where the project's dependencies and their programs can be found.
    pub async fn run_command(&self, copy: &Path, command: &str) -> Result<Ran, Error> {
        self.run(copy, Task::Shell(command)).await
    }

    /// Runs a script or a command.
    pub async fn run(&self, copy: &Path, task: Task<'_>) -> Result<Ran, Error> {
        self.run_task(self.script_session(copy, &self.sources.anonymous())?, task).await
    }

    /// The same, and the test runners that it starts [report](Ran::reports) each test.
    pub async fn run_tests(&self, copy: &Path, task: Task<'_>) -> Result<Ran, Error> {
        let mut session = self.script_session(copy, &self.sources.anonymous())?;
        session.add_reporter()?;
        self.run_task(session, task).await
    }

    /// The same, but each runner stops at its first failing test, and reports none after it.
    ///
    /// That hides nothing only where no test is expected to fail.
    pub async fn run_tests_until_failure(&self, copy: &Path, task: Task<'_>) -> Result<Ran, Error> {
        let mut session = self.script_session(copy, &self.sources.anonymous())?;
        session.add_reporter()?;
        session.stop_at_failure()?;
        self.run_task(session, task).await
    }

    async fn run_task(&self, mut session: Session<'_>, task: Task<'_>) -> Result<Ran, Error> {
        session.add_tracer()?;
        let command = match task {
            Task::Script(name) if !self.scripts.contains(name) || name.starts_with('-') => {
                return Err(Error::NoScript(name.to_owned()));
            }
            Task::Script(name) => return self.run_manager(session, &["run", name]).await,
            Task::Shell(command) => command,
        };
        let (program, args) = if Family::of(self.format) == Family::Berry {
            // Under PnP only Yarn knows where the dependencies are.
            (session.program(), vec!["exec", "sh", "-c", command])
        } else {
            let bin = session.copy.join("node_modules/.bin");
            let path = session.environment.entry("PATH".to_owned()).or_default();
            *path = format!("{}:{path}", bin.display());
            (PathBuf::from("/bin/sh"), vec!["-c", command])
        };
        self.run_confined(session, command.to_owned(), &program, &args).await
    }

    async fn run_manager(&self, session: Session<'_>, args: &[&str]) -> Result<Ran, Error> {
        let shown = format!("{} {}", self.format.manager(), args.join(" "));
        let program = session.program();
        self.run_confined(session, shown, &program, args).await
    }

    pub(super) fn script_session(
        &self,
        copy: &Path,
        sources: &Sources,
    ) -> Result<Session<'_>, Error> {
        let mut session = Session::open(self, copy, sources, &self.host.grants.env)?;
        let dialect = self.dialect();
        let mut switches = dialect.always(&self.cache.path());
        switches.env("CI", "true");
        // The copy's own files are read in this phase, and must not outrank what was downloaded from.
        let registry = sources.default.url.as_str();
        match dialect.family {
            Family::Berry => switches.env("YARN_NPM_REGISTRY_SERVER", registry),
            Family::YarnClassic if !sources.is_configured => {}
            family => switches.setting(family, "registry", registry),
        }
        if dialect.family == Family::Pnpm {
            // The download has checked the lockfile against the registry, which is now out of reach.
            switches.env("pnpm_config_trust_lockfile", "true");
        }
        if dialect.family == Family::Bun {
            // bun stops at a cache in which it cannot make a temporary folder.
            let own = session.path("bun");
            link_entries(&self.cache.path().join("bun"), &own)?;
            switches.env("BUN_INSTALL_CACHE_DIR", own.to_string_lossy());
        }
        if let Some(prefix) = self.node.headers() {
            switches.env("npm_config_nodedir", prefix.to_string_lossy());
        }
        session.environment.append(&mut switches.environment);
        if !self.host.grants.network && !self.host.grants.outside_hosts {
            for (name, value) in NO_DOWNLOADS {
                session.environment.entry(name.to_owned()).or_insert_with(|| value.to_owned());
            }
            let fonts = session.path("fonts.js");
            fs_err::write(&fonts, NEXT_FONTS)?;
            session.set_path("NEXT_FONT_GOOGLE_MOCKED_RESPONSES", &fonts);
        }
        Ok(session)
    }

    async fn run_confined(
        &self,
        mut session: Session<'_>,
        shown: String,
        program: &Path,
        args: &[&str],
    ) -> Result<Ran, Error> {
        let is_online = self.host.grants.network && !self.host.offline;
        let network =
            if is_online { session.connect(&self.sources.anonymous())? } else { Network::Off };
        let mut confinement = Confinement::default().readable([self.cache.path()]).network(network);
        confinement = confinement.hidden(session.forget_addresses()?);
        if let Some(python) = self.python.get_or_init(|| Python::in_home(&self.host)).await {
            session.link("python3", &python.program)?;
            confinement = confinement.readable(python.folders());
        }
        let args: Vec<_> = args.iter().map(|arg| (*arg).to_owned()).collect();
        let mut ran = session.run(shown, program, &args, confinement).await?;
        session.collect_reports(&mut ran);
        ran.unless_disk_fault(&[&session.copy, &session.path("")])
    }
}

/// Makes the folder `links`, with a link to each visible entry of `folder`, if that exists.
fn link_entries(folder: &Path, links: &Path) -> io::Result<()> {
    fs_err::create_dir(links)?;
    for entry in fs_err::read_dir(folder).into_iter().flatten() {
        let name = entry?.file_name();
        if !name.as_encoded_bytes().starts_with(b".") {
            fs_err::os::unix::fs::symlink(folder.join(&name), links.join(name))?;
        }
    }
    Ok(())
}
