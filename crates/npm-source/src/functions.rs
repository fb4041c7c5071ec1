//! Finds the functions that a release has and an older one lacks, and marks them in its source.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hasher as _};

use oxc_allocator::Allocator;
use oxc_ast::AstKind;
use oxc_ast::ast::{ArrowFunctionBody, FunctionBody, Program};
use oxc_ast_visit::Visit;
use oxc_span::{GetSpan as _, Span};

use crate::syntax;

/// The functions of a release. Each counts by its own code: not by its file, its layout, its
/// comments or the functions inside it.
#[derive(Debug, Default)]
pub struct Functions(BTreeSet<u64>);

impl Functions {
    /// Adds those of one file.
    pub fn add(&mut self, path: &str, text: &str) {
        if let Some(program) = syntax::parse(&Allocator::default(), path, text) {
            self.0.extend(functions_of(&program).iter().map(|it| it.fingerprint));
        }
    }
}

/// A place that a run may reach.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    /// The start of a file.
    Loading,
    /// Its end.
    Loaded,
    /// The start of a function that changed.
    Changed,
}

/// `text` with the `statement` for each mark, and with every line where it was.
///
/// A function has changed if none of the `old` releases has it, and with no old release none has.
/// `None` if `text` does not parse.
pub fn instrument(
    path: &str,
    text: &str,
    old: &[&Functions],
    statement: impl Fn(Mark) -> String,
) -> Option<String> {
    let allocator = Allocator::default();
    let program = syntax::parse(&allocator, path, text)?;
    let (Some(first), Some(last)) = (program.body.first(), program.body.last()) else {
        return Some(text.to_owned());
    };
    // A mark may follow a statement that has no semicolon.
    let mark = |mark| format!(";{}", statement(mark));
    let mut insertions = vec![(first.span().start, mark(Mark::Loading))];
    let is_new = |it: &Function| old.iter().all(|release| !release.0.contains(&it.fingerprint));
    let functions = if old.is_empty() { Vec::new() } else { functions_of(&program) };
    for function in functions.into_iter().filter(is_new) {
        match function.entry {
            Entry::Statement(at) => insertions.push((at, mark(Mark::Changed))),
            Entry::Expression(Span { start, end, .. }) => insertions.extend([
                (start, format!("{{{}return(", mark(Mark::Changed))),
                (end, ")}".to_owned()),
            ]),
            Entry::Untouchable => {}
        }
    }
    insertions.push((last.span().end, mark(Mark::Loaded)));
    // Of those at one place, an inner function's comes first, and stays so.
    insertions.sort_by_key(|(at, _)| *at);
    let (mut marked, mut copied) = (String::new(), 0);
    for (at, insertion) in insertions {
        marked.extend([&text[copied..at as usize], &insertion]);
        copied = at as usize;
    }
    Some(marked + &text[copied..])
}

struct Function {
    fingerprint: u64,
    entry: Entry,
}

/// Where a function's mark goes.
enum Entry {
    Statement(u32),
    /// Around an arrow function's value.
    Expression(Span),
    /// Node finds a CommonJS module's named exports by the exact text of such a function.
    Untouchable,
}

/// Each function, after those inside it.
fn functions_of(program: &Program<'_>) -> Vec<Function> {
    let mut finder = Finder { program, inner: vec![Vec::new()], found: Vec::new() };
    finder.visit_program(program);
    finder.found
}

struct Finder<'p, 'a> {
    program: &'p Program<'a>,
    /// For each open function, the functions directly inside it.
    inner: Vec<Vec<Span>>,
    found: Vec<Function>,
}

impl<'a> Visit<'a> for Finder<'_, 'a> {
    fn enter_node(&mut self, kind: AstKind<'a>) {
        if kind.is_function_like() {
            self.inner.push(Vec::new());
        }
    }

    fn leave_node(&mut self, kind: AstKind<'a>) {
        let entry = match kind {
            AstKind::Function(it) => it.body.as_deref().map_or(Entry::Untouchable, entry_of),
            AstKind::ArrowFunctionExpression(it) => match &it.body {
                ArrowFunctionBody::FunctionBody(body) => entry_of(body),
                value => Entry::Expression(value.span()),
            },
            _ => return,
        };
        let inner = self.inner.pop().unwrap_or_default();
        self.inner.last_mut().into_iter().for_each(|outer| outer.push(kind.span()));
        let code = self.own_code(kind.span(), inner);
        let mut hasher = DefaultHasher::new();
        hasher.write(code.as_bytes());
        let entry = if is_re_export(&code) { Entry::Untouchable } else { entry };
        self.found.push(Function { fingerprint: hasher.finish(), entry });
    }
}

impl Finder<'_, '_> {
    /// The text at `span`, without the `inner` functions and what a formatter may change.
    fn own_code(&self, span: Span, mut inner: Vec<Span>) -> String {
        let Program { comments, source_text, .. } = self.program;
        let later = &comments[comments.partition_point(|it| it.span.start < span.start)..];
        inner.extend(later.iter().map(|it| it.span).take_while(|it| it.end <= span.end));
        inner.sort_by_key(|it| it.start);
        let (mut code, mut from) = (String::new(), span.start);
        for gap in inner.into_iter().chain([Span::empty(span.end)]) {
            let kept = source_text.get(from as usize..gap.start as usize).unwrap_or_default();
            let kept = kept.chars().filter(|it| !it.is_whitespace() && *it != ';');
            code.extend(kept.map(|it| if it == '\'' { '"' } else { it }));
            from = from.max(gap.end);
        }
        code
    }
}

/// The mark comes after any directive, such as `"use strict"`.
fn entry_of(body: &FunctionBody<'_>) -> Entry {
    Entry::Statement(body.statements.first().map_or(body.span.end - 1, |it| it.span().start))
}

/// Whether `code` is a getter or a loop that a compiler wrote for an `export ... from`.
fn is_re_export(code: &str) -> bool {
    let value = code.split_once("(){return").and_then(|(head, rest)| {
        rest.strip_suffix('}').filter(|_| ["", "function", "functionget"].contains(&head))
    });
    let is_name = |it: char| it.is_alphanumeric() || "_$.[]\"".contains(it);
    value.is_some_and(|it| it.chars().all(is_name)) || code.contains("===\"__esModule\")return")
}
