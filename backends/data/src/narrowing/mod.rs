//! Finds values that no bound or equation gives, by narrowing: see Antoy, Echahed and Hanus, "A needed narrowing
//! strategy" (2000), and Runciman, Naylor and Lindblad, "SmallCheck and Lazy SmallCheck" (2008).
//!
//! The conditions are evaluated on terms with variables. If they are false whatever the variables are, all those
//! values are ruled out at once. Otherwise a variable on which they depend is split into cases: its constructors,
//! or the halves of its range. What is left are candidates, which the solver then tests as it does any others.

mod evaluation;
mod range;
mod term;
mod variables;

use std::sync::Arc;

use pahub_ir::Type;
use pahub_source::deeper;

use crate::clause::{Hint, Shape};
use crate::code::Query;
use crate::{Clause, Effort, Evaluator, Goal, Operand, Problem, Unknown, Value};
use evaluation::Slots;
use term::{Need, Term};
use variables::Variable;

/// The calls that one evaluation of the conditions may open.
const MAX_CALLS: u32 = 1 << 14;

#[derive(Clone, Copy)]
struct Budget {
    cases: u32,
    /// Of the refinements that lead to a variable.
    depth: u32,
    /// Whether the cases that are found are of use without the others.
    allows_gaps: bool,
}

impl Budget {
    const ALL: Budget = Budget { cases: 1 << 21, depth: 256, allows_gaps: false };
    /// For a condition by itself, whose solutions are remembered.
    const ALONE: Budget = Budget { cases: 1 << 14, ..Budget::ALL };
    /// For a quantifier whose body reads variables of an outer search, which is refined if this is not enough.
    const INNER: Budget = Budget { cases: 1 << 8, depth: 64, allows_gaps: true };

    fn sample(width: u32) -> Budget {
        Budget {
            cases: width.saturating_mul(64).min(1 << 16),
            depth: 2 * width.ilog2() + 2,
            allows_gaps: true,
        }
    }
}

/// What is to become of a case.
enum Verdict {
    Settled,
    Split(Need),
    /// It settles the whole question.
    Stop,
}

/// How a search ends, from the least to the most decisive.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum End {
    Exhausted,
    /// Some case could not be settled.
    Gap,
    Stopped,
}

type Judge<'j, 'm, 'p> = &'j mut dyn FnMut(&mut Narrower<'m, 'p>) -> Verdict;

struct Narrower<'m, 'p> {
    evaluator: &'m mut Evaluator<'p>,
    variables: Vec<Variable<'p>>,
    /// That of the innermost search. The outermost has 0.
    level: i32,
    calls_left: u32,
    depth: u32,
}

/// By the address of a clause and the types of its holes: its solutions, if narrowing finds them all.
pub(crate) type Remembered = rustc_hash::FxHashMap<(usize, Vec<Type>), Option<Arc<[Value]>>>;

/// Values for some holes: one for each of their addresses, row after row.
pub(crate) struct Rows {
    pub addresses: Vec<u32>,
    pub values: Arc<[Value]>,
}

impl<'p> Evaluator<'p> {
    /// Candidates for holes, among which is every solution as far as it is wanted. A sample may miss some.
    pub(crate) fn narrow(
        &mut self,
        problem: Problem<'_, 'p>,
        goals: &[Goal<'p>],
        holes: &[(u32, &'p Type)],
    ) -> Option<Rows> {
        let budget =
            if let Effort::Sample(width) = problem.effort { Budget::sample(width) } else { Budget::ALL };
        let alone = goals.iter().filter_map(|goal| self.narrow_alone(*goal, holes));
        alone
            .min_by_key(|rows| rows.values.len())
            .or_else(|| Narrower::new(self).rows(goals, holes, problem.wanted, budget))
    }

    /// A condition that reads nothing but holes has the same solutions in every state.
    fn narrow_alone(&mut self, goal: Goal<'p>, holes: &[(u32, &'p Type)]) -> Option<Rows> {
        let Goal::Holds(clause, _) = goal else { return None };
        let read = goal.reads().map(|address| holes.iter().find(|hole| hole.0 == address).copied());
        let holes: Vec<(u32, &Type)> = read.collect::<Option<_>>()?;
        let addresses: Vec<u32> = holes.iter().map(|hole| hole.0).collect();
        let key = (std::ptr::from_ref(clause).addr(), holes.iter().map(|hole| hole.1.clone()).collect());
        if !self.narrowed.contains_key(&key) {
            // Whether it is remembered yet differs from thread to thread, and must not change a result.
            let fuel = std::mem::replace(&mut self.fuel, crate::evaluator::FUEL);
            let rows = Narrower::new(self).rows(&[goal], &holes, &addresses, Budget::ALONE);
            self.narrowed.insert(key.clone(), rows.map(|rows| rows.values));
            self.fuel = fuel;
        }
        Some(Rows { values: self.narrowed[&key].clone().filter(|_| !addresses.is_empty())?, addresses })
    }

    /// Whether two functions, sets or bags agree on all arguments of these types, if that can be decided.
    pub(crate) fn agree_everywhere(&mut self, sides: [Value; 2], types: &'p [Type]) -> Option<bool> {
        let heap = &self.program.heap;
        let mut narrower = Narrower::new(self);
        let roots: Vec<u32> = types.iter().map(|ty| narrower.variable(ty, 0, 0)).collect();
        let mut judge = |this: &mut Narrower<'_, 'p>| {
            let arguments: Vec<Term> = roots.iter().map(|&root| this.term(root)).collect();
            let [left, right] = sides.map(|side| this.apply(&Term::Known(side), &arguments));
            let equal = left.equals(&right, heap);
            match equal.truth() {
                Some(true) => Verdict::Settled,
                Some(false) => Verdict::Stop,
                None => Verdict::Split(or_any(equal.need(), &arguments)),
            }
        };
        match narrower.search(&mut Budget::sample(1 << 20), &mut judge) {
            End::Gap => None,
            end => Some(end == End::Exhausted),
        }
    }
}

/// The one-point rule: the position of a clause that equates an unknown with what reads none, and that operand.
fn definition<'p>(unknown: &Unknown, query: &Query, clauses: &[&'p Clause]) -> Option<(usize, &'p Operand)> {
    let is_ready = |value: &Operand| query.unknowns.iter().all(|other| !value.reads.contains(&other.slot));
    let equations = clauses.iter().enumerate().filter(|(_, clause)| clause.is_equation);
    equations.flat_map(|(position, clause)| clause.hints.iter().map(move |hint| (position, hint))).find_map(
        |found| match found {
            (position, Hint::Equal(Shape::Slot(slot, _), value))
                if *slot == unknown.slot && is_ready(value) =>
            {
                Some((position, value))
            }
            _ => None,
        },
    )
}

/// Where the evaluation names no variable, any of those that it read may help.
fn or_any(need: Need, read: &[Term]) -> Need {
    if need == Need::NONE { Need::of(read) } else { need }
}

impl<'m, 'p> Narrower<'m, 'p> {
    fn new(evaluator: &'m mut Evaluator<'p>) -> Self {
        Narrower { evaluator, variables: Vec::new(), level: 0, calls_left: MAX_CALLS, depth: 0 }
    }

    /// Depth first. If all cases are needed, the infinite ones go first, so that a hopeless search ends early.
    fn search(&mut self, budget: &mut Budget, judge: Judge<'_, 'm, 'p>) -> End {
        if budget.cases == 0 || !self.evaluator.spend(16) {
            return End::Gap;
        }
        budget.cases -= 1;
        if self.level == 0 {
            self.calls_left = MAX_CALLS;
        }
        let need = match judge(self) {
            Verdict::Settled => return End::Exhausted,
            Verdict::Stop => return End::Stopped,
            Verdict::Split(need) if need.level != self.level || need.depth > budget.depth => return End::Gap,
            Verdict::Split(need) => need,
        };
        let Some(mut cases) = self.cases(need.variable) else { return End::Gap };
        if !budget.allows_gaps {
            cases.reverse();
        }
        let mut end = End::Exhausted;
        for case in cases {
            let undo = self.refine(need.variable, case);
            end = end.max(deeper(|| self.search(budget, judge)));
            self.take_back(need.variable, undo);
            if end == End::Stopped || end == End::Gap && !budget.allows_gaps {
                break;
            }
        }
        end
    }

    fn rows(
        &mut self,
        goals: &[Goal<'p>],
        holes: &[(u32, &'p Type)],
        wanted: &[u32],
        mut budget: Budget,
    ) -> Option<Rows> {
        let roots: Vec<u32> = holes.iter().map(|(_, ty)| self.variable(ty, 0, 0)).collect();
        let addresses: Vec<u32> = holes.iter().map(|hole| hole.0).collect();
        let mut values = Vec::new();
        let mut judge = |this: &mut Self| {
            let mut filled: Vec<(u32, Term)> =
                addresses.iter().zip(&roots).map(|(&at, &root)| (at, this.term(root))).collect();
            let mut needs = Vec::new();
            let mut is_certain = true;
            for goal in goals {
                let (truth, read) = this.attempt(*goal, &mut filled);
                match truth.known() {
                    Some(Value::FALSE) => return Verdict::Settled,
                    Some(Value::TRUE) => continue,
                    Some(_) => {}
                    None => needs.push(or_any(truth.need(), &read)),
                }
                is_certain = false;
            }
            let is_open = |(address, term): &&(u32, Term)| wanted.contains(address) && term.known().is_none();
            let everything: Vec<Term> = filled.iter().map(|(_, term)| term.clone()).collect();
            needs.extend(filled.iter().filter(is_open).map(|(_, term)| or_any(term.need(), &everything)));
            match needs.into_iter().min().unwrap_or(Need::NONE) {
                Need::NONE => {
                    match roots.iter().map(|&root| this.example(root)).collect::<Option<Vec<_>>>() {
                        Some(row) => values.extend(row),
                        None => return Verdict::Split(Need::NONE),
                    }
                }
                need => return Verdict::Split(need),
            }
            if is_certain && wanted.is_empty() { Verdict::Stop } else { Verdict::Settled }
        };
        let end = self.search(&mut budget, &mut judge);
        (end != End::Gap || budget.allows_gaps).then(|| Rows { addresses, values: values.into() })
    }

    /// Whether a goal holds, and the terms that it read. `filled` has those of the holes, and gains what it defines.
    fn attempt(&mut self, goal: Goal<'p>, filled: &mut Vec<(u32, Term)>) -> (Term, Vec<Term>) {
        let at = |evaluator: &Evaluator, address: u32| match evaluator.get(address) {
            Value::HOLE => filled.iter().find(|(own, _)| *own == address).map(|(_, term)| term.clone()),
            value => Some(Term::Known(value)),
        };
        let read: Vec<Term> =
            goal.reads().map(|address| at(self.evaluator, address).unwrap_or(Term::UNKNOWN)).collect();
        let (operand, target) = match goal {
            Goal::Holds(clause, _) => (&clause.test, None),
            Goal::Defines(operand, _, address) => (operand, Some((address, at(self.evaluator, address)))),
            Goal::Selects { .. } => return (Term::UNKNOWN, read),
        };
        let mut slots = Slots::default();
        operand.reads.iter().zip(&read).for_each(|(&slot, term)| slots.set(slot, term.clone()));
        let result = self.eval(&operand.code, &mut slots);
        let truth = match (target, operand.equality) {
            (None, _) => result,
            (Some((_, Some(due))), Some(equality)) => self.call(equality, vec![result, due]),
            (Some((_, Some(due))), None) => result.equals(&due, &self.evaluator.program.heap),
            (Some((address, None)), _) => {
                filled.push((address, result));
                Term::bool(true)
            }
        };
        (truth, read)
    }

    /// A quantifier whose body reads variables of an outer search.
    fn is_solvable(&mut self, query: &'p Query, slots: &mut Slots) -> Term {
        let outer: Vec<Term> = query.reads.slots.iter().map(|&slot| slots.get(slot)).collect();
        let variables = self.variables.len();
        self.level -= 1;
        let mut clauses: Vec<&Clause> = query.clauses.iter().collect();
        let mut unknowns: Vec<&Unknown> = query.unknowns.iter().collect();
        let mut fits = Term::bool(true);
        unknowns.retain(|unknown| {
            let Some((position, value)) = definition(unknown, query, &clauses) else { return true };
            clauses.remove(position);
            let value = self.eval(&value.code, slots);
            fits = Term::connected(
                false,
                [fits.clone(), value.lies_in(&unknown.ty, &self.evaluator.program.heap)],
            );
            slots.set(unknown.slot, value);
            false
        });
        let roots: Vec<u32> =
            unknowns.iter().map(|unknown| self.variable(&unknown.ty, self.level, 0)).collect();
        let mut judge = |this: &mut Self| {
            let inner: Vec<Term> = roots.iter().map(|&root| this.term(root)).collect();
            unknowns.iter().zip(&inner).for_each(|(unknown, term)| slots.set(unknown.slot, term.clone()));
            let tests = clauses.iter().map(|clause| this.eval(&clause.test.code, slots));
            let truth = Term::connected(false, [fits.clone()].into_iter().chain(tests));
            match truth.truth() {
                Some(false) => Verdict::Settled,
                Some(true) if roots.iter().all(|&root| this.example(root).is_some()) => Verdict::Stop,
                _ => Verdict::Split(or_any(truth.need(), &inner)),
            }
        };
        let end = self.search(&mut { Budget::INNER }, &mut judge);
        self.level += 1;
        self.variables.truncate(variables);
        if end == End::Gap { Term::open(Need::of(&outer)) } else { Term::bool(end == End::Stopped) }
    }
}
