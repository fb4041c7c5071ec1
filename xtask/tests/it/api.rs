//! `xtask api` on a sample, whose items each change in one way.

use std::process::Command;

use crate::sample::{Sample, xtask};

/// Each line of `plugin-npm` as it was pinned and as it is later, and what is then reported.
const CHANGES: &str = "
pub fn gone() {}                      |                                          | gone` is gone
pub fn typed(_: u8) {}                | pub fn typed(_: u16) {}                  | typed` lost `fn(u8)`
pub fn bound<T>(_: T) {}              | pub fn bound<T: Send>(_: T) {}           | bound` lost `fn<T>(T)`
pub fn waits() {}                     | pub async fn waits() {}                  | waits` lost `fn()`
pub struct A; impl A { pub fn m() {} }| pub struct A;                            | A` lost `fn m()`
pub struct B { pub a: u8, b: u8 }     | pub struct B { a: u8, b: u8 }            | B` lost `.a: u8`
pub struct C(u8);                     | pub struct C(std::panic::AssertUnwindSafe<std::cell::Cell<u8>>); | C` lost `is Sync`
pub struct D(u8);                     | pub struct D(std::sync::MutexGuard<'static, u8>); | D` lost `is Send`
#[derive(Clone)] pub struct E;        | pub struct E;                            | E` lost `is Clone`
pub struct F; impl From<F> for u8 { fn from(_: F) -> u8 { 0 } } | pub struct F;  | F` lost `impl From<
pub struct G { pub a: u8 }            | pub struct G { pub a: u8, pub b: u8 }    | G` lost `exhaustive
pub struct H(pub u8);                 | pub struct H(pub u8, u8);                | H` lost `exhaustive
pub enum I { A }                      | pub enum I { A, B }                      | I` lost `exhaustive A`
pub enum J { A }                      | #[non_exhaustive] pub enum J { A }       | J` lost `exhaustive A`
pub enum K { A { a: u8 } }            | pub enum K { A { a: u8, b: u8 } }        | K` lost `::A { a: u8 }`
pub trait L {}                        | pub trait L { fn m(&self); }             | L` now requires m
pub trait M {}                        | pub trait M: Send {}                     | M` lost `trait`
pub trait N {}                        | pub trait N { fn m<T>(&self) {} }        | N` lost `dyn compatible`
                                      | pub struct O { pub a: u8 }               | O` is new and exhaustive
                                      | pub fn new(_: model::Unreached) {}       | Unreached` is new and exhaustive
pub enum Error { A(Box<model::Cause>) } | pub enum Error { A(Box<model::Cause>) } | Cause` lost `exhaustive A`
pub fn named(a: u8) {}                | pub const fn named(b: u8) {}             |
#[non_exhaustive] pub enum P { A }    | #[derive(Clone)] #[non_exhaustive] pub enum P { A, B } |
pub struct Q { a: u8 }                | pub struct Q { a: u8, pub b: u8 } impl Q { pub fn m() {} } |
pub trait R { fn a(&self); }          | pub trait R { fn a(&self) {} fn b(&self) {} } |
                                      | pub struct S(u8); #[non_exhaustive] pub struct T; |
pub struct Config; impl Config { pub fn m() -> Config { Config } } | pub use model::Moved as Config; |
pub fn takes(_: Config) {}            | pub fn takes(_: model::Moved) {}         |
pub struct Aliased { pub a: u8 }      | pub type Aliased = model::Target;        |
pub enum Globbed { A }                | pub use model::all::*;                   |";

const MODEL_LATER: &str = "pub enum Cause { A, B } pub struct Unreached; pub struct Unused;
    mod private { pub struct Moved; impl Moved { pub fn m() -> Self { Self } } }
    pub use private::Moved; pub struct Target { pub a: u8 } pub mod all { pub enum Globbed { A } }";

#[test]
fn each_kind_of_break_is_reported_and_no_addition_or_move() {
    let column = |at| CHANGES.lines().filter_map(move |row| row.split('|').nth(at).map(str::trim));
    let sample = Sample::new();
    sample.write("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['plugin-npm', 'model']");
    sample
        .depend("plugin-npm", "dependencies", "model")
        .append("model/Cargo.toml", "[lib]\ndoctest = false");
    let write = |krate: &str, code: &str| {
        sample.write(
            &format!("{krate}/src/lib.rs"),
            &format!("#![allow(warnings, clippy::all)] {code}"),
        );
    };
    write("plugin-npm", &column(0).collect::<String>());
    write("model", "pub enum Cause { A } pub struct Unreached;");
    fs_err::create_dir(sample.root().join("golden")).unwrap();
    let mut update = Command::new(env!("CARGO_BIN_EXE_xtask"));
    update.args(["api", "--update", "--root"]).arg(sample.root());
    assert!(update.status().unwrap().success());

    write("plugin-npm", &column(1).collect::<String>());
    write("model", MODEL_LATER);
    assert_eq!(update.output().unwrap().status.code(), Some(1), "a break is never pinned");
    let report = String::from_utf8(xtask("api", sample.root()).stderr).unwrap();
    let mut problems: Vec<_> =
        report.lines().filter(|it| it.starts_with("golden/api.txt:")).collect();
    for expected in column(2).filter(|it| !it.is_empty()) {
        let at = problems.iter().position(|it| it.contains(&format!("::{expected}")));
        problems.remove(at.unwrap_or_else(|| panic!("no {expected} in:\n{report}")));
    }
    assert_eq!(problems, [""; 0]);
}
