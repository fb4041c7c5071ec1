//! A worker process.

use std::path::PathBuf;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process};

use crate::world::{World, eventually, read};

/// It is killed when this is dropped.
pub(crate) struct Worker {
    process: Child,
    log: PathBuf,
}

impl Worker {
    /// Starts one that takes a job at a time, with the state folder `name` and a cache inside that.
    pub(crate) fn start(world: &World, name: &str) -> Self {
        Self::start_with(world, name, |command| command)
    }

    pub(crate) fn start_with(
        world: &World,
        name: &str,
        adjust: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Self {
        let log = world.machine.scratch(&format!("{name}.log"));
        let mut command = world.command();
        command.args(["worker", "--jobs=1", "--state-dir", name, "--advisories"]);
        command.arg(world.advisories.path());
        command.stderr(fs_err::File::create(&log).unwrap().into_file());
        Self { process: adjust(&mut command).spawn().unwrap(), log }
    }

    pub(crate) fn log(&self) -> String {
        read(&self.log)
    }

    #[track_caller]
    pub(crate) fn wait_for_log(&self, words: &str) {
        eventually(words, || self.log().contains(words).then_some(()));
    }

    /// The job that it has started and not yet ended.
    pub(crate) fn job(&self) -> Option<String> {
        let log = self.log();
        let last = log.lines().rfind(|line| line.contains(" job=\""))?;
        Some(last.split_once(" started job=\"")?.1.split_once('"')?.0.to_owned())
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    /// Sends SIGKILL, and waits until it is gone.
    pub(crate) fn kill(&mut self) {
        drop(self.process.kill());
        drop(self.process.wait());
    }

    /// Asks it to stop, and expects that it does so cleanly.
    pub(crate) fn stop(mut self) {
        self.signal(Signal::TERM);
        let status = eventually("the worker stops", || self.process.try_wait().unwrap());
        assert!(status.success(), "{status}");
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = fs_err::read_to_string(&self.log).unwrap_or_default();
            #[expect(clippy::print_stderr, reason = "it explains the failed test")]
            {
                eprintln!("{}:\n{log}", self.log.display());
            }
        }
    }
}
