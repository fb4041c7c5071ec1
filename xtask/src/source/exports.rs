//! Finds the names that a crate's root makes public.

use syn::spanned::Spanned;

use super::Role;
use super::visit::{Reader, name};

impl Reader<'_> {
    /// Notes what the items of a crate's root make public. A macro there could make anything public.
    pub(super) fn note_exports(&mut self, items: &[syn::Item]) {
        for item in items {
            let (visibility, ident) = match item {
                syn::Item::Use(item) if matches!(item.vis, syn::Visibility::Public(_)) => {
                    let first = self.source.mentions.len();
                    self.read_use(item);
                    let imports = self.source.mentions.drain(first..);
                    self.source.exports.extend(imports.map(|import| match import.role {
                        Role::Import(bound) => (bound, import.place),
                        _ => (format!("{}::*", import.path.join("::")), import.place),
                    }));
                    continue;
                }
                syn::Item::Macro(item) if item.ident.is_none() => {
                    self.source
                        .exports
                        .push(("a macro's expansion".into(), self.at(item.mac.span())));
                    continue;
                }
                syn::Item::Const(item) => (&item.vis, &item.ident),
                syn::Item::Enum(item) => (&item.vis, &item.ident),
                syn::Item::ExternCrate(item) => (&item.vis, &item.ident),
                syn::Item::Fn(item) => (&item.vis, &item.sig.ident),
                syn::Item::Mod(item) => (&item.vis, &item.ident),
                syn::Item::Static(item) => (&item.vis, &item.ident),
                syn::Item::Struct(item) => (&item.vis, &item.ident),
                syn::Item::Trait(item) => (&item.vis, &item.ident),
                syn::Item::Type(item) => (&item.vis, &item.ident),
                syn::Item::Union(item) => (&item.vis, &item.ident),
                _ => continue,
            };
            if matches!(visibility, syn::Visibility::Public(_)) {
                self.source.exports.push((name(ident), self.at(ident.span())));
            }
        }
    }
}
