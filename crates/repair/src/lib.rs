//! Asks a model for the edits that a breaking upgrade needs, and guards what it answers.
//!
//! A [`Question`] is put together from a project's [`Source`] files and rendered as a [`Prompt`].
//! A [`Client`] or a [`Cassette`] gives the [`Reply`], and [`vet`] turns that into a [`Proposal`] or
//! says why not. Proposals that pass the caller's checks are kept as [`Examples`].
//!
//! Questions, prompts and guards are pure. Replies, logs and package text are untrusted.

mod budget;
mod cassette;
mod client;
mod edit;
mod embedding;
mod endpoint;
mod error;
mod examples;
mod exchange;
mod files;
mod guard;
mod notes;
mod prompt;
mod question;
mod source;
mod symptom;
mod text;

pub use budget::reply_allowance;
pub use cassette::Cassette;
pub use client::Client;
pub use edit::{Edit, Proposal, apply};
pub use embedding::{Embed, EmbeddingModel};
pub use endpoint::{Api, Endpoint};
pub use error::Error;
pub use examples::{Example, Examples};
pub use exchange::{Ending, Exchange, Reply, Usage};
pub use guard::{Rejection, vet};
pub use notes::Note;
pub use prompt::Prompt;
pub use question::{Miss, Question, Try};
pub use source::Source;
pub use symptom::Symptom;
