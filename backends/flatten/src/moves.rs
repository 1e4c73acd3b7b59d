//! A move is one way to take the next step, with the conditions for it. This is how moves combine.

use std::collections::BTreeMap;

use pahub_ir::{
    Action, Expr, ExprKind, FamilyId, FirstStep, GateId, Model, Op, Pos, Relabel, SharedId, Sync, VarId,
};
use pahub_source::deeper;

use crate::Refusal;
use crate::expressions::{Values, substitute};
use crate::merging::merge;
use crate::wanted::Wanted;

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
    fn and(&self, other: &Joint) -> Joint {
        let actions = [&self.actions[..], &other.actions].concat();
        let states = [&self.states[..], &other.states].concat();
        Joint { guard: self.guard.and(&other.guard), actions, states }
    }

    fn gate(&self) -> Option<GateId> {
        if let [action] = self.actions.as_slice() { Some(action.gate) } else { None }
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

    /// Two steps with one action each, as one step with the first action.
    fn meet(&self, model: &mut Model, other: &Joint) -> Option<Joint> {
        let count = can_meet(&self.actions[0], &other.actions[0]).then_some(self.actions[0].offers.len())?;
        let mut joint = self.and(other);
        for index in 0..count {
            let [left, right] = [0, 1].map(|side| joint.actions[side].offers[index].clone());
            let open = |offer: &Expr| match offer.kind {
                ExprKind::Var(it) if joint.guard.chosen.contains(&it) && model[it].ty == offer.ty => Some(it),
                _ => None,
            };
            match open(&left).map(|it| (it, &right)).or(open(&right).map(|it| (it, &left))) {
                Some((variable, value)) if !value.free_variables().contains(&variable) => {
                    joint.guard.chosen.retain(|&chosen| chosen != variable);
                    joint.put(model, &Values::from_iter([(variable, value.clone())]));
                }
                _ if left.kind == right.kind => {}
                _ if matches!((&left.kind, &right.kind), (ExprKind::Literal(_), ExprKind::Literal(_))) => {
                    return None;
                }
                _ => joint.guard.tests.push(Expr::test(Op::Eq, [left, right])),
            }
        }
        joint.actions.truncate(1);
        Some(joint)
    }
}

/// Whether the text leaves it possible that two actions have equal offers.
pub fn can_meet(left: &Action, right: &Action) -> bool {
    fn differ(left: &Expr, right: &Expr) -> bool {
        match (&left.kind, &right.kind) {
            (ExprKind::Literal(one), ExprKind::Literal(other)) => left.ty == right.ty && one != other,
            (ExprKind::Construct(one, own), ExprKind::Construct(other, others)) => {
                one != other || own.iter().zip(others).any(|(left, right)| deeper(|| differ(left, right)))
            }
            _ => false,
        }
    }
    left.offers.len() == right.offers.len()
        && left
            .offers
            .iter()
            .zip(&right.offers)
            .all(|(left, right)| left.ty == right.ty && !differ(left, right))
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

/// The steps of a parallel composition, from those of its operands.
pub fn synchronise(
    model: &mut Model,
    sync: &Sync,
    operands: &[Vec<Joint>],
    wanted: &Wanted,
) -> Result<Vec<Joint>, Refusal> {
    let on =
        |operand: usize, gate: GateId| operands[operand].iter().filter(move |step| step.gate() == Some(gate));
    let mut steps = Vec::new();
    match sync {
        Sync::Rendezvous(rules) => {
            for (operand, own) in (0..).zip(operands) {
                let is_ruled = |step: &&Joint| {
                    rules.iter().any(|it| step.gate() == Some(it.gate) && it.operands.contains(&operand))
                };
                steps.extend(own.iter().filter(|step| !is_ruled(step)).cloned());
            }
            for rule in rules {
                let Some((&first, others)) = rule.operands.split_first() else { continue };
                let mut met: Vec<Joint> = on(first as usize, rule.gate).cloned().collect();
                for &other in others {
                    let pairs = met
                        .iter()
                        .flat_map(|left| on(other as usize, rule.gate).map(move |right| (left, right)));
                    met = bounded(
                        pairs
                            .filter_map(|(left, right)| left.meet(model, right))
                            .take(MOST_MOVES + 1)
                            .collect(),
                    )?;
                }
                steps.append(&mut met);
            }
        }
        Sync::Handshake(pairs) => {
            steps.extend(operands.iter().flatten().cloned());
            let partners = (0..operands.len())
                .flat_map(|a| (0..operands.len()).map(move |b| (a, b)))
                .filter(|(a, b)| a != b);
            for ((a, b), &(sending, receiving)) in
                partners.flat_map(|it| pairs.iter().map(move |pair| (it, pair)))
            {
                let met = on(a, sending).flat_map(|left| on(b, receiving).map(move |right| (left, right)));
                steps.extend(
                    met.filter_map(|(left, right)| left.meet(model, right))
                        .map(|it| Joint { actions: vec![], ..it }),
                );
                steps = bounded(steps)?;
            }
        }
        Sync::Multi(FirstStep::Left) => steps.extend(operands.iter().take(1).flatten().cloned()),
        Sync::Multi(first) => {
            steps.push(Joint::default());
            for own in operands {
                let more = steps.iter().flat_map(|earlier| {
                    let fits = |step: &&Joint| wanted.admits(earlier.actions.iter().chain(&step.actions));
                    own.iter().filter(fits).map(|step| earlier.and(step))
                });
                let more: Vec<Joint> = more.take(MOST_MOVES + 1).collect();
                steps = bounded(if *first == FirstStep::All { more } else { [steps, more].concat() })?;
            }
            steps.retain(|step| !step.states.is_empty());
        }
    }
    bounded(steps)
}

/// Whether `Allow` or `Block` lets a step with these gates through. An action on `error` always passes.
pub fn passes(operator: &Relabel, error: GateId, gates: &[GateId]) -> bool {
    let count = |among: &[GateId], gate| among.iter().filter(|&it| it == gate).count();
    let is_it = |allowed: &Vec<GateId>| {
        allowed.len() == gates.len() && gates.iter().all(|it| count(gates, it) == count(allowed, it))
    };
    match operator {
        Relabel::Block(blocked) => !gates.iter().any(|gate| blocked.contains(gate)),
        Relabel::Allow(allowed) => gates.is_empty() || gates == [error] || allowed.iter().any(is_it),
        _ => true,
    }
}

/// What a relabelling makes of some steps, as far as the gates of the results are wanted.
pub fn relabel(
    operator: &Relabel,
    error: GateId,
    mut steps: Vec<Joint>,
    is_wanted: &dyn Fn(&[GateId]) -> bool,
) -> Result<Vec<Joint>, Refusal> {
    if let Relabel::Merge(rules) = operator {
        return merge(rules, steps, is_wanted);
    }
    steps.retain_mut(|step| {
        match operator {
            Relabel::Hide(hidden) => step.actions.retain(|action| !hidden.contains(&action.gate)),
            Relabel::Rename(pairs) => step.actions.iter_mut().for_each(|action| {
                action.gate =
                    pairs.iter().find(|(from, _)| *from == action.gate).map_or(action.gate, |it| it.1)
            }),
            _ => {}
        }
        let gates: Vec<GateId> = step.actions.iter().map(|action| action.gate).collect();
        passes(operator, error, &gates) && is_wanted(&gates)
    });
    Ok(steps)
}
