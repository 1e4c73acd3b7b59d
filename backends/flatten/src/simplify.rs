//! Expressions as a person would write them, after values have been put in for their variables.

use pahub_ir::{Expr, ExprKind, IBig, Literal, Model, Op, Pos, Type};

use crate::constants::{connected, number, truth};

/// The same value as one of another type. The type of a `Wrap` or a `Check` is part of its meaning, so it stays.
pub fn retyped(value: Expr, ty: &Type) -> Expr {
    match value.kind {
        ExprKind::Op(Op::Wrap | Op::Check, _) if value.ty != *ty => {
            Expr::op(Op::Convert, [value], ty.clone())
        }
        _ => Expr { ty: ty.clone(), ..value },
    }
}

/// An integer without the conversions to wider types around it.
pub fn unconverted(value: &Expr) -> &Expr {
    match (&value.kind, &value.ty) {
        (ExprKind::Op(Op::Convert, inner), Type::Int(_)) if matches!(inner[0].ty, Type::Int(_)) => {
            unconverted(&inner[0])
        }
        _ => value,
    }
}

pub fn size(expr: &Expr) -> usize {
    let mut parts = 0;
    expr.walk(&mut |_| parts += 1);
    parts
}

/// Whether an expression is a literal, or a constructor without fields.
pub fn is_constant(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Construct(_, fields) => fields.is_empty(),
        kind => matches!(kind, ExprKind::Literal(_)),
    }
}

pub fn bounds(ty: &Type) -> Option<(i128, i128)> {
    let Type::Int(range) = ty else { return None };
    Some((range.min?.into(), range.max?.into()))
}

/// The least and the greatest value of an integer, if it has both.
pub fn interval(model: &Model, expr: &Expr) -> Option<(i128, i128)> {
    let expr = unconverted(expr);
    match (possible(model, expr), bounds(&expr.ty)) {
        (Some((low, high)), Some((min, max))) if min <= high && low <= max => {
            Some((low.max(min), high.min(max)))
        }
        (possible, promised) => possible.or(promised),
    }
}

/// The bounds that follow from the operands, without what the expression's own type promises.
fn possible(model: &Model, expr: &Expr) -> Option<(i128, i128)> {
    match &expr.kind {
        ExprKind::Literal(Literal::Int(value)) => i128::try_from(value).ok().map(|value| (value, value)),
        ExprKind::Var(variable) => bounds(&model[*variable].ty),
        ExprKind::Op(op @ (Op::Add | Op::Sub | Op::Mul), sides) => {
            let (low, high) = interval(model, &sides[0])?;
            let (least, most) = interval(model, &sides[1])?;
            let ends = match op {
                Op::Add => vec![low.checked_add(least)?, high.checked_add(most)?],
                Op::Sub => vec![low.checked_sub(most)?, high.checked_sub(least)?],
                _ => [(low, least), (low, most), (high, least), (high, most)]
                    .into_iter()
                    .map(|(left, right)| left.checked_mul(right))
                    .collect::<Option<_>>()?,
            };
            Some((*ends.iter().min()?, *ends.iter().max()?))
        }
        ExprKind::Op(Op::Rem | Op::Mod, sides)
            if let Some((0.., _)) = interval(model, &sides[0])
                && let Some((1.., most)) = interval(model, &sides[1]) =>
        {
            Some((0, most - 1))
        }
        ExprKind::Op(Op::Index, operands) => bounds(operands[0].ty.element()?),
        _ => bounds(&expr.ty),
    }
}

/// Whether a value is surely one of a type. Only an integer may not be.
pub fn lies_in(model: &Model, expr: &Expr, ty: &Type) -> bool {
    match bounds(ty) {
        Some((min, max)) => interval(model, expr).is_some_and(|(low, high)| min <= low && high <= max),
        None => !matches!(ty, Type::Int(_)) || expr.ty == *ty,
    }
}

/// Whether an expression has a value whatever its variables hold, so that it may be evaluated early.
pub fn is_total(model: &Model, expr: &Expr) -> bool {
    use Op::*;
    let mut is_total = true;
    expr.walk(&mut |part| {
        is_total &= match &part.kind {
            ExprKind::Op(Index | Update, operands) if let Type::Array(array) = &operands[0].ty => {
                interval(model, &operands[1])
                    .is_some_and(|(low, high)| 0 <= low && high < array.length.into())
            }
            ExprKind::Op(Div | Mod | Quot | Rem, sides) => {
                interval(model, &sides[1]).is_some_and(|it| it.0 > 0)
            }
            ExprKind::Op(Check, operands) => lies_in(model, &operands[0], &part.ty),
            ExprKind::Op(Convert, operands) => {
                matches!(part.ty, Type::Int(_))
                    && matches!(operands[0].ty, Type::Bool | Type::Int(_) | Type::Data(_))
            }
            // A narrower type than the operands give is a promise, which holds only where the source evaluates it.
            ExprKind::Op(op @ (Add | Sub | Mul), _) => match bounds(&part.ty) {
                Some((min, max)) => {
                    possible(model, part).is_some_and(|(low, high)| min <= low && high <= max)
                }
                None => *op != Sub || matches!(&part.ty, Type::Int(range) if range.min.is_none()),
            },
            ExprKind::Op(op, _) => matches!(
                op,
                Not | And
                    | Or
                    | Eq
                    | Ne
                    | Lt
                    | Le
                    | Gt
                    | Ge
                    | Min
                    | Max
                    | Neg
                    | Abs
                    | Wrap
                    | Size
                    | Cons
                    | Snoc
                    | Concat
                    | Fill
                    | Member
                    | Component(_)
                    | Is(_)
                    | BitAnd
                    | BitOr
                    | BitXor
            ),
            ExprKind::Call(..) | ExprKind::Match(..) | ExprKind::Apply(..) | ExprKind::Bind(..) => false,
            kind => !matches!(kind, ExprKind::Fail(_)),
        };
    });
    is_total
}

/// The opposite of a condition, with the negation moved into a comparison.
pub fn opposite(condition: Expr) -> Expr {
    const PAIRS: [[Op; 2]; 3] = [[Op::Eq, Op::Ne], [Op::Lt, Op::Ge], [Op::Gt, Op::Le]];
    let other = |op| PAIRS.iter().find_map(|pair| Some(pair[1 - pair.iter().position(|it| *it == op)?]));
    match condition.kind {
        ExprKind::Literal(Literal::Bool(value)) => Expr::bool(!value),
        ExprKind::Op(Op::Not, mut operands) => operands.remove(0),
        ExprKind::Op(Op::Or, operands) => connected(Op::And, operands.into_iter().map(opposite)),
        ExprKind::Op(op, sides)
            if sides[0].ty != Type::Float
                && let Some(other) = other(op) =>
        {
            Expr::test(other, sides)
        }
        _ => condition.negated(),
    }
}

pub fn conjuncts(condition: Expr) -> Vec<Expr> {
    match condition.kind {
        ExprKind::Op(Op::And, operands) => operands.into_iter().flat_map(conjuncts).collect(),
        _ if condition.is_true() => Vec::new(),
        _ => vec![condition],
    }
}

/// Whether two expressions are written alike, whatever the types of their numbers and their places in the source.
pub fn alike(left: &Expr, right: &Expr) -> bool {
    let all = |left: &[Expr], right: &[Expr]| {
        left.len() == right.len() && left.iter().zip(right).all(|(left, right)| alike(left, right))
    };
    let (left, right) = (unconverted(left), unconverted(right));
    match (&left.kind, &right.kind) {
        _ if !left.ty.fits(&right.ty) => false,
        (ExprKind::Op(Op::Wrap | Op::Check, _), _) if left.ty != right.ty => false,
        (ExprKind::Op(op, own), ExprKind::Op(other, operands)) => op == other && all(own, operands),
        (ExprKind::Collect(own), ExprKind::Collect(elements)) => all(own, elements),
        (own, other) => own == other,
    }
}

/// The same value, with what is constant computed. It has no places in the source.
pub fn simplified(model: &Model, mut expr: Expr) -> Expr {
    simplify(model, &mut expr);
    expr
}

fn simplify(model: &Model, expr: &mut Expr) {
    expr.pos = Pos::default();
    expr.for_each_operand_mut(&mut |operand| simplify(model, operand));
    let simpler = match &expr.kind {
        ExprKind::Op(op, operands) => operation(model, *op, operands, &expr.ty),
        ExprKind::If(test, yes, no) => truth(test).map(|holds| Expr::clone(if holds { yes } else { no })),
        _ => None,
    };
    if let Some(simpler) = simpler {
        *expr = retyped(simpler, &expr.ty);
    }
}

fn operation(model: &Model, op: Op, operands: &[Expr], ty: &Type) -> Option<Expr> {
    let first = unconverted(&operands[0]);
    let last = unconverted(&operands[operands.len() - 1]);
    match (op, &first.kind) {
        (Op::And | Op::Or, _) => Some(connected(op, operands.to_vec())),
        (Op::Not, _) => Some(opposite(first.clone())),
        (Op::Eq | Op::Ne, _) => {
            equality(first, last).map(|equal| if op == Op::Eq { equal } else { opposite(equal) })
        }
        (Op::Is(wanted), ExprKind::Construct(own, _)) => Some(Expr::bool(wanted == *own)),
        (Op::Component(index), ExprKind::Collect(parts)) => Some(parts[index as usize].clone()),
        (Op::Field(wanted, index), ExprKind::Construct(own, fields)) if wanted == *own => {
            Some(fields[index as usize].clone())
        }
        (Op::Convert, ExprKind::Literal(Literal::Bool(value))) if matches!(ty, Type::Int(_)) => {
            Some(Expr::int(u8::from(*value), ty.clone()))
        }
        (Op::Convert, ExprKind::Construct(position, _)) if matches!(ty, Type::Int(_)) => {
            Some(Expr::int(*position, ty.clone()))
        }
        (Op::Convert, _) if matches!((&first.ty, ty), (Type::Int(_), Type::Int(_))) => Some(first.clone()),
        (Op::Index, _) => cell(model, first, last),
        (Op::Update, _) => listed(first, operands[1].constant_index()?, &operands[2]),
        (Op::Wrap, _) => wrapped(model, first, ty),
        (Op::Check, _) => lies_in(model, first, ty).then(|| first.clone()),
        _ if let (Some(left), Some(right)) = (number(first), number(last)) => computed(op, left, right, ty),
        (Op::Add | Op::Sub, _) if matches!(ty, Type::Int(_)) => shifted(model, op, first, last, ty),
        _ => None,
    }
}

fn equality(left: &Expr, right: &Expr) -> Option<Expr> {
    match &left.kind {
        ExprKind::Literal(Literal::Float(_)) => None,
        _ if is_constant(left) && is_constant(right) => {
            let position = |value: &Expr| match value.kind {
                ExprKind::Literal(Literal::Name(name)) => ExprKind::Construct(name.0, Vec::new()),
                ref kind => kind.clone(),
            };
            Some(Expr::bool(position(left) == position(right)))
        }
        ExprKind::Var(_) if left.kind == right.kind && left.ty != Type::Float => Some(Expr::bool(true)),
        ExprKind::Op(Op::Convert, inner) if inner[0].ty == Type::Bool => match u8::try_from(number(right)?) {
            Ok(0) => Some(opposite(inner[0].clone())),
            Ok(1) => Some(inner[0].clone()),
            _ => None,
        },
        _ => None,
    }
}

fn computed(op: Op, left: &IBig, right: &IBig, ty: &Type) -> Option<Expr> {
    let integer = |value: IBig| matches!(ty, Type::Int(_)).then(|| Expr::int(value, ty.clone()));
    match op {
        Op::Lt => Some(Expr::bool(left < right)),
        Op::Le => Some(Expr::bool(left <= right)),
        Op::Gt => Some(Expr::bool(left > right)),
        Op::Ge => Some(Expr::bool(left >= right)),
        Op::Add => integer(left + right),
        Op::Sub => integer(left - right),
        Op::Mul => integer(left * right),
        Op::Neg => integer(-left),
        Op::BitAnd => integer(left & right),
        Op::BitOr => integer(left | right),
        Op::BitXor => integer(left ^ right),
        Op::Quot if !right.is_zero() => integer(left / right),
        Op::Rem if !right.is_zero() => integer(left % right),
        Op::Div if *left >= IBig::ZERO && *right > IBig::ZERO => integer(left / right),
        Op::Mod if *left >= IBig::ZERO && *right > IBig::ZERO => integer(left % right),
        Op::Pow => integer(left.pow(usize::try_from(right).ok().filter(|&power| power < 64)?)),
        _ => None,
    }
}

/// A sum or a difference, whose type has just the values that it can have.
fn exact(model: &Model, op: Op, left: Expr, right: Expr) -> Expr {
    let value = Expr::op(op, [left, right], Type::integer());
    let ends =
        interval(model, &value).and_then(|(low, high)| Some((low.try_into().ok()?, high.try_into().ok()?)));
    match ends {
        Some((low, high)) => Expr { ty: Type::int("", Some(low), Some(high)), ..value },
        None => value,
    }
}

/// Makes one constant of those in `x + 1 - 2`.
fn shifted(model: &Model, op: Op, left: &Expr, right: &Expr, ty: &Type) -> Option<Expr> {
    let signed = |op, value: &IBig| if op == Op::Add { value.clone() } else { -value };
    let shift = signed(op, number(right)?);
    let (base, shift) = match &left.kind {
        ExprKind::Op(inner @ (Op::Add | Op::Sub), sides) if let Some(earlier) = number(&sides[1]) => {
            (&sides[0], shift + signed(*inner, earlier))
        }
        _ if shift.is_zero() => (left, shift),
        _ => return None,
    };
    let op = if shift < IBig::ZERO { Op::Sub } else { Op::Add };
    let amount = i64::try_from(signed(op, &shift)).ok()?;
    let amount = Expr::int(amount, Type::int("", Some(amount), Some(amount)));
    Some(if shift.is_zero() { base.clone() } else { retyped(exact(model, op, base.clone(), amount), ty) })
}

/// A sum needs to wrap only once, at the end.
fn wrapped(model: &Model, value: &Expr, ty: &Type) -> Option<Expr> {
    let (min, max) = bounds(ty)?;
    if let Some(known) = number(value) {
        return Some(Expr::int(
            (i128::try_from(known).ok()? - min).rem_euclid(max - min + 1) + min,
            ty.clone(),
        ));
    } else if lies_in(model, value, ty) {
        return Some(value.clone());
    }
    let ExprKind::Op(op @ (Op::Add | Op::Sub), sides) = &value.kind else { return None };
    let inner = unconverted(&sides[0]);
    let ExprKind::Op(Op::Wrap, unwrapped) = &inner.kind else { return None };
    let sum = (inner.ty == *ty).then(|| exact(model, *op, unwrapped[0].clone(), sides[1].clone()))?;
    Some(simplified(model, Expr::op(Op::Wrap, [sum], ty.clone())))
}

/// A short array whose making is in sight, with one cell changed.
fn listed(whole: &Expr, index: u32, value: &Expr) -> Option<Expr> {
    const MOST_CELLS: u32 = 32;
    let Type::Array(array) = &whole.ty else { return None };
    let mut cells = match &whole.kind {
        ExprKind::Op(Op::Fill, cell) if array.length <= MOST_CELLS && is_constant(&cell[0]) => {
            vec![cell[0].clone(); array.length as usize]
        }
        ExprKind::Collect(cells) => cells.clone(),
        _ => return None,
    };
    *cells.get_mut(index as usize)? = retyped(value.clone(), &array.element);
    Some(Expr::collect(cells, whole.ty.clone()))
}

/// A cell of an array whose making is in sight.
fn cell(model: &Model, whole: &Expr, index: &Expr) -> Option<Expr> {
    let Type::Array(array) = &whole.ty else { return None };
    let known = index.constant_index().filter(|&known| known < array.length);
    match &whole.kind {
        ExprKind::Op(Op::Fill, value) => known.map(|_| value[0].clone()),
        ExprKind::Collect(cells) => Some(cells[known? as usize].clone()),
        _ if known.is_none() && is_constant(index) => None,
        ExprKind::Op(Op::Update, change) if alike(&change[1], index) => Some(change[2].clone()),
        ExprKind::Op(Op::Update, change) => {
            let is_changed = Expr::test(Op::Eq, [index.clone(), change[1].clone()]);
            let earlier = Expr::op(Op::Index, [change[0].clone(), index.clone()], array.element.clone());
            let new = retyped(change[2].clone(), &array.element);
            Some(simplified(model, Expr::conditional(is_changed, new, earlier)))
        }
        _ => None,
    }
}
