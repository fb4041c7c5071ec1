//! The npm registry and the package managers.
