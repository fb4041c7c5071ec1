//! The identifiers of a run and of the things that happen in it.

use std::fmt;
use std::str::FromStr;

use ulid::Ulid;

use crate::{InvalidValue, redact};

/// Names one run. It is a ULID, so ids sort by when their runs began.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RunId(Ulid);

impl RunId {
    /// When the run began, in milliseconds since the Unix epoch.
    pub const fn timestamp_ms(self) -> u64 {
        self.0.timestamp_ms()
    }
}

impl From<Ulid> for RunId {
    fn from(ulid: Ulid) -> Self {
        Self(ulid)
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.to_string())
    }
}

impl FromStr for RunId {
    type Err = InvalidValue;

    /// Takes the canonical spelling alone, so that one id is never two folder names.
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        Ulid::from_string(text)
            .ok()
            .filter(|ulid| ulid.to_string() == text)
            .map(Self)
            .ok_or_else(|| InvalidValue::new("RunId", text, "expected a ULID in upper case"))
    }
}

crate::serde_as_text!(RunId);

crate::identifier!(
    /// An open id in snake case: a reason, an outcome, a permission or a task class.
    ReasonId,
    |text| {
        let well_formed = text.len() <= 64
            && text.starts_with(|c: char| c.is_ascii_lowercase())
            && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        if !well_formed {
            Err("expected `[a-z][a-z0-9_]*`, at most 64 characters")
        } else if redact(text) != text {
            Err("it is shaped like a credential")
        } else {
            Ok(())
        }
    }
);

impl ReasonId {
    /// An id that is written in the source.
    ///
    /// # Panics
    ///
    /// If `id` is not a valid id.
    #[track_caller]
    pub fn literal(id: &'static str) -> Self {
        id.parse().expect("ids in the source are valid")
    }
}

#[cfg(test)]
mod tests {
    use super::{ReasonId, RunId};

    #[test]
    fn a_run_id_has_one_spelling() {
        let id = "01ARZ3NDEKTSV4RRFFQ69G5FAV";
        assert_eq!(id.parse::<RunId>().unwrap().to_string(), id);
        for other in [&id.to_lowercase(), "81ARZ3NDEKTSV4RRFFQ69G5FAV", "01ARZ", "../runs", ""] {
            assert!(other.parse::<RunId>().is_err(), "{other}");
        }
    }

    #[test]
    fn a_reason_is_short_snake_case_and_no_credential() {
        assert!("trust_outcome_failed2".parse::<ReasonId>().is_ok());
        let credential = format!("npm_{}", "a".repeat(36));
        for other in ["", "_a", "1a", "Ab", "a-b", "a.b", &"a".repeat(65), &credential] {
            assert!(other.parse::<ReasonId>().is_err(), "{other}");
        }
    }
}
