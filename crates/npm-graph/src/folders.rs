//! The ranges that a `file:` folder asks for, which pnpm's lockfile does not record.

use crate::files::{Files, follow};
use crate::{Graph, NodeId, Spec, manifest};

/// Fills them in from each folder's manifest, where that is in the project and can be read.
pub(crate) fn fill_specs(files: &dyn Files, graph: &mut Graph) {
    for (id, node) in &mut graph.nodes {
        let NodeId::Foreign { source, .. } = id else { continue };
        let folder = source.strip_prefix("file:").map(|path| follow("", path));
        let Some(folder) = folder.filter(|it| !it.starts_with("..")) else { continue };
        let Ok(Some(own)) = manifest::read(files, &folder) else { continue };
        let declared = manifest::dependencies(&own);
        for edge in node.edges.iter_mut().filter(|edge| edge.spec.is_none()) {
            let found = declared.iter().find(|it| it.name == edge.name.as_str());
            edge.spec = found.map(|it| Spec::parse(it.spec));
        }
    }
}
