//! Both Yarns key an entry by the requests that it answers, each written `name@spec`.

use std::collections::HashMap;

use crate::builder::Handle;
use crate::spec::split_descriptor;

/// The requests in an entry's key.
pub(super) fn in_key(key: &str) -> impl Iterator<Item = (&str, &str)> {
    key.split(',').map(str::trim).map(|it| split_descriptor(it).unwrap_or((it, "")))
}

/// A spec without what Berry adds to it: the default protocol, and the dependent it is bound to.
pub(super) fn bare(spec: &str) -> &str {
    let spec = spec.split_once("::").map_or(spec, |(spec, _)| spec);
    spec.strip_prefix("npm:").unwrap_or(spec).trim()
}

/// Which entry answers which request.
#[derive(Default)]
pub(super) struct Descriptors<'a> {
    exact: HashMap<(&'a str, &'a str), Handle>,
    /// For each name, its first entry, and its first that was asked for by place.
    by_name: HashMap<&'a str, (Handle, Option<Handle>)>,
}

impl<'a> Descriptors<'a> {
    pub(super) fn insert(&mut self, key: &'a str, handle: Handle) {
        for (name, spec) in in_key(key) {
            self.exact.insert((name, bare(spec)), handle);
            let (_, placed) = self.by_name.entry(name).or_insert((handle, None));
            if super::source::is_place(spec) {
                placed.get_or_insert(handle);
            }
        }
    }

    pub(super) fn get(&self, name: &str, spec: &str) -> Option<Handle> {
        self.exact.get(&(name, bare(spec))).copied()
    }

    /// Some entry that was asked for by place. Yarn respells paths, so their text may not match.
    pub(super) fn any_placed(&self, name: &str) -> Option<Handle> {
        self.by_name.get(name)?.1
    }

    pub(super) fn any(&self, name: &str) -> Option<Handle> {
        self.by_name.get(name).map(|(first, _)| *first)
    }
}
