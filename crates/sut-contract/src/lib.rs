//! The four names that an evaluation harness depends on.
