//! Made-up projects, judged without running anything.

use model::Gate::{self, Build, Install, Test};

use super::{CHECKS, Gates, Ruling, Subject, Tried};
use crate::stored::Failure;

/// How a project fails with some of the plan's fixes, in its nth probe.
type Project = fn(&[usize], usize) -> Vec<Fails>;

#[derive(Clone, Copy, PartialEq)]
enum Fails {
    Download,
    At(Gate),
}

use Fails::{At, Download};

fn when(condition: bool, fails: Fails) -> Vec<Fails> {
    Vec::from_iter(condition.then_some(fails))
}

/// The ruling on a plan of four fixes, and the number of probes that it took.
fn judge(excuses_baseline: bool, project: Project) -> (String, usize) {
    let mut gates = Gates { groups: vec![vec![0, 1, 2, 3]], excuses_baseline, ..Gates::default() };
    loop {
        let probes = gates.seen.len();
        let probe = match gates.next().map(|verdict| verdict.ruling) {
            Err(probe) => probe,
            Ok(Ruling::Passed { .. }) => return ("passed".into(), probes),
            Ok(Ruling::Undownloadable { .. }) => return ("undownloadable".into(), probes),
            Ok(Ruling::BaselineFailing(it)) => return (format!("baseline {:?}", it.gate), probes),
            Ok(Ruling::Failed { culprits, .. }) => {
                let blamed = culprits.iter().map(|(fix, it)| format!("{fix} {:?}", it.gate));
                return (blamed.collect::<Vec<_>>().join(", "), probes);
            }
        };
        let fails = match &probe.subject {
            Subject::Plan | Subject::PlanAgain => project(&[0, 1, 2, 3], probes),
            Subject::Baseline => project(&[], probes),
            Subject::Fixes(fixes) => project(fixes, probes),
        };
        let download_error = fails.contains(&Download).then(String::new);
        let mut tried = Tried { download_error, ..Tried::default() };
        for gate in CHECKS.into_iter().filter(|gate| *gate <= probe.last) {
            if fails.contains(&At(gate)) || fails.contains(&Download) {
                tried.failures.push(Failure::new(gate, String::new()));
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
    let table: &[(&str, bool, Project, &str, usize)] = &[
        ("all is well", false, |_, _| vec![], "passed", 1),
        ("one fix breaks the tests", false, |it, _| when(it.contains(&1), At(Test)), "1 Test", 5),
        ("the last fix does, and gets a second look", false,
            |it, _| when(it.contains(&3), At(Test)), "3 Test", 5),
        ("a test fails once by chance", false, |_, nth| when(nth == 0, At(Test)), "passed", 5),
        ("the baseline fails", false, |_, _| vec![At(Build)], "baseline Build", 2),
        ("the baseline fails, and is excused", true, |_, _| vec![At(Build)], "passed", 2),
        ("an excused build hides no broken test", true,
            |it, _| [vec![At(Build)], when(it.contains(&0), At(Test))].concat(), "0 Test", 5),
        ("one fix cures the build, and another breaks the tests", false,
            |it, _| [when(!it.contains(&3), At(Build)), when(it.contains(&2), At(Test))].concat(),
            "2 Test", 5),
        ("an excused install script hides no missing download", true,
            |it, _| [vec![At(Install)], when(it.contains(&2), Download)].concat(), "2 Install", 5),
        ("nothing can be downloaded", true, |_, _| vec![Download], "undownloadable", 2),
    ];
    for &(story, excuses_baseline, project, ruling, probes) in table {
        assert_eq!(judge(excuses_baseline, project), (ruling.to_owned(), probes), "{story}");
    }
}
