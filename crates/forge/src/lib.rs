//! Clones a repository, pushes a branch and keeps one GitHub pull request for it.
//!
//! [`Forge::check`] runs before any work, and [`Forge::publish`] once the branch has its commit.
//! Publishing can be repeated, from any clone. It never merges, and never drops a commit that
//! lockmend did not make.
//!
//! This crate reads no environment: the host hands in [`Settings`].

mod address;
mod error;
mod git;
mod github;
mod origin;
mod publish;
mod remote;
mod settings;
mod text;

pub use error::Error;
pub use origin::{Checkout, GitUrl, Origin};
pub use publish::{Action, Forge, PullRequest};
pub use settings::Settings;
