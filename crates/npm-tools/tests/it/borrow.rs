//! What a first download takes from the user's own package cache.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use testkit::{Registry, Tool, package};
use walkdir::WalkDir;

use crate::world::{World, for_managers, passed};

/// The size and the time of change of all that is in `folder`.
fn state(folder: &Path) -> BTreeMap<PathBuf, (u64, SystemTime)> {
    let entries = WalkDir::new(folder).into_iter().flatten();
    let stated = entries.map(|it| (it.path().to_owned(), it.metadata().unwrap()));
    stated.map(|(path, it)| (path, (it.len(), it.modified().unwrap()))).collect()
}

/// The archives in a cache.
fn archives(folder: &Path) -> Vec<PathBuf> {
    let is_archive = |path: &PathBuf| {
        fs_err::read(path).is_ok_and(|it| it.starts_with(b"\x1f\x8b") || it.starts_with(b"PK"))
    };
    state(folder).into_keys().filter(is_archive).collect()
}

/// How many tarballs a download with an empty cache of lockmend's asks for.
async fn downloads(world: &mut World, registry: &Registry, cache: &str) -> usize {
    world.host.cache = world.machine.scratch(cache);
    let before = registry.requests().len();
    let manager = world.manager().await;
    passed(manager.download(&world.copy).await);
    let check =
        "node -e \"require('assert').equal(require('@s/top').deps['le.af'].name, 'le.af')\"";
    passed(manager.run_command(&world.copy, check).await);
    registry.requests()[before..].iter().filter(|it| it.path.contains("/-/")).count()
}

for_managers!(only_what_is_locked_and_sound_is_taken: npm Npm, yarn1 Yarn1, berry Berry);
async fn only_what_is_locked_and_sound_is_taken(tool: Tool) {
    let top = package("@s/top@1.0.0").dep("le.af@1.0.0");
    let registry = Registry::start([top, package("le.af@1.0.0"), package("other@1.0.0")]);
    let app = package("app@1.0.0").dep("@s/top@1.0.0");
    let mut world = World::locked(tool, &registry, &app);
    let (variable, folder) = match tool {
        Tool::Npm => ("npm_config_cache", ".npm"),
        Tool::Yarn1 => ("YARN_CACHE_FOLDER", ".cache/yarn"),
        _ => ("YARN_GLOBAL_FOLDER", ".yarn/berry"),
    };
    let theirs = world.machine.home().join(folder);
    let elsewhere = testkit::TempProject::new(&app.dep("other@1.0.0"));
    let mut install = world.machine.command(elsewhere.path());
    assert!(install.arg("install").env(variable, &theirs).output().unwrap().status.success());

    let before = state(&theirs);
    assert_eq!(downloads(&mut world, &registry, "first").await, 0);
    assert_eq!(state(&theirs), before);
    assert_eq!((archives(&theirs).len(), archives(&world.host.cache).len()), (3, 2));

    world.host.is_clone = true;
    assert_eq!(downloads(&mut world, &registry, "of a clone").await, 2);
    world.host.is_clone = false;

    let moved = world.machine.scratch("moved");
    fs_err::rename(&theirs, &moved).unwrap();
    world.host.environment.insert(variable.to_owned(), moved.display().to_string());
    assert_eq!(downloads(&mut world, &registry, "by a setting").await, 0);

    // Each archive is now another package's, and no step may be given one.
    let mut swapped: Vec<_> = archives(&moved).iter().map(|it| fs_err::read(it).unwrap()).collect();
    swapped.rotate_left(1);
    for (path, bytes) in archives(&moved).iter().zip(swapped) {
        fs_err::remove_file(path).unwrap();
        fs_err::write(path, bytes).unwrap();
    }
    world.host.offline = true;
    world.host.cache = world.machine.scratch("offline");
    assert!(!world.manager().await.download(&world.copy).await.is_ok_and(|it| it.passed()));
    assert_eq!(archives(&world.host.cache), [] as [PathBuf; 0]);
    world.host.offline = false;
    assert_eq!(downloads(&mut world, &registry, "damaged").await, 2);
}
