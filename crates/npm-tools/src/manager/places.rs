//! What the project's settings say of its manager's caches.

use super::PackageManager;
use crate::config::Place;

impl PackageManager {
    /// The file or folder that `setting` names, if anything sets it.
    pub(crate) fn place(&self, setting: &'static str) -> Option<Place> {
        self.config.place(&self.host, self.format, setting)
    }

    /// Whether the project itself tells Berry to pass over the cache in its own folder.
    pub(crate) fn asks_for_global_cache(&self) -> bool {
        self.config.settings.berry.get("enableGlobalCache").is_some_and(|it| *it == true)
    }
}
