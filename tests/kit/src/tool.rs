//! Real package managers, installed once under cargo's target folder.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::project::succeed;

/// A package manager at a fixed version.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tool {
    /// The npm on `PATH`.
    Npm,
    /// npm 12, which writes lockfile 4. It warns of Node 20, and runs on it.
    Npm12,
    /// pnpm 8, which writes lockfile 6.
    Pnpm8,
    /// pnpm 9.
    Pnpm9,
    /// pnpm 10.
    Pnpm10,
    /// pnpm 12, a native program.
    Pnpm12,
    /// Yarn 1.
    Yarn1,
    /// Yarn 4.
    Berry,
    /// bun.
    Bun,
}

impl Tool {
    /// Every manager but npm 12, which differs only where a project asks for it.
    pub const ALL: [Self; 8] = [
        Self::Npm,
        Self::Pnpm8,
        Self::Pnpm9,
        Self::Pnpm10,
        Self::Pnpm12,
        Self::Yarn1,
        Self::Berry,
        Self::Bun,
    ];

    /// The name that a person types.
    pub fn command(self) -> &'static str {
        match self {
            Self::Npm | Self::Npm12 => "npm",
            Self::Pnpm8 | Self::Pnpm9 | Self::Pnpm10 | Self::Pnpm12 => "pnpm",
            Self::Yarn1 | Self::Berry => "yarn",
            Self::Bun => "bun",
        }
    }

    /// Its version. npm's is whatever the machine has.
    pub fn version(self) -> Option<&'static str> {
        match self {
            Self::Npm => None,
            Self::Npm12 => Some("12.2.3"),
            Self::Pnpm8 => Some("8.15.9"),
            Self::Pnpm9 => Some("9.15.9"),
            Self::Pnpm10 => Some("10.34.10"),
            Self::Pnpm12 => Some("12.30.1"),
            Self::Yarn1 => Some("1.22.22"),
            Self::Berry => Some("4.18.1"),
            Self::Bun => Some("1.5.0"),
        }
    }

    /// The name of the lockfile that it writes.
    pub fn lockfile(self) -> &'static str {
        match self {
            Self::Npm | Self::Npm12 => "package-lock.json",
            Self::Pnpm8 | Self::Pnpm9 | Self::Pnpm10 | Self::Pnpm12 => "pnpm-lock.yaml",
            Self::Yarn1 | Self::Berry => "yarn.lock",
            Self::Bun => "bun.lock",
        }
    }

    /// The arguments with which it installs a lockfile as it stands.
    pub fn frozen_install(self) -> &'static [&'static str] {
        match self {
            Self::Npm | Self::Npm12 => &["ci"],
            Self::Berry => &["install", "--immutable"],
            _ => &["install", "--frozen-lockfile"],
        }
    }

    /// This process's `PATH` with the manager first. The first call installs it.
    pub fn path(self) -> String {
        let inherited = env::var("PATH").expect("PATH is set");
        match self.version() {
            Some(version) => format!("{}:{inherited}", self.install(version).display()),
            None => inherited,
        }
    }

    /// The package that holds the program, and the program's path in it.
    fn source(self) -> (String, &'static str) {
        let os = if cfg!(target_os = "macos") { "darwin" } else { "linux" };
        let (pnpm_cpu, bun_cpu) =
            if cfg!(target_arch = "aarch64") { ("arm64", "aarch64") } else { ("x64", "x64") };
        match self {
            Self::Npm | Self::Npm12 => ("npm".to_owned(), "bin/npm-cli.js"),
            Self::Pnpm8 | Self::Pnpm9 | Self::Pnpm10 => ("pnpm".to_owned(), "bin/pnpm.cjs"),
            Self::Pnpm12 => (format!("@pnpm/exe.{os}-{pnpm_cpu}"), "pnpm"),
            Self::Yarn1 => ("yarn".to_owned(), "bin/yarn.js"),
            Self::Berry => ("@yarnpkg/cli-dist".to_owned(), "bin/yarn.js"),
            Self::Bun => (format!("@oven/bun-{os}-{bun_cpu}"), "bin/bun"),
        }
    }

    /// Installs from the registry that npm is configured with, and returns the program's folder.
    fn install(self, version: &str) -> PathBuf {
        let (package, program) = self.source();
        let name = format!("{}-{version}", self.command());
        let (home, _guard) = install(&name, &[&format!("{package}@{version}")]);
        let bin = home.join("bin");
        fs_err::create_dir_all(&bin).expect("the target folder is writable");
        let link = bin.join(self.command());
        if !link.exists() {
            let target = Path::new("../node_modules").join(package).join(program);
            fs_err::os::unix::fs::symlink(target, link).expect("it is writable");
        }
        bin
    }
}

/// A `node_modules` with real test runners, each at a fixed version. The first call installs them.
pub fn test_runners() -> PathBuf {
    let runners = [
        "ava@6.2.0",
        "jest@29.7.0",
        "jest-jasmine2@29.7.0",
        "mocha@10.8.2",
        "tap@16.3.10",
        "tape@5.9.0",
        "vitest@2.1.9",
    ];
    install("runners", &runners).0.join("node_modules")
}

/// The folder `name` with `packages` in it, and a lock on it, since tests run in many processes.
fn install(name: &str, packages: &[&str]) -> (PathBuf, fs_err::File) {
    let home = managers_folder().join(name);
    fs_err::create_dir_all(&home).expect("the target folder is writable");
    let guard = fs_err::File::create(home.join("lock")).expect("it is writable");
    guard.file().lock().expect("the file system has locks");
    if !home.join("whole").exists() {
        let flags = ["install", "--ignore-scripts", "--no-save", "--no-audit", "--prefix=."];
        succeed(Command::new("npm").args(flags).args(packages).current_dir(&home));
        fs_err::write(home.join("whole"), "").expect("it is writable");
    }
    (home, guard)
}

fn managers_folder() -> PathBuf {
    let test = env::current_exe().expect("the test has a path");
    // Test binaries are `<target>/<profile>/deps/<name>`.
    test.ancestors().nth(3).expect("the test is in a target folder").join("managers")
}
