//! Tokens as the C preprocessor sees them: any character is one, since it may stand in text that is skipped.

use pahub_source::scan::run_length;
use pahub_source::{Diagnostic, FileId, Lexicon, Token, TokenKind, quoted_length, tokenize_undecoded};

const LEXICON: Lexicon = Lexicon {
    line_comments: &["//"],
    block_comments: &[("/*", "*/")],
    comments_nest: false,
    symbols: &[
        "::", "->", "<->", "..", "==", "!=", "<=", ">=", "<<", ">>", "&&", "||", "++", "--", "!!", "??",
        "##", "/\\", "\\/", "(", ")", "[", "]", "{", "}", ",", ";", ":", ".", "=", "<", ">", "+", "-", "*",
        "/", "%", "&", "|", "^", "~", "!", "?", "@", "#",
    ],
    special,
};

/// Comments and spliced lines come as pragmas, so that the line ends in them end no directive.
fn special(rest: &str) -> Option<(TokenKind, usize)> {
    let first = rest.chars().next()?;
    let stray = (TokenKind::Symbol, first.len_utf8());
    match first {
        '/' => Some((TokenKind::Pragma, rest.strip_prefix("/*")?.find("*/")? + 4)),
        '\\' if rest.starts_with("\\/") => None,
        '\\' => {
            let after = rest[1..].trim_start_matches([' ', '\t', '\r']).strip_prefix('\n');
            Some(after.map_or(stray, |after| (TokenKind::Pragma, rest.len() - after.len())))
        }
        '"' => Some(quoted_length(rest).map_or(stray, |length| (TokenKind::String, length))),
        '\'' => Some(quoted_length(rest).map_or(stray, |length| (TokenKind::Quoted, length))),
        '0'..='9' => Some((TokenKind::Number, run_length(rest, |c| c.is_ascii_alphanumeric()))),
        _ if first.is_ascii_graphic() && !"$`".contains(first) => None,
        _ => Some(stray),
    }
}

/// The logical lines of a text, none of them empty, and the token that ends it.
pub fn lines(file: FileId, text: &str) -> Result<(Vec<Vec<Token>>, Token), Diagnostic> {
    let mut tokens = tokenize_undecoded(file, text, &LEXICON)?;
    let end = tokens.pop().expect("a token closes the text");
    let mut lines = Vec::<Vec<Token>>::new();
    let mut is_new = true;
    let mut is_lower = false;
    for token in tokens {
        is_new |= token.starts_line;
        if token.kind == TokenKind::Pragma {
            is_lower |= token.text.starts_with('/') && token.text.contains('\n');
            continue;
        }
        // A string is only ever printed, but a character is a number.
        if token.kind == TokenKind::Quoted && token.text.chars().count() == 3 {
            token.require_decoded()?;
        }
        let token = Token { starts_line: is_new || is_lower, ..token };
        match lines.last_mut() {
            Some(line) if !is_new => line.push(token),
            _ => lines.push(vec![token]),
        }
        (is_new, is_lower) = (false, false);
    }
    Ok((lines, end))
}

/// The text between the quotes of a literal, with its escapes resolved.
pub fn unquoted(literal: &str) -> String {
    let mut text = String::new();
    let mut characters = literal[1..literal.len() - 1].chars();
    while let Some(character) = characters.next() {
        text.push(match (character == '\\').then(|| characters.next()).flatten() {
            Some('n') => '\n',
            Some('t') => '\t',
            Some('r') => '\r',
            Some('f') => '\x0c',
            Some('\n' | '\r') => continue,
            escaped => escaped.unwrap_or(character),
        });
    }
    text
}

/// Takes the arguments of a call, after its `(`, and its `)`. None if the call is not closed.
pub fn arguments<T>(mut next: impl FnMut() -> Option<T>, text: fn(&T) -> &str) -> Option<(Vec<Vec<T>>, T)> {
    let mut arguments = Vec::new();
    let mut current = Vec::new();
    let mut depth = 0;
    loop {
        let token = next()?;
        match (text(&token), depth) {
            (")", 0) => {
                if !current.is_empty() || !arguments.is_empty() {
                    arguments.push(current);
                }
                return Some((arguments, token));
            }
            (",", 0) => {
                arguments.push(std::mem::take(&mut current));
                continue;
            }
            ("(", _) => depth += 1,
            (")", _) => depth -= 1,
            _ => {}
        }
        current.push(token);
    }
}
