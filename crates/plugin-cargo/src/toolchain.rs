//! Finds the installed toolchain that a project asks for, and runs nothing of the project's.

use std::path::{Path, PathBuf};

use model::Runtime;
use remediation::Files;
use sandbox::{Environment, Sandbox, Step};
use semver::Version;
use tokio::sync::OnceCell;

use crate::error::Error;
use crate::manifest::rust_version;
use crate::plugin::Session;
use crate::workspace::text_of;

/// In the order in which rustup reads them.
pub(crate) const FILES: [&str; 2] = ["rust-toolchain", "rust-toolchain.toml"];

/// The name of a toolchain, such as `1.85` or `nightly`.
#[derive(Clone)]
pub(crate) struct Channel {
    name: String,
    file: &'static str,
}

impl Channel {
    /// A file's `path`, or a path in place of a name, would run the project's own programs.
    pub(crate) fn of(files: Files<'_>) -> Option<Self> {
        let (file, text) =
            FILES.into_iter().find_map(|it| Some((it, text_of(files, it).ok()??)))?;
        let name = match text.parse::<toml::Table>() {
            Ok(table) => table.get("toolchain")?.get("channel")?.as_str()?.to_owned(),
            Err(_) => text.trim_start_matches('\u{feff}').trim().to_owned(),
        };
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_.".contains(it);
        let is_name =
            name.starts_with(|it: char| it.is_ascii_alphanumeric()) && name.chars().all(is_plain);
        is_name.then_some(Self { name, file })
    }
}

pub(crate) struct Toolchain {
    /// Its programs are run from here, since rustup's proxies would read the project's files.
    pub(crate) sysroot: PathBuf,
    pub(crate) version: Version,
    /// How it compares with the one that the project asks for, if it asks.
    pub(crate) runtime: Option<Runtime>,
}

impl Toolchain {
    pub(crate) async fn of(session: &Session) -> Result<&Self, Error> {
        session
            .tools(|| Ok::<_, Error>(OnceCell::new()))?
            .get_or_try_init(|| Self::find(session))
            .await
    }

    /// The project's toolchain if that is installed, and else the user's default.
    async fn find(session: &Session) -> Result<Self, Error> {
        let mut above = session.root().ancestors().skip(1).take(session.depth());
        let channel = session.project().channel.clone();
        let channel = channel.or_else(|| above.find_map(|it| Channel::of(Files::on_disk(it))));
        let mut environment = session.config().environment.clone();
        environment.insert("RUSTUP_AUTO_INSTALL".into(), "0".into());
        let sysroot = async |environment: &Environment| {
            ask(Path::new("rustc"), "--print=sysroot", environment).await.map(PathBuf::from)
        };
        let mut wanted = None;
        if let Some(Channel { name, .. }) = &channel {
            let mut environment = environment.clone();
            environment.entry("RUSTUP_TOOLCHAIN".into()).or_insert_with(|| name.clone());
            wanted = sysroot(&environment).await.ok();
        }
        let is_installed = wanted.is_some();
        let sysroot = match wanted {
            Some(sysroot) => sysroot,
            None => sysroot(&environment).await?,
        };
        let line = ask(&sysroot.join("bin/rustc"), "--version", &environment).await?;
        let version = line.split(' ').nth(1).and_then(rust_version);
        let version =
            version.ok_or_else(|| Error::Toolchain(format!("`{line}` names no version")))?;
        let runtime = channel.and_then(|Channel { name, file }| {
            let range = name.parse().or_else(|_| "*".parse()).ok()?;
            let mut runtime =
                Runtime::new("Rust", &version.to_string().parse().ok()?, file, &range);
            runtime.is_wanted &= is_installed || range.as_str() == name;
            runtime.wanted = name;
            Some(runtime)
        });
        Ok(Self { sysroot, version, runtime })
    }

    /// One of its programs. A distribution may keep Cargo apart from the compiler, on `PATH`.
    pub(crate) fn program(&self, name: &str) -> String {
        let path = self.sysroot.join("bin").join(name);
        if path.exists() { path.to_string_lossy().into_owned() } else { name.to_owned() }
    }
}

/// What the user's own `program` answers, far from any project.
async fn ask(program: &Path, question: &str, environment: &Environment) -> Result<String, Error> {
    let step = Step::new(program, "/").args([question]).envs(environment.clone());
    let outcome = Sandbox::off().run(&step).await.map_err(|it| Error::Toolchain(it.to_string()))?;
    let answer = if outcome.succeeded() { &outcome.stdout } else { &outcome.output };
    let line = vocab::plain_line(answer.lines().next().unwrap_or_default());
    if outcome.succeeded() { Ok(line) } else { Err(Error::Toolchain(line)) }
}
