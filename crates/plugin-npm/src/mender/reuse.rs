//! Goes on with the run of an equal request, for as long as its result is true of the project.

use std::collections::BTreeSet;
use std::path::Path;

use model::FindingKey;
use vocab::Digest;
use workflow::Run;
use worktree::Snapshot;

use super::delivery::changes_in;
use super::records::summary_of;
use super::{FixRequest, Mender};
use crate::progress::Progress;
use crate::project_files::SettingsFiles;
use crate::sightings::{locked_names, sightings};
use crate::snapshot::{self, SnapshotFiles};
use crate::subgraph::Subgraph;
use crate::{Delivery, Error, Selection, adapter};

impl Mender {
    /// What the runs of equal requests are indexed by.
    pub(super) fn case_of(&self, root: &Path, request: &FixRequest) -> Result<String, Error> {
        let config = &self.parts.config;
        let asked = (root.as_os_str(), &request.selection, request.dry_run, &request.delivery);
        let terms =
            (&config.policy, config.advisory_source(), config.offline, config.repair_options());
        let json = serde_json::to_vec(&(asked, terms)).map_err(workflow::Error::Unstorable)?;
        Ok(format!("fix-{}", Digest::of(&json).to_hex()))
    }

    /// The latest run of `case`, brought to rest, unless the project or its findings have changed.
    pub(super) async fn reusable(
        &self,
        case: &str,
        selection: &Selection,
    ) -> Result<Option<Run>, Error> {
        let Some(run) = self.engine.open_case(case).await? else { return Ok(None) };
        let options = run.options::<Subgraph>()?;
        let root = &options.root;
        if options.delivery == Delivery::WorkingTree && run.state().kind().is_at_rest() {
            // A tree that was left half written is neither the snapshot nor the result. If
            // something else is in the way, the comparison below or the next delivery finds it.
            let _ = self.deliver(&run).await;
        }

        let before = Snapshot::from_blob(run.blob(options.snapshot).await?.bytes())?;
        let project = npm_tools::read_project(root, selection.manager)?;
        let now = snapshot::capture(&self.parts.config, root, &project, &options.delivery)?;
        let is_unchanged = now == before
            || (options.delivery == Delivery::WorkingTree && now == patched(&run, &before).await?);
        if !is_unchanged {
            return Ok(None);
        }
        drop((now, project));

        let run = adapter::drive(&self.parts, run).await?;
        let found = self.findings_in(&patched(&run, &before).await?, root, selection).await?;
        let known = summary_of(&run).await?.outcome.remaining.into_iter();
        let mut known: BTreeSet<_> = known.map(|left| left.sighting.finding.key).collect();
        // A lockfile shows none of the findings that only the install did.
        let unlisted = Progress::after(&run.history::<Subgraph>().await?).unlisted;
        known.retain(|key| found.contains(key) || unlisted.iter().all(|it| it.key() != key));
        Ok((found == known).then_some(run))
    }

    /// By today's advisories and ignores, which may not be those that the run pinned.
    async fn findings_in(
        &self,
        files: &Snapshot,
        root: &Path,
        selection: &Selection,
    ) -> Result<BTreeSet<FindingKey>, Error> {
        let config = &self.parts.config;
        let project = npm_graph::read(&SnapshotFiles(files), selection.manager)
            .map_err(|source| npm_tools::Error::Project { root: root.to_owned(), source })?;
        let ignores = SettingsFiles::read(root)?.parse(config.now())?.ignores;
        let advisories = config.advisories_for(&config.advisory_source(), root, project.format)?;
        let set = advisories.lookup(locked_names(&project)).await?.set;
        let findings = selection.select(sightings(&project, &set), &ignores).findings;
        Ok(findings.into_iter().map(|sighting| sighting.finding.key).collect())
    }
}

/// The project with what has passed the gates so far.
async fn patched(run: &Run, before: &Snapshot) -> Result<Snapshot, Error> {
    let Some(patch) = Progress::after(&run.history::<Subgraph>().await?).passed else {
        return Ok(before.clone());
    };
    Ok(before.with(&changes_in(run, patch.changes).await?)?)
}
