//! Each way of changing a record is refused, for the right reason, and nothing is written over.

use ledger::{Change, StoredHeader, Tip};
use sqlx::{AssertSqlSafe, Connection as _};
use vocab::{Digest, RunId};
use workflow::{Error, Key};

use crate::golden::stored_run;
use crate::state::{FAILING, StateDir, new_run};

const TEST_KEY: Key = Key::from_bytes([0x11; 32]);

async fn assert_refused(state: &StateDir, run: RunId, reason: &str, what: &str) {
    let (engine, before) = (state.engine(), state.contents());
    for opened in [engine.inspect(run).await.map(drop), engine.open(run).await.map(drop)] {
        match opened {
            Err(Error::Integrity(verdict)) => {
                assert!(verdict.to_string().contains(reason), "{what}: {verdict}");
            }
            other => panic!("{what}: {other:?}"),
        }
    }
    assert_eq!(state.contents(), before, "{what}");
}

async fn check_sql(sql: &str, reason: &str) {
    let (state, run) = stored_run();
    state.sql(run, sql).await;
    assert_refused(&state, run, reason, sql).await;
}

/// Asks the database, so that a column added later is covered too.
async fn columns(table: &str) -> Vec<(String, String)> {
    let (state, run) = stored_run();
    let mut database = state.connect(run).await;
    let sql = format!("SELECT name, type FROM pragma_table_info('{table}')");
    let columns = sqlx::query_as(AssertSqlSafe(sql)).fetch_all(&mut database).await.unwrap();
    database.close().await.unwrap();
    assert!(!columns.is_empty());
    columns
}

#[tokio::test]
async fn an_edit_to_any_column_is_refused() {
    for (table, which, reason) in [
        ("header", "true", "header was changed"),
        ("checkpoints", "sequence = 1", "row 1 "),
        ("checkpoints", "sequence = 9", "row 9 "),
        ("evidence", "digest = (SELECT min(digest) FROM evidence)", "blob blake3:"),
        ("memos", "name = 'task/probe'", "memo `task/probe"),
    ] {
        for (column, kind) in columns(table).await {
            let edited = match kind.as_str() {
                "INTEGER" => format!("{column} + 100"),
                // Trailing space leaves JSON meaning the same, so this shows that bytes are sealed.
                _ => format!("CAST({column} || ' ' AS {kind})"),
            };
            check_sql(&format!("UPDATE {table} SET {column} = {edited} WHERE {which}"), reason)
                .await;
        }
    }
}

#[tokio::test]
async fn a_well_formed_value_from_another_row_is_refused() {
    for column in [
        "prior_head",
        "transition",
        "prior_state",
        "next_state",
        "payload",
        "outcome",
        "evidence",
        "attachments",
        "head",
    ] {
        let borrowed = format!("(SELECT {column} FROM checkpoints WHERE sequence = 3)");
        let sql = format!("UPDATE checkpoints SET {column} = {borrowed} WHERE sequence = 7");
        check_sql(&sql, "row 7 ").await;
    }
}

#[tokio::test]
async fn a_dropped_added_or_reordered_row_is_refused() {
    let add = "CREATE TEMP TABLE copy AS SELECT * FROM checkpoints WHERE sequence = 9;
        UPDATE copy SET sequence = 10, prior_head = head; INSERT INTO checkpoints SELECT * FROM copy";
    let swap = "UPDATE checkpoints SET sequence = -sequence WHERE sequence IN (2, 8);
        UPDATE checkpoints SET sequence = 10 + sequence WHERE sequence < 0";
    check_sql("DELETE FROM checkpoints WHERE sequence = 1", "row 1 ").await;
    check_sql("DELETE FROM checkpoints WHERE sequence = 5", "row 5 ").await;
    check_sql(add, "row 10 ").await;
    check_sql(swap, "row 2 ").await;
}

#[tokio::test]
async fn a_cut_tail_is_refused() {
    check_sql("DELETE FROM checkpoints WHERE sequence = 9", "has 8 rows, and once had 9").await;
    check_sql("DELETE FROM checkpoints", "has 0 rows, and once had 9").await;
}

#[tokio::test]
async fn a_database_of_another_shape_is_refused() {
    for (sql, reason) in [
        ("DELETE FROM header", "0 headers"),
        ("INSERT INTO header SELECT * FROM header", "2 headers"),
        ("DROP TABLE checkpoints", "no such table"),
        ("DELETE FROM evidence", "is missing"),
        ("DROP TABLE memos", "no such table"),
        ("ALTER TABLE checkpoints DROP COLUMN outcome", "outcome"),
        ("UPDATE checkpoints SET outcome = CAST(x'ff' AS TEXT)", "outcome"),
    ] {
        check_sql(sql, reason).await;
    }
}

/// Changes every row's outcome, and seals the whole chain again with `key`.
async fn rehash(state: &StateDir, run: RunId, key: &Key) {
    let rows = state.engine().inspect(run).await.unwrap().rows().to_vec();
    let mut tip = Tip::genesis(run, rows[0].prior_head);
    for row in rows {
        let row = tip.extend(key, Change { outcome: "forged".parse().unwrap(), ..row.change });
        let row = row.unwrap();
        tip = row.tip();
        let sql = format!(
            "UPDATE checkpoints SET outcome = 'forged', prior_head = '{}', head = '{}' \
             WHERE sequence = {}",
            row.prior_head, row.head, row.sequence
        );
        state.sql(run, &sql).await;
    }
}

#[tokio::test]
async fn a_rehashed_chain_is_refused() {
    for (key, reason) in [(Key::from_bytes([0; 32]), "row 1 "), (TEST_KEY, "that was anchored")] {
        let (state, run) = stored_run();
        rehash(&state, run, &key).await;
        assert_refused(&state, run, reason, "a rehashed chain").await;
    }
}

#[tokio::test]
async fn what_belongs_to_another_run_is_refused() {
    let (state, run) = stored_run();
    let other = state.engine().create(new_run(&["node:22"]).case("other")).await.unwrap();
    other.put_memo("probe", "passed").await.unwrap();
    let other = other.drive(&FAILING).await.unwrap().id();
    let database = state.file(other, "checkpoints.sqlite");

    for (table, reason) in [("memos", "memo `task/probe`"), ("checkpoints", "row 1 ")] {
        let attach = format!("ATTACH '{}' AS other", database.display());
        check_sql(&format!("{attach}; REPLACE INTO {table} SELECT * FROM other.{table}"), reason)
            .await;
    }

    let index = state.path().join("cases").join(Digest::of(b"case").to_hex());
    fs_err::write(index.join(other.to_string()), "").unwrap();
    assert!(matches!(state.engine().open_case("case").await, Err(Error::Integrity(_))));

    fs_err::copy(state.anchor(other), state.anchor(run)).unwrap();
    assert_refused(&state, run, "anchor was changed", "another anchor").await;
    fs_err::copy(database, state.file(run, "checkpoints.sqlite")).unwrap();
    assert_refused(&state, run, "of another run", "another database").await;
}

#[tokio::test]
async fn an_anchor_moved_back_to_hide_a_cut_tail_is_refused() {
    let (state, run) = stored_run();
    let rows = state.engine().inspect(run).await.unwrap().rows().to_vec();
    let anchor = fs_err::read_to_string(state.anchor(run)).unwrap();
    let moved = anchor.replace(&format!("9 {}", rows[8].head), &format!("8 {}", rows[7].head));
    fs_err::write(state.anchor(run), moved).unwrap();
    state.sql(run, "DELETE FROM checkpoints WHERE sequence = 9").await;
    assert_refused(&state, run, "anchor was changed", "a moved anchor").await;
}

#[tokio::test]
async fn a_junk_empty_or_missing_file_is_refused() {
    let (state, run) = stored_run();
    let blobs = fs_err::read_dir(state.file(run, "blobs")).unwrap();
    let mut files: Vec<_> = blobs.map(|entry| (entry.unwrap().path(), "blob blake3:")).collect();
    assert_eq!(files.len(), 5, "snapshot, patch, log, hand-off and report");
    files.push((state.file(run, "checkpoints.sqlite"), "checkpoints.sqlite"));
    files.push((state.anchor(run), "anchors"));

    for (path, reason) in files {
        let (intact, what) = (fs_err::read(&path).unwrap(), path.display().to_string());
        for junk in [&b""[..], &[0xa5; 8192], &intact[..intact.len() / 2]] {
            fs_err::write(&path, junk).unwrap();
            assert_refused(&state, run, reason, &what).await;
        }
        fs_err::remove_file(&path).unwrap();
        assert_refused(&state, run, reason, &what).await;
        fs_err::write(&path, intact).unwrap();
    }
    state.engine().inspect(run).await.unwrap();
}

#[tokio::test]
async fn an_edited_or_planted_document_is_refused() {
    for name in ["patch.diff", "report.md", "handoff.md"] {
        let (state, run) = stored_run();
        fs_err::write(state.file(run, name), "edited").unwrap();
        assert_refused(&state, run, &format!("{name} was changed"), name).await;
        fs_err::remove_file(state.file(run, name)).unwrap();
        state.engine().open(run).await.unwrap();
    }
}

#[tokio::test]
async fn another_key_or_none_is_refused() {
    let (state, run) = stored_run();
    let key = state.path().join("key");
    fs_err::write(&key, "22".repeat(32)).unwrap();
    assert_refused(&state, run, "another key", "another key").await;
    fs_err::remove_file(&key).unwrap();
    assert_refused(&state, run, "key that sealed it is missing", "no key").await;

    state.engine().with_key(TEST_KEY).open(run).await.unwrap();
    assert!(!key.exists());
}

#[tokio::test]
async fn a_newer_format_is_not_called_tampering() {
    let (state, run) = stored_run();
    let header =
        StoredHeader { format: 2, run: run.to_string(), body: "?".into(), genesis: String::new() };
    let genesis = header.genesis_under(&TEST_KEY);
    let sql = format!(
        "UPDATE header SET format = 2, body = '?', genesis = '{genesis}'; DROP TABLE memos"
    );
    state.sql(run, &sql).await;
    assert!(matches!(state.engine().open(run).await, Err(Error::NewerFormat { format: 2, .. })));
}

#[tokio::test]
async fn a_failing_disk_is_not_called_tampering() {
    let (state, run) = stored_run();
    // SQLite cannot open its log, though the record is whole.
    let log = state.file(run, "checkpoints.sqlite-wal");
    fs_err::create_dir(&log).unwrap();
    assert!(matches!(state.engine().open(run).await, Err(Error::Environment(_))));
    fs_err::remove_dir(&log).unwrap();
    state.engine().open(run).await.unwrap();
}
