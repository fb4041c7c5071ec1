//! The row that plans ten times the flaws.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};
use testkit::{Registry, advisory, package};

use super::lab::Lab;
use super::scale::ABOUT_LINEAR;
use super::table::Figure;
use super::timing::Side;

/// How many releases the one package has after the locked one. Each fixes some of its flaws.
const RELEASES: usize = 200;

/// What there is ten times as much of.
#[derive(Clone, Copy)]
pub(super) enum Growth {
    Dependencies,
    Advisories,
}

impl Growth {
    pub(super) const ALL: [Self; 2] = [Self::Dependencies, Self::Advisories];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Dependencies => "flawed direct dependencies",
            Self::Advisories => "advisories on one package",
        }
    }

    fn sizes(self) -> [usize; 2] {
        match self {
            Self::Dependencies => [4_000, 400],
            Self::Advisories => [2_000, 200],
        }
    }

    /// For this many `flaws`, the number of packages and of the later releases of each.
    fn shape(self, flaws: usize) -> (usize, usize) {
        match self {
            Self::Dependencies => (flaws, 1),
            Self::Advisories => (1, RELEASES),
        }
    }
}

pub(super) fn measure(lab: &Lab, growth: Growth, out: &mut Vec<Figure>) -> Result<()> {
    let folder = tempfile::tempdir_in(lab.scratch())?;
    let (mut sides, mut registries) = (Vec::new(), Vec::new());
    for flaws in growth.sizes() {
        let (packages, releases) = growth.shape(flaws);
        let ids = (0..packages).flat_map(|it| (0..=releases).map(move |patch| (it, patch)));
        let registry =
            Registry::start(ids.map(|(it, patch)| package(&format!("{}@1.0.{patch}", name(it)))));
        let [project, advisories, cache] = ["project", "advisories", "cache"]
            .map(|it| folder.path().join(format!("{it}-{flaws}")));
        write_project(&project, packages)?;
        fs_err::create_dir(&advisories)?;
        for number in 0..flaws {
            let flaw = advisory(&format!("GENERATED-{number}"), &name(number % packages));
            let flaw = flaw.fixed(&format!("1.0.{}", 1 + number % releases));
            fs_err::write(advisories.join(format!("{number}.json")), flaw.json().to_string())?;
        }
        let step = lab.lockmend_with(&["fix", "--dry-run"], &advisories, &cache);
        let steps = vec![step.env("npm_config_registry", registry.url())];
        sides.push(Side { name: format!("{flaws} {}", growth.name()), project, steps });
        registries.push(registry);
    }
    let all = lab.compare(&sides)?;
    for (series, flaws) in all.iter().zip(growth.sizes()) {
        let moves = series.samples[0].report["moves"].as_array().map_or(0, Vec::len);
        ensure!(moves == growth.shape(flaws).0, "{} gave {moves} moves", series.name);
    }
    out.push(Figure {
        unit: format!("times the CPU to plan for ten times the {}", growth.name()),
        value: all[0].over(&all[1], |it| it.cpu),
        target: ABOUT_LINEAR,
        basis: format!("{}\n{}", all[0], all[1]),
    });
    Ok(())
}

/// A project that pins each of its `packages`, so that every fix edits the manifest.
fn write_project(folder: &Path, packages: usize) -> Result<()> {
    let pins: Value = (0..packages).map(|it| (name(it), "1.0.0")).collect();
    let manifest = json!({ "name": "generated", "dependencies": pins });
    let mut entries = Map::from_iter([(String::new(), manifest.clone())]);
    entries.extend(
        (0..packages)
            .map(|it| (format!("node_modules/{}", name(it)), json!({ "version": "1.0.0" }))),
    );
    let lockfile = json!({ "name": "generated", "lockfileVersion": 3, "packages": entries });
    fs_err::create_dir(folder)?;
    fs_err::write(folder.join("package.json"), format!("{manifest:#}"))?;
    Ok(fs_err::write(folder.join("package-lock.json"), format!("{lockfile:#}"))?)
}

fn name(package: usize) -> String {
    format!("generated-{package:04}")
}
