//! Builds and sets up `faults.c`, so that the binary under test needs no hook.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use rustix::process::Signal;

/// What goes wrong, and at which of a command's moments.
#[derive(Debug, Clone, Copy)]
pub(super) enum Fault<'a> {
    /// The moments are only listed.
    None,
    Raise(Signal, usize),
    /// From then on, nothing more fits in this folder.
    Fill(&'a Path, usize),
}

impl Fault<'_> {
    /// Makes `command` meet this fault, and list its moments in `log`.
    pub(super) fn inject(self, command: &mut Command, log: &Path) {
        command.env("LD_PRELOAD", &*LIBRARY).env("FAULT_LOG", log);
        match self {
            Self::None => command,
            Self::Raise(signal, at) => command
                .env("FAULT_AT", at.to_string())
                .env("FAULT_SIGNAL", signal.as_raw().to_string()),
            Self::Fill(folder, at) => {
                command.env("FAULT_AT", at.to_string()).env("FAULT_FOLDER", folder)
            }
        };
    }
}

static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/crash/faults.c");
    // Another test process may have the last build loaded, so this one replaces it whole.
    let draft = tempfile::NamedTempFile::new_in(folder).unwrap().into_temp_path();
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-o"]).arg(&draft).arg(source).arg("-ldl");
    assert!(cc.status().expect("these tests need `cc`").success());
    let library = folder.join("faults.so");
    draft.persist(&library).unwrap();
    library
});
