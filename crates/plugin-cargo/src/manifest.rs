//! Reads one `Cargo.toml`, and raises its requirements in place. It is pure.

use std::ops::Range;

use semver::{Op, Version, VersionReq};
use toml_edit::{Document, Item};

use crate::error::Error;

pub(crate) const NAME: &str = "Cargo.toml";

/// Each table of dependencies, with whether it is for development only.
const TABLES: [(&str, bool); 5] = [
    ("dependencies", false),
    ("build-dependencies", false),
    ("build_dependencies", false),
    ("dev-dependencies", true),
    ("dev_dependencies", true),
];

#[derive(Debug, Clone)]
pub(crate) struct Manifest {
    /// Its path in the project.
    pub(crate) path: String,
    pub(crate) text: String,
    /// A workspace's own manifest may have no package.
    pub(crate) name: Option<String>,
    pub(crate) rust_version: Option<Inheritable<Version>>,
    pub(crate) dependencies: Vec<Entry>,
    pub(crate) workspace: Option<WorkspaceTable>,
}

#[derive(Debug, Clone)]
pub(crate) struct WorkspaceTable {
    pub(crate) members: Vec<String>,
    pub(crate) exclude: Vec<String>,
    pub(crate) rust_version: Option<Version>,
    pub(crate) dependencies: Vec<(String, Dependency)>,
}

#[derive(Debug, Clone)]
pub(crate) enum Inheritable<T> {
    Own(T),
    FromWorkspace,
}

/// One key in a table of dependencies.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub(crate) key: String,
    pub(crate) is_dev: bool,
    pub(crate) dependency: Inheritable<Dependency>,
}

#[derive(Debug, Clone)]
pub(crate) struct Dependency {
    /// The crate's real name.
    pub(crate) name: String,
    pub(crate) requirement: Option<Requirement>,
    /// Its folder, from that of the manifest that states it.
    pub(crate) path: Option<String>,
}

#[derive(Debug, Clone)]
pub(crate) struct Requirement {
    pub(crate) range: VersionReq,
    /// Where its string stands in the manifest, with the quotes.
    span: Range<usize>,
}

impl Manifest {
    pub(crate) fn parse(path: String, text: String) -> Result<Self, Error> {
        let document = Document::parse(&text).map_err(|error| Error::malformed(&path, error))?;
        let top = document.as_item();
        let dependency = |key: &str, item: &Item| {
            Dependency::read(key, item)
                .map_err(|error| Error::malformed(&path, format_args!("{key}: {error}")))
        };
        let mut dependencies = Vec::new();
        for scope in entries(top.get("target")).map(|(_, it)| it).chain([top]) {
            for (table, is_dev) in TABLES {
                for (key, item) in entries(scope.get(table)) {
                    let dependency = if is_set(item, "workspace") {
                        Inheritable::FromWorkspace
                    } else {
                        Inheritable::Own(dependency(key, item)?)
                    };
                    dependencies.push(Entry { key: key.to_owned(), is_dev, dependency });
                }
            }
        }
        let workspace = |table: &Item| {
            let shared = entries(table.get("dependencies"));
            let shared = shared.map(|(key, item)| Ok((key.to_owned(), dependency(key, item)?)));
            Ok::<_, Error>(WorkspaceTable {
                members: strings(table.get("members")),
                exclude: strings(table.get("exclude")),
                rust_version: table
                    .get("package")
                    .and_then(|it| rust_version(it.get("rust-version")?.as_str()?)),
                dependencies: shared.collect::<Result<_, Error>>()?,
            })
        };
        let workspace = top.get("workspace").map(workspace).transpose()?;
        let field = |key| top.get("package")?.get(key);
        let name = field("name").and_then(Item::as_str).map(str::to_owned);
        let rust_version = field("rust-version").and_then(|item| match item.as_str() {
            Some(text) => rust_version(text).map(Inheritable::Own),
            None => Some(Inheritable::FromWorkspace),
        });
        Ok(Self { path, text, name, rust_version, dependencies, workspace })
    }

    /// Its text with each requirement raised to its version, and every other byte as it was.
    pub(crate) fn raised(&self, mut edits: Vec<(&Requirement, &Version)>) -> String {
        edits.sort_by_key(|(it, _)| it.span.start);
        edits.dedup_by_key(|(it, _)| it.span.start);
        let mut text = self.text.clone();
        for (Requirement { range, span }, to) in edits.into_iter().rev() {
            let to = Version { build: semver::BuildMetadata::EMPTY, ..to.clone() };
            let written = self.text[span.clone()].trim_matches(['"', '\'']);
            let operator = match &range.comparators[..] {
                [one] if one.op == Op::Wildcard && one.minor.is_some() => "~",
                [one] if one.op == Op::Exact && one.minor.is_none() => "",
                [one] if matches!(one.op, Op::Exact | Op::Tilde | Op::Caret) => {
                    written.split(|it: char| it.is_ascii_digit()).next().unwrap_or_default()
                }
                _ => "",
            };
            let start = span.start + (span.len() - written.len()) / 2;
            text.replace_range(start..start + written.len(), &format!("{operator}{to}"));
        }
        text
    }
}

impl Dependency {
    fn read(key: &str, item: &Item) -> Result<Self, semver::Error> {
        let field = |name| item.get(name).and_then(Item::as_str);
        let version = item.get("version").unwrap_or(item);
        let requirement = match version.as_str().zip(version.span()) {
            Some((text, span)) => Some(Requirement { range: text.parse()?, span }),
            None => None,
        };
        let (name, path) =
            (field("package").unwrap_or(key).to_owned(), field("path").map(str::to_owned));
        Ok(Self { name, requirement, path })
    }

    pub(crate) fn admits(&self, version: &Version) -> bool {
        self.requirement.as_ref().is_none_or(|it| it.range.matches(version))
    }
}

/// Reads a version of Rust, which may lack its last numbers. A nightly counts as its release.
pub(crate) fn rust_version(text: &str) -> Option<Version> {
    let mut numbers = text.split('-').next()?.split('.').map(|it| it.trim().parse().ok());
    let mut next = || numbers.next().unwrap_or(Some(0));
    Some(Version::new(next()?, next()?, next()?))
}

fn is_set(item: &Item, flag: &str) -> bool {
    item.get(flag).and_then(Item::as_bool) == Some(true)
}

fn entries(table: Option<&Item>) -> impl Iterator<Item = (&str, &Item)> {
    table.and_then(Item::as_table_like).into_iter().flat_map(toml_edit::TableLike::iter)
}

fn strings(list: Option<&Item>) -> Vec<String> {
    let values = list.and_then(Item::as_array).into_iter().flatten();
    values.filter_map(|it| it.as_str().map(str::to_owned)).collect()
}

#[cfg(test)]
mod tests {
    use super::{Inheritable, Manifest};

    #[test]
    fn raising_a_requirement_keeps_its_operator_and_every_other_byte() {
        let table = [
            ("pad = \"1.0\" # why", "pad = \"1.2.3\" # why"),
            ("pad='= 1.0.0'", "pad='= 1.2.3'"),
            (
                "pad = { features = [\"1.0\"],version = \"~1.0\" }",
                "pad = { features = [\"1.0\"],version = \"~1.2.3\" }",
            ),
            ("pad.version = \"^1.0\"", "pad.version = \"^1.2.3\""),
            ("pad = \"=0\"", "pad = \"1.2.3\""),
            ("pad = \"1.0.*\"", "pad = \"~1.2.3\""),
            ("pad = \">=1.0, <1.1\"", "pad = \"1.2.3\""),
            (
                "[target.'cfg(unix)'.dev-dependencies.p]\r\npackage = \"pad\"\r\nversion = \"=1.0.0\"",
                "[target.'cfg(unix)'.dev-dependencies.p]\r\npackage = \"pad\"\r\nversion = \"=1.2.3\"",
            ),
        ];
        for (before, after) in table {
            let file = |line| format!("\u{feff}# é\r\n[dependencies]\r\n{line}\r\n");
            let manifest = Manifest::parse(String::new(), file(before)).unwrap();
            let Inheritable::Own(pad) = &manifest.dependencies[0].dependency else {
                panic!("{before}")
            };
            assert_eq!(pad.name, "pad");
            let edit = (pad.requirement.as_ref().unwrap(), &"1.2.3+x".parse().unwrap());
            assert_eq!(manifest.raised(vec![edit]), file(after));
        }
    }
}
