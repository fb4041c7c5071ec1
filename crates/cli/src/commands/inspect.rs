//! The commands that explain a project: `why` and `overrides`.

use report::{json, text};

use super::Context;
use crate::args::{ProjectArgs, WhyArgs};
use crate::error::Error;
use crate::exit::Exit;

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
