//! What a snapshot keeps of configuration files.

use npm_tools::scrub;

#[track_caller]
fn check(path: &str, text: &str, expected: &str) {
    let scrubbed = scrub(path, text.as_bytes());
    assert_eq!(String::from_utf8_lossy(&scrubbed), expected);
    assert_eq!(scrub(path, &scrubbed), scrubbed);
}

#[test]
fn flat_files_lose_only_their_credentials() {
    let npmrc = "a=b\r\n//h/:_authToken=s\r\n; _auth = s\r\n//h:1/:_password=\"s\"\r\nkeyfile=k";
    check("packages/a/.npmrc", npmrc, "a=b\r\nkeyfile=k");
    check(".npmrc", "\u{feff}_auth=s\nregistry=https://u:s@h/", "registry=https://h/");
    check(".yarnrc", "\"//h/:_authToken\" \"s\"\na true\n", "a true\n");
}

#[test]
fn structured_files_stay_valid() {
    let flow = "npmScopes: {a: {npmAuthToken: s}}\n";
    check(".yarnrc.yml", flow, "npmScopes:\n  a:\n    npmAuthToken: ''\n");
    check(".yarnrc.yml", "npmAuthIdent: >-\n  u:s\n", "npmAuthIdent: ''\n");
    check(".yarnrc.yml", "npmAuthToken: ${T:-s}\n", "npmAuthToken: ''\n");
    check(".yarnrc.yml", "# npmAuthToken: s\na:  b\n", "a:  b\n");
    check(".yarnrc.yml", "a: [\nnpmAuthToken: s\n", "a: [\n");
    let bunfig = "[install]\nregistry = { url = \"h\", token = \"s\" }\n";
    check("bunfig.toml", bunfig, "[install.registry]\nurl = \"h\"\n");
}

#[test]
fn files_without_credentials_keep_every_byte() {
    for (path, text) in [
        (".npmrc", "\u{feff}fund=false\r\n"),
        (".yarnrc.yml", "# why\nnpmAuthToken:   \"${TOKEN}\"\n"),
        ("bunfig.toml", "[install]\nregistry = { token = \"$TOKEN\" }"),
        ("notes.npmrc", "_authToken=s"),
    ] {
        check(path, text, text);
    }
}
