//! Tells source files from tests, tooling and secrets. When in doubt, a file is not source.

use std::path::Path;
use std::sync::LazyLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use regex::Regex;

use crate::text::pattern;

static CODE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\.([cm]?[jt]s|[jt]sx|vue|svelte|astro)$"));

/// Matched against a path in lower case.
static NOT_SOURCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x)
          (^|/) \.                                                    # hidden: .env.js, .github
        | (^|/) (__\w+__ | node_modules | ci | cypress | playwright) /
        | ^ ((packages|apps)/[^/]+/)? (scripts | tools | tooling | build | dist) /
        | (^|[/._-]) (tests? | specs? | e2e | fixtures? | mocks? | testing) [/._-]
        | \. (config | conf | setup | cy | test-d | min) \. [^/]*$    # vite.config.ts
        | (^|/) (gulpfile | gruntfile | jakefile | dangerfile | knexfile | webpack | rollup
                 | setuptests | testutils? | testhelpers?) \. [^/]*$
        | \.d \. [cm]?ts $                                            # can silence any type error
        ",
    )
});

/// `userTest.js`, but not `latest.js`.
static CAMEL_CASE_TEST: LazyLock<Regex> = LazyLock::new(|| pattern(r"[a-z0-9](Test|Spec)s?\."));

static TEST_OR_KEY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x)
          ['"] (node:test | bun:test | vitest | @jest/globals | @playwright/test | chai) ['"/]
        | (from \s* | require \( \s*) ['"] (ava | jasmine | mocha | qunit | tap | tape | uvu) ['"]
        | (?m: ^ \s* (describe | it | test) \( \s* ['"`] )
        | import\.meta\.vitest
        | PRIVATE\ KEY-----
        "#,
    )
});

pub(super) fn is_source_path(path: &str) -> bool {
    CODE.is_match(path)
        && !NOT_SOURCE.is_match(&path.to_lowercase())
        && !CAMEL_CASE_TEST.is_match(path)
        // The path is shown and stored, and must come through both unchanged.
        && vocab::plain_line(&vocab::redact(path)) == path
}

pub(super) fn is_source_text(text: &str) -> bool {
    !TEST_OR_KEY.is_match(text)
}

/// A project's `.gitignore` files. They count without git too, and for files that git tracks.
pub(super) struct Ignored<'a>(Vec<(&'a Path, Gitignore)>);

impl<'a> Ignored<'a> {
    pub(super) fn by(files: &[(&'a str, &[u8])]) -> Self {
        let lists = files.iter().filter_map(|&(path, bytes)| {
            let path = Some(Path::new(path)).filter(|path| path.ends_with(".gitignore"))?;
            let mut builder = GitignoreBuilder::new(".");
            for line in String::from_utf8_lossy(bytes).trim_start_matches(super::BOM).lines() {
                // Git, too, passes over a line that is no pattern.
                let _ = builder.add_line(None, line);
            }
            Some((path.parent()?, builder.build().ok()?))
        });
        Self(lists.collect())
    }

    /// Whether any list above `path` names it. One list cannot take back what another ignores.
    pub(super) fn holds(&self, path: &str) -> bool {
        self.0.iter().any(|(folder, list)| {
            Path::new(path).strip_prefix(folder).is_ok_and(|below| {
                let mut folders = below.ancestors().skip(1).filter(|it| it.file_name().is_some());
                list.matched(below, false).is_ignore()
                    || folders.any(|folder| list.matched(folder, true).is_ignore())
            })
        })
    }
}
