//! Releases that a registry lists or depends on, and does not serve.
//!
//! A firewall answers 403 for one package, and a registry answers the same for all of them when it
//! refuses the user. Asking for what the project already locks tells the two apart.

use std::collections::BTreeSet;

use futures::future::try_join_all;
use model::{PackageId, PackageName};
use npm_graph::Packument;
use url::Url;

use super::{Registry, request};
use crate::Error;

/// How many locked releases must all be refused before the credentials are blamed.
const WITNESSES: usize = 5;
/// A server that ignores `Range` is not read beyond this.
const MOST_BYTES: u64 = 64 << 10;

impl Registry {
    /// Those of `releases` whose tarball gets a 403 or a 404.
    ///
    /// Any other trouble is left for the package manager to meet.
    pub async fn withheld(
        &self,
        releases: impl IntoIterator<Item = PackageId>,
    ) -> Result<BTreeSet<PackageId>, Error> {
        let checks: Vec<_> = releases.into_iter().map(|it| self.if_withheld(it)).collect();
        Ok(try_join_all(checks).await?.into_iter().flatten().collect())
    }

    /// The packument of `name`, which is empty if that package alone is forbidden.
    pub(super) async fn permitted(&self, name: &PackageName) -> Result<Packument, Error> {
        let answer = self.packument(name).await;
        let is_forbidden = matches!(answer, Err(Error::Refused { status: 403, .. }));
        if is_forbidden && !self.0.locked.is_empty() && self.admits_user(name).await {
            return Ok(Packument::default());
        }
        answer
    }

    async fn if_withheld(&self, release: PackageId) -> Result<Option<PackageId>, Error> {
        match self.tarball_status(&release).await {
            Some(403) if !self.admits_user(&release.name).await => {
                Err(self.0.sources.explain(self.refusal(&release.name, 403)))
            }
            Some(403 | 404) => Ok(Some(release)),
            _ => Ok(None),
        }
    }

    /// Whether the registry of `name` still serves something that the project locks from it.
    async fn admits_user(&self, name: &PackageName) -> bool {
        let mut witnesses: Vec<_> =
            self.0.locked.iter().filter(|it| self.url_of(&it.name) == self.url_of(name)).collect();
        // Neighbours share a scope, and with it their permissions.
        let stride = witnesses.len().div_ceil(WITNESSES).max(1);
        witnesses = witnesses.into_iter().step_by(stride).collect();
        for witness in &witnesses {
            if self.ask(&witness.name, None).await.is_ok_and(|answer| answer.status() == 200)
                && !matches!(self.tarball_status(witness).await, Some(401 | 403))
            {
                return true;
            }
        }
        witnesses.is_empty()
    }

    /// `None` if there is no answer, or if the manager may well ask elsewhere or not at all.
    async fn tarball_status(&self, release: &PackageId) -> Option<u16> {
        if let Some(status) = self.0.tarballs.lock().await.get(release) {
            return Some(*status);
        }
        let _turn = self.0.turns.acquire().await.ok()?;
        let source = self.0.sources.of(&release.name);
        let manifest = self.manifest(release).await.ok()?;
        let url: Url = manifest.dist.tarball.parse().ok()?;
        let is_for_some_platforms = !(manifest.os.is_empty() && manifest.cpu.is_empty());
        if is_for_some_platforms || !url.as_str().starts_with(source.url.as_str()) {
            return None;
        }
        // Storage behind a signed redirect refuses `HEAD`.
        let request = request(source, url).header("range", "bytes=0-0").limit(MOST_BYTES);
        let status = match self.0.client.send(&request).await {
            Ok(answer) => answer.status(),
            Err(error) if matches!(error.kind(), net::ErrorKind::TooLarge(_)) => 200,
            Err(_) => return None,
        };
        self.0.tarballs.lock().await.insert(release.clone(), status);
        Some(status)
    }
}
