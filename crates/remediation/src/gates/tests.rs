//! Made-up projects, judged without running anything.

use std::collections::BTreeSet;

use model::Gate::{self, Build, Install, Test};
use model::{GateOutcome, GateStatus};

use super::Tolerance::{self, NoWorse, NoWorseWithEvidence};
use super::{CHECKS, Gates, ProbeResult, Ruling, Subject};
use crate::comparison::Observation;
use crate::stored::Failure;

/// How a project fails with some of the plan's fixes, in its nth probe.
type Project = fn(&[usize], usize) -> Vec<Fails>;

/// A project has a build, and the tests `a`, `b` and `c`.
#[derive(Clone, Copy, PartialEq)]
enum Fails {
    Download,
    /// With nothing to read.
    At(Gate),
    Printing(Gate, &'static str),
    One(&'static str),
    /// The test does not run, and that fails nothing.
    Omitting(&'static str),
}

use Fails::{At, Download, Omitting, One, Printing};

const STRICT: Tolerance = Tolerance::None;

fn when(condition: bool, fails: Fails) -> Vec<Fails> {
    Vec::from_iter(condition.then_some(fails))
}

fn observe(gate: Gate, fails: &[Fails]) -> (Observation, GateStatus) {
    let mut seen = Observation::default();
    let is_opaque = fails.contains(&At(gate)) || fails.contains(&Download);
    if gate == Test && !is_opaque {
        let tests = ["a", "b", "c"].into_iter().filter(|it| !fails.contains(&Omitting(it)));
        seen.tests = tests.map(|it| (it.to_owned(), !fails.contains(&One(it)))).collect();
    }
    let errors = fails.iter().filter_map(|it| match *it {
        Printing(at, line) if at == gate => Some(line.to_owned()),
        _ => None,
    });
    let errors: BTreeSet<_> = errors.collect();
    if is_opaque || !errors.is_empty() || !seen.tests.failed.is_empty() {
        seen.failed_commands.insert("run".to_owned(), errors);
        return (seen, GateStatus::Failed);
    }
    let ran_none = gate == Test && seen.tests.passed.is_empty();
    (seen, if ran_none { GateStatus::Absent } else { GateStatus::Passed })
}

/// The ruling on a plan of four fixes, and the number of probes that it took.
fn judge(tolerance: Tolerance, project: Project) -> (String, usize) {
    judge_with(Gates { tolerance, ..Gates::default() }, project)
}

fn judge_with(gates: Gates, project: Project) -> (String, usize) {
    let mut gates = Gates { groups: vec![vec![0, 1, 2, 3]], ..gates };
    loop {
        let probes = gates.seen.len();
        let probe = match gates.next().map(|verdict| verdict.ruling) {
            Err(probe) => probe,
            Ok(Ruling::Passed { comparisons, .. }) => {
                let tests = comparisons.iter().find(|it| it.gate == Test);
                let tally = tests.map(|it| format!(" {}+{}", it.passing, it.failing));
                return (format!("passed{}", tally.unwrap_or_default()), probes);
            }
            Ok(Ruling::Undownloadable { .. }) => return ("undownloadable".into(), probes),
            Ok(Ruling::BaselineFailing(it)) => return (format!("baseline {:?}", it.gate), probes),
            Ok(Ruling::Failed { culprits, .. }) => {
                let blamed = culprits.iter().map(|(fix, it)| format!("{fix} {:?}", it.gate));
                return (blamed.collect::<Vec<_>>().join(", "), probes);
            }
        };
        let fails = match &probe.subject {
            Subject::Plan | Subject::PlanAgain => project(&[0, 1, 2, 3], probes),
            Subject::Baseline | Subject::BaselineAgain => project(&[], probes),
            Subject::Fixes(fixes) | Subject::FixesAgain(fixes) => project(fixes, probes),
        };
        let download_error = fails.contains(&Download).then(String::new);
        let mut tried = ProbeResult { download_error, ..ProbeResult::default() };
        for gate in CHECKS.into_iter().filter(|gate| *gate <= probe.last) {
            let (seen, status) = observe(gate, &fails);
            tried.observed.insert(gate, seen);
            tried.gates.push(GateOutcome { gate, status, command: Some("run".to_owned()) });
            if status == GateStatus::Failed {
                let printed = tried.observed[&gate].failed_commands.values().flatten();
                tried.failures.push(Failure::new(gate, printed.cloned().collect()));
                if !tried.is_excused(gate, &probe.tolerated) {
                    break;
                }
            }
        }
        gates.record(probe, tried);
    }
}

#[test]
fn each_project_gets_its_ruling() {
    #[rustfmt::skip]
    let table: &[(&str, Tolerance, Project, &str, usize)] = &[
        ("all is well", STRICT, |_, _| vec![], "passed", 1),
        ("one fix breaks the tests", STRICT, |it, _| when(it.contains(&1), At(Test)), "1 Test", 5),
        ("the last fix does, and gets a second look", STRICT,
            |it, _| when(it.contains(&3), At(Test)), "3 Test", 5),
        ("a test fails once by chance", STRICT, |_, nth| when(nth == 0, At(Test)), "passed", 5),
        ("the build does, and hides a broken test", STRICT,
            |it, nth| [when(nth == 0, At(Build)), when(it.contains(&0), At(Test))].concat(),
            "0 Test", 9),
        ("a probe fails once by chance, and another fix is broken", STRICT,
            |it, nth| when(nth == 3 || it.contains(&1), At(Test)), "1 Test", 9),
        ("the baseline fails", STRICT, |_, _| vec![At(Build)], "baseline Build", 2),
        ("the baseline fails, and is excused", NoWorse, |_, _| vec![At(Build)], "passed", 2),
        ("an excused build hides no broken test", NoWorse,
            |it, _| [vec![At(Build)], when(it.contains(&0), At(Test))].concat(), "0 Test", 5),
        ("one fix cures the build, and another breaks the tests", STRICT,
            |it, _| [when(!it.contains(&3), At(Build)), when(it.contains(&2), At(Test))].concat(),
            "2 Test", 5),
        ("an excused install script hides no missing download", NoWorse,
            |it, _| [vec![At(Install)], when(it.contains(&2), Download)].concat(), "2 Install", 5),
        ("nothing can be downloaded", NoWorse, |_, _| vec![Download], "undownloadable", 2),
    ];
    for &(story, tolerance, project, ruling, probes) in table {
        assert_eq!(judge(tolerance, project), (ruling.to_owned(), probes), "{story}");
    }
}

#[test]
fn a_check_that_fails_on_both_sides_is_compared() {
    const USUAL: Tolerance = NoWorseWithEvidence;
    fn a_and(fails: Vec<Fails>) -> Vec<Fails> {
        [vec![One("a")], fails].concat()
    }
    #[rustfmt::skip]
    let table: &[(&str, Tolerance, Project, &str, usize)] = &[
        ("the same test fails", USUAL, |_, _| a_and(vec![]), "passed 2+1", 2),
        ("strictly, that pauses", STRICT, |_, _| a_and(vec![]), "baseline Test", 2),
        ("a fix breaks another", USUAL, |it, _| a_and(when(it.contains(&1), One("b"))), "1 Test", 7),
        ("no permission excuses that", NoWorse,
            |it, _| a_and(when(it.contains(&1), One("b"))), "1 Test", 7),
        ("a test vanishes", USUAL, |it, _| a_and(when(it.contains(&0), Omitting("b"))), "0 Test", 7),
        ("every test does, and the command passes", STRICT,
            |it, _| ["a", "b", "c"].map(|name| when(it.contains(&0), Omitting(name))).concat(),
            "0 Test", 7),
        ("another fails once by chance", USUAL, |_, nth| a_and(when(nth == 0, One("b"))), "passed 1+1", 3),
        ("another passes once by chance", USUAL, |_, nth| a_and(when(nth != 1, One("b"))), "passed 1+1", 4),
        ("the build prints one more error", USUAL,
            |it, _| [vec![Printing(Build, "x")], when(it.contains(&2), Printing(Build, "y"))].concat(),
            "2 Build", 7),
        ("an install script fails, and the rest pass", USUAL, |_, _| vec![At(Install)], "passed", 2),
        ("nothing passes", USUAL, |_, _| vec![At(Install), At(Build), At(Test)], "baseline Build", 2),
        ("nothing passes, with permission", NoWorse, |_, _| vec![At(Build), At(Test)], "passed 0+0", 2),
    ];
    for &(story, tolerance, project, ruling, probes) in table {
        assert_eq!(judge(tolerance, project), (ruling.to_owned(), probes), "{story}");
    }
}

#[test]
fn a_failure_that_names_a_fix_is_confirmed_by_its_next_attempt_if_it_has_one() {
    let project: Project =
        |it, _| when(it.contains(&1), Printing(Test, "at node_modules/pad/a.js"));
    for (retried, probes) in [(vec![1], 3), (vec![], 4)] {
        let gates =
            Gates { retried, names: [("pad", 1)].into_iter().collect(), ..Gates::default() };
        assert_eq!(judge_with(gates, project), ("1 Test".to_owned(), probes));
    }
}
