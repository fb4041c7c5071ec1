//! Asks the OSV API by package name, so that one answer covers every version.

mod answers;
mod client;

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use model::{AdvisoryId, PackageName};
use url::Url;

use self::answers::{Answer, Answers, Known};
use self::client::{BATCH_SIZE, Fetched, Listed};
use crate::cache::Cache;
use crate::osv::Record;
use crate::{Error, Lookup, Provenance, Settings, SourceKind};

/// How many requests are open at once.
pub(crate) const CONCURRENCY: usize = 16;

/// How often a listed record is asked for again. By default the pauses add up to 15.5 seconds.
const LAG_RETRIES: u32 = 5;

#[derive(Debug)]
pub(crate) struct Api {
    pub(crate) base: Url,
    pub(crate) settings: Settings,
}

impl Api {
    pub(crate) async fn lookup(
        &self,
        names: BTreeSet<PackageName>,
        cache: &Cache,
    ) -> Result<Lookup, Error> {
        let now = Timestamp::now();
        let mut answers = Answers::load(cache, &self.base);
        let is_stale = |name: &&PackageName| !answers.is_fresh(name, now, self.settings.freshness);
        let stale: Vec<_> = names.iter().filter(is_stale).cloned().collect();
        if !stale.is_empty() {
            self.refresh(&stale, &mut answers, now).await?;
            answers.save(cache, &self.base, now);
        }

        answers.0.retain(|name, _| names.contains(name));
        let records = answers.0.values().flat_map(|answer| &answer.records);
        let records = records.map(|it| &it.rated.advisory.id).collect::<BTreeSet<_>>().len();
        let as_of = answers.0.values().map(|answer| answer.asked).chain([now]).min();
        let mut lookup = Lookup::new(Provenance { kind: SourceKind::Api, records, as_of });
        for (name, answer) in answers.0 {
            lookup.insert(name, answer.records.into_iter().map(|it| it.rated).collect());
        }
        Ok(lookup)
    }

    /// Lists the records of `names`, and fetches those that changed since they were cached.
    async fn refresh(
        &self,
        names: &[PackageName],
        answers: &mut Answers,
        now: Timestamp,
    ) -> Result<(), Error> {
        let batches: Vec<_> = names.chunks(BATCH_SIZE).map(|batch| self.list(batch)).collect();
        let listings: Vec<Vec<Listed>> =
            stream::iter(batches).buffered(CONCURRENCY).try_concat().await?;

        let mut missing = Vec::new();
        for (name, listing) in names.iter().zip(&listings) {
            let unknown = listing.iter().filter(|listed| answers.known(name, listed).is_none());
            missing.extend(unknown.map(|listed| (name, listed)));
        }
        let fetched = self.fetch_listed(missing).await?;

        for (name, listing) in names.iter().zip(listings) {
            let mut records = Vec::new();
            for listed in listing {
                match (answers.known(name, &listed), fetched.get(&listed.id)) {
                    (Some(known), _) => records.push(known.clone()),
                    (None, Some(Fetched::Record(record))) => {
                        records.extend(known(name, &listed, record)?);
                    }
                    (None, _) => {
                        let problem = format!("it lists {} for {name}, but lacks it", listed.id);
                        return Err(Error::incomplete(problem));
                    }
                }
            }
            answers.0.insert(name.clone(), Answer { asked: now, records });
        }
        Ok(())
    }

    /// Fetches each record, and waits for those that do not yet name the package they are listed for.
    async fn fetch_listed(
        &self,
        mut wanted: Vec<(&PackageName, &Listed)>,
    ) -> Result<BTreeMap<AdvisoryId, Fetched>, Error> {
        let mut fetched = BTreeMap::new();
        for retry in 0..=LAG_RETRIES {
            let ids = wanted.iter().map(|(_, listed)| listed.id.clone()).collect();
            fetched.extend(self.fetch_all(ids).await?);
            wanted.retain(|(name, listed)| match fetched.get(&listed.id) {
                Some(Fetched::Record(record)) => known(name, listed, record).is_err(),
                _ => true,
            });
            if wanted.is_empty() || retry == LAG_RETRIES {
                break;
            }
            tokio::time::sleep(self.settings.lag_pause.saturating_mul(1 << retry)).await;
        }
        Ok(fetched)
    }

    /// A CVE's own record seldom names a package, so its aliases are read as well.
    pub(crate) async fn packages_affected_by(
        &self,
        id: &AdvisoryId,
    ) -> Result<BTreeSet<PackageName>, Error> {
        let first = self.fetch_all(spellings(id)).await?;
        let aliases = first.values().flat_map(Fetched::aliases);
        let aliases = aliases.filter(|alias| !first.contains_key(alias)).collect();
        let second = self.fetch_all(aliases).await?;
        let records = first.values().chain(second.values()).filter_map(|fetched| match fetched {
            Fetched::Record(record) => Some(record),
            Fetched::Missing { .. } => None,
        });
        Ok(records.flat_map(|record| record.names().cloned()).collect())
    }

    async fn fetch_all(
        &self,
        ids: BTreeSet<AdvisoryId>,
    ) -> Result<BTreeMap<AdvisoryId, Fetched>, Error> {
        let fetch = |id| async move { self.fetch(&id).await.map(|fetched| (id, fetched)) };
        stream::iter(ids).map(fetch).buffer_unordered(CONCURRENCY).try_collect().await
    }
}

/// What a fetched record says about the package that it was listed for.
fn known(name: &PackageName, listed: &Listed, record: &Record) -> Result<Option<Known>, Error> {
    // A record from a server that lags the listing is used now, and fetched again next time.
    let is_lagging = record
        .modified
        .zip(listed.modified)
        .is_some_and(|(record, listed)| record.as_second() < listed.as_second());
    let modified = listed.modified.filter(|_| !is_lagging);
    match record.advisory(name) {
        Some(rated) => Ok(Some(Known { modified, rated })),
        None if record.is_withdrawn => Ok(None),
        None => Err(Error::incomplete(format!("{} says nothing of {name}", listed.id))),
    }
}

/// The API tells letter cases apart. Ids are in upper case, but for what follows `GHSA`.
fn spellings(id: &AdvisoryId) -> BTreeSet<AdvisoryId> {
    let upper = id.as_str().to_ascii_uppercase();
    let usual = match upper.strip_prefix("GHSA-") {
        Some(rest) => format!("GHSA-{}", rest.to_ascii_lowercase()),
        None => upper,
    };
    usual.parse().into_iter().chain([id.clone()]).collect()
}
