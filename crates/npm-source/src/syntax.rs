//! Parses a file in the language that its name shows.

use std::borrow::Cow;
use std::path::Path;

use oxc_allocator::Allocator;
use oxc_ast::ast::Program;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::SourceType;

/// Files that hold their code in `<script>` elements.
const COMPONENTS: [&str; 3] = ["vue", "svelte", "astro"];

/// Whether `path` is JavaScript, TypeScript or a component, and more than type declarations.
pub fn is_source(path: &str) -> bool {
    language(path).is_some()
}

/// Whether Node may run the file at `path` as it is. A command often has no extension.
pub fn is_script(path: &str) -> bool {
    Path::new(path).extension().is_none_or(|it| ["js", "cjs", "mjs"].iter().any(|own| it == *own))
}

pub(crate) fn is_component(path: &str) -> bool {
    Path::new(path).extension().is_some_and(|it| COMPONENTS.iter().any(|known| it == *known))
}

fn language(path: &str) -> Option<SourceType> {
    if is_component(path) {
        return Some(SourceType::ts());
    }
    let language = SourceType::from_path(path).ok().filter(|it| !it.is_typescript_definition())?;
    Some(if language.is_javascript() { language.with_jsx(true) } else { language })
}

/// The code in `text`: all of it, or a component's scripts and front matter.
pub(crate) fn code<'t>(path: &str, text: &'t str) -> Cow<'t, str> {
    if !is_component(path) {
        return text.into();
    }
    let front = text.strip_prefix("---").and_then(|rest| Some(rest.split_once("\n---")?.0));
    let scripts = (text.split("<script").skip(1))
        .filter_map(|rest| Some(rest.split_once('>')?.1.split_once("</script")?.0));
    front.into_iter().chain(scripts).collect::<Vec<_>>().join("\n;").into()
}

/// `None` if `code` has an error. A file with no known extension is taken for JavaScript.
pub(crate) fn parse<'a>(
    allocator: &'a Allocator,
    path: &str,
    code: &'a str,
) -> Option<Program<'a>> {
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let language = language(path).unwrap_or(SourceType::unambiguous());
    let parsed = Parser::new(allocator, code, language).with_options(options).parse();
    (!parsed.panicked && parsed.diagnostics.is_empty()).then_some(parsed.program)
}
