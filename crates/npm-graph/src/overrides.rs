//! Overrides and resolutions, in each manager's notation.

use std::collections::{BTreeMap, BTreeSet};

use model::{PackageName, Range, Version};

use crate::members::Manifests;
use crate::spec::split_descriptor;
use crate::syntax::Value;
use crate::{Edge, Format, NodeId, Override, Project, Spec};

impl Override {
    /// Whether it decides what `edge` of `dependent` resolves to.
    ///
    /// npm's selectors also reach below the parent's own dependencies. Such an edge counts when
    /// its target shows the override at work: inside the override's range, outside its own.
    pub fn applies(&self, dependent: &NodeId, edge: &Edge) -> bool {
        if self.name != edge.name {
            return false;
        }
        let locked = edge.target.as_ref().and_then(NodeId::package).map(|it| &it.version);
        let declared = edge.spec.as_ref().and_then(Spec::range);
        let obeyed = locked.is_some_and(|version| self.spec.admits(version));
        let forced = obeyed && declared.zip(locked).is_some_and(|(range, it)| !range.admits(it));

        let covered = self.only.as_ref().is_none_or(|only| match declared {
            Some(declared) => only.intersects(declared),
            None => obeyed || locked.is_some_and(|version| only.admits(version)),
        });
        covered && (self.is_under_parent(dependent) || forced)
    }

    /// The root's dependency whose range it repeats, if it is written as `$name`.
    pub fn reference(&self) -> Option<&str> {
        if let Spec::Other(text) = &self.spec { text.strip_prefix('$') } else { None }
    }

    pub(crate) fn is_under_parent(&self, dependent: &NodeId) -> bool {
        self.parent.as_ref().is_none_or(|(name, versions)| match dependent {
            NodeId::Registry(package) | NodeId::Bundled { package, .. } => {
                package.name == *name
                    && versions.as_ref().is_none_or(|range| range.admits(&package.version))
            }
            NodeId::Foreign { name: own, .. } => own == name,
            NodeId::Workspace(_) => false,
        })
    }
}

impl Project {
    /// What `rule` asks for, with a [reference](Override::reference) followed.
    pub fn spec_of<'a>(&'a self, rule: &'a Override) -> &'a Spec {
        let referred = rule.reference().and_then(|name| {
            let root = self.graph.nodes.get(&NodeId::Workspace("".into()))?;
            root.edges.iter().find(|edge| edge.name.as_str() == name)?.spec.as_ref()
        });
        referred.unwrap_or(&rule.spec)
    }
}

/// Overrides by the package that they are for, since readers ask at every edge.
pub(crate) struct ByName<'a>(BTreeMap<&'a str, Vec<&'a Override>>);

impl<'a> ByName<'a> {
    pub(crate) fn new(overrides: &'a [Override]) -> Self {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for it in overrides {
            by_name.entry(it.name.as_str()).or_default().push(it);
        }
        Self(by_name)
    }

    pub(crate) fn of(&self, name: &str) -> impl Iterator<Item = &'a Override> {
        self.0.get(name).into_iter().flatten().copied()
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }
}

/// The overrides that the manager of `format` honours.
pub(crate) fn read(
    manifests: &Manifests,
    format: Format,
    pinned: Option<&Version>,
) -> Vec<Override> {
    let root = manifests.root();
    let mut reader = Reader { manifests, found: Vec::new() };
    match format {
        Format::Bun(_) if root.get("overrides").is_null() => reader.paths(root.get("resolutions")),
        Format::Npm(_) | Format::Bun(_) => reader.nested(root.get("overrides"), &mut Vec::new()),
        Format::YarnClassic | Format::YarnBerry(_) => reader.paths(root.get("resolutions")),
        Format::Pnpm(..) => {
            // pnpm 10 began to read the workspace file, and pnpm 11 stopped reading the manifest.
            let major = pinned.map(Version::major);
            if major.is_none_or(|major| major <= 10) {
                reader.arrows(root.get("pnpm").get("overrides"));
                reader.arrows(root.get("resolutions"));
                let mut seen = BTreeSet::new();
                reader.found.retain(|it| seen.insert(it.selector.clone()));
            }
            if reader.found.is_empty() && major.is_none_or(|major| major >= 10) {
                reader.arrows(manifests.settings.get("overrides"));
            }
        }
    }
    reader.found
}

/// The overrides that pnpm had in force when it wrote a lockfile.
pub(crate) fn in_pnpm_lockfile(section: &Value<'_>) -> Vec<Override> {
    let mut reader = Reader { manifests: &Manifests::none(), found: Vec::new() };
    reader.arrows(section);
    reader.found
}

struct Reader<'m> {
    manifests: &'m Manifests,
    found: Vec<Override>,
}

impl Reader<'_> {
    /// npm's `{"parent": {".": "1", "child@2": "3"}}`.
    fn nested<'v>(&mut self, map: &'v Value<'_>, above: &mut Vec<&'v str>) {
        for entry in map.entries() {
            let is_own = entry.key == ".";
            if !is_own {
                above.push(&entry.key);
            }
            match entry.value.text() {
                Some(spec) => self.push(&above.join(">"), above, spec),
                None => self.nested(&entry.value, above),
            }
            if !is_own {
                above.pop();
            }
        }
    }

    /// Yarn's `**/parent/@scope/child@npm:2`.
    fn paths(&mut self, map: &Value<'_>) {
        for (selector, spec) in map.pairs() {
            let (mut steps, mut rest) = (Vec::new(), selector);
            while !rest.is_empty() {
                let scope =
                    if rest.starts_with('@') { rest.find('/').map_or(0, |at| at + 1) } else { 0 };
                let end = rest[scope..].find('/').map_or(rest.len(), |at| scope + at);
                steps.push(&rest[..end]);
                rest = rest.get(end + 1..).unwrap_or_default();
            }
            steps.retain(|step| *step != "**");
            self.push(selector, &steps, spec);
        }
    }

    /// pnpm's `parent@1>child@>=2`, in which a `>` after `@`, `|` or a space is a range's own.
    fn arrows(&mut self, map: &Value<'_>) {
        for (selector, spec) in map.pairs() {
            let mut arrows = selector.match_indices('>').map(|(at, _)| at);
            match arrows.find(|at| !selector[..*at].ends_with(['@', '|', ' '])) {
                Some(at) => self.push(selector, &[&selector[..at], &selector[at + 1..]], spec),
                None => self.push(selector, &[selector], spec),
            }
        }
    }

    /// Adds an override, unless its selector names no package, as a comment's does.
    fn push(&mut self, selector: &str, steps: &[&str], spec: &str) {
        let mut nearest = steps.iter().rev().map(|step| parse_step(step));
        let Some(Some((name, only))) = nearest.next() else { return };
        let parent = match nearest.next() {
            Some(None) => return,
            parent => parent.flatten(),
        };
        let spec = self.manifests.through_catalog(name.as_str(), spec);
        let (selector, spec) = (selector.to_owned(), Spec::parse(spec));

        self.found.push(Override { selector, parent, name, only, spec });
    }
}

fn parse_step(step: &str) -> Option<(PackageName, Option<Range>)> {
    let (name, range) = split_descriptor(step.trim()).unwrap_or((step.trim(), ""));
    let range = (!range.is_empty()).then(|| Spec::parse(range).range().cloned());
    Some((name.parse().ok()?, range.flatten()))
}
