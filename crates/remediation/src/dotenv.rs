//! `.env` and its relatives. A stored snapshot holds them empty, and a run reads them live.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use vocab::Secret;
use worktree::{RelativePath, Snapshot};

const EXAMPLES: [&str; 10] = [
    ".env.example",
    ".env.sample",
    ".env.template",
    ".env.dist",
    ".env.local.example",
    ".env-example",
    ".example.env",
    "env.example",
    "example.env",
    "sample.env",
];

/// In each folder of `inputs` that has no `.env`, the example of one.
pub(crate) fn examples(snapshot: &Snapshot, inputs: &[RelativePath]) -> Vec<PathBuf> {
    let folders: BTreeSet<_> = inputs.iter().filter_map(|it| it.as_path().parent()).collect();
    let example = |folder: &Path| {
        // A link counts as a `.env`, so that nothing is written through it.
        let is_lacking = !snapshot.list(folder).iter().any(|name| *name == ".env");
        let mut paths = EXAMPLES.iter().map(|name| folder.join(name));
        paths.find(|path| is_lacking && snapshot.read(path).is_some())
    };
    folders.into_iter().filter_map(example).collect()
}

/// Whether `path` is `.env`, `.env.local`, `prod.env`, `.envrc` or the like, in any folder.
pub(crate) fn is_dotenv(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let has_stem = |stem| {
        name.strip_prefix(stem)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-', '_', '~']))
    };
    [".env", ".envrc", ".dev.vars"].into_iter().any(has_stem)
        || path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("env"))
}

/// The values in those files that a log must not show.
pub(crate) fn secrets(snapshot: &Snapshot) -> Vec<Secret> {
    // An example is meant to be seen, and masking its hosts would hide why a check failed.
    let is_example = |path: &Path| EXAMPLES.iter().any(|name| path.ends_with(name));
    let files = snapshot.paths().filter(|it| is_dotenv(it.as_path()) && !is_example(it.as_path()));
    let texts = files.filter_map(|path| snapshot.read(path)).map(String::from_utf8_lossy);
    texts
        .flat_map(|text| text.lines().filter_map(secret_in).map(Secret::new).collect::<Vec<_>>())
        .collect()
}

/// Masking a short value or a plain word, such as `production`, would only garble a log.
fn secret_in(line: &str) -> Option<&str> {
    const SHORTEST: usize = 8;
    const SIGNS: [&str; 5] = ["auth", "key", "pass", "secret", "token"];
    // A line without a name goes on with a value of many lines, such as a private key.
    let named = line.split_once('=').filter(|(_, value)| !value.trim_matches('=').is_empty());
    let (name, value) =
        named.or_else(|| (!line.contains([' ', '#', '_'])).then_some(("", line)))?;
    let value = value.trim();
    let quoted =
        ['"', '\'', '`'].into_iter().find_map(|it| value.strip_prefix(it)?.split(it).next());
    let value = quoted.or_else(|| value.split(" #").next())?.trim();
    let is_word = value.chars().all(|c| c.is_ascii_lowercase()) || value == "127.0.0.1";
    let is_named_secret = SIGNS.iter().any(|sign| name.to_ascii_lowercase().contains(sign));
    (value.len() >= SHORTEST && (is_named_secret || !is_word)).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::secret_in;

    #[test]
    fn a_value_is_masked_unless_it_is_short_or_a_plain_word() {
        for (line, secret) in [
            ("export A='b c#d e f' # why", Some("b c#d e f")),
            ("URL=redis://a:b@c/?d=e # why", Some("redis://a:b@c/?d=e")),
            ("DB_PASSWORD=swordfish", Some("swordfish")),
            ("TWFkZSB1cCBrZXk==", Some("TWFkZSB1cCBrZXk==")),
            ("NODE_ENV=production", None),
            ("API_TOKEN=", None),
            ("PORT=3000", None),
            ("# a remark", None),
        ] {
            assert_eq!(secret_in(line), secret, "{line}");
        }
    }
}
