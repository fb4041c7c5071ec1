//! Every member's tests are run by one of the two test commands of `.ci/run`.

use anyhow::Result;

use crate::violation::Violations;
use crate::workspace::{Crate, Workspace, files_under};

/// The test target that `.ci/run` asks for by name, in the crates that are not default members.
const SERVER_TESTS: &str = "servers";

pub(super) fn check(workspace: &Workspace, found: &mut Violations) -> Result<()> {
    for krate in workspace.members() {
        check_switched_off(krate, found)?;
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

/// A crate with no unit test or no example turns that test binary off, which would hide its first.
fn check_switched_off(krate: &Crate, found: &mut Violations) -> Result<()> {
    let mut targets = krate.package.targets.iter();
    let Some(target) = targets.find(|it| it.is_lib() || it.is_bin()) else { return Ok(()) };
    for file in files_under(&krate.folder().join("src"), |_| false)? {
        let mut in_fence = false;
        for (line, text) in
            (1..).zip(String::from_utf8_lossy(&fs_err::read(&file)?).lines().map(str::trim))
        {
            let fence = ["//! ```", "/// ```"].iter().find_map(|it| text.strip_prefix(it));
            in_fence ^= fence.is_some();
            let is_example =
                in_fence && target.is_lib() && fence != Some("text") && fence.is_some();
            let is_test = text.starts_with("#[test]") || text.starts_with("#[tokio::test");
            if is_test && !target.test || is_example && !target.doctest {
                let key = if is_test { "test" } else { "doctest" };
                found.add(
                    &file,
                    line,
                    "this test never runs",
                    &format!("remove `{key} = false` from the manifest"),
                );
            }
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
