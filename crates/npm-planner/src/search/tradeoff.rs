//! Takes a release that has flaws of its own, where they are lesser than those that it clears.
//!
//! A vendor's backport is often such a release: it mends the worst flaw of an old line, and has
//! one that the line gained on the way.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use model::{Advisory, AdvisoryId, FindingKey, Obstacle, PackageId, Severity, Version};

use super::{FixSearch, Level, SearchError, Wanted};
use crate::fix::Rewrite;
use crate::lookup::{Candidate, Flaws};
use crate::ranges::line;

/// The most sets of flaws that are tried for one release.
const MAX_TRADES: usize = 6;
/// The most dependencies whose flaws one trade takes on.
const MAX_FLAWED_DEPENDENCIES: usize = 4;

/// Releases that have the same flaws, and so are the same trade.
struct Trade<'k, 'a> {
    versions: BTreeSet<&'a Version>,
    /// The targets that they clear.
    clears: Vec<&'k FindingKey>,
    /// The rating of the worst flaw that they clear.
    worst_cleared: Severity,
    /// How many flaws they keep.
    kept: usize,
    gains: Vec<&'a Advisory>,
}

impl Trade<'_, '_> {
    /// Whether it clears something more severe than all of `gains`, and ends below `count` flaws.
    fn is_worth(&self, gains: &[&Advisory], count: usize) -> bool {
        let is_lesser = |gain: &&Advisory| {
            !gain.malware
                && gain.severity != Severity::Unknown
                && gain.severity < self.worst_cleared
        };
        gains.iter().all(is_lesser) && self.kept + gains.len() < count
    }
}

impl<'a> FixSearch<'_, 'a> {
    /// Makes the best trade that clears some of `targets`, which are all on one locked release.
    /// On failure the graph is unchanged.
    pub(crate) fn trade(
        mut self,
        targets: &[&FindingKey],
        level: Level,
    ) -> Result<Vec<Rewrite>, SearchError> {
        let lookup = self.graph.lookup;
        let (locked, copy) = targets
            .iter()
            .find_map(|it| Some((&it.package, self.graph.affected_copies(it).next()?)))
            .ok_or(Obstacle::NoFix)?;
        let current = self.graph[copy].package().ok_or(Obstacle::NoFix)?.clone();
        let count = self.counted(locked, targets).len();
        let mut trades = self.trades(&current, targets, level)?;
        trades.retain(|trade| trade.is_worth(&trade.gains, count));
        for trade in trades.into_iter().take(MAX_TRADES) {
            let wanted = Wanted { versions: trade.versions.clone(), is_flawed: true };
            let mut gains = trade.gains.clone();
            self.accepted = gains.iter().map(|it| (current.name.clone(), it.id.clone())).collect();
            for _ in 0..=MAX_FLAWED_DEPENDENCIES {
                self.failed_evictions.clear();
                let obstacle = match self.evict_affected(&trade.clears, &wanted, level) {
                    Ok(()) => return Ok(self.rewrites),
                    Err(SearchError::MissingData) => return Err(SearchError::MissingData),
                    Err(SearchError::Blocked(_, obstacle)) => *obstacle,
                };
                // The trade may still be worth it with the flaws of a release that it brings in.
                let Obstacle::WouldAddFinding { package } = obstacle else { break };
                let replaced = self.graph.live_copies(&package.name);
                let replaced = replaced.filter_map(|it| self.graph[it].package());
                let mut more = self.advisories(&package, &lookup.gains(&package, replaced));
                more.retain(|it| self.accepted.insert((package.name.clone(), it.id.clone())));
                gains.extend(&more);
                if more.is_empty() || !trade.is_worth(&gains, count) {
                    break;
                }
            }
        }
        Err(Obstacle::NoFix.into())
    }

    /// The flaws of `release` that are targets, or that the project does not ignore.
    fn counted(&self, release: &PackageId, targets: &[&FindingKey]) -> Flaws<'a> {
        let lookup = self.graph.lookup;
        let is_target = |id: &AdvisoryId| targets.iter().any(|it| it.advisory == *id);
        let flaws = lookup.flaws(release);
        flaws
            .iter()
            .copied()
            .filter(|id| !lookup.is_ignored(release, id) || is_target(id))
            .collect()
    }

    fn advisories(&self, release: &PackageId, ids: &Flaws<'a>) -> Vec<&'a Advisory> {
        let all = self.graph.lookup.advisories(&release.name).unwrap_or_default();
        all.iter().filter(|it| ids.contains(&it.id)).collect()
    }

    /// The trades that clear a target, best first: in the lowest line, with the least severe
    /// flaw left as the worst, for the most targets, and with the fewest of each rating left.
    fn trades<'k>(
        &self,
        current: &PackageId,
        targets: &[&'k FindingKey],
        level: Level,
    ) -> Result<Vec<Trade<'k, 'a>>, SearchError> {
        let lookup = self.graph.lookup;
        let (candidates, pinned) = (lookup.candidates(&current.name)?, lookup.pins.of(current));
        let is_eligible = |Candidate { version, .. }: &&Candidate<'a>| {
            let is_next = **version > current.version
                && !version.is_prerelease()
                && version.is_compatible_with(&current.version) == (level < Level::BreakingBump);
            pinned.as_ref().map_or(is_next, |it| it.version == **version)
        };
        let mut alike: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for candidate in candidates.iter().filter(is_eligible).filter(|it| !it.malware) {
            alike
                .entry((line(candidate.version), &candidate.flaws))
                .or_default()
                .insert(candidate.version);
        }
        let had = self.counted(current, targets);
        let ranked = alike.into_iter().filter_map(|((line, flaws), versions)| {
            let release =
                PackageId { name: current.name.clone(), version: (*versions.first()?).clone() };
            let is_cleared =
                |it: &&FindingKey| had.contains(&it.advisory) && !flaws.contains(&it.advisory);
            let clears: Vec<_> = targets.iter().copied().filter(is_cleared).collect();
            let cleared = self.advisories(current, &(&had - flaws));
            let worst_cleared =
                cleared.iter().map(|it| it.severity).max().filter(|_| !clears.is_empty())?;
            let kept = self.advisories(current, &(&had & flaws));
            let gains = self.advisories(&release, &lookup.gains(&release, [current]));
            let mut left: Vec<_> = kept.iter().chain(&gains).map(|it| it.severity).collect();
            left.sort_by_key(|&it| Reverse(it));
            let rank = (line, left.first().copied(), Reverse(clears.len()), left, release.version);
            Some((rank, Trade { versions, clears, worst_cleared, kept: kept.len(), gains }))
        });
        Ok(ranked.collect::<BTreeMap<_, _>>().into_values().collect())
    }
}
