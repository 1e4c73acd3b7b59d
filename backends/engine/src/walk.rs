//! Follows every silent path from a component to its actions, and so finds its moves.
//!
//! A variable of a `Choose` stays a hole as long as it can, and the tests on the way become goals. A move
//! that still has holes at its action is open: it is completed when its partners' offers are known.

use std::ops::Range;

use pahub_data::{Cause, Effort, Evaluated, Fault, Flow, Goal, Problem, Tag, Value};
use pahub_ir::RemarkKind;
use pahub_linear::NodeId;
use pahub_source::deeper;

use crate::instructions::{CompiledAct, Instruction, term};
use crate::interpreter::{
    Advance, Completed, Ending, FoundMove, Interpreter, NO_STACK, OpenMove, Point, Stack,
};

/// Silent cycles without a choice are looked for only after this many calls, since few paths have so many.
const CALLS_BEFORE_CYCLE_CHECK: u32 = 24;
/// Paths that part and meet again are merged once there were so many choices, and until so many points are known.
const CHOICES_BEFORE_MERGING: u32 = 1 << 10;
const MOST_MERGED: usize = 1 << 16;
/// The work that an alternative counts as, which bounds the moves of one component.
const ALTERNATIVE_WORK: usize = 32;

impl<'p> Interpreter<'p> {
    /// Adds to the findings all that can be done from a point, and leaves the interpreter as it was.
    pub fn explore(&mut self, point: Point) -> Evaluated<()> {
        let top = self.evaluator.top;
        let fresh = self.fresh;
        let written = self.written.len();
        let goals = self.goals.len();
        let unknowns = self.unknowns.len();
        let pending = self.pending.len();
        let spawned = self.spawned.len();
        let open_calls = self.open_calls.len();
        let result = self.follow(point, top);
        while self.written.len() > written {
            let (cell, old) = self.written.pop().expect("the log is longer");
            self.evaluator.cells[cell as usize] = old;
        }
        self.goals.truncate(goals);
        self.unknowns.truncate(unknowns);
        self.pending.truncate(pending);
        self.spawned.truncate(spawned);
        self.open_calls.truncate(open_calls);
        self.evaluator.top = top;
        self.fresh = fresh;
        result
    }

    fn branch(&mut self, point: Point, node: NodeId) -> Evaluated<()> {
        deeper(|| self.explore(Point { node, ..point }))
    }

    fn follow(&mut self, mut point: Point, floor: u32) -> Evaluated<()> {
        let compiled = self.compiled;
        loop {
            let node = &compiled.instructions[point.node];
            let base = point.base;
            if !self.unknowns.is_empty() {
                let reads_hole = self.evaluator.has_hole(&compiled.info[point.node].reads, base);
                match node {
                    Instruction::If(_) | Instruction::Match { .. }
                        if reads_hole && !compiled.info[point.node].reads_shared =>
                    {
                        return self.assume_each(point);
                    }
                    Instruction::If(_) | Instruction::Match { .. } if reads_hole => return self.close(point),
                    Instruction::Assign(..)
                    | Instruction::Return(_)
                    | Instruction::Start { .. }
                    | Instruction::Spawn(..)
                    | Instruction::Fail(..) => {
                        return self.close(point);
                    }
                    Instruction::Prefer(..) | Instruction::Mark(_) => return self.close(point),
                    Instruction::Call { .. } if self.open_calls.contains(&point.node) => {
                        return self.close(point);
                    }
                    Instruction::Call { .. } => self.open_calls.push(point.node),
                    _ => {}
                }
            }
            point.node = match node {
                Instruction::Stop => return Ok(()),
                // A silent loop through a choice would offer its moves again, and partners multiply such copies.
                Instruction::Choice(_)
                    if (self.calls > 0 || self.merges_paths()) && self.is_revisited(point) =>
                {
                    return Ok(());
                }
                Instruction::Choice(alternatives) => {
                    self.choices += 1;
                    let alternatives = match &compiled.info[point.node].switch {
                        Some(switch) => switch.candidates(&mut self.evaluator, base)?.unwrap_or(alternatives),
                        None => alternatives,
                    };
                    if !self.evaluator.spend(ALTERNATIVE_WORK * alternatives.len()) {
                        let last = self.findings.moves.last().map(|found| compiled.act(found.act).pos);
                        return Err(Fault::error(
                            "too many paths of choices lead to one step",
                            last.unwrap_or_default(),
                        ));
                    }
                    return alternatives.iter().try_for_each(|&node| self.branch(point, node));
                }
                Instruction::Prefer(first, second) => {
                    let outer = std::mem::replace(&mut self.is_preferring, true);
                    let result = self.prefer(point, *first, *second);
                    self.is_preferring = outer;
                    return result;
                }
                Instruction::Act(act) => return self.reach(point, act),
                Instruction::Fail(message, pos) => return Err(Fault::error(message, *pos)),
                Instruction::Mark(mark) => {
                    self.findings.marks.insert(*mark);
                    return Ok(());
                }
                Instruction::Choose(unknowns, clauses, next) => {
                    unknowns.iter().for_each(|unknown| self.evaluator.set(base + unknown.slot, Value::HOLE));
                    self.unknowns.extend(unknowns.iter().map(|unknown| (unknown, base)));
                    self.goals.extend(clauses.iter().map(|clause| Goal::Holds(clause, base)));
                    if unknowns.is_empty() || compiled.info[point.node].reads_shared {
                        return self.close(Point { node: *next, ..point });
                    }
                    *next
                }
                Instruction::Assign(target, next) => {
                    self.evaluator.assign(&target.0, &target.1, base, &mut self.written)?;
                    *next
                }
                Instruction::Spawn(call, next) => {
                    self.spawn(Point { node: *call, base, stack: Stack::Stored(NO_STACK) })?;
                    *next
                }
                Instruction::Call { .. }
                    if self.count_call() >= CALLS_BEFORE_CYCLE_CHECK && self.is_revisited(point) =>
                {
                    return Ok(());
                }
                _ => match self.advance(point, floor) {
                    Ok(Advance::To(next)) => {
                        point = next;
                        continue;
                    }
                    Ok(Advance::Term(term)) => {
                        let term = self.with_spawned(term);
                        let writes = self.record_writes();
                        self.findings.silent.push((term, writes));
                        return Ok(());
                    }
                    // The failure counts only if the goals on the way to it can be met.
                    Err(_) if !self.unknowns.is_empty() => return self.close(point),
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

    fn is_revisited(&mut self, point: Point) -> bool {
        if !self.unknowns.is_empty() {
            return false;
        }
        let mut cells: Vec<u32> = self.written.iter().map(|&(cell, _)| cell).collect();
        cells.sort_unstable();
        cells.dedup();
        let effects =
            cells.into_iter().flat_map(|cell| [Value::count(cell), self.evaluator.cells[cell as usize]]);
        let effects: Vec<Value> = effects.chain(self.spawned.iter().copied()).collect();
        let here = self.store(point);
        self.evaluator.spend(256);
        here == self.origin && effects.is_empty() || !self.visited.insert((here, effects))
    }

    fn spawn(&mut self, call: Point) -> Evaluated<()> {
        let term = match self.advance(call, self.evaluator.top)? {
            Advance::To(entry) => self.settle(entry),
            Advance::Term(term) => term,
        };
        self.spawned.push(term);
        Ok(())
    }

    fn with_spawned(&mut self, term: Value) -> Value {
        match self.spawned.is_empty() {
            true => term,
            false => {
                self.evaluator.make(Tag::Control(term::SPAWNING), &[&[term], &self.spawned[..]].concat())
            }
        }
    }

    fn record_writes(&mut self) -> Range<u32> {
        let start = self.findings.writes.len();
        for &(cell, _) in &self.written {
            if !self.findings.writes[start..].iter().any(|&(known, _)| known == cell) {
                self.findings.writes.push((cell, self.evaluator.cells[cell as usize]));
            }
        }
        start as u32..self.findings.writes.len() as u32
    }

    /// Takes every branch of a test that reads a hole, each with its condition as a goal.
    fn assume_each(&mut self, point: Point) -> Evaluated<()> {
        let compiled = self.compiled;
        let base = point.base;
        let goals = self.goals.len();
        match &compiled.instructions[point.node] {
            Instruction::If(branch) => branch.sides.iter().try_for_each(|(clauses, node)| {
                self.goals.truncate(goals);
                self.goals.extend(clauses.iter().map(|clause| Goal::Holds(clause, base)));
                self.branch(point, *node)
            }),
            Instruction::Match { matcher, arms, .. } => (0..).zip(arms).try_for_each(|(arm, &node)| {
                self.goals.truncate(goals);
                matcher
                    .variables
                    .iter()
                    .for_each(|register| self.evaluator.set(base + register, Value::HOLE));
                self.goals.push(Goal::Selects { matcher, reads: &compiled.info[point.node].live, arm, base });
                self.branch(point, node)
            }),
            _ => unreachable!("only tests have branches"),
        }
    }

    fn prefer(&mut self, point: Point, first: NodeId, second: NodeId) -> Evaluated<()> {
        let start = self.findings.moves.len();
        self.branch(point, first)?;
        let middle = self.findings.moves.len();
        let is_certain = |found: &FoundMove| {
            matches!(found.ending, Ending::Closed(_))
                && self.compiled.is_unconditional[self.compiled.act(found.act).kind]
        };
        if !self.findings.moves[start..].iter().any(is_certain) {
            self.branch(point, second)?;
        }
        if start < middle {
            self.findings.moves[middle..]
                .iter_mut()
                .for_each(|found| found.unless.push(start as u32..middle as u32));
        }
        Ok(())
    }

    /// The addresses of the holes that matter from a point on.
    fn live_holes(&self, mut point: Point) -> Vec<u32> {
        let mut holes = Vec::new();
        loop {
            let live = self.compiled.info[point.node].live.iter().map(|register| point.base + register);
            holes.extend(live.filter(|&address| self.evaluator.get(address) == Value::HOLE));
            match point.stack {
                Stack::Pending(index) => point = self.pending[index as usize],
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
            let is_idle = |address| self.evaluator.get(address) == Value::HOLE && !needed.contains(&address);
            if !matches!(*goal, Goal::Defines(_, _, address) if is_idle(address)) {
                needed.extend(goal.reads());
                goals.push(*goal);
            }
        }
        goals.reverse();
        let mut seen = rustc_hash::FxHashSet::default();
        let mut solutions = Vec::new();
        self.evaluator.solve(
            Problem { unknowns: &self.unknowns, wanted, effort },
            goals,
            &mut |evaluator| {
                let solution: Vec<Value> = wanted.iter().map(|&address| evaluator.get(address)).collect();
                if seen.insert(solution.clone()) {
                    solutions.push(solution);
                }
                Ok(if wanted.is_empty() { Flow::Done } else { Flow::Continue })
            },
        )?;
        Ok(solutions)
    }

    /// Does something for each solution, with its values in point and no goal left.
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
            wanted.iter().zip(solution).for_each(|(&address, &value)| self.evaluator.set(address, value));
            then(self)
        });
        wanted.iter().for_each(|&address| self.evaluator.set(address, Value::HOLE));
        self.goals = goals;
        self.unknowns = unknowns;
        result
    }

    /// Fills the holes now, because the node cannot wait for a partner.
    fn close(&mut self, point: Point) -> Evaluated<()> {
        self.for_each_solution(&self.live_holes(point), Effort::Full, |interpreter| {
            interpreter.branch(point, point.node)
        })
    }

    fn reach(&mut self, point: Point, act: &'p CompiledAct) -> Evaluated<()> {
        let first = point.base + act.first_register;
        let top = self.evaluator.top;
        let mut is_open = !self.unknowns.is_empty();
        for (address, operand) in (first..).zip(&act.operands) {
            if let Err(fault) = self.define(operand, point.base, address) {
                if operand.reads_shared && !is_open {
                    return Err(fault);
                }
                // An offer that fails is an error only if the step has its partners.
                self.goals.push(Goal::Defines(operand, point.base, address));
                self.evaluator.set(address, Value::HOLE);
                self.evaluator.top = top;
                is_open = true;
            }
        }
        let writes = self.record_writes();
        let found =
            |ending| FoundMove { act: point.node, writes: writes.clone(), unless: Vec::new(), ending };
        if !is_open {
            let completed = self.complete(point, act);
            self.findings.moves.push(found(Ending::Closed(completed)));
            return Ok(());
        }
        // What reads shared variables cannot wait: only now is it recorded what a move depends on.
        let is_urgent = |goal: &Goal| matches!(goal, Goal::Defines(operand, ..) if operand.reads_shared);
        let must_close = self.goals.iter().any(is_urgent);
        match self.completions(point, if must_close { Effort::Full } else { Effort::Narrow }) {
            Ok(completions) => {
                self.findings.moves.extend(completions.into_iter().map(Ending::Closed).map(found))
            }
            Err(fault) if must_close => return Err(fault),
            Err(_) => {
                self.evaluator.top = top;
                let open = self.suspend(point, act);
                self.findings.moves.push(found(Ending::Open(Box::new(open))));
            }
        }
        Ok(())
    }

    fn offers(&mut self, point: Point, act: &CompiledAct) -> Value {
        let start = self.evaluator.top;
        (0..act.offers as u32).for_each(|offer| {
            self.evaluator.push(self.evaluator.get(point.base + act.first_register + offer))
        });
        self.evaluator.make_popped(Tag::Sequence, start)
    }

    fn complete(&mut self, point: Point, act: &'p CompiledAct) -> Completed {
        let priority = (act.operands.len() > act.offers)
            .then(|| self.evaluator.get(point.base + act.first_register + act.offers as u32).as_small());
        let offers = self.offers(point, act);
        let fresh = self.fresh;
        let is_describing = self.is_describing;
        let told = act.remarks.iter().filter(|remark| is_describing && remark.kind != RemarkKind::Awaits);
        let remarks = told.map(|remark| self.say(remark, point.base)).collect();
        let next = self.settle(Point { node: act.next, ..point });
        self.fresh = fresh;
        Completed {
            offers,
            next: self.with_spawned(next),
            priority: priority.flatten().unwrap_or(0) as i32,
            remarks,
        }
    }

    fn completions(&mut self, point: Point, effort: Effort) -> Evaluated<Vec<Completed>> {
        let act = self.compiled.act(point.node);
        let mut completions = Vec::new();
        let operands = (point.base + act.first_register..).take(act.operands.len());
        let mut wanted =
            self.live_holes(if act.remarks.is_empty() { Point { node: act.next, ..point } } else { point });
        wanted.extend(operands.filter(|&address| self.evaluator.get(address) == Value::HOLE));
        self.for_each_solution(&wanted, effort, |interpreter| {
            completions.push(interpreter.complete(point, act));
            Ok(())
        })?;
        Ok(completions)
    }

    fn suspend(&mut self, point: Point, act: &CompiledAct) -> OpenMove<'p> {
        OpenMove {
            offers: self.offers(point, act),
            point,
            frames: self.evaluator.stack[..self.evaluator.top as usize].to_vec(),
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
        self.evaluator.extend_to(open.frames.len() as u32);
        self.evaluator.stack[..open.frames.len()].copy_from_slice(&open.frames);
        self.pending.clone_from(&open.pending);
        self.goals.clone_from(&open.goals);
        self.unknowns.clone_from(&open.unknowns);
        self.spawned.clone_from(&open.spawned);
        self.fresh = open.fresh;
        let first = open.point.base + self.compiled.act(open.point.node).first_register;
        for (address, &value) in (first..).zip(fixed) {
            match self.evaluator.get(address) {
                Value::HOLE => self.evaluator.set(address, value),
                own if own != value => return Ok(Some(Vec::new())),
                _ => {}
            }
        }
        match self.completions(open.point, effort) {
            Err(fault) if fault.cause == Cause::Unbounded && effort == Effort::Narrow => Ok(None),
            completions => completions.map(Some),
        }
    }
}
