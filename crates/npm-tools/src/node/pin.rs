//! The Node and the npm that a project says it is used with.

use std::path::Path;

use model::{Range, Version};
use serde_json::Value;

use crate::files::text_or_empty;

const LTS_NAMES: [(&str, &str); 8] = [
    ("dubnium", "10"),
    ("erbium", "12"),
    ("fermium", "14"),
    ("gallium", "16"),
    ("hydrogen", "18"),
    ("iron", "20"),
    ("jod", "22"),
    ("krypton", "24"),
];
/// Stands for the last release of a line, whichever that is.
const LATEST: u64 = 99;

/// The versions of Node that a project asks for.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Pin {
    /// The versions.
    pub range: Range,
    /// The file that asks.
    pub source: &'static str,
}

impl Pin {
    /// The nearest version file in `folders`, else Volta's or `engines` in the first one's manifest.
    pub(super) fn find(folders: &[&Path]) -> Option<Self> {
        let pin = |source, text: &str| Some(Self { range: range(text)?, source });
        let in_file = |folder: &&Path| {
            [".nvmrc", ".node-version", ".tool-versions"].into_iter().find_map(|name| {
                let text = text_or_empty(&folder.join(name));
                let mut lines =
                    text.lines().filter_map(|line| line.split('#').next()).map(str::trim);
                let version = lines.find_map(|line| match (name, line.split_once([' ', '\t'])) {
                    (".tool-versions", Some(("nodejs" | "node", it))) => {
                        it.split_whitespace().next()
                    }
                    (".tool-versions", _) => None,
                    _ => Some(line).filter(|line| !line.is_empty()),
                });
                pin(name, version?)
            })
        };
        let manifest = manifest(folders.first()?);
        let in_field = |field: &str| pin("package.json", manifest[field]["node"].as_str()?);
        folders
            .iter()
            .find_map(in_file)
            .or_else(|| in_field("volta"))
            .or_else(|| in_field("engines"))
    }

    /// The newest version that it admits, unless it is open-ended.
    pub(super) fn ceiling(&self) -> Option<Version> {
        let admitted = |text: String| text.parse().ok().filter(|it| self.range.admits(it));
        let lines = (0..=LATEST)
            .rev()
            .flat_map(|major| (0..=LATEST).rev().map(move |minor| (major, minor)));
        let mut newest =
            lines.filter_map(|(major, minor)| admitted(format!("{major}.{minor}.{LATEST}")));
        let ceiling = admitted(self.range.as_str().to_owned()).or_else(|| newest.next());
        ceiling.filter(|it: &Version| it.major() < LATEST)
    }
}

/// An alias that follows the newest release, such as `lts/*`, pins nothing.
fn range(text: &str) -> Option<Range> {
    let text = text.trim().to_ascii_lowercase();
    let lts = LTS_NAMES.iter().find(|(name, _)| text.strip_prefix("lts/") == Some(name));
    let text = lts.map_or(text.trim_start_matches('v'), |(_, major)| major);
    text.contains(|it: char| it.is_ascii_digit()).then(|| text.parse().ok())?
}

fn manifest(folder: &Path) -> Value {
    serde_json::from_str(&text_or_empty(&folder.join("package.json"))).unwrap_or_default()
}

/// Whether the npm that the project names, or else the one that comes with its Node, is before 8.3.
pub(super) fn predates_overrides(root: &Path, pin: Option<&Pin>) -> bool {
    let manifest = manifest(root);
    let named = manifest["packageManager"].as_str().and_then(|it| it.strip_prefix("npm@"));
    let named = named.and_then(|it| it.split('+').next());
    let named = named.or(manifest["volta"]["npm"].as_str()).or(manifest["engines"]["npm"].as_str());
    match (named.and_then(range), range(">=8.3")) {
        (Some(named), Some(reading)) => !named.intersects(&reading),
        // Node 16.14 was the first to come with it.
        _ => pin.and_then(Pin::ceiling).is_some_and(|it| (it.major(), it.minor()) < (16, 14)),
    }
}

#[cfg(test)]
mod tests {
    use super::{Pin, predates_overrides};

    #[test]
    fn each_file_gives_its_newest_node_and_whether_npm_is_old() {
        for (file, text, ceiling, is_old) in [
            (".nvmrc", "\u{feff}v18.17.1\r\n", Some("18.17.1"), false),
            (".nvmrc", "# ours\nlts/Fermium", Some("14.99.99"), true),
            (".nvmrc", "lts/*", None, false),
            (".node-version", "16.13", Some("16.13.99"), true),
            (".tool-versions", "ruby 3.2.0\nnodejs 20.1.0 18.0.0", Some("20.1.0"), false),
            ("package.json", r#"{"volta":{"node":"14.2.0","npm":"9.0.0"}}"#, Some("14.2.0"), false),
            ("package.json", r#"{"engines":{"node":">=12"}}"#, None, false),
            (
                "package.json",
                r#"{"engines":{"node":"^16 || ^18","npm":"6.x.x"}}"#,
                Some("18.99.99"),
                true,
            ),
        ] {
            let folder = tempfile::tempdir().unwrap();
            fs_err::write(folder.path().join(file), text).unwrap();
            let pin = Pin::find(&[folder.path()]);
            let found = pin.as_ref().and_then(Pin::ceiling).map(|it| it.to_string());
            assert_eq!(found.as_deref(), ceiling, "{text}");
            assert_eq!(predates_overrides(folder.path(), pin.as_ref()), is_old, "{text}");
        }
    }
}
