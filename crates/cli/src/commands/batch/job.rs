//! The work on one repository of a batch. Whatever goes wrong in it is its result.

use std::env;
use std::path::Path;
use std::sync::Arc;

use forge::Origin;
use plugin_npm::{Delivery, FixRequest, Fixed, Mender};
use report::{Ending, Ignored, Sighting};
use vocab::Hint as _;

use super::list::Entry;
use crate::args::BatchArgs;
use crate::commands::Context;
use crate::console::Console;
use crate::error::Error;

pub(super) struct Job {
    mender: Mender,
    console: Console,
    args: Arc<BatchArgs>,
    origin: Origin,
    seen: Seen,
    /// What a failure leaves unfixed.
    findings: Vec<Sighting>,
}

/// What the scan of a repository showed besides its targets.
#[derive(Default)]
pub(super) struct Seen {
    /// The names after `--only` that mean something here.
    pub(super) known: Vec<String>,
    pub(super) ignored: Vec<Ignored>,
}

impl Job {
    pub(super) fn new(context: &Context<'_>, args: &Arc<BatchArgs>, entry: Entry) -> Self {
        let console = context.console.about(&entry.name);
        let watcher = console.clone();
        Self {
            mender: context.mender.watched_by(move |activity| watcher.show(activity)),
            console,
            args: Arc::clone(args),
            origin: entry.origin,
            seen: Seen::default(),
            findings: Vec::new(),
        }
    }

    pub(super) async fn run(mut self) -> (Ending, Seen) {
        let ending = Box::pin(self.check_out_and_fix()).await.unwrap_or_else(|error| {
            Ending::Failed { problem: error.message(), hint: error.hint(), findings: self.findings }
        });
        (ending, self.seen)
    }

    async fn check_out_and_fix(&mut self) -> Result<Ending, Error> {
        match self.origin.clone() {
            Origin::Folder(folder) => self.fix(&folder).await,
            Origin::Url(url) => {
                self.console.status("Fetching");
                let environment: Vec<_> = env::vars_os().collect();
                let base = self.args.start.pull_request.base();
                let clone = url.check_out(&self.mender.clones_dir(), base, environment).await?;
                self.mender = self.mender.for_clones();
                self.fix(clone.path()).await
            }
        }
    }

    async fn fix(&mut self, folder: &Path) -> Result<Ending, Error> {
        let mut request = FixRequest::new(folder);
        request.selection = self.args.filter.selection(self.args.manager);
        request.dry_run = self.args.dry_run;
        request.delivery = self.delivery()?;
        request.reuse = !self.args.restart;

        self.console.status("Scanning");
        let narrowed = self.mender.narrow(request).await?;
        self.seen.known.clone_from(&narrowed.request().selection.only);
        self.seen.ignored.clone_from(&narrowed.scan().ignored);
        self.findings.clone_from(&narrowed.scan().findings);
        let pull_request = &self.args.start.pull_request;
        let proposal = if self.findings.is_empty() {
            None
        } else {
            pull_request.for_request(&self.mender, &self.console, narrowed.request()).await?
        };
        let run = match self.mender.fix_narrowed(narrowed).await? {
            Fixed::Nothing(scan) => return Ok(Ending::Unaffected(scan.unchecked)),
            Fixed::Run(run) => run,
        };
        let pull = match proposal {
            Some(proposal) => proposal.publish(&self.console, &run).await?,
            None => None,
        };
        Ok(Ending::Delivered { run, pull_request: pull.map(|pull| pull.url.into()) })
    }

    fn delivery(&self) -> Result<Delivery, Error> {
        Ok(match (self.args.start.delivery.delivery(), &self.origin) {
            (Delivery::File(folder), origin) => {
                Delivery::File(std::path::absolute(folder)?.join(origin.slug() + ".diff"))
            }
            // Nobody works in a clone, and the next batch resets it.
            (Delivery::WorkingTree, Origin::Url(_)) => Delivery::RunFolder,
            (delivery, _) => delivery,
        })
    }
}
