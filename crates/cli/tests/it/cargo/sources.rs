//! Patches, git, vendored sources, private registries and the lockfile's own format.

use testkit::{CrateRegistry, TempProject, krate};
use walkdir::WalkDir;

use super::{app, flaw, locked, manifest, world};
use crate::world::{moves, remaining, rows};

const TOKEN: &str = "plain-words-open-the-registry";

fn library(name: &str) -> [(&'static str, String); 2] {
    let manifest =
        format!("[package]\nname = \"{name}\"\nversion = \"1.0.0\"\nedition = \"2021\"\n");
    [("Cargo.toml", manifest), ("src/lib.rs", String::new())]
}

#[test]
fn each_format_of_the_lockfile_is_kept_with_its_git_source_and_line_endings() {
    let remote = TempProject::of_files(library("remote"));
    remote.commit();
    remote.git(&["branch", "topic/one"]);
    let git = format!(
        "remote = {{ git = \"file://{}\", branch = \"topic/one\" }}",
        remote.path().display()
    );
    // Cargo picks a new lockfile's format by the oldest Rust that must read it.
    for (rust, mark, ending) in [
        ("1.40", "[metadata]", "\n"),
        ("1.41", "editing.\n[[package]]", "\n"),
        ("1.70", "version = 3", "\r\n"),
    ] {
        let open = manifest(&format!("leaf = \"1\"\n{git}")).replace("2021", "2018");
        let project = TempProject::of_files([
            ("Cargo.toml", &*open.replace("1.80", rust)),
            ("src/lib.rs", ""),
        ]);
        let (world, crates) = locked(project, [krate("leaf@1.0.0")], [flaw("leaf", "1.0.1")]);
        crates.publish([krate("leaf@1.0.1")]);
        let before = world.project.read("Cargo.lock");
        assert!(before.contains(mark), "{before}");
        world.project.write("Cargo.lock", before.replace('\n', ending));
        world.project.write("Cargo.toml", open.replace("rust-version = \"1.80\"", ""));

        let run = world.json(&["fix"], 0);
        assert_eq!(rows(&run["not_checked"], &["package"]), ["remote"]);
        let lines = |text: &str| -> Vec<_> {
            text.split_inclusive('\n')
                .filter(|it| !it.contains("checksum"))
                .map(|it| it.replace("1.0.1", "1.0.0"))
                .collect()
        };
        assert_eq!(lines(&world.project.read("Cargo.lock")), lines(&before.replace('\n', ending)));
        assert_eq!(world.locked_crates(), ["leaf 1.0.1", "remote 1.0.0"]);
    }
}

#[test]
fn a_patched_crate_is_not_checked_and_no_fix_drops_its_patch() {
    let project = app("parent = \"1\"\n[patch.crates-io]\nmended = { path = \"mended\" }");
    for (path, text) in library("mended") {
        project.write(&format!("mended/{path}"), text);
    }
    let published = [krate("parent@1.0.0").dep("mended@1"), krate("mended@1.0.0")];
    let (world, crates) =
        locked(project, published, [flaw("parent", "1.1.0"), flaw("mended", "1.0.1")]);
    crates.publish([krate("parent@1.1.0").dep("mended@2"), krate("mended@2.0.0")]);
    let run = world.json(&["fix"], 1);
    assert_eq!(remaining(&run), ["parent patched"]);
    assert_eq!(rows(&run["not_checked"], &["package", "reason"]), ["mended it comes from a path"]);
}

#[test]
fn only_the_vendored_crates_that_moved_are_replaced() {
    for is_ignored in [false, true] {
        let published = [krate("leaf@1.0.0").file("old.txt", ""), krate("other@1.0.0")];
        let (world, crates) =
            locked(app("leaf = \"1\"\nother = \"1\""), published, [flaw("leaf", "1.0.1")]);
        crates.publish([krate("leaf@1.0.1").dep("added@1"), krate("added@1.0.0")]);
        world.project.write(
            ".cargo/config.toml",
            world.cargo(&["vendor", "--respect-source-config", "third"]),
        );
        world.project.write(".gitignore", if is_ignored { "/third" } else { "" });
        world.project.commit();

        world
            .run(&["fix"])
            .exits(0)
            .says("cargo vendor --locked ./third")
            .says("install and build");
        let status = world.project.git(&["status", "--porcelain"]);
        if is_ignored {
            assert_eq!(status, " M Cargo.lock\n");
        } else {
            let expected = " M Cargo.lock\n M third/leaf/.cargo-checksum.json\n M third/leaf/Cargo.toml\n D third/leaf/old.txt\n?? third/added/\n";
            assert_eq!(status, expected);
            world.cargo(&["build", "--locked", "--offline"]);
        }
    }
}

#[test]
fn a_private_registry_gets_its_token_and_nothing_else_does() {
    let (public, private) =
        (CrateRegistry::start([], None), CrateRegistry::start([krate("inner@1.0.0")], Some(TOKEN)));
    let project = app("inner = { version = \"1\", registry = \"acme\" }");
    let named = format!(
        "[registry]\nglobal-credential-providers = [\"cargo:token\"]\n[registries.acme]\nindex = \"{}\"\n",
        private.index()
    );
    let token = format!("token = \"{TOKEN}\"\n");
    let check = "#[test] fn no_token() { assert!(std::env::vars().all(|(_, it)| !it.contains(\"plain-words\")));
        assert!(!std::fs::read_to_string(\".cargo/config.toml\").unwrap().contains(\"plain-words\")); }";
    project.write("src/lib.rs", check);
    project.write(".cargo/config.toml", format!("{named}{token}"));
    let world = world(project, &public, [flaw("inner", "1.0.1")]);
    world.cargo(&["generate-lockfile"]);
    private.publish([krate("inner@1.0.1")]);
    let passes = || {
        let run = world.json(&["fix", "--patch", "../fix.diff"], 0);
        assert_eq!(moves(&run), ["inner 1.0.0 1.0.1 relock"]);
        assert!(
            rows(&run["gates"], &["gate", "status"]).contains(&"test passed".to_owned()),
            "{run}"
        );
    };
    passes();

    world.project.write(".cargo/config.toml", &named);
    world.run(&["fix"]).refuses("no token found for `acme`");
    world.machine.write(".cargo/credentials.toml", format!("[registries.acme]\n{token}"));
    passes();

    // The user's `acme` is another registry, so the project's must not get the token.
    world
        .machine
        .write(".cargo/config.toml", format!("[registries.acme]\nindex = \"{}\"", public.index()));
    let asked = private.requests().len();
    world.run(&["fix"]).refuses("no token found for `acme`");
    assert!(private.requests()[asked..].iter().all(|it| it.header("authorization").is_none()));

    // Nor may a second name that shares the variable of the first.
    let twin = format!(
        "[registries.ACME]\nindex = \"{}\"\n[source.acme]\nregistry = \"{}\"\nreplace-with = \"ACME\"",
        private.index(),
        public.index()
    );
    world.project.write(
        ".cargo/config.toml",
        format!("[registries.acme]\nindex = \"{}\"\n{twin}", public.index()),
    );
    assert_ne!(world.run(&["fix"]).code, Some(0));
    assert!(private.requests()[asked..].iter().all(|it| it.header("authorization").is_none()));

    for entry in [world.state(), world.machine.scratch("cache")].into_iter().flat_map(WalkDir::new)
    {
        let (entry, token) = (entry.unwrap(), TOKEN.as_bytes());
        let bytes = fs_err::read(entry.path()).unwrap_or_default();
        assert!(!bytes.windows(token.len()).any(|it| it == token), "{}", entry.path().display());
    }
}

#[test]
fn a_registry_that_is_down_blames_no_fix_and_the_run_resumes() {
    let (world, crates) =
        locked(app("leaf = \"1\""), [krate("leaf@1.0.0")], [flaw("leaf", "1.0.1")]);
    crates.publish([krate("leaf@1.0.1")]);
    crates.set_down(true);
    world.run(&["fix"]).refuses("Cargo could not get what it needs");
    crates.set_down(false);
    assert_eq!(moves(&world.json(&["resume"], 0)), ["leaf 1.0.0 1.0.1 relock"]);

    world.run(&["undo", crate::world::id(&world.json(&["resume"], 0))]).exits(0);
    crates.set_down(true);
    assert_eq!(moves(&world.json(&["fix", "--offline"], 0)), ["leaf 1.0.0 1.0.1 relock"]);
}

#[test]
fn a_project_in_a_subfolder_has_the_settings_and_the_crate_above_it() {
    let project = TempProject::of_files(library("outer"));
    project
        .write("fuzz/Cargo.toml", manifest("leaf = \"1\"\nouter = { path = \"..\" }\n[workspace]"));
    project.write("fuzz/src/lib.rs", "pub const SET: &str = env!(\"FROM_ABOVE\");");
    let crates = CrateRegistry::start([krate("leaf@1.0.0")], None);
    project.write(".cargo/config.toml", "include = [\"more.toml\"]\n[env]\nFROM_ABOVE = \"yes\"");
    project.write(".cargo/more.toml", crates.as_mirror().replace("mirror", "theirs"));
    let world = world(project, &CrateRegistry::start([], None), [flaw("leaf", "1.0.1")]);
    let inner = world.project.path().join("fuzz");
    world.machine.cargo(&inner, &["generate-lockfile"]);
    crates.publish([krate("leaf@1.0.1")]);
    world.project.commit();
    world.run(&["fix", "fuzz", "--patch", "../fix.diff"]).exits(0).says("install and build");

    // No patch of the project could hold the new crate.
    let vendored = world.machine.cargo(
        world.project.path(),
        &["vendor", "--respect-source-config", "--manifest-path=fuzz/Cargo.toml"],
    );
    world.project.write(".cargo/config.toml", vendored);
    world.run(&["fix", "fuzz"]).exits(1).says("vendored outside the project");
}
