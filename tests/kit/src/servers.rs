//! Real PostgreSQL and Temporal servers on loopback, each with data of its own.
//!
//! Their programs must be on `PATH`. A missing one fails the test.

use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::{MetadataExt as _, chown};
use std::os::unix::process::CommandExt as _;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use tempfile::TempDir;

use crate::project::{succeed, write};

/// PostgreSQL does not run as root.
const NOBODY: u32 = 65534;

/// A PostgreSQL cluster, which ends when this is dropped.
pub struct Postgres {
    server: Option<Daemon>,
    port: u16,
    folder: TempDir,
}

impl Postgres {
    /// Makes a cluster and starts it.
    pub fn start() -> Self {
        let mut postgres = Self::new();
        postgres.launch();
        postgres
    }

    /// The same, but it refuses any client that does not use TLS.
    pub fn start_with_tls(certificate: &Certificate) -> Self {
        let mut postgres = Self::new();
        let data = postgres.data();
        for (from, to) in [(certificate.path(), "server.crt"), (certificate.key(), "server.key")] {
            fs_err::copy(from, data.join(to)).expect("a writable place");
            chown(data.join(to), Some(owner(&data)), None).expect("our own file");
        }
        write(&data.join("postgresql.auto.conf"), "ssl = on\n");
        write(&data.join("pg_hba.conf"), "hostssl all all 127.0.0.1/32 trust\n");
        postgres.launch();
        postgres
    }

    /// The address of an empty database.
    pub fn url(&self) -> String {
        format!("postgres://lockmend@127.0.0.1:{}/postgres", self.port)
    }

    /// Runs `sql`, and returns one line for each row.
    pub fn query(&self, sql: &str) -> String {
        let mut psql = self.command("psql");
        psql.args(["--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--command", sql]);
        succeed(psql.arg(self.url())).trim_end().to_owned()
    }

    /// Stops the server as a crash would, and waits until it has recovered.
    pub fn restart(&mut self) {
        self.server = None;
        self.launch();
    }

    fn new() -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        if owner(folder.path()) == 0 {
            chown(folder.path(), Some(NOBODY), Some(NOBODY)).expect("root may give a folder away");
        }
        let postgres = Self { server: None, port: free_port(), folder };
        let mut initdb = postgres.command("initdb");
        initdb.args(["--username=lockmend", "--auth=trust", "--encoding=UTF8", "--no-sync"]);
        succeed(initdb.arg(postgres.data()));
        postgres
    }

    fn launch(&mut self) {
        let port = self.port.to_string();
        let mut server = Daemon::command(self.command("sh"), "QUIT");
        server.args(["postgres", "-h", "127.0.0.1", "-k", "", "-p", &port, "-D"]).arg(self.data());
        let mut probe = self.command("pg_isready");
        probe.args(["--host=127.0.0.1", "--username=lockmend", "--port", &port]);
        self.server = Some(Daemon::start(server, probe, self.folder.path()));
    }

    fn data(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    fn command(&self, program: &str) -> Command {
        let mut command = bare(program, self.folder.path());
        if owner(self.folder.path()) == NOBODY {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

/// Temporal's development server, which ends when this is dropped.
pub struct Temporal {
    _server: Daemon,
    address: String,
    folder: TempDir,
}

impl Temporal {
    /// Starts it in memory, without its web pages and without its check for a newer release.
    pub fn start() -> Self {
        let (folder, port) = (TempDir::new().expect("a temporary folder"), free_port().to_string());
        let address = format!("127.0.0.1:{port}");
        let mut server = Daemon::command(bare("sh", folder.path()), "KILL");
        server.args(["temporal", "server", "start-dev", "--headless", "--ip=127.0.0.1"]);
        server.args(["--port", &port]).env("TEMPORAL_VERSION_CHECK_DISABLED", "1");
        let mut probe = bare("temporal", folder.path());
        probe.args(["workflow", "count", "--address", &address]);
        Self { _server: Daemon::start(server, probe, folder.path()), address, folder }
    }

    /// `127.0.0.1:PORT`.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// Runs Temporal's own client against this server, and returns what it printed.
    pub fn run(&self, args: &[&str]) -> String {
        succeed(bare("temporal", self.folder.path()).args(args).args(["--address", &self.address]))
    }
}

/// A self-signed certificate for `127.0.0.1`.
pub struct Certificate(TempDir);

impl Certificate {
    /// Has `openssl` make one, with a new key.
    pub fn generate() -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 \
            -subj /CN=loopback -addext subjectAltName=IP:127.0.0.1 \
            -config /dev/null -keyout key.pem -out certificate.pem";
        succeed(bare("openssl", folder.path()).args(request.split_whitespace()));
        Self(folder)
    }

    /// Its file, which a client can trust as an authority.
    pub fn path(&self) -> PathBuf {
        self.0.path().join("certificate.pem")
    }

    /// The file of its private key.
    pub fn key(&self) -> PathBuf {
        self.0.path().join("key.pem")
    }
}

/// A server under a shell that stops it once its input closes, so not even a killed test leaks it.
struct Daemon(Child);

impl Daemon {
    /// Readies `shell` for the server's program and arguments.
    fn command(mut shell: Command, signal: &str) -> Command {
        shell.args(["-c", r#""$@" >>log 2>&1 & read -r _; kill -s "$0" $!; wait"#, signal]);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        shell
    }

    fn start(mut server: Command, mut probe: Command, folder: &Path) -> Self {
        let daemon = Self(server.spawn().expect("a shell"));
        let deadline = Instant::now() + Duration::from_mins(2);
        loop {
            let answer = probe.output().unwrap_or_else(|error| panic!("{probe:?}: {error}"));
            if answer.status.success() {
                return daemon;
            }
            let log = fs_err::read_to_string(folder.join("log")).unwrap_or_default();
            assert!(Instant::now() < deadline, "{server:?} did not come up:\n{log}");
            thread::sleep(Duration::from_millis(200));
        }
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // Waiting closes the shell's input first.
        drop(self.0.wait());
    }
}

/// A command that works in `folder`, and knows none of the user's settings or servers.
fn bare(program: &str, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).env_clear().env("HOME", folder);
    command.env("PATH", env::var_os("PATH").unwrap_or_default());
    command
}

fn owner(path: &Path) -> u32 {
    fs_err::metadata(path).expect("it exists").uid()
}

fn free_port() -> u16 {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a loopback port");
    listener.local_addr().expect("a bound socket").port()
}
