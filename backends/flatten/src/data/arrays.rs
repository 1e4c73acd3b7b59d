//! A long array that starts blank, as the list of its cells up to the last that is not.
//!
//! mCRL2's tools go through a whole list whenever they use it, and most cells of a table by process or by channel
//! are never used.

use std::collections::BTreeSet;

use pahub_ir::{Expr, ExprKind, Model, Op, Process, Type};
use rustc_hash::FxHashSet;

use super::{Infallible, contains, each_expr, retype, rewrite};
use crate::constants::blank;
use crate::library::{Library, Shelf};
use crate::simplify::{alike, retyped};

/// An array with no more cells than this stays as it is.
const MOST_CELLS: u32 = 32;

fn length(ty: &Type) -> Option<u32> {
    if let Type::Array(array) = ty { Some(array.length) } else { None }
}

/// Adds the lengths of the arrays in the values of a type.
fn add_lengths(model: &Model, ty: &Type, lengths: &mut BTreeSet<u32>) {
    let found = std::cell::RefCell::new(lengths);
    contains(model, ty, &|part| {
        found.borrow_mut().extend(length(part));
        false
    });
}

/// The lengths of the arrays that must keep all their cells. Arrays of one length may stand for one another.
fn needed_whole(source: &Model, model: &Model, supplied: &FxHashSet<pahub_ir::VarId>) -> BTreeSet<u32> {
    let mut lengths = BTreeSet::new();
    source.walk(|term| {
        let Process::Act(act) = term else { return };
        let offers = act.actions.iter().flat_map(|action| &action.offers);
        offers.for_each(|offer| add_lengths(source, &offer.ty, &mut lengths));
    });
    model.walk(|term| {
        let Process::Choose(variables, ..) = term else { return };
        let own = variables.iter().filter(|variable| !supplied.contains(variable));
        own.for_each(|&variable| add_lengths(model, &model[variable].ty, &mut lengths));
    });
    each_expr(model, |expr| match &expr.kind {
        ExprKind::Op(Op::Fill, cell) => {
            let is_blank =
                expr.ty.element().and_then(|ty| blank(model, ty)).is_some_and(|it| alike(&it, &cell[0]));
            lengths.extend(length(&expr.ty).filter(|_| !is_blank));
        }
        ExprKind::Op(Op::Index | Op::Update, operands) => {
            let has_blank = operands[0].ty.element().is_some_and(|ty| blank(model, ty).is_some());
            lengths.extend(length(&operands[0].ty).filter(|_| !has_blank));
        }
        ExprKind::Op(Op::Eq | Op::Ne | Op::Field(..) | Op::Component(_) | Op::Is(_), _) => {}
        ExprKind::Op(Op::Lt | Op::Le | Op::Gt | Op::Ge | Op::Min | Op::Max, operands) => {
            add_lengths(model, &operands[0].ty, &mut lengths)
        }
        ExprKind::Op(_, operands) => {
            lengths.extend(operands.iter().chain([expr]).filter_map(|it| length(&it.ty)))
        }
        ExprKind::Collect(_) => lengths.extend(length(&expr.ty)),
        ExprKind::Bind(_, variables, _) => {
            variables.iter().for_each(|&it| add_lengths(model, &model[it].ty, &mut lengths))
        }
        _ => {}
    });
    lengths
}

/// `model` is a rewriting of `source`, whose labels stay as they are.
pub fn shorten_arrays(source: &Model, model: &mut Model, supplied: &FxHashSet<pahub_ir::VarId>) {
    let whole = needed_whole(source, model, supplied);
    let is_shortened = |ty: &Type| length(ty).is_some_and(|it| it > MOST_CELLS && !whole.contains(&it));
    let mut library = Library::default();
    let mut is_changed = false;
    let Ok(()): Infallible = rewrite(model, |model, expr| {
        let ExprKind::Op(op @ (Op::Fill | Op::Index | Op::Update), operands) = &expr.kind else {
            return Ok(None);
        };
        let ty = if *op == Op::Fill { &expr.ty } else { &operands[0].ty };
        let (Type::Array(array), true) = (ty, is_shortened(ty)) else { return Ok(None) };
        is_changed = true;
        let empty = |ty: &Type| Expr::collect(Vec::new(), ty.clone());
        if *op == Op::Fill {
            return Ok(Some(empty(ty)));
        }
        let mut blank = blank(model, &array.element).expect("it has been checked");
        empty_fills(&mut blank, &is_shortened);
        let range = Type::int("Index", Some(0), Some(i64::from(array.length) - 1));
        let index = crate::simplify::simplified(model, Expr::op(Op::Check, [operands[1].clone()], range));
        let value = operands.get(2).map(|value| retyped(value.clone(), &array.element));
        let arguments = Vec::from_iter([operands[0].clone(), index].into_iter().chain(value).chain([blank]));
        let name = if *op == Op::Index { "cell" } else { "with_cell" };
        Ok(Some(library.call(model, (Shelf::Cells, std::slice::from_ref(&array.element)), name, arguments)))
    });
    if is_changed {
        retype(model, |ty| ty.element().filter(|_| is_shortened(ty)).map(|it| Type::List(it.clone().into())));
    }
}

fn empty_fills(value: &mut Expr, is_shortened: &impl Fn(&Type) -> bool) {
    match is_shortened(&value.ty) {
        true => value.kind = ExprKind::Collect(Vec::new()),
        false => value.for_each_operand_mut(&mut |operand| empty_fills(operand, is_shortened)),
    }
}
