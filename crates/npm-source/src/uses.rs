//! Follows each import and `require` to the exports that a file takes from it.

use std::collections::BTreeSet;

use oxc_allocator::Allocator;
use oxc_ast::AstKind;
use oxc_ast::ast::{
    BindingIdentifier, BindingPattern, CallExpression, Expression, ImportDeclaration,
    ImportDeclarationSpecifier, UnaryOperator,
};
use oxc_semantic::{NodeId, Semantic, SemanticBuilder};
use oxc_span::{GetSpan as _, Span};
use serde::Serialize;

use crate::syntax;

/// The helpers with which Babel and TypeScript turn an import into a `require`.
const INTEROP_HELPERS: [&str; 4] =
    ["_interopRequireDefault", "_interopRequireWildcard", "__importDefault", "__importStar"];
const DEFAULT: &str = "default";

/// How a module is loaded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Loader {
    /// By `require`.
    Require,
    /// By an import that is compiled to `require`.
    Interop,
    /// By Node's own `import`.
    Import,
    /// By a bundler, which takes either kind of module.
    Either,
    /// Not at all: it only has to be found.
    Resolve,
}

/// One thing that a file needs from a package.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Use {
    /// The package's name, with any subpath.
    pub specifier: String,
    /// How the module is loaded.
    pub loader: Loader,
    /// The export: none for the module itself, else a name, or `default` and one of its properties.
    pub export: Vec<String>,
    /// Whether that is called, constructed or extended.
    pub is_called: bool,
}

impl Use {
    /// The need for a module to load.
    pub fn of(specifier: &str, loader: Loader) -> Self {
        Self { specifier: specifier.to_owned(), loader, export: Vec::new(), is_called: false }
    }

    /// The use of the property `name`, unless that lies inside an export.
    fn property(&self, name: &str) -> Option<Self> {
        let export = [&self.export[..], &[name.to_owned()]].concat();
        (self.export.is_empty() || self.export == [DEFAULT])
            .then(|| Self { export, ..self.clone() })
    }
}

/// The name of the package that `specifier` asks for.
pub fn package_of(specifier: &str) -> &str {
    let mut slashes = specifier.match_indices('/').map(|(at, _)| at);
    &specifier[..slashes.nth(usize::from(specifier.starts_with('@'))).unwrap_or(specifier.len())]
}

/// What the file at `path` takes from `packages`, if its `import` statements go through `imports`.
///
/// What the file is ready to do without is left out: a module that it loads in a `try` block, and
/// an export that it tests for or sets, or uses in a function with such a test. A file that does not parse takes nothing.
pub fn uses(path: &str, text: &str, imports: Loader, packages: &BTreeSet<String>) -> BTreeSet<Use> {
    let is_named = |rest: &str| packages.contains(package_of(rest));
    // Most files name none of them, and need no parsing.
    if !text.split(['"', '\'', '`']).any(is_named) {
        return BTreeSet::new();
    }
    let (allocator, code) = (Allocator::default(), syntax::code(path, text));
    let Some(program) = syntax::parse(&allocator, path, &code) else { return BTreeSet::new() };
    let semantic = SemanticBuilder::new().with_build_nodes(true).build(&program).semantic;
    let (found, guarded, optional, followed) = Default::default();
    let mut file = File { semantic: &semantic, packages, found, guarded, optional, followed };
    for (id, node) in semantic.nodes().iter_enumerated() {
        file.read(id, node.kind(), imports);
    }
    let File { found, guarded, optional, .. } = file;
    let is_needed = |(it, place): &(Use, Span)| {
        let is_load = it.export.is_empty() && !it.is_called;
        let covers = |(specifier, span): &(String, Span)| {
            *specifier == it.specifier && span.contains_inclusive(*place)
        };
        is_load
            || !(guarded.iter().any(covers)
                || optional.contains(&Use { is_called: false, ..it.clone() }))
    };
    found.into_iter().filter(is_needed).map(|(it, _)| it).collect()
}

struct File<'s, 'a> {
    semantic: &'s Semantic<'a>,
    packages: &'s BTreeSet<String>,
    found: Vec<(Use, Span)>,
    /// The code that adapts to what a specifier exports.
    guarded: Vec<(String, Span)>,
    /// The exports that it tests for, or sets itself.
    optional: BTreeSet<Use>,
    followed: BTreeSet<NodeId>,
}

impl<'a> File<'_, 'a> {
    fn read(&mut self, id: NodeId, kind: AstKind<'a>, imports: Loader) {
        match kind {
            AstKind::ImportDeclaration(import) if import.import_kind.is_value() => {
                self.import(import, imports);
            }
            AstKind::ExportAllDeclaration(export) if export.export_kind.is_value() => {
                self.load(&export.source.value, imports);
            }
            AstKind::ExportFromDeclaration(export) if export.export_kind.is_value() => {
                let Some(module) = self.load(&export.source.value, imports) else { return };
                let names = export.specifiers.iter().filter(|it| it.export_kind.is_value());
                self.found.extend(
                    names.filter_map(|it| Some((module.property(&it.local.name())?, it.span))),
                );
            }
            AstKind::TSExternalModuleReference(reference) => {
                let module = self.load(&reference.expression.value, Loader::Require);
                if let AstKind::TSImportEqualsDeclaration(import) = self.parent(id).1 {
                    module.inspect(|module| self.bind(&import.id, module));
                }
            }
            AstKind::ImportExpression(import) if !self.is_in_try(id) => {
                let loader = if imports == Loader::Import { imports } else { Loader::Either };
                let module = literal(&import.source).and_then(|it| self.load(it, loader));
                if let (parent, AstKind::AwaitExpression(_)) = self.parent(id) {
                    module.inspect(|module| self.follow(parent, module));
                }
            }
            AstKind::CallExpression(call) => self.require(id, call),
            _ => {}
        }
    }

    /// Notes that `specifier` must load. It gives that use, if the module has exports to follow.
    fn load(&mut self, specifier: &str, loader: Loader) -> Option<Use> {
        let subpath = specifier.strip_prefix(package_of(specifier)).unwrap_or_default();
        let extension = subpath.rsplit_once('.').map(|(_, it)| it);
        let is_asset =
            extension.is_some_and(|it| ["css", "scss", "less", "svg", "json"].contains(&it));
        let module = Use::of(specifier, if is_asset { Loader::Resolve } else { loader });
        self.packages.contains(package_of(specifier)).then_some(())?;
        self.found.push((module.clone(), Span::default()));
        (module.loader != Loader::Resolve).then_some(module)
    }

    fn import(&mut self, import: &ImportDeclaration<'a>, loader: Loader) {
        let specifiers = || import.specifiers.iter().flatten();
        // TypeScript drops an import that gives only types.
        let is_kept = |it: &ImportDeclarationSpecifier<'_>| {
            !self.semantic.source_type().is_typescript() || !self.reads(it.local()).is_empty()
        };
        let kept: Vec<_> = specifiers().filter(|it| is_kept(it)).collect();
        if kept.is_empty() && specifiers().next().is_some() {
            return;
        }
        let Some(module) = self.load(&import.source.value, loader) else { return };
        for specifier in kept {
            let taken = match specifier {
                ImportDeclarationSpecifier::ImportSpecifier(it) => {
                    module.property(&it.imported.name())
                }
                ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => module.property(DEFAULT),
                ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => Some(module.clone()),
            };
            let Some(taken) = taken else { continue };
            self.bind(specifier.local(), &taken);
            self.found.push((taken, specifier.span()));
        }
    }

    fn require(&mut self, id: NodeId, call: &CallExpression<'a>) {
        let (function, loader) = match &call.callee {
            Expression::Identifier(function) => (function, Loader::Require),
            Expression::StaticMemberExpression(member) if member.property.name == "resolve" => {
                let Expression::Identifier(function) = &member.object else { return };
                (function, Loader::Resolve)
            }
            _ => return,
        };
        let [argument] = &call.arguments[..] else { return };
        let symbol = self.semantic.scoping().get_reference(function.reference_id()).symbol_id();
        // A bundle hands its modules a `require` of its own.
        let is_parameter = symbol.is_some_and(|it| {
            matches!(self.semantic.symbol_declaration(it).kind(), AstKind::FormalParameter(_))
        });
        if function.name == "require" && !is_parameter && !self.is_in_try(id) {
            let module = argument.as_expression().and_then(literal);
            module.and_then(|it| self.load(it, loader)).inspect(|module| self.follow(id, module));
        }
    }

    /// Notes what becomes of the expression `id`, whose value is `taken`.
    fn follow(&mut self, id: NodeId, taken: &Use) {
        if !self.followed.insert(id) {
            return;
        }
        let (span, (outer, parent)) = (self.semantic.nodes().kind(id).span(), self.parent(id));
        self.found.push((taken.clone(), span));
        let is = |expression: &Expression<'_>| expression.span() == span;
        match parent {
            _ if tests(parent, span) => self.note_test(id, taken),
            _ if calls(parent, span) => {
                self.found.push((Use { is_called: true, ..taken.clone() }, span));
            }
            AstKind::ParenthesizedExpression(_)
            | AstKind::TSAsExpression(_)
            | AstKind::TSNonNullExpression(_) => self.follow(outer, taken),
            AstKind::SequenceExpression(it) if it.expressions.last().is_some_and(is) => {
                self.follow(outer, taken);
            }
            AstKind::StaticMemberExpression(it) => {
                taken.property(&it.property.name).inspect(|it| self.follow(outer, it));
            }
            AstKind::ComputedMemberExpression(it) if is(&it.object) => {
                let property = literal(&it.expression).and_then(|name| taken.property(name));
                property.inspect(|it| self.follow(outer, it));
            }
            AstKind::CallExpression(call)
                if call.callee_name().is_some_and(|it| INTEROP_HELPERS.contains(&it)) =>
            {
                self.follow(outer, &Use { loader: Loader::Interop, ..taken.clone() });
            }
            AstKind::VariableDeclarator(it) => self.destructure(&it.id, taken),
            AstKind::AssignmentExpression(it) if it.left.span() == span => {
                self.optional.insert(taken.clone());
            }
            AstKind::ReturnStatement(_) => self.follow_getter(outer, taken),
            _ => {}
        }
    }

    /// A test of the module's own shape, or one that is stored for later, bears on the whole file.
    /// Any other bears on its function.
    fn note_test(&mut self, id: NodeId, taken: &Use) {
        let is_of_shape = taken.export.iter().all(|it| it == DEFAULT || it == "__esModule");
        let around: Vec<_> = self.semantic.nodes().ancestor_kinds(id).collect();
        let function = around.iter().find(|it| it.is_function_like());
        let statement = around.iter().rev().nth(1);
        let is_stored = function.is_none()
            && around.iter().any(|it| matches!(it, AstKind::VariableDeclarator(_)));
        let code = if is_of_shape || is_stored { around.last() } else { function.or(statement) };
        self.guarded.extend(code.map(|it| (taken.specifier.clone(), it.span())));
        self.optional.insert(taken.clone());
    }

    /// Babel's lazy imports are functions that return the module.
    fn follow_getter(&mut self, statement: NodeId, taken: &Use) {
        let (_, AstKind::Function(function)) = self.parent(self.parent(statement).0) else {
            return;
        };
        let name = function.id.as_ref().filter(|_| function.params.items.is_empty());
        for read in name.map(|it| self.reads(it)).unwrap_or_default() {
            if let (call, AstKind::CallExpression(it)) = self.parent(read)
                && it.arguments.is_empty()
                && !function.r#async
            {
                self.follow(call, taken);
            }
        }
    }

    fn destructure(&mut self, pattern: &BindingPattern<'a>, taken: &Use) {
        match pattern {
            BindingPattern::BindingIdentifier(name) => {
                // Another file may be the one that reads it.
                let declaration = self.semantic.scoping().symbol_declaration(name.symbol_id());
                let mut around = self.semantic.nodes().ancestor_kinds(declaration);
                if let Some(AstKind::ExportDeclaration(export)) = around.nth(1) {
                    self.found.push((taken.clone(), export.span));
                }
                self.bind(name, taken);
            }
            BindingPattern::ObjectPattern(object) => {
                for property in &object.properties {
                    let inner = property.key.static_name().and_then(|it| taken.property(&it));
                    inner.inspect(|it| self.destructure(&property.value, it));
                }
            }
            // The first has a default for a missing export.
            BindingPattern::AssignmentPattern(_) | BindingPattern::ArrayPattern(_) => {}
        }
    }

    /// Follows a variable whose first value is `taken`, unless it gets another.
    fn bind(&mut self, name: &BindingIdentifier<'a>, taken: &Use) {
        let (scoping, symbol) = (self.semantic.scoping(), name.symbol_id());
        if !scoping.symbol_is_mutated(symbol) && scoping.symbol_redeclarations(symbol).is_empty() {
            self.reads(name).into_iter().for_each(|read| self.follow(read, taken));
        }
    }

    /// Where the value of a variable is read.
    fn reads(&self, name: &BindingIdentifier<'_>) -> Vec<NodeId> {
        let all = self.semantic.scoping().get_resolved_references(name.symbol_id());
        let reads = all.filter(|it| it.is_read() && !it.flags().is_value_as_type());
        reads.map(oxc_semantic::Reference::node_id).collect()
    }

    fn parent(&self, id: NodeId) -> (NodeId, AstKind<'a>) {
        (self.semantic.nodes().parent_id(id), self.semantic.nodes().parent_kind(id))
    }

    /// A `catch` block counts too, since it holds the fallback for a module that is missing.
    fn is_in_try(&self, id: NodeId) -> bool {
        let around = self.semantic.nodes().ancestor_kinds(id);
        around
            .take_while(|it| !it.is_function_like())
            .any(|it| matches!(it, AstKind::TryStatement(statement) if statement.handler.is_some()))
    }
}

/// Whether `parent` asks if its child at `span` exists, or what it is.
fn tests(parent: AstKind<'_>, span: Span) -> bool {
    match parent {
        AstKind::UnaryExpression(it) => {
            matches!(it.operator, UnaryOperator::Typeof | UnaryOperator::LogicalNot)
        }
        AstKind::BinaryExpression(it) if it.operator.is_in() => it.right.span() == span,
        AstKind::BinaryExpression(it) => {
            [&it.left, &it.right].iter().any(|side| side.is_null_or_undefined() || side.is_void())
        }
        AstKind::LogicalExpression(it) => it.left.span() == span,
        AstKind::ConditionalExpression(it) => it.test.span() == span,
        AstKind::IfStatement(_) => true,
        AstKind::StaticMemberExpression(it) => it.optional,
        AstKind::CallExpression(it) => it.optional && it.callee.span() == span,
        _ => false,
    }
}

/// Whether `parent` needs its child at `span` to be a function.
fn calls(parent: AstKind<'_>, span: Span) -> bool {
    match parent {
        AstKind::CallExpression(it) => it.callee.span() == span,
        AstKind::NewExpression(it) => it.callee.span() == span,
        AstKind::TaggedTemplateExpression(_) | AstKind::Class(_) => true,
        _ => false,
    }
}

fn literal<'a>(expression: &Expression<'a>) -> Option<&'a str> {
    match expression {
        Expression::StringLiteral(it) => Some(it.value.as_str()),
        Expression::TemplateLiteral(it) => it.single_quasi().map(|it| it.as_str()),
        _ => None,
    }
}
