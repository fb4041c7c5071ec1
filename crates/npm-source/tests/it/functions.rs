//! Which functions get a mark, and where.

use npm_source::{Functions, Mark, instrument};

#[test]
fn only_a_function_whose_own_code_changed_is_marked() {
    #[rustfmt::skip]
    let table = [
        ("function f() { a() }", "function f() { b() }", ";<function f() { ;!b() };>"),
        ("function f() { a('x'); }", "function f() {\n// why\na(\"x\") }", ";<function f() {\n// why\na(\"x\") };>"),
        ("f(() => { g(() => 1) })", "f(() => { g(() => 2) })", ";<f(() => { g(() => {;!return(2)}) });>"),
        ("", "f = a => b => ({})", ";<f = a => {;!return(b => {;!return(({}))})};>"),
        ("", "#!/bin/node\n'use strict'\nf(function () { 'use strict' })\n//# map", "#!/bin/node\n'use strict'\n;<f(function () { 'use strict' ;!});>\n//# map"),
        ("", "def({ get: function () { return _é.a; } })", ";<def({ get: function () { return _é.a; } });>"),
        ("", "// nothing", "// nothing"),
    ];
    for (before, after, expected) in table {
        let mut old = Functions::default();
        old.add("old.js", before);
        let sign = |mark| match mark {
            Mark::Loading => "<".to_owned(),
            Mark::Loaded => ">".to_owned(),
            Mark::Changed => "!".to_owned(),
        };
        assert_eq!(instrument("new.js", after, &[&old], sign).as_deref(), Some(expected));
    }
    assert_eq!(instrument("new.js", "function (", &[], |_| String::new()), None);
}
