//! Installs a manager into lockmend's cache, from the user's registry, running none of its code.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use model::{PackageId, PackageName, Version};
use npm_graph::{Format, Packument};

use super::{Family, Program};
use crate::{Config, Error, Host, Node, Registry, Wanted};

/// Fixed choices, so that two machines write the same lockfile. The first that suits is taken.
fn preferred(family: Family) -> &'static [&'static str] {
    match family {
        Family::Npm => &["11.19.1", "10.9.11", "12.2.3"],
        Family::Pnpm => &["9.15.9", "10.34.10", "12.30.1", "8.15.9", "7.33.7", "6.35.1"],
        Family::YarnClassic => &["1.22.22"],
        Family::Berry => &["4.18.1", "4.14.1", "4.13.0", "3.8.7", "3.1.1", "3.0.2"],
        Family::Bun => &["1.5.0"],
    }
}

pub(super) async fn provide(
    host: &Host,
    config: &Config,
    format: Format,
    wanted: &Wanted,
    node: &Node,
) -> Result<Program, Error> {
    let family = Family::of(format);
    let pinned = wanted.0.iter().map(model::Range::as_str);
    let choices: Vec<Version> = (preferred(family).iter().copied().chain(pinned))
        .filter_map(|text| text.parse().ok().filter(|it: &Version| it.to_string() == text))
        .filter(|version| wanted.admits(version))
        .collect();
    let cached = |version| Shelf::new(host, node, family, version).program();
    if let Some(program) = choices.first().and_then(cached).filter(|it| node.can_run(&it.package)) {
        return Ok(program);
    }

    let registry = Registry::of(host, config.user_sources(host).await?);
    let published = registry.packument(&name(listing(family))).await?;
    let version = choose(&published, &choices, wanted, node).ok_or_else(|| Error::NoManager {
        manager: format.manager(),
        wanted: wanted.clone(),
        node: node.version().clone(),
    })?;
    let shelf = Shelf::new(host, node, family, version);
    if shelf.program().is_none() {
        shelf.install(&registry).await?;
    }
    shelf.program().ok_or_else(|| shelf.bad("lacks the manager's program"))
}

/// The first choice that is published and runs on this Node, else the newest wanted one that does.
fn choose<'a>(
    published: &'a Packument,
    choices: &'a [Version],
    wanted: &Wanted,
    node: &Node,
) -> Option<&'a Version> {
    choices.iter().chain(published.releases.keys().rev()).find(|version| {
        let needs = published.releases.get(version).map(|release| release.node.as_ref());
        wanted.admits(version)
            && needs.is_some_and(|range| range.is_none_or(|range| range.admits(node.version())))
    })
}

/// The package that lists the manager's versions.
fn listing(family: Family) -> &'static str {
    match family {
        Family::Npm => "npm",
        Family::Pnpm => "pnpm",
        Family::YarnClassic => "yarn",
        Family::Berry => "@yarnpkg/cli-dist",
        Family::Bun => "bun",
    }
}

fn name(text: &str) -> PackageName {
    text.parse().expect("the names of managers are constants")
}

/// The place of one manager's version in the cache.
struct Shelf {
    package: PackageId,
    folder: PathBuf,
    program: &'static str,
}

impl Shelf {
    fn new(host: &Host, node: &Node, family: Family, version: &Version) -> Self {
        let os = if cfg!(target_os = "macos") { "darwin" } else { "linux" };
        let (pnpm_cpu, bun_cpu) =
            if cfg!(target_arch = "aarch64") { ("arm64", "aarch64") } else { ("x64", "x64") };
        let libc = if uses_musl(node) { "-musl" } else { "" };
        let (package, program) = match (family, version.major()) {
            (Family::Npm, _) => ("npm".to_owned(), "bin/npm-cli.js"),
            (Family::Pnpm, ..=10) => ("pnpm".to_owned(), "bin/pnpm.cjs"),
            (Family::Pnpm, 11) => ("pnpm".to_owned(), "bin/pnpm.mjs"),
            (Family::Pnpm, _) => (format!("@pnpm/exe.{os}-{pnpm_cpu}{libc}"), "pnpm"),
            (Family::YarnClassic | Family::Berry, _) => (listing(family).to_owned(), "bin/yarn.js"),
            (Family::Bun, _) => (format!("@oven/bun-{os}-{bun_cpu}{libc}"), "bin/bun"),
        };
        let folder = format!("managers-v1/{}@{version}", package.replace('/', "+"));
        let package = PackageId { name: name(&package), version: version.clone() };
        Self { package, folder: host.cache.join(folder), program }
    }

    fn program(&self) -> Option<Program> {
        let package = fs_err::canonicalize(&self.folder).ok()?;
        let path = Some(package.join(self.program)).filter(|path| path.is_file())?;
        Some(Program { version: self.package.version.clone(), path, package })
    }

    fn bad(&self, problem: &'static str) -> Error {
        Error::BadDownload { package: self.package.clone(), problem }
    }

    async fn install(&self, registry: &Registry) -> Result<(), Error> {
        let dist = registry.manifest(&self.package).await?.dist;
        let url = dist.tarball.parse().map_err(|_| self.bad("has no valid address"))?;

        let shelves = self.folder.with_file_name("");
        fs_err::create_dir_all(&shelves)?;
        let staging = tempfile::tempdir_in(shelves)?;
        let tarball = staging.path().join("package.tgz");
        registry.download(&self.package.name, url, &tarball).await?;
        let bytes = fs_err::read(tarball)?;
        if !dist.matches(&bytes).ok_or_else(|| self.bad("has no hash to be checked against"))? {
            return Err(self.bad("does not match its integrity hash"));
        }
        let unpacked = unpack(&bytes, &staging.path().join("unpacked"))?;
        let program = unpacked.join(self.program);
        if !program.is_file() {
            return Err(self.bad("lacks the manager's program"));
        }
        fs_err::set_permissions(program, PermissionsExt::from_mode(0o755))?;
        // The rename makes it appear whole. It fails if another process got there first.
        match fs_err::rename(unpacked, &self.folder) {
            Err(error) if self.program().is_none() => Err(error.into()),
            _ => Ok(()),
        }
    }
}

/// Unpacks the regular files of a tarball under `folder`, and returns its one top folder.
fn unpack(tarball: &[u8], folder: &Path) -> io::Result<PathBuf> {
    fs_err::create_dir(folder)?;
    for entry in tar::Archive::new(GzDecoder::new(tarball)).entries()? {
        let mut entry = entry?;
        if entry.header().entry_type().is_file() {
            entry.unpack_in(folder)?;
        }
    }
    let top = fs_err::read_dir(folder)?.next().transpose()?;
    Ok(top.map_or_else(|| folder.to_owned(), |top| top.path()))
}

/// Whether Node names musl's loader, whose path stands near the start of a program.
fn uses_musl(node: &Node) -> bool {
    let start = crate::files::read_bounded(&node.program, 4096).ok().flatten().unwrap_or_default();
    String::from_utf8_lossy(&start).contains("/ld-musl-")
}
