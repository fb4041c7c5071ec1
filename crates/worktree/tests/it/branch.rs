//! Delivery to a branch.

use jiff::Timestamp;
use worktree::{Branch, Changes, Error, Snapshot};

use crate::project::{Project, changes, git, path, snapshot_of};

const FILES: &[(&str, &str)] = &[("lock", "old\n"), ("manifest", "old\n"), ("cache/old", "old\n")];

fn lock(text: &str) -> Changes {
    changes(&[("lock", Some(text))])
}

fn deliver(project: &Project, snapshot: &Snapshot, patch: &Changes) -> Result<String, Error> {
    let root = project.at(snapshot.folder_in_repository().unwrap_or("".as_ref()));
    let tip =
        Branch::new(&git(), &root, "fix").deliver(snapshot, patch, "Fix", Timestamp::UNIX_EPOCH);
    tip.map(|tip| tip.unwrap().to_string())
}

fn check(project: &Project, name: &str) -> Result<(), Error> {
    let inputs = [path("lock"), path("manifest"), path("absent")];
    Branch::new(&git(), project.root(), name).check(&project.snapshot(), &inputs)
}

#[test]
fn a_branch_has_the_changes_and_nothing_else_moves() {
    let files =
        [("a pp/lock", "old"), ("a pp/cache/old", "old"), ("a pp/[r]un", "old"), ("top", "")];
    let project = Project::committed(&files);
    project.set_mode("a pp/[r]un", 0o755);
    project.commit();
    project.write("top", "staged");
    project.git("add top");
    let (base, snapshot) = (project.git("rev-parse HEAD"), snapshot_of(&project.at("a pp")));
    project.commit();
    let state = || (project.files(), fs_err::read(project.at(".git/index")).unwrap());
    let before = state();

    let patch = changes(&[("[r]un", Some("new")), ("cache/old", None), ("x/new", Some("new"))]);
    let tip = deliver(&project, &snapshot, &patch).unwrap();
    assert!(state() == before);
    assert_eq!(project.git("rev-parse fix fix^"), format!("{tip}\n{base}"));
    let expected = "M\ta pp/[r]un\nD\ta pp/cache/old\nA\ta pp/x/new";
    assert_eq!(project.git("diff --name-status fix^ fix"), expected);
    assert!(!project.git("diff --summary fix^ fix").contains("mode change"));
    project.git("fsck --strict");
}

#[test]
fn a_commit_depends_on_its_inputs_alone_and_needs_no_identity() {
    let [first, second, named] = [(); 3].map(|()| Project::committed(FILES));
    named.git("config user.name Named");
    named.git("config user.email named@example.com");
    let tips = [&first, &first, &second, &named]
        .map(|it| deliver(it, &it.snapshot(), &lock("new")).unwrap());
    assert!(tips[0] == tips[1] && tips[0] == tips[2]);
    assert_eq!(first.git("log -1 --format=%an,%ct,%s fix"), "lockmend,0,Fix");
    assert_eq!(named.git("log -1 --format=%an,%ce fix"), "Named,named@example.com");
}

#[test]
fn later_deliveries_and_later_runs_only_move_the_branch_forward() {
    let project = Project::committed(FILES);
    let snapshot = project.snapshot();
    let first = deliver(&project, &snapshot, &changes(&[("manifest", Some("new"))])).unwrap();
    let second = deliver(&project, &snapshot, &lock("new")).unwrap();
    assert_eq!(project.git("rev-parse fix^@"), first);
    assert_eq!(project.git("diff --name-only main fix"), "lock");

    project.write("source", "more");
    project.commit();
    check(&project, "fix").unwrap();
    let third = deliver(&project, &project.snapshot(), &lock("new")).unwrap();
    assert_eq!(deliver(&project, &project.snapshot(), &lock("new")).unwrap(), third);
    assert_eq!(
        project.git("rev-parse fix^@"),
        format!("{second}\n{}", project.git("rev-parse main"))
    );
    assert_eq!(project.git("diff --name-only main fix"), "lock");

    project.git("merge --no-ff --no-edit fix");
    deliver(&project, &project.snapshot(), &lock("newer")).unwrap();
    assert_eq!(project.git("rev-parse fix^@"), project.git("rev-parse main"));
}

#[test]
fn a_persons_commit_is_never_lost() {
    for commit in ["commit --all --message=Mine", "commit --all --amend --no-edit"] {
        let project = Project::committed(FILES);
        let snapshot = project.snapshot();
        deliver(&project, &snapshot, &lock("new")).unwrap();
        project.git("switch fix");
        project.write("manifest", "mine");
        project.git(commit);
        project.git("switch main");
        let tip = project.git("rev-parse fix");
        assert!(matches!(check(&project, "fix"), Err(Error::ForeignBranch(_))));
        assert!(matches!(
            deliver(&project, &snapshot, &lock("newer")),
            Err(Error::ForeignBranch(_))
        ));
        assert_eq!(project.git("rev-parse fix"), tip);
    }
}

#[test]
fn a_checked_out_branch_does_not_move() {
    let (project, elsewhere) = (Project::committed(FILES), Project::new(&[]));
    let snapshot = project.snapshot();
    let tip = deliver(&project, &snapshot, &lock("new")).unwrap();
    project.git(&format!("worktree add {} fix", elsewhere.at("tree").display()));
    assert_eq!(deliver(&project, &snapshot, &lock("new")).unwrap(), tip);
    assert!(matches!(deliver(&project, &snapshot, &lock("newer")), Err(Error::CheckedOut(_))));
}

#[test]
fn the_check_refuses_what_delivery_would() {
    let project = Project::committed(FILES);
    project.git("branch theirs/x");
    project.write("cache/old", "an edit that is no input");
    check(&project, "lockmend/é").unwrap();
    for name in ["", "-f", "a b", "a..b", "HEAD", "@{-1}", "a.lock", "a\0", "theirs", "main/x"] {
        assert!(matches!(check(&project, name), Err(Error::BadBranchName(_))), "{name}");
    }
    assert!(matches!(check(&project, "main"), Err(Error::CheckedOut(_))));
    assert!(matches!(check(&project, "theirs/x"), Err(Error::ForeignBranch(_))));

    project.write("manifest", "edited");
    assert!(
        matches!(check(&project, "fix"), Err(Error::Uncommitted(it)) if it == path("manifest"))
    );
    let delivery = deliver(&project, &project.snapshot(), &changes(&[("manifest", Some("new"))]));
    assert!(matches!(delivery, Err(Error::Uncommitted(_))));

    let bare = Project::new(FILES);
    assert!(matches!(check(&bare, "fix"), Err(Error::NoRepository)));
    bare.git("init");
    assert!(matches!(check(&bare, "fix"), Err(Error::NoRepository)));
}

#[test]
fn line_endings_are_stored_as_git_stored_them() {
    for (committed, expected) in [("old\n", "new\nend"), ("old\r\n", "new\r\nend")] {
        let project = Project::committed(&[("app/lock", committed)]);
        project.git("config core.autocrlf true");
        project.write("app/lock", "old\r\n");
        deliver(&project, &snapshot_of(&project.at("app")), &lock("new\r\nend")).unwrap();
        assert_eq!(project.git("cat-file blob fix:app/lock"), expected);
    }
}

#[test]
fn attributes_are_read_for_the_projects_own_path() {
    let files = [(".gitattributes", "/app/lock text eol=crlf\n"), ("app/lock", "old\r\n")];
    let project = Project::committed(&files);
    deliver(&project, &snapshot_of(&project.at("app")), &lock("new\r\nend")).unwrap();
    assert_eq!(project.git("cat-file blob fix:app/lock"), "new\nend");
}

#[test]
fn the_repository_runs_nothing() {
    let project = Project::committed(FILES);
    let hook = ".git/hooks/reference-transaction";
    project.write(hook, "#!/bin/sh\ntouch ran\n");
    project.set_mode(hook, 0o755);
    project.git(&format!("config core.fsmonitor {hook}"));
    deliver(&project, &project.snapshot(), &lock("new")).unwrap();
    assert!(!project.at("ran").exists());
    project.git("branch proof");
    assert!(project.at("ran").exists());
}

#[test]
fn only_the_lock_of_a_killed_delivery_is_cleared() {
    let project = Project::committed(FILES);
    let snapshot = project.snapshot();
    let tip = deliver(&project, &snapshot, &lock("new")).unwrap();
    let reference = project.at(".git/refs/heads/fix");
    fs_err::rename(&reference, reference.with_extension("lock")).unwrap();
    assert!(matches!(deliver(&project, &snapshot, &lock("other")), Err(Error::Git { .. })));
    assert_eq!(deliver(&project, &snapshot, &lock("new")).unwrap(), tip);
}

#[test]
fn a_file_in_a_submodule_is_not_called_uncommitted() {
    let project = Project::committed(FILES);
    project.write("libs/member/manifest", "old\n");
    for command in ["init --quiet", "add .", "commit --quiet --message=first"] {
        project.git(&format!("-C libs/member {command}"));
    }
    project.commit();
    let inputs = [path("libs/member/manifest")];
    let refused = Branch::new(&git(), project.root(), "fix").check(&project.snapshot(), &inputs);
    let said = refused.unwrap_err().to_string();
    assert!(said.contains("is in the submodule `libs/member`"), "{said}");
}
