//! What one step is given: a home of its own, and a `PATH` that starts with the right programs.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use fs_err::os::unix::fs::symlink;
use npm_graph::Manager;
use sandbox::{Confinement, Environment, Network, Step};

use super::private_folder::PrivateFolder;
use super::{PackageManager, Ran, rc_files, tree};
use crate::config::{Sources, required_variables};
use crate::provision::Family;
use crate::{Error, files};

/// The private folder of one step. It may hold credentials, and goes when this is dropped.
pub(super) struct Session<'a> {
    pub(super) manager: &'a PackageManager,
    folder: PrivateFolder,
    pub(super) copy: PathBuf,
    pub(super) environment: Environment,
    /// Whether the step may change the copy.
    pub(super) may_write: bool,
}

impl<'a> Session<'a> {
    /// Sets the manager up to use `sources`. The step sees the user's variables named in `extra`.
    pub(super) fn open(
        manager: &'a PackageManager,
        copy: &Path,
        sources: &Sources,
        extra: &[String],
    ) -> io::Result<Self> {
        let folder = PrivateFolder::create()?;
        let environment = sandbox::allowlisted(&manager.host.environment, extra);
        let copy = fs_err::canonicalize(copy)?;
        let mut session = Self { manager, folder, copy, environment, may_write: true };
        session.link_programs()?;
        session.write_home(sources)?;
        session.blank_missing_variables();
        if !manager.config.separate_members.is_empty() {
            // The setting may be the user's own, or in a file that this pnpm does not read.
            for name in ["npm", "pnpm"].map(|it| format!("{it}_config_shared_workspace_lockfile")) {
                session.environment.insert(name, "false".to_owned());
            }
        }
        Ok(session)
    }

    /// A path in the private folder.
    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The manager, as scripts find it.
    pub(super) fn program(&self) -> PathBuf {
        self.path("bin").join(self.manager.format.manager().as_str())
    }

    /// Runs `program`. It may use the copy, and touch what `confinement` adds.
    pub(super) async fn run(
        &self,
        shown: String,
        program: &Path,
        args: &[String],
        confinement: Confinement,
    ) -> Result<Ran, Error> {
        let PackageManager { host, node, config, .. } = self.manager;
        let confinement = if self.may_write {
            confinement.writable_with_neighbours(&self.copy, host.depth)
        } else {
            confinement.readable(self.copy.ancestors().nth(host.depth))
        };
        let confinement = confinement
            .writable([self.folder.path()])
            .readable(node.folders())
            .readable([&self.manager.program.package])
            .hidden(host.hidden.iter().chain([&host.home, &host.cache]))
            .hidden(&config.credential_files)
            // The real folder holds the project's credentials.
            .hidden(Some(&config.root).filter(|root| **root != self.copy));
        let step = Step::new(program, &self.copy)
            .args(args)
            .envs(&self.environment)
            .time_limit(host.time_limit)
            .confined(confinement);
        let outcome = host.sandbox.run(&step).await?;
        let log = config.mask(&outcome.output);
        Ok(Ran { command: shown, ending: outcome.ending, log, reports: Vec::new() })
    }

    /// Puts `program` first on the step's `PATH`.
    pub(super) fn link(&self, name: &str, program: &Path) -> io::Result<()> {
        symlink(program, self.path("bin").join(name))
    }

    fn link_programs(&mut self) -> io::Result<()> {
        let PackageManager { host, node, program, .. } = self.manager;
        let bin = self.path("bin");
        fs_err::create_dir(&bin)?;
        let entry = self.launcher()?.unwrap_or_else(|| program.path.clone());
        symlink(&entry, self.program())?;
        self.link("node", &node.program)?;
        let beside = |name| program.path.with_file_name(name);
        let companion = match Family::of(self.manager.format) {
            Family::Npm => ("npx", beside("npx-cli.js")),
            Family::Pnpm => ("pnpx", beside("pnpx.cjs")),
            Family::YarnClassic | Family::Berry => ("yarnpkg", entry),
            Family::Bun => ("bunx", program.path.clone()),
        };
        // Some managers would download node-gyp, which a step without the network cannot.
        for (name, target) in node.gyp().map(|gyp| ("node-gyp", gyp)).into_iter().chain([companion])
        {
            self.link(name, &target)?;
        }
        let first = [Some(bin.as_path()), node.program.parent()].into_iter().flatten();
        let folders: Vec<_> = first.chain(host.search_path()).map(Path::to_string_lossy).collect();
        self.environment.insert("PATH".to_owned(), folders.join(":"));
        Ok(())
    }

    /// A script that starts Yarn blind to the settings outside the copy, if there are any.
    ///
    /// Without namespaces a step can find those files and not read them, and Yarn stops at that.
    /// Yarn 1 has no switch that skips them and keeps the project's own.
    fn launcher(&self) -> io::Result<Option<PathBuf>> {
        const SOUGHT: [&str; 4] = [".npmrc", ".yarnrc", ".yarnrc.yml", "package.json"];
        let PackageManager { node, program, format, .. } = self.manager;
        let above = self.copy.ancestors().skip(1).flat_map(|it| SOUGHT.map(|name| it.join(name)));
        let absent: Vec<_> = above.chain([node.global_npmrc()]).filter(|it| it.exists()).collect();
        if absent.is_empty() || format.manager() != Manager::Yarn {
            return Ok(None);
        }
        let given = serde_json::to_string(&(&program.path, absent))?;
        let body = include_str!("yarn_launcher.js");
        let file = self.path("yarn.cjs");
        fs_err::write(
            &file,
            format!("#!/usr/bin/env node\nconst [program, absent] = {given};\n{body}"),
        )?;
        fs_err::set_permissions(&file, PermissionsExt::from_mode(0o700))?;
        Ok(Some(file))
    }

    fn write_home(&mut self, sources: &Sources) -> io::Result<()> {
        let (family, settings) = (Family::of(self.manager.format), &self.manager.config.settings);
        let home = self.path("home");
        fs_err::create_dir(&home)?;
        if family == Family::Berry {
            // Its versions differ in which name they look for in the home.
            for name in [".yarnrc.yml", rc_files::BERRY_RC] {
                fs_err::write(
                    home.join(name),
                    rc_files::user_berry(
                        sources,
                        &settings.user_berry,
                        &self.manager.scope_settings(),
                    ),
                )?;
            }
        } else {
            let npmrc = rc_files::user_npmrc(family, sources, &settings.user_npmrc);
            fs_err::write(home.join(".npmrc"), npmrc)?;
        }
        if !sources.named.is_empty() {
            let folder = home.join(".config");
            let text = rc_files::user_pnpm(sources, self.manager.version().major());
            files::replace(&folder.join("pnpm/config.yaml"), text.as_bytes())?;
            self.set_path("XDG_CONFIG_HOME", &folder);
        }
        self.set_path("HOME", &home);
        // The real global file has been read already, and may hold credentials.
        self.set_path("npm_config_globalconfig", &home.join("global-npmrc"));
        Ok(())
    }

    /// Takes the secrets in registries' paths out of what a download left, before scripts run.
    /// The result is what the step must not read besides.
    pub(super) fn forget_addresses(&self) -> io::Result<Vec<PathBuf>> {
        let PackageManager { sources, cache, workspaces, .. } = self.manager;
        let cache = cache.path();
        if !sources.has_path_secrets() {
            return Ok(Vec::new());
        }
        tree::edit_records(&self.copy, workspaces, |text| sources.without_path_secrets(text))?;
        // bun keeps packuments among its packages, and fetches them again when it needs them.
        for entry in fs_err::read_dir(cache.join("bun")).into_iter().flatten() {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "npm") {
                files::remove(&path)?;
            }
        }
        Ok(vec![cache.join("metadata"), cache.join("berry/metadata")])
    }

    /// Gives the step the network, through the proxies and authorities of `sources`.
    pub(super) fn connect(&mut self, sources: &Sources) -> io::Result<Network> {
        let network = &sources.network;
        let certificates = rc_files::certificates(&network.authorities);
        if !certificates.is_empty() {
            let file = self.path("authorities.pem");
            fs_err::write(&file, certificates)?;
            self.set_path("NODE_EXTRA_CA_CERTS", &file);
        }
        let exposed = |proxy: &Option<vocab::Secret>| Some(proxy.as_ref()?.expose().to_owned());
        for (name, value) in [
            ("http_proxy", exposed(&network.http_proxy)),
            ("https_proxy", exposed(&network.https_proxy)),
            ("no_proxy", network.no_proxy.clone()),
        ] {
            let Some(value) = value else { continue };
            self.environment.extend([(name.to_uppercase(), value.clone()), (name.into(), value)]);
        }
        Ok(Network::On)
    }

    /// Managers refuse a file that names an unset variable, and the real values are withheld.
    fn blank_missing_variables(&mut self) {
        for name in [".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml"] {
            let text = files::text_or_empty(&self.manager.config.root.join(name));
            // Berry takes every `YARN_` variable for a setting, and the sandbox sets `TMPDIR`.
            let is_free = |name: &String| {
                name != "TMPDIR" && !name.starts_with("YARN_") || name.starts_with("YARN_NPM_")
            };
            for variable in required_variables(&text).into_iter().filter(is_free) {
                self.environment.entry(variable).or_default();
            }
        }
    }

    /// Has every Node of the step load `script` first.
    pub(super) fn preload(&mut self, script: &Path) {
        let options = self.environment.entry("NODE_OPTIONS".to_owned()).or_default();
        *options = format!("{options} --require \"{}\"", script.display());
    }

    pub(super) fn set_path(&mut self, name: &str, path: &Path) {
        self.environment.insert(name.to_owned(), path.to_string_lossy().into_owned());
    }
}
