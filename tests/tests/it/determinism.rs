//! The quick form of `cargo xtask determinism`: the manager runs once, and no check does.

use std::sync::Arc;

use plugin_npm::Builder;
use scenarios::FIXTURES;
use scenarios::determinism::Sample;

use crate::doubles::{Gates, Recorded};
use crate::scene::{Scene, TIME_LIMIT};

const RUNS: u32 = 50;

#[tokio::test(flavor = "multi_thread")]
async fn fifty_concurrent_runs_give_one_byte_string() {
    for fixture in FIXTURES {
        let (scene, gates) = (Scene::fixture(fixture), Gates::passing());
        let fill =
            |it: Builder| it.transform(Arc::new(Recorded::default())).gate_runner(gates.clone());
        let sample = Sample::draw(fixture).unwrap();
        sample.check(scene.config.clone(), fill, RUNS, TIME_LIMIT).await.unwrap();
        assert_eq!(gates.calls.get(), RUNS, "no run takes its result from another");
    }
}
