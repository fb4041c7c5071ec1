//! A project, its registry and the advisories, written as one text.
//!
//! Statements end at a semicolon or with their line.
//!
//! | Statement | Meaning |
//! |---|---|
//! | `. : a@^1`, `./w : a@^1` | A workspace and its dependencies |
//! | `a@1.0.0 : b@^1` | A published release and its dependencies |
//! | `*a@1.0.0` | One that is also locked |
//! | `override a>b ^1` | An override that the project has |
//! | `allow major`, `allow major=a`, `allow tradeoff` | Permissions |
//! | `hold a`, `to a@1.0.0` | Steering |
//! | `cooldown 9` | The manager's own, in days, for all but the package `exempt` |
//! | `only X`, `ignore X` | The one advisory to target, and one that the project ignores |
//!
//! Before the colon come flaws (`!X`; `!MAL` is malware, and `!CRIT`, `!LOW` and `!UNRATED` begin
//! the ids of those that are not rated high), `node>=22`, `deprecated`, `latest`,
//! `fresh` (a day old), `days=9` (so old), `patched`, `unpublished` and `hidden` (locked only inside a tarball).
//! A dependency may start with `dev:`, `opt:`, `peer:`, `bundled:` or `added:` (locked, but not
//! published). It leads to the highest locked release in range, or to the version after `=>`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use model::{Advisory, AdvisorySet, Affected, FindingKey, PackageId, PackageName, Severity};
use npm_graph::{
    Catalog, Cooldown, Edge, EdgeKind, Format, Graph, Node, NodeId, Override, Packument, Project,
    Release, Requirement, Spec, Workspace,
};
use npm_planner::{Limits, Missing, Policy, World};

const DAY: SignedDuration = SignedDuration::from_hours(24);

#[derive(Clone)]
pub(crate) struct Scenario {
    pub(crate) project: Project,
    pub(crate) catalog: Catalog,
    pub(crate) advisories: AdvisorySet,
    pub(crate) policy: Policy,
    pub(crate) limits: Limits,
    only: Option<String>,
}

struct Statement<'t> {
    subject: &'t str,
    tags: Vec<&'t str>,
    dependencies: Vec<Dependency<'t>>,
}

struct Dependency<'t> {
    prefix: &'t str,
    name: PackageName,
    spec: Spec,
    locked: Option<&'t str>,
}

impl Scenario {
    pub(crate) fn new(text: &str) -> Self {
        let statements: Vec<_> = text.split([';', '\n']).filter_map(Statement::parse).collect();
        let about = |word| statements.iter().filter(move |it| it.subject == word);
        let now: Timestamp = "2026-01-10T00:00:00Z".parse().unwrap();
        let workspace = |it: &Statement<'_>| {
            Some((it.folder()?, Workspace { node: it.node(), ..<_>::default() }))
        };
        let (catalog, advisories) = registry(&statements, now);
        let words = |word| about(word).map(|it| it.tags[0]);
        let mut limits = Limits::default();
        limits.allows_tradeoffs = words("allow").any(|it| it == "tradeoff");
        let majors = words("allow").filter_map(|it| it.strip_prefix("major="));
        limits.steering.majors.extend(majors.map(|it| it.parse().unwrap()));
        limits.steering.holds.extend(words("hold").map(|it| it.parse().unwrap()));
        limits.steering.to.extend(words("to").map(|it| it.parse().unwrap()));
        if let Some(days) = words("cooldown").next() {
            limits.cooldown = Cooldown::of(DAY * days.parse().unwrap()).exempting("exempt", None);
        }
        let published = statements.iter().filter_map(Statement::package);
        let findings = published.flat_map(|it| advisories.findings(&it).unwrap()).map(|it| it.key);
        limits
            .ignored
            .extend(findings.filter(|it| words("ignore").any(|id| id == it.advisory.as_str())));
        Self {
            limits,
            project: Project {
                lockfile: "package-lock.json",
                format: Format::Npm(3),
                pinned_manager: None,
                workspaces: statements.iter().filter_map(workspace).collect(),
                overrides: about("override").map(|it| rule(it.tags[0], it.tags[1])).collect(),
                graph: graph(&statements),
            },
            catalog,
            advisories,
            policy: Policy {
                allow_major: words("allow").any(|it| it == "major"),
                now,
                min_release_age: DAY * 3,
                node: "20.0.0".parse().ok(),
            },
            only: about("only").next().map(|it| it.tags[0].to_owned()),
        }
    }

    pub(crate) fn world(&self) -> World<'_> {
        let Self { project, catalog, advisories, policy, .. } = self;
        World { project, catalog, advisories, policy }
    }

    pub(crate) fn targets(&self) -> BTreeSet<FindingKey> {
        let packages = self.project.graph.packages().into_iter();
        let findings = packages.flat_map(|it| self.advisories.findings(it).unwrap());
        let keys = findings.map(|finding| finding.key);
        let keys = keys.filter(|it| !self.limits.ignored.contains(it));
        keys.filter(|it| self.only.as_ref().is_none_or(|id| it.advisory.as_str() == id)).collect()
    }

    /// The same project, in a lockfile that keeps only what `format` records.
    pub(crate) fn written_as(&self, format: Format) -> Self {
        let mut scenario = self.clone();
        scenario.project.format = format;
        for (_, node) in
            scenario.project.graph.nodes.iter_mut().filter(|it| it.0.package().is_some())
        {
            if format == Format::YarnClassic {
                node.edges.retain(|edge| !edge.kind.is_peer());
            } else if matches!(format, Format::Pnpm(..)) {
                node.edges.iter_mut().filter(|it| !it.kind.is_peer()).for_each(|it| it.spec = None);
            }
        }
        scenario
    }

    /// Answers as a host does: from no data, fetching what is asked for. Also says what that was.
    pub(crate) fn on_demand<T>(
        &self,
        ask: impl Fn(World<'_>) -> Result<T, Missing>,
    ) -> (T, BTreeSet<PackageName>) {
        let (mut catalog, mut advisories) = (Catalog::default(), AdvisorySet::default());
        let mut fetched = BTreeSet::new();
        loop {
            let missing =
                match ask(World { catalog: &catalog, advisories: &advisories, ..self.world() }) {
                    Ok(answer) => return (answer, fetched),
                    Err(missing) => missing,
                };
            for name in missing.packuments {
                assert!(fetched.insert(name.clone()), "{name} was asked for twice");
                catalog.insert(name.clone(), self.catalog.of(&name).cloned().unwrap_or_default());
            }
            for name in missing.advisories {
                assert!(advisories.of(&name).is_none(), "{name} was asked for twice");
                advisories.insert(name.clone(), self.advisories.of(&name).unwrap().to_vec());
            }
        }
    }
}

impl<'t> Statement<'t> {
    fn parse(text: &'t str) -> Option<Self> {
        let (head, dependencies) = text.split_once(" :").unwrap_or((text, ""));
        let mut words = head.split_whitespace();
        let dependencies = dependencies.split_whitespace().map(Dependency::parse).collect();
        Some(Self { subject: words.next()?, tags: words.collect(), dependencies })
    }

    fn folder(&self) -> Option<Arc<str>> {
        Some(self.subject.strip_prefix('.')?.trim_start_matches('/').into())
    }

    fn package(&self) -> Option<PackageId> {
        self.subject.trim_start_matches('*').parse().ok()
    }

    fn locked(&self) -> Option<PackageId> {
        self.package().filter(|_| self.subject.starts_with('*'))
    }

    fn node(&self) -> Option<model::Range> {
        self.tags.iter().find_map(|tag| tag.strip_prefix("node")?.parse().ok())
    }

    fn days_old(&self) -> i32 {
        let given = self.tags.iter().find_map(|tag| tag.strip_prefix("days=")?.parse().ok());
        given.unwrap_or(if self.is("fresh") { 1 } else { 100 })
    }

    fn is(&self, tag: &str) -> bool {
        self.tags.contains(&tag)
    }
}

impl<'t> Dependency<'t> {
    fn parse(word: &'t str) -> Self {
        let (word, locked) = word.split_once("=>").map_or((word, None), |(a, b)| (a, Some(b)));
        let (name, spec) = word.split_once('@').unwrap();
        let (prefix, name) = name.split_once(':').unwrap_or(("", name));
        Self { prefix, name: name.parse().unwrap(), spec: Spec::parse(spec), locked }
    }

    fn kind(&self) -> EdgeKind {
        match self.prefix {
            "dev" => EdgeKind::Dev,
            "opt" => EdgeKind::Optional,
            "peer" => EdgeKind::Peer,
            _ => EdgeKind::Prod,
        }
    }

    fn package(&self) -> &PackageName {
        if let Spec::Alias(real, _) = &self.spec { real } else { &self.name }
    }
}

pub(crate) fn rule(selector: &str, spec: &str) -> Override {
    let split = |text: &str| {
        let (name, range) = text.split_once('@').map_or((text, None), |(a, b)| (a, b.parse().ok()));
        (name.parse().unwrap(), range)
    };
    let (parent, child) = selector.split_once('>').map_or((None, selector), |(a, b)| (Some(a), b));
    let (name, only) = split(child);
    let (selector, spec) = (selector.to_owned(), Spec::parse(spec));
    Override { selector, parent: parent.map(split), name, only, spec }
}

fn registry(statements: &[Statement<'_>], now: Timestamp) -> (Catalog, AdvisorySet) {
    let mut packages: BTreeMap<PackageName, (Packument, Vec<Advisory>)> = BTreeMap::new();
    for statement in statements {
        for dependency in &statement.dependencies {
            packages.entry(dependency.package().clone()).or_default();
        }
        let Some(PackageId { name, version }) = statement.package() else { continue };
        let (packument, advisories) = packages.entry(name).or_default();
        let flaws = statement.tags.iter().filter_map(|tag| tag.strip_prefix('!'));
        advisories.extend(flaws.map(|id| Advisory {
            id: id.parse().unwrap(),
            aliases: BTreeSet::new(),
            summary: String::new(),
            severity: match id {
                _ if id.starts_with("CRIT") => Severity::Critical,
                _ if id.starts_with("LOW") => Severity::Low,
                _ if id.starts_with("UNRATED") => Severity::Unknown,
                _ => Severity::High,
            },
            malware: id == "MAL",
            affected: Affected { versions: [version.clone()].into(), ranges: Vec::new() },
        }));
        if statement.is("latest") {
            packument.latest = Some(version.clone());
        }
        let published = statement.dependencies.iter().filter(|it| it.prefix != "added");
        let requirements = published.map(|it| Requirement {
            name: it.name.clone(),
            kind: it.kind(),
            spec: it.spec.clone(),
            bundled: it.prefix == "bundled",
        });
        let mut release = Release {
            requirements: requirements.collect(),
            published: Some(now - DAY * statement.days_old()),
            deprecated: statement.is("deprecated"),
            node: statement.node(),
        };
        release.requirements.sort_by(|a, b| a.name.cmp(&b.name));
        if !statement.is("unpublished") {
            packument.releases.insert(version, release);
        }
    }
    let (mut catalog, mut set) = (Catalog::default(), AdvisorySet::default());
    for (name, (packument, advisories)) in packages {
        catalog.insert(name.clone(), packument);
        set.insert(name, advisories);
    }
    (catalog, set)
}

fn graph(statements: &[Statement<'_>]) -> Graph {
    let locked: BTreeSet<_> = statements.iter().filter_map(Statement::locked).collect();
    let mut nodes = BTreeMap::new();
    for statement in statements.iter().filter(|it| !it.is("hidden")) {
        let id = statement.folder().map(NodeId::Workspace);
        let Some(id) = id.or(statement.locked().map(NodeId::Registry)) else { continue };
        let mut edges = Vec::new();
        for dependency in &statement.dependencies {
            let is_meant = |it: &&PackageId| match dependency.locked {
                Some(version) => it.version.to_string() == version,
                None => dependency.spec.admits(&it.version),
            };
            let copies = locked.iter().filter(|it| it.name == *dependency.package());
            let mut target = copies.rev().find(is_meant).cloned().map(NodeId::Registry);
            if let ("bundled", Some(NodeId::Registry(package))) = (dependency.prefix, &target) {
                let inside = Arc::new(statement.package().unwrap());
                target = Some(NodeId::Bundled { package: package.clone(), inside });
                nodes.extend(target.clone().map(|id| (id, Node::default())));
            }
            let (name, spec) = (dependency.name.clone(), Some(dependency.spec.clone()));
            edges.push(Edge { name, kind: dependency.kind(), spec, target });
        }
        edges.sort_by(|a, b| a.name.cmp(&b.name));
        nodes.insert(id, Node { edges, patched: statement.is("patched"), ..Node::default() });
    }
    Graph { nodes }
}
