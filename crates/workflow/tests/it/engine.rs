//! Creating and finding runs, and what is kept beside their chains.

use std::fs::Permissions;
use std::os::unix::fs::{PermissionsExt as _, symlink};

use workflow::{Error, NewRun, StateKind};

use crate::script::{Script, clean, credential, driven, engine, new_run, note, script};

#[tokio::test]
async fn the_header_is_verbatim() {
    let (engine, _state) = engine();
    let path = format!("/home/é \"x\"/{}/_auth=1", credential());
    let run = engine.create(NewRun::of::<Script>(&path, &path).unwrap()).await.unwrap();
    let run = engine.inspect(run.id()).await.unwrap();
    assert_eq!((run.project(), run.options::<Script>().unwrap()), (path.as_str(), path.clone()));
}

#[tokio::test]
async fn runs_are_listed_newest_first_and_found_by_case_or_prefix() {
    let (engine, _state) = engine();
    let mut ids = vec![driven(&engine, &script(clean)).await.id()];
    for _ in 0..20 {
        ids.insert(0, engine.create(new_run().case("case")).await.unwrap().id());
    }
    let listed = engine.list().await.unwrap();
    assert_eq!(listed.iter().map(|it| it.run).collect::<Vec<_>>(), ids);
    let oldest = listed[20].summary.as_ref().unwrap();
    assert_eq!((oldest.state, oldest.finished), (StateKind::Completed, false));
    assert_eq!(engine.open_case("case").await.unwrap().unwrap().id(), ids[0]);

    assert_eq!(engine.resolve(&ids[3].to_string().to_lowercase()).await.unwrap(), ids[3]);
    let shared = engine.resolve("0").await;
    assert!(matches!(shared, Err(Error::Ambiguous { matches, .. }) if matches == ids));
    for prefix in ["", "Z", "../key"] {
        assert!(matches!(engine.resolve(prefix).await, Err(Error::NotFound(_))));
    }

    engine.remove(ids[20]).await.unwrap();
    assert!(!engine.folder(ids[20]).exists());
}

#[tokio::test]
async fn memos_outlive_their_writer_and_leave_the_head_alone() {
    let (engine, _state) = engine();
    let run = engine.create(new_run()).await.unwrap();
    let (id, head) = (run.id(), run.head());
    run.put_memo("raw", credential()).await.unwrap();
    assert_eq!(run.remember("probe", &note(&credential())).await.unwrap(), note("[redacted]"));
    drop(run);

    let run = engine.open(id).await.unwrap();
    assert_eq!(run.memo("raw"), Some(credential().into()));
    assert_eq!(run.recall("probe").unwrap(), Some(note("[redacted]")));
    assert_eq!((run.memo("other"), run.head()), (None, head));
}

#[tokio::test]
async fn scratch_is_removed_whatever_a_project_left_in_it() {
    let (engine, state) = engine();
    let run = engine.create(new_run()).await.unwrap();
    let scratch = run.scratch().unwrap();
    let locked = scratch.join("locked");
    fs_err::create_dir(&locked).unwrap();
    symlink(state.path(), locked.join("link")).unwrap();
    fs_err::set_permissions(&locked, Permissions::from_mode(0o500)).unwrap();

    drop(run);
    assert!(!scratch.exists());
    assert!(state.path().join("key").exists());
}

#[tokio::test]
async fn a_malformed_key_is_named_and_never_replaced() {
    let (engine, state) = engine();
    let key = state.path().join("key");
    fs_err::write(&key, "short").unwrap();
    assert!(
        matches!(engine.create(new_run()).await, Err(Error::MalformedKey(path)) if path == key)
    );
    assert_eq!(fs_err::read_to_string(key).unwrap(), "short");
}
