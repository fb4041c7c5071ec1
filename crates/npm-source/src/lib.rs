//! What JavaScript source takes from packages, and which of its functions changed.
//!
//! It does no I/O and runs nothing. The parser recurses, so call it on a thread with a deep stack.

mod functions;
mod imports;
mod syntax;
mod uses;

pub use functions::{Functions, Mark, instrument};
pub use imports::{Imports, imports};
pub use syntax::{is_script, is_source};
pub use uses::{Loader, Use, package_of, uses};
