//! Loopback servers, made-up packages and real package managers for tests.
//!
//! ```no_run
//! use testkit::{AdvisoryFolder, Machine, Registry, TempProject, Tool, advisory, package};
//!
//! let registry = Registry::start([package("top@1.0.0").dep("leaf@^1.0.0"), package("leaf@1.0.0")]);
//! let project = TempProject::new(&package("app@1.0.0").dep("top@^1.0.0").script("test", "node ."));
//! let machine = Machine::new(Tool::Pnpm10, &registry);
//! machine.lock(project.path());
//! registry.publish([package("leaf@1.0.1")]);
//! let advisories = AdvisoryFolder::new([advisory("GHSA-aaaa-aaaa-aaaa", "leaf").fixed("1.0.1")]);
//! // Now run lockmend on `project.path()`, with `machine.env()` and `advisories.path()`.
//! ```

#![expect(clippy::missing_panics_doc, reason = "a broken set-up fails the test that asked for it")]

mod advisory;
mod crates;
mod github;
mod gitlab;
mod http;
mod machine;
mod osv;
mod package;
mod project;
mod registry;
mod released;
mod remote;
mod servers;
mod tool;

pub use advisory::{Advisory, AdvisoryFolder, advisory};
pub use crates::{Crate, CrateRegistry, krate};
pub use github::GitHub;
pub use gitlab::GitLab;
pub use http::{Request, Response, Server};
pub use machine::Machine;
pub use osv::Osv;
pub use package::{Package, package};
pub use project::TempProject;
pub use registry::Registry;
pub use released::Released;
pub use serde_json::json;
pub use servers::{Certificate, Postgres, Temporal};
pub use tool::{Tool, test_runners};
