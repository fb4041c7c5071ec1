//! How a step went, and whether its surroundings are to blame.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use model::PackageId;
use sandbox::Ending;
use vocab::plain_line;

use super::signs::{self, DISK_FULL, SIGNS};
use crate::Error;
use crate::error::ADD_A_TOKEN;

/// A step that ran, and passed or failed by its own doing.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct Ran {
    pub(super) command: String,
    pub(super) ending: Ending,
    pub(super) log: String,
    pub(super) reports: Vec<String>,
}

impl Ran {
    /// Whether it exited with 0. For a step that writes a lockfile, that proves nothing.
    pub fn passed(&self) -> bool {
        self.ending == Ending::Exited(0)
    }

    /// The command as a person would type it, without lockmend's own switches.
    pub fn command(&self) -> &str {
        &self.command
    }

    /// How it ended.
    pub fn ending(&self) -> Ending {
        self.ending
    }

    /// What it printed, with credentials masked.
    pub fn log(&self) -> &str {
        &self.log
    }

    /// For [tests](crate::PackageManager::run_tests), the results of each test runner as TAP.
    pub fn reports(&self) -> &[String] {
        &self.reports
    }

    /// The line of the manager's own output that says why it failed.
    pub fn error_line(&self) -> String {
        shortened(&signs::error_line(&self.log).unwrap_or_else(|| format!("it {}", self.ending)))
    }

    pub(super) fn followed_by(self, next: &Self) -> Self {
        let log = format!("{}\n$ {}\n{}", self.log, next.command, next.log);
        Self { ending: next.ending, log, ..self }
    }

    /// Judges a step of the locking phase, where the output is the manager's own.
    ///
    /// A release that is not served is the fault of the change, unless it is among the `locked`.
    pub(super) fn unless_network_fault(
        self,
        is_offline: bool,
        locked: &BTreeSet<PackageId>,
    ) -> Result<Self, Error> {
        let stopped = |fault| Err(self.blame(fault, &format!("it {}", self.ending)));
        match self.ending {
            Ending::TimedOut(_) => return stopped(Fault::TimedOut),
            Ending::Signalled(_) => return stopped(Fault::Interrupted),
            Ending::Exited(_) => {}
        }
        if let Some(line) = self.log.lines().rfind(|line| tells_of_a_cut_file(line)) {
            return Err(self.blame(Fault::DiskFull, line));
        }
        match signs::unserved(&self.log).filter(|_| !self.passed()) {
            Some((package, status)) if locked.contains(&package) => {
                return Err(Error::LockedButUnserved { package, status });
            }
            Some(_) => return Ok(self),
            None => {}
        }
        let mut faults = SIGNS.iter().filter(|(fault, _)| is_offline || *fault != Fault::Offline);
        match faults.find_map(|(fault, signs)| Some((*fault, self.line_with(signs)?))) {
            Some((Fault::Unreachable, line)) if is_offline => Err(self.blame(Fault::Offline, line)),
            Some((fault, line)) => Err(self.blame(fault, line)),
            None => Ok(self),
        }
    }

    /// Judges a step that ran project code, whose output can claim anything.
    pub(super) fn unless_disk_fault(self, folders: &[&Path]) -> Result<Self, Error> {
        const LOW_BYTES: u64 = 64 << 20;
        let is_full = |folder: &&Path| {
            rustix::fs::statvfs(*folder).is_ok_and(|disk| {
                disk.f_bavail.saturating_mul(disk.f_frsize) < LOW_BYTES
                    || (disk.f_files > 0 && disk.f_favail == 0)
            })
        };
        match self.line_with(DISK_FULL).filter(|_| folders.iter().any(is_full)) {
            Some(line) => Err(self.blame(Fault::DiskFull, line)),
            None => Ok(self),
        }
    }

    /// The last line that holds one of `signs`, if the step failed.
    fn line_with(&self, signs: &[&str]) -> Option<&str> {
        let shows = |line: &&str| signs.iter().any(|sign| line.contains(sign));
        if self.passed() { None } else { self.log.lines().rfind(shows) }
    }

    pub(super) fn blame(&self, fault: Fault, line: &str) -> Error {
        Error::Environment { command: self.command.clone(), fault, evidence: shortened(line) }
    }
}

fn shortened(line: &str) -> String {
    const SHOWN_CHARS: usize = 300;
    plain_line(line.trim()).chars().take(SHOWN_CHARS).collect()
}

/// npm only warns of a file that it had no room to unpack, and exits with 0.
fn tells_of_a_cut_file(line: &str) -> bool {
    let warning = line.strip_prefix("npm warn ").or_else(|| line.strip_prefix("npm WARN "));
    let cause = warning.and_then(|warning| warning.strip_prefix("tar TAR_ENTRY_ERROR "));
    cause.is_some_and(|cause| DISK_FULL.iter().any(|sign| cause.starts_with(sign)))
}

/// What was wrong with a step's surroundings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// A registry or a git host did not answer, or failed.
    Unreachable,
    /// A registry refused the credentials, or wanted some.
    Unauthorized,
    /// Something is not in the cache, and the host is offline.
    Offline,
    /// A disk is full.
    DiskFull,
    /// The manager was killed.
    Interrupted,
    /// The manager ran out of time.
    TimedOut,
    /// A connection broke in the middle of a download.
    BrokenOff,
    /// A package, as downloaded or as cached, is not what was published.
    Damaged,
}

impl Fault {
    pub(crate) fn hint(self) -> &'static str {
        match self {
            Self::Unreachable => "Check your connection, your proxy and the `registry` setting.",
            Self::Unauthorized => ADD_A_TOKEN,
            Self::Offline => "Run it once without `--offline`.",
            Self::DiskFull => "Free some space where lockmend keeps its state and its cache.",
            Self::Interrupted => "Check your connection and the machine's memory, then try again.",
            Self::TimedOut => {
                "Check your connection and try again, or start over with a longer `--step-timeout`."
            }
            Self::BrokenOff => "Check your connection and your proxy, then try again.",
            Self::Damaged => {
                "The cached packages were discarded, so try again. If it recurs, check any proxy \
                 or mirror, and the package's hash in the lockfile."
            }
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unreachable => "a registry cannot be reached",
            Self::Unauthorized => "a registry refused access",
            Self::Offline => "a package is not in the cache",
            Self::DiskFull => "the disk is full",
            Self::Interrupted => "it did not finish",
            Self::TimedOut => "it timed out",
            Self::BrokenOff => "a download broke off",
            Self::Damaged => "a download is damaged",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_download_that_only_warns_of_a_full_disk_has_not_passed() {
        for (line, is_full) in [
            ("npm warn tar TAR_ENTRY_ERROR ENOSPC: no space left on device, write", true),
            ("npm WARN tar TAR_ENTRY_ERROR ENOSPC: no space left on device, write", true),
            ("npm warn tar TAR_ENTRY_ERROR ENOENT: no such file or directory", false),
            ("npm warn deprecated watch@1.0.0: Upgrade to avoid ENOSPC", false),
        ] {
            let log = format!("{line}\n\nadded 1 package in 6s\n");
            let ran = Ran {
                command: "npm ci".to_owned(),
                ending: Ending::Exited(0),
                log,
                reports: Vec::new(),
            };
            let judged = ran.unless_network_fault(false, &BTreeSet::new());
            let was_full = matches!(judged, Err(Error::Environment { fault: Fault::DiskFull, .. }));
            assert_eq!(was_full, is_full, "{line}");
        }
    }
}
