//! Transitions that pass through inner states. An atomic run is remembered by the slots that it reads.

use std::sync::atomic::Ordering;

use pahub_data::{Evaluated, Fault};
use pahub_ir::Pos;
use pahub_source::deeper;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Stepper;
use crate::cache::NONE;
use crate::firings::{Effect, Firing, Part, Span, notice};
use crate::join::Yield;
use crate::labels::INTERNAL;
use crate::plan::Plan;
use crate::steps::Step;
use crate::tree::{NO_POSITION, flag};

/// The states that one transition may pass through, in atomic runs and in silent starts.
const MAX_INNER_STATES: u32 = 1 << 22;
/// Each step on the way holds a few kilobytes.
const MAX_RUN_STEPS: u32 = 1 << 18;
/// Each action that is spelled takes a few hundred bytes.
const MAX_RUN_ACTIONS: u32 = 1 << 21;
/// An atomic run is checked for cycles only when it is this long, or has branched into so many states.
const SHORT_RUN: u32 = 64;
const NARROW_RUN: u32 = 1 << 10;

/// How the state in hand was reached from the source state.
#[derive(Clone, Copy, Default)]
pub(crate) struct Way<'a> {
    /// The steps so far of an atomic run, if there is one.
    pub steps: u32,
    /// Whether the run is being checked for states that come again.
    pub is_watched: bool,
    /// A chain of labels.
    pub label: u32,
    /// How many actions were spelled for it.
    pub actions: u32,
    pub fails: bool,
    pub priority: i32,
    /// The position that took the first step, and the one that must take the next.
    pub leaders: Option<(u32, u32)>,
    /// By position, if operators were started or ended without a step; and the first position that may still be.
    pub flags: &'a [u64],
    pub unexpanded: u32,
}

#[derive(Default)]
pub(crate) struct Run {
    /// Whether the run in hand is being traced, and can still be remembered.
    is_traced: bool,
    /// The slots of the source state that it has read.
    reads: Vec<u32>,
    /// Those that the steps on the way have written, each once.
    written: Vec<u32>,
    /// By slot: `READ` and `WRITTEN`.
    uses: Vec<u8>,
    inner_states: u32,
    /// Those of the runs that begin with the firing in hand, as long as they are not watched. So this does not depend on labels.
    run_states: u32,
    /// Of a long run: the states on the way, and all that it has been in, with the label so far.
    on_the_way: FxHashMap<(Vec<u32>, bool), u32>,
    passed: FxHashSet<(Vec<u32>, bool, u32)>,
    pub supposed: FxHashSet<(Vec<u32>, Vec<u64>)>,
    spare_states: Vec<Vec<u32>>,
}

const READ: u8 = 1;
const WRITTEN: u8 = 2;

impl Run {
    #[inline]
    pub fn start_state(&mut self) {
        self.is_traced = false;
        if std::mem::take(&mut self.inner_states) > 0 && !self.supposed.is_empty() {
            self.supposed = FxHashSet::default();
        }
    }

    #[inline]
    pub fn note_read(&mut self, slot: u32) {
        if self.is_traced && self.uses[slot as usize] == 0 {
            self.uses[slot as usize] = READ;
            self.reads.push(slot);
        }
    }

    pub fn count_inner_state(&mut self, message: &str) -> Evaluated<()> {
        self.inner_states += 1;
        if self.inner_states > MAX_INNER_STATES { Err(Fault::error(message, Pos::default())) } else { Ok(()) }
    }
}

impl<'p> Stepper<'p> {
    /// The steps of the atomic runs that begin with a firing.
    #[inline]
    pub(crate) fn run_steps(
        &mut self,
        plan: &'p Plan,
        state: &[u32],
        firing: u32,
        tree: u32,
    ) -> Evaluated<Span> {
        match self.firings.runs.find(tree, state, |_| {}) {
            Some(NONE) => {
                self.passing_steps(|stepper| stepper.fire(plan, state, state, firing, Way::default()))
            }
            Some(known) => Ok(self.firings.run_steps[known as usize]),
            None => self.trace_run(plan, state, firing, tree),
        }
    }

    #[inline(never)]
    fn trace_run(&mut self, plan: &'p Plan, state: &[u32], firing: u32, tree: u32) -> Evaluated<Span> {
        let run = &mut self.run;
        run.reads.drain(..).chain(run.written.drain(..)).for_each(|slot| run.uses[slot as usize] = 0);
        run.uses.resize(run.uses.len().max(state.len()), 0);
        (run.is_traced, self.has_grown) = (true, true);
        let first = self.passing.list.len();
        let mut steps =
            self.passing_steps(|stepper| stepper.fire(plan, state, state, firing, Way::default()))?;
        let firings = &mut self.firings;
        let mut result = NONE;
        if std::mem::take(&mut self.run.is_traced) {
            (steps.first, result) = (firings.list.len() as u32, firings.run_steps.len() as u32);
            firings.run_steps.push(steps);
            for step in self.passing.list.drain(first..) {
                let first = firings.writes.len();
                firings.writes.extend_from_slice(step.writes.of(&self.passing.writes));
                let step = Step { writes: Span::between(first, firings.writes.len()), ..step };
                firings.list.push(Firing { step, effect: Effect::Known, ..firings.list[firing as usize] });
            }
        }
        firings.runs.insert(tree, self.run.reads.iter().copied(), state, result);
        Ok(steps)
    }

    /// Emits the steps that go on from an inner state. False if it has no firing.
    pub(crate) fn expand_inner(&mut self, source: &[u32], state: &[u32], way: Way) -> Evaluated<bool> {
        let plan = self.plan(state)?;
        let mut found = self.spare_yields.pop().unwrap_or_default();
        match way.leaders {
            Some((_, leader)) => self.join_led_by(leader, state, plan, &mut found)?,
            None => self.join::<false>(state, plan, &mut found)?,
        }
        self.run.is_traced &= found.notices & notice::BY_NAMES == 0;
        self.select(&mut found, way);
        found.firings.iter().try_for_each(|&firing| self.fire(plan, source, state, firing, way))?;
        if found.notices & plan.silent_notices != 0 && way.steps == 0 {
            self.expand_silently(plan, source, state, way)?;
        }
        let has_firings = !found.firings.is_empty();
        self.spare_yields.push(found);
        Ok(has_firings)
    }

    /// Drops the firings that a preferred move shuts out, and those that the way does not allow.
    pub(crate) fn select(&self, found: &mut Yield, way: Way) {
        let origin = |part: &Part| self.cache.outcomes[part.outcome as usize].origin;
        let mut playing = Vec::new();
        if found.notices & notice::UNLESS != 0 {
            playing
                .extend(found.firings.iter().flat_map(|&firing| self.firings.parts_of(firing)).map(origin));
        }
        let is_shut_out = |part| {
            let mut rivals = self.cache.unless.get(&origin(part)).into_iter().flatten();
            rivals.any(|rivals| playing.iter().any(|other| rivals.contains(other)))
        };
        let groups = way.flags.iter().fold(0, |groups, flags| groups | flags & flag::GROUPS);
        found.firings.retain(|&firing| {
            let step = &self.firings.list[firing as usize].step;
            let parts = self.firings.parts_of(firing);
            let flags = parts
                .iter()
                .filter_map(|part| way.flags.get(part.position as usize))
                .fold(0, |all, flags| all | flags);
            flags & (flag::GROUPS | flag::IDLE) == groups
                && way
                    .leaders
                    .is_none_or(|(_, leader)| step.leader == leader && step.priority >= way.priority.max(0))
                && (playing.is_empty() || !parts.iter().any(is_shut_out))
        });
    }

    /// Emits the steps that begin, or go on, with a firing.
    pub(crate) fn fire(
        &mut self,
        plan: &Plan,
        source: &[u32],
        state: &[u32],
        number: u32,
        way: Way,
    ) -> Evaluated<()> {
        let firing = self.firings.list[number as usize];
        let run = &mut self.run;
        let joint = &plan.joints[firing.joint as usize];
        let written = run.written.len();
        let mut target = run.spare_states.pop().unwrap_or_default();
        target.clear();
        target.extend_from_slice(state);
        run.is_traced &= firing.effect != Effect::Varies;
        for &(slot, code) in firing.step.writes.of(&self.firings.writes) {
            target[slot as usize] = code;
            if run.is_traced && run.uses[slot as usize] & WRITTEN == 0 {
                run.uses[slot as usize] |= WRITTEN;
                run.written.push(slot);
            }
        }
        let reshapes = firing.reshapes || !way.flags.is_empty();
        let mut leader = Some(firing.successor).filter(|&position| position != NONE);
        if reshapes {
            leader = self.reshape(plan, number, leader, &mut target)?;
        }
        let mut label = firing.step.label;
        if firing.shows_names {
            let values = self.reveal(joint, firing.values);
            label = if self.needs_labels { self.label_of(joint, values) } else { label };
        }
        if self.has_names && (reshapes || firing.moves_names || !self.names.renaming.is_empty()) {
            self.renumber(&mut target);
        }
        // A position in a supposed state is none of the source state's.
        let own_leader = if way.flags.is_empty() { firing.step.leader } else { NONE };
        let first_leader = way.leaders.map_or(own_leader, |(first, _)| first);
        self.run.run_states =
            if way.steps == 0 { 0 } else { self.run.run_states + u32::from(!way.is_watched) };
        let way = Way {
            steps: way.steps + 1,
            is_watched: way.is_watched,
            label: self.cache.chains.extended(way.label, label),
            actions: way.actions
                + if self.needs_labels && label != INTERNAL { joint.actions.len() as u32 } else { 0 },
            fails: way.fails || joint.fails,
            priority: if way.steps == 0 { firing.step.priority } else { way.priority },
            leaders: leader.map(|leader| (first_leader, leader)),
            ..Way::default()
        };
        let told = self.tell(joint, number, reshapes);
        if leader.is_none() || self.ends_run(source, &target, way).map_err(|it| self.placed(it, number))? {
            self.emit(source, &target, way, first_leader);
        }
        self.untell(told);
        let run = &mut self.run;
        run.written.drain(written..).for_each(|slot| run.uses[slot as usize] &= !WRITTEN);
        run.spare_states.push(target);
        Ok(())
    }

    /// Gives a fault that has no place that of a firing.
    #[cold]
    fn placed(&self, mut fault: Box<Fault>, firing: u32) -> Box<Fault> {
        if let (0, Some(part)) = (fault.pos.line, self.firings.parts_of(firing).first()) {
            fault.pos = self.network.form.summand(self.cache.outcomes[part.outcome as usize].summand).pos;
        }
        fault
    }

    /// Goes on with an atomic run. True if it stops in this state: it is blocked, or it only goes round.
    fn ends_run(&mut self, source: &[u32], state: &[u32], way: Way) -> Evaluated<bool> {
        self.run.count_inner_state("an atomic run does not seem to end")?;
        if way.steps < SHORT_RUN && self.run.run_states < NARROW_RUN {
            return Ok(!self.expand_inner(source, state, way)?);
        }
        for (count, most, what) in
            [(way.steps, MAX_RUN_STEPS, "steps"), (way.actions, MAX_RUN_ACTIONS, "actions in its label")]
        {
            if count > most {
                let message = format!("an atomic run does not seem to end: it has over {most} {what}");
                return Err(Fault::error(message, Pos::default()));
            }
        }
        let run = &mut self.run;
        let here = (state.to_vec(), way.fails);
        let emitted = self.passing.list.len();
        // Whether a state comes again depends on slots that were never read.
        run.is_traced = false;
        if !way.is_watched {
            (run.on_the_way, run.passed) = Default::default();
        }
        if let Some(&earlier) = run.on_the_way.get(&here) {
            self.network.has_cut_labels.fetch_or(earlier != way.label, Ordering::Relaxed);
            return Ok(false);
        } else if !run.passed.insert((state.to_vec(), way.fails, way.label)) {
            return Ok(false);
        }
        run.on_the_way.insert(here.clone(), way.label);
        let has_firings = deeper(|| self.expand_inner(source, state, Way { is_watched: true, ..way }))?;
        self.run.on_the_way.remove(&here);
        Ok(!has_firings || !way.is_watched && self.passing.list.len() == emitted)
    }

    fn emit(&mut self, source: &[u32], target: &[u32], way: Way, leader: u32) {
        let label = self.spell(way.label);
        let writes = &mut self.passing.writes;
        let common = source.len().min(target.len());
        let first = writes.len();
        if self.run.is_traced {
            writes.extend(self.run.written.iter().map(|&slot| (slot, target[slot as usize])));
        } else {
            let changed = (0..).zip(source.iter().zip(target)).filter(|(_, (old, new))| old != new);
            writes.extend(changed.map(|(slot, (_, &new))| (slot, new)));
            writes.extend((common as u32..).zip(&target[common..]).map(|(slot, &new)| (slot, new)));
            let gone = (common as u32..).zip(&source[common..]).filter(|(_, old)| **old != 0);
            writes.extend(gone.map(|(slot, _)| (slot, 0)));
        }
        let writes = Span::between(first, writes.len());
        self.passing.list.push(Step { label, fails: way.fails, leader, priority: way.priority, writes });
        if let Some(narration) = &mut self.narration {
            narration.end_account();
        }
    }

    /// Puts the terms that the parts of a firing become in their places. Gives the leader's new position.
    fn reshape(
        &mut self,
        plan: &Plan,
        firing: u32,
        leader: Option<u32>,
        state: &mut Vec<u32>,
    ) -> Evaluated<Option<u32>> {
        self.runner.reset(NO_POSITION);
        let parts = self.firings.parts_of(firing).to_vec();
        let tree = self.stepped_tree(state, &plan.shape, &parts, leader);
        let flags = self.plant(tree, true, state)?;
        Ok(flags.iter().position(|flags| flags & flag::LEADS != 0).map(|position| position as u32))
    }
}
