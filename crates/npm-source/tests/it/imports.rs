//! What a file loads when it runs.

use npm_source::imports;

#[test]
fn only_what_runs_is_imported() {
    #[rustfmt::skip]
    let table = [
        ("a.js", "import a from 'a'; export * from 'b'; try { require('c') } catch {}", "a b c"),
        ("a.js", "// require('a')\nconst text = \"import b from 'b'\"; require(`c`)", "c"),
        ("a.ts", "import type A from 'a'; import { type B } from 'b'; export type { C } from 'c'", ""),
        ("a.ts", "import { A } from 'a'; import { b } from 'b'; let x: A = b; import 'c'", "b c"),
        ("a.ts", "import { A } from 'a'; import { B } from 'b'; class C extends B implements A {}", "b"),
        ("a.ts", "import { A } from 'a'; import { b } from 'b'; export { A }; import c = require('c')", "a c"),
        ("a.ts", "import { A } from 'a'; @d class C { constructor(a: A) {} }", "a"),
        ("a.tsx", "import { A } from 'a'; import * as b from 'b'; <A><b.C /></A>", "a b JSX"),
        ("a.vue", "<script setup lang='ts'>import A from 'a'</script><template><A /></template>", "a"),
        ("a.astro", "---\nimport A from 'a'\n---\n<A />", "a"),
        ("a.js", "import(`./pages/${x}`); require(path.join(__dirname, x)); require(`${__dirname}/${x}`)", ""),
        ("a.js", "require('dayjs/locale/' + x); import(`@a/b/${x}`)", "@a/b dayjs"),
        ("a.js", "require(name)", "computed"),
        ("a.js", "import(`@a/${x}`)", "computed"),
        ("a.mjs", "const cjsRequire = createRequire(url); cjsRequire('a'); createRequire(url)('b')", "a b"),
    ];
    for (path, text, expected) in table {
        let found = imports(path, text).expect(text);
        let notes = [found.has_jsx.then_some("JSX"), found.has_computed.then_some("computed")];
        let words = found.specifiers.iter().map(String::as_str).chain(notes.into_iter().flatten());
        assert_eq!(words.collect::<Vec<_>>().join(" "), expected, "{text}");
    }
    assert_eq!(imports("a.js", "function ("), None);
}
