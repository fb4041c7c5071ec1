//! The npm registry and the package managers.
//!
//! Given a [`Host`], [`find_root`] and [`read_project`] read a project, and [`Config::read`] its
//! registries and credentials. A [`Registry`] then says what is published, and a [`PackageManager`]
//! locks, installs and tests copies of the project.

mod config;
mod error;
mod files;
mod host;
mod lock;
mod manager;
mod node;
mod parsing;
mod probe;
mod project;
mod provision;
mod python;
mod registry;

pub use config::{Config, scrub};
pub use error::{BadConfig, Error, Wanted};
pub use host::{Grants, Host};
pub use lock::{LockError, Locker, Refusal};
pub use manager::{
    Fault, InstalledCopy, InstalledPackage, Invocation, Isolation, PackageManager, Problem,
    Question, Ran, Task, Trace, install_command,
};
pub use node::{Node, Pin};
pub use parsing::{parsing, parsing_each};
pub use project::{Folder, find_root, parts_of, read_project, survey_in_step, survey_project};
pub use registry::{Dist, Funding, Manifest, Registry};
