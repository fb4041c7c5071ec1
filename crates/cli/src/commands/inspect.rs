//! The commands that only read a project: `scan`, `why` and `overrides`.

use report::{json, text};

use super::Context;
use crate::args::{Format, ProjectArgs, ScanArgs, WhyArgs};
use crate::error::Error;
use crate::exit::Exit;

pub(super) async fn scan(context: &Context<'_>, args: &ScanArgs) -> Result<Exit, Error> {
    let selection = args.filter.selection(args.project.manager.as_ref());
    let scanned = context.remediator.scan(&args.project.dir, &selection).await?;
    let scan = scanned.scan();
    if context.format == Format::Sarif {
        context.console.print_data(scanned.sarif().as_bytes())?;
    } else {
        context.print(|| text::scan(scan), || json::scan(scan))?;
    }
    Ok(if scan.findings.is_empty() { Exit::Done } else { Exit::FindingsRemain })
}

pub(super) async fn why(context: &Context<'_>, args: &WhyArgs) -> Result<Exit, Error> {
    let ProjectArgs { dir, manager } = &args.project;
    let explanations = context.remediator.why(dir, manager.as_ref(), args.name.trim()).await?;
    context.print(|| text::why(&explanations), || json::why(&explanations))?;
    Ok(Exit::Done)
}

pub(super) async fn overrides(context: &Context<'_>, project: &ProjectArgs) -> Result<Exit, Error> {
    let unneeded =
        context.remediator.unneeded_overrides(&project.dir, project.manager.as_ref()).await?;
    context.print(|| text::overrides(&unneeded), || json::overrides(&unneeded))?;
    Ok(Exit::Done)
}
