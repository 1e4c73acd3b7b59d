//! How many processes of each kind can run, and which of them a `spawn` starts.
//!
//! The processes that one parent starts are numbered from 0. The text tells the number, or else the parent counts them.

use std::collections::{BTreeMap, BTreeSet};

use pahub_ir::{Expr, ExprKind, IBig, Model, Op, Type};
use rustc_hash::FxHashMap;

use super::program::Program;
use super::step::Step;
use crate::Refusal;
use crate::constants::{number, truth};
use crate::expressions::{Values, substitute};
use crate::simplify::simplified;
use crate::structured::refuse;
use crate::term::Jump;

const MOST_STARTED: usize = 64;

/// Stands for any number above the limit.
const MANY: usize = MOST_STARTED + 1;

/// The counters of a loop that starts processes are followed through so many combinations of values.
const MOST_CASES: usize = 4_000;

/// A waiting process: the one that processes with the first entry start as their so-manyth of the second.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot {
    pub parent: usize,
    pub entry: usize,
    pub ordinal: usize,
}

/// By the entries of a parent and of a child: the most children that one such parent starts.
type Most = BTreeMap<(usize, usize), usize>;

pub struct Instances {
    /// By entry.
    pub counts: BTreeMap<usize, usize>,
    pub most: Most,
}

/// The bounds that hold whatever the conditions. The first result has, by location, the most processes of each entry
/// that its process has started on the way there.
fn by_longest_paths(program: &Program) -> (Vec<BTreeMap<usize, usize>>, Most) {
    let mut started = vec![BTreeMap::<usize, usize>::new(); program.locations.len()];
    let mut most = Most::new();
    let mut pending = Vec::from_iter(0..program.locations.len());
    while let Some(number) = pending.pop() {
        let location = &program.locations[number];
        for step in &location.steps {
            let mut after = started[number].clone();
            step.spawns.iter().for_each(|spawn| *after.entry(spawn.node).or_default() += 1);
            for (entry, count) in after {
                let count = count.min(MANY);
                let known = most.entry((location.entry, entry)).or_default();
                *known = count.max(*known);
                let Some(next) = &step.next else { continue };
                let known = started[next.node].entry(entry).or_default();
                pending.extend((count > *known).then_some(next.node));
                *known = count.max(*known);
            }
        }
    }
    (started, most)
}

/// By entry: the processes that run from the start, and those that are started later.
fn totals(program: &Program, most: &Most) -> BTreeMap<usize, [usize; 2]> {
    let mut active = BTreeMap::<usize, [usize; 2]>::new();
    program.starts.iter().for_each(|start| active.entry(start.node).or_default()[0] += 1);
    let mut totals = active.clone();
    loop {
        let mut next = active.clone();
        for (&(parent, entry), count) in most {
            let parents: usize = totals.get(&parent).into_iter().flatten().sum();
            let started = &mut next.entry(entry).or_default()[1];
            *started = MANY.min(*started + count * parents);
        }
        if std::mem::replace(&mut totals, next) == totals {
            return totals;
        }
    }
}

/// The entries at which only one process ever starts.
pub fn singles(program: &Program) -> BTreeSet<usize> {
    let totals = totals(program, &by_longest_paths(program).1);
    totals
        .into_iter()
        .filter(|(_, [active, started])| active + started == 1)
        .map(|(entry, _)| entry)
        .collect()
}

/// The value of an expression, as far as the known values and the model's constants decide it.
fn evaluated(model: &mut Model, expr: &Expr, known: &Values) -> Expr {
    fn put_constants(model: &Model, expr: &mut Expr) {
        match &expr.kind {
            ExprKind::Call(constant, arguments) if arguments.is_empty() => {
                *expr = model[*constant].body.clone()
            }
            _ => expr.for_each_operand_mut(&mut |operand| put_constants(model, operand)),
        }
    }
    let mut value = substitute(model, expr, known);
    put_constants(model, &mut value);
    simplified(model, value)
}

/// The locations from which a process can go on to start one with an entry.
fn leading_to_spawn(program: &Program, entry: usize) -> BTreeSet<usize> {
    let mut found = BTreeSet::new();
    loop {
        let leads = |step: &Step| {
            step.spawns.iter().any(|spawn| spawn.node == entry)
                || step.next.as_ref().is_some_and(|next| found.contains(&next.node))
        };
        let locations = program.locations.iter().enumerate();
        let more: BTreeSet<usize> =
            locations.filter(|(_, it)| it.steps.iter().any(leads)).map(|it| it.0).collect();
        if more == found {
            return found;
        }
        found = more;
    }
}

/// The most children of a parent that starts them in a loop. Its numbers are followed as long as they are constants,
/// and a condition on anything else may come out either way.
fn by_counters(model: &mut Model, program: &Program, parent: usize, entry: usize) -> Option<usize> {
    let arrival = |model: &mut Model, jump: &Jump, known: &Values, count: usize| {
        let values =
            jump.arguments.iter().map(|argument| number(&evaluated(model, argument, known)).cloned());
        (jump.node, values.collect::<Vec<Option<IBig>>>(), count)
    };
    let relevant = leading_to_spawn(program, entry);
    let starts = program.starts.iter().chain(program.steps().flat_map(|step| &step.spawns));
    let starts = starts.filter(|start| start.node == parent);
    let mut pending = Vec::from_iter(starts.map(|start| arrival(model, start, &Values::default(), 0)));
    let mut seen = BTreeSet::new();
    let mut most = 0;
    while let Some(case) = pending.pop() {
        if !relevant.contains(&case.0) || !seen.insert(case.clone()) {
            continue;
        }
        let (location, values, count) = case;
        let location = &program.locations[location];
        let pairs = location.parameters.iter().zip(values);
        let known: Values =
            pairs.filter_map(|(&it, value)| Some((it, Expr::int(value?, model[it].ty.clone())))).collect();
        for step in &location.steps {
            if step.conditions.iter().any(|test| truth(&evaluated(model, test, &known)) == Some(false)) {
                continue;
            }
            let count = count + step.spawns.iter().filter(|spawn| spawn.node == entry).count();
            most = count.max(most);
            pending.extend(step.next.iter().map(|next| arrival(model, next, &known, count)));
        }
        if most > MOST_STARTED || seen.len() > MOST_CASES {
            return None;
        }
    }
    Some(most)
}

fn up_to(most: usize) -> Type {
    Type::int("", Some(0), Some(most as i64))
}

/// A sum that is known to lie in a type.
fn plus(value: &Expr, more: usize, ty: &Type) -> Expr {
    match number(value) {
        Some(known) => Expr::int(known + more, ty.clone()),
        None if more == 0 => Expr { ty: ty.clone(), ..value.clone() },
        None => Expr::op(Op::Add, [value.clone(), Expr::int(more, up_to(more))], ty.clone()),
    }
}

/// Gives a parent a counter of its children with one entry, and makes that their ticket.
fn count_children(model: &mut Model, program: &mut Program, (parent, entry): (usize, usize), most: usize) {
    let ty = up_to(most);
    let name = format!("started_{}", program.name(entry));
    for (location, counter) in program.add_parameter(model, parent, &name, &ty) {
        for step in &mut program.locations[location].steps {
            let mut count = 0;
            for (_, ticket) in step.spawns.iter().zip(&mut step.tickets).filter(|(it, _)| it.node == entry) {
                *ticket = plus(&counter, count, &ty);
                count += 1;
            }
            if let Some(passed) = step.next.as_mut().and_then(|next| next.arguments.last_mut()) {
                *passed = plus(&counter, count, &ty);
            }
        }
    }
    let spawns = program.locations.iter_mut().flat_map(|it| &mut it.steps).flat_map(|step| &mut step.spawns);
    for start in program.starts.iter_mut().chain(spawns).filter(|start| start.node == parent) {
        start.arguments.push(Expr::int(0, ty.clone()));
    }
}

impl Instances {
    /// Gives each spawn its ticket.
    pub fn of(model: &mut Model, program: &mut Program) -> Result<Instances, Refusal> {
        let unbounded = |program: &Program, entry: usize| {
            refuse(format!("its text gives no small bound on how often `{}` is started", program.name(entry)))
        };
        let (started, mut most) = by_longest_paths(program);
        for (location, started) in program.locations.iter_mut().zip(started) {
            for step in &mut location.steps {
                let mut started = started.clone();
                let ticket = |spawn: &Jump| {
                    let earlier = started.entry(spawn.node).or_default();
                    *earlier += 1;
                    Expr::int(*earlier - 1, up_to(*earlier))
                };
                step.tickets = step.spawns.iter().map(ticket).collect();
            }
        }
        for (&(parent, entry), count) in most.iter_mut().filter(|(_, count)| **count == MANY) {
            let Some(bound) = by_counters(model, program, parent, entry) else {
                return unbounded(program, entry);
            };
            // One process waits even for a spawn that never happens, so that the text has all the source's.
            *count = bound.max(1);
            count_children(model, program, (parent, entry), *count);
        }
        let totals = totals(program, &most);
        if let Some((&entry, _)) = totals.iter().find(|(_, [_, started])| *started == MANY) {
            return unbounded(program, entry);
        }
        let counts = totals.into_iter().map(|(entry, [active, started])| (entry, active + started)).collect();
        Ok(Instances { counts, most })
    }

    /// Gives the processes with one entry a last parameter with their number, from 0. The result has it by location.
    pub fn number(
        &self,
        model: &mut Model,
        program: &mut Program,
        entry: usize,
    ) -> Result<FxHashMap<usize, Expr>, Refusal> {
        let ty = up_to(self.counts[&entry] - 1);
        let parameters = program.add_parameter(model, entry, "instance", &ty);
        let mut first = 0;
        for start in program.starts.iter_mut().filter(|start| start.node == entry) {
            start.arguments.push(Expr::int(first, ty.clone()));
            first += 1;
        }
        for (&(parent, _), count) in self.most.iter().filter(|((_, child), _)| *child == entry) {
            if self.counts[&parent] > 1 {
                let name = program.name(entry);
                return refuse(format!(
                    "a step depends on where each `{name}` is, and several processes start those"
                ));
            }
            let locations = program.locations.iter_mut().filter(|location| location.entry == parent);
            for step in locations.flat_map(|location| &mut location.steps) {
                for (spawn, ticket) in
                    step.spawns.iter_mut().zip(&step.tickets).filter(|(it, _)| it.node == entry)
                {
                    spawn.arguments.push(plus(ticket, first, &ty));
                }
            }
            first += count;
        }
        Ok(parameters)
    }
}

/// The waiting process that each spawn of a step starts. Where the ticket is computed, the ordinal only tells the spawns apart.
pub fn slots(parent: usize, step: &Step) -> Vec<Slot> {
    let slot = |(position, (spawn, ticket)): (usize, (&Jump, &Expr))| {
        let ordinal = ticket.constant_index().map_or(position, |ordinal| ordinal as usize);
        Slot { parent, entry: spawn.node, ordinal }
    };
    step.spawns.iter().zip(&step.tickets).enumerate().map(slot).collect()
}
