//! Undoes what pnpm refreshed from the registry in the entries of releases that stay.

use std::collections::BTreeMap;

use super::{Keys, split_documents};

/// The fields that describe a release and not its place in the graph, in pnpm's order.
const DESCRIPTIVE: [&str; 12] = [
    "resolution",
    "id",
    "name",
    "version",
    "engines",
    "cpu",
    "os",
    "libc",
    "deprecated",
    "hasBin",
    "prepare",
    "requiresBuild",
];

pub(in crate::lock) fn tidy(original: &str, written: &str, major: u32) -> String {
    let ((preamble, original), (_, written)) =
        (split_documents(original), split_documents(written));
    let identify = |entry: &str| {
        let key = entry.lines().next()?.trim().strip_suffix(':')?.trim_matches('\'');
        Keys(major).package(key)
    };
    let old = outline(original, 0).into_iter().filter(|section| name(section) == "packages");
    let old: BTreeMap<_, _> =
        old.flat_map(|it| outline(it, 2)).filter_map(|it| Some((identify(it)?, it))).collect();

    let mut text = preamble.to_owned();
    for section in outline(written, 0) {
        if name(section) != "packages" {
            text.push_str(section);
            continue;
        }
        for entry in outline(section, 2) {
            match identify(entry).and_then(|package| old.get(&package)) {
                Some(old) => text.push_str(&merge(old, entry)),
                None => text.push_str(entry),
            }
        }
    }
    text
}

/// `new`, with the descriptive fields of `old`.
fn merge(old: &str, new: &str) -> String {
    let (old, body) = (old.trim_end().to_owned() + "\n", new.trim_end().to_owned() + "\n");
    let is_descriptive = |field: &&str| DESCRIPTIVE.contains(&name(field));
    let mut fields = outline(&body, 4).into_iter();
    let header = fields.next();
    let described = outline(&old, 4).into_iter().skip(1).filter(is_descriptive);
    let placed = fields.filter(|field| !is_descriptive(field));
    header.into_iter().chain(described).chain(placed).chain(new.get(body.len()..)).collect()
}

/// Cuts `text` before each line that has exactly this indentation.
fn outline(text: &str, indent: usize) -> Vec<&str> {
    let (mut parts, mut start, mut at) = (Vec::new(), 0, 0);
    for line in text.split_inclusive('\n') {
        let content = line.trim_start_matches(' ');
        if at > start && line.len() - content.len() == indent && !content.trim().is_empty() {
            parts.push(&text[start..at]);
            start = at;
        }
        at += line.len();
    }
    parts.push(&text[start..]);
    parts
}

fn name(part: &str) -> &str {
    part.trim_start().split(':').next().unwrap_or_default()
}
