//! Builds the plugin from the flags, the environment and the home folder.

use std::env;
use std::path::PathBuf;

use etcetera::BaseStrategy;
use plugin_npm::{Builder, Mender, SutConfig};

use crate::args::{Format, Global, StartArgs};
use crate::console::Console;
use crate::error::Error;

pub(crate) fn mender(
    global: &Global,
    start: Option<&StartArgs>,
    console: &Console,
) -> Result<Mender, Error> {
    let state = folder(global.state_dir.as_ref(), |it| it.state_dir().unwrap_or(it.data_dir()))?;
    let cache = folder(global.cache_dir.as_ref(), BaseStrategy::cache_dir)?;
    let mut config = SutConfig::new(state, cache);
    config.advisories.clone_from(&global.advisories);
    config.osv_url = global.osv_url.clone();
    config.offline = global.offline;
    config.environment = env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect();
    if let Some(start) = start {
        config.policy = start.policy.policy();
        start.model.configure(&mut config)?;
    }

    let (watcher, printer, format) = (console.clone(), console.clone(), global.format);
    let builder = Builder::new(config).watch(move |activity| watcher.show(activity));
    let builder = builder.print_patches_with(move |patch| {
        // Only a run that is continued can get here with another format.
        if format != Format::Text {
            printer.status("The patch is patch.diff in the run's folder.");
            return Ok(());
        }
        printer.keep_stdout_for_patch();
        printer.print_data(patch)
    });
    Ok(builder.build_mender()?)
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
