//! An interval for each variable (Cousot and Cousot, "Static determination of dynamic properties of programs", 1976).
//! A bound that keeps growing jumps to the next constant with which its variable is compared, and then to infinity.

use std::collections::{BTreeSet, VecDeque};

use pahub_base::Budget;
use rustc_hash::FxHashMap;

use crate::setback::Done;
use crate::system::System;
use crate::term::{Context, Range, Term};

/// An interval grows so often by just what is needed, and then up to so often to a threshold.
const EXACT_TURNS: u32 = 3;
const MOST_TURNS: u32 = 16;

/// By variable: the numbers at which some comparison of it changes its truth.
fn thresholds(system: &System) -> FxHashMap<Term, BTreeSet<i128>> {
    let updates = system.summands.iter().flat_map(|summand| &summand.updates).map(|update| update.1);
    let guards = system.summands.iter().map(|summand| summand.guard);
    let mut found = FxHashMap::<Term, BTreeSet<i128>>::default();
    for part in
        system.terms.parts(guards.chain(updates).chain(system.hazards.iter().map(|hazard| hazard.condition)))
    {
        if let Some((form, Range { max: Some(max), .. })) = system.terms.as_bound(part)
            && let [variable] = system.terms.variables([form])[..]
        {
            // The form may be the variable's successor, wrapped.
            found.entry(variable).or_default().extend([max - 1, max, max + 1]);
        }
    }
    found
}

/// What a summand may give to each variable that it updates, by position.
fn outcomes(system: &mut System, summand: usize, context: &mut Context) -> Vec<(usize, Range)> {
    let mark = context.mark();
    let mut found = Vec::new();
    if context.assume(&system.terms, system.summands[summand].guard) {
        for index in 0..system.summands[summand].updates.len() {
            let (variable, value) = system.summands[summand].updates[index];
            let value = context.simplify(&mut system.terms, value);
            let range = context.tight_range(&mut system.terms, value).meet(system.terms.range(variable));
            found.extend(
                system.position(variable).filter(|_| !range.is_empty()).map(|position| (position, range)),
            );
        }
    }
    context.restore(mark);
    found
}

/// The bounds that are tighter than the types.
pub fn candidates(system: &mut System, budget: &Budget) -> Done<Vec<Term>> {
    let thresholds = thresholds(system);
    let mut readers = FxHashMap::<Term, Vec<usize>>::default();
    for (number, summand) in system.summands.iter().enumerate() {
        let read =
            system.terms.variables(summand.updates.iter().map(|update| update.1).chain([summand.guard]));
        read.into_iter().for_each(|variable| readers.entry(variable).or_default().push(number));
    }
    let first: Vec<Range> = system.initial().into_iter().map(Range::only).collect();
    let mut ranges = first.clone();
    let mut context = Context::default();
    system
        .variables
        .iter()
        .zip(&ranges)
        .for_each(|(variable, &range)| context.set_range(variable.term, range));
    let mut turns = vec![0; ranges.len()];
    let mut queue: VecDeque<usize> = (0..system.summands.len()).collect();
    let mut is_queued = vec![true; queue.len()];
    while let Some(summand) = queue.pop_front() {
        budget.check()?;
        is_queued[summand] = false;
        for (position, new) in outcomes(system, summand, &mut context) {
            let old = ranges[position];
            if old.covers(new) {
                continue;
            }
            let variable = system.variables[position].term;
            let mut wider = old.hull(new);
            turns[position] += 1;
            if turns[position] > EXACT_TURNS {
                let own = thresholds.get(&variable).filter(|_| turns[position] <= MOST_TURNS);
                if wider.min != old.min {
                    wider.min =
                        own.zip(wider.min).and_then(|(own, min)| own.range(..=min).next_back().copied());
                }
                if wider.max != old.max {
                    wider.max = own.zip(wider.max).and_then(|(own, max)| own.range(max..).next().copied());
                }
            }
            ranges[position] = wider.meet(system.terms.range(variable));
            context.set_range(variable, ranges[position]);
            let woken = readers.get(&variable).into_iter().flatten();
            queue.extend(woken.filter(|&&reader| !std::mem::replace(&mut is_queued[reader], true)));
        }
    }
    // One more round takes back what a jump has added without need.
    let mut narrowed = first;
    for summand in 0..system.summands.len() {
        budget.check()?;
        outcomes(system, summand, &mut context)
            .into_iter()
            .for_each(|(at, new)| narrowed[at] = narrowed[at].hull(new));
    }
    let variables: Vec<Term> = system.variables.iter().map(|variable| variable.term).collect();
    let bounds = variables.into_iter().zip(narrowed).flat_map(|(variable, Range { min, max })| {
        [Range { min, max: None }, Range { min: None, max }].map(|side| system.terms.within(variable, side))
    });
    Ok(bounds.collect())
}
