//! Renders findings and runs for people and programs.
