//! Patterns and types.

use pahub_source::{Cursor, Parsed, TokenKind};

use super::{Parser, RESERVED, label, literal};
use crate::ml::syntax::{Pattern, PatternKind, Type, numbered};

impl Parser {
    pub(super) fn pattern(&self, cursor: &mut Cursor) -> Parsed<Pattern> {
        cursor.nested(|cursor| self.infix_pattern(cursor).and_then(|pattern| self.suffixed(cursor, pattern)))
    }

    /// With a type, `as` and another pattern, or both.
    fn suffixed(&self, cursor: &mut Cursor, mut pattern: Pattern) -> Parsed<Pattern> {
        let span = pattern.span;
        let ty = cursor.optional(":", ty)?;
        if let PatternKind::Name(name) = &pattern.kind
            && cursor.eat("as")
        {
            pattern.kind = PatternKind::As(name.clone(), Box::new(self.pattern(cursor)?));
        }
        Ok(ty
            .into_iter()
            .fold(pattern, |pattern, ty| Pattern { kind: PatternKind::Typed(Box::new(pattern), ty), span }))
    }

    fn infix_pattern(&self, cursor: &mut Cursor) -> Parsed<Pattern> {
        let start = cursor.span();
        let mut left = self.atomic_pattern(cursor)?;
        if let (PatternKind::Name(name), true) = (&left.kind, self.starts_atom(cursor)) {
            let kind = PatternKind::Construct(name.clone(), Box::new(self.atomic_pattern(cursor)?));
            left = Pattern { kind, span: cursor.since(start) };
        }
        if self.operator(cursor).is_none() || cursor.is("=") {
            return Ok(left);
        }
        let operator = cursor.advance().text;
        let right = cursor.nested(|cursor| self.infix_pattern(cursor))?;
        let span = cursor.since(start);
        let operands = Pattern { kind: PatternKind::Record(numbered([left, right]), false), span };
        Ok(Pattern { kind: PatternKind::Construct(operator, Box::new(operands)), span })
    }

    pub(super) fn atomic_pattern(&self, cursor: &mut Cursor) -> Parsed<Pattern> {
        let start = cursor.span();
        let kind = if let Some(literal) = literal(cursor)? {
            PatternKind::Literal(literal)
        } else if cursor.eat("_") {
            PatternKind::Any
        } else if cursor.is("(") {
            match cursor.list("(", ")", |cursor| self.pattern(cursor))? {
                mut parts if parts.len() == 1 => return Ok(parts.remove(0)),
                parts => PatternKind::Record(numbered(parts), false),
            }
        } else if cursor.is("[") {
            PatternKind::List(cursor.list("[", "]", |cursor| self.pattern(cursor))?)
        } else if cursor.is("{") {
            let fields = cursor
                .list("{", "}", |cursor| (!cursor.eat("...")).then(|| self.field(cursor)).transpose())?;
            let is_open = fields.iter().any(Option::is_none);
            PatternKind::Record(fields.into_iter().flatten().collect(), is_open)
        } else {
            PatternKind::Name(self.name(cursor)?.text)
        };
        Ok(Pattern { kind, span: cursor.since(start) })
    }

    fn field(&self, cursor: &mut Cursor) -> Parsed<(String, Pattern)> {
        let span = cursor.span();
        let label = label(cursor)?;
        let pattern = match cursor.eat("=") {
            true => self.pattern(cursor)?,
            false => self.suffixed(cursor, Pattern { kind: PatternKind::Name(label.clone()), span })?,
        };
        Ok((label, pattern))
    }
}

pub(super) fn ty(cursor: &mut Cursor) -> Parsed<Type> {
    cursor.nested(|cursor| {
        let mut factors = cursor.separated("*", applied_type)?;
        let from = if factors.len() == 1 { factors.remove(0) } else { Type::Record(numbered(factors)) };
        Ok(if cursor.eat("->") { Type::Function(Box::new([from, ty(cursor)?])) } else { from })
    })
}

fn applied_type(cursor: &mut Cursor) -> Parsed<Type> {
    let arguments =
        match cursor.peek().text.chars().next() {
            Some('(') => cursor.list("(", ")", ty)?,
            Some('\'') => vec![Type::Variable(cursor.advance().text)],
            Some('{') => vec![Type::Record(cursor.list("{", "}", |cursor| {
                Ok((label(cursor)?, cursor.expect(":").and_then(|()| ty(cursor))?))
            })?)],
            _ => Vec::new(),
        };
    applications(cursor, arguments)
}

fn applications(cursor: &mut Cursor, mut arguments: Vec<Type>) -> Parsed<Type> {
    let next = cursor.peek();
    if next.kind == TokenKind::Word
        && next.text.starts_with(char::is_alphabetic)
        && !RESERVED.contains(&next.text.as_str())
    {
        let applied = Type::Named(cursor.ident("a type", RESERVED)?, arguments);
        return cursor.nested(|cursor| applications(cursor, vec![applied]));
    }
    if arguments.len() == 1 { Ok(arguments.remove(0)) } else { cursor.expected("a type") }
}
