//! The plugin that fixes JavaScript projects.
//!
//! [`build_local_sut`] gives a harness a [`sut_contract::VulnRemediationSut`]. A [`Mender`] offers
//! the same runs, on the same ledger, to a host that works on any folder, and [`plugin`] registers it
//! beside others.
//!
//! ```no_run
//! use plugin_npm::{SutConfig, build_local_sut};
//! use sut_contract::{VulnRemediationCase, VulnRemediationSut};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let mut config = SutConfig::new("state", "cache");
//! config.fixtures_root = "fixtures".into();
//! config.advisories = Some("fixtures/advisories".into());
//! config.environment = std::env::vars().collect();
//! let sut = build_local_sut(config)?;
//!
//! let id = "01ARZ3NDEKTSV4RRFFQ69G5FAV";
//! let case = VulnRemediationCase::new(id, "node_pnpm_native", "CVE-2021-44906", "none", "apply")?;
//! assert!(sut.run_case(case).await.is_completed());
//! # Ok(())
//! # }
//! ```

mod adapter;
mod arrivals;
mod builder;
mod checks;
mod error;
mod inspection;
mod installed;
mod mender;
mod project;
mod published;
mod served;
mod slots;
mod sources;
mod subgraph;
mod toolbox;
mod tsconfig;
mod usage;
mod vetting;

pub use adapter::{LocalSut, plugin};
pub use builder::{Builder, build_local_sut};
pub use error::Error;
pub use mender::{FixRequest, Fixed, Mender, Selection};
pub use model::Gate;
pub use npm_planner::{Missing, Plan};
pub use npm_tools::LockError;
pub use remediation::{
    Activity, Allowance, Cleaned, Config as SutConfig, Delivery, Permission, Policy, RepairConfig,
    Trial, Verdict,
};
pub use repair::{Api as ModelApi, EmbeddingModel, Endpoint};
pub use slots::{Attempt, GateRunner, Locking, Planner, Planning, Transform};
pub use workflow::{HitlInterrupt, ResumeInput, resume_or_reject};
