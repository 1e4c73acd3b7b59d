//! From text to expressions and patterns.

use pahub_source::{Cursor, Diagnostic, Parsed, TokenKind};

use super::parse::{Parser, number, one_of, pos, string, word};
use super::{BINDERS, INFIX, usual_type};
use crate::{
    Arm, DataId, Expr, ExprKind, FunctionId, Literal, NameId, Op, Pattern, Pos, SharedId, Type, VarId,
};

impl Parser {
    pub fn exprs(&mut self, cursor: &mut Cursor) -> Parsed<Vec<Expr>> {
        cursor.list("(", ")", |cursor| self.expr(cursor))
    }

    pub fn expr_after(&mut self, cursor: &mut Cursor, word: &'static str) -> Parsed<Expr> {
        cursor.expect(word)?;
        self.expr(cursor)
    }

    pub fn expr(&mut self, cursor: &mut Cursor) -> Parsed<Expr> {
        let start = cursor.span();
        let (kind, own_type) = self.nested(cursor, Self::bare)?;
        let ty = if cursor.eat(":") {
            Some(self.ty(cursor)?)
        } else {
            own_type.or_else(|| usual_type(&self.model, &kind))
        };
        let Some(ty) = ty else {
            let flaw = if let ExprKind::Op(op, operands) = &kind {
                crate::verify::result_of(&self.model, *op, operands).err()
            } else {
                None
            };
            let message = flaw.unwrap_or_else(|| "this expression needs `: TYPE` after it".to_owned());
            return cursor.refuse_at(message, cursor.since(start), "its type is unknown");
        };
        Ok(Expr { kind, ty, pos: pos(cursor)? })
    }

    fn bare(&mut self, cursor: &mut Cursor) -> Parsed<(ExprKind, Option<Type>)> {
        if cursor.is_at(1, ".") {
            let (data, index) = self.constructor(cursor)?;
            let fields = if cursor.is("(") { self.exprs(cursor)? } else { Vec::new() };
            return Ok((ExprKind::Construct(index, fields), Some(Type::Data(data))));
        } else if !cursor.eat("(") {
            return Ok((self.unbracketed(cursor)?, None));
        }
        // Brackets around a single expression give it the type and the position that follow them.
        let is_open = cursor.is_any(&["if", "let"]) || BINDERS.iter().any(|(_, word)| cursor.is(word));
        let first = match is_open {
            true => {
                let kind = self.unbracketed(cursor)?;
                match usual_type(&self.model, &kind).filter(|_| !cursor.is(")")) {
                    Some(ty) => Expr::new(kind, ty),
                    None => return cursor.expect(")").map(|()| (kind, None)),
                }
            }
            false => self.expr(cursor)?,
        };
        let symbol = cursor.peek().text.clone();
        let op = one_of(cursor, INFIX)?;
        let mut operands = vec![first, self.expr(cursor)?];
        while cursor.skip(&symbol) {
            operands.push(self.expr(cursor)?);
        }
        cursor.expect(")").map(|()| (ExprKind::Op(op, operands), None))
    }

    fn unbracketed(&mut self, cursor: &mut Cursor) -> Parsed<ExprKind> {
        Ok(if let Some(literal) = self.literal(cursor)? {
            ExprKind::Literal(literal)
        } else if cursor.eat("$") {
            ExprKind::Shared(SharedId(self.declared(cursor, "shared")?))
        } else if cursor.is("[") {
            ExprKind::Collect(cursor.list("[", "]", |cursor| self.expr(cursor))?)
        } else if cursor.eat("if") {
            ExprKind::If(
                self.expr(cursor)?.into(),
                self.expr_after(cursor, "then")?.into(),
                self.expr_after(cursor, "else")?.into(),
            )
        } else if cursor.eat("let") {
            ExprKind::Let(self.definitions_in(cursor)?, self.expr(cursor)?.into())
        } else if cursor.eat("match") {
            let (subjects, arms, _) = self.cases(cursor, Self::expr)?;
            ExprKind::Match(subjects, arms)
        } else if let Some(binder) = word(cursor, BINDERS) {
            ExprKind::Bind(binder, self.bindings(cursor)?, self.expr_after(cursor, "in")?.into())
        } else if cursor.eat("apply") {
            cursor.expect("(")?;
            let mut parts = cursor.separated(",", |cursor| self.expr(cursor))?;
            cursor.expect(")")?;
            ExprKind::Apply(parts.remove(0).into(), parts)
        } else if cursor.eat("fail") {
            ExprKind::Fail(string(cursor)?)
        } else if cursor.eat("catch") {
            let body = self.expr(cursor)?.into();
            let handler = |cursor: &mut Cursor| Ok((string(cursor)?, self.expr_after(cursor, "=>")?));
            ExprKind::Catch(body, cursor.list("{", "}", handler)?)
        } else if let Some(op) = operation(cursor)? {
            ExprKind::Op(op, self.exprs(cursor)?)
        } else if cursor.is_at(1, "(") {
            ExprKind::Call(FunctionId(self.declared(cursor, "function")?), self.exprs(cursor)?)
        } else {
            let token = cursor.take(TokenKind::Word, "an expression")?;
            let Some(&variable) = self.variables.get(&token.text) else {
                let error = Diagnostic::error(format!("unknown variable `{}`", token.text))
                    .at(token.span, "not bound");
                return cursor
                    .refuse(error.suggesting(&token.text, self.variables.keys().map(String::as_str)));
            };
            ExprKind::Var(variable)
        })
    }

    fn literal(&mut self, cursor: &mut Cursor) -> Parsed<Option<Literal>> {
        fn spelled<T: std::str::FromStr>(cursor: &mut Cursor, what: &str) -> Parsed<T> {
            let span = cursor.span();
            string(cursor)?.parse().or_else(|_| cursor.refuse_at(format!("this is not {what}"), span, ""))
        }
        let kind = cursor.peek().kind;
        Ok(Some(match kind {
            TokenKind::String => Literal::String(string(cursor)?),
            _ if kind == TokenKind::Number || cursor.is("-") => Literal::Int(number(cursor)?),
            _ if cursor.eat("true") => Literal::Bool(true),
            _ if cursor.eat("false") => Literal::Bool(false),
            _ if cursor.eat("float") => Literal::Float(spelled(cursor, "a float")?),
            _ if cursor.eat("char") => Literal::Char(spelled(cursor, "one character")?),
            _ if cursor.eat("&") => Literal::Name(NameId(self.declared(cursor, "name")?)),
            _ => return Ok(None),
        }))
    }

    fn constructor(&mut self, cursor: &mut Cursor) -> Parsed<(DataId, u32)> {
        let (data, _) = (DataId(self.declared(cursor, "data")?), cursor.expect(".")?);
        let token = cursor.take(TokenKind::Word, "a constructor")?;
        match self.constructors.get(&(data, token.text.clone())) {
            Some(&index) => Ok((data, index)),
            None => cursor.refuse_at(
                format!("unknown constructor `{}`", token.text),
                token.span,
                "not of this type",
            ),
        }
    }

    pub fn definitions_in(&mut self, cursor: &mut Cursor) -> Parsed<Vec<(VarId, Expr)>> {
        let definition =
            |cursor: &mut Cursor| Ok((self.bind(cursor, Self::typed)?, self.expr_after(cursor, "=")?));
        let bindings = if cursor.is("in") { Vec::new() } else { cursor.separated(",", definition)? };
        cursor.expect("in").map(|()| bindings)
    }

    pub fn cases<Body>(
        &mut self,
        cursor: &mut Cursor,
        body: fn(&mut Self, &mut Cursor) -> Parsed<Body>,
    ) -> Parsed<(Vec<Expr>, Vec<Arm<Body>>, Pos)> {
        let (subjects, pos, _, mut arms) =
            (self.exprs(cursor)?, pos(cursor)?, cursor.expect("{")?, Vec::new());
        while cursor.eat("|") {
            let patterns = self.patterns(cursor, "(", ")")?;
            let guard = cursor.optional("when", |cursor| self.expr(cursor))?;
            cursor.expect("=>")?;
            arms.push(Arm { patterns, guard, body: body(self, cursor)? });
        }
        cursor.expect("}").map(|()| (subjects, arms, pos))
    }

    fn patterns(
        &mut self,
        cursor: &mut Cursor,
        open: &'static str,
        close: &'static str,
    ) -> Parsed<Vec<Pattern>> {
        cursor.list(open, close, |cursor| self.nested(cursor, Self::pattern))
    }

    fn pattern(&mut self, cursor: &mut Cursor) -> Parsed<Pattern> {
        Ok(if let Some(simple) = word(cursor, &[(Pattern::Any, "_"), (Pattern::Nil, "nil")]) {
            simple
        } else if let Some(literal) = self.literal(cursor)? {
            Pattern::Literal(literal)
        } else if cursor.is("[") {
            Pattern::Tuple(self.patterns(cursor, "[", "]")?)
        } else if cursor.eat("cons") {
            let Ok([head, tail]) = <[Pattern; 2]>::try_from(self.patterns(cursor, "(", ")")?) else {
                return cursor.refuse_at("`cons` takes two patterns", cursor.span(), "before here");
            };
            Pattern::Cons(head.into(), tail.into())
        } else if cursor.is_at(1, ".") {
            let (_, index) = self.constructor(cursor)?;
            Pattern::Construct(
                index,
                if cursor.is("(") { self.patterns(cursor, "(", ")")? } else { Vec::new() },
            )
        } else {
            let variable = self.bind(cursor, Self::typed)?;
            let inner = cursor.optional("as", |cursor| self.nested(cursor, Self::pattern))?;
            Pattern::Bind(variable, inner.unwrap_or(Pattern::Any).into())
        })
    }
}

fn operation(cursor: &mut Cursor) -> Parsed<Option<Op>> {
    if !cursor.is_at(1, "[") {
        return Ok(Op::NAMED.iter().find(|(_, name)| cursor.skip(name)).map(|&(op, _)| op));
    }
    let token = cursor.advance();
    match (&*token.text, &cursor.list("[", "]", number)?[..]) {
        ("component", &[index]) => Ok(Some(Op::Component(index))),
        ("is", &[constructor]) => Ok(Some(Op::Is(constructor))),
        ("field", &[constructor, field]) => Ok(Some(Op::Field(constructor, field))),
        ("is_call", &[function]) => Ok(Some(Op::IsCall(function))),
        ("argument", &[function, index]) => Ok(Some(Op::Argument(function, index))),
        _ => cursor.refuse_at(
            "expected `component[n]`, `is[n]`, `field[n, m]`, `is_call[n]` or `argument[n, m]`",
            token.span,
            "",
        ),
    }
}
