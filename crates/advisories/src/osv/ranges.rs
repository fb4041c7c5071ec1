//! Turns OSV's version text into versions. Whatever cannot be read widens a range.

use model::{Affected, Ecosystem, Event, Version};

use super::wire;

/// Adds the versions that `entry` names to `affected`.
pub(super) fn add(affected: &mut Affected, entry: &wire::Affected, ecosystem: Ecosystem) {
    let spellings = |text: &String| [version(text), ecosystem.version(text).ok()];
    let versions: Vec<_> = entry.versions.iter().flatten().flat_map(spellings).flatten().collect();
    let ranges = entry.ranges.iter().flatten().filter(|range| range.kind != "GIT");
    let ranges = ranges.filter_map(|range| {
        let is_order_known = ecosystem.is_semver() || range.kind == "SEMVER";
        if is_order_known { events(&range.events) } else { Some(vec![Event::Introduced(None)]) }
    });
    let mut ranges: Vec<_> = ranges.collect();
    // The record names the package but no release, so none is known to be clean.
    if versions.is_empty() && ranges.is_empty() {
        ranges.push(vec![Event::Introduced(None)]);
    }
    affected.versions.extend(versions);
    affected.ranges.extend(ranges);
}

fn events(events: &[wire::Event]) -> Option<Vec<Event>> {
    // Each item is `None` where its text is not a version.
    let (mut starts, mut ends, mut limits) = (Vec::new(), Vec::new(), Vec::new());
    for event in events {
        starts.extend(event.introduced.as_deref().map(introduced));
        ends.extend(event.fixed.as_deref().map(|text| version(text).map(Event::Fixed)));
        ends.extend(event.last_affected.as_deref().map(last_affected));
        limits.extend(event.limit.as_deref().map(|text| version(text).map(Event::Limit)));
    }
    if starts.is_empty() && ends.is_empty() {
        return None;
    }
    let is_one_span = starts.len() <= 1 && ends.len() <= 1;
    let starts = all(starts).filter(|starts| !starts.is_empty());
    let mut range = match (starts, all(ends)) {
        (Some(starts), Some(ends)) => [starts, ends].concat(),
        (Some(starts), None) => starts,
        (None, Some(end)) if is_one_span => [vec![Event::Introduced(None)], end].concat(),
        // Events come in any order, so any of the ends may belong before the lost start.
        (None, _) => vec![Event::Introduced(None)],
    };
    // One limit that is `*`, or unreadable, lifts them all.
    range.extend(all(limits).unwrap_or_default());
    Some(range)
}

fn all(events: Vec<Option<Event>>) -> Option<Vec<Event>> {
    events.into_iter().collect()
}

fn introduced(text: &str) -> Option<Event> {
    Some(Event::Introduced(if text == "0" { None } else { Some(version(text)?) }))
}

/// A short bound such as `1.2` covers every `1.2.x`.
fn last_affected(text: &str) -> Option<Event> {
    if let Ok(version) = text.parse() {
        return Some(Event::LastAffected(version));
    }
    let next = match short_numbers(text)?[..] {
        [major] => format!("{}.0.0-0", major.checked_add(1)?),
        [major, minor] => format!("{major}.{}.0-0", minor.checked_add(1)?),
        _ => return None,
    };
    next.parse().ok().map(Event::Fixed)
}

/// A short version such as `1.90` is `1.90.0`.
fn version(text: &str) -> Option<Version> {
    text.parse().ok().or_else(|| match short_numbers(text)?[..] {
        [major] => format!("{major}.0.0").parse().ok(),
        [major, minor] => format!("{major}.{minor}.0").parse().ok(),
        _ => None,
    })
}

fn short_numbers(text: &str) -> Option<Vec<u64>> {
    text.split('.').map(|number| number.parse().ok()).collect()
}
