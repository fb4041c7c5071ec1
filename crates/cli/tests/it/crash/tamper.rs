//! The record of a Cargo run is refused after the same changes as that of any other.

use std::path::Path;

use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions as _, Connection as _};
use walkdir::WalkDir;

use super::scene::CARGO;
use super::trial::json;

/// Runs `sql`, and gives the first column of its rows.
async fn query(database: &Path, sql: &str) -> Vec<String> {
    let mut connection = SqliteConnectOptions::new().filename(database).connect().await.unwrap();
    let rows = sqlx::query_scalar(AssertSqlSafe(sql)).fetch_all(&mut connection).await.unwrap();
    connection.close().await.unwrap();
    rows
}

#[tokio::test]
async fn an_edited_column_row_file_or_key_stops_a_cargo_run() {
    let trial = CARGO.trial();
    let paused = json(&trial.fix().arg("--dry-run").output().unwrap());
    let (run, untouched) = (paused["run"].as_str().unwrap(), trial.files());
    let (folder, state) = (Path::new(paused["folder"].as_str().unwrap()), trial.state());
    let is_refused = |change: &str| {
        for command in ["verify", "approve", "resume"] {
            assert_eq!(
                trial.run(&[command, run]).status.code(),
                Some(3),
                "{command} after {change}"
            );
        }
        assert_eq!(trial.files(), untouched);
    };

    let database = &folder.join("checkpoints.sqlite");
    let mut statements = [
        "DELETE FROM checkpoints WHERE sequence = 1",
        "DELETE FROM checkpoints WHERE sequence = 2",
        "UPDATE checkpoints SET sequence = 3 WHERE sequence = 1",
        "DELETE FROM evidence",
    ]
    .map(str::to_owned)
    .to_vec();
    for table in ["header", "checkpoints"] {
        let edits = format!(
            "SELECT format('UPDATE {table} SET %s = CAST(%s || '' '' AS %s)', name, name, type) \
             FROM pragma_table_info('{table}') WHERE type != 'INTEGER'"
        );
        statements.extend(query(database, &edits).await);
    }
    assert!(statements.len() > 10, "{statements:?}");
    let intact = fs_err::read(database).unwrap();
    for sql in statements {
        query(database, &sql).await;
        is_refused(&sql);
        fs_err::write(database, &intact).unwrap();
    }

    let blobs = WalkDir::new(folder.join("blobs"))
        .min_depth(1)
        .into_iter()
        .map(|it| it.unwrap().into_path());
    let others = [database.clone(), folder.join("handoff.md"), state.join("anchors").join(run)];
    let junk = blobs.chain(others).map(|path| (path, "junk".to_owned()));
    for (path, text) in junk.chain([(state.join("key"), "22".repeat(32))]) {
        let intact = fs_err::read(&path).unwrap();
        fs_err::write(&path, text).unwrap();
        is_refused(&path.to_string_lossy());
        fs_err::write(&path, intact).unwrap();
    }
    assert_eq!(trial.outcome(&trial.run(&["approve", run])).files, CARGO.expected.files);
}
