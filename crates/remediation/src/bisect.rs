//! Finds which members of a failing set are to blame.
//!
//! The search grows a set that is known to pass. It adds a group at a time. From a group that
//! fails it splits off the member that the failure names, so that such a culprit costs one probe.
//! Otherwise it halves the group, and a culprit costs about log n. When two members fail only
//! together, the one that was added first is kept and the other is blamed.

use std::collections::BTreeMap;

/// A search in progress. It does no I/O: ask for [`Self::next_probe`], try it, and [`Self::record`].
pub(crate) struct Bisection<F> {
    /// The groups still to add, the next one last.
    waiting: Vec<Vec<usize>>,
    /// How many of those are whole groups. The rest are pieces of the group being searched.
    whole: usize,
    passing: Vec<usize>,
    failures: BTreeMap<Vec<usize>, F>,
    culprits: Vec<(usize, F)>,
}

impl<F: Clone> Bisection<F> {
    /// Starts from `groups`, least suspect first, which together gave `failure`.
    ///
    /// The empty set must be known to pass.
    pub(crate) fn new(groups: Vec<Vec<usize>>, failure: F) -> Self {
        let mut all = groups.concat();
        all.sort_unstable();
        let waiting: Vec<_> = groups.into_iter().filter(|group| !group.is_empty()).rev().collect();
        Self {
            whole: waiting.len(),
            waiting,
            passing: Vec::new(),
            failures: BTreeMap::from([(all, failure)]),
            culprits: Vec::new(),
        }
    }

    /// The members to try next, in ascending order, or `None` once every one is judged.
    ///
    /// `suspects` gives the members that a failure names, likeliest first.
    pub(crate) fn next_probe(&mut self, suspects: impl Fn(&F) -> Vec<usize>) -> Option<Vec<usize>> {
        loop {
            let probe = self.candidate()?;
            let Some(failure) = self.failures.get(&probe).cloned() else { return Some(probe) };
            let mut group = self.waiting.pop()?;
            self.whole = self.whole.min(self.waiting.len());
            if let [culprit] = group[..] {
                self.culprits.push((culprit, failure));
                // The pieces left over may well be innocent, and one probe clears them all.
                let rest: Vec<_> = self.waiting.drain(self.whole..).rev().flatten().collect();
                self.waiting.extend((!rest.is_empty()).then_some(rest));
            } else {
                let place = |suspect| group.iter().position(|&it| it == suspect);
                let later = match suspects(&failure).into_iter().find_map(place) {
                    Some(at) => vec![group.remove(at)],
                    None => group.split_off(group.len() / 2),
                };
                self.waiting.extend([later, group]);
            }
        }
    }

    /// Takes the result of the probe that [`Self::next_probe`] gave.
    pub(crate) fn record(&mut self, result: Result<(), F>) {
        let Some(probe) = self.candidate() else { return };
        match result {
            Ok(()) => {
                self.passing = probe;
                self.waiting.pop();
            }
            Err(failure) => drop(self.failures.insert(probe, failure)),
        }
    }

    /// Each culprit in ascending order, with the failure that it caused.
    pub(crate) fn into_culprits(mut self) -> Vec<(usize, F)> {
        self.culprits.sort_by_key(|(culprit, _)| *culprit);
        self.culprits
    }

    fn candidate(&self) -> Option<Vec<usize>> {
        let mut members = [self.passing.as_slice(), self.waiting.last()?].concat();
        members.sort_unstable();
        Some(members)
    }
}

#[cfg(test)]
mod tests {
    use super::Bisection;

    /// Searches `groups`, where a probe fails if it holds all of any set in `bad`.
    fn search(groups: Vec<Vec<usize>>, bad: &[&[usize]]) -> (Vec<usize>, usize) {
        guided(groups, bad, &[])
    }

    /// The same, where every failure names the `suspects`.
    fn guided(
        groups: Vec<Vec<usize>>,
        bad: &[&[usize]],
        suspects: &[usize],
    ) -> (Vec<usize>, usize) {
        let mut search = Bisection::new(groups, ());
        let mut probes = 0;
        while let Some(probe) = search.next_probe(|()| suspects.to_vec()) {
            probes += 1;
            let fails = bad.iter().any(|set| set.iter().all(|member| probe.contains(member)));
            search.record(if fails { Err(()) } else { Ok(()) });
        }
        (search.into_culprits().into_iter().map(|(culprit, ())| culprit).collect(), probes)
    }

    fn sixty_four() -> Vec<Vec<usize>> {
        vec![(0..64).collect()]
    }

    #[test]
    fn one_culprit_costs_about_log_n_probes_wherever_it_is() {
        for culprit in 0..64 {
            let (found, probes) = search(sixty_four(), &[&[culprit]]);
            assert_eq!(found, [culprit]);
            assert!(probes <= 7, "{probes} probes to find {culprit}");
        }
    }

    #[test]
    fn a_named_culprit_costs_one_probe_and_wrong_names_cost_few() {
        assert_eq!(guided(sixty_four(), &[&[20]], &[20]), (vec![20], 1));
        assert_eq!(guided(sixty_four(), &[&[20]], &[7, 20]), (vec![20], 3));
        let (found, probes) = guided(sixty_four(), &[&[20]], &[7, 50]);
        assert_eq!(found, [20]);
        assert!(probes <= 7 + 2, "{probes} probes");
    }

    #[test]
    fn every_culprit_is_found() {
        let (found, probes) = search(sixty_four(), &[&[3], &[40], &[41]]);
        assert_eq!(found, [3, 40, 41]);
        assert!(probes <= 3 * 7, "{probes} probes");
    }

    #[test]
    fn of_two_that_fail_only_together_one_is_kept() {
        assert_eq!(search(sixty_four(), &[&[5, 50]]).0, [50]);
    }

    #[test]
    fn a_lone_member_is_blamed_without_a_probe() {
        assert_eq!(search(vec![vec![0]], &[&[0]]), (vec![0], 0));
    }

    #[test]
    fn a_known_suspect_costs_one_probe() {
        let groups = vec![(1..64).collect(), vec![], vec![0]];
        assert_eq!(search(groups, &[&[0]]), (vec![0], 1));
    }
}
