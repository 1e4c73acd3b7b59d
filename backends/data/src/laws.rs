//! What is known of terms without a value, where those may be stored. The laws are among mCRL2's own equations,
//! and hold whatever the terms stand for.

use std::cmp::Ordering;

use pahub_ir::{Op, Type};
use pahub_source::deeper;

use crate::code::Site;
use crate::{Evaluator, Heap, Tag, Value};

impl Heap {
    /// The order of two values, unless it rests on an undefined part.
    pub(crate) fn defined_order(&self, left: Value, right: Value) -> Option<Ordering> {
        if left == right || !(self.is_undefined(left) || self.is_undefined(right)) {
            return Some(self.compare(left, right));
        }
        let is_ordered = |value| matches!(self.tag(value), None | Some(Tag::Constructor(_) | Tag::Sequence));
        if !is_ordered(left) || !is_ordered(right) {
            return None;
        }
        match self.parts(left).iter().zip(self.parts(right)).find(|(left, right)| left != right) {
            Some((&own, &its)) if self.tag(left) == self.tag(right) => {
                deeper(|| self.defined_order(own, its))
            }
            _ => Some(self.compare(left, right)),
        }
    }
}

impl Evaluator<'_> {
    /// The result of an operation with an undefined operand, if a law gives one.
    pub(crate) fn by_law(&self, op: Op, operands: &[Value], site: &Site) -> Option<Value> {
        let types = &self.program.heads[site.head as usize].operands;
        let first = operands[0];
        let last = operands[operands.len() - 1];
        let is_empty = |list| {
            self.program.heap.node(list).is_some_and(|it| it.tag == Tag::Sequence && it.parts.is_empty())
        };
        let at_most = |low: usize| self.is_at_most(operands[low], operands[1 - low], &types[1 - low]);
        match op {
            Op::Le => at_most(0).map(Value::bool),
            Op::Ge => at_most(1).map(Value::bool),
            Op::Gt => at_most(0).map(|holds| Value::bool(!holds)),
            Op::Lt => at_most(1).map(|holds| Value::bool(!holds)),
            Op::Max => at_most(0).map(|holds| if holds { last } else { first }),
            Op::Min => at_most(0).map(|holds| if holds { first } else { last }),
            Op::Eq | Op::Ne => {
                let differ = |own, its| {
                    is_empty(own) && self.stuck_operands(its, "cons").is_some()
                        || own == Value::count(0)
                            && matches!(types[0], Type::Int(_))
                            && self.is_successor(its)
                };
                (differ(first, last) || differ(last, first)).then_some(Value::bool(op == Op::Ne))
            }
            Op::Add if least(&site.result).is_some() && operands.contains(&Value::count(0)) => {
                Some(if first == Value::count(0) { last } else { first })
            }
            Op::Concat if is_empty(first) => Some(last),
            Op::Concat if is_empty(last) => Some(first),
            Op::Head => self.stuck_operands(first, "cons").map(|parts| parts[0]),
            Op::Tail => self.stuck_operands(first, "cons").map(|parts| parts[1]),
            _ => None,
        }
    }

    /// `ty` is that of `high`.
    fn is_at_most(&self, low: Value, high: Value, ty: &Type) -> Option<bool> {
        if low == high || low.as_small().is_some_and(|low| Some(low) == least(ty)) {
            Some(true)
        } else if *ty == Type::Bool {
            (high == Value::TRUE).then_some(true)
        } else {
            (high == Value::count(0) && matches!(ty, Type::Int(_)) && self.is_successor(low)).then_some(false)
        }
    }

    /// Whether it is an undefined sum with a positive term, of numbers that are not negative.
    fn is_successor(&self, value: Value) -> bool {
        let Some(Tag::Stuck(head)) = self.program.heap.tag(value) else { return false };
        let are_natural = self.program.heads[head as usize].operands.iter().all(|ty| least(ty).is_some());
        let is_positive = |term: &Value| term.as_small() > Some(0);
        are_natural && self.stuck_operands(value, "add").is_some_and(|terms| terms.iter().any(is_positive))
    }

    /// The operands of a built-in operation on two, if it is one that has no result.
    fn stuck_operands(&self, value: Value, name: &str) -> Option<&[Value]> {
        let Some(Tag::Stuck(head)) = self.program.heap.tag(value) else { return None };
        let head = &self.program.heads[head as usize];
        (head.name == name && head.function.is_none()).then(|| self.program.heap.parts(value))
    }

    /// The arguments of a function, if the value is a call of it that has no result or lacks its last arguments.
    pub(crate) fn arguments_of(&self, value: Value, function: u32) -> Option<&[Value]> {
        let called = match self.program.heap.tag(value)? {
            Tag::Stuck(head) => self.program.heads[head as usize].function,
            Tag::Closure(routine) => self.program.routines[routine as usize].completes,
            _ => None,
        };
        (called?.0 == function).then(|| self.program.heap.parts(value))
    }
}

/// The least value of a type of numbers that are not negative, or of the Booleans.
fn least(ty: &Type) -> Option<i64> {
    match ty {
        Type::Bool => Some(0),
        Type::Int(int) => int.min.filter(|min| *min >= 0),
        _ => None,
    }
}
