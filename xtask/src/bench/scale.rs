//! The row that scans generated lockfiles of two sizes, and plans their fixes.

use anyhow::{Result, ensure};
use testkit::Registry;

use super::lab::Lab;
use super::synthetic::{self, AFFECTED_ONE_IN, Shape};
use super::table::{Figure, Target};
use super::timing::Side;

const SIZES: [usize; 2] = [30_000, 3_000];
/// Linear growth would be 10, and quadratic 100.
pub(super) const ABOUT_LINEAR: Target = Target::AtMost(15.0);
/// Each command, and the list of its report that has one item for each affected package.
const COMMANDS: [(&[&str], &str); 2] = [(&["scan"], "findings"), (&["fix", "--dry-run"], "moves")];

pub(super) fn measure(lab: &Lab, shape: Shape, out: &mut Vec<Figure>) -> Result<()> {
    let folder = tempfile::tempdir_in(lab.scratch())?;
    let mut inputs = Vec::new();
    for packages in SIZES {
        let project = folder.path().join(packages.to_string());
        let advisory = project.with_extension("json");
        shape.write(packages, &project)?;
        fs_err::write(&advisory, synthetic::advisory(packages).to_string())?;
        inputs.push((packages, project, advisory, Registry::start(shape.releases(packages))));
    }

    for (command, list) in COMMANDS {
        let sides = inputs.iter().map(|(packages, project, advisory, registry)| Side {
            name: format!("{packages} packages"),
            project: project.clone(),
            steps: vec![lab.lockmend(command, advisory).env("npm_config_registry", registry.url())],
        });
        let all = lab.compare(&sides.collect::<Vec<_>>())?;
        for (series, packages) in all.iter().zip(SIZES) {
            let found = series.samples[0].report[list].as_array().map_or(0, Vec::len);
            ensure!(found == packages / AFFECTED_ONE_IN, "{packages} packages gave {found} {list}");
        }
        let (large, small) = (&all[0], &all[1]);
        out.push(Figure {
            unit: format!("times the time to {} ten times the packages", command.join(" ")),
            value: large.over(small, |it| it.wall),
            target: ABOUT_LINEAR,
            basis: format!("{large}\n{small}"),
        });
        out.push(Figure {
            unit: "times the memory".to_owned(),
            value: large.over(small, |it| it.megabytes),
            target: ABOUT_LINEAR,
            basis: String::new(),
        });
    }
    Ok(())
}
