//! The runs that release 0.1.0 wrote, put back where it wrote them. `golden/runs-0.1.0` tells more.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::project::{succeed, write};
use crate::{Response, Server, Tool};

const GOLDEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../golden/runs-0.1.0");
/// The runs' sealed headers name paths under this folder, so tests take turns in it.
const ROOT: &str = "/tmp/lockmend-golden";

/// A fresh copy of the runs, with their projects and registry. It is removed when dropped.
pub struct Released {
    _registry: Server,
    _lock: File,
}

impl Released {
    /// Waits until no other test, in any process, has the folder.
    pub fn restore() -> Self {
        let lock = format!("{ROOT}.lock");
        // A file that another user made can still be read, and so locked.
        let lock = File::create_new(&lock).or_else(|_| File::open(&lock)).expect("a lock file");
        lock.lock().expect("the file system has locks");
        drop(fs_err::remove_dir_all(ROOT));
        fs_err::create_dir(ROOT).expect("a writable place");
        succeed(Command::new("cp").args(["-R", &format!("{GOLDEN}/."), ROOT]));

        let registry = Server::start(|request| {
            let name = request.path.rsplit('/').next().unwrap_or_default();
            let file = Path::new(GOLDEN).join("registry").join(name);
            let url = format!("http://{}", request.header("host").unwrap_or_default());
            match fs_err::read_to_string(file.with_extension("json")) {
                Ok(packument) => Response::ok(packument.replace("{registry}", &url)),
                Err(_) => fs_err::read(file).map_or(Response::status(404), Response::ok),
            }
        });
        write(&Path::new(ROOT).join("home/.npmrc"), format!("registry={}/\n", registry.url()));
        Self { _registry: registry, _lock: lock }
    }

    /// A file or folder of the copy.
    pub fn path(&self, name: &str) -> PathBuf {
        Path::new(ROOT).join(name)
    }

    /// The whole environment to hand to lockmend, as [`Machine::env`](crate::Machine::env) is.
    pub fn env(&self) -> BTreeMap<String, String> {
        let home = self.path("home").display().to_string();
        BTreeMap::from([("HOME".to_owned(), home), ("PATH".to_owned(), Tool::Pnpm12.path())])
    }
}

impl Drop for Released {
    fn drop(&mut self) {
        drop(fs_err::remove_dir_all(ROOT));
    }
}
