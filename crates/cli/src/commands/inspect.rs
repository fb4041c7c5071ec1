//! The commands that only read a project: `scan`, `why` and `overrides`.

use remediation::{FixRequest, Scanned};
use report::{Part, Projects, json, text};

use super::Context;
use crate::args::{Format, ProjectArgs, ScanArgs, WhyArgs};
use crate::error::Error;
use crate::exit::Exit;
use crate::repository::{Repository, failed};

pub(super) async fn scan(context: &Context<'_>, args: &ScanArgs) -> Result<Exit, Error> {
    let selection = args.filter.selection(args.project.manager.as_ref());
    let mut request = FixRequest::new(&args.project.dir);
    request.selection = selection;
    let repository =
        Repository::find(&context.remediator, context.console, request, args.search.recursive)?;
    let Some(FixRequest { folder, selection, .. }) = repository.only_project() else {
        return scan_several(context, &repository).await;
    };
    let scanned = [context.remediator.scan(&folder, &selection).await?];
    let scan = scanned[0].scan();
    if context.format == Format::Sarif {
        context.console.print_data(Scanned::sarif(&scanned).as_bytes())?;
    } else {
        context.print(|| text::scan(scan), || json::scan(scan))?;
    }
    Ok(if scan.findings.is_empty() { Exit::Done } else { Exit::FindingsRemain })
}

async fn scan_several(context: &Context<'_>, repository: &Repository<'_>) -> Result<Exit, Error> {
    let scans = repository.scan().await;
    repository.check_names(&scans)?;
    let (mut projects, mut all, mut exit) = (Projects::default(), Vec::new(), Exit::Done);
    for (name, scanned) in scans {
        match scanned {
            Ok(scanned) => {
                if !scanned.scan().findings.is_empty() {
                    exit = exit.max(Exit::FindingsRemain);
                }
                projects.add(name, Part::Scanned(Box::new(scanned.scan().clone())));
                all.push(scanned);
            }
            Err(error) => {
                exit = Exit::Unusable;
                if context.format == Format::Sarif {
                    context.console.fail(&error);
                }
                projects.add(name, failed(&error));
            }
        }
    }
    if context.format == Format::Sarif {
        context.console.print_data(Scanned::sarif(&all).as_bytes())?;
    } else {
        context.print(|| text::scans(&projects), || json::scans(&projects))?;
    }
    Ok(exit)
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
