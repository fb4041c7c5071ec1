//! Which of the project's commands each gate runs. It is pure.

use model::Gate;
use npm_graph::{Project, Workspace};

use crate::project_files::CheckSettings;

/// The gates that run project code, cheapest first.
pub(crate) const CHECKS: [Gate; 4] = [Gate::Install, Gate::Build, Gate::Typecheck, Gate::Test];

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Check {
    Install,
    /// A script of the root manifest.
    Script(&'static str),
    Shell(String),
}

/// What `gate` runs: the project's setting, else its root script, else its members' scripts.
pub(crate) fn check_for(gate: Gate, project: &Project, settings: &CheckSettings) -> Option<Check> {
    let names: &[_] = match gate {
        Gate::Rescan | Gate::Lockfile => return None,
        Gate::Install => return Some(Check::Install),
        Gate::Build => &["build"],
        Gate::Typecheck => &["typecheck", "type-check", "check-types"],
        Gate::Test => &["test"],
    };
    if let Some(command) = settings.command(gate) {
        return (!command.is_empty()).then(|| Check::Shell(command.to_owned()));
    }
    let script_of = |workspace| names.iter().copied().find(|name| has_script(workspace, name));
    if let Some(name) = project.workspaces.get("").and_then(script_of) {
        return Some(Check::Script(name));
    }
    let members = project.workspaces.iter().filter_map(|(folder, workspace)| {
        let (folder, name) = (folder.replace('\'', r"'\''"), script_of(workspace)?);
        Some(format!("(cd './{folder}' && {} run {name})", project.manager()))
    });
    let command = members.collect::<Vec<_>>().join(" && ");
    (!command.is_empty()).then_some(Check::Shell(command))
}

impl CheckSettings {
    /// The command that replaces the script of `gate`. An empty one turns the check off.
    pub(crate) fn command(&self, gate: Gate) -> Option<&str> {
        let setting = match gate {
            Gate::Rescan | Gate::Lockfile | Gate::Install => return None,
            Gate::Build => &self.build,
            Gate::Typecheck => &self.typecheck,
            Gate::Test => &self.test,
        };
        setting.as_deref().map(|command| if command.trim().is_empty() { "" } else { command })
    }
}

/// The script that `npm init` writes only says that there are no tests.
fn has_script(workspace: &Workspace, name: &str) -> bool {
    let script = workspace.scripts.get(name);
    script.is_some_and(|script| !script.trim().is_empty() && !script.contains("no test specified"))
}
