//! Every member's tests are run by one of the two test commands of `.ci/run`.

use anyhow::Result;

use crate::violation::Violations;
use crate::workspace::{Crate, Workspace};

/// The test target that `.ci/run` asks for by name, in the crates that are not default members.
const SERVER_TESTS: &str = "servers";

pub(super) fn check(workspace: &Workspace, found: &mut Violations) -> Result<()> {
    for krate in workspace.members() {
        if workspace.is_default(krate) {
            check_dependencies(workspace, krate, found)?;
        } else if !has_server_tests_alone(krate) {
            found.add(
                krate.manifest(),
                1,
                format!("`cargo test` leaves out `{}`", krate.name()),
                &format!(
                    "add it to `default-members`; if its tests need servers, put them all in \
                     `tests/{SERVER_TESTS}`"
                ),
            );
        }
    }
    Ok(())
}

fn has_server_tests_alone(krate: &Crate) -> bool {
    let tested = krate.package.targets.iter().filter(|target| target.test || target.doctest);
    tested.map(|target| target.name.as_str()).eq([SERVER_TESTS])
}

fn check_dependencies(workspace: &Workspace, krate: &Crate, found: &mut Violations) -> Result<()> {
    for dependency in krate.package.dependencies.iter().filter(|it| it.target.is_none()) {
        let target = workspace.target_of(dependency).filter(|it| has_server_tests_alone(it));
        if let Some(target) = target {
            found.add(
                krate.manifest(),
                krate.line_of(dependency)?,
                format!("this makes `cargo test` build `{}`", target.name()),
                "move what needs it into a crate that is not a default member",
            );
        }
    }
    Ok(())
}
