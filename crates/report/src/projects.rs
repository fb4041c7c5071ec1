//! What became of each project of a repository that has several.

use crate::{Ranked, Report, words};

/// The results of one command, in the order in which they were added.
#[derive(Debug, Default)]
pub struct Projects(pub(crate) Vec<(String, Part)>);

/// The result for one project.
#[derive(Debug)]
pub enum Part {
    /// It was scanned, and no run was started.
    Scanned(Box<Ranked>),
    /// Its run came to rest.
    Ran(Box<Report>),
    /// Something stopped it.
    Failed {
        /// What, in one line.
        problem: String,
        /// What to do about it.
        hint: Option<String>,
    },
}

impl Projects {
    /// Adds the project in `folder`.
    pub fn add(&mut self, folder: impl Into<String>, part: Part) {
        self.0.push((folder.into(), part));
    }

    /// Each run, with its project's folder.
    pub fn runs(&self) -> impl DoubleEndedIterator<Item = (&str, &Report)> {
        self.0.iter().filter_map(|(folder, part)| match part {
            Part::Ran(report) => Some((&**folder, &**report)),
            _ => None,
        })
    }

    /// Whether something stopped any of them.
    pub fn has_failure(&self) -> bool {
        self.0.iter().any(|(_, part)| matches!(part, Part::Failed { .. }))
    }

    /// Whether each was looked at to the end, and none has a fix to deliver.
    pub fn has_nothing_to_deliver(&self) -> bool {
        self.0.iter().all(|(_, part)| match part {
            Part::Scanned(_) => true,
            Part::Ran(run) => {
                run.was_checked() && run.outcome.files.is_empty() && run.outcome.failures.is_empty()
            }
            Part::Failed { .. } => false,
        })
    }

    /// Each one's folder and result.
    pub fn into_parts(self) -> Vec<(String, Part)> {
        self.0
    }

    /// One line that says what all the patches do, for a pull request.
    pub fn title(&self) -> String {
        let counts = || self.runs().map(|(_, run)| run.outcome.fixed.len()).filter(|&it| it > 0);
        match (self.runs().next(), self.0.len()) {
            (Some((_, only)), 1) => only.title(),
            _ => format!(
                "Fix {} in {}",
                words::count(counts().sum(), "vulnerability finding"),
                words::count(counts().count(), "project")
            ),
        }
    }
}
