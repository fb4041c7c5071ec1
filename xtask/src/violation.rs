//! A broken rule, with where it is and what to do.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Violation {
    file: PathBuf,
    line: usize,
    problem: String,
    remedy: String,
}

/// What a check found, in file order and each once.
pub(crate) struct Violations {
    root: PathBuf,
    found: BTreeSet<Violation>,
}

impl Violations {
    /// Files are shown relative to `root`.
    pub(crate) fn under(root: &Path) -> Self {
        Self { root: root.to_owned(), found: BTreeSet::new() }
    }

    pub(crate) fn add(
        &mut self,
        file: &Path,
        line: usize,
        problem: impl Into<String>,
        remedy: &str,
    ) {
        let file = file.strip_prefix(&self.root).unwrap_or(file).to_owned();
        self.found.insert(Violation { file, line, problem: problem.into(), remedy: remedy.into() });
    }
}

/// Prints what `task` found, and succeeds if that is nothing.
pub(crate) fn report(task: &str, Violations { found, .. }: Violations) -> ExitCode {
    if found.is_empty() {
        println!("{task}: ok");
        return ExitCode::SUCCESS;
    }
    for Violation { file, line, problem, remedy } in &found {
        eprintln!("{}:{line}: {problem}\n  remedy: {remedy}", file.display());
    }
    eprintln!("{task}: {} to fix", found.len());
    ExitCode::FAILURE
}
