//! The formula's side of its game, for a checker that plays it on sets of states.
//!
//! Such a checker must split its states by all the values that one position observes. So here each operator observes only
//! what it reads itself, and a condition without variables of the formula is observed as one truth.

use std::sync::Arc;

use pahub_base::graph::NONE;
use pahub_data::{Compiler, Evaluated, Evaluator, Program};
use pahub_ir::formula::{Formula, Offer, Probe, Shape};
use pahub_ir::label::{Datum, Label};
use pahub_ir::{Expr, Model, Pos, Type, VarId};
use rustc_hash::FxHashMap;

use super::equations::{Equations, Motion, Node, NodeId, Player, Select};
use super::observations::{Observations, replace};
use super::positions::{Operators, Positions};
use super::quantifiers;

/// A compiled formula.
pub struct Rules {
    operators: Operators,
    program: Program,
    /// What each operator that observes the state reads of it.
    observed: FxHashMap<NodeId, Vec<Expr>>,
}

/// What can be done at a position. A player who has no move loses.
pub struct Turn<'r> {
    pub is_verifiers: bool,
    /// The verifier wins an endless play if the least priority that recurs is even.
    pub priority: Option<u32>,
    /// The positions to which the player can go in any state, and without leaving it.
    pub here: Vec<u32>,
    /// Each with the position to ask [`Game::after_label`] or [`Game::after_values`] about.
    pub choices: Vec<(u32, Choice<'r>)>,
}

pub enum Choice<'r> {
    /// The player takes a transition.
    Step,
    /// The player picks a transition for its label, and stays in the state.
    Look,
    /// The values of these expressions in the state say how the play goes on.
    Observe(&'r [Expr]),
}

/// The positions of a formula, which are numbered as they are met.
pub struct Game<'r> {
    rules: &'r Rules,
    positions: Positions<'r>,
    /// By the number of the values that are observed together.
    observations: FxHashMap<usize, Observations>,
}

/// Puts an observation before each operator that reads shared variables. Gives what each new variable stands for.
fn separate(equations: &mut Equations, model: &mut Model) -> FxHashMap<VarId, Expr> {
    let mut meanings = FxHashMap::default();
    for id in 0..equations.nodes.len() {
        let exprs = match &mut equations.nodes[id] {
            Node::Test(condition) | Node::Select(Select { condition, .. }) => vec![condition],
            Node::Assign(bindings, _) => bindings.iter_mut().map(|(_, value)| value).collect(),
            _ => Vec::new(),
        };
        let mut observed = Vec::new();
        for expr in exprs.into_iter().filter(|expr| expr.reads_shared()) {
            if expr.free_variables().is_empty() {
                let variable = model.new_variable("observed", expr.ty.clone());
                let read = model.read(variable).at(expr.pos);
                observed.push((variable, std::mem::replace(expr, read)));
            } else {
                replace(expr, model, &mut observed);
            }
        }
        if observed.is_empty() {
            continue;
        }
        let offers = observed.iter().map(|&(variable, _)| Offer::Bind(variable)).collect();
        let shape = Shape::Actions { actions: vec![(String::new(), offers)], certain: true };
        let pos = Pos::default();
        let probes = vec![Probe { found: model.new_variable("observed", Type::Bool), shape, pos }];
        let next = equations.add(equations.nodes[id].clone());
        let choice = Select::choice(Player::Verifier, Vec::new(), Expr::bool(true), next, pos);
        equations.nodes[id] = Node::Select(Select { motion: Motion::Observe, probes, ..choice });
        meanings.extend(observed);
    }
    meanings
}

impl Rules {
    /// `model` has the tables that the formula's expressions use.
    pub fn of(mut model: Model, formula: &Formula) -> Evaluated<Rules> {
        let mut equations = Equations::of(formula);
        let meanings = separate(&mut equations, &mut model);
        let live = quantifiers::postpone(&mut equations);
        equations.provide_for_sequences(&mut model);
        let mut observed = FxHashMap::default();
        for (id, node) in (0..).zip(&equations.nodes) {
            if let Node::Select(Select { motion: Motion::Observe, probes, .. }) = node {
                let variables = probes[0].shape.variables();
                observed.insert(id, variables.iter().map(|variable| meanings[variable].clone()).collect());
            }
        }
        let mut compiler = Compiler::new(Arc::new(model));
        let operators = Operators::compile(&equations, &live, &Default::default(), &mut compiler)?;
        Ok(Rules { operators, program: compiler.finish(), observed })
    }

    pub fn game(&self) -> Game<'_> {
        let mut evaluator = Evaluator::new(&self.program);
        evaluator.extend_to(self.operators.frame.size());
        let positions = Positions::new(&self.operators, evaluator);
        Game { rules: self, positions, observations: FxHashMap::default() }
    }
}

impl<'r> Game<'r> {
    pub fn root(&mut self) -> u32 {
        self.positions.root()
    }

    /// It is an error if the evaluation that has led to the position has failed.
    pub fn turn(&mut self, position: u32) -> Evaluated<Turn<'r>> {
        let Some(plan) = self.positions.plan(position) else {
            return Err(Box::new(self.positions.fault(position).expect("it has no plan").clone()));
        };
        let rules = self.rules;
        let choice = |&(select, motion): &(u32, Motion)| match motion {
            Motion::Observe => {
                let operator = self.positions.export(select)[0] as NodeId;
                (select, Choice::Observe(&rules.observed[&operator]))
            }
            Motion::Step => (select, Choice::Step),
            Motion::Look | Motion::None => (select, Choice::Look),
        };
        Ok(Turn {
            is_verifiers: plan.owner == Player::Verifier,
            priority: Some(plan.priority).filter(|&priority| priority != NONE),
            here: plan.here.clone(),
            choices: plan.selects.iter().map(choice).collect(),
        })
    }

    /// Where a choice can lead by a label. `number` stands for that label in all calls.
    pub fn after_label(&mut self, choice: u32, number: u32, label: &Label) -> &[u32] {
        self.positions.targets(choice, number, || (label, None))
    }

    /// Where a choice can lead in a state that has these values of what it observes.
    pub fn after_values(&mut self, choice: u32, values: &[Datum]) -> &[u32] {
        let known = self.observations.entry(values.len()).or_insert_with(|| Observations::of(values.len()));
        let Ok(number) = known.number(|index| Ok::<_, std::convert::Infallible>(values[index].clone()));
        self.positions.targets(choice, number, || (&known.labels[number as usize], None))
    }
}
