//! Helpers for code that runs between `fork` and `exec`.
//!
//! The host may have other threads, whose locks a forked child inherits held. So that code must not
//! allocate, lock or panic: it makes system calls on values that were built before the fork.

#![expect(unsafe_code, reason = "raw system calls")]

use std::io;
use std::os::fd::RawFd;

use libc::{c_int, pid_t};

/// Turns a system call's `-1` into its error.
pub(crate) fn check<T: Copy + Into<i64>>(result: T) -> io::Result<T> {
    if result.into() == -1 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Forks. The parent gets the child's id, and the child `None`.
pub(crate) fn fork() -> io::Result<Option<pid_t>> {
    // SAFETY: callers are already a fork with one thread, and both sides keep this module's rules.
    let child = check(unsafe { libc::fork() })?;
    Ok((child != 0).then_some(child))
}

/// Ends the process without running the host's destructors or exit handlers.
pub(crate) fn exit() -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(0) }
}

/// Starts a session, which has no terminal and is out of reach of the old group's signals.
pub(crate) fn new_session() -> io::Result<()> {
    // SAFETY: `setsid` has no preconditions.
    check(unsafe { libc::setsid() }).map(drop)
}

/// Sends SIGKILL to a process, or to a group if `target` is negative. Says whether it could.
pub(crate) fn kill(target: pid_t) -> bool {
    // SAFETY: `kill` touches no memory.
    unsafe { libc::kill(target, libc::SIGKILL) == 0 }
}

/// Reaps one child and gives its id and status. `None` means that none has ended yet.
pub(crate) fn wait(child: pid_t, flags: c_int) -> io::Result<Option<(pid_t, c_int)>> {
    let mut status = 0;
    loop {
        // SAFETY: `status` outlives the call.
        match check(unsafe { libc::waitpid(child, &raw mut status, flags) }) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result.map(|ended| (ended != 0).then_some((ended, status))),
        }
    }
}

/// Drops the host's signal handlers and descriptors, in a fork that will never `exec`.
pub(crate) fn detach(lifeline: RawFd) {
    // SAFETY: the set is filled before it is read. The objects that own the closed descriptors are
    // never used or dropped again, since callers leave through `exit`.
    unsafe {
        let mut signals = std::mem::zeroed();
        libc::sigfillset(&raw mut signals);
        libc::sigdelset(&raw mut signals, libc::SIGCHLD);
        libc::sigprocmask(libc::SIG_SETMASK, &raw const signals, std::ptr::null_mut());
        for descriptor in 0..lifeline {
            libc::close(descriptor);
        }
        #[cfg(target_os = "linux")]
        if libc::syscall(libc::SYS_close_range, lifeline + 1, c_int::MAX, 0) == 0 {
            return;
        }
        for descriptor in lifeline + 1..descriptor_limit() {
            libc::close(descriptor);
        }
    }
}

/// Has `exec` close all but the standard streams, including what the host itself inherited.
pub(crate) fn close_descriptors_on_exec() {
    // SAFETY: these calls only set a flag, and ignore numbers that are not open.
    unsafe {
        #[cfg(target_os = "linux")]
        if libc::syscall(libc::SYS_close_range, 3, c_int::MAX, libc::CLOSE_RANGE_CLOEXEC) == 0 {
            return;
        }
        for descriptor in 3..descriptor_limit() {
            libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
        }
    }
}

/// Capped, since containers set limits of a billion.
fn descriptor_limit() -> c_int {
    // SAFETY: `getdtablesize` has no preconditions.
    unsafe { libc::getdtablesize() }.min(1 << 20)
}

/// A part of the confinement. Only an error number gets back from a failed fork, so the stage
/// travels in that number's high bits.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stage {
    Namespaces = 1,
    Mounts,
    Privileges,
    Landlock,
    Seccomp,
}

impl Stage {
    const ALL: [Self; 5] =
        [Self::Namespaces, Self::Mounts, Self::Privileges, Self::Landlock, Self::Seccomp];
    const SHIFT: u32 = 16;

    /// Marks a failure as this stage's.
    #[cfg(target_os = "linux")]
    pub(crate) fn mark(self, result: io::Result<()>) -> io::Result<()> {
        result.map_err(|error| {
            let number = error.raw_os_error().unwrap_or(libc::EIO);
            io::Error::from_raw_os_error((self as i32) << Self::SHIFT | number)
        })
    }

    /// In the host, the readable form of an error that a stage marked.
    pub(crate) fn explain(error: &io::Error) -> Option<io::Error> {
        let number = error.raw_os_error()?;
        let stage = Self::ALL.into_iter().find(|&stage| stage as i32 == number >> Self::SHIFT)?;
        let cause = io::Error::from_raw_os_error(number & ((1 << Self::SHIFT) - 1));
        let action = match stage {
            Self::Namespaces => "creating namespaces",
            Self::Mounts => "mounting folders",
            Self::Privileges => "dropping privileges",
            Self::Landlock => "applying Landlock",
            Self::Seccomp => "filtering system calls",
        };
        Some(io::Error::new(cause.kind(), format!("{action} failed: {cause}")))
    }
}
