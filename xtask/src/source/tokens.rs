//! Finds paths in macro bodies and attributes, which have no syntax tree.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::visit::{Reader, name};
use super::{Role, Segments};

/// Attribute keys whose string is code, as in `#[serde(with = "path")]`.
const KEYS_OF_CODE: [&str; 14] = [
    "bound",
    "crate",
    "default",
    "deserialize",
    "deserialize_with",
    "from",
    "into",
    "remote",
    "schema_with",
    "serialize",
    "serialize_with",
    "skip_serializing_if",
    "try_from",
    "with",
];

impl Reader<'_> {
    pub(super) fn read_tokens(&mut self, stream: TokenStream) {
        let tokens: Vec<TokenTree> = stream.into_iter().collect();
        let mut at = 0;
        while let Some(token) = tokens.get(at) {
            let before = &tokens[..at];
            at += match token {
                TokenTree::Group(group) if before.last().is_some_and(|last| is(last, '#')) => {
                    self.read_attribute(group.stream());
                    1
                }
                TokenTree::Group(group) => {
                    self.read_tokens(group.stream());
                    1
                }
                TokenTree::Ident(_) => self
                    .read_import(&tokens[at..])
                    .unwrap_or_else(|| self.read_token_path(before, &tokens[at..])),
                _ => 1,
            };
        }
    }

    /// Reads the inside of `#[..]`.
    pub(super) fn read_attribute(&mut self, stream: TokenStream) {
        let tokens: Vec<TokenTree> = stream.clone().into_iter().collect();
        let Some(TokenTree::Ident(first)) = tokens.first() else { return self.read_tokens(stream) };
        match (name(first).as_str(), &tokens[1..]) {
            ("doc" | "cfg", _) => {}
            ("macro_export", _) => {
                self.source.exports.push(("a macro".into(), self.at(first.span())));
            }
            ("path", [_, file]) => self.relocate(&string(file).unwrap_or_default(), first.span()),
            ("cfg_attr", [TokenTree::Group(list)]) => {
                let list: Vec<TokenTree> = list.stream().into_iter().collect();
                for attribute in list.split(|token| is(token, ',')).skip(1) {
                    self.read_attribute(attribute.iter().cloned().collect());
                }
            }
            _ => {
                self.read_quoted_code(&tokens);
                self.read_tokens(stream);
            }
        }
    }

    fn read_quoted_code(&mut self, tokens: &[TokenTree]) {
        for (at, token) in tokens.iter().enumerate() {
            match (token, &tokens[at + 1..]) {
                (TokenTree::Group(group), _) => {
                    self.read_quoted_code(&group.stream().into_iter().collect::<Vec<_>>());
                }
                (TokenTree::Ident(key), [equals, TokenTree::Literal(quoted), ..])
                    if is(equals, '=') && KEYS_OF_CODE.contains(&name(key).as_str()) =>
                {
                    if let syn::Lit::Str(quoted) = syn::Lit::new(quoted.clone()) {
                        self.read_tokens(quoted.parse().unwrap_or_default());
                    }
                }
                _ => {}
            }
        }
    }

    /// Reads the `use` or `extern crate` that `tokens` start with, and says how many it took.
    fn read_import(&mut self, tokens: &[TokenTree]) -> Option<usize> {
        if !matches!(&tokens[0], TokenTree::Ident(word) if word == "use" || word == "extern") {
            return None;
        }
        let length = tokens.iter().position(|token| is(token, ';'))? + 1;
        let item: syn::Item = syn::parse2(tokens[..length].iter().cloned().collect()).ok()?;
        syn::visit::Visit::visit_item(self, &item);
        Some(length)
    }

    /// Reads the path that `tokens` start with, and says how many it took.
    fn read_token_path(&mut self, before: &[TokenTree], tokens: &[TokenTree]) -> usize {
        let span = tokens[0].span();
        let mut path = Segments::new();
        let mut rest = tokens;
        while let [TokenTree::Ident(segment), after @ ..] = rest {
            path.push(name(segment));
            rest = after;
            match after {
                [a, b, TokenTree::Ident(_), ..] if is(a, ':') && is(b, ':') => rest = &after[2..],
                _ => break,
            }
        }
        let is_call = matches!(rest, [TokenTree::Group(list), ..] if list.delimiter() == Delimiter::Parenthesis);
        let role = match (before, rest) {
            (_, [bang, TokenTree::Group(body), ..]) if is(bang, '!') => {
                if path.last().is_some_and(|called| called == "include") {
                    self.include(body.stream(), span);
                }
                Some(Role::Macro)
            }
            ([.., receiver, dot], _) if is(dot, '.') && !is(receiver, '.') => {
                is_call.then(|| Role::Method { on_self: receiver.to_string() == "self" })
            }
            // `name::{..}` or `name::$rest`, in an import that only its expansion completes.
            (_, [a, b, next, ..]) if is(a, ':') && is(b, ':') && !is(next, '<') => Some(Role::Glob),
            // A lone lower-case word is a variable, a field or a keyword.
            _ => (path.len() > 1 || is_call || path[0].starts_with(char::is_uppercase))
                .then_some(Role::Other),
        };
        if let Some(role) = role {
            self.mention(path, false, role, span);
        }
        tokens.len() - rest.len()
    }
}

fn is(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}

fn string(token: &TokenTree) -> Option<String> {
    syn::parse2::<syn::LitStr>(token.clone().into()).ok().map(|literal| literal.value())
}
