//! Two npm packages with no install script: the binary, and a launcher that depends on it.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::tarball::{Entry, Tarball};
use super::{NAME, VERSION};

const LAUNCHER: &str = "lockmend.js";

/// A platform, in npm's words.
pub(super) struct Platform {
    os: &'static str,
    cpu: &'static str,
    libc: Option<&'static str>,
}

impl Platform {
    pub(super) fn of(target: &str) -> Result<Self> {
        let (cpu, system) = match target.split_once('-') {
            Some(("x86_64", system)) => ("x64", system),
            Some(("aarch64", system)) => ("arm64", system),
            _ => bail!("lockmend has no package for the processor of {target}"),
        };
        let (os, libc) = match system {
            "unknown-linux-gnu" => ("linux", Some("glibc")),
            // Such a binary is static, and runs on any Linux.
            "unknown-linux-musl" => ("linux", None),
            "apple-darwin" => ("darwin", None),
            _ => bail!("lockmend has no package for the system of {target}"),
        };
        Ok(Self { os, cpu, libc })
    }

    /// The package that holds the binary, which is among `entries`.
    pub(super) fn package(&self, entries: Vec<Entry>) -> Tarball {
        let mut manifest = json!({
            "description": format!("The {NAME} binary for {} on {}", self.os, self.cpu),
            "os": [self.os],
            "cpu": [self.cpu],
            // Yarn's PnP would keep the binary in a zip, where it cannot run.
            "preferUnplugged": true,
        });
        if let Some(libc) = self.libc {
            manifest["libc"] = json!([libc]);
        }
        pack(&self.name(), manifest, entries)
    }

    /// The package that people install. It names no platform that was not built, since a registry
    /// would answer for that name with whatever a stranger has published.
    pub(super) fn launcher(&self, mut entries: Vec<Entry>) -> Tarball {
        let manifest = json!({
            "description": "Removes known vulnerabilities from JavaScript projects",
            "bin": { NAME: LAUNCHER },
            "engines": { "node": ">=18" },
            "optionalDependencies": { self.name(): VERSION },
        });
        entries.push(Entry::program(LAUNCHER, include_str!("lockmend.js")));
        pack(NAME, manifest, entries)
    }

    fn name(&self) -> String {
        format!("{NAME}-{}-{}", self.os, self.cpu)
    }
}

fn pack(name: &str, mut manifest: Value, mut entries: Vec<Entry>) -> Tarball {
    manifest["name"] = name.into();
    manifest["version"] = VERSION.into();
    manifest["license"] = env!("CARGO_PKG_LICENSE").into();
    entries.insert(0, Entry::file("package.json", format!("{manifest:#}\n")));
    Tarball { name: format!("{name}-{VERSION}.tgz"), folder: "package".to_owned(), entries }
}
