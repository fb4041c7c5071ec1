//! The work on one repository of a batch. Whatever goes wrong in it is its result.

use std::collections::BTreeSet;
use std::env;
use std::path::Path;
use std::sync::Arc;

use forge::Origin;
use remediation::{Delivery, FixRequest, Remediator};
use report::{Ending, Ignored, Part, Receipt, Sighting};
use vocab::Hint as _;

use crate::args::BatchArgs;
use crate::commands::Context;
use crate::console::Console;
use crate::error::{Error, one_line};
use crate::list::Listed;
use crate::pull_request::Published;
use crate::repository::{Repository, Results, Seen, known_names};

pub(super) struct Job {
    remediator: Remediator,
    console: Console,
    args: Arc<BatchArgs>,
    origin: Origin,
}

#[derive(Default)]
pub(super) struct Done {
    /// Each project's ending and ignored findings, with its folder if it is one of several.
    pub(super) projects: Vec<(Option<String>, Ending, Vec<Ignored>)>,
    /// The names after `--only` that mean something here.
    pub(super) known: BTreeSet<String>,
}

impl Done {
    pub(super) fn failed(problem: String, hint: Option<String>) -> Self {
        let ending = Ending::Failed { problem, hint, findings: Vec::new() };
        Self { projects: vec![(None, ending, Vec::new())], ..Self::default() }
    }
}

impl Job {
    pub(super) fn new(context: &Context<'_>, args: &Arc<BatchArgs>, entry: Listed) -> Self {
        Self {
            remediator: context.remediator.clone(),
            console: context.console.about(&entry.name),
            args: Arc::clone(args),
            origin: entry.origin,
        }
    }

    pub(super) async fn run(mut self) -> Done {
        let done = Box::pin(self.check_out_and_fix()).await;
        done.unwrap_or_else(|error| Done::failed(one_line(&error), error.hint()))
    }

    async fn check_out_and_fix(&mut self) -> Result<Done, Error> {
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

    async fn fix(&self, folder: &Path) -> Result<Done, Error> {
        let Self { remediator, console, args, .. } = self;
        let mut request = FixRequest::new(folder);
        request.selection = args.filter.selection(args.manager.as_ref());
        request.dry_run = args.dry_run;
        request.delivery = self.delivery()?;
        request.reuse = !args.restart;

        console.status("Scanning");
        let repository = Repository::find(remediator, console, &request, args.search.recursive)?;
        let scans = repository.scan().await;
        let known = known_names(&scans);
        let Results { projects, seen, pull_request } =
            repository.fix(scans, &args.start.pull_request).await?;
        // No project's ending tells what became of a pull request that had nothing left to fix.
        match pull_request.as_ref().filter(|_| projects.has_nothing_to_deliver(true)) {
            Some(Ok(closed @ Published::PullRequest(_))) => console.status(&closed.to_string()),
            Some(Err(error)) => console.status(&one_line(error)),
            _ => {}
        }
        let pull_request =
            pull_request.transpose().map(|it| Some(it?.pull_request()?.url.to_string()));
        let is_one_of_several = seen.len() > 1;
        let project = |((folder, part), Seen { findings, ignored })| {
            (is_one_of_several.then_some(folder), ending(part, findings, &pull_request), ignored)
        };
        Ok(Done {
            projects: projects.into_parts().into_iter().zip(seen).map(project).collect(),
            known,
        })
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

fn ending(
    part: Part,
    findings: Vec<Sighting>,
    pull_request: &Result<Option<String>, Error>,
) -> Ending {
    match (part, pull_request) {
        (Part::Scanned(scan), _) => Ending::Unaffected(scan.unchecked.clone()),
        (Part::Ran(report), Ok(url)) => {
            let is_in_it = matches!(report.receipt, Some(Receipt::Branch { .. }));
            Ending::Reported { report, pull_request: url.clone().filter(|_| is_in_it) }
        }
        (Part::Ran(_), Err(error)) => {
            Ending::Failed { problem: one_line(error), hint: error.hint(), findings }
        }
        (Part::Failed { problem, hint }, _) => Ending::Failed { problem, hint, findings },
    }
}
