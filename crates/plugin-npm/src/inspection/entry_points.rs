//! Whether a package has the files that its manifest declares. It is pure.

use std::collections::BTreeSet;

use serde_json::Value;

/// What Node tries after `main`.
const ENDINGS: [&str; 6] = ["", ".js", ".json", ".node", "/index.js", "/index.json"];
const CONDITIONS: [&str; 5] = [".", "node", "import", "require", "default"];
/// What `npm init` writes, whatever the package holds.
const USUAL_MAIN: &str = "index.js";

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct EntryPoints {
    /// Whether it is meant to be loaded by its name alone.
    pub(super) has_main: bool,
    /// The declared files that it lacks.
    pub(super) missing: BTreeSet<String>,
}

impl EntryPoints {
    /// Those of a package with this `manifest` and these `paths`.
    pub(super) fn of(manifest: &str, paths: &[String]) -> Self {
        let manifest: Value = serde_json::from_str(manifest).unwrap_or_default();
        let has = |path: &str| paths.iter().any(|it| it == plain(path));
        let mut declared = Vec::new();
        targets(&manifest["exports"], &mut declared);
        let mut has_main = !declared.is_empty();
        if manifest["exports"].is_null() {
            let main = manifest["main"].as_str().map(plain).filter(|it| !it.is_empty());
            let is_found = |main| ENDINGS.iter().any(|end| has(&format!("{main}{end}")));
            has_main = main.is_some_and(is_found) || has(USUAL_MAIN);
            if let Some(main) = main.filter(|it| !has_main && !is_for_other_uses(it, paths)) {
                has_main = true;
                declared.push(main);
            }
        }
        declared.extend(manifest["bin"].as_str());
        declared.extend(
            manifest["bin"].as_object().into_iter().flatten().filter_map(|it| it.1.as_str()),
        );
        let missing = declared.into_iter().filter(|it| !has(it)).map(|it| plain(it).to_owned());
        Self { has_main, missing: missing.collect() }
    }
}

/// The files that `exports` gives Node for the package's own name.
fn targets<'a>(exports: &'a Value, found: &mut Vec<&'a str>) {
    match exports {
        Value::String(file) => found.push(file),
        Value::Array(choices) => choices.iter().take(1).for_each(|it| targets(it, found)),
        Value::Object(_) => CONDITIONS.iter().for_each(|it| targets(&exports[it], found)),
        _ => {}
    }
}

/// Whether a package that lacks its `main` holds only types, or never meant to have one.
fn is_for_other_uses(main: &str, paths: &[String]) -> bool {
    let is_paperwork = |path: &&String| {
        let path = path.to_lowercase();
        ["package.json", "readme", "licen", "change", "history"]
            .iter()
            .any(|it| path.starts_with(it))
    };
    let mut contents = paths.iter().filter(|it| !is_paperwork(it)).peekable();
    contents.peek().is_some() && (main == USUAL_MAIN || contents.all(|it| it.ends_with(".d.ts")))
}

fn plain(path: &str) -> &str {
    path.trim_start_matches("./").trim_matches('/')
}

#[cfg(test)]
mod tests {
    use super::EntryPoints;

    #[test]
    fn only_a_file_that_was_meant_to_be_there_is_missing() {
        #[rustfmt::skip]
        let table = [
            (r#"{"main": "./lib/a"}"#, "lib/a.js", true, ""),
            (r#"{"main": "lib/"}"#, "lib/index.js", true, ""),
            (r#"{"main": "gone.js"}"#, "index.js", true, ""),
            (r#"{"main": "dist/a.js"}"#, "README.md src/a.ts", true, "dist/a.js"),
            (r#"{"main": "index.js"}"#, "LICENSE", true, "index.js"),
            (r#"{"main": "index.js", "bin": "cli.js"}"#, "cli.js", false, ""),
            (r#"{"main": "types"}"#, "types.d.ts", false, ""),
            (r#"{"main": false, "bin": {"a": "./a.js"}}"#, "", false, "a.js"),
            (r#"{"exports": {".": [{"import": "./a.mjs", "types": "./t", "require": "./a.js"}, "./b"]}}"#, "a.js", true, "a.mjs"),
            (r#"{"exports": {"./sub": "./gone.js"}, "main": "gone.js"}"#, "", false, ""),
        ];
        for (manifest, paths, has_main, missing) in table {
            let words = |text: &str| text.split_whitespace().map(String::from).collect::<Vec<_>>();
            let expected = EntryPoints { has_main, missing: words(missing).into_iter().collect() };
            assert_eq!(EntryPoints::of(manifest, &words(paths)), expected, "{manifest}");
        }
    }
}
