//! Records that report no vulnerability.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What an informational record says of a release. Such a record fails nothing.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Informational {
    /// Safe code that calls it can cause undefined behaviour.
    Unsound,
    /// Nobody maintains it.
    Unmaintained,
    /// Anything else.
    Notice,
}
