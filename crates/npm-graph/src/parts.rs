//! A pnpm workspace with `sharedWorkspaceLockfile` off, in which each member has its own lockfile.
//!
//! It is still one project: the root's settings, catalogs and overrides hold for every member.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::builder::Builder;
use crate::files::{self, Files, follow, join};
use crate::members::{self, Manifests};
use crate::readers::Lockfile;
use crate::{Drift, Graph, Manager, Node, NodeId, Project, ReadError, Survey, manifest, patches};

pub(crate) const LOCKFILE: &str = "pnpm-lock.yaml";

/// One of the several lockfiles of a project.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Part {
    /// The workspace that it locks.
    pub folder: Arc<str>,
    /// The lockfile's path from the project's root.
    pub lockfile: String,
    /// The project, with this workspace alone and only what this lockfile holds.
    pub project: Project,
}

impl Part {
    /// What this lockfile must hold if the whole project is to lock `whole`.
    pub fn share_of(&self, whole: &Graph) -> Graph {
        let own = NodeId::Workspace(self.folder.clone());
        let (mut share, mut pending) = (Graph::default(), vec![&own]);
        while let Some(id) = pending.pop() {
            let Some(node) = whole.nodes.get(id).filter(|_| !share.nodes.contains_key(id)) else {
                continue;
            };
            if matches!(id, NodeId::Workspace(_)) && *id != own {
                share.nodes.insert(id.clone(), Node::default());
            } else {
                share.nodes.insert(id.clone(), node.clone());
                pending.extend(node.edges.iter().filter_map(|edge| edge.target.as_ref()));
            }
        }
        share
    }
}

/// Each lockfile of `project`, which was read from `files`. There are none if it has only one.
pub fn parts(files: &dyn Files, project: &Project) -> Result<Vec<Part>, ReadError> {
    if project.manager() != Manager::Pnpm || project.workspaces.len() < 2 {
        return Ok(Vec::new());
    }
    let mut folders = members::separate_members(files)?;
    if !folders.is_empty() && members::has_own_lockfile(files, "")? {
        folders.insert(0, "".into());
    }
    let read = |folder: Arc<str>| {
        let project = read_one(files, &folder, project)?.project;
        Ok(Part { lockfile: join(&folder, LOCKFILE), folder, project })
    };
    folders.into_iter().map(read).collect()
}

/// A lockfile that holds nothing, for a root that has none since it has no manifest.
pub(crate) fn empty_root_lockfile(files: &dyn Files) -> Result<Option<String>, ReadError> {
    let Some(folder) = members::separate_members(files)?.into_iter().next() else {
        return Ok(None);
    };
    let text = files::read_text(files, &join(&folder, LOCKFILE))?.unwrap_or_default();
    let version = text.lines().rfind(|line| line.starts_with("lockfileVersion:"));
    Ok(Some(format!("{}\n", version.unwrap_or("lockfileVersion: '9.0'"))))
}

/// Adds the lockfiles of the `members` to what the root's says.
pub(crate) fn add_members(
    files: &dyn Files,
    members: &[Arc<str>],
    whole: &mut Survey,
) -> Result<(), ReadError> {
    for folder in members {
        let summary = manifest::read(files, folder)?.as_ref().map(manifest::summary);
        whole.project.workspaces.insert(folder.clone(), summary.unwrap_or_default());
    }
    // The root's lockfile knows the members only as links.
    let mut graphs = vec![placed(std::mem::take(&mut whole.project.graph), "", &whole.project)];
    for folder in members {
        let Survey { project, gaps, sealed, .. } = read_one(files, folder, &whole.project)?;
        whole.gaps.extend(gaps);
        whole.sealed.extend(sealed);
        graphs.push(project.graph);
    }
    whole.sealed.sort();
    whole.sealed.dedup();
    whole.project.graph = merged(graphs.into_iter().flat_map(|graph| graph.nodes));
    patches::mark(files, &mut whole.project.graph)
}

/// The lockfile in `folder`, with every workspace named by its path from the root of `whole`.
fn read_one(files: &dyn Files, folder: &Arc<str>, whole: &Project) -> Result<Survey, ReadError> {
    let path = join(folder, LOCKFILE);
    let text = files::read_text(files, &path)?.unwrap_or_default();
    let named = |mut error| {
        if let ReadError::Malformed { file, .. } | ReadError::MergeConflict { file, .. } =
            &mut error
        {
            file.clone_from(&path);
        }
        error
    };
    let lockfile = Lockfile::parse(LOCKFILE, Manager::Pnpm, &text).map_err(named)?;
    let manifests = Manifests::of_separate_member(files, folder)?;
    let mut builder = Builder::default();
    builder.workspace("", 0);
    lockfile.read(&manifests, &whole.overrides, &mut builder).map_err(named)?;
    let sealed = std::mem::take(&mut builder.sealed).into_iter().collect();
    let (graph, mut gaps) = builder.finish(true);
    for gap in &mut gaps {
        if let Drift::Unlocked { dependent: manifest, .. }
        | Drift::Changed { manifest, .. }
        | Drift::Undeclared { manifest, .. } = gap
            && *manifest == manifest::path_in("")
        {
            *manifest = manifest::path_in(folder);
        }
    }
    let own = whole.workspaces.get(folder).cloned().unwrap_or_default();
    let project = Project {
        lockfile: LOCKFILE,
        format: lockfile.format,
        pinned_manager: whole.pinned_manager.clone(),
        workspaces: [(folder.clone(), own)].into(),
        overrides: whole.overrides.clone(),
        graph: placed(graph, folder, whole),
    };
    Ok(Survey { project, lockfile_alone: false, gaps, sealed })
}

/// `graph`, which was read in `folder`, as it is seen from the root of `whole`.
fn placed(graph: Graph, folder: &str, whole: &Project) -> Graph {
    let place = |id: NodeId| match id {
        NodeId::Workspace(own) => NodeId::Workspace(follow(folder, &own).into()),
        NodeId::Foreign { name, source } if source.starts_with("link:") => {
            let target = follow(folder, &source["link:".len()..]);
            if whole.workspaces.contains_key(target.as_str()) {
                NodeId::Workspace(target.into())
            } else {
                NodeId::Foreign { name, source: format!("link:{target}").into() }
            }
        }
        other => other,
    };
    merged(graph.nodes.into_iter().map(|(id, mut node)| {
        for edge in &mut node.edges {
            edge.target = edge.target.take().map(place);
        }
        (place(id), node)
    }))
}

/// One graph, in which a release that several lockfiles hold has the edges of all.
fn merged(nodes: impl Iterator<Item = (NodeId, Node)>) -> Graph {
    let mut all = BTreeMap::<NodeId, Node>::new();
    for (id, node) in nodes {
        let known = all.entry(id).or_default();
        known.edges.extend(node.edges);
        known.resolved = known.resolved.take().or(node.resolved);
        known.integrity = known.integrity.take().or(node.integrity);
        known.patched |= node.patched;
        known.line = known.line.or(node.line);
    }
    for node in all.values_mut() {
        node.edges.sort_by(|a, b| (&a.name, &a.target).cmp(&(&b.name, &b.target)));
        node.edges.dedup_by(|a, b| a.name == b.name && a.target == b.target);
    }
    Graph { nodes: all }
}
