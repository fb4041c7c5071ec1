//! Which of the project's commands each gate runs. It is pure.

use model::Gate;
use npm_graph::{Project, Workspace};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Command {
    /// A script of the root manifest.
    Script(&'static str),
    Shell(String),
}

/// What `gate` runs where no setting says: the project's root script, else its members' scripts.
pub(crate) fn command_for(gate: Gate, project: &Project) -> Option<Command> {
    let names: &[_] = match gate {
        Gate::Rescan | Gate::Lockfile | Gate::Install => return None,
        Gate::Build => &["build"],
        Gate::Typecheck => &["typecheck", "type-check", "check-types"],
        Gate::Test => &["test"],
    };
    let script_of = |workspace| names.iter().copied().find(|name| has_script(workspace, name));
    if let Some(name) = project.workspaces.get("").and_then(script_of) {
        return Some(Command::Script(name));
    }
    let members = project.workspaces.iter().filter_map(|(folder, workspace)| {
        let (folder, name) = (folder.replace('\'', r"'\''"), script_of(workspace)?);
        Some(format!("(cd './{folder}' && {} run {name})", project.manager()))
    });
    let command = members.collect::<Vec<_>>().join(" && ");
    (!command.is_empty()).then_some(Command::Shell(command))
}

/// The script that `npm init` writes only says that there are no tests.
fn has_script(workspace: &Workspace, name: &str) -> bool {
    let script = workspace.scripts.get(name);
    script.is_some_and(|script| !script.trim().is_empty() && !script.contains("no test specified"))
}
