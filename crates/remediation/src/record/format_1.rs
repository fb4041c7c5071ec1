//! What a run of format 1 stored. Later releases must read it, so these files are never rewritten.
//!
//! The run fixed one package, repaired another, failed to repair a third and paused on a fourth.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::gates::ProbeResult;
use crate::options::Options;

/// The golden runs of the command line show that npm's own fixes still read.
type Record = super::Record<Value>;

/// Reads a golden file. A field that was renamed or dropped may read as absent, so that is checked.
fn read<T: Serialize + DeserializeOwned>(name: &str) -> T {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../golden/npm-run-v1");
    let bytes = fs_err::read(folder.join(name)).unwrap();
    let value = serde_json::from_slice(&bytes)
        .unwrap_or_else(|error| panic!("{name}: {error}; a new field needs `#[serde(default)]`"));
    assert_kept(
        name,
        &serde_json::from_slice(&bytes).unwrap(),
        &serde_json::to_value(&value).unwrap(),
    );
    value
}

fn assert_kept(place: &str, stored: &Value, now: &Value) {
    match stored {
        Value::Object(fields) => {
            for (name, field) in fields {
                assert_kept(&format!("{place}/{name}"), field, &now[name]);
            }
        }
        Value::Array(items) => {
            for (at, item) in items.iter().enumerate() {
                assert_kept(&format!("{place}/{at}"), item, &now[at]);
            }
        }
        scalar => assert_eq!(scalar, now, "{place}"),
    }
}

#[test]
fn what_a_run_of_format_1_stored_still_reads() {
    let options: Options = read("options.json");
    assert_eq!(options.repair.unwrap().model().unwrap().model(), "small");

    let paused: Record = read("progress-paused.json");
    let repair = paused.past.repairs.report(&paused.results.passed.unwrap().edited).unwrap();
    assert_eq!((repair.edited, repair.unrepaired.len()), (vec!["src/ticket.js".into()], 2));
    assert_eq!((repair.requests, repair.tokens_in), (5, 5000));

    read::<Record>("progress-gate-failed.json");
    read::<model::AdvisorySet>("advisories.json");
    read::<ProbeResult>("probe.json");
    read::<repair::Exchange>("exchange.json");
    read::<repair::Example>("example.json");
    read::<crate::stored::Receipt>("receipt.json");
}
