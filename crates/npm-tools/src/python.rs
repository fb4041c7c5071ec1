//! The Python that node-gyp needs, where a version manager keeps it in the user's home.

use std::path::PathBuf;

use crate::Host;
use crate::probe::probe;

/// An interpreter that a step could not otherwise reach, behind any shim or virtual environment.
#[derive(Debug, Clone)]
pub(crate) struct Python {
    pub(crate) program: PathBuf,
    prefix: PathBuf,
}

impl Python {
    /// The first `python3` on `PATH`, if it is in the home.
    pub(crate) async fn in_home(host: &Host) -> Option<Self> {
        const QUESTION: &str = "import sys; print(sys.base_prefix); print(sys.executable)";
        let on_path = host.programs("python3").next().filter(|it| it.starts_with(&host.home))?;
        let answer = probe(host, &on_path, &["-I", "-S", "-c", QUESTION]).await?;
        let (prefix, program) = answer.split_once('\n')?;
        Some(Self { program: fs_err::canonicalize(program).ok()?, prefix: prefix.into() })
    }

    /// What a step must read to run it. The prefix itself may be a home, so it is not among them.
    pub(crate) fn folders(&self) -> [PathBuf; 3] {
        [self.program.clone(), self.prefix.join("lib"), self.prefix.join("lib64")]
    }
}
