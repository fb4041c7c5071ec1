//! `${NAME}` in a setting's value.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// npm's `${NAME}` and `${NAME?}`, and Yarn's `${NAME-fallback}` and `${NAME:-fallback}`.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\{(?<name>[A-Za-z0-9_]+)(?:(?<optional>\?)|(?<colon>:)?-(?<fallback>[^}]*))?\}")
        .expect("the pattern is a constant")
});

/// Replaces every reference in `text`, or gives the name of a variable that is not set.
pub(super) fn expand(text: &str, variables: &BTreeMap<String, String>) -> Result<String, String> {
    if !text.contains("${") {
        return Ok(text.to_owned());
    }
    let mut unset = None;
    let expanded = REFERENCE.replace_all(text, |found: &Captures<'_>| {
        let value = variables.get(&found["name"]).map(String::as_str);
        let value = value.filter(|value| !value.is_empty() || found.name("colon").is_none());
        let fallback = found.name("fallback").map(|fallback| fallback.as_str());
        let value = value.or(fallback).or(found.name("optional").map(|_| ""));
        if value.is_none() {
            unset = Some(found["name"].to_owned());
        }
        value.unwrap_or_default().to_owned()
    });
    unset.map_or_else(|| Ok(expanded.into_owned()), Err)
}

/// Every variable that `text` refers to.
pub(super) fn variables_in(text: &str) -> impl Iterator<Item = &str> {
    let references = text.contains("${").then(|| REFERENCE.captures_iter(text));
    references.into_iter().flatten().filter_map(|found| Some(found.name("name")?.as_str()))
}

/// The variables without which a manager refuses to read `text`.
pub(crate) fn required_variables(text: &str) -> Vec<String> {
    if !text.contains("${") {
        return Vec::new();
    }
    let required = REFERENCE.captures_iter(text).filter(|found| found.name("fallback").is_none());
    required.map(|found| found["name"].to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_reference() {
        let variables = BTreeMap::from([("A".into(), "${A}".into()), ("E".into(), String::new())]);
        let check = |text, expected: Result<&str, &str>| {
            let expected = expected.map(str::to_owned).map_err(str::to_owned);
            assert_eq!(expand(text, &variables), expected, "{text}");
        };
        check("x${A}y", Ok("x${A}y"));
        check("${E}${B?}", Ok(""));
        check("${B-b} ${E-b} ${E:-b}", Ok("b  b"));
        check("$A ${", Ok("$A ${"));
        check("${A}${B}", Err("B"));
    }
}
