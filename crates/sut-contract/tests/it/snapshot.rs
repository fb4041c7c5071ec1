//! Describes the contract as it is now, in the files that `golden/contract` keeps.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use sut_contract::{VulnRemediationCase, VulnRemediationResult};
use syn::spanned::Spanned;

/// Each file's name and text.
pub(crate) type Snapshot = BTreeMap<&'static str, String>;

pub(crate) fn take() -> Snapshot {
    let (mut names, mut methods, mut signatures) = (Vec::new(), Vec::new(), Vec::new());
    for item in items() {
        match item {
            syn::Item::Use(item) if is_public(&item.vis) => add_names(&item.tree, &mut names),
            syn::Item::Trait(item) if is_public(&item.vis) => add_trait(&item, &mut signatures),
            syn::Item::Impl(item) => add_methods(&item, &mut methods),
            syn::Item::Struct(item) if is_public(&item.vis) => {
                let derives = item.attrs.iter().filter(|it| it.path().is_ident("derive"));
                for list in derives.filter_map(|derive| derive.meta.require_list().ok()) {
                    let traits = list.tokens.clone().into_iter().filter_map(|token| match token {
                        proc_macro2::TokenTree::Ident(name) => Some(name),
                        _ => None,
                    });
                    methods.extend(traits.map(|name| format!("{}: impl {name}", item.ident)));
                }
            }
            _ => {}
        }
    }
    names.sort();
    methods.sort();
    let lines = |lines: Vec<String>| lines.join("\n") + "\n";
    Snapshot::from([
        ("case.schema.json", schema::<VulnRemediationCase>()),
        ("methods.txt", lines(methods)),
        ("names.txt", lines(names)),
        ("result.schema.json", schema::<VulnRemediationResult>()),
        ("trait.txt", lines(signatures)),
    ])
}

fn schema<T: JsonSchema>() -> String {
    let mut schema = schemars::schema_for!(T).to_value();
    schema.sort_all_objects();
    format!("{schema:#}\n")
}

fn items() -> Vec<syn::Item> {
    let folder =
        fs_err::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).expect("the source");
    let parse =
        |file: &Path| syn::parse_file(&fs_err::read_to_string(file).expect("a flat folder"));
    folder.flat_map(|entry| parse(&entry.expect("an entry").path()).expect("Rust").items).collect()
}

fn is_public(visibility: &syn::Visibility) -> bool {
    matches!(visibility, syn::Visibility::Public(_))
}

fn add_names(tree: &syn::UseTree, names: &mut Vec<String>) {
    match tree {
        syn::UseTree::Path(step) => add_names(&step.tree, names),
        syn::UseTree::Group(group) => group.items.iter().for_each(|item| add_names(item, names)),
        leaf => names.push(one_line(leaf)),
    }
}

fn add_trait(item: &syn::ItemTrait, lines: &mut Vec<String>) {
    lines.push(format!("trait {}: {}", item.ident, one_line(&item.supertraits)));
    lines.extend(item.items.iter().map(|member| match member {
        syn::TraitItem::Fn(method) if method.default.is_some() => {
            format!("{} {{ .. }}", one_line(&method.sig))
        }
        syn::TraitItem::Fn(method) => format!("{};", one_line(&method.sig)),
        other => one_line(other),
    }));
}

fn add_methods(item: &syn::ItemImpl, lines: &mut Vec<String>) {
    for member in &item.items {
        if let syn::ImplItem::Fn(method) = member
            && is_public(&method.vis)
        {
            lines.push(format!("{}: {}", one_line(&item.self_ty), one_line(&method.sig)));
        }
    }
}

/// The source of `syntax`, the same however it is wrapped.
fn one_line(syntax: &impl Spanned) -> String {
    let source = syntax.span().source_text().unwrap_or_default();
    source.split_whitespace().collect::<Vec<_>>().join(" ").replace("( ", "(").replace(", )", ")")
}
