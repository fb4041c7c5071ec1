//! Faults of the surroundings. What a model answers is never one of these.

use std::io;
use std::path::PathBuf;

use vocab::{Digest, Hint};

/// A model, a cassette or the embedding model could not be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request did not get through.
    #[error(transparent)]
    Network(#[from] net::Error),
    /// The provider's own service was named, and there is no key for it.
    #[error("{0} is not set")]
    NoKey(&'static str),
    /// A model on another machine was named for a run that may not use the network.
    #[error("a run that is offline can ask only a model on this machine")]
    Offline,
    /// The model's address cannot be stored or used.
    #[error("a model's address must be http or https, with no user, password or query")]
    BadAddress,
    /// The server answered with an error.
    #[error("the model's server answered with status {status}: {message}")]
    Status {
        /// The HTTP status.
        status: u16,
        /// What it said, as one line with credentials masked.
        message: String,
        /// The variable that the key is read from.
        key_variable: &'static str,
    },
    /// The server's answer is not in the form of the API that was named.
    #[error("the model's server does not speak the {0} API")]
    Protocol(crate::Api),
    /// A cassette is not one that this release can read.
    #[error("cannot read the cassette {}: {problem}", path.display())]
    BadCassette {
        /// Its file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A cassette has no reply to a request.
    #[error("the cassette {} has no reply to the request {request}", path.display())]
    CassetteMiss {
        /// Its file.
        path: PathBuf,
        /// The request's digest.
        request: Digest,
    },
    /// An embedding model was named in a build that cannot run one.
    #[error("this build of lockmend cannot run an embedding model")]
    NoEmbeddings,
    /// The embedding model's files are not usable.
    #[error("cannot use the embedding model: {0}")]
    Embedding(String),
    /// A file or folder. The message names it.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Hint for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Network(error) => return error.hint(),
            Self::NoKey(_) => "Set it, or name a server that needs no key with `--model-url`.",
            Self::Offline => "Leave out `--offline`, or give `--model-url` a loopback address.",
            Self::BadAddress => "Give the address alone. The key comes from your environment.",
            Self::Status { status: 401 | 403, key_variable, .. } => {
                return Some(format!(
                    "Check {key_variable}, which is sent only over https or to this machine, \
                     then run `lockmend resume`."
                ));
            }
            Self::Status { status: 402 | 408 | 429 | 500.., .. } => {
                "Wait until the server takes requests again, then run `lockmend resume`."
            }
            Self::Status { .. } | Self::Protocol(_) => {
                "Check `--model`, `--model-api` and `--model-url`, and start a new run."
            }
            Self::BadCassette { .. } | Self::CassetteMiss { .. } => {
                "Record it again: start a run with both `--model` and `--cassette`."
            }
            Self::NoEmbeddings => {
                "Build it with `--features embeddings`, or leave out `--embedding-model`."
            }
            Self::Embedding(_) => {
                "It needs config.json, tokenizer.json and model.safetensors of all-MiniLM-L6-v2."
            }
            Self::Io(_) => "Check that the path exists and that you may use it.",
        };
        Some(hint.to_owned())
    }
}
