//! What a run traded and what it offers, and that in words.

use std::collections::BTreeSet;

use model::{Finding, FindingKey, Obstacle, Offer, PackageId, PackageName};

use crate::{Outcome, Reason, Remaining, details, words};

/// Above this, the cost of an offer is worth a sentence.
const MANY_VERSIONS: usize = 20;

/// The choices behind a run's moves, and those that are still open.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Choices {
    /// The findings that the moves bring in, by a tradeoff or since the project ignores them.
    pub gained: Vec<Finding>,
    /// What more permissions would clear.
    pub offers: Vec<Offer>,
    /// The releases that the user chose, whether or not a move leads to them.
    pub chosen: Vec<PackageId>,
    /// The packages that are held or have a chosen release, and that the project lacks.
    pub unknown: BTreeSet<PackageName>,
    /// The packages that are overridden below one that the project publishes.
    pub local_overrides: BTreeSet<PackageName>,
    /// The advisories and packages that the run was narrowed to, as the user wrote them.
    pub asked_for: Vec<String>,
}

impl Choices {
    /// The offer that would clear `left`.
    pub(crate) fn offer_for(&self, left: &Remaining) -> Option<&Offer> {
        self.offers.iter().find(|it| it.clears.contains(&left.sighting.finding.key))
    }

    /// Each word that must follow `--allow` for `offer`. Its majors are named, unless they are the
    /// only ones on offer and change little.
    pub(crate) fn allowances(&self, offer: &Offer) -> Vec<String> {
        let mut words: Vec<_> = offer.majors().iter().map(|name| format!("major={name}")).collect();
        let is_alone = self.offers.iter().all(|it| it.majors().is_subset(&offer.majors()));
        if !words.is_empty() && is_alone && offer.versions_changed <= MANY_VERSIONS {
            words = vec!["major".to_owned()];
        }
        words.extend((!offer.gains.is_empty()).then(|| "tradeoff".to_owned()));
        words.extend((!offer.risks.is_empty()).then(|| "risky-release".to_owned()));
        words
    }

    /// The chosen release that was never published, if that is why `left` is still there.
    pub(crate) fn unpublished(&self, left: &Remaining) -> Option<&PackageId> {
        let Reason::Blocked(Obstacle::Unpublished { package }) = &left.reason else { return None };
        self.chosen.iter().find(|it| it.name == *package)
    }

    /// The chosen releases that no move leads to.
    pub(crate) fn unmet(&self, outcome: &Outcome) -> Vec<&PackageId> {
        let is_met = |PackageId { name, version }: &PackageId| {
            outcome.moves.iter().any(|it| it.package == *name && it.to == *version)
        };
        self.chosen.iter().filter(|it| !is_met(it)).collect()
    }

    /// What a reader must know about the moves, as sentences.
    pub(crate) fn warnings(&self, outcome: &Outcome) -> Vec<String> {
        let mut warnings = Vec::new();
        if !self.gained.is_empty() {
            let count = words::count(self.gained.len(), "finding");
            warnings.push(format!("These moves bring in {count}: {}.", named(&self.gained)));
        }
        let unmet = self.unmet(outcome);
        if !unmet.is_empty() {
            warnings.push(format!("Not moved to {}, which was asked for.", words::list(unmet)));
        }
        if !self.unknown.is_empty() {
            let names = words::list(&self.unknown);
            warnings.push(format!(
                "A hold or a chosen release names {names}, which the project lacks."
            ));
        }
        if !self.local_overrides.is_empty() {
            warnings.push(format!(
                "Overrides do not reach those who install this package, so they may still get the \
                 flawed {}. If it is never published, mark it as private.",
                words::list(&self.local_overrides)
            ));
        }
        warnings
    }
}

/// `GHSA-1 (high) in next@13.5.11 and GHSA-2 (low) in postcss@8.4.31`.
fn named(findings: &[Finding]) -> String {
    words::list(findings.iter().map(|finding| {
        let FindingKey { package, advisory } = &finding.key;
        format!("{advisory} ({}) in {package}", words::rating(finding))
    }))
}

/// What `offer` takes, what it clears among the findings that are `left`, and what it gains.
pub(crate) fn describe(offer: &Offer, left: &[Remaining]) -> String {
    if !offer.risks.is_empty() {
        let risks = words::list(offer.risks.iter().map(details::notice));
        return format!("The fix needs a release under 30 days old that may be hijacked: {risks}.");
    }
    let breaking: Vec<_> = offer.breaking_moves().cloned().collect();
    let step = match &breaking[..] {
        [] => format!("No release of its line is clean. Moving {}", words::moves(&offer.moves)),
        [one] => format!(
            "It needs a breaking upgrade of {} from {} to {}",
            one.package, one.from, one.to
        ),
        several => {
            format!("It needs {} breaking upgrades: {}", several.len(), words::moves(several))
        }
    };
    let findings = left.iter().map(|it| &it.sighting.finding);
    let cleared = words::tally(findings.filter(|it| offer.clears.contains(&it.key)));
    let trade = format!("clears {cleared}, and brings in {}", named(&offer.gains));
    let sentence = match (offer.gains.is_empty(), breaking.is_empty()) {
        (true, _) => format!("{step}."),
        (false, true) => format!("{step} {trade}."),
        (false, false) => format!("{step}. That {trade}."),
    };
    match offer.versions_changed {
        0..=MANY_VERSIONS => sentence,
        many => format!("{sentence} That changes {many} locked versions."),
    }
}
