//! The rows in which some fixes break the tests.
//!
//! The project's test script gains a start, which tells a loopback server that it ran, and an end,
//! which throws from inside each culprit that is installed.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;
use testkit::{Response, Server};

use super::lab::Lab;
use super::project::Manager;
use super::subject::{FLAWED, Subject, spent};
use super::table::{Figure, Target, left_out};
use super::timing::{Sample, Side};

const END: &str = "for (const [name, version] of culprits) {
  const folder = require('path').resolve('node_modules', name);
  if (require(`${folder}/package.json`).version !== version) continue;
  require('vm').runInThisContext('undefined.call()', { filename: `${folder}/index.js` });
}";

/// How often the tests run to find one culprit, wherever it stands among the fixes.
pub(super) fn test_runs(lab: &Lab, out: &mut Vec<Figure>) -> Result<()> {
    let subject = Subject::made_up(lab, Manager::Npm, FLAWED)?;
    let moves = moves(lab, &subject)?;
    ensure!(moves.len() == FLAWED, "the plan has {} moves", moves.len());
    let mut counts = Vec::new();
    for at in [2, 13, 31] {
        let planted = Planted::new(lab, &subject, &moves[at..=at])?;
        let run = planted.side.run(lab.scratch())?;
        planted.check(&run)?;
        let kept = run.report["moves"].as_array().map_or(0, Vec::len);
        ensure!(kept == FLAWED - 1, "{kept} fixes were kept");
        counts.push(planted.test_runs());
    }
    out.push(Figure {
        unit: format!("runs of the tests for one culprit among {FLAWED} fixes"),
        value: counts.iter().copied().fold(0.0, f64::max),
        target: Target::AtMost(5.0),
        basis: format!("the most of {counts:.0?}, with the culprit 3rd, 14th and last"),
    });
    Ok(())
}

/// A whole run with culprits, beside one frozen install and the checks.
pub(super) fn against_floor(lab: &Lab, subject: &Subject, out: &mut Vec<Figure>) -> Result<()> {
    const COUNTS: [u8; 2] = [1, 3];
    let moves = moves(lab, subject)?;
    let (clean, report) = Planted::clean(lab, subject)?;
    let gates = report["gates"].as_array().context("lockmend reported no gates")?;
    let checks = gates.iter().filter(|gate| gate["gate"] != "install");
    let checks = checks.filter_map(|gate| Some(subject.shell(lab, gate["command"].as_str()?)));
    let floor = Side {
        name: "npm ci and the checks".to_owned(),
        project: clean.side.project.clone(),
        steps: [subject.frozen_install(lab, "")].into_iter().chain(checks).collect(),
    };
    floor.run(lab.scratch())?;

    let planted = COUNTS.map(|count| Planted::new(lab, subject, &spread(&moves, count.into())?));
    let planted = planted.into_iter().collect::<Result<Vec<_>>>()?;
    let sides: Vec<_> = planted.iter().map(|it| it.side.clone()).chain([floor]).collect();
    let all = lab.rounds(&sides)?;
    let floor = &all[COUNTS.len()];
    for ((count, planted), ours) in COUNTS.into_iter().zip(&planted).zip(&all) {
        ours.samples.iter().try_for_each(|run| planted.check(run))?;
        let phases = ["locking", "installing", "checking"]
            .map(|it| format!("{it} {:.2} s", ours.median(|run| spent(&run.report, it))));
        let tests = planted.test_runs() / lab.runs();
        out.push(Figure {
            unit: format!("times the floor, with {}", ours.name),
            value: ours.over(floor, |it| it.wall),
            target: Target::AtMost(3.0 + f64::from(count)),
            basis: format!("{ours}\n{}, {tests:.0} runs of the tests\n{floor}", phases.join(", ")),
        });
    }
    Ok(())
}

/// What each probe adds to a run's installing, beside one frozen install.
pub(super) fn probe_install(lab: &Lab, subject: &Subject, out: &mut Vec<Figure>) -> Result<()> {
    let planted = Planted::new(lab, subject, &spread(&moves(lab, subject)?, 1)?)?;
    let (clean, _) = Planted::clean(lab, subject)?;
    let frozen = subject.side("npm ci", [subject.frozen_install(lab, "")]);
    frozen.run(lab.scratch())?;

    let earlier = clean.test_runs();
    let all = lab.rounds(&[planted.side.clone(), clean.side.clone(), frozen])?;
    all[0].samples.iter().try_for_each(|run| planted.check(run))?;
    let probes = (planted.test_runs() - (clean.test_runs() - earlier)) / lab.runs();
    ensure!(probes > 0.0, "the culprit took no probe");
    let added = all[0].less(&all[1], |it| spent(&it.report, "installing") / probes);
    out.push(Figure {
        unit: "of a frozen install for each probe".to_owned(),
        value: added.over(&all[2], |it| it.wall),
        target: Target::AtMost(0.25),
        basis: format!("{probes:.0} probes of {:.3} s\n{}", added.median(|it| it.wall), all[2]),
    });
    Ok(())
}

/// A package, and the release that a plan moves it to.
type Move = (String, String);

/// The planned moves of the copies that lie at the top of `node_modules`.
///
/// A package with several moves is left out: its new release may be nested, where no test looks.
fn moves(lab: &Lab, subject: &Subject) -> Result<Vec<Move>> {
    if subject.manager() != Manager::Npm {
        return Err(left_out("it needs npm's lockfile"));
    }
    let plan =
        subject.side("", [subject.lockmend(lab, &["fix", "--dry-run"])]).run(lab.scratch())?;
    let lockfile = read(&subject.folder.join("package-lock.json"))?;
    let is_at_top = |name: &str, version: &Value| {
        [&lockfile["packages"][format!("node_modules/{name}")], &lockfile["dependencies"][name]]
            .iter()
            .any(|entry| entry["version"] == *version)
    };
    let planned = plan.report["moves"].as_array().context("lockmend reported no moves")?;
    let moves_once = |name: &str| planned.iter().filter(|it| it["package"] == name).count() == 1;
    let moves = planned.iter().filter_map(|it| {
        let (name, to) = (it["package"].as_str()?, it["to"].as_str()?);
        (moves_once(name) && is_at_top(name, &it["from"])).then(|| (name.to_owned(), to.to_owned()))
    });
    Ok(moves.collect())
}

/// `count` of the `moves`, evenly apart.
fn spread(moves: &[Move], count: usize) -> Result<Vec<Move>> {
    if moves.len() <= count {
        return Err(left_out(format!("it needs more than {count} moves")));
    }
    Ok((1..=count).map(|at| moves[at * moves.len() / (count + 1)].clone()).collect())
}

/// A copy of a project in which some releases fail the tests.
struct Planted {
    /// `lockmend fix` in it.
    side: Side,
    culprits: Vec<Move>,
    counter: Server,
    _folder: TempDir,
}

impl Planted {
    fn new(lab: &Lab, subject: &Subject, culprits: &[Move]) -> Result<Self> {
        let (folder, counter) =
            (tempfile::tempdir_in(lab.scratch())?, Server::start(|_| Response::ok("")));
        let project = folder.path().join("project");
        let copied = Command::new("cp").arg("-a").arg(&subject.folder).arg(&project).status()?;
        ensure!(copied.success(), "cannot copy {}", subject.folder.display());

        // Linters pass over a hidden folder.
        fs_err::create_dir(project.join(".bench"))?;
        let start = format!(
            "require('http').get('{}', {{ agent: false }}, (it) => it.resume());",
            counter.url()
        );
        fs_err::write(project.join(".bench/start.cjs"), start)?;
        fs_err::write(
            project.join(".bench/end.cjs"),
            format!("const culprits = {};\n{END}", json!(culprits)),
        )?;
        let mut manifest = read(&project.join("package.json"))?;
        let test =
            manifest["scripts"]["test"].as_str().ok_or_else(|| left_out("it has no tests"))?;
        manifest["scripts"]["test"] =
            format!("node .bench/start.cjs && {test} && node .bench/end.cjs").into();
        fs_err::write(project.join("package.json"), format!("{manifest:#}\n"))?;

        let address = counter.url().replace("http://", "");
        let steps = vec![subject.lockmend(lab, &["fix", "--allow-host", &address])];
        let name = match culprits.len() {
            1 => "1 culprit".to_owned(),
            count => format!("{count} culprits"),
        };
        Ok(Self {
            side: Side { name, project, steps },
            culprits: culprits.to_vec(),
            counter,
            _folder: folder,
        })
    }

    /// One with no culprit, and the report of a run that shows it and warms the caches.
    fn clean(lab: &Lab, subject: &Subject) -> Result<(Self, Value)> {
        let clean = Self::new(lab, subject, &[])?;
        let report = clean.side.run(lab.scratch())?.report;
        if report["attempts"] != 1 || report["delivered"] != true {
            return Err(left_out("its own fixes do not pass at the first attempt"));
        }
        Ok((clean, report))
    }

    /// How often its tests have started.
    fn test_runs(&self) -> f64 {
        u32::try_from(self.counter.requests().len()).map_or(f64::INFINITY, f64::from)
    }

    /// A run that gave up early, or took a culprit, must not count as fast.
    fn check(&self, run: &Sample) -> Result<()> {
        let moves = run.report["moves"].as_array().context("lockmend reported no moves")?;
        let is_taken =
            |(name, to): &Move| moves.iter().any(|it| it["package"] == *name && it["to"] == *to);
        ensure!(run.report["delivered"] == true && !moves.is_empty(), "no fix was delivered");
        ensure!(!self.culprits.iter().any(is_taken), "one of {:?} was delivered", self.culprits);
        Ok(())
    }
}

fn read(file: &Path) -> Result<Value> {
    Ok(serde_json::from_str(&fs_err::read_to_string(file)?)?)
}
