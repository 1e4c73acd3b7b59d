//! The data of a formula. What MCL reads from a label as a string is here a value of the offer's own type.

use pahub_data::{Compiler, Evaluator, Frame};
use pahub_ir::label::{Datum, Label};
use pahub_ir::{Expr, ExprKind, Literal, Op, Pos, Type};
use pahub_source::deeper;

use super::{Converted, Converter};
use crate::constants::{connected, folded, truth};
use crate::expressions::{Values, matches, substitute};
use crate::{Refusal, construct};

pub fn as_text(pos: Pos) -> Refusal {
    Refusal::new("this use of a value in a label as a string", pos)
}

fn is_constant(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Construct(_, parts) if parts.is_empty())
}

impl Converter<'_> {
    pub(super) fn value(&mut self, expr: &Expr, values: &Values) -> Converted<Expr> {
        if let ExprKind::Shared(_) = expr.kind {
            return Err(Refusal::new(
                "a condition on the model's variables, which no label shows,",
                expr.pos,
            ));
        } else if let ExprKind::Var(variable) = expr.kind {
            let value = values.get(&variable).unwrap_or(expr).clone();
            return Ok(if value.ty.fits(&expr.ty) { Expr { ty: expr.ty.clone(), ..value } } else { value });
        }
        if !self.has_types
            && let Some(plainer) = self.without_binders(expr, values)?
        {
            return Ok(plainer);
        }
        let mut copy = expr.clone();
        let mut outcome = Ok(());
        let mut is_retyped = false;
        copy.for_each_operand_mut(&mut |operand| match self.value(operand, values) {
            Ok(value) => {
                is_retyped |= !value.ty.fits(&operand.ty);
                *operand = value;
            }
            Err(refusal) => outcome = Err(refusal),
        });
        outcome?;
        if !self.has_types
            && let Some(plainer) = self.without_calls(&copy)?
        {
            return Ok(plainer);
        }
        let ExprKind::Op(op @ (Op::Eq | Op::Ne), sides) = &copy.kind else {
            return if is_retyped { Err(as_text(expr.pos)) } else { Ok(copy) };
        };
        let read = |text: &Expr, other: &Expr| match &text.kind {
            _ if text.ty.fits(&other.ty) => Some(text.clone()),
            ExprKind::Literal(Literal::String(text)) => self.constant(&Datum::Raw(text.clone()), &other.ty),
            _ => None,
        };
        let sides = read(&sides[1], &sides[0])
            .map(|right| [sides[0].clone(), right])
            .or_else(|| Some([read(&sides[0], &sides[1])?, sides[1].clone()]));
        Ok(match sides {
            Some([left, right]) if is_constant(&left) && is_constant(&right) => {
                Expr::bool((left.kind == right.kind) == (*op == Op::Eq))
            }
            Some(sides) => Expr::test(*op, sides).at(expr.pos),
            None => Expr::bool(*op == Op::Ne),
        })
    }

    /// MCL's data have no patterns. What a test has ruled out is not looked at, so a recursion on constants ends.
    fn without_binders(&mut self, expr: &Expr, values: &Values) -> Converted<Option<Expr>> {
        let plainer = match &expr.kind {
            ExprKind::Let(bindings, body) => {
                let mut values = values.clone();
                for (variable, value) in bindings {
                    let value = self.value(value, &values)?;
                    values.insert(*variable, value);
                }
                deeper(|| self.value(body, &values))?
            }
            ExprKind::If(test, yes, no) => {
                let test = folded(self.value(test, values)?);
                match truth(&test) {
                    Some(holds) => deeper(|| self.value(if holds { yes } else { no }, values))?,
                    None => return Ok(None),
                }
            }
            ExprKind::Match(subjects, arms) => {
                let unmatched = Expr::fail("no case matches", expr.ty.clone());
                let chain = arms.iter().rfold(unmatched, |later, arm| {
                    let (test, parts) = matches(&self.source, subjects, &arm.patterns);
                    let guard = arm.guard.as_ref().map(|it| substitute(&mut self.model, it, &parts));
                    let body = substitute(&mut self.model, &arm.body, &parts);
                    let both = Expr::conditional(Expr::all([test].into_iter().chain(guard)), body, later);
                    Expr { ty: expr.ty.clone(), ..both }
                });
                deeper(|| self.value(&chain, values))?
            }
            _ => return Ok(None),
        };
        Ok(Some(plainer))
    }

    /// MCL cannot define functions. A call becomes its value or its body, and a constructor is opened where it shows.
    fn without_calls(&mut self, expr: &Expr) -> Converted<Option<Expr>> {
        Ok(match &expr.kind {
            ExprKind::Call(..) | ExprKind::Bind(..) if let Some(value) = self.evaluated(expr) => Some(value),
            ExprKind::Call(function, arguments) if !self.opened.contains(function) => {
                self.count_part()?;
                let source = self.source.clone();
                let values = source[*function].parameters.iter().copied().zip(arguments.clone()).collect();
                self.opened.push(*function);
                let body = deeper(|| self.value(&source[*function].body, &values));
                self.opened.pop();
                Some(body?)
            }
            ExprKind::Op(op @ (Op::Is(position) | Op::Field(position, _)), whole) => {
                match (op, &whole[0].kind, &whole[0].ty) {
                    (Op::Is(_), ExprKind::Construct(own, _), _) => Some(Expr::bool(own == position)),
                    (Op::Field(_, at), ExprKind::Construct(own, parts), _) if own == position => {
                        Some(parts[*at as usize].clone())
                    }
                    (Op::Is(_), _, ty @ Type::Data(data))
                        if self.model[*data].constructors[*position as usize].fields.is_empty() =>
                    {
                        Some(Expr::test(
                            Op::Eq,
                            [whole[0].clone(), construct(*position as usize, vec![], ty)],
                        ))
                    }
                    _ => None,
                }
            }
            ExprKind::Op(Op::Member, sides) if let ExprKind::Collect(items) = &sides[1].kind => {
                let is = |item: &Expr| Expr::test(Op::Eq, [sides[0].clone(), item.clone()]);
                Some(connected(Op::Or, items.iter().map(is)))
            }
            ExprKind::Op(op @ (Op::And | Op::Or), parts) => Some(connected(*op, parts.clone())),
            _ => None,
        })
    }

    fn evaluated(&self, expr: &Expr) -> Option<Expr> {
        let mut is_closed = expr.free_variables().is_empty();
        expr.walk(&mut |part| {
            is_closed &= !matches!(part.ty, Type::Data(data) if data.index() >= self.source.data_types.len());
            // The evaluator knows just the variables of the source.
            part.for_each_bound(&mut |it| is_closed &= it.index() < self.source.variables.len());
        });
        let mut compiler = is_closed.then(|| Compiler::new(self.source.clone()))?;
        let mut frame = Frame::default();
        let code = compiler.expr(&mut frame, expr);
        let program = compiler.finish();
        let mut evaluator = Evaluator::new(&program);
        evaluator.refuel();
        evaluator.extend_to(frame.size());
        self.constant(&program.datum(evaluator.eval(&code, 0).ok()?, &expr.ty), &expr.ty)
    }

    /// The value of a type that the source spells so, if there is one.
    pub(super) fn constant(&self, datum: &Datum, ty: &Type) -> Option<Expr> {
        let literal = |literal| Some(Expr::literal(literal, ty.clone()));
        let each = |parts: &[Datum], types: Vec<&Type>| {
            let values = parts.iter().zip(&types).map(|(part, ty)| deeper(|| self.constant(part, ty)));
            values.collect::<Option<Vec<Expr>>>().filter(|_| parts.len() == types.len())
        };
        let collected = |parts| Some(Expr::collect(parts, ty.clone()));
        match (datum, ty) {
            (Datum::Raw(text), _) => match Label::parse(&format!("gate !{text}")).actions() {
                [only]
                    if let [value] = &only.values[..]
                        && !matches!(value, Datum::Raw(_)) =>
                {
                    self.constant(value, ty)
                }
                _ => None,
            },
            (Datum::Bool(value), Type::Bool) => literal(Literal::Bool(*value)),
            (Datum::Int { value, .. }, Type::Int(range))
                if range.min.is_none_or(|min| *value >= min.into()) =>
            {
                literal(Literal::Int(value.clone()))
            }
            (Datum::Char(letter), Type::Char) => literal(Literal::Char(*letter)),
            (Datum::Float(value), Type::Float) => literal(Literal::Float(*value)),
            (Datum::String(text), Type::String) => literal(Literal::String(text.clone())),
            (Datum::List(items) | Datum::Set(items), Type::List(element) | Type::Set(element)) => {
                collected(each(items, vec![element; items.len()])?)
            }
            (Datum::Term { arguments, .. }, Type::Tuple(types)) => {
                collected(each(arguments, types.iter().collect())?)
            }
            (Datum::Term { arguments, .. }, Type::Array(array)) => {
                collected(each(arguments, vec![&array.element; array.length as usize])?)
            }
            (Datum::List(items) | Datum::Set(items), Type::Data(data))
                if self.model[*data].spelled_as_list =>
            {
                let constructors = &self.model[*data].constructors;
                let position = constructors.iter().position(|it| it.fields.is_empty() == items.is_empty())?;
                let parts = items
                    .split_first()
                    .map_or(Vec::new(), |(head, tail)| vec![head.clone(), Datum::List(tail.to_vec())]);
                Some(construct(
                    position,
                    each(&parts, constructors[position].fields.iter().map(|it| &it.ty).collect())?,
                    ty,
                ))
            }
            (Datum::Term { name, arguments }, Type::Data(data)) => {
                let mut named =
                    self.model[*data].constructors.iter().enumerate().filter(|(_, it)| it.name == *name);
                named.find_map(|(position, constructor)| {
                    let only_name = [Datum::Int { value: 0.into(), signed: false }];
                    let is_bare = arguments.is_empty()
                        && constructor.fields.len() == 1
                        && self.map.families.contains(name);
                    let parts = each(
                        if is_bare { &only_name } else { arguments },
                        constructor.fields.iter().map(|it| &it.ty).collect(),
                    )?;
                    Some(construct(position, parts, ty))
                })
            }
            _ => None,
        }
    }
}
