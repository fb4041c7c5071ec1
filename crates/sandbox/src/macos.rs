//! Confinement on macOS, through `sandbox-exec`. On other Unix systems its probe fails.

use std::collections::BTreeSet;
use std::io;
use std::os::fd::RawFd;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::private::Private;
use crate::view::View;
use crate::{Address, Error, Gap, Group, seatbelt};

/// What every step may read.
pub(crate) const SYSTEM: [&str; 14] = [
    "/Applications/Xcode.app",
    "/Library/Apple",
    "/Library/Developer",
    "/Library/Frameworks",
    "/Library/Preferences",
    "/System",
    "/bin",
    "/nix/store",
    "/opt",
    "/private/etc",
    "/private/var/db",
    "/private/var/select",
    "/sbin",
    "/usr",
];

/// The data volume, which would be a second way to every home.
pub(crate) fn system_secrets() -> Vec<PathBuf> {
    vec![PathBuf::from("/System/Volumes/Data")]
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Mechanisms;

#[expect(clippy::unused_self, reason = "the signatures are those that Linux needs")]
impl Mechanisms {
    pub(crate) fn candidates() -> Vec<Self> {
        vec![Self]
    }

    pub(crate) fn gaps(self) -> BTreeSet<Gap> {
        BTreeSet::from([Gap::HostLoopback, Gap::ProcessList, Gap::Daemons])
    }
}

/// There is none of a step's own, since every step has the host's.
#[derive(Debug)]
pub(crate) enum Loopback {}

impl Loopback {
    pub(crate) fn open(_: Mechanisms, group: &Group) -> Result<Option<Self>, Error> {
        if group.allowed.iter().all(Address::is_loopback) {
            Ok(None)
        } else {
            Err(Error::NoLoopback)
        }
    }

    pub(crate) fn user_name(&self) -> Option<&'static str> {
        match *self {}
    }

    pub(crate) fn socket_tables(&self) -> Option<String> {
        match *self {}
    }
}

pub(crate) struct Jail(seatbelt::Profile);

#[expect(
    clippy::unused_self,
    clippy::unnecessary_wraps,
    reason = "the signatures are those that Linux needs"
)]
impl Jail {
    pub(crate) fn new(
        _: Mechanisms,
        view: &View,
        _folder: &Path,
        _: &Private,
        _: Option<&Loopback>,
    ) -> io::Result<Self> {
        Ok(Self(seatbelt::Profile::of(view)))
    }

    pub(crate) fn command(&self, program: &Path) -> Command {
        let mut command = Command::new("/usr/bin/sandbox-exec");
        command.args(self.0.arguments()).arg(program);
        command
    }

    pub(crate) fn isolate(&self, _lifeline: RawFd) -> io::Result<()> {
        Ok(())
    }

    pub(crate) fn restrict(&self) -> io::Result<()> {
        Ok(())
    }
}

// macOS cannot adopt orphans or follow a parent's death, so a keeper ends the process group only.
pub(crate) fn become_keeper() {}

pub(crate) fn die_with_parent() {}

pub(crate) fn end_descendants() {
    let _ = crate::sys::wait(-1, 0);
}
