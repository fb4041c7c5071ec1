//! The row that commits checkpoints. The example that it runs makes its own pairs.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use super::cargo;
use super::table::{Figure, Target};

pub(super) fn measure(out: &mut Vec<Figure>) -> Result<()> {
    let output = (cargo()?.args(["run", "--quiet", "--release", "--package", "workflow"]))
        .args(["--example", "commit_cost"])
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "commit_cost failed with {}", output.status);
    let line = String::from_utf8(output.stdout)?;
    let (basis, ratio) = line.trim().rsplit_once(", ratio ").context("it printed no ratio")?;
    out.push(Figure {
        unit: "times a bare durable insert".to_owned(),
        value: ratio.parse()?,
        target: Target::AtMost(3.0),
        basis: basis.to_owned(),
    });
    Ok(())
}
