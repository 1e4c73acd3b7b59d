//! The offers of a step that depend on its inputs.
//!
//! A search settles the offers of a vector one role at a time, and a role has no values to give until it knows all that
//! it receives. Where two roles wait for each other, every value of a type has to be tried. So one role must be able to
//! settle all the offers from those that the others make outright.

use std::collections::BTreeSet;

use pahub_data::cardinality;
use pahub_ir::{Expr, ExprKind, Model, Op, Type, VarId};

use super::access::{Argument, Request, UpdateKind};
use crate::data::contains;
use crate::expressions::{Values, substitute};
use crate::simplify::{is_total, lies_in, simplified, size, unconverted};
use crate::structured::Composition;

/// The most values that may have to be tried for one handshake.
const MOST_GUESSES: u64 = 256;

pub fn reads_any(expr: &Expr, variables: &[VarId]) -> bool {
    expr.free_variables().iter().any(|variable| variables.contains(variable))
}

/// Offers the value that an input must have, in the place of the input and its condition.
pub fn offer_what_is_wanted(model: &mut Model, Request { offers, step, .. }: &mut Request) {
    const MOST_PARTS: usize = 4;
    loop {
        let equation = step.conditions.iter().enumerate().find_map(|(at, condition)| {
            let ExprKind::Op(Op::Eq, sides) = &condition.kind else { return None };
            let (ExprKind::Var(variable), value) = (&unconverted(&sides[0]).kind, unconverted(&sides[1]))
            else {
                return None;
            };
            let is_plain =
                size(value) <= MOST_PARTS && is_total(model, value) && !reads_any(value, &step.chosen);
            let is_wanted =
                step.chosen.contains(variable) && is_plain && lies_in(model, value, &model[*variable].ty);
            is_wanted.then(|| (at, *variable, value.clone()))
        });
        let Some((at, variable, value)) = equation else { return };
        step.conditions.remove(at);
        step.chosen.retain(|&chosen| chosen != variable);
        let values = Values::from_iter([(variable, value)]);
        for expr in step.expressions_mut().chain(offers.iter_mut()) {
            let value = substitute(model, expr, &values);
            *expr = simplified(model, value);
        }
    }
}

/// The positions of the offers that are no inputs, but have no value before the inputs have. In a rendezvous, that includes
/// an offer that only a condition on the inputs keeps from being an error.
fn computed(model: &Model, Request { offers, step, .. }: &Request, composition: Composition) -> Vec<usize> {
    let inputs = &step.chosen;
    let is_guarded =
        composition == Composition::Rendezvous && step.conditions.iter().any(|it| reads_any(it, inputs));
    let mut received = BTreeSet::new();
    let mut is_computed = |offer: &Expr| match offer.kind {
        ExprKind::Var(it) if inputs.contains(&it) && model[it].ty == offer.ty => !received.insert(it),
        _ => reads_any(offer, inputs) || is_guarded && !is_total(model, offer),
    };
    (0..offers.len()).filter(|&position| is_computed(&offers[position])).collect()
}

/// An offer of a rendezvous cannot depend on what the same action receives. Such a value is received too, on the
/// condition that it is right.
pub fn receive_what_is_computed(model: &mut Model, request: &mut Request) {
    let positions = computed(model, request, Composition::Rendezvous);
    let Request { access, offers, step } = request;
    for position in positions {
        let offer = &mut offers[position];
        let argument = Argument::Offered(position);
        let is_new =
            access.updates.iter().any(|update| update.values == [argument] && update.path.is_empty());
        let is_index = access.updates.iter().any(|update| update.path.contains(&argument));
        let name = match (is_index, is_new) {
            (true, _) => "index",
            (false, true) => "new",
            (false, false) => "value",
        };
        let variable = model.new_variable(name, offer.ty.clone());
        let mut value = std::mem::replace(offer, model.read(variable));
        // An index that does not fit is an error, and not a step that cannot happen.
        if is_index && !(is_total(model, &value) && lies_in(model, &value, &offer.ty)) {
            value = Expr::op(Op::Check, [value], offer.ty.clone());
        }
        step.conditions.push(Expr::test(Op::Eq, [offer.clone(), value]));
        step.chosen.push(variable);
    }
}

/// For each message that a step awaits from an array of buffers, the positions of the fields that are inputs. The array's
/// owner cannot offer them outright, since it has to be told the index.
fn awaited_messages(Request { access, offers, step }: &Request) -> Vec<Vec<usize>> {
    let position = |argument: &Argument| if let Argument::Offered(at) = *argument { Some(at) } else { None };
    let takes = access.updates.iter().filter(|update| update.kind == UpdateKind::Take);
    takes
        .filter(|take| take.path.iter().any(|index| position(index).is_some()))
        .map(|take| {
            take.values.iter().filter_map(position).filter(|&at| reads_any(&offers[at], &step.chosen))
        })
        .map(Vec::from_iter)
        .filter(|fields| !fields.is_empty())
        .collect()
}

/// Whether a step waits for a message from an array of buffers, whose owner may in turn wait for another offer.
pub fn is_circular(model: &Model, request: &Request, composition: Composition) -> bool {
    match awaited_messages(request).len() {
        0 => false,
        1 => request.access.handshake.is_some() || !computed(model, request, composition).is_empty(),
        _ => true,
    }
}

/// What one side of a handshake waits for, and what it makes the other side wait for.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Side {
    /// The fields of the message that only the other side can give.
    awaited: Vec<usize>,
    late: Vec<LateOffer>,
}

/// An offer that has its value only once its side has all its inputs.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct LateOffer {
    /// Its place in the message, if it is part of that.
    field: Option<usize>,
    /// The number of the values of its type, or the greatest number if there are more.
    values: u64,
}

impl Side {
    /// There is none if the step has no handshake.
    pub fn of(model: &Model, request: &Request, composition: Composition) -> Option<Side> {
        let Request { access, offers, step } = request;
        let (_, message) = access.handshake.as_ref()?;
        let mut late = BTreeSet::from_iter(computed(model, request, composition));
        late.extend(awaited_messages(request).concat());
        let is_awaited = |position: usize| {
            reads_any(&offers[position], &step.chosen)
                && !late.contains(&position)
                && access.reads.iter().all(|&(_, read)| read != position)
        };
        let late_offer = |&position: &usize| {
            let ty = &access.types[position];
            // mCRL2 has neither ranges nor arrays, and so the sort of such a value is infinite.
            let is_widened = composition == Composition::MultiActions
                && contains(model, ty, &|ty| matches!(ty, Type::Int(_) | Type::Array(_)));
            LateOffer {
                field: message.iter().position(|&at| at == position),
                values: cardinality(model, ty).filter(|_| !is_widened).unwrap_or(u64::MAX),
            }
        };
        Some(Side {
            awaited: (0..message.len()).filter(|&field| is_awaited(message[field])).collect(),
            late: late.iter().map(late_offer).collect(),
        })
    }

    /// The number of the values that it has to try if it is settled first. It is `None` if it waits for no late offer.
    fn guesses(&self, other: &Side) -> Option<u64> {
        let needed =
            other.late.iter().filter(|it| it.field.is_none_or(|field| self.awaited.contains(&field)));
        needed.map(|offer| offer.values).reduce(u64::saturating_mul)
    }

    /// Whether a search finds the offers of both sides soon. If each waits for the other, it may start with either.
    pub fn can_meet(&self, other: &Side) -> bool {
        self.guesses(other)
            .zip(other.guesses(self))
            .is_none_or(|(own, others)| own.max(others) <= MOST_GUESSES)
    }
}
