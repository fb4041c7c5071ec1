//! The ways in which a sandbox can fall short of full confinement.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The command that lets Ubuntu 24.04, as on GitHub's runners, give a step its own namespaces.
pub const RESTORE_NAMESPACES: &str =
    "sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0";

/// Something that a full sandbox gives and this one does not. It displays as a clause for a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Gap {
    /// The sandbox is off.
    Confinement,
    /// Steps can connect to the host's Unix sockets when they have the network.
    HostSockets,
    /// Steps can connect to the host's loopback.
    HostLoopback,
    /// Steps can signal the user's other processes.
    Signals,
    /// Steps can list the host's processes, and share its IPC objects.
    ProcessList,
    /// Steps can change the mode and times of files that they cannot write.
    FileMetadata,
    /// A daemon can outlive its step.
    Daemons,
    /// Steps have no loopback of their own, so turning the network off takes loopback too.
    OwnLoopback,
    /// Risky system calls are not filtered.
    SystemCalls,
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Confinement => "the sandbox is off, so project code runs with all your rights",
            Self::HostSockets => {
                "a step that has the network can reach this machine's Unix sockets"
            }
            Self::HostLoopback => "project code can reach services on this machine's loopback",
            Self::Signals => "project code can signal your other processes",
            Self::ProcessList => "project code can list this machine's processes",
            Self::FileMetadata => "project code can change the permissions and times of your files",
            Self::Daemons => "a daemon that project code starts can outlive its step",
            Self::OwnLoopback => {
                return write!(
                    f,
                    "there is no private loopback, so tests that open a socket need \
                     `--allow network` or, on Ubuntu, `{RESTORE_NAMESPACES}`"
                );
            }
            Self::SystemCalls => "project code can use the kernel's keyrings and VM sockets",
        })
    }
}
