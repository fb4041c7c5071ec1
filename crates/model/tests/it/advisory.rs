//! Whether an advisory affects a version, and which records are one flaw.

use model::{Advisory, AdvisorySet, Affected, Event, PackageName, Severity};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::seeded;

/// Events written as `>=introduced`, `<fixed`, `<=last_affected` and `|limit`.
fn range(events: &str) -> Vec<Event> {
    let event = |text: &str| {
        let (sign, at) = text.split_at(text.find(|c: char| c.is_ascii_digit()).unwrap());
        match sign {
            ">=" => Event::Introduced((at != "0").then(|| at.parse().unwrap())),
            "<" => Event::Fixed(at.parse().unwrap()),
            "<=" => Event::LastAffected(at.parse().unwrap()),
            _ => Event::Limit(at.parse().unwrap()),
        }
    };
    events.split_whitespace().map(event).collect()
}

/// A record with these ids, its own first.
fn record(ids: &str, events: &str) -> Advisory {
    let mut ids = ids.split(' ').map(|id| id.parse().unwrap());
    Advisory {
        id: ids.next().unwrap(),
        aliases: ids.collect(),
        summary: String::new(),
        severity: Severity::Low,
        malware: false,
        affected: Affected { ranges: vec![range(events)], ..Affected::default() },
    }
}

fn name() -> PackageName {
    "leaf".parse().unwrap()
}

fn set(records: Vec<Advisory>) -> AdvisorySet {
    let mut set = AdvisorySet::default();
    set.insert(name(), records);
    set
}

/// Each group's ids, its own first.
fn groups(set: &AdvisorySet) -> Vec<String> {
    let ids = |group: &Advisory| {
        let ids = [&group.id].into_iter().chain(&group.aliases);
        ids.map(ToString::to_string).collect::<Vec<_>>().join(" ")
    };
    set.of(&name()).unwrap().iter().map(ids).collect()
}

#[test]
fn ranges_follow_osvs_rules() {
    let cases = [
        (">=0 <2.0.0", "0.0.0-0 1.9.9 2.0.0-rc.1", "2.0.0 2.0.0+build 3.0.0"),
        (">=1.0.0", "1.0.0 99.0.0", "0.9.0 1.0.0-rc.1"),
        (">=1.0.0 <=1.2.0", "1.2.0 1.2.0+build", "1.2.1-0"),
        (">=1.0.0 <=1.0.0", "1.0.0", "1.0.1"),
        (">=1.0.0-beta.2 <1.0.0-beta.10", "1.0.0-beta.9", "1.0.0-beta.1 1.0.0-beta.10 1.0.0"),
        ("<3.1.0 >=3.0.0 <1.1.0 >=1.0.0", "1.0.5 3.0.5", "2.0.0 3.1.0"),
        (">=1.0.0 <2.0.0 >=2.0.0 <3.0.0", "1.0.0 2.0.0", "3.0.0"),
        (">=1.0.0 <=2.0.0 >=2.0.0 <3.0.0", "1.0.0 2.0.0 2.5.0", "3.0.0"),
        (">=1.0.0 <2.0.0 >=3.0.0 <=3.0.0", "1.0.0 3.0.0", "2.0.0 3.0.1"),
        (">=1.0.0 <1.0.0", "1.0.0", "1.0.1"),
        (">=0 |2.0.0 |3.0.0", "2.5.0", "3.0.0"),
    ];
    for (events, affected, clean) in cases {
        let flaw = record("A", events).affected;
        for (versions, expected) in [(affected, true), (clean, false)] {
            for version in versions.split(' ') {
                assert_eq!(
                    flaw.contains(&version.parse().unwrap()),
                    expected,
                    "{version} in {events}"
                );
            }
        }
    }
}

#[test]
fn a_listed_version_is_affected_outside_every_range() {
    let mut flaw = record("A", ">=0 <1.0.0").affected;
    flaw.versions.insert("4.4.2".parse().unwrap());
    assert_eq!(["4.4.2", "4.4.3"].map(|it| flaw.contains(&it.parse().unwrap())), [true, false]);
}

#[test]
fn aliases_join_records_through_any_chain() {
    let records = ["G-1 C-1", "G-3 C-2", "G-2 C-1 C-2", "G-4", "G-5 G-4", "G-6 C-3"];
    let set = set(records.map(|ids| record(ids, ">=0")).into());
    assert_eq!(groups(&set), ["G-1 C-1 C-2 G-2 G-3", "G-4 G-5", "G-6 C-3"]);
    assert!(set.of(&name()).unwrap()[0].is_known_as("c-2"));
}

#[test]
fn a_group_is_as_wide_and_as_bad_as_all_its_records() {
    let worse =
        Advisory { severity: Severity::Critical, malware: true, ..record("B C", ">=0 <2.0.0") };
    let set = set(vec![record("A C", ">=0 <1.0.0"), worse]);
    let findings = |id: &str| set.findings(&id.parse().unwrap());
    let [finding] = &findings("leaf@1.5.0").unwrap()[..] else { panic!("expected one finding") };
    assert_eq!((finding.severity, finding.malware), (Severity::Critical, true));
    assert_eq!(findings("leaf@2.0.0"), Some(vec![]));
    assert_eq!(findings("other@1.0.0"), None, "nobody asked about it");
}

#[test]
fn absorbing_keeps_the_first_answer_and_json_keeps_all() {
    let mut first = set(vec![record("A", ">=0 <=1.0.0 |2.0.0")]);
    first.absorb(set(vec![]));
    assert_eq!(groups(&first), ["A"]);
    let json = serde_json::to_string(&first).unwrap();
    assert_eq!(serde_json::from_str::<AdvisorySet>(&json).unwrap(), first);
}

proptest! {
    #![proptest_config(seeded())]

    /// Each span starts at, or a gap after, the end of the one before.
    #[test]
    fn a_range_is_the_union_of_its_spans_in_any_order(
        spans in vec((0..3_u32, 0..3_u32, any::<bool>()), 1..4),
        turn in 0..6_usize,
    ) {
        let (mut events, mut inside, mut end) = (Vec::new(), Vec::new(), 1);
        for (gap, length, is_inclusive) in spans {
            let (start, sign) = (end + gap, if is_inclusive { "<=" } else { "<" });
            end = start + length + u32::from(!is_inclusive);
            events.extend(range(&format!(">={start}.0.0 {sign}{end}.0.0")));
            inside.extend(start..end + u32::from(is_inclusive));
        }
        let turn = turn % events.len();
        events.rotate_left(turn);
        let flaw = Affected { ranges: vec![events], ..Affected::default() };
        for major in 0..20 {
            let version = format!("{major}.0.0").parse().unwrap();
            prop_assert_eq!(flaw.contains(&version), inside.contains(&major), "{} in {:?}", major, flaw);
        }
    }

    #[test]
    fn groups_share_no_id_and_ignore_the_order_of_records(aliases in vec(vec(0..12_u8, 0..3), 0..8)) {
        let ids = |(id, aliases): (usize, &Vec<u8>)| {
            aliases.iter().fold(format!("G-{id}"), |ids, alias| format!("{ids} G-{alias}"))
        };
        let mut records: Vec<_> = aliases.iter().enumerate().map(|it| record(&ids(it), ">=0")).collect();
        let forward = set(records.clone());
        let groups = forward.of(&name()).unwrap();
        for id in records.iter().flat_map(|record| record.aliases.iter().chain([&record.id])) {
            prop_assert_eq!(groups.iter().filter(|group| group.is_known_as(id.as_str())).count(), 1);
        }
        records.reverse();
        prop_assert_eq!(set(records), forward);
    }
}

#[test]
fn the_fixed_version_is_the_lowest_one_above_that_is_not_affected() {
    for (ranges, version, expected) in [
        (&[">=0 <1.2.0 >=2.0.0 <2.0.5"][..], "1.0.0", Some("1.2.0")),
        (&[">=0 <1.2.0 >=2.0.0 <2.0.5"], "2.0.1", Some("2.0.5")),
        (&[">=0 <1.2.0", ">=1.1.0 <3.0.0"], "1.0.0", Some("3.0.0")),
        (&[">=0 <0.5.0 >=1.0.0"], "1.0.0", None),
        (&[">=0 <=1.2.0"], "1.0.0", None),
    ] {
        let ranges = ranges.iter().map(|it| range(it)).collect();
        let affected = Affected { ranges, ..Affected::default() };
        let fixed = affected.fixed_in(&version.parse().unwrap()).map(ToString::to_string);
        assert_eq!(fixed.as_deref(), expected, "{affected:?} {version}");
    }
}
