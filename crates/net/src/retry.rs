//! Whether to send a request again, and when.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

use crate::{ErrorKind, Request, Response};

const RETRIES: u32 = 3;

/// A server that asks for a longer pause than this has refused the request.
const LONGEST_PAUSE: Duration = Duration::from_mins(1);

/// The pause before the next try, or `None` if `outcome` stands.
pub(crate) fn pause(
    request: &Request,
    outcome: &Result<Response, ErrorKind>,
    retries: u32,
    backoff: Duration,
) -> Option<Duration> {
    if retries >= RETRIES {
        return None;
    }
    let backoff = backoff.saturating_mul(1 << retries);
    match outcome {
        Ok(response) => {
            let asked =
                response.header("retry-after").and_then(|text| retry_after(text, Timestamp::now()));
            let is_transient = match response.status {
                408 | 429 => true,
                // GitHub reports a secondary rate limit this way.
                403 => asked.is_some(),
                500 | 502..=504 | 529 => request.repeatable,
                _ => false,
            };
            let pause = asked.unwrap_or_default().max(backoff);
            (is_transient && pause <= LONGEST_PAUSE).then_some(pause)
        }
        Err(ErrorKind::Unreachable(_)) => Some(backoff),
        Err(ErrorKind::Interrupted(_)) => request.repeatable.then_some(backoff),
        // Silence is slow to notice, so it gets one more try.
        Err(ErrorKind::TimedOut) => (request.repeatable && retries == 0).then_some(backoff),
        Err(_) => None,
    }
}

/// `Retry-After` is a number of seconds or an HTTP date.
fn retry_after(text: &str, now: Timestamp) -> Option<Duration> {
    if let Ok(seconds) = text.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = DateTimeParser::new().parse_timestamp(text).ok()?;
    Some(now.duration_until(date).try_into().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = "2015-10-21T07:28:00Z".parse().unwrap();
        let check = |text, seconds: Option<u64>| {
            assert_eq!(retry_after(text, now), seconds.map(Duration::from_secs), "{text}");
        };
        check("7", Some(7));
        check("Wed, 21 Oct 2015 07:28:30 GMT", Some(30));
        check("Wed, 21 Oct 2015 07:00:00 GMT", Some(0));
        check("-1", None);
        check("soon", None);
    }
}
