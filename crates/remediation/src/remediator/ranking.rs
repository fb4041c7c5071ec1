//! Ranks a scan's findings, and narrows them to those that are new or have a fix.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use advisories::{Feed, Threats};
use model::{Finding, PackageId, Reach};
use report::{Inventory, Ranked, Triage};
use vocab::Digest;
use worktree::RelativePath;

use super::{Remediator, Scanned};
use crate::Error;

/// The folder of the cache that has how each project reaches its flawed releases.
pub(super) const REACHES: &str = "reaches-v1";

/// How a scan is ranked and narrowed. The default keeps every finding, and uses any synced feeds.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Ranking {
    /// Keeps only the findings that the project lacked at its merge base with this git revision.
    pub since: Option<String>,
    /// Keeps only malware, and the findings that have a fixed release.
    pub only_fixable: bool,
    /// The files to read in place of the synced feeds.
    pub feeds: BTreeMap<Feed, PathBuf>,
}

impl Remediator {
    /// Ranks the findings of `scanned`, which then has only those that `ranking` keeps.
    pub fn rank(&self, scanned: &mut Scanned, ranking: &Ranking) -> Result<Ranked, Error> {
        let since = ranking.since.as_ref().map(|it| self.keep_new(scanned, it)).transpose()?;
        if ranking.only_fixable {
            let mut findings = std::mem::take(&mut scanned.scan.findings);
            let is_left_out = |it: &Finding| !it.malware && scanned.fixed_in(it).is_none();
            let left_out = findings.extract_if(.., |it| is_left_out(&it.finding)).count();
            scanned.scan.findings = findings;
            scanned.scan.filtered += left_out;
        }
        let findings = || scanned.scan.findings.iter().map(|it| &it.finding);
        let packages: Vec<_> = findings().map(|it| &it.key.package).collect();
        let threats = Threats::read(findings(), &ranking.feeds, &self.config.cache_dir)?;
        // Source that cannot be read fails no scan.
        let mut reaches = self.reaches(scanned, &packages).unwrap_or_default().into_iter();
        let triage = findings().map(|finding| {
            let mut triage = Triage::default();
            triage.fixed_in = scanned.fixed_in(finding).cloned();
            triage.reach = reaches.next().unwrap_or_default();
            triage.cvss = finding.ids().filter_map(|id| scanned.lookup.cvss.get(id)).max().cloned();
            triage.threat = threats.of(finding);
            (finding.key.clone(), triage)
        });
        // A narrowed scan is about particular findings.
        let is_whole = since.is_none() && scanned.request.selection.only.is_empty();
        let locked = scanned.project.packages().into_iter().filter(|_| is_whole);
        let mut records: Vec<_> = locked.flat_map(|it| scanned.lookup.informational(it)).collect();
        records.retain(|(_, it)| !scanned.settings.ignores.admit(it));
        Ok(Ranked::new(scanned.scan.clone(), triage.collect()).since(since).informed(records))
    }

    /// Parsing a large project takes as long as the rest of a scan, so its latest result is kept.
    fn reaches(&self, scanned: &Scanned, packages: &[&PackageId]) -> Result<Vec<Reach>, Error> {
        let Scanned { root, project, .. } = scanned;
        if packages.is_empty() {
            return Ok(Vec::new());
        }
        let inputs = project.inputs();
        let inputs: HashSet<_> = inputs.iter().map(RelativePath::as_path).collect();
        let is_wanted = |path: &Path| project.shows_usage(path) || inputs.contains(path);
        let sources = self.capture_only(root, &**project, is_wanted)?;
        let contents = sources.plain_files().map(|(path, it)| (path.to_string(), Digest::of(it)));
        let question =
            (env!("CARGO_PKG_VERSION"), project.manager(), packages, contents.collect::<Vec<_>>());
        let question = Digest::of(&serde_json::to_vec(&question).map_err(io::Error::from)?);

        let folder = self.config.cache_dir.join(REACHES);
        let file = folder.join(Digest::of(root.as_os_str().as_encoded_bytes()).to_hex());
        let kept = fs_err::read(&file).ok().and_then(|it| serde_json::from_slice(&it).ok());
        if let Some((_, reaches)) = kept.filter(|(asked, _): &(Digest, _)| *asked == question) {
            return Ok(reaches);
        }
        let reaches = project.reach(&sources, packages)?;
        let answer = serde_json::to_vec(&(question, &reaches)).map_err(io::Error::from)?;
        // An answer that is lost or torn only costs the parsing again.
        let _ = fs_err::create_dir_all(folder).and_then(|()| fs_err::write(file, answer));
        Ok(reaches)
    }
}

impl Scanned {
    /// All that the project locks, with the findings that are `ranked`.
    pub fn inventory(&self, ranked: Ranked) -> Inventory {
        let lockfile = self.path_in_repository(self.project.lockfile());
        let mut inventory = Inventory::new(ranked, self.plugin.ecosystem, lockfile);
        let packages = Vec::from_iter(self.project.packages());
        let places = packages.iter().zip(self.project.locate(&packages));
        inventory.releases = places.map(|(&release, place)| (release.clone(), place.dev)).collect();
        inventory.dependencies = self.project.dependencies();
        inventory
    }

    fn fixed_in(&self, Finding { key, .. }: &Finding) -> Option<&model::Version> {
        let advisory =
            self.lookup.set.of(&key.package.name)?.iter().find(|it| it.id == key.advisory)?;
        advisory.affected.fixed_in(&key.package.version)
    }
}
