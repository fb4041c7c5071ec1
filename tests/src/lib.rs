//! The guarantees, tested through the contract.
