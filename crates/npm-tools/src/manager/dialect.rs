//! Each manager's words for the same things.

use std::path::Path;

use sandbox::Environment;

use crate::provision::Family::{self, Berry, Bun, Npm, Pnpm, YarnClassic};

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub(super) family: Family,
    /// Major and minor.
    pub(super) version: (u64, u64),
}

/// Arguments and variables that go together.
#[derive(Default)]
pub(super) struct Switches {
    pub(super) args: Vec<String>,
    pub(super) environment: Environment,
}

impl Switches {
    pub(super) fn arg(&mut self, arg: impl Into<String>) {
        self.args.push(arg.into());
    }

    pub(super) fn env(&mut self, name: &str, value: impl Into<String>) {
        self.environment.insert(name.to_owned(), value.into());
    }

    /// An npm or pnpm setting, as a variable, so that a script's own calls inherit it.
    pub(super) fn setting(&mut self, family: Family, name: &str, value: &str) {
        let name = name.replace('-', "_");
        self.env(&format!("npm_config_{name}"), value);
        if family == Pnpm {
            self.env(&format!("pnpm_config_{name}"), value);
        }
    }
}

impl Dialect {
    pub(super) fn lock(self) -> &'static [&'static str] {
        match self.family {
            Npm => &["install", "--package-lock-only"],
            Pnpm => &["install", "--lockfile-only", "--no-frozen-lockfile"],
            YarnClassic => &["install"],
            Berry if self.version < (3, 0) => &["install", "--skip-builds"],
            Berry => &["install", "--mode=update-lockfile"],
            Bun => &["install", "--lockfile-only"],
        }
    }

    pub(super) fn download(self) -> &'static [&'static str] {
        match self.family {
            Npm => &["ci"],
            Pnpm | YarnClassic | Bun => &["install", "--frozen-lockfile"],
            Berry if self.version < (3, 0) => &["install", "--immutable", "--skip-builds"],
            Berry => &["install", "--immutable", "--mode=skip-build"],
        }
    }

    /// Runs the install scripts that a download left out. Merely installing again would skip them.
    pub(super) fn build(self) -> &'static [&'static str] {
        match self.family {
            Npm => &["rebuild"],
            Pnpm => &["rebuild", "--pending"],
            YarnClassic => &["install", "--frozen-lockfile", "--offline", "--force"],
            Berry => &["install", "--immutable"],
            Bun => &["install", "--frozen-lockfile", "--backend=copyfile"],
        }
    }

    /// What holds in every phase: the cache is here, no file is hard-linked out of it, no other
    /// version of the manager is fetched, and nobody is told of the run.
    pub(super) fn always(self, cache: &Path) -> Switches {
        let mut switches = Switches::default();
        let within = |name| cache.join(name).to_string_lossy().into_owned();
        let mut set = |name, value: &str| switches.setting(self.family, name, value);
        for name in ["update-notifier", "audit", "fund"] {
            set(name, "false");
        }
        match self.family {
            // npm reads its cache only to download, and scripts get a private one.
            Npm => {}
            Pnpm => {
                set("store-dir", &within("store"));
                set("package-import-method", "clone-or-copy");
                set("pm-on-fail", "ignore");
                for name in [
                    "manage-package-manager-versions",
                    "package-manager-strict",
                    "side-effects-cache",
                    "enable-global-virtual-store",
                    "verify-deps-before-run",
                ] {
                    set(name, "false");
                }
            }
            YarnClassic => {
                switches.env("YARN_CACHE_FOLDER", within("classic"));
                switches.env("YARN_IGNORE_PATH", "1");
                switches.env("YARN_DISABLE_SELF_UPDATE_CHECK", "true");
                switches.env("SKIP_YARN_COREPACK_CHECK", "1");
            }
            Berry => {
                switches.env("YARN_GLOBAL_FOLDER", within("berry"));
                switches.env("YARN_IGNORE_PATH", "1");
                switches.env("YARN_ENABLE_TELEMETRY", "0");
                if self.version >= (3, 0) {
                    switches.env("YARN_NM_MODE", "classic");
                }
            }
            Bun => switches.env("BUN_INSTALL_CACHE_DIR", within("bun")),
        }
        switches.env("DO_NOT_TRACK", "1");
        switches.env("NO_COLOR", "1");
        switches
    }

    /// What keeps a manager that has the network from running anyone's code.
    pub(super) fn online(self, switches: &mut Switches, cache: &Path, runs_hooks: bool) {
        let metadata = cache.join("metadata").to_string_lossy().into_owned();
        if matches!(self.family, Npm | Pnpm) {
            // By default an unreachable registry takes over a minute to report.
            switches.setting(self.family, "fetch-retry-mintimeout", "250");
            switches.setting(self.family, "fetch-retry-maxtimeout", "2000");
        }
        if self.family != Berry {
            switches.arg("--ignore-scripts");
        }
        match self.family {
            Npm => {
                switches.arg("--git=git");
                switches.setting(Npm, "cache", &metadata);
                switches.setting(Npm, "logs-max", "0");
            }
            Pnpm => {
                switches.setting(Pnpm, "cache-dir", &metadata);
                switches.args.extend((!runs_hooks).then(|| "--ignore-pnpmfile".to_owned()));
            }
            YarnClassic => {
                switches.arg("--non-interactive");
                // The flag does not reach the install that Yarn runs inside a git dependency.
                switches.env("YARN_IGNORE_SCRIPTS", "true");
            }
            Berry => {
                switches.env("YARN_RC_FILENAME", super::rc_files::BERRY_RC);
                switches.env("YARN_ENABLE_IMMUTABLE_INSTALLS", "false");
                // A plugin that is left out leaves its settings behind.
                switches.env("YARN_ENABLE_STRICT_SETTINGS", "false");
            }
            Bun => switches.arg("--backend=copyfile"),
        }
        // git would obey the `config` of a project that is laid out as a bare repository.
        switches.env("GIT_CONFIG_COUNT", "1");
        switches.env("GIT_CONFIG_KEY_0", "safe.bareRepository");
        switches.env("GIT_CONFIG_VALUE_0", "explicit");
        switches.env("GIT_TERMINAL_PROMPT", "0");
    }

    pub(super) fn offline(self, switches: &mut Switches) {
        match self.family {
            Npm | Pnpm | YarnClassic => switches.arg("--offline"),
            Berry => switches.env("YARN_ENABLE_NETWORK", "0"),
            Bun => {}
        }
    }

    /// Has the manager take releases of any age. Older versions have no cooldown.
    pub(super) fn without_cooldown(self, switches: &mut Switches) {
        match self.family {
            Npm if self.version >= (11, 10) => switches.arg("--min-release-age=0"),
            Pnpm if self.version >= (10, 16) => switches.arg("--config.minimum-release-age=0"),
            Berry if self.version >= (4, 10) => switches.env("YARN_NPM_MINIMAL_AGE_GATE", "0"),
            Bun if self.version >= (1, 3) => switches.arg("--minimum-release-age=0"),
            _ => {}
        }
    }
}
