//! What a case should end in, and how a result differs from that.

use std::collections::BTreeSet;

use serde::Deserialize;
use sut_contract::VulnRemediationResult;

const STATES: [&str; 3] = ["completed", "awaiting_human_review", "failed_unrecoverable"];

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Fields")]
pub(crate) struct Expectation(Fields);

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    terminal_state: String,
    #[serde(default)]
    failure_modes: BTreeSet<String>,
    max_attempts: Option<u32>,
}

impl TryFrom<Fields> for Expectation {
    type Error = String;

    fn try_from(fields: Fields) -> Result<Self, String> {
        if !STATES.contains(&fields.terminal_state.as_str()) {
            return Err(format!("`terminal_state` must be one of {}", STATES.join(", ")));
        }
        // Without its reason, an expected failure would pass on any fault at all.
        if fields.failure_modes.is_empty() != (fields.terminal_state == "completed") {
            return Err(
                "list `failure_modes` exactly when `terminal_state` is not `completed`".into()
            );
        }
        Ok(Self(fields))
    }
}

impl Expectation {
    /// Each way in which `result` is not what was expected.
    pub(crate) fn differences(&self, result: &VulnRemediationResult) -> Vec<String> {
        let Fields { terminal_state, failure_modes, max_attempts } = &self.0;
        let mut differences = Vec::new();

        let state = result.terminal_state().as_str();
        let modes: BTreeSet<String> =
            result.failure_modes().iter().map(ToString::to_string).collect();
        if state != terminal_state || modes != *failure_modes {
            let (expected, got) =
                (describe(terminal_state, failure_modes), describe(state, &modes));
            differences.push(format!("expected {expected}, got {got}"));
        }
        let gates = result.gate_summary();
        if result.is_completed() && !gates.all_passed() {
            differences.push(format!(
                "completed, but the gates' last outcome is {}",
                gates.last_outcome()
            ));
        }
        if let Some(most) = max_attempts.filter(|&most| gates.attempt_count() > most) {
            differences
                .push(format!("took {} attempts, and the limit is {most}", gates.attempt_count()));
        }
        differences
    }
}

fn describe(state: &str, modes: &BTreeSet<String>) -> String {
    let modes: Vec<&str> = modes.iter().map(String::as_str).collect();
    if modes.is_empty() { state.to_owned() } else { format!("{state} ({})", modes.join(", ")) }
}
