//! Follows renames, re-exports and globs to what a path may mean.
//!
//! It knows modules and imports but not items, so it errs towards more meanings.

use std::collections::BTreeSet;

use super::{Mention, Role, Segments, Source};

impl Source {
    /// Each full path that `mention` may stand for. Those in this crate start with `crate`.
    pub(crate) fn meanings(&self, mention: &Mention) -> BTreeSet<Segments> {
        if matches!(mention.role, Role::Method { .. }) {
            return BTreeSet::new();
        }
        Resolver { source: self, following: Vec::new() }.resolve(mention, &[])
    }

    /// The crate that `mention` starts with, as it is written, unless a local name hides it.
    pub(crate) fn crate_named<'m>(&self, mention: &'m Mention) -> Option<&'m str> {
        let first = mention.path.first()?;
        if mention.is_global {
            return Some(first);
        }
        if mention.path.len() == 1 && !mention.is_import() {
            return None;
        }
        let module = &mention.place.module;
        let is_hidden = self.has_module(module, first)
            || self.imports_of(module).any(|(_, import)| match &import.role {
                Role::Import(name) => name == first && import.path[0] != *first,
                _ => import.path == ["super"] && self.has_module(parent(module), first),
            });
        (!is_hidden).then_some(first)
    }

    pub(crate) fn has_module(&self, parent: &[String], name: &str) -> bool {
        self.modules.contains(&[parent, &[name.to_owned()]].concat())
    }

    fn imports_of(&self, module: &[String]) -> impl Iterator<Item = (usize, &Mention)> {
        let imports = self.imports.iter().map(|&at| (at, &self.mentions[at]));
        imports.filter(move |(_, import)| import.place.module == module)
    }
}

struct Resolver<'s> {
    source: &'s Source,
    /// The imports being followed, each at most once, so that cycles end.
    following: Vec<usize>,
}

impl Resolver<'_> {
    /// The meanings of `mention`'s path with `rest` appended.
    fn resolve(&mut self, mention: &Mention, rest: &[String]) -> BTreeSet<Segments> {
        let path = [&mention.path, rest].concat();
        let mut meanings = BTreeSet::new();
        if !mention.is_global {
            meanings = self.look_in(&mention.place.module, &path, mention.role != Role::Glob);
        }
        if !is_relative(&path[0]) && self.source.crate_named(mention).is_some() {
            meanings.insert(path);
        }
        meanings
    }

    fn look_in(&mut self, module: &[String], path: &[String], globs: bool) -> BTreeSet<Segments> {
        let here = BTreeSet::from([[&["crate".to_owned()], module, path].concat()]);
        let Some((first, rest)) = path.split_first() else { return here };
        let mut meanings = match first.as_str() {
            "crate" => return self.look_in(&[], rest, true),
            "self" => return self.look_in(module, rest, true),
            "super" => return self.look_in(parent(module), rest, true),
            _ if self.source.has_module(module, first) => {
                self.look_in(&[module, &path[..1]].concat(), rest, true)
            }
            _ => here,
        };
        for (at, import) in self.source.imports_of(module) {
            let rest = match &import.role {
                _ if self.following.contains(&at) => continue,
                Role::Import(name) if name == first => rest,
                Role::Glob if globs => path,
                _ => continue,
            };
            self.following.push(at);
            meanings.extend(self.resolve(import, rest));
            self.following.pop();
        }
        meanings
    }
}

fn is_relative(segment: &str) -> bool {
    matches!(segment, "crate" | "self" | "super" | "Self")
}

fn parent(module: &[String]) -> &[String] {
    module.split_last().map_or(module, |(_, parent)| parent)
}
