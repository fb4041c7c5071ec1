//! The row that scans generated lockfiles of two sizes.

use anyhow::{Result, ensure};

use super::lab::Lab;
use super::synthetic::{self, AFFECTED_ONE_IN, Shape};
use super::table::{Figure, Target};
use super::timing::Side;

const SIZES: [usize; 2] = [30_000, 3_000];
/// Linear growth would be 10, and quadratic 100.
const ABOUT_LINEAR: Target = Target::AtMost(15.0);

pub(super) fn measure(lab: &Lab, shape: Shape, out: &mut Vec<Figure>) -> Result<()> {
    let folder = tempfile::tempdir_in(lab.scratch())?;
    let mut sides = Vec::new();
    for packages in SIZES {
        let project = folder.path().join(packages.to_string());
        let advisory = project.with_extension("json");
        shape.write(packages, &project)?;
        fs_err::write(&advisory, synthetic::advisory(packages).to_string())?;
        let steps = vec![lab.lockmend(&["scan"], &advisory)];
        sides.push(Side { name: format!("{packages} packages"), project, steps });
    }

    let all = lab.compare(&sides)?;
    for (series, packages) in all.iter().zip(SIZES) {
        let report = &series.samples[0].report;
        let findings = report["findings"].as_array().map_or(0, Vec::len);
        ensure!(
            report["packages"] == packages && findings == packages / AFFECTED_ONE_IN,
            "of {packages} packages, the scan saw {} with {findings} findings",
            report["packages"]
        );
    }
    let (large, small) = (&all[0], &all[1]);
    out.push(Figure {
        unit: "times the time for ten times the packages".to_owned(),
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
    Ok(())
}
