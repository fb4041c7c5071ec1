//! A folder for sources, with a cache beside them.

use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use advisories::{Advisories, Error, Lookup, Settings, Source};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

pub(crate) struct Machine(TempDir);

impl Machine {
    pub(crate) fn new() -> Self {
        Self(TempDir::with_prefix(".é ").unwrap())
    }

    pub(crate) fn at(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        fs_err::create_dir_all(self.at(name).parent().unwrap()).unwrap();
        fs_err::write(self.at(name), bytes).unwrap();
        self.at(name)
    }

    pub(crate) fn settings(&self) -> Settings {
        let mut network = net::Settings::default();
        network.backoff = Duration::ZERO;
        let mut settings = Settings::new(self.at("cache"), net::Client::new(network));
        settings.lag_pause = Duration::ZERO;
        settings
    }

    pub(crate) fn open(&self, path: &Path) -> Advisories {
        Advisories::new(Source::Path(path.to_owned()), self.settings())
    }

    /// The cached files with this extension.
    pub(crate) fn cached(&self, extension: &str) -> Vec<PathBuf> {
        let entries = fs_err::read_dir(self.at("cache/advisories-v1")).into_iter().flatten();
        let paths = entries.map(|entry| entry.unwrap().path());
        paths.filter(|path| path.extension().is_some_and(|it| it == extension)).collect()
    }
}

pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// `sound` with up to three bytes replaced, added or dropped.
pub(crate) fn mutated(sound: impl Into<Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    let sound = sound.into();
    let byte = prop_oneof![any::<u8>(), prop::sample::select(sound.clone())];
    let edit = (any::<prop::sample::Index>(), 0..2_usize, prop::option::of(byte));
    prop::collection::vec(edit, 1..4).prop_map(move |edits| {
        let mut bytes = sound.clone();
        for (at, dropped, added) in edits {
            let at = at.index(bytes.len());
            bytes.splice(at..at + dropped, added);
        }
        bytes
    })
}

/// Runs `work` as a task of its own, which it must be `Send` for.
pub(crate) fn run<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(runtime.spawn(work)).unwrap()
}

/// Looks up `names`, which spaces separate.
pub(crate) fn lookup(advisories: &Advisories, names: &str) -> Result<Lookup, Error> {
    let names: Vec<_> = names.split(' ').map(|name| name.parse().unwrap()).collect();
    let advisories = advisories.clone();
    run(async move { advisories.lookup(names).await })
}

/// The ids of all advisories of `names`.
pub(crate) fn ids(advisories: &Advisories, names: &str) -> String {
    let set = lookup(advisories, names).unwrap().set;
    assert_eq!(set.iter().count(), names.split(' ').count(), "every name is covered");
    let ids = set.iter().flat_map(|(_, found)| found).map(|advisory| advisory.id.as_str());
    ids.collect::<Vec<_>>().join(" ")
}

pub(crate) fn packages(advisories: &Advisories, id: &str) -> Result<String, Error> {
    let (advisories, id) = (advisories.clone(), id.parse().unwrap());
    let names = run(async move { advisories.packages_affected_by(&id).await })?;
    Ok(names.iter().map(ToString::to_string).collect::<Vec<_>>().join(" "))
}

pub(crate) fn zip(entries: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in entries {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// A record that affects `name` below 2.0.0.
pub(crate) fn record(id: &str, name: &str) -> testkit::Advisory {
    testkit::advisory(id, name).fixed("2.0.0")
}
