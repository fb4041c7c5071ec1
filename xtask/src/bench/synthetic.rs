//! Made-up projects of any size.
//!
//! Packages stand in 30 layers, and depend on some of the next layer. With 16 dependencies each,
//! there are 16²⁹ paths down from a direct dependency, so a scan that lists paths never ends.

use std::fmt::{self, Write as _};
use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value, json};
use testkit::{Package, package};

pub(super) const AFFECTED_ONE_IN: usize = 100;
const LAYERS: usize = 30;

#[derive(Clone, Copy)]
enum Lockfile {
    Npm,
    Pnpm,
}

#[derive(Clone, Copy)]
pub(super) struct Shape {
    lockfile: Lockfile,
    dependencies: usize,
}

impl Shape {
    pub(super) const ALL: [Self; 4] = [
        Self { lockfile: Lockfile::Npm, dependencies: 2 },
        Self { lockfile: Lockfile::Npm, dependencies: 16 },
        Self { lockfile: Lockfile::Pnpm, dependencies: 2 },
        Self { lockfile: Lockfile::Pnpm, dependencies: 16 },
    ];

    pub(super) fn write(self, packages: usize, folder: &Path) -> Result<()> {
        let manifest = json!({ "name": "generated", "dependencies": ranges(0..packages / LAYERS) });
        let (name, text) = match self.lockfile {
            Lockfile::Npm => ("package-lock.json", format!("{:#}", self.npm(packages, &manifest))),
            Lockfile::Pnpm => ("pnpm-lock.yaml", self.pnpm(packages)?),
        };
        fs_err::create_dir(folder)?;
        fs_err::write(folder.join("package.json"), format!("{manifest:#}"))?;
        Ok(fs_err::write(folder.join(name), text)?)
    }

    /// Every locked release, and one without the flaw for each that is affected.
    pub(super) fn releases(self, packages: usize) -> impl Iterator<Item = Package> {
        let locked = (0..packages).map(|number| (number, "1.0.0"));
        let fixed = (0..packages).step_by(AFFECTED_ONE_IN).map(|number| (number, "1.0.1"));
        locked.chain(fixed).map(move |(number, version)| {
            let dependencies = ranges(self.dependencies_of(number, packages));
            package(&format!("{}@{version}", name(number))).field("dependencies", dependencies)
        })
    }

    fn dependencies_of(self, package: usize, packages: usize) -> impl Iterator<Item = usize> {
        let width = packages / LAYERS;
        let next_layer = (package / width + 1) * width;
        let count = if next_layer < packages { self.dependencies } else { 0 };
        (0..count).map(move |offset| next_layer + (package + offset) % width)
    }

    fn npm(self, packages: usize, manifest: &Value) -> Value {
        let mut entries = Map::from_iter([(String::new(), manifest.clone())]);
        for package in 0..packages {
            let dependencies = ranges(self.dependencies_of(package, packages));
            let entry = json!({
                "version": "1.0.0",
                "integrity": integrity(package),
                "dependencies": dependencies,
            });
            entries.insert(format!("node_modules/{}", name(package)), entry);
        }
        json!({ "name": "generated", "lockfileVersion": 3, "packages": entries })
    }

    fn pnpm(self, packages: usize) -> Result<String, fmt::Error> {
        let mut text =
            "lockfileVersion: '9.0'\n\nimporters:\n\n  .:\n    dependencies:\n".to_owned();
        for name in (0..packages / LAYERS).map(name) {
            writeln!(text, "      {name}:\n        specifier: ^1.0.0\n        version: 1.0.0")?;
        }
        text.push_str("\npackages:\n");
        for package in 0..packages {
            let (name, integrity) = (name(package), integrity(package));
            writeln!(text, "\n  {name}@1.0.0:\n    resolution: {{integrity: {integrity}}}")?;
        }
        text.push_str("\nsnapshots:\n");
        for package in 0..packages {
            let mut dependencies = self.dependencies_of(package, packages).peekable();
            let body = if dependencies.peek().is_some() { "\n    dependencies:" } else { " {}" };
            writeln!(text, "\n  {}@1.0.0:{body}", name(package))?;
            for name in dependencies.map(name) {
                writeln!(text, "      {name}: 1.0.0")?;
            }
        }
        Ok(text)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let manager = match self.lockfile {
            Lockfile::Npm => "npm",
            Lockfile::Pnpm => "pnpm",
        };
        write!(f, "{manager}, {} dependencies a package", self.dependencies)
    }
}

/// One OSV record, which affects packages in every layer.
pub(super) fn advisory(packages: usize) -> Value {
    let affected = (0..packages).step_by(AFFECTED_ONE_IN).map(|package| {
        json!({ "package": { "ecosystem": "npm", "name": name(package) }, "versions": ["1.0.0"] })
    });
    let affected: Value = affected.collect();
    json!({ "id": "GENERATED-1", "modified": "2025-01-01T00:00:00Z", "affected": affected })
}

fn name(package: usize) -> String {
    format!("generated-{package:05}")
}

fn integrity(package: usize) -> String {
    format!("sha512-{package:085}A==")
}

fn ranges(packages: impl Iterator<Item = usize>) -> Value {
    packages.map(|package| (name(package), "^1.0.0")).collect()
}
