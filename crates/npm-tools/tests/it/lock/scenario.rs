//! One workspace with many moves at once. Each planned release has a newer one that must not win.

use testkit::{Package, TempProject, Tool, json, package};

use super::plan::Step::{self, Edge, Override, Range};

/// Its tarball stays the same when it is deprecated.
fn wide() -> Package {
    let manifest =
        json!({ "name": "wide", "version": "1.0.0", "dependencies": { "leaf": ">=1.0.0" } });
    package("wide@1.0.0").dep("leaf@>=1.0.0").file("package.json", &manifest.to_string())
}

/// What the registry has when the project is locked.
pub(super) fn early() -> Vec<Package> {
    vec![
        package("top@1.0.0").dep("leaf@^1.0.0"),
        package("leaf@1.0.0").dep("gone@^1.0.0"),
        package("gone@1.0.0"),
        package("leaf@2.0.0"),
        wide(),
        package("@s/direct@1.0.0").optional("native-any@1.0.0").optional("native-sunos@1.0.0"),
        package("native-any@1.0.0"),
        package("native-sunos@1.0.0").platform("sunos", "x64"),
        package("real@1.0.0"),
        package("pinner@1.0.0").dep("pinned@1.0.0"),
        package("pinned@1.0.0"),
        package("host@1.0.0"),
        package("plugin@1.0.0").peer("host@^1.0.0"),
        package("steady@1.0.0").peer("host@^1.0.0").dep("inner@^1.0.0"),
        package("inner@1.0.0"),
        package("shared@1.0.0"),
        package("keeper@1.0.0").dep("shared@^1.0.0"),
        package("listed@1.0.0"),
    ]
}

/// What is published afterwards.
pub(super) fn late() -> Vec<Package> {
    let leaf = |id| package(id).dep("fresh@^1.0.0").dep("shared@^1.0.0").bin("leaf", "");
    let plain = [
        "fresh@1.0.0",
        "fresh@1.1.0",
        "leaf@2.0.1",
        "native-any@1.0.1",
        "@s/direct@1.0.2",
        "real@1.0.1",
        "real@1.0.2",
        "pinned@1.0.2",
        "pinned@1.0.3",
        "host@1.1.0",
        "host@1.2.0",
        "inner@1.0.1",
        "inner@1.0.2",
        "shared@1.1.0",
        "shared@2.0.0",
        "shared@2.1.0",
        "listed@1.0.1",
        "listed@1.0.2",
        "keeper@1.0.1",
    ];
    let others = [
        leaf("leaf@1.0.2"),
        leaf("leaf@1.0.3"),
        package("@s/direct@1.0.1").optional("native-any@1.0.1").optional("native-sunos@1.0.1"),
        package("native-sunos@1.0.1").platform("sunos", "x64"),
        package("plugin@1.0.1").peer("host@^1.1.0").dep("fresh@~1.0.0").dep("shared@^1.1.0"),
        package("plugin@1.0.2").peer("host@^1.1.0"),
        wide().deprecated("unrelated to any move"),
    ];
    plain.into_iter().map(package).chain(others).collect()
}

/// The project. With `member`, some dependencies are that workspace's and not the root's.
pub(super) fn project(tool: Tool, member: &str) -> TempProject {
    let has_catalog = !member.is_empty() && !matches!(tool, Tool::Npm | Tool::Pnpm8 | Tool::Yarn1);
    let own = |package: Package| {
        let listed = if has_catalog { "listed@catalog:" } else { "listed@^1.0.0" };
        package.dep("pinner@^1.0.0").dep("renamed@npm:real@^1.0.0").dep(listed)
    };
    let root = (package("app@1.0.0").field("private", true))
        .dep("@s/direct@~1.0.0")
        .dep("top@^1.0.0")
        .dep("wide@^1.0.0")
        .dep("leaf@^2.0.0")
        .dep("host@^1.0.0")
        .dep("plugin@^1.0.0")
        .dep("steady@^1.0.0")
        .dep("shared@^1.0.0")
        .dev("keeper@^1.0.0");
    if member.is_empty() {
        return TempProject::new(&own(root));
    }
    let root = match tool {
        Tool::Bun => root.field(
            "workspaces",
            json!({ "packages": [member], "catalog": { "listed": "^1.0.0" } }),
        ),
        _ if tool.command() == "pnpm" => root,
        _ => root.field("workspaces", [member]),
    };
    let project =
        TempProject::new(&root).member(member, &own(package("w@1.0.0").dep("leaf@^1.0.0")));
    let catalog = if has_catalog { "catalog:\n  listed: ^1.0.0 # kept\n" } else { "" };
    match tool.command() {
        "pnpm" => {
            project.write("pnpm-workspace.yaml", format!("packages:\n  - {member}\n{catalog}"));
        }
        "yarn" if has_catalog => project.write(".yarnrc.yml", catalog),
        _ => {}
    }
    project
}

pub(super) fn steps(member: &'static str) -> Vec<Step> {
    let mut steps = vec![
        // A transitive move with a new dependency, while the next major stays.
        Edge("top@1.0.0", "leaf", "leaf@1.0.2"),
        Edge("leaf@1.0.2", "fresh", "fresh@1.0.0"),
        Edge("leaf@1.0.2", "shared", "shared@1.0.0"),
        // A direct bump with packages for this platform and another.
        Range("", "@s/direct", "~1.0.1"),
        Edge("", "@s/direct", "@s/direct@1.0.1"),
        Edge("@s/direct@1.0.1", "native-any", "native-any@1.0.1"),
        Edge("@s/direct@1.0.1", "native-sunos", "native-sunos@1.0.1"),
        // A major that takes the folder of a copy which others still need.
        Range("", "shared", "^2.0.0"),
        Edge("", "shared", "shared@2.0.0"),
        // Peers that move together, inside the manifest's ranges.
        Edge("", "host", "host@1.1.0"),
        Edge("", "plugin", "plugin@1.0.1"),
        Edge("plugin@1.0.1", "host", "host@1.1.0"),
        Edge("plugin@1.0.1", "fresh", "fresh@1.0.0"),
        // A higher copy arrives, and those who could share it keep theirs.
        Edge("plugin@1.0.1", "shared", "shared@1.1.0"),
        Edge("steady@1.0.0", "host", "host@1.1.0"),
        Edge("steady@1.0.0", "inner", "inner@1.0.1"),
        Range(member, "renamed", "^1.0.1"),
        Edge(member, "renamed", "real@1.0.1"),
        Range(member, "listed", "^1.0.1"),
        Edge(member, "listed", "listed@1.0.1"),
        Override("pinner@1.0.0", "pinned", "~1.0.2"),
        Edge("pinner@1.0.0", "pinned", "pinned@1.0.2"),
    ];
    if !member.is_empty() {
        steps.push(Edge(member, "leaf", "leaf@1.0.2"));
    }
    steps
}

/// The text of a manifest or catalog after the range edits of `steps`.
pub(super) fn raised(text: &str) -> String {
    text.replace("\"~1.0.0\"", "\"~1.0.1\"")
        .replace("\"shared\": \"^1.0.0\"", "\"shared\": \"^2.0.0\"")
        .replace("real@^1.0.0", "real@^1.0.1")
        .replace("\"listed\": \"^1.0.0\"", "\"listed\": \"^1.0.1\"")
        .replace("listed: ^1.0.0", "listed: ^1.0.1")
}

/// The file that gains the override, and the text that it gains at its end.
pub(super) fn added_override(tool: Tool) -> (&'static str, &'static str) {
    let added = match tool {
        Tool::Pnpm12 => return ("pnpm-workspace.yaml", "overrides:\n  pinner>pinned: ~1.0.2\n"),
        Tool::Npm | Tool::Npm12 => {
            ",\n  \"overrides\": {\n    \"pinner\": {\n      \"pinned\": \"~1.0.2\"\n    }\n  }"
        }
        Tool::Pnpm8 | Tool::Pnpm9 | Tool::Pnpm10 => {
            ",\n  \"pnpm\": {\n    \"overrides\": {\n      \"pinner>pinned\": \"~1.0.2\"\n    }\n  }"
        }
        Tool::Yarn1 => ",\n  \"resolutions\": {\n    \"**/pinner/pinned\": \"~1.0.2\"\n  }",
        Tool::Berry => ",\n  \"resolutions\": {\n    \"pinner/pinned\": \"~1.0.2\"\n  }",
        Tool::Bun => ",\n  \"overrides\": {\n    \"pinned\": \"~1.0.2\"\n  }",
    };
    ("package.json", added)
}
