//! The fields of a remediation case.

use crate::identifier::{keyword, patterned};

patterned!(
    /// Names one case. A ULID, in its canonical upper case so that each id has one spelling.
    CaseId,
    "^[0-7][0-9A-HJKMNP-TV-Z]{25}$",
    "expected a ULID: 26 upper-case Crockford base-32 digits"
);

patterned!(
    /// A name under the configured fixtures root, never a path.
    RepoFixture,
    "^[a-z][a-z0-9_-]{0,127}$",
    "expected a name, not a path: `[a-z][a-z0-9_-]*`, at most 128 characters"
);

patterned!(
    /// A vulnerability's CVE id.
    CveId,
    "^CVE-[0-9]{4}-[0-9]{4,}$",
    "expected `CVE-YYYY-NNNN`, with four or more final digits"
);

patterned!(
    /// Names a set of recorded model exchanges.
    CassetteId,
    "^[A-Za-z0-9_-]{1,128}$",
    "expected 1 to 128 of `[A-Za-z0-9_-]`"
);

keyword!(
    /// What to do with a case.
    ExecutionMode {
        /// Plan, then pause for approval.
        DryRun = "dry_run",
        /// Start a new workflow and run it.
        Apply = "apply",
        /// Verify and continue the case's latest workflow.
        Replay = "replay",
    }
);
