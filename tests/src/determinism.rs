//! The property that concurrent runs of one case give one byte string.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use plugin_npm::{Builder, SutConfig};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use sut_contract::{VulnRemediationCase, VulnRemediationResult, VulnRemediationSut};
use tokio::task::JoinSet;
use vocab::Digest;

use crate::{CASE_ID, FIXTURE_CVE};

/// What the property ranges over.
#[derive(Debug)]
pub struct Sample {
    fixture: String,
    cassette: String,
    embedding_model: Digest,
}

impl Sample {
    /// `fixture`, with a random cassette and embedding model.
    pub fn draw(fixture: &str) -> Result<Self> {
        let strategy = ("[A-Za-z0-9_-]{1,128}", any::<[u8; 32]>());
        let drawn =
            strategy.new_tree(&mut TestRunner::default()).map_err(|why| anyhow!("{why}"))?;
        let (cassette, model) = drawn.current();
        Ok(Self {
            fixture: fixture.to_owned(),
            cassette,
            embedding_model: Digest::from_bytes(model),
        })
    }

    /// Starts `runs` calls of `run_case` at once, and returns the one completed result of them all.
    ///
    /// `fill` may put doubles into the plugin's slots.
    pub async fn check(
        &self,
        mut config: SutConfig,
        fill: impl FnOnce(Builder) -> Builder,
        runs: u32,
        time_limit: Duration,
    ) -> Result<String> {
        config.cassette_id = self.cassette.parse()?;
        config.embedding_model_digest = Some(self.embedding_model);
        let sut = fill(Builder::new(config)).build()?;
        let case =
            VulnRemediationCase::new(CASE_ID, &self.fixture, FIXTURE_CVE, &self.cassette, "apply")?;

        let mut calls = JoinSet::new();
        for _ in 0..runs {
            let (sut, case) = (sut.clone(), case.clone());
            calls.spawn(async move { sut.run_case(case).await });
        }
        let results = tokio::time::timeout(time_limit, calls.join_all()).await;
        let results = results.with_context(|| format!("{self:?} took over {time_limit:?}"))?;

        let distinct: BTreeSet<_> = results.iter().map(VulnRemediationResult::to_json).collect();
        ensure!(distinct.len() == 1, "{self:?} gave {} results: {distinct:#?}", distinct.len());
        // Runs that all fail in one way are equal too.
        ensure!(results[0].is_completed(), "{self:?} did not complete: {distinct:#?}");
        Ok(results[0].to_json())
    }
}
