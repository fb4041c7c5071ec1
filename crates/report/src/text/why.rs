//! `why` and `overrides`, for people.

use super::page::{self, BOLD, DIM, GOOD, PLAIN, Page, WARNING};
use crate::{Explanation, Remedy, advice, words};

/// Who holds each release, and what would free it.
pub fn why(explanations: &[Explanation]) -> String {
    let mut page = Page::default();
    if explanations.is_empty() {
        page.say(0, GOOD, "No locked release has this flaw.");
    }
    for Explanation { package, requests, remedies } in explanations {
        page.gap().line(0, BOLD, &format!("{} {}", package.name, package.version));
        for request in requests {
            page.say(2, PLAIN, &request.path.join(" > "));
            if request.blocks {
                page.say(4, WARNING, &format!("asks for {}, which blocks the fix", request.spec));
            } else {
                page.say(4, DIM, &format!("asks for {}", request.spec));
            }
        }
        if remedies.is_empty() {
            page.say(2, GOOD, "No known findings.");
        }
        for (findings, remedy) in remedies {
            page.gap().table(
                2,
                findings.iter().map(|finding| {
                    [
                        (page::urgency([finding]), words::rating(finding).to_owned()),
                        (PLAIN, finding.key.advisory.to_string()),
                    ]
                }),
            );
            match remedy {
                Remedy::Moves(moves) => {
                    page.say(4, PLAIN, &format!("Freed by moving {}.", words::moves(moves)))
                }
                Remedy::Blocked(obstacle) => {
                    page.say(4, PLAIN, &advice::obstacle_sentence(obstacle))
                }
            };
        }
    }
    page.finish()
}

/// The overrides that a project no longer needs, by selector.
pub fn overrides(unneeded: &[String]) -> String {
    let mut page = Page::default();
    if unneeded.is_empty() {
        page.say(0, GOOD, "The project has no override that it could do without.");
    } else {
        page.say(0, BOLD, "Without these overrides, every locked version is still in range:");
        page.gap().table(2, unneeded.iter().map(|selector| [(PLAIN, selector.clone())]));
        page.gap().command(0, "lockmend overrides --prune");
    }
    page.finish()
}
