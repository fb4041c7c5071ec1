//! Redaction that keeps JSON valid.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use vocab::redact;

/// Returns `value` as redacted JSON, with the value that those bytes read back as.
///
/// Callers go on with that second value, as a resumed run would. It also shows, before anything is
/// stored, that the bytes can be read at all.
pub(crate) fn round_trip<T: Serialize + DeserializeOwned>(
    value: &T,
) -> serde_json::Result<(Vec<u8>, T)> {
    let bytes = serde_json::to_vec(&masked(serde_json::to_value(value)?))?;
    let stored = serde_json::from_slice(&bytes)?;
    Ok((bytes, stored))
}

/// Masks within strings, not within their encoding, where a match could swallow a quote or a comma.
fn masked(value: Value) -> Value {
    match value {
        Value::String(text) => redact(&text).into(),
        Value::Array(items) => items.into_iter().map(masked).collect(),
        Value::Object(members) => members
            .into_iter()
            .map(|(name, value)| {
                let name = redact(&name).into_owned();
                let value = match value {
                    Value::String(text) => masked_setting(&name, &text).into(),
                    other => masked(other),
                };
                (name, value)
            })
            .collect(),
        scalar => scalar,
    }
}

/// Some values are credentials only by the name that they stand under, such as `_authToken`.
fn masked_setting(name: &str, text: &str) -> String {
    let label = format!("{name}: ");
    redact(&format!("{label}{text}"))
        .strip_prefix(&label)
        .map_or_else(|| redact(text).into_owned(), str::to_owned)
}
