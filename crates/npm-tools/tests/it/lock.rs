//! Blueprints, written with each real manager.

mod cases;
mod corpus;
mod judge;
mod plan;
mod scenario;
mod stage;
mod stories;
mod story;
mod young;

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use npm_graph::{Blueprint, Catalog, EdgeKind, Format, Graph, NodeId, Project};
use npm_tools::{Config, Host, LockError, Locker, PackageManager, read_project};
use sandbox::Sandbox;
use testkit::{Machine, Package, Registry, TempProject, Tool};

use self::plan::Step;
use crate::world::TOKEN;

/// A locked project, on a machine whose registry has moved on since.
struct Bench {
    project: TempProject,
    machine: Machine,
    registry: Registry,
}

/// What [`Locker`] borrows.
struct Tools {
    manager: PackageManager,
    registry: npm_tools::Registry,
    before: Project,
}

impl Tools {
    async fn plan(&self, steps: &[Step]) -> Blueprint {
        let mut catalog = Catalog::default();
        let names = plan::releases(steps).map(|package| package.name);
        self.registry.fetch(names, &mut catalog).await.unwrap();
        plan::blueprint(&self.before.graph, &catalog, steps)
    }

    fn locker(&self) -> Locker<'_> {
        Locker { manager: &self.manager, registry: &self.registry, before: &self.before }
    }
}

impl Bench {
    fn new(tool: Tool, project: TempProject, early: Vec<Package>, late: Vec<Package>) -> Self {
        let registry = Registry::start(early).demanding(TOKEN);
        let machine = Machine::new(tool, &registry);
        machine.lock(project.path());
        registry.publish(late);
        Self { project, machine, registry }
    }

    fn read(&self) -> Project {
        read_project(self.project.path(), None).unwrap()
    }

    async fn tools(&self) -> Tools {
        self.tools_with(|_| {}).await
    }

    async fn tools_with(&self, adjust: impl FnOnce(&mut Host)) -> Tools {
        let (machine, before) = (&self.machine, self.read());
        let sandbox = Sandbox::detect().unwrap();
        let mut host = Host::new(machine.env(), machine.home(), machine.scratch("cache"), sandbox);
        adjust(&mut host);
        let config = Config::read(&host, self.project.path(), before.format).unwrap();
        let manager = PackageManager::provide(&host, &config, &before).await.unwrap();
        Tools { manager, registry: npm_tools::Registry::new(&host, &config).await.unwrap(), before }
    }

    /// Writes `steps`, checks that the project then says exactly that, and returns what changed.
    async fn write(&self, steps: &[Step]) -> Result<BTreeSet<String>, LockError> {
        let tools = self.tools().await;
        let blueprint = tools.plan(steps).await;
        let paths = tools.locker().write(self.project.path(), &blueprint).await?;
        self.assert_locks(&blueprint.graph);
        assert_eq!(self.read().format, tools.before.format);
        Ok(paths)
    }

    /// Prunes every override, and checks that no version changed.
    async fn prune(&self) -> BTreeSet<String> {
        let tools = self.tools().await;
        assert_ne!(tools.before.overrides, []);
        let paths =
            tools.locker().prune(self.project.path(), &tools.before.overrides).await.unwrap();
        self.assert_locks(&tools.before.graph);
        assert_eq!(self.read().overrides, []);
        paths
    }

    fn assert_locks(&self, expected: &Graph) {
        let Project { graph, format, .. } = self.read();
        let (expected, written) = (plan::lines(expected, format), plan::lines(&graph, format));
        let missing: Vec<_> = expected.difference(&written).collect();
        let extra: Vec<_> = written.difference(&expected).collect();
        assert!(missing.is_empty() && extra.is_empty(), "missing {missing:#?}\nextra {extra:#?}");
    }

    /// Installs frozen, and checks that Node loads what the lockfile says from each workspace.
    fn assert_installs(&self) {
        let (root, locked) = (self.project.path(), self.read());
        self.machine.install_frozen(root);
        for folder in locked.workspaces.keys() {
            let mut node = Command::new("node");
            if root.join(".pnp.cjs").exists() {
                node.arg("--require").arg(root.join(".pnp.cjs"));
            }
            node.args(["--print", "JSON.stringify(require('./index.js'))"]);
            let output = node.current_dir(root.join(&**folder)).output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            let loaded: Loaded = serde_json::from_slice(&output.stdout).unwrap();
            loaded.assert_is(&locked.graph, &NodeId::Workspace(folder.clone()));
        }
    }

    /// Checks that the manager's plain install leaves the lockfile as it is, where `is_exact`, and
    /// else that it leaves the graph.
    fn assert_stable(&self, is_exact: bool) {
        let project = self.read();
        let text = self.project.read(project.lockfile);
        self.machine.lock(self.project.path());
        self.assert_locks(&project.graph);
        if is_exact {
            assert_eq!(self.project.read(project.lockfile), text);
        }
    }

    fn edit(&self, file: &str, edit: impl Fn(&str) -> String) {
        self.project.write(file, edit(&self.project.read(file)));
    }
}

/// What a made-up package exports.
#[derive(serde::Deserialize)]
struct Loaded {
    name: String,
    version: String,
    deps: BTreeMap<String, Loaded>,
}

impl Loaded {
    fn assert_is(&self, graph: &Graph, id: &NodeId) {
        if let Some(package) = id.package() {
            assert_eq!(format!("{}@{}", self.name, self.version), package.to_string());
        }
        for edge in graph.nodes[id].edges.iter().filter(|edge| edge.kind == EdgeKind::Prod) {
            if let Some((loaded, target)) =
                self.deps.get(edge.name.as_str()).zip(edge.target.as_ref())
            {
                loaded.assert_is(graph, target);
            }
        }
    }
}

/// How the scenario's project is saved.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Saved {
    Plainly,
    /// With CRLF, with tabs in JSON, and with no final newline in manifests.
    OnWindows,
}

/// Runs the whole scenario. `npmrc` chooses the lockfile's version.
async fn check(tool: Tool, member: &'static str, npmrc: &str, saved: Saved) {
    let project = scenario::project(tool, member);
    project.write(".npmrc", npmrc);
    let bench = Bench::new(tool, project, scenario::early(), scenario::late());
    let lockfile = tool.lockfile();
    let mut files = vec!["package.json".to_owned(), format!("{member}/package.json")];
    files.extend(["pnpm-workspace.yaml", ".yarnrc.yml"].map(str::to_owned));
    files.retain(|file| !file.starts_with('/') && bench.project.path().join(file).exists());
    if saved == Saved::OnWindows {
        for file in files.iter().map(String::as_str).chain([lockfile]) {
            bench.edit(file, |text| {
                let text =
                    if text.starts_with('{') { text.replace("  ", "\t") } else { text.into() };
                let text = if file.ends_with("package.json") { text.trim_end() } else { &text };
                text.replace('\n', "\r\n")
            });
        }
    }
    let old: BTreeMap<_, _> = files.iter().map(|it| (it.clone(), bench.project.read(it))).collect();

    let mut steps = scenario::steps(member);
    let format = bench.read().format;
    if matches!(format, Format::Npm(1) | Format::YarnClassic) {
        // These do not record peers.
        steps.retain(|step| !matches!(step, Step::Edge("steady@1.0.0", "host", _)));
    }
    let paths = bench.write(&steps).await.unwrap();

    let (holder, added) = scenario::added_override(tool);
    let mut changed = BTreeSet::from([lockfile.to_owned()]);
    for (file, old) in &old {
        let mut expected = scenario::raised(old);
        if file == holder {
            let added = match saved {
                Saved::OnWindows if holder == "package.json" => added.replace("  ", "\t"),
                _ => added.to_owned(),
            };
            let newline = if saved == Saved::OnWindows { "\r\n" } else { "\n" };
            let end = expected.rfind(&format!("{newline}}}")).unwrap_or(expected.len());
            expected.insert_str(end, &added.replace('\n', newline));
        }
        assert_eq!(bench.project.read(file), expected, "{file}");
        changed.extend((expected != *old).then(|| file.clone()));
    }
    assert_eq!(paths, changed);
    let text = bench.project.read(lockfile);
    assert!(!text.contains("unrelated to any move") && !text.contains(TOKEN));
    // Without this, a frozen install would not link the new release's command.
    assert_eq!(text.contains("hasBin: true"), tool.command() == "pnpm");
    if saved == Saved::OnWindows {
        assert_eq!(text.matches('\n').count(), text.matches("\r\n").count());
        assert_eq!(text.contains("\n\t\""), text.starts_with('{') && tool != Tool::Bun);
    }
    bench.assert_installs();
    // In lockfile 1, npm replaces what an overridden parent declares, which lockmend keeps.
    bench.assert_stable(saved == Saved::Plainly && format != Format::Npm(1));
}

macro_rules! scenarios {
    ($($name:ident: $tool:ident, $member:literal, $npmrc:literal, $saved:ident;)*) => {$(
        #[tokio::test]
        async fn $name() {
            check(Tool::$tool, $member, $npmrc, Saved::$saved).await;
        }
    )*};
}

scenarios! {
    npm_1: Npm, "", "lockfile-version=1", Plainly;
    npm_2: Npm, "", "lockfile-version=2", OnWindows;
    npm_3_workspace: Npm, "packages/w", "", Plainly;
    pnpm_8: Pnpm8, "", "", OnWindows;
    pnpm_9_workspace: Pnpm9, "packages/w", "", Plainly;
    pnpm_10_workspace: Pnpm10, "packages/w", "", Plainly;
    pnpm_12_workspace: Pnpm12, "packages/w", "", OnWindows;
    yarn_1_workspace: Yarn1, "packages/w", "", Plainly;
    berry_workspace: Berry, "packages/w", "", Plainly;
    berry: Berry, "", "", OnWindows;
    bun_workspace: Bun, "packages/w", "", Plainly;
}
