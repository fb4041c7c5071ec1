//! Lists what a file imports when it runs. Unlike [`uses`](crate::uses), it resolves no names, which
//! makes it quick enough for every file of a scan.

use std::collections::{BTreeSet, HashSet};

use oxc_allocator::Allocator;
use oxc_ast::AstKind;
use oxc_ast::ast::{
    BinaryOperator, CallExpression, Expression, ImportDeclaration, ImportDeclarationSpecifier,
    TSClassImplements, TSInterfaceDeclaration, TSModuleReference, TSType,
};
use oxc_ast_visit::Visit;
use oxc_span::GetSpan as _;

use crate::{package_of, syntax};

/// What one file loads.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Imports {
    /// Each specifier, as it is written. Of one that is computed, the part that names a package.
    pub specifiers: BTreeSet<String>,
    /// Whether a computed specifier could name any package.
    pub has_computed: bool,
    /// Whether one could name any of the project's files.
    pub has_computed_path: bool,
    /// Its other strings that could name a package, which a library may then load.
    pub names: BTreeSet<String>,
    /// Whether it has JSX, for which a compiler imports a runtime.
    pub has_jsx: bool,
}

/// What the file at `path` imports, but for types. `None` if it does not parse.
pub fn imports(path: &str, text: &str) -> Option<Imports> {
    let (allocator, code) = (Allocator::default(), syntax::code(path, text));
    let program = syntax::parse(&allocator, path, &code)?;
    let mut finder = Finder {
        // A component's template uses names that its script does not.
        drops_unused: program.source_type.is_typescript() && !syntax::is_component(path),
        ..Finder::default()
    };
    finder.visit_program(&program);
    let Finder { mut found, drops_unused, bound, values, .. } = finder;
    let kept = bound.into_iter().filter(|(name, _)| !drops_unused || values.contains(name));
    found.specifiers.extend(kept.map(|(_, specifier)| specifier.to_owned()));
    Some(found)
}

#[derive(Default)]
struct Finder<'a> {
    found: Imports,
    /// Whether the compiler drops an import whose names are used only as types.
    drops_unused: bool,
    /// Where the latest import or export of another module ends.
    declaration_end: u32,
    /// Each imported name, with its specifier.
    bound: Vec<(&'a str, &'a str)>,
    /// The names that are used as values.
    values: HashSet<&'a str>,
}

impl<'a> Visit<'a> for Finder<'a> {
    fn enter_node(&mut self, kind: AstKind<'a>) {
        if let AstKind::ImportDeclaration(_)
        | AstKind::ExportAllDeclaration(_)
        | AstKind::ExportFromDeclaration(_)
        | AstKind::TSImportEqualsDeclaration(_) = kind
        {
            self.declaration_end = kind.span().end;
        }
        match kind {
            AstKind::StringLiteral(it) if it.span.start >= self.declaration_end => {
                let name = package_of(it.value.rsplit("node_modules/").next().unwrap_or_default());
                if !name.contains(char::is_whitespace) && !self.found.names.contains(name) {
                    self.found.names.insert(name.to_owned());
                }
            }
            AstKind::IdentifierReference(it) => _ = self.values.insert(it.name.as_str()),
            AstKind::JSXElement(_) | AstKind::JSXFragment(_) => self.found.has_jsx = true,
            // Its metadata turns types into values.
            AstKind::Decorator(_) => self.drops_unused = false,
            AstKind::ImportDeclaration(it) if it.import_kind.is_value() => self.import(it),
            AstKind::ExportAllDeclaration(it) if it.export_kind.is_value() => {
                self.load(&it.source.value);
            }
            AstKind::ExportFromDeclaration(it) if it.export_kind.is_value() => {
                let names = &it.specifiers;
                if names.is_empty() || names.iter().any(|it| it.export_kind.is_value()) {
                    self.load(&it.source.value);
                }
            }
            AstKind::TSImportEqualsDeclaration(it) if it.import_kind.is_value() => {
                if let TSModuleReference::ExternalModuleReference(module) = &it.module_reference {
                    self.load(&module.expression.value);
                }
            }
            AstKind::ImportExpression(it) => self.request(&it.source),
            AstKind::CallExpression(call) if is_require(call) => {
                call.arguments
                    .first()
                    .and_then(|it| it.as_expression())
                    .inspect(|it| self.request(it));
            }
            _ => {}
        }
    }

    fn visit_ts_type(&mut self, _: &TSType<'a>) {}

    fn visit_ts_class_implements(&mut self, _: &TSClassImplements<'a>) {}

    fn visit_ts_interface_declaration(&mut self, _: &TSInterfaceDeclaration<'a>) {}
}

impl<'a> Finder<'a> {
    fn load(&mut self, specifier: &str) {
        self.found.specifiers.insert(specifier.to_owned());
    }

    fn import(&mut self, import: &ImportDeclaration<'a>) {
        let (specifier, names) = (import.source.value.as_str(), import.specifiers.iter().flatten());
        if names.clone().next().is_none() {
            self.load(specifier);
        }
        let values = names.filter(|name| {
            !matches!(name, ImportDeclarationSpecifier::ImportSpecifier(it) if it.import_kind.is_type())
        });
        self.bound.extend(values.map(|it| (it.local().name.as_str(), specifier)));
    }

    fn request(&mut self, specifier: &Expression<'a>) {
        match start_of(specifier) {
            (start, true) => self.load(start),
            (start, false) if start.starts_with(['.', '/']) => self.found.has_computed_path = true,
            (start, false) if package_of(start) != start => self.load(package_of(start)),
            _ => self.found.has_computed = true,
        }
    }
}

fn is_require(call: &CallExpression<'_>) -> bool {
    match &call.callee {
        Expression::StaticMemberExpression(it) => {
            (it.object.is_specific_id("require") && it.property.name == "resolve")
                || (it.object.is_specific_id("module") && it.property.name == "require")
        }
        // Where `require` is taken, a made one has a name such as `_require` or `cjsRequire`.
        Expression::Identifier(it) => {
            it.name.ends_with("require")
                || it.name.ends_with("Require") && it.name != "createRequire"
        }
        Expression::CallExpression(it) => it.callee_name() == Some("createRequire"),
        _ => false,
    }
}

/// How the value of `expression` is known to start, and whether that is all of it.
fn start_of<'a>(expression: &Expression<'a>) -> (&'a str, bool) {
    match expression.get_inner_expression() {
        Expression::StringLiteral(it) => (it.value.as_str(), true),
        Expression::TemplateLiteral(it) => {
            let start = it.quasis.first().map_or("", |it| it.value.raw.as_str());
            match it.expressions.first() {
                Some(first) if start.is_empty() => (start_of(first).0, false),
                first => (start, first.is_none()),
            }
        }
        Expression::BinaryExpression(it) if it.operator == BinaryOperator::Addition => {
            (start_of(&it.left).0, false)
        }
        Expression::Identifier(it) if it.name == "__dirname" => ("/", false),
        Expression::CallExpression(it) if matches!(it.callee_name(), Some("join" | "resolve")) => {
            let first = it.arguments.first().and_then(|it| it.as_expression());
            (first.map_or("", |it| start_of(it).0), false)
        }
        _ => ("", false),
    }
}
