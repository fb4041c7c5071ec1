//! Which fixes a failure points at, by the packages that its text names. It is pure.

use std::collections::{BTreeMap, BTreeSet};

use crate::Fix;

/// Each guess that is wrong costs a probe, so after these the search halves.
const MAX_GUESSES: usize = 2;

/// For each package, the fixes that change it, by their place in the plan.
#[derive(Default)]
pub(crate) struct Names(BTreeMap<String, BTreeSet<usize>>);

impl Names {
    pub(crate) fn of(fixes: &[impl Fix]) -> Self {
        let changed = fixes.iter().enumerate().flat_map(|(at, fix)| {
            let moved = fix.moves().iter().map(|it| &it.package);
            moved.chain(fix.brings()).map(move |name| (name.as_str(), at))
        });
        changed.collect()
    }

    /// The fixes that `text` names, likeliest first.
    ///
    /// A folder in a stack trace counts before a word, since many packages are named like words.
    pub(crate) fn suspects(&self, text: &str) -> Vec<usize> {
        let is_in_name = |it: char| it.is_ascii_alphanumeric() || "-_.@/".contains(it);
        let mut mentions: Vec<_> = text.split(|it| !is_in_name(it)).flat_map(mentions).collect();
        mentions.sort_by_key(|&(is_folder, _)| !is_folder);
        let named = mentions.into_iter().filter_map(|(_, name)| self.0.get(name)).flatten();
        let mut seen = BTreeSet::new();
        named.copied().filter(|&fix| seen.insert(fix)).take(MAX_GUESSES).collect()
    }
}

impl<'a> FromIterator<(&'a str, usize)> for Names {
    fn from_iter<I: IntoIterator<Item = (&'a str, usize)>>(changed: I) -> Self {
        let mut names = Self::default();
        for (name, fix) in changed {
            names.0.entry(name.to_owned()).or_default().insert(fix);
        }
        names
    }
}

/// The names in a word or a path, innermost first, each with whether it is a folder there.
fn mentions(path: &str) -> Vec<(bool, &str)> {
    let (mut found, mut rest) = (Vec::new(), path.trim_end_matches('.'));
    while !rest.is_empty() {
        let mut slashes = rest.match_indices('/').map(|(at, _)| at);
        let end = slashes.nth(usize::from(rest.starts_with('@'))).unwrap_or(rest.len());
        let name = &rest[..end];
        let name =
            name.rsplit_once('@').filter(|(it, _)| !it.is_empty()).map_or(name, |(it, _)| it);
        found.push((end < rest.len(), name));
        rest = rest.get(end + 1..).unwrap_or_default();
    }
    found.reverse();
    found
}

#[cfg(test)]
mod tests {
    use super::Names;

    #[test]
    fn a_failure_names_its_suspects() {
        let packages = ["debug", "pad", "pad-left", "@babel/traverse", "traverse"];
        let names: Names = packages.into_iter().zip(0..).collect();
        let table: &[(&str, &[usize])] = &[
            ("at f (./node_modules/pad-left/index.js:1:2)", &[2]),
            ("at ./node_modules/@babel/traverse/lib/index.js:1:2", &[3]),
            ("at ./node_modules/pad/node_modules/debug/a.js", &[0, 1]),
            ("at ./node_modules/.pnpm/pad@1.0.1/node_modules/pad/a.js", &[1]),
            ("debug output\n at ./node_modules/pad/a.js", &[1, 0]),
            ("Cannot find module 'traverse'.", &[4]),
            ("it locked pad@1.0.1 with X", &[1]),
            ("debug, pad and traverse", &[0, 1]),
            ("padding failed in ./src/pad.js", &[]),
        ];
        for &(text, suspects) in table {
            assert_eq!(names.suspects(text), suspects, "{text}");
        }
    }
}
