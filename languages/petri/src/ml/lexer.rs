//! The tokens of Standard ML. A qualified name is one token.

use pahub_source::scan::*;
use pahub_source::{Lexicon, TokenKind};

pub(super) const LEXICON: Lexicon = Lexicon {
    line_comments: &[],
    block_comments: &[("(*", "*)")],
    comments_nest: true,
    symbols: &["(", ")", "[", "]", "{", "}", ",", ";", "..."],
    special,
};

fn is_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_'".contains(letter)
}

fn is_symbolic(letter: char) -> bool {
    "!%&$#+-/:<=>?@\\~`^|*".contains(letter)
}

fn special(text: &str) -> Option<(TokenKind, usize)> {
    let first = text.chars().next()?;
    Some(match first {
        '"' => (TokenKind::String, length(text, string)?),
        '#' if text[1..].starts_with('"') => (TokenKind::Quoted, 1 + length(&text[1..], string)?),
        '0'..='9' | '~' if let Some(end) = length(text, number) => (TokenKind::Number, end),
        _ if is_letter(first) => (TokenKind::Word, length(text, name)?),
        _ => {
            // A sign or a selector after an operator is a token of its own.
            let symbols = length(text, take_while1(is_symbolic))?;
            (TokenKind::Word, 1 + text[1..symbols].trim_end_matches(['~', '#']).len())
        }
    })
}

fn name(text: &str) -> Scanned<'_> {
    let part = || take_while1(is_letter).or(take_while1(is_symbolic));
    recognize((part(), many0_count((char('.'), part())))).parse(text)
}

fn number(text: &str) -> Scanned<'_> {
    let integer = || (opt(char('~')), digit1);
    let decimal = (integer(), opt((char('.'), integer())), opt((one_of("eE"), integer())));
    recognize((tag("0x"), hex_digit0)).or(recognize(decimal)).parse(text)
}

fn string(text: &str) -> Scanned<'_> {
    let escape = preceded(char('\\'), gap.or(recognize(anychar)));
    recognize((char('"'), many0_count(is_not("\"\\\n").or(escape)), char('"'))).parse(text)
}

/// White space between two backslashes, of which the first has been read. It may hold line breaks.
fn gap(text: &str) -> Scanned<'_> {
    recognize((satisfy(char::is_whitespace), take_until("\\"), anychar)).parse(text)
}

/// The value of a string literal, or none if it has a bad escape.
pub(super) fn unquoted(literal: &str) -> Option<String> {
    unescaped(literal, |text| {
        let character = alt((coded(3, 3, 10), preceded(char('u'), coded(4, 4, 16)), control, one_of("\"\\")));
        character.map(Some).or(gap.map(|_| None)).parse(text)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_numbers_and_strings_are_single_tokens() {
        let text = "List.map Int.+ x'=~1.5e~3 0x1F #\"a\" \"b\\\"\\ \n \\c\"";
        let file = pahub_source::Sources::default().add("ml", text);
        let tokens = pahub_source::tokenize(file, text, &LEXICON).unwrap();
        let expected =
            ["List.map", "Int.+", "x'", "=", "~1.5e~3", "0x1F", "#\"a\"", "\"b\\\"\\ \n \\c\"", ""];
        assert_eq!(tokens.iter().map(|token| &token.text).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn escapes_are_those_of_standard_ml() {
        assert_eq!(unquoted(r#""\0651\u0042\t\"\\\  \c""#).unwrap(), "A1B\t\"\\c");
        for malformed in [r#""\65""#, r#""\u42""#, r#""\q""#] {
            assert_eq!(unquoted(malformed), None, "{malformed}");
        }
    }
}
