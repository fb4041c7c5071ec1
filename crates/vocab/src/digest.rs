//! Content digests.

use std::fmt;
use std::str::FromStr;

use crate::InvalidValue;

/// A BLAKE3 hash, written as `blake3:` and 64 lowercase hex digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 32]);

impl Digest {
    const PREFIX: &str = "blake3:";

    /// The written form, as a JSON schema pattern.
    pub const PATTERN: &str = "^blake3:[0-9a-f]{64}$";

    /// Hashes `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }

    /// Wraps a hash that was computed elsewhere.
    pub const fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    /// The hash itself.
    pub const fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }

    /// The hex digits without the prefix, which make a portable file name.
    pub fn to_hex(self) -> String {
        blake3::Hash::from(self.0).to_hex().to_string()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", Self::PREFIX, self.to_hex())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Digest {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        text.strip_prefix(Self::PREFIX)
            .filter(|hex| !hex.bytes().any(|digit| digit.is_ascii_uppercase()))
            .and_then(|hex| blake3::Hash::from_hex(hex).ok())
            .map(|hash| Self(hash.into()))
            .ok_or_else(|| {
                InvalidValue::new("Digest", text, "expected `blake3:` and 64 lowercase hex digits")
            })
    }
}

crate::serde_as_text!(Digest, { "type": "string", "pattern": Digest::PATTERN });

/// Declares a [`Digest`] of one kind of thing, kept as text so that `as_str` can lend it.
#[macro_export]
macro_rules! digest_text {
    ($(#[$attribute:meta])* $name:ident) => {
        $crate::identifier!(
            $(#[$attribute])* $name,
            |text| match text.parse::<$crate::Digest>() {
                Ok(_) => Ok(()),
                Err(_) => Err("expected `blake3:` and 64 lowercase hex digits"),
            },
            { "type": "string", "pattern": $crate::Digest::PATTERN }
        );

        impl From<$crate::Digest> for $name {
            fn from(digest: $crate::Digest) -> Self {
                Self(digest.to_string().into())
            }
        }
    };
}
