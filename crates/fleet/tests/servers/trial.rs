//! Three workers fix generated repositories while they are killed and frozen, and PostgreSQL crashes.
//!
//! `cargo xtask fleet` runs this with many more repositories.

#![expect(clippy::print_stdout, reason = "the trial reports what it did and measured")]

use std::env;

use plugin_npm::{Builder, Delivery, FixRequest, Fixed};
use rustix::process::Signal;
use serde_json::Value;
use testkit::TempProject;

use crate::worker::Worker;
use crate::world::{LEAVES, World, eventually, read};

/// One worker is killed for this many repositories.
const REPOSITORIES_PER_KILL: usize = 5;

#[test]
fn every_run_ends_once_with_the_local_patch_whatever_fails() {
    let count = env::var("LOCKMEND_TRIAL_REPOSITORIES").map_or(4, |it| it.parse().unwrap());
    let mut world = World::new();
    let projects: Vec<_> = (0..count).map(|number| generate(&world, number)).collect();
    let origins: Vec<_> = projects.iter().enumerate().map(origin).collect();
    world.list(&origins.join("\n"));

    let mut workers = [0, 1, 2].map(|number| Worker::start(&world, &format!("worker{number}")));
    world.run("submit trial list --heartbeat-timeout 8s").exits(0);

    // Each fault leaves a run unfinished, so the next one always has a run to interrupt.
    let kills = count.div_ceil(REPOSITORIES_PER_KILL);
    for kill in 0..kills {
        let due = kill * count / (kills + 1);
        eventually("the next kill is due", || (completed(&world) >= due).then_some(()));
        let (victim, _, rows) = freeze_one(&world, &workers, (kill + 1) % 3);
        workers[victim].kill();
        workers[victim] = Worker::start(&world, &format!("worker{victim}"));
        println!("killed worker {victim} after row {rows}");
        if kill == kills / 2 {
            let (writer, _, rows) = freeze_one(&world, &workers, 1);
            world.postgres.restart();
            workers[writer].signal(Signal::CONT);
            println!("crashed PostgreSQL while worker {writer} was after row {rows}");
        }
    }
    let (frozen, job, rows) = freeze_one(&world, &workers, 1);
    eventually("another worker completes", || (rows_of(&world, &job) == Some(3)).then_some(()));
    workers[frozen].signal(Signal::CONT);
    eventually("it gives up", || (workers[frozen].job().as_ref() != Some(&job)).then_some(()));
    assert!(!workers[frozen].log().contains(&format!("finished job=\"{job}\"")));
    println!("froze worker {frozen} after row {rows}, and thawed it once its run was complete");

    let expected: Vec<_> = projects.iter().map(|project| local_patch(&world, project)).collect();
    let again = world.run("submit trial list --wait").exits(0).stderr;
    assert!(again.contains(" 0 started"), "{again}");
    let workflows = eventually("Temporal lists every workflow as closed", || {
        let listed = world.ask_temporal(&["workflow", "list"]).as_array().unwrap().clone();
        listed
            .iter()
            .all(|it| it["status"] == "WORKFLOW_EXECUTION_STATUS_COMPLETED")
            .then_some(listed)
    });
    assert_eq!(workflows.len(), count);
    let chains = world.postgres.query(
        "SELECT (SELECT string_agg(next_state, ' ' ORDER BY sequence) FROM checkpoints \
         WHERE run = id) FROM runs",
    );
    assert_eq!(
        chains.lines().collect::<Vec<_>>(),
        vec!["plan_ready patch_applied completed"; count]
    );

    // A status verifies every chain that it reports on.
    let status = world.run("status trial --save saved --format json").exits(0).repositories();
    for (origin, expected) in origins.iter().zip(expected) {
        let line = status.iter().find(|line| line["repository"] == **origin).unwrap();
        assert_eq!(read(world.saved(&line["run"], "patch.diff")), expected, "{origin}");
    }
    print_costs(&world, &workflows);
    println!("trial: all {count} runs ended once, verify, and have the local patch");
}

/// Neighbouring repositories have different flaws.
fn generate(world: &World, number: usize) -> TempProject {
    let flaws = number % ((1 << LEAVES) - 1) + 1;
    let leaves =
        (0..LEAVES).filter(|leaf| flaws >> leaf & 1 == 1).map(|leaf| format!("leaf{leaf}"));
    world.project(&format!("service{number}"), &leaves.collect::<Vec<_>>())
}

/// Every other repository is cloned.
fn origin((number, project): (usize, &TempProject)) -> String {
    let scheme = if number.is_multiple_of(2) { "file://" } else { "" };
    format!("{scheme}{}", project.path().display())
}

/// Freezes a worker whose run is unfinished with at least `least` rows, and says which it was.
fn freeze_one(world: &World, workers: &[Worker], least: usize) -> (usize, String, usize) {
    let midway = |worker: &Worker| {
        let job = worker.job()?;
        let rows = rows_of(world, &job).filter(|rows| (least..3).contains(rows))?;
        Some((job, rows))
    };
    eventually("a worker is in the middle of a run", || {
        workers.iter().enumerate().find_map(|(number, worker)| {
            midway(worker)?;
            worker.signal(Signal::STOP);
            let caught = midway(worker);
            if caught.is_none() {
                worker.signal(Signal::CONT);
            }
            caught.map(|(job, rows)| (number, job, rows))
        })
    })
}

fn rows_of(world: &World, job: &str) -> Option<usize> {
    let sql = format!(
        "SELECT (SELECT count(*) FROM checkpoints WHERE run = id) FROM runs \
         WHERE body::json ->> 'case' = $job${job}$job$"
    );
    world.postgres.query(&sql).parse().ok()
}

fn completed(world: &World) -> usize {
    let sql = "SELECT count(*) FROM checkpoints WHERE next_state = 'completed'";
    world.postgres.query(sql).parse().unwrap()
}

/// What one machine makes of the project, on SQLite and with no fault.
#[tokio::main]
async fn local_patch(world: &World, project: &TempProject) -> String {
    let mut request = FixRequest::new(project.path());
    request.delivery = Delivery::RunFolder;
    let mender = Builder::new(world.config("local")).build_mender().unwrap();
    let Fixed::Run(run) = mender.fix(&request).await.unwrap() else { panic!("it has no finding") };
    read(run.folder.join("patch.diff"))
}

fn print_costs(world: &World, workflows: &[Value]) {
    println!("mean cost of a run:");
    for (table, bytes) in [
        ("runs", "octet_length(runs::text)"),
        ("checkpoints", "octet_length(checkpoints::text)"),
        ("blobs", "octet_length(content)"),
        ("memos", "octet_length(name || seal) + octet_length(value)"),
    ] {
        let runs = workflows.len();
        let cost = world.postgres.query(&format!(
            "SELECT format('%s rows, %s bytes, %s on disk', round(count(*) / {runs}.0, 1), \
             sum({bytes}) / {runs}, pg_total_relation_size('{table}') / {runs}) FROM {table}"
        ));
        println!("  {table}: {cost}");
    }
    let mean = |field: &str| {
        let values = workflows.iter().map(|it| it[field].as_str().unwrap().parse::<u32>().unwrap());
        f64::from(values.sum::<u32>()) / f64::from(u32::try_from(workflows.len()).unwrap())
    };
    println!(
        "  Temporal: {:.1} history events, {:.0} bytes, {:.1} state transitions",
        mean("historyLength"),
        mean("historySizeBytes"),
        mean("stateTransitionCount")
    );
}
