//! What is known at a node, and the values of indices under that knowledge.

use pahub_ir::{Expr, ExprKind, Literal, Op, SharedId, Type, VarId};
use pahub_source::deeper;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Number(i64),
    /// A copy of the list that this cell has.
    Queue(u32),
}

/// What holds on every way to a node.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Facts {
    pub variables: Vec<(VarId, Meaning)>,
    /// The queues that this step has found a message in.
    pub filled: Vec<u32>,
    /// The queues that this step may have tested, and the cells that it may have written.
    pub tested: u128,
    pub written: u128,
    /// Whether a false guard here could do more than disable the step: end an atomic run, or let in another step.
    pub is_fragile: bool,
}

impl Facts {
    pub fn meaning(&self, variable: VarId) -> Option<Meaning> {
        self.variables.iter().find(|(known, _)| *known == variable).map(|(_, meaning)| *meaning)
    }

    pub fn numbers(&self) -> Vec<(VarId, Meaning)> {
        self.variables.iter().copied().filter(|(_, meaning)| matches!(meaning, Meaning::Number(_))).collect()
    }

    /// After anything may have happened.
    pub fn later(&self) -> Facts {
        Facts { variables: self.numbers(), is_fragile: true, ..Facts::default() }
    }

    /// Tells whether that has changed anything.
    pub fn meet(&mut self, other: &Facts) -> bool {
        let before = (self.variables.len(), self.filled.len(), self.tested, self.written, self.is_fragile);
        self.variables.retain(|known| other.variables.contains(known));
        self.filled.retain(|cell| other.filled.contains(cell));
        self.tested |= other.tested;
        self.written |= other.written;
        self.is_fragile |= other.is_fragile;
        before != (self.variables.len(), self.filled.len(), self.tested, self.written, self.is_fragile)
    }
}

pub(super) enum Index<'e> {
    Fixed(u32),
    Computed(&'e Expr),
}

impl Index<'_> {
    pub fn value(&self, facts: &Facts) -> Option<i64> {
        match self {
            Index::Fixed(index) => Some((*index).into()),
            Index::Computed(index) => number(index, facts),
        }
    }
}

/// The shared variable of which an expression selects a part, and the way to that part.
pub(super) fn selection(mut expr: &Expr) -> Option<(SharedId, Vec<Index<'_>>)> {
    let mut path = Vec::new();
    loop {
        let (index, whole) = match &expr.kind {
            ExprKind::Shared(shared) => return Some((*shared, path.into_iter().rev().collect())),
            ExprKind::Op(Op::Component(index), operands) => (Index::Fixed(*index), &operands[0]),
            ExprKind::Op(Op::Index, operands) if matches!(operands[0].ty, Type::Array(_)) => {
                (Index::Computed(&operands[1]), &operands[0])
            }
            _ => return None,
        };
        path.push(index);
        expr = whole;
    }
}

/// The value of an integer expression, if it is simple and the facts settle it.
pub(super) fn number(expr: &Expr, facts: &Facts) -> Option<i64> {
    let Type::Int(bounds) = &expr.ty else { return None };
    let (op, operands) = match &expr.kind {
        ExprKind::Literal(Literal::Int(value)) => return value.try_into().ok(),
        &ExprKind::Var(variable) if let Some(Meaning::Number(number)) = facts.meaning(variable) => {
            return Some(number);
        }
        ExprKind::Op(op, operands) => (op, operands),
        _ => return None,
    };
    let values: Vec<i64> =
        operands.iter().map(|operand| deeper(|| number(operand, facts))).collect::<Option<_>>()?;
    let fits = |value| bounds.min.is_none_or(|min| min <= value) && bounds.max.is_none_or(|max| value <= max);
    match (op, &values[..]) {
        (Op::Add, &[left, right]) => left.checked_add(right),
        (Op::Sub, &[left, right]) => left.checked_sub(right),
        (Op::Mul, &[left, right]) => left.checked_mul(right),
        (Op::Mod | Op::Rem, &[left, right]) if left >= 0 && right > 0 => Some(left % right),
        (Op::Convert | Op::Check | Op::Wrap, &[value]) => fits(value).then_some(value),
        _ => None,
    }
}

/// The same for any type whose values are small numbers.
pub(super) fn scalar(expr: &Expr, facts: &Facts) -> Option<i64> {
    match &expr.kind {
        ExprKind::Literal(Literal::Bool(value)) => Some((*value).into()),
        ExprKind::Construct(index, fields) if fields.is_empty() => Some((*index).into()),
        &ExprKind::Var(variable) if let Some(Meaning::Number(number)) = facts.meaning(variable) => {
            Some(number)
        }
        _ => number(expr, facts),
    }
}
