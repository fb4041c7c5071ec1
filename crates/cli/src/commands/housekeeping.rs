//! The commands that look after the state and cache folders.

use std::time::Duration;

use advisories::Feed;
use report::{json, text};

use super::Context;
use crate::args::SyncArgs;
use crate::error::{Error, one_line};
use crate::exit::Exit;

pub(super) async fn sync(context: &Context<'_>, args: &SyncArgs) -> Result<Exit, Error> {
    let Context { remediator, console, .. } = context;
    console.status("Downloading advisories");
    let synced =
        remediator.sync_advisories(args.export_url.as_ref(), args.manager.as_ref()).await?;
    let (records, updated, client) =
        (synced.provenance.records, synced.updated, remediator.client()?);
    let feed = async |feed: Feed, named: &Option<url::Url>| {
        // Whoever syncs from a mirror may not want other hosts to be asked.
        let url = named.clone().or_else(|| args.export_url.is_none().then(|| feed.home()))?;
        let entries = feed.sync(&url, &remediator.config().cache_dir, &client).await;
        let warn = |it: &advisories::Error| {
            console.tell(&format!("Could not sync {}: {}", feed.name(), one_line(it)));
        };
        entries.inspect_err(warn).ok()
    };
    let (epss, kev) =
        (feed(Feed::Epss, &args.epss_url).await, feed(Feed::Kev, &args.kev_url).await);
    context.print(
        || text::synced(records, updated, epss, kev),
        || json::synced(records, updated, epss, kev),
    )?;
    Ok(Exit::Done)
}

pub(super) async fn clean(context: &Context<'_>, age: Duration) -> Result<Exit, Error> {
    let cleaned = context.remediator.clean(age).await?;
    let (runs, bytes) = (cleaned.runs, cleaned.bytes);
    context.print(|| text::cleaned(runs, bytes), || json::cleaned(runs, bytes))?;
    Ok(Exit::Done)
}
