//! A step's own user, mount, process, IPC and network namespaces.

#![expect(unsafe_code, reason = "raw system calls")]

use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Write};
use std::net::Ipv4Addr;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use libc::c_int;

use super::{Loopback, processes};
use crate::Network;
use crate::sys::{self, check};

pub(super) fn is_root() -> bool {
    // SAFETY: `geteuid` has no preconditions.
    unsafe { libc::geteuid() == 0 }
}

/// How the user's ids appear inside a user namespace.
pub(super) struct Ids {
    user_map: String,
    group_map: String,
}

impl Ids {
    /// The user keeps their ids, so files and `/etc/passwd` look as they do outside.
    pub(super) fn own() -> Self {
        Self::mapped(|id| id)
    }

    pub(super) fn as_nobody() -> Self {
        Self::mapped(|_| 65534)
    }

    fn mapped(inside: fn(u32) -> u32) -> Self {
        // SAFETY: neither call has preconditions.
        let (user, group) = unsafe { (libc::geteuid(), libc::getegid()) };
        let map = |id| format!("{} {id} 1", inside(id));
        Self { user_map: map(user), group_map: map(group) }
    }
}

pub(super) enum Namespaces {
    Own {
        ids: Ids,
        network: Network,
    },
    /// The user namespace of a group, and its network namespace if the step is offline.
    Joined {
        user: OwnedFd,
        network: Option<OwnedFd>,
    },
}

impl Namespaces {
    pub(super) fn plan(network: Network, loopback: Option<&Loopback>) -> io::Result<Self> {
        let is_offline = network == Network::Off;
        // An offline step never joins a group that has the host's network.
        let Some(shared) = loopback.filter(|it| it.network.is_some() || !is_offline) else {
            return Ok(Self::Own { ids: Ids::own(), network });
        };
        let network = shared.network.as_ref().filter(|_| is_offline).map(OwnedFd::try_clone);
        Ok(Self::Joined { user: shared.user.try_clone()?, network: network.transpose()? })
    }

    /// Returns in a new fork, the first process of the namespaces. When that one exits, the kernel
    /// kills all the others. The caller stays outside to wait for that, and never returns.
    pub(super) fn enter(&self, lifeline: RawFd) -> io::Result<()> {
        let always = libc::CLONE_NEWNS | libc::CLONE_NEWPID | libc::CLONE_NEWIPC;
        match self {
            Self::Own { ids, network } => create(ids, always, *network == Network::Off)?,
            Self::Joined { user, network } => {
                for namespace in [user].into_iter().chain(network) {
                    // SAFETY: `setns` touches no memory.
                    check(unsafe { libc::setns(namespace.as_raw_fd(), 0) })?;
                }
                // SAFETY: `unshare` touches no memory.
                check(unsafe { libc::unshare(always) })?;
            }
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

/// Moves this process into a new user namespace and the `others`, and offline a network namespace.
pub(super) fn create(ids: &Ids, others: c_int, is_offline: bool) -> io::Result<()> {
    let network = if is_offline { libc::CLONE_NEWNET } else { 0 };
    // SAFETY: `unshare` touches no memory.
    check(unsafe { libc::unshare(libc::CLONE_NEWUSER | others | network) })?;
    write(c"/proc/self/setgroups", "deny")?;
    write(c"/proc/self/uid_map", &ids.user_map)?;
    write(c"/proc/self/gid_map", &ids.group_map)?;
    if !is_offline {
        return Ok(());
    }
    #[expect(clippy::cast_possible_truncation, reason = "the flag is 1")]
    let up = libc::IFF_UP as libc::c_short;
    configure(b"lo", libc::SIOCSIFFLAGS, |request| request.ifr_ifru.ifru_flags = up)
}

/// Gives the loopback one more address, under an alias that `label` tells from the others.
pub(super) fn add_to_loopback(label: u8, ip: Ipv4Addr) -> io::Result<()> {
    #[expect(clippy::cast_possible_truncation, reason = "the family is 2")]
    let mut address = libc::sockaddr { sa_family: libc::AF_INET as _, sa_data: [0; 14] };
    // The first two bytes are the port.
    address.sa_data[2..6].copy_from_slice(&ip.octets().map(character));
    let name = [b'l', b'o', b':', label];
    configure(&name, libc::SIOCSIFADDR, |request| request.ifr_ifru.ifru_addr = address)
}

fn configure(
    interface: &[u8],
    command: libc::c_ulong,
    fill: impl FnOnce(&mut libc::ifreq),
) -> io::Result<()> {
    // SAFETY: the descriptor is new, so it has no other owner. Zeroes are a valid `ifreq`, which is
    // what both commands read.
    unsafe {
        let socket = OwnedFd::from_raw_fd(check(libc::socket(libc::AF_INET, libc::SOCK_DGRAM, 0))?);
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name.iter_mut().zip(interface).for_each(|(at, &byte)| *at = character(byte));
        fill(&mut request);
        check(libc::ioctl(socket.as_raw_fd(), command as _, &raw const request))?;
    }
    Ok(())
}

fn character(byte: u8) -> libc::c_char {
    libc::c_char::from_ne_bytes([byte])
}
