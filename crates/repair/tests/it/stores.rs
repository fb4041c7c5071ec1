//! Cassettes, and the store of solved examples.

use std::sync::atomic::{AtomicUsize, Ordering};

use model::Gate;
use repair::{Cassette, Embed, Error, Example, Examples, Symptom};
use tempfile::TempDir;
use vocab::Digest;

use crate::scene::{GOOD, Scene, said, upgrade};

#[test]
fn a_cassette_keeps_what_many_runs_record_at_once_and_a_miss_is_an_error() {
    let folder = TempDir::new().unwrap();
    let cassette = &Cassette::at(folder.path().join("new/tape.json"));
    let exchanges = (0..8_u8).map(|number| (Digest::of(&[number]), said(&number.to_string())));
    std::thread::scope(|scope| {
        for (request, reply) in exchanges.clone() {
            scope.spawn(move || cassette.record(request, &reply).unwrap());
        }
    });
    for (request, reply) in exchanges {
        assert_eq!(cassette.play(request).unwrap(), reply);
    }
    assert!(matches!(cassette.play(Digest::of(b"new")), Err(Error::CassetteMiss { .. })));
}

#[test]
fn a_file_that_is_no_cassette_of_this_format_is_never_written_over() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("package.json");
    for text in [r#"{"name": "app"}"#, r#"{"format": 2, "replies": {}}"#] {
        fs_err::write(&path, text).unwrap();
        let recorded = Cassette::at(&path).record(Digest::of(b""), &said(""));
        assert!(matches!(recorded, Err(Error::BadCassette { .. })), "{text}");
        assert_eq!(fs_err::read_to_string(&path).unwrap(), text);
    }
}

/// Places a text by the words that it holds, and counts its calls.
struct Words(AtomicUsize);

impl Embed for Words {
    fn digest(&self) -> Digest {
        Digest::of(b"words")
    }

    fn embed(&self, text: &str) -> Result<Vec<f32>, Error> {
        self.0.fetch_add(1, Ordering::Relaxed);
        Ok(["package is not a function", "option"]
            .map(|word| f32::from(text.contains(word)))
            .into())
    }
}

fn solved([package, from, to, log]: [&str; 4]) -> Example {
    let proposal = Scene::plain().vet(&[GOOD]).unwrap();
    Example::new(&[upgrade(package, from, to)], &Symptom::new(Gate::Test, log), &proposal)
}

#[test]
fn examples_match_by_package_and_versions_first_and_then_by_meaning() {
    let folder = TempDir::new().unwrap();
    let (store, scene, words) =
        (Examples::in_folder(folder.path()), Scene::plain(), Words(0.into()));
    let alike = || store.by_likeness(&scene.upgrades, &scene.symptom, &words).unwrap();
    let [same, same_lines, same_package, similar, unlike] = [
        ["pad", "1.0.0", "2.0.0", ""],
        ["pad", "1.2.0", "2.3.0", ""],
        ["pad", "2.0.0", "3.0.0", ""],
        ["trim", "1.0.0", "2.0.0", "TypeError: trim is not a function"],
        [
            "sign",
            "1.0.0",
            "2.0.0",
            "a test that the package is not a function\nError: an option is required",
        ],
    ]
    .map(solved);
    fs_err::write(folder.path().join("damaged.json"), "{").unwrap();
    for example in [&unlike, &similar, &similar] {
        store.add(example).unwrap();
    }
    assert_eq!(
        (store.by_package(&scene.upgrades).unwrap(), alike()),
        (vec![], vec![similar.clone()])
    );

    store.add(&same_package).unwrap();
    assert_eq!(
        (store.by_package(&scene.upgrades).unwrap(), alike()),
        (vec![same_package], vec![similar])
    );
    assert_eq!(words.0.load(Ordering::Relaxed), 2 + 2, "two examples once, and two questions");

    store.add(&same_lines).unwrap();
    store.add(&same).unwrap();
    assert_eq!(store.by_package(&scene.upgrades).unwrap(), [same, same_lines]);
    assert!(!store.can_compare(&scene.upgrades).unwrap());
}

#[cfg(feature = "embeddings")]
#[tokio::test]
#[ignore = "set MINILM to a folder that holds the model's files"]
async fn minilm_finds_another_packages_failure_of_the_same_kind() {
    let (folder, scene) = (TempDir::new().unwrap(), Scene::plain());
    let model = repair::EmbeddingModel::Folder(std::env::var_os("MINILM").unwrap().into());
    let embedder = model.load(folder.path(), &net::Client::default()).await.unwrap();
    let store = Examples::in_folder(folder.path());
    let [similar, unlike] = [
        ["trim", "1.0.0", "2.0.0", "TypeError: trim is not a function"],
        ["sign", "1.0.0", "2.0.0", "Error: algorithms should be set"],
    ]
    .map(solved);
    store.add(&similar).unwrap();
    store.add(&unlike).unwrap();
    assert_eq!(store.by_likeness(&scene.upgrades, &scene.symptom, &*embedder).unwrap(), [similar]);
}
