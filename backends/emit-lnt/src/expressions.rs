//! Expressions and patterns. What LNT has only as a statement moves into a function of its own.

use pahub_flatten::simplify::unconverted;
use pahub_ir::{Expr, ExprKind as Ir, Literal, Op, Pattern, Type};
use pahub_lnt::Dialect;
use pahub_lnt::ast::{self, Clause, ExprKind, StatementKind};
use pahub_source::{Ident, deeper};

use crate::integers::is_arithmetic;
use crate::names::{apply, infix, number, reference};
use crate::types::component;
use crate::variables::Role;
use crate::{Emitted, Emitter, refuse};

pub fn of(value: ast::Expr, ty: Ident) -> ast::Expr {
    ExprKind::Of(Box::new(value), ty).into()
}

/// Balanced, so that a long conjunction stays shallow.
fn connected(operands: &[ast::Expr], operator: &str) -> ast::Expr {
    match operands.split_at(operands.len() / 2) {
        ([], [only]) => only.clone(),
        (left, right) => infix(connected(left, operator), operator, connected(right, operator)),
    }
}

impl Emitter<'_> {
    /// Whether LNT can tell the type of the expression without a context.
    pub(crate) fn shows_its_type(&self, value: &Expr) -> bool {
        match (&unconverted(value).kind, &value.ty) {
            (Ir::Op(op, operands), _) if is_arithmetic(*op) => {
                let telling = if *op == Op::Pow { &operands[..1] } else { operands };
                telling.iter().any(|operand| deeper(|| self.shows_its_type(operand)))
            }
            (Ir::Op(Op::Check, operands), _)
            | (Ir::Op(Op::Union | Op::Difference, operands), Type::Bag(_)) => {
                self.shows_its_type(&operands[0])
            }
            (Ir::Construct(position, _), Type::Data(data)) => !self.types.is_overloaded(*data, *position),
            (Ir::Collect(_), ty) => matches!(ty, Type::Tuple(_) | Type::Array(_)),
            (kind, _) => !matches!(kind, Ir::Literal(Literal::Int(_))),
        }
    }

    /// An expression where the context does not say the type: an offer, or the subject of a `case`.
    pub(crate) fn typed(&mut self, value: &Expr) -> Emitted<ast::Expr> {
        let plain = self.expression(value, &value.ty)?;
        Ok(if self.shows_its_type(value) { plain } else { of(plain, self.ty(&value.ty)?) })
    }

    pub(crate) fn expression(&mut self, value: &Expr, due: &Type) -> Emitted<ast::Expr> {
        if matches!(due, Type::Int(_)) {
            return self.integer(value, due);
        } else if !matches!(value.kind, Ir::Collect(_)) && self.ty(&value.ty)? != self.ty(due)? {
            return refuse("a conversion between collections of different numbers", value.pos);
        }
        deeper(|| self.term(value, due))
    }

    fn comparison(&mut self, op: Op, left: &Expr, right: &Expr) -> Emitted<ast::Expr> {
        let ty =
            if matches!(left.ty, Type::Int(_)) { self.common_type(left, right) } else { left.ty.clone() };
        if !matches!(op, Op::Eq | Op::Ne)
            && pahub_flatten::contains(self.model, &ty, &|it| matches!(it, Type::Bag(_)))
        {
            return refuse("the order of bags", left.pos);
        }
        self.require(&ty, symbol(op))?;
        let first = self.expression(left, &ty)?;
        let first = if self.shows_its_type(left) || self.shows_its_type(right) {
            first
        } else {
            of(first, self.ty(&ty)?)
        };
        Ok(infix(first, symbol(op), self.expression(right, &ty)?))
    }

    /// A set or a bag with some elements more or fewer.
    fn changed(
        &mut self,
        function: &str,
        start: ast::Expr,
        elements: &[Expr],
        ty: &Type,
    ) -> Emitted<ast::Expr> {
        let elements = self.expressions(elements, ty.element().into_iter().cycle())?;
        Ok(elements.into_iter().rfold(start, |rest, element| apply(function, [element, rest])))
    }

    /// The test whether a constructor has made a value.
    fn recognition(&mut self, value: &Expr, position: u32) -> Emitted<ast::Expr> {
        let Type::Data(data) = value.ty else { unreachable!("only data has constructors") };
        let constructors = &self.model[data].constructors;
        if constructors.iter().all(|constructor| constructor.fields.is_empty()) {
            return self.comparison(Op::Eq, value, &Expr::construct(position, Vec::new(), value.ty.clone()));
        }
        let purpose = format!("is_{}", self.types.constructors[&data][position as usize].0.text);
        let key = (purpose.clone(), self.ty(&value.ty)?.text);
        let is_known = self.helpers.contains_key(&key);
        let name = (!is_known).then(|| self.globals.fresh(&purpose));
        let function = self.helper((&purpose, &value.ty), name, |this, routine| {
            routine.result = Some(Ident::generated("Bool"));
            let wanted = Pattern::Construct(
                position,
                vec![Pattern::Any; constructors[position as usize].fields.len()],
            );
            let rows = [(this.pattern(&wanted, &value.ty)?, "true"), (ExprKind::Any(None).into(), "false")];
            let clause = |(pattern, answer)| Clause {
                rows: vec![(vec![pattern], None)],
                body: StatementKind::Return(Some(apply(answer, []))).into(),
            };
            let clauses = rows.into_iter().take(constructors.len()).map(clause).collect();
            let values = vec![reference(&this.slot("x", &value.ty, Role::In)?)];
            Ok(StatementKind::Case { values, variables: Vec::new(), clauses }.into())
        })?;
        Ok(apply(&function.text, [self.expression(value, &value.ty)?]))
    }

    pub(crate) fn expressions<'t>(
        &mut self,
        values: &[Expr],
        types: impl IntoIterator<Item = &'t Type>,
    ) -> Emitted<Vec<ast::Expr>> {
        values.iter().zip(types).map(|(value, ty)| self.expression(value, ty)).collect()
    }

    pub(crate) fn term(&mut self, value: &Expr, ty: &Type) -> Emitted<ast::Expr> {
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
            // Before 2021, braces made a set as they make a list, in any order and with repetitions.
            (Ir::Collect(parts), Type::Set(_) | Type::Bag(_))
                if parts.len() > 1 && self.dialect == Dialect::Of2020 =>
            {
                self.ty(ty)?;
                self.changed("insert", ExprKind::List(Vec::new()).into(), parts, ty)?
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
                self.auxiliary(value, ty)?
            }
            (Ir::If(..) | Ir::Let(..) | Ir::Match(..) | Ir::Fail(_), _) => self.auxiliary(value, ty)?,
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

    fn operation(&mut self, op: Op, operands: &[Expr], whole: &Expr) -> Emitted<ast::Expr> {
        let first = &operands[0];
        let ty = &whole.ty;
        let element = |ty: &Type| ty.element().cloned().unwrap_or(Type::Char);
        let functions: &[&str] = match op {
            Op::Head | Op::Tail | Op::Reverse | Op::Size | Op::Intersection | Op::Subset => &[symbol(op)],
            Op::Union | Op::Difference if matches!(first.ty, Type::Set(_)) => &[symbol(op)],
            Op::Difference => &["delete"],
            Op::Concat => &["union"],
            Op::Snoc => &["append"],
            Op::Index if matches!(first.ty, Type::List(_)) => &["element"],
            Op::Last => &["head", "reverse"],
            Op::Front => &["tail", "reverse"],
            Op::Field(..) | Op::Component(_) => &["get"],
            Op::Convert if matches!(first.ty, Type::Data(_)) => &["ord"],
            _ => &[],
        };
        functions.iter().try_for_each(|function| self.require(&first.ty, function))?;
        Ok(match (op, &first.ty) {
            // A bag is a sorted list, which serves as long as its elements come and go one by one.
            (Op::Union | Op::Difference, Type::Bag(_)) if let Ir::Collect(elements) = &operands[1].kind => {
                let start = self.expression(first, ty)?;
                self.changed(if op == Op::Union { "insert" } else { "delete" }, start, elements, ty)?
            }
            (_, Type::Bag(_)) if !matches!(op, Op::Eq | Op::Ne | Op::Size | Op::Member) => {
                return refuse("bags", whole.pos);
            }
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
            (Op::Member, _) => {
                self.require(&operands[1].ty, "member")?;
                apply(
                    "member",
                    [self.expression(first, &element(&operands[1].ty))?, self.typed(&operands[1])?],
                )
            }
            (Op::Fill, _) => apply(&self.ty(ty)?.text, [self.expression(first, &element(ty))?]),
            (Op::Index, Type::Array(_)) => {
                ExprKind::Index(Box::new(self.typed(first)?), Box::new(self.natural(&operands[1])?)).into()
            }
            (Op::Index, Type::List(_) | Type::String) => {
                let position = match operands[1].constant_index() {
                    Some(index) => number(u64::from(index) + 1),
                    None => infix(self.natural(&operands[1])?, "+", number(1)),
                };
                apply("element", [self.typed(first)?, position])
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
            (Op::Is(constructor), _) => self.recognition(first, constructor)?,
            (Op::Convert, Type::Bool | Type::Char | Type::Data(_)) if matches!(ty, Type::Int(_)) => {
                apply("ord", [self.typed(first)?])
            }
            (Op::Convert, Type::Int(_)) if *ty == Type::Char => {
                of(apply("val", [self.natural(first)?]), self.ty(ty)?)
            }
            (Op::Convert, Type::Int(_)) if matches!(ty, Type::Float | Type::String) => {
                apply(&self.ty(ty)?.text, [self.based(first)?])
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
                reference(&self.bind(*variable, Role::Local)?)
            }
            (Pattern::Bind(variable, inner), _) => {
                ExprKind::As(self.bind(*variable, Role::Local)?, Box::new(self.pattern(inner, ty)?)).into()
            }
            (Pattern::Literal(literal), _) => {
                self.require(ty, "==")?;
                self.literal(literal)?
            }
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

pub fn symbol(op: Op) -> &'static str {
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
        Op::Quot | Op::Div => "div",
        Op::Pow => "**",
        Op::Concat => "&",
        Op::Size => "length",
        Op::Intersection => "inter",
        Op::Difference => "diff",
        _ => Op::NAMED.iter().find(|(named, _)| *named == op).map_or("", |(_, name)| name),
    }
}
