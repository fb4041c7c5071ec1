//! What each value accepts and refuses.

mod evidence;
mod identifiers;
mod secrets;
