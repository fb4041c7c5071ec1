//! Yarn 1's own notation, which looks like YAML and is not.

use std::borrow::Cow;

use super::cursor::Cursor;
use super::{Budget, Entry, Flaw, Value};

/// Reads a lockfile. Keys that share an entry are joined by `, `, as Berry writes them.
pub(crate) fn parse(text: &str) -> Result<Value<'_>, Flaw> {
    let mut cursor = Cursor::new(text);
    cursor.skip_blank();
    let tree = map(&mut cursor, &mut Budget::default(), 0)?;
    if cursor.is_done() {
        Ok(tree)
    } else {
        Err(cursor.flaw("this line does not fit those above it"))
    }
}

fn map<'a>(cursor: &mut Cursor<'a>, budget: &mut Budget, depth: usize) -> Result<Value<'a>, Flaw> {
    let column = cursor.column();
    let mut entries = Vec::new();
    while cursor.indent() == Some(column) {
        let line = cursor.line();
        budget.spend(depth, line)?;
        let (key, has_colon) = key(cursor)?;
        let value = if !cursor.at_line_end() {
            Value::Text(token(cursor)?)
        } else if has_colon {
            Value::Null
        } else {
            return Err(cursor.flaw("expected a key and its value"));
        };
        cursor.skip_spaces();
        if !cursor.at_line_end() {
            return Err(cursor.flaw("text follows a value"));
        }
        cursor.skip_blank();
        let opens = value.is_null() && cursor.indent().is_some_and(|next| next > column);
        let value = if opens { map(cursor, budget, depth + 1)? } else { value };
        entries.push(Entry { key, line, value });
    }
    Ok(Value::Map(entries))
}

/// The keys of a line, and whether a colon ends them.
fn key<'a>(cursor: &mut Cursor<'a>) -> Result<(Cow<'a, str>, bool), Flaw> {
    let mut keys = Cow::Borrowed("");
    loop {
        let is_quoted = cursor.peek() == Some(b'"');
        let (key, has_colon) = match token(cursor)? {
            Cow::Borrowed(word) if !is_quoted && let Some(key) = word.strip_suffix(':') => {
                (key.into(), true)
            }
            key => (key, cursor.eat(b':')),
        };
        if keys.is_empty() {
            keys = key;
        } else {
            keys.to_mut().extend([", ", &key]);
        }
        let has_more = !has_colon && cursor.eat(b',');
        cursor.skip_spaces();
        if !has_more {
            return Ok((keys, has_colon));
        }
    }
}

fn token<'a>(cursor: &mut Cursor<'a>) -> Result<Cow<'a, str>, Flaw> {
    if cursor.peek() == Some(b'"') {
        return cursor.quoted();
    }
    match cursor.word() {
        "" => Err(cursor.flaw("expected a word or a quoted string")),
        word => Ok(word.into()),
    }
}
