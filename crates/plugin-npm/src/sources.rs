//! The files of a snapshot that a model may see and edit. It is pure.

use std::path::Path;

use npm_graph::Project;
use remediation::CheckSettings;
use repair::Source;
use worktree::Snapshot;

/// Programs that run the file that they are given.
const RUNTIMES: [&str; 5] = ["node", "bun", "deno", "tsx", "ts-node"];
/// Scripts that start the project itself, and which no gate runs.
const LAUNCHERS: [&str; 4] = ["start", "dev", "serve", "watch"];

/// The source files, less any that a script runs: under any name, that is a test or a tool.
pub(crate) fn sources(
    snapshot: &Snapshot,
    project: &Project,
    checks: &CheckSettings,
) -> Vec<Source> {
    let settings = checks.commands();
    let scripts = project.workspaces.iter().flat_map(|(folder, workspace)| {
        let scripts = workspace.scripts.iter().filter(|(name, _)| !is_launcher(name));
        scripts.map(move |(_, command)| (Path::new(&**folder), command.as_str()))
    });
    let run: Vec<_> = (scripts.chain(settings.map(|command| (Path::new(""), command))))
        .flat_map(|(folder, command)| files_run_by(command).map(|file| folder.join(file)))
        .collect();

    let files = snapshot.plain_files().map(|(path, bytes)| (path.as_path(), bytes));
    // Node lets a script leave out the extension.
    let files = files
        .filter(|(path, _)| !run.iter().any(|it| it == path || *it == path.with_extension("")));
    Source::among(
        &files.filter_map(|(path, bytes)| Some((path.to_str()?, bytes))).collect::<Vec<_>>(),
    )
}

fn is_launcher(script: &str) -> bool {
    script.split(':').next().is_some_and(|name| LAUNCHERS.contains(&name))
}

/// The words that follow a runtime in a shell `command`, unless it only checks their syntax.
fn files_run_by(command: &str) -> impl Iterator<Item = &str> {
    let parts = command.split(['&', '|', ';']).filter(|part| !part.contains(" --check "));
    parts.flat_map(|part| {
        let words = part.split_whitespace().skip_while(|word| !RUNTIMES.contains(word)).skip(1);
        words.map(|word| word.trim_matches(['\'', '"']).trim_start_matches("./"))
    })
}

#[cfg(test)]
mod tests {
    use super::files_run_by;

    #[test]
    fn a_file_is_run_only_if_a_runtime_is_given_it() {
        let command = "tsc src/a.ts && CI=1 node './verify.js' | tee log; node --check src/b.js";
        assert_eq!(files_run_by(command).collect::<Vec<_>>(), ["verify.js"]);
    }
}
