//! Holds pnpm to a planned release by an override that lasts for one run.
//!
//! pnpm keeps a locked version only for a plain range. It looks a tag up again, and may move an
//! alias or, up to pnpm 8, an optional dependency to another release that fits.

use std::collections::BTreeMap;
use std::path::Path;

use model::{PackageId, PackageName};
use npm_graph::{Catalog, Edge, EdgeKind, Format, Manager, NodeId, Spec};

use super::outline::Block;
use super::{INSTALLED, print, split_documents};
use crate::lock::diff::{LockDiff, is_peer, target};
use crate::lock::document::{self, Fields};
use crate::lock::manifests::{Manifests, manifest_of};
use crate::lock::ranges::catalog_in;
use crate::lock::seed::Inputs;
use crate::lock::{Refusal, overrides};
use crate::{Registry, read_project};

/// The release that each held dependency must lead to, or none for one that pnpm must not look up.
/// Other managers need no holds.
#[derive(Default)]
pub(in crate::lock) struct Holds(BTreeMap<(NodeId, PackageName), Option<PackageId>>);

impl Holds {
    /// The tags that the plan shows. The lockfile does not say what packages ask of each other.
    pub(in crate::lock) fn foreseen(diff: LockDiff<'_>) -> Self {
        Self(holdable(diff).filter(|(_, edge, _)| is_tag(edge)).map(entry).collect())
    }

    /// Holds what pnpm has just locked in `copy` against the plan, and says whether there was any.
    pub(in crate::lock) fn add_strays(&mut self, diff: LockDiff<'_>, copy: &Path) -> bool {
        let mut planned = holdable(diff).peekable();
        // A result that cannot be read is for the gates to refuse.
        let Some(Ok(written)) = planned.peek().map(|_| read_project(copy, Some(Manager::Pnpm)))
        else {
            return false;
        };
        let strays = planned.filter(|(from, edge, package)| {
            let mut locked = written.graph.nodes.get(from).into_iter().flat_map(|it| &it.edges);
            locked.any(|it| it.name == edge.name && target(it).is_some_and(|to| to != *package))
        });
        let before = self.0.len();
        self.0.extend(strays.map(entry));
        self.0.len() > before
    }

    /// Hides the optional packages that the registry lacks, and says whether there were any.
    /// pnpm 12 stops at one, where older versions drop it. Tidying puts it back.
    pub(in crate::lock) async fn add_unserved(
        &mut self,
        diff: LockDiff<'_>,
        registry: &Registry,
    ) -> bool {
        let locked = &diff.before.graph.nodes;
        let optional = sole_edges(diff).filter(|(_, edge, _)| {
            edge.kind == EdgeKind::Optional
                && edge.target.as_ref().is_some_and(|it| locked.contains_key(it))
        });
        let (optional, mut catalog) = (optional.collect::<Vec<_>>(), Catalog::default());
        let names: Vec<_> = optional.iter().map(|(.., package)| package.name.clone()).collect();
        // If the registry is at fault, the manager's own failure says so.
        if registry.fetch(names, &mut catalog).await.is_err() {
            return false;
        }
        let mut has_news = false;
        for (from, edge, _) in optional.iter().filter(|(.., it)| catalog.release(it).is_none()) {
            has_news |= self.0.insert(((*from).clone(), edge.name.clone()), None) != Some(None);
        }
        has_news
    }

    /// The manifests and the seed with every hold, for a pnpm of this `major` version.
    pub(in crate::lock) fn impose(
        &self,
        inputs: &Inputs<'_>,
        seed: &str,
        major: u64,
    ) -> Result<(Manifests, String), Refusal> {
        let mut manifests = inputs.manifests.clone();
        if self.0.is_empty() {
            return Ok((manifests, seed.to_owned()));
        }
        let (preamble, project) = split_documents(seed);
        let mut lock = document::parse(inputs.file(), project)?;
        let diff = inputs.diff;
        for ((from, name), package) in &self.0 {
            let parent = parent(diff, from);
            if let NodeId::Workspace(folder) = from {
                manifests.set(&manifest_of(folder), &["name"], &parent)?;
            }
            let spec = match package {
                Some(package) if package.name == *name => package.version.to_string(),
                Some(package) => format!("npm:{package}"),
                None => "-".to_owned(),
            };
            let selector = format!("{parent}>{name}");
            overrides::set_for_pnpm(&mut manifests, (diff.before.format, major), &selector, &spec)?;
            lock.put_at(&["overrides", &selector], spec);
        }
        Ok((manifests, print(inputs.file(), preamble, &lock)?))
    }

    /// Takes every trace of the holds out of `lock`.
    pub(super) fn release(&self, diff: LockDiff<'_>, lock: &mut Block, original: &Block) {
        for ((from, name), package) in &self.0 {
            let selector = format!("{}>{name}", parent(diff, from));
            lock.restore(original, &["overrides", &selector]);
            let (NodeId::Workspace(folder), name) = (from, name.as_str()) else { continue };
            let importer = super::importer_path(original.at(&["importers"]).is_some(), folder);
            lock.restore(original, &[&importer[..], &["specifiers", name]].concat());
            for section in INSTALLED {
                let path = [&importer[..], &[section, name, "specifier"]].concat();
                let Some(specifier) = original.at(&path) else { continue };
                if package.is_some() {
                    lock.restore(original, &path);
                }
                if let Some(catalog) = catalog_in(specifier.value()) {
                    lock.restore(original, &["catalogs", catalog, name]);
                }
            }
        }
    }
}

type Planned<'a> = (&'a NodeId, &'a Edge, &'a PackageId);

fn entry((from, edge, package): Planned<'_>) -> ((NodeId, PackageName), Option<PackageId>) {
    ((from.clone(), edge.name.clone()), Some(package.clone()))
}

/// The planned edges that an override can single out.
fn sole_edges(diff: LockDiff<'_>) -> impl Iterator<Item = Planned<'_>> {
    let is_pnpm = matches!(diff.before.format, Format::Pnpm(..));
    let nodes = diff.graph().nodes.iter().filter(move |_| is_pnpm);
    nodes.flat_map(|(from, node)| {
        node.edges.chunk_by(|a, b| a.name == b.name).filter_map(move |edges| match edges {
            [edge] if !is_peer(edge) => Some((from, edge, target(edge)?)),
            _ => None,
        })
    })
}

/// Those that the change leaves as they are. On the others pnpm must have the last word.
fn holdable(diff: LockDiff<'_>) -> impl Iterator<Item = Planned<'_>> {
    sole_edges(diff).filter(move |(from, edge, _)| {
        let is_inherited = is_tag(edge) && !diff.before.graph.nodes.contains_key(from);
        // An override that repeats a range may have been raised with it.
        let mut rules = diff.before.overrides.iter().filter(|rule| rule.name == edge.name);
        (is_inherited || !diff.alters(from, edge)) && !rules.any(|it| it.reference().is_some())
    })
}

fn is_tag(edge: &Edge) -> bool {
    matches!(&edge.spec, Some(Spec::Other(spec)) if spec.starts_with("npm:") || !spec.contains(':'))
}

/// How an override names the dependent. A workspace that has no name is lent one.
fn parent(diff: LockDiff<'_>, from: &NodeId) -> String {
    match from {
        NodeId::Workspace(folder) => {
            let workspaces = &diff.before.workspaces;
            let name = workspaces.get(folder).and_then(|it| it.name.clone());
            name.filter(|name| name.parse::<PackageName>().is_ok()).unwrap_or_else(|| {
                format!("lockmend-workspace-{}", workspaces.range(..folder.clone()).count())
            })
        }
        NodeId::Foreign { name, .. } => name.to_string(),
        NodeId::Registry(package) | NodeId::Bundled { package, .. } => package.to_string(),
    }
}
