//! Compares a scan with the project as it was at a merge base.

use std::collections::BTreeSet;
use std::path::Path;

use model::FindingKey;
use report::{Sighting, Since};
use worktree::{Changes, History, ObjectId};

use super::{Remediator, Scanned};
use crate::project::{names, sightings};
use crate::{Error, Files, Project};

/// The files beside a lockfile or above it that may say how it is read.
const SETTINGS: [&str; 4] = ["json", "toml", "yaml", "yml"];

impl Remediator {
    /// Leaves `scanned` only the findings that it lacked at its merge base with `revision`.
    ///
    /// Both sides are matched against the same advisories and settings, so a new advisory on an
    /// old release is not new.
    pub(super) fn keep_new(&self, scanned: &mut Scanned, revision: &str) -> Result<Since, Error> {
        let git = self.config.git();
        let history = History::of(&git, &scanned.root)?;
        let base = history.merge_base(revision, !self.config.offline)?;
        let known = project_at(&history, &base, scanned)?.map(|before| {
            // A package that is gone has no finding now, and needs no advisories.
            let mut advisories = scanned.lookup.set.clone();
            for name in names(&*before).into_iter().filter(|it| scanned.lookup.set.of(it).is_none())
            {
                advisories.insert(name, Vec::new());
            }
            let all = sightings(&*before, &advisories);
            let had = scanned.request.selection.select(all, &scanned.settings).findings;
            remove_known(
                &mut scanned.scan.findings,
                had.iter().map(crate::stored::Sighting::key).collect(),
            )
        });
        Ok(Since::new(revision, base.to_string(), known))
    }
}

/// Takes out and counts the `findings` that the project `had`. A flaw that a release keeps
/// through an upgrade is not new, and one more flawed release beside the old ones is. Each release of
/// malware is a payload of its own.
fn remove_known(findings: &mut Vec<Sighting>, mut had: BTreeSet<&FindingKey>) -> usize {
    let all = findings.len();
    findings.retain(|it| !had.remove(&it.finding.key));
    findings.retain(|Sighting { finding, .. }| {
        let replaced = had.iter().copied().find(|it| it.flaw() == finding.key.flaw());
        finding.malware || !replaced.is_some_and(|it| had.remove(it))
    });
    all - findings.len()
}

/// The project as `commit` has it, in the same folder or in one that it has moved from.
fn project_at(
    history: &History<'_>,
    commit: &ObjectId,
    Scanned { plugin, root, project, .. }: &Scanned,
) -> Result<Option<Box<dyn Project>>, Error> {
    let folder = root.strip_prefix(history.top()).unwrap_or(Path::new(""));
    let is_lockfile = |path: &Path| {
        plugin.lockfiles.iter().copied().chain([project.lockfile()]).any(|it| path.ends_with(it))
    };
    let inputs =
        [project.inputs(), project.locked_settings(&worktree::Snapshot::default())].concat();
    let inputs: BTreeSet<_> = inputs.iter().filter_map(|it| it.as_path().file_name()).collect();
    let files = history.files(commit, |path| {
        let is_setting =
            path.extension().is_some_and(|it| SETTINGS.iter().any(|known| it == *known))
                && path.parent().is_some_and(|it| folder.starts_with(it));
        is_setting || is_lockfile(path) || path.file_name().is_some_and(|it| inputs.contains(it))
    })?;
    let scratch = tempfile::tempdir()?;
    let copy = scratch.path().join("base");
    files.materialise(&Changes::default(), &copy)?;
    let read = |folder: &Path| {
        let root = copy.join(folder);
        let files = Files::for_scan(&root);
        // The project may have changed its package manager since.
        [Some(&project.manager()), None]
            .into_iter()
            .find_map(|it| plugin.operations.read(files, it).ok())
    };
    if let Some(before) = read(folder) {
        return Ok(Some(before));
    }
    let lockfiles = files.paths().map(worktree::RelativePath::as_path).filter(|it| is_lockfile(it));
    let gone = lockfiles.filter(|it| !history.top().join(it).exists());
    let now = project.packages();
    // As for git, a move keeps at least half of what there was.
    let likeness = |before: Box<dyn Project>| {
        let (kept, all) = (before.packages().intersection(&now).count(), before.packages().len());
        (kept * 2 >= all).then_some((kept, before))
    };
    let moved = gone.filter_map(|it| likeness(read(it.parent()?)?)).max_by_key(|(kept, _)| *kept);
    Ok(moved.map(|(_, before)| before))
}
