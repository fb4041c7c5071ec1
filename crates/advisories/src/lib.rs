//! Advisories from OSV files, the OSV API and a local index.
