//! What the files and scripts of one of the project's own packages do with each dependency.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use model::Usage;
use npm_graph::{Edge, EdgeKind, NodeId, Project};
use npm_source::{Imports, is_source, package_of};
use serde_json::Value;
use worktree::Snapshot;

use super::conventions::{
    BUILDERS, FRAMEWORKS, JSX_RUNTIMES, LOADED_BY_OTHERS, SERVERS, framework_of, is_among,
    is_deployment, is_plugin, is_tooling, runs,
};
use super::resolver::{self, Resolver, Target, is_built_in, strings};
use crate::tsconfig::{self, follow};

/// The keys of a manifest that name the files which its users load.
const ENTRIES: [&str; 5] = ["main", "module", "browser", "bin", "exports"];
/// Those that hold a tool's settings.
const SETTINGS: &str = "jest babel eslintConfig prettier postcss ava mocha nyc lint-staged husky";

pub(super) struct File<'a> {
    pub(super) text: Cow<'a, str>,
    /// `None` unless it is code that parses.
    pub(super) imports: Option<Imports>,
}

type Files<'a> = HashMap<&'a Path, File<'a>>;

pub(super) struct Member<'a> {
    folder: &'a Path,
    pub(super) edges: &'a [Edge],
    manifest: Value,
    resolver: Resolver,
    /// The words of the scripts that start it, and of all its scripts.
    starting: Vec<&'a str>,
    scripted: Vec<&'a str>,
    /// The most that is known of each package, declared or not.
    seen: BTreeMap<String, Usage>,
    /// Whether shipped code has a computed import.
    ships_anything: bool,
    /// Whether some import was not understood.
    is_in_doubt: bool,
}

/// The files that ship: those whose names say nothing else, the entry points, and all that those import.
pub(super) fn shipped<'a>(
    files: &Files<'a>,
    members: &BTreeMap<&Path, Member<'_>>,
) -> HashSet<&'a Path> {
    let member_of = |path: &Path| path.ancestors().find_map(|it| members.get(it));
    let by_name = files.keys().copied().filter(|path| {
        member_of(path)
            .and_then(|it| path.strip_prefix(it.folder).ok())
            .is_some_and(|it| !is_tooling(it))
    });
    let entries = members.values().flat_map(|member| {
        let named = ENTRIES.iter().flat_map(|key| strings(&member.manifest[key]));
        let named =
            named.chain(member.starting.iter().copied().filter(|it| !it.contains("config")));
        named.filter_map(|it| resolver::file(&follow(member.folder, it), files))
    });
    let (mut pending, mut shipped) = (by_name.chain(entries).collect::<Vec<_>>(), HashSet::new());
    while let Some(path) = pending.pop() {
        let is_new = path.extension().is_none_or(|it| it != "json") && shipped.insert(path);
        if is_new && path.extension().is_some_and(|it| it == "html") {
            let (folder, sources) = (path.parent().unwrap_or(path), quoted(&files[path].text));
            let sources = sources.filter(|it| is_source(it));
            pending.extend(sources.filter_map(|it| resolver::file(&follow(folder, it), files)));
        }
        let read = member_of(path).zip(files[path].imports.as_ref()).filter(|_| is_new);
        let Some((member, imports)) = read else { continue };
        for target in
            imports.specifiers.iter().flat_map(|it| member.resolver.resolve(it, path, files))
        {
            if let Target::File(file) = target {
                pending.push(file);
            }
        }
    }
    shipped
}

impl<'a> Member<'a> {
    pub(super) fn new(project: &'a Project, folder: &'a str, sources: &Snapshot) -> Self {
        let path = Path::new(folder);
        let manifest = tsconfig::json(sources, &path.join("package.json")).unwrap_or_default();
        let scripts = &project.workspaces[folder].scripts;
        let starts = scripts.iter().filter(|(name, _)| is_among("start start:prod serve", name));
        let mut starting: Vec<_> = starts.flat_map(|(_, it)| words(it)).collect();
        // `start` may only run another script.
        let called = starting.windows(2).filter(|it| is_among("run yarn pnpm", it[0]));
        let called: Vec<_> =
            called.filter_map(|it| scripts.get(it[1]).filter(|_| it[1] != "build")).collect();
        starting.extend(called.into_iter().flat_map(|it| words(it)));
        let mut member = Self {
            folder: path,
            edges: project.graph.edges(&NodeId::Workspace(folder.into())),
            resolver: Resolver::new(sources, path, &manifest),
            manifest,
            starting,
            scripted: scripts.values().flat_map(|it| words(it)).collect(),
            seen: BTreeMap::new(),
            ships_anything: false,
            is_in_doubt: false,
        };
        for key in SETTINGS.split(' ') {
            let settings = member.manifest[key].to_string();
            member.name(quoted(&settings).map(package_of), Usage::Tooling);
        }
        member
    }

    /// Notes what its file at `path` uses.
    pub(super) fn read(
        &mut self,
        path: &Path,
        file: &File<'_>,
        is_shipped: bool,
        files: &Files<'_>,
    ) {
        let usage = if is_shipped { Usage::Imported } else { Usage::Tooling };
        // To name a package is not to import it, but settings and libraries load it by that name.
        let named = if is_shipped || is_deployment(path) { Usage::Unknown } else { usage };
        let Some(imports) = &file.imports else {
            if path.extension().is_none() {
                self.name(words(&file.text).map(package_of), named);
            }
            if !path.ends_with("package.json") {
                self.name(quoted(&file.text).map(package_of), named);
            }
            return;
        };
        self.name(imports.names.iter().map(String::as_str), named);
        for specifier in &imports.specifiers {
            for target in self.resolver.resolve(specifier, path, files) {
                self.is_in_doubt |= is_shipped && matches!(target, Target::Missing);
                let Target::Package(name) = target else { continue };
                let is_known = self.declares(&name);
                // A bundler's alias can lead from such a name to any package.
                self.is_in_doubt |= is_shipped && !is_known && !is_built_in(&name);
                if is_known || !is_built_in(&name) {
                    self.note(&name, usage);
                }
            }
        }
        let runtimes = JSX_RUNTIMES.split(' ').filter(|_| imports.has_jsx);
        for name in runtimes.chain(framework_of(path)) {
            if self.declares(name) {
                self.note(name, usage);
            }
        }
        self.ships_anything |= imports.has_computed && is_shipped;
        self.is_in_doubt |= imports.has_computed || (is_shipped && imports.has_computed_path);
    }

    /// What it does with one of its dependencies.
    pub(super) fn usage(&self, edge: &Edge) -> Usage {
        let (name, is_dev) = (edge.name.as_str(), edge.kind == EdgeKind::Dev);
        let is_in = |words: &[&str]| words.iter().any(|word| runs(word, name));
        let is_scripted = is_in(&self.scripted);
        let is_started = (is_scripted && is_among(FRAMEWORKS, name))
            || (is_in(&self.starting) && !is_dev && !is_among(BUILDERS, name));
        let is_tool =
            is_scripted || (is_dev && (is_plugin(name) || self.manifest.get(name).is_some()));
        let seen = self.seen.get(name).copied().unwrap_or(Usage::NotImported);
        match seen.max(if is_tool { Usage::Tooling } else { Usage::NotImported }) {
            _ if is_started => Usage::Imported,
            Usage::Tooling if is_among(SERVERS, name) => Usage::Imported,
            Usage::Tooling if is_dev || is_among(BUILDERS, name) => Usage::Tooling,
            Usage::Tooling | Usage::NotImported
                if self.ships_anything || (!is_dev && is_among(LOADED_BY_OTHERS, name)) =>
            {
                Usage::Unknown
            }
            Usage::NotImported if self.is_in_doubt => Usage::Unknown,
            usage => usage,
        }
    }

    /// The packages that it imports and does not declare.
    pub(super) fn undeclared(&self) -> impl Iterator<Item = (&str, Usage)> {
        self.seen.iter().map(|(name, &usage)| (&**name, usage)).filter(|it| !self.declares(it.0))
    }

    fn declares(&self, name: &str) -> bool {
        self.edges.iter().any(|it| it.name.as_str() == name && it.target.is_some())
    }

    fn note(&mut self, name: &str, usage: Usage) {
        self.seen.entry(name.to_owned()).and_modify(|it| *it = usage.max(*it)).or_insert(usage);
    }

    /// Notes those of `names` that are its dependencies.
    fn name<'n>(&mut self, names: impl Iterator<Item = &'n str>, usage: Usage) {
        for name in names.collect::<BTreeSet<_>>() {
            if self.declares(name) {
                self.note(name, usage);
            }
        }
    }
}

/// What `text` has in quotes. Of a path below `node_modules`, the part below that.
fn quoted(text: &str) -> impl Iterator<Item = &str> {
    let quoted = text.split(['"', '\'', '`']).map(|it| it.trim_start_matches('~'));
    quoted.map(|it| it.rsplit("node_modules/").next().unwrap_or(it))
}

fn words(script: &str) -> impl Iterator<Item = &str> {
    script
        .split(|it: char| it.is_whitespace() || "&|;()=\"'".contains(it))
        .filter(|it| !it.is_empty())
}
