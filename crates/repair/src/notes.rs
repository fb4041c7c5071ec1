//! What a package's new release says about itself: its changelog and its type declarations.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use model::{Move, Version};
use regex::Regex;

use crate::text::{clipped, pattern};

const MOST_PROSE_BYTES: usize = 10 << 10;
const MOST_TYPE_BYTES: usize = 12 << 10;
const MOST_TYPE_FILES: usize = 3;

static CHANGELOG: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)^(change(s|log)|history|release[_-]?(s|notes))(\.(md|markdown|txt))?$")
});
static GUIDE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^(migrati(on|ng)|upgrad(e|ing)|readme)(\.(md|markdown))?$"));
/// A path becomes a heading, outside any fence, so it must be short and plain.
static TYPES: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)^[\w./@-]{1,120}\.d\.[cm]?ts$"));
/// A line that opens a release's section, such as `## [2.0.0] - 2020-01-02` or `2.0 / 2020-01-02`.
static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?m)^(?:#+ *)?(?:\*\*|\[|[Vv]ersion )?v?(\d+)\.(\d+)(?:\.(\d+))?\b")
});

/// Part of a file that a package publishes. It is untrusted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Note {
    pub(crate) title: String,
    pub(crate) text: String,
}

impl Note {
    /// Whether [`Self::about`] has any use for the file at `path` in a package.
    pub fn may_use(path: &str) -> bool {
        CHANGELOG.is_match(path)
            || GUIDE.is_match(path)
            || (TYPES.is_match(path) && !path.contains("node_modules/"))
    }

    /// Whether `path` in a package is its changelog.
    pub fn is_changelog(path: &str) -> bool {
        CHANGELOG.is_match(path)
    }

    /// What the changelog among `files` says of the releases that `upgrade` takes in.
    pub fn changes(upgrade: &Move, files: &BTreeMap<String, String>) -> String {
        let changelog = files.iter().find(|(path, _)| Self::is_changelog(path));
        changelog.map(|(_, text)| changes(upgrade, text)).unwrap_or_default()
    }

    /// What bears on `upgrade` among the `files` of its new release, by path.
    ///
    /// That is the changelog between both versions, or else a guide, and the topmost declarations.
    pub fn about(upgrade: &Move, files: &BTreeMap<String, String>) -> Vec<Self> {
        let named = |kind: &'static Regex| files.iter().filter(|(path, _)| kind.is_match(path));
        let note = |path: &str, text: &str, room| Self {
            title: format!("{path} of {}@{}", upgrade.package, upgrade.to),
            text: clipped(text.replace("\r\n", "\n").trim(), room),
        };

        let changes = named(&CHANGELOG).map(|(path, text)| (path, changes(upgrade, text)));
        let guides = named(&GUIDE).map(|(path, text)| (path, text.clone()));
        let mut prose: Vec<_> =
            changes.chain(guides).filter(|(_, text)| !text.is_empty()).collect();
        prose.sort_by_key(|(path, _)| path.to_lowercase().starts_with("readme"));
        let prose = prose.first().map(|(path, text)| note(path, text, MOST_PROSE_BYTES));

        let mut types: Vec<_> = named(&TYPES).collect();
        types.sort_by_key(|(path, _)| (path.matches('/').count(), !path.ends_with("index.d.ts")));
        types.truncate(MOST_TYPE_FILES);
        let room = MOST_TYPE_BYTES / types.len().max(1);
        prose.into_iter().chain(types.iter().map(|(path, text)| note(path, text, room))).collect()
    }
}

/// The sections of the releases that `upgrade` takes in. Those that break come first.
fn changes(upgrade: &Move, changelog: &str) -> String {
    let headings: Vec<(usize, Version)> = (HEADING.captures_iter(changelog))
        .filter_map(|found| {
            let patch = found.get(3).map_or("0", |patch| patch.as_str());
            let version = format!("{}.{}.{patch}", &found[1], &found[2]).parse().ok()?;
            Some((found.get_match().start(), version))
        })
        .collect();
    let ends = headings.iter().skip(1).map(|(start, _)| *start).chain([changelog.len()]);
    let mut sections: Vec<_> = (headings.iter().zip(ends))
        .filter(|((_, version), _)| upgrade.from < *version && *version <= upgrade.to)
        .map(|((start, version), end)| (version, changelog[*start..end].trim()))
        .collect();
    let opens_a_line = |it: &Version| it.patch() == 0 && (it.minor() == 0 || it.major() == 0);
    sections.sort_by_key(|(version, _)| (!opens_a_line(version), *version));
    sections.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join("\n\n")
}
