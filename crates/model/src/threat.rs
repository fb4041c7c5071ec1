//! What others have measured of a flaw.

use serde::{Deserialize, Serialize};

/// A CVSS rating.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cvss {
    tenths: u8,
    vector: String,
}

impl Cvss {
    /// The rating of `vector`, whose score from 0 to 10 is `score`.
    pub fn new(vector: impl Into<String>, score: f64) -> Self {
        let tenths = (0..100).find(|&it| f64::from(it) + 0.5 > score * 10.0).unwrap_or(100);
        Self { tenths, vector: vector.into() }
    }

    /// From 0 to 10, with one decimal.
    pub fn score(&self) -> f64 {
        f64::from(self.tenths) / 10.0
    }

    /// Such as `CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H`.
    pub fn vector(&self) -> &str {
        &self.vector
    }
}

/// What EPSS and CISA say of a flaw.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Threat {
    /// The estimated chance of its exploitation within 30 days, if EPSS rates it.
    pub epss: Option<f64>,
    /// Whether CISA lists it as exploited. `None` without that list.
    pub is_exploited: Option<bool>,
}
