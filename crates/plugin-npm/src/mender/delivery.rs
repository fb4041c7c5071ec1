//! Puts what passed the gates where the run was asked to, and records a receipt.
//!
//! Every delivery can be repeated, so a run that is killed before its receipt loses nothing.

use std::collections::BTreeSet;
use std::io;

use report::Receipt;
use workflow::{Entry, Run, StateKind};
use worktree::{Branch, Changes, Snapshot};

use super::Mender;
use super::records::summary_of;
use crate::progress::{Patch, Progress};
use crate::snapshot::write_tree;
use crate::subgraph::Subgraph;
use crate::{Activity, Delivery, Error};

impl Mender {
    /// Delivers the last row of a run that is at rest, unless that has been done.
    pub(crate) async fn deliver(&self, run: &Run) -> Result<(), Error> {
        // A printed patch is the run's result, and is given again with it.
        if run.is_finished() && run.options::<Subgraph>()?.delivery != Delivery::Print {
            return Ok(());
        }
        self.deliver_again(run).await
    }

    /// The same even if it has a receipt, since what it delivered may have been removed.
    pub(super) async fn deliver_again(&self, run: &Run) -> Result<(), Error> {
        if run.state().kind() == StateKind::FailedUnrecoverable {
            return Ok(());
        }
        let options = run.options::<Subgraph>()?;
        let history = run.history::<Subgraph>().await?;
        let Some(patch) = Progress::after(&history).passed else {
            return Ok(run.finish(&Receipt::Nothing).await?);
        };

        self.parts.config.keep_examples(&patch.edited);

        let snapshot = async || -> Result<_, Error> {
            Ok(Snapshot::from_blob(run.blob(options.snapshot).await?.bytes())?)
        };
        let receipt = match &options.delivery {
            Delivery::WorkingTree => {
                let earlier = earlier_deliveries(run, &history, &patch).await?;
                let changes = changes_in(run, patch.changes).await?;
                write_tree(&options.root, &snapshot().await?, options.manager, &earlier, &changes)?;
                self.parts.tell(Activity::WroteTree);
                Receipt::WorkingTree { install: options.install_command.clone() }
            }
            Delivery::Branch(name) => {
                let (summary, git) = (summary_of(run).await?, self.parts.config.git());
                let (snapshot, changes) =
                    (snapshot().await?, changes_in(run, patch.changes).await?);
                let branch = Branch::new(&git, &options.root, name);
                let message = commit_message(&summary);
                match branch.deliver(&snapshot, &changes, &message, summary.date)? {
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
                let printer = self.parts.printer.as_ref();
                let print = printer.ok_or_else(|| io::Error::other("this host prints no patch"))?;
                print(run.blob(patch.diff).await?.bytes())?;
                Receipt::Stdout
            }
            Delivery::RunFolder => Receipt::File(run.folder().join("patch.diff")),
        };
        Ok(run.finish(&receipt).await?)
    }
}

pub(super) async fn changes_in(run: &Run, blob: vocab::Digest) -> Result<Changes, Error> {
    Ok(Changes::from_blob(run.blob(blob).await?.bytes())?)
}

/// The other patches that passed in this run, any of which the working tree may hold.
async fn earlier_deliveries(
    run: &Run,
    history: &[Entry<Progress>],
    current: &Patch,
) -> Result<Vec<Changes>, Error> {
    let passed = history.iter().filter_map(|entry| entry.task()?.passed.as_ref());
    let blobs: BTreeSet<_> = passed.map(|patch| patch.changes).collect();
    let mut earlier = Vec::new();
    for blob in blobs.into_iter().filter(|blob| *blob != current.changes) {
        earlier.push(changes_in(run, blob).await?);
    }
    Ok(earlier)
}

/// It names neither the run nor its times, so equal fixes make equal commits.
fn commit_message(run: &report::Run) -> String {
    let outcome = &run.outcome;
    let moves = outcome.moves.iter().map(|it| format!("{} {} to {}", it.package, it.from, it.to));
    let pruned = outcome.pruned.iter().map(|selector| vocab::plain_line(selector));
    let body: Vec<_> = moves.chain(pruned).map(|line| format!("- {line}")).collect();
    let warning = report::text::model_edits(outcome).map(|it| format!("\n{it}\n"));
    let (title, body) = (report::markdown::title(run), body.join("\n"));
    format!("{title}\n\n{body}\n{}", warning.unwrap_or_default())
}
