//! Partial-order reduction: where a *group* of components is independent of all that the others can ever do, only its
//! steps are taken.
//!
//! These are ample sets (Peled, "All from one, one for all", 1993). A group grows as a stubborn set does (Valmari, "A
//! stubborn attack on state explosion", 1990): each member brings in those who may disturb its next transition, and one
//! that is blocked brings in only those who may enable it.
//!
//! No step may be put off for ever. So either a group has only steps that go forward in a fixed order of the nodes
//! (Kurshan et al., "Static partial order reduction", 1998), or the search makes sure afterwards that no cycle has only
//! reduced states. Neither needs a search stack, so both suit a parallel search. An ample set of one internal step
//! is τ-confluent, and keeps branching bisimilarity (Gerth et al., "A partial order approach to branching time logic
//! model checking", 1995).

mod profile;
mod profiles;

use pahub_data::Evaluated;

use crate::moves::MoveTable;
use crate::outlook::Need;
use crate::slots::{FIRST_CELL, SHAPE_SLOT};
use crate::stepper::Stepper;
use crate::steps::{FIRST_PASSING_STEP, Preserved};
use profile::{Context, conflict};
use profiles::{Present, Profiles};

#[derive(Clone, Copy)]
pub(crate) struct Demand {
    pub preserved: Preserved,
    /// Whether a group may have steps that go back.
    pub may_go_back: bool,
}

/// A component of the state in hand.
#[derive(Clone, Copy)]
struct Candidate {
    own: Present,
    /// It leads so many steps.
    steps: u32,
    /// The seed of the last group that it was in.
    seed: u32,
    /// No group that has it can be better than the best so far.
    is_hopeless: bool,
}

#[derive(Default)]
pub(crate) struct AmpleSets {
    profiles: Profiles,
    /// By position.
    candidates: Vec<Candidate>,
    /// By step.
    leaders: Vec<u32>,
    group: Vec<u32>,
    kept: Vec<u32>,
    /// Whether one of the steps that were last kept goes back.
    pub goes_back: bool,
}

impl AmpleSets {
    /// Keeps only the steps of the independent group that has the fewest.
    pub fn reduce(
        &mut self,
        stepper: &mut Stepper,
        state: &[u32],
        demand: Demand,
        mut passes: impl FnMut(u32) -> bool,
    ) -> Evaluated<bool> {
        let table = stepper.runs.rule_table(state)?;
        let footprints = stepper.runs.engine.footprints();
        let context = Context { state, table, footprints };
        if table.components.len() < 2 || table.has_disruption || footprints.has_urgent_steps {
            return Ok(false);
        }
        self.leaders.clear();
        self.leaders.extend(stepper.step_numbers().iter().map(|&number| stepper.step(number).0.leader));
        if self.leaders.iter().all(|&leader| leader == self.leaders[0]) {
            return Ok(false);
        }
        self.candidates.clear();
        for position in 0..table.positions.len() as u32 {
            let own = self.profiles.at(stepper.moves(), context, position)?;
            self.candidates.push(Candidate { own, steps: 0, seed: u32::MAX, is_hopeless: false });
        }
        let mut all = 0;
        for (index, (&leader, &number)) in self.leaders.iter().zip(stepper.step_numbers()).enumerate() {
            // How many steps a long atomic run has depends on whether labels are spelled, and the choice must not.
            let follows = number >= FIRST_PASSING_STEP && index > 0 && self.leaders[index - 1] == leader;
            let weight = u32::from(!follows || demand.preserved == Preserved::Branching);
            all += weight;
            if let Some(candidate) = self.candidates.get_mut(leader as usize) {
                candidate.steps += weight;
            }
        }
        // Branching bisimilarity is kept only by a set of one step.
        let mut best = if demand.preserved == Preserved::Branching { 2 } else { all };
        self.kept.clear();
        for index in 0..self.leaders.len() {
            let seed = self.leaders[index];
            if self.candidates.get(seed as usize).is_none_or(|candidate| candidate.is_hopeless) {
                continue;
            }
            if let Some(steps) = self.close_group(stepper.moves(), state, seed, demand.preserved, best)
                && let Some(goes_back) = self.judge(stepper, context, seed, &mut passes)
                && (demand.may_go_back || !goes_back)
            {
                let all = stepper.step_numbers().iter().zip(&self.leaders);
                let members = all.filter(|&(_, &leader)| is_member(&self.candidates, leader, seed));
                self.kept.clear();
                self.kept.extend(members.map(|(number, _)| number));
                self.goes_back = goes_back;
                best = steps;
            }
            self.candidates[seed as usize].is_hopeless = true;
            if best == 1 {
                break;
            }
        }
        if !self.kept.is_empty() {
            stepper.keep_numbers(&self.kept);
        }
        Ok(!self.kept.is_empty())
    }

    /// The count of the steps of the group that grows from a component, if it is below a bound.
    #[inline]
    fn close_group(
        &mut self,
        moves: &mut MoveTable,
        state: &[u32],
        seed: u32,
        preserved: Preserved,
        bound: u32,
    ) -> Option<u32> {
        let is_fair = preserved == Preserved::FairRuns;
        let mut steps = self.candidates[seed as usize].steps;
        let mut has_atomic_run = false;
        let mut has_partners = false;
        self.group.clear();
        self.group.push(seed);
        self.candidates[seed as usize].seed = seed;
        let mut done = 0;
        while let Some(&member) = self.group.get(done) {
            done += 1;
            let member = self.candidates[member as usize];
            let next = self.profiles.next(member.own.profile)?;
            has_atomic_run |= next.is_atomic;
            has_partners |= next.has_ports;
            // Fairness asks who is enabled, so no step may be moved that enables or disables an outsider.
            let counted = match member.steps > 0 || next.has_ports {
                false => conflict::READ | conflict::OTHER_END,
                true if is_fair || lacks_something(&next.needs, moves, state) => u8::MAX,
                true => conflict::READ | conflict::STEP,
            };
            for (position, other) in (0..).zip(&mut self.candidates) {
                if other.seed != seed
                    && self.profiles.conflict(member.own.profile, other.own.claims) & counted != 0
                {
                    steps += other.steps;
                    if other.is_hopeless || steps >= bound {
                        return None;
                    }
                    other.seed = seed;
                    self.group.push(position);
                }
            }
        }
        // In an atomic run, one could lead a partner beyond its next transition.
        let is_sound = !has_partners || !is_fair && (!has_atomic_run || self.group.len() == 1);
        (is_sound && steps < bound).then_some(steps)
    }

    /// Whether a step of the group goes back. It is None if one of them cannot stand in for the others.
    fn judge(
        &mut self,
        stepper: &mut Stepper,
        context: Context,
        seed: u32,
        passes: &mut impl FnMut(u32) -> bool,
    ) -> Option<bool> {
        let Context { state, footprints, .. } = context;
        let first_component = footprints.is_observed.len() as u32;
        let mut goes_back = false;
        for (index, &leader) in self.leaders.iter().enumerate() {
            if !is_member(&self.candidates, leader, seed) {
                continue;
            }
            let number = stepper.step_numbers()[index];
            let (step, writes) = stepper.step(number);
            if step.priority != 0 || !passes(step.label) {
                return None;
            }
            let mut gain = 0;
            for write in 0..writes.len() {
                let (slot, code) = stepper.step(number).1[write];
                match slot.checked_sub(first_component) {
                    None if slot == SHAPE_SLOT => return None,
                    None if footprints.is_observed[slot as usize] && code != state[slot as usize] => {
                        return None;
                    }
                    None => {}
                    Some(position) => {
                        let before = self.candidates.get(position as usize).filter(|_| code != 0)?.own.rank;
                        gain += self.profiles.rank(stepper.moves(), footprints, position, code) - before;
                    }
                }
            }
            goes_back |= gain <= 0;
        }
        Some(goes_back)
    }
}

fn is_member(candidates: &[Candidate], position: u32, seed: u32) -> bool {
    candidates.get(position as usize).is_some_and(|candidate| candidate.seed == seed)
}

/// Whether one of these queues is empty or full, so that a step at its other end would enable a move.
#[inline]
fn lacks_something(needs: &[(u32, Need)], moves: &mut MoveTable, state: &[u32]) -> bool {
    needs.iter().any(|&(cell, need)| {
        let slot = FIRST_CELL + cell;
        let length = moves.compiled.parts(moves.interpreter.coder.decode(slot, state[slot as usize])).len();
        match need {
            Need::Message => length == 0,
            Need::Room(bound) => length as i64 >= bound,
        }
    })
}
