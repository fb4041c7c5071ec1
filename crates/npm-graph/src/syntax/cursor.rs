//! A place in indented text, and the scalars that can be read from there.

use std::borrow::Cow;

use super::Flaw;

/// It only ever stops at an ASCII byte or the end, so its offset is a character boundary.
#[derive(Clone)]
pub(super) struct Cursor<'a> {
    text: &'a str,
    at: usize,
    line: u32,
    line_start: usize,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, at: 0, line: 1, line_start: 0 }
    }

    pub(super) fn line(&self) -> u32 {
        self.line
    }

    pub(super) fn column(&self) -> usize {
        self.at - self.line_start
    }

    /// The column, unless the document has ended.
    pub(super) fn indent(&self) -> Option<usize> {
        (!self.is_done() && !self.at_document_marker()).then(|| self.column())
    }

    pub(super) fn flaw(&self, problem: impl Into<String>) -> Flaw {
        Flaw::new(self.line, problem)
    }

    pub(super) fn is_done(&self) -> bool {
        self.at == self.text.len()
    }

    pub(super) fn peek(&self) -> Option<u8> {
        self.ahead(0)
    }

    fn ahead(&self, bytes: usize) -> Option<u8> {
        self.text.as_bytes().get(self.at + bytes).copied()
    }

    fn is_break_ahead(&self, bytes: usize) -> bool {
        self.ahead(bytes).is_none_or(|byte| byte.is_ascii_whitespace())
    }

    /// Steps over bytes that are known to be there, and to hold no line break.
    pub(super) fn advance(&mut self, bytes: usize) {
        self.at += bytes;
    }

    pub(super) fn eat(&mut self, byte: u8) -> bool {
        let is_there = self.peek() == Some(byte);
        self.at += usize::from(is_there);
        is_there
    }

    /// Whether `byte` is next, with white space after it.
    pub(super) fn at_indicator(&self, byte: u8) -> bool {
        self.peek() == Some(byte) && self.is_break_ahead(1)
    }

    pub(super) fn at_document_marker(&self) -> bool {
        self.at == self.line_start
            && matches!(self.text.get(self.at..self.at + 3), Some("---" | "..."))
            && self.is_break_ahead(3)
    }

    /// Whether only indentation comes before it on its line.
    pub(super) fn starts_line(&self) -> bool {
        self.text.as_bytes()[self.line_start..self.at].iter().all(u8::is_ascii_whitespace)
    }

    pub(super) fn at_line_end(&self) -> bool {
        matches!(self.peek(), None | Some(b'\n' | b'#'))
    }

    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let rest = &self.text[self.at..];
        let length = rest.bytes().position(|byte| !wanted(byte)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    pub(super) fn skip_spaces(&mut self) {
        self.take_while(|byte| matches!(byte, b' ' | b'\t'));
    }

    fn eat_line_break(&mut self) -> bool {
        let is_there = self.eat(b'\n');
        if is_there {
            self.line += 1;
            self.line_start = self.at;
        }
        is_there
    }

    /// Skips white space, line breaks and comments.
    pub(super) fn skip_blank(&mut self) {
        loop {
            self.skip_spaces();
            if self.peek() == Some(b'#') {
                self.take_while(|byte| byte != b'\n');
            }
            if !self.eat_line_break() {
                return;
            }
        }
    }

    /// The text up to white space or the punctuation of a list.
    pub(super) fn word(&mut self) -> &'a str {
        self.take_while(|byte| !byte.is_ascii_whitespace() && !matches!(byte, b',' | b']' | b'}'))
    }

    /// An unquoted YAML scalar, up to the end of its line at most.
    pub(super) fn plain(&mut self, in_flow: bool) -> &'a str {
        let start = self.at;
        loop {
            self.take_while(|byte| !matches!(byte, b'\n' | b':' | b'#' | b',' | b']' | b'}'));
            let ends = match self.peek() {
                None | Some(b'\n') => true,
                Some(b':') => self.is_break_ahead(1),
                Some(b'#') => self.text[..self.at].ends_with([' ', '\t']),
                Some(_) => in_flow,
            };
            if ends {
                return self.text[start..self.at].trim_ascii_end();
            }
            self.at += 1;
        }
    }

    /// The lines of a `|` or `>` scalar. No reader needs their exact folding, so they stay raw.
    pub(super) fn block_scalar(&mut self, floor: usize) -> &'a str {
        self.take_while(|byte| byte != b'\n');
        let start = self.at;
        while self.eat_line_break() {
            self.skip_spaces();
            if self.column() < floor && self.peek() != Some(b'\n') {
                break;
            }
            self.take_while(|byte| byte != b'\n');
        }
        self.text[start..self.at].trim_ascii()
    }

    /// A string in the single or double quotes that come next.
    pub(super) fn quoted(&mut self) -> Result<Cow<'a, str>, Flaw> {
        let unclosed = self.line;
        let quote = if self.eat(b'\'') { b'\'' } else { b'"' };
        self.at += usize::from(quote == b'"');
        let is_ordinary = |byte| byte != quote && byte != b'\n' && (byte != b'\\' || quote != b'"');
        let mut text = Cow::Borrowed(self.take_while(is_ordinary));
        loop {
            if self.eat(quote) {
                if quote == b'"' || !self.eat(quote) {
                    return Ok(text);
                }
                text.to_mut().push('\'');
            } else if self.eat(b'\\') {
                let escaped = self.escape()?;
                text.to_mut().extend(escaped);
            } else if self.eat_line_break() {
                self.skip_spaces();
                let kept = text.trim_ascii_end().len();
                text.to_mut().replace_range(kept.., " ");
            } else {
                return Err(Flaw::new(unclosed, "a quote is never closed"));
            }
            text.to_mut().push_str(self.take_while(is_ordinary));
        }
    }

    /// What follows a backslash, which is nothing if that joins two lines.
    fn escape(&mut self) -> Result<Option<char>, Flaw> {
        if self.eat_line_break() {
            self.skip_spaces();
            return Ok(None);
        }
        let letter = self.text[self.at..].chars().next();
        self.at += letter.map_or(0, char::len_utf8);
        let digits = match letter {
            Some('x') => 2,
            Some('u') => 4,
            Some('U') => 8,
            Some('n') => return Ok(Some('\n')),
            Some('r') => return Ok(Some('\r')),
            Some('t') => return Ok(Some('\t')),
            Some('"' | '\\' | '/' | ' ') | None => return Ok(letter),
            Some(_) => return Ok(Some(char::REPLACEMENT_CHARACTER)),
        };
        let code = self.text.get(self.at..self.at + digits).map(|it| u32::from_str_radix(it, 16));
        let Some(Ok(code)) = code else { return Err(self.flaw("an escape lacks its digits")) };
        self.at += digits;
        Ok(Some(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)))
    }
}
