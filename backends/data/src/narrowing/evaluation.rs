//! The interpreter of code on terms. What it says of a result holds for all values of the variables.

use pahub_ir::{Op, Type};
use pahub_source::deeper;

use super::Narrower;
use super::range::Range;
use super::term::{Elements, Need, Term};
use crate::code::{Reads, Site};
use crate::collections::{combine, entries};
use crate::decision::{Case, Decision, View};
use crate::{Code, Evaluated, Evaluator, Tag, Value};

/// Recursion on what is not known may never end, and the real evaluation may never start it.
const MAX_DEPTH: u32 = 1_000;
const MAX_CONCRETE_WORK: i64 = 1 << 21;

#[derive(Clone, Default)]
pub(super) struct Slots(Vec<Term>);

impl Slots {
    pub fn get(&self, slot: u32) -> Term {
        self.0.get(slot as usize).cloned().unwrap_or(Term::UNKNOWN)
    }

    pub fn set(&mut self, slot: u32, term: Term) {
        self.0.resize(self.0.len().max(slot as usize + 1), Term::UNKNOWN);
        self.0[slot as usize] = term;
    }
}

/// The arm that matches, if one does; or what keeps that from being known.
type Choice = Result<Option<u32>, Need>;

impl<'p> Narrower<'_, 'p> {
    pub(super) fn eval(&mut self, code: &'p Code, slots: &mut Slots) -> Term {
        self.evaluator.spend(4);
        deeper(|| match code {
            Code::Const(value) => Term::Known(*value),
            Code::Local(slot) => slots.get(*slot),
            Code::Connective(decisive, operands, _) => {
                Term::connected(*decisive == Value::TRUE, operands.iter().map(|code| self.eval(code, slots)))
            }
            Code::Unary(op, parts) => self.operate(*op, [&parts.0], &parts.1, slots),
            Code::Bounded(op, parts) => self.operate(*op, [&parts.0], &parts.3, slots),
            Code::Binary(op, parts) => self.operate(*op, [&parts.0, &parts.1], &parts.2, slots),
            Code::Ternary(parts) => {
                self.operate(parts.1.op.expect("an operation's site"), &parts.0, &parts.1, slots)
            }
            Code::Make(tag, parts) => {
                let parts = self.all(parts, slots);
                Term::node(self.evaluator, *tag, parts)
            }
            Code::Call(routine, arguments) | Code::TailCall(routine, arguments) => {
                let arguments = self.all(arguments, slots);
                self.call(*routine, arguments)
            }
            Code::If(parts) => match self.eval(&parts.0[0], slots) {
                condition if let Some(truth) = condition.truth() => {
                    self.eval(&parts.0[2 - usize::from(truth)], slots)
                }
                condition => Term::open(condition.need()),
            },
            Code::Let(bindings, body) => {
                self.bind(bindings, slots);
                self.eval(body, slots)
            }
            Code::Match(matcher, bodies) => {
                self.bind(&matcher.subjects, slots);
                match self.decide(&matcher.decision, slots) {
                    Ok(arm) => self.eval(&bodies[arm.map_or(bodies.len() - 1, |arm| arm as usize)], slots),
                    Err(need) => Term::open(need),
                }
            }
            Code::Apply(parts, _) => {
                let parts = self.all(parts, slots);
                self.apply(&parts[0], &parts[1..])
            }
            Code::Undefined(arguments, site) => {
                let arguments = self.all(arguments, slots);
                match Term::all_known(&arguments) {
                    Some(values) => self.concretely(|evaluator| evaluator.undefined(site, &values)),
                    None => Term::open(Need::of(&arguments)),
                }
            }
            Code::Solvable(wanted, query) => self.if_known(code, &query.reads, slots).unwrap_or_else(|| {
                let is_solvable = self.is_solvable(query, slots);
                if *wanted { is_solvable } else { is_solvable.negated() }
            }),
            Code::Comprehension(comprehension) => self
                .if_known(code, &comprehension.reads, slots)
                .unwrap_or_else(|| self.eval(&comprehension.closure, slots)),
            Code::Cell(_) | Code::Shared(_) | Code::Fail(_) | Code::Catch(..) => Term::UNKNOWN,
        })
    }

    fn all(&mut self, codes: impl IntoIterator<Item = &'p Code>, slots: &mut Slots) -> Vec<Term> {
        codes.into_iter().map(|code| self.eval(code, slots)).collect()
    }

    fn bind(&mut self, bindings: &'p [(u32, Code)], slots: &mut Slots) {
        for (slot, code) in bindings {
            let term = self.eval(code, slots);
            slots.set(*slot, term);
        }
    }

    /// Leaves to the evaluator what needs no unknown. If that fails, the real evaluation will tell whether it matters.
    fn concretely(&mut self, evaluate: impl FnOnce(&mut Evaluator<'p>) -> Evaluated<Value>) -> Term {
        let top = self.evaluator.top;
        let depth = self.evaluator.depth;
        let withheld = (self.evaluator.fuel - MAX_CONCRETE_WORK).max(0);
        self.evaluator.fuel -= withheld;
        let result = evaluate(self.evaluator);
        self.evaluator.fuel += withheld;
        (self.evaluator.top, self.evaluator.depth) = (top, depth);
        result.map_or(Term::UNKNOWN, Term::Known)
    }

    fn if_known(&mut self, code: &'p Code, reads: &Reads, slots: &Slots) -> Option<Term> {
        let values: Vec<Value> =
            reads.slots.iter().map(|&slot| slots.get(slot).known()).collect::<Option<_>>()?;
        Some(self.concretely(|evaluator| {
            let base = evaluator.top;
            evaluator.extend_to(base + reads.frame_size);
            reads.slots.iter().zip(values).for_each(|(slot, value)| evaluator.set(base + slot, value));
            evaluator.eval(code, base)
        }))
    }

    pub(super) fn call(&mut self, routine: u32, arguments: Vec<Term>) -> Term {
        if let Some(values) = Term::all_known(&arguments) {
            return self.concretely(|evaluator| evaluator.call_with(routine, &values));
        }
        if self.calls_left == 0 || self.depth == MAX_DEPTH {
            return Term::open(Need::of(&arguments));
        }
        self.calls_left -= 1;
        self.depth += 1;
        let result =
            self.eval(&self.evaluator.program.routines[routine as usize].body, &mut Slots(arguments));
        self.depth -= 1;
        result
    }

    /// The result of a function, or the count of an element in a set or bag.
    pub(super) fn apply(&mut self, function: &Term, arguments: &[Term]) -> Term {
        let heap = &self.evaluator.program.heap;
        let Some((tag, parts)) = function.opened(heap) else { return Term::open(function.need()) };
        let look_up = |key: &Term, pairs: &[Term]| {
            pairs.chunks_exact(2).find_map(|pair| match key.equals(&pair[0], heap) {
                equal if let Some(is_equal) = equal.truth() => is_equal.then(|| pair[1].clone()),
                equal => Some(Term::open(equal.need())),
            })
        };
        let count = |count: i64| Term::number(Need::NONE, Range::only(count));
        match (tag, &parts[..]) {
            (Tag::Closure(routine), captured) => self.call(routine, [arguments, captured].concat()),
            (Tag::Table, pairs) => {
                let key = Term::node(self.evaluator, Tag::Sequence, arguments.to_vec());
                look_up(&key, pairs).unwrap_or(Term::UNKNOWN)
            }
            (Tag::Updated, [base, pairs @ ..]) => {
                look_up(&arguments[0], pairs).unwrap_or_else(|| self.apply(base, arguments))
            }
            (Tag::Set | Tag::Bag, _) if let Some(finite) = function.known() => {
                let pairs =
                    entries(heap, finite).flat_map(|(element, times)| [Term::Known(element), count(times)]);
                look_up(&arguments[0], &pairs.collect::<Vec<_>>()).unwrap_or(count(0))
            }
            (Tag::Everything, _) => count(1),
            (Tag::Combined(op), [left, right, is_bag]) => {
                let counts = [left, right].map(|side| deeper(|| self.apply(side, arguments)));
                match (op, counts.each_ref().map(|count| count.known().and_then(Value::as_small))) {
                    (_, [Some(left), Some(right)]) => {
                        count(combine(op, is_bag.truth() == Some(true), left, right))
                    }
                    (Op::Intersection | Op::Difference, [Some(0), _]) | (Op::Intersection, [_, Some(0)]) => {
                        count(0)
                    }
                    _ => Term::open(Need::of(&counts)),
                }
            }
            _ => Term::UNKNOWN,
        }
    }

    fn operate(
        &mut self,
        op: Op,
        operands: impl IntoIterator<Item = &'p Code>,
        site: &'p Site,
        slots: &mut Slots,
    ) -> Term {
        let operands = self.all(operands, slots);
        if let Some(values) = Term::all_known(&operands) {
            return self.concretely(|evaluator| evaluator.operate(op, &values, site));
        }
        let program = self.evaluator.program;
        let heap = &program.heap;
        let types = &program.heads[site.head as usize].operands;
        let first = &operands[0];
        let last = &operands[operands.len() - 1];
        let range = |at: usize| operands[at].range(heap).within(Range::of_type(&types[at]));
        let left = range(0);
        let right = range(operands.len() - 1);
        let are_numbers = matches!(types[0], Type::Int(_) | Type::Rational);
        let result = match (op, first.opened(heap)) {
            (Op::Not, _) => Some(first.negated()),
            (Op::Eq | Op::Ne, _) => {
                let equal = if left.is_apart(right) { Term::bool(false) } else { first.equals(last, heap) };
                Some(if op == Op::Eq { equal } else { equal.negated() })
            }
            (Op::Lt | Op::Le | Op::Gt | Op::Ge, _) if are_numbers => {
                let (low, high) = if matches!(op, Op::Lt | Op::Le) { (left, right) } else { (right, left) };
                let strictly = matches!(op, Op::Lt | Op::Gt);
                let holds = low.is_below(high, strictly);
                (holds || high.is_below(low, !strictly)).then(|| Term::bool(holds))
            }
            (Op::Is(index), Some((tag, _))) => Some(Term::bool(tag == Tag::Constructor(index))),
            (Op::Field(index, field), Some((tag, parts))) if tag == Tag::Constructor(index) => {
                parts.get(field as usize).cloned()
            }
            (Op::Component(index), Some((_, parts))) => parts.get(index as usize).cloned(),
            (Op::Member, _) if !matches!(types[1], Type::List(_)) => {
                let count = self.apply(last, &operands[..1]);
                let is_absent = count.equals(&Term::Known(Value::count(0)), heap);
                Some(if count.known().is_some_and(Value::is_stuck) {
                    Term::UNKNOWN
                } else {
                    is_absent.negated()
                })
            }
            (Op::Count, _) => Some(self.apply(first, &operands[1..])),
            (Op::Cons | Op::Member, _) => self.on_list(op, last.elements(heap), first),
            _ if matches!(types[0], Type::List(_)) => self.on_list(op, first.elements(heap), last),
            _ if are_numbers && matches!(site.result, Type::Int(_) | Type::Rational) => {
                Some(Term::number(Need::of(&operands), Range::after(op, left, right)))
                    .filter(|result| op != Op::Check || result.known().is_none())
            }
            _ => None,
        };
        result.unwrap_or_else(|| Term::open(Need::of(&operands)))
    }

    /// `other` is the operand that is not the list.
    fn on_list(&mut self, op: Op, mut list: Elements, other: &Term) -> Option<Term> {
        let heap = &self.evaluator.program.heap;
        let further = list.rest.map(Term::open);
        match op {
            Op::Head => return list.first.first().cloned().or(further),
            Op::Last => return further.or(list.first.pop()),
            Op::Index => {
                let Some(index) = other.known() else { return Some(Term::open(other.need())) };
                return list.first.get(usize::try_from(index.as_small()?).ok()?).cloned().or(further);
            }
            Op::Size => {
                let length = Range::only(list.first.len() as i64);
                let range = if further.is_some() { Range { high: None, ..length } } else { length };
                return Some(Term::number(list.rest.unwrap_or(Need::NONE), range));
            }
            Op::Member => {
                let equal = list.first.iter().map(|element| element.equals(other, heap));
                return Some(Term::connected(true, equal.chain(further)));
            }
            Op::Cons => list.first.insert(0, other.clone()),
            Op::Tail if !list.first.is_empty() => _ = list.first.remove(0),
            Op::Front if !list.first.is_empty() => _ = list.first.pop(),
            Op::Snoc | Op::Concat if further.is_some() => {}
            Op::Snoc => list.first.push(other.clone()),
            Op::Concat => {
                let later = other.elements(heap);
                list.first.extend(later.first);
                list.rest = later.rest;
            }
            _ => return None,
        }
        Some(Term::list(self.evaluator, list))
    }

    fn decide(&mut self, decision: &'p Decision, slots: &mut Slots) -> Choice {
        match decision {
            Decision::Arm { index, bindings, guard } => {
                bindings.iter().for_each(|(to, from)| slots.set(*to, slots.get(*from)));
                let applies = guard.as_ref().map_or(Term::bool(true), |guard| self.eval(guard, slots));
                Ok((applies.known().ok_or_else(|| applies.need())? == Value::TRUE).then_some(*index))
            }
            Decision::FirstOf(alternatives) => {
                alternatives.iter().find_map(|decision| self.decide(decision, slots).transpose()).transpose()
            }
            Decision::Switch { subject, view, cases } => {
                let Some((case, parts)) = self.enter(&slots.get(*subject), *view, cases)? else {
                    return Ok(None);
                };
                case.parts
                    .iter()
                    .for_each(|&(position, slot)| slots.set(slot, parts[position as usize].clone()));
                self.decide(&case.then, slots)
            }
        }
    }

    /// The case that a subject takes, with the subject's parts.
    fn enter(
        &mut self,
        subject: &Term,
        view: View,
        cases: &'p [Case],
    ) -> Result<Option<(&'p Case, Vec<Term>)>, Need> {
        let heap = &self.evaluator.program.heap;
        let (key, parts) = match (view, subject, subject.opened(heap)) {
            (_, Term::Known(value), _) if value.is_stuck() => return Ok(None),
            (View::Word, Term::Known(value), _) => (value.bits(), Vec::new()),
            (View::Word, ..) => {
                let differs =
                    |case: &Case| subject.equals(&Term::Known(Value(case.key)), heap).truth() == Some(false);
                return if cases.iter().all(differs) { Ok(None) } else { Err(subject.need()) };
            }
            (View::Constructor, _, Some((Tag::Constructor(index), parts))) => (index.into(), parts),
            (View::Tuple, _, Some((_, parts))) => (0, parts),
            (View::Emptiness, ..) => match subject.elements(heap) {
                Elements { first, rest: Some(need) } if first.is_empty() => return Err(need),
                Elements { first, .. } if first.is_empty() => (0, first),
                mut list => (1, vec![list.first.remove(0), Term::list(self.evaluator, list)]),
            },
            _ => return Err(subject.need()),
        };
        Ok(cases.iter().find(|case| case.key == key).map(|case| (case, parts)))
    }
}
