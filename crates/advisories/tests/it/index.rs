//! The cached index of a large source.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use crate::machine::{Machine, ids, lookup, record};

/// One record with the id `id`, padded to be worth an index. Ids of one length give one size.
fn large(machine: &Machine, name: &str, id: &str) -> PathBuf {
    machine.write(name, record(id, "leaf").field("details", "x".repeat(200_000)).json().to_string())
}

fn index_inode(machine: &Machine) -> u64 {
    let [index] = &machine.cached("index")[..] else { panic!("expected one index") };
    fs_err::metadata(index).unwrap().ino()
}

#[test]
fn an_index_is_reused_until_its_source_changes_in_any_way() {
    let machine = Machine::new();
    let (file, folder) = (large(&machine, "all/a.json", "A"), machine.at("all"));
    assert_eq!(ids(&machine.open(&folder), "leaf"), "A");
    let inode = index_inode(&machine);

    // The stamp, which spares the hashing, is written only once file times can be trusted.
    std::thread::sleep(Duration::from_secs(3));
    for _ in 0..2 {
        assert_eq!(ids(&machine.open(&folder), "leaf"), "A");
        assert_eq!((index_inode(&machine), machine.cached("stamp").len()), (inode, 1));
    }

    let modified = fs_err::metadata(&file).unwrap().modified().unwrap();
    for id in ["B", "C"] {
        large(&machine, "all/a.json", id);
        fs_err::File::open(&file).unwrap().set_modified(modified).unwrap();
        assert_eq!(ids(&machine.open(&folder), "leaf"), id);
    }
    large(&machine, "all/deep/d.json", "D");
    assert_eq!(ids(&machine.open(&folder), "leaf"), "C D");
    fs_err::remove_file(file).unwrap();
    assert_eq!(ids(&machine.open(&folder), "leaf"), "D");
}

#[test]
fn one_run_keeps_the_records_that_it_began_with() {
    let machine = Machine::new();
    let file = large(&machine, "a.json", "A");
    let running = machine.open(&file);
    assert_eq!(ids(&running, "leaf"), "A");
    assert_eq!(ids(&machine.open(&large(&machine, "a.json", "B")), "leaf"), "B");
    assert_eq!(ids(&running, "leaf"), "A");
}

#[test]
fn a_damaged_index_is_rebuilt() {
    let machine = Machine::new();
    let file = large(&machine, "a.json", "A");
    let expected = lookup(&machine.open(&file), "leaf").unwrap();
    let index = machine.cached("index").remove(0);
    let sound = fs_err::read(&index).unwrap();
    for at in (0..sound.len()).step_by(7) {
        let mut flipped = sound.clone();
        flipped[at] ^= 1;
        for damaged in [&flipped, &sound[..at]] {
            fs_err::write(&index, damaged).unwrap();
            assert_eq!(lookup(&machine.open(&file), "leaf").unwrap(), expected, "byte {at}");
            assert!(fs_err::read(&index).unwrap() == sound, "byte {at}");
        }
    }
}

#[test]
fn scans_at_once_agree() {
    let machine = Machine::new();
    let files = ["A", "B"].map(|id| (id, large(&machine, id, id)));
    std::thread::scope(|scope| {
        for (id, file) in files.iter().cycle().take(8) {
            scope.spawn(|| assert_eq!(ids(&machine.open(file), "leaf"), *id));
        }
    });
    assert_eq!(machine.cached("index").len(), 2);
}

#[test]
fn a_cache_that_cannot_be_written_is_done_without() {
    let machine = Machine::new();
    machine.write("cache", "a file, where a folder should be");
    assert_eq!(ids(&machine.open(&large(&machine, "a.json", "A")), "leaf"), "A");
}
