//! The fields of a new `yarn.lock` entry.

use model::PackageId;
use npm_graph::Format;

use super::blocks::{Block, literal, quoted};
use crate::Manifest;
use crate::lock::document::{Fields, Mapping, Value};
use crate::lock::published::{self, mapping_of, present, registry_in};

/// The first Berry lockfile whose dependencies spell out `npm:`.
const EXPLICIT_PROTOCOL: u32 = 7;

/// The indented lines for `package`, in the manner of `sibling`, another release of it.
pub(super) fn of(
    format: Format,
    package: &PackageId,
    release: &Manifest,
    sibling: Option<&Block>,
) -> String {
    let lines = match format {
        Format::YarnBerry(version) => berry(version, package, release, sibling),
        _ => classic(package, release),
    };
    lines.iter().flat_map(|line| ["  ", line, "\n"]).collect()
}

fn classic(package: &PackageId, release: &Manifest) -> Vec<String> {
    let hash = release.dist.shasum.as_ref().map(|shasum| format!("#{shasum}")).unwrap_or_default();
    let mut lines = vec![
        format!("version {}", quoted(&package.version.to_string())),
        format!("resolved {}", quoted(&format!("{}{hash}", release.dist.tarball))),
    ];
    lines.extend(published::integrity(release).map(|hash| format!("integrity {}", quoted(&hash))));
    for (section, pairs) in published::sections(release) {
        if !pairs.is_empty() && section != "peerDependencies" {
            lines.push(format!("{section}:"));
            lines.extend(
                pairs.iter().map(|(name, spec)| format!("  {} {}", quoted(name), quoted(spec))),
            );
        }
    }
    lines
}

/// Berry prints these again in its own style, and adds the checksum of the archive that it makes.
fn berry(
    version: u32,
    package: &PackageId,
    release: &Manifest,
    sibling: Option<&Block>,
) -> Vec<String> {
    let mut resolution = format!("{}@npm:{}", package.name, package.version);
    if registry_in(&release.dist.tarball, package).is_none()
        || sibling.is_some_and(|sibling| sibling.body.contains("__archiveUrl="))
    {
        resolution.push_str("::__archiveUrl=");
        resolution.extend(url::form_urlencoded::byte_serialize(release.dist.tarball.as_bytes()));
    }

    // Berry gives `node-gyp` to a package whose scripts call it.
    let is_native = sibling.is_some_and(|sibling| {
        sibling
            .body
            .lines()
            .any(|line| line.starts_with("    node-gyp:") && line.contains("latest"))
    });
    let implied = is_native.then_some(("node-gyp", "latest"));
    let declared = published::installed(release).into_iter().map(|(name, spec)| (&**name, &**spec));
    let mut fields = Mapping::new();
    for (name, spec) in implied.into_iter().chain(declared) {
        let is_explicit = version >= EXPLICIT_PROTOCOL && !spec.contains([':', '/']);
        let protocol = if is_explicit { "npm:" } else { "" };
        let spec = if spec.is_empty() { "*" } else { spec };
        fields.put_at(&["dependencies", name], format!("{protocol}{spec}"));
    }
    for name in release.optional_dependencies.keys() {
        fields.put_at(&["dependenciesMeta", name, "optional"], true);
    }
    let conditions: Vec<_> = [("os", &release.os), ("cpu", &release.cpu), ("libc", &release.libc)]
        .into_iter()
        .filter_map(|(key, words)| condition(key, words))
        .collect();
    let others = [
        ("version", Some(package.version.to_string().into())),
        ("resolution", Some(resolution.into())),
        ("peerDependencies", mapping_of(&release.peer_dependencies)),
        ("peerDependenciesMeta", published::peer_meta(release)),
        ("bin", published::bins(release)),
        ("conditions", (!conditions.is_empty()).then(|| conditions.join(" & ").into())),
        ("languageName", Some("node".into())),
        ("linkType", Some("hard".into())),
    ];
    fields.extend(present(others));
    lines(&fields)
}

/// Berry's expression for a list such as `os`, in which `!` excludes.
fn condition(key: &str, words: &[String]) -> Option<String> {
    let terms = words.iter().map(|word| match word.strip_prefix('!') {
        Some(excluded) => format!("!{key}={excluded}"),
        None => format!("{key}={word}"),
    });
    match terms.collect::<Vec<_>>().as_slice() {
        [] => None,
        [term] => Some(term.clone()),
        terms => Some(format!("({})", terms.join(" | "))),
    }
}

fn lines(fields: &Mapping) -> Vec<String> {
    let line = |(key, value): (&Value, &Value)| {
        let key = literal(key.as_str().unwrap_or_default());
        match value {
            Value::Mapping(below) if !below.is_empty() => {
                let below = lines(below).into_iter().map(|line| format!("  {line}"));
                std::iter::once(format!("{key}:")).chain(below).collect()
            }
            Value::String(text) => vec![format!("{key}: {}", literal(text))],
            Value::Bool(flag) => vec![format!("{key}: {flag}")],
            _ => Vec::new(),
        }
    };
    fields.iter().flat_map(line).collect()
}
