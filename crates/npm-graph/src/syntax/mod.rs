//! One tree for every notation that lockfiles use. It borrows its text and knows its lines.

mod anchors;
pub(crate) mod classic;
mod cursor;
pub(crate) mod json;
pub(crate) mod yaml;

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::limits::{MAX_NESTING, MAX_VALUES};

/// Why a file cannot be read, and where.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Flaw {
    pub line: u32,
    pub problem: String,
}

impl Flaw {
    pub(crate) fn new(line: u32, problem: impl Into<String>) -> Self {
        Self { line, problem: problem.into() }
    }
}

/// A value. Numbers and booleans are kept as their text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Value<'a> {
    Null,
    Text(Cow<'a, str>),
    List(Vec<Value<'a>>),
    Map(Vec<Entry<'a>>),
}

/// A key with its value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Entry<'a> {
    pub key: Cow<'a, str>,
    pub line: u32,
    pub value: Value<'a>,
}

impl<'a> Value<'a> {
    /// The value at `key`, or null. Of two equal keys the last counts, as in JavaScript.
    pub(crate) fn get(&self, key: &str) -> &Self {
        self.entry(key).map_or(&Value::Null, |entry| &entry.value)
    }

    pub(crate) fn entry(&self, key: &str) -> Option<&Entry<'a>> {
        self.entries().iter().rfind(|entry| entry.key == key)
    }

    pub(crate) fn entries(&self) -> &[Entry<'a>] {
        if let Self::Map(entries) = self { entries } else { &[] }
    }

    /// The entries at `key`. Anything there but a map is a flaw, lest it pass for an empty one.
    pub(crate) fn section(&self, key: &str) -> Result<&[Entry<'a>], Flaw> {
        self.entry(key).map_or(Ok(&[]), |entry| Ok(entry.map()?.entries()))
    }

    pub(crate) fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub(crate) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The entries whose value is text.
    pub(crate) fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries().iter().filter_map(|entry| Some((&*entry.key, entry.value.text()?)))
    }

    pub(crate) fn is_true(&self) -> bool {
        matches!(self.text(), Some("true" | "True" | "TRUE"))
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// A tree that outlives its text. People repeat keys by mistake, so only the last is kept.
    pub(crate) fn into_owned(self) -> Value<'static> {
        let own = |text: Cow<'_, str>| Cow::Owned(text.into_owned());
        match self {
            Self::Null => Value::Null,
            Self::Text(text) => Value::Text(own(text)),
            Self::List(items) => Value::List(items.into_iter().map(Self::into_owned).collect()),
            Self::Map(entries) => Value::Map(
                (keep_last(entries).into_iter())
                    .map(|Entry { key, line, value }| Entry {
                        key: own(key),
                        line,
                        value: value.into_owned(),
                    })
                    .collect(),
            ),
        }
    }
}

impl<'a> Entry<'a> {
    /// Its value, which must be a map or nothing.
    pub(crate) fn map(&self) -> Result<&Value<'a>, Flaw> {
        match &self.value {
            Value::Map(_) | Value::Null => Ok(&self.value),
            Value::List(items) if items.is_empty() => Ok(&self.value),
            Value::Text(_) | Value::List(_) => Err(self.flaw("should hold keys and values")),
        }
    }

    pub(crate) fn flaw(&self, problem: &str) -> Flaw {
        Flaw::new(self.line, format!("`{}` {problem}", self.key))
    }
}

/// `entries` without those that a later one with the same key replaces.
fn keep_last(mut entries: Vec<Entry<'_>>) -> Vec<Entry<'_>> {
    let mut seen = BTreeSet::new();
    entries.reverse();
    entries.retain(|entry| seen.insert(entry.key.clone()));
    entries.reverse();
    entries
}

/// Holds a parser to the limits.
#[derive(Default)]
struct Budget {
    values: usize,
}

impl Budget {
    /// Pays for one value that stands `depth` levels down.
    fn spend(&mut self, depth: usize, line: u32) -> Result<(), Flaw> {
        self.values += 1;
        if depth > MAX_NESTING {
            Err(Flaw::new(line, format!("it nests deeper than the limit of {MAX_NESTING} levels")))
        } else if self.values > MAX_VALUES {
            Err(Flaw::new(line, format!("it holds more than the limit of {MAX_VALUES} values")))
        } else {
            Ok(())
        }
    }
}

/// How many lines end in `text`.
pub(crate) fn line_breaks(text: &[u8]) -> u32 {
    text.iter().map(|&byte| u32::from(byte == b'\n')).sum()
}
