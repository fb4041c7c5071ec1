//! The system under test.

use async_trait::async_trait;
use vocab::Digest;

use crate::{VulnRemediationCase, VulnRemediationResult};

/// A system that removes one vulnerability from one project.
///
/// Implement it under `#[async_trait]`.
#[async_trait]
pub trait VulnRemediationSut: Send + Sync {
    /// Runs `case` until it completes, pauses or fails. Every failure comes back as a result.
    ///
    /// Dropping the future cancels the run, which `replay` can then continue.
    async fn run_case(&self, case: VulnRemediationCase) -> VulnRemediationResult;

    /// Identifies everything that decides this system's behaviour.
    ///
    /// It is pure: it reads no file, network, environment, clock or randomness.
    fn digest(&self) -> SutDigest;
}

vocab::digest_text!(
    /// Identifies a system's behaviour: equal digests give equal results for equal cases.
    SutDigest
);

impl SutDigest {
    /// Hashes a description of everything that decides a system's behaviour.
    pub fn of(behaviour: &[u8]) -> Self {
        Digest::of(behaviour).into()
    }
}
