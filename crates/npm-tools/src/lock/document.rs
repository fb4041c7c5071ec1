//! JSON and YAML documents whose keys keep their order, and the way that a file is saved.

use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
pub(super) use yaml_serde::{Mapping, Value};

use super::Refusal;

/// The manifest sections that declare dependencies.
pub(super) const SECTIONS: [&str; 4] =
    ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];

/// How a file is saved, apart from what it says.
#[derive(Debug, Clone, Copy)]
pub(super) struct Encoding {
    bom: bool,
    crlf: bool,
    final_newline: bool,
}

impl Encoding {
    pub(super) fn of(text: &str) -> Self {
        Self {
            bom: text.starts_with('\u{feff}'),
            crlf: text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r')),
            final_newline: text.is_empty() || text.ends_with('\n'),
        }
    }

    /// Saves `plain` text in this way.
    pub(super) fn apply(self, plain: &str) -> String {
        let body = if self.final_newline { plain } else { plain.trim_end_matches('\n') };
        let bom = if self.bom { "\u{feff}" } else { "" };
        format!("{bom}{}", body.replace('\n', if self.crlf { "\r\n" } else { "\n" }))
    }
}

/// `text` with no byte order mark, and with every line ended by `\n`.
pub(super) fn plain(text: &str) -> String {
    text.trim_start_matches('\u{feff}').lines().flat_map(|line| [line, "\n"]).collect()
}

pub(super) fn is_yaml(file: &str) -> bool {
    matches!(file.rsplit_once('.'), Some((_, "yaml" | "yml")))
}

/// Reads JSON or YAML, as the name of `file` says. An empty YAML file is an empty mapping.
pub(super) fn parse(file: &str, text: &str) -> Result<Mapping, Refusal> {
    let text = text.trim_start_matches('\u{feff}');
    let parsed: Option<Mapping> = if is_yaml(file) {
        yaml_serde::from_str(text).map_err(|error| Refusal::malformed(file, error))?
    } else {
        jsonc_parser::parse_to_serde_value(text, &jsonc_parser::ParseOptions::default())
            .map_err(|error| Refusal::malformed(file, error))?
    };
    Ok(parsed.unwrap_or_default())
}

/// Prints JSON with the indentation of `like`.
pub(super) fn print_json(file: &str, document: &Mapping, like: &str) -> Result<String, Refusal> {
    let mut bytes = Vec::new();
    let printed = match like.lines().nth(1) {
        Some(second) => {
            let indent = &second[..second.len() - second.trim_start().len()];
            let formatter = PrettyFormatter::with_indent(indent.as_bytes());
            document.serialize(&mut Serializer::with_formatter(&mut bytes, formatter))
        }
        None => serde_json::to_writer(&mut bytes, document),
    };
    printed.map_err(|error| Refusal::malformed(file, error))?;
    Ok(format!("{}\n", String::from_utf8_lossy(&bytes)))
}

/// Access by text keys, which is all that these documents have.
pub(super) trait Fields {
    fn text(&self, key: &str) -> Option<&str>;
    fn is_set(&self, key: &str) -> bool;
    fn child(&self, key: &str) -> Option<&Mapping>;
    fn child_mut(&mut self, key: &str) -> Option<&mut Mapping>;
    /// The fields that are mappings.
    fn children(&self) -> impl Iterator<Item = (&str, &Mapping)>;
    fn at(&self, path: &[&str]) -> Option<&Value>;
    /// Replaces a field where it stands, or appends it.
    fn put(&mut self, key: &str, value: impl Into<Value>);
    /// The same at any depth, making the mappings above it.
    fn put_at(&mut self, path: &[&str], value: impl Into<Value>);
    /// Removes a field, and each mapping that this leaves empty.
    fn remove_at(&mut self, path: &[&str]);
}

impl Fields for Mapping {
    fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    fn is_set(&self, key: &str) -> bool {
        self.get(key).and_then(Value::as_bool) == Some(true)
    }

    fn child(&self, key: &str) -> Option<&Mapping> {
        self.get(key)?.as_mapping()
    }

    fn child_mut(&mut self, key: &str) -> Option<&mut Mapping> {
        self.get_mut(key)?.as_mapping_mut()
    }

    fn children(&self) -> impl Iterator<Item = (&str, &Mapping)> {
        self.iter().filter_map(|(key, value)| key.as_str().zip(value.as_mapping()))
    }

    fn at(&self, path: &[&str]) -> Option<&Value> {
        let (last, above) = path.split_last()?;
        above.iter().try_fold(self, |mapping, key| mapping.child(key))?.get(last)
    }

    fn put(&mut self, key: &str, value: impl Into<Value>) {
        self.insert(key.into(), value.into());
    }

    fn put_at(&mut self, path: &[&str], value: impl Into<Value>) {
        match path {
            [] => {}
            [key] => self.put(key, value),
            [key, below @ ..] => {
                let mut child = self.child_mut(key).map(std::mem::take).unwrap_or_default();
                child.put_at(below, value);
                self.put(key, child);
            }
        }
    }

    fn remove_at(&mut self, path: &[&str]) {
        let [key, below @ ..] = path else { return };
        let is_spent = below.is_empty()
            || self.child_mut(key).is_some_and(|child| {
                child.remove_at(below);
                child.is_empty()
            });
        if is_spent {
            self.shift_remove(key);
        }
    }
}

/// `mapping` in the order of `rank`.
pub(super) fn sorted<K: Ord>(mapping: Mapping, rank: impl Fn(&str, &Value) -> K) -> Mapping {
    let mut fields: Vec<_> = mapping.into_iter().collect();
    fields.sort_by_cached_key(|(key, value)| rank(key.as_str().unwrap_or_default(), value));
    fields.into_iter().collect()
}
