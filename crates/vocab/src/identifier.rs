//! The pattern that every validated string follows.

use crate::{plain_line, redact};

/// A string that its type refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("invalid {type_name} `{value}`: {rule}")]
pub struct InvalidValue {
    type_name: &'static str,
    value: String,
    rule: &'static str,
}

impl InvalidValue {
    const SHOWN_CHARS: usize = 160;

    /// Records that `value` is no `type_name` because of `rule`. Credentials in it are masked.
    pub fn new(type_name: &'static str, value: &str, rule: &'static str) -> Self {
        let shown: String = redact(value).chars().take(Self::SHOWN_CHARS).collect();
        Self { type_name, value: plain_line(&shown), rule }
    }
}

/// Declares a string type that only a check can build.
///
/// The check is a `fn(&str) -> Result<(), &'static str>` whose error states the broken rule.
/// A third argument gives the type's JSON schema, where that says more than "a string".
/// A fourth is passed on to [`serde_as_text`].
#[macro_export]
macro_rules! identifier {
    ($(#[$attribute:meta])* $name:ident, $check:expr $(, $schema:tt $(, $read:path)?)?) => {
        $(#[$attribute])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(::std::sync::Arc<str>);

        impl $name {
            /// The value as text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl ::std::str::FromStr for $name {
            type Err = $crate::InvalidValue;

            fn from_str(text: &str) -> ::std::result::Result<Self, Self::Err> {
                let check: fn(&str) -> ::std::result::Result<(), &'static str> = $check;
                check(text).map_err(|rule| $crate::InvalidValue::new(stringify!($name), text, rule))?;
                Ok(Self(text.into()))
            }
        }

        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.pad(&self.0)
            }
        }

        impl ::std::borrow::Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        $crate::serde_as_text!($name $(, $schema $(, $read)?)?);
    };
}

/// Serialises a type through its `Display` and `FromStr`, so JSON is checked like any other input.
///
/// A third argument names a function that reads the text in place of `FromStr`.
#[macro_export]
macro_rules! serde_as_text {
    ($name:ident) => {
        $crate::serde_as_text!($name, { "type": "string" });
    };
    ($name:ident, $schema:tt) => {
        $crate::serde_as_text!($name, $schema, ::std::str::FromStr::from_str);
    };
    ($name:ident, $schema:tt, $read:path) => {
        const _: () = {
            use ::std::result::Result;
            use $crate::macro_support::{schemars, serde};

            impl serde::Serialize for $name {
                fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                    to.collect_str(self)
                }
            }

            impl<'de> serde::Deserialize<'de> for $name {
                fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                    $read(&<String as serde::Deserialize>::deserialize(from)?)
                        .map_err(serde::de::Error::custom)
                }
            }

            impl schemars::JsonSchema for $name {
                fn schema_name() -> ::std::borrow::Cow<'static, str> {
                    stringify!($name).into()
                }

                fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                    schemars::json_schema!($schema)
                }
            }
        };
    };
}

/// Declares an identifier whose one pattern is both its check and its JSON schema.
macro_rules! patterned {
    ($(#[$attribute:meta])* $name:ident, $pattern:literal, $rule:literal) => {
        $crate::identifier!(
            $(#[$attribute])* $name,
            |text| {
                static PATTERN: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
                    regex::Regex::new($pattern).expect("the pattern is a constant")
                });
                if PATTERN.is_match(text) { Ok(()) } else { Err($rule) }
            },
            { "type": "string", "pattern": $pattern }
        );
    };
}

/// Declares an enum that is written as one of a fixed set of words.
macro_rules! keyword {
    ($(#[$attribute:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$attribute])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $($(#[$doc])* $variant,)+
        }

        impl $name {
            /// The word that JSON holds.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::InvalidValue;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let rule = concat!("expected one of" $(, " `", $word, "`")+);
                match text {
                    $($word => Ok(Self::$variant),)+
                    _ => Err($crate::InvalidValue::new(stringify!($name), text, rule)),
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        $crate::serde_as_text!($name, { "type": "string", "enum": [$($word),+] });
    };
}

pub(crate) use {keyword, patterned};
