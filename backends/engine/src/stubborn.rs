//! Partial-order reduction of nets, by stubborn sets (Valmari, "Stubborn sets for reduced state space generation",
//! 1990): transitions that no run of the others can disable, enable or fail to commute with.
//!
//! No step is put off for ever, because each step of a set lowers the marking in a lexicographic order of the places.

use std::collections::BTreeSet;

use pahub_data::{Tag, Value};
use pahub_ir::{Expr, Model};

use crate::arcs::{self, Arcs};
use crate::cache::NONE;
use crate::slots::FIRST_CELL;
use crate::{FIRST_PASSING_STEP, Preserved, Stepper};

/// Each place has a list of the transitions that have each of these roles.
#[derive(Clone, Copy)]
enum Role {
    Needs,
    Inspects,
    Raises,
    Lowers,
}

const ROLES: usize = 4;

fn lists(places: &BTreeSet<usize>, role: Role) -> impl Iterator<Item = u32> {
    places.iter().map(move |place| (place * ROLES + role as usize) as u32)
}

/// The lists that a set must hold if it holds a transition.
struct Demands {
    if_enabled: Vec<u32>,
    /// If it is disabled by a counter, one list will do: the slot, its least value, and that list.
    scapegoats: Vec<(u32, i64, u32)>,
    if_disabled: Vec<u32>,
    is_observed: bool,
}

pub(crate) struct Dependencies {
    /// By process.
    numbers: Vec<u32>,
    demands: Vec<Demands>,
    lists: Vec<Vec<u32>>,
    /// By cell: the rank of its place.
    ranks: Vec<u32>,
}

impl Dependencies {
    pub fn of(model: &Model, observed: &[Expr]) -> Option<Dependencies> {
        let by_process = arcs::transitions(model)?;
        let transitions: Vec<&Arcs> = by_process.iter().flatten().collect();
        let mut ranks = Vec::new();
        let mut slots = Vec::new();
        let mut seen = BTreeSet::new();
        for (shared, rank) in model.shared.iter().zip(arcs::ranks(model, &transitions)) {
            slots.push(FIRST_CELL + ranks.len() as u32);
            ranks.resize(ranks.len() + shared.ty.cells_of_place()?, rank);
        }
        observed.iter().for_each(|expr| arcs::places_in(expr, &mut seen));
        let mut all = vec![Vec::new(); model.shared.len() * ROLES];
        for (number, arcs) in (0..).zip(&transitions) {
            let reads = lists(&arcs.needs, Role::Needs).chain(lists(&arcs.inspects, Role::Inspects));
            let writes = lists(&arcs.raises, Role::Raises).chain(lists(&arcs.lowers, Role::Lowers));
            reads.chain(writes).for_each(|list| all[list as usize].push(number));
        }
        let demands = transitions.iter().map(|arcs| {
            let changers = || lists(&arcs.inspects, Role::Raises).chain(lists(&arcs.inspects, Role::Lowers));
            let rivals = lists(&arcs.needs, Role::Lowers).chain(lists(&arcs.lowers, Role::Needs));
            let inspectors = lists(&arcs.lowers, Role::Inspects).chain(lists(&arcs.raises, Role::Inspects));
            let feeders = lists(&arcs.needs, Role::Raises).filter(|_| arcs.has_bindings);
            let scapegoat = |&(place, least): &(usize, i64)| {
                (slots[place], least, (place * ROLES + Role::Raises as usize) as u32)
            };
            Demands {
                if_enabled: rivals.chain(inspectors).chain(changers()).chain(feeders).collect(),
                scapegoats: arcs.thresholds.iter().map(scapegoat).collect(),
                if_disabled: lists(&arcs.needs, Role::Raises).chain(changers()).collect(),
                is_observed: !arcs.raises.is_disjoint(&seen) || !arcs.lowers.is_disjoint(&seen),
            }
        });
        let mut next = 0..;
        let numbers = by_process.iter().map(|arcs| arcs.as_ref().and_then(|_| next.next()).unwrap_or(NONE));
        Some(Dependencies { numbers: numbers.collect(), demands: demands.collect(), lists: all, ranks })
    }
}

#[derive(Clone, Copy, Default)]
struct Standing {
    steps: u32,
    /// No set that holds it can be better than the best so far.
    is_hopeless: bool,
    /// The last set that held it.
    set: u64,
}

/// Scratch space.
#[derive(Default)]
pub(crate) struct Sets {
    /// The transition of each step.
    owners: Vec<u32>,
    standings: Vec<Standing>,
    /// By list: the last set that held it.
    list_sets: Vec<u64>,
    set: u64,
    pending: Vec<u32>,
    kept: Vec<u32>,
    changes: Vec<(u32, i64)>,
}

impl Stepper<'_> {
    /// Keeps the steps of the smallest stubborn set that is found, and says whether those are fewer than all.
    pub(crate) fn keep_stubborn_set(
        &mut self,
        net: &Dependencies,
        state: &[u32],
        preserved: Preserved,
        mut passes: impl FnMut(u32) -> bool,
    ) -> bool {
        if self.step_numbers().iter().any(|&number| number >= FIRST_PASSING_STEP) {
            return false;
        }
        let mut sets = std::mem::take(&mut self.sets);
        sets.standings.resize(net.demands.len(), Standing::default());
        sets.list_sets.resize(net.lists.len(), 0);
        for index in 0..self.step_numbers().len() {
            let number = self.step_numbers()[index];
            let summand = self.cache.outcomes[self.firings.parts_of(number)[0].outcome as usize].summand;
            let process = self.network.form.instance_of(summand).process;
            let owner = net.numbers[process.expect("every action of a net is in a transition").index()];
            let is_fit = !net.demands[owner as usize].is_observed
                && passes(self.step(number).0.label)
                && self.lowers_marking(net, state, number, &mut sets.changes);
            sets.owners.push(owner);
            sets.standings[owner as usize].steps += 1;
            sets.standings[owner as usize].is_hopeless |= !is_fit;
        }
        let mut best = if preserved == Preserved::Branching { 2 } else { sets.owners.len() as u32 };
        sets.kept.clear();
        for index in 0..sets.owners.len() {
            let seed = sets.owners[index];
            if best > 1
                && let Some(size) = self.close_set(net, state, &mut sets, seed, best)
            {
                let is_in = |owner: u32| sets.standings[owner as usize].set == sets.set;
                sets.kept.clear();
                sets.kept.extend(
                    self.step_numbers()
                        .iter()
                        .zip(&sets.owners)
                        .filter(|(_, owner)| is_in(**owner))
                        .map(|(number, _)| number),
                );
                best = size;
            }
            sets.standings[seed as usize].is_hopeless = true;
        }
        sets.owners.drain(..).for_each(|owner| sets.standings[owner as usize] = Standing::default());
        let reduces = !sets.kept.is_empty();
        if reduces {
            self.keep_numbers(&sets.kept);
        }
        self.sets = sets;
        reduces
    }

    /// The number of steps in the set that grows from a transition, if it is below a bound.
    fn close_set(
        &mut self,
        net: &Dependencies,
        state: &[u32],
        sets: &mut Sets,
        seed: u32,
        bound: u32,
    ) -> Option<u32> {
        let Sets { standings, list_sets, set, pending, .. } = sets;
        let mut size = 0;
        let mut members = std::slice::from_ref(&seed);
        *set += 1;
        pending.clear();
        loop {
            for &member in members {
                let standing = &mut standings[member as usize];
                let demands = &net.demands[member as usize];
                if std::mem::replace(&mut standing.set, *set) == *set {
                    continue;
                }
                size += standing.steps;
                (!standing.is_hopeless && size < bound).then_some(())?;
                let mut lacks = |&&(slot, least, _): &&(u32, i64, u32)| {
                    self.coder
                        .decode(slot, state[slot as usize])
                        .as_small()
                        .is_some_and(|tokens| tokens < least)
                };
                let cost = |list: &&u32| match list_sets[**list as usize] == *set {
                    true => 0,
                    false => net.lists[**list as usize].len(),
                };
                let demanded = match standing.steps {
                    0 => {
                        let scapegoats = demands.scapegoats.iter().filter(&mut lacks).map(|(.., list)| list);
                        scapegoats.min_by_key(cost).map_or(&demands.if_disabled[..], std::slice::from_ref)
                    }
                    _ => &demands.if_enabled,
                };
                pending.extend(
                    demanded
                        .iter()
                        .filter(|&&list| std::mem::replace(&mut list_sets[list as usize], *set) != *set),
                );
            }
            let Some(list) = pending.pop() else { return Some(size) };
            members = &net.lists[list as usize];
        }
    }

    fn tokens(&mut self, slot: u32, code: u32) -> Option<i64> {
        let count = |count: &Value| u32::try_from(count.as_small()?).ok().map(i64::from);
        let contents = self.coder.decode(slot, code);
        match self.runner.view(contents) {
            (Some(Tag::Bag), entries) => entries.iter().skip(1).step_by(2).map(count).sum(),
            _ => count(&contents),
        }
    }

    /// Whether the first place whose number of tokens a step changes has fewer afterwards.
    fn lowers_marking(
        &mut self,
        net: &Dependencies,
        state: &[u32],
        number: u32,
        changes: &mut Vec<(u32, i64)>,
    ) -> bool {
        changes.clear();
        for index in 0..self.step(number).1.len() {
            let (slot, code) = self.step(number).1[index];
            let Some(&rank) = net.ranks.get(slot.wrapping_sub(FIRST_CELL) as usize) else { continue };
            let tokens = [state[slot as usize], code].map(|code| self.tokens(slot, code));
            let [Some(before), Some(after)] = tokens else { return false };
            changes.push((rank, after - before));
        }
        changes.sort_unstable();
        let totals = changes
            .chunk_by(|left, right| left.0 == right.0)
            .map(|place| place.iter().map(|change| change.1).sum::<i64>());
        totals.into_iter().find(|&total| total != 0).is_some_and(|total| total < 0)
    }
}
