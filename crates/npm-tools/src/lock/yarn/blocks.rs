//! A `yarn.lock` as blocks of text, so that entries which stay keep every byte.

use std::collections::BTreeMap;

use model::PackageId;
use npm_graph::{Format, Spec};

/// YAML's limit on a key that no `?` introduces.
const MAX_PLAIN_KEY: usize = 1024;

/// One entry.
#[derive(Debug, Clone)]
pub(super) struct Block {
    pub(super) requests: Vec<String>,
    /// Its indented lines.
    pub(super) body: String,
}

pub(super) struct Lockfile {
    preamble: String,
    pub(super) blocks: Vec<Block>,
}

impl Lockfile {
    pub(super) fn parse(text: &str) -> Self {
        let mut lock = Self { preamble: String::new(), blocks: Vec::new() };
        for line in text.split_inclusive('\n') {
            let is_filler = line.trim().is_empty() || line.starts_with('#') || line == ":\n";
            match lock.blocks.last_mut() {
                None if is_filler => lock.preamble.push_str(line),
                _ if is_filler => {}
                Some(block) if line.starts_with([' ', '\t']) => block.body.push_str(line),
                _ => {
                    let header = line.trim_start_matches("? ").trim_end().trim_end_matches(':');
                    let requests = header.split(',').map(|it| it.trim().trim_matches('"').into());
                    lock.blocks.push(Block { requests: requests.collect(), body: String::new() });
                }
            }
        }
        lock
    }

    /// The version of each request.
    pub(super) fn versions(&self) -> BTreeMap<String, Option<String>> {
        let of = |block: &Block| block.field("version").map(str::to_owned);
        let blocks = self.blocks.iter();
        blocks
            .flat_map(|block| block.requests.iter().map(move |it| (it.clone(), of(block))))
            .collect()
    }

    /// The text, in Yarn's order, without the blocks that nothing requests.
    pub(super) fn print(mut self, format: Format) -> String {
        self.blocks.retain(|block| !block.requests.is_empty());
        self.blocks.iter_mut().for_each(|block| block.requests.sort());
        self.blocks
            .sort_by_cached_key(|it| (it.requests[0] != "__metadata", it.requests[0].clone()));
        let blocks = self.blocks.iter().map(|block| {
            let header = if format == Format::YarnClassic {
                block.requests.iter().map(|request| quoted(request)).collect::<Vec<_>>().join(", ")
            } else {
                match block.requests.join(", ") {
                    key if key == "__metadata" => key,
                    key if key.len() + 2 > MAX_PLAIN_KEY => format!("? \"{key}\"\n"),
                    key => format!("\"{key}\""),
                }
            };
            format!("{header}:\n{}", block.body)
        });
        format!("{}{}", self.preamble, blocks.collect::<Vec<_>>().join("\n"))
    }
}

impl Block {
    pub(super) fn field(&self, key: &str) -> Option<&str> {
        self.body.lines().find_map(|line| {
            let value = line.strip_prefix("  ")?.strip_prefix(key)?.strip_prefix([':', ' '])?;
            Some(value.trim().trim_matches('"'))
        })
    }

    /// The registry release that it locks.
    pub(super) fn package(&self) -> Option<PackageId> {
        let (name, spec) = match self.field("resolution") {
            Some(resolution) => {
                split_request(resolution).filter(|(_, it)| it.starts_with("npm:"))?
            }
            None => split_request(self.requests.first()?)?,
        };
        let name = match Spec::parse(spec.split("::").next()?) {
            Spec::Alias(real, _) => real,
            Spec::Other(source) if source.contains([':', '/']) => return None,
            _ => name.parse().ok()?,
        };
        Some(PackageId { name, version: self.field("version")?.parse().ok()? })
    }

    /// The release that it locks with one of Berry's own patches.
    pub(super) fn built_in_patch(&self) -> Option<PackageId> {
        let resolution = self.field("resolution").filter(|it| it.contains("builtin<compat/"))?;
        format!("{}@{}", split_request(resolution)?.0, self.field("version")?).parse().ok()
    }
}

/// The name and the spec in `name@spec`.
pub(super) fn split_request(request: &str) -> Option<(&str, &str)> {
    let at = request.get(1..)?.find('@')? + 1;
    Some((&request[..at], &request[at + 1..]))
}

/// `text` as a JSON string, which both dialects read.
pub(super) fn literal(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// `text`, in quotes where Yarn 1 would write them.
pub(super) fn quoted(text: &str) -> String {
    let is_bare = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && !text.starts_with("true")
        && !text.starts_with("false")
        && !text.contains(|c: char| c.is_whitespace() || c.is_control() || ":\\\",[]".contains(c));
    if is_bare { text.to_owned() } else { literal(text) }
}
