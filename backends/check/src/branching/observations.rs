//! The parts of a formula that read shared variables.
//!
//! Positions do not depend on states. So the values of those parts in a state make a label of their own, and an
//! operator that needs them first reads that label into variables.

use pahub_ir::formula::{Formula, Offer, Probe, Shape};
use pahub_ir::label::{Action, Datum, Label, Spelling};
use pahub_ir::{Expr, ExprKind, Model, Pos, Type, VarId};
use pahub_source::deeper;
use rustc_hash::FxHashMap;

use super::equations::{Equations, Motion, Node, Player, Select};
use crate::reason::add_places;

/// The expressions whose values [`pahub_lts::Graph::observe`] must give when a formula is checked, in order.
pub fn observed_by(formula: &Formula, model: &Model) -> Vec<Expr> {
    separate(&mut Equations::of(formula), &mut model.clone())
}

/// Replaces the largest closed expressions that read shared variables, and gives them.
pub(super) fn separate(equations: &mut Equations, model: &mut Model) -> Vec<Expr> {
    let mut observed = Vec::new();
    let mut readers = Vec::new();
    for (id, node) in equations.nodes.iter_mut().enumerate() {
        let mut exprs = match node {
            Node::Test(condition) | Node::Select(Select { condition, .. }) => vec![condition],
            Node::Assign(bindings, _) => bindings.iter_mut().map(|(_, value)| value).collect(),
            _ => Vec::new(),
        };
        exprs.retain(|expr| expr.reads_shared());
        readers.extend((!exprs.is_empty()).then_some(id));
        exprs.into_iter().for_each(|expr| replace(expr, model, &mut observed));
    }
    for id in readers {
        let offers = observed.iter().map(|&(variable, _)| Offer::Bind(variable)).collect();
        let shape = Shape::Actions { actions: vec![(String::new(), offers)], certain: true };
        let found = model.new_variable("observed", Type::Bool);
        let pos = Pos::default();
        let next = equations.add(equations.nodes[id].clone());
        let choice = Select::choice(Player::Verifier, Vec::new(), Expr::bool(true), next, pos);
        equations.nodes[id] = Node::Select(Select {
            motion: Motion::Observe,
            probes: vec![Probe { found, shape, pos }],
            ..choice
        });
    }
    observed.into_iter().map(|(_, expr)| expr).collect()
}

/// What can fail stays behind, since the formula may guard it.
pub(super) fn replace(expr: &mut Expr, model: &mut Model, observed: &mut Vec<(VarId, Expr)>) {
    if !(expr.free_variables().is_empty() && is_total(expr)) {
        return expr.for_each_operand_mut(&mut |operand| deeper(|| replace(operand, model, observed)));
    }
    if expr.reads_shared() {
        let variable = model.new_variable("observed", expr.ty.clone());
        let read = Expr { pos: first_place(expr), ..model.read(variable) };
        observed.push((variable, std::mem::replace(expr, read)));
    }
}

/// The place of an expression, or else of a part of it.
fn first_place(expr: &Expr) -> Pos {
    let mut places = Vec::new();
    add_places(expr, &mut places);
    places.first().copied().unwrap_or_default()
}

/// A quantifier, as in the test that a transition is enabled, guards its own parts. An element of a shared array is
/// observed with its index, whatever that is, because a label cannot hold the array.
fn is_total(expr: &Expr) -> bool {
    let is_element = matches!(expr.kind, ExprKind::Op(pahub_ir::Op::Index, _)) && is_harmless(expr);
    if is_element || matches!(expr.kind, ExprKind::Bind(..)) {
        return true;
    }
    let mut all = is_harmless(expr);
    expr.for_each_operand(&mut |operand| all = all && is_total(operand));
    all
}

fn is_harmless(expr: &Expr) -> bool {
    use pahub_ir::Op::{Add, And, Count, Eq, Ge, Gt, Index, Le, Lt, Ne, Not, Or, Size, Union};
    match &expr.kind {
        ExprKind::Op(Index, operands) => matches!(operands[0].kind, ExprKind::Shared(_)),
        ExprKind::Op(op, _) => [Add, And, Count, Eq, Ge, Gt, Le, Lt, Ne, Not, Or, Size, Union].contains(op),
        kind => matches!(
            kind,
            ExprKind::Shared(_) | ExprKind::Literal(_) | ExprKind::Construct(..) | ExprKind::Collect(_)
        ),
    }
}

/// The labels of the states that were observed.
#[derive(Default)]
pub(super) struct Observations {
    count: usize,
    numbers: FxHashMap<String, u32>,
    pub labels: Vec<Label>,
}

impl Observations {
    pub fn of(count: usize) -> Observations {
        Observations { count, ..Observations::default() }
    }

    /// `value` gives the value of an observed expression in the state.
    pub fn number<E>(&mut self, value: impl FnMut(usize) -> Result<Datum, E>) -> Result<u32, E> {
        let values = (0..self.count).map(value).collect::<Result<Vec<_>, _>>()?;
        Ok(*self.numbers.entry(format!("{values:?}")).or_insert_with(|| {
            self.labels.push(Label::new(vec![Action { gate: String::new(), values }], Spelling::Mcrl2));
            self.labels.len() as u32 - 1
        }))
    }
}
