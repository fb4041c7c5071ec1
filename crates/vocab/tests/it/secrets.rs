//! Redaction hides credentials and changes nothing else.

use proptest::prelude::*;
use vocab::{CveId, Secret, redact};

/// Made-up credentials, in each shape that their issuers use.
pub(crate) const SHAPED: &str = "eyJ[A-Za-z0-9]{17}\\.[A-Za-z0-9_-]{20}\\.[A-Za-z0-9_-]{20}\
    |A[KS]IA[A-Z0-9]{16}|(gh[pousr]|npm)_[A-Za-z0-9]{36}|github_pat_[A-Za-z0-9_]{82}\
    |sk-(ant|proj)-[A-Za-z0-9_-]{40}";

#[test]
fn a_value_is_masked_by_where_it_stands() {
    for template in [
        "//registry.example/:_authToken=VALUE\r\nnext=1",
        "_auth = \"VALUE\"",
        r#"{"log":"_authToken=\"VALUE\""}"#,
        "NPM_CONFIG__PASSWORD=VALUE",
        "npmAuthToken: 'VALUE'",
        r#"{"authorization": "Bearer VALUE"}"#,
        "Authorization: basic VALUE",
        "GET https://VALUE@registry.example/@scope/name",
        "postgres://VALUE@localhost/runs",
    ] {
        let expected = template.replace("VALUE", "[redacted]");
        for value in ["s3cret", "user:p@ss=="] {
            assert_eq!(redact(&template.replace("VALUE", value)), expected);
        }
        assert_eq!(redact(&expected), expected);
    }
}

#[test]
fn ordinary_text_is_left_alone() {
    for text in [
        "https://registry.example/@scope/name/-/name-1.0.0.tgz",
        r#"["_authToken=","next"]"#,
        "git+ssh://git@forge.example/a/b.git",
        "npm_config_registry npm_package_version jsonwebtoken@8.5.1",
        "sha512-v2kDEe57lecTulaDIuNTPy3Ry4gLGJ6Z1O3vE1krgXZNrsQ+LFTGHVxVjcXPs17LhbZVGedAJv8XZ1tvj5FvSg==",
    ] {
        assert_eq!(redact(text), text);
    }
}

#[test]
fn a_secret_never_prints_itself() {
    let secret = Secret::new("plain");
    assert_eq!(format!("{secret:?}"), "[redacted]");
    assert_eq!(secret.mask_in("a plain b plain"), "a [redacted] b [redacted]");
    assert_eq!(Secret::new("").mask_in("text"), "text");
}

proptest! {
    #[test]
    fn a_value_is_masked_by_its_shape(credential in SHAPED) {
        let text = format!("sent {credential}, twice: {credential}");
        prop_assert_eq!(redact(&text), "sent [redacted], twice: [redacted]");
        prop_assert!(credential.parse::<CveId>().unwrap_err().to_string().contains("`[redacted]`"));
    }

    #[test]
    fn redacted_json_is_still_json(text in "(_authToken=|https://|@|\"|\\\\|\n|é|[a-c:' ]){0,10}") {
        let json = serde_json::to_string(&[&text, &text])?;
        prop_assert_eq!(serde_json::from_str::<Vec<String>>(&redact(&json))?.len(), 2);
    }
}
