//! However a step ends, its daemons end with it.
//!
//! The daemon holds a FIFO open, so reading that says whether it lives, in any process namespace.

use std::io::{ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use sandbox::{Confinement, Ending, Gap, Sandbox, Step};

use crate::kernel::{Kernel, in_every_mode, left_out, with_sandbox};
use crate::world::{COPY, NODE, World, prefix};

/// Leaves a grandchild in a session of its own that ignores SIGTERM, then lingers or exits.
const DAEMONIZE: &str = r#"
    const daemon = "trap '' TERM HUP; (exec 3>fifo; echo >started; exec sleep 120) &";
    require("child_process").spawn("sh", ["-c", daemon], { detached: true, stdio: "inherit" });
    const exits = () => process.argv[1] === "exit" && require("fs").existsSync("started");
    setInterval(() => exits() && process.exit(), 10);
    setTimeout(process.exit, 120000);"#;

fn daemonize(copy: &Path, then: &str) -> Step {
    Step::new(&*NODE, copy)
        .args(["-e", DAEMONIZE, then])
        .envs([("PATH", "/usr/bin:/bin")])
        .confined(Confinement::default().writable([copy]).readable([prefix(&NODE)]))
}

struct Daemon {
    world: World,
    fifo: std::fs::File,
}

impl Daemon {
    fn expected() -> Self {
        let world = World::new();
        let fifo = world.path(COPY).join("fifo");
        assert!(Command::new("mkfifo").arg(&fifo).status().unwrap().success());
        let mut options = std::fs::OpenOptions::new();
        Self { world, fifo: options.read(true).custom_flags(libc::O_NONBLOCK).open(fifo).unwrap() }
    }

    fn step(&self, then: &str) -> Step {
        daemonize(&self.world.path(COPY), then)
    }

    fn has_started(&self) -> bool {
        self.world.path(COPY).join("started").exists()
    }

    fn is_alive(&self) -> bool {
        (&self.fifo).read(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }
}

async fn eventually(condition: impl Fn() -> bool) {
    for _ in 0..6000 {
        if condition() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("still not so after a minute");
}

fn where_daemons_end(test: impl AsyncFn(Sandbox) + Sync) {
    if cfg!(target_os = "linux") {
        in_every_mode(test);
    } else {
        left_out(&Gap::Daemons.to_string());
    }
}

#[test]
fn the_tree_ends_when_the_program_exits() {
    where_daemons_end(async |sandbox| {
        let daemon = Daemon::expected();
        assert!(sandbox.run(&daemon.step("exit")).await.unwrap().succeeded());
        assert!(daemon.has_started() && !daemon.is_alive());
    });
}

#[test]
fn the_tree_ends_at_the_time_limit() {
    where_daemons_end(async |sandbox| {
        let daemon = Daemon::expected();
        let limit = Duration::from_millis(200);
        let step = daemon.step("linger").time_limit(limit);
        // The limit is only noticed when the future is polled, so a slow machine has time to start.
        let mut running = Box::pin(sandbox.run(&step));
        assert!(tokio::time::timeout(Duration::ZERO, &mut running).await.is_err());
        eventually(|| daemon.is_alive()).await;
        assert_eq!(running.await.unwrap().ending, Ending::TimedOut(limit));
        assert!(!daemon.is_alive());
    });
}

#[test]
fn the_tree_is_gone_when_drop_returns() {
    where_daemons_end(async |sandbox| {
        let daemon = Daemon::expected();
        let step = daemon.step("linger");
        tokio::select! {
            outcome = sandbox.run(&step) => panic!("ended early: {outcome:?}"),
            () = eventually(|| daemon.is_alive()) => {}
        }
        assert!(!daemon.is_alive());
    });
}

#[test]
fn the_tree_ends_when_the_host_is_killed() {
    where_daemons_end(async |sandbox| {
        let daemon = Daemon::expected();
        let mode = if sandbox.gaps().contains(&Gap::Confinement) { "off" } else { "on" };
        let mut host = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "lifetime::host", "--ignored"])
            .env("HOST_SANDBOX", mode)
            .env("HOST_COPY", daemon.world.path(COPY))
            .env("TMPDIR", daemon.world.path("elsewhere"))
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        eventually(|| daemon.is_alive()).await;
        host.kill().unwrap();
        host.wait().unwrap();
        eventually(|| !daemon.is_alive()).await;
    });
}

#[tokio::test]
#[ignore = "the process that `the_tree_ends_when_the_host_is_killed` kills"]
async fn host() {
    let (Ok(mode), Ok(copy)) = (std::env::var("HOST_SANDBOX"), std::env::var("HOST_COPY")) else {
        return;
    };
    let sandbox = if mode == "off" { Sandbox::off() } else { Sandbox::detect().unwrap() };
    sandbox.run(&daemonize(Path::new(&copy), "linger")).await.unwrap();
}

#[test]
fn the_tree_outlives_the_thread_that_started_it() {
    with_sandbox(Kernel::AsItIs, async |sandbox| {
        let world = World::new();
        let step = world.shell("until [ -e go ]; do sleep 0.05; done");
        let mut running = Box::pin(sandbox.run(&step));
        let runtime = tokio::runtime::Handle::current();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let _entered = runtime.enter();
                let mut context = std::task::Context::from_waker(std::task::Waker::noop());
                assert!(running.as_mut().poll(&mut context).is_pending());
            });
        });
        fs_err::write(world.path(COPY).join("go"), "").unwrap();
        assert!(running.await.unwrap().succeeded());
    });
}
