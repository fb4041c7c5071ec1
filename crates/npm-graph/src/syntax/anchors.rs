//! YAML's anchors, aliases and merge keys. Each copy is paid for, so no file can blow up.

use std::collections::BTreeMap;

use super::{Entry, Flaw, Value, keep_last};
use crate::limits::MAX_ALIAS_BYTES;

/// The values that a file has named so far.
#[derive(Default)]
pub(super) struct Anchors<'a> {
    named: BTreeMap<&'a str, (Value<'a>, Size)>,
    copied_bytes: usize,
}

impl<'a> Anchors<'a> {
    pub(super) fn name(&mut self, name: &'a str, value: &Value<'a>, line: u32) -> Result<(), Flaw> {
        let size = Size::of(value);
        self.pay(size, line)?;
        self.named.insert(name, (value.clone(), size));
        Ok(())
    }

    /// A copy of the value called `name`, and how many levels it has below its top.
    pub(super) fn copy(&mut self, name: &str, line: u32) -> Result<(Value<'a>, usize), Flaw> {
        let unknown = || Flaw::new(line, format!("the YAML alias `*{name}` has no anchor"));
        let size = self.named.get(name).ok_or_else(unknown)?.1;
        self.pay(size, line)?;
        Ok((self.named[name].0.clone(), size.levels))
    }

    fn pay(&mut self, size: Size, line: u32) -> Result<(), Flaw> {
        self.copied_bytes += size.bytes;
        if self.copied_bytes > MAX_ALIAS_BYTES {
            let limit = MAX_ALIAS_BYTES >> 20;
            let problem = format!("its YAML aliases copy more than the limit of {limit} MiB");
            return Err(Flaw::new(line, problem));
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Size {
    bytes: usize,
    levels: usize,
}

impl Size {
    fn of(value: &Value<'_>) -> Self {
        /// What a value costs beyond its text.
        const OVERHEAD: usize = 64;
        let own = Self { bytes: OVERHEAD + value.text().map_or(0, str::len), levels: 0 };
        let items = value.items().iter().map(|item| (0, item));
        let entries = value.entries().iter().map(|entry| (entry.key.len(), &entry.value));
        items.chain(entries).fold(own, |sum, (key, inner)| {
            let inner = Self::of(inner);
            Self { bytes: sum.bytes + key + inner.bytes, levels: sum.levels.max(inner.levels + 1) }
        })
    }
}

/// A map, with what its `<<` keys stand for. Its own keys win, then those of the earlier source.
pub(super) fn merge(entries: Vec<Entry<'_>>) -> Result<Value<'_>, Flaw> {
    let is_merge = |entry: &Entry<'_>| entry.key == "<<";
    if !entries.iter().any(is_merge) {
        return Ok(Value::Map(entries));
    }
    let (borrowed, own): (Vec<_>, Vec<_>) = entries.into_iter().partition(is_merge);
    let mut merged = Vec::new();
    for Entry { line, value, .. } in borrowed.into_iter().rev() {
        let sources = if let Value::List(sources) = value { sources } else { vec![value] };
        for source in sources.into_iter().rev() {
            let Value::Map(entries) = source else {
                return Err(Flaw::new(line, "`<<` should hold keys and values"));
            };
            merged.extend(entries);
        }
    }
    merged.extend(own);
    Ok(Value::Map(keep_last(merged)))
}
