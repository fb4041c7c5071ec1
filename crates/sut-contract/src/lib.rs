//! The four names that an evaluation harness depends on.
//!
//! A harness hands a [`VulnRemediationCase`] to a [`VulnRemediationSut`] and reads the
//! [`VulnRemediationResult`]. Values are built from strings or JSON and read through accessors, so
//! the types of their fields never have to be named.
//!
//! `golden/contract` holds this crate's schemas and signatures, and
//! `docs/decisions/0001-stable-contract.md` says how they may change.

mod case;
mod result;
mod sut;

pub use case::VulnRemediationCase;
pub use result::VulnRemediationResult;
pub use sut::{SutDigest, VulnRemediationSut};
