//! Transitions that pass through inner states. An atomic run is remembered by the slots that it reads.

use pahub_data::{Evaluated, Fault};
use pahub_ir::Pos;
use pahub_source::deeper;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::engine::Engine;
use crate::firings::{Effect, Firing, Part, notice};
use crate::interpreter::NO_POSITION;
use crate::join::{Enabled, Joiner};
use crate::labels::INTERNAL;
use crate::lists::{Interval, NONE};
use crate::moves::MoveTable;
use crate::narration::Narration;
use crate::rule_table::RuleTable;
use crate::slots::SHAPE_SLOT;
use crate::steps::{FIRST_PASSING_STEP, Step, Steps};
use crate::tree::{Ended, Leaf, Tree, flag};
use crate::versions::{Version, Versions};

/// The states that one transition may pass through, in atomic runs and in silent starts.
const MAX_INNER_STATES: u32 = 1 << 22;
/// Each step on the way holds a few kilobytes.
const MAX_RUN_STEPS: u32 = 1 << 18;
/// Each action that is spelled takes a few hundred bytes.
const MAX_RUN_ACTIONS: u32 = 1 << 21;
/// An atomic run is checked for cycles only when it is this long, or has branched into so many states.
const SHORT_RUN: u32 = 64;
const NARROW_RUN: u32 = 1 << 10;
/// A run that changes the shape depends on every component, so it is remembered only if it starts among so few.
const FEW_POSITIONS: usize = 2;

/// How the state in hand was reached from the source state.
#[derive(Clone, Copy, Default)]
pub(crate) struct Path<'a> {
    /// The steps so far of an atomic run, if there is one.
    pub steps: u32,
    /// Whether the run is being checked for states that come again.
    pub is_watched: bool,
    /// While it is, how the state in hand differs from the first that was watched.
    pub version: Version,
    /// The chain of its labels, and how many actions they have.
    pub label: u32,
    pub actions: u32,
    pub fails: bool,
    pub priority: i32,
    /// The position that took the first step, and the one that must take the next.
    pub leaders: Option<(u32, u32)>,
    /// The flags of each position, if operators were started or ended without a step.
    pub flags: &'a [u64],
    /// The first position that may still start or end an operator so.
    pub unexpanded: u32,
}

pub(crate) struct Runs<'p> {
    pub engine: &'p Engine,
    pub joiner: Joiner<'p>,
    /// The steps of the source state that are not remembered, and its marks.
    pub passing: Steps,
    /// Whether an atomic run from the source state has gone round a loop of visible actions.
    pub lacks_labels: bool,
    /// It is there if accounts of the steps are wanted.
    pub narration: Option<Narration>,
    /// The states, with their flags, that silent starts and ends have led to from the source state.
    pub supposed: FxHashSet<(Vec<u32>, Vec<u64>)>,
    /// By the code of a shape.
    tables: Vec<Option<&'p RuleTable>>,
    inner_states: u32,
    /// The inner states of the runs that begin with the firing in hand, while they are not watched. So this does not depend on labels.
    run_states: u32,
    /// Of a long run: the states on its path, and all that it has been in, each with whether it has failed and its label so far.
    on_path: FxHashMap<(Version, bool), u32>,
    passed: FxHashSet<(Version, bool, u32)>,
    versions: Versions,
    /// A run changes one state in place. These are the slots that it has written, with their old codes.
    overwritten: Vec<(u32, u32)>,
    spare_states: Vec<Vec<u32>>,
}

impl<'p> Runs<'p> {
    pub fn new(engine: &'p Engine, joiner: Joiner<'p>) -> Runs<'p> {
        Runs {
            engine,
            joiner,
            passing: Steps::default(),
            lacks_labels: false,
            narration: None,
            supposed: FxHashSet::default(),
            tables: Vec::new(),
            inner_states: 0,
            run_states: 0,
            on_path: FxHashMap::default(),
            passed: FxHashSet::default(),
            versions: Versions::default(),
            overwritten: Vec::new(),
            spare_states: Vec::new(),
        }
    }

    #[inline]
    pub fn rule_table(&mut self, state: &[u32]) -> Evaluated<&'p RuleTable> {
        let code = state[SHAPE_SLOT as usize];
        if let Some(Some(table)) = self.tables.get(code as usize) {
            return Ok(table);
        }
        let shape = self.joiner.moves.interpreter.coder.decode(SHAPE_SLOT, code);
        self.tables.resize(self.tables.len().max(code as usize + 1), None);
        Ok(self.tables[code as usize].insert(self.engine.rules.of(&self.engine.compiled, shape)?))
    }

    #[inline]
    pub fn start_state(&mut self) {
        self.passing.clear();
        self.overwritten.clear();
        self.joiner.moves.trace.is_on = false;
        if std::mem::take(&mut self.inner_states) > 0 && !self.supposed.is_empty() {
            self.supposed = FxHashSet::default();
        }
    }

    pub fn count_inner_state(&mut self, message: &str) -> Evaluated<()> {
        self.inner_states += 1;
        if self.inner_states > MAX_INNER_STATES { Err(Fault::error(message, Pos::default())) } else { Ok(()) }
    }

    /// The numbers of the steps that something emits.
    pub fn passing_steps(&mut self, emit: impl FnOnce(&mut Self) -> Evaluated<()>) -> Evaluated<Interval> {
        let first = self.passing.list.len();
        emit(self)?;
        let steps = Interval::between(first, self.passing.list.len());
        Ok(Interval { first: FIRST_PASSING_STEP + steps.first, ..steps })
    }

    /// The steps that begin with a firing of the source state.
    pub fn steps_of(&mut self, table: &RuleTable, state: &[u32], firing: u32) -> Evaluated<Interval> {
        let mut inner = self.copy_of(state);
        let steps = self.passing_steps(|runs| runs.fire(table, state, &mut inner, firing, Path::default()));
        self.spare_states.push(inner);
        steps
    }

    fn copy_of(&mut self, state: &[u32]) -> Vec<u32> {
        let mut copy = self.spare_states.pop().unwrap_or_default();
        state.clone_into(&mut copy);
        copy
    }

    /// The same for a firing that begins an atomic run, from its decision tree if they are there.
    #[inline]
    pub fn remembered_steps(
        &mut self,
        table: &RuleTable,
        state: &[u32],
        firing: u32,
        tree: u32,
    ) -> Evaluated<Interval> {
        match self.joiner.firings.runs.find(tree, state, |_| {}) {
            Some(NONE) => self.steps_of(table, state, firing),
            Some(known) => Ok(self.joiner.firings.run_steps[known as usize]),
            None => self.trace_run(table, state, firing, tree),
        }
    }

    #[inline(never)]
    fn trace_run(&mut self, table: &RuleTable, state: &[u32], firing: u32, tree: u32) -> Evaluated<Interval> {
        let MoveTable { trace, compiled, .. } = &mut self.joiner.moves;
        trace.start(state.len());
        trace.glances.clear();
        trace.reads_components = table.positions.len() <= FEW_POSITIONS && !compiled.has_names;
        self.joiner.moves.has_grown = true;
        let first = self.passing.list.len();
        let mut steps = self.steps_of(table, state, firing)?;
        let Joiner { firings, moves, .. } = &mut self.joiner;
        let mut result = NONE;
        if std::mem::take(&mut moves.trace.is_on) {
            steps.first = firings.list.len() as u32;
            result = firings.run_steps.len() as u32;
            firings.run_steps.push(steps);
            for step in self.passing.list.drain(first..) {
                let first = firings.writes.len();
                firings.writes.extend_from_slice(step.writes.of(&self.passing.writes));
                let step = Step { writes: Interval::between(first, firings.writes.len()), ..step };
                firings.list.push(Firing { step, effect: Effect::Known, ..firings.list[firing as usize] });
            }
        }
        firings.runs.insert(tree, moves.trace.reads.iter().copied(), state, result);
        Ok(steps)
    }

    /// Emits the steps that go on from an inner state, and leaves that as it was. False if it has no firing.
    pub fn expand_inner(&mut self, source: &[u32], state: &mut Vec<u32>, path: Path) -> Evaluated<bool> {
        let table = self.rule_table(state)?;
        let mut enabled = self.joiner.spare.pop().unwrap_or_default();
        match path.leaders {
            Some((_, leader)) => self.joiner.join_led_by(leader, state, table, &mut enabled)?,
            None => self.joiner.join::<false>(state, table, &mut enabled)?,
        }
        self.joiner.moves.trace.is_on &= enabled.notices & notice::BY_NAMES == 0;
        self.select(&mut enabled, path);
        enabled.firings.iter().try_for_each(|&firing| self.fire(table, source, state, firing, path))?;
        if enabled.notices & notice::silent(table.has_stacks) != 0 && path.steps == 0 {
            self.expand_silently(table, source, state, path)?;
        }
        let has_firings = !enabled.firings.is_empty();
        self.joiner.spare.push(enabled);
        Ok(has_firings)
    }

    /// Drops the firings that a preferred move shuts out, and those that the path does not allow.
    pub fn select(&self, enabled: &mut Enabled, path: Path) {
        let Joiner { firings, moves, .. } = &self.joiner;
        let origin = |part: &Part| moves.outcomes[part.outcome].origin;
        let mut playing = Vec::new();
        if enabled.notices & notice::UNLESS != 0 {
            playing.extend(enabled.firings.iter().flat_map(|&firing| firings.parts_of(firing)).map(origin));
        }
        let is_shut_out = |part| {
            let mut rivals = moves.unless.get(&origin(part)).into_iter().flatten();
            rivals.any(|rivals| playing.iter().any(|other| rivals.contains(other)))
        };
        let groups = path.flags.iter().fold(0, |groups, flags| groups | flags & flag::GROUPS);
        enabled.firings.retain(|&firing| {
            let step = &firings.list[firing as usize].step;
            let parts = firings.parts_of(firing);
            let flags = parts
                .iter()
                .filter_map(|part| path.flags.get(part.position as usize))
                .fold(0, |all, flags| all | flags);
            flags & (flag::GROUPS | flag::IDLE) == groups
                && path
                    .leaders
                    .is_none_or(|(_, leader)| step.leader == leader && step.priority >= path.priority.max(0))
                && (playing.is_empty() || !parts.iter().any(is_shut_out))
        });
    }

    /// Emits the steps that begin, or go on, with a firing.
    fn fire(
        &mut self,
        table: &RuleTable,
        source: &[u32],
        state: &mut Vec<u32>,
        number: u32,
        path: Path,
    ) -> Evaluated<()> {
        let firing = self.joiner.firings.list[number as usize];
        let reshapes = firing.reshapes || !path.flags.is_empty();
        // A change of shape, or a renumbering of names, may write any slot.
        let whole = (reshapes || self.engine.compiled.has_names).then(|| self.copy_of(state));
        let Joiner { firings, moves: MoveTable { trace, .. }, .. } = &mut self.joiner;
        let rule = &table.rules[firing.rule];
        let written = trace.written.len();
        let overwritten = self.overwritten.len();
        trace.is_on &=
            trace.follows_shapes || trace.reads_components || firing.effect != Effect::Varies && !reshapes;
        for &(slot, code) in firing.step.writes.of(&firings.writes) {
            self.overwritten.push((slot, std::mem::replace(&mut state[slot as usize], code)));
            trace.note_write(slot);
        }
        let mut leader = Some(firing.successor).filter(|&position| position != NONE);
        let mut leaves = None;
        if let Some(before) = whole.as_ref().filter(|_| reshapes) {
            if trace.reads_components {
                let first = self.engine.compiled.first_component;
                (first..).take(table.positions.len()).for_each(|slot| trace.note_read(slot));
            }
            let leaves = leaves.insert(self.reshape(table, number, leader, state)?);
            self.trace_reshaping(table, before, state, leaves);
            leader =
                leaves.iter().position(|leaf| leaf.flags & flag::LEADS != 0).map(|position| position as u32);
        }
        let Joiner { labels, moves: MoveTable { names, interpreter, compiled, .. }, .. } = &mut self.joiner;
        let label = match firing.shows_names {
            true => labels.label_of(rule, names.reveal(interpreter, rule, firing.values)),
            false => firing.step.label,
        };
        if compiled.has_names && (leaves.is_some() || firing.moves_names || names.is_renaming()) {
            names.renumber(interpreter, state);
        }
        let version = match &whole {
            _ if !path.is_watched => Version::default(),
            Some(before) => self.versions.between(path.version, before, state),
            None => self.versions.after(path.version, &self.overwritten[overwritten..], state),
        };
        // A position in a supposed state is none of the source state's.
        let own_leader = if path.flags.is_empty() { firing.step.leader } else { NONE };
        let first_leader = path.leaders.map_or(own_leader, |(first, _)| first);
        self.run_states = if path.steps == 0 { 0 } else { self.run_states + u32::from(!path.is_watched) };
        let path = Path {
            steps: path.steps + 1,
            is_watched: path.is_watched,
            version,
            label: labels.extended(path.label, label),
            actions: path.actions + if label == INTERNAL { 0 } else { rule.actions.len() as u32 },
            fails: path.fails || rule.fails,
            priority: if path.steps == 0 { firing.step.priority } else { path.priority },
            leaders: leader.map(|leader| (first_leader, leader)),
            ..Path::default()
        };
        if self.engine.compiled.options.covers {
            self.joiner.note_taken(number);
        }
        let told = self
            .narration
            .as_mut()
            .map(|narration| narration.tell(&self.joiner, rule, number, leaves.as_deref()));
        if leader.is_none()
            || self.ends_run(source, state, path).map_err(|fault| self.placed(fault, number))?
        {
            self.emit(source, state, path, first_leader);
        }
        if let Some((narration, told)) = self.narration.as_mut().zip(told) {
            narration.untell(told);
        }
        self.joiner.moves.trace.undo_writes(written);
        let writes = self.overwritten.drain(overwritten..).rev();
        match whole {
            Some(before) => self.spare_states.push(std::mem::replace(state, before)),
            None => writes.for_each(|(slot, code)| state[slot as usize] = code),
        }
        Ok(())
    }

    /// Gives a fault that has no place in the source that of a firing.
    #[cold]
    fn placed(&self, mut fault: Box<Fault>, firing: u32) -> Box<Fault> {
        if let (0, Some(part)) = (fault.pos.line, self.joiner.firings.parts_of(firing).first()) {
            fault.pos = self.engine.compiled.act(self.joiner.moves.outcomes[part.outcome].act).pos;
        }
        fault
    }

    /// Goes on with an atomic run. True if it stops in this state: it is blocked, or it only goes round.
    fn ends_run(&mut self, source: &[u32], state: &mut Vec<u32>, path: Path) -> Evaluated<bool> {
        self.count_inner_state("an atomic run does not seem to end")?;
        if !path.is_watched && path.steps < SHORT_RUN && self.run_states < NARROW_RUN {
            return Ok(!self.expand_inner(source, state, path)?);
        }
        for (count, most, what) in
            [(path.steps, MAX_RUN_STEPS, "steps"), (path.actions, MAX_RUN_ACTIONS, "actions in its label")]
        {
            if count > most {
                let message = format!("an atomic run does not seem to end: it has over {most} {what}");
                return Err(Fault::error(message, Pos::default()));
            }
        }
        let here = (path.version, path.fails);
        let emitted = self.passing.list.len();
        // Whether a state comes again depends on slots that were never read.
        self.joiner.moves.trace.is_on = false;
        if !path.is_watched {
            self.on_path = FxHashMap::default();
            self.passed = FxHashSet::default();
            self.versions = Versions::default();
        }
        if let Some(&earlier) = self.on_path.get(&here) {
            self.lacks_labels |= earlier != path.label;
            return Ok(false);
        } else if !self.passed.insert((path.version, path.fails, path.label)) {
            return Ok(false);
        }
        self.on_path.insert(here, path.label);
        let has_firings = deeper(|| self.expand_inner(source, state, Path { is_watched: true, ..path }))?;
        self.on_path.remove(&here);
        Ok(!has_firings || !path.is_watched && self.passing.list.len() == emitted)
    }

    fn emit(&mut self, source: &[u32], target: &[u32], path: Path, leader: u32) {
        let label = self.joiner.labels.spell(path.label);
        let trace = &self.joiner.moves.trace;
        let writes = &mut self.passing.writes;
        let common = source.len().min(target.len());
        let first = writes.len();
        if trace.is_on {
            writes.extend(trace.written.iter().map(|&slot| (slot, target[slot as usize])));
        } else {
            let changed = (0..).zip(source.iter().zip(target)).filter(|(_, (old, new))| old != new);
            writes.extend(changed.map(|(slot, (_, &new))| (slot, new)));
            writes.extend((common as u32..).zip(&target[common..]).map(|(slot, &new)| (slot, new)));
            let gone = (common as u32..).zip(&source[common..]).filter(|(_, old)| **old != 0);
            writes.extend(gone.map(|(slot, _)| (slot, 0)));
        }
        let writes = Interval::between(first, writes.len());
        self.passing.list.push(Step { label, fails: path.fails, leader, priority: path.priority, writes });
        if let Some(narration) = &mut self.narration {
            narration.end_account();
        }
    }

    /// Puts the terms that the parts of a firing become in their places, and gives the leaves of the new shape.
    fn reshape(
        &mut self,
        table: &RuleTable,
        firing: u32,
        leader: Option<u32>,
        state: &mut Vec<u32>,
    ) -> Evaluated<Vec<Leaf>> {
        let Joiner { firings, moves: MoveTable { interpreter, outcomes, .. }, .. } = &mut self.joiner;
        let moved = |part: &Part| Leaf {
            term: outcomes[part.outcome].next,
            flags: if leader == Some(part.position) { flag::LEADS } else { 0 },
            origin: Some(part.position),
        };
        let moved: Vec<Leaf> = firings.parts_of(firing).iter().map(moved).collect();
        interpreter.reset(NO_POSITION);
        Tree::after_step(interpreter, state, &table.shape, &moved).plant(interpreter, Ended::Removed, state)
    }
}
