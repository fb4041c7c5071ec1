//! The API's earlier answers, kept in one file for each base address.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use model::PackageName;
use serde::{Deserialize, Serialize};
use url::Url;
use vocab::Digest;

use super::client::Listed;
use crate::cache::Cache;
use crate::osv::Rated;

/// Another release may read the same records differently.
const FORMAT: &str = concat!("lockmend ", env!("CARGO_PKG_VERSION"), " answers 2\n");

/// A stale answer still saves fetching the records that have not changed.
const KEPT_FOR: Duration = Duration::from_hours(14 * 24);

#[derive(Default, Deserialize)]
pub(super) struct Answers(pub(super) BTreeMap<PackageName, Answer>);

/// All records of one package.
#[derive(Serialize, Deserialize)]
pub(super) struct Answer {
    pub(super) asked: Timestamp,
    pub(super) records: Vec<Known>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Known {
    pub(super) modified: Option<Timestamp>,
    pub(super) rated: Rated,
}

impl Answers {
    /// A file that is missing or does not match its digest holds no answers.
    pub(super) fn load(cache: &Cache, base: &Url) -> Self {
        let read = || {
            let file = fs_err::read(cache.path(&file_name(base))).ok()?;
            let (digest, json) = file.strip_prefix(FORMAT.as_bytes())?.split_first_chunk()?;
            (Digest::of(json).as_bytes() == digest).then(|| serde_json::from_slice(json).ok())?
        };
        read().unwrap_or_default()
    }

    /// If this fails, or another process saves last, the only cost is asking again.
    pub(super) fn save(&self, cache: &Cache, base: &Url, now: Timestamp) {
        let kept: BTreeMap<_, _> =
            self.0.iter().filter(|(name, _)| self.is_fresh(name, now, KEPT_FOR)).collect();
        let _ = cache.replace(&file_name(base), |out| {
            let json = serde_json::to_vec(&kept)?;
            [FORMAT.as_bytes(), Digest::of(&json).as_bytes(), &json]
                .iter()
                .try_for_each(|part| out.write_all(part))
        });
    }

    /// An answer dated after `now` comes from a clock that was wrong, and is not fresh.
    pub(super) fn is_fresh(&self, name: &PackageName, now: Timestamp, freshness: Duration) -> bool {
        let age = self.0.get(name).map(|answer| answer.asked.duration_until(now));
        age.is_some_and(|age| Duration::try_from(age).is_ok_and(|age| age < freshness))
    }

    /// The cached form of `listed`, if it has not been modified since.
    pub(super) fn known(&self, name: &PackageName, listed: &Listed) -> Option<&Known> {
        let modified = listed.modified?;
        let mut records = self.0.get(name)?.records.iter();
        records
            .find(|known| known.rated.advisory.id == listed.id && known.modified == Some(modified))
    }
}

fn file_name(base: &Url) -> String {
    Cache::name(base.as_str().as_bytes(), "answers")
}
