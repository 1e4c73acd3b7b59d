//! Finds the values of unknowns that satisfy some goals: sums, inputs, bindings and quantifiers all come here.
//!
//! An unknown is a hole on the evaluator's stack. Each goal is tested as soon as its holes are filled, and a hole
//! is filled from the narrowest source at hand: an equation, a collection, bounds, its type, and last narrowing.

use std::sync::Arc;

use pahub_ir::{Type, Undefined};
use pahub_source::deeper;

use crate::clause::{Hint, Shape};
use crate::code::Query;
use crate::collections::entries;
use crate::domain::{MAX_DOMAIN, cardinality, enumerated_range};
use crate::narrowing::Rows;
use crate::numbers::is_within;
use crate::{Cause, Clause, Evaluated, Evaluator, Fault, Matcher, Name, Operand, Tag, Unknown, Value};

/// The numbers of the anonymous names that the environment makes up start here.
const FIRST_OUTSIDE_NAME: u32 = 0xFFFF_0000;

const FEW_WITNESSES: u32 = 8;
const MAX_WITNESSES: u64 = 1 << 20;

/// Each goal has the base of the frame of its code.
#[derive(Clone, Copy, Debug)]
pub enum Goal<'p> {
    Holds(&'p Clause, u32),
    /// The slot at the address holds the operand's value, or is a hole that gets it.
    Defines(&'p Operand, u32, u32),
    /// This is the first arm that matches.
    Selects {
        matcher: &'p Matcher,
        reads: &'p [u32],
        arm: u32,
        base: u32,
    },
}

impl Goal<'_> {
    /// The addresses that it reads.
    pub fn reads(&self) -> impl Iterator<Item = u32> {
        let (reads, base): (&[u32], u32) = match *self {
            Goal::Holds(clause, base) => (&clause.test.reads, base),
            Goal::Defines(operand, base, _) => (&operand.reads, base),
            Goal::Selects { reads, base, .. } => (reads, base),
        };
        reads.iter().map(move |slot| base + slot)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effort {
    /// Use equations and collections, but enumerate no range and no type.
    Narrow,
    /// Also enumerate ranges and types, but do no narrowing, which is slow where it fails.
    Enumerate,
    Full,
    /// Try so many values of an integer that has no bounds. Finding no solution then proves nothing.
    Sample(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Continue,
    Done,
}

#[derive(Clone, Copy)]
pub struct Problem<'a, 'p> {
    /// Each with the base of its frame.
    pub unknowns: &'a [(&'p Unknown, u32)],
    /// The addresses that a solution fills even if no goal reads them.
    pub wanted: &'a [u32],
    pub effort: Effort,
}

type Found<'f, 'p> = &'f mut dyn FnMut(&mut Evaluator<'p>) -> Evaluated<Flow>;

/// Candidates for some holes.
enum Source<'p> {
    Matching(&'p Shape, u32, Value),
    Elements(&'p Shape, u32, Value),
    Range(u32, i64, i64),
    Listed(u32, Arc<[Value]>),
    Narrowed(Rows),
    /// The goal at this position is replaced by each branch in turn.
    Branches(usize, &'p [Vec<Clause>], u32),
}

struct Search<'a, 'f, 'p> {
    problem: Problem<'a, 'p>,
    found: Found<'f, 'p>,
    /// The goals of each level of the search, one level after another.
    goals: Vec<Goal<'p>>,
    /// The holes that were filled, to be opened again on the way back.
    trail: Vec<u32>,
    /// The first condition that was neither true nor false. A later solution may settle the question without it.
    undecided: Option<Box<Fault>>,
}

impl<'p> Evaluator<'p> {
    /// Calls `found` with each solution on the stack, some perhaps twice. The holes are open again afterwards.
    pub fn solve(
        &mut self,
        problem: Problem<'_, 'p>,
        goals: Vec<Goal<'p>>,
        found: Found<'_, 'p>,
    ) -> Evaluated<Flow> {
        let mut search = Search { problem, found, goals, trail: Vec::new(), undecided: None };
        let flow = search.level(self, 0);
        search.undo(self, 0);
        match (flow?, search.undecided) {
            (Flow::Continue, Some(fault)) => Err(fault),
            (flow, _) => Ok(flow),
        }
    }

    pub(crate) fn solve_query(
        &mut self,
        query: &'p Query,
        base: u32,
        wanted: &[u32],
        effort: Effort,
        found: Found<'_, 'p>,
    ) -> Evaluated<Flow> {
        let unknowns: Vec<_> = query.unknowns.iter().map(|unknown| (unknown, base)).collect();
        query.unknowns.iter().for_each(|unknown| self.set(base + unknown.slot, Value::HOLE));
        let goals = query.clauses.iter().map(|clause| Goal::Holds(clause, base)).collect();
        self.solve(Problem { unknowns: &unknowns, wanted, effort }, goals, found)
    }

    pub(crate) fn is_solvable(&mut self, query: &'p Query, base: u32) -> Evaluated<bool> {
        let mut attempt = |effort| {
            self.attempt(|this| this.solve_query(query, base, &[], effort, &mut |_| Ok(Flow::Done)))
                .map(|flow| flow == Flow::Done)
        };
        match attempt(Effort::Enumerate) {
            Err(fault) if fault.cause == Cause::Unbounded => {}
            decided => return decided,
        }
        // A small witness is found sooner than narrowing gives up.
        if query.unknowns.len() <= 2 && attempt(Effort::Sample(FEW_WITNESSES)) == Ok(true) {
            return Ok(true);
        }
        let unbounded = match attempt(Effort::Full) {
            Err(fault) if fault.cause == Cause::Unbounded => fault,
            decided => return decided,
        };
        // One witness settles it, even among infinitely many values.
        let affordable =
            |width: &u32| u64::from(*width).saturating_pow(query.unknowns.len() as u32) <= MAX_WITNESSES;
        match (1..20)
            .map(|power| 1 << power)
            .take_while(affordable)
            .any(|width| attempt(Effort::Sample(width)) == Ok(true))
        {
            true => Ok(true),
            // No partner can fix a quantified variable.
            false => Err(Box::new(Fault { cause: Cause::Error, ..*unbounded })),
        }
    }

    #[inline]
    pub fn has_hole(&self, slots: &[u32], base: u32) -> bool {
        slots.iter().any(|slot| self.get(base + slot) == Value::HOLE)
    }

    /// Evaluates code whose failure the caller survives.
    fn attempt<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> Evaluated<T>) -> Evaluated<T> {
        let top = self.top;
        let depth = self.depth;
        evaluate(self).inspect_err(|_| (self.top, self.depth) = (top, depth))
    }

    /// The value of a hint's operand, if it has one already.
    fn given(&mut self, operand: &'p Operand, base: u32) -> Option<Value> {
        if self.has_hole(&operand.reads, base) {
            return None;
        }
        self.attempt(|evaluator| evaluator.eval(&operand.code, base)).ok().filter(|value| !value.is_stuck())
    }
}

impl<'p> Search<'_, '_, 'p> {
    fn fill(&mut self, evaluator: &mut Evaluator, address: u32, value: Value) {
        evaluator.set(address, value);
        self.trail.push(address);
    }

    fn undo(&mut self, evaluator: &mut Evaluator, length: usize) {
        self.trail.drain(length..).for_each(|address| evaluator.set(address, Value::HOLE));
    }

    /// Solves the goals from `first` on. It pushes those that must wait, and leaves its caller to pop them.
    fn level(&mut self, evaluator: &mut Evaluator<'p>, first: usize) -> Evaluated<Flow> {
        let waiting = self.goals.len();
        let mut postponed = None;
        for index in first..waiting {
            let goal = self.goals[index];
            if goal.reads().any(|address| evaluator.get(address) == Value::HOLE) {
                self.goals.push(goal);
                continue;
            }
            match evaluator.attempt(|evaluator| self.test(evaluator, goal)) {
                Ok(true) => {}
                Ok(false) => return Ok(Flow::Continue),
                // The failure counts only if no other goal rules these values out.
                Err(fault) => {
                    postponed.get_or_insert(fault);
                    self.goals.push(goal);
                }
            }
        }
        match self.source(evaluator, waiting) {
            Err(unbounded) => Err(postponed
                .filter(|_| matches!(self.problem.effort, Effort::Enumerate | Effort::Full))
                .unwrap_or(unbounded)),
            Ok(None) => match postponed {
                None => (self.found)(evaluator),
                Some(fault) if matches!(fault.cause, Cause::Undecided(_)) => {
                    self.undecided.get_or_insert(fault);
                    Ok(Flow::Continue)
                }
                Some(fault) => Err(fault),
            },
            Ok(Some(source)) => deeper(|| self.try_each(evaluator, source, waiting)),
        }
    }

    fn test(&mut self, evaluator: &mut Evaluator<'p>, goal: Goal<'p>) -> Evaluated<bool> {
        match goal {
            Goal::Holds(clause, base) => {
                let value = evaluator.eval(&clause.test.code, base)?;
                evaluator.truth(value, clause.pos)
            }
            Goal::Defines(operand, base, address) => {
                let value = evaluator.eval(&operand.code, base)?;
                if evaluator.get(address) == Value::HOLE {
                    self.fill(evaluator, address, value);
                }
                evaluator.meet(operand.equality, value, evaluator.get(address))
            }
            Goal::Selects { matcher, arm, base, .. } => {
                // The variables of the patterns may have been fixed by a partner, and must then agree.
                let before: Vec<Value> =
                    matcher.variables.iter().map(|slot| evaluator.get(base + slot)).collect();
                let selected = evaluator.select(matcher, base);
                let mut agree = true;
                for (slot, old) in matcher.variables.iter().zip(before) {
                    if old == Value::HOLE {
                        self.trail.push(base + slot);
                    } else {
                        agree &=
                            !matcher.arm_variables(arm).contains(slot) || evaluator.get(base + slot) == old;
                        evaluator.set(base + slot, old);
                    }
                }
                Ok(selected? == arm && agree)
            }
        }
    }

    fn try_each(
        &mut self,
        evaluator: &mut Evaluator<'p>,
        source: Source<'p>,
        first: usize,
    ) -> Evaluated<Flow> {
        let heap = &evaluator.program.heap;
        let goals = self.goals.len();
        let trail = self.trail.len();
        let count = match &source {
            Source::Matching(..) => 1,
            Source::Elements(_, _, collection) => entries(heap, *collection).count(),
            Source::Range(_, min, max) => (max - min + 1).max(0) as usize,
            Source::Listed(_, values) => values.len(),
            Source::Narrowed(rows) => rows.values.len() / rows.addresses.len(),
            Source::Branches(_, branches, _) => branches.len(),
        };
        for index in 0..count {
            let mut fits = true;
            let mut first = first;
            match &source {
                Source::Matching(shape, base, value) => fits = self.invert(evaluator, shape, *base, *value),
                Source::Elements(shape, base, collection) => {
                    let parts = heap.parts(*collection);
                    fits = self.invert(evaluator, shape, *base, parts[index * (parts.len() / count)]);
                }
                Source::Range(address, min, _) => {
                    let value = min + index as i64;
                    self.fill(
                        evaluator,
                        *address,
                        Value::small(value).unwrap_or_else(|| heap.make_integer(&value.into())),
                    );
                }
                Source::Listed(address, values) => self.fill(evaluator, *address, values[index]),
                Source::Narrowed(Rows { addresses, values }) => {
                    let row = addresses.iter().zip(&values[index * addresses.len()..]);
                    row.for_each(|(&address, &value)| self.fill(evaluator, address, value));
                }
                Source::Branches(position, branches, base) => {
                    self.goals.extend_from_within(first..*position);
                    self.goals.extend(branches[index].iter().map(|clause| Goal::Holds(clause, *base)));
                    self.goals.extend_from_within(position + 1..goals);
                    first = goals;
                }
            }
            if !evaluator.spend(1 + self.problem.unknowns.len() / 4) {
                let pos = self.problem.unknowns.first().map(|(unknown, _)| unknown.pos).unwrap_or_default();
                return Err(Fault::error("there are too many values to try in one step", pos));
            }
            if fits && self.level(evaluator, first)? == Flow::Done {
                return Ok(Flow::Done);
            }
            self.goals.truncate(goals);
            self.undo(evaluator, trail);
        }
        Ok(Flow::Continue)
    }

    /// Fills the holes of a shape from a value. False if no values of them would give it.
    fn invert(&mut self, evaluator: &mut Evaluator<'p>, shape: &Shape, base: u32, value: Value) -> bool {
        let heap = &evaluator.program.heap;
        let mut all = |shapes: &[Shape], parts: &[Value], evaluator: &mut Evaluator<'p>| {
            shapes.len() == parts.len()
                && shapes.iter().zip(parts).all(|(shape, &part)| self.invert(evaluator, shape, base, part))
        };
        match (shape, heap.tag(value), heap.parts(value)) {
            (Shape::Opaque, ..) => true,
            (Shape::Constructor(index, shapes), Some(Tag::Constructor(found)), parts) => {
                *index == found && all(shapes, parts, evaluator)
            }
            (Shape::Sequence(shapes), Some(Tag::Sequence), parts) => all(shapes, parts, evaluator),
            (Shape::Cons(shapes), Some(Tag::Sequence), [head, tail @ ..]) => {
                let tail = evaluator.make(Tag::Sequence, tail);
                all(&shapes[..], &[*head, tail], evaluator)
            }
            (Shape::Offset(inner, offset), None | Some(Tag::Big(_)), _) => {
                self.invert(evaluator, inner, base, heap.make_integer(&(heap.integer(value) - offset)))
            }
            (Shape::Slot(slot, _), ..) if evaluator.get(base + slot) != Value::HOLE => {
                evaluator.get(base + slot) == value
            }
            (Shape::Slot(slot, bounds), tag, _) => {
                self.fill(evaluator, base + slot, value);
                bounds.as_ref().is_none_or(|bounds| match tag {
                    None | Some(Tag::Big(_)) => is_within(&heap.integer(value), bounds),
                    _ => value.is_stuck(),
                })
            }
            _ => false,
        }
    }

    /// The narrowest source for a hole that the goals from `first` on still need; none if they need none.
    fn source(&mut self, evaluator: &mut Evaluator<'p>, first: usize) -> Evaluated<Option<Source<'p>>> {
        let heap = &evaluator.program.heap;
        let mut smallest: Option<(usize, Source)> = None;
        for &goal in &self.goals[first..] {
            let is_open = |shape: &Shape, base, evaluator: &Evaluator| {
                shape.any_slot(&|slot| evaluator.get(base + slot) == Value::HOLE)
            };
            match goal {
                Goal::Defines(operand, base, address) => {
                    let is_exact = operand.equality.is_none();
                    if is_exact
                        && evaluator.get(address) != Value::HOLE
                        && is_open(&operand.shape, base, evaluator)
                    {
                        return Ok(Some(Source::Matching(&operand.shape, base, evaluator.get(address))));
                    }
                }
                Goal::Selects { .. } => {}
                Goal::Holds(clause, base) => {
                    for hint in &clause.hints {
                        let (Hint::Equal(shape, operand) | Hint::Member(shape, operand)) = hint else {
                            continue;
                        };
                        let Some(value) =
                            is_open(shape, base, evaluator).then(|| evaluator.given(operand, base)).flatten()
                        else {
                            continue;
                        };
                        if let Hint::Equal(..) = hint {
                            return Ok(Some(Source::Matching(shape, base, value)));
                        }
                        let is_finite = matches!(heap.tag(value), Some(Tag::Sequence | Tag::Set | Tag::Bag));
                        if is_finite
                            && smallest.as_ref().is_none_or(|(size, _)| heap.parts(value).len() < *size)
                        {
                            smallest = Some((heap.parts(value).len(), Source::Elements(shape, base, value)));
                        }
                    }
                }
            }
        }
        smallest.map_or_else(|| self.enumeration(evaluator, first), |(_, source)| Ok(Some(source)))
    }

    fn enumeration(&mut self, evaluator: &mut Evaluator<'p>, first: usize) -> Evaluated<Option<Source<'p>>> {
        const FEW: u64 = 16;
        let goals = &self.goals[first..];
        let mut needed = self
            .problem
            .unknowns
            .iter()
            .copied()
            .filter(|&(unknown, base)| {
                let address = base + unknown.slot;
                evaluator.get(address) == Value::HOLE
                    && (self.problem.wanted.contains(&address)
                        || goals.iter().any(|goal| goal.reads().any(|read| read == address)))
            })
            .collect::<Vec<_>>();
        let Some(&(culprit, _)) = needed.first() else { return Ok(None) };
        if self.problem.effort == Effort::Narrow {
            return Err(Box::new(Fault {
                message: String::new(),
                pos: culprit.pos,
                cause: Cause::Unbounded,
            }));
        }
        let mut holes: Vec<(u32, &'p Type)> =
            needed.drain(..).map(|(unknown, base)| (base + unknown.slot, &unknown.ty)).collect();
        // A parameter that stands for an unknown may have the bounds that the unknown lacks.
        let unknowns = holes.len();
        for (base, hint) in hints(goals) {
            if let Hint::Bound { slot, ty, .. } = hint
                && evaluator.get(base + slot) == Value::HOLE
                && !holes.iter().any(|&(address, _)| address == base + slot)
            {
                holes.push((base + slot, ty));
            }
        }
        let mut narrowest = |holes: &[(u32, &Type)]| {
            let sources =
                holes.iter().filter_map(|&(address, ty)| self.candidates(evaluator, goals, address, ty));
            sources.min_by_key(|(size, _)| *size)
        };
        let best = narrowest(&holes[..unknowns]).or_else(|| narrowest(&holes[unknowns..]));
        let branches = goals.iter().enumerate().find_map(|(offset, goal)| {
            hints(std::slice::from_ref(goal)).find_map(|(base, hint)| match hint {
                Hint::OneOf(branches) => Some(Source::Branches(first + offset, branches, base)),
                _ => None,
            })
        });
        match (best, branches) {
            (Some((size, source)), branches) if size <= FEW * FEW || branches.is_none() => Ok(Some(source)),
            (_, Some(branches)) => Ok(Some(branches)),
            // Where an operation can fail, ruling values out unseen could hide a failure.
            _ if evaluator.program.model.undefined == Undefined::IsValue
                && self.problem.effort != Effort::Enumerate
                && let Some(rows) = evaluator.narrow(self.problem, goals, &holes[..unknowns]) =>
            {
                Ok(Some(Source::Narrowed(rows)))
            }
            _ => {
                let message = format!(
                    "the variable `{}` has too many values to try, and no partner, equation or bound fixes it",
                    culprit.name
                );
                Err(Box::new(Fault { message, pos: culprit.pos, cause: Cause::Unbounded }))
            }
        }
    }

    /// The values of a hole's type within the bounds that the goals give it, and how many they are.
    fn candidates(
        &self,
        evaluator: &mut Evaluator<'p>,
        goals: &[Goal<'p>],
        address: u32,
        ty: &Type,
    ) -> Option<(u64, Source<'p>)> {
        let (mut min, mut max) = match ty {
            Type::Int(int) => enumerated_range(int),
            _ => (Some(0), None),
        };
        for (base, hint) in hints(goals) {
            if let Hint::Bound { slot, upper, limit, .. } = hint
                && base + slot == address
                && let Some(limit) = evaluator.given(limit, base).and_then(Value::as_small)
            {
                match upper {
                    true => max = Some(max.map_or(limit, |max| max.min(limit))),
                    false => min = min.max(Some(limit)),
                }
            }
        }
        let values: Arc<[Value]> = match ty {
            Type::Int(_) => {
                if let Effort::Sample(width) = self.problem.effort {
                    let width = i64::from(width);
                    min = min.or(Some(max.map_or(-width / 2, |max| max.saturating_sub(width))));
                    max = max.or(min.map(|min| min.saturating_add(width)));
                }
                let size = max?.checked_sub(min?)?.saturating_add(1).max(0) as u64;
                return (size <= MAX_DOMAIN).then_some((size, Source::Range(address, min?, max?)));
            }
            Type::List(element) => {
                // Their words are counted first, since the short ones alone can fill the memory.
                let each = cardinality(&evaluator.program.model, element);
                (min?..=max?).try_fold(0u64, |words, length| {
                    let count = if length == 0 { 1 } else { each?.checked_pow(length.try_into().ok()?)? };
                    words
                        .checked_add(count.checked_mul(length as u64)?.max(1))
                        .filter(|&words| words <= 4 * MAX_DOMAIN)
                })?;
                let lengths = (min?..=max?)
                    .map(|length| evaluator.products(Tag::Sequence, (0..length).map(|_| &**element)));
                lengths.collect::<Option<Vec<_>>>()?.concat().into()
            }
            Type::Name => self.sendable_names(evaluator).into(),
            _ => evaluator.domain(ty)?,
        };
        Some((values.len() as u64, Source::Listed(address, values)))
    }

    /// The names that the environment knows, those that it has just made up, and one more.
    fn sendable_names(&self, evaluator: &Evaluator) -> Vec<Value> {
        let mut names = evaluator.known_names.clone();
        if let Some(family) = evaluator.program.model.outside {
            for number in FIRST_OUTSIDE_NAME.. {
                let name = Value::name(Name::Anonymous(family, number));
                names.push(name);
                if !self.trail.iter().any(|&address| evaluator.get(address) == name) {
                    break;
                }
            }
        }
        names
    }
}

fn hints<'a, 'p>(goals: &'a [Goal<'p>]) -> impl Iterator<Item = (u32, &'p Hint)> + 'a {
    let clauses = goals.iter().filter_map(|goal| match *goal {
        Goal::Holds(clause, base) => Some((base, clause)),
        _ => None,
    });
    clauses.flat_map(|(base, clause)| clause.hints.iter().map(move |hint| (base, hint)))
}
