//! Patterns that read values, on a step with several actions in sequence.
//!
//! Such a pattern matches if one of the actions has its shape and passes its tests. So the label gives the pattern a
//! list with a row of values for each action of that shape, and the condition asks for some row of that list.

use std::sync::Arc;

use pahub_data::{Evaluated, Evaluator, Frame};
use pahub_ir::formula::{Probe, Shape};
use pahub_ir::label::Label;
use pahub_ir::{Binder, Expr, ExprKind, Model, Op, Type, VarId};
use pahub_source::deeper;

use crate::probes::Reader;

/// The condition of a step, as it applies to a sequence.
#[derive(Clone, Debug)]
pub(crate) struct OnSequence {
    pub condition: Expr,
    /// The rows and values that the whole condition is to be solved for, and which may be read after it.
    pub unknowns: Vec<VarId>,
    /// The position of each probe that reads values, and the variable for its list.
    lists: Vec<(usize, VarId)>,
}

impl OnSequence {
    /// None if no probe reads a value from one action: the step's own condition then serves.
    pub fn of(probes: &[Probe], condition: &Expr, model: &mut Model) -> Option<OnSequence> {
        let mut step = OnSequence { condition: condition.clone(), unknowns: Vec::new(), lists: Vec::new() };
        for (position, probe) in probes.iter().enumerate() {
            let variables = probe.shape.variables();
            if matches!(probe.shape, Shape::Fields { .. }) && !variables.is_empty() {
                step.read_from_rows(position, probe.found, &variables, model);
            }
        }
        (!step.lists.is_empty()).then_some(step)
    }

    fn read_from_rows(&mut self, position: usize, found: VarId, variables: &[VarId], model: &mut Model) {
        let ty = Type::Tuple(variables.iter().map(|&variable| model[variable].ty.clone()).collect());
        let list = model.new_variable("rows", Type::List(Arc::new(ty.clone())));
        let row = model.new_variable("row", ty);
        let mut tests = vec![Expr::test(Op::Member, [model.read(row), model.read(list)])];
        for (index, &variable) in (0..).zip(variables) {
            let value = Expr::op(Op::Component(index), [model.read(row)], model[variable].ty.clone());
            tests.push(Expr::test(Op::Eq, [model.read(variable), value]));
        }
        let choice = RowChoice { found, tests, unknowns: [&[row], variables].concat() };
        if choice.replace_conjunct(&mut self.condition) {
            self.unknowns.extend(choice.unknowns);
        } else {
            choice.quantify(&mut self.condition);
        }
        self.lists.push((position, list));
    }

    /// The condition as a test, for a step whose values nothing reads after it.
    pub fn closed(&self) -> Expr {
        exists(&self.unknowns, self.condition.clone())
    }

    pub fn compile(&self, frame: &mut Frame) -> RowReader {
        RowReader(self.lists.iter().map(|&(position, list)| (position, frame.slot(list))).collect())
    }
}

fn exists(variables: &[VarId], body: Expr) -> Expr {
    if variables.is_empty() {
        return body;
    }
    let pos = body.pos;
    Expr::new(ExprKind::Bind(Binder::Exists, variables.to_vec(), Box::new(body)), Type::Bool).at(pos)
}

struct RowChoice {
    found: VarId,
    /// What stands for `found`: the row is in the list, and the variables have its values.
    tests: Vec<Expr>,
    unknowns: Vec<VarId>,
}

impl RowChoice {
    /// False if `found` is no conjunct of the condition.
    fn replace_conjunct(&self, condition: &mut Expr) -> bool {
        match &mut condition.kind {
            ExprKind::Var(variable) if *variable == self.found => {
                *condition = Expr::all(self.tests.clone());
                true
            }
            ExprKind::Op(Op::And, parts) => {
                parts.iter_mut().any(|part| deeper(|| self.replace_conjunct(part)))
            }
            _ => false,
        }
    }

    /// Below a negation or a disjunction, the row is chosen inside the conjunction that holds the pattern's tests.
    fn quantify(&self, condition: &mut Expr) {
        if self.replace_conjunct(condition) {
            *condition = exists(&self.unknowns, condition.clone());
        } else {
            condition.for_each_operand_mut(&mut |operand| deeper(|| self.quantify(operand)));
        }
    }
}

/// The position of each probe that reads values, and the slot for its list.
pub(crate) struct RowReader(Vec<(usize, u32)>);

impl RowReader {
    pub fn read(&self, readers: &[Reader], actions: &[Label], evaluator: &mut Evaluator) -> Evaluated<()> {
        for &(position, slot) in &self.0 {
            let rows = readers[position].rows(actions, evaluator)?;
            evaluator.set(slot, rows);
        }
        Ok(())
    }
}
