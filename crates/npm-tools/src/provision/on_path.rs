//! The managers that the user has installed.

use std::path::{Path, PathBuf};

use npm_graph::Manager;
use serde::Deserialize;

use super::Program;
use crate::probe::probe;
use crate::{Host, Node, Wanted, files};

/// The first `manager` on `PATH` whose version is wanted.
///
/// A shim, such as corepack's, is passed over: it picks and downloads a version by itself.
pub(super) async fn find(
    host: &Host,
    manager: Manager,
    wanted: &Wanted,
    node: &Node,
) -> Option<Program> {
    let beside = node.is_chosen().then(|| node.program.with_file_name(manager.as_str()));
    let paths: Vec<_> = beside.into_iter().chain(host.programs(manager.as_str())).collect();
    for path in paths.iter().filter_map(|path| fs_err::canonicalize(path).ok()) {
        let program = match script(&path) {
            Some(script) => packaged(manager, script),
            None => native(host, manager, path).await,
        };
        if let Some(program) =
            program.filter(|it| wanted.admits(&it.version) && node.can_run(&it.package))
        {
            return Some(program);
        }
    }
    None
}

/// The script that `path` is, or stands beside as Yarn 1's launcher does.
fn script(path: &Path) -> Option<PathBuf> {
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("js" | "cjs" | "mjs") => Some(path.to_owned()),
        _ => Some(path.with_extension("js")).filter(|script| script.is_file()),
    }
}

/// A script in `bin/` of the manager's own package, whose manifest has the version.
fn packaged(manager: Manager, path: PathBuf) -> Option<Program> {
    #[derive(Deserialize)]
    struct Manifest {
        name: String,
        version: String,
    }

    let package = path.ancestors().nth(2)?.to_owned();
    let text = files::text_or_empty(&package.join("package.json"));
    let Manifest { name, version } = serde_json::from_str(&text).ok()?;
    let is_manager = name == manager.as_str() || name == "@yarnpkg/cli-dist";
    is_manager.then_some(Program { version: version.parse().ok()?, path, package })
}

/// A native program under the manager's own name, which a shim for many programs does not have.
async fn native(host: &Host, manager: Manager, path: PathBuf) -> Option<Program> {
    const ELF_AND_MACH_O: [&[u8]; 2] = [b"\x7fELF", b"\xcf\xfa\xed\xfe"];
    let start = files::read_bounded(&path, 3).ok()??;
    if path.file_stem()? != manager.as_str() || !ELF_AND_MACH_O.contains(&start.as_slice()) {
        return None;
    }
    let version = probe(host, &path, &["--version"]).await?.parse().ok()?;
    Some(Program { version, package: path.clone(), path })
}
