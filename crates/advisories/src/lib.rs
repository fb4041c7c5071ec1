//! Advisories from OSV files, the OSV API and a local index.
//!
//! [`Advisories`] answers by package name from one [`Source`]. An answer is whole or it is an
//! error, so missing data never reads as a clean package. [`sync`] keeps a full copy of OSV's
//! records for offline use, and [`Ignores`] says which findings a project has set aside. Each works
//! on one [`model::Ecosystem`], which is npm unless it is told otherwise.

mod api;
mod cache;
mod error;
mod feeds;
mod files;
mod ignore;
mod index;
mod local;
mod lookup;
mod osv;
mod source;
mod sync;

pub use error::Error;
pub use feeds::{Feed, Threats};
pub use ignore::{Ignore, Ignores};
pub use lookup::{Advisories, Lookup, Settings};
pub use source::{OSV_API_URL, OSV_EXPORT_URL, Provenance, Source, SourceKind, export_url};
pub use sync::{Synced, sync, sync_for};
