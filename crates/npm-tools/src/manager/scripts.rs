//! The script phase: anyone's code, with no credentials, no network and a read-only cache.

use std::io;
use std::path::{Path, PathBuf};

use sandbox::{Confinement, Network};

use super::session::Session;
use super::{PackageManager, Ran, tree};
use crate::Error;
use crate::config::Sources;
use crate::files::text_or_empty;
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
        let mut sources = self.sources.anonymous();
        if dialect.family == Family::Bun {
            // bun finds a cached package by its registry's whole address, which it also locks.
            let lockfile = text_or_empty(&copy.join(self.lockfile));
            sources = self.sources.admitting(&lockfile).anonymous();
            // bun runs a package's scripts only as it puts the package in place.
            tree::clear(copy, &self.workspaces)?;
        }
        let mut args = dialect.build().to_vec();
        if dialect.family == Family::Pnpm && self.workspaces.len() > 1 {
            args.push("--recursive");
        }
        let mut ran = self.run_manager(copy, &sources, &args).await?;
        // `npm ci` ends with these, and `npm rebuild` leaves them out.
        for event in ["prepublish", "prepare"] {
            if dialect.family == Family::Npm && ran.passed() && self.scripts.contains(event) {
                ran = ran.followed_by(&self.run_script(copy, event).await?);
            }
        }
        Ok(Some(ran))
    }

    /// Runs a script of the root manifest, with its `pre` and `post` scripts where the manager does.
    pub async fn run_script(&self, copy: &Path, name: &str) -> Result<Ran, Error> {
        if !self.scripts.contains(name) || name.starts_with('-') {
            return Err(Error::NoScript(name.to_owned()));
        }
        self.run_manager(copy, &self.sources.anonymous(), &["run", name]).await
    }

    /// Runs `command` in `sh`, where the project's dependencies and their programs can be found.
    pub async fn run_command(&self, copy: &Path, command: &str) -> Result<Ran, Error> {
        let mut session = self.script_session(copy, &self.sources.anonymous())?;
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

    async fn run_manager(
        &self,
        copy: &Path,
        sources: &Sources,
        args: &[&str],
    ) -> Result<Ran, Error> {
        let session = self.script_session(copy, sources)?;
        let shown = format!("{} {}", self.format.manager(), args.join(" "));
        let program = session.program();
        self.run_confined(session, shown, &program, args).await
    }

    fn script_session(&self, copy: &Path, sources: &Sources) -> Result<Session<'_>, Error> {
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
        let ran = session.run(shown, program, &args, confinement).await?;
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
