//! Expressions and patterns.

use pahub_source::{Cursor, Ident, MAX_NESTING, Parsed, TokenKind};

use super::{Grammar, Precedence};
use crate::ast::{Argument, Call, Expr, ExprKind, Passing};
use crate::lexicon::{integer_value, is_operator, unescape};

/// A higher level binds tighter.
fn level(operator: &str) -> u8 {
    match &*operator.to_ascii_lowercase() {
        "and" | "and then" | "or" | "or else" | "xor" | "=>" | "<=>" | "implies" | "iff" => 0,
        "==" | "=" | "!=" | "<>" | "<" | "<=" | ">" | ">=" | "eq" | "ne" | "lt" | "le" | "gt" | "ge" => 1,
        "+" | "-" => 2,
        "*" | "/" | "div" | "mod" | "rem" => 3,
        "**" => 4,
        _ => 5,
    }
}

pub(crate) fn is_connective(operator: &str) -> bool {
    level(operator) == 0
}

fn too_deep<T>(c: &mut Cursor) -> Parsed<T> {
    let message = format!("an expression chains more than {MAX_NESTING} operations");
    c.refuse_at(message, c.span(), "the limit is reached here")
}

/// `X div [E] Y` is the call `div [E] (X, Y)`.
fn infix(left: Expr, name: Ident, events: Vec<Argument>, right: Expr) -> ExprKind {
    if events.is_empty() {
        return ExprKind::Infix(Box::new(left), name, Box::new(right));
    }
    let arguments = [left, right].map(Argument::value).into();
    ExprKind::Call(Call { name, events, arguments })
}

impl Grammar {
    pub fn expression(&self, c: &mut Cursor) -> Parsed<Expr> {
        self.expression_until(c, |_| false)
    }

    /// An expression that ends before an operator at which `stops` holds.
    pub fn expression_until(&self, c: &mut Cursor, stops: fn(&Cursor) -> bool) -> Parsed<Expr> {
        let start = c.span();
        let mut last = self.operand(c)?;
        let mut pending: Vec<(Expr, Ident, Vec<Argument>)> = Vec::new();
        let mut previous = u8::MAX;
        let mut differs = false;
        let mut count = 0;
        loop {
            let operator = if stops(c) { None } else { self.infix_operator(c) };
            let next = operator.as_ref().map_or(0, |operator| level(&operator.text));
            let binds = |held: &mut (Expr, Ident, Vec<Argument>)| {
                self.precedence == Precedence::Old || level(&held.1.text) >= next
            };
            while let Some((left, operator, events)) = pending.pop_if(binds) {
                let span = left.span.to(last.span);
                last = Expr { kind: infix(left, operator, events, last), span };
            }
            let Some(operator) = operator else { break };
            (previous, differs, count) = (next, differs || next > previous, count + 1);
            if count > MAX_NESTING {
                return too_deep(c);
            }
            pending.push((last, operator, self.actual_events(c)?));
            last = self.operand(c)?;
        }
        if differs {
            self.dialect_dependent.borrow_mut().push(c.since(start));
        }
        Ok(last)
    }

    fn infix_operator(&self, c: &mut Cursor) -> Option<Ident> {
        let found = match c.peek().kind {
            TokenKind::Symbol => is_operator(&c.peek().text),
            TokenKind::Word => !self.is_keyword(c, 0) && !c.is("until"),
            _ => false,
        };
        let token = found.then(|| c.advance())?;
        let lazy = [("and", "then"), ("or", "else")]
            .into_iter()
            .find(|(first, second)| token.text.eq_ignore_ascii_case(first) && c.is(second));
        let text = lazy.map_or(token.text, |(first, second)| {
            c.advance();
            format!("{first} {second}")
        });
        Some(Ident { text, span: c.since(token.span) })
    }

    fn is_keyword(&self, c: &Cursor, distance: usize) -> bool {
        self.reserved.iter().any(|word| c.is_at(distance, word))
    }

    fn operand(&self, c: &mut Cursor) -> Parsed<Expr> {
        c.nested(|c| {
            let start = c.span();
            let mut value = self.selection(c)?;
            for _ in 0..MAX_NESTING {
                if !c.skip("of") {
                    return Ok(value);
                }
                let kind = ExprKind::Of(Box::new(value), self.name(c, "a type")?);
                value = Expr { kind, span: c.since(start) };
            }
            too_deep(c)
        })
    }

    /// A primary with the fields, updates and indices that follow it.
    pub(super) fn selection(&self, c: &mut Cursor) -> Parsed<Expr> {
        let start = c.span();
        let mut value = self.primary(c)?;
        for _ in 0..MAX_NESTING {
            let kind = if c.skip("[") {
                let index = self.expression(c)?;
                c.expect("]")?;
                ExprKind::Index(Box::new(value), Box::new(index))
            } else if c.skip(".") {
                self.after_dot(c, value)?
            } else {
                return Ok(value);
            };
            value = Expr { kind, span: c.since(start) };
        }
        too_deep(c)
    }

    fn after_dot(&self, c: &mut Cursor, record: Expr) -> Parsed<ExprKind> {
        let start = record.span;
        let exception = c.optional("[", |c| c.closed(|c| self.name(c, "an exception"), "]"))?;
        let kind = match c.is("{") {
            true => ExprKind::Update(Box::new(record), c.list("{", "}", |c| self.field_update(c))?),
            false => ExprKind::Field(Box::new(record), c.ident("a field", &[])?),
        };
        Ok(match exception {
            Some(exception) => ExprKind::Raising(Box::new(Expr { kind, span: c.since(start) }), exception),
            None => kind,
        })
    }

    fn field_update(&self, c: &mut Cursor) -> Parsed<(Ident, Expr)> {
        let field = self.name(c, "a field")?;
        if !c.eat("=>") {
            c.expect("->")?;
        }
        Ok((field, self.expression(c)?))
    }

    pub(super) fn primary(&self, c: &mut Cursor) -> Parsed<Expr> {
        let start = c.span();
        let signed = (c.is("-") || c.is("+")) && c.ahead(1).kind == TokenKind::Number;
        let kind = match c.peek().kind {
            _ if signed => number(c.advance().text + &c.advance().text),
            TokenKind::Number if !c.is_at(1, "(") => number(c.advance().text),
            TokenKind::String | TokenKind::Quoted => quoted(c)?,
            _ if c.is("(") => c.expect("(").and_then(|()| c.closed(|c| self.expression(c), ")"))?.kind,
            _ if c.is("{") => ExprKind::List(c.list("{", "}", |c| self.expression(c))?),
            _ if c.is("any") && self.is_keyword(c, 0) => {
                c.advance();
                let typed = c.peek().kind == TokenKind::Word && !self.is_keyword(c, 0);
                ExprKind::Any(if typed { Some(self.name(c, "a type")?) } else { None })
            }
            TokenKind::Word if c.is_at(1, "as") => {
                let variable = self.name(c, "a variable")?;
                c.advance();
                ExprKind::As(variable, Box::new(self.operand(c)?))
            }
            TokenKind::Word if self.is_keyword(c, 0) => return c.expected("an expression"),
            TokenKind::Word | TokenKind::Number => self.application(c)?,
            TokenKind::Symbol if is_operator(&c.peek().text) => self.application(c)?,
            _ => return c.expected("an expression"),
        };
        Ok(Expr { kind, span: c.since(start) })
    }

    fn application(&self, c: &mut Cursor) -> Parsed<ExprKind> {
        let start = c.span();
        let word_follows = c.ahead(1).kind == TokenKind::Word && !self.is_keyword(c, 1);
        if (c.is("not") || c.is("-") || c.is("+")) && word_follows {
            let name = self.function_name(c)?;
            let arguments = vec![Argument::value(self.operand(c)?)];
            return Ok(ExprKind::Call(Call { name, events: vec![], arguments }));
        }
        let (mut call, parenthesised) = self.call_and_parentheses(c)?;
        Ok(match &call.events[..] {
            _ if parenthesised => ExprKind::Call(call),
            [] => ExprKind::Name(call.name),
            [Argument { label: None, value, .. }] if value.kind != ExprKind::Ellipsis => {
                let array = Expr { kind: ExprKind::Name(call.name), span: start };
                ExprKind::Index(Box::new(array), Box::new(call.events.remove(0).value))
            }
            _ => ExprKind::Call(call),
        })
    }

    pub(super) fn call(&self, c: &mut Cursor) -> Parsed<Call> {
        self.call_and_parentheses(c).map(|(call, _)| call)
    }

    fn call_and_parentheses(&self, c: &mut Cursor) -> Parsed<(Call, bool)> {
        let name = self.function_name(c)?;
        let events = self.actual_events(c)?;
        let parenthesised = c.is("(");
        let arguments = c.optional_list("(", ")", |c| self.argument(c))?;
        Ok((Call { name, events, arguments }, parenthesised))
    }

    fn actual_events(&self, c: &mut Cursor) -> Parsed<Vec<Argument>> {
        c.optional_list("[", "]", |c| self.argument(c))
    }

    fn argument(&self, c: &mut Cursor) -> Parsed<Argument> {
        if c.is("...") {
            let ellipsis = Expr { kind: ExprKind::Ellipsis, span: c.advance().span };
            return Ok(Argument::value(ellipsis));
        }
        let mut label = None;
        let mut may_imply = false;
        if c.peek().kind == TokenKind::Word && (c.is_at(1, "->") || c.is_at(1, "=>")) {
            label = Some(self.name(c, "a parameter")?);
            may_imply = c.advance().text == "=>";
        }
        let passing = match (c.skip("!"), c.skip("?")) {
            (_, false) => Passing::Value,
            (false, true) => Passing::Receive,
            (true, true) => Passing::Both,
        };
        let may_imply = may_imply && passing == Passing::Value;
        Ok(Argument { label, may_imply, passing, value: self.expression(c)? })
    }

    pub(super) fn condition(&self, c: &mut Cursor) -> Parsed<Option<Expr>> {
        c.optional("where", |c| self.expression(c))
    }
}

fn number(text: String) -> ExprKind {
    if integer_value(&text).is_some() { ExprKind::Integer(text) } else { ExprKind::Real(text) }
}

fn quoted(c: &mut Cursor) -> Parsed<ExprKind> {
    let token = c.advance();
    let fault = match unescape(&token.text) {
        Some(text) if token.kind == TokenKind::String => return Ok(ExprKind::String(text)),
        Some(text) => match text.parse::<char>() {
            Ok(character) if character as u32 <= 255 => return Ok(ExprKind::Char(character)),
            _ => "a character is one byte",
        },
        None => "unknown escape sequence",
    };
    c.refuse_at("malformed literal", token.span, fault)
}
