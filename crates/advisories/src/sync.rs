//! Keeps a full index of OSV's export for one ecosystem.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use model::{AdvisoryId, Ecosystem};
use net::{Client, ErrorKind, Request};
use url::Url;
use vocab::Digest;

use crate::api::CONCURRENCY;
use crate::cache::{Cache, Scratch};
use crate::index::{Builder, Index, READING};
use crate::lookup::blocking;
use crate::osv::{self, Record};
use crate::source::below;
use crate::{Error, Provenance, SourceKind, files};

const EXPORT: &str = "all.zip";
const CHANGE_LIST: &str = "modified_id.csv";

/// Beyond this many changed records, one download of them all is quicker.
const MOST_FETCHES: usize = 5000;

/// What a [`sync`] did.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Synced {
    /// The index as it now is.
    pub provenance: Provenance,
    /// How many records were new or changed, or `None` if the whole export was downloaded.
    pub updated: Option<usize>,
}

/// [`sync_for`] npm.
pub async fn sync(export: &Url, cache_dir: &Path, client: &Client) -> Result<Synced, Error> {
    sync_for(Ecosystem::NPM, export, cache_dir, client).await
}

/// Builds or updates the index that [`Source::Synced`](crate::Source::Synced) reads.
///
/// `export` is the folder that holds `all.zip`, such as [`export_url`](crate::export_url).
/// The old index stays until the new one is whole.
pub async fn sync_for(
    ecosystem: Ecosystem,
    export: &Url,
    cache_dir: &Path,
    client: &Client,
) -> Result<Synced, Error> {
    let cache = Cache::new(cache_dir, ecosystem);
    let locking = cache.clone();
    let _lock = blocking(move || locking.lock("sync")).await.map_err(Error::Cache)?;
    let download = Scratch(cache.path("download.zip"));
    let export = Export { ecosystem, base: export, client };
    let origin = Digest::of(&[READING, below(export.base, &[EXPORT]).as_str().as_bytes()].concat());
    let began = Timestamp::now();

    let (builder, updated) = match export.update(&cache, origin).await {
        Ok(Some((builder, updated))) => (builder, Some(updated)),
        Ok(None) => (export.download(&download.0).await?, None),
        // A mirror may hold the zip alone.
        Err(Error::Net(error)) if matches!(error.kind(), ErrorKind::Status(404)) => {
            (export.download(&download.0).await?, None)
        }
        Err(error) => return Err(error),
    };
    blocking(move || {
        let mut sorted = builder.sort(origin)?;
        sorted.header.as_of = Some(began);
        cache.replace(Cache::SYNCED, |out| sorted.write(out)).map_err(Error::Cache)?;
        let records = sorted.header.records;
        let provenance = Provenance { kind: SourceKind::Synced, records, as_of: Some(began) };
        Ok(Synced { provenance, updated })
    })
    .await
}

struct Export<'a> {
    ecosystem: Ecosystem,
    base: &'a Url,
    client: &'a Client,
}

impl Export<'_> {
    fn request(&self, file: &str) -> Request {
        Request::get(below(self.base, &[file]))
    }

    async fn download(&self, path: &Path) -> Result<Builder, Error> {
        self.client.download(&self.request(EXPORT).limit(files::MOST_BYTES), path).await?;
        let zip = fs_err::File::open(path).map_err(Error::Cache)?;
        let mut builder = Builder::new(EXPORT, self.ecosystem);
        blocking(move || files::read_zip(EXPORT, zip, &mut builder).map(|()| builder)).await
    }

    /// The old index with its changed records replaced, unless a download is the better way.
    async fn update(
        &self,
        cache: &Cache,
        origin: Digest,
    ) -> Result<Option<(Builder, usize)>, Error> {
        let cache = cache.clone();
        let Some(mut builder) = blocking(move || reusable(&cache, origin)).await else {
            return Ok(None);
        };
        let list = self.client.send(&self.request(CHANGE_LIST)).await?.success()?;
        let changed = changed_ids(list.body(), &builder.records().collect())?;
        if changed.len() > MOST_FETCHES {
            return Ok(None);
        }
        builder.remove(&changed);
        let updated = changed.len();
        let mut records =
            stream::iter(changed).map(|id| self.fetch(id)).buffer_unordered(CONCURRENCY);
        while let Some(record) = records.try_next().await? {
            builder.add(&record)?;
        }
        Ok(Some((builder, updated)))
    }

    async fn fetch(&self, id: AdvisoryId) -> Result<Record, Error> {
        let response = self.client.send(&self.request(&format!("{id}.json"))).await?.success()?;
        osv::parse_answer(self.ecosystem, &id, response.body())
    }
}

/// The synced index, if it is sound and came from this export.
fn reusable(cache: &Cache, origin: Digest) -> Option<Builder> {
    let index = Index::open(&cache.path(Cache::SYNCED)).ok()?;
    let index = index.filter(|index| index.header.origin == origin)?;
    let mut builder = Builder::new(EXPORT, cache.ecosystem);
    builder.add_index(&index).ok()?;
    Some(builder)
}

/// The records that `list` dates later than `known` does.
///
/// Every line is compared, since a record can reach the export after others that are newer.
fn changed_ids(list: &[u8], known: &BTreeMap<&str, i64>) -> Result<BTreeSet<AdvisoryId>, Error> {
    let list = String::from_utf8_lossy(list);
    let list = list.trim_start_matches('\u{feff}').trim();
    if list.is_empty() {
        return Err(Error::incomplete(format!("`{CHANGE_LIST}` is empty")));
    }
    let mut changed = BTreeSet::new();
    for (number, line) in (1..).zip(list.lines()) {
        let (time, id) = parse_line(line).ok_or_else(|| {
            Error::incomplete(format!("line {number} of `{CHANGE_LIST}` is not a time and an id"))
        })?;
        if known.get(id.as_str()).is_none_or(|&known| known < time.as_millisecond()) {
            changed.insert(id);
        }
    }
    Ok(changed)
}

fn parse_line(line: &str) -> Option<(Timestamp, AdvisoryId)> {
    let (time, id) = line.split_once(',')?;
    time.parse().ok().zip(id.parse().ok())
}
