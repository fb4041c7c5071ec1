//! The durable loop, the run folder and review.
