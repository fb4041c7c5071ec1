//! The commands that only read a project: `scan`, `why` and `overrides`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use report::{Sighting, json, text};

use super::Context;
use crate::args::{Format, ProjectArgs, ScanArgs, WhyArgs};
use crate::error::Error;
use crate::exit::Exit;

pub(super) async fn scan(context: &Context<'_>, args: &ScanArgs) -> Result<Exit, Error> {
    let folder = &args.project.dir;
    let mut scan =
        context.mender.scan(folder, &args.filter.selection(args.project.manager)).await?;
    let entries = if scan.findings.is_empty() {
        BTreeMap::new()
    } else {
        context.mender.entries(folder, args.project.manager)?
    };
    let entries_of = |it: &Sighting| entries.get(&it.finding.key.package).into_iter().flatten();
    let lockfiles: BTreeSet<_> =
        scan.findings.iter().flat_map(entries_of).map(|it| &*it.0).collect();
    if !lockfiles.is_empty() {
        scan.subject.lockfile = Vec::from_iter(lockfiles).join(", ");
    }
    if context.format == Format::Sarif {
        let root = context.mender.root_of(folder)?;
        let path = |file: &str| in_repository(&root, file).to_string_lossy().into_owned();
        let sarif = report::sarif_at(&scan, |sighting| {
            entries_of(sighting).map(|(file, line)| (path(file), *line)).collect()
        });
        context.console.print_data(sarif.as_bytes())?;
    } else {
        context.print(|| text::scan(&scan), || json::scan(&scan))?;
    }
    Ok(if scan.findings.is_empty() { Exit::Done } else { Exit::FindingsRemain })
}

/// Code scanning finds a file by its path from the top of the repository.
fn in_repository(root: &Path, file: &str) -> PathBuf {
    let top = root.ancestors().find(|folder| folder.join(".git").exists());
    top.and_then(|top| root.strip_prefix(top).ok()).unwrap_or(Path::new("")).join(file)
}

pub(super) async fn why(context: &Context<'_>, args: &WhyArgs) -> Result<Exit, Error> {
    let ProjectArgs { dir, manager } = &args.project;
    let explanations = context.mender.why(dir, *manager, args.name.trim()).await?;
    context.print(|| text::why(&explanations), || json::why(&explanations))?;
    Ok(Exit::Done)
}

pub(super) async fn overrides(context: &Context<'_>, project: &ProjectArgs) -> Result<Exit, Error> {
    let unneeded = context.mender.unneeded_overrides(&project.dir, project.manager).await?;
    context.print(|| text::overrides(&unneeded), || json::overrides(&unneeded))?;
    Ok(Exit::Done)
}
