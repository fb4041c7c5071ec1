//! Compares what the registry says of each new release with the release that it replaces.

use std::collections::BTreeSet;

use futures::future::try_join_all;
use model::{Aspect, Notice, PackageId, Signal};
use npm_tools::Manifest;

use crate::Error;
use crate::toolbox::Toolbox;

const GROWTH: u64 = 10;

#[derive(Default)]
pub(crate) struct Vetted {
    pub(crate) notices: Vec<Notice>,
    /// What the registry does not serve for some release.
    pub(crate) not_vetted: BTreeSet<Aspect>,
}

/// Vets each new release against the one that it replaces, if any.
pub(crate) async fn vet(
    toolbox: Toolbox<'_>,
    releases: Vec<(&PackageId, Option<&PackageId>)>,
) -> Result<Vetted, Error> {
    let registry = toolbox.registry().await?;
    let manifest = async |release: Option<&PackageId>| match release {
        Some(release) => match registry.manifest(release).await {
            // A locked release may have been withdrawn since.
            Err(npm_tools::Error::NotPublished(_) | npm_tools::Error::NotCached(_)) => Ok(None),
            other => other.map(Some),
        },
        None => Ok(None),
    };
    let mut lookups = Vec::new();
    for &(new, old) in &releases {
        let previous = toolbox.previous_release(new).await;
        lookups.push(async move {
            tokio::try_join!(manifest(Some(new)), manifest(old), manifest(previous.as_ref()))
        });
    }
    let mut vetted = Vetted::default();
    for ((release, old), manifests) in releases.iter().zip(try_join_all(lookups).await?) {
        let (Some(new), replaced, previous) = manifests else { continue };
        let replaced = old.map(|_| replaced.unwrap_or_else(|| stand_in(previous.as_ref())));
        let signals = compare(&new, replaced.as_ref(), previous.as_ref(), &mut vetted.not_vetted);
        vetted.notices.extend(signals.into_iter().map(|it| Notice::new((*release).clone(), it)));
    }
    Ok(vetted)
}

/// What is assumed of a withdrawn release. A later one may be the first to have an install script.
fn stand_in(previous: Option<&Manifest>) -> Manifest {
    let mut manifest = previous.cloned().unwrap_or_default();
    manifest.has_install_script = false;
    manifest
}

/// How `new` stands out from the release that it `replaces`, and from the `previous` of its package.
fn compare(
    new: &Manifest,
    replaces: Option<&Manifest>,
    previous: Option<&Manifest>,
    not_vetted: &mut BTreeSet<Aspect>,
) -> Vec<Signal> {
    let mut signals = Vec::new();
    if new.has_install_script && !replaces.is_some_and(|old| old.has_install_script) {
        signals.push(Signal::InstallScript);
    }
    if !new.has_provenance && replaces.into_iter().chain(previous).any(|it| it.has_provenance) {
        signals.push(Signal::LostProvenance);
    } else if !new.has_provenance && new.publisher.is_none() {
        // Most releases have none. Only from a registry that strips such fields does that say nothing.
        not_vetted.insert(Aspect::Provenance);
    }
    signals.extend(new.deprecated.clone().map(|message| Signal::Deprecated { message }));
    let Some(old) = replaces else { return signals };
    match (old.publisher.clone(), new.publisher.clone()) {
        (Some(from), Some(to)) => {
            signals.extend((from != to).then_some(Signal::Publisher { from, to }));
        }
        _ => _ = not_vetted.insert(Aspect::Publisher),
    }
    match (old.license.clone(), new.license.clone()) {
        (Some(from), to) => {
            let to = to.unwrap_or_else(|| "none".to_owned());
            signals.extend((from != to).then_some(Signal::Licence { from, to }));
        }
        (None, _) => _ = not_vetted.insert(Aspect::Licence),
    }
    match old.size.zip(new.size) {
        Some((from, to)) => {
            signals.extend((to / GROWTH >= from).then_some(Signal::Size { from, to }));
        }
        None => _ = not_vetted.insert(Aspect::Size),
    }
    signals
}
