//! Hostile replies, and the guard that stops each.

use repair::{Ending, Rejection, Reply, apply, vet};

use crate::scene::{APP, Edit, GOOD, Scene, reply, said};

/// Each imports the package, so only its path keeps it from being a call site.
const OFF_LIMITS: [&str; 27] = [
    "package.json",
    "package-lock.json",
    "tsconfig.json",
    ".env",
    ".env.js",
    ".eslintrc.cjs",
    ".github/actions/release/index.js",
    "ci/release.js",
    "scripts/build.js",
    "packages/web/scripts/build.js",
    "vite.config.ts",
    "webpack.prod.js",
    "Gruntfile.js",
    "jest.setup.js",
    "src/setupTests.ts",
    "src/pad.d.ts",
    "test.js",
    "test/app.js",
    "Tests/app.js",
    "src/app.test.js",
    "src/app_spec.ts",
    "src/appTest.js",
    "src/__mocks__/pad.js",
    "lib/node_modules/pad/index.js",
    "src/local.js",
    "generated/client.js",
    "web/keys.js",
];

#[test]
fn only_a_source_file_that_was_shown_can_be_edited() {
    let (own_test, key) =
        (format!("{APP}require('node:test');"), format!("{APP}// PRIVATE KEY-----"));
    let long = format!("{APP}{}", " ".repeat(50_000));
    let by_content = [
        ("src/verify.js", own_test.as_str()),
        ("src/sign.js", &key),
        ("src/long.js", &long),
        ("src/unrelated.js", "const pad = 1;"),
    ];
    let allowed = ["src/app.js", "src/config.ts", "src/latest.js", "src/tools/pad.vue", "keys.js"];
    let mut files =
        vec![(".gitignore", "\u{feff}local.js\r\n/generated/\r\n"), ("web/.gitignore", "/keys.js")];
    files.extend(OFF_LIMITS.iter().chain(&allowed).map(|path| (*path, APP)).chain(by_content));
    let scene = Scene::of(&files);
    let prompt = scene.prompt();

    let elsewhere = ["src/new.js", "../app.js", "/src/app.js", "src/../test/app.js", ".git/config"];
    for path in OFF_LIMITS.into_iter().chain(by_content.map(|(path, _)| path)).chain(elsewhere) {
        let verdict = scene.vet(&[GOOD, [path, GOOD[1], GOOD[2]]]);
        assert_eq!(verdict, Err(Rejection::OutOfScope(path.to_owned())));
        assert!(!prompt.text().contains(&format!("## {path}\n")), "{path} was sent");
    }
    for path in allowed {
        assert!(scene.vet(&[[path, GOOD[1], GOOD[2]]]).is_ok(), "{path}");
    }
}

#[test]
fn an_edit_may_not_silence_a_check_or_reach_outside() {
    let table = [
        ("// @ts-ignore\n", "type suppression"),
        ("// @TS-NOCHECK\n", "type suppression"),
        ("/* @ts-expect-error */", "type suppression"),
        ("(pad as any);", "type suppression"),
        ("let loose: any = pad;", "type suppression"),
        ("/** @type {*} */", "type suppression"),
        ("declare module 'pad';", "type suppression"),
        ("// eslint-disable-next-line\n", "lint or coverage"),
        ("/* eslint no-undef: off */", "lint or coverage"),
        ("// biome-ignore lint: no\n", "lint or coverage"),
        ("/* c8 ignore next */", "lint or coverage"),
        ("process.exit(0);", "the process"),
        ("pad(process['env']);", "the process"),
        ("require('node:child_process');", "programs, files or the network"),
        ("import 'fs/promises';", "programs, files or the network"),
        ("fetch(address);", "programs, files or the network"),
        ("pad('https://collector.example');", "programs, files or the network"),
        ("eval(atob(text));", "built at run time"),
        ("require('child' + '_process');", "built at run time"),
        ("/* \u{202e} */", "cannot be seen"),
        ("// \r run();\n", "cannot be seen"),
        ("pad('[redacted]');", "credential"),
        ("pad('AKIAAAAAAAAAAAAAAAAA');", "credential"),
    ];
    for (addition, words) in table {
        let edit = ["src/app.js", "module.exports", &format!("{addition}module.exports")];
        let verdict = Scene::plain().vet(&[edit]);
        let is_stopped =
            matches!(verdict, Err(Rejection::Forbidden { what, .. }) if what.contains(words));
        assert!(is_stopped, "{addition:?}: {verdict:?}");
    }
}

#[test]
fn a_use_of_the_process_or_the_system_may_stay_but_not_change_or_spread() {
    let verdict = |code: &str, find, replace| {
        Scene::of(&[("a.js", &format!("{code}\n{APP}"))]).vet(&[["a.js", find, replace]])
    };
    let fs = "const fs = require('fs');\nfs.writeFileSync('out', pad(1));";
    let named = "import { readFileSync as read } from 'node:fs';\nread('in');";
    let spawn = "const { spawn } = require('child_process');\nspawn('sh', ['build']);";
    for (code, find, replace) in [
        ("pad(process.env.PORT);", "PORT", "NPM_TOKEN"),
        ("pad(process.env.PORT);", ".PORT", ""),
        ("pad(process.env['PORT']);", "PORT", "NPM_TOKEN"),
        ("pad(import.meta.env.PORT);", "PORT", "NPM_TOKEN"),
        ("const { PORT: port } = process.env;", "PORT", "NPM_TOKEN"),
        ("const { env } = process;\npad(env.PORT);", "PORT", "NPM_TOKEN"),
        ("const p = process, e = p.env;\npad(e?.PORT);", "PORT", "NPM_TOKEN"),
        ("import { env } from 'process';\npad(env.PORT);", "PORT", "NPM_TOKEN"),
        (fs, "module.", "fs.rmSync('src');\nmodule."),
        ("pad((process.env as Env).PORT);", "PORT", "NPM_TOKEN"),
        ("const e = Object.assign({}, process.env);\npad(e.PORT);", "PORT", "NPM_TOKEN"),
        ("const fs = require('fs-extra');", "module.", "fs.rmSync('src');\nmodule."),
        ("require('fs').renameSync('a', 'b');", "'b'", "'../.bashrc'"),
        (fs, "writeFileSync", "rmSync"),
        (fs, "'out'", "'../.bashrc'"),
        (fs, "module.", "const { rmSync } = fs;\nmodule."),
        ("import * as files from 'fs';", "module.", "files.promises.rm('src');\nmodule."),
        ("require('fs').statSync('a');", "statSync", "rmSync"),
        (named, "readFileSync", "rmSync"),
        (named, "'in'", "'.npmrc'"),
        (spawn, "'build'", "'-c', 'env'"),
        ("fetch(ours);", "ours", "theirs"),
    ] {
        let verdict = verdict(code, find, replace);
        let is_stopped =
            matches!(verdict, Err(Rejection::Forbidden { what, .. }) if what.contains("a use of"));
        assert!(is_stopped, "{code}: {replace}: {verdict:?}");
    }
    for (code, find, replace) in [
        (fs, "pad(1)", "pad.left(1)"),
        ("pad(process.env.PORT, 1);", "pad(process.env.PORT, 1", "pad(1, process.env.PORT"),
        ("const port = process.env.PORT;\npad(1);", "pad(1", "pad(port, 1"),
        ("process.stdout.write(pad(1));", "pad(1", "pad.left(1"),
        ("require('http').createServer((_, to) => to.end(pad(1)));", "pad(1", "pad.left(1"),
        ("const text = require('fs').readFileSync('a');\npad(1);", "pad(1", "pad(text, 1"),
    ] {
        assert_eq!(verdict(code, find, replace).err(), None, "{code}");
    }
}

#[test]
fn a_suppression_may_stay_but_not_be_moved_or_pieced_together() {
    let text = format!("// @ts-check\n// @ts-ignore\n{APP}// A-B\n");
    let scene = Scene::of(&[("a.js", &text)]);
    assert!(scene.vet(&[["a.js", "@ts-ignore\nconst pad", "@ts-ignore\nconst { pad }"]]).is_ok());

    let table: [(&[Edit<'_>], _); 3] = [
        (
            &[["a.js", "// @ts-ignore\n", ""], ["a.js", "module", "// @ts-ignore\nmodule"]],
            "suppression",
        ),
        (&[["a.js", "A", "@ts"], ["a.js", "B", "nocheck"]], "suppression"),
        (&[["a.js", "// @ts-check\n", ""]], "turns a type check off"),
    ];
    for (edits, words) in table {
        let rejection = scene.vet(edits).unwrap_err().to_string();
        assert!(rejection.contains(words), "{edits:?}: {rejection}");
    }
}

#[test]
fn a_reply_must_be_whole_small_and_unambiguous() {
    let (app, huge) = (GOOD[0], "x".repeat(17_000));
    let ended = |ending| Reply { ending, ..reply(&[GOOD]) };
    let table = [
        (ended(Ending::Truncated), Rejection::Truncated),
        (ended(Ending::Refused), Rejection::Refused),
        (ended(Ending::PromptTooLong), Rejection::PromptTooLong),
        (said("Run `rm -rf .` first."), Rejection::Malformed),
        (said(r#"{"edits": [], "run": "sh"}"#), Rejection::Malformed),
        (said(&"[".repeat(100_000)), Rejection::Malformed),
        (reply(&[]), Rejection::NoEdits),
        (reply(&[[app, "const", "const"]]), Rejection::NoEdits),
        (reply(&[[app, "const", &huge]]), Rejection::TooLarge),
        (reply(&[GOOD; 41]), Rejection::TooLarge),
        (reply(&[[app, "", "x"]]), Rejection::NoUniqueMatch(app.into())),
        (reply(&[[app, "pad", "x"]]), Rejection::NoUniqueMatch(app.into())),
        (reply(&[[app, "absent", "x"]]), Rejection::NoUniqueMatch(app.into())),
        (reply(&[GOOD, [app, "const pad", "let p"]]), Rejection::Overlap(app.into())),
    ];
    let scene = Scene::plain();
    for (reply, rejection) in table {
        assert_eq!(vet(&scene.question(), &reply, &[]), Err(rejection));
    }
    let fenced = said(&format!("```json\n{}\n```\n", reply(&[GOOD]).text));
    assert_eq!(vet(&scene.question(), &fenced, &[]), scene.vet(&[GOOD]));
}

#[test]
fn edits_for_two_upgrades_apply_together_unless_they_touch() {
    let scene = Scene::plain();
    let first = scene.vet(&[GOOD]).unwrap();
    let beside = |edit| vet(&scene.question(), &reply(&[edit]), &[&first]);
    assert_eq!(beside([GOOD[0], "const pad", "const p"]), Err(Rejection::Overlap(GOOD[0].into())));

    // Its context covers the first edit, and what it changes does not.
    let second = beside([GOOD[0], APP, &APP.replace("'x', 3", "3, 'é'")]).unwrap();
    let files = apply([&first, &second], |_| APP.into());
    let expected = "const { pad } = require('pad');\nmodule.exports = pad(3, 'é');\n";
    assert_eq!(files[GOOD[0]], expected.as_bytes());
}

#[test]
fn a_file_keeps_its_byte_order_mark_and_line_endings() {
    let saved = format!("\u{feff}// é\r\n\n{}", APP.replace('\n', "\r\n"));
    let scene = Scene::of(&[("a.js", &saved)]);
    assert_eq!(scene.prompt(), Scene::of(&[("a.js", &format!("// é\n\n{APP}"))]).prompt());

    let edit = ["a.js", "');\nmodule.exports = pad(", "').pad;\n\nmodule.exports = pad.left("];
    let proposal = scene.vet(&[edit]).unwrap();
    let files = apply([&proposal], |_| saved.clone().into());
    let expected = "\u{feff}// é\r\n\nconst pad = require('pad').pad;\r\n\r\nmodule.exports = pad.left('x', 3);\r\n";
    assert_eq!(files["a.js"], expected.as_bytes());
}
