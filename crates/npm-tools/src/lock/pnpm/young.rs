//! Exempts the young releases that a change locks, since pnpm would refuse to install them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use model::PackageId;

use crate::config::split_entry;
use crate::lock::document::Value;
use crate::lock::manifests::{Manifests, PNPM_WORKSPACE};
use crate::lock::published::Releases;
use crate::lock::{LockError, Locker};

const EXCLUDE: &str = "minimumReleaseAgeExclude";

/// Lists those of the `arrivals` that only the user's waiver lets in.
pub(in crate::lock) async fn exempt_young(
    locker: Locker<'_>,
    manifests: &mut Manifests,
    arrivals: &Releases,
) -> Result<(), LockError> {
    let (cooldowns, now) = (locker.manager.waived_cooldowns(), Timestamp::now());
    let mut young = BTreeMap::<_, Vec<_>>::new();
    for PackageId { name, version } in arrivals.keys() {
        let ages = cooldowns.iter().map(|it| it.age_for(name, version));
        let Some(age) = ages.max().filter(jiff::SignedDuration::is_positive) else { continue };
        let packument = locker.registry.packument(name).await?;
        let published = packument.releases.get(version).and_then(|it| it.published);
        if published.is_some_and(|at| now.duration_since(at) < age) {
            young.entry(name.as_str()).or_default().push(version.to_string());
        }
    }
    for (name, versions) in young {
        let versions = versions.join(" || ");
        let settings = manifests.read(PNPM_WORKSPACE)?;
        let listed = settings.get(EXCLUDE).and_then(Value::as_sequence).into_iter().flatten();
        // Some versions of pnpm read only the first entry for a name.
        let mut listed = listed.enumerate().filter_map(|(at, it)| Some((at, it.as_str()?)));
        let (at, entry) = match listed.find(|(_, entry)| split_entry(entry).0 == name) {
            // Only a list of the user's own can have hidden this one.
            Some((_, entry)) if entry == name => continue,
            Some((at, entry)) => (Some(at), format!("{entry} || {versions}")),
            None => (None, format!("{name}@{versions}")),
        };
        manifests.set_item(PNPM_WORKSPACE, EXCLUDE, at, &entry)?;
    }
    Ok(())
}
