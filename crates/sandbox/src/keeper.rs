//! The keeper: a fork of the host that is the program's parent and ends its whole tree.
//!
//! It holds one end of a socket, the lifeline. When the program exits, it sends the status down
//! that. When the other end closes, which the kernel sees to even if the host is killed, it stops
//! waiting. Either way it kills what is left and exits. A parent-death signal from the host would
//! not do: that follows the spawning thread, and reaches one process.
//!
//! All of this runs under the rules of [`crate::sys`].

#![expect(unsafe_code, reason = "raw system calls")]

use std::io;
use std::os::fd::RawFd;

use libc::{c_int, pid_t};

use crate::platform::{self, Jail};
use crate::sys;

/// SIGCHLD cuts a wait short. This bounds the delay when it arrives just before one.
const PATIENCE_MS: c_int = 100;

/// Splits the host's fork into keeper and program. Only the program returns, confined.
pub(crate) fn split(lifeline: RawFd, jail: Option<&Jail>) -> io::Result<()> {
    sys::new_session()?;
    wake_on_child_exit();
    if let Some(jail) = jail {
        jail.isolate(lifeline)?;
    }
    platform::become_keeper();
    if let Some(program) = sys::fork()? {
        keep(program, lifeline);
    }
    sys::new_session()?;
    platform::die_with_parent();
    sys::close_descriptors_on_exec();
    jail.map_or(Ok(()), Jail::restrict)
}

fn keep(program: pid_t, lifeline: RawFd) -> ! {
    sys::detach(lifeline);
    if let Some(status) = watch(program, lifeline) {
        let status = status.to_ne_bytes();
        // SAFETY: the pointer and length are those of `status`.
        unsafe { libc::write(lifeline, status.as_ptr().cast(), status.len()) };
    } else {
        sys::kill(program);
    }
    sys::kill(-program);
    platform::end_descendants();
    sys::exit()
}

/// The program's wait status, or `None` if the host closes the socket first.
fn watch(program: pid_t, lifeline: RawFd) -> Option<c_int> {
    loop {
        while let Ok(Some((child, status))) = sys::wait(-1, libc::WNOHANG) {
            if child == program {
                return Some(status);
            }
        }
        let mut host = libc::pollfd { fd: lifeline, events: libc::POLLIN, revents: 0 };
        // SAFETY: `host` is the one entry that the call is told of.
        if unsafe { libc::poll(&raw mut host, 1, PATIENCE_MS) } > 0 {
            return None;
        }
    }
}

/// Replaces the host's SIGCHLD handler with one that only interrupts `poll`.
fn wake_on_child_exit() {
    extern "C" fn wake(_signal: c_int) {}
    // SAFETY: the handler does nothing.
    unsafe { libc::signal(libc::SIGCHLD, wake as extern "C" fn(c_int) as libc::sighandler_t) };
}
