//! Each tidy check has a sample that fails.

use crate::sample::{Sample, assert_passes, this_workspace};

const TIDY: &str = "tidy";

fn tidy_sample() -> Sample {
    let sample = Sample::new();
    let readme = "# Sample\n| [Promises](docs/guarantees.md#what-holds-1) |\n| [`How`](./docs/contributing.md \"title\") |\n\
        [site](https://site.example/x) `[code](nowhere)`\n```\n[block](nowhere)\n```\n";
    let tests = "//! Tests.\n#[test] fn plain() {} mod inner { #[tokio::test] async fn nested() {} }
        proptest! { #[test] fn property(a in 0..1) {} } fn helper() {} #[test] #[ignore] fn skipped() {}";
    sample
        .write("README.md", readme)
        .write("docs/guarantees.md", "# What holds?\r\n## What `holds`\r\n`net/tests/it.rs::plain`, `net/tests/it.rs::property`\r\n")
        .write("docs/contributing.md", "[up](../README.md#sample) `net/tests/it.rs::inner::nested`\n")
        .write("net/tests/it.rs", tests);
    sample
}

#[test]
fn this_workspace_is_tidy() {
    assert_passes(TIDY, this_workspace());
}

#[test]
fn a_file_has_at_most_500_lines() {
    let sample = tidy_sample();
    sample.write("net/src/lib.rs", &"//! Line.\n".repeat(500)).passes(TIDY);
    sample.append("net/src/lib.rs", "").fails(TIDY, "net/src/lib.rs:501", "501 lines");
}

#[test]
fn a_file_starts_with_a_module_doc() {
    for text in ["", "//!\n", "// A comment.\n", "/// An item's doc.\nfn f() {}\n"] {
        tidy_sample().write("net/src/part.rs", text).fails(
            TIDY,
            "net/src/part.rs:1",
            "no module doc",
        );
    }
}

#[test]
fn a_manifest_lists_only_what_is_used() {
    let sample = tidy_sample();
    sample.depend("net", "dependencies", "sut-contract");
    sample.append("net/src/lib.rs", "// sut_contract::SutDigest").fails(
        TIDY,
        "net/Cargo.toml:8",
        "is unused",
    );
    sample.append("net/tests/it.rs", "use sut_contract::SutDigest;").fails(
        TIDY,
        "net/Cargo.toml:8",
        "only by tests",
    );
    sample.append("net/src/lib.rs", "#[derive(sut_contract::Derive)] struct S;").passes(TIDY);
    sample.append("Cargo.toml", "[workspace.dependencies]\nspare = \"1\"").fails(
        TIDY,
        "Cargo.toml:6",
        "`spare`",
    );
}

#[test]
fn only_a_crate_whose_tests_all_need_servers_is_left_out_of_the_default_members() {
    let sample = tidy_sample();
    let members = |all| format!("[workspace]\nmembers = [{all}]\ndefault-members = [\"net\"]\n");
    sample.write("Cargo.toml", &members(r#""net", "cli""#));
    sample.fails(TIDY, "cli/Cargo.toml:1", "leaves out `cli`");
    sample.write("cli/tests/servers.rs", "//! Tests.\n");
    sample.fails(TIDY, "cli/Cargo.toml:1", "leaves out `cli`");
    sample.append("cli/Cargo.toml", "[lib]\ntest = false\ndoctest = false").passes(TIDY);

    sample.depend("net", "dev-dependencies", "cli");
    sample.append("net/tests/it.rs", "use cli::Thing;");
    sample.fails(TIDY, "net/Cargo.toml:8", "build `cli`");

    sample.append("cli/src/lib.rs", "//! ```\n//! ```\n#[test]\nfn hidden() {}");
    sample.fails(TIDY, "cli/src/lib.rs:2", "never runs");
    sample.fails(TIDY, "cli/src/lib.rs:4", "never runs");
}

#[test]
fn links_resolve() {
    for link in
        ["[a](gone.md)", "[a](guarantees.md#gone)", "![a](#gone)", "[a]: gone.md", "[a](../..)"]
    {
        tidy_sample().append("docs/contributing.md", link).fails(
            TIDY,
            "docs/contributing.md:2",
            "leads nowhere",
        );
    }
}

#[test]
fn every_page_is_in_the_readmes_table() {
    let sample = tidy_sample();
    sample.write("docs/more/new.md", "").append("README.md", "See [this](docs/more/new.md).");
    sample.fails(TIDY, "docs/more/new.md:1", "not in the README's table");
    sample.append("README.md", "| [New](docs/more/new.md) |").passes(TIDY);
}

#[test]
fn named_tests_exist() {
    for name in ["it.rs::gone", "it.rs::helper", "it.rs::skipped", "gone.rs::plain"] {
        let span = format!("`net/tests/{name}`");
        tidy_sample().append("docs/guarantees.md", &span).fails(
            TIDY,
            "docs/guarantees.md:4",
            "there is no test",
        );
    }
    Sample::new().fails(TIDY, "docs/guarantees.md:1", "missing");
}
