//! The work on one repository of a batch. Whatever goes wrong in it is its result.

use std::env;
use std::path::Path;
use std::sync::Arc;

use forge::Origin;
use remediation::{Delivery, FixRequest, Fixed, Remediator};
use report::{Ending, Ignored, Sighting};
use vocab::Hint as _;

use crate::args::BatchArgs;
use crate::commands::Context;
use crate::console::Console;
use crate::error::{Error, one_line};
use crate::list::Listed;

pub(super) struct Job {
    remediator: Remediator,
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
    pub(super) fn new(context: &Context<'_>, args: &Arc<BatchArgs>, entry: Listed) -> Self {
        let console = context.console.about(&entry.name);
        let watcher = console.clone();
        Self {
            remediator: context.remediator.watched_by(move |activity| watcher.show(activity)),
            console,
            args: Arc::clone(args),
            origin: entry.origin,
            seen: Seen::default(),
            findings: Vec::new(),
        }
    }

    pub(super) async fn run(mut self) -> (Ending, Seen) {
        let ending =
            Box::pin(self.check_out_and_fix()).await.unwrap_or_else(|error| Ending::Failed {
                problem: one_line(&error),
                hint: error.hint(),
                findings: self.findings,
            });
        (ending, self.seen)
    }

    async fn check_out_and_fix(&mut self) -> Result<Ending, Error> {
        match self.origin.clone() {
            Origin::Folder(folder) => self.fix(&folder).await,
            Origin::Url(url) => {
                self.console.status("Fetching");
                let environment: Vec<_> = env::vars_os().collect();
                let base = self.args.start.pull_request.base.as_deref();
                let clone = url.check_out(&self.remediator.clones_dir(), base, environment).await?;
                self.remediator = self.remediator.for_clones();
                self.fix(clone.path()).await
            }
        }
    }

    async fn fix(&mut self, folder: &Path) -> Result<Ending, Error> {
        let mut request = FixRequest::new(folder);
        request.selection = self.args.filter.selection(self.args.manager.as_ref());
        request.dry_run = self.args.dry_run;
        request.delivery = self.delivery()?;
        request.reuse = !self.args.restart;

        self.console.status("Scanning");
        let scanned = self.remediator.narrow(request).await?;
        self.seen.known.clone_from(&scanned.request().selection.only);
        self.seen.ignored.clone_from(&scanned.scan().ignored);
        self.findings.clone_from(&scanned.scan().findings);
        let pull_request = &self.args.start.pull_request;
        let proposal = if self.findings.is_empty() {
            None
        } else {
            pull_request.for_request(&self.remediator, &self.console, scanned.request()).await?
        };
        let run = match self.remediator.fix_scanned(scanned).await? {
            Fixed::Nothing(scan) => return Ok(Ending::Unaffected(scan.unchecked)),
            Fixed::Run(run) => run,
        };
        let pull = match proposal {
            Some(proposal) => proposal.publish(&run).await?,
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
