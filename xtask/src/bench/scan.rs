//! The rows that scan a real project.

use anyhow::Result;

use super::lab::Lab;
use super::project::{Manager, Project};
use super::table::{Figure, Target};

pub(super) fn against_peers(lab: &Lab, project: &Project, out: &mut Vec<Figure>) -> Result<()> {
    let mut peers = vec![("osv-scanner", lab.osv_scan(project.lockfile))];
    match project.manager {
        Manager::Npm => peers.push(("npm audit", lab.audit("npm", "auditReportVersion"))),
        Manager::Pnpm => peers.push(("pnpm audit", lab.audit("pnpm", "advisories"))),
        Manager::Yarn | Manager::Bun => {}
    }
    let mut sides = vec![project.side("lockmend", [lab.lockmend(&["scan"], lab.advisories()?)])];
    let mut absent = Ok(());
    for (name, step) in peers {
        match step {
            Ok(step) => sides.push(project.side(name, [step])),
            Err(reason) => absent = Err(reason),
        }
    }

    let all = lab.compare(&sides)?;
    let ours = &all[0];
    out.extend(all[1..].iter().map(|peer| Figure {
        unit: format!("times faster than {}", peer.name),
        value: peer.over(ours, |it| it.wall),
        target: Target::AtLeast(10.0),
        basis: peer.to_string(),
    }));
    out.push(Figure {
        unit: "MB at the peak".to_owned(),
        value: ours.median(|it| it.megabytes),
        target: Target::AtMost(60.0),
        basis: ours.to_string(),
    });
    absent
}

pub(super) fn against_more_advisories(
    lab: &Lab,
    project: &Project,
    out: &mut Vec<Figure>,
) -> Result<()> {
    let side = |name, zip| project.side(name, [lab.lockmend(&["scan"], zip)]);
    let sides = [side("large zip", lab.large_advisories()?), side("small zip", lab.advisories()?)];
    let all = lab.compare(&sides)?;
    let (large, small) = (&all[0], &all[1]);
    out.push(Figure {
        unit: "times as long with the large zip".to_owned(),
        value: large.over(small, |it| it.wall),
        target: Target::AtMost(1.5),
        basis: format!("{large}\n{small}"),
    });
    Ok(())
}
