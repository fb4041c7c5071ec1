//! Errors that say what to do next.

/// An error that can name its remedy. Hosts print the hint after the message.
pub trait Hint: std::error::Error {
    /// The next step for a person, as one sentence.
    fn hint(&self) -> Option<String>;
}
