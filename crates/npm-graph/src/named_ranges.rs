//! Catalogs: the tables of ranges that a `catalog:` spec refers to.

use std::collections::BTreeMap;

use crate::manifest;
use crate::syntax::Value;

/// Each catalog's spec for each package.
#[derive(Default)]
pub(crate) struct NamedRanges(BTreeMap<String, BTreeMap<String, String>>);

impl NamedRanges {
    /// Reads `catalog` and `catalogs` from each of `homes`, of which the first to have an entry counts.
    pub(crate) fn read(homes: &[&Value<'_>]) -> Self {
        let mut ranges = Self::default();
        for home in homes {
            let named = home.get("catalogs").entries().iter().map(|it| (&*it.key, &it.value));
            for (catalog, table) in [("default", home.get("catalog"))].into_iter().chain(named) {
                let specs = ranges.0.entry(catalog.to_owned()).or_default();
                for entry in table.entries() {
                    // pnpm's lockfile keeps the locked version beside each spec.
                    let spec = entry.value.text().or_else(|| entry.value.get("specifier").text());
                    if let Some(spec) = spec {
                        specs.entry(entry.key.to_string()).or_insert_with(|| spec.to_owned());
                    }
                }
            }
        }
        ranges
    }

    /// What `spec` stands for: the catalog's entry if it refers to one, else itself.
    pub(crate) fn resolve<'a>(&'a self, name: &str, spec: &'a str) -> &'a str {
        let entry = manifest::catalog_of(spec).and_then(|catalog| self.0.get(catalog)?.get(name));
        entry.map_or(spec, String::as_str)
    }
}
