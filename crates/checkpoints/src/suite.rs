//! The behaviour that every backend must have.
//!
//! A backend's tests call [`conformance_suite!`](crate::conformance_suite). Each case is handed an
//! empty store, and panics if the store breaks a rule.

#![expect(
    clippy::missing_panics_doc,
    clippy::unwrap_used,
    reason = "these are tests, which fail by panicking"
)]

use std::task::{Context, Waker};

use ledger::{Anchor, Change, Key, Memo, Row, State, StoredHeader, Tip};
use vocab::{Digest, ReasonId, RunId};

use crate::{Blob, CheckpointStore, Genesis, StoreError};

/// Declares a `#[tokio::test]` for each case of the [`suite`](crate::suite).
///
/// It takes the attribute of an async test, and an expression that is evaluated in each test, where
/// it may `.await`. That gives a pair: an empty store, and anything that must outlive it.
#[macro_export]
macro_rules! conformance_suite {
    (#[$test:meta] $fresh:expr) => {
        $crate::conformance_suite!(
            #[$test] $fresh;
            a_new_run_reads_back_as_given,
            an_unknown_run_is_not_found,
            an_id_is_created_once,
            a_reader_sees_each_write_as_it_was_given,
            a_second_row_at_one_sequence_is_refused,
            a_run_has_one_lease_at_a_time,
            a_cancelled_append_never_lands_after_its_lease,
            runs_share_nothing,
            runs_are_found_by_id_and_case,
            a_run_is_removed_only_without_a_writer
        );
    };
    (#[$test:meta] $fresh:expr; $($case:ident),+) => {$(
        #[$test]
        async fn $case() {
            let (store, _guard) = $fresh;
            $crate::suite::$case(&store).await;
        }
    )+};
}

const KEY: Key = Key::from_bytes([1; 32]);

fn id(number: u32) -> RunId {
    format!("{number:026}").parse().unwrap()
}

fn start(run: RunId) -> Tip {
    Tip::genesis(run, Digest::of(b"genesis"))
}

/// A run with one blob. A store judges nothing, so the header need not verify.
pub fn genesis(number: u32, case: Option<&str>) -> Genesis {
    let run = id(number);
    Genesis {
        run,
        case: case.map(str::to_owned),
        header: StoredHeader {
            format: 1,
            run: run.to_string(),
            body: r#"{ "z": "é'); --", "a": 1.0 }"#.into(),
            genesis: start(run).head.to_string(),
        },
        anchor: Anchor::at(&KEY, &start(run)),
        blobs: vec![Blob::new(*b"snapshot\0\xff")],
    }
}

fn row_after(tip: Tip, evidence: &str) -> Row {
    let evidence = Digest::of(evidence.as_bytes());
    let next = if tip.sequence.is_multiple_of(2) {
        State::PlanReady { plan: evidence }
    } else {
        State::START
    };
    let change = Change { next, outcome: ReasonId::literal("ok"), evidence, attachments: vec![] };
    tip.extend(&KEY, change).unwrap()
}

fn memo(name: &str, value: &[u8]) -> Memo {
    Memo::new(&KEY, Digest::of(b"genesis"), name.into(), value.into())
}

/// Header, anchor and blobs come back byte for byte.
pub async fn a_new_run_reads_back_as_given(store: &dyn CheckpointStore) {
    let given = genesis(1, None);
    drop(store.create(given.clone()).await.unwrap());

    let stored = store.read(given.run).await.unwrap();
    assert_eq!(stored.header().await.unwrap(), given.header);
    assert_eq!(stored.anchor().await.unwrap(), given.anchor);
    assert_eq!(stored.rows().await.unwrap(), []);
    assert_eq!(stored.memos().await.unwrap(), []);
    let (name, absent) = (given.blobs[0].digest(), Digest::of(b"absent"));
    assert_eq!(stored.blob(name).await.unwrap().as_ref(), Some(&given.blobs[0]));
    assert_eq!(stored.hash_blob(name).await.unwrap(), Some(name));
    assert_eq!(stored.blob(absent).await.unwrap(), None);
    assert_eq!(stored.hash_blob(absent).await.unwrap(), None);
}

/// Asking for a run does not create it.
pub async fn an_unknown_run_is_not_found(store: &dyn CheckpointStore) {
    assert!(matches!(store.read(id(1)).await, Err(StoreError::NotFound(_))));
    assert!(matches!(store.lease(id(1)).await, Err(StoreError::NotFound(_))));
    assert!(matches!(store.remove(id(1)).await, Err(StoreError::NotFound(_))));
    assert_eq!(store.latest("case").await.unwrap(), None);
    assert_eq!(store.runs().await.unwrap(), []);
}

/// A second creation leaves the first as it was.
pub async fn an_id_is_created_once(store: &dyn CheckpointStore) {
    drop(store.create(genesis(1, Some("first"))).await.unwrap());
    let second = Genesis { run: id(1), ..genesis(2, Some("second")) };
    assert!(matches!(store.create(second).await, Err(StoreError::Busy(_))));

    let stored = store.read(id(1)).await.unwrap();
    assert_eq!(stored.header().await.unwrap(), genesis(1, None).header);
    assert_eq!(stored.anchor().await.unwrap(), genesis(1, None).anchor);
    assert_eq!(store.latest("first").await.unwrap(), Some(id(1)));
    assert_eq!(store.latest("second").await.unwrap(), None);
}

/// A reader needs no lease, and rows sort as numbers.
pub async fn a_reader_sees_each_write_as_it_was_given(store: &dyn CheckpointStore) {
    let lease = store.create(genesis(1, None)).await.unwrap();
    let reader = store.read(id(1)).await.unwrap();

    let (mut tip, mut rows) = (start(id(1)), Vec::new());
    for _ in 0..11 {
        let row = row_after(tip, "evidence");
        tip = row.tip();
        lease.append(&row.to_stored(), &Blob::new("evidence")).await.unwrap();
        lease.set_anchor(&Anchor::at(&KEY, &tip)).await.unwrap();
        rows.push(row.to_stored());
        assert_eq!(reader.rows().await.unwrap(), rows);
        assert_eq!(reader.anchor().await.unwrap(), Anchor::at(&KEY, &tip));
    }
    let evidence = Blob::new("evidence");
    assert_eq!(reader.hash_blob(evidence.digest()).await.unwrap(), Some(evidence.digest()));
    assert_eq!(reader.blob(evidence.digest()).await.unwrap(), Some(evidence));
    for blob in [Blob::new(""), Blob::new("twice"), Blob::new("twice")] {
        lease.put_blob(&blob).await.unwrap();
        assert_eq!(reader.blob(blob.digest()).await.unwrap(), Some(blob));
    }
    for memo in [memo("a", b"old"), memo("B", b""), memo("a", b"\0\xff")] {
        lease.put_memo(&memo).await.unwrap();
    }
    drop(lease);
    assert_eq!(reader.memos().await.unwrap(), [memo("B", b""), memo("a", b"\0\xff")]);
}

/// The store itself keeps a chain from forking, and a refusal does not hold up later writes.
pub async fn a_second_row_at_one_sequence_is_refused(store: &dyn CheckpointStore) {
    let lease = store.create(genesis(1, None)).await.unwrap();
    let [first, second] = ["first", "second"].map(|it| row_after(start(id(1)), it).to_stored());
    lease.append(&first, &Blob::new("first")).await.unwrap();
    assert!(matches!(lease.append(&second, &Blob::new("second")).await, Err(StoreError::Busy(_))));
    assert_eq!(lease.rows().await.unwrap(), [first]);

    lease.put_memo(&memo("after", b"")).await.unwrap();
    assert_eq!(store.read(id(1)).await.unwrap().memos().await.unwrap(), [memo("after", b"")]);
}

/// Creation leases the run, and a drop frees it at once.
pub async fn a_run_has_one_lease_at_a_time(store: &dyn CheckpointStore) {
    let mut lease = store.create(genesis(1, None)).await.unwrap();
    for _ in 0..2 {
        drop(store.read(id(1)).await.unwrap());
        assert!(matches!(store.lease(id(1)).await, Err(StoreError::Busy(_))));
        drop(lease);
        lease = store.lease(id(1)).await.unwrap();
    }
}

/// The next writer sees the row, or can write its own.
pub async fn a_cancelled_append_never_lands_after_its_lease(store: &dyn CheckpointStore) {
    let lease = store.create(genesis(1, None)).await.unwrap();
    let first = row_after(start(id(1)), "first");
    lease.append(&first.to_stored(), &Blob::new("first")).await.unwrap();
    let cancelled = row_after(first.tip(), "cancelled").to_stored();
    let _ = lease
        .append(&cancelled, &Blob::new("cancelled"))
        .as_mut()
        .poll(&mut Context::from_waker(Waker::noop()));
    drop(lease);

    let lease = store.lease(id(1)).await.unwrap();
    let seen = lease.rows().await.unwrap();
    let appended =
        lease.append(&row_after(first.tip(), "next").to_stored(), &Blob::new("next")).await;
    assert_eq!(appended.is_err(), seen.contains(&cancelled));
}

/// One run's lease, rows, memos and blobs are not another's.
pub async fn runs_share_nothing(store: &dyn CheckpointStore) {
    let one = store.create(genesis(1, None)).await.unwrap();
    let other = store.create(genesis(2, None)).await.unwrap();
    let row = row_after(start(id(1)), "evidence");
    one.put_blob(&Blob::new("private")).await.unwrap();
    one.append(&row.to_stored(), &Blob::new("evidence")).await.unwrap();
    one.set_anchor(&Anchor::at(&KEY, &row.tip())).await.unwrap();
    one.put_memo(&memo("name", b"value")).await.unwrap();

    assert_eq!(other.rows().await.unwrap(), []);
    assert_eq!(other.memos().await.unwrap(), []);
    assert_eq!(other.anchor().await.unwrap(), genesis(2, None).anchor);
    assert_eq!(other.blob(Digest::of(b"private")).await.unwrap(), None);
}

/// Order is by id, not by arrival, and a case is any text.
pub async fn runs_are_found_by_id_and_case(store: &dyn CheckpointStore) {
    for (number, case) in [(2, Some("../a")), (4, None), (1, Some("../a")), (3, Some("../A"))] {
        store.create(genesis(number, case)).await.unwrap();
    }
    assert_eq!(store.runs().await.unwrap(), [4, 3, 2, 1].map(id));
    assert_eq!(store.latest("../a").await.unwrap(), Some(id(2)));
    assert_eq!(store.latest("../A").await.unwrap(), Some(id(3)));
}

/// Removal takes the run out of its case, and leaves other runs their blobs.
pub async fn a_run_is_removed_only_without_a_writer(store: &dyn CheckpointStore) {
    let kept = store.create(genesis(1, Some("case"))).await.unwrap();
    let lease = store.create(genesis(2, Some("case"))).await.unwrap();
    assert!(matches!(store.remove(id(2)).await, Err(StoreError::Busy(_))));
    drop(lease);
    store.remove(id(2)).await.unwrap();

    assert!(matches!(store.read(id(2)).await, Err(StoreError::NotFound(_))));
    assert_eq!(store.runs().await.unwrap(), [id(1)]);
    assert_eq!(store.latest("case").await.unwrap(), Some(id(1)));
    assert!(kept.blob(genesis(1, None).blobs[0].digest()).await.unwrap().is_some());
}
