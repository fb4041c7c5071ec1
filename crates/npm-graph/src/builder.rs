//! Collects what a reader finds into a [`Graph`].

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use model::{PackageId, PackageName};

use crate::manifest::{self, Declared};
use crate::syntax::Flaw;
use crate::{Drift, Edge, EdgeKind, Graph, Node, NodeId, Sealed, Spec};

/// A node that a [`Builder`] holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Handle(usize);

/// What a lockfile entry says of its package, beyond its edges.
#[derive(Default, Clone, Copy)]
pub(crate) struct Details<'a> {
    pub line: u32,
    pub resolved: Option<&'a str>,
    pub integrity: Option<&'a str>,
    pub patched: bool,
}

/// A graph in the making. Its hash maps are only looked up, so their order never shows.
#[derive(Default)]
pub(crate) struct Builder {
    nodes: Vec<(NodeId, Node)>,
    handles: HashMap<NodeId, Handle>,
    names: HashMap<Box<str>, PackageName>,
    specs: HashMap<Box<str>, Spec>,
    /// Each with the node whose fault it is, if it only matters while that node is in use.
    drifts: Vec<(Option<Handle>, Drift)>,
    pub(crate) sealed: BTreeSet<Sealed>,
}

impl Builder {
    fn name(&mut self, text: &str) -> Option<PackageName> {
        if let Some(name) = self.names.get(text) {
            return Some(name.clone());
        }
        let name: PackageName = text.parse().ok()?;
        self.names.insert(text.into(), name.clone());
        Some(name)
    }

    fn spec(&mut self, text: &str) -> Spec {
        if let Some(spec) = self.specs.get(text) {
            return spec.clone();
        }
        let spec = Spec::parse(text);
        self.specs.insert(text.into(), spec.clone());
        spec
    }

    /// Names a registry release. An entry that names none is a flaw, since no scan could check it.
    pub(crate) fn release(
        &mut self,
        name: &str,
        version: &str,
        line: u32,
    ) -> Result<PackageId, Flaw> {
        let flaw = |problem| Flaw::new(line, format!("`{name}` {problem}"));
        let package = self.name(name).ok_or_else(|| flaw("is not a package name".into()))?;
        match version.trim_start_matches('=').parse() {
            Ok(version) => Ok(PackageId { name: package, version }),
            Err(_) if version.is_empty() => Err(flaw("has no version".into())),
            Err(_) => Err(flaw(format!("has `{version}` for a version"))),
        }
    }

    /// Names a package from outside the registry, which may call itself anything.
    pub(crate) fn foreign(&mut self, name: &str, source: &str) -> NodeId {
        NodeId::Foreign { name: self.nearest_name(name), source: without_credentials(source) }
    }

    /// `text` if it is a valid name, else a valid name that looks like it.
    fn nearest_name(&mut self, text: &str) -> PackageName {
        self.name(text).unwrap_or_else(|| {
            let tame = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
            let tamed: String = text.chars().take(200).map(tame).collect();
            format!("{tamed:_<1}").parse().expect("letters, digits, `-` and `_` make a name")
        })
    }

    /// Adds a node, or adds to the one that an earlier copy made.
    pub(crate) fn add(&mut self, id: NodeId, details: Details<'_>) -> Handle {
        let handle = *self.handles.entry(id).or_insert_with_key(|id| {
            self.nodes.push((id.clone(), Node::default()));
            Handle(self.nodes.len() - 1)
        });
        let node = &mut self.nodes[handle.0].1;
        node.resolved = node.resolved.take().or_else(|| details.resolved.map(str::to_owned));
        node.integrity = node.integrity.take().or_else(|| details.integrity.map(str::to_owned));
        node.patched |= details.patched;
        node.line = node.line.into_iter().chain((details.line > 0).then_some(details.line)).min();
        handle
    }

    pub(crate) fn mark_patched(&mut self, handle: Handle) {
        self.nodes[handle.0].1.patched = true;
    }

    pub(crate) fn workspace(&mut self, folder: &str, line: u32) -> Handle {
        self.add(NodeId::Workspace(folder.into()), Details { line, ..Details::default() })
    }

    pub(crate) fn id(&self, handle: Handle) -> &NodeId {
        &self.nodes[handle.0].0
    }

    pub(crate) fn edge(
        &mut self,
        from: Handle,
        (name, kind): (&str, EdgeKind),
        spec: Option<&str>,
        target: Option<Handle>,
    ) {
        let edge = Edge {
            name: self.nearest_name(name),
            kind,
            spec: spec.map(|spec| self.spec(spec)),
            target: target.map(|target| self.id(target).clone()),
        };
        self.nodes[from.0].1.edges.push(edge);
    }

    /// Adds a declared edge that may lack a target.
    pub(crate) fn allow(&mut self, from: Handle, declared: Declared<'_>, target: Option<Handle>) {
        self.edge(from, (declared.name, declared.kind), Some(declared.spec), target);
    }

    /// Adds a declared edge that must have a target, unless its kind may go without.
    pub(crate) fn require(&mut self, from: Handle, declared: Declared<'_>, target: Option<Handle>) {
        if target.is_none() && matches!(declared.kind, EdgeKind::Prod | EdgeKind::Dev) {
            self.unlocked(from, declared.name);
        }
        self.allow(from, declared, target);
    }

    /// Notes that `from` needs `name`, which has no entry.
    pub(crate) fn unlocked(&mut self, from: Handle, name: &str) {
        let dependent = match self.id(from) {
            NodeId::Workspace(folder) => manifest::path_in(folder),
            other => other.to_string(),
        };
        self.drifts.push((Some(from), Drift::Unlocked { dependent, name: name.to_owned() }));
    }

    pub(crate) fn drift(&mut self, drift: Drift) {
        self.drifts.push((None, drift));
    }

    /// The graph, and how the lockfile falls short. With `in_use_only`, a leftover entry that no
    /// workspace reaches may lack its dependencies, as nothing installs it.
    pub(crate) fn finish(mut self, in_use_only: bool) -> (Graph, Vec<Drift>) {
        let blamed: Vec<_> = (self.drifts.drain(..))
            .map(|(from, drift)| (from.map(|from| self.nodes[from.0].0.clone()), drift))
            .collect();
        for (_, node) in &mut self.nodes {
            node.edges.sort_by(|a, b| (&a.name, &a.target).cmp(&(&b.name, &b.target)));
            node.edges.dedup_by(|a, b| a.name == b.name && a.target == b.target);
            node.edges.shrink_to_fit();
        }
        let graph = Graph { nodes: self.nodes.into_iter().collect() };
        let in_use = (in_use_only && !blamed.is_empty()).then(|| graph.reachable());
        let mut drifts: Vec<_> = (blamed.into_iter())
            .filter(|(from, _)| {
                from.as_ref().zip(in_use.as_ref()).is_none_or(|(id, in_use)| in_use.contains(id))
            })
            .map(|(_, drift)| drift)
            .collect();
        // Copies of one release repeat its faults.
        let mut seen = HashSet::new();
        drifts.retain(|drift| seen.insert(drift.clone()));
        (graph, drifts)
    }
}

/// An address without its user, password and query, any of which may hold a token.
fn without_credentials(source: &str) -> Arc<str> {
    let Some((scheme, rest)) = source.split_once("://") else { return source.into() };
    let (rest, fragment) = rest.split_at(rest.find('#').unwrap_or(rest.len()));
    let rest = rest.split_once('?').map_or(rest, |(address, _)| address);
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let host = match authority.rsplit_once('@') {
        Some(("git", _)) | None => authority,
        Some((_, host)) => host,
    };
    format!("{scheme}://{host}{path}{fragment}").into()
}
