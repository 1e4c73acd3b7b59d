//! The tokens of Standard ML. A qualified name is one token.

use pahub_source::{Lexicon, TokenKind};

pub(super) const LEXICON: Lexicon = Lexicon {
    line_comments: &[],
    block_comments: &[("(*", "*)")],
    comments_nest: true,
    symbols: &["(", ")", "[", "]", "{", "}", ",", ";", "..."],
    special,
};

fn run(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|letter| !belongs(letter)).unwrap_or(text.len())
}

fn is_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_'".contains(letter)
}

fn is_symbolic(letter: char) -> bool {
    "!%&$#+-/:<=>?@\\~`^|*".contains(letter)
}

fn starts_number(text: &str) -> bool {
    text.strip_prefix('~').unwrap_or(text).starts_with(|letter: char| letter.is_ascii_digit())
}

fn special(text: &str) -> Option<(TokenKind, usize)> {
    let first = text.chars().next()?;
    Some(match first {
        '"' => (TokenKind::String, string(text)?),
        '#' if text[1..].starts_with('"') => (TokenKind::Quoted, 1 + string(&text[1..])?),
        _ if starts_number(text) => (TokenKind::Number, number(text)),
        _ if is_letter(first) => (TokenKind::Word, name(text)),
        // A sign or a selector after an operator is a token of its own.
        _ if is_symbolic(first) => {
            (TokenKind::Word, 1 + text[1..run(text, is_symbolic)].trim_end_matches(['~', '#']).len())
        }
        _ => return None,
    })
}

fn name(text: &str) -> usize {
    let mut length = run(text, is_letter);
    while let Some(rest) = text[length..].strip_prefix('.') {
        match run(rest, is_letter).max(run(rest, is_symbolic)) {
            0 => break,
            more => length += 1 + more,
        }
    }
    length
}

fn number(text: &str) -> usize {
    let integer = |text: &str| 1 + run(&text[1..], |letter| letter.is_ascii_digit());
    if let Some(digits) = text.strip_prefix("0x") {
        return 2 + run(digits, |letter| letter.is_ascii_hexdigit());
    }
    [&['.'][..], &['e', 'E']].into_iter().fold(integer(text), |length, marks| {
        text[length..]
            .strip_prefix(marks)
            .filter(|rest| starts_number(rest))
            .map_or(length, |rest| length + 1 + integer(rest))
    })
}

/// A gap, which is white space between two backslashes, may hold line breaks.
fn string(text: &str) -> Option<usize> {
    let mut letters = text.char_indices().skip(1);
    loop {
        match letters.next()? {
            (offset, '"') => return Some(offset + 1),
            (_, '\n') => return None,
            (_, '\\') if letters.next()?.1.is_whitespace() => _ = letters.find(|&(_, letter)| letter == '\\'),
            _ => {}
        }
    }
}

/// The value of a string literal, or none if it has a bad escape.
pub(super) fn unquoted(literal: &str) -> Option<String> {
    let mut letters = literal[1..literal.len() - 1].chars();
    let mut text = String::new();
    while let Some(letter) = letters.next() {
        if letter != '\\' {
            text.push(letter);
            continue;
        }
        let escape = letters.next()?;
        let mut code = |start: &str, more, radix| {
            let digits: String = start.chars().chain(letters.by_ref().take(more)).collect();
            char::from_u32(u32::from_str_radix(&digits, radix).ok()?)
        };
        match escape {
            '0'..='9' => text.push(code(&escape.to_string(), 2, 10)?),
            'u' => text.push(code("", 4, 16)?),
            _ if escape.is_whitespace() => _ = letters.find(|&letter| letter == '\\'),
            _ => text.push("\x07\x08\t\n\x0b\x0c\r\"\\".chars().nth("abtnvfr\"\\".find(escape)?)?),
        }
    }
    Some(text)
}
