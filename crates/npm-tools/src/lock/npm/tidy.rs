//! Keeps npm's tree and flags, and undoes what only a newer npm's habits changed.

use std::collections::{BTreeMap, BTreeSet};

use model::PackageId;

use super::entry::{UNREAD, identify, in_order};
use super::split_key;
use crate::lock::Refusal;
use crate::lock::document::{self, Fields, Mapping, sorted};
use crate::lock::seed::Inputs;

/// The fields that say what a package is installed for.
const FLAGS: [&str; 7] =
    ["dev", "optional", "devOptional", "peer", "extraneous", "inBundle", "bundled"];

type Disturbed<'a> = BTreeSet<&'a PackageId>;

pub(in crate::lock) fn tidy(
    inputs: &Inputs<'_>,
    seed: &str,
    written: &str,
) -> Result<String, Refusal> {
    let file = inputs.file();
    if written.contains(UNREAD) {
        let reason = "npm did not list the packages that a new release bundles";
        return Err(Refusal::malformed(file, reason));
    }
    let (seed, written) = (document::parse(file, seed)?, document::parse(file, written)?);
    let original = document::parse(file, inputs.original)?;
    let disturbed = inputs.diff.disturbed();
    let mut lock = seed.clone();
    if let Some((seeded, packages)) = seed.child("packages").zip(written.child("packages")) {
        let entries = packages.children().map(|(key, entry)| {
            let tidied = match (split_key(key), seeded.child(key)) {
                (Some((_, name)), Some(ours)) => reconcile(name, ours, entry, &disturbed),
                // Its ranges may be older than the manifest's, which `npm ci` allows.
                (None, Some(ours)) => ours.clone(),
                _ => entry.clone(),
            };
            (key.into(), tidied.into())
        });
        lock.put("packages", ordered_like(original.child("packages"), entries.collect()));
    }
    if seed.contains_key("dependencies") {
        lock.put(
            "dependencies",
            nested(&original, &seed, &written, &disturbed).unwrap_or_default(),
        );
    }
    // Printing would even out a layout that was edited by hand.
    if lock == original {
        return Ok(inputs.original.to_owned());
    }
    document::print_json(file, &lock, inputs.original)
}

/// Our entry if npm kept its release, with npm's flags where a move can have changed them.
fn reconcile(name: &str, ours: &Mapping, npms: &Mapping, disturbed: &Disturbed<'_>) -> Mapping {
    let Some(package) = identify(name, ours).filter(|it| Some(it) == identify(name, npms).as_ref())
    else {
        return npms.clone();
    };
    let mut entry = ours.clone();
    if !disturbed.contains(&package) || FLAGS.iter().all(|it| ours.is_set(it) == npms.is_set(it)) {
        return entry;
    }
    entry.retain(|key, _| !FLAGS.iter().any(|flag| key == flag));
    FLAGS.iter().filter(|flag| npms.is_set(flag)).for_each(|flag| entry.put(flag, true));
    in_order(entry)
}

/// The nested `dependencies` of lockfiles 1 and 2.
fn nested(
    original: &Mapping,
    ours: &Mapping,
    npms: &Mapping,
    disturbed: &Disturbed<'_>,
) -> Option<Mapping> {
    let none = Mapping::new();
    let [original, ours] = [original, ours].map(|it| it.child("dependencies").unwrap_or(&none));
    let entries = npms.child("dependencies")?.children().map(|(name, npms)| {
        let seeded = ours.child(name).unwrap_or(&none);
        let mut entry = reconcile(name, seeded, npms, disturbed);
        match nested(original.child(name).unwrap_or(&none), seeded, npms, disturbed) {
            Some(below) => entry.put("dependencies", below),
            None => drop(entry.shift_remove("dependencies")),
        }
        (name.into(), entry.into())
    });
    let entries: Mapping = entries.collect();
    // npm 6 and older sort names by their bytes.
    let names = entries.children().map(|(name, _)| name);
    let is_bytewise = names.filter(|name| original.contains_key(name)).is_sorted();
    let was_bytewise = original.children().map(|(name, _)| name).is_sorted();
    Some(if was_bytewise && !is_bytewise {
        sorted(entries, |name, _| name.to_owned())
    } else {
        ordered_like(Some(original), entries)
    })
}

/// `entries` in the order of `original`, which a merge or another tool may have left unsorted.
/// A new entry follows the one that npm put before it.
fn ordered_like(original: Option<&Mapping>, entries: Mapping) -> Mapping {
    let old: BTreeMap<_, _> = original
        .into_iter()
        .flat_map(Fields::children)
        .map(|(key, _)| key)
        .zip(0_usize..)
        .collect();
    let mut place = None;
    let places: BTreeMap<_, _> = (entries.children())
        .map(|(key, _)| {
            place = old.get(key).or(place);
            (key.to_owned(), place)
        })
        .collect();
    sorted(entries, |key, _| places.get(key).copied())
}
