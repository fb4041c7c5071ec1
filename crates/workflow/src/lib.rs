//! The durable loop, the run folder and review.
//!
//! An [`Engine`] creates and opens runs. A [`Run`] is one that this process may write, and
//! [`Run::drive`] takes it through the nodes of a [`TaskClass`], one checkpoint for each
//! [`Transition`], until it ends or needs a person. A paused run shows a [`HitlInterrupt`], which
//! [`resume_or_reject`] answers. A [`RunView`] is a verified record for reading.
//!
//! This crate knows nothing of any task's subject, nor of any backend.

mod drive;
mod engine;
mod error;
mod evidence;
mod folder;
mod key;
mod new_run;
mod redact;
mod review;
mod run;
mod task;
mod transition;
mod view;

pub use checkpoints::{Blob, CheckpointStore};
pub use engine::{Engine, Listing, Observer, Summary};
pub use error::Error;
pub use evidence::{Entry, Evidence};
pub use ledger::{Document, Key, Row, State, StateKind};
pub use new_run::NewRun;
pub use review::{
    Approval, Decision, HitlInterrupt, Rejection, ResumeInput, ReviewToken, resume_or_reject,
};
pub use run::Run;
pub use task::{Node, Step, TaskClass};
pub use transition::{Review, Transition};
pub use view::RunView;
