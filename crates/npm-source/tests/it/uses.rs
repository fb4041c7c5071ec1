//! What a file takes from the packages `a` and `@s/b`.

use npm_source::{Loader, uses};

/// Each use as `specifier:export`, with `()` if it is called.
fn taken(path: &str, text: &str) -> String {
    let packages = ["a", "@s/b"].map(String::from).into();
    let found = uses(path, text, Loader::Import, &packages);
    let words = found.iter().map(|it| match (it.export.join("."), it.is_called) {
        (export, false) if export.is_empty() => format!("{:?}:{}", it.loader, it.specifier),
        (export, is_called) => format!("{export}{}", if is_called { "()" } else { "" }),
    });
    words.collect::<Vec<_>>().join(" ")
}

#[test]
fn each_way_to_take_an_export_is_followed() {
    #[rustfmt::skip]
    let table = [
        ("x.js", "require('a/v4')(); require('ab'); require('./a')", "Require:a/v4 ()"),
        ("x.js", "function f() { return new (require(`@s/b`).C)() }", "Require:@s/b C C()"),
        ("x.js", "const a = require('a'); exports.f = () => a.b.c() + a['d']", "Require:a b d"),
        ("x.js", "const { b, c: d, e = 1 } = require('a'); d(b, e)", "Require:a b c c()"),
        ("x.js", "class C extends require('a') {}", "Require:a ()"),
        ("x.js", "var a = _interopRequireDefault(require('a')); (0, a.default)()", "Require:a Interop:a default default()"),
        ("x.js", "function a() { const data = require('a'); return data } a().b", "Require:a b"),
        ("x.js", "require.resolve('a/bin'); require('a/package.json').version", "Resolve:a/bin Resolve:a/package.json"),
        ("x.mjs", "import a, { b } from 'a'; a.c()", "Import:a b default default.c default.c()"),
        ("x.mjs", "import * as a from 'a'; export { c } from 'a'; a.b", "Import:a b c"),
        ("x.mjs", "import a from 'a'; export const { b } = a; const { c } = a", "Import:a default default.b"),
        ("x.mjs", "const { b } = await import('a'); b; import('a/c').then(f)", "Import:a b Import:a/c"),
        ("x.ts", "import { T, b } from 'a'; import { U } from '@s/b'; let t: T & U = b!()", "Import:a b b()"),
        ("x.ts", "import a = require('a'); a.b", "Require:a b"),
        ("x.vue", "<template>'a'</template><script lang=\"ts\">import { b } from 'a'; b()</script>", "Import:a b b()"),
        ("x.js", "\u{feff}/* a */\r\nrequire('a').b", "Require:a b"),
    ];
    for (path, text, expected) in table {
        assert_eq!(taken(path, text), expected, "{text}");
    }
}

#[test]
fn what_a_file_can_do_without_is_left_out() {
    #[rustfmt::skip]
    let table = [
        ("try { require('a/new') } catch { require('a/old') }", ""),
        ("const a = require('a'); try { a.b() } catch {}", "Require:a b b()"),
        ("const a = require('a'); a.b ? a.b() : a.c()", "Require:a"),
        ("const a = require('a'); (a.default || a)()", "Require:a"),
        ("const a = require('a'); f = () => { if (a.b) return; a.c() }; a.d()", "Require:a d d()"),
        ("const a = require('a'), isNew = typeof a.b === 'function'; f = () => isNew || a.c()", "Require:a"),
        ("const a = require('a'); a.b?.()", "Require:a"),
        ("const a = require('a'); a.b = f; a.b(); a.c", "Require:a c"),
        ("let a = require('a'); a = a.b; a.c()", "Require:a"),
        ("const a = require('a'); function f(a) { a.b() }", "Require:a"),
        ("(function (require) { require('a') })", ""),
        ("// require('a')\n'a'", ""),
        ("require('a'", ""),
    ];
    for (text, expected) in table {
        assert_eq!(taken("x.js", text), expected, "{text}");
    }
}
