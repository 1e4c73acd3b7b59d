//! Expressions.

use pahub_source::{Cursor, MAX_NESTING, Parsed};

use super::{Parser, label, literal, patterns};
use crate::ml::syntax::{Clause, Expr, Kind, Literal, Pattern, PatternKind, numbered};

/// A chain of operators makes a tree as deep as it is long, and markings are long sums.
const MAX_CHAIN: u32 = 5 * MAX_NESTING;

fn lengthen(cursor: &mut Cursor, length: &mut u32) -> Parsed<()> {
    *length += 1;
    if *length <= MAX_CHAIN {
        return Ok(());
    }
    cursor.refuse_at(format!("more than {MAX_CHAIN} operands follow one another"), cursor.span(), "here")
}

impl Parser {
    pub(super) fn expression(&mut self, cursor: &mut Cursor) -> Parsed<Expr> {
        cursor.nested(|cursor| {
            let body = self.connected(cursor, "orelse")?;
            if !cursor.eat("handle") {
                return Ok(body);
            }
            Ok(Expr { span: body.span, kind: Kind::Handle(Box::new(body), self.clauses(cursor)?) })
        })
    }

    fn clauses(&mut self, cursor: &mut Cursor) -> Parsed<Vec<Clause>> {
        cursor.separated("|", |cursor| {
            let pattern = self.pattern(cursor)?;
            cursor.expect("=>")?;
            Ok(Clause { patterns: vec![pattern], body: self.expression(cursor)? })
        })
    }

    fn connected(&mut self, cursor: &mut Cursor, connective: &'static str) -> Parsed<Expr> {
        let is_or = connective == "orelse";
        let left = if is_or { self.connected(cursor, "andalso")? } else { self.typed(cursor)? };
        if !cursor.eat(connective) {
            return Ok(left);
        }
        let right = cursor.nested(|cursor| self.connected(cursor, connective))?;
        let span = left.span.to(right.span);
        let settled = Expr { kind: Kind::Literal(Literal::Bool(is_or)), span };
        Ok(Expr {
            kind: Kind::If(Box::new(if is_or { [left, settled, right] } else { [left, right, settled] })),
            span,
        })
    }

    fn typed(&mut self, cursor: &mut Cursor) -> Parsed<Expr> {
        let value = self.infix(cursor, 0)?;
        if !cursor.eat(":") {
            return Ok(value);
        }
        Ok(Expr { span: value.span, kind: Kind::Typed(Box::new(value), patterns::ty(cursor)?) })
    }

    fn infix(&mut self, cursor: &mut Cursor, least: u8) -> Parsed<Expr> {
        let mut left = self.operand(cursor)?;
        let mut length = 0;
        while let Some((level, groups_right)) = self.operator(cursor).filter(|&(level, _)| level >= least) {
            lengthen(cursor, &mut length)?;
            let operator = cursor.advance();
            let right = cursor.nested(|cursor| self.infix(cursor, level + u8::from(!groups_right)))?;
            let span = left.span.to(right.span);
            let operands = Expr { kind: Kind::Record(numbered([left, right])), span };
            left = Expr::name(&operator.text, operator.span).applied_to(operands, span);
        }
        Ok(left)
    }

    fn after(&mut self, cursor: &mut Cursor, keyword: &'static str) -> Parsed<Expr> {
        cursor.expect(keyword).and_then(|()| self.expression(cursor))
    }

    /// An application, or a form that extends as far as it can.
    fn operand(&mut self, cursor: &mut Cursor) -> Parsed<Expr> {
        let start = cursor.span();
        let kind = if cursor.is("if") {
            Kind::If(Box::new([
                self.after(cursor, "if")?,
                self.after(cursor, "then")?,
                self.after(cursor, "else")?,
            ]))
        } else if cursor.is("case") {
            let subject = self.after(cursor, "case")?;
            cursor.expect("of")?;
            Kind::Apply(Box::new([
                Expr { kind: Kind::Function(self.clauses(cursor)?), span: start },
                subject,
            ]))
        } else if cursor.skip("fn") {
            Kind::Function(self.clauses(cursor)?)
        } else if cursor.is("raise") {
            Kind::Raise(Box::new(self.after(cursor, "raise")?))
        } else if cursor.is("while") {
            self.after(cursor, "while").and_then(|_| self.after(cursor, "do"))?;
            Kind::Name("while".to_owned())
        } else {
            let mut applied = self.atom(cursor)?;
            let mut length = 0;
            while self.starts_atom(cursor) {
                lengthen(cursor, &mut length)?;
                applied = applied.applied_to(self.atom(cursor)?, cursor.since(start));
            }
            return Ok(applied);
        };
        Ok(Expr { kind, span: cursor.since(start) })
    }

    /// Expressions with `;` between them, of which the last gives the value.
    fn sequence(&mut self, cursor: &mut Cursor) -> Parsed<Expr> {
        let first = self.expression(cursor)?;
        if !cursor.eat(";") {
            return Ok(first);
        }
        let any = Pattern { kind: PatternKind::Any, span: first.span };
        Ok(first.matched(any, cursor.nested(|cursor| self.sequence(cursor))?))
    }

    fn atom(&mut self, cursor: &mut Cursor) -> Parsed<Expr> {
        let start = cursor.span();
        let kind = if let Some(literal) = literal(cursor)? {
            Kind::Literal(literal)
        } else if cursor.is("(") {
            match cursor.list("(", ")", |cursor| self.sequence(cursor))? {
                mut parts if parts.len() == 1 => return Ok(parts.remove(0)),
                parts => Kind::Record(numbered(parts)),
            }
        } else if cursor.is("[") {
            Kind::List(cursor.list("[", "]", |cursor| self.expression(cursor))?)
        } else if cursor.is("{") {
            Kind::Record(cursor.list("{", "}", |cursor| Ok((label(cursor)?, self.after(cursor, "=")?)))?)
        } else if cursor.skip("#") {
            Kind::Select(label(cursor)?)
        } else if cursor.skip("let") {
            let declarations = self.declarations(cursor)?;
            cursor.expect("in")?;
            let body = self.sequence(cursor)?;
            cursor.expect("end")?;
            Kind::Let(declarations, Box::new(body))
        } else if self.starts_atom(cursor) {
            let name = self.name(cursor)?.text;
            self.used.insert(name.clone());
            Kind::Name(name)
        } else {
            return cursor.expected("an expression");
        };
        Ok(Expr { kind, span: cursor.since(start) })
    }
}
