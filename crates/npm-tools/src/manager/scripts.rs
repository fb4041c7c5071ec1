//! The script phase: anyone's code, with no credentials, no network and a read-only cache.

use std::io;
use std::path::{Path, PathBuf};

use sandbox::{Confinement, Network};

use super::overlay::Overlay;
use super::session::Session;
use super::{PackageManager, Ran, rc_files, tree};
use crate::Error;
use crate::files::text_within;
use crate::provision::Family;
use crate::python::Python;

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
        let mut args = dialect.build().to_vec();
        if dialect.family == Family::Pnpm && self.workspaces.len() > 1 {
            args.push("--recursive");
        }
        self.run_manager(copy, &args).await.map(Some)
    }

    /// Runs a script of the root manifest, with its `pre` and `post` scripts where the manager does.
    pub async fn run_script(&self, copy: &Path, name: &str) -> Result<Ran, Error> {
        if !self.scripts.contains(name) || name.starts_with('-') {
            return Err(Error::NoScript(name.to_owned()));
        }
        self.run_manager(copy, &["run", name]).await
    }

    /// Runs `command` in `sh`, where the project's dependencies and their programs can be found.
    pub async fn run_command(&self, copy: &Path, command: &str) -> Result<Ran, Error> {
        let mut session = self.script_session(copy)?;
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

    async fn run_manager(&self, copy: &Path, args: &[&str]) -> Result<Ran, Error> {
        let session = self.script_session(copy)?;
        let shown = format!("{} {}", self.format.manager(), args.join(" "));
        let program = session.program();
        self.run_confined(session, shown, &program, args).await
    }

    fn script_session(&self, copy: &Path) -> Result<Session<'_>, Error> {
        let sources = self.sources.anonymous();
        let mut session = Session::open(self, copy, &sources, &self.host.grants.env)?;
        let dialect = self.dialect();
        let mut switches = dialect.always(&self.cache);
        switches.env("CI", "true");
        // The copy's own files are read in this phase, and must not outrank what was downloaded from.
        let registry = sources.default.url.as_str();
        match dialect.family {
            Family::Berry => switches.env("YARN_NPM_REGISTRY_SERVER", registry),
            Family::YarnClassic if !sources.is_configured => {}
            family => switches.setting(family, "registry", registry),
        }
        if let Some(prefix) = self.node.headers() {
            switches.env("npm_config_nodedir", prefix.to_string_lossy());
        }
        session.environment.append(&mut switches.environment);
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
        let mut confinement = Confinement::default().readable([&self.cache]).network(network);
        if let Some(python) = self.python.get_or_init(|| Python::in_home(&self.host)).await {
            session.link("python3", &python.program)?;
            confinement = confinement.readable(python.folders());
        }
        let copy = session.copy.clone();
        let mut overlay = self.blind_to_ancestors(&mut session, &copy)?;
        let args: Vec<_> = args.iter().map(|arg| (*arg).to_owned()).collect();
        let ran = session.run(shown, program, &args, confinement).await?;
        overlay.lift()?;
        ran.unless_disk_fault(&[&session.copy, &session.path("")])
    }

    /// Berry reads every `.yarnrc.yml` above the copy, and stops at one that it finds and cannot
    /// read. So where there is one, it gets the project's settings under another name.
    fn blind_to_ancestors<'a>(
        &self,
        session: &mut Session<'_>,
        copy: &'a Path,
    ) -> io::Result<Overlay<'a>> {
        const FILE: &str = ".yarnrc.yml";
        let mut overlay = Overlay::new(copy);
        let mut above = copy.ancestors().skip(1);
        if Family::of(self.format) == Family::Berry && above.any(|it| it.join(FILE).exists()) {
            overlay.replace(rc_files::BERRY_RC, &text_within(copy, FILE))?;
            session.environment.insert("YARN_RC_FILENAME".into(), rc_files::BERRY_RC.into());
        }
        Ok(overlay)
    }
}
