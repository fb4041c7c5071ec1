//! Registries and lockfiles in memory, planned and judged through the public API.

#![expect(clippy::unwrap_used, reason = "a malformed fixture should fail its test")]

/// One test for each `name: scenario => outcome`, in the notations of [`scenario`] and [`outcome`].
macro_rules! cases {
    ($($(#[$doc:meta])* $name:ident: $scenario:literal => $outcome:literal)*) => {$(
        $(#[$doc])*
        #[test]
        fn $name() {
            crate::outcome::check($scenario, $outcome);
        }
    )*};
}

mod attempts;
mod brute_force;
mod choice;
mod companions;
mod gates;
mod inspect;
mod offers;
mod outcome;
mod properties;
mod reasons;
mod scenario;
mod steering;
mod strategies;
mod tradeoffs;
