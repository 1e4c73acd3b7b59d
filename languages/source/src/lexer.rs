//! One lexer for all languages, set up by a table.

use crate::scan::{run_length, word_length};
use crate::text::{NOT_UTF_8, UNDECODED, ZERO_BYTE};
use crate::{Diagnostic, FileId, Ident, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// An identifier or a keyword: parsers tell them apart by their text.
    Word,
    Number,
    Symbol,
    /// Text in double quotes, the quotes included.
    String,
    /// Text in single quotes, the quotes included.
    Quoted,
    /// A comment that carries meaning.
    Pragma,
    End,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    pub text: String,
    pub span: Span,
    pub starts_line: bool,
}

/// The weight of the tokens that macros may yield in all. They can double a text at each line.
pub const MAX_EXPANSION: usize = 1 << 21;

impl Token {
    /// A long token counts for several.
    pub fn weight(&self) -> usize {
        1 + self.text.len() / 64
    }

    /// Refuses bytes that were no text, since two different tokens would pass for one.
    pub fn require_decoded(&self) -> Result<(), Diagnostic> {
        match self.text.contains(UNDECODED) {
            true => Err(Diagnostic::error(format!("the file has {NOT_UTF_8}")).at(self.span, "in this text")),
            false => Ok(()),
        }
    }
}

impl From<Token> for Ident {
    fn from(token: Token) -> Ident {
        Ident { text: token.text, span: token.span }
    }
}

pub struct Lexicon {
    pub line_comments: &'static [&'static str],
    pub block_comments: &'static [(&'static str, &'static str)],
    pub comments_nest: bool,
    /// The longest match wins.
    pub symbols: &'static [&'static str],
    /// The language's own token forms, tried first on the rest of the text: a kind and a length in bytes.
    /// Without it a word is `[A-Za-z_][A-Za-z0-9_]*` and a number `[0-9]+`.
    pub special: fn(&str) -> Option<(TokenKind, usize)>,
}

/// The length of the literal that starts with a quote and ends with the next one on its line.
/// A backslash escapes the character after it.
pub fn quoted_length(text: &str) -> Option<usize> {
    let mut characters = text.char_indices();
    let (_, quote) = characters.next()?;
    while let Some((offset, character)) = characters.next() {
        match character {
            '\n' => return None,
            '\\' => _ = characters.next(),
            _ if character == quote => return Some(offset + 1),
            _ => {}
        }
    }
    None
}

/// The tokens of a text, closed by one of kind `End`.
pub fn tokenize(file: FileId, text: &str, lexicon: &Lexicon) -> Result<Vec<Token>, Diagnostic> {
    let tokens = tokenize_undecoded(file, text, lexicon)?;
    tokens.iter().try_for_each(Token::require_decoded)?;
    Ok(tokens)
}

/// Like [`tokenize`], for a language whose tokens may be comments, or text that is only printed.
pub fn tokenize_undecoded(file: FileId, text: &str, lexicon: &Lexicon) -> Result<Vec<Token>, Diagnostic> {
    if text.bytes().take(2).any(|byte| byte == 0) {
        return Err(Diagnostic::error(format!("the file has {ZERO_BYTE}")).at(Span::new(file, 0, 0), "here"));
    }
    let mut tokens = Vec::new();
    let mut at = 0;
    let mut starts_line = true;
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        if first.is_whitespace() {
            starts_line |= first == '\n';
            at += first.len_utf8();
            continue;
        }
        let special = (lexicon.special)(rest);
        if special.is_none() {
            if lexicon.line_comments.iter().any(|opener| rest.starts_with(opener)) {
                at += rest.find('\n').unwrap_or(rest.len());
                continue;
            }
            if let Some(&(open, close)) =
                lexicon.block_comments.iter().find(|(open, _)| rest.starts_with(open))
            {
                let length = comment_length(rest, open, close, lexicon.comments_nest).ok_or_else(|| {
                    Diagnostic::error("this comment is never closed")
                        .at(Span::new(file, at, at + open.len()), format!("no `{close}` follows"))
                })?;
                starts_line |= rest[..length].contains('\n');
                at += length;
                continue;
            }
        }
        let (kind, length) = special.or_else(|| ordinary_token(rest, first, lexicon)).ok_or_else(|| {
            let caption =
                if "\"'".contains(first) { "no closing quote on this line" } else { "starts no token" };
            let message = match first {
                UNDECODED => format!("the file has {NOT_UTF_8}"),
                _ => format!("unexpected character `{}`", first.escape_debug()),
            };
            Diagnostic::error(message).at(Span::new(file, at, at + first.len_utf8()), caption)
        })?;
        let span = Span::new(file, at, at + length);
        tokens.push(Token { kind, text: rest[..length].to_owned(), span, starts_line });
        starts_line = false;
        at += length;
    }
    let end = text.trim_end().len();
    tokens.push(Token {
        kind: TokenKind::End,
        text: String::new(),
        span: Span::new(file, end, end),
        starts_line,
    });
    Ok(tokens)
}

fn ordinary_token(rest: &str, first: char, lexicon: &Lexicon) -> Option<(TokenKind, usize)> {
    if first.is_ascii_alphabetic() || first == '_' {
        Some((TokenKind::Word, word_length(rest)))
    } else if first.is_ascii_digit() {
        Some((TokenKind::Number, run_length(rest, |c| c.is_ascii_digit())))
    } else {
        let symbols = lexicon.symbols.iter().filter(|symbol| rest.starts_with(**symbol));
        symbols.map(|symbol| symbol.len()).max().map(|length| (TokenKind::Symbol, length))
    }
}

fn comment_length(text: &str, open: &str, close: &str, nests: bool) -> Option<usize> {
    let mut at = open.len();
    let mut depth = 1;
    while depth > 0 {
        let rest = text.as_bytes().get(at..).filter(|rest| !rest.is_empty())?;
        if rest.starts_with(close.as_bytes()) {
            (at, depth) = (at + close.len(), depth - 1);
        } else if nests && rest.starts_with(open.as_bytes()) {
            (at, depth) = (at + open.len(), depth + 1);
        } else {
            at += 1;
        }
    }
    Some(at)
}
