//! Fixes the projects of one repository in turn. One that fails stops no other.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use remediation::{Delivery, FixRequest, Fixed, Remediator, Scanned};
use report::{Ignored, Part, Projects, Receipt, Sighting};
use vocab::Hint as _;

use crate::console::Console;
use crate::error::{Error, one_line};
use crate::pull_request::{Published, PullRequestArgs};

/// Each project's name and scan.
pub(crate) type Scans = Vec<(String, Result<Scanned, Error>)>;

/// The projects that a folder stands for.
pub(crate) struct Repository<'a> {
    remediator: &'a Remediator,
    console: &'a Console,
    /// The folder that their names start from.
    folder: PathBuf,
    /// What is asked of each of them. There is at least one.
    requests: Vec<FixRequest>,
}

/// What came of [`Repository::fix`].
#[derive(Default)]
pub(crate) struct Results {
    pub(crate) projects: Projects,
    /// For each project, what its scan showed.
    pub(crate) seen: Vec<Seen>,
    /// What came of `--push` or `--pr`.
    pub(crate) pull_request: Option<Result<Published, Error>>,
}

#[derive(Default)]
pub(crate) struct Seen {
    pub(crate) findings: Vec<Sighting>,
    pub(crate) ignored: Vec<Ignored>,
}

impl<'a> Repository<'a> {
    pub(crate) fn find(
        remediator: &'a Remediator,
        console: &'a Console,
        request: &FixRequest,
        is_recursive: bool,
    ) -> Result<Self, Error> {
        let requests = remediator.requests(request, is_recursive)?;
        // The folder may be inside the outermost project.
        let folder = fs_err::canonicalize(&request.folder)?;
        let outermost = requests.iter().map(|it| &it.folder).find(|root| folder.starts_with(root));
        Ok(Self { remediator, console, folder: outermost.cloned().unwrap_or(folder), requests })
    }

    /// The same projects, with a `change` to each request, and with another remediator.
    pub(crate) fn with<'b>(
        &self,
        remediator: &'b Remediator,
        change: impl Fn(&mut FixRequest),
    ) -> Repository<'b>
    where
        'a: 'b,
    {
        let mut requests = self.requests.clone();
        requests.iter_mut().for_each(change);
        Repository { remediator, console: self.console, folder: self.folder.clone(), requests }
    }

    /// The request for its project, if it has only one.
    pub(crate) fn only_project(&self) -> Option<FixRequest> {
        (self.requests.len() == 1).then(|| self.first_project())
    }

    pub(crate) async fn scan(&self) -> Scans {
        let mut scans = Vec::new();
        for request in &self.requests {
            let scanned = self.remediator.narrow(self.for_run(request)).await;
            scans.push((self.name_of(&request.folder), scanned.map_err(Error::from)));
        }
        scans
    }

    /// Refuses a name after `--only` that no project knows, since a typing mistake must not look clean.
    pub(crate) fn check_names(&self, scans: &Scans) -> Result<(), Error> {
        let known = known_names(scans);
        let unknown = self.requests[0].selection.only.iter().find(|name| !known.contains(*name));
        // A project that could not be scanned may have it.
        let unknown = unknown.filter(|_| scans.iter().all(|(_, scanned)| scanned.is_ok()));
        unknown.map_or(Ok(()), |name| Err(remediation::Error::UnknownName(name.clone()).into()))
    }

    pub(crate) async fn fix(
        &self,
        scans: Scans,
        pull_request: &PullRequestArgs,
    ) -> Result<Results, Error> {
        let Self { remediator, console, requests, .. } = self;
        let mut results = Results::default();
        let mut scanned = scans.iter().filter_map(|(_, scanned)| scanned.as_ref().ok());
        let proposal = match scanned.find(|it| !it.scan().findings.is_empty()) {
            Some(first) => pull_request.for_request(remediator, console, first.request()).await,
            // Only a pull request may be left to close, and a project needs none to be clean.
            None => Ok(pull_request
                .unchecked(remediator, console, &self.first_project())
                .await
                .unwrap_or(None)),
        };
        let mut patch = String::new();
        for (name, scanned) in scans {
            let scan = scanned.as_ref().ok().map(Scanned::scan);
            let seen =
                scan.map(|it| Seen { findings: it.findings.clone(), ignored: it.ignored.clone() });
            results.seen.push(seen.unwrap_or_default());
            let part = match (scanned, &proposal) {
                (Err(error), _) => failed(&error),
                (Ok(_), Err(refusal)) => failed(refusal),
                (Ok(scanned), Ok(_)) => {
                    self.fix_one(&name, scanned, &mut patch).await.unwrap_or_else(|it| failed(&it))
                }
            };
            results.projects.add(name, part);
        }
        match &requests[0].delivery {
            _ if patch.is_empty() => {}
            Delivery::File(file) => {
                worktree::write_patch(file, &patch).map_err(remediation::Error::from)?;
            }
            _ => console.print_data(patch.as_bytes())?,
        }
        if let Ok(Some(proposal)) = proposal {
            results.pull_request = Some(proposal.settle(&results.projects).await);
        }
        Ok(results)
    }

    async fn fix_one(
        &self,
        name: &str,
        scanned: Scanned,
        patch: &mut String,
    ) -> Result<Part, Error> {
        let Self { remediator, console, folder, requests } = self;
        let console =
            if requests.len() > 1 { console.about(name) } else { Console::clone(console) };
        let remediator = remediator.watched_by(move |activity| console.show(activity));
        let mut report = match remediator.fix_scanned(scanned).await? {
            Fixed::Nothing(scan) => return Ok(Part::Scanned(Box::new((*scan).into()))),
            Fixed::Run(report) => report,
        };
        if self.joins_patches() && !report.outcome.files.is_empty() {
            *patch += &remediator.diff_from(report.id, folder).await?;
            report.run.receipt = Some(match &requests[0].delivery {
                Delivery::File(file) => Receipt::File(file.clone()),
                _ => Receipt::Stdout,
            });
        }
        Ok(Part::Ran(report))
    }

    /// Whether the projects' diffs go into one.
    fn joins_patches(&self) -> bool {
        self.requests.len() > 1
            && matches!(self.requests[0].delivery, Delivery::File(_) | Delivery::Print)
    }

    /// The request for its first project.
    pub(crate) fn first_project(&self) -> FixRequest {
        self.for_run(&self.requests[0])
    }

    fn for_run(&self, request: &FixRequest) -> FixRequest {
        let mut request = request.clone();
        if self.joins_patches() {
            request.delivery = Delivery::RunFolder;
        }
        request
    }

    fn name_of(&self, root: &Path) -> String {
        let below = root.strip_prefix(&self.folder).unwrap_or(root);
        if below.as_os_str().is_empty() { ".".to_owned() } else { below.display().to_string() }
    }
}

pub(crate) fn failed(error: &Error) -> Part {
    Part::Failed { problem: one_line(error), hint: error.hint() }
}

/// The names after `--only` that mean something in any of the projects.
pub(crate) fn known_names(scans: &Scans) -> BTreeSet<String> {
    let scanned = scans.iter().filter_map(|(_, scanned)| scanned.as_ref().ok());
    scanned.flat_map(|it| it.request().selection.only.clone()).collect()
}
