//! Each way of changing a record is refused, for the right reason, before anything runs.

mod approved;

use ledger::{Change, Tip};
use scenarios::CASE_ID;
use sut_contract::VulnRemediationCase;
use vocab::Digest;
use workflow::Key;

use self::approved::Approved;
use crate::made_up::{APP, FIXABLE};
use crate::scene;

const OTHER_CASE_ID: &str = "01J00000000000000000000002";

#[tokio::test]
async fn an_edit_to_any_column_is_refused() {
    let run = Approved::new().await;
    for (table, which, reason) in [
        ("header", "true", "header was changed"),
        ("checkpoints", "sequence = 1", "row 1 "),
        ("checkpoints", "sequence = 9", "row 9 "),
        ("evidence", "digest = (SELECT min(digest) FROM evidence)", "blob blake3:"),
        ("memos", "name LIKE 'receipt/%'", "memo `receipt/"),
    ] {
        for (column, kind) in run.copy().columns(table).await {
            let edited = match kind.as_str() {
                "INTEGER" => format!("{column} + 100"),
                // Trailing space leaves JSON meaning the same, so this shows that bytes are sealed.
                _ => format!("CAST({column} || ' ' AS {kind})"),
            };
            let sql = format!("UPDATE {table} SET {column} = {edited} WHERE {which}");
            run.assert_sql_is_refused(&sql, reason).await;
        }
    }

    // A value from another row is well formed, so no parser can be what refuses it.
    for (column, _) in run.copy().columns("checkpoints").await {
        if !["run", "sequence"].contains(&column.as_str()) {
            let borrowed = format!("(SELECT {column} FROM checkpoints WHERE sequence = 2)");
            let sql = format!("UPDATE checkpoints SET {column} = {borrowed} WHERE sequence = 7");
            run.assert_sql_is_refused(&sql, "row 7 ").await;
        }
    }
    run.copy().assert_accepted().await;
}

#[tokio::test]
async fn a_dropped_added_or_reordered_row_or_a_cut_tail_is_refused() {
    let run = Approved::new().await;
    let add = "CREATE TEMP TABLE copy AS SELECT * FROM checkpoints WHERE sequence = 9;
        UPDATE copy SET sequence = 10, prior_head = head; INSERT INTO checkpoints SELECT * FROM copy";
    let swap = "UPDATE checkpoints SET sequence = -sequence WHERE sequence IN (2, 6);
        UPDATE checkpoints SET sequence = 8 + sequence WHERE sequence < 0";
    for (sql, reason) in [
        ("DELETE FROM checkpoints WHERE sequence = 1", "row 1 "),
        ("DELETE FROM checkpoints WHERE sequence = 5", "row 5 "),
        (add, "row 10 "),
        (swap, "row 2 "),
        ("DELETE FROM checkpoints WHERE sequence = 9", "has 8 rows, and once had 9"),
        ("DELETE FROM checkpoints", "has 0 rows, and once had 9"),
    ] {
        run.assert_sql_is_refused(sql, reason).await;
    }

    let copy = run.copy();
    let tip = |sequence: usize| format!("{sequence} {}", run.rows[sequence - 1].head);
    let moved_back = fs_err::read_to_string(copy.anchor()).unwrap().replace(&tip(9), &tip(8));
    fs_err::write(copy.anchor(), moved_back).unwrap();
    copy.sql("DELETE FROM checkpoints WHERE sequence = 9").await;
    copy.assert_refused("anchor was changed").await;
}

#[tokio::test]
async fn a_database_of_another_shape_is_refused() {
    let run = Approved::new().await;
    for (sql, reason) in [
        ("DELETE FROM header", "0 headers"),
        ("INSERT INTO header SELECT * FROM header", "2 headers"),
        ("DROP TABLE checkpoints", "no such table"),
        ("DELETE FROM evidence", "is missing"),
        ("DROP TABLE memos", "no such table"),
        ("ALTER TABLE checkpoints DROP COLUMN outcome", "outcome"),
        ("UPDATE checkpoints SET outcome = CAST(x'ff' AS TEXT)", "outcome"),
    ] {
        run.assert_sql_is_refused(sql, reason).await;
    }
}

#[tokio::test]
async fn a_rehashed_chain_is_refused() {
    let run = Approved::new().await;
    let hex = fs_err::read_to_string(run.copy().path().join("key")).unwrap();
    let byte = |at: usize| u8::from_str_radix(&hex[2 * at..][..2], 16).unwrap();
    // Even with the run's own key, rewriting the rows is not enough while the anchor stands.
    for (key, reason) in [([0; 32], "row 1 "), (std::array::from_fn(byte), "that was anchored")] {
        let (copy, key) = (run.copy(), Key::from_bytes(key));
        let mut tip = Tip::genesis(run.run, run.rows[0].prior_head);
        for row in &run.rows {
            let forged = Change { outcome: "forged".parse().unwrap(), ..row.change.clone() };
            let row = tip.extend(&key, forged).unwrap();
            tip = row.tip();
            let sql = format!(
                "UPDATE checkpoints SET outcome = 'forged', prior_head = '{}', head = '{}' \
                 WHERE sequence = {}",
                row.prior_head, row.head, row.sequence
            );
            copy.sql(&sql).await;
        }
        copy.assert_refused(reason).await;
    }
}

#[tokio::test]
async fn what_belongs_to_another_run_is_refused() {
    let run = Approved::new().await;
    let (scene, state) = (&run.scene, &run.scene.config.state_dir);
    let other_case =
        VulnRemediationCase::new(OTHER_CASE_ID, APP, FIXABLE, "none", "dry_run").unwrap();
    scene::run(&scene.sut(), other_case.clone()).await;
    let other = scene.sut().pending_interrupt(other_case.case_id()).await.unwrap().unwrap().run;
    let database = state.join(format!("runs/{other}/checkpoints.sqlite"));

    for (table, reason) in [("memos", "memo `receipt/"), ("checkpoints", "row 1 ")] {
        let attach = format!("ATTACH '{}' AS other", database.display());
        let sql = format!("{attach}; REPLACE INTO {table} SELECT * FROM other.{table}");
        run.assert_sql_is_refused(&sql, reason).await;
    }

    let copy = run.copy();
    fs_err::copy(state.join(format!("anchors/{other}")), copy.anchor()).unwrap();
    copy.assert_refused("anchor was changed").await;
    fs_err::copy(database, copy.file("checkpoints.sqlite")).unwrap();
    copy.assert_refused("of another run").await;

    let copy = run.copy();
    let index = Digest::of(CASE_ID.as_bytes()).to_hex();
    fs_err::write(copy.path().join(format!("cases/{index}/{other}")), "").unwrap();
    copy.assert_refused("of another case").await;
}

#[tokio::test]
async fn a_junk_empty_or_missing_file_or_a_changed_blob_is_refused() {
    let run = Approved::new().await;
    let copy = run.copy();
    let blobs = fs_err::read_dir(copy.file("blobs")).unwrap();
    let mut files: Vec<_> = blobs.map(|entry| (entry.unwrap().path(), "blob blake3:")).collect();
    assert_eq!(files.len(), 6, "snapshot, advisories, changes, diff, hand-off and report");
    files.extend([
        (copy.file("checkpoints.sqlite"), "checkpoints.sqlite"),
        (copy.anchor(), "anchors"),
    ]);

    for (path, reason) in files {
        println!("{}", path.display());
        let intact = fs_err::read(&path).unwrap();
        for junk in [&b""[..], &[0xa5; 8192], &intact[..intact.len() / 2]] {
            fs_err::write(&path, junk).unwrap();
            copy.assert_refused(reason).await;
        }
        fs_err::remove_file(&path).unwrap();
        copy.assert_refused(reason).await;
        fs_err::write(&path, intact).unwrap();
    }
    copy.assert_accepted().await;
}

#[tokio::test]
async fn an_edited_document_or_another_key_is_refused() {
    let run = Approved::new().await;
    let copy = run.copy();
    for name in ["patch.diff", "report.md", "handoff.md"] {
        fs_err::write(copy.file(name), "edited").unwrap();
        copy.assert_refused(&format!("{name} was changed")).await;
        fs_err::remove_file(copy.file(name)).unwrap();
    }
    copy.assert_accepted().await;

    let copy = run.copy();
    fs_err::write(copy.path().join("key"), "22".repeat(32)).unwrap();
    copy.assert_refused("another key").await;
    fs_err::remove_file(copy.path().join("key")).unwrap();
    copy.assert_refused("key that sealed it is missing").await;
}
