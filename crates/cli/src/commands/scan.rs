//! `scan`: ranks the findings of each project, and prints them in the format that was asked for.

use jiff::Timestamp;
use remediation::{FixRequest, Scanned};
use report::{Part, Projects, Ranked, json, text};

use super::Context;
use crate::args::{Format, ScanArgs};
use crate::error::Error;
use crate::exit::Exit;
use crate::repository::{Repository, failed};

pub(super) async fn scan(context: &Context<'_>, args: &ScanArgs) -> Result<Exit, Error> {
    let Context { remediator, console, format, .. } = context;
    let (mut request, ranking) = (FixRequest::new(&args.project.dir), args.ranking());
    request.selection = args.filter.selection(args.project.manager.as_ref());
    let repository = Repository::find(remediator, console, &request, args.search.recursive)?;
    let rank = |mut scanned| Ok::<_, Error>((remediator.rank(&mut scanned, &ranking)?, scanned));
    let exit_of =
        |it: &Ranked| if it.findings.is_empty() { Exit::Done } else { Exit::FindingsRemain };
    let is_for_tools = !matches!(format, Format::Text | Format::Json);

    let mut scans = repository.scan().await;
    repository.check_names(&scans)?;
    if repository.only_project().is_some() {
        let (ranked, scanned) = rank(scans.remove(0).1?)?;
        let (exit, shown) =
            (exit_of(&ranked), if args.all { text::listing } else { text::overview });
        if is_for_tools {
            print_document(context, vec![(ranked, scanned)], true)?;
        } else {
            context.print(|| shown(&ranked), || json::ranked(&ranked))?;
        }
        return Ok(exit);
    }
    let (mut projects, mut all, mut exit) = (Projects::default(), Vec::new(), Exit::Done);
    for (name, scanned) in scans {
        match scanned.and_then(rank) {
            Ok((ranked, scanned)) => {
                exit = exit.max(exit_of(&ranked));
                projects.add(name, Part::Scanned(Box::new(ranked.clone())));
                all.push((ranked, scanned));
            }
            Err(error) => {
                exit = Exit::Unusable;
                if is_for_tools {
                    console.fail(&error);
                }
                projects.add(name, failed(&error));
            }
        }
    }
    if is_for_tools {
        print_document(context, all, !projects.has_failure())?;
    } else {
        context.print(|| text::scans(&projects, args.all), || json::scans(&projects))?;
    }
    Ok(exit)
}

/// Prints one document in another tool's format. Unless `is_whole`, a project is missing from it.
fn print_document(
    context: &Context<'_>,
    all: Vec<(Ranked, Scanned)>,
    is_whole: bool,
) -> Result<(), Error> {
    let (ranked, scans): (Vec<_>, Vec<_>) = all.into_iter().unzip();
    let inventories =
        || scans.iter().zip(ranked).map(|(it, ranked)| it.inventory(ranked)).collect::<Vec<_>>();
    let document = match context.format {
        Format::Cyclonedx => report::cyclonedx(&inventories(), Timestamp::now()),
        Format::Gitlab => report::gitlab(&inventories(), Timestamp::now(), is_whole),
        _ => Scanned::sarif(&scans),
    };
    Ok(context.console.print_data(document.as_bytes())?)
}
