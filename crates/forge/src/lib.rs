//! Clones a repository, pushes a branch, and keeps one pull request for it on GitHub or GitLab.
//!
//! [`Forge::check`] runs before any work, and [`Forge::publish`] once the branch has its commit.
//! Publishing can be repeated, from any clone. It never merges, and never drops a commit that
//! lockmend did not make. A [`RemoteBranch`] does the same for any remote, with no pull request.
//!
//! This crate reads no environment: the host hands in [`Settings`].

mod address;
mod api;
mod error;
mod git;
mod origin;
mod publish;
mod remote;
mod settings;
mod text;

pub use address::Service;
pub use error::Error;
pub use origin::{Checkout, GitUrl, Origin};
pub use publish::{Action, Forge, PullRequest, RemoteBranch};
pub use settings::{Requested, Settings};
