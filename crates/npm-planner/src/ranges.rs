//! Builds ranges and inspects their syntax.

use model::{Range, Version};

/// `old` raised to `to` in its own style, or a caret range if it has no simple one.
pub(crate) fn raised(old: &Range, to: &Version) -> Option<Range> {
    let text = old.as_str().trim();
    let (operator, rest) = text.split_at(text.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
    let parts: Vec<&str> = rest.split('.').collect();
    let is_wild = |part: &str| matches!(part, "x" | "X" | "*");
    let text = match (operator.trim(), &parts[..]) {
        _ if rest.contains([' ', '|']) => return bounded(to),
        ("", [_]) => to.major().to_string(),
        ("", [_, minor, ..]) if is_wild(minor) => {
            format!("{}.{}", to.major(), parts[1..].join("."))
        }
        ("", [_, _]) => format!("{}.{}", to.major(), to.minor()),
        ("", [_, _, patch]) if is_wild(patch) => format!("{}.{}.{patch}", to.major(), to.minor()),
        ("" | "=" | "v" | "~" | "~>" | "^", _) => format!("{operator}{to}"),
        _ => return bounded(to),
    };
    text.parse().ok()
}

/// From `version` to the end of its compatible line.
pub(crate) fn bounded(version: &Version) -> Option<Range> {
    format!("^{version}").parse().ok()
}

/// Whether `range` asks for `version` and nothing else.
pub(crate) fn pins(range: &Range, version: &Version) -> bool {
    range.as_str().trim_start_matches('=').parse().is_ok_and(|pinned: Version| pinned == *version)
}

/// The versions at which the spans of `range` start, such as 18.0.0 and 20.5.0 for `^18 || >=20.5`.
pub(crate) fn floors(range: &Range) -> Vec<Version> {
    let words = range.as_str().split(|c: char| !c.is_ascii_digit() && c != '.');
    words
        .filter_map(|word| {
            let mut numbers = word.split('.').filter(|number| !number.is_empty());
            let major = numbers.next()?;
            let (minor, patch) = (numbers.next().unwrap_or("0"), numbers.next().unwrap_or("0"));
            format!("{major}.{minor}.{patch}").parse().ok()
        })
        .filter(|version| range.admits(version))
        .collect()
}

/// A key that is equal within a compatible line, and orders the lines.
pub(crate) fn line(version: &Version) -> [u64; 3] {
    match (version.major(), version.minor()) {
        (0, 0) => [0, 0, version.patch()],
        (0, minor) => [0, minor, 0],
        (major, _) => [major, 0, 0],
    }
}
