//! Why there is no answer.

use std::io;

use vocab::{Hint, plain_line};

/// Advisories or ignores that could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file or folder of advisories cannot be read. The message names it.
    #[error(transparent)]
    Source(io::Error),
    /// The synced index cannot be written. The message names the file.
    #[error(transparent)]
    Cache(io::Error),
    /// A request failed.
    #[error(transparent)]
    Net(#[from] net::Error),
    /// A file is not what OSV's schema describes.
    #[error("`{file}` is not valid OSV data: {problem}")]
    Malformed {
        /// The file, and its entry if it is a zip.
        file: String,
        /// What is wrong with it.
        problem: String,
    },
    /// A source is beyond a limit.
    #[error("`{file}` is over the limit of {limit}")]
    TooLarge {
        /// The file, and its entry if it is a zip.
        file: String,
        /// The limit.
        limit: &'static str,
    },
    /// A source holds nothing about npm, so every project would look clean.
    #[error("`{0}` holds no npm advisories")]
    Empty(String),
    /// The same, for another ecosystem.
    #[error("`{file}` holds no {} advisories", ecosystem.osv_name())]
    EmptyFor {
        /// The source.
        file: String,
        /// The ecosystem that was asked about.
        ecosystem: model::Ecosystem,
    },
    /// OSV answered, but not with all that was asked for.
    #[error("OSV gave an incomplete answer: {0}")]
    Incomplete(String),
    /// There is no synced index.
    #[error("no advisories have been synced to this machine")]
    NotSynced,
    /// An index does not match its checksums, or is in another release's format.
    #[error("the advisory index is damaged, or from another release of lockmend")]
    Damaged,
    /// `osv-scanner.toml` cannot be read.
    #[error("`osv-scanner.toml` is not valid: {0}")]
    Ignores(String),
    /// A feed is missing, or is not in its makers' format.
    #[error("cannot read `{file}` as {}: {problem}", feed.name())]
    BadFeed {
        /// The feed.
        feed: crate::Feed,
        /// Its file.
        file: String,
        /// What is wrong with it.
        problem: String,
    },
}

impl Error {
    /// Whether the source has nothing for the ecosystem that was asked about.
    pub fn is_absence(&self) -> bool {
        matches!(self, Self::Empty(_) | Self::EmptyFor { .. } | Self::NotSynced)
    }

    pub(crate) fn malformed(file: &str, problem: impl std::fmt::Display) -> Self {
        Self::Malformed { file: plain_line(file), problem: brief(&problem.to_string()) }
    }

    pub(crate) fn too_large(file: &str, limit: &'static str) -> Self {
        Self::TooLarge { file: plain_line(file), limit }
    }

    pub(crate) fn incomplete(problem: impl std::fmt::Display) -> Self {
        Self::Incomplete(brief(&problem.to_string()))
    }
}

/// Untrusted text as one short line.
pub(crate) fn brief(text: &str) -> String {
    const MOST_CHARS: usize = 300;
    let text = text.trim();
    match text.char_indices().nth(MOST_CHARS) {
        Some((end, _)) => plain_line(&text[..end]) + "…",
        None => plain_line(text),
    }
}

impl Hint for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Net(error) => return error.hint(),
            Self::Source(_) | Self::Empty(_) | Self::EmptyFor { .. } => {
                "Give `--advisories` a file, folder or zip of OSV records for the project's packages."
            }
            Self::Cache(_) => "Free some disk space, or name a writable `--cache-dir`.",
            Self::Malformed { .. } => "Download it again, or correct or remove that file.",
            Self::TooLarge { .. } => {
                "Keep only one ecosystem's records, with one record in each file."
            }
            Self::Incomplete(_) => "Check the OSV address, and try again in a few minutes.",
            Self::NotSynced | Self::Damaged => {
                "Run `lockmend advisories sync` while online, with `--manager` for any ecosystem but \
                 npm, or pass `--advisories PATH`."
            }
            Self::BadFeed { feed, .. } => &format!("Download it again from {}.", feed.home()),
            Self::Ignores(_) => "Correct that entry: osv-scanner's manual lists the keys.",
        };
        Some(hint.to_owned())
    }
}
