//! A move is one way to take the next step, with the conditions for it.

use std::collections::BTreeMap;

use pahub_ir::{Action, Expr, ExprKind, FamilyId, Model, Op, Pos, SharedId, VarId};

use crate::Refusal;
use crate::expressions::{Values, substitute};

/// Products grow exponentially with the operands that can step together, so there has to be an end.
pub const MOST_MOVES: usize = 20_000;

/// The silent part of a move.
#[derive(Clone, Default)]
pub struct Guard {
    pub chosen: Vec<VarId>,
    pub tests: Vec<Expr>,
    pub fresh: Vec<(VarId, FamilyId)>,
    pub writes: BTreeMap<SharedId, Expr>,
}

#[derive(Clone)]
pub struct Move {
    pub guard: Guard,
    pub outcome: Outcome,
}

#[derive(Clone)]
pub enum Outcome {
    /// Actions, and the state that they lead to.
    Step(Vec<Action>, Expr),
    Exit(Vec<Expr>),
    /// Reaches, without a step, this state at the head of a loop.
    Loop(Expr),
}

/// Steps that operands take together: each operand, by position, with its next state.
#[derive(Clone, Default)]
pub struct Joint {
    pub guard: Guard,
    pub actions: Vec<Action>,
    pub states: Vec<(usize, Expr)>,
}

impl Guard {
    pub fn test(test: Expr) -> Guard {
        Guard { tests: vec![test], ..Guard::default() }
    }

    pub fn and(&self, later: &Guard) -> Guard {
        let mut both = self.clone();
        both.chosen.extend(&later.chosen);
        both.tests.extend_from_slice(&later.tests);
        both.fresh.extend(&later.fresh);
        both.writes.extend(later.writes.clone());
        both
    }

    pub fn is_only_tests(&self) -> bool {
        self.chosen.is_empty() && self.fresh.is_empty() && self.writes.is_empty()
    }

    /// The position of a test that fixes a chosen variable, with the variable and its value.
    fn definition(&self) -> Option<(usize, VarId, Expr)> {
        self.tests.iter().enumerate().find_map(|(index, test)| {
            let ExprKind::Op(Op::Eq, sides) = &test.kind else { return None };
            let ExprKind::Var(variable) = sides[0].kind else { return None };
            let fixes = self.chosen.contains(&variable)
                && sides[0].ty == sides[1].ty
                && !sides[1].free_variables().contains(&variable);
            fixes.then(|| (index, variable, sides[1].clone()))
        })
    }

    /// The moves, each after this guard.
    pub fn before(&self, moves: Vec<Move>) -> Vec<Move> {
        moves.into_iter().map(|it| Move { guard: self.and(&it.guard), ..it }).collect()
    }
}

impl Joint {
    pub fn and(&self, other: &Joint) -> Joint {
        let actions = [&self.actions[..], &other.actions].concat();
        let states = [&self.states[..], &other.states].concat();
        Joint { guard: self.guard.and(&other.guard), actions, states }
    }

    pub fn put(&mut self, model: &mut Model, values: &Values) {
        let offers = self.actions.iter_mut().flat_map(|action| &mut action.offers);
        let states = self.states.iter_mut().map(|(_, state)| state);
        for expr in offers.chain(states).chain(&mut self.guard.tests).chain(self.guard.writes.values_mut()) {
            *expr = substitute(model, expr, values);
        }
    }

    /// Puts the value in for each chosen variable that a test equates to one.
    pub fn inline_definitions(&mut self, model: &mut Model) {
        while let Some((index, variable, value)) = self.guard.definition() {
            self.guard.tests.remove(index);
            self.guard.chosen.retain(|&chosen| chosen != variable);
            self.put(model, &Values::from_iter([(variable, value)]));
        }
    }
}

pub fn too_many_moves() -> Refusal {
    Refusal::new(format!("a part whose linear form has over {MOST_MOVES} summands"), Pos::default())
}

pub fn bounded<T>(moves: Vec<T>) -> Result<Vec<T>, Refusal> {
    bounded_beyond(0, moves)
}

/// So many moves are no product, but stand in the text.
pub fn bounded_beyond<T>(written: usize, moves: Vec<T>) -> Result<Vec<T>, Refusal> {
    if moves.len() > MOST_MOVES + written { Err(too_many_moves()) } else { Ok(moves) }
}
