//! The operators that run from the start and never end. With these known, each operand is a parameter of its own,
//! and a summand names only those that it changes.

use std::collections::BTreeSet;

use pahub_ir::{Expr, ExprKind, VarId};
use pahub_source::deeper;

use crate::moves::{Move, Outcome};
use crate::states::{Place, Scope, States, parts};
use crate::{Refusal, construct};

/// In `start` and in the moves, a state has a field for each parameter.
pub struct Framed {
    pub parameters: Vec<VarId>,
    pub start: Expr,
    pub moves: Vec<Move>,
}

/// None if the first state is no operator, or one that can end. The model has no shared variables.
pub fn framed(states: &mut States, start: &Expr) -> Result<Option<Framed>, Refusal> {
    let top = parts(start).0;
    let mut ending = BTreeSet::new();
    while matches!(states.places[top], Place::Running(_)) && !ending.contains(&top) {
        let mut parameters = Vec::new();
        let known = ending.len();
        let frame = opened(states, start, &ending, &mut parameters);
        let mut moves = states.moves(top, parts(&frame).1, &Scope::default())?;
        let mut flat = |state: Expr| {
            let mut fields = Vec::new();
            take_apart(&frame, state, &mut fields, &mut ending);
            construct(top, fields, &frame.ty)
        };
        moves = (moves.into_iter())
            .filter_map(|Move { guard, outcome }| match outcome {
                Outcome::Step(actions, next) => {
                    Some(Move { guard, outcome: Outcome::Step(actions, flat(next)) })
                }
                _ => None,
            })
            .collect();
        let start = flat(start.clone());
        if ending.len() == known {
            return Ok(Some(Framed { parameters, start, moves }));
        }
    }
    Ok(None)
}

/// The state of an operator with a new variable for each field, but for those that are operators and do not end.
fn opened(states: &mut States, state: &Expr, ending: &BTreeSet<usize>, parameters: &mut Vec<VarId>) -> Expr {
    let (position, values) = parts(state);
    let fields = states.output.model[states.data].constructors[position].fields.clone();
    let open = |(field, value): (pahub_ir::Field, &Expr)| {
        let name = match (field.ty == states.ty).then(|| parts(value).0) {
            Some(inner) if matches!(states.places[inner], Place::Running(_)) && !ending.contains(&inner) => {
                return deeper(|| opened(states, value, ending, parameters));
            }
            Some(inner) => format!("{}_state", states.output.model[states.data].constructors[inner].name),
            None => field.name,
        };
        parameters.push(states.output.model.new_variable(name, field.ty));
        states.output.model.read(parameters[parameters.len() - 1])
    };
    construct(position, fields.into_iter().zip(values).map(open).collect(), &state.ty)
}

/// Lists what a state has in the place of each variable of a frame. `ending` gains the operators that it lacks.
fn take_apart(frame: &Expr, state: Expr, fields: &mut Vec<Expr>, ending: &mut BTreeSet<usize>) {
    let ExprKind::Construct(position, inner) = &frame.kind else { return fields.push(state) };
    match state.kind {
        ExprKind::Construct(own, values) if own == *position => inner
            .iter()
            .zip(values)
            .for_each(|(frame, value)| deeper(|| take_apart(frame, value, fields, ending))),
        _ => _ = ending.insert(*position as usize),
    }
}
