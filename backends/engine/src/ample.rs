//! Partial-order reduction: in a state where one or two components are independent of all that the others can ever
//! do, only their steps are taken.
//!
//! These are ample sets (Peled, "All from one, one for all", 1993). No step is put off for ever, because an ample
//! set has only steps that go forward in a fixed order of the nodes (Kurshan et al., "Static partial order
//! reduction", 1998). That needs no search stack, so it suits a parallel search. An ample set of one internal step
//! is τ-confluent, and keeps branching bisimilarity (Gerth et al., "A partial order approach to branching time logic
//! model checking", 1995).

use pahub_data::{Evaluated, Name, Tag, Value};
use pahub_ir::GateRole;
use rustc_hash::FxHashMap;

use crate::Stepper;
use crate::cache::NONE;
use crate::footprints::{Footprints, Touches, traits};
use crate::form::term;
use crate::plan::Plan;
use crate::slots::SHAPE_SLOT;

/// What a reduced graph must still have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preserved {
    /// Deadlocks, failed assertions, run-time errors, and the runs of the observed expressions up to stuttering.
    Runs,
    /// Divergence-sensitive branching bisimilarity.
    Branching,
}

/// Things that components contend for. A use by one conflicts with the same bit among the claims of another.
#[derive(Clone, Copy, Default)]
struct Resources {
    /// Used by writing; claimed by reading or writing.
    contents: u128,
    /// Used by reading; claimed by writing.
    constancy: u128,
    /// Used by waiting for a partner at a port; claimed by playing there.
    partners: u128,
    /// Used by coming to a port; claimed by behaving differently when nobody is there.
    absences: u64,
    /// Private names, as channels.
    channels: u64,
}

impl Resources {
    #[inline(always)]
    fn with(self, other: Resources, join: impl Fn(u128, u128) -> u128) -> Resources {
        Resources {
            contents: join(self.contents, other.contents),
            constancy: join(self.constancy, other.constancy),
            partners: join(self.partners, other.partners),
            absences: join(self.absences.into(), other.absences.into()) as u64,
            channels: join(self.channels.into(), other.channels.into()) as u64,
        }
    }

    #[inline(always)]
    fn or(self, other: Resources) -> Resources {
        self.with(other, |left, right| left | right)
    }

    #[inline(always)]
    fn and(self, other: Resources) -> Resources {
        self.with(other, |left, right| left & right)
    }

    #[inline(always)]
    fn without(self, other: Resources) -> Resources {
        self.with(other, |left, right| left & !right)
    }

    #[inline(always)]
    fn is_empty(self) -> bool {
        self.contents | self.constancy | self.partners | u128::from(self.absences | self.channels) == 0
    }
}

/// The partner that a component waits for if it could meet one that has not been started yet.
const NEWCOMER: u128 = 1 << 127;

fn port_bit(port: u32) -> u128 {
    1 << (port % 127)
}

fn name_bit(name: Value) -> u64 {
    1 << (name.bits().wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 58)
}

/// A component, as far as independence goes.
#[derive(Clone, Copy, Default)]
struct Profile {
    /// By its next transition. None if that cannot be told.
    uses: Option<Resources>,
    claims: Resources,
    is_atomic: bool,
}

#[derive(Default)]
pub(crate) struct Profiles {
    list: Vec<Profile>,
    /// By position and code: a shape, and the profile there.
    latest: Vec<Vec<(u32, u32)>>,
    /// By shape and position, and the nodes and names of a component.
    numbers: FxHashMap<(u32, u32, Vec<Value>), u32>,
    /// By position, in the state in hand.
    present: Vec<u32>,
}

impl Stepper<'_> {
    /// Drops steps of the state last expanded, and says whether it did. Those that stay must have labels that pass
    /// a test: they must be possible and, for [`Preserved::Branching`], internal.
    pub fn reduce(
        &mut self,
        state: &[u32],
        preserved: Preserved,
        mut passes: impl FnMut(u32) -> bool,
    ) -> Evaluated<bool> {
        if self.step_numbers().len() < 2 {
            return Ok(false);
        } else if let Some(net) = self.network.dependencies() {
            return Ok(self.keep_stubborn_set(net, state, preserved, passes));
        }
        let plan = self.plan(state)?;
        let footprints = self.network.footprints();
        if plan.components.len() < 2 || plan.has_disruption || footprints.has_urgent_steps {
            return Ok(false);
        }
        // What one, two and three components claim. The observer counts as three.
        let mut claimed = [Resources { contents: self.network.observed_cells, ..Resources::default() }; 3];
        self.profiles.present.clear();
        for position in 0..plan.seats.len() as u32 {
            let profile = self.profile_of(plan, footprints, state, position)?;
            self.profiles.present.push(profile);
            let own = self.profiles.list[profile as usize].claims;
            claimed =
                [claimed[0].or(own), claimed[1].or(claimed[0].and(own)), claimed[2].or(claimed[1].and(own))];
        }
        for in_pairs in [false, true] {
            let mut tried = None;
            for index in 0..self.step_numbers().len() {
                let (step, writes) = self.step(self.step_numbers()[index]);
                let mut positions =
                    writes.iter().filter_map(|(slot, _)| slot.checked_sub(self.first_component));
                let partner =
                    if in_pairs { positions.find(|&other| other != step.leader) } else { Some(step.leader) };
                let Some(group) = partner.map(|partner| [step.leader, partner]) else { continue };
                if tried.replace(group) != Some(group)
                    && self.is_independent(group, claimed)
                    && self.is_ample(state, footprints, group, preserved, &mut passes)
                {
                    self.retain_steps(|step| group.contains(&step.leader));
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    #[inline]
    fn is_independent(&self, group: [u32; 2], [once, twice, thrice]: [Resources; 3]) -> bool {
        let profile = |position: u32| {
            self.profiles.present.get(position as usize).map(|&number| &self.profiles.list[number as usize])
        };
        let [Some(first), Some(second)] = group.map(profile) else { return false };
        let Some((uses, more)) = first.uses.zip(second.uses) else { return false };
        if group[0] == group[1] {
            return uses.and(twice.or(once.without(first.claims))).is_empty();
        }
        let by_others = thrice
            .or(twice.without(first.claims.and(second.claims)))
            .or(once.without(first.claims.or(second.claims)));
        // In an atomic run, one could lead the other beyond its next transition.
        !first.is_atomic && !second.is_atomic && uses.or(more).and(by_others).is_empty()
    }

    fn is_ample(
        &mut self,
        state: &[u32],
        footprints: &Footprints,
        group: [u32; 2],
        preserved: Preserved,
        passes: &mut impl FnMut(u32) -> bool,
    ) -> bool {
        let mut count = 0;
        for index in 0..self.step_numbers().len() {
            let number = self.step_numbers()[index];
            let step = *self.step(number).0;
            if group.contains(&step.leader) {
                count += 1;
                if step.priority != 0 || !passes(step.label) || !self.goes_forward(state, footprints, number)
                {
                    return false;
                }
            }
        }
        count < self.step_numbers().len() && (count == 1 || preserved == Preserved::Runs)
    }

    fn goes_forward(&mut self, state: &[u32], footprints: &Footprints, number: u32) -> bool {
        let mut gain = 0;
        for index in 0..self.step(number).1.len() {
            let (slot, code) = self.step(number).1[index];
            if slot == SHAPE_SLOT
                || slot >= self.first_component && (code == 0 || slot as usize >= state.len())
            {
                return false;
            } else if slot >= self.first_component {
                let mut rank = |code| match self.runner.view(self.coder.decode(slot, code)).0 {
                    Some(Tag::Control(node)) => {
                        footprints.ranks.get(node as usize).map_or(0, |&rank| i64::from(rank))
                    }
                    _ => 0,
                };
                gain += rank(code) - rank(state[slot as usize]);
            }
        }
        gain > 0
    }

    #[inline]
    fn profile_of(
        &mut self,
        plan: &Plan,
        footprints: &Footprints,
        state: &[u32],
        position: u32,
    ) -> Evaluated<u32> {
        let code = state[(self.first_component + position) as usize] as usize;
        match self.profiles.latest.get(position as usize).and_then(|codes| codes.get(code)) {
            Some(&(shape, number)) if shape == state[SHAPE_SLOT as usize] => Ok(number),
            _ => self.find_profile(plan, footprints, state, position),
        }
    }

    #[inline(never)]
    fn find_profile(
        &mut self,
        plan: &Plan,
        footprints: &Footprints,
        state: &[u32],
        position: u32,
    ) -> Evaluated<u32> {
        let slot = self.first_component + position;
        let shape = state[SHAPE_SLOT as usize];
        let component = self.coder.decode(slot, state[slot as usize]);
        // Which channels a component uses next depends on all its variables.
        let outline = if self.has_names {
            vec![component]
        } else {
            self.nodes_of(component).map(Value::count).collect()
        };
        let key = (shape, position, outline);
        let number = match self.profiles.numbers.get(&key) {
            Some(&number) => number,
            None => {
                let profile = self.make_profile(plan, footprints, state, position)?;
                self.profiles.list.push(profile);
                *self.profiles.numbers.entry(key).or_insert(self.profiles.list.len() as u32 - 1)
            }
        };
        let latest = &mut self.profiles.latest;
        let code = state[slot as usize] as usize;
        latest.resize(latest.len().max(position as usize + 1), Vec::new());
        let codes = &mut latest[position as usize];
        codes.resize(codes.len().max(code + 1), (NONE, 0));
        codes[code] = (shape, number);
        Ok(number)
    }

    /// The nodes of a component's frames, from the top.
    pub(crate) fn nodes_of(&self, mut frame: Value) -> impl Iterator<Item = u32> {
        std::iter::from_fn(move || match self.runner.view(frame) {
            (Some(Tag::Control(node)), [below, ..]) if node != term::DONE => {
                frame = *below;
                Some(node)
            }
            _ => None,
        })
    }

    fn make_profile(
        &mut self,
        plan: &Plan,
        footprints: &Footprints,
        state: &[u32],
        position: u32,
    ) -> Evaluated<Profile> {
        let network = self.network;
        let slot = self.first_component + position;
        let seat = &plan.seats[position as usize];
        let component = self.coder.decode(slot, state[slot as usize]);
        let nodes: Vec<u32> = self.nodes_of(component).collect();
        let ever = nodes.iter().fold(Touches::default(), |all, &node| all | footprints.ever[node as usize]);
        let next = nodes.first().map(|&node| footprints.next[node as usize]).unwrap_or_default();
        let has = |touches: Touches, kind: u32| touches.kinds >> (kind % 128) & 1 != 0;
        let is_channel = |kind: u32| match network.form.kinds[kind as usize][..] {
            [(gate, _)] if !footprints.has_multi_actions && network.program.cells.is_empty() => {
                matches!(network.model()[gate].role, GateRole::Channel { .. })
            }
            _ => false,
        };
        let mut plays = 0;
        let mut awaits = 0;
        let mut awaits_next = 0;
        for &(kind, route) in seat.routes.iter().filter(|(kind, _)| has(ever, *kind)) {
            for &port in &plan.routes[route as usize].ports {
                let partners =
                    plan.ports[port as usize].partners.iter().fold(0, |all, &other| all | port_bit(other));
                (plays, awaits) = (plays | port_bit(port), awaits | partners);
                awaits_next |= if has(next, kind) && !is_channel(kind) { partners } else { 0 };
            }
        }
        let is_bound = |kind: u32| footprints.has_multi_actions || !network.form.unconditional[kind as usize];
        let kinds = |touches| (0..network.form.kinds.len() as u32).filter(move |&kind| has(touches, kind));
        if kinds(next).any(|kind| is_bound(kind) && !is_channel(kind)) {
            awaits_next |= NEWCOMER;
        }
        if seat.is_stack || ever.traits & traits::FORKS != 0 {
            (plays, awaits) = (u128::MAX, if kinds(ever).any(is_bound) { u128::MAX } else { 0 });
        } else if kinds(ever).any(is_bound) {
            awaits |= NEWCOMER;
        }
        let fold = |ports: u128| ports as u64 | (ports >> 64) as u64;
        let names = self.names_in(component);
        let takes_names = seat.is_stack || ever.traits & traits::TAKES_NAMES != 0;
        let claims = Resources {
            contents: ever.reads | ever.writes,
            constancy: ever.writes,
            partners: plays,
            absences: if ever.traits & (traits::ATOMIC | traits::PREFERS) == 0 { 0 } else { fold(awaits) },
            channels: if takes_names {
                u64::MAX
            } else {
                names.iter().fold(0, |all, &name| all | name_bit(name))
            },
        };
        // The environment's names and their indices depend on who holds one.
        let is_opaque = seat.is_stack
            || nodes.is_empty()
            || next.traits & (traits::FORKS | traits::RETURNS) != 0
            || names.iter().any(|name| matches!(name.as_name(), Some(Name::Shown(..))))
            || self.has_names && (next.traits & traits::ATOMIC != 0 || !network.program.cells.is_empty());
        let channels = if is_opaque { None } else { self.channels_next(state, position, is_channel)? };
        // One that has not been started may test for any partner.
        let arrivals = fold(plays) | u64::from(kinds(ever).any(is_bound)) << 62;
        // Once another shows a name, the next index depends on who still holds it.
        let showable =
            names.iter().filter(|&&name| self.is_revealed(name)).fold(0, |all, &name| all | name_bit(name));
        let uses = channels.map(|channels| Resources {
            contents: next.writes,
            constancy: next.reads,
            partners: awaits_next,
            absences: arrivals,
            channels: channels | showable,
        });
        Ok(Profile { uses, claims, is_atomic: next.traits & traits::ATOMIC != 0 })
    }

    /// The channels of a component's moves. None if it has a move that is not on a private channel or internal.
    fn channels_next(
        &mut self,
        state: &[u32],
        position: u32,
        is_channel: impl Fn(u32) -> bool,
    ) -> Evaluated<Option<u64>> {
        if !self.has_names {
            return Ok(Some(0));
        }
        let trees = self.trees_of::<false>(state, position);
        let leaf = self.leaf_of::<false>(state, position, trees, trees.first)?;
        let mut moves = self.cache.leaves[leaf as usize].moves.of(&self.cache.moves).iter();
        Ok(moves.try_fold(0, |all, found| match found.first_offer.as_name() {
            Some(Name::Anonymous(..)) if is_channel(found.kind) => Some(all | name_bit(found.first_offer)),
            _ => (self.network.form.kinds[found.kind as usize].is_empty() && !found.is_open).then_some(all),
        }))
    }

    pub(crate) fn names_in(&self, component: Value) -> Vec<Value> {
        let mut names = Vec::new();
        let mut pending = vec![component].into_iter().filter(|_| self.has_names).collect::<Vec<_>>();
        while let Some(value) = pending.pop() {
            match self.runner.view(value) {
                (
                    Some(
                        Tag::Control(_)
                        | Tag::Sequence
                        | Tag::Constructor(_)
                        | Tag::Set
                        | Tag::Bag
                        | Tag::Closure(_),
                    ),
                    parts,
                ) => pending.extend(parts),
                _ => names.extend(value.as_name().map(|_| value)),
            }
        }
        names
    }
}
