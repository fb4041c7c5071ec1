//! `PatchApplied`: downloads a copy, and runs the project's own checks in it.

use std::path::Path;

use model::Gate;
use npm_tools::Task;
use remediation::{Check, Download, Ran};
use sandbox::Ending;

use crate::Error;
use crate::checks::{Command, commands_for, says_it_ran_no_task};
use crate::installed::unlisted;
use crate::project::NpmProject;
use crate::subgraph::edges::{after_failed_download, ended};
use crate::toolbox::Toolbox;

pub(in crate::subgraph) async fn download(
    toolbox: Toolbox<'_>,
    copy: &Path,
    project: &NpmProject,
) -> Result<Download, Error> {
    let manager = toolbox.manager().await?;
    let ran = manager.download(copy).await?;
    if !ran.passed() {
        return Ok(after_failed_download(&ran));
    }
    let copies = manager.installed(copy)?;
    Ok(Download::Passed {
        ran: ended(&ran),
        unlisted: unlisted(&project.project, &project.sealed, &copies),
        unread: project.unseen_in(|holder| copies.iter().all(|it| it.package != *holder)),
    })
}

pub(in crate::subgraph) async fn check(
    toolbox: Toolbox<'_>,
    check: Check<'_>,
) -> Result<Vec<Ran>, Error> {
    let manager = toolbox.manager().await?.in_sandbox(check.sandbox);
    let commands = match check.command {
        Some(command) => vec![(Command::Shell(command.to_owned()), false)],
        None if check.gate == Gate::Install => {
            return Ok(manager.build_each(check.copy).await?.iter().map(ended).collect());
        }
        None => commands_for(check.gate, toolbox.project),
    };
    if !commands.is_empty() {
        check.announce(toolbox.session);
    }
    let mut all = Vec::new();
    for (command, is_empty) in &commands {
        let task = match command {
            Command::Script(name) => Task::Script(name),
            Command::Shell(command) => Task::Shell(command),
        };
        let ran = match check.gate {
            Gate::Test if check.until_failure => {
                manager.run_tests_until_failure(check.copy, task).await?
            }
            Gate::Test => manager.run_tests(check.copy, task).await?,
            _ => manager.run(check.copy, task).await?,
        };
        let is_empty = *is_empty || says_it_ran_no_task(ran.log());
        all.push(if is_empty { ended(&ran).that_checked_nothing() } else { ended(&ran) });
        // Waiting as long again for each other member could take days.
        if let Ending::TimedOut(_) = ran.ending() {
            break;
        }
    }
    Ok(all)
}
