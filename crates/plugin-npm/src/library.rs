//! The packuments and advisories that the pure planner asks for.

use advisories::Advisories;
use model::AdvisorySet;
use npm_graph::{Catalog, Project};
use npm_planner::{Missing, World};
use npm_tools::Registry;

use crate::Error;

/// What has been fetched so far. Advisories that it holds are never looked up again.
pub(crate) struct Library {
    catalog: Catalog,
    pub(crate) advisories: AdvisorySet,
}

impl Library {
    pub(crate) fn new(advisories: AdvisorySet) -> Self {
        Self { catalog: Catalog::default(), advisories }
    }

    pub(crate) fn world<'a>(
        &'a self,
        project: &'a Project,
        policy: &'a npm_planner::Policy,
    ) -> World<'a> {
        World { project, catalog: &self.catalog, advisories: &self.advisories, policy }
    }

    pub(crate) async fn fetch(
        &mut self,
        missing: Missing,
        registry: &Registry,
        source: &Advisories,
    ) -> Result<(), Error> {
        let packuments = registry.fetch(missing.packuments, &mut self.catalog);
        let advisories = async {
            if missing.advisories.is_empty() {
                return Ok(AdvisorySet::default());
            }
            source.lookup(missing.advisories).await.map(|lookup| lookup.set)
        };
        let (fetched, found) = tokio::join!(packuments, advisories);
        fetched?;
        self.advisories.absorb(found?);
        Ok(())
    }
}
