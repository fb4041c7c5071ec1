//! Parsers for the values of flags.

use std::ffi::OsStr;
use std::str::FromStr as _;
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Arg, Command};
use jiff::{Span, SpanRelativeTo};
use remediation::{Allowance, Permission};
use url::Url;

/// Parses what follows `--allow`, and lists the choices in help and completions.
#[derive(Clone)]
pub(super) struct Allowances;

impl TypedValueParser for Allowances {
    type Value = Allowance;

    fn parse_ref(
        &self,
        command: &Command,
        arg: Option<&Arg>,
        value: &OsStr,
    ) -> Result<Allowance, clap::Error> {
        if !value.as_encoded_bytes().starts_with(b"major=") {
            PossibleValuesParser::new(allowances()).parse_ref(command, arg, value)?;
        }
        Allowance::from_str.parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(allowances().map(PossibleValue::new)))
    }
}

fn allowances() -> impl Iterator<Item = &'static str> {
    Permission::ALL.iter().map(|it| it.as_str()).chain(["major=PACKAGE"])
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

pub(super) fn sha256(text: &str) -> Result<String, &'static str> {
    let is_digest = text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_digest.then(|| text.to_lowercase()).ok_or("expected 64 hex digits")
}
