//! Which of the project's commands each gate runs. It is pure.

use std::collections::BTreeSet;

use model::Gate;
use npm_graph::{NodeId, Project, Workspace};

/// What the runners of a monorepo print when no package has the script.
const NO_TASK: [&str; 6] = [
    "No tasks were executed",
    "No tasks were run",
    "No projects matched the filters",
    "None of the selected packages has a",
    "No packages found with the lifecycle script",
    "No packages matched the filter",
];
/// Arguments by which a package manager runs a script in every member.
const IN_MEMBERS: [&str; 6] = ["--workspaces", "-ws", "--ws", "foreach", "--recursive", "-r"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Command {
    /// A script of the root manifest.
    Script(&'static str),
    Shell(String),
}

/// What `gate` runs where no setting says: the project's root script, else its members' scripts.
///
/// With each comes whether its text shows that it checks nothing.
pub(crate) fn commands_for(gate: Gate, project: &Project) -> Vec<(Command, bool)> {
    let names: &[_] = match gate {
        Gate::Rescan | Gate::Lockfile | Gate::Install => return Vec::new(),
        Gate::Build => &["build"],
        Gate::Typecheck => &["typecheck", "type-check", "check-types"],
        Gate::Test => &["test"],
    };
    let script_of = |folder: &str| {
        let workspace = project.workspaces.get(folder)?;
        let name = names.iter().copied().find(|name| has_script(workspace, name))?;
        Some((name, only_prints(workspace, name)))
    };
    if let Some((name, is_empty)) = script_of("") {
        let has = |task: &&str| {
            let mut others =
                project.workspaces.iter().filter(|(at, _)| !at.is_empty() || *task != name);
            others
                .any(|(_, workspace)| has_script(workspace, task) && !only_prints(workspace, task))
        };
        let tasks = delegated(&project.workspaces[""].scripts[name]);
        let is_in_no_member = tasks.is_some_and(|tasks| !tasks.iter().any(has));
        return vec![(Command::Script(name), is_empty || is_in_no_member)];
    }
    let command = |folder: &str| {
        let ((name, is_empty), folder) = (script_of(folder)?, folder.replace('\'', r"'\''"));
        Some((
            Command::Shell(format!("(cd './{folder}' && {} run {name})", project.manager())),
            is_empty,
        ))
    };
    in_dependency_order(project).into_iter().filter_map(command).collect()
}

pub(crate) fn says_it_ran_no_task(log: &str) -> bool {
    NO_TASK.iter().any(|sign| log.contains(sign))
}

/// The script that `npm init` writes only says that there are no tests.
fn has_script(workspace: &Workspace, name: &str) -> bool {
    let script = workspace.scripts.get(name);
    script.is_some_and(|script| !script.trim().is_empty() && !script.contains("no test specified"))
}

/// Whether the script `name`, with any that run before and after it, runs no program.
fn only_prints(workspace: &Workspace, name: &str) -> bool {
    let scripts = ["pre", "", "post"].map(|it| workspace.scripts.get(&format!("{it}{name}")));
    let mut commands = scripts.into_iter().flatten().flat_map(|it| it.split(['&', ';', '|', '\n']));
    commands.all(|command| {
        matches!(command.split_whitespace().next(), None | Some("echo" | "exit" | "true" | ":"))
    })
}

/// If all that `script` does is run scripts in the members, the words that may name those.
///
/// Its output does not show that there were none: turbo still runs the builds that they need.
fn delegated(script: &str) -> Option<Vec<&str>> {
    let words: Vec<_> = script.split_whitespace().skip_while(|it| it.contains('=')).collect();
    let is_delegating = match *words.first()? {
        "turbo" | "lerna" => true,
        "npm" | "pnpm" | "yarn" | "bun" => words.iter().any(|it| IN_MEMBERS.contains(it)),
        _ => false,
    };
    let runs_more = script.contains(['&', ';', '#', '"', '\'', '/']) || words.contains(&"exec");
    (is_delegating && !runs_more).then_some(words)
}

/// The members' folders, each after those that it depends on. In a cycle, the first comes last.
fn in_dependency_order(project: &Project) -> Vec<&str> {
    let (mut order, mut seen) = (Vec::new(), BTreeSet::new());
    let mut stack: Vec<_> = project.workspaces.keys().rev().map(|it| (it, false)).collect();
    while let Some((folder, is_ready)) = stack.pop() {
        if is_ready {
            order.push(&**folder);
        } else if seen.insert(folder) {
            stack.push((folder, true));
            let node = project.graph.nodes.get(&NodeId::Workspace(folder.clone()));
            for edge in node.into_iter().flat_map(|it| &it.edges).rev() {
                if let Some(NodeId::Workspace(member)) = &edge.target {
                    stack.push((member, false));
                }
            }
        }
    }
    order
}

#[cfg(test)]
mod tests {
    use model::Gate;
    use npm_graph::{Edge, EdgeKind, Format, Node, NodeId, Project, Workspace};

    use super::{Command, commands_for};

    /// Each member depends on the next, and the last on the first.
    fn ring(members: usize, root_script: Option<&str>, member_script: &str) -> Project {
        let (overrides, graph, workspaces) = Default::default();
        let (lockfile, format) = ("package-lock.json", Format::Npm(3));
        let mut project =
            Project { lockfile, format, pinned_manager: None, workspaces, overrides, graph };
        let with = |script: Option<&str>| Workspace {
            scripts: script.iter().map(|it| ("test".to_owned(), (*it).to_owned())).collect(),
            ..Workspace::default()
        };
        project.workspaces.insert("".into(), with(root_script));
        let folder = |number: usize| format!("{:04}", number % members);
        for number in 0..members {
            let target = Some(NodeId::Workspace(folder(number + 1).into()));
            let edge =
                Edge { name: "next".parse().unwrap(), kind: EdgeKind::Prod, spec: None, target };
            let node = Node { edges: vec![edge], ..Node::default() };
            project.graph.nodes.insert(NodeId::Workspace(folder(number).into()), node);
            project.workspaces.insert(folder(number).into(), with(Some(member_script)));
        }
        project
    }

    #[test]
    fn thousands_of_members_run_after_their_dependencies() {
        let commands = commands_for(Gate::Test, &ring(2000, None, "jest"));
        let expected = (0..2000).rev().map(|it| format!("(cd './{it:04}' && npm run test)"));
        assert!(commands.into_iter().eq(expected.map(|it| (Command::Shell(it), false))));
    }

    #[test]
    fn a_script_that_can_check_nothing_is_known_by_its_text() {
        for (root, member, is_empty) in [
            ("echo 'no tests yet' && exit 0", "", true),
            ("echo testing; node test.js", "", false),
            ("npm run test --workspaces --if-present", "", true),
            ("npm run test --workspaces --if-present", "jest", false),
            ("turbo test", "", true),
            ("CI=1 turbo run test --parallel", "echo none", true),
            ("turbo test", "jest", false),
            ("pnpm -r exec jest", "", false),
            ("mocha --recursive test", "", false),
        ] {
            let commands = commands_for(Gate::Test, &ring(2, Some(root), member));
            assert_eq!(commands, [(Command::Script("test"), is_empty)], "{root}");
        }
    }
}
