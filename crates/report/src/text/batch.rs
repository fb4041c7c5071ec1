//! A batch, for people.

use anstyle::Style;

use super::page::{self, BAD, BOLD, DIM, GOOD, PLAIN, Page, WARNING};
use crate::batch::Repository;
use crate::{Batch, Receipt, Standing, words};

const STANDINGS: [(Standing, Style); 5] = [
    (Standing::NotAffected, PLAIN),
    (Standing::Ignored, WARNING),
    (Standing::Fixed, GOOD),
    (Standing::AwaitingReview, WARNING),
    (Standing::Failed, BAD),
];

/// Each repository that a person should know about, then the table of advisories and the totals.
pub fn batch(batch: &Batch) -> String {
    let mut page = Page::default();
    let mut totals = Vec::new();
    for (wanted, style) in STANDINGS {
        let found: Vec<_> =
            batch.repositories.iter().filter(|(_, it)| it.standing == wanted).collect();
        totals.extend((!found.is_empty()).then(|| format!("{} {}", found.len(), standing(wanted))));
        for (name, it) in found {
            if wanted != Standing::NotAffected || !it.warnings.is_empty() {
                page.gap().say(0, style, &format!("{name}: {}", standing(wanted)));
                repository(&mut page, it);
            }
        }
    }
    advisories(&mut page, batch);
    page.gap().say(0, BOLD, &format!("Repositories: {}.", words::list(totals)));
    page.finish()
}

/// Where a repository stands, in a word or two.
pub fn standing(standing: Standing) -> &'static str {
    match standing {
        Standing::NotAffected => "not affected",
        Standing::Ignored => "ignored",
        Standing::Fixed => "fixed",
        Standing::AwaitingReview => "awaiting review",
        Standing::Failed => "failed",
    }
}

fn repository(page: &mut Page, it: &Repository) {
    let place = match (&it.pull_request, &it.receipt) {
        (Some(url), _) => Some(url.clone()),
        (_, Some(Receipt::WorkingTree { .. })) => Some("the working tree".to_owned()),
        (_, Some(Receipt::Branch { name, .. })) => Some(format!("the branch {name}")),
        (_, Some(Receipt::File(path))) => Some(path.display().to_string()),
        (_, Some(Receipt::Nothing | Receipt::Stdout) | None) => None,
    };
    let fixed =
        place.map(|it_is| format!("Fixed {} in {it_is}", words::count(it.fixed, "finding")));
    let left =
        (it.remaining > 0).then(|| format!("Left: {}.", words::count(it.remaining, "finding")));
    for line in [&fixed, &left, &it.problem].into_iter().flatten() {
        page.say(2, PLAIN, line);
    }
    for sentence in words::ignored(&it.ignored) {
        page.say(2, PLAIN, &sentence);
    }
    for warning in &it.warnings {
        page.say(2, WARNING, warning);
    }
    match &it.next_step {
        Some(command) if it.run.is_some() => page.command(2, command),
        Some(hint) => page.say(2, DIM, hint),
        None => page,
    };
}

fn advisories(page: &mut Page, batch: &Batch) {
    let mut spreads = batch.advisories();
    // Ignored findings stand under their repository, with the reason.
    spreads.retain(|spread| spread.is_targeted());
    if spreads.is_empty() {
        return;
    }
    let heading = ["advisory", "package", "severity", "fixed", "review", "failed"];
    let rows = spreads.into_iter().map(|spread| {
        let count = |(standing, style)| match spread.repositories(standing).len() {
            0 => (DIM, "-".to_owned()),
            count => (style, count.to_string()),
        };
        let [_, _, fixed, review, failed] = STANDINGS.map(count);
        [
            (BOLD, spread.sample.key.advisory.to_string()),
            (PLAIN, words::list(&spread.packages)),
            (page::urgency([&spread.sample]), words::rating(&spread.sample).to_owned()),
            fixed,
            review,
            failed,
        ]
    });
    page.gap().table(0, std::iter::once(heading.map(|word| (DIM, word.to_owned()))).chain(rows));
}
