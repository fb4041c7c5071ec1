//! Puts what passed the gates where the run was asked to, and records a receipt.
//!
//! Every delivery can be repeated, so a run that is killed before its receipt loses nothing.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use vocab::RunId;
use workflow::{Document, Run, StateKind};
use worktree::Branch;

use super::records::{StoredRun, changes_in};
use super::{Remediator, snapshot_of};
use crate::record::Patch;
use crate::stored::Receipt;
use crate::{Activity, Delivery, Error, Files};

impl Remediator {
    /// Delivers a run that is at rest, unless that has been done, and gives its result.
    ///
    /// With `again` it delivers in any case, since what it delivered may have been removed.
    pub async fn conclude(&self, run: &Run, again: bool) -> Result<report::Report, Error> {
        let stored = self.read_run(run).await?;
        // A printed patch is the run's result, and is given again with it.
        let is_due = again || !run.is_finished() || stored.options.delivery == Delivery::Print;
        let delivered = async {
            if is_due && run.state().kind() != StateKind::FailedUnrecoverable {
                let receipt = match &stored.record.results.passed {
                    Some(patch) => self.deliver(run, &stored, patch).await?,
                    None => Receipt::Nothing,
                };
                run.finish(&receipt).await?;
            }
            Ok(())
        };
        match (delivered.await, run.document(Document::Patch)) {
            (Ok(()), _) => stored.summary(run),
            // Once the files are written, only the receipt is missing, and resuming adds it.
            (Err(error @ Error::Workflow(_)), _) | (Err(error), None) => Err(error),
            (Err(error), Some(patch)) => Err(Error::Undelivered {
                run: Box::new(stored.summary(run)?),
                patch,
                source: Box::new(error),
            }),
        }
    }

    /// What has passed in `run`, as a diff whose paths start at `folder`, which holds its project.
    pub async fn diff_from(&self, run: RunId, folder: &Path) -> Result<String, Error> {
        let run = self.engine.inspect(run).await?;
        let StoredRun { options, record, .. } = self.read_run(&run).await?;
        let Some(patch) = record.results.passed else { return Ok(String::new()) };
        let below =
            options.root.strip_prefix(fs_err::canonicalize(folder)?).unwrap_or(Path::new(""));
        let changes = changes_in(&run, patch.changes).await?;
        Ok(snapshot_of(&run, &options).await?.diff_below(below, &changes)?)
    }

    async fn deliver(
        &self,
        run: &Run,
        stored: &StoredRun<'_>,
        patch: &Patch,
    ) -> Result<Receipt, Error> {
        let options = &stored.options;
        self.config.keep_examples(&patch.edited);
        Ok(match &options.delivery {
            Delivery::WorkingTree => {
                self.write_tree(run, stored, patch).await?;
                self.watcher.iter().for_each(|watcher| watcher(Activity::WroteTree));
                Receipt::WorkingTree { install: options.install_command.clone() }
            }
            Delivery::Branch(name) => {
                let (summary, git) = (stored.summary(run)?, self.config.git());
                let (snapshot, changes) =
                    (snapshot_of(run, options).await?, changes_in(run, patch.changes).await?);
                let branch =
                    Branch::new(&git, self.relocated.as_ref().unwrap_or(&options.root), name);
                match branch.shared_with(&options.siblings).deliver(
                    &snapshot,
                    &changes,
                    &commit_message(&summary),
                    summary.date,
                )? {
                    Some(tip) => Receipt::Branch { name: name.clone(), commit: tip.to_string() },
                    None => Receipt::Nothing,
                }
            }
            Delivery::File(file) => {
                let diff = run.blob(patch.diff).await?;
                worktree::write_patch(file, &String::from_utf8_lossy(diff.bytes()))?;
                Receipt::File(file.clone())
            }
            Delivery::Print => {
                let print = self
                    .printer
                    .as_ref()
                    .ok_or_else(|| io::Error::other("this host prints no patch"))?;
                print(run.blob(patch.diff).await?.bytes())?;
                Receipt::Stdout
            }
            Delivery::RunFolder => Receipt::File(run.folder().join("patch.diff")),
        })
    }

    /// Writes nothing if anything that the patch was computed from has changed.
    async fn write_tree(
        &self,
        run: &Run,
        stored: &StoredRun<'_>,
        patch: &Patch,
    ) -> Result<(), Error> {
        let StoredRun { plugin, options, .. } = stored;
        let root = self.relocated.as_ref().unwrap_or(&options.root);
        let read = |files: &_| {
            plugin.operations.read(Files::in_snapshot(root, files), Some(&options.manager))
        };
        let (snapshot, changes) =
            (snapshot_of(run, options).await?, changes_in(run, patch.changes).await?);
        let project = read(&snapshot)?;
        let inputs = [project.inputs(), project.locked_settings(&snapshot)].concat();

        // A manifest that was added meanwhile is none of the inputs, and the lockfile would lack it.
        let names: BTreeSet<_> = inputs.iter().filter_map(|it| it.as_path().file_name()).collect();
        let is_added = |path: &Path| {
            path.file_name().is_some_and(|it| names.contains(it)) && snapshot.read(path).is_none()
        };
        let mut patched = changes.clone();
        for (path, bytes) in self.capture_only(root, &*project, is_added)?.plain_files() {
            patched.write(path.clone(), bytes);
        }
        read(&snapshot.with(&patched)?)?;

        worktree::write_tree(root, &snapshot, &inputs, &stored.passed(run).await?, &changes)?;
        Ok(())
    }

    /// Restores the files that `run` wrote to the working tree, unless one has been edited since.
    ///
    /// It gives those files, and the command that brings the installed packages up to date.
    pub async fn undo(&self, run: RunId) -> Result<(Vec<String>, String), Error> {
        // Opening it keeps any other command from delivering meanwhile.
        let run = self.engine.open(run).await?;
        let stored = self.read_run(&run).await?;
        let options = &stored.options;
        if options.delivery != Delivery::WorkingTree {
            return Err(Error::NotInTree(run.id()));
        }
        let root = self.relocated.as_ref().unwrap_or(&options.root);
        let (snapshot, passed) = (snapshot_of(&run, options).await?, stored.passed(&run).await?);
        let files = worktree::restore_tree(root, &snapshot, &passed)?;
        Ok((files.iter().map(ToString::to_string).collect(), options.install_command.clone()))
    }
}

/// It names neither the run nor its times, so equal fixes make equal commits.
fn commit_message(run: &report::Report) -> String {
    let outcome = &run.outcome;
    let moves = outcome.moves.iter().map(|it| format!("{} {} to {}", it.package, it.from, it.to));
    let pruned = outcome.pruned.iter().map(|selector| vocab::plain_line(selector));
    let body: Vec<_> = moves.chain(pruned).map(|line| format!("- {line}")).collect();
    let warnings =
        run.checks.unloaded_majors().into_iter().chain(report::text::model_edits(outcome));
    let warnings = warnings.map(|it| format!("\n{it}\n")).collect::<Vec<_>>().concat();
    format!("{}\n\n{}\n{warnings}", run.title(), body.join("\n"))
}
