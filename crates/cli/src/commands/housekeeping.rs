//! The commands that look after the state and cache folders.

use std::time::Duration;

use report::{json, text};
use url::Url;

use super::Context;
use crate::error::Error;
use crate::exit::Exit;

pub(super) async fn sync(context: &Context<'_>, export: &Url) -> Result<Exit, Error> {
    context.console.status("Downloading advisories");
    let synced = context.mender.sync_advisories(export).await?;
    let (records, updated) = (synced.provenance.records, synced.updated);
    context.print(|| text::synced(records, updated), || json::synced(records, updated))?;
    Ok(Exit::Done)
}

pub(super) async fn clean(context: &Context<'_>, age: Duration) -> Result<Exit, Error> {
    let cleaned = context.mender.clean(age).await?;
    let (runs, bytes) = (cleaned.runs, cleaned.bytes);
    context.print(|| text::cleaned(runs, bytes), || json::cleaned(runs, bytes))?;
    Ok(Exit::Done)
}
