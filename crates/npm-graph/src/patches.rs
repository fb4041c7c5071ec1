//! The patches that patch-package applies after an install.

use std::collections::BTreeSet;

use crate::files::{self, Files};
use crate::{Graph, ReadError};

/// Marks each release that a file in `patches/` was made for.
pub(crate) fn mark(files: &dyn Files, graph: &mut Graph) -> Result<(), ReadError> {
    let names = files::list(files, "patches")?.files;
    let patched: BTreeSet<_> = names.iter().filter_map(|name| patched_by(name)).collect();
    if patched.is_empty() {
        return Ok(());
    }
    // patch-package applies a patch to whatever version is installed, and only warns of the
    // mismatch. So a patch for a version that is no longer locked marks every other.
    let locked: BTreeSet<_> =
        graph.packages().iter().map(|it| (it.name.to_string(), it.version.to_string())).collect();
    let stale: BTreeSet<_> = patched.difference(&locked).map(|(name, _)| name.as_str()).collect();
    for (id, node) in &mut graph.nodes {
        node.patched |= id.package().is_some_and(|package| {
            stale.contains(package.name.as_str())
                || patched.contains(&(package.name.to_string(), package.version.to_string()))
        });
    }
    Ok(())
}

/// The name and version in a file name such as `parent++@scope+name+1.2.3+001+why.dev.patch`.
fn patched_by(file: &str) -> Option<(String, String)> {
    let stem = file.strip_suffix(".patch")?;
    let stem = stem.strip_suffix(".dev").unwrap_or(stem);
    let mut parts = stem.rsplit("++").next()?.split('+');
    let name = match parts.next()? {
        scope if scope.starts_with('@') => format!("{scope}/{}", parts.next()?),
        name => name.to_owned(),
    };
    Some((name, parts.next()?.to_owned()))
}
