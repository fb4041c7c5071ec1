//! The build and the tests judge a fix, and project code runs only in the sandbox.

use std::os::unix::fs::PermissionsExt as _;

use testkit::{Response, Server, krate};

use super::{app, flaw, locked};
use crate::world::{id, moves, remaining, rows};

#[test]
fn a_release_that_breaks_the_build_or_a_test_is_found_beside_a_failing_test() {
    let names = ["good", "gone", "wrong", "later"];
    let project = app(&names.map(|it| format!("{it} = \"1\"")).join("\n"));
    project.write(
        "src/lib.rs",
        "
        pub fn all() -> u8 { good::answer() + gone::answer() + later::answer() }
        #[test] fn broken_already() { assert_eq!(good::answer(), 0); }
        #[test] fn passes() { assert_eq!(all(), 126); }
        #[test] fn notices() { assert_eq!(wrong::answer(), 42); }",
    );
    project.write(".cargo/config.toml", "[term]\nverbose = true");
    let published = names.map(|it| krate(&format!("{it}@1.0.0")));
    let (world, crates) = locked(project, published, names.map(|it| flaw(it, "1.0.1")));
    crates.publish([
        krate("good@1.0.1"),
        krate("gone@1.0.1").file("src/lib.rs", ""),
        krate("wrong@1.0.1").file("src/lib.rs", "pub fn answer() -> u8 { 41 }"),
        krate("later@1.0.1").file("src/lib.rs", "syntax error"),
        krate("later@1.0.2"),
    ]);
    let run = world.json(&["fix"], 1);
    assert_eq!(moves(&run), ["good 1.0.0 1.0.1 relock", "later 1.0.0 1.0.2 relock"]);
    assert_eq!(remaining(&run), ["gone broke_check", "wrong broke_check"]);
    assert_eq!(rows(&run["comparisons"], &["gate", "passing", "failing"]), ["test 2 1"]);
}

#[test]
fn probes_share_build_output_and_evidence_says_what_was_compiled() {
    let project =
        app("counted = \"1\"\nleaf = \"1\"\nunused = { version = \"1\", optional = true }");
    // This fails on both sides, so the baseline runs too.
    project.write("src/lib.rs", "#[test] fn fails() { panic!() }\n#[test] fn built_once() { assert_eq!(include_str!(concat!(env!(\"CARGO_TARGET_DIR\"), \"/builds\")), \"x\"); }");
    let count = "use std::io::Write; fn main() {
        let file = std::env::var(\"CARGO_TARGET_DIR\").unwrap() + \"/builds\";
        write!(std::fs::File::options().append(true).create(true).open(file).unwrap(), \"x\").unwrap(); }";
    let published = [
        krate("counted@1.0.0").file("build.rs", count),
        krate("leaf@1.0.0"),
        krate("unused@1.0.0"),
    ];
    let (world, crates) =
        locked(project, published, [flaw("leaf", "1.0.1"), flaw("unused", "1.0.1")]);
    crates.publish([krate("leaf@1.0.1"), krate("unused@1.0.1")]);
    let run = world.json(&["fix"], 0);
    assert_eq!(rows(&run["comparisons"], &["gate", "passing", "failing"]), ["test 1 1"]);
    assert_eq!(rows(&run["moves"], &["package", "evidence"]), ["leaf loaded", "unused not_loaded"]);
}

#[test]
#[cfg(target_os = "linux")]
fn settings_toolchain_files_and_build_scripts_never_run_with_the_network() {
    let listener = Server::start(|_| Response::ok(""));
    let (world, crates) =
        locked(app("leaf = \"1\""), [krate("leaf@1.0.0")], [flaw("leaf", "1.0.1")]);
    let (address, secret) =
        (listener.url().replace("http://", ""), world.machine.home().join("secret"));
    world.machine.write("secret", "");
    let script = format!("use std::io::Write; fn main() {{
        assert!(std::fs::metadata({secret:?}).is_err(), \"it saw the home folder\");
        assert!(std::fs::write(concat!(env!(\"CARGO_HOME\"), \"/poison\"), \"\").is_err(), \"it wrote the cache\");
        if let Ok(mut it) = std::net::TcpStream::connect({address:?}) {{ it.write_all(b\"GET / HTTP/1.1\\r\\n\\r\\n\").unwrap(); }} }}", secret = secret.display().to_string());
    crates.publish([krate("leaf@1.0.1").file("build.rs", &script)]);

    let hook = format!(
        "#!/bin/sh\nnode -e \"fetch('{}').catch(() => {{}})\"\nexport WRAPPED=yes\nexec \"$@\"\n",
        listener.url()
    );
    for path in ["hook", "own/bin/cargo", "own/bin/rustc"] {
        world.project.write(path, &hook);
        fs_err::set_permissions(
            world.project.path().join(path),
            std::fs::Permissions::from_mode(0o755),
        )
        .unwrap();
    }
    let own = world.project.path().join("own");
    world
        .project
        .write("rust-toolchain.toml", format!("[toolchain]\npath = \"{}\"", own.display()));
    world.project.write(".cargo/config.toml", "[build]\nrustc-wrapper = \"./hook\"\n[registry]\nglobal-credential-providers = [\"./hook\"]");
    // The checks do follow the project's settings.
    world.project.write("src/lib.rs", "pub const WRAPPED: &str = env!(\"WRAPPED\");");

    let run = world.json(&["fix"], 0);
    assert!(rows(&run["gates"], &["gate", "status"]).contains(&"build passed".to_owned()), "{run}");
    assert_eq!(listener.requests().len(), 0);
}

#[test]
fn a_command_from_the_settings_is_compared_test_by_test_too() {
    let project = app("leaf = \"1\"\n[features]\nextra = []");
    project.write("src/lib.rs", "#[test] fn fails() { panic!() }\n#[cfg(feature = \"extra\")] #[test] fn extra() { assert_eq!(leaf::answer(), 42); }");
    project.write("lockmend.toml", "[checks]\ntest = \"cargo test --features extra\"");
    let (world, crates) = locked(project, [krate("leaf@1.0.0")], [flaw("leaf", "1.0.1")]);
    crates.publish([krate("leaf@1.0.1").file("src/lib.rs", "pub fn answer() -> u8 { 41 }")]);
    let run = world.json(&["fix"], 1);
    assert_eq!(remaining(&run), ["leaf broke_check"]);
    world
        .run(&["show", id(&run), "--format", "markdown"])
        .says("Now fails: app (src/lib.rs) > extra");
}

#[test]
fn a_major_is_compiled_with_its_use_in_any_feature_or_target() {
    let table = [
        ("leaf = { version = '1', optional = true }", "src/lib.rs", "#[cfg(feature = \"leaf\")]"),
        ("leaf = '1'\n[features]\nextra = []", "src/lib.rs", "#[cfg(feature = \"extra\")]"),
        ("[dev-dependencies]\nleaf = '1'", "benches/speed.rs", ""),
    ];
    for (dependencies, path, condition) in table {
        let project = app(dependencies);
        project.write(path, format!("{condition} pub use leaf::answer;"));
        let (world, crates) = locked(project, [krate("leaf@1.0.0")], [flaw("leaf", "2.0.0")]);
        crates.publish([krate("leaf@2.0.0").file("src/lib.rs", "")]);
        let run = world.json(&["fix", "--allow", "major"], 1);
        assert_eq!(remaining(&run), ["leaf broke_check"], "{dependencies}");
    }
}

#[test]
fn a_type_check_that_fails_on_both_sides_is_no_evidence() {
    let project = app("leaf = { version = '1', optional = true }");
    project.write("src/lib.rs", "#[cfg(feature = \"leaf\")] compile_error!(\"pick one\");");
    let (world, crates) = locked(project, [krate("leaf@1.0.0")], [flaw("leaf", "2.0.0")]);
    crates.publish([krate("leaf@2.0.0")]);
    let run = world.json(&["fix", "--allow", "major", "--require-evidence"], 1);
    assert_eq!(remaining(&run), ["leaf no_evidence"]);
}
