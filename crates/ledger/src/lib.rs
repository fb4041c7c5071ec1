//! States, legal edges and the chain fold.
