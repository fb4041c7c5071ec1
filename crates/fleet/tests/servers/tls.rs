//! Reaching Temporal with TLS and an API key. Its development server has neither, so a proxy adds them.

use std::io::{BufRead as _, BufReader};
use std::process::{Command, Stdio};

use testkit::Certificate;

use crate::worker::Worker;
use crate::world::{Ran, World};

const API_KEY: &str = "made-up-api-key";

#[test]
fn a_worker_and_a_client_need_the_api_key_and_check_the_certificate() {
    let (world, own, other) = (World::new(), Certificate::generate(), Certificate::generate());
    let mut front = Command::new("node")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/servers/tls_front.js"))
        .args([own.path(), own.key()])
        .args([API_KEY, world.temporal.address()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let port = BufReader::new(front.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let settings = |trusted: &Certificate, api_key: &str| {
        [
            ("TEMPORAL_ADDRESS", format!("127.0.0.1:{port}")),
            ("TEMPORAL_API_KEY", api_key.to_owned()),
            ("TEMPORAL_TLS_SERVER_CA_CERT_PATH", trusted.path().display().to_string()),
        ]
    };
    let submit = |settings| {
        Ran::from(world.command().envs(settings).args(["submit", "june", "list", "--wait"]))
    };
    let project = world.project("app", &["sound"]);
    world.list(project.path().to_str().unwrap());

    submit(settings(&other, API_KEY)).refuses("Certificate");
    assert!(
        !submit(settings(&own, "wrong-api-key")).refuses("bad API key").stderr.contains("wrong-")
    );
    let _worker = Worker::start_with(&world, "worker", |it| it.envs(settings(&own, API_KEY)));
    assert!(submit(settings(&own, API_KEY)).exits(0).stdout.ends_with("1 nothing to fix.\n"));
    front.wait().unwrap();
}
