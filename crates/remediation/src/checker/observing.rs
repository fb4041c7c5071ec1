//! Turns the commands of one check into its outcome, its failure and its test results.

use std::path::Path;
use std::time::SystemTime;

use model::{Cause, Gate, GateOutcome, GateStatus};
use sandbox::{Ending, Gap};
use walkdir::WalkDir;

use super::Checker;
use crate::cause::diagnose;
use crate::comparison::{Observation, errors};
use crate::context::Context;
use crate::excerpt::{excerpt, without_colour};
use crate::gates::ProbeResult;
use crate::results::{self, Test};
use crate::stored::Failure;
use crate::{Check, Error, Permission, Plugin, Ran};

const MOST_REPORT_BYTES: u64 = 64 << 20;
const COMMANDS_SHOWN: usize = 4;

impl<P: Plugin> Checker<'_, P> {
    /// Adds to `tried` how `check` went, which began at `start`.
    pub(super) async fn observe(
        &self,
        check: Check<'_>,
        ran: &[Ran],
        start: SystemTime,
        tried: &mut ProbeResult,
    ) -> Result<(), Error> {
        let Check { gate, copy, .. } = check;
        let tests = if gate == Gate::Test { self.tests(ran, copy, start) } else { None };
        let failed: Vec<_> = ran.iter().filter(|it| !it.passed()).collect();
        let status = if !failed.is_empty() {
            tried.failures.push(self.failure(gate, &failed, copy).await?);
            GateStatus::Failed
        } else if tests.as_ref().map_or(ran.iter().all(|it| it.is_empty), Vec::is_empty) {
            GateStatus::Absent
        } else {
            GateStatus::Passed
        };
        // For the install, a report shows only the download's command.
        let named = if gate == Gate::Install { ran.get(..1).unwrap_or_default() } else { ran };
        let command = joined(named).or(check.command.map(str::to_owned));
        tried.gates.push(GateOutcome { gate, status, command });
        let errors = |it: &&Ran| (it.command.clone(), errors(&self.relative(&it.log, copy)));
        let observation = Observation {
            tests: tests.into_iter().flatten().collect(),
            failed_commands: failed.iter().map(errors).collect(),
            timed_out: failed.iter().any(|it| matches!(it.ending, Ending::TimedOut(_))),
        };
        tried.observed.insert(gate, observation);
        Ok(())
    }

    /// A reviewer knows the project's files by their own paths, and each copy's are different.
    pub(super) fn relative(&self, text: &str, copy: &Path) -> String {
        let folders = copy.ancestors().take(self.context.session.depth() + 2).enumerate();
        folders.fold(text.to_owned(), |text, (up, folder)| {
            let name = if up == 0 { ".".to_owned() } else { vec![".."; up].join("/") };
            text.replace(&*folder.to_string_lossy(), &name)
        })
    }

    /// Every test that ran, unless nothing reports any.
    fn tests(&self, ran: &[Ran], copy: &Path, start: SystemTime) -> Option<Vec<Test>> {
        let read = |text: &str| results::read(&self.context.mask(&self.relative(text, copy)));
        let (mut reports, mut is_all_reported) = (Vec::new(), true);
        for Ran { command, log, reports: own, is_empty, .. } in ran {
            let mut own: Vec<_> = own.iter().filter_map(|text| read(text)).collect();
            // Which tests the cut in a long log takes is chance.
            if own.is_empty() && !log.contains(" bytes left out]") {
                own.extend(read(&without_colour(log)));
            }
            is_all_reported &= *is_empty || !own.is_empty();
            for (name, _) in own.iter_mut().flatten().filter(|_| ran.len() > 1) {
                *name = format!("{command} > {name}");
            }
            reports.extend(own);
        }
        let sizes: Vec<_> = reports.iter().map(Vec::len).collect();
        let files =
            report_files(copy, self.context.settings.checks.results(), P::INSTALL_FOLDERS, start);
        // A file with as many tests as a runner reported is that runner's own.
        let files = files.iter().filter_map(|text| read(text));
        reports.extend(files.filter(|tests| !sizes.contains(&tests.len())));
        let tests = reports.concat();
        (!tests.is_empty() || (is_all_reported && !reports.is_empty())).then_some(tests)
    }

    async fn failure(&self, gate: Gate, failed: &[&Ran], copy: &Path) -> Result<Failure, Error> {
        let Context { plugin, session, .. } = self.context;
        let ended = |Ran { command, ending, log, .. }: &&Ran| {
            let mut log = format!("{}\n[`{command}` {ending}]", self.relative(log, copy));
            if let Ending::TimedOut(_) = ending {
                log.extend(["\n", report::Failure::TIMED_OUT]);
            }
            log
        };
        let log = failed.iter().map(ended).collect::<Vec<_>>().join("\n");
        let is_offline = !self.context.policy().allows(Permission::Network);
        let runtime = plugin.runtime(session).await.map_err(Into::into)?;
        let wrong_runtime = runtime
            .filter(|it| !it.is_wanted)
            .map(|it| Cause::WrongRuntime { wanted: format!("{} {}", it.name, it.wanted) });
        let is_cured = |cause: &Cause| !is_offline && matches!(cause, Cause::Download { .. });
        let cause = diagnose(&log, !session.sandbox().gaps().contains(&Gap::OwnLoopback));
        Ok(Failure {
            lacked_network: is_offline && sandbox::looks_like_no_network(&log),
            cause: cause.filter(|cause| !is_cured(cause)).or(wrong_runtime),
            ..Failure::new(gate, excerpt(&log))
        })
    }
}

fn joined(ran: &[Ran]) -> Option<String> {
    let first: Vec<_> = ran.iter().take(COMMANDS_SHOWN).map(|it| it.command.as_str()).collect();
    match ran.len() - first.len() {
        0 => (!first.is_empty()).then(|| first.join(" && ")),
        more => Some(format!("{}, and {more} more", first.join(" && "))),
    }
}

/// The text of each file that may be a report, and was written since `start`. No link is followed.
fn report_files(copy: &Path, named: &[String], skipped: &[&str], start: SystemTime) -> Vec<String> {
    let is_own = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !skipped.iter().chain(&[".git"]).any(|it| entry.file_name() == *it)
    };
    let is_report = |entry: &walkdir::DirEntry| {
        let is_named = named.iter().any(|name| entry.path() == copy.join(name));
        (is_named || entry.path().extension().is_some_and(|it| it == "xml" || it == "tap"))
            && entry.metadata().is_ok_and(|file| {
                file.is_file()
                    && file.len() <= MOST_REPORT_BYTES
                    && file.modified().is_ok_and(|time| time >= start)
            })
    };
    let files = WalkDir::new(copy).into_iter().filter_entry(is_own).flatten().filter(is_report);
    let bytes = files.filter_map(|entry| fs_err::read(entry.path()).ok());
    bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect()
}
