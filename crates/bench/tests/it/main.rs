//! Runs the harness against a small scripted system.

mod doubles;
mod loading;
mod scoring;
