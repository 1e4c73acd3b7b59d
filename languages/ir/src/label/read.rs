//! From a label's text to its structure. Any text is a label: what has no known shape is kept raw.

use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

use super::{Action, BARE_SEPARATOR, Datum, Spelling};

/// Deeper values stay raw, which bounds both the stack and the number of passes over the text.
const MAX_DEPTH: usize = 64;

/// The text of each action.
pub(super) fn parts(text: &str) -> Vec<&str> {
    let parts = split(text, '|');
    if parts.iter().all(|part| part.starts_with(is_name_letter)) { parts } else { vec![text.trim()] }
}

pub(super) fn actions(text: &str) -> (Vec<Action>, Spelling) {
    let parts = parts(text);
    let has_offers = parts.iter().any(|part| split(part, '!').len() > 1);
    let has_arguments = parts.iter().any(|part| part.ends_with(')'));
    let is_bare_bag = parts.len() > 1 && !text.contains(BARE_SEPARATOR);
    let mcrl2 = !has_offers && (has_arguments || is_bare_bag);
    (parts.into_iter().map(action).collect(), if mcrl2 { Spelling::Mcrl2 } else { Spelling::Cadp })
}

/// Where the gate ends. A private name of the pi-calculus has an index, as in `x(0) !a !TRUE`.
fn gate_length(text: &str) -> usize {
    let length = text.find(['!', '?', '(', ' ', '\t']).unwrap_or(text.len());
    let index = text[length..].strip_prefix('(').and_then(|rest| rest.split_once(") !"));
    match index {
        Some((digits, _)) if digits.parse::<u32>().is_ok() => length + digits.len() + "()".len(),
        _ => length,
    }
}

fn action(text: &str) -> Action {
    let (gate, rest) = text.split_at(gate_length(text));
    let rest = rest.trim();
    let values = if rest.is_empty() {
        Vec::new()
    } else if let Some(offers) = rest.strip_prefix('!') {
        split(offers, '!').into_iter().map(|offer| datum(offer, 0)).collect()
    } else if let Some(arguments) = inside(rest, '(', ')') {
        data(arguments, 0)
    } else {
        vec![Datum::Raw(rest.to_owned())]
    };
    Action { gate: gate.to_owned(), values }
}

fn is_name_letter(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '\'' | '#' | '$' | '@')
}

/// The letters outside quotes, each with its offset and the number of brackets open after it.
fn unquoted(text: &str) -> impl Iterator<Item = (usize, char, usize)> {
    let mut depth = 0usize;
    let mut quote = None;
    let mut escaped = false;
    let mut previous = ' ';
    text.char_indices().filter_map(move |(offset, letter)| {
        let after_name = is_name_letter(std::mem::replace(&mut previous, letter));
        if let Some(closing) = quote {
            if !escaped && letter == closing {
                quote = None;
            }
            escaped = !escaped && letter == '\\';
            return None;
        }
        match letter {
            '"' => quote = Some(letter),
            '\'' if !after_name => quote = Some(letter),
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        Some((offset, letter, depth))
    })
}

/// Cuts at each separator that is outside brackets and quotes.
fn split(text: &str, separator: char) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    for (offset, _, _) in unquoted(text).filter(|&(_, letter, depth)| letter == separator && depth == 0) {
        parts.push(text[start..offset].trim());
        start = offset + 1;
    }
    parts.push(text[start..].trim());
    parts
}

/// What lies between the brackets, if the first one closes at the very end.
fn inside(text: &str, open: char, close: char) -> Option<&str> {
    let inner = text.strip_prefix(open)?.strip_suffix(close)?;
    let (closed_at, _, _) = unquoted(text).find(|&(_, _, depth)| depth == 0)?;
    (closed_at == text.len() - 1).then(|| inner.trim())
}

fn data(text: &str, depth: usize) -> Vec<Datum> {
    if text.is_empty() {
        return Vec::new();
    }
    split(text, ',').into_iter().map(|item| datum(item, depth + 1)).collect()
}

fn datum(text: &str, depth: usize) -> Datum {
    scalar(text)
        .or_else(|| if depth < MAX_DEPTH { compound(text, depth) } else { None })
        .unwrap_or_else(|| Datum::Raw(text.to_owned()))
}

fn scalar(text: &str) -> Option<Datum> {
    match text {
        "TRUE" | "true" => return Some(Datum::Bool(true)),
        "FALSE" | "false" => return Some(Datum::Bool(false)),
        _ => {}
    }
    if let Some(string) = unescaped(text, '"') {
        return Some(Datum::String(string));
    }
    if let Some(letter) = unescaped(text, '\'') {
        return letter.parse().ok().map(Datum::Char);
    }
    if let Some(value) = integer(text) {
        return Some(Datum::Int { value, signed: text.starts_with(['+', '-']) });
    }
    if let Some((numerator, denominator)) = text.split_once('/') {
        let denominator = UBig::try_from(integer(denominator.trim())?).ok().filter(|d| !d.is_zero())?;
        return Some(Datum::Rational(RBig::from_parts(integer(numerator.trim())?, denominator)));
    }
    integer(text.split_once('.')?.0)?;
    text.parse().ok().map(Datum::Float)
}

fn integer(text: &str) -> Option<IBig> {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}

fn unescaped(text: &str, quote: char) -> Option<String> {
    let mut letters = text.strip_prefix(quote)?.strip_suffix(quote)?.chars();
    let mut plain = String::new();
    while let Some(letter) = letters.next() {
        if letter == quote {
            return None;
        }
        let octal = letters.as_str().get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        plain.push(match (letter, octal) {
            ('\\', Some(code)) => letters.nth(2).map(|_| char::from(code))?,
            ('\\', None) => letters.next().filter(|&next| next == quote || next == '\\')?,
            _ => letter,
        });
    }
    Some(plain)
}

fn compound(text: &str, depth: usize) -> Option<Datum> {
    if let Some(items) = inside(text, '[', ']') {
        return Some(Datum::List(data(items, depth)));
    }
    if let Some(items) = inside(text, '{', '}') {
        let comprehension = split(items, '|').len() > 1;
        return (!comprehension).then(|| bag(items, depth).unwrap_or_else(|| Datum::Set(data(items, depth))));
    }
    let (name, rest) = text.split_at(text.find(|letter| !is_name_letter(letter)).unwrap_or(text.len()));
    if rest.is_empty() {
        return (!name.is_empty()).then(|| Datum::name(name));
    }
    let arguments = data(inside(rest.trim_start(), '(', ')')?, depth);
    Some(Datum::Term { name: name.to_owned(), arguments })
}

fn bag(items: &str, depth: usize) -> Option<Datum> {
    if items == ":" {
        return Some(Datum::Bag(Vec::new()));
    }
    let counted = split(items, ',').into_iter().map(|item| match split(item, ':')[..] {
        [element, count] => Some((element, integer(count)?)),
        _ => None,
    });
    let counted: Vec<_> = counted.collect::<Option<_>>()?;
    Some(Datum::Bag(counted.into_iter().map(|(item, count)| (datum(item, depth + 1), count)).collect()))
}
