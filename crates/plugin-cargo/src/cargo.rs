//! Runs Cargo on a copy: with the network and no code of the project's, or the other way round.
//!
//! Cargo reads its settings from the folder that it starts in, so it always starts in `/`, and is
//! handed the settings that it may see.

use std::io::Write as _;
use std::path::{Path, PathBuf};

use remediation::Activity;
use sandbox::{Confinement, Ending, Environment, Network, Outcome, Step};
use tempfile::NamedTempFile;
use vocab::{Digest, Secret, plain_line};

use crate::error::{Error, Stop};
use crate::plugin::Session;
use crate::settings::{Layers, Settings};
use crate::toolchain::Toolchain;
use crate::{index, manifest};

/// The folder of the cache that has a Cargo home for each set of registries.
pub(crate) const HOMES: &str = "cargo-v1";

/// The user's variables that tell a command how to reach the network.
const NETWORK_VARIABLES: [&str; 7] = [
    "CARGO_HTTP_",
    "CARGO_NET_RETRY",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "ALL_PROXY",
    "SSL_CERT_",
];
/// Those that a build needs to find system libraries, or to keep within the machine's means.
const BUILD_VARIABLES: [&str; 6] =
    ["CARGO_BUILD_JOBS", "LIBCLANG_PATH", "OPENSSL_DIR", "PKG_CONFIG_PATH", "PROTOC", "RUSTFLAGS"];
/// What Cargo prints when a registry, a repository or the disk fails it.
const FAULTS: [&str; 12] = [
    "download of ",
    "failed to download",
    "failed to get successful HTTP response",
    "network failure seems to have happened",
    "failed to fetch",
    "failed to clone",
    "no token found",
    "token rejected",
    "authenticated registries require",
    "offline mode",
    "--offline was specified",
    "No space left on device",
];

pub(crate) struct Cargo<'a> {
    session: &'a Session,
    pub(crate) toolchain: &'a Toolchain,
    pub(crate) copy: &'a Path,
    layers: Layers,
    /// lockmend's own, so that no run changes the user's.
    home: PathBuf,
}

/// What a Cargo home is for.
#[derive(Clone, Copy)]
pub(crate) enum Home {
    /// It never gets a crate's code, since offline Cargo would prefer the releases that it has.
    Locking,
    Building,
}

impl<'a> Cargo<'a> {
    pub(crate) async fn open(
        session: &'a Session,
        copy: &'a Path,
        home: Home,
    ) -> Result<Self, Error> {
        let (toolchain, layers) = (Toolchain::of(session).await?, Layers::read(session, copy)?);
        let own = layers.user.to_toml();
        let indexes = indexes(&session.config().environment).map(|(_, address)| &**address);
        let key: Vec<_> = layers.all.addresses().chain(indexes).chain([&*own]).collect();
        let homes = session.config().cache_dir.join(HOMES);
        let purpose = match home {
            Home::Locking => "locking",
            Home::Building => "building",
        };
        let home = homes
            .join(format!("{purpose}-{}", &Digest::of(key.join("\n").as_bytes()).to_hex()[..16]));
        let file = home.join("config.toml");
        if fs_err::read(&file).ok().is_none_or(|it| it != own.as_bytes()) {
            fs_err::create_dir_all(&home)?;
            temporary(&home, &own)?.persist(file).map_err(|it| it.error)?;
        }
        Ok(Self { session, toolchain, copy, layers, home })
    }

    pub(crate) fn index_folders(&self) -> index::Folders {
        let local = self.layers.all.local_registries().map(|it| it.join("index"));
        index::Folders { caches: self.home.join("registry/index"), local: local.collect() }
    }

    /// Whether it builds from vendored sources that no patch of the project can keep in step.
    pub(crate) fn has_foreign_vendor(&self) -> bool {
        let own = &self.session.project().vendored;
        let is_own = |folder: &Path| own.iter().any(|it| self.copy.join(it) == folder);
        !self.layers.all.vendored.iter().all(|it| is_own(it))
    }

    /// Runs a command that locks or downloads. Its log has no token.
    pub(crate) async fn online(&self, args: &[&str]) -> Result<Outcome, Error> {
        let outcome = self.resolve(args, self.session.config().offline).await?;
        let is_fault = || FAULTS.iter().any(|sign| complaint(&outcome.output).contains(sign));
        match outcome.ending {
            Ending::Exited(code) if code == 0 || !is_fault() => Ok(outcome),
            Ending::Exited(_) => Err(Error::Unreachable(cause(&outcome.output))),
            ending => Err(Error::Unreachable(format!("it {ending}"))),
        }
    }

    /// The same, with no failure taken for a fault. Offline, it has only the cached index files.
    pub(crate) async fn resolve(&self, args: &[&str], is_offline: bool) -> Result<Outcome, Error> {
        let config = self.session.config();
        let settings = temporary(self.session.scratch(), &self.layers.all.to_toml())?;
        let is_for_network =
            |name: &str| NETWORK_VARIABLES.iter().any(|it| name.to_uppercase().starts_with(it));
        let mut variables = self.layers.secrets.clone();
        variables
            .extend(config.environment.clone().into_iter().filter(|(it, _)| is_for_network(it)));
        let authorities =
            ["CARGO_HTTP_CAINFO", "SSL_CERT_FILE", "SSL_CERT_DIR"].map(|it| variables.get(it));
        let confinement = (self.confinement().writable([&self.home]))
            .readable([settings.path()])
            .readable(authorities.into_iter().flatten())
            .readable(self.local_repositories())
            .network(if is_offline { Network::Off } else { Network::On });
        let step = Step::new(self.toolchain.program("cargo"), "/")
            .args(args)
            .args(self.location([settings.path()]))
            .envs(self.variables(&[]))
            .envs(variables)
            .envs([
                ("CARGO_NET_OFFLINE", if is_offline { "true" } else { "false" }),
                ("CARGO_REGISTRY_GLOBAL_CREDENTIAL_PROVIDERS", "cargo:token"),
                ("CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS", "fallback"),
            ])
            .time_limit(config.policy.step_time_limit);
        let mut outcome = self.session.sandbox().run(&step.confined(confinement)).await?;
        let tokens = self.layers.secrets.iter().filter(|(name, _)| name.ends_with("_TOKEN"));
        outcome.output = tokens.fold(outcome.output, |log, (_, it)| Secret::new(it).mask_in(&log));
        outcome.output = outcome.output.replace(&*self.copy.to_string_lossy(), ".");
        Ok(outcome)
    }

    /// Like [`online`](Self::online), where a failure is Cargo's refusal.
    pub(crate) async fn lock(&self, args: &[&str]) -> Result<(), Stop> {
        let outcome = self.online(args).await?;
        if outcome.succeeded() {
            return Ok(());
        }
        let command = &format!("cargo {}", args.join(" "));
        self.session.tell(Activity::Ran { command, log: &outcome.output });
        Err(Stop::refused(cause(&outcome.output)))
    }

    /// A step that runs `words` and the project's code, and may write `writable` besides the copy.
    pub(crate) fn check_step(&self, words: &[String], folder: &Path, writable: &[&Path]) -> Step {
        let config = self.session.config();
        let granted =
            BUILD_VARIABLES.map(str::to_owned).into_iter().chain(config.policy.pass_env.clone());
        // The home is shared between runs, so no build script may change it.
        let confinement = (self.confinement().readable([&self.home]).writable(writable))
            .readable(self.layers.user_home.iter().map(|it| it.join("bin")))
            .network(config.network_for_checks());
        Step::new(&words[0], folder)
            .args(&words[1..])
            // Neither changes what a build does, and both would cost time and gigabytes.
            .envs([("CARGO_INCREMENTAL", "0"), ("CARGO_PROFILE_DEV_DEBUG", "0")])
            .envs([("CARGO_NET_OFFLINE", "true"), ("CARGO_CACHE_AUTO_CLEAN_FREQUENCY", "never")])
            .envs(self.variables(&granted.collect::<Vec<_>>()))
            .time_limit(config.policy.step_time_limit)
            .confined(confinement)
    }

    /// The words of `cargo COMMAND` with all of the project's settings.
    pub(crate) fn words<'w>(&self, command: impl Iterator<Item = &'w str>) -> Vec<String> {
        let own = command.map(str::to_owned);
        let location = self.location(self.layers.project_files.iter().map(PathBuf::as_path));
        // These would hide which suite a test belongs to.
        let plain = ["--config=term.quiet=false", "--config=term.verbose=false", "--color=never"]
            .map(str::to_owned);
        [self.toolchain.program("cargo")]
            .into_iter()
            .chain(own)
            .chain(location)
            .chain(plain)
            .collect()
    }

    fn location<'p>(&self, settings: impl IntoIterator<Item = &'p Path>) -> Vec<String> {
        let manifest = format!("--manifest-path={}", self.copy.join(manifest::NAME).display());
        settings
            .into_iter()
            .map(|it| format!("--config={}", it.display()))
            .chain([manifest])
            .collect()
    }

    fn variables(&self, granted: &[String]) -> Environment {
        let (user, bin) = (&self.session.config().environment, self.toolchain.sysroot.join("bin"));
        let mut variables = sandbox::allowlisted(user, granted);
        variables.extend(indexes(user).map(|(name, address)| (name.clone(), address.clone())));
        let path = user.get("PATH").map_or("/usr/bin:/bin", String::as_str);
        variables.insert("PATH".into(), format!("{}:{path}", bin.display()));
        variables.insert("CARGO_HOME".into(), self.home.to_string_lossy().into_owned());
        variables.insert("CARGO_TERM_COLOR".into(), "never".into());
        variables
    }

    fn confinement(&self) -> Confinement {
        let config = self.session.config();
        let sources = self.trusted().local_registries().chain(self.layers.user.patch_folders());
        Confinement::default()
            .writable_with_neighbours(self.copy, self.session.depth())
            .readable([&self.toolchain.sysroot])
            .readable(
                sources.filter(|it| it.join("index").is_dir() || it.join(manifest::NAME).is_file()),
            )
            .hidden([&config.state_dir, self.session.root()])
            .hidden(config.environment.get("HOME"))
            .hidden(self.layers.private_files())
    }

    /// The settings that may open a folder outside the copy to Cargo.
    fn trusted(&self) -> &Settings {
        if self.session.config().policy.is_clone { &self.layers.user } else { &self.layers.all }
    }

    /// The git repositories and indexes on this machine that the project uses.
    fn local_repositories(&self) -> Vec<PathBuf> {
        let is_clone = self.session.config().policy.is_clone;
        let packages = self.session.project().lockfile.packages.iter().filter(|_| !is_clone);
        let locked = packages.filter_map(|it| it.source.as_ref()?.url().to_file_path().ok());
        let named = self.trusted().addresses().filter_map(|it| it.strip_prefix("file://"));
        locked.chain(named.map(PathBuf::from)).collect()
    }
}

/// The registries that the user's variables define.
fn indexes(environment: &Environment) -> impl Iterator<Item = (&String, &String)> {
    environment
        .iter()
        .filter(|(name, _)| name.starts_with("CARGO_REGISTRIES_") && name.ends_with("_INDEX"))
}

fn temporary(folder: &Path, text: &str) -> std::io::Result<NamedTempFile> {
    let mut file = tempfile::Builder::new().suffix(".toml").tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    Ok(file)
}

/// The part of a log from its error on. Warnings before it may tell of retries that succeeded.
fn complaint(log: &str) -> &str {
    log.find("\nerror:").filter(|_| !log.starts_with("error:")).map_or(log, |at| &log[at + 1..])
}

/// Cargo's error and its deepest cause, in one line.
pub(crate) fn cause(log: &str) -> String {
    let first_line = |text: &str| plain_line(text.trim().lines().next().unwrap_or_default());
    let error = complaint(log).trim_start_matches("error:");
    let line = match error.rsplit_once("Caused by:") {
        Some((_, deepest)) => format!("{}: {}", first_line(error), first_line(deepest)),
        None => first_line(error),
    };
    vocab::redact(&line).into_owned()
}
