//! Expressions and patterns. What LNT has only as a statement moves into a function of its own.

use pahub_ir::{Expr, ExprKind as Ir, Literal, Op, Pattern, Type};
use pahub_lnt::ast::{self, ExprKind};
use pahub_source::{Ident, deeper};

use crate::names::{apply, infix, number, reference};
use crate::types::{base_name, component};
use crate::{Emitted, Emitter, refuse};

fn of(value: ast::Expr, ty: Ident) -> ast::Expr {
    ExprKind::Of(Box::new(value), ty).into()
}

fn is_arithmetic(op: Op) -> bool {
    use Op::*;
    matches!(op, Add | Sub | Mul | Div | Mod | Quot | Rem | Pow | Neg | Abs | Min | Max)
}

/// Whether LNT can tell the type of the expression without a context.
fn shows_its_type(value: &Expr) -> bool {
    match &value.kind {
        Ir::Op(op, operands) if is_arithmetic(*op) => operands.iter().take(1).any(shows_its_type),
        Ir::Op(Op::Check, operands) => shows_its_type(&operands[0]),
        Ir::Literal(Literal::Int(_)) | Ir::Collect(_) | Ir::Construct(..) => false,
        _ => true,
    }
}

/// Balanced, so that a long conjunction stays shallow.
fn connected(operands: &[ast::Expr], operator: &str) -> ast::Expr {
    match operands.split_at(operands.len() / 2) {
        ([], [only]) => only.clone(),
        (left, right) => infix(connected(left, operator), operator, connected(right, operator)),
    }
}

impl Emitter<'_> {
    /// An expression where the context does not say the type: an offer, or the subject of a `case`.
    pub(crate) fn typed(&mut self, value: &Expr) -> Emitted<ast::Expr> {
        let plain = self.expression(value, &value.ty)?;
        Ok(if shows_its_type(value) { plain } else { of(plain, self.ty(&value.ty)?) })
    }

    pub(crate) fn expression(&mut self, value: &Expr, due: &Type) -> Emitted<ast::Expr> {
        let Type::Int(int) = due else {
            if !matches!(value.kind, Ir::Collect(_)) && self.ty(&value.ty)? != self.ty(due)? {
                return refuse("a conversion between collections of different numbers", value.pos);
            }
            return deeper(|| self.term(value, due));
        };
        let name = self.ty(due)?;
        match (&value.kind, self.own_type(value)) {
            (Ir::Literal(Literal::Int(literal)), _) => Ok(number(literal)),
            (_, Some(own)) if self.ty(&own)? == name => deeper(|| self.term(value, &own)),
            _ => {
                let based = self.integer(value, int.signed)?;
                Ok(if self.numbers.is_predefined(int) { based } else { apply(&name.text, [based]) })
            }
        }
    }

    /// The type that `term` gives an integer, unless it is computed in Nat or Int.
    fn own_type(&self, value: &Expr) -> Option<Type> {
        Some(match &value.kind {
            Ir::Var(variable) => self.model[*variable].ty.clone(),
            Ir::Call(function, _) => self.model[*function].result.clone(),
            Ir::Op(Op::Head | Op::Last | Op::Index, operands) => operands[0].ty.element()?.clone(),
            Ir::Op(Op::Size | Op::Convert, _) => Type::int("", Some(0), None),
            Ir::Op(Op::Field(constructor, field), operands) if let Type::Data(data) = operands[0].ty => {
                self.model[data].constructors[*constructor as usize].fields[*field as usize].ty.clone()
            }
            Ir::Op(Op::Component(index), operands) if let Type::Tuple(parts) = &operands[0].ty => {
                parts[*index as usize].clone()
            }
            Ir::Op(op, _) if is_arithmetic(*op) || matches!(op, Op::Check | Op::Wrap) => return None,
            Ir::Literal(_) => return None,
            _ => value.ty.clone(),
        })
    }

    /// Whether the value is computed in Int rather than Nat.
    fn is_signed(&self, value: &Expr) -> bool {
        match (&value.kind, self.own_type(value).unwrap_or(value.ty.clone())) {
            (Ir::Literal(Literal::Int(literal)), ty) => {
                *literal < 0.into() || matches!(ty, Type::Int(int) if int.signed && int.max.is_some())
            }
            (Ir::Op(op, operands), _) if is_arithmetic(*op) => {
                self.numbers.is_wide || self.is_signed(&operands[0])
            }
            (_, ty) => matches!(ty, Type::Int(int) if int.signed),
        }
    }

    /// An integer as a value of Int or of Nat.
    fn integer(&mut self, value: &Expr, signed: bool) -> Emitted<ast::Expr> {
        let own_sign = self.is_signed(value);
        let (term, ty) = match (&value.kind, &value.ty) {
            (Ir::Literal(Literal::Int(literal)), _) => return Ok(number(literal)),
            (Ir::Op(op, operands), _) if is_arithmetic(*op) => {
                (deeper(|| self.arithmetic(*op, operands, own_sign))?, None)
            }
            (Ir::Op(Op::Check, operands), ty) => {
                (deeper(|| self.expression(&operands[0], ty))?, Some(ty.clone()))
            }
            (Ir::Op(Op::Wrap, operands), Type::Int(int)) => {
                let low = i128::from(int.min.unwrap_or_default());
                let high = i128::from(int.max.unwrap_or_default());
                let offset = infix(
                    deeper(|| self.integer(&operands[0], true))?,
                    "-",
                    of(number(low), Ident::generated("Int")),
                );
                let wrapped = infix(infix(offset, "mod", number(high - low + 1)), "+", number(low));
                return Ok(if signed { wrapped } else { apply("Nat", [wrapped]) });
            }
            _ => {
                let own = self.own_type(value).unwrap_or(value.ty.clone());
                (deeper(|| self.term(value, &own))?, Some(own))
            }
        };
        let is_subtype = matches!(ty, Some(Type::Int(int)) if !self.numbers.is_predefined(&int));
        let based = if is_subtype { apply(base_name(own_sign), [term]) } else { term };
        let shown = |based| {
            if shows_its_type(value) { based } else { of(based, Ident::generated(base_name(own_sign))) }
        };
        Ok(if own_sign == signed { based } else { apply(base_name(signed), [shown(based)]) })
    }

    fn arithmetic(&mut self, op: Op, operands: &[Expr], signed: bool) -> Emitted<ast::Expr> {
        let left = self.integer(&operands[0], signed)?;
        let Some(right) = operands.get(1) else {
            return Ok(if op == Op::Neg {
                infix(number(0), "-", left)
            } else if signed {
                apply("abs", [left])
            } else {
                left
            });
        };
        let right = self.integer(right, signed && op != Op::Pow)?;
        Ok(match op {
            Op::Min => apply("min", [left, right]),
            Op::Max => apply("max", [left, right]),
            Op::Div if signed => {
                infix(infix(left.clone(), "-", infix(left, "mod", right.clone())), "div", right)
            }
            _ => infix(left, symbol(op), right),
        })
    }

    fn comparison(&mut self, op: Op, left: &Expr, right: &Expr) -> Emitted<ast::Expr> {
        let (first, second, ty) = if matches!(left.ty, Type::Int(_)) {
            let signed = self.is_signed(left) || self.is_signed(right);
            (self.integer(left, signed)?, self.integer(right, signed)?, Ident::generated(base_name(signed)))
        } else {
            (self.expression(left, &left.ty)?, self.expression(right, &left.ty)?, self.ty(&left.ty)?)
        };
        Ok(infix(
            if shows_its_type(left) || shows_its_type(right) { first } else { of(first, ty) },
            symbol(op),
            second,
        ))
    }

    pub(crate) fn expressions<'t>(
        &mut self,
        values: &[Expr],
        types: impl IntoIterator<Item = &'t Type>,
    ) -> Emitted<Vec<ast::Expr>> {
        values.iter().zip(types).map(|(value, ty)| self.expression(value, ty)).collect()
    }

    fn term(&mut self, value: &Expr, ty: &Type) -> Emitted<ast::Expr> {
        let model = self.model;
        Ok(match (&value.kind, ty) {
            (Ir::Literal(literal), _) => self.literal(literal)?,
            (Ir::Var(variable), _) => reference(&self.variable(*variable)?),
            (Ir::Construct(index, fields), Type::Data(data)) => {
                let fields = self.expressions(
                    fields,
                    model[*data].constructors[*index as usize].fields.iter().map(|each| &each.ty),
                )?;
                self.ty(ty)?;
                apply(&self.types.constructors[data][*index as usize].0.text, fields)
            }
            (Ir::Collect(parts), Type::Tuple(types)) => {
                apply(&self.ty(ty)?.text, self.expressions(parts, types.iter())?)
            }
            (Ir::Collect(parts), _) => {
                let name = self.ty(ty)?;
                let parts = self.expressions(parts, ty.element().into_iter().cycle())?;
                if matches!(ty, Type::Array(_)) {
                    apply(&name.text, parts)
                } else {
                    ExprKind::List(parts).into()
                }
            }
            (Ir::Call(function, arguments), _) => {
                let arguments = self.expressions(
                    arguments,
                    model[*function].parameters.iter().map(|&each| &model[each].ty),
                )?;
                apply(&self.function(*function).text, arguments)
            }
            (Ir::Op(Op::Update, operands), _) if matches!(operands[0].ty, Type::Array(_)) => {
                self.auxiliary(value)?
            }
            (Ir::If(..) | Ir::Let(..) | Ir::Match(..) | Ir::Fail(_), _) => self.auxiliary(value)?,
            (Ir::Op(op, operands), _) => self.operation(*op, operands, value)?,
            (Ir::Shared(_), _) => return refuse("shared variables", value.pos),
            (Ir::Catch(..), _) => return refuse("a failure that is caught within an expression", value.pos),
            _ => return refuse("quantifiers, comprehensions and functions as values", value.pos),
        })
    }

    fn literal(&mut self, literal: &Literal) -> Emitted<ast::Expr> {
        Ok(match literal {
            Literal::Bool(truth) => apply(&truth.to_string(), []),
            Literal::Int(value) => number(value),
            Literal::Float(value) => ExprKind::Real(format!("{value:?}")).into(),
            Literal::Char(character) => ExprKind::Char(*character).into(),
            Literal::String(text) => ExprKind::String(text.clone()).into(),
            Literal::Name(_) => reference(&self.ty(&Type::Name)?),
        })
    }

    pub(crate) fn index(&mut self, position: &Expr) -> Emitted<Box<ast::Expr>> {
        self.integer(position, false).map(Box::new)
    }

    fn operation(&mut self, op: Op, operands: &[Expr], whole: &Expr) -> Emitted<ast::Expr> {
        let first = &operands[0];
        let ty = &whole.ty;
        let element = |ty: &Type| ty.element().cloned().unwrap_or(Type::Char);
        Ok(match (op, &first.ty) {
            (Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge, _) => {
                self.comparison(op, first, &operands[1])?
            }
            (Op::And | Op::Or, _) => {
                connected(&self.expressions(operands, std::iter::repeat(ty))?, symbol(op))
            }
            (Op::Add | Op::Sub | Op::Mul | Op::Divide | Op::Pow, Type::Float)
            | (Op::Concat, Type::String) => infix(self.typed(first)?, symbol(op), self.typed(&operands[1])?),
            (Op::Not | Op::Neg | Op::Head | Op::Tail | Op::Reverse | Op::Size, _) => {
                apply(symbol(op), [self.typed(first)?])
            }
            (Op::Concat | Op::Union | Op::Intersection | Op::Difference | Op::Subset, _) => apply(
                if op == Op::Concat { "union" } else { symbol(op) },
                [self.typed(first)?, self.expression(&operands[1], &first.ty)?],
            ),
            (Op::Cons, _) => apply("cons", self.expressions(operands, [&element(ty), ty])?),
            (Op::Snoc, _) => {
                apply("append", [self.expression(&operands[1], &element(ty))?, self.expression(first, ty)?])
            }
            (Op::Member, _) => apply(
                "member",
                [self.expression(first, &element(&operands[1].ty))?, self.typed(&operands[1])?],
            ),
            (Op::Fill, _) => apply(&self.ty(ty)?.text, [self.expression(first, &element(ty))?]),
            (Op::Index, Type::Array(_)) => {
                ExprKind::Index(Box::new(self.typed(first)?), self.index(&operands[1])?).into()
            }
            (Op::Index, Type::List(_) | Type::String) => {
                apply("element", [self.typed(first)?, infix(*self.index(&operands[1])?, "+", number(1))])
            }
            (Op::Last, Type::List(_)) => apply("head", [apply("reverse", [self.typed(first)?])]),
            (Op::Front, Type::List(_)) => {
                apply("reverse", [apply("tail", [apply("reverse", [self.typed(first)?])])])
            }
            (Op::Component(index), _) => {
                ExprKind::Field(Box::new(self.typed(first)?), component(index as usize)).into()
            }
            (Op::Field(constructor, field), Type::Data(data)) => {
                let name = self.types.constructors[data][constructor as usize].1[field as usize].clone();
                ExprKind::Field(Box::new(self.typed(first)?), name).into()
            }
            (Op::Is(constructor), _) => infix(apply("ord", [self.typed(first)?]), "==", number(constructor)),
            (Op::Convert, Type::Bool | Type::Char | Type::Data(_)) if matches!(ty, Type::Int(_)) => {
                apply("ord", [self.typed(first)?])
            }
            (Op::Convert, Type::Int(_)) if *ty == Type::Char => {
                of(apply("val", [*self.index(first)?]), self.ty(ty)?)
            }
            (Op::Convert, Type::Int(_)) if matches!(ty, Type::Float | Type::String) => {
                apply(&self.ty(ty)?.text, [self.integer(first, self.is_signed(first))?])
            }
            (Op::Convert, Type::Set(_)) if matches!(ty, Type::List(_)) => {
                apply(&self.listing(&first.ty, ty)?.text, [self.typed(first)?])
            }
            (Op::Convert, Type::Char) if *ty == Type::String => apply("String", [self.typed(first)?]),
            _ => return refuse(format!("the operation {op:?} on these values"), whole.pos),
        })
    }

    pub(crate) fn pattern(&mut self, pattern: &Pattern, ty: &Type) -> Emitted<ast::Expr> {
        let model = self.model;
        let each = |this: &mut Self,
                    parts: &[Pattern],
                    types: &mut dyn Iterator<Item = &Type>|
         -> Emitted<Vec<ast::Expr>> {
            parts.iter().zip(types).map(|(part, ty)| deeper(|| this.pattern(part, ty))).collect()
        };
        Ok(match (pattern, ty) {
            (Pattern::Bind(variable, _), _) if self.ty(&model[*variable].ty)? != self.ty(ty)? => {
                return refuse("a pattern that converts a number", Default::default());
            }
            (Pattern::Bind(variable, inner), _) if **inner == Pattern::Any => {
                reference(&self.variable(*variable)?)
            }
            (Pattern::Bind(variable, inner), _) => {
                ExprKind::As(self.variable(*variable)?, Box::new(self.pattern(inner, ty)?)).into()
            }
            (Pattern::Literal(literal), _) => self.literal(literal)?,
            (Pattern::Construct(index, fields), Type::Data(data)) => {
                let fields = each(
                    self,
                    fields,
                    &mut model[*data].constructors[*index as usize].fields.iter().map(|field| &field.ty),
                )?;
                apply(&self.types.constructors[data][*index as usize].0.text, fields)
            }
            (Pattern::Tuple(parts), Type::Tuple(types)) => {
                apply(&self.ty(ty)?.text, each(self, parts, &mut types.iter())?)
            }
            (Pattern::Nil, _) => ExprKind::List(Vec::new()).into(),
            (Pattern::Cons(head, tail), Type::List(element)) => {
                apply("cons", [self.pattern(head, element)?, self.pattern(tail, ty)?])
            }
            _ => ExprKind::Any(None).into(),
        })
    }
}

fn symbol(op: Op) -> &'static str {
    match op {
        Op::And => "and then",
        Op::Or => "or else",
        Op::Eq => "==",
        Op::Ne => "!=",
        Op::Lt => "<",
        Op::Le => "<=",
        Op::Gt => ">",
        Op::Ge => ">=",
        Op::Add => "+",
        Op::Sub | Op::Neg => "-",
        Op::Mul => "*",
        Op::Divide => "/",
        Op::Quot => "div",
        Op::Pow => "**",
        Op::Concat => "&",
        Op::Size => "length",
        Op::Intersection => "inter",
        Op::Difference => "diff",
        _ => Op::NAMED.iter().find(|(named, _)| *named == op).map_or("", |(_, name)| name),
    }
}
