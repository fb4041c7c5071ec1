//! Parsers for the values of flags.

use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::{Span, SpanRelativeTo};
use remediation::Permission;
use url::Url;

pub fn permission() -> impl TypedValueParser<Value = Permission> {
    let words = Permission::ALL.iter().map(|permission| permission.as_str());
    PossibleValuesParser::new(words).try_map(|word| word.parse::<Permission>())
}

/// A bare number is refused, since one tool means days by it and the next minutes.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    let span = text.parse::<Span>();
    let length = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    length.and_then(Duration::try_from).map_err(|_| "expected 0, or a time such as 30m, 12h or 3d")
}

/// An address is stored with each run, so it must hold no credential.
pub fn address(text: &str) -> Result<Url, &'static str> {
    let is_usable = |url: &Url| {
        ["http", "https"].contains(&url.scheme())
            && url.username().is_empty()
            && url.password().is_none()
    };
    text.parse().ok().filter(is_usable).ok_or("expected an http or https address with no password")
}

pub(super) fn variable_name(text: &str) -> Result<String, &'static str> {
    if text.is_empty() || text.contains('=') {
        return Err("expected a name alone; its value comes from your environment");
    }
    Ok(text.to_owned())
}
