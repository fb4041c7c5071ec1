//! Confinement on Linux: namespaces, Landlock and seccomp, as far as the kernel gives them.

mod landlock;
mod loopback;
mod mounts;
mod namespaces;
mod processes;
mod seccomp;

use std::collections::BTreeSet;
use std::ffi::CString;
use std::io;
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use self::landlock::{Abi, Ruleset};
pub(crate) use self::loopback::Loopback;
use self::mounts::Root;
use self::namespaces::Namespaces;
pub(crate) use self::processes::{become_keeper, die_with_parent, end_descendants};
use self::seccomp::{Filter, Sockets};
use crate::private::Private;
use crate::sys::Stage;
use crate::view::View;
use crate::{Gap, Network};

/// What every step may read. `/run` and `/var`, where services keep their sockets, are absent.
pub(crate) const SYSTEM: [&str; 18] = [
    "/bin",
    "/etc",
    // These two are often links into /run.
    "/etc/hosts",
    "/etc/resolv.conf",
    "/gnu/store",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/opt",
    "/run/current-system",
    "/sbin",
    "/snap",
    "/sys/devices/system/cpu",
    "/sys/fs/cgroup",
    "/sys/kernel/mm",
    "/usr",
    "/var/lib/ca-certificates",
];

/// The devices that every step may use.
const DEVICES: [&str; 5] = ["/dev/full", "/dev/null", "/dev/random", "/dev/urandom", "/dev/zero"];

/// What in `/etc` is closed to ordinary users. Root owns it, and needs no capability to read it.
pub(crate) fn system_secrets() -> Vec<PathBuf> {
    let mut secrets = Vec::new();
    let mut pending = Vec::from_iter(namespaces::is_root().then(|| PathBuf::from("/etc")));
    while let Some(folder) = pending.pop() {
        for entry in fs_err::read_dir(folder).into_iter().flatten().flatten() {
            match entry.metadata() {
                Ok(found) if found.permissions().mode() & libc::S_IROTH == 0 => {
                    secrets.push(entry.path());
                }
                Ok(found) if found.is_dir() => pending.push(entry.path()),
                _ => {}
            }
        }
    }
    secrets
}

/// The kernel features that a sandbox uses.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mechanisms {
    namespaces: bool,
    landlock: Option<Abi>,
    seccomp: bool,
}

impl Mechanisms {
    /// The combinations worth trying, strongest first.
    pub(crate) fn candidates() -> Vec<Self> {
        let all = Self { namespaces: true, landlock: Abi::current(), seccomp: Filter::supported() };
        let mut candidates = vec![all];
        // Without namespaces, Landlock guards the files and only seccomp can close the network.
        if all.landlock.is_some() && all.seccomp {
            candidates.push(Self { namespaces: false, ..all });
        }
        candidates
    }

    pub(crate) fn gaps(self) -> BTreeSet<Gap> {
        let shared = !self.namespaces;
        let signals = shared && !self.landlock.is_some_and(Abi::has_scopes);
        let gaps = [
            (Gap::HostSockets, !self.guards_unix_sockets()),
            (Gap::Signals, signals),
            // What can signal the keeper can kill it.
            (Gap::Daemons, signals),
            (Gap::ProcessList, shared),
            (Gap::FileMetadata, shared),
            (Gap::OwnLoopback, shared),
            (Gap::SystemCalls, !self.seccomp),
        ];
        gaps.into_iter().filter_map(|(gap, open)| open.then_some(gap)).collect()
    }

    /// Whether the host's Unix sockets, named and abstract, are out of reach even on its network.
    fn guards_unix_sockets(self) -> bool {
        let enough = if self.namespaces { Abi::has_scopes } else { Abi::guards_socket_paths };
        self.landlock.is_some_and(enough)
    }

    fn sockets(self, network: Network) -> Sockets {
        if self.namespaces || network == Network::On {
            Sockets::Ordinary
        } else if self.guards_unix_sockets() {
            Sockets::Unix
        } else {
            Sockets::None
        }
    }
}

/// One step's confinement, built in the host so that the fork only has to make system calls.
pub(crate) struct Jail {
    isolation: Option<(Namespaces, Root)>,
    ruleset: Option<Ruleset>,
    filter: Option<Filter>,
}

impl Jail {
    pub(crate) fn new(
        mechanisms: Mechanisms,
        view: &View,
        folder: &Path,
        private: &Private,
        loopback: Option<&Loopback>,
    ) -> io::Result<Self> {
        let isolation = mechanisms.namespaces.then(|| {
            let root =
                Root::plan(view, folder, private, loopback.and_then(|it| it.hosts.as_deref()));
            Ok::<_, io::Error>((Namespaces::plan(view.network, loopback)?, root?))
        });
        let ruleset =
            mechanisms.landlock.map(|abi| Ruleset::plan(abi, view, mechanisms.namespaces));
        Ok(Self {
            isolation: isolation.transpose()?,
            ruleset: ruleset.transpose()?,
            filter: mechanisms.seccomp.then(|| Filter::plan(mechanisms.sockets(view.network))),
        })
    }

    #[expect(clippy::unused_self, reason = "on macOS the jail wraps the program")]
    pub(crate) fn command(&self, program: &Path) -> Command {
        Command::new(program)
    }

    /// Moves the keeper-to-be into the step's own world.
    pub(crate) fn isolate(&self, lifeline: RawFd) -> io::Result<()> {
        let Some((namespaces, root)) = &self.isolation else { return Ok(()) };
        Stage::Namespaces.mark(namespaces.enter(lifeline))?;
        Stage::Mounts.mark(root.enter())
    }

    /// Takes the program's rights away, for good. The keeper stays outside these limits, which is
    /// what stops the program from tracing it.
    pub(crate) fn restrict(&self) -> io::Result<()> {
        Stage::Privileges.mark(processes::drop_privileges())?;
        Stage::Landlock.mark(self.ruleset.as_ref().map_or(Ok(()), Ruleset::enforce))?;
        Stage::Seccomp.mark(self.filter.as_ref().map_or(Ok(()), Filter::enforce))
    }
}

fn c_path(path: impl AsRef<Path>) -> io::Result<CString> {
    Ok(CString::new(path.as_ref().as_os_str().as_bytes())?)
}

#[cfg(test)]
mod tests {
    use super::Gap::{Daemons, FileMetadata, HostSockets, OwnLoopback, ProcessList, Signals};
    use super::*;

    #[track_caller]
    fn check(namespaces: bool, landlock: i64, offline: Sockets, gaps: &[Gap]) {
        let mechanisms = Mechanisms { namespaces, landlock: Abi::usable(landlock), seccomp: true };
        assert_eq!(mechanisms.gaps(), gaps.iter().copied().collect());
        assert_eq!(mechanisms.sockets(Network::Off), offline);
        assert_eq!(mechanisms.sockets(Network::On), Sockets::Ordinary);
    }

    #[test]
    fn each_kernel_names_what_it_lacks() {
        let shared = [ProcessList, FileMetadata, OwnLoopback];
        check(true, 6, Sockets::Ordinary, &[]);
        check(true, 5, Sockets::Ordinary, &[HostSockets]);
        check(true, -1, Sockets::Ordinary, &[HostSockets]);
        check(false, 9, Sockets::Unix, &shared);
        check(false, 8, Sockets::None, &[&shared[..], &[HostSockets]].concat());
        check(false, 4, Sockets::None, &[shared, [HostSockets, Signals, Daemons]].concat());
    }
}
