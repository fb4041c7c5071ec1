//! The storage traits for checkpoints, blobs, head anchors and leases.
