//! A finite set of values that stands for an infinite type.
//!
//! If a variable is only ever compared with the values in labels and with constants, then all its other values
//! behave alike, or alike between two neighbours if it is a number. This needs all the labels, so a finite graph.

use std::collections::BTreeSet;
use std::sync::Arc;

use pahub_base::{Budget, Limit, Stop};
use pahub_data::{Evaluator, Frame, Tag, Value};
use pahub_ir::label::Datum;
use pahub_ir::{Binder, Expr, ExprKind, IBig, Literal, Model, Op, Type, VarId};
use pahub_lts::{Graph, Lts, has_met_names};
use rustc_hash::FxHashSet;

use super::equations::{Equations, Node};
use crate::probes::{field_value, fields};

/// Variables that hold the list of the values to try for a type.
#[derive(Default)]
pub(super) struct Pools {
    lists: Vec<(Type, VarId)>,
    constants: Vec<Datum>,
}

impl Pools {
    /// Restricts each quantified variable that allows it to a pool. `None` if there is no such variable.
    pub fn restrict(equations: &mut Equations, model: &mut Model) -> Option<Pools> {
        let mut uses = Uses::default();
        for node in &equations.nodes {
            if let Node::Select(select) = node {
                uses.probed.extend(select.probed());
            }
        }
        equations.nodes.iter_mut().flat_map(expressions).for_each(|expr| uses.scan(expr));
        let mut pools = Pools { lists: Vec::new(), constants: uses.constants };
        let mut restriction = |variables: &[VarId]| {
            let plain = variables.iter().filter(|variable| !uses.computed.contains(variable));
            Expr::all(plain.map(|&variable| pools.membership(variable, model)))
        };
        for node in &mut equations.nodes {
            expressions(node).into_iter().for_each(|expr| restrict_binders(expr, &mut restriction));
            if let Node::Select(select) = node {
                select.condition = Expr::all([restriction(&select.variables), select.condition.clone()]);
            }
        }
        (!pools.lists.is_empty()).then_some(pools)
    }

    fn membership(&mut self, variable: VarId, model: &mut Model) -> Expr {
        let ty = model[variable].ty.clone();
        let list =
            self.lists.iter().find(|(known, _)| *known == ty).map(|&(_, list)| list).unwrap_or_else(|| {
                let list = model.new_variable("pool", Type::List(Arc::new(ty.clone())));
                self.lists.push((ty, list));
                list
            });
        Expr::test(Op::Member, [model.read(variable), model.read(list)])
    }

    pub fn slots(&self, frame: &mut Frame) -> Vec<u32> {
        self.lists.iter().map(|&(_, list)| frame.slot(list)).collect()
    }

    pub fn fill(
        &self,
        slots: &[u32],
        evaluator: &mut Evaluator,
        graph: &mut dyn Graph,
        budget: &Budget,
    ) -> Result<(), Stop> {
        let mut is_explored = false;
        for ((ty, _), &slot) in self.lists.iter().zip(slots) {
            let values = match evaluator.domain(ty) {
                Some(all) => all.to_vec(),
                None => {
                    if !std::mem::replace(&mut is_explored, true) {
                        Lts::from_graph(graph, budget)?;
                    }
                    // A spelling in the pool would stand for all the private names that ever have it.
                    if *ty == Type::String && has_met_names(graph) {
                        return Err(Limit::Names.into());
                    }
                    self.representatives(ty, evaluator, graph)
                }
            };
            let list = evaluator.make(Tag::Sequence, &values);
            evaluator.set(slot, list);
        }
        Ok(())
    }

    fn representatives(&self, ty: &Type, evaluator: &mut Evaluator, graph: &dyn Graph) -> Vec<Value> {
        let mut data = self.constants.clone();
        let mut values = Vec::new();
        for label in (0..graph.label_count() as u32).map(|id| graph.label(id)) {
            for label in label.sequence().unwrap_or_else(|| vec![label.clone()]) {
                let fields = fields(&label);
                values.extend(
                    fields.iter().filter_map(|field| field_value(evaluator, field, ty, label.spelling())),
                );
                data.extend(label.actions().iter().flat_map(|action| action.values.iter().cloned()));
            }
        }
        if let Type::Int(int) = ty {
            let known = data.iter().filter_map(|datum| match datum {
                Datum::Int { value, .. } => Some(value.clone()),
                _ => None,
            });
            let known = known.chain([int.min.or(int.max).unwrap_or(0).into()]);
            let near: BTreeSet<IBig> = known.flat_map(|value| [&value - 1, &value + 1, value]).collect();
            data = near.into_iter().map(|value| Datum::Int { value, signed: int.signed }).collect();
        } else {
            // No label shows this one. Its type does not matter, since it is only tested for equality.
            values.extend(evaluator.value_of(&Datum::String("\0".to_owned()), &Type::String));
        }
        values.extend(data.iter().filter_map(|datum| evaluator.value_of(datum, ty)));
        let mut seen = FxHashSet::default();
        values.retain(|&value| seen.insert(value));
        values
    }
}

fn expressions(node: &mut Node) -> Vec<&mut Expr> {
    match node {
        Node::Test(test) => vec![test],
        Node::Select(select) => vec![&mut select.condition],
        Node::Assign(bindings, _) => bindings.iter_mut().map(|(_, value)| value).collect(),
        Node::Junction(..) | Node::Fixpoint { .. } => Vec::new(),
    }
}

fn restrict_binders(expr: &mut Expr, restriction: &mut impl FnMut(&[VarId]) -> Expr) {
    expr.for_each_operand_mut(&mut |operand| restrict_binders(operand, restriction));
    if let ExprKind::Bind(binder @ (Binder::Exists | Binder::Forall), variables, body) = &mut expr.kind {
        let within = restriction(variables);
        let inner = (**body).clone();
        **body = match binder {
            Binder::Exists => Expr::all([within, inner]),
            _ => Expr::test(Op::Or, [within.negated(), inner]),
        };
    }
}

#[derive(Default)]
struct Uses {
    probed: FxHashSet<VarId>,
    /// The variables that are used in any other way than a comparison with a probed value or a constant.
    computed: FxHashSet<VarId>,
    constants: Vec<Datum>,
}

impl Uses {
    fn scan(&mut self, expr: &Expr) {
        if let ExprKind::Op(op, sides) = &expr.kind
            && let [left, right] = &sides[..]
            && (matches!(op, Op::Eq | Op::Ne)
                || matches!((op, &left.ty), (Op::Lt | Op::Le | Op::Gt | Op::Ge, Type::Int(_))))
            && [(left, right), (right, left)]
                .iter()
                .any(|(own, other)| matches!(own.kind, ExprKind::Var(_)) && self.is_landmark(other))
        {
            return;
        }
        if let ExprKind::Var(variable) = expr.kind {
            self.computed.insert(variable);
        }
        expr.for_each_operand(&mut |operand| self.scan(operand));
    }

    fn is_landmark(&mut self, expr: &Expr) -> bool {
        self.constants.push(match &expr.kind {
            ExprKind::Var(variable) => return self.probed.contains(variable),
            ExprKind::Literal(Literal::Int(value)) => Datum::Int { value: value.clone(), signed: false },
            ExprKind::Literal(Literal::String(text)) => Datum::String(text.clone()),
            _ => return false,
        });
        true
    }
}
