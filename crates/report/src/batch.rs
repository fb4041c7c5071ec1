//! What became of each repository of a batch, and of each advisory across them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use model::{AdvisoryId, Finding, GateStatus, PackageName};
use schemars::JsonSchema;
use serde::Serialize;
use vocab::RunId;

use crate::{Ignored, Receipt, Report, Run, RunState, Sighting, Unchecked, advice, words};

/// The sum of a batch. It keeps a few lines of each run, so that it stays small.
#[derive(Debug, Default)]
pub struct Batch {
    pub(crate) repositories: BTreeMap<Arc<str>, Repository>,
    advisories: BTreeMap<AdvisoryId, Spread>,
}

/// How the work on one repository ended.
#[derive(Debug)]
#[non_exhaustive]
pub enum Ending {
    /// It has no targeted finding, as far as it could be checked.
    Unaffected(Vec<Unchecked>),
    /// Its run completed or paused, and delivered what passed.
    Delivered {
        /// The run.
        run: Box<Run>,
        /// The address of its pull request.
        pull_request: Option<String>,
    },
    /// The same, with what its checks showed.
    Reported {
        /// The run's report.
        report: Box<Report>,
        /// The address of its pull request.
        pull_request: Option<String>,
    },
    /// Something stopped it.
    Failed {
        /// What, in one line.
        problem: String,
        /// What to do about it.
        hint: Option<String>,
        /// Its findings, if it could be scanned.
        findings: Vec<Sighting>,
    },
}

/// Where a repository stands, from best to worst.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// It had no targeted finding.
    #[default]
    NotAffected,
    /// It has findings that would be targeted, and its configuration ignores them all.
    Ignored,
    /// A change that clears every targeted finding passed the gates, and was delivered.
    Fixed,
    /// Its run awaits review.
    AwaitingReview,
    /// It could not be read, its run failed, or the result could not be delivered.
    Failed,
}

#[derive(Debug, Default)]
pub(crate) struct Repository {
    pub(crate) standing: Standing,
    pub(crate) run: Option<RunId>,
    pub(crate) fixed: usize,
    pub(crate) remaining: usize,
    pub(crate) receipt: Option<Receipt>,
    pub(crate) pull_request: Option<String>,
    pub(crate) problem: Option<String>,
    pub(crate) next_step: Option<String>,
    /// What the result does not show, as sentences.
    pub(crate) warnings: Vec<String>,
    pub(crate) ignored: Vec<Ignored>,
}

/// One advisory, and the repositories that have met it.
#[derive(Debug)]
pub(crate) struct Spread {
    /// One of its findings, for what they all share.
    pub(crate) sample: Finding,
    pub(crate) packages: BTreeSet<PackageName>,
    standings: BTreeMap<Arc<str>, Standing>,
}

impl Spread {
    /// Whether some repository does not ignore it.
    pub(crate) fn is_targeted(&self) -> bool {
        self.standings.values().any(|standing| *standing != Standing::Ignored)
    }

    pub(crate) fn repositories(&self, standing: Standing) -> Vec<&str> {
        self.standings.iter().filter(|(_, it)| **it == standing).map(|(name, _)| &**name).collect()
    }
}

impl Batch {
    /// Adds the repository `name`, and says where it stands.
    pub fn add(&mut self, name: &str, ending: Ending) -> Standing {
        self.add_ignoring(name, ending, Vec::new())
    }

    /// The same for a repository whose configuration sets the `ignored` findings aside.
    pub fn add_ignoring(&mut self, name: &str, ending: Ending, ignored: Vec<Ignored>) -> Standing {
        let name = Arc::from(name);
        self.tally(&name, ignored.iter().map(|it| &it.finding), Standing::Ignored);
        let repository = match ending {
            Ending::Unaffected(unchecked) => Repository {
                standing: if ignored.is_empty() {
                    Standing::NotAffected
                } else {
                    Standing::Ignored
                },
                warnings: words::unchecked(&unchecked).into_iter().collect(),
                ..Repository::default()
            },
            Ending::Delivered { run, pull_request } => {
                Repository { pull_request, ..self.add_run(&name, &Report::from(*run)) }
            }
            Ending::Reported { report, pull_request } => {
                Repository { pull_request, ..self.add_run(&name, &report) }
            }
            Ending::Failed { problem, hint, findings } => {
                self.tally(&name, findings.iter().map(|it| &it.finding), Standing::Failed);
                Repository {
                    standing: Standing::Failed,
                    remaining: findings.len(),
                    problem: Some(problem),
                    next_step: hint,
                    ..Repository::default()
                }
            }
        };
        let standing = repository.standing;
        self.repositories.insert(name, Repository { ignored, ..repository });
        standing
    }

    /// Where its worst repository stands.
    pub fn standing(&self) -> Standing {
        self.repositories.values().map(|it| it.standing).max().unwrap_or_default()
    }

    /// Most urgent first.
    pub(crate) fn advisories(&self) -> Vec<&Spread> {
        let mut spreads: Vec<_> = self.advisories.values().collect();
        spreads.sort_by_key(|it| Reverse((it.sample.malware, it.sample.severity)));
        spreads
    }

    fn add_run(&mut self, name: &Arc<str>, run: &Report) -> Repository {
        let outcome = &run.outcome;
        let (standing, cleared) = match run.state {
            RunState::Completed => (Standing::Fixed, Standing::Fixed),
            RunState::AwaitingHumanReview => (Standing::AwaitingReview, Standing::Fixed),
            _ => (Standing::Failed, Standing::Failed),
        };
        self.tally(name, outcome.fixed.iter().map(|it| &it.finding), cleared);
        self.tally(name, outcome.remaining.iter().map(|left| &left.sighting.finding), standing);

        let gaps: Vec<_> = (outcome.gates.iter())
            .filter(|gate| matches!(gate.status, GateStatus::Absent | GateStatus::BaselineFailing))
            .cloned()
            .collect();
        let warnings = (advice::malware_warning(outcome).into_iter())
            .chain(words::checks(&gaps, &run.checks))
            .chain(run.warnings())
            .chain(words::timeouts(&outcome.failures))
            .chain(words::model_edits(outcome))
            .chain(words::unprotected(&outcome.unprotected))
            .chain(words::unchecked(&outcome.unchecked));
        Repository {
            standing,
            run: Some(run.id),
            fixed: outcome.fixed.len(),
            remaining: outcome.remaining.len(),
            receipt: run.receipt.clone(),
            next_step: (standing != Standing::Fixed).then(|| format!("lockmend show {}", run.id)),
            warnings: warnings.collect(),
            ..Repository::default()
        }
    }

    /// An advisory is fixed in a repository only if every copy with that flaw is.
    fn tally<'a>(
        &mut self,
        name: &Arc<str>,
        findings: impl IntoIterator<Item = &'a Finding>,
        standing: Standing,
    ) {
        for finding in findings {
            let spread = self.advisories.entry(finding.key.advisory.clone()).or_insert_with(|| {
                let (packages, standings) = Default::default();
                Spread { sample: finding.clone(), packages, standings }
            });
            spread.sample.severity = spread.sample.severity.max(finding.severity);
            spread.packages.insert(finding.key.package.name.clone());
            let worst = spread.standings.entry(name.clone()).or_default();
            // An ignored copy stays, so it outweighs a fixed one.
            if (*worst, standing) != (Standing::Ignored, Standing::Fixed) {
                *worst = standing.max(*worst);
            }
        }
    }
}
