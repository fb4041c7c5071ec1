//! `cargo xtask dist`: a release archive and npm packages for this machine. It publishes nothing.

mod notices;
mod npm;
mod tarball;

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Message, Metadata, MetadataCommand};
use clap::Args;

use self::tarball::{Entry, Tarball};

const NAME: &str = "lockmend";
const VERSION: &str = env!("CARGO_PKG_VERSION");
const DOCUMENTS: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];
/// Each shell, and the file name that it looks for.
const COMPLETIONS: [(&str, &str); 3] =
    [("bash", "lockmend.bash"), ("fish", "lockmend.fish"), ("zsh", "_lockmend")];

#[derive(Args)]
pub(crate) struct Dist {
    /// Package this binary, built for this machine [default: make a release build]
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// Where to write [default: `dist` in the target folder]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Dist {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let target = printed(Command::new("rustc").args(["--print", "host-tuple"]))?;
        let target = target.trim();
        let options = ["--locked", "--filter-platform", target].map(str::to_owned);
        let metadata = MetadataCommand::new().other_options(options).exec()?;
        let binary = self.binary.map_or_else(build, |path| Ok(fs_err::canonicalize(path)?))?;
        let out = self.out.unwrap_or_else(|| metadata.target_directory.join("dist").into());

        let tarballs = tarballs(&binary, target, &metadata)?;
        fs_err::create_dir_all(&out)?;
        let mut sums = Vec::new();
        for tarball in tarballs {
            sums.push(format!("{}  {}\n", tarball.write(&out)?, tarball.name));
            println!("{}", out.join(&tarball.name).display());
        }
        fs_err::write(out.join("SHA256SUMS"), sums.concat())?;
        Ok(ExitCode::SUCCESS)
    }
}

fn tarballs(binary: &Path, target: &str, metadata: &Metadata) -> Result<[Tarball; 3]> {
    let ask = |args: &[&str]| printed(Command::new(binary).args(args));
    let version = ask(&["--version"])?;
    ensure!(
        version.split_whitespace().take(2).eq([NAME, VERSION]),
        "{} is `{}`, not {NAME} {VERSION}",
        binary.display(),
        version.trim()
    );
    let document = |name| Ok(Entry::file(name, fs_err::read(metadata.workspace_root.join(name))?));
    let licences = DOCUMENTS.into_iter().map(document).collect::<Result<Vec<_>>>()?;
    let manual = Entry::file("man/lockmend.1", ask(&["man"])?);
    let mut program = licences.clone();
    program.push(Entry::file("THIRD-PARTY-NOTICES", notices::gather(metadata)?));
    program.push(Entry::program(NAME, fs_err::read(binary)?));

    let mut entries = program.clone();
    entries.push(manual);
    for (shell, file) in COMPLETIONS {
        entries.push(Entry::file(&format!("completions/{file}"), ask(&["completions", shell])?));
    }
    let folder = format!("{NAME}-{VERSION}-{target}");
    let archive = Tarball { name: format!("{folder}.tar.gz"), folder, entries };
    let platform = npm::Platform::of(target)?;
    Ok([archive, platform.launcher(licences), platform.package(program)])
}

/// Makes a release build, and returns its path.
fn build() -> Result<PathBuf> {
    let mut cargo = Command::new(env::var_os("CARGO").context("run it as `cargo xtask dist`")?);
    cargo.args(["build", "--release", "--locked", "--package", NAME, "--bin", NAME]);
    let messages = printed(cargo.arg("--message-format=json-render-diagnostics"))?;
    let mut executables = Message::parse_stream(messages.as_bytes()).filter_map(|it| match it {
        Ok(Message::CompilerArtifact(artifact)) => artifact.executable,
        _ => None,
    });
    executables.next().map(PathBuf::from).context("cargo built no binary")
}

fn printed(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed with {}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}
