//! `.env` and its relatives. A stored snapshot holds them empty, and a run reads them live.

use std::path::Path;

use vocab::Secret;
use worktree::Snapshot;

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
    let files = snapshot.paths().filter(|path| is_dotenv(path.as_path()));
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
    let is_word = value.chars().all(|c| c.is_ascii_lowercase());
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
