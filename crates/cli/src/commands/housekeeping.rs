//! The commands that look after the state and cache folders.

use std::time::Duration;

use remediation::ManagerName;
use report::{json, text};
use url::Url;

use super::Context;
use crate::error::Error;
use crate::exit::Exit;

pub(super) async fn sync(
    context: &Context<'_>,
    export: Option<&Url>,
    manager: Option<&ManagerName>,
) -> Result<Exit, Error> {
    context.console.status("Downloading advisories");
    let synced = context.remediator.sync_advisories(export, manager).await?;
    let (records, updated) = (synced.provenance.records, synced.updated);
    context.print(|| text::synced(records, updated), || json::synced(records, updated))?;
    Ok(Exit::Done)
}

pub(super) async fn clean(context: &Context<'_>, age: Duration) -> Result<Exit, Error> {
    let cleaned = context.remediator.clean(age).await?;
    let (runs, bytes) = (cleaned.runs, cleaned.bytes);
    context.print(|| text::cleaned(runs, bytes), || json::cleaned(runs, bytes))?;
    Ok(Exit::Done)
}
