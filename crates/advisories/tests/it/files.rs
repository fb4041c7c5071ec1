//! Files, folders and zips, as people save them and as they should not be.

use std::io::Write;

use proptest::prelude::*;
use vocab::Hint;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::machine::{Machine, ids, lookup, mutated, record, seeded, zip};

fn two_records() -> [String; 2] {
    [record("A", "leaf"), record("B", "leaf")].map(|record| format!("{:#}", record.json()))
}

/// Makes every entry of `zip` declare that it unpacks to `size` bytes.
fn declaring(mut zip: Vec<u8>, size: u32) -> Vec<u8> {
    for at in 0..zip.len() {
        let field = match zip[at..] {
            [b'P', b'K', 1, 2, ..] => at + 24,
            [b'P', b'K', 3, 4, ..] => at + 22,
            _ => continue,
        };
        zip[field..field + 4].copy_from_slice(&size.to_le_bytes());
    }
    zip
}

#[test]
fn every_form_of_the_same_records_reads_alike() {
    let (machine, [a, b]) = (Machine::new(), two_records());
    let windows = format!("\u{feff}{}\r\n", a.replace('\n', "\r\n").replace("  ", "\t"));
    let entries = [
        ("x/a.json", windows.as_str()),
        ("b.JSON", &b),
        ("copy of b.json", &b),
        ("README.md", "junk"),
        ("__MACOSX/b.json", "junk"),
        ("x/._a.json", "junk"),
        (".git/c.json", "junk"),
    ];
    for (name, text) in entries {
        machine.write(&format!("folder/{name}"), text);
    }
    fs_err::os::unix::fs::symlink("folder", machine.at("link")).unwrap();
    let sources = [
        machine.write("array.json", format!(" [{b},{a}]")),
        machine.write("query.txt", format!(r#"{{"vulns": [{a},{b}]}}"#)),
        machine.write("export", zip(&entries)),
        machine.at("folder"),
        machine.at("link"),
    ];
    let digest = machine.open(&sources[0]).content_digest().unwrap().unwrap();
    for source in sources.map(|path| machine.open(&path)) {
        assert_eq!(ids(&source, "leaf other"), "A B", "{source:?}");
        assert_eq!(source.content_digest().unwrap(), Some(digest), "{source:?}");
    }
    let other = machine.write("other.json", format!("[{a},{}]", b.replace("2.0.0", "2.0.1")));
    assert_ne!(machine.open(&other).content_digest().unwrap(), Some(digest));
}

/// OSV's export has more entries than a plain zip can count.
#[test]
fn a_streamed_zip64_is_read_to_its_last_entry() {
    let (machine, [a, b]) = (Machine::new(), two_records());
    let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    let mut zip = ZipWriter::new_stream(Vec::new());
    zip.start_file("a.json", SimpleFileOptions::default()).unwrap();
    zip.write_all(a.as_bytes()).unwrap();
    for filler in 0..u16::MAX {
        zip.start_file(filler.to_string(), stored).unwrap();
    }
    zip.start_file("b.json", SimpleFileOptions::default().large_file(true)).unwrap();
    zip.write_all(b.as_bytes()).unwrap();
    let file = machine.write("all.zip", zip.finish().unwrap().into_inner());
    assert_eq!(ids(&machine.open(&file), "leaf"), "A B");
}

#[test]
fn a_record_that_the_zips_directory_misnames_is_not_passed_over() {
    let (machine, [a, b]) = (Machine::new(), two_records());
    let mut bytes = zip(&[("a.json", &a), ("b.json", &b)]);
    let listed = bytes.windows(5).rposition(|text| text == b".json").unwrap();
    bytes[listed] = b'_';
    let error = lookup(&machine.open(&machine.write("a.zip", bytes)), "leaf").unwrap_err();
    assert!(error.to_string().contains("a.zip` is not valid"), "{error}");
}

#[test]
fn bad_sources_are_refused_by_name() {
    let (machine, [a, _]) = (Machine::new(), two_records());
    let one = zip(&[("a.json", &a)]);
    machine.write("empty/README.md", "");
    machine.write("mixed/a.json", &a);
    machine.write("mixed/package.json", r#"{"name": "app"}"#);
    fs_err::File::create(machine.at("huge.json")).unwrap().set_len(65 << 20).unwrap();
    let nested = format!("{}{}", r#"{"vulns":["#.repeat(9999), "]}".repeat(9999));
    let cases = [
        (machine.at("absent"), "absent"),
        (machine.at("empty"), "empty` holds no npm advisories"),
        (machine.at("mixed"), "package.json` is not valid OSV data: a record has no `id`"),
        (machine.at("huge.json"), "huge.json` is over the limit of 64 MiB"),
        (machine.write("0.json", ""), "0.json` is not valid"),
        (machine.write("1.json", "[]"), "1.json` holds no npm"),
        (machine.write("2.json", a.replace("\"npm\"", "\"PyPI\"")), "2.json` holds no npm"),
        (machine.write("3.json", &a[..a.len() / 2]), "3.json` is not valid"),
        (machine.write("4.json", a.replace("\"2.0.0\"", "2")), "4.json` is not valid"),
        (machine.write("5.json", b"\xff\xfe{\0}\0"), "not UTF-8"),
        (machine.write("6.json", nested), "recursion limit"),
        (
            machine.write("1.zip", zip(&[("a.json", &a), ("b.json", "{")])),
            "1.zip/b.json` is not valid",
        ),
        (machine.write("2.zip", &one[..one.len() - 30]), "2.zip` is not valid"),
        (
            machine.write("3.zip", declaring(one.clone(), 1 << 30)),
            "3.zip/a.json` is over the limit",
        ),
        (machine.write("4.zip", declaring(one, 10)), "4.zip/a.json` is not valid"),
        (
            machine.write("5.zip", declaring(zip(&[("a.json", ""), ("b.json", "")]), 60 << 20)),
            "100 times",
        ),
    ];
    for (path, expected) in cases {
        let error = lookup(&machine.open(&path), "leaf").unwrap_err();
        assert!(
            error.to_string().contains(expected) && error.hint().is_some(),
            "{expected}: {error}"
        );
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_mutated_zip_is_refused_or_gives_every_record(
        bytes in mutated(zip(&[("a.json", &two_records()[0]), ("b.json", &two_records()[1])])),
    ) {
        let machine = Machine::new();
        if let Ok(answer) = lookup(&machine.open(&machine.write("a.zip", bytes)), "leaf") {
            prop_assert_eq!(answer.provenance.records, 2);
        }
    }
}
