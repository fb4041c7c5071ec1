//! What Linux lets a keeper do about its descendants, and a program about its privileges.
//!
//! All of this runs under the rules of [`crate::sys`].

#![expect(unsafe_code, reason = "raw system calls")]

use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use libc::{c_int, c_ulong, pid_t};

use crate::sys::{self, check};

const CAPABILITY_VERSION_3: u32 = 0x2008_0522;

// Offsets in `struct linux_dirent64`.
const ENTRY_LENGTH: usize = 16;
const ENTRY_NAME: usize = 19;

/// Adopts orphans, so that daemons can be killed, and makes this fork's memory unreadable.
pub(crate) fn become_keeper() {
    let _ = set(libc::PR_SET_CHILD_SUBREAPER, 1);
    let _ = set(libc::PR_SET_DUMPABLE, 0);
    // A name of its own, so that killing the host by name leaves the keeper to clean up.
    // SAFETY: the name is a live C string.
    unsafe { libc::prctl(libc::PR_SET_NAME, c"sandbox-keeper".as_ptr()) };
}

/// The parent is a keeper, which has one thread, so the signal means that it has really gone.
pub(crate) fn die_with_parent() {
    let _ = set(libc::PR_SET_PDEATHSIG, libc::SIGKILL.cast_unsigned().into());
}

/// Gives up every capability, and any way for `exec` to bring one back.
pub(super) fn drop_privileges() -> io::Result<()> {
    set(libc::PR_SET_NO_NEW_PRIVS, 1)?;
    // The call fails past the last capability, or at once for a user who has none.
    let _ = (0..64).try_for_each(|capability| set(libc::PR_CAPBSET_DROP, capability));
    let (mut this_process, nothing) = ([CAPABILITY_VERSION_3, 0], [0_u32; 6]);
    // SAFETY: the arrays have the layouts of a version 3 header and its two sets of masks.
    check(unsafe { libc::syscall(libc::SYS_capset, this_process.as_mut_ptr(), nothing.as_ptr()) })
        .map(drop)
}

/// Kills children until there are none. The keeper adopts each dead child's children.
pub(crate) fn end_descendants() {
    let keeper = std::process::id().cast_signed();
    // For the first process of a namespace, the kernel does this on exit.
    if keeper == 1 {
        return;
    }
    while let Ok(reaped) = sys::wait(-1, libc::WNOHANG) {
        if reaped.is_none() {
            if !kill_children(keeper).unwrap_or(false) {
                return;
            }
            let _ = sys::wait(-1, 0);
        }
    }
}

/// Says whether any child could be killed. Not every kernel lists children, so this reads `/proc`.
fn kill_children(keeper: pid_t) -> io::Result<bool> {
    let proc = open(libc::AT_FDCWD, c"/proc", libc::O_DIRECTORY)?;
    let (proc, mut buffer, mut killed) = (proc.as_raw_fd(), [0_u8; 4096], false);
    loop {
        // SAFETY: the pointer and length are those of `buffer`.
        let filled = check(unsafe {
            libc::syscall(libc::SYS_getdents64, proc, buffer.as_mut_ptr(), buffer.len())
        })?;
        let mut entries = buffer.get(..filled.try_into().unwrap_or(0)).unwrap_or_default();
        if entries.is_empty() {
            return Ok(killed);
        }
        while let Some((name, rest)) = first_entry(entries) {
            if let Some(process) = number(name.to_bytes())
                && parent_of(proc, name) == Some(keeper)
            {
                killed |= sys::kill(process);
            }
            entries = rest;
        }
    }
}

fn first_entry(entries: &[u8]) -> Option<(&CStr, &[u8])> {
    let length = u16::from_ne_bytes(*entries.get(ENTRY_LENGTH..)?.first_chunk()?);
    let (entry, rest) = entries.split_at_checked(length.into())?;
    Some((CStr::from_bytes_until_nul(entry.get(ENTRY_NAME..)?).ok()?, rest))
}

fn parent_of(proc: RawFd, process: &CStr) -> Option<pid_t> {
    let folder = open(proc, process, libc::O_DIRECTORY).ok()?;
    let mut stat = File::from(open(folder.as_raw_fd(), c"stat", libc::O_RDONLY).ok()?);
    let mut line = [0; 256];
    let filled = stat.read(&mut line).ok()?;
    // The line starts `pid (name) state parent`, and a name may hold any character.
    let after_name = line.get(..filled)?.rsplit(|&byte| byte == b')').next()?;
    number(after_name.split(|&byte| byte == b' ').nth(2)?)
}

fn number(digits: &[u8]) -> Option<pid_t> {
    str::from_utf8(digits).ok()?.parse().ok()
}

pub(super) fn open(folder: RawFd, path: &CStr, flags: c_int) -> io::Result<OwnedFd> {
    // SAFETY: `path` is a live C string. The descriptor is new, so it has no other owner.
    unsafe {
        let opened = check(libc::openat(folder, path.as_ptr(), flags | libc::O_CLOEXEC))?;
        Ok(OwnedFd::from_raw_fd(opened))
    }
}

fn set(option: c_int, value: c_ulong) -> io::Result<()> {
    let unused: c_ulong = 0;
    // SAFETY: callers pass only options that take a plain number.
    check(unsafe { libc::prctl(option, value, unused, unused, unused) }).map(drop)
}
