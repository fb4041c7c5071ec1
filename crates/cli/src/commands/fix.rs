//! The commands that start a run: `fix` and `overrides --prune`.

use remediation::{Delivery, FixRequest, Fixed};
use report::{Part, json, text};

use super::{Context, split};
use crate::args::{DeliveryArgs, FixArgs, Format, OverridesArgs, ProjectArgs};
use crate::error::Error;
use crate::exit::Exit;
use crate::pull_request::{Published, alone};
use crate::repository::{Repository, Results};

pub(super) async fn fix(context: &Context<'_>, args: &FixArgs) -> Result<Exit, Error> {
    let mut request = request(context, &args.project, &args.start.delivery)?;
    request.selection = args.filter.selection(args.project.manager.as_ref());
    request.dry_run = args.dry_run;
    let repository =
        Repository::find(&context.remediator, context.console, &request, args.search.recursive)?;
    if args.split {
        return Box::pin(split::fix(context, &repository, args)).await;
    }
    let Some(request) = repository.only_project() else {
        return fix_several(context, &repository, args).await;
    };
    let proposal =
        args.start.pull_request.for_request(&context.remediator, context.console, &request).await?;
    context.console.status("Scanning");
    match context.remediator.fix(&request).await {
        Ok(Fixed::Nothing(scan)) => {
            context.print(|| text::nothing_to_fix(&scan), || json::nothing_to_fix(&scan))?;
            if let Some(proposal) = proposal
                && let closed @ Published::PullRequest(_) =
                    proposal.settle(&alone(Part::Scanned(Box::new((*scan).into())))).await?
            {
                context.print_news(&closed)?;
            }
            Ok(Exit::Done)
        }
        Ok(Fixed::Run(run)) => context.conclude(Ok(*run), proposal).await,
        Err(error) => context.conclude(Err(error), proposal).await,
    }
}

async fn fix_several(
    context: &Context<'_>,
    repository: &Repository<'_>,
    args: &FixArgs,
) -> Result<Exit, Error> {
    args.start.pull_request.check(&args.start.delivery.delivery())?;
    context.console.status("Scanning");
    let scans = repository.scan().await;
    repository.check_names(&scans)?;
    let Results { projects, pull_request, .. } =
        repository.fix(scans, &args.start.pull_request).await?;
    context.print(|| text::fixes(&projects), || json::fixes(&projects))?;
    if let Some(published) = pull_request {
        context.print_news(&published?)?;
    }
    Ok(context.exit_of_all(&projects))
}

pub(super) async fn prune(context: &Context<'_>, args: &OverridesArgs) -> Result<Exit, Error> {
    let request = request(context, &args.project, &args.start.delivery)?;
    let proposal =
        args.start.pull_request.for_request(&context.remediator, context.console, &request).await?;
    let Some(ended) = context.remediator.prune(&request).await.transpose() else {
        context.print(|| text::overrides(&[]), || json::no_run(&[]))?;
        return Ok(Exit::Done);
    };
    context.conclude(ended, proposal).await
}

fn request(
    context: &Context<'_>,
    project: &ProjectArgs,
    delivery: &DeliveryArgs,
) -> Result<FixRequest, Error> {
    let mut request = FixRequest::new(&project.dir);
    request.selection.manager.clone_from(&project.manager);
    request.delivery = delivery.delivery();
    if request.delivery == Delivery::Print {
        if context.format != Format::Text {
            return Err(Error::usage(
                "`--patch -` and `--format json` both need standard output",
                "Give `--patch` a file.",
            ));
        }
        context.console.keep_stdout_for_patch();
    }
    Ok(request)
}
