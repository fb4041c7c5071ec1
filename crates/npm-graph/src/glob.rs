//! The patterns that name workspace members, and packages.

use std::collections::{BTreeMap, BTreeSet};

use crate::ReadError;
use crate::files::{self, Files, follow, join};
use crate::limits::{MAX_FOLDERS, MAX_NESTING};

/// Beyond this many alternatives, the braces of a pattern stand for themselves.
const MAX_ALTERNATIVES: usize = 256;

const WILDCARDS: [char; 3] = ['*', '?', '['];

/// A list of patterns, of which those that start with `!` exclude.
pub(crate) struct Patterns {
    all: Vec<Pattern>,
    /// The positions of those that name one folder, by that folder. A project may list thousands.
    literal: BTreeMap<String, Vec<usize>>,
    /// The positions of the rest.
    wild: Vec<usize>,
}

struct Pattern {
    excludes: bool,
    parts: Vec<String>,
}

impl Patterns {
    pub(crate) fn new<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Self {
        let mut all = Vec::new();
        for pattern in patterns {
            let glob = pattern.trim_start_matches('!');
            let excludes = (pattern.len() - glob.len()) % 2 == 1;
            all.extend(expand_braces(glob).iter().map(|glob| Pattern::new(glob, excludes)));
        }
        all.retain(|pattern| !matches!(pattern.parts[0].as_str(), "" | ".."));
        let (mut literal, mut wild) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (at, pattern) in all.iter().enumerate() {
            match pattern.parts.join("/") {
                glob if glob.contains(WILDCARDS) => wild.push(at),
                folder => literal.entry(folder).or_default().push(at),
            }
        }
        Self { all, literal, wild }
    }

    /// The positions of the patterns that match `folder`, in no order.
    fn matching(&self, folder: &str) -> impl Iterator<Item = usize> {
        let names: Vec<_> = folder.split('/').collect();
        let wild = self.wild.iter().filter(move |at| self.all[**at].matches(&names));
        wild.chain(self.literal.get(folder).into_iter().flatten()).copied()
    }

    /// Whether the last pattern that matches `folder` includes it.
    pub(crate) fn cover(&self, folder: &str) -> bool {
        !folder.split('/').any(|name| matches!(name, "" | ".." | "node_modules"))
            && self.matching(folder).max().is_some_and(|last| !self.all[last].excludes)
    }

    /// Whether some pattern excludes `folder`, wherever it stands in the list.
    pub(crate) fn exclude(&self, folder: &str) -> bool {
        self.matching(folder).any(|at| self.all[at].excludes)
    }

    /// The folders below `base` that the patterns cover, relative to it.
    pub(crate) fn find(&self, files: &dyn Files, base: &str) -> Result<Vec<String>, ReadError> {
        let mut found = BTreeSet::new();
        let mut steps = 0;
        for pattern in self.all.iter().filter(|pattern| !pattern.excludes) {
            let mut pending = vec![(String::new(), pattern.parts.as_slice())];
            while let Some((folder, parts)) = pending.pop() {
                let Some((part, rest)) = parts.split_first() else {
                    found.insert(folder);
                    continue;
                };
                steps += 1;
                if steps > MAX_FOLDERS || folder.matches('/').count() > MAX_NESTING {
                    return Err(ReadError::TooManyFolders);
                }
                if !part.contains(WILDCARDS) {
                    pending.push((join(&folder, part), rest));
                    continue;
                }
                let below = if part == "**" { parts } else { rest };
                for name in files::list(files, &follow(base, &folder))?.folders {
                    if name != "node_modules" && name_matches(part, &name) {
                        pending.push((join(&folder, &name), below));
                    }
                }
                if part == "**" {
                    pending.push((folder, rest));
                }
            }
        }
        Ok(found.into_iter().filter(|folder| self.cover(folder)).collect())
    }
}

impl Pattern {
    fn new(glob: &str, excludes: bool) -> Self {
        let mut parts: Vec<_> = follow("", glob).split('/').map(str::to_owned).collect();
        parts.dedup_by(|a, b| a == "**" && b == "**");
        Self { excludes, parts }
    }

    fn matches(&self, names: &[&str]) -> bool {
        // Not even `**` includes a hidden folder.
        let is_visible = |name: &&str| {
            !name.starts_with('.') || self.parts.iter().any(|part| name_matches(part, name))
        };
        (self.excludes || names.iter().all(is_visible))
            && wildcard(
                &self.parts,
                names,
                |part| part == "**",
                |part, name| name_matches(part, name),
            )
    }
}

/// A pattern for the names of packages.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct NamePattern(Vec<String>);

impl NamePattern {
    pub(crate) fn new(glob: &str) -> Self {
        Self(expand_braces(glob))
    }

    pub(crate) fn matches(&self, name: &str) -> bool {
        self.0.iter().any(|glob| {
            if !glob.contains(WILDCARDS) {
                return glob == name;
            }
            let [parts, names] = [glob, name].map(|it| it.split('/').collect::<Vec<_>>());
            wildcard(&parts, &names, |part| *part == "**", |part, name| name_matches(part, name))
        })
    }
}

/// One character of a name, as a pattern asks for it.
enum Piece<'a> {
    Star,
    Any,
    Exactly(char),
    Class { negated: bool, members: &'a str },
}

fn name_matches(part: &str, name: &str) -> bool {
    if name.starts_with('.') && !part.starts_with('.') {
        return false;
    }
    let mut pieces = Vec::new();
    let mut rest = part;
    while let Some(first) = rest.chars().next() {
        rest = &rest[first.len_utf8()..];
        pieces.push(match first {
            '*' => Piece::Star,
            '?' => Piece::Any,
            '[' if let Some((class, after)) = rest.split_once(']') => {
                rest = after;
                let members = class.trim_start_matches(['!', '^']);
                Piece::Class { negated: members.len() < class.len(), members }
            }
            _ => Piece::Exactly(first),
        });
    }
    let name: Vec<_> = name.chars().collect();
    let fits = |piece: &Piece<'_>, c: &char| match piece {
        Piece::Star | Piece::Any => true,
        Piece::Exactly(wanted) => wanted == c,
        Piece::Class { negated, members } => {
            let members: Vec<_> = members.chars().collect();
            let in_span = |span: &[char]| span[1] == '-' && (span[0]..=span[2]).contains(c);
            *negated != (members.contains(c) || members.windows(3).any(in_span))
        }
    };
    wildcard(&pieces, &name, |piece| matches!(piece, Piece::Star), fits)
}

/// Matches a sequence in which a star stands for any run. It goes back to the last star alone,
/// so no pattern takes more than quadratic time.
fn wildcard<P, T>(
    pattern: &[P],
    items: &[T],
    is_star: impl Fn(&P) -> bool,
    fits: impl Fn(&P, &T) -> bool,
) -> bool {
    let (mut at, mut item, mut retry) = (0, 0, None);
    while item < items.len() {
        match (pattern.get(at), retry) {
            (Some(piece), _) if is_star(piece) => {
                at += 1;
                retry = Some((at, item));
            }
            (Some(piece), _) if fits(piece, &items[item]) => (at, item) = (at + 1, item + 1),
            (_, Some((after_star, from))) => {
                (at, item) = (after_star, from + 1);
                retry = Some((at, item));
            }
            (_, None) => return false,
        }
    }
    pattern[at..].iter().all(is_star)
}

/// Spells out `{a,b}` and its twin `@(a|b)`.
fn expand_braces(glob: &str) -> Vec<String> {
    let (mut done, mut pending) = (Vec::new(), vec![glob.to_owned()]);
    for _ in 0..MAX_ALTERNATIVES {
        let Some(glob) = pending.pop() else { return done };
        let group = |open: &str, close: char| {
            let (head, tail) = glob.split_once(close)?;
            head.rsplit_once(open).map(|(before, inside)| (before, inside, tail))
        };
        match group("{", '}').or_else(|| group("@(", ')')) {
            Some((before, inside, after)) => pending.extend(
                (inside.split([',', '|']).take(MAX_ALTERNATIVES))
                    .map(|choice| format!("{before}{choice}{after}")),
            ),
            None => done.push(glob),
        }
    }
    vec![glob.to_owned()]
}
