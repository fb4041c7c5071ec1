//! The flag that npm needs for a lockfile whose peers are missing or in conflict.
//!
//! People lock with `--legacy-peer-deps` or `--force`, and no file records that. So npm is asked.

use std::path::Path;

use npm_graph::{Edge, EdgeKind, Format, Manager, Project};

use crate::files::text_or_empty;
use crate::{Error, Invocation, PackageManager, Ran, read_project};

const LEGACY: &str = "--legacy-peer-deps";
const FORCE: &str = "--force";

impl PackageManager {
    /// The flag without which npm rejects `project` as it is. `untouched` is a fresh copy of it.
    pub(crate) async fn peer_flag(
        &self,
        project: &Project,
        untouched: &Path,
    ) -> Result<Option<&'static str>, Error> {
        if !may_object_to_peers(project) {
            return Ok(None);
        }
        let rehearsal =
            Invocation::new(["ci", "--dry-run"]).env("npm_config_prefer_offline", "true");
        Ok(self.with_any_peers(untouched, &rehearsal).await?.1)
    }

    /// Runs a frozen install, and again with each flag while npm objects to the project's peers.
    pub(super) async fn with_any_peers(
        &self,
        copy: &Path,
        frozen: &Invocation,
    ) -> Result<(Ran, Option<&'static str>), Error> {
        let strict = self.invoke(copy, frozen).await?;
        let objects = !strict.passed()
            && ["ERESOLVE", "EUSAGE"].iter().any(|code| strict.log().contains(code))
            && read_project(copy, Some(Manager::Npm)).is_ok_and(|it| may_object_to_peers(&it));
        if !objects || self.format.manager() != Manager::Npm {
            return Ok((strict, None));
        }
        // Only `--force` installs peers, and the other would drop those that it did.
        let has_peers = text_or_empty(&copy.join(self.lockfile)).contains("\"peer\": true");
        for flag in if has_peers { [FORCE, LEGACY] } else { [LEGACY, FORCE] } {
            let lenient = self.invoke(copy, &frozen.clone().args([flag])).await?;
            if lenient.passed() {
                return Ok((lenient, Some(flag)));
            }
        }
        Ok((strict, None))
    }
}

fn may_object_to_peers(project: &Project) -> bool {
    let is_unmet = |edge: &Edge| match &edge.target {
        None => edge.kind == EdgeKind::Peer,
        Some(given) => {
            let release = given.package().zip(edge.spec.as_ref());
            !release.is_some_and(|(release, spec)| spec.admits(&release.version))
        }
    };
    let edges = project.graph.nodes.values().flat_map(|node| &node.edges);
    match project.format {
        // It records no peers.
        Format::Npm(1) => true,
        Format::Npm(_) => edges.filter(|edge| edge.kind.is_peer()).any(is_unmet),
        _ => false,
    }
}
