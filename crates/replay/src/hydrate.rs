//! Reads a record and checks every part of it.

use std::collections::{BTreeMap, BTreeSet};

use checkpoints::{Blob, StoredRun};
use ledger::{Anchor, Document, FORMAT, Header, Key, Row, StoredHeader, StoredRow, Tip};
use vocab::{Digest, RunId};

use crate::ReplayError;
use crate::verdict::Violation;

/// What the caller knows of a run from outside its record.
#[derive(Debug, Clone, Copy)]
pub struct Expected<'a> {
    /// The run that was asked for.
    pub run: RunId,
    /// The key, unless it is lost.
    pub key: Option<&'a Key>,
    /// The case that the run was looked up by.
    pub case: Option<&'a str>,
    /// The digests of the published files, taken before this call so that none is newer than the rows.
    pub published: &'a BTreeMap<Document, Digest>,
}

/// A record that verified.
#[derive(Debug)]
#[non_exhaustive]
pub struct Hydrated {
    /// The key that sealed it.
    pub key: Key,
    /// Its header.
    pub header: Header,
    /// The end of its chain before the first row.
    pub genesis: Tip,
    /// Its rows, oldest first.
    pub rows: Vec<Row>,
    /// How many of them the anchor covers.
    pub anchored: u64,
    /// Its memos.
    pub memos: BTreeMap<String, Vec<u8>>,
}

/// Verifies the header, every column of every row, the anchor, the memos, the published files and
/// every blob that the header or a row names.
///
/// A writer may be at work meanwhile. It stores blobs, then the row, then the anchor; this reads
/// them in the opposite order, so whatever it has seen named is already there.
pub async fn hydrate_or_fail(
    stored: &dyn StoredRun,
    expected: Expected<'_>,
) -> Result<Hydrated, ReplayError> {
    let run = expected.run;
    let unread = |error| ReplayError::from_store(run, error);
    let refuse = |violation: Violation| violation.of(run);

    let key = expected.key.ok_or(Violation::NoKey).map_err(refuse)?;
    let (header, genesis) = open_header(&stored.header().await.map_err(unread)?, key, expected)?;
    let anchor = stored.anchor().await.map_err(unread)?;
    let rows = fold(key, genesis, &stored.rows().await.map_err(unread)?).map_err(refuse)?;
    check_anchor(key, &anchor, genesis, &rows).map_err(refuse)?;

    let mut memos = BTreeMap::new();
    for memo in stored.memos().await.map_err(unread)? {
        if !memo.is_sealed_by(key, genesis.head) {
            return Err(refuse(Violation::Memo(memo.name)));
        }
        memos.insert(memo.name, memo.value);
    }

    let mut named: BTreeSet<Digest> = header.blobs.iter().copied().collect();
    named.extend(rows.iter().flat_map(|row| row.change.blobs()));
    for name in named {
        check_blob(name, stored.hash_blob(name).await.map_err(unread)?).map_err(refuse)?;
    }

    // A file is published after its row, so a crash can leave an earlier version, or none.
    for (&document, &found) in expected.published {
        if !rows.iter().any(|row| row.state().document(document) == Some(found)) {
            return Err(refuse(Violation::Document(document)));
        }
    }

    Ok(Hydrated { key: key.clone(), header, genesis, rows, anchored: anchor.sequence(), memos })
}

/// Reads a blob of `run`, and refuses one that is missing or is not what its name says.
pub async fn verified_blob(
    stored: &dyn StoredRun,
    run: RunId,
    name: Digest,
) -> Result<Blob, ReplayError> {
    match stored.blob(name).await.map_err(|error| ReplayError::from_store(run, error))? {
        Some(blob) if blob.digest() == name => Ok(blob),
        Some(_) => Err(Violation::ChangedBlob(name).of(run)),
        None => Err(Violation::MissingBlob(name).of(run)),
    }
}

fn open_header(
    stored: &StoredHeader,
    key: &Key,
    Expected { run, case, .. }: Expected<'_>,
) -> Result<(Header, Tip), ReplayError> {
    let genesis = stored.genesis_under(key);
    if stored.genesis != genesis.to_string() {
        return Err(Violation::Header.of(run));
    }
    if stored.run != run.to_string() {
        return Err(Violation::OtherRun.of(run));
    }
    if stored.format > FORMAT {
        return Err(ReplayError::NewerFormat { run, format: stored.format });
    }
    let header = stored.parse().ok_or_else(|| Violation::Header.of(run))?;
    if case.is_some() && case != header.case.as_deref() {
        return Err(Violation::OtherCase.of(run));
    }
    Ok((header, Tip::genesis(run, genesis)))
}

/// Seals each row's change again, as its writer did. Every stored column must come out the same.
fn fold(key: &Key, mut tip: Tip, stored: &[StoredRow]) -> Result<Vec<Row>, Violation> {
    stored
        .iter()
        .map(|stored| {
            let row = stored
                .change()
                .and_then(|change| tip.extend(key, change).ok())
                .filter(|row| row.to_stored() == *stored)
                .ok_or(Violation::Row(tip.sequence + 1))?;
            tip = row.tip();
            Ok(row)
        })
        .collect()
}

fn check_anchor(key: &Key, anchor: &Anchor, genesis: Tip, rows: &[Row]) -> Result<(), Violation> {
    if !anchor.is_sealed_by(key, genesis.run) {
        return Err(Violation::Anchor);
    }
    let anchored = anchor.sequence();
    let mut tips = [genesis].into_iter().chain(rows.iter().map(Row::tip));
    match tips.find(|tip| tip.sequence == anchored) {
        Some(tip) if tip.head == anchor.head() => Ok(()),
        Some(_) => Err(Violation::Forked(anchored)),
        None => Err(Violation::CutTail { rows: rows.len() as u64, anchored }),
    }
}

fn check_blob(name: Digest, found: Option<Digest>) -> Result<(), Violation> {
    match found {
        Some(digest) if digest == name => Ok(()),
        Some(_) => Err(Violation::ChangedBlob(name)),
        None => Err(Violation::MissingBlob(name)),
    }
}
