//! The locking phase: the network and credentials, and no code but the manager's.

mod peers;

use std::io;
use std::path::Path;

use npm_graph::Format;
use sandbox::{Confinement, Network};
use yaml_serde::Mapping;

use super::dialect::Switches;
use super::invocation::Verb;
use super::overlay::Overlay;
use super::session::Session;
use super::{Fault, Invocation, PackageManager, Ran, rc_files, seals, tree};
use crate::Error;
use crate::files::{self, text_or_empty};
use crate::provision::Family;

/// npm's warning as it goes on without a release's manifest, and so without its programs.
const MISSING_METADATA: &str = "Could not fetch metadata for";

impl PackageManager {
    /// Installs the lockfile in `copy` as it stands, in place of whatever was installed there,
    /// and runs no script. This also writes `.pnp.cjs` and fills a project's own Yarn cache.
    pub async fn download(&self, copy: &Path) -> Result<Ran, Error> {
        self.hooks.check_before()?;
        let download = async |invocation: Invocation| {
            self.with_any_peers(copy, &invocation).await.map(|(ran, _)| ran)
        };
        if self.format == Format::Npm(1) && !self.host.offline {
            // This format makes npm ask for every package's packument, which locking has just done.
            // A release never changes, so the cached one will do if it has the locked release.
            let cached = Invocation::of(Verb::Download).env("npm_config_prefer_offline", "true");
            let ran = download(cached.env("npm_config_loglevel", "warn")).await?;
            if !ran.log().contains(MISSING_METADATA) {
                return Ok(ran);
            }
        }
        download(Invocation::of(Verb::Download)).await
    }

    /// Runs the manager in `copy`, where it can write only to the copy and to its own cache.
    ///
    /// Whatever it writes to the project's configuration files is undone. The first failure with a
    /// cache from earlier runs is tried again with an empty one, since damage can look like anything.
    pub async fn invoke(&self, copy: &Path, invocation: &Invocation) -> Result<Ran, Error> {
        self.hooks.check_before()?;
        let may_be_the_cache = self.cache.is_inherited() && !self.host.offline;
        let lockfile = may_be_the_cache.then(|| text_within(copy, self.lockfile));
        let outcome = self.invoke_once(copy, invocation).await;
        let Some(lockfile) = lockfile else { return outcome };
        let suspect = match outcome {
            Ok(ran) if !ran.passed() => Some(self.cache.set_aside()?),
            Err(Error::Environment { fault: Fault::Damaged, .. }) => None,
            outcome => return outcome,
        };
        if text_within(copy, self.lockfile) != lockfile {
            files::replace(&copy.join(self.lockfile), lockfile.as_bytes())?;
        }
        let ran = self.invoke_once(copy, invocation).await?;
        if let Some(damaged) = suspect.filter(|_| ran.passed()) {
            self.cache.supersede(&damaged)?;
        }
        Ok(ran)
    }

    async fn invoke_once(&self, copy: &Path, invocation: &Invocation) -> Result<Ran, Error> {
        if invocation.verb == Verb::Download {
            tree::clear(copy, &self.workspaces)?;
        }
        let sources =
            if self.hooks.will_run() { self.sources.anonymous() } else { self.sources.clone() };
        let mut session = Session::open(self, copy, &sources, &[])?;
        let network = if self.host.offline { Network::Off } else { session.connect(&sources)? };
        let mirrored = self.borrow(&mut session, invocation.verb).await?;
        let mut switches = self.switches(&session, invocation)?;
        // Managers freeze the lockfile when they see this.
        session.environment.remove("CI");
        session.environment.append(&mut switches.environment);

        let verb = match invocation.verb {
            Verb::Lock => self.dialect().lock(),
            Verb::Download => self.dialect().download(),
            Verb::Other => &[],
        };
        let mut args: Vec<_> = verb.iter().map(|word| (*word).to_owned()).collect();
        args.extend(invocation.args.iter().cloned());
        let shown = format!("{} {}", self.format.manager(), args.join(" "));
        let end_of_flags = args.iter().position(|arg| arg == "--").unwrap_or(args.len());
        args.splice(end_of_flags..end_of_flags, switches.args);

        let mut overlays = self.overlay(&session.copy)?;
        let confinement = Confinement::default().writable([self.cache.path()]).network(network);
        let mut ran = session.run(shown, &session.program(), &args, confinement).await?;
        mirrored.keep()?;
        overlays.iter_mut().try_for_each(Overlay::lift)?;
        // A reader knows the project's files by their own paths, not by the copy's.
        ran.log = ran.log.replace(&*session.copy.to_string_lossy(), ".");
        let ran = self.judge(ran).map_err(|error| self.sources.explain(error))?;
        self.hooks.check_after(&ran)?;
        Ok(ran)
    }

    /// Tells a fault of the surroundings from a failed step, and keeps no damaged download.
    fn judge(&self, ran: Ran) -> Result<Ran, Error> {
        let cache = self.cache.path();
        let judged = match seals::hollow_archive(&cache) {
            Some(name) => Err(ran.blame(Fault::Damaged, &format!("{name} holds no package"))),
            None => ran.unless_network_fault(self.host.offline, &self.locked),
        };
        match &judged {
            Ok(ran) if ran.passed() => seals::seal(&cache, Family::of(self.format))?,
            Err(Error::Environment { fault: Fault::Damaged, .. }) => self.cache.discard()?,
            _ => {}
        }
        judged
    }

    fn switches(&self, session: &Session<'_>, invocation: &Invocation) -> io::Result<Switches> {
        let (dialect, cache) = (self.dialect(), self.cache.path());
        let mut switches = dialect.always(&cache);
        dialect.online(&mut switches, &cache, self.hooks.will_run());
        if self.host.offline {
            dialect.offline(&mut switches);
        }
        if self.lifts_cooldown() {
            dialect.without_cooldown(&mut switches);
        }
        match self.format {
            Format::Npm(version) if invocation.verb != Verb::Download => {
                let lockfile = text_or_empty(&session.copy.join(self.lockfile));
                let omits_addresses =
                    lockfile.contains("\"integrity\"") && !names_a_tarball(&lockfile);
                switches.arg(format!("--lockfile-version={version}"));
                switches.arg(format!("--omit-lockfile-registry-resolved={omits_addresses}"));
            }
            Format::YarnClassic if invocation.verb == Verb::Lock => {
                let script = session.path("unlinked.js");
                fs_err::write(&script, include_str!("yarn_unlinked.js"))?;
                switches.env("NODE_OPTIONS", format!("--require \"{}\"", script.display()));
                // Yarn's note that all is installed must not stay in the copy.
                switches.arg(format!("--modules-folder={}", session.path("modules").display()));
            }
            Format::Bun(_) => {
                let install = toml::Value::from(self.config.settings.bun.clone());
                let file = session.path("bunfig.toml");
                let bunfig = toml::Table::from_iter([("install".to_owned(), install)]);
                fs_err::write(&file, bunfig.to_string())?;
                switches.arg(format!("--config={}", file.display()));
            }
            _ => {}
        }
        switches.environment.extend(invocation.environment.clone());
        Ok(switches)
    }

    /// Puts inert configuration in place of the copy's, which scripts may have rewritten.
    fn overlay(&self, copy: &Path) -> io::Result<Vec<Overlay>> {
        let settings = &self.config.settings;
        let mut overlay = Overlay::new(copy);
        overlay.hide(".git")?;
        overlay.replace(".npmrc", &rc_files::npmrc(&settings.npmrc))?;
        match Family::of(self.format) {
            Family::Npm => {}
            Family::Pnpm => {
                const FILE: &str = "pnpm-workspace.yaml";
                // This one is the copy's own, since a move may have changed its overrides.
                match rc_files::inert_workspace(&text_within(copy, FILE)) {
                    Some(text) if !text.is_empty() => overlay.replace(FILE, &text)?,
                    _ => overlay.hide(FILE)?,
                }
            }
            Family::YarnClassic => {
                overlay.replace(".yarnrc", &rc_files::yarnrc(&settings.yarnrc))?;
                overlay.hide(".yarnrc.yml")?;
            }
            Family::Berry => {
                let mut inert = settings.berry.clone();
                // The catalogs are the copy's own, since a move may have changed them.
                let own = text_within(copy, ".yarnrc.yml");
                let mut own: Mapping = yaml_serde::from_str(&own).unwrap_or_default();
                inert.extend(["catalog", "catalogs"].iter().filter_map(|it| own.remove_entry(it)));
                if self.hooks.will_run() {
                    inert.insert("plugins".into(), settings.plugins.clone().into());
                }
                overlay.replace(rc_files::BERRY_RC, &rc_files::yaml(&inert))?;
                overlay.hide(".env.yarn")?;
            }
            Family::Bun => {
                for name in ["bunfig.toml", ".env", ".env.local", ".env.production"] {
                    overlay.hide(name)?;
                }
            }
        }
        let mut overlays = vec![overlay];
        for (member, settings) in &self.config.separate_members {
            let folder = fs_err::canonicalize(copy.join(&**member)).ok();
            if let Some(folder) = folder.filter(|folder| folder.starts_with(copy)) {
                let mut overlay = Overlay::new(&folder);
                overlay.replace(".npmrc", &rc_files::npmrc(settings))?;
                overlays.push(overlay);
            }
        }
        Ok(overlays)
    }
}

/// Whether an npm lockfile gives the address of any registry package.
fn names_a_tarball(lockfile: &str) -> bool {
    let mut addresses =
        lockfile.split("\"resolved\"").skip(1).filter_map(|it| it.split('"').nth(1));
    addresses.any(|address| address.starts_with("http") && address.contains("/-/"))
}

/// A file of the copy, unless it is a link that leads out of it.
fn text_within(copy: &Path, name: &str) -> String {
    let path = fs_err::canonicalize(copy.join(name)).ok().filter(|path| path.starts_with(copy));
    path.map(|path| text_or_empty(&path)).unwrap_or_default()
}
