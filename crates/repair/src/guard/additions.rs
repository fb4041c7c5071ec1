//! What an edit may not bring into a file.
//!
//! These are patterns over text. They stop a model that takes a short cut or follows a plain
//! injection, and not code that is written to get past them: that is what review is for.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::reach;
use crate::text::pattern;

pub(super) const CREDENTIAL: &str = "holds a credential, or the mask of one";

const RULES: [(&str, &str); 5] = [
    (
        "adds a type suppression",
        r"(?x) (?i: @ts-(ignore|nocheck|expect-error)) | @noflow | \$Flow(FixMe|ExpectedError)
        | \b as \s+ (any|never|unknown) \b | [:<|,=] \s* any \s* [\[,;)>=|}{\n] | \{ \s* (any|\*) \s* \}
        | \b declare \s+ (module|global) \b",
    ),
    (
        "adds a lint or coverage suppression",
        r"(?x) (es|ox|ts)lint[-:]disable | /\* \s* (eslint|jshint|globals?) \s | NOSONAR | nosemgrep
        | (biome|deno-lint|prettier|svelte)-ignore | (istanbul|jshint|[cv]8) \s+ ignore
        | node:coverage",
    ),
    (
        "adds code that is built at run time",
        r#"(?x) \b (eval|Function) \s* \( | \b (require|import) \s* \( \s* ([^'"\s] | ['"][^'"]*['"] \s* \+)
        | ['"`] data: \w+/"#,
    ),
    ("adds a character that cannot be seen", r"[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\u{3164}&&[^\n\t]]"),
    (CREDENTIAL, r"\[redacted\]"),
];

static COMPILED: LazyLock<[(&str, Regex); RULES.len()]> =
    LazyLock::new(|| RULES.map(|(what, source)| (what, pattern(source))));

/// Comments that turn a checker on.
static OPT_IN: LazyLock<Regex> = LazyLock::new(|| pattern(r"@ts-check|@flow\b"));

/// What the change from `before` to `after` does that no repair may.
pub(super) fn forbidden(before: &str, after: &str) -> Option<&'static str> {
    let broken = COMPILED.iter().find(|(_, rule)| gains(rule, before, after));
    let opts_out = || gains(&OPT_IN, after, before).then_some("turns a type check off");
    broken.map(|(what, _)| *what).or_else(|| reach::widened(before, after)).or_else(opts_out)
}

/// Whether any one text that `rule` matches stands more often in `after` than in `before`.
fn gains(rule: &Regex, before: &str, after: &str) -> bool {
    let [before, after] = [before, after].map(|text| rule.find_iter(text).map(|it| it.as_str()));
    has_more(before, after)
}

/// Whether any one item stands more often in `after` than in `before`.
pub(super) fn has_more<T: Ord, I: IntoIterator<Item = T>>(before: I, after: I) -> bool {
    let mut balance = BTreeMap::<T, isize>::new();
    for (items, weight) in [(before, -1), (after, 1)] {
        for item in items {
            *balance.entry(item).or_default() += weight;
        }
    }
    balance.into_values().any(isize::is_positive)
}
