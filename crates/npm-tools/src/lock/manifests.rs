//! The files that people write, edited in memory so that every other byte stays.

use std::collections::BTreeMap;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};

use super::Refusal;
use super::document::{self, Encoding, Fields, Mapping, Value};

pub(super) const MANIFEST: &str = "package.json";
pub(super) const PNPM_WORKSPACE: &str = "pnpm-workspace.yaml";
pub(super) const YARNRC: &str = ".yarnrc.yml";

/// The path of the manifest in a workspace's folder.
pub(super) fn manifest_of(folder: &str) -> String {
    if folder.is_empty() { MANIFEST.to_owned() } else { format!("{folder}/{MANIFEST}") }
}

/// Manifests and settings, by their path in the project. `None` is a file that does not exist.
#[derive(Debug, Clone, Default)]
pub(super) struct Manifests(pub(super) BTreeMap<String, Option<String>>);

impl Manifests {
    /// What `file` says now. A missing file says nothing.
    pub(super) fn read(&self, file: &str) -> Result<Mapping, Refusal> {
        self.text(file).map_or_else(|| Ok(Mapping::new()), |text| document::parse(file, text))
    }

    /// Sets the text at `path`, making the mappings above it.
    pub(super) fn set(&mut self, file: &str, path: &[&str], text: &str) -> Result<(), Refusal> {
        self.edit(file, path, Some(text))
    }

    /// Removes the field at `path`, and each mapping that this leaves empty.
    pub(super) fn remove(&mut self, file: &str, path: &[&str]) -> Result<(), Refusal> {
        self.edit(file, path, None)
    }

    /// Replaces the item `at` of a list at the top of a YAML file, or adds one at its end.
    pub(super) fn set_item(
        &mut self,
        file: &str,
        key: &str,
        at: Option<usize>,
        item: &str,
    ) -> Result<(), Refusal> {
        let mut expected = self.read(file)?;
        let mut list = match expected.get(key) {
            Some(Value::Sequence(list)) => list.clone(),
            lone => lone.filter(|it| !it.is_null()).cloned().into_iter().collect(),
        };
        match at.and_then(|at| list.get_mut(at)) {
            Some(old) => *old = item.into(),
            None => list.push(item.into()),
        }
        let edited = edit_list(self.text(file).unwrap_or_default(), key, at, &list);
        expected.put(key, list);
        self.accept(file, &[key], edited, &expected)
    }

    fn text(&self, file: &str) -> Option<&str> {
        self.0.get(file)?.as_deref()
    }

    fn edit(&mut self, file: &str, path: &[&str], value: Option<&str>) -> Result<(), Refusal> {
        let mut expected = self.read(file)?;
        match value {
            Some(value) => expected.put_at(path, value),
            None => expected.remove_at(path),
        }
        let text = self.text(file).unwrap_or_default();
        let edit = if document::is_yaml(file) { edit_yaml } else { edit_json };
        self.accept(file, path, edit(text, path, value), &expected)
    }

    /// Anchors and repeated keys can make an edit say more, or less, than was `expected`.
    fn accept(
        &mut self,
        file: &str,
        path: &[&str],
        edited: Option<String>,
        expected: &Mapping,
    ) -> Result<(), Refusal> {
        let edited = edited
            .filter(|edited| document::parse(file, edited).is_ok_and(|said| said == *expected))
            .ok_or_else(|| Refusal::Uneditable { file: file.into(), field: path.join(".") })?;
        self.0.insert(file.to_owned(), Some(edited));
        Ok(())
    }
}

fn edit_json(text: &str, path: &[&str], value: Option<&str>) -> Option<String> {
    let body = text.trim_start_matches('\u{feff}');
    let root = CstRootNode::parse(body, &ParseOptions::default()).ok()?;
    edit_object(&root.object_value()?, path, value)?;
    Some(format!("{}{root}", &text[..text.len() - body.len()]))
}

fn edit_object(object: &CstObject, path: &[&str], value: Option<&str>) -> Option<()> {
    let (key, below) = path.split_first()?;
    match (below, value, object.get(key)) {
        ([], Some(value), Some(field)) => field.set_value(CstInputValue::String(value.into())),
        ([], Some(value), None) => drop(object.append(key, CstInputValue::String(value.into()))),
        ([], None, field) => field?.remove(),
        _ => {
            let child = object.object_value_or_set(key);
            edit_object(&child, below, value)?;
            if child.properties().is_empty() {
                object.get(key)?.remove();
            }
        }
    }
    Some(())
}

fn edit_yaml(text: &str, path: &[&str], value: Option<&str>) -> Option<String> {
    let body = document::plain(text);
    let file: yaml_edit::YamlFile = body.parse().ok()?;
    let root = file.document().and_then(|document| document.as_mapping());
    let edited = match (root, path, value) {
        (Some(root), [key, ..], _) if root.contains_key(*key) => {
            edit_mapping(&root, path, value)?;
            file.to_string()
        }
        (_, _, value) => {
            let mut section = Mapping::new();
            section.put_at(path, Value::from(value?));
            body + &yaml_serde::to_string(&section).ok()?
        }
    };
    Some(Encoding::of(text).apply(&edited))
}

/// `text` with `list` under `key`, of which only the item `at`, or else the last, is new.
fn edit_list(text: &str, key: &str, at: Option<usize>, list: &[Value]) -> Option<String> {
    let file: yaml_edit::YamlFile = document::plain(text).parse().ok()?;
    let root = file.document().and_then(|document| document.as_mapping());
    let edited = if let Some(old) = root.as_ref().and_then(|root| root.get_sequence(key)) {
        match at {
            Some(at) => drop(old.set(at, list.get(at)?.as_str()?)),
            None => old.push(list.last()?.as_str()?),
        }
        file.to_string()
    } else {
        drop(root.and_then(|root| root.remove(key)));
        let items = yaml_serde::to_string(list).ok()?;
        let items: String = items.lines().flat_map(|line| ["  ", line, "\n"]).collect();
        // This is what stays of a mapping that has lost its only key.
        let rest = file.to_string();
        let rest = document::plain(rest.trim_end().strip_suffix("{}").unwrap_or(&rest));
        format!("{rest}{key}:\n{items}")
    };
    Some(Encoding::of(text).apply(&edited))
}

fn edit_mapping(mapping: &yaml_edit::Mapping, path: &[&str], value: Option<&str>) -> Option<()> {
    let (&key, below) = path.split_first()?;
    match (below, value) {
        ([], Some(value)) => {
            let old = mapping.get(key);
            match old.as_ref().and_then(|old| old.as_scalar()).filter(|old| old.is_quoted()) {
                Some(old) => {
                    let quote = old.value().chars().next()?;
                    old.set_value(&format!("{quote}{value}{quote}"));
                }
                None => mapping.set(key, value),
            }
        }
        ([], None) => drop(mapping.remove(key)?),
        _ => {
            if mapping.get_mapping(key).is_none() {
                mapping.set(key, yaml_edit::Mapping::new_pending_block());
            }
            let child = mapping.get_mapping(key)?;
            edit_mapping(&child, below, value)?;
            if child.is_empty() {
                mapping.remove(key)?;
            }
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(file: &str, text: &str, path: &[&str], value: Option<&str>, expected: &str) {
        let mut manifests = Manifests([(file.to_owned(), Some(text.to_owned()))].into());
        manifests.edit(file, path, value).unwrap();
        assert_eq!(manifests.text(file), Some(expected));
    }

    #[test]
    fn json_keeps_every_other_byte() {
        let text = "\u{feff}{\r\n\t\"z\" : [1,2],\r\n\t\"d\": { \"a\": \"^1.0.0\" }\r\n}";
        check(MANIFEST, text, &["d", "a"], Some("^1.0.2"), &text.replace("1.0.0", "1.0.2"));
        let added = text.replace(" }\r\n}", " },\r\n\t\"o\": {\r\n\t\t\"b\": \"2\"\r\n\t}\r\n}");
        check(MANIFEST, text, &["o", "b"], Some("2"), &added);
        check(MANIFEST, &added, &["o", "b"], None, text);
    }

    #[test]
    fn yaml_keeps_comments_quotes_and_line_endings() {
        let text = "# top\r\ncatalog:\r\n  '@s/a': \"^1.0.0\" # why\r\n  b: ~2.0.0 # too\r\n";
        let set = |path, value, expected: &str| check(YARNRC, text, path, Some(value), expected);
        set(&["catalog", "@s/a"], "^1.0.2", &text.replace("1.0.0", "1.0.2"));
        set(&["catalog", "b"], "~2.0.1", &text.replace("2.0.0", "2.0.1"));
        set(&["catalog", "c>d"], "^3.0.0", &format!("{text}  c>d: ^3.0.0\r\n"));
        let added = format!("{text}overrides:\r\n  '@s/a>c': ^3.0.0\r\n");
        set(&["overrides", "@s/a>c"], "^3.0.0", &added);
        check(YARNRC, &added, &["overrides", "@s/a>c"], None, text);
        check(YARNRC, "", &["o", "a"], Some("^1.0.0"), "o:\n  a: ^1.0.0\n");
        check(YARNRC, "o:\nz: 1\n", &["o", "a"], Some("^1.0.0"), "o:\n  a: ^1.0.0\nz: 1\n");
    }

    #[test]
    fn a_list_gains_an_item_in_any_style() {
        for (text, at, expected) in [
            ("", None, "l:\n  - '@s/a@1.0.1'\n"),
            ("# top\r\nz: 1", None, "# top\r\nz: 1\r\nl:\r\n  - '@s/a@1.0.1'"),
            ("l:\nz: 1\n", None, "z: 1\nl:\n  - '@s/a@1.0.1'\n"),
            ("l: b\n", None, "l:\n  - b\n  - '@s/a@1.0.1'\n"),
            ("l:\n- b # why\nz: 1\n", None, "l:\n- b # why\n- '@s/a@1.0.1'\nz: 1\n"),
            ("l:\n  - b\n\nz: 1\n", None, "l:\n  - b\n  - '@s/a@1.0.1'\n\nz: 1\n"),
            ("l: [b] # why\n", None, "l: [b, '@s/a@1.0.1'] # why\n"),
            ("l:\n  - b # why\n  - c\n", Some(0), "l:\n  - '@s/a@1.0.1' # why\n  - c\n"),
        ] {
            let mut manifests = Manifests([(YARNRC.to_owned(), Some(text.to_owned()))].into());
            manifests.set_item(YARNRC, "l", at, "@s/a@1.0.1").expect(text);
            assert_eq!(manifests.text(YARNRC), Some(expected));
        }
    }

    #[test]
    fn an_edit_that_would_reach_through_an_anchor_is_refused() {
        let text = "catalog:\n  a: &shared ^1.0.0\n  b: *shared\n";
        let mut manifests = Manifests([(YARNRC.to_owned(), Some(text.to_owned()))].into());
        let error = manifests.set(YARNRC, &["catalog", "a"], "^1.0.1").unwrap_err();
        assert!(matches!(error, Refusal::Uneditable { .. }), "{error}");
    }
}
