//! Tokens and reserved words.

use pahub_source::scan::{
    Parser, alt, char, coded, control, one_of, preceded, run_length, unescaped, word_length,
};
use pahub_source::{Lexicon, TokenKind, quoted_length};

/// Keywords in every dialect.
pub(crate) const KEYWORDS: &[&str] = &[
    "any", "array", "as", "break", "by", "case", "channel", "disrupt", "else", "elsif", "end", "eval", "for",
    "function", "hide", "if", "in", "is", "loop", "module", "null", "of", "only", "out", "par", "process",
    "raise", "return", "select", "stop", "then", "type", "var", "where", "while", "with",
];

/// Words that some dialect reserves or predefines, then the keywords of LOTOS, through which CADP compiles.
const OTHER_RESERVED: &str = "access alt and assert div ensure exit external false i inout list mod none not or \
    raises range rem require result set sorted trap true unexpected until use xor bool nat int real char string \
    accept actualizedby behavior behaviour choice endlib endproc endspec endtype eqns forall formaleqns \
    formalopns formalsorts let library noexit ofsort opnnames opns renamedby sortnames sorts specification using";

/// Whether generated LNT must not use this word as a name of its own.
pub fn is_reserved(word: &str) -> bool {
    KEYWORDS.iter().copied().chain(OTHER_RESERVED.split(' ')).any(|known| known.eq_ignore_ascii_case(word))
}

pub(crate) const LEXICON: Lexicon = Lexicon {
    line_comments: &["--"],
    block_comments: &[("(*", "*)")],
    comments_nest: false,
    symbols: &[
        "(", ")", "[", "]", "[]", "{", "}", ",", ";", ":", ":=", ".", "..", "...", "|", "||", "!", "?", "!=",
    ],
    special,
};

fn is_operator_character(character: char) -> bool {
    "#%&*+-/>=<@\\^~".contains(character)
}

pub(crate) fn is_operator(text: &str) -> bool {
    text == "!=" || text != "->" && text.starts_with(is_operator_character)
}

fn operator_length(text: &str) -> usize {
    if text.starts_with("!=") {
        return 2;
    }
    let run = &text[..run_length(text, is_operator_character)];
    run.find("--").unwrap_or(run.len())
}

fn special(text: &str) -> Option<(TokenKind, usize)> {
    if let Some(rest) = text.strip_prefix('_') {
        let length = operator_length(rest);
        return (length > 0 && rest[length..].starts_with('_')).then_some((TokenKind::Word, length + 2));
    }
    if text.starts_with('\'') {
        return quoted_length(text).map(|length| (TokenKind::Quoted, length));
    }
    let length = operator_length(text);
    if length > 0 { Some((TokenKind::Symbol, length)) } else { literal_token(text) }
}

/// A string, a number, or a word that starts with a digit.
pub fn literal_token(text: &str) -> Option<(TokenKind, usize)> {
    if text.starts_with('"') {
        return quoted_length(text).map(|length| (TokenKind::String, length));
    }
    let digit_at = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    let word_end = |from: usize| from + word_length(&text[from..]);
    if !digit_at(0) {
        return None;
    }
    let mut end = word_end(0);
    if integer_value(&text[..end]).is_some() && !(text[end..].starts_with('.') && digit_at(end + 1)) {
        return Some((TokenKind::Number, end));
    }
    let word = end;
    if text[end..].starts_with('.') && digit_at(end + 1) {
        end = word_end(end + 1);
    }
    if text[..end].ends_with(['e', 'E']) && text[end..].starts_with(['+', '-']) && digit_at(end + 1) {
        end = word_end(end + 1);
    }
    Some(if real_value(&text[..end]).is_some() { (TokenKind::Number, end) } else { (TokenKind::Word, word) })
}

pub(crate) fn integer_value(text: &str) -> Option<i128> {
    let digits = text.trim_start_matches(['+', '-']).replace('_', "");
    let radix = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find(|(prefix, _)| digits.starts_with(prefix));
    let (digits, radix) = radix.map_or((&digits[..], 10), |(_, radix)| (&digits[2..], radix));
    if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return None;
    }
    // A number too long for 128 bits is out of every range anyway.
    let magnitude = i128::from_str_radix(digits, radix).unwrap_or(i128::MAX);
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

pub(crate) fn real_value(text: &str) -> Option<f64> {
    text.replace('_', "").parse().ok()
}

/// The text of a quoted literal, whose escapes are those of C.
pub(crate) fn unescape(literal: &str) -> Option<String> {
    unescaped(literal, |text| {
        let hexadecimal = preceded(char('x'), coded(1, 2, 16));
        let octal = coded(1, 3, 8).map_opt(|code| (code <= '\u{ff}').then_some(code));
        alt((hexadecimal, octal, control, one_of("\\'\"?"))).map(Some).parse(text)
    })
}

pub(crate) fn escape(text: &str, quote: char) -> String {
    let escaped = text.chars().map(|character| match character {
        _ if character == quote || character == '\\' => format!("\\{character}"),
        '\0'..'\x20' | '\x7f'..='\u{ff}' => format!("\\{:03o}", character as u32),
        _ => character.to_string(),
    });
    format!("{quote}{}{quote}", escaped.collect::<String>())
}
