//! Follows every silent path from a component to its summands, and so finds its moves.
//!
//! A variable of a `Choose` stays a hole as long as it can, and the tests on the way become goals. A move
//! that still has holes at its action is open: it is completed when its partners' offers are known.

use std::ops::Range;

use pahub_data::{Cause, Effort, Evaluated, Fault, Flow, Goal, Problem, Tag, Unknown, Value};
use pahub_ir::label::Datum;
use pahub_source::deeper;

use crate::form::{Form, Node, NodeId, Summand, term};
use crate::settle::{Advance, NO_STACK, Place, Runner, Stack};
use crate::steps::Marks;

/// Silent cycles without a choice are looked for only after this many calls, since few paths have so many.
const CALLS_BEFORE_CYCLE_CHECK: u32 = 24;
/// Paths that part and meet again are merged once there were so many choices, and until so many places are known.
const CHOICES_BEFORE_MERGING: u32 = 1 << 10;
const MOST_MERGED: usize = 1 << 16;
/// The work that an alternative counts as, which bounds the moves of one component.
const ALTERNATIVE_WORK: usize = 32;

#[derive(Default)]
pub(crate) struct Harvest<'p> {
    pub moves: Vec<FoundMove<'p>>,
    /// The cells that the moves write, with the new values.
    pub writes: Vec<(u32, Value)>,
    /// The operators that it can start, and the values with which it can exit (as a `DONE` term).
    pub silent: Vec<(Value, Range<u32>)>,
    pub marks: Marks,
}

pub(crate) struct FoundMove<'p> {
    pub summand: NodeId,
    pub writes: Range<u32>,
    /// The moves that shut this one out.
    pub unless: Vec<Range<u32>>,
    pub ending: Ending<'p>,
}

pub(crate) enum Ending<'p> {
    Closed(Completed),
    Open(Box<OpenMove<'p>>),
}

pub(crate) struct Completed {
    pub offers: Value,
    pub next: Value,
    pub priority: i32,
    pub remark: String,
}

/// The runner as it stood at the action.
pub(crate) struct OpenMove<'p> {
    /// With holes for those that are unknown.
    pub offers: Value,
    place: Place,
    frames: Vec<Value>,
    pending: Vec<Place>,
    goals: Vec<Goal<'p>>,
    unknowns: Vec<(&'p Unknown, u32)>,
    spawned: Vec<Value>,
    fresh: u32,
}

impl<'p> Runner<'p> {
    /// Adds to the harvest all that can be done from a place, and leaves the runner as it was.
    pub fn explore(&mut self, place: Place) -> Evaluated<()> {
        let top = self.machine.top;
        let fresh = self.fresh;
        let written = self.written.len();
        let goals = self.goals.len();
        let unknowns = self.unknowns.len();
        let pending = self.pending.len();
        let spawned = self.spawned.len();
        let open_calls = self.open_calls.len();
        let result = self.follow(place, top);
        while self.written.len() > written {
            let (cell, old) = self.written.pop().expect("the log is longer");
            self.machine.cells[cell as usize] = old;
        }
        self.goals.truncate(goals);
        self.unknowns.truncate(unknowns);
        self.pending.truncate(pending);
        self.spawned.truncate(spawned);
        self.open_calls.truncate(open_calls);
        (self.machine.top, self.fresh) = (top, fresh);
        result
    }

    fn branch(&mut self, place: Place, node: NodeId) -> Evaluated<()> {
        deeper(|| self.explore(Place { node, ..place }))
    }

    fn follow(&mut self, mut place: Place, floor: u32) -> Evaluated<()> {
        let form = self.form;
        loop {
            let node = form.node(place.node);
            let base = place.base;
            if !self.unknowns.is_empty() {
                let reads_hole = self.machine.has_hole(&form.info(place.node).reads, base);
                match node {
                    Node::If(_) | Node::Match { .. } if reads_hole && !form.info(place.node).reads_shared => {
                        return self.assume_each(place);
                    }
                    Node::If(_) | Node::Match { .. } if reads_hole => return self.close(place),
                    Node::Assign(..)
                    | Node::Return(_)
                    | Node::Start { .. }
                    | Node::Spawn(..)
                    | Node::Fail(..) => {
                        return self.close(place);
                    }
                    Node::Prefer(..) | Node::Mark(_) => return self.close(place),
                    Node::Call { .. } if self.open_calls.contains(&place.node) => return self.close(place),
                    Node::Call { .. } => self.open_calls.push(place.node),
                    _ => {}
                }
            }
            place.node = match node {
                Node::Stop => return Ok(()),
                // A silent loop through a choice would offer its moves again, and partners multiply such copies.
                Node::Choice(_) if (self.calls > 0 || self.merges_paths()) && self.is_revisited(place) => {
                    return Ok(());
                }
                Node::Choice(alternatives) => {
                    self.choices += 1;
                    if !self.machine.spend(ALTERNATIVE_WORK * alternatives.len()) {
                        let last = self.harvest.moves.last().map(|found| form.summand(found.summand).pos);
                        return Err(Fault::error(
                            "too many paths of choices lead to one step",
                            last.unwrap_or_default(),
                        ));
                    }
                    return alternatives.iter().try_for_each(|&node| self.branch(place, node));
                }
                Node::Prefer(first, second) => {
                    let outer = std::mem::replace(&mut self.is_preferring, true);
                    let result = self.prefer(place, *first, *second);
                    self.is_preferring = outer;
                    return result;
                }
                Node::Act(summand) => return self.reach(place, summand),
                Node::Fail(message, pos) => return Err(Fault::error(message, *pos)),
                Node::Mark(mark) => {
                    self.harvest.marks.insert(*mark);
                    return Ok(());
                }
                Node::Choose(unknowns, clauses, next) => {
                    unknowns.iter().for_each(|unknown| self.machine.set(base + unknown.slot, Value::HOLE));
                    self.unknowns.extend(unknowns.iter().map(|unknown| (unknown, base)));
                    self.goals.extend(clauses.iter().map(|clause| Goal::Holds(clause, base)));
                    if unknowns.is_empty() || form.info(place.node).reads_shared {
                        return self.close(Place { node: *next, ..place });
                    }
                    *next
                }
                Node::Assign(target, next) => {
                    self.machine.assign(&target.0, &target.1, base, &mut self.written)?;
                    *next
                }
                Node::Spawn(call, next) => {
                    self.spawn(Place { node: *call, base, stack: Stack::Stored(NO_STACK) })?;
                    *next
                }
                Node::Call { .. }
                    if self.count_call() >= CALLS_BEFORE_CYCLE_CHECK && self.is_revisited(place) =>
                {
                    return Ok(());
                }
                _ => match self.advance(place, floor) {
                    Ok(Advance::To(next)) => {
                        place = next;
                        continue;
                    }
                    Ok(Advance::Term(term)) => {
                        let term = self.with_spawned(term);
                        let writes = self.record_writes();
                        self.harvest.silent.push((term, writes));
                        return Ok(());
                    }
                    // The failure counts only if the goals on the way to it can be met.
                    Err(_) if !self.unknowns.is_empty() => return self.close(place),
                    Err(fault) => return Err(fault),
                },
            };
        }
    }

    /// A preference must see all the moves of its own sides.
    fn merges_paths(&self) -> bool {
        self.choices > CHOICES_BEFORE_MERGING && !self.is_preferring && self.visited.len() < MOST_MERGED
    }

    fn count_call(&mut self) -> u32 {
        self.calls += 1;
        self.calls
    }

    fn is_revisited(&mut self, place: Place) -> bool {
        if !self.unknowns.is_empty() {
            return false;
        }
        let mut cells: Vec<u32> = self.written.iter().map(|&(cell, _)| cell).collect();
        cells.sort_unstable();
        cells.dedup();
        let effects =
            cells.into_iter().flat_map(|cell| [Value::count(cell), self.machine.cells[cell as usize]]);
        let effects: Vec<Value> = effects.chain(self.spawned.iter().copied()).collect();
        let here = self.store(place);
        self.machine.spend(256);
        here == self.origin && effects.is_empty() || !self.visited.insert((here, effects))
    }

    fn spawn(&mut self, call: Place) -> Evaluated<()> {
        let term = match self.advance(call, self.machine.top)? {
            Advance::To(entry) => self.settle(entry),
            Advance::Term(term) => term,
        };
        self.spawned.push(term);
        Ok(())
    }

    fn with_spawned(&mut self, term: Value) -> Value {
        match self.spawned.is_empty() {
            true => term,
            false => self.machine.make(Tag::Control(term::SPAWNING), &[&[term], &self.spawned[..]].concat()),
        }
    }

    fn record_writes(&mut self) -> Range<u32> {
        let start = self.harvest.writes.len();
        for &(cell, _) in &self.written {
            if !self.harvest.writes[start..].iter().any(|&(known, _)| known == cell) {
                self.harvest.writes.push((cell, self.machine.cells[cell as usize]));
            }
        }
        start as u32..self.harvest.writes.len() as u32
    }

    /// Takes every branch of a test that reads a hole, each with its condition as a goal.
    fn assume_each(&mut self, place: Place) -> Evaluated<()> {
        let form = self.form;
        let base = place.base;
        let goals = self.goals.len();
        match form.node(place.node) {
            Node::If(branch) => branch.sides.iter().try_for_each(|(clauses, node)| {
                self.goals.truncate(goals);
                self.goals.extend(clauses.iter().map(|clause| Goal::Holds(clause, base)));
                self.branch(place, *node)
            }),
            Node::Match { matcher, arms, .. } => (0..).zip(arms).try_for_each(|(arm, &node)| {
                self.goals.truncate(goals);
                matcher.variables.iter().for_each(|slot| self.machine.set(base + slot, Value::HOLE));
                self.goals.push(Goal::Selects { matcher, reads: &form.info(place.node).live, arm, base });
                self.branch(place, node)
            }),
            _ => unreachable!("only tests have branches"),
        }
    }

    fn prefer(&mut self, place: Place, first: NodeId, second: NodeId) -> Evaluated<()> {
        let start = self.harvest.moves.len();
        self.branch(place, first)?;
        let middle = self.harvest.moves.len();
        let is_certain = |found: &FoundMove| {
            matches!(found.ending, Ending::Closed(_))
                && self.form.unconditional[self.form.summand(found.summand).kind as usize]
        };
        if !self.harvest.moves[start..].iter().any(is_certain) {
            self.branch(place, second)?;
        }
        if start < middle {
            self.harvest.moves[middle..]
                .iter_mut()
                .for_each(|found| found.unless.push(start as u32..middle as u32));
        }
        Ok(())
    }

    /// The addresses of the holes that matter from a place on.
    fn live_holes(&self, mut place: Place) -> Vec<u32> {
        let mut holes = Vec::new();
        loop {
            let live = self.form.info(place.node).live.iter().map(|slot| place.base + slot);
            holes.extend(live.filter(|&address| self.machine.get(address) == Value::HOLE));
            match place.stack {
                Stack::Pending(index) => place = self.pending[index as usize],
                Stack::Stored(_) => return holes,
            }
        }
    }

    /// The values of the wanted addresses in each solution of the goals, without repetitions.
    fn solutions(&mut self, wanted: &[u32], effort: Effort) -> Evaluated<Vec<Vec<Value>>> {
        // A definition that nothing reads must not force its unknowns to be enumerated.
        let mut needed = wanted.to_vec();
        let mut goals = Vec::new();
        for goal in self.goals.iter().rev() {
            let is_idle = |address| self.machine.get(address) == Value::HOLE && !needed.contains(&address);
            if !matches!(*goal, Goal::Defines(_, _, address) if is_idle(address)) {
                needed.extend(goal.reads());
                goals.push(*goal);
            }
        }
        goals.reverse();
        let mut seen = rustc_hash::FxHashSet::default();
        let mut solutions = Vec::new();
        self.machine.solve(Problem { unknowns: &self.unknowns, wanted, effort }, goals, &mut |machine| {
            let solution: Vec<Value> = wanted.iter().map(|&address| machine.get(address)).collect();
            if seen.insert(solution.clone()) {
                solutions.push(solution);
            }
            Ok(if wanted.is_empty() { Flow::Done } else { Flow::Continue })
        })?;
        Ok(solutions)
    }

    /// Does something for each solution, with its values in place and no goal left.
    fn for_each_solution(
        &mut self,
        wanted: &[u32],
        effort: Effort,
        mut then: impl FnMut(&mut Self) -> Evaluated<()>,
    ) -> Evaluated<()> {
        let solutions = self.solutions(wanted, effort)?;
        let goals = std::mem::take(&mut self.goals);
        let unknowns = std::mem::take(&mut self.unknowns);
        let result = solutions.iter().try_for_each(|solution| {
            wanted.iter().zip(solution).for_each(|(&address, &value)| self.machine.set(address, value));
            then(self)
        });
        wanted.iter().for_each(|&address| self.machine.set(address, Value::HOLE));
        (self.goals, self.unknowns) = (goals, unknowns);
        result
    }

    /// Fills the holes now, because the node cannot wait for a partner.
    fn close(&mut self, place: Place) -> Evaluated<()> {
        self.for_each_solution(&self.live_holes(place), Effort::Full, |runner| {
            runner.branch(place, place.node)
        })
    }

    fn reach(&mut self, place: Place, summand: &'p Summand) -> Evaluated<()> {
        let first = place.base + summand.first_slot;
        let top = self.machine.top;
        let mut is_open = !self.unknowns.is_empty();
        for (address, operand) in (first..).zip(&summand.operands) {
            if let Err(fault) = self.define(operand, place.base, address) {
                if operand.reads_shared && !is_open {
                    return Err(fault);
                }
                // An offer that fails is an error only if the step has its partners.
                self.goals.push(Goal::Defines(operand, place.base, address));
                self.machine.set(address, Value::HOLE);
                (self.machine.top, is_open) = (top, true);
            }
        }
        let writes = self.record_writes();
        let found =
            |ending| FoundMove { summand: place.node, writes: writes.clone(), unless: Vec::new(), ending };
        if !is_open {
            let completed = self.complete(place, summand);
            self.harvest.moves.push(found(Ending::Closed(completed)));
            return Ok(());
        }
        // What reads shared variables cannot wait: only now is it recorded what a move depends on.
        let is_urgent = |goal: &Goal| matches!(goal, Goal::Defines(operand, ..) if operand.reads_shared);
        let must_close = self.goals.iter().any(is_urgent);
        match self.completions(place, if must_close { Effort::Full } else { Effort::Narrow }) {
            Ok(completions) => {
                self.harvest.moves.extend(completions.into_iter().map(Ending::Closed).map(found))
            }
            Err(fault) if must_close => return Err(fault),
            Err(_) => {
                self.machine.top = top;
                let open = self.suspend(place, summand);
                self.harvest.moves.push(found(Ending::Open(Box::new(open))));
            }
        }
        Ok(())
    }

    fn offers(&mut self, place: Place, summand: &Summand) -> Value {
        let start = self.machine.top;
        (0..summand.offers as u32)
            .for_each(|offer| self.machine.push(self.machine.get(place.base + summand.first_slot + offer)));
        self.machine.make_popped(Tag::Sequence, start)
    }

    fn complete(&mut self, place: Place, summand: &'p Summand) -> Completed {
        let priority = (summand.operands.len() > summand.offers)
            .then(|| self.machine.get(place.base + summand.first_slot + summand.offers as u32).as_small());
        let offers = self.offers(place, summand);
        let fresh = self.fresh;
        let mut remark = String::new();
        for (code, ty) in summand.remark.iter().filter(|_| self.keeps_remarks) {
            let program = self.machine.program;
            remark += &match self.machine.eval(code, place.base).map(|value| program.datum(value, ty)) {
                Ok(Datum::String(text)) => text,
                Ok(Datum::Char(character)) => character.to_string(),
                Ok(Datum::Int { value, .. }) => value.to_string(),
                Ok(datum) => datum.spell(program.model.spelling),
                Err(_) => "?".to_owned(),
            };
        }
        let next = self.settle(Place { node: summand.next, ..place });
        self.fresh = fresh;
        Completed {
            offers,
            next: self.with_spawned(next),
            priority: priority.flatten().unwrap_or(0) as i32,
            remark,
        }
    }

    fn completions(&mut self, place: Place, effort: Effort) -> Evaluated<Vec<Completed>> {
        let summand = self.form.summand(place.node);
        let mut completions = Vec::new();
        let operands = (place.base + summand.first_slot..).take(summand.operands.len());
        let mut wanted = self.live_holes(if summand.remark.is_empty() {
            Place { node: summand.next, ..place }
        } else {
            place
        });
        wanted.extend(operands.filter(|&address| self.machine.get(address) == Value::HOLE));
        self.for_each_solution(&wanted, effort, |runner| {
            completions.push(runner.complete(place, summand));
            Ok(())
        })?;
        Ok(completions)
    }

    fn suspend(&mut self, place: Place, summand: &Summand) -> OpenMove<'p> {
        OpenMove {
            offers: self.offers(place, summand),
            place,
            frames: self.machine.stack[..self.machine.top as usize].to_vec(),
            pending: self.pending.clone(),
            goals: self.goals.clone(),
            unknowns: self.unknowns.clone(),
            spawned: self.spawned.clone(),
            fresh: self.fresh,
        }
    }

    /// The completions of an open move whose offers are these, where they are no holes. None if that takes
    /// more than the effort allows.
    pub fn complete_open(
        &mut self,
        open: &OpenMove<'p>,
        fixed: &[Value],
        effort: Effort,
    ) -> Evaluated<Option<Vec<Completed>>> {
        self.reset(0);
        self.machine.extend_to(open.frames.len() as u32);
        self.machine.stack[..open.frames.len()].copy_from_slice(&open.frames);
        self.pending.clone_from(&open.pending);
        self.goals.clone_from(&open.goals);
        self.unknowns.clone_from(&open.unknowns);
        self.spawned.clone_from(&open.spawned);
        self.fresh = open.fresh;
        let first = open.place.base + self.form.summand(open.place.node).first_slot;
        for (address, &value) in (first..).zip(fixed) {
            match self.machine.get(address) {
                Value::HOLE => self.machine.set(address, value),
                own if own != value => return Ok(Some(Vec::new())),
                _ => {}
            }
        }
        match self.completions(open.place, effort) {
            Err(fault) if fault.cause == Cause::Unbounded && effort == Effort::Narrow => Ok(None),
            completions => completions.map(Some),
        }
    }
}

impl Form {
    /// The parts of a component that are remembered apart, each by the cells that it alone reads.
    pub fn alternatives(&self, node: NodeId) -> &[NodeId] {
        match self.node(node) {
            Node::Choice(alternatives) => alternatives,
            _ => &[],
        }
    }
}
