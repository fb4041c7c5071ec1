//! Collects one file's paths, modules and exports from its syntax tree.

use std::path::PathBuf;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};

use super::{Function, Inclusion, Mention, Place, Role, Segments, Source};

/// Adds `text` to `source`. A file for `include!` may be a fragment, which is read as tokens.
pub(super) fn read(text: &str, place: Place, source: &mut Source) -> syn::Result<()> {
    let mut reader =
        Reader { source, place, inline: Vec::new(), owner: None, variables: Vec::new() };
    match syn::parse_file(text) {
        Ok(file) => reader.visit_file(&file),
        Err(_) => reader.read_tokens(text.parse()?),
    }
    Ok(())
}

pub(super) struct Reader<'s> {
    pub(super) source: &'s mut Source,
    place: Place,
    /// The `mod name { .. }` blocks around this point.
    inline: Segments,
    /// The type whose `impl` block this is.
    owner: Option<String>,
    /// Local variables, whose names mean nothing else.
    variables: Vec<String>,
}

pub(super) fn name(ident: &syn::Ident) -> String {
    ident.unraw().to_string()
}

impl Reader<'_> {
    pub(super) fn at(&self, span: Span) -> Place {
        Place { line: span.start().line, ..self.place.clone() }
    }

    pub(super) fn mention(&mut self, path: Segments, is_global: bool, role: Role, span: Span) {
        let is_variable = path.len() == 1 && self.variables.contains(&path[0]);
        if !(path.is_empty() || is_variable && matches!(role, Role::Value | Role::Other)) {
            self.source.mentions.push(Mention { path, is_global, role, place: self.at(span) });
        }
    }

    /// Notes an `include!`, whose file is relative to this one.
    pub(super) fn include(&mut self, argument: TokenStream, span: Span) {
        let file = syn::parse2::<syn::LitStr>(argument).ok();
        let file = file.map(|file| self.place.file.with_file_name(file.value()));
        let module = self.place.module.clone();
        self.source.inclusions.push(Inclusion { file, module, place: self.at(span) });
    }

    /// Notes a `#[path]`, which inline modules make relative to a folder named after them.
    pub(super) fn relocate(&mut self, file: &str, span: Span) {
        let own = &self.place.file;
        let owns_folder = ["mod.rs", "lib.rs", "main.rs"].iter().any(|root| own.ends_with(root));
        let around = self.inline.split_last().map_or(&[][..], |(_, around)| around);
        let folder = if around.is_empty() || owns_folder {
            own.with_file_name("")
        } else {
            own.with_extension("")
        };
        let file = Some(folder.join(around.iter().collect::<PathBuf>()).join(file));
        let module = self.place.module.clone();
        self.source.inclusions.push(Inclusion { file, module, place: self.at(span) });
    }

    pub(super) fn read_use(&mut self, item: &syn::ItemUse) {
        self.read_use_tree(&item.tree, &[], item.leading_colon.is_some());
    }

    fn read_use_tree(&mut self, tree: &syn::UseTree, prefix: &[String], is_global: bool) {
        let extended = |ident: &syn::Ident| {
            let last = (ident != "self" || prefix.is_empty()).then(|| name(ident));
            prefix.iter().cloned().chain(last).collect::<Segments>()
        };
        let (path, role) = match tree {
            syn::UseTree::Path(step) => {
                return self.read_use_tree(&step.tree, &extended(&step.ident), is_global);
            }
            syn::UseTree::Group(group) => {
                return group
                    .items
                    .iter()
                    .for_each(|item| self.read_use_tree(item, prefix, is_global));
            }
            syn::UseTree::Name(leaf) => {
                let path = extended(&leaf.ident);
                let bound = path.last().cloned().unwrap_or_default();
                (path, Role::Import(bound))
            }
            syn::UseTree::Rename(leaf) => (extended(&leaf.ident), Role::Import(name(&leaf.rename))),
            syn::UseTree::Glob(_) => (prefix.to_vec(), Role::Glob),
        };
        if path == ["std", "include"] || path == ["core", "include"] {
            // Under another name, its uses could not be followed.
            self.include(TokenStream::new(), tree.span());
        }
        self.mention(path, is_global, role, tree.span());
    }

    fn read_path(&mut self, path: &syn::Path, role: Role) {
        let mut segments: Segments = path.segments.iter().map(|part| name(&part.ident)).collect();
        if let (Some(first), Some(owner)) = (segments.first_mut(), &self.owner)
            && first == "Self"
        {
            first.clone_from(owner);
        }
        let start = path.segments.first().map_or_else(Span::call_site, |first| first.ident.span());
        self.mention(segments, path.leading_colon.is_some(), role, start);
        visit::visit_path(self, path);
    }

    /// Reads an expression's path, joining `<Type>::function` into one.
    fn read_value(&mut self, qself: Option<&syn::QSelf>, path: &syn::Path) {
        if let Some(qself) = qself {
            self.visit_qself(qself);
            if let (syn::Type::Path(owner), Some(last)) = (&*qself.ty, path.segments.last()) {
                let mut joined = owner.path.clone();
                joined.segments.push(last.clone());
                self.read_path(&joined, Role::Value);
            }
            if qself.position == 0 {
                return visit::visit_path(self, path);
            }
        }
        self.read_path(path, Role::Value);
    }

    /// Runs `read`, then leaves whatever scope it entered.
    fn scoped(&mut self, read: impl FnOnce(&mut Self)) {
        let outer = (self.place.clone(), self.inline.clone(), self.owner.clone());
        let variables = self.variables.len();
        read(self);
        (self.place, self.inline, self.owner) = outer;
        self.variables.truncate(variables);
    }

    fn enter_function(&mut self, ident: &syn::Ident, is_method: bool) {
        let function = Function { owner: self.owner.clone(), name: name(ident) };
        if is_method {
            self.source.methods.insert(function.clone());
        }
        self.source.functions.insert(function.clone());
        self.place.functions.push(function);
    }
}

impl<'ast> Visit<'ast> for Reader<'_> {
    fn visit_file(&mut self, file: &'ast syn::File) {
        if self.place.module.is_empty() {
            self.note_exports(&file.items);
        }
        self.place.is_test |= file.attrs.iter().any(is_test_only);
        visit::visit_file(self, file);
    }

    fn visit_item(&mut self, item: &'ast syn::Item) {
        self.scoped(|reader| {
            reader.owner = None;
            reader.place.is_test |= attributes(item).iter().any(is_test_only);
            match item {
                syn::Item::Verbatim(tokens) => reader.read_tokens(tokens.clone()),
                _ => visit::visit_item(reader, item),
            }
        });
    }

    fn visit_impl_item(&mut self, item: &'ast syn::ImplItem) {
        self.scoped(|reader| {
            if let syn::ImplItem::Fn(method) = item {
                reader.place.is_test |= method.attrs.iter().any(is_test_only);
            }
            visit::visit_impl_item(reader, item);
        });
    }

    fn visit_trait_item(&mut self, item: &'ast syn::TraitItem) {
        self.scoped(|reader| visit::visit_trait_item(reader, item));
    }

    fn visit_block(&mut self, block: &'ast syn::Block) {
        self.scoped(|reader| visit::visit_block(reader, block));
    }

    fn visit_item_mod(&mut self, item: &'ast syn::ItemMod) {
        self.place.module.push(name(&item.ident));
        self.inline.push(name(&item.ident));
        self.source.modules.insert(self.place.module.clone());
        if self.place.is_test && item.content.is_none() {
            self.source.test_modules.insert(self.place.module.clone());
        }
        visit::visit_item_mod(self, item);
    }

    fn visit_item_impl(&mut self, item: &'ast syn::ItemImpl) {
        if let syn::Type::Path(owner) = &*item.self_ty {
            self.owner = owner.path.segments.last().map(|last| name(&last.ident));
        }
        visit::visit_item_impl(self, item);
    }

    fn visit_signature(&mut self, signature: &'ast syn::Signature) {
        self.enter_function(&signature.ident, signature.receiver().is_some());
        visit::visit_signature(self, signature);
    }

    fn visit_item_static(&mut self, item: &'ast syn::ItemStatic) {
        self.enter_function(&item.ident, false);
        visit::visit_item_static(self, item);
    }

    fn visit_item_use(&mut self, item: &'ast syn::ItemUse) {
        self.read_use(item);
    }

    fn visit_item_type(&mut self, item: &'ast syn::ItemType) {
        if let syn::Type::Path(aliased) = &*item.ty {
            self.read_path(&aliased.path, Role::Import(name(&item.ident)));
        }
        visit::visit_item_type(self, item);
    }

    fn visit_item_extern_crate(&mut self, item: &'ast syn::ItemExternCrate) {
        let bound = name(item.rename.as_ref().map_or(&item.ident, |(_, rename)| rename));
        self.mention(vec![name(&item.ident)], true, Role::Import(bound), item.ident.span());
    }

    fn visit_local(&mut self, local: &'ast syn::Local) {
        // In `let build = build()`, the variable does not exist yet.
        local.init.iter().for_each(|init| self.visit_local_init(init));
        self.visit_pat(&local.pat);
    }

    fn visit_pat(&mut self, pattern: &'ast syn::Pat) {
        match pattern {
            syn::Pat::Path(unit) => self.read_path(&unit.path, Role::Other),
            syn::Pat::Ident(variable) => {
                self.variables.push(name(&variable.ident));
                visit::visit_pat_ident(self, variable);
            }
            _ => visit::visit_pat(self, pattern),
        }
    }

    fn visit_path(&mut self, path: &'ast syn::Path) {
        self.read_path(path, Role::Other);
    }

    fn visit_expr_path(&mut self, value: &'ast syn::ExprPath) {
        self.read_value(value.qself.as_ref(), &value.path);
    }

    fn visit_expr_struct(&mut self, value: &'ast syn::ExprStruct) {
        self.read_value(value.qself.as_ref(), &value.path);
        let fields = value.fields.iter().map(|field| &field.expr);
        fields.chain(value.rest.as_deref()).for_each(|part| self.visit_expr(part));
    }

    fn visit_expr_method_call(&mut self, call: &'ast syn::ExprMethodCall) {
        let on_self = matches!(&*call.receiver, syn::Expr::Path(on) if on.path.is_ident("self"));
        self.mention(vec![name(&call.method)], false, Role::Method { on_self }, call.method.span());
        visit::visit_expr_method_call(self, call);
    }

    fn visit_attribute(&mut self, attribute: &'ast syn::Attribute) {
        self.read_attribute(attribute.meta.to_token_stream());
    }

    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        self.read_path(&call.path, Role::Macro);
        let called = call.path.segments.last().map(|last| name(&last.ident)).unwrap_or_default();
        let body = || call.tokens.clone();
        if called == "include" {
            self.include(body(), call.path.span());
        } else if called.ends_with("matches") {
            // Its pattern would parse as an expression, and so seem to build a value.
            self.read_tokens(body());
        } else if let Ok(list) =
            Punctuated::<syn::Expr, syn::Token![,]>::parse_terminated.parse2(body())
        {
            list.iter().for_each(|argument| self.visit_expr(argument));
        } else if let Ok(statements) = syn::Block::parse_within.parse2(body()) {
            for statement in &statements {
                self.visit_stmt(statement);
            }
        } else {
            self.read_tokens(body());
        }
    }
}

fn attributes(item: &syn::Item) -> &[syn::Attribute] {
    match item {
        syn::Item::Const(item) => &item.attrs,
        syn::Item::Enum(item) => &item.attrs,
        syn::Item::ExternCrate(item) => &item.attrs,
        syn::Item::Fn(item) => &item.attrs,
        syn::Item::Impl(item) => &item.attrs,
        syn::Item::Macro(item) => &item.attrs,
        syn::Item::Mod(item) => &item.attrs,
        syn::Item::Static(item) => &item.attrs,
        syn::Item::Struct(item) => &item.attrs,
        syn::Item::Trait(item) => &item.attrs,
        syn::Item::Type(item) => &item.attrs,
        syn::Item::Use(item) => &item.attrs,
        _ => &[],
    }
}

/// Whether only a test build compiles what `attribute` is on.
fn is_test_only(attribute: &syn::Attribute) -> bool {
    fn needs_test(predicate: &syn::Meta) -> bool {
        match predicate {
            syn::Meta::List(list) if list.path.is_ident("cfg") || list.path.is_ident("all") => list
                .parse_args_with(Punctuated::<syn::Meta, syn::Token![,]>::parse_terminated)
                .is_ok_and(|parts| parts.iter().any(needs_test)),
            _ => predicate.path().is_ident("test"),
        }
    }
    needs_test(&attribute.meta)
}
