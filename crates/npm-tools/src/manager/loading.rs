//! Asks Node whether modules load, and have what their users take from them.

use std::path::{Path, PathBuf};

use npm_source::Use;
use sandbox::Confinement;
use serde::{Deserialize, Serialize};

use super::PackageManager;
use crate::{Error, files};

/// What Node must preload to find packages under PnP, with the option for each.
const PNP_HOOKS: [(&str, &str); 3] = [
    ("--require", ".pnp.cjs"),
    ("--require", ".pnp.js"),
    ("--experimental-loader", ".pnp.loader.mjs"),
];

/// Whether a use holds for the files of one folder.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Question {
    /// Where the specifier is resolved from.
    pub folder: PathBuf,
    /// What is needed.
    #[serde(flatten)]
    pub taken: Use,
}

/// Why a use does not hold.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Problem {
    /// The module is not found or does not load, with this untrusted line.
    Throws(String),
    /// It lacks the export.
    Missing,
    /// The export is no function.
    NotCallable,
}

/// How questions share processes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Isolation {
    /// As few as possible. That is quick, and one package may disturb another.
    Shared,
    /// Each has its own.
    Alone,
}

impl PackageManager {
    /// The problem with each of `questions`, or else the log of a Node that did not answer.
    ///
    /// It runs packages' code, which gets no network and cannot change `copy`.
    pub async fn load(
        &self,
        copy: &Path,
        questions: &[Question],
        isolation: Isolation,
    ) -> Result<Result<Vec<Option<Problem>>, String>, Error> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Job<'a> {
            is_alone: bool,
            questions: &'a [Question],
        }
        if questions.is_empty() {
            return Ok(Ok(Vec::new()));
        }
        let mut session = self.script_session(copy, &self.sources.anonymous())?;
        session.may_write = false;
        let job = Job { is_alone: isolation == Isolation::Alone, questions };
        let job = serde_json::to_vec(&job).map_err(std::io::Error::from)?;
        fs_err::write(session.path("questions.json"), job)?;
        fs_err::write(session.path("loading.cjs"), include_str!("loading.js"))?;
        let hooks = PNP_HOOKS.map(|(option, name)| (option, session.copy.join(name)));
        let hooks = hooks.iter().filter(|(_, file)| file.exists());
        let mut args: Vec<_> = hooks.map(|(name, it)| format!("{name}={}", it.display())).collect();
        args.push(session.path("loading.cjs").display().to_string());
        let confinement = Confinement::default()
            .readable([self.cache.path()])
            .hidden(session.forget_addresses()?);
        let ran = session.run("node".to_owned(), &self.node.program, &args, confinement).await?;
        let ran = ran.unless_disk_fault(&[&session.path("")])?;
        let answers = files::text_or_empty(&session.path("answers.json"));
        let answers = serde_json::from_str::<Vec<_>>(&self.config.mask(&answers)).ok();
        let answers = answers.filter(|it| it.len() == questions.len());
        Ok(answers.ok_or_else(|| format!("{}\n[Node {}]", ran.log, ran.ending)))
    }
}
