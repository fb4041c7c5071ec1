//! An evidence ref holds no path of the machine and no secret.

use proptest::prelude::*;
use serde_json::json;
use vocab::EvidenceRef;

/// The error for `text`, which the parser and serde must both give.
#[track_caller]
fn refusal(text: &str) -> String {
    let error = text.parse::<EvidenceRef>().expect_err(text).to_string();
    let from_json = serde_json::from_value::<EvidenceRef>(json!({ "ref": text })).expect_err(text);
    assert_eq!(from_json.to_string(), error);
    error
}

#[test]
fn plain_names_are_accepted() {
    for text in ["patch.diff", "logs/test 1.log", "keyboard.md", "monkey", "tokens.json", "é/ü.md"]
    {
        let reference: EvidenceRef = text.parse().unwrap();
        assert_eq!(json!(reference), json!({ "ref": text }));
    }
}

#[test]
fn the_error_names_the_type_the_value_and_the_rule() {
    let absolute = [
        "/etc/passwd",
        r"C:\x",
        "c:/x",
        r"\\host\share",
        "foo /etc/passwd",
        "a=/b",
        "~/x",
        "file:///x",
    ];
    for (rule, samples) in [
        ("an absolute path", &absolute[..]),
        ("`..`", &["..", "a/../b", r"a\..\b"]),
        (
            "a word that names a secret",
            &["key", "id.KEY", "my-Secret.txt", "a/pat/b", "x_cred", "jwt"],
        ),
    ] {
        for text in samples {
            assert_eq!(refusal(text), format!("invalid EvidenceRef `{text}`: it holds {rule}"));
        }
    }
    for text in ["a\nb", "a\0", "a\u{7f}", "a\u{202e}b"] {
        assert!(refusal(text).ends_with("a control character"));
    }
    for text in ["", " ", &"a".repeat(1025)] {
        assert!(refusal(text).ends_with("1 to 1024 characters"));
    }
    assert!(refusal("GITHUB_TOKEN=x").contains("`GITHUB_TOKEN=[redacted]`"));
}

#[test]
fn json_holds_the_ref_and_nothing_else() {
    for other in [json!({}), json!("patch.diff"), json!({ "ref": "a", "size": 1 })] {
        assert!(serde_json::from_value::<EvidenceRef>(other).is_err());
    }
}

proptest! {
    #[test]
    fn a_named_secret_is_refused_and_masked(
        before in "(|[A-Z]{1,6}_|/tmp/|\\.\\./|\t)",
        word in "(?i-u:key|token|secret|password|pat|jwt|cred)(|_ID)(=|: | )",
        value in "[0-9]{6}[a-z]{4}",
    ) {
        let error = refusal(&format!("{before}{word}{value}"));
        prop_assert!(!error.contains(&value), "{error}");
    }

    #[test]
    fn a_credential_is_refused_and_masked(before in "(|logs/|/)", credential in crate::secrets::SHAPED) {
        let error = refusal(&format!("{before}{credential}"));
        prop_assert!(error.ends_with("shaped like a credential"), "{error}");
        prop_assert!(!error.contains(&credential[credential.len() - 12..]), "{error}");
    }

    #[test]
    fn an_accepted_ref_stays_in_the_run_folder(text in "[aC./\\\\: ]{1,6}") {
        if text.parse::<EvidenceRef>().is_ok() {
            prop_assert!(!text.starts_with(['/', '\\']) && !text.starts_with("C:"));
            prop_assert!(text.split(['/', '\\']).all(|part| part != ".."));
        }
    }
}
