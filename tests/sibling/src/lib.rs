//! An example task class that reuses the workflow and the stores.
