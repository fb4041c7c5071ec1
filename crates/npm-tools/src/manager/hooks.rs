//! Code that a manager runs even with scripts off, and that a project may not be locked without.

use model::Version;
use npm_graph::{Format, Project};

use super::Ran;
use crate::files::text_or_empty;
use crate::provision::builds_from_source;
use crate::{Config, Error, Host};

/// Each variant that has a text describes the code.
#[derive(Clone)]
pub(super) enum Hooks {
    None,
    /// The user lets them run.
    Granted,
    /// The lockfile would be wrong without them, or nothing stops them.
    Needed(String),
    /// Berry plugins. Most only add commands, so the manager is tried without them.
    LeftOut,
}

impl Hooks {
    pub(super) fn of(host: &Host, config: &Config, project: &Project, manager: &Version) -> Self {
        let build = || builds_from_source(project).map(|name| format!("the build of {name}"));
        let needed = match project.format {
            Format::Npm(_) if manager.major() < 11 => build(),
            Format::YarnBerry(_) => build(),
            Format::Pnpm(..) => has_pnpmfile(config).then(|| "its pnpmfile".to_owned()),
            _ => None,
        };
        match needed {
            None if config.settings.plugins.is_empty() => Self::None,
            _ if host.grants.project_hooks => Self::Granted,
            None => Self::LeftOut,
            Some(code) => Self::Needed(code),
        }
    }

    pub(super) fn will_run(&self) -> bool {
        matches!(self, Self::Granted)
    }

    pub(super) fn check_before(&self) -> Result<(), Error> {
        match self {
            Self::Needed(code) => Err(Error::NeedsProjectHooks(code.clone())),
            _ => Ok(()),
        }
    }

    /// Blames the absent plugins if Berry met an unknown protocol, or would change the lockfile.
    pub(super) fn check_after(&self, ran: &Ran) -> Result<(), Error> {
        let missed_them = ["isn't supported by any available", "YN0028"];
        if matches!(self, Self::LeftOut)
            && !ran.passed()
            && missed_them.iter().any(|sign| ran.log().contains(sign))
        {
            return Err(Error::NeedsProjectHooks("its Yarn plugins".to_owned()));
        }
        Ok(())
    }
}

fn has_pnpmfile(config: &Config) -> bool {
    let has_one = |folder: &str| {
        let folder = config.root.join(folder);
        let lockfile = text_or_empty(&folder.join("pnpm-lock.yaml"));
        [".pnpmfile.cjs", ".pnpmfile.mjs"].iter().any(|file| folder.join(file).exists())
            || lockfile.lines().any(|line| line.starts_with("pnpmfileChecksum:"))
    };
    config.separate_members.keys().map(|folder| &**folder).chain([""]).any(has_one)
        || config.settings.npmrc.iter().any(|(key, _)| key == "pnpmfile")
}
