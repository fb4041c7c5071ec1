//! The gates that judge a written lockfile without installing it.

mod entries;
mod formatting;
mod lockfile;
mod rescan;
mod violation;

pub use entries::check_addresses;
pub use formatting::{Formatting, check_formatting};
pub use lockfile::check_lockfile;
pub use rescan::{Rescan, rescan};
pub use violation::Violation;
