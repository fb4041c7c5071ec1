//! Builds the remediator from the flags, the environment and the home folder.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use checkpoints_sqlite::SqliteStore;
use etcetera::BaseStrategy;
use remediation::{Config, Registered, Remediator};
use workflow::Engine;

use crate::args::{Format, Global, StartArgs};
use crate::console::Console;
use crate::error::Error;

pub(crate) fn remediator(
    global: &Global,
    start: Option<&StartArgs>,
    plugins: &[Registered],
    console: &Console,
) -> Result<Remediator, Error> {
    let state = folder(global.state_dir.as_ref(), |it| it.state_dir().unwrap_or(it.data_dir()))?;
    let cache = folder(global.cache_dir.as_ref(), BaseStrategy::cache_dir)?;
    let state = std::path::absolute(state)?;
    let engine = Engine::new(&state, Arc::new(SqliteStore::new(&state)));
    let mut config = Config::new(state, cache);
    config.advisories.clone_from(&global.advisories);
    config.osv_url = global.osv_url.clone();
    config.offline = global.offline;
    config.environment = environment();
    if let Some(start) = start {
        config.policy = start.policy.policy()?;
        start.model.configure(&mut config)?;
    }

    let (watcher, printer, format) = (console.clone(), console.clone(), global.format);
    let remediator = Remediator::new(config, engine, plugins.iter().cloned())?;
    Ok(remediator.watched_by(move |activity| watcher.show(activity)).printing_with(move |patch| {
        // Only a run that is continued can get here with another format.
        if format != Format::Text {
            printer.status("The patch is patch.diff in the run's folder.");
            return Ok(());
        }
        printer.keep_stdout_for_patch();
        printer.print_data(patch)
    }))
}

/// The variables of this process that are text.
pub fn environment() -> BTreeMap<String, String> {
    let variables = env::vars_os();
    variables
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

/// Who is at the keyboard, as far as the environment says. Nothing vouches for it.
pub fn who() -> String {
    let named = ["GITHUB_ACTOR", "GITLAB_USER_LOGIN", "USER", "LOGNAME"]
        .into_iter()
        .find_map(|name| env::var(name).ok());
    named.unwrap_or_else(|| "an unnamed user".to_owned())
}

fn folder(
    given: Option<&PathBuf>,
    default: impl FnOnce(&etcetera::base_strategy::Xdg) -> PathBuf,
) -> Result<PathBuf, Error> {
    if let Some(folder) = given {
        return Ok(folder.clone());
    }
    let platform = etcetera::base_strategy::Xdg::new().map_err(|_| {
        Error::usage("there is no home folder", "Set HOME, or give --state-dir and --cache-dir.")
    })?;
    Ok(default(&platform).join("lockmend"))
}
