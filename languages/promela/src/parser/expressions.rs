//! Expressions, by precedence climbing.

use pahub_source::{Cursor, Parsed, TokenKind};

use super::{Parser, name};
use crate::lexer::unquoted;
use crate::operators::{BINARY, QUERIES, UNARY};
use crate::tree::{Expr, ExprKind, Receive, Reference};
use crate::{Binary, Unary};

impl Parser {
    pub(super) fn expr(&mut self, cursor: &mut Cursor) -> Parsed<Expr> {
        self.binary(cursor, 0)
    }

    /// An expression without `&&` and `||` outside brackets.
    pub(super) fn proposition(&mut self, cursor: &mut Cursor) -> Parsed<Expr> {
        self.binary(cursor, BINARY[Binary::BitOr as usize].2)
    }

    /// An expression that stands in brackets, where it may go on over several lines.
    pub(super) fn enclosed(&mut self, cursor: &mut Cursor) -> Parsed<Expr> {
        let lines_matter = std::mem::take(&mut self.lines_matter);
        let expr = self.expr(cursor);
        self.lines_matter = lines_matter;
        expr
    }

    pub(super) fn bracketed(&mut self, cursor: &mut Cursor) -> Parsed<Expr> {
        cursor.expect("(")?;
        let mut inner = self.enclosed(cursor)?;
        if cursor.eat("->") {
            inner = self.conditional(cursor, inner)?;
        }
        cursor.expect(")")?;
        Ok(inner)
    }

    pub(super) fn index(&mut self, cursor: &mut Cursor) -> Parsed<Option<Expr>> {
        cursor.optional("[", |cursor| cursor.closed(|cursor| self.enclosed(cursor), "]"))
    }

    fn conditional(&mut self, cursor: &mut Cursor, condition: Expr) -> Parsed<Expr> {
        let then = cursor.nested(|cursor| self.enclosed(cursor))?;
        cursor.expect(":")?;
        let otherwise = cursor.nested(|cursor| self.enclosed(cursor))?;
        let span = cursor.since(condition.span);
        Ok(Expr { kind: ExprKind::Conditional(Box::new([condition, then, otherwise])), span })
    }

    /// Whether the next token starts a statement of its own, if it can.
    pub(super) fn is_new_line(&self, cursor: &Cursor) -> bool {
        self.lines_matter && cursor.peek().starts_line
    }

    fn operator(&self, cursor: &Cursor) -> Option<(Binary, u8)> {
        let &(operator, _, precedence) = BINARY.iter().find(|(_, text, _)| cursor.is(text))?;
        (operator != Binary::Subtract || !self.is_new_line(cursor)).then_some((operator, precedence))
    }

    fn binary(&mut self, cursor: &mut Cursor, least: u8) -> Parsed<Expr> {
        let start = cursor.span();
        let mut left = self.unary(cursor)?;
        while let Some((_, level)) = self.operator(cursor).filter(|(_, level)| *level >= least) {
            let mut rest = Vec::new();
            while let Some((operator, _)) = self.operator(cursor).filter(|(_, own)| *own == level) {
                cursor.advance();
                rest.push((operator, self.binary(cursor, level + 1)?));
            }
            left = Expr { kind: ExprKind::Chain(Box::new(left), rest), span: cursor.since(start) };
        }
        Ok(left)
    }

    pub(super) fn unary(&mut self, cursor: &mut Cursor) -> Parsed<Expr> {
        cursor.nested(|cursor| {
            let start = cursor.span();
            let operators = match UNARY.iter().find(|(_, text)| cursor.is(text)) {
                Some((operator, _)) => vec![*operator],
                None if cursor.is("!!") => vec![Unary::Not; 2],
                None if cursor.is("(") => return self.bracketed(cursor),
                None => return Ok(Expr { kind: self.primary(cursor)?, span: cursor.since(start) }),
            };
            cursor.advance();
            let operand = self.unary(cursor)?;
            let span = cursor.since(start);
            let apply = |operand, operator| Expr { kind: ExprKind::Unary(operator, Box::new(operand)), span };
            Ok(operators.into_iter().fold(operand, apply))
        })
    }

    fn primary(&mut self, cursor: &mut Cursor) -> Parsed<ExprKind> {
        let token = cursor.peek().clone();
        let is_call = cursor.is_at(1, "(");
        match (token.kind, &*token.text) {
            (TokenKind::Number | TokenKind::Quoted, _) => number(cursor),
            (_, "true" | "false" | "skip") => Ok(ExprKind::Number((cursor.advance().text != "false").into())),
            (_, "eval" | "get_priority" | "enabled" | "pc_value") if is_call => {
                let make = match &*cursor.advance().text {
                    "eval" => ExprKind::Eval,
                    "enabled" => ExprKind::Enabled,
                    "pc_value" => ExprKind::PlaceNumber,
                    _ => ExprKind::Priority,
                };
                Ok(make(Box::new(self.bracketed(cursor)?)))
            }
            (_, "run") => {
                cursor.advance();
                let proctype = name(cursor)?;
                let arguments = cursor.list("(", ")", |cursor| self.enclosed(cursor))?;
                Ok(ExprKind::Run { proctype, arguments, priority: self.priority(cursor)?.map(Box::new) })
            }
            (_, text) if self.proctypes.contains(text) => {
                match cursor.attempt(|cursor| self.remote(cursor))? {
                    Some(remote) => Ok(remote),
                    None => self.reference_or_poll(cursor),
                }
            }
            _ if super::is_name_at(cursor, 0) => self.reference_or_poll(cursor),
            (_, text) => {
                let Some((query, _)) = QUERIES.iter().find(|(_, name)| *name == text) else {
                    return cursor.expected("an expression");
                };
                cursor.advance();
                let channel = self.bracketed(cursor)?;
                match channel.kind {
                    ExprKind::Reference(channel) => Ok(ExprKind::Query(*query, channel)),
                    _ => cursor.refuse_at(format!("`{text}` needs a channel"), channel.span, ""),
                }
            }
        }
    }

    fn remote(&mut self, cursor: &mut Cursor) -> Parsed<ExprKind> {
        let proctype = cursor.ident("a proctype", &[])?;
        let pid = self.index(cursor)?.map(Box::new);
        if cursor.eat("@") {
            return Ok(ExprKind::RemoteLabel(proctype, pid, name(cursor)?));
        }
        cursor.expect(":")?;
        Ok(ExprKind::RemoteVariable(proctype, pid, self.reference(cursor)?))
    }

    fn reference_or_poll(&mut self, cursor: &mut Cursor) -> Parsed<ExprKind> {
        let channel = self.reference(cursor)?;
        if !((cursor.is("?") || cursor.is("??")) && cursor.is_at(1, "[")) {
            return Ok(ExprKind::Reference(channel));
        }
        let is_random = cursor.advance().text == "??";
        cursor.advance();
        let arguments = self.message(cursor, Self::unary)?;
        cursor.expect("]")?;
        Ok(ExprKind::Poll(Receive { channel, is_random, arguments }))
    }

    pub(super) fn reference(&mut self, cursor: &mut Cursor) -> Parsed<Reference> {
        cursor.separated(".", |cursor| Ok((name(cursor)?, self.index(cursor)?))).map(Reference)
    }

    /// The fields of a message: `a, b, c` or `a(b, c)`.
    pub(super) fn message(
        &mut self,
        cursor: &mut Cursor,
        field: fn(&mut Parser, &mut Cursor) -> Parsed<Expr>,
    ) -> Parsed<Vec<Expr>> {
        let mut fields = Vec::new();
        loop {
            let first = cursor.attempt(|cursor| field(self, cursor))?;
            let has_list = first.is_none() || cursor.is("(") && !self.is_new_line(cursor);
            fields.extend(first);
            if has_list {
                cursor.expect("(")?;
                fields.extend(cursor.nested(|cursor| self.message(cursor, Self::enclosed))?);
                cursor.expect(")")?;
            }
            if !cursor.eat(",") {
                return Ok(fields);
            }
        }
    }
}

fn number(cursor: &mut Cursor) -> Parsed<ExprKind> {
    let token = cursor.advance();
    let digits = token.text.trim_end_matches(['u', 'U', 'l', 'L']);
    let value = match digits.strip_prefix("0x") {
        _ if token.kind == TokenKind::Quoted => unquoted(&token.text).parse::<char>().ok().map(u32::from),
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None => digits.parse().ok(),
    };
    match value {
        Some(value) => Ok(ExprKind::Number(value as i32)),
        None => cursor.refuse_at(format!("`{}` is no number of 32 bits", token.text), token.span, ""),
    }
}
