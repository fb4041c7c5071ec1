//! Says whether a change to the snapshot is additive or breaking. What it does not know is breaking.

use std::collections::BTreeSet;

use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Drift {
    /// Every existing consumer and implementation keeps working.
    Additive,
    Breaking,
}

/// Classifies the change to the snapshot file `name`, if there is one.
pub(crate) fn classify(name: &str, old: &str, new: &str) -> Option<Drift> {
    let is_additive = match name {
        _ if old == new => return None,
        // A system may accept more cases. It may not give more results, as readers refuse the unknown.
        "case.schema.json" => schemas_agree(old, new, true),
        "result.schema.json" => schemas_agree(old, new, false),
        "methods.txt" => only_adds(old, new, |_| true),
        "trait.txt" => only_adds(old, new, |line| line.ends_with("{ .. }")),
        _ => only_adds(old, new, |_| false),
    };
    Some(if is_additive { Drift::Additive } else { Drift::Breaking })
}

fn only_adds(old: &str, new: &str, may_add: fn(&str) -> bool) -> bool {
    let (old, new): (BTreeSet<_>, BTreeSet<_>) = (old.lines().collect(), new.lines().collect());
    old.is_subset(&new) && new.difference(&old).all(|line| may_add(line))
}

fn schemas_agree(old: &str, new: &str, may_widen: bool) -> bool {
    match (serde_json::from_str(old), serde_json::from_str(new)) {
        (Ok(old), Ok(new)) => keeps(&old, &new, may_widen),
        _ => false,
    }
}

/// Whether the schema `new` allows all that `old` does, and no more unless it `may_widen`.
fn keeps(old: &Value, new: &Value, may_widen: bool) -> bool {
    if !(old.is_object() && new.is_object()) {
        return old == new;
    }
    keys(old).union(&keys(new)).all(|&keyword| {
        let (old, new) = (&old[keyword], &new[keyword]);
        let keeps_each = || keys(old).iter().all(|&name| keeps(&old[name], &new[name], may_widen));
        match keyword {
            "description" | "title" => true,
            "$defs" => keeps_each(),
            "properties" => keeps_each() && (may_widen || keys(old) == keys(new)),
            "enum" if may_widen && old.is_array() => members(old).is_subset(&members(new)),
            "required" if may_widen => members(new).is_subset(&members(old)),
            "enum" | "required" => members(old) == members(new),
            _ => old == new,
        }
    })
}

fn keys(object: &Value) -> BTreeSet<&str> {
    object.as_object().into_iter().flatten().map(|(key, _)| key.as_str()).collect()
}

fn members(list: &Value) -> BTreeSet<String> {
    list.as_array().into_iter().flatten().map(Value::to_string).collect()
}

#[test]
fn schema_changes_are_classified() {
    use Drift::{Additive, Breaking};
    let old = json!({
        "$defs": { "Mode": { "enum": ["a", "b"] }, "Id": { "pattern": "^x$" } },
        "additionalProperties": false,
        "properties": { "title": { "type": "string" }, "mode": { "$ref": "#/$defs/Mode" } },
        "required": ["mode", "title"],
    });
    // The object to edit, its key, the new value (null removes it), and the verdicts for a case and a result.
    for (object, key, value, in_case, in_result) in [
        ("", "description", json!("Reworded."), Additive, Additive),
        ("", "required", json!(["title", "mode"]), Additive, Additive),
        ("/$defs", "New", json!({ "type": "string" }), Additive, Additive),
        ("/properties", "optional", json!({ "type": "string" }), Additive, Breaking),
        ("/$defs/Mode", "enum", json!(["a", "b", "c"]), Additive, Breaking),
        ("", "required", json!(["mode"]), Additive, Breaking),
        ("", "required", json!(["mode", "new", "title"]), Breaking, Breaking),
        ("", "additionalProperties", json!(true), Breaking, Breaking),
        ("/$defs/Mode", "enum", json!(["a"]), Breaking, Breaking),
        ("/$defs/Id", "enum", json!(["x"]), Breaking, Breaking),
        ("/$defs/Id", "pattern", json!("^y$"), Breaking, Breaking),
        ("/$defs/Id", "maxLength", json!(1), Breaking, Breaking),
        ("/properties", "title", Value::Null, Breaking, Breaking),
        ("/properties/title", "type", json!("integer"), Breaking, Breaking),
    ] {
        let mut new = old.clone();
        let edited = new.pointer_mut(object).unwrap().as_object_mut().unwrap();
        edited.insert(key.to_owned(), value);
        edited.retain(|_, value| !value.is_null());
        for (name, expected) in [("case.schema.json", in_case), ("result.schema.json", in_result)] {
            let drift = classify(name, &old.to_string(), &new.to_string());
            assert_eq!(drift, Some(expected), "{name}: {new}");
        }
    }
}

#[test]
fn signature_changes_are_classified() {
    for (name, new, expected) in [
        ("trait.txt", "fn a();\n", None),
        ("trait.txt", "fn a();\nfn b() { .. }\n", Some(Drift::Additive)),
        ("trait.txt", "fn a();\nfn b();\n", Some(Drift::Breaking)),
        ("trait.txt", "fn a(x: u8);\n", Some(Drift::Breaking)),
        ("methods.txt", "fn a();\nfn b();\n", Some(Drift::Additive)),
        ("methods.txt", "", Some(Drift::Breaking)),
        ("names.txt", "fn a();\nFifth\n", Some(Drift::Breaking)),
        ("case.schema.json", "{}", Some(Drift::Breaking)),
    ] {
        assert_eq!(classify(name, "fn a();\n", new), expected, "{name}: {new}");
    }
}
