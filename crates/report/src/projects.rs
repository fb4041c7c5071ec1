//! What became of each project of a repository that has several.

use model::Obstacle;

use crate::{Outcome, Ranked, Reason, Remaining, Report, words};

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

    /// Whether none has a fix to deliver, on this machine or any other. A run shows that only if it
    /// `saw_all` its project's findings.
    pub fn has_nothing_to_deliver(&self, saw_all: bool) -> bool {
        let depends_on_machine = |left: &Remaining| match &left.reason {
            Reason::Blocked(Obstacle::Unpublished { .. } | Obstacle::NeedsNewerNode { .. }) => true,
            Reason::Blocked(obstacle) => obstacle.needed_toolchain().is_some(),
            _ => false,
        };
        self.0.iter().all(|(_, part)| match part {
            Part::Scanned(scan) => scan.filtered == 0,
            Part::Ran(run) => {
                let Outcome { files, failures, remaining, .. } = &run.outcome;
                saw_all
                    && run.was_checked()
                    && files.is_empty()
                    && failures.is_empty()
                    && !remaining.iter().any(depends_on_machine)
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
