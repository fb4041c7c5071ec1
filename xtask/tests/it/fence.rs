//! Each rule of the fence, in each form, has a sample that fails and a neighbour that passes.

use std::path::Path;
use std::process::Command;

use crate::sample::{Sample, assert_fails, assert_passes, this_workspace, xtask};

const FENCE: &str = "fence";

/// Each of `forms`, as line 2 of `file`, is reported there.
#[track_caller]
fn check_refused(sample: &Sample, file: &str, problem: &str, forms: &[&str]) {
    for form in forms {
        sample.write(file, &format!("//! A sample.\n{form}\n")).fails(
            FENCE,
            &format!("{file}:2"),
            problem,
        );
    }
    sample.write(file, "");
}

#[test]
fn this_workspace_is_inside_its_fences() {
    assert_passes(FENCE, this_workspace());
}

#[test]
fn a_folder_without_a_workspace_is_an_error_and_not_a_pass() {
    let sample = Sample::new();
    assert_eq!(xtask(FENCE, &sample.root().join("bench/src")).status.code(), Some(2));
}

#[test]
fn a_consumer_names_the_contract_alone() {
    let forms = [
        "use vocab::Digest;",
        "use {std::fmt, plugin_npm::{build_local_sut, SutConfig}};",
        "use vocab as words;",
        "use ::r#vocab::Digest;",
        "pub use workflow::*;",
        "extern crate ledger;",
        "extern crate ledger as book;",
        "fn f() { ledger::fold(); }",
        "fn f(_: Vec<Option<::vocab::Digest>>) {}",
        "fn f() { <u8 as vocab::Hint>::hint(); }",
        "fn f() { let ledger::State::Done = g(); }",
        "impl vocab::Hint for E {}",
        "vocab::identifier!(Name, check);",
        "fn f() { println!(\"{}\", vocab::redact(x)); }",
        "fn f() { odd!(=> [vocab::Digest] @); }",
        "macro_rules! m { () => { use vocab as v; }; }",
        "macro_rules! m { ($name:ident) => { use vocab::{$name}; }; }",
        "#[derive(Debug, vocab::Derive)] struct S;",
        "#[workflow::node] fn f() {}",
        "struct S { #[serde(with = \"vocab::text\")] field: u8 }",
        "#[cfg_attr(unix, derive(vocab::Derive))] struct S;",
        "#[cfg(any())] use vocab::Digest;",
        "#[cfg(test)] mod tests { use vocab::Digest; }",
        "mod vocab {} use ::vocab::Digest;",
    ];
    let sample = Sample::new();
    check_refused(&sample, "bench/src/lib.rs", "reaches beyond the contract", &forms);
    for file in
        ["bench/src/deep/part.rs", "bench/tests/it.rs", "bench/examples/a.rs", "bench/build.rs"]
    {
        check_refused(&sample, file, "reaches beyond the contract", &forms[..1]);
    }
}

#[test]
fn a_consumer_takes_in_no_other_crates_files() {
    let forms = [
        "#[path = \"../../ledger/src/lib.rs\"] mod stolen;",
        "#[cfg_attr(unix, path = \"../../ledger/src/lib.rs\")] mod stolen;",
        "#[path = \"../../ledger/src\"] mod stolen { mod lib; }",
        "include!(\"../../ledger/src/lib.rs\");",
        "std::include!(concat!(\"../../ledger\", \"/src/lib.rs\"));",
        "macro_rules! m { () => { include!(\"../../ledger/src/lib.rs\"); }; }",
        "macro_rules! m { () => { #[path = \"../../ledger/src/lib.rs\"] mod stolen; }; }",
        "use std::include as take; take!(\"../../ledger/src/lib.rs\");",
    ];
    let sample = Sample::new();
    check_refused(&sample, "bench/src/lib.rs", "not a file of its own", &forms);

    sample
        .write("bench/src/lib.rs", "fn f() { include!(\"part.in\") }")
        .write("bench/src/part.in", "1 + 1")
        .passes(FENCE);
    sample.write("bench/src/part.in", "vocab::one()").fails(
        FENCE,
        "bench/src/part.in:1",
        "beyond the contract",
    );
}

#[cfg(unix)]
#[test]
fn a_consumer_links_to_no_other_crates_files() {
    let sample = Sample::new();
    std::os::unix::fs::symlink(
        "../../ledger/src/lib.rs",
        sample.root().join("bench/src/stolen.rs"),
    )
    .unwrap();
    sample.fails(FENCE, "bench/src/stolen.rs:1", "not a file of its own");
}

#[test]
fn comments_strings_and_local_names_are_not_crates() {
    let code = r#"
        //! Unlike `vocab::Digest`, this names nothing.
        use sut_contract::VulnRemediationSut;
        // use plugin_npm::build_local_sut;
        /* extern crate ledger; */
        #[path = "tables.rs"]
        mod model;
        /// See [`workflow::Run`].
        #[error("ledger::State is {0}")]
        #[serde(rename = "vocab::Digest")]
        fn f(net: u8, replay: Replay) {
            println!("use vocab::Digest; {}", net);
            model::table(replay.ledger, "include!(\"../x.rs\")");
        }
        mod tests { use super::*; fn g() { model::table(); } }
    "#;
    let sample = Sample::new();
    sample.depend("bench", "dependencies", "sut-contract").depend(
        "sut-contract",
        "dependencies",
        "vocab",
    );
    sample.write("bench/src/lib.rs", code).write("bench/src/tables.rs", "").passes(FENCE);
}

#[test]
fn a_consumer_depends_on_the_contract_alone() {
    for declaration in [
        "[dependencies]\nvocab = { path = \"../vocab\" }",
        "[dependencies]\nwords = { package = \"vocab\", path = \"../vocab\" }",
        "[dependencies]\nvocab = { path = \"../vocab\", optional = true }",
        "[dev-dependencies]\nvocab.path = \"../vocab\"",
        "[dev-dependencies]\ntestkit.path = \"../testkit\"",
        "[build-dependencies]\nvocab = { path = \"../vocab\" }",
        "[target.'cfg(windows)'.dependencies]\nvocab = { path = \"../vocab\" }",
        "\n[dependencies.vocab]\npath = \"../vocab\"",
    ] {
        Sample::new().append("bench/Cargo.toml", declaration).fails(
            FENCE,
            "bench/Cargo.toml:8",
            "(consumer) depends on",
        );
    }
}

#[test]
fn a_consumer_links_nothing_more_through_a_library() {
    let sample = Sample::new();
    sample.add_crate("outside/wrapper", None).add_crate("outside/inner", None);
    sample.append("bench/Cargo.toml", "[dependencies]\nwrapper.path = \"../outside/wrapper\"");
    sample.depend("outside/wrapper", "dependencies", "inner").passes(FENCE);
    sample.append("outside/inner/Cargo.toml", "[dependencies]\nledger.path = \"../../ledger\"");
    sample.fails(FENCE, "bench/Cargo.toml:8", "`ledger` (state) through `wrapper`");
}

fn git(folder: &Path, arguments: &str) {
    let settings =
        ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
    let output =
        Command::new("git").current_dir(folder).args(settings).args(arguments.split(' ')).output();
    assert!(output.expect("git starts").status.success());
}

#[test]
fn a_downstream_workspace_fences_its_own_consumers() {
    let (upstream, downstream) = (Sample::new(), Sample::new());
    for step in ["init", "add .", "commit -m Start"] {
        git(upstream.root(), step);
    }
    let folder = upstream.root().display().to_string();
    let by_path = |name: &str| format!("{name}.path = '{folder}/{name}'");
    let by_git = |name: &str| format!("{name}.git = 'file://{}'", folder.replace(' ', "%20"));
    downstream.write("Cargo.toml", "[workspace]\nresolver = \"3\"\nmembers = [\"judge\"]\n");

    for source in [&by_path as &dyn Fn(&str) -> String, &by_git] {
        downstream.add_crate("judge", Some("consumer"));
        downstream
            .append("judge/Cargo.toml", &format!("[dependencies]\n{}", source("sut-contract")));
        assert_passes(FENCE, downstream.root());
        downstream.append("judge/Cargo.toml", &source("ledger"));
        assert_fails(FENCE, downstream.root(), "judge/Cargo.toml:9", "depends on `ledger` (state)");
    }
}

#[test]
fn a_harness_names_five_more_names() {
    let sample = Sample::new();
    sample.depend("runner", "dependencies", "plugin-npm").depend(
        "runner",
        "dev-dependencies",
        "bench",
    );
    let allowed = "use plugin_npm::{build_local_sut, HitlInterrupt, ResumeInput, resume_or_reject};
        fn f() { bench::run(plugin_npm::SutConfig::new(), sut_contract::SutDigest::of(b)); }";
    sample.write("runner/src/lib.rs", allowed).passes(FENCE);

    let forms = [
        "use plugin_npm::Builder;",
        "use plugin_npm::*;",
        "use plugin_npm as p;",
        "use workflow::HitlInterrupt;",
    ];
    check_refused(&sample, "runner/src/lib.rs", "reaches beyond the contract", &forms);
    Sample::new().depend("runner", "dependencies", "workflow").fails(
        FENCE,
        "runner/Cargo.toml:8",
        "depends on",
    );
}

#[test]
fn a_crate_depends_on_lower_rows_and_in_its_rows_order() {
    let sample = Sample::new();
    for (from, on) in [
        ("cli", "plugin-npm"),
        ("npm-tools", "npm-planner"),
        ("npm-planner", "npm-graph"),
        ("advisories", "net"),
        ("checkpoints-sqlite", "checkpoints"),
        ("ledger", "vocab"),
        ("testkit", "cli"),
    ] {
        sample.depend(from, "dependencies", on);
    }
    sample.depend("cli", "dev-dependencies", "bench");
    sample.depend("model", "dev-dependencies", "testkit").passes(FENCE);
    // A cycle, which cargo itself would refuse without a remedy.
    sample.depend("vocab", "dependencies", "ledger").fails(
        FENCE,
        "vocab/Cargo.toml:8",
        "depends on `ledger`",
    );

    for (from, table, on) in [
        ("workflow", "dependencies", "npm-graph"),
        ("workflow", "dev-dependencies", "plugin-npm"),
        ("npm-graph", "dependencies", "npm-planner"),
        ("npm-planner", "dependencies", "npm-tools"),
        ("advisories", "dependencies", "sandbox"),
        ("net", "dependencies", "advisories"),
        ("checkpoints", "dev-dependencies", "checkpoints-memory"),
        ("checkpoints-sqlite", "dependencies", "checkpoints-memory"),
        ("cli", "dependencies", "testkit"),
        ("cli", "dependencies", "bench"),
        ("plugin-npm", "dev-dependencies", "bench"),
    ] {
        Sample::new().depend(from, table, on).fails(
            FENCE,
            &format!("{from}/Cargo.toml:8"),
            &format!("depends on `{on}`"),
        );
    }
}

#[test]
fn a_crate_declares_a_known_layer() {
    Sample::new().add_crate("net", None).fails(FENCE, "net/Cargo.toml:1", "no known layer");
    Sample::new().add_crate("net", Some("service")).fails(
        FENCE,
        "net/Cargo.toml:6",
        "no known layer",
    );
    Sample::new().add_crate("plugin-npm", Some("task classes")).passes(FENCE);
}

#[test]
fn the_contract_exports_no_fifth_name() {
    let sample = Sample::new();
    let four =
        "mod a; pub use a::{SutDigest, VulnRemediationCase, Outcome as VulnRemediationResult};
        pub trait VulnRemediationSut {} pub(crate) struct Private;";
    sample
        .write("sut-contract/src/lib.rs", four)
        .write("sut-contract/src/a.rs", "pub struct Unreachable;")
        .passes(FENCE);

    let forms = [
        "pub struct Fifth;",
        "pub fn fifth() {}",
        "pub mod fifth {}",
        "pub type Fifth = u8;",
        "pub use a::{SutDigest, Fifth};",
        "pub use a::SutDigest as Fifth;",
        "pub use a::*;",
        "pub extern crate vocab;",
        "#[doc(hidden)] #[cfg(windows)] pub const FIFTH: u8 = 5;",
        "vocab::identifier!(Fifth, check);",
    ];
    check_refused(&sample, "sut-contract/src/lib.rs", "a fifth name", &forms);
    check_refused(
        &sample,
        "sut-contract/src/a.rs",
        "a fifth name",
        &["#[macro_export] macro_rules! fifth { () => {}; }"],
    );
}

fn plugin() -> Sample {
    let sample = Sample::new();
    sample
        .write("plugin-npm/src/lib.rs", "mod adapter; mod subgraph;")
        .write("plugin-npm/src/adapter.rs", "pub(crate) use crate::subgraph::build as make; fn f() { make(); }")
        .write("plugin-npm/src/subgraph.rs", "mod edges; mod nodes; pub(crate) fn build() { nodes::plan::run(); }")
        .write("plugin-npm/src/subgraph/edges.rs", "use super::nodes::{gate, plan};")
        .write("plugin-npm/src/subgraph/nodes.rs", "mod gate; mod plan; pub(super) use gate::Gate; struct Shared;")
        .write("plugin-npm/src/subgraph/nodes/gate.rs", "pub(super) struct Gate;")
        .write(
            "plugin-npm/src/subgraph/nodes/plan.rs",
            "use super::*; use super::Shared; fn run(gate: model::Gate, build: u8) { self::f(gate, build, x.gate()); }",
        );
    sample.passes(FENCE);
    sample
}

#[test]
fn a_node_names_no_other_node() {
    let forms = [
        "use super::gate;",
        "use super::{gate::run as next};",
        "fn f() { crate::subgraph::nodes::gate::run(); }",
        "use super::*; fn f() { gate::run(); }",
        "use crate::subgraph::nodes as all; fn f() { all::gate::run(); }",
        "use super::Gate;",
        "mod inner { fn f() { dbg!(super::super::gate::run()); } }",
    ];
    check_refused(
        &plugin(),
        "plugin-npm/src/subgraph/nodes/plan.rs",
        "`plan` names the node `gate`",
        &forms,
    );
}

#[test]
fn only_the_adapter_builds_the_subgraph() {
    let forms = [
        "fn f() { crate::subgraph::build(); }",
        "use crate::subgraph::build as make;",
        "use crate::subgraph::*; fn f() { let build = build(); }",
        "use crate::subgraph as graph; const F: fn() = graph::build;",
        "fn f() { crate::adapter::make(); }",
    ];
    let sample = plugin();
    check_refused(&sample, "plugin-npm/src/other.rs", "only the adapter", &forms);
    check_refused(
        &sample,
        "plugin-npm/src/subgraph/edges.rs",
        "only the adapter",
        &["fn f() { super::build(); }"],
    );
    check_refused(
        &sample,
        "plugin-npm/src/lib.rs",
        "the subgraph is public",
        &["pub mod subgraph;"],
    );
}

#[test]
fn only_replay_builds_an_integrity_verdict() {
    let sample = Sample::new();
    let judge = "pub struct Hydrated {} pub enum IntegrityError { Tail, Row(u8) }
        impl Hydrated { pub fn head(&self) {} } pub fn hydrate_or_fail() { IntegrityError::Tail; }";
    let reader = "pub use replay::IntegrityError; fn f() {
        match replay::hydrate_or_fail().map(replay::Hydrated::head) { Err(IntegrityError::Tail | IntegrityError::Row(_)) => {} }
        matches!(x, IntegrityError::Tail);
        replay::hydrate_or_fail(replay::Expected { run });
    }";
    sample.write("replay/src/lib.rs", judge).write("workflow/src/lib.rs", reader).passes(FENCE);

    let forms = [
        "fn f() { replay::Hydrated {}; }",
        "use replay::IntegrityError; fn f() { Err(IntegrityError::Tail) }",
        "use replay::IntegrityError as B; fn f() { x.map_err(B::Row) }",
        "use replay::IntegrityError::*; fn f() { vec![Row(1)] }",
        "use replay::*; fn f() { <Hydrated>::default() }",
        "type Mine = replay::IntegrityError; fn f() { Mine::Tail }",
        "fn f() { workflow::IntegrityError::Tail }",
    ];
    check_refused(&sample, "plugin-npm/src/lib.rs", "builds the integrity verdict", &forms);
}

#[test]
fn a_pure_crate_touches_nothing() {
    let sample = Sample::new();
    for (touches, form) in [
        ("files", "fn f() { std::fs::read(p); }"),
        ("files", "use std::{fmt, fs as disk};"),
        ("files", "use std::*; fn f() { fs::read(p); }"),
        ("files", "fn f(p: &Path) { p.exists(); }"),
        ("files", "#[cfg(not(test))] fn f() { fs_err::read(p); }"),
        ("files", "#[cfg(any(test, unix))] fn f() { fs_err::read(p); }"),
        ("the network", "use std::net; fn f() { net::TcpStream::connect(a); }"),
        ("the environment", "fn f() { format!(\"{:?}\", std::env::var(k)); }"),
        ("the environment", "use std as s; fn f() { s::process::id(); }"),
        ("the clock", "use jiff::Timestamp; fn f() { x.unwrap_or_else(Timestamp::now); }"),
        ("the clock", "use std::time::SystemTime;"),
        ("randomness", "use ulid::Ulid; fn f() { Ulid::generate(); }"),
        ("randomness", "fn f() { getrandom::fill(b); }"),
        ("the terminal", "fn f() { println!(); }"),
    ] {
        check_refused(&sample, "ledger/src/lib.rs", &format!("touches {touches}"), &[form]);
    }
    for pure in ["vocab", "sut-contract", "model", "npm-graph", "npm-planner"] {
        check_refused(&sample, &format!("{pure}/src/part.rs"), "touches files", &["use std::fs;"]);
    }
    sample.append("model/Cargo.toml", "[dependencies]\nfs-err = \"3\"").fails(
        FENCE,
        "model/Cargo.toml:8",
        "touches files",
    );
}

#[test]
fn tests_and_impure_crates_may_do_io() {
    let pure = "use std::time::Duration; use std::net::Ipv4Addr; fn f(now: u8, rand: u8) { g(now, rand, \"std::fs\"); }
        #[cfg(test)] mod tests; #[cfg(all(test, unix))] mod more { use std::fs; }";
    Sample::new()
        .write("model/src/lib.rs", pure)
        .write("model/src/tests.rs", "use std::fs;")
        .write("model/tests/it/main.rs", "use std::fs;")
        .append("model/Cargo.toml", "[dev-dependencies]\nfs-err = \"3\"")
        .write(
            "npm-tools/src/lib.rs",
            "impl A { fn new() { std::fs::read(p); } fn digest(&self) { B::new(self.stored); } }",
        )
        .passes(FENCE);
}

#[test]
fn a_digest_touches_nothing_in_any_crate() {
    let forms = [
        "impl Sut for S { fn digest(&self) { std::env::var(k); } }",
        "use std::fs::read; fn digest() { read(p); }",
        "trait T { fn digest(&self) { || jiff::Zoned::now(); } }",
        "fn digest() { salt(); } fn salt() { rand::random() }",
        "impl S { fn digest(&self) { self.a(); } fn a(&self) { Self::b(); } fn b() { std::fs::read(p); } }",
        "fn digest() { *HOME; } static HOME: LazyLock<u8> = LazyLock::new(|| std::env::var(k));",
    ];
    let sample = Sample::new();
    check_refused(&sample, "plugin-npm/src/lib.rs", "`digest()` touches", &forms);
    sample.write("cli/src/lib.rs", "fn digest() { net::get(); }");
    check_refused(
        &sample,
        "net/src/lib.rs",
        "the network through `get`",
        &["pub fn get() { reqwest::get(u); }"],
    );
}
