//! The commands that only read a project: `scan`, `why` and `overrides`.

use std::path::Path;

use report::{json, text};

use super::Context;
use crate::args::{Format, ProjectArgs, ScanArgs, WhyArgs};
use crate::error::Error;
use crate::exit::Exit;

pub(super) async fn scan(context: &Context<'_>, args: &ScanArgs) -> Result<Exit, Error> {
    let folder = &args.project.dir;
    let scan = context.mender.scan(folder, &args.filter.selection(args.project.manager)).await?;
    if context.format == Format::Sarif {
        let lockfile = context.mender.root_of(folder)?.join(&scan.subject.lockfile);
        let sarif = report::sarif(&scan, &in_repository(&lockfile).to_string_lossy());
        context.console.print_data(sarif.as_bytes())?;
    } else {
        context.print(|| text::scan(&scan), || json::scan(&scan))?;
    }
    Ok(if scan.findings.is_empty() { Exit::Done } else { Exit::FindingsRemain })
}

/// Code scanning finds a file by its path from the top of the repository.
fn in_repository(file: &Path) -> &Path {
    let top = file.ancestors().find(|folder| folder.join(".git").exists()).or(file.parent());
    top.and_then(|top| file.strip_prefix(top).ok()).unwrap_or(file)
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
