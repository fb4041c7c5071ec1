//! A step's own user, mount, process, IPC and network namespaces.

#![expect(unsafe_code, reason = "raw system calls")]

use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use super::processes;
use crate::Network;
use crate::sys::{self, check};

pub(super) fn is_root() -> bool {
    // SAFETY: `geteuid` has no preconditions.
    unsafe { libc::geteuid() == 0 }
}

pub(super) struct Namespaces {
    network: Network,
    user_map: String,
    group_map: String,
}

impl Namespaces {
    /// The user keeps their ids, so files and `/etc/passwd` look as they do outside.
    pub(super) fn plan(network: Network) -> Self {
        // SAFETY: neither call has preconditions.
        let (user, group) = unsafe { (libc::geteuid(), libc::getegid()) };
        let to_itself = |id| format!("{id} {id} 1");
        Self { network, user_map: to_itself(user), group_map: to_itself(group) }
    }

    /// Returns in a new fork, the first process of the namespaces. When that one exits, the kernel
    /// kills all the others. The caller stays outside to wait for that, and never returns.
    pub(super) fn enter(&self, lifeline: RawFd) -> io::Result<()> {
        let always =
            libc::CLONE_NEWUSER | libc::CLONE_NEWNS | libc::CLONE_NEWPID | libc::CLONE_NEWIPC;
        let offline = self.network == Network::Off;
        // SAFETY: `unshare` touches no memory.
        check(unsafe {
            libc::unshare(if offline { always | libc::CLONE_NEWNET } else { always })
        })?;
        write(c"/proc/self/setgroups", "deny")?;
        write(c"/proc/self/uid_map", &self.user_map)?;
        write(c"/proc/self/gid_map", &self.group_map)?;
        if offline {
            raise_loopback()?;
        }
        if let Some(first) = sys::fork()? {
            processes::become_keeper();
            sys::detach(lifeline);
            let _ = sys::wait(first, 0);
            sys::exit();
        }
        processes::die_with_parent();
        Ok(())
    }
}

fn write(path: &CStr, text: &str) -> io::Result<()> {
    File::from(processes::open(libc::AT_FDCWD, path, libc::O_WRONLY)?).write_all(text.as_bytes())
}

fn raise_loopback() -> io::Result<()> {
    // SAFETY: the descriptor is new, so it has no other owner. Zeroes are a valid `ifreq`, which is
    // what this request reads.
    unsafe {
        let socket = OwnedFd::from_raw_fd(check(libc::socket(libc::AF_INET, libc::SOCK_DGRAM, 0))?);
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2]
            .copy_from_slice(&b"lo".map(|byte| libc::c_char::from_ne_bytes([byte])));
        #[expect(clippy::cast_possible_truncation, reason = "the flag is 1")]
        let up = libc::IFF_UP as libc::c_short;
        request.ifr_ifru.ifru_flags = up;
        check(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request))?;
    }
    Ok(())
}
