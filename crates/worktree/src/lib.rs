//! Project snapshots, patches and their delivery.
