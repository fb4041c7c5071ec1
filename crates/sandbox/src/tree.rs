//! The host's hold on a running process tree.

#![expect(unsafe_code, reason = "`pre_exec`")]

use std::io;
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdout};

use crate::platform::Jail;
use crate::{Ending, keeper};

/// A program and all that it started. They are gone when `drop` returns.
pub(crate) struct Tree {
    keeper: Child,
    lifeline: UnixStream,
}

impl Tree {
    pub(crate) fn spawn(mut command: Command, jail: Option<Jail>) -> io::Result<Self> {
        let (lifeline, keepers_end) = UnixStream::pair()?;
        // Input is an empty pipe: through a descriptor of the host's /dev/null, root could chmod it.
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // SAFETY: `split` neither allocates nor locks, and `command` owns all that it reads.
        unsafe { command.pre_exec(move || keeper::split(keepers_end.as_raw_fd(), jail.as_ref())) };
        let mut keeper = command.spawn()?;
        keeper.stdin = None;
        Ok(Self { keeper, lifeline })
    }

    /// Takes standard output and error.
    pub(crate) fn pipes(&mut self) -> io::Result<(ChildStdout, ChildStderr)> {
        let pipes = self.keeper.stdout.take().zip(self.keeper.stderr.take());
        let (stdout, stderr) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((ChildStdout::from_std(stdout)?, ChildStderr::from_std(stderr)?))
    }

    /// Blocks until a quiet program ends, and says whether it exited with 0.
    pub(crate) fn succeeds(mut self) -> bool {
        let mut status = [0; 4];
        io::Read::read_exact(&mut self.lifeline, &mut status).is_ok() && status == [0; 4]
    }

    /// Waits for the program, for at most `limit`, and ends the tree.
    pub(crate) async fn finish(self, limit: Duration) -> io::Result<Ending> {
        self.lifeline.set_nonblocking(true)?;
        let mut lifeline = tokio::net::UnixStream::from_std(self.lifeline.try_clone()?)?;
        let mut status = [0; 4];
        match tokio::time::timeout(limit, lifeline.read_exact(&mut status)).await {
            Ok(Ok(_)) => Ok(Ending::of(ExitStatus::from_raw(i32::from_ne_bytes(status)))),
            // Someone killed the keeper, and with it the program.
            Ok(Err(error)) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Ok(Ending::Signalled(libc::SIGKILL))
            }
            Ok(Err(error)) => Err(error),
            Err(_) => Ok(Ending::TimedOut(limit)),
        }
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        // Unlike closing, this works while another thread's fork still holds a copy of our end.
        let _ = self.lifeline.shutdown(Shutdown::Write);
        // SAFETY: `kill` touches no memory, and the id is ours until it is reaped below. The signal
        // undoes a SIGSTOP, which would otherwise make that wait endless.
        unsafe { libc::kill(self.keeper.id().cast_signed(), libc::SIGCONT) };
        let _ = self.keeper.wait();
    }
}
