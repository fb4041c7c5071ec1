//! The task class that fixes JavaScript projects.
