//! A project whose upgrade of `pad` fails its tests.

use model::{Gate, Move, Strategy};
use repair::{
    Ending, Prompt, Proposal, Question, Rejection, Reply, Source, Symptom, Try, Usage, vet,
};
use serde_json::json;

/// A file, the text to find in it, and what replaces that.
pub(crate) type Edit<'a> = [&'a str; 3];

pub(crate) const APP: &str = "const pad = require('pad');\nmodule.exports = pad('x', 3);\n";
pub(crate) const GOOD: Edit<'_> = ["src/app.js", "const pad =", "const { pad } ="];

pub(crate) struct Scene {
    pub(crate) upgrades: Vec<Move>,
    pub(crate) symptom: Symptom,
    pub(crate) sources: Vec<Source>,
    pub(crate) tries: Vec<Try>,
}

impl Scene {
    pub(crate) fn of(files: &[(&str, &str)]) -> Self {
        let files: Vec<_> = files.iter().map(|(path, text)| (*path, text.as_bytes())).collect();
        Self {
            upgrades: vec![upgrade("pad", "1.0.0", "2.0.0")],
            symptom: Symptom::new(Gate::Test, "TypeError: pad is not a function"),
            sources: Source::among(&files),
            tries: Vec::new(),
        }
    }

    pub(crate) fn plain() -> Self {
        Self::of(&[("src/app.js", APP)])
    }

    pub(crate) fn question(&self) -> Question<'_> {
        let Self { upgrades, symptom, sources, tries } = self;
        Question { upgrades, findings: &[], symptom, sources, tries }
    }

    pub(crate) fn prompt(&self) -> Prompt {
        Prompt::new(&self.question(), &[], &[], str::to_owned)
    }

    pub(crate) fn vet(&self, edits: &[Edit<'_>]) -> Result<Proposal, Rejection> {
        vet(&self.question(), &reply(edits), &[])
    }
}

pub(crate) fn upgrade(package: &str, from: &str, to: &str) -> Move {
    let (from, to) = (from.parse().unwrap(), to.parse().unwrap());
    Move { package: package.parse().unwrap(), from, to, strategy: Strategy::Major }
}

pub(crate) fn reply(edits: &[Edit<'_>]) -> Reply {
    let edit = |[file, find, replace]: &Edit<'_>| json!({ "file": file, "find": find, "replace": replace });
    said(&json!({ "edits": edits.iter().map(edit).collect::<Vec<_>>() }).to_string())
}

pub(crate) fn said(text: &str) -> Reply {
    let usage = Usage { tokens_in: 70, tokens_out: 9 };
    Reply { ending: Ending::Complete, text: text.to_owned(), usage }
}
