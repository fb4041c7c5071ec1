//! The only place that judges a chain.
