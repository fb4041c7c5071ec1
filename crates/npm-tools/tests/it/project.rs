//! Finding the root.

use npm_tools::find_root;
use testkit::{TempProject, package};

#[test]
fn a_member_or_a_link_leads_to_the_root_and_a_stranger_does_not() {
    let root = package("app@1.0.0").field("workspaces", ["packages/*"]).file("yarn.lock", "");
    let project = TempProject::named("my pröject", &root.file("src/a.js", ""))
        .member("packages/a", &package("a@1.0.0").file("src/a.js", ""))
        .member("examples/locked", &package("b@1.0.0").file("bun.lock", ""))
        .member("examples/stranger", &package("c@1.0.0"));
    let at = |path| project.path().join(path);
    fs_err::os::unix::fs::symlink(at("packages/a"), at("../link")).unwrap();

    for start in ["", "src", "packages/a/src", "../link"] {
        assert_eq!(find_root(&at(start)).unwrap(), project.path(), "{start}");
    }
    assert_eq!(find_root(&at("examples/locked")).unwrap(), at("examples/locked"));
    project.write("clones/no-javascript/.git", "");
    for start in ["examples/stranger", "clones/no-javascript", "absent"] {
        let error = find_root(&at(start)).unwrap_err().to_string();
        assert!(error.contains(start), "{error}");
    }
}
