//! The rows that plan or fix a real project.

use anyhow::{Context, Result};

use super::lab::Lab;
use super::project::{Manager, Project};
use super::subject;
use super::table::{Figure, Target, left_out};
use super::timing::{Sample, Series};

/// The phases of a run's `time` that are spent in a package manager or the project's scripts.
const CHILD_PHASES: [&str; 3] = ["locking", "installing", "checking"];

pub(super) fn dry_run(lab: &Lab, project: &Project, out: &mut Vec<Figure>) -> Result<()> {
    if project.manager != Manager::Npm {
        return Err(left_out("osv-scanner fixes only npm's lockfiles"));
    }
    let all = lab.compare(&[
        project.side("lockmend", [lab.lockmend(&["fix", "--dry-run"], lab.advisories()?)]),
        project.side("osv-scanner fix", [lab.osv_fix(project.lockfile)?]),
    ])?;
    let (ours, peer) = (&all[0], &all[1]);
    out.push(Figure {
        unit: format!("times faster than {}", peer.name),
        value: peer.over(ours, |it| it.wall),
        target: Target::AtLeast(10.0),
        basis: format!("{ours}\n{peer}"),
    });
    Ok(())
}

pub(super) fn first_attempt(lab: &Lab, project: &Project, out: &mut Vec<Figure>) -> Result<()> {
    if project.manager != Manager::Npm {
        return Err(left_out("`npm audit fix` and `npm ci` need npm's lockfile"));
    }
    let ours = project.side("lockmend", [lab.lockmend(&["fix"], lab.advisories()?)]);
    let report = ours.run(lab.scratch())?.report;
    let gates = report["gates"].as_array().context("lockmend reported no gates")?;
    let has_passed = gates.iter().all(|it| it["status"] == "passed" || it["status"] == "absent");
    if report["attempts"] != 1 || !has_passed {
        let attempts = &report["attempts"];
        return Err(left_out(format!("no fix passed at the first attempt ({attempts} made)")));
    }
    // The other sides run the very commands that lockmend chose.
    let checks = gates.iter().filter(|gate| gate["gate"] != "install");
    let checks = checks.filter_map(|gate| Some(lab.shell(gate["command"].as_str()?)));
    let checked = |name, first| project.side(name, [first].into_iter().chain(checks.clone()));

    let mut sides = vec![ours, checked("npm ci and the checks", lab.shell("npm ci"))];
    sides[1].run(lab.scratch())?;
    let peer = lab.audit("npm", "audit").and_then(|audit| {
        let peer = checked("npm audit fix and the checks", audit.args(["fix"]));
        peer.run(lab.scratch())?;
        sides.push(peer);
        Ok(())
    });

    let all = lab.rounds(&sides)?;
    let (ours, floor) = (&all[0], &all[1]);
    out.extend(all.get(2).map(|peer| Figure {
        unit: format!("times faster than {}", peer.name),
        value: peer.over(ours, |it| it.wall),
        target: Target::AtLeast(1.0),
        basis: peer.to_string(),
    }));
    out.push(Figure {
        unit: "times the floor".to_owned(),
        value: ours.over(floor, |it| it.wall),
        target: Target::AtMost(1.5),
        basis: format!("{ours}\n{floor}"),
    });
    out.push(own_time(ours));
    peer
}

/// All that is not a child's counts, with start-up, fetching and delivery.
fn own_time(runs: &Series) -> Figure {
    let spent = |run: &Sample, phase| subject::spent(&run.report, phase);
    let own = |run: &Sample| run.wall - CHILD_PHASES.map(|it| spent(run, it)).iter().sum::<f64>();
    let phases = CHILD_PHASES.map(|it| format!("{it} {:.2} s", runs.median(|run| spent(run, it))));
    Figure {
        unit: "% of the time is lockmend's own".to_owned(),
        value: runs.median(|run| 100.0 * own(run) / run.wall),
        target: Target::AtMost(5.0),
        basis: format!("{}, own {:.2} s", phases.join(", "), runs.median(own)),
    }
}
