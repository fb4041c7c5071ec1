//! A consumer that depends on the contract alone.
