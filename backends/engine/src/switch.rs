//! A long choice whose alternatives each want one value of the same variable. It is indexed by that value, so that a
//! state does not try them all.

use pahub_data::{Code, Compiler, Evaluated, Evaluator, Frame};
use pahub_ir::{Expr, ExprKind, Op};
use pahub_linear::{Form, Node, NodeId};
use rustc_hash::FxHashMap;

/// A shorter choice is remembered better one alternative at a time.
const FEWEST_CASES: usize = 32;
/// So many alternatives may want no value. Each is listed under every value.
const MOST_OTHERS: usize = 8;

pub(crate) struct Switch {
    /// A register or a cell.
    subject: Code,
    /// The alternatives that may be open under each value, and under any other, in the order of the choice.
    cases: FxHashMap<i64, Vec<NodeId>>,
    others: Vec<NodeId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Subject {
    Register(u32),
    Cell(u32),
}

impl Switch {
    pub fn of(form: &Form, choice: NodeId, compiler: &mut Compiler, frame: &mut Frame) -> Option<Switch> {
        let Node::Choice(alternatives) = &form[choice] else { return None };
        if alternatives.len() < FEWEST_CASES {
            return None;
        }
        let demands: Vec<_> = alternatives.iter().map(|&node| demand(&form[node], compiler, frame)).collect();
        let mut subjects: Vec<Subject> = demands.iter().flatten().map(|(subject, _)| *subject).collect();
        subjects.sort_unstable();
        let commonest = subjects.chunk_by(|left, right| left == right).max_by_key(|equal| equal.len())?;
        if commonest.len() + MOST_OTHERS < alternatives.len() {
            return None;
        }
        let mut cases = FxHashMap::<i64, Vec<NodeId>>::default();
        let mut others = Vec::new();
        for (&node, demand) in alternatives.iter().zip(demands) {
            match demand.filter(|(subject, _)| *subject == commonest[0]) {
                Some((_, value)) => cases.entry(value).or_insert_with(|| others.clone()).push(node),
                None => cases.values_mut().chain([&mut others]).for_each(|open| open.push(node)),
            }
        }
        let subject = match commonest[0] {
            Subject::Register(register) => Code::Local(register),
            Subject::Cell(cell) => Code::Cell(cell),
        };
        Some(Switch { subject, cases, others })
    }

    /// The alternatives that may be open. It is None if the subject has no plain value yet.
    pub fn candidates<'p>(
        &'p self,
        evaluator: &mut Evaluator<'p>,
        base: u32,
    ) -> Evaluated<Option<&'p Vec<NodeId>>> {
        let value = evaluator.eval(&self.subject, base)?.as_small();
        Ok(value.map(|value| self.cases.get(&value).unwrap_or(&self.others)))
    }
}

/// The value that an alternative asks of a variable before it evaluates anything else.
fn demand(alternative: &Node, compiler: &mut Compiler, frame: &mut Frame) -> Option<(Subject, i64)> {
    let (mut condition, chosen): (&Expr, &[_]) = match alternative {
        Node::If { condition, otherwise: Form::STOP, .. } => (condition, &[]),
        Node::Choose { condition, variables, .. } => (condition, variables),
        _ => return None,
    };
    while let ExprKind::Op(Op::And, operands) = &condition.kind {
        condition = operands.first()?;
    }
    if condition.free_variables().iter().any(|read| chosen.contains(read)) {
        return None;
    }
    let ExprKind::Op(Op::Eq, _) = condition.kind else { return None };
    let Code::Binary(Op::Eq, sides) = compiler.expr(frame, condition) else { return None };
    let ((subject, Code::Const(value), _) | (Code::Const(value), subject, _)) = &*sides else { return None };
    let subject = match *subject {
        Code::Local(register) => Subject::Register(register),
        Code::Cell(cell) => Subject::Cell(cell),
        _ => return None,
    };
    Some((subject, value.as_small()?))
}
