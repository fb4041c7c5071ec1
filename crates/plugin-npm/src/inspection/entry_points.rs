//! Whether a package has the files that its manifest declares. It is pure.

use std::collections::BTreeSet;

use npm_source::Loader;
use serde_json::Value;

/// What Node tries after `main`.
const ENDINGS: [&str; 6] = ["", ".js", ".json", ".node", "/index.js", "/index.json"];
const CONDITIONS: [&str; 5] = [".", "node", "import", "require", "default"];
/// What `npm init` writes, whatever the package holds.
const USUAL_MAIN: &str = "index.js";

pub(super) struct EntryPoints {
    /// The ways in which it is meant to be loaded by its name alone.
    pub(super) loaders: Vec<Loader>,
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
        let entry = |condition| target(&manifest["exports"], condition);
        let loaders = match (entry("require"), entry("import")) {
            (Some(required), Some(imported)) if required != imported => {
                vec![Loader::Require, Loader::Import]
            }
            _ => Vec::from_iter(has_main.then_some(Loader::Either)),
        };
        Self { loaders, missing: missing.collect() }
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

/// The one of those that Node takes under `condition`.
fn target<'a>(exports: &'a Value, condition: &str) -> Option<&'a str> {
    match exports {
        Value::Array(choices) => target(choices.first()?, condition),
        Value::Object(_) => [".", "node", condition, "default"]
            .iter()
            .find_map(|it| target(&exports[it], condition)),
        _ => exports.as_str(),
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
            (r#"{"main": "./lib/a"}"#, "lib/a.js", 1, ""),
            (r#"{"main": "lib/"}"#, "lib/index.js", 1, ""),
            (r#"{"main": "gone.js"}"#, "index.js", 1, ""),
            (r#"{"main": "dist/a.js"}"#, "README.md src/a.ts", 1, "dist/a.js"),
            (r#"{"main": "index.js"}"#, "LICENSE", 1, "index.js"),
            (r#"{"main": "index.js", "bin": "cli.js"}"#, "cli.js", 0, ""),
            (r#"{"main": "types"}"#, "types.d.ts", 0, ""),
            (r#"{"main": false, "bin": {"a": "./a.js"}}"#, "", 0, "a.js"),
            (r#"{"exports": {".": [{"import": "./a.mjs", "types": "./t", "require": "./a.js"}, "./b"]}}"#, "a.js", 2, "a.mjs"),
            (r#"{"exports": {"./sub": "./gone.js"}, "main": "gone.js"}"#, "", 0, ""),
        ];
        for (manifest, paths, ways, missing) in table {
            let words = |text: &str| text.split_whitespace().map(String::from).collect::<Vec<_>>();
            let found = EntryPoints::of(manifest, &words(paths));
            let found = (found.loaders.len(), Vec::from_iter(found.missing));
            assert_eq!(found, (ways, words(missing)), "{manifest}");
        }
    }
}
