//! The combinators of `nom` with which a language describes the characters of its literals.

pub use nom::Parser;
pub use nom::branch::alt;
pub use nom::bytes::complete::{is_not, tag, take_until, take_while_m_n, take_while1};
pub use nom::character::complete::{anychar, char, digit1, hex_digit0, one_of, satisfy};
pub use nom::combinator::{opt, recognize};
pub use nom::multi::many0_count;
pub use nom::sequence::preceded;

/// The rest of the text, and what was read. A failure has no details, since the caller reports the whole token.
pub type Scanned<'a, T = &'a str> = nom::IResult<&'a str, T, ()>;

/// How many bytes at the start of the text the rule reads.
pub fn length<'a>(text: &'a str, mut rule: impl Parser<&'a str, Error = ()>) -> Option<usize> {
    rule.parse(text).ok().map(|(rest, _)| text.len() - rest.len())
}

/// How many bytes at the start of the text are characters that pass the test.
pub fn run_length(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.len() - text.trim_start_matches(belongs).len()
}

/// How many bytes at the start of the text are ASCII letters, digits and underscores.
pub fn word_length(text: &str) -> usize {
    run_length(text, |letter| letter.is_ascii_alphanumeric() || letter == '_')
}

/// The text between a literal's quotes. `escape` reads what follows a backslash, and gives the character that it
/// stands for, if it stands for one. An escape that it cannot read makes the literal malformed.
pub fn unescaped(literal: &str, escape: fn(&str) -> Scanned<'_, Option<char>>) -> Option<String> {
    let mut rest = &literal[1..literal.len() - 1];
    let mut text = String::new();
    while let Some((plain, escaped)) = rest.split_once('\\') {
        let (after, meaning) = escape(escaped).ok()?;
        text.push_str(plain);
        text.extend(meaning);
        rest = after;
    }
    Some(text + rest)
}

/// The character with the code that some digits give, of which there are `least` to `most`.
pub fn coded<'a>(least: usize, most: usize, radix: u32) -> impl Parser<&'a str, Output = char, Error = ()> {
    take_while_m_n(least, most, move |digit: char| digit.is_digit(radix))
        .map_opt(move |digits| char::from_u32(u32::from_str_radix(digits, radix).ok()?))
}

/// The control character that a letter names after a backslash, in C and in Standard ML alike.
pub fn control(text: &str) -> Scanned<'_, char> {
    anychar.map_opt(|letter| "\x07\x08\t\n\x0b\x0c\r".chars().nth("abtnvfr".find(letter)?)).parse(text)
}
