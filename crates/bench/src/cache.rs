//! Keeps results by the digests of the system and the case.
//!
//! It keeps the result and not the verdict, so that an edited expectation is judged afresh.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sut_contract::{SutDigest, VulnRemediationCase, VulnRemediationResult};

const FORMAT_FOLDER: &str = "v1";

/// One system's results.
pub(crate) struct Cache {
    folder: PathBuf,
}

impl Cache {
    pub(crate) fn new(root: &Path, sut: &SutDigest) -> Self {
        Self { folder: root.join(FORMAT_FOLDER).join(sut.as_str().replace(':', "-")) }
    }

    /// The stored result. An entry that cannot be read is a miss, and is replaced.
    pub(crate) fn get(&self, case: &VulnRemediationCase) -> Option<VulnRemediationResult> {
        VulnRemediationResult::from_json(&fs_err::read_to_string(self.file(case)).ok()?).ok()
    }

    pub(crate) fn put(
        &self,
        case: &VulnRemediationCase,
        result: &VulnRemediationResult,
    ) -> io::Result<()> {
        fs_err::create_dir_all(&self.folder)?;
        let mut partial = tempfile::NamedTempFile::new_in(&self.folder)?;
        partial.write_all(result.to_json().as_bytes())?;
        partial.persist(self.file(case))?;
        Ok(())
    }

    fn file(&self, case: &VulnRemediationCase) -> PathBuf {
        self.folder.join(case.digest().to_hex()).with_extension("json")
    }
}
