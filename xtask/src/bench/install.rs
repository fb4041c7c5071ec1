//! The rows that time what a package manager does for lockmend.

use anyhow::{Result, ensure};

use super::lab::Lab;
use super::project::Manager;
use super::subject::{Subject, spent};
use super::table::{Figure, Target, left_out};
use super::timing::{FRESH, Series};

pub(super) fn yarn_lock(lab: &Lab, subject: &Subject, out: &mut Vec<Figure>) -> Result<()> {
    if subject.manager() != Manager::Yarn {
        return Err(left_out("it needs Yarn 1's lockfile"));
    }
    let all = lab.compare(&[
        subject.side("lockmend", [subject.lockmend(lab, &["fix"])]),
        subject.side("yarn install", [subject.frozen_install(lab, "--ignore-scripts")]),
    ])?;
    check_delivery(&all[0])?;
    let locking = all[0].part(|it| spent(&it.report, "locking"));
    out.push(Figure {
        unit: "frozen installs for all the locking of a run".to_owned(),
        value: locking.over(&all[1], |it| it.wall),
        target: Target::AtMost(1.0),
        basis: format!("locking: {:.3} s\n{}", locking.median(|it| it.wall), all[1]),
    });
    Ok(())
}

/// A run with an empty cache, for a user who has installed the project, beside a later one.
pub(super) fn first_run(lab: &Lab, subject: &Subject, out: &mut Vec<Figure>) -> Result<()> {
    let empty = lab.scratch().join(FRESH);
    let first = subject.side("first run", [subject.lockmend_with(lab, &["fix"], &empty)]);
    let second = subject.side("second run", [subject.lockmend(lab, &["fix"])]);
    subject.side("", [subject.frozen_install(lab, "--ignore-scripts")]).run(lab.scratch())?;
    second.run(lab.scratch())?;

    let all = lab.rounds(&[first, second])?;
    all.iter().try_for_each(check_delivery)?;
    let lines = all.iter().map(|runs| {
        let phases = ["fetching", "locking", "installing"]
            .map(|it| format!("{it} {:.2} s", runs.median(|run| spent(&run.report, it))));
        format!("{runs}; {}", phases.join(", "))
    });
    out.push(Figure {
        unit: "times a second run".to_owned(),
        value: all[0].over(&all[1], |it| it.wall),
        target: Target::AtMost(1.2),
        basis: lines.collect::<Vec<_>>().join("\n"),
    });
    Ok(())
}

fn check_delivery(runs: &Series) -> Result<()> {
    let has_delivered = runs.samples.iter().all(|run| run.report["delivered"] == true);
    ensure!(has_delivered, "{} delivered no fix", runs.name);
    Ok(())
}
