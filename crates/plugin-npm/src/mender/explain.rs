//! Questions about a project that take planning, but no run: `why` and `overrides`.

use std::collections::BTreeSet;
use std::path::Path;

use model::{Finding, PackageId};
use npm_graph::{Manager, Paths, Project};
use npm_planner::{Missing, RuledOut, World};
use npm_tools::{Config, Node, Registry};
use report::{Explanation, Remedy, Request};

use super::Mender;
use crate::Error;
use crate::library::Library;
use crate::options::Terms;
use crate::selection::{names_advisory, names_package};
use crate::sightings::{locked_names, path_to};

impl Mender {
    /// Who holds each locked release that `name` means, and what would free it of its findings.
    ///
    /// `name` is a package, a `name@version` or an advisory id. A known advisory that the project
    /// does not have gives no explanation.
    pub async fn why(
        &self,
        folder: &Path,
        manager: Option<Manager>,
        name: &str,
    ) -> Result<Vec<Explanation>, Error> {
        let root = npm_tools::find_root(folder)?;
        let survey = npm_tools::survey_in_step(&root, manager)?;
        let selection = crate::Selection { only: vec![name.to_owned()], ..Default::default() };
        self.scan_project(&root, &survey, &selection).await?;
        let project = survey.project;
        let paths = project.graph.paths();
        self.ask(&root, &project, |world| {
            let meant = world.project.graph.packages().into_iter().filter_map(|package| {
                let mut findings = world.advisories.findings(package)?;
                let is_named = names_package(name, package);
                findings.retain(|finding| is_named || names_advisory(name, finding));
                (is_named || !findings.is_empty())
                    .then(|| explain(world, &paths, package, &findings))
            });
            meant.collect()
        })
        .await
    }

    /// The selectors of the overrides without which every locked version would still be in range.
    pub async fn unneeded_overrides(
        &self,
        folder: &Path,
        manager: Option<Manager>,
    ) -> Result<Vec<String>, Error> {
        let root = npm_tools::find_root(folder)?;
        let project = npm_tools::read_project(&root, manager)?;
        self.unneeded_in(&root, &project).await
    }

    pub(super) async fn unneeded_in(
        &self,
        root: &Path,
        project: &Project,
    ) -> Result<Vec<String>, Error> {
        if project.overrides.is_empty() {
            return Ok(Vec::new());
        }
        let unneeded = self.ask(root, project, npm_planner::unneeded_overrides).await?;
        Ok(unneeded.into_iter().map(|it| it.selector).collect())
    }

    async fn ask<T>(
        &self,
        root: &Path,
        project: &Project,
        question: impl Fn(World<'_>) -> Result<T, Missing>,
    ) -> Result<T, Error> {
        let config = &self.parts.config;
        let host = config.host();
        let source = config.advisories_for(&config.advisory_source(), root, project.format)?;
        let registries = Config::read(&host, root, project.format)?;
        let registry = Registry::for_project(&host, &registries, project).await?;
        let terms = Terms { policy: config.policy.clone(), date: config.now() };
        let policy = terms.for_planner(Some(Node::find(&host).await?.version().clone()));
        let mut library = Library::new(source.lookup(locked_names(project)).await?.set);
        loop {
            match question(library.world(project, &policy)) {
                Ok(answer) => return Ok(answer),
                Err(missing) => library.fetch(missing, &registry, &source).await?,
            }
        }
    }
}

fn explain(
    world: World<'_>,
    paths: &Paths<'_>,
    package: &PackageId,
    findings: &[Finding],
) -> Result<Explanation, Missing> {
    let targets = findings.iter().map(|finding| finding.key.clone()).collect();
    let plan = npm_planner::plan(world, &targets, &RuledOut::default())?;
    let among = |keys: &BTreeSet<_>| -> Vec<Finding> {
        findings.iter().filter(|finding| keys.contains(&finding.key)).cloned().collect()
    };
    let freed =
        plan.fixes.iter().map(|fix| (among(fix.clears()), Remedy::Moves(fix.moves().to_vec())));
    let mut remedies: Vec<_> = freed.collect();
    for (key, obstacle) in plan.left {
        let left = among(&BTreeSet::from([key]));
        let is_same = |remedy: &Remedy| matches!(remedy, Remedy::Blocked(it) if *it == obstacle);
        match remedies.iter_mut().find(|(_, remedy)| is_same(remedy)) {
            Some((group, _)) => group.extend(left),
            None => remedies.push((left, Remedy::Blocked(obstacle))),
        }
    }

    let fixed_releases = fixed_releases(world, package, findings);
    let requests = npm_planner::requests(world, package)?.into_iter().map(|(dependent, spec)| {
        let blocks = !fixed_releases.is_empty() && !fixed_releases.iter().any(|it| spec.admits(it));
        Request { path: path_to(world.project, paths, &dependent), spec: spec.to_string(), blocks }
    });
    Ok(Explanation { package: package.clone(), requests: requests.collect(), remedies })
}

/// The newer releases of `package` that are free of as many of `findings` as any release is.
fn fixed_releases<'a>(
    world: World<'a>,
    package: &PackageId,
    findings: &[Finding],
) -> Vec<&'a model::Version> {
    let mut flaws = world.advisories.of(&package.name).unwrap_or_default().to_vec();
    flaws.retain(|flaw| findings.iter().any(|finding| finding.key.advisory == flaw.id));
    let flaws_in = |version| flaws.iter().filter(|flaw| flaw.affected.contains(version)).count();
    let published = world.catalog.of(&package.name).into_iter().flat_map(|it| it.releases.keys());
    let mut newer: Vec<_> =
        published.filter(|it| **it > package.version && !it.is_prerelease()).collect();
    let fewest = newer.iter().map(|version| flaws_in(version)).min();
    newer.retain(|version| Some(flaws_in(version)) == fewest && fewest < Some(findings.len()));
    newer
}
