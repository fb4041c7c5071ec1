//! How a project reaches each release, judged from its own source with no install.

mod conventions;
mod member;
mod resolver;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::io;
use std::path::Path;

use model::{PackageId, PackageName, Reach, Usage};
use npm_graph::{Edge, EdgeKind, Graph, NodeId, Project};
use npm_source::{imports, is_source};
use npm_tools::parsing_each;
use worktree::Snapshot;

pub(crate) use self::conventions::is_read;
use self::member::{File, Member, shipped};

/// A larger file is a bundle or data, and is only searched for names.
const LARGEST_PARSED: usize = 1 << 20;

/// The reach of each of `packages`. `sources` has the project's files that are [read](is_read).
pub(crate) fn reach(
    project: &Project,
    sources: &Snapshot,
    packages: &[&PackageId],
) -> io::Result<Vec<Reach>> {
    let plain: Vec<_> = sources.plain_files().filter(|(path, _)| is_read(path.as_path())).collect();
    let files = parsing_each(&plain, |&(path, bytes)| {
        let (name, text) = (path.to_string(), String::from_utf8_lossy(bytes));
        let is_parsed = is_source(&name) && bytes.len() <= LARGEST_PARSED;
        (path.as_path(), File { imports: is_parsed.then(|| imports(&name, &text)).flatten(), text })
    })?;
    let files = &HashMap::from_iter(files);
    let folders = project.workspaces.keys();
    let mut members: BTreeMap<_, _> =
        folders.map(|it| (Path::new(&**it), Member::new(project, it, sources))).collect();
    let shipped = shipped(files, &members);
    for (&path, file) in files {
        if let Some(folder) = path.ancestors().find(|it| members.contains_key(it)) {
            members
                .entry(folder)
                .and_modify(|it| it.read(path, file, shipped.contains(path), files));
        }
    }
    let has_source = files.keys().any(|it| is_source(&it.to_string_lossy()));
    let starts = starts(&project.graph, &members, has_source);
    let reached = spread(&project.graph, starts);
    Ok(packages.iter().map(|it| reached.get(it).cloned().unwrap_or_default()).collect())
}

/// A node that the project itself asks for, by this name, and what it does with it.
struct Start<'a> {
    usage: Usage,
    is_dev: bool,
    name: &'a PackageName,
    node: &'a NodeId,
}

fn starts<'a>(
    graph: &'a Graph,
    members: &BTreeMap<&Path, Member<'a>>,
    has_source: bool,
) -> Vec<Start<'a>> {
    let (mut starts, mut hoisted) = (Vec::new(), BTreeMap::<&str, Usage>::new());
    for member in members.values() {
        for edge in member.edges {
            let usage = if has_source { member.usage(edge) } else { Usage::Unknown };
            let (name, is_dev) = (&edge.name, edge.kind == EdgeKind::Dev);
            starts.extend(edge.target.as_ref().map(|node| Start { usage, is_dev, name, node }));
        }
        for (name, usage) in member.undeclared() {
            hoisted.entry(name).and_modify(|it| *it = usage.max(*it)).or_insert(usage);
        }
    }
    // Whatever has that name may be what a member finds without declaring it.
    for Edge { name, target, .. } in graph.nodes.values().flat_map(|node| &node.edges) {
        let found = hoisted.get(name.as_str()).zip(target.as_ref());
        starts.extend(found.map(|(&usage, node)| Start { usage, is_dev: true, name, node }));
    }
    starts.retain(|it| !matches!(it.node, NodeId::Workspace(_)));
    starts
}

/// Gives each release the nearest of the most exposed `starts` that lead to it.
fn spread<'a>(graph: &'a Graph, mut starts: Vec<Start<'a>>) -> BTreeMap<&'a PackageId, Reach> {
    starts.sort_by_key(|it| (Reverse(it.usage), it.is_dev));
    let direct: HashMap<_, _> = starts.iter().rev().map(|it| (it.name, it.node)).collect();
    let (mut seen, mut reached) = (HashSet::new(), BTreeMap::new());
    for equals in starts.chunk_by(|a, b| a.usage == b.usage) {
        let mut queue: VecDeque<_> = equals.iter().map(|it| (it.node, it)).collect();
        while let Some((node, start)) = queue.pop_front() {
            // A member's own source speaks for its dependencies.
            if matches!(node, NodeId::Workspace(_)) || !seen.insert(node) {
                continue;
            }
            if let Some(release) = node.package() {
                reached
                    .entry(release)
                    .or_insert_with(|| Reach::through(start.name.clone(), start.usage));
            }
            // Some lockfiles do not say what a peer resolves to.
            let targets = graph.edges(node).iter().filter_map(|edge| {
                edge.target
                    .as_ref()
                    .or(direct.get(&edge.name).copied().filter(|_| edge.kind.is_peer()))
            });
            queue.extend(targets.map(|it| (it, start)));
        }
    }
    reached
}
