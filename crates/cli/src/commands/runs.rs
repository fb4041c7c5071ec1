//! The commands about runs that exist.

use std::path::Path;

use remediation::Policy;
use report::{json, text};
use vocab::RunId;
use workflow::ResumeInput;

use super::Context;
use crate::args::{AnswerArgs, Format};
use crate::error::Error;
use crate::exit::Exit;
use crate::pull_request::PullRequestArgs;
use crate::setup::who;

pub(super) async fn list(context: &Context<'_>) -> Result<Exit, Error> {
    let runs = context.remediator.runs().await?;
    context.print(|| text::runs(&runs), || json::runs(&runs))?;
    Ok(Exit::Done)
}

pub(super) async fn show(context: &Context<'_>, prefix: &str) -> Result<Exit, Error> {
    let run = context.remediator.resolve(prefix).await?;
    let summary = context.remediator.show(run).await?;
    if context.format == Format::Openvex {
        let document = summary.openvex(context.remediator.ecosystem_of(run).await?);
        let problem = "this run has no findings, and an OpenVEX document needs at least one";
        let remedy = "Use `--format json` or `--format markdown`.";
        context
            .console
            .print_data(document.ok_or_else(|| Error::usage(problem, remedy))?.as_bytes())?;
    } else {
        context.print_run(&summary)?;
    }
    Ok(Exit::Done)
}

pub(super) async fn verify(context: &Context<'_>, prefix: &str) -> Result<Exit, Error> {
    let run = context.remediator.resolve(prefix).await?;
    let chain = match context.remediator.verify(run).await {
        Err(error) if error.is_integrity_failure() && context.format == Format::Json => {
            let verdict = json::verification(&run, Err(&error.to_string()));
            context.console.print_data(verdict.as_bytes())?;
            return Err(error.into());
        }
        other => other?,
    };
    context.print(|| text::verification(&run, &chain), || json::verification(&run, Ok(&chain)))?;
    Ok(Exit::Done)
}

pub(super) async fn resume(
    context: &Context<'_>,
    prefix: Option<&str>,
    pull_request: &PullRequestArgs,
) -> Result<Exit, Error> {
    let run = match prefix {
        Some(prefix) => context.remediator.resolve(prefix).await?,
        None => context.remediator.latest_run(Path::new(".")).await?.ok_or_else(|| {
            Error::usage(
                "this project has no run to resume",
                "`lockmend runs` lists every run, and `lockmend fix` starts one.",
            )
        })?,
    };
    let proposal = pull_request.for_run(&context.remediator, context.console, run).await?;
    context.conclude(context.remediator.resume(run).await, proposal).await
}

pub(super) async fn approve(
    context: &Context<'_>,
    answer: AnswerArgs,
    granted: &Policy,
    pull_request: &PullRequestArgs,
) -> Result<Exit, Error> {
    let (run, token) = pause(context, &answer).await?;
    let input = ResumeInput::approve(token.into(), who()).because(answer.note);
    let input = granted.grant(input);
    let proposal = pull_request.for_run(&context.remediator, context.console, run).await?;
    context.conclude(context.remediator.answer(run, input).await, proposal).await
}

pub(super) async fn reject(context: &Context<'_>, answer: AnswerArgs) -> Result<Exit, Error> {
    let (run, token) = pause(context, &answer).await?;
    let input = ResumeInput::reject(token.into(), who()).because(answer.note);
    context.print_run(&context.remediator.answer(run, input).await?)?;
    Ok(Exit::Done)
}

pub(super) async fn undo(context: &Context<'_>, prefix: &str) -> Result<Exit, Error> {
    let run = context.remediator.resolve(prefix).await?;
    let (files, install) = context.remediator.undo(run).await?;
    context.print(|| text::undone(&files, &install), || json::written(&files))?;
    Ok(Exit::Done)
}

/// The run that is answered, with the token given or else that of its present pause.
async fn pause(context: &Context<'_>, answer: &AnswerArgs) -> Result<(RunId, String), Error> {
    let run = context.remediator.resolve(&answer.run).await?;
    if let Some(token) = &answer.token {
        return Ok((run, token.clone()));
    }
    match context.remediator.interrupt(run).await? {
        Some(interrupt) => Ok((run, interrupt.token.to_string())),
        None => Err(Error::usage(
            format!("run {run} does not await review"),
            "`lockmend resume` continues a run that is unfinished, and `lockmend fix` starts anew.",
        )),
    }
}
