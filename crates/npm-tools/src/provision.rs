//! Gets the right version of the project's manager.

mod download;
mod need;
mod on_path;

use std::path::PathBuf;

use model::Version;
use npm_graph::{Format, Project};

pub(crate) use self::need::builds_from_source;
use crate::{Config, Error, Host, Node};

/// The managers, as far as they differ in how they are driven.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Family {
    Npm,
    Pnpm,
    YarnClassic,
    Berry,
    Bun,
}

impl Family {
    pub(crate) fn of(format: Format) -> Self {
        match format {
            Format::Npm(_) => Self::Npm,
            Format::Pnpm(..) => Self::Pnpm,
            Format::YarnClassic => Self::YarnClassic,
            Format::YarnBerry(_) => Self::Berry,
            Format::Bun(_) => Self::Bun,
        }
    }
}

/// A manager that is ready to run.
#[derive(Debug, Clone)]
pub(crate) struct Program {
    pub(crate) version: Version,
    /// A script for Node, or a native program.
    pub(crate) path: PathBuf,
    /// The folder or file that holds all that it needs.
    pub(crate) package: PathBuf,
}

/// The manager on `PATH` if it suits the project, else one from lockmend's cache.
pub(crate) async fn provide(
    host: &Host,
    config: &Config,
    project: &Project,
    node: &Node,
) -> Result<Program, Error> {
    let wanted = need::wanted(config, project);
    match on_path::find(host, project.format.manager(), &wanted, node).await {
        Some(program) => Ok(program),
        None => download::provide(host, config, project.format, &wanted, node).await,
    }
}
