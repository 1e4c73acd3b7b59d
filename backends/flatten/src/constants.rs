//! Operations whose operands are known.

use pahub_ir::{Expr, ExprKind, IBig, Literal, Model, Op, Type};

use crate::construct;
use crate::search::negation;

pub fn number(expr: &Expr) -> Option<&IBig> {
    if let ExprKind::Literal(Literal::Int(value)) = &expr.kind { Some(value) } else { None }
}

pub fn truth(expr: &Expr) -> Option<bool> {
    if let ExprKind::Literal(Literal::Bool(value)) = expr.kind { Some(value) } else { None }
}

/// A conjunction or a disjunction, without its constants.
pub fn connected(op: Op, operands: impl IntoIterator<Item = Expr>) -> Expr {
    let decisive = op == Op::Or;
    let mut kept = Vec::new();
    for operand in operands {
        match (truth(&operand), operand.kind) {
            (Some(value), _) if value == decisive => return Expr::bool(decisive),
            (Some(_), _) => {}
            (_, ExprKind::Op(own, inner)) if own == op => kept.extend(inner),
            (_, kind) => kept.push(Expr { kind, ..operand }),
        }
    }
    match op {
        Op::And => Expr::all(kept),
        _ if kept.is_empty() => Expr::bool(false),
        _ => Expr::any(kept),
    }
}

/// The same value, with what is constant computed.
pub fn folded(mut expr: Expr) -> Expr {
    fold(&mut expr);
    expr
}

fn fold(expr: &mut Expr) {
    expr.for_each_operand_mut(&mut fold);
    let simpler = match &mut expr.kind {
        ExprKind::Op(op @ (Op::And | Op::Or), operands) => Some(connected(*op, std::mem::take(operands))),
        ExprKind::Op(Op::Not, operands) => operands.pop().map(negation),
        ExprKind::Op(op, operands) => applied(*op, operands, &expr.ty),
        ExprKind::If(test, yes, no) => truth(test).map(|holds| Expr::clone(if holds { yes } else { no })),
        _ => None,
    };
    if let Some(simpler) = simpler {
        expr.kind = simpler.kind;
    }
}

fn applied(op: Op, operands: &[Expr], ty: &Type) -> Option<Expr> {
    let first = &operands[0];
    let last = &operands[operands.len() - 1];
    let integer = |value: IBig| Some(Expr::int(value, ty.clone()));
    match (op, &first.kind, &last.kind) {
        (Op::Eq, ExprKind::Construct(left, own), ExprKind::Construct(right, _)) if own.is_empty() => {
            return Some(Expr::bool(left == right));
        }
        (Op::Convert, ExprKind::Literal(Literal::Bool(value)), _) => return integer(u8::from(*value).into()),
        (Op::Index, ExprKind::Op(Op::Update, change), _) if first.ty.element().is_some() => {
            return (number(&change[1])? == number(last)?).then(|| change[2].clone());
        }
        _ => {}
    }
    let left = number(first)?;
    let right = number(last)?;
    match (op, ty) {
        (Op::Eq, _) => Some(Expr::bool(left == right)),
        (Op::Ne, _) => Some(Expr::bool(left != right)),
        (Op::Lt, _) => Some(Expr::bool(left < right)),
        (Op::Le, _) => Some(Expr::bool(left <= right)),
        (Op::Gt, _) => Some(Expr::bool(left > right)),
        (Op::Ge, _) => Some(Expr::bool(left >= right)),
        (Op::Add, _) => integer(left + right),
        (Op::Sub, _) => integer(left - right),
        (Op::Mul, _) => integer(left * right),
        (Op::Rem, _) if !right.is_zero() => integer(left % right),
        (Op::Quot, _) if !right.is_zero() => integer(left / right),
        (Op::Wrap | Op::Check, Type::Int(range)) => {
            (IBig::from(range.min?)..=IBig::from(range.max?)).contains(left).then(|| first.clone())
        }
        _ => None,
    }
}

/// A value for a variable that holds nothing yet.
pub fn blank(model: &Model, ty: &Type) -> Option<Expr> {
    let typed = |kind| Some(Expr::new(kind, ty.clone()));
    match ty {
        Type::Bool => Some(Expr::bool(false)),
        Type::Int(range) => {
            Some(Expr::int(range.min.unwrap_or(0).max(0).min(range.max.unwrap_or(i64::MAX)), ty.clone()))
        }
        Type::List(_) | Type::Set(_) | Type::Bag(_) => typed(ExprKind::Collect(Vec::new())),
        Type::Array(array) => typed(ExprKind::Op(Op::Fill, vec![blank(model, &array.element)?])),
        Type::Tuple(parts) => {
            typed(ExprKind::Collect(parts.iter().map(|it| blank(model, it)).collect::<Option<_>>()?))
        }
        Type::Data(data) => {
            let constant = model[*data].constructors.iter().position(|it| it.fields.is_empty())?;
            Some(construct(constant, Vec::new(), ty))
        }
        _ => None,
    }
}

/// The least and the greatest value that the types allow an integer to have.
fn interval(expr: &Expr) -> [Option<IBig>; 2] {
    let both = |left: Option<IBig>, right: Option<IBig>| Some(left? + right?);
    match (&expr.kind, &expr.ty) {
        (ExprKind::Literal(Literal::Int(value)), _) => [Some(value.clone()), Some(value.clone())],
        (ExprKind::Op(op @ (Op::Add | Op::Sub), sides), Type::Int(_)) => {
            let ([low, high], [least, most]) = (interval(&sides[0]), interval(&sides[1]));
            match op {
                Op::Add => [both(low, least), both(high, most)],
                _ => [both(low, most.map(|it| -it)), both(high, least.map(|it| -it))],
            }
        }
        (ExprKind::Var(_), Type::Int(range)) => [range.min, range.max].map(|it| it.map(IBig::from)),
        _ => [None, None],
    }
}

/// The condition, without the comparisons of integers that their types decide.
pub fn decided(mut condition: Expr) -> Expr {
    fn decide(expr: &mut Expr) {
        match &expr.kind {
            ExprKind::Op(Op::And | Op::Or | Op::Not, _) => expr.for_each_operand_mut(&mut decide),
            ExprKind::Op(op @ (Op::Lt | Op::Le | Op::Gt | Op::Ge), sides) => {
                let [low, high] = interval(&Expr::op(Op::Sub, sides.clone(), Type::integer()));
                // The comparison says on which side of this the difference lies.
                let cut = IBig::from(u8::from(matches!(op, Op::Le | Op::Gt)));
                let is_above = low.is_some_and(|it| it >= cut);
                let is_below = high.is_some_and(|it| it < cut);
                if is_above || is_below {
                    *expr = Expr::bool(is_above == matches!(op, Op::Gt | Op::Ge));
                }
            }
            _ => {}
        }
    }
    decide(&mut condition);
    folded(condition)
}
