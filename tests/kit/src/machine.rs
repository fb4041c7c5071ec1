//! A made-up user: an empty home whose configuration names a loopback registry.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::project::{succeed, write};
use crate::{Registry, Tool};

/// A home folder and an environment in which one manager reaches one registry, and nothing else.
pub struct Machine {
    tool: Tool,
    folder: TempDir,
    path: String,
}

impl Machine {
    /// Writes `~/.npmrc` and `~/.yarnrc.yml` for `registry`, with its token if it demands one.
    pub fn new(tool: Tool, registry: &Registry) -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let machine = Self { tool, folder, path: tool.path() };
        let url = registry.url();
        let (npm_auth, berry_auth) = match registry.token() {
            Some(token) => (
                format!("always-auth=true\n{}", registry.npmrc_auth()),
                format!("npmAlwaysAuth: true\nnpmAuthToken: \"{token}\"\n"),
            ),
            None => Default::default(),
        };
        machine.write(".npmrc", format!("registry={url}\n{npm_auth}"));
        machine.write(
            ".yarnrc.yml",
            format!("npmRegistryServer: \"{url}\"\nunsafeHttpWhitelist: [127.0.0.1]\n{berry_auth}"),
        );
        machine
    }

    /// Adds the Rust toolchain that built the tests, and `settings` as `~/.cargo/config.toml`.
    #[must_use]
    pub fn with_cargo(mut self, settings: &str) -> Self {
        let sysroot = succeed(Command::new("rustc").arg("--print=sysroot"));
        self.path = format!("{}/bin:{}", sysroot.trim(), self.path);
        self.write(".cargo/config.toml", settings);
        self
    }

    /// Runs Cargo in `project`, with its build output elsewhere. A failure panics.
    pub fn cargo(&self, project: &Path, args: &[&str]) -> String {
        let mut cargo = Command::new("cargo");
        cargo.current_dir(project).env_clear().envs(self.env());
        succeed(cargo.env("CARGO_TARGET_DIR", self.scratch("target")).args(args))
    }

    /// The home folder.
    pub fn home(&self) -> PathBuf {
        self.scratch("home")
    }

    /// A path beside the home folder, such as `cache` or `state`, that goes when this value does.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes a file under the home folder.
    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        write(&self.home().join(path), contents);
    }

    /// The whole environment to hand to lockmend: `HOME`, and a `PATH` that holds the manager.
    pub fn env(&self) -> BTreeMap<String, String> {
        let home = self.home().display().to_string();
        BTreeMap::from([("HOME".to_owned(), home), ("PATH".to_owned(), self.path.clone())])
    }

    /// Writes the lockfile of `project`, from fresh registry data, and leaves no `node_modules`.
    pub fn lock(&self, project: &Path) {
        let args: &[&str] = match self.tool {
            Tool::Npm | Tool::Npm12 => &["install", "--package-lock-only", "--ignore-scripts"],
            Tool::Yarn1 => &["install", "--ignore-scripts", "--modules-folder=.yarn-modules"],
            Tool::Berry => &["install", "--mode=update-lockfile"],
            Tool::Bun => &["install", "--lockfile-only", "--ignore-scripts"],
            _ => &["install", "--lockfile-only", "--ignore-scripts", "--no-frozen-lockfile"],
        };
        self.run(project, args);
        // Yarn 1 cannot lock without installing, and Berry notes what it installed.
        drop(fs_err::remove_dir_all(project.join(".yarn-modules")));
        drop(fs_err::remove_dir_all(project.join("node_modules")));
        drop(fs_err::remove_file(project.join(".yarn/install-state.gz")));
        // Berry also fills the user's cache, from which lockmend would take the packages.
        drop(fs_err::remove_dir_all(self.home().join(".yarn/berry/cache")));
    }

    /// Installs `project` from its lockfile, as its owner's CI would.
    pub fn install_frozen(&self, project: &Path) {
        self.run(project, self.tool.frozen_install());
    }

    /// Runs the manager in `project`, and returns its standard output. A failure panics.
    pub fn run(&self, project: &Path, args: &[&str]) -> String {
        succeed(self.command(project).args(args))
    }

    /// The manager, ready for its arguments. It never sees registry data from an earlier call.
    pub fn command(&self, project: &Path) -> Command {
        let metadata = TempDir::new_in(self.folder.path()).expect("a temporary folder").keep();
        let mut command = Command::new(self.tool.command());
        command.current_dir(project).env_clear().envs(self.env()).env("DO_NOT_TRACK", "1");
        command.env("npm_config_update_notifier", "false");
        match self.tool {
            Tool::Npm | Tool::Npm12 => command
                .env("npm_config_cache", metadata)
                .envs([("npm_config_audit", "false"), ("npm_config_fund", "false")]),
            Tool::Pnpm8 | Tool::Pnpm9 | Tool::Pnpm10 | Tool::Pnpm12 => command
                .envs([("npm_config_cache_dir", &metadata), ("pnpm_config_cache_dir", &metadata)])
                .env("npm_config_manage_package_manager_versions", "false")
                .env("pnpm_config_pm_on_fail", "ignore")
                .env("pnpm_config_update_notifier", "false"),
            Tool::Yarn1 => command
                .env("YARN_CACHE_FOLDER", metadata)
                .env("YARN_DISABLE_SELF_UPDATE_CHECK", "true"),
            Tool::Berry => command.env("YARN_ENABLE_TELEMETRY", "0"),
            Tool::Bun => command.env("BUN_INSTALL_CACHE_DIR", metadata),
        };
        command
    }
}
