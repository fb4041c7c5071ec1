//! `PatchApplied`: downloads a copy, and runs the project's own checks in it.

use std::path::Path;

use model::Gate;
use npm_graph::Project;
use remediation::{Check, Download, Ran};

use crate::Error;
use crate::checks::{Command, command_for};
use crate::installed::unlisted;
use crate::subgraph::edges::{after_failed_download, ended};
use crate::toolbox::Toolbox;

pub(in crate::subgraph) async fn download(
    toolbox: Toolbox<'_>,
    copy: &Path,
    project: &Project,
) -> Result<Download, Error> {
    let manager = toolbox.manager().await?;
    let ran = manager.download(copy).await?;
    if !ran.passed() {
        return Ok(after_failed_download(&ran));
    }
    Ok(Download::Passed(ended(&ran), unlisted(project, &manager.installed(copy)?)))
}

pub(in crate::subgraph) async fn check(
    toolbox: Toolbox<'_>,
    check: Check<'_>,
) -> Result<Option<Ran>, Error> {
    let manager = toolbox.manager().await?;
    if check.gate == Gate::Install {
        return Ok(manager.build(check.copy).await?.as_ref().map(ended));
    }
    let set = check.command.map(|command| Command::Shell(command.to_owned()));
    let Some(command) = set.or_else(|| command_for(check.gate, toolbox.project)) else {
        return Ok(None);
    };
    check.announce(toolbox.session);
    let ran = match command {
        Command::Script(name) => manager.run_script(check.copy, name).await?,
        Command::Shell(command) => manager.run_command(check.copy, &command).await?,
    };
    Ok(Some(ended(&ran)))
}
