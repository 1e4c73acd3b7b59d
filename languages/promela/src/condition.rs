//! The condition of an `#if`. It is C's, not Promela's: it has 64 bits, unsigned values, octal numbers and `? :`.

use pahub_source::{Cursor, Diagnostic, Parsed, Token, TokenKind};

use crate::Binary::{self, And, AtLeast, AtMost, Equal, Greater, Less, Or, Unequal};
use crate::lexer::unquoted;
use crate::operators::BINARY;

#[derive(Clone, Copy)]
struct Value {
    bits: u64,
    is_unsigned: bool,
}

impl Value {
    fn of_truth(truth: bool) -> Value {
        Value { bits: truth.into(), is_unsigned: false }
    }

    fn is_true(self) -> bool {
        self.bits != 0
    }

    fn exact(self, is_unsigned: bool) -> i128 {
        if is_unsigned { self.bits.into() } else { (self.bits as i64).into() }
    }
}

/// The macros among the tokens have been expanded. A name that is left stands for 0.
pub fn holds(tokens: Vec<Token>) -> Result<bool, Diagnostic> {
    Cursor::new(tokens, false).parse_all(|cursor| conditional(cursor, true)).map(Value::is_true)
}

/// `is_used` is false in a part that `&&`, `||` or `?` has cut off. Such a part may divide by zero.
fn conditional(cursor: &mut Cursor, is_used: bool) -> Parsed<Value> {
    let test = binary(cursor, 0, is_used)?;
    if !cursor.eat("?") {
        return Ok(test);
    }
    let then = cursor.nested(|cursor| conditional(cursor, is_used && test.is_true()))?;
    cursor.expect(":")?;
    let otherwise = cursor.nested(|cursor| conditional(cursor, is_used && !test.is_true()))?;
    let bits = if test.is_true() { then.bits } else { otherwise.bits };
    Ok(Value { bits, is_unsigned: then.is_unsigned || otherwise.is_unsigned })
}

fn binary(cursor: &mut Cursor, least: u8, is_used: bool) -> Parsed<Value> {
    let mut left = cursor.nested(|cursor| unary(cursor, is_used))?;
    while let Some(&(operator, _, level)) =
        BINARY.iter().find(|(_, text, level)| *level >= least && cursor.is(text))
    {
        let span = cursor.advance().span;
        let is_settled = operator == if left.is_true() { Or } else { And };
        let right = binary(cursor, level + 1, is_used && !is_settled)?;
        left = match apply(operator, left, right) {
            Some(value) => value,
            None if !is_used => left,
            None => return cursor.refuse_at("this condition divides by zero", span, ""),
        };
    }
    Ok(left)
}

fn apply(operator: Binary, left: Value, right: Value) -> Option<Value> {
    let is_shift = matches!(operator, Binary::ShiftLeft | Binary::ShiftRight);
    let is_unsigned = left.is_unsigned || right.is_unsigned && !is_shift;
    let first = left.exact(is_unsigned);
    let second = right.exact(if is_shift { right.is_unsigned } else { is_unsigned });
    let exact = match operator {
        // As in gcc, a negative count shifts the other way.
        Binary::ShiftLeft if second < 0 => first >> second.abs().min(64),
        Binary::ShiftRight if second < 0 => first << second.abs().min(64),
        _ => operator.exact(first, if is_shift { second.min(64) } else { second })?,
    };
    let is_test = matches!(operator, Or | And | Equal | Unequal | Less | AtMost | Greater | AtLeast);
    Some(Value { bits: exact as u64, is_unsigned: is_unsigned && !is_test })
}

fn unary(cursor: &mut Cursor, is_used: bool) -> Parsed<Value> {
    if cursor.eat("(") {
        let inner = conditional(cursor, is_used)?;
        return cursor.expect(")").map(|()| inner);
    }
    let Some(operator) = cursor.skip_any(&["+", "-", "~", "!", "!!"]) else {
        return operand(cursor);
    };
    let value = cursor.nested(|cursor| unary(cursor, is_used))?;
    Ok(match operator {
        "+" => value,
        "-" => Value { bits: value.bits.wrapping_neg(), ..value },
        "~" => Value { bits: !value.bits, ..value },
        "!" => Value::of_truth(!value.is_true()),
        _ => Value::of_truth(value.is_true()),
    })
}

fn operand(cursor: &mut Cursor) -> Parsed<Value> {
    let token = cursor.peek().clone();
    let value = match token.kind {
        TokenKind::Word => Some(Value::of_truth(false)),
        TokenKind::Number => number(&token.text.to_ascii_lowercase()),
        TokenKind::Quoted => character(&token.text).map(|bits| Value { bits, is_unsigned: false }),
        _ => return cursor.expected("an expression"),
    };
    cursor.advance();
    let error = || Diagnostic::error(format!("`{}` is no number of 64 bits", token.text)).at(token.span, "");
    value.map_or_else(|| cursor.refuse(error()), Ok)
}

fn number(text: &str) -> Option<Value> {
    let digits = text.trim_end_matches(['u', 'l']);
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x', ..] => (&digits[2..], 16),
        [b'0', b'b', ..] => (&digits[2..], 2),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    let bits = u64::from_str_radix(digits, radix).ok()?;
    Some(Value { bits, is_unsigned: text.contains('u') || bits > i64::MAX as u64 })
}

fn character(literal: &str) -> Option<u64> {
    match literal.trim_matches('\'').strip_prefix('\\') {
        Some(code) if code.starts_with('x') => u64::from_str_radix(&code[1..], 16).ok(),
        Some(code) if code.starts_with(|first: char| first.is_ascii_digit()) => {
            u64::from_str_radix(code, 8).ok()
        }
        _ => unquoted(literal).parse::<char>().ok().map(u64::from),
    }
}
