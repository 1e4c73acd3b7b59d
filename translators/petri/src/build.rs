//! Short ways to make expressions.

use std::sync::Arc;

use pahub_ir::{Arm, Expr, ExprKind, Literal, Model, Op, Pattern, Type};

use crate::net::Term;

pub(crate) fn natural() -> Type {
    Type::int("Nat", Some(0), None)
}

pub(crate) fn list_of(element: &Type) -> Type {
    Type::List(Arc::new(element.clone()))
}

pub(crate) fn bag_of(element: &Type) -> Type {
    Type::Bag(Arc::new(element.clone()))
}

pub(crate) fn count(number: u64) -> Expr {
    Expr::int(number, natural())
}

pub(crate) fn as_integer(expr: &Expr) -> Option<i64> {
    if let ExprKind::Literal(Literal::Int(value)) = &expr.kind { value.try_into().ok() } else { None }
}

pub(crate) fn tuple(components: Vec<Expr>) -> Expr {
    let ty = Type::Tuple(components.iter().map(|component| component.ty.clone()).collect());
    Expr::collect(components, ty)
}

pub(crate) fn constant(position: usize, ty: &Type) -> Expr {
    Expr::construct(position as u32, Vec::new(), ty.clone())
}

/// An operation whose result has the type of its first operand.
pub(crate) fn combine(op: Op, left: Expr, right: Expr) -> Expr {
    let ty = left.ty.clone();
    Expr::op(op, [left, right], ty)
}

pub(crate) fn arithmetic(op: Op, left: Expr, right: Expr) -> Expr {
    Expr::op(op, [left, right], Type::integer())
}

pub(crate) fn convert(value: Expr, ty: Type) -> Expr {
    Expr::op(Op::Convert, [value], ty)
}

pub(crate) fn size(collection: Expr) -> Expr {
    Expr::op(Op::Size, [collection], natural())
}

pub(crate) fn component(of: Expr, position: u32) -> Expr {
    match (&of.kind, of.ty.clone()) {
        (ExprKind::Collect(parts), _) => parts[position as usize].clone(),
        (_, Type::Tuple(types)) => Expr::op(Op::Component(position), [of], types[position as usize].clone()),
        _ => unreachable!("only a tuple has components"),
    }
}

/// Joins operands in a balanced tree, which stays shallow however many they are.
fn balanced(op: Op, mut operands: Vec<Expr>) -> Option<Expr> {
    if operands.len() < 2 {
        return operands.pop();
    }
    let right = operands.split_off(operands.len() / 2);
    Some(combine(op, balanced(op, operands)?, balanced(op, right)?))
}

/// The sum of terms as a bag.
pub(crate) fn bag(terms: &[Term], colour: &Type) -> Expr {
    let ty = bag_of(colour);
    let mut singles = Vec::new();
    let mut parts = Vec::new();
    for term in terms {
        match term {
            Term::Tokens(1, colour) => singles.push(colour.clone()),
            Term::Tokens(number, colour) => {
                parts.push(combine(
                    Op::Scale,
                    Expr::collect(vec![colour.clone()], ty.clone()),
                    count(*number),
                ));
            }
            Term::Bag(bag) => parts.push(bag.clone()),
        }
    }
    if !singles.is_empty() {
        parts.insert(0, Expr::collect(singles, ty.clone()));
    }
    balanced(Op::Union, parts).unwrap_or(Expr::collect(Vec::new(), ty))
}

/// The number of tokens in terms, if their form tells it.
pub(crate) fn known_weight(terms: &[Term]) -> Option<u64> {
    terms.iter().try_fold(0u64, |sum, term| match term {
        Term::Tokens(number, _) => sum.checked_add(*number),
        Term::Bag(_) => None,
    })
}

/// The number of tokens in terms.
pub(crate) fn weight(terms: &[Term]) -> Expr {
    let each = terms.iter().map(|term| match term {
        Term::Tokens(number, _) => count(*number),
        Term::Bag(bag) => size(bag.clone()),
    });
    known_weight(terms).map(count).or_else(|| balanced(Op::Add, each.collect())).unwrap_or(count(0))
}

pub(crate) fn conjuncts(condition: Expr, found: &mut Vec<Expr>) {
    match condition.kind {
        ExprKind::Op(Op::And, operands) => operands.into_iter().for_each(|operand| conjuncts(operand, found)),
        _ if condition.is_true() => {}
        _ => found.push(condition),
    }
}

/// One expression for the empty list, and another made from the first element and the rest.
pub(crate) fn on_list(
    model: &mut Model,
    list: Expr,
    empty: Expr,
    otherwise: impl FnOnce(&Model, Expr, Expr) -> Expr,
) -> Expr {
    let first = model.new_variable("first", list.ty.element().expect("a list has elements").clone());
    let rest = model.new_variable("rest", list.ty.clone());
    let cons = Pattern::cons(Pattern::variable(first), Pattern::variable(rest));
    let ty = empty.ty.clone();
    let nonempty = otherwise(model, model.read(first), model.read(rest));
    let arms = vec![Arm::new(vec![Pattern::Nil], empty), Arm::new(vec![cons], nonempty)];
    Expr::matching(vec![list], arms, ty)
}
