//! A `pnpm-lock.yaml` as a tree of lines, so that what is copied or left alone keeps every byte.

use std::collections::BTreeMap;
use std::fmt;
use std::iter::Peekable;

const EMPTY: &str = " {}\n";
/// Far deeper than any field. It bounds the nesting of a text that spans lines.
const MAX_INDENT: usize = 32;

/// One line with the blank lines before it, and the lines that are indented under it.
#[derive(Debug, Clone, Default)]
pub(super) struct Block {
    head: String,
    pub(super) children: Vec<Block>,
}

impl Block {
    /// The document, as a block with no line of its own.
    pub(super) fn parse(text: &str) -> Self {
        let (mut heads, mut start, mut end) = (Vec::new(), 0, 0);
        for line in text.split_inclusive('\n') {
            end += line.len();
            if !line.trim().is_empty() || end == text.len() {
                let indent = line.len() - line.trim_start_matches(' ').len();
                heads.push((indent.min(MAX_INDENT), &text[start..end]));
                start = end;
            }
        }
        Self { head: String::new(), children: Self::nest(&mut heads.into_iter().peekable(), 0) }
    }

    fn nest<'a>(
        heads: &mut Peekable<impl Iterator<Item = (usize, &'a str)>>,
        least: usize,
    ) -> Vec<Self> {
        let mut blocks = Vec::new();
        while let Some((indent, head)) = heads.next_if(|(indent, _)| *indent >= least) {
            blocks.push(Self { head: head.to_owned(), children: Self::nest(heads, indent + 1) });
        }
        blocks
    }

    /// The line `key: value`, or `key:` for no value, under `depth` others.
    pub(super) fn line(depth: usize, key: &str, value: &str) -> Self {
        let quoted =
            |text: &str| if text.starts_with('@') { format!("'{text}'") } else { text.to_owned() };
        let line = format!("{}{}: {}", "  ".repeat(depth), quoted(key), quoted(value));
        Self { head: format!("{}\n", line.trim_end()), children: Vec::new() }
    }

    fn pair(&self) -> (&str, &str) {
        let line = self.head.trim();
        let (key, value) = line.split_once(": ").unwrap_or((line.trim_end_matches(':'), ""));
        (key.trim_matches(['\'', '"']), value.trim_matches(['\'', '"']))
    }

    pub(super) fn key(&self) -> &str {
        self.pair().0
    }

    pub(super) fn value(&self) -> &str {
        self.pair().1
    }

    pub(super) fn at(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |block, key| block.children.iter().find(|it| it.key() == *key))
    }

    /// The children of the block at `path`, if there is one.
    pub(super) fn under(&self, path: &[&str]) -> &[Self] {
        self.at(path).map_or(&[], |block| &block.children)
    }

    pub(super) fn child_mut(&mut self, key: &str) -> Option<&mut Self> {
        self.children.iter_mut().find(|it| it.key() == key)
    }

    /// Adds `child` before the first that `follows` it.
    pub(super) fn insert(&mut self, child: Self, follows: impl Fn(&str) -> bool) -> &mut Self {
        if let Some(head) = self.head.strip_suffix(EMPTY) {
            self.head = format!("{head}\n");
        }
        let at = self.children.iter().position(|it| follows(it.key()));
        let at = at.unwrap_or(self.children.len());
        self.children.insert(at, child);
        &mut self.children[at]
    }

    /// Gives the blocks that `original` has too its blank lines, down to `depth`.
    pub(super) fn space_like(&mut self, original: &Self, depth: usize) {
        let blank = |head: &str| head.len() - head.trim_start_matches('\n').len();
        let old: BTreeMap<_, _> = original.children.iter().map(|it| (it.key(), it)).collect();
        for child in self.children.iter_mut().filter(|_| depth > 0) {
            let Some(old) = old.get(child.key()) else { continue };
            child.head.replace_range(..blank(&child.head), &old.head[..blank(&old.head)]);
            child.space_like(old, depth - 1);
        }
    }

    /// Makes `path` say what it says in `original`, which may be nothing.
    pub(super) fn restore(&mut self, original: &Self, path: &[&str]) {
        let [key, below @ ..] = path else { return self.clone_from(original) };
        let (none, old) = (Self::default(), original.at(&[key]));
        match (self.children.iter().position(|it| it.key() == *key), old) {
            (Some(at), None) if below.is_empty() => drop(self.children.remove(at)),
            (Some(at), _) => {
                let child = &mut self.children[at];
                child.restore(old.unwrap_or(&none), below);
                if !below.is_empty() && child.children.is_empty() && child.value().is_empty() {
                    match old.filter(|old| old.children.is_empty()) {
                        Some(old) => child.clone_from(old),
                        None => drop(self.children.remove(at)),
                    }
                }
            }
            (None, Some(old)) if old.at(below).is_some() => {
                let place = |key: &str| original.children.iter().position(|it| it.key() == key);
                let own = place(key);
                // A key that is new has its place by the alphabet.
                let follows = |other: &str| place(other).map_or(other > *key, |at| Some(at) > own);
                let empty = Self { head: old.head.clone(), children: Vec::new() };
                self.insert(empty, follows).restore(old, below);
            }
            (None, _) => {}
        }
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.head)?;
        self.children.iter().try_for_each(|child| child.fmt(f))
    }
}
