//! The YAML that pnpm and Berry write, that prettier makes of it, and that people write beside it.

use std::borrow::Cow;

use super::anchors::{Anchors, merge};
use super::cursor::Cursor;
use super::{Budget, Entry, Flaw, Value};

/// Reads every document that is not empty.
pub(crate) fn parse_documents(text: &str) -> Result<Vec<Value<'_>>, Flaw> {
    documents(text).map_err(|flaw| blame_white_space(text, flaw.line).unwrap_or(flaw))
}

/// White space that YAML forbids cannot be seen, and makes a later line look like the fault.
fn blame_white_space(text: &str, failed_at: u32) -> Option<Flaw> {
    (1..=failed_at).zip(text.lines()).find_map(|(number, line)| {
        let content = line.trim_start_matches(' ');
        if content.starts_with('\t') && !content.trim().is_empty() {
            Some(Flaw::new(number, "it is indented with a tab, and YAML takes spaces"))
        } else if content.starts_with('\u{a0}') || content.contains(":\u{a0}") {
            Some(Flaw::new(number, "it has a no-break space in place of a space"))
        } else {
            None
        }
    })
}

fn documents(text: &str) -> Result<Vec<Value<'_>>, Flaw> {
    let mut parser = Parser {
        cursor: Cursor::new(text),
        budget: Budget::default(),
        anchors: Anchors::default(),
    };
    let mut documents = Vec::new();
    loop {
        parser.cursor.skip_blank();
        if parser.cursor.is_done() {
            return Ok(documents);
        } else if parser.cursor.at_document_marker() {
            parser.cursor.advance(3);
            continue;
        }
        documents.push(parser.block(0, 0)?);
        parser.cursor.skip_blank();
        if parser.cursor.indent().is_some() {
            return Err(parser.cursor.flaw("this line does not fit those above it"));
        }
    }
}

/// Reads a file of settings, which may be empty.
pub(crate) fn parse(text: &str) -> Result<Value<'_>, Flaw> {
    match parse_documents(text)?.into_iter().next() {
        Some(Value::Text(_) | Value::List(_)) => Err(Flaw::new(1, "expected keys and values")),
        document => Ok(document.unwrap_or(Value::Null)),
    }
}

/// Throughout, `floor` is the least column at which a later line still belongs to a value.
struct Parser<'a> {
    cursor: Cursor<'a>,
    budget: Budget,
    anchors: Anchors<'a>,
}

impl<'a> Parser<'a> {
    /// A value at a place where a map or a list may start.
    fn block(&mut self, floor: usize, depth: usize) -> Result<Value<'a>, Flaw> {
        let start = self.cursor.clone();
        if self.cursor.at_indicator(b'-') {
            return self.list(start.column(), depth);
        }
        let is_map = self.key().is_ok();
        self.cursor = start;
        if is_map { self.map(self.cursor.column(), depth) } else { self.inline(floor, depth) }
    }

    fn map(&mut self, column: usize, depth: usize) -> Result<Value<'a>, Flaw> {
        let mut entries = Vec::new();
        loop {
            let line = self.cursor.line();
            self.budget.spend(depth, line)?;
            let is_explicit = self.cursor.at_indicator(b'?');
            let key = self.key()?;
            let value = self.value(column, is_explicit, true, depth + 1)?;
            entries.push(Entry { key, line, value });
            if !self.continues_at(column)? {
                return merge(entries);
            }
        }
    }

    fn list(&mut self, column: usize, depth: usize) -> Result<Value<'a>, Flaw> {
        let mut items = Vec::new();
        loop {
            self.budget.spend(depth, self.cursor.line())?;
            self.cursor.advance(1);
            items.push(self.value(column, true, false, depth + 1)?);
            if !(self.continues_at(column)? && self.cursor.at_indicator(b'-')) {
                return Ok(Value::List(items));
            }
        }
    }

    /// Moves to the next line, and says whether it stands at `column`.
    fn continues_at(&mut self, column: usize) -> Result<bool, Flaw> {
        self.cursor.skip_blank();
        match self.cursor.indent() {
            Some(_) if !self.cursor.starts_line() => Err(self.cursor.flaw("text follows a value")),
            Some(next) if next > column => Err(self.cursor.flaw("this line is indented too far")),
            next => Ok(next == Some(column)),
        }
    }

    /// A key with its colon. One that is very long is written `? key`, with the colon below.
    fn key(&mut self) -> Result<Cow<'a, str>, Flaw> {
        let start = self.cursor.clone();
        let is_explicit = self.cursor.at_indicator(b'?');
        if is_explicit {
            self.cursor.advance(1);
            self.cursor.skip_blank();
        }
        let key = match self.cursor.peek() {
            Some(b'"' | b'\'') => Some(self.cursor.quoted()?),
            Some(b'{' | b'[' | b'&' | b'*' | b'!' | b'|' | b'>') => None,
            _ => Some(self.cursor.plain(false).into()),
        };
        if is_explicit {
            self.cursor.skip_blank();
        }
        self.cursor.skip_spaces();
        match key {
            Some(key) if self.cursor.at_indicator(b':') => {
                self.cursor.advance(1);
                Ok(key)
            }
            _ => Err(start.flaw("expected `key: value`")),
        }
    }

    /// What follows the `:` or `-` of an entry at `column`.
    fn value(
        &mut self,
        column: usize,
        may_nest_on_line: bool,
        in_map: bool,
        depth: usize,
    ) -> Result<Value<'a>, Flaw> {
        self.cursor.skip_spaces();
        let anchor = (self.cursor.peek() == Some(b'&')).then(|| self.cursor.word());
        let line = self.cursor.line();
        self.cursor.skip_blank();
        let value = match self.cursor.indent() {
            Some(_) if self.cursor.line() == line && !may_nest_on_line => {
                self.inline(column + 1, depth)?
            }
            Some(next) if next > column => self.block(column + 1, depth)?,
            Some(next) if next == column && in_map && self.cursor.at_indicator(b'-') => {
                self.list(column, depth)?
            }
            _ => Value::Null,
        };
        if let Some(anchor) = anchor {
            self.anchors.name(&anchor[1..], &value, line)?;
        }
        Ok(value)
    }

    /// A value that is no block map or list.
    fn inline(&mut self, floor: usize, depth: usize) -> Result<Value<'a>, Flaw> {
        match self.cursor.peek() {
            Some(b'{' | b'[' | b'"' | b'\'' | b'*' | b'&' | b'!') => self.flow(depth),
            Some(b'|' | b'>') => Ok(Value::Text(self.cursor.block_scalar(floor).into())),
            _ => {
                let mut text = Cow::Borrowed(self.cursor.plain(false));
                loop {
                    self.cursor.skip_blank();
                    let is_deeper = self.cursor.indent().is_some_and(|next| next >= floor);
                    if !(is_deeper && self.cursor.starts_line()) {
                        return Ok(plain_value(text));
                    }
                    match self.cursor.plain(false) {
                        "" => return Err(self.cursor.flaw("expected a value")),
                        more => text.to_mut().extend([" ", more]),
                    }
                }
            }
        }
    }

    fn flow(&mut self, depth: usize) -> Result<Value<'a>, Flaw> {
        self.cursor.skip_blank();
        let line = self.cursor.line();
        self.budget.spend(depth, line)?;
        match self.cursor.peek() {
            Some(b'"' | b'\'') => Ok(Value::Text(self.cursor.quoted()?)),
            Some(b'[') => self.flow_items(b']', |parser| parser.flow(depth + 1)).map(Value::List),
            Some(b'{') => self.flow_items(b'}', |it| it.flow_entry(depth + 1)).and_then(merge),
            Some(b'*') => {
                let (value, levels) = self.anchors.copy(&self.cursor.word()[1..], line)?;
                self.budget.spend(depth + levels, line)?;
                Ok(value)
            }
            Some(b'&') => {
                let (anchor, value) = (self.cursor.word(), self.flow(depth + 1)?);
                self.anchors.name(&anchor[1..], &value, line)?;
                Ok(value)
            }
            Some(b'!') => Err(self.cursor.flaw("a value that starts with `!` needs quotes")),
            None => Err(self.cursor.flaw("the file is cut short")),
            Some(_) => match self.cursor.plain(true) {
                "" => Err(self.cursor.flaw("expected a value")),
                text => Ok(plain_value(text.into())),
            },
        }
    }

    fn flow_entry(&mut self, depth: usize) -> Result<Entry<'a>, Flaw> {
        let line = self.cursor.line();
        let key = self.flow(depth)?;
        self.cursor.skip_blank();
        match (key, self.cursor.eat(b':')) {
            (Value::Text(key), true) => Ok(Entry { key, line, value: self.flow(depth)? }),
            _ => Err(self.cursor.flaw("expected `key: value`")),
        }
    }

    fn flow_items<Item>(
        &mut self,
        close: u8,
        item: impl Fn(&mut Self) -> Result<Item, Flaw>,
    ) -> Result<Vec<Item>, Flaw> {
        self.cursor.advance(1);
        let mut items = Vec::new();
        loop {
            self.cursor.skip_blank();
            if self.cursor.eat(close) {
                return Ok(items);
            }
            items.push(item(self)?);
            self.cursor.skip_blank();
            if !self.cursor.eat(b',') && self.cursor.peek() != Some(close) {
                return Err(self.cursor.flaw(format!("expected `,` or `{}`", char::from(close))));
            }
        }
    }
}

fn plain_value(text: Cow<'_, str>) -> Value<'_> {
    if text == "null" || text == "~" { Value::Null } else { Value::Text(text) }
}
