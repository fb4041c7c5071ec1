//! The row in which a real fix is served with a fault in it.

mod planting;
mod proxy;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use self::planting::{Fault, Kind, Trees};
use self::proxy::Proxy;
use super::lab::Lab;
use super::project::{Manager, Project};
use super::table::{Figure, Target, left_out};

/// No figure here is a time, so projects may share the machine.
const AT_ONCE: usize = 2;
/// The JavaScript parser recurses.
const STACK_BYTES: usize = 256 << 20;

/// What became of one fault.
struct Trial {
    kind: Kind,
    /// The evidence with which lockmend delivered it, if it did.
    delivered: Option<String>,
    fails_own_checks: bool,
}

pub(super) fn measure(lab: &Lab, projects: &[Project], out: &mut Vec<Figure>) -> Result<()> {
    let pending = Mutex::new(projects.iter().filter(|it| it.manager == Manager::Npm));
    let work = || -> Result<Vec<Trial>> {
        let mut trials = Vec::new();
        while let Some(project) = pending.lock().ok().and_then(|mut it| it.next()) {
            trials.extend(try_faults(lab, project).context(project.name.clone())?);
        }
        Ok(trials)
    };
    let trials = thread::scope(|scope| {
        let start = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let workers = (0..AT_ONCE).map(start).collect::<Result<Vec<_>, _>>()?.into_iter();
        workers
            .map(|it| it.join().map_err(|_| anyhow!("a worker panicked"))?)
            .collect::<Result<Vec<_>>>()
    })?;
    let (functions, others): (Vec<_>, Vec<_>) =
        trials.iter().flatten().partition(|it| it.kind == Kind::Function);
    if functions.is_empty() || others.is_empty() {
        return Err(left_out("it needs --projects that npm installs, and that have fixes"));
    }
    out.push(Figure {
        unit: "% caught, where a release cannot load or loses what is used".to_owned(),
        value: share(&others, |it| it.delivered.is_none()),
        target: Target::AtLeast(100.0),
        basis: tally(&others),
    });
    out.push(Figure {
        unit: "% caught or labelled other than `ran`, where a changed function throws".to_owned(),
        value: share(&functions, |it| it.delivered.as_deref() != Some("ran")),
        target: Target::AtLeast(95.0),
        basis: tally(&functions),
    });
    Ok(())
}

fn share(trials: &[&Trial], counts: impl Fn(&Trial) -> bool) -> f64 {
    let each = trials.iter().map(|it| (f64::from(counts(it)), 1.0));
    let (some, all) = each.fold((0.0, 0.0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    100.0 * some / all
}

fn tally(trials: &[&Trial]) -> String {
    let mut counts: BTreeMap<Kind, BTreeMap<&str, usize>> = BTreeMap::new();
    for trial in trials {
        let alone = trial.fails_own_checks.then_some("caught by the project's checks alone");
        for word in ["all", trial.delivered.as_deref().unwrap_or("caught")].into_iter().chain(alone)
        {
            *counts.entry(trial.kind).or_default().entry(word).or_default() += 1;
        }
    }
    counts
        .iter()
        .map(|(kind, counts)| format!("{kind:?}: {counts:?}"))
        .collect::<Vec<_>>()
        .join("\n")
}

fn try_faults(lab: &Lab, project: &Project) -> Result<Vec<Trial>> {
    let scratch = tempfile::tempdir_in(lab.scratch())?;
    let scratch = scratch.path();
    let [untouched, fixed, cache] = ["untouched", "fixed", "cache"].map(|it| scratch.join(it));
    let fix = |flags: &[&str], cache: &Path| -> Result<_> {
        Ok(lab.lockmend_with(&[&["fix"], flags].concat(), lab.advisories()?, cache))
    };
    let whole = fix(&[], &lab.cache().join("lockmend"))?;
    let report = project.side("", [whole]).run(scratch)?.report;
    fs_err::rename(scratch.join("project"), &fixed)?;
    ensure!(Command::new("cp").arg("-a").arg(&project.folder).arg(&untouched).status()?.success());
    lab.shell("npm ci --ignore-scripts --legacy-peer-deps").run_in(&untouched, scratch)?;
    lab.shell("npm ci --legacy-peer-deps").run_in(&fixed, scratch)?;
    let gates = report["gates"].as_array().context("lockmend reported no gates")?;
    let checks = gates.iter().filter(|it| it["gate"] != "install" && it["status"] == "passed");
    let checks = checks.filter_map(|it| it["command"].as_str()).collect::<Vec<_>>().join(" && ");
    let checks = lab.shell(&checks);
    checks.run_in(&fixed, scratch).context("its checks fail with no fault")?;

    let faults = Trees { untouched: &untouched, fixed: &fixed }.faults(&report)?;
    let proxy = Proxy::start(faults.iter().map(|it| it.package.clone()).collect())?;
    let mut trials = Vec::new();
    for fault in &faults {
        let Fault { kind, package, version, what, .. } = fault;
        let fails_own_checks =
            fault.with_it_in(&fixed, || checks.run_in(&fixed, scratch).is_err())?;
        proxy.serve(fault)?;
        let packuments = cache.join("packuments-v1");
        if packuments.exists() {
            fs_err::remove_dir_all(packuments)?;
        }
        let release = format!("{package}@{version}");
        let step = fix(&["--only", package, "--to", &release, "--attempts=1"], &cache)?;
        let run =
            project.side("", [step.env("npm_config_registry", proxy.url())]).run(scratch)?.report;
        let items = |list: &str| run[list].as_array().cloned().unwrap_or_default().into_iter();
        let is_it = |it: &Value| it["package"] == *package;
        let delivered = items("moves")
            .find(is_it)
            .map(|it| it["evidence"].as_str().unwrap_or_default().to_owned());
        let is_caught = items("remaining").any(|it| is_it(&it) && it["reason"] == "broke_check");
        let ending = delivered.as_deref().unwrap_or(if is_caught { "caught" } else { "void" });
        eprintln!(
            "{}: {release} {what}: {ending}; own checks fail: {fails_own_checks}",
            project.name
        );
        // A fix that is left for another reason shows nothing.
        if delivered.is_some() || is_caught {
            trials.push(Trial { kind: *kind, delivered, fails_own_checks });
        }
    }
    Ok(trials)
}
