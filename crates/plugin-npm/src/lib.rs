//! The task class that fixes JavaScript projects.
//!
//! [`build_local_sut`] gives a harness a [`sut_contract::VulnRemediationSut`]. A [`Mender`] offers
//! the same runs, on the same ledger, to a host that works on any folder.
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

mod activity;
mod adapter;
mod builder;
mod checks;
mod config;
mod error;
mod excerpt;
mod gates;
mod installed;
mod isolate;
mod library;
mod mender;
mod options;
mod policy;
mod progress;
mod project_files;
mod repairing;
mod selection;
mod sightings;
mod slots;
mod snapshot;
#[cfg(test)]
mod stored;
mod subgraph;
mod summary;
mod surroundings;
mod workbench;

pub use activity::{Activity, Trial};
pub use adapter::{LocalSut, build_local_sut};
pub use builder::Builder;
pub use config::SutConfig;
pub use error::Error;
pub use mender::{Cleaned, FixRequest, Fixed, Mender, Narrowed};
pub use model::Gate;
pub use npm_planner::{Missing, Plan};
pub use npm_tools::LockError;
pub use options::Delivery;
pub use policy::{Permission, Policy};
pub use repair::{Api as ModelApi, EmbeddingModel, Endpoint};
pub use repairing::RepairConfig;
pub use selection::Selection;
pub use slots::{Attempt, GateRunner, Locking, Planner, Planning, Transform, Verdict};
pub use workflow::{HitlInterrupt, ResumeInput, resume_or_reject};
