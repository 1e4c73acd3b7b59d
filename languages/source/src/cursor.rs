//! Combinators for recursive descent over tokens. A failed parse reports the farthest token that any
//! alternative reached, and what would have been accepted there.

use crate::{Diagnostic, Ident, Span, Token, TokenKind, deeper};

/// Far above real models, and low enough that trees are dropped and compared without exhausting a stack.
pub const MAX_NESTING: u32 = 2_000;

/// Attempts within attempts can take exponential time, so only so many tokens are read again, and 16 for each of the text's.
const MAX_REREAD: usize = 1 << 23;

/// A failed parse. The cursor holds the details.
#[derive(Debug)]
pub struct SyntaxError;

pub type Parsed<T> = Result<T, SyntaxError>;

#[derive(Clone, Copy, PartialEq)]
enum Expected {
    Text(&'static str),
    Construct(&'static str),
}

#[derive(Default)]
pub struct Cursor {
    tokens: Vec<Token>,
    at: usize,
    ignore_case: bool,
    depth: u32,
    reread: usize,
    farthest: usize,
    expected: Vec<Expected>,
    fatal: Option<Diagnostic>,
}

impl Cursor {
    /// `tokens` ends with one of kind `End`. With `ignore_case`, keywords match in any case.
    pub fn new(tokens: Vec<Token>, ignore_case: bool) -> Cursor {
        Cursor { tokens, ignore_case, ..Cursor::default() }
    }

    /// Parses all the tokens by one rule.
    pub fn parse_all<T>(mut self, rule: impl FnOnce(&mut Cursor) -> Parsed<T>) -> Result<T, Diagnostic> {
        let result = rule(&mut self).and_then(|tree| match self.at_end() {
            true => Ok(tree),
            false => self.expected("the end of the file"),
        });
        match (self.fatal.take(), result) {
            (Some(diagnostic), _) => Err(diagnostic),
            (None, result) => result.map_err(|SyntaxError| self.farthest_failure()),
        }
    }

    pub fn peek(&self) -> &Token {
        self.ahead(0)
    }

    pub fn ahead(&self, distance: usize) -> &Token {
        &self.tokens[(self.at + distance).min(self.tokens.len() - 1)]
    }

    pub fn at_end(&self) -> bool {
        self.peek().kind == TokenKind::End
    }

    pub fn span(&self) -> Span {
        self.peek().span
    }

    /// From `start` to the last token taken.
    pub fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.at.saturating_sub(1)].span)
    }

    pub fn advance(&mut self) -> Token {
        let token = self.peek().clone();
        self.at += usize::from(!self.at_end());
        token
    }

    /// Whether the token at `distance` is this keyword or symbol.
    pub fn is_at(&self, distance: usize, text: &str) -> bool {
        let token = self.ahead(distance);
        matches!(token.kind, TokenKind::Word | TokenKind::Symbol)
            && (token.text == text || self.ignore_case && token.text.eq_ignore_ascii_case(text))
    }

    pub fn is(&self, text: &str) -> bool {
        self.is_at(0, text)
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    /// Like [`Self::eat`], for a token that a message should not list among the expected ones.
    pub fn skip(&mut self, text: &str) -> bool {
        let found = self.is(text);
        self.at += usize::from(found);
        found
    }

    /// Skips one of these keywords or symbols, and tells which.
    pub fn skip_any(&mut self, texts: &[&'static str]) -> Option<&'static str> {
        texts.iter().copied().find(|text| self.skip(text))
    }

    /// Takes the next token if it is this keyword or symbol.
    pub fn eat(&mut self, text: &'static str) -> bool {
        let found = self.skip(text);
        if !found {
            self.record(Expected::Text(text));
        }
        found
    }

    pub fn expect(&mut self, text: &'static str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(SyntaxError) }
    }

    pub fn expect_all(&mut self, texts: &[&'static str]) -> Parsed<()> {
        texts.iter().try_for_each(|text| self.expect(text))
    }

    /// A rule, and the keyword or symbol that must follow it.
    pub fn closed<T>(
        &mut self,
        rule: impl FnOnce(&mut Cursor) -> Parsed<T>,
        close: &'static str,
    ) -> Parsed<T> {
        let tree = rule(self)?;
        self.expect(close)?;
        Ok(tree)
    }

    /// The rule after a keyword or symbol, if that comes next.
    pub fn optional<T>(
        &mut self,
        opener: &'static str,
        rule: impl FnOnce(&mut Cursor) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        self.eat(opener).then(|| rule(self)).transpose()
    }

    /// Takes a token of a kind. `what` names it in the message, as in "a number".
    pub fn take(&mut self, kind: TokenKind, what: &'static str) -> Parsed<Token> {
        if self.peek().kind == kind { Ok(self.advance()) } else { self.expected(what) }
    }

    /// Takes a word that is none of the reserved ones.
    pub fn ident(&mut self, what: &'static str, reserved: &[&str]) -> Parsed<Ident> {
        if self.is_any(reserved) {
            return self.expected(what);
        }
        self.take(TokenKind::Word, what).map(Ident::from)
    }

    /// Fails because no construct of this name starts here.
    pub fn expected<T>(&mut self, what: &'static str) -> Parsed<T> {
        self.record(Expected::Construct(what));
        Err(SyntaxError)
    }

    /// Fails for good: no other alternative is tried.
    pub fn refuse<T>(&mut self, diagnostic: Diagnostic) -> Parsed<T> {
        self.fatal.get_or_insert(diagnostic);
        Err(SyntaxError)
    }

    /// Refuses with an error that has one place.
    pub fn refuse_at<T>(&mut self, message: impl Into<String>, span: Span, caption: &str) -> Parsed<T> {
        self.refuse(Diagnostic::error(message).at(span, caption))
    }

    /// Tries a rule, and goes back if it fails.
    pub fn attempt<T>(&mut self, rule: impl FnOnce(&mut Cursor) -> Parsed<T>) -> Parsed<Option<T>> {
        let start = self.at;
        match rule(self) {
            Ok(tree) => Ok(Some(tree)),
            Err(SyntaxError) if self.fatal.is_none() => {
                self.reread += self.at - start;
                if self.reread > MAX_REREAD + 16 * self.tokens.len() {
                    let message = "the text is nested so that it has too many readings to try";
                    return self.refuse_at(
                        message,
                        self.tokens[self.farthest].span,
                        "none gets further than this",
                    );
                }
                self.at = start;
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// Whether a rule would succeed here. It takes no token.
    pub fn sees<T>(&mut self, rule: impl FnOnce(&mut Cursor) -> Parsed<T>) -> bool {
        let mut found = false;
        _ = self.attempt(|cursor| -> Parsed<()> {
            found = rule(cursor).is_ok();
            Err(SyntaxError)
        });
        found
    }

    /// One or more items with a separator between them.
    pub fn separated<T>(
        &mut self,
        separator: &'static str,
        mut item: impl FnMut(&mut Cursor) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Brackets around zero or more items with commas between them.
    pub fn list<T>(
        &mut self,
        open: &'static str,
        close: &'static str,
        item: impl FnMut(&mut Cursor) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.expect(open)?;
        if self.eat(close) {
            return Ok(Vec::new());
        }
        self.closed(|cursor| cursor.separated(",", item), close)
    }

    /// Like [`Self::list`], where an empty list may be left out with its brackets.
    pub fn optional_list<T>(
        &mut self,
        open: &'static str,
        close: &'static str,
        item: impl FnMut(&mut Cursor) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        if self.is(open) { self.list(open, close, item) } else { Ok(Vec::new()) }
    }

    /// Wraps each rule that can contain itself, to bound the depth of the tree.
    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Cursor) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_NESTING {
            let message = format!("the text is nested more than {MAX_NESTING} deep");
            return self.refuse_at(message, self.span(), "the limit is reached here");
        }
        self.depth += 1;
        let result = deeper(|| rule(self));
        self.depth -= 1;
        result
    }

    fn record(&mut self, expected: Expected) {
        if self.at > self.farthest {
            self.farthest = self.at;
            self.expected.clear();
        }
        if self.at == self.farthest && !self.expected.contains(&expected) {
            self.expected.push(expected);
        }
    }

    fn farthest_failure(&self) -> Diagnostic {
        const MOST_ALTERNATIVES: usize = 8;
        let token = &self.tokens[self.farthest];
        let found = match token.kind {
            TokenKind::End => "the end of the file".to_owned(),
            _ => format!("`{}`", token.text),
        };
        // The last alternatives come from the outermost rules, which say the most.
        let mut names: Vec<String> = self.expected[self.expected.len().saturating_sub(MOST_ALTERNATIVES)..]
            .iter()
            .map(|expected| match expected {
                Expected::Text(text) => format!("`{text}`"),
                Expected::Construct(name) => (*name).to_owned(),
            })
            .collect();
        let last = names.pop().unwrap_or_default();
        let wanted = if names.is_empty() { last } else { format!("{} or {last}", names.join(", ")) };
        let keywords = self.expected.iter().filter_map(|expected| match expected {
            Expected::Text(text) if token.kind == TokenKind::Word && text.len() > 2 => Some(*text),
            _ => None,
        });
        Diagnostic::error(format!("syntax error at {found}"))
            .at(token.span, format!("expected {wanted}"))
            .suggesting(&token.text, keywords)
    }
}
