//! A small workspace that passes every check until a test edits it.

use std::fmt::Write;
use std::path::Path;
use std::process::{Command, Output};

use tempfile::TempDir;

const CRATES: [(&str, &str); 20] = [
    ("advisories", "services"),
    ("bench", "consumer"),
    ("checkpoints", "storage"),
    ("checkpoints-memory", "storage"),
    ("checkpoints-sqlite", "storage"),
    ("cli", "hosts"),
    ("ledger", "state"),
    ("model", "model"),
    ("net", "services"),
    ("npm-graph", "npm"),
    ("npm-planner", "npm"),
    ("npm-tools", "npm"),
    ("plugin-npm", "task-classes"),
    ("replay", "integrity"),
    ("runner", "harness"),
    ("sandbox", "services"),
    ("sut-contract", "contract"),
    ("testkit", "tool"),
    ("vocab", "vocabulary"),
    ("workflow", "workflow"),
];

pub(crate) struct Sample(TempDir);

impl Sample {
    pub(crate) fn new() -> Self {
        let sample = Self(TempDir::with_prefix("sample ").expect("a temporary folder"));
        let mut members = String::new();
        for (name, layer) in CRATES {
            write!(members, "\"{name}\", ").expect("a string takes any text");
            sample.add_crate(name, Some(layer));
        }
        sample.write(
            "Cargo.toml",
            &format!(
                "[workspace]\nresolver = \"3\"\nexclude = [\"outside\"]\nmembers = [{members}]\n"
            ),
        );
        sample
    }

    pub(crate) fn root(&self) -> &Path {
        self.0.path()
    }

    /// Writes a crate in `folder`, whose last part names it. A layer stands on line 6 of its manifest.
    pub(crate) fn add_crate(&self, folder: &str, layer: Option<&str>) -> &Self {
        let name = folder.rsplit('/').next().unwrap_or(folder);
        let layer = layer.map(|layer| format!("layer = \"{layer}\"")).unwrap_or_default();
        let manifest = format!(
            "[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n[package.metadata.lockmend]\n{layer}\n"
        );
        self.write(&format!("{folder}/Cargo.toml"), &manifest)
            .write(&format!("{folder}/src/lib.rs"), "//! A crate.\n")
    }

    pub(crate) fn write(&self, file: &str, text: &str) -> &Self {
        let file = self.root().join(file);
        fs_err::create_dir_all(file.with_file_name("")).expect("a writable folder");
        fs_err::write(file, text).expect("a writable file");
        self
    }

    pub(crate) fn append(&self, file: &str, text: &str) -> &Self {
        let before = fs_err::read_to_string(self.root().join(file)).expect("an existing file");
        self.write(file, &format!("{before}{text}\n"))
    }

    /// Adds a dependency to `table`. A crate's first stands on line 8 of its manifest.
    pub(crate) fn depend(&self, from: &str, table: &str, on: &str) -> &Self {
        self.append(
            &format!("{from}/Cargo.toml"),
            &format!("[{table}]\n{on} = {{ path = \"../{on}\" }}"),
        )
    }

    #[track_caller]
    pub(crate) fn passes(&self, task: &str) {
        assert_passes(task, self.root());
    }

    #[track_caller]
    pub(crate) fn fails(&self, task: &str, place: &str, problem: &str) {
        assert_fails(task, self.root(), place, problem);
    }
}

pub(crate) fn xtask(task: &str, root: &Path) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
    if root != this_workspace() {
        // Keeps the samples' git dependencies out of the user's cargo cache.
        command.env("CARGO_HOME", root.join(".cargo-home"));
    }
    command.args([task, "--root"]).arg(root).output().expect("xtask starts")
}

#[track_caller]
pub(crate) fn assert_passes(task: &str, root: &Path) {
    let output = xtask(task, root);
    assert!(output.status.success(), "\n{}", String::from_utf8_lossy(&output.stderr));
}

/// Asserts that `task` reports `problem` at `place` (`file:line`), with a remedy.
#[track_caller]
pub(crate) fn assert_fails(task: &str, root: &Path, place: &str, problem: &str) {
    let output = xtask(task, root);
    let report = String::from_utf8_lossy(&output.stderr);
    let lines: Vec<&str> = report.lines().collect();
    let is_reported = lines.windows(2).any(|pair| {
        pair[0].starts_with(&format!("{place}: "))
            && pair[0].contains(problem)
            && pair[1].starts_with("  remedy: ")
    });
    let file = place.split(':').next().unwrap_or(place);
    let text = fs_err::read_to_string(root.join(file)).unwrap_or_default();
    assert!(is_reported, "expected `{problem}` at {place} in:\n{text}\nand got:\n{report}");
    assert_eq!(output.status.code(), Some(1));
}

pub(crate) fn this_workspace() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}
