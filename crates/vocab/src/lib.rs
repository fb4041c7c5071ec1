//! Validated identifiers, the contract's field types and the secret patterns.
//!
//! Every value here is valid by construction, through serde too. This crate does no I/O.

mod digest;
mod hint;
mod identifier;
mod secret;
mod text;

pub use digest::Digest;
pub use hint::Hint;
pub use identifier::InvalidValue;
pub use secret::{Secret, redact};
pub use text::plain_line;

#[doc(hidden)]
pub mod macro_support {
    pub use schemars;
    pub use serde;
}
