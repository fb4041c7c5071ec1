//! Decides whether a reply may be applied. One bad edit rejects all of it.

mod additions;
mod reach;

use std::ops::Range;

use serde::Deserialize;
use vocab::plain_line;

use crate::edit::Splice;
use crate::{Edit, Ending, Proposal, Question, Reply, Source};

const MOST_EDITS: usize = 40;
const MOST_BYTES: usize = 16 << 10;
const LONGEST_QUOTED_PATH: usize = 120;

/// Why a reply is not applied. It displays as a clause for the model and the user alike.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Rejection {
    /// See [`Ending::Refused`].
    #[error("the model declined to answer")]
    Refused,
    /// See [`Ending::PromptTooLong`].
    #[error("the prompt does not fit the model's context")]
    PromptTooLong,
    /// See [`Ending::PromptCut`].
    #[error(
        "the model's server cut the prompt to fit its context (for Ollama, start the server with \
         OLLAMA_CONTEXT_LENGTH=32768, or raise the model's num_ctx)"
    )]
    PromptCut,
    /// The list of edits is empty, or changes nothing.
    #[error("the model proposed no change")]
    NoEdits,
    /// See [`Ending::Truncated`].
    #[error("the reply was cut off at its token limit")]
    Truncated,
    /// The reply is not the JSON that was asked for.
    #[error("the reply is not a JSON object that holds only `edits`")]
    Malformed,
    /// There are too many edits, or too much text in them.
    #[error("the reply is over the limit of {MOST_EDITS} edits or {MOST_BYTES} bytes")]
    TooLarge,
    /// An edit names this path, which is not a source file that the prompt showed.
    #[error("`{0}` is not one of the source files that may be edited")]
    OutOfScope(String),
    /// The text to replace is missing from this file, or stands in it twice.
    #[error("a `find` does not occur exactly once in `{0}`")]
    NoUniqueMatch(String),
    /// Two edits touch in this file.
    #[error("an edit to `{0}` touches another, in this reply or for another upgrade")]
    Overlap(String),
    /// An edit brings in something that no repair may.
    #[error("an edit to `{path}` {what}")]
    Forbidden {
        /// The file.
        path: String,
        /// What the edit does.
        what: &'static str,
    },
}

impl Rejection {
    /// Whether asking again would be of no use.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Refused | Self::PromptTooLong | Self::PromptCut | Self::NoEdits)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answer {
    edits: Vec<Edit>,
}

/// Checks the `reply` to `question`. It must not touch what `others` edit for other upgrades.
pub fn vet(
    question: &Question<'_>,
    reply: &Reply,
    others: &[&Proposal],
) -> Result<Proposal, Rejection> {
    let edits = edits_in(reply)?;
    let shown = question.shown();
    let mut changes = Vec::new();
    for edit in &edits {
        let path = edit.file.strip_prefix("./").unwrap_or(&edit.file);
        let source = shown.iter().find(|source| source.path() == path).ok_or_else(|| {
            Rejection::OutOfScope(plain_line(path).chars().take(LONGEST_QUOTED_PATH).collect())
        })?;
        changes.extend(Replacement::of(edit, source)?);
    }
    if changes.is_empty() {
        return Err(Rejection::NoEdits);
    }

    let splices: Vec<_> = changes.iter().map(Replacement::splice).collect();
    for (at, splice) in splices.iter().enumerate() {
        let mut rivals = splices[..at].iter().chain(others.iter().flat_map(|it| &it.splices));
        if rivals.any(|rival| rival.touches(splice)) {
            return Err(Rejection::Overlap(splice.path.clone()));
        }
    }

    changes.sort_by_key(|change| std::cmp::Reverse(change.range.start));
    for source in shown {
        let own: Vec<_> = changes.iter().filter(|it| it.source.path() == source.path()).collect();
        // Each alone, so that one cannot make up for another; then all, which may spell a word.
        for set in own.chunks(1).chain([own.as_slice()]) {
            let mut after = source.text().to_owned();
            for change in set {
                after.replace_range(change.range.clone(), &change.text);
            }
            if let Some(what) = additions::forbidden(source.text(), &after) {
                return Err(Rejection::Forbidden { path: source.path().to_owned(), what });
            }
        }
    }
    Ok(Proposal { edits, splices })
}

fn edits_in(reply: &Reply) -> Result<Vec<Edit>, Rejection> {
    match reply.ending {
        Ending::Complete => {}
        Ending::Truncated => return Err(Rejection::Truncated),
        Ending::Refused => return Err(Rejection::Refused),
        Ending::PromptCut => return Err(Rejection::PromptCut),
        Ending::PromptTooLong => return Err(Rejection::PromptTooLong),
    }
    // A server that does not enforce the schema lets its model put the JSON in a code fence.
    let text = reply.text.trim();
    let fenced = text.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    let json = fenced.map_or(text, |inner| inner.trim_start_matches("json"));
    let Answer { edits } = serde_json::from_str(json).map_err(|_| Rejection::Malformed)?;
    let bytes: usize = edits.iter().map(|edit| edit.find.len() + edit.replace.len()).sum();
    if edits.len() > MOST_EDITS || bytes > MOST_BYTES {
        return Err(Rejection::TooLarge);
    }
    Ok(edits)
}

/// What an edit really changes in the text that the model saw, without the context around it.
struct Replacement<'a> {
    source: &'a Source,
    range: Range<usize>,
    text: String,
}

impl<'a> Replacement<'a> {
    fn of(edit: &Edit, source: &'a Source) -> Result<Option<Self>, Rejection> {
        let [find, replace] = [&edit.find, &edit.replace].map(|text| text.replace("\r\n", "\n"));
        let start = source.text().find(&find);
        let start = start
            .filter(|_| !find.is_empty() && start == source.text().rfind(&find))
            .ok_or_else(|| Rejection::NoUniqueMatch(source.path().to_owned()))?;
        if vocab::redact(&replace) != replace {
            let what = additions::CREDENTIAL;
            return Err(Rejection::Forbidden { path: source.path().to_owned(), what });
        }
        let head = shared_bytes(find.chars(), replace.chars());
        let tail = shared_bytes(find[head..].chars().rev(), replace[head..].chars().rev());
        Ok((find != replace).then(|| Self {
            source,
            range: start + head..start + find.len() - tail,
            text: replace[head..replace.len() - tail].to_owned(),
        }))
    }

    fn splice(&self) -> Splice {
        let Self { source, range, text } = self;
        Splice {
            path: source.path().to_owned(),
            bytes: source.saved_offset(range.start)..source.saved_offset(range.end),
            text: source.as_saved(text),
        }
    }
}

fn shared_bytes(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).map(|(shared, _)| shared.len_utf8()).sum()
}
