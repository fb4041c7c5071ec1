//! JSON, with the comments and trailing commas that bun allows.

use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};

use super::{Budget, Entry, Flaw, Value, line_breaks};

/// Reads a file that holds one object.
pub(crate) fn parse(text: &str) -> Result<Value<'_>, Flaw> {
    let scanner = Scanner::new(text, &ScannerOptions::default());
    let mut parser = Parser { text, scanner, counted: 0, line: 1, budget: Budget::default() };
    if parser.token()? != Token::OpenBrace {
        return Err(parser.flaw("expected a JSON object"));
    }
    let value = parser.object(0)?;
    match parser.next()? {
        None => Ok(value),
        Some(_) => Err(parser.flaw("text follows the closing `}`")),
    }
}

struct Parser<'a> {
    text: &'a str,
    scanner: Scanner<'a>,
    /// The offset up to which `line` has counted.
    counted: usize,
    line: u32,
    budget: Budget,
}

impl<'a> Parser<'a> {
    fn line(&mut self) -> u32 {
        let start = self.scanner.token_start();
        self.line += line_breaks(self.text.as_bytes().get(self.counted..start).unwrap_or_default());
        self.counted = start;
        self.line
    }

    fn flaw(&mut self, problem: impl Into<String>) -> Flaw {
        Flaw::new(self.line(), problem)
    }

    fn next(&mut self) -> Result<Option<Token<'a>>, Flaw> {
        loop {
            match self.scanner.scan() {
                Ok(Some(Token::CommentLine(_) | Token::CommentBlock(_))) => {}
                Ok(token) => return Ok(token),
                Err(error) => return Err(self.flaw(error.kind().to_string().to_lowercase())),
            }
        }
    }

    fn token(&mut self) -> Result<Token<'a>, Flaw> {
        self.next()?.ok_or_else(|| self.flaw("the file is cut short"))
    }

    fn value(&mut self, first: Token<'a>, depth: usize) -> Result<Value<'a>, Flaw> {
        self.budget.spend(depth, self.line)?;
        match first {
            Token::OpenBrace => self.object(depth),
            Token::OpenBracket => self.array(depth),
            Token::String(text) => Ok(Value::Text(text)),
            Token::Number(text) => Ok(Value::Text(text.into())),
            Token::Boolean(truth) => Ok(Value::Text(if truth { "true" } else { "false" }.into())),
            Token::Null => Ok(Value::Null),
            _ => Err(self.flaw("expected a value")),
        }
    }

    fn object(&mut self, depth: usize) -> Result<Value<'a>, Flaw> {
        let mut entries = Vec::new();
        loop {
            let key = match self.token()? {
                Token::CloseBrace => break,
                Token::String(key) => key,
                _ => return Err(self.flaw("expected a quoted key")),
            };
            let line = self.line();
            if self.token()? != Token::Colon {
                return Err(self.flaw("expected `:`"));
            }
            let first = self.token()?;
            entries.push(Entry { key, line, value: self.value(first, depth + 1)? });
            match self.token()? {
                Token::Comma => {}
                Token::CloseBrace => break,
                _ => return Err(self.flaw("expected `,` or `}`")),
            }
        }
        Ok(Value::Map(entries))
    }

    fn array(&mut self, depth: usize) -> Result<Value<'a>, Flaw> {
        let mut items = Vec::new();
        loop {
            match self.token()? {
                Token::CloseBracket => break,
                first => items.push(self.value(first, depth + 1)?),
            }
            match self.token()? {
                Token::Comma => {}
                Token::CloseBracket => break,
                _ => return Err(self.flaw("expected `,` or `]`")),
            }
        }
        Ok(Value::List(items))
    }
}
