//! Tokens. A shell line and an inline formula are one token each, of kind `Pragma`.

use pahub_source::scan::word_length;
use pahub_source::{Lexicon, TokenKind, quoted_length};

pub(crate) const LEXICON: Lexicon = Lexicon {
    line_comments: &["--"],
    block_comments: &[("(*", "*)")],
    comments_nest: false,
    // Those of the second line occur only in the values of an instantiation.
    symbols: &[
        "=", "==", "<=", ">=", ";", ",", ":", "(", ")", "[", "]", "->", "#", "?", ">", "*", ".", "|", "||",
        "|||", "|[", "-||", "-|||", "-|[", "{", "}", "+", "-", "/", "<", "!", "&", "@", "\\", "^", "~",
    ],
    special,
};

fn special(text: &str) -> Option<(TokenKind, usize)> {
    match text.as_bytes() {
        [b'%', ..] => Some((TokenKind::Pragma, text.lines().next()?.len())),
        [b'|', b'=', ..] => Some((TokenKind::Pragma, formula_length(text))),
        [b'"', ..] => Some((TokenKind::String, string_length(text)?)),
        [b'\'', ..] => Some((TokenKind::Quoted, quoted_length(text)?)),
        [b'{', b'$', ..] => Some((TokenKind::Quoted, text.lines().next()?.find('}')? + 1)),
        [b'$', b'{', ..] => Some((TokenKind::Number, text.lines().next()?.find('}')? + 1)),
        [b'$', ..] => Some((TokenKind::Number, 1 + word_length(&text[1..]))),
        _ => None,
    }
}

/// A string may take several lines.
fn string_length(text: &str) -> Option<usize> {
    let mut escaped = true;
    let end = text.bytes().position(|byte| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    });
    Some(end? + 1)
}

/// Up to the next `;` that is in no string and no comment.
fn formula_length(text: &str) -> usize {
    let mut at = 0;
    while let Some(first) = text[at..].chars().next().filter(|&first| first != ';') {
        let skipped = match first {
            '"' | '\'' => quoted_length(&text[at..]),
            '(' if text[at..].starts_with("(*") => text[at..].find("*)").map(|end| end + 2),
            _ => None,
        };
        at += skipped.unwrap_or(first.len_utf8());
    }
    at
}
