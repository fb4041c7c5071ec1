//! The only place that judges a chain.
//!
//! [`hydrate_or_fail`] reads a run's whole record and either vouches for all of it or refuses it.
//! It is handed a reader, so it cannot repair or write over anything. No other crate can build a
//! [`Hydrated`] or an [`IntegrityError`].

mod hydrate;
mod verdict;

pub use hydrate::{Expected, Hydrated, hydrate_or_fail, verified_blob};
pub use verdict::{IntegrityError, ReplayError};
