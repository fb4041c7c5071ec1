//! Fixes a story as `fix` would, and lets the real manager judge the result.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use jiff::{SignedDuration, Timestamp};
use model::{Advisory, AdvisorySet, Affected, FindingKey, Severity};
use npm_graph::{Blueprint, Catalog};
use npm_planner::{
    Missing, Policy, RuledOut, World, check_formatting, check_lockfile, draft, plan, rescan,
};
use npm_tools::LockError;
use testkit::Tool;

use super::story::{Extra, Story};
use super::{Bench, Tools};

/// Prints each release that Node can load from the workspaces in its arguments.
const LOADED: &str = "
const { createRequire } = require('module'), seen = new Set();
function visit(file, isOwn) {
  if (seen.has(file) || !seen.add(file)) return;
  const it = require(file), from = createRequire(file);
  if (!/^(app|member)/.test(it.name)) console.log(`${it.name}@${it.version}`);
  const needed = { ...it.dependencies, ...(isOwn && it.devDependencies) };
  for (const name in { ...needed, ...it.optionalDependencies, ...it.peerDependencies }) {
    let found;
    try { found = from.resolve(`${name}/package.json`); } catch (error) { if (needed[name]) throw error; }
    if (found && !name.startsWith('member')) visit(found, false);
  }
}
for (const folder of process.argv.slice(1)) visit(require('path').resolve(folder, 'package.json'), true);
";

/// Checks that no move changes no byte, and that the fix for `leaf` installs frozen as planned.
pub(super) async fn judge(story: &Story, bench: &Bench) -> Result<(), String> {
    let (tools, root) = (bench.tools().await, bench.project.path());
    lock_unchanged(&tools, root).await?;
    if root.join("node_modules").exists() && story.tool == Tool::Yarn1 {
        return Err("locking has installed packages".to_owned());
    }
    let blueprint = fix(&tools, bench).await?;

    install_frozen(story, bench)?;
    let loaded = loaded(bench)?;
    let planned: BTreeSet<_> = blueprint.graph.packages().iter().map(ToString::to_string).collect();
    if !loaded.contains("leaf@1.0.2") || !loaded.is_subset(&planned) {
        return Err(format!("Node loads {loaded:?}, and the plan was {planned:?}"));
    }
    // These projects install only in a way that lockmend must find out.
    if story.flag().is_some() || story.has(Extra::Unserved) {
        let ran = tools.manager.download(root).await.map_err(|error| error.to_string())?;
        if !ran.passed() {
            return Err(format!("`{}` failed:\n{}", ran.command(), ran.log()));
        }
    }
    Ok(())
}

/// Locks the project in `root` with no move, which must change no file.
pub(super) async fn lock_unchanged(tools: &Tools, root: &Path) -> Result<(), String> {
    let graph = tools.before.graph.clone();
    let blueprint = Blueprint { graph, ranges: Vec::new(), overrides: Vec::new() };
    let lockfile = || fs_err::read_to_string(root.join(tools.before.lockfile)).unwrap();
    let old = lockfile();
    let changed = tools.locker().write(root, &blueprint).await.map_err(|it| explain(&it))?;
    if changed.is_empty() && lockfile() == old {
        return Ok(());
    }
    Err(format!("no move changed {changed:?}:\n{}", difference(&old, &lockfile())))
}

/// Installs as the project's owner would.
pub(super) fn install_frozen(story: &Story, bench: &Bench) -> Result<(), String> {
    let mut command = bench.machine.command(bench.project.path());
    output(command.args(story.tool.frozen_install()).args(story.flag())).map(drop)
}

/// Plans and writes the fix, and puts it to the rescan and lockfile gates.
async fn fix(tools: &Tools, bench: &Bench) -> Result<Blueprint, String> {
    let mut library =
        Library { tools, catalog: Catalog::default(), advisories: AdvisorySet::default() };
    let finding = FindingKey { package: "leaf@1.0.0".parse().unwrap(), advisory: flaw().id };
    let targets = BTreeSet::from([finding]);
    let plan = library.ask(|world| plan(world, &targets, &RuledOut::default())).await;
    if !plan.left.is_empty() {
        return Err(format!("the planner left {:?}", plan.left));
    }
    let blueprint = library.ask(|world| draft(world, &plan.fixes)).await.blueprint;
    let old = bench.project.read(tools.before.lockfile);
    tools.locker().write(bench.project.path(), &blueprint).await.map_err(|it| explain(&it))?;

    let new = bench.project.read(tools.before.lockfile);
    let after = npm_tools::read_project(bench.project.path(), None)
        .map_err(|error| format!("{error:?}\n{}", difference(&old, &new)))?;
    let found =
        library.ask(|world| rescan(&tools.before.graph, &after.graph, world.advisories)).await;
    let mut violations = library.ask(|world| check_lockfile(world, &blueprint, &after)).await;
    violations.extend(check_formatting(old.as_bytes(), new.as_bytes()));
    if !violations.is_empty() || !found.remaining.is_empty() || found.fixed.is_empty() {
        return Err(format!(
            "the gates found {violations:?} and {found:?}\n{}",
            difference(&old, &new)
        ));
    }
    Ok(blueprint)
}

fn flaw() -> Advisory {
    Advisory {
        id: "GHSA-leaf".parse().unwrap(),
        aliases: BTreeSet::new(),
        summary: String::new(),
        severity: Severity::High,
        malware: false,
        affected: Affected { versions: ["1.0.0".parse().unwrap()].into(), ranges: Vec::new() },
    }
}

/// What the planner has asked for so far.
struct Library<'a> {
    tools: &'a Tools,
    catalog: Catalog,
    advisories: AdvisorySet,
}

impl Library<'_> {
    async fn ask<T>(&mut self, question: impl Fn(World<'_>) -> Result<T, Missing>) -> T {
        let (now, min_release_age) = (Timestamp::now(), SignedDuration::ZERO);
        let policy = &Policy { allow_major: false, now, min_release_age, node: None };
        loop {
            let Self { tools, catalog, advisories } = self;
            let missing =
                match question(World { project: &tools.before, catalog, advisories, policy }) {
                    Ok(answer) => return answer,
                    Err(missing) => missing,
                };
            tools.registry.fetch(missing.packuments, catalog).await.unwrap();
            for name in missing.advisories {
                let flaws = Vec::from_iter((name.as_str() == "leaf").then(flaw));
                advisories.insert(name, flaws);
            }
        }
    }
}

fn loaded(bench: &Bench) -> Result<BTreeSet<String>, String> {
    let (root, mut node) = (bench.project.path(), Command::new("node"));
    if root.join(".pnp.cjs").exists() {
        node.arg("--require").arg(root.join(".pnp.cjs"));
    }
    let folders = bench.read().workspaces.into_keys().map(|folder| format!("./{folder}"));
    node.args(["--eval", LOADED]).args(folders).current_dir(root);
    Ok(output(&mut node)?.lines().map(str::to_owned).collect())
}

fn output(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    if output.status.success() {
        Ok(stdout.into_owned())
    } else {
        Err(format!("{} failed:\n{stdout}{stderr}", command.get_program().display()))
    }
}

fn explain(error: &LockError) -> String {
    match error {
        LockError::Refused(refusal) => format!("{refusal}\n{}", refusal.log().unwrap_or_default()),
        LockError::Fault(fault) => format!("{fault:?}"),
    }
}

/// The first lines that only one of the texts has, in their order.
fn difference(old: &str, new: &str) -> String {
    const SHOWN: usize = 60;
    let (mut old, mut new) = (old.lines().peekable(), new.lines().peekable());
    let mut lines = Vec::new();
    while lines.len() < SHOWN {
        let ahead = |rest: &std::iter::Peekable<std::str::Lines<'_>>, line: &str| {
            rest.clone().take(SHOWN).position(|it| it == line).unwrap_or(SHOWN)
        };
        match (old.peek().copied(), new.peek().copied()) {
            (None, None) => break,
            (gone, came) if gone == came => _ = (old.next(), new.next()),
            (Some(gone), came)
                if came.is_none_or(|came| ahead(&old, came) <= ahead(&new, gone)) =>
            {
                lines.extend(old.next().map(|line| format!("-{line}")));
            }
            _ => lines.extend(new.next().map(|line| format!("+{line}"))),
        }
    }
    lines.join("\n")
}
