//! Gives the roles of a joint to moves and settles their values. Each result is worked out once.

use pahub_data::{Cause, Effort, Evaluated, Name, Tag, Value};
use pahub_ir::Mark;
use rustc_hash::FxHashMap;

use crate::cache::NONE;
use crate::firings::{Batch, Bid, Effect, Firing, Part, Post, Routed, Span, Want, notice};
use crate::form::term;
use crate::labels::INTERNAL;
use crate::plan::{Joint, Plan};
use crate::steps::Step;
use crate::{Stepper, Usage};

/// Scratch space.
#[derive(Default)]
pub(crate) struct Casting {
    /// By role: the move chosen, and its outcome once it has one.
    cast: Vec<(Bid, u32)>,
    values: Vec<Value>,
    trail: Vec<u32>,
    /// Those of the want and of the batch that are being made.
    signature: u64,
    notices: u32,
    bits: FxHashMap<Value, u8>,
    arrivals: Vec<(u32, u32)>,
}

impl Casting {
    fn start(&mut self, joint: &Joint) {
        self.cast.clear();
        self.trail.clear();
        self.values.clear();
        self.values.resize(joint.value_count, Value::HOLE);
    }

    fn retract(&mut self, length: usize) {
        self.trail.drain(length..).for_each(|place| self.values[place as usize] = Value::HOLE);
    }

    fn signature_of(&mut self, offer: Value) -> u64 {
        if self.bits.len() < 1 << 12 && offer != Value::HOLE {
            let next = self.bits.len() as u8 % 64;
            return 1 << *self.bits.entry(offer).or_insert(next);
        }
        match offer {
            Value::HOLE => u64::MAX,
            _ => 1 << self.bits.get(&offer).copied().unwrap_or((offer.bits() % 61) as u8),
        }
    }
}

impl Stepper<'_> {
    /// Makes a leaf serve a shape.
    #[inline(never)]
    pub(crate) fn route(&mut self, plan: &Plan, shape: u32, position: u32, leaf: u32) -> Evaluated<()> {
        let last = self.cache.routed[leaf as usize];
        let known = match last.shape {
            NONE => None,
            _ => {
                self.firings.routed.entry((leaf, last.shape)).or_insert(last);
                self.firings.routed.get(&(leaf, shape)).copied()
            }
        };
        self.cache.routed[leaf as usize] = match known {
            Some(routed) => routed,
            None => self.route_anew(plan, shape, position, leaf)?,
        };
        Ok(())
    }

    fn route_anew(&mut self, plan: &Plan, shape: u32, position: u32, leaf: u32) -> Evaluated<Routed> {
        let start = self.open_batch();
        let first_post = self.firings.posts.len();
        let moves = self.cache.leaves[leaf as usize].moves;
        let routes = &plan.seats[position as usize].routes;
        let mut arrivals = std::mem::take(&mut self.casting.arrivals);
        arrivals.clear();
        for number in moves.numbers() {
            let kind = self.cache.moves[number as usize].kind;
            if let Ok(index) = routes.binary_search_by_key(&kind, |route| route.0) {
                let route = &plan.routes[routes[index].1 as usize];
                route
                    .alone
                    .iter()
                    .try_for_each(|&joint| self.act_alone(plan, joint, Bid { position, number }))?;
                arrivals.extend(route.ports.iter().map(|&port| (port, number)));
            }
        }
        arrivals.sort_unstable();
        for group in arrivals.chunk_by(|left, right| left.0 == right.0) {
            let port = group[0].0;
            let bids = group.iter().map(|&(_, number)| Bid { position, number });
            if plan.ports[port as usize].is_awaited {
                let signature = bids.clone().fold(0, |all, bid| {
                    all | self.signature_of(self.cache.moves[bid.number as usize].first_offer)
                });
                let first = self.firings.bids.len();
                self.firings.bids.extend(bids.clone());
                let bids = Span::between(first, self.firings.bids.len());
                self.firings.posts.push(Post { signature, port, bids });
            }
            for &joint in &plan.ports[port as usize].leads {
                let first = self.firings.bids.len();
                self.casting.start(&plan.joints[joint as usize]);
                bids.clone().try_for_each(|bid| self.cast(plan, joint, bid))?;
                self.close_want(plan, joint, 1, first);
            }
        }
        self.casting.arrivals = arrivals;
        self.casting.notices |= self.notices_of(leaf);
        let posts = Span::between(first_post, self.firings.posts.len());
        Ok(Routed { shape, batch: self.close_batch(start), posts })
    }

    fn notices_of(&self, leaf: u32) -> u32 {
        let leaf = &self.cache.leaves[leaf as usize];
        let unless = &self.cache.unless;
        let has_rivals =
            !unless.is_empty() && leaf.moves.numbers().any(|number| unless.contains_key(&number));
        let mut notices = if has_rivals { notice::UNLESS } else { 0 };
        if let Some(extras) = self.cache.extras.get(leaf.extras as usize) {
            notices |=
                u32::from(extras.marks.0) | if extras.marks.contains(Mark::End) { notice::ENDS } else { 0 };
            for &(term, _) in &extras.silent {
                let exits = self.runner.view(term).0 == Some(Tag::Control(term::DONE));
                notices |= if exits { notice::EXITS | notice::ENDS } else { notice::STARTS };
            }
        }
        notices
    }

    fn act_alone(&mut self, plan: &Plan, number: u32, bid: Bid) -> Evaluated<()> {
        let joint = &plan.joints[number as usize];
        let found = self.cache.moves[bid.number as usize];
        if joint.channel == Some(0) && found.first_offer != Value::HOLE && !self.is_known(found.first_offer) {
        } else if found.is_open {
            // Its values may depend on the names that the environment knows.
            self.firings.bids.push(bid);
            self.close_want(plan, number, 1, self.firings.bids.len() - 1);
        } else if joint.is_uniform && joint.channel.is_none_or(|value| value == 0) {
            self.casting.cast.clear();
            self.casting.cast.push((bid, found.ending));
            self.add_firing(plan, number, found.offers);
        } else {
            self.casting.start(joint);
            self.cast(plan, number, bid)?;
        }
        Ok(())
    }

    /// What comes of a want and a post at its port. A want whose roles are all filled needs no post.
    pub(crate) fn negotiate_meeting(&mut self, plan: &Plan, want: u32, post: u32) -> Evaluated<Batch> {
        let want = self.firings.wants[want as usize];
        let start = self.open_batch();
        let first_bid = self.firings.bids.len();
        let joint = &plan.joints[want.joint as usize];
        let role = want.filled as usize;
        for first in want.bids.numbers().step_by(role) {
            self.casting.start(joint);
            if !(first..first + want.filled).all(|bid| self.enter(joint, self.firings.bids[bid as usize])) {
                continue;
            }
            let Some(post) = self.firings.posts.get(post as usize) else {
                self.negotiate(plan, want.joint)?;
                continue;
            };
            // Internal moves that play alike would otherwise be found in every order.
            let is_twin = joint.ports[role - 1] == joint.ports[role] && joint.offers[role].is_empty();
            for bid in post.bids.numbers() {
                let bid = self.firings.bids[bid as usize];
                let cast = &self.casting.cast;
                if !(is_twin && cast[role - 1].0.position > bid.position
                    || cast.iter().any(|other| other.0.position == bid.position))
                {
                    self.cast(plan, want.joint, bid)?;
                }
            }
        }
        self.close_want(plan, want.joint, want.filled + 1, first_bid);
        Ok(self.close_batch(start))
    }

    fn open_batch(&mut self) -> (usize, usize) {
        (self.casting.notices, self.casting.signature) = (0, 0);
        (self.firings.list.len(), self.firings.wants.len())
    }

    fn close_batch(&mut self, (firings, wants): (usize, usize)) -> Batch {
        self.has_grown = true;
        Batch {
            firings: Span::between(firings, self.firings.list.len()),
            wants: Span::between(wants, self.firings.wants.len()),
            notices: self.casting.notices,
        }
    }

    /// Makes a want of the bids from an index on, if there are any.
    fn close_want(&mut self, plan: &Plan, joint: u32, filled: u32, first_bid: usize) {
        let ports = &plan.joints[joint as usize].ports;
        let bids = Span::between(first_bid, self.firings.bids.len());
        let signature = std::mem::take(&mut self.casting.signature);
        if bids.count > 0 {
            let port = ports.get(filled as usize).copied().unwrap_or(NONE);
            let is_last = filled as usize + 1 >= ports.len();
            self.firings.wants.push(Want { signature, port, joint, filled, bids, is_last });
        }
    }

    /// Offers that differ may meet by an equality of the model, so none is told apart beforehand.
    fn signature_of(&mut self, offer: Value) -> u64 {
        if self.network.model().equalities.is_empty() { self.casting.signature_of(offer) } else { u64::MAX }
    }

    /// Whether the environment can use a name.
    fn is_known(&self, name: Value) -> bool {
        match name.as_name() {
            Some(Name::Shown(family, _)) => self.network.model()[family].extrudes,
            Some(Name::Anonymous(..)) => false,
            _ => true,
        }
    }

    /// Gives the next role to a move, if its offers agree with those so far.
    fn enter(&mut self, joint: &Joint, bid: Bid) -> bool {
        let found = self.cache.moves[bid.number as usize];
        let agrees = self.agree(joint, self.casting.cast.len(), found.offers);
        if agrees {
            self.casting.cast.push((bid, if found.is_open { NONE } else { found.ending }));
        }
        agrees
    }

    /// Tries a move in the next role. A full cast gives firings, and another joins the want that is being made.
    fn cast(&mut self, plan: &Plan, number: u32, bid: Bid) -> Evaluated<()> {
        let joint = &plan.joints[number as usize];
        let trail = self.casting.trail.len();
        if self.enter(joint, bid) {
            if let Some(places) = joint.offers.get(self.casting.cast.len()) {
                let offer = places.first().map_or(Value::HOLE, |&place| self.casting.values[place as usize]);
                self.casting.signature |= self.signature_of(offer);
                self.firings.bids.extend(self.casting.cast.iter().map(|&(bid, _)| bid));
            } else {
                self.negotiate(plan, number)?;
            }
            self.casting.cast.pop();
        }
        self.casting.retract(trail);
        Ok(())
    }

    /// The offers that have an equality of their own are compared later, since that can fail.
    fn agree(&mut self, joint: &Joint, role: usize, offers: Value) -> bool {
        let places = &joint.offers[role];
        let Casting { values, trail, .. } = &mut self.casting;
        places.is_empty()
            || places.iter().zip(self.network.program.heap.parts(offers)).all(|(&place, &offer)| {
                let value = &mut values[place as usize];
                if *value == Value::HOLE && offer != Value::HOLE {
                    *value = offer;
                    trail.push(place);
                }
                *value == offer || offer == Value::HOLE || joint.equality(place).is_some()
            })
    }

    /// The offers of a role in the cast, with holes for those that are open.
    fn offers_of(&self, role: usize) -> Value {
        match self.casting.cast[role] {
            (bid, NONE) => self.cache.moves[bid.number as usize].offers,
            (_, outcome) => self.cache.outcomes[outcome as usize].offers,
        }
    }

    fn meets(&mut self, joint: &Joint, place: u32, offer: Value) -> Evaluated<bool> {
        let value = self.casting.values[place as usize];
        if value == offer || joint.equalities.is_empty() {
            return Ok(value == offer);
        }
        self.runner.machine.refuel();
        self.runner.machine.meet(joint.equality(place), value, offer)
    }

    fn agree_by_equalities(&mut self, joint: &Joint) -> Evaluated<bool> {
        for (role, places) in joint.offers.iter().enumerate() {
            for (&place, &offer) in places.iter().zip(self.network.program.heap.parts(self.offers_of(role))) {
                if offer != Value::HOLE && !self.meets(joint, place, offer)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Whether the actions that the joint leaves apart would merge.
    fn would_merge(&mut self, joint: &Joint) -> Evaluated<bool> {
        'groups: for (starts, length) in &joint.apart {
            for (start, index) in
                starts.iter().flat_map(|start| (0..*length).map(move |index| (start, index)))
            {
                if !self.meets(joint, starts[0] + index, self.casting.values[(start + index) as usize])? {
                    continue 'groups;
                }
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// Completes the open moves of a full cast, first those that need to enumerate nothing.
    fn negotiate(&mut self, plan: &Plan, number: u32) -> Evaluated<()> {
        let joint = &plan.joints[number as usize];
        let mut unbounded = None;
        if !joint.equalities.is_empty() && !self.agree_by_equalities(joint)? {
            return Ok(());
        }
        for effort in [Effort::Narrow, Effort::Full] {
            for role in 0..self.casting.cast.len() {
                let (bid, NONE) = self.casting.cast[role] else { continue };
                let own = self.network.program.heap.parts(self.offers_of(role));
                let machine = &mut self.runner.machine;
                let start = 0;
                machine.top = start;
                for (&place, &own) in joint.offers[role].iter().zip(own) {
                    machine.push(if own == Value::HOLE { self.casting.values[place as usize] } else { own });
                }
                let fixed = machine.make_popped(Tag::Sequence, start);
                match self.complete(self.cache.moves[bid.number as usize].ending, fixed, effort) {
                    Ok(Some(outcomes)) => return self.try_outcomes(plan, number, role, outcomes),
                    Err(fault) if fault.cause != Cause::Unbounded => return Err(fault),
                    postponed => unbounded = unbounded.or(postponed.err()),
                }
            }
        }
        if let Some(fault) = unbounded {
            return Err(fault);
        }
        if self.would_merge(joint)? {
            return Ok(());
        }
        let values = &self.casting.values;
        if joint.channel.is_none_or(|channel| self.is_known(values[channel as usize])) {
            let is_needed = joint.pattern != 0 || self.narration.is_some();
            let offer = |&(role, index): &(u32, u32)| {
                self.network.program.heap.parts(self.offers_of(role as usize))[index as usize]
            };
            let shown: Vec<Value> = joint.shown.iter().map(offer).collect();
            let values = if shown.is_empty() { values } else { &shown };
            let values =
                if is_needed { self.runner.machine.make(Tag::Sequence, values) } else { Value::FALSE };
            self.add_firing(plan, number, values);
        }
        Ok(())
    }

    fn try_outcomes(&mut self, plan: &Plan, number: u32, role: usize, outcomes: Span) -> Evaluated<()> {
        let trail = self.casting.trail.len();
        for outcome in outcomes.numbers() {
            if self.agree(&plan.joints[number as usize], role, self.cache.outcomes[outcome as usize].offers) {
                self.casting.cast[role].1 = outcome;
                self.negotiate(plan, number)?;
            }
            self.casting.retract(trail);
        }
        self.casting.cast[role].1 = NONE;
        Ok(())
    }

    /// Records the cast in hand, with all of its effect that does not depend on the state.
    fn add_firing(&mut self, plan: &Plan, number: u32, values: Value) {
        let joint = &plan.joints[number as usize];
        let firings = &mut self.firings;
        let first_part = firings.parts.len();
        let first_write = firings.writes.len();
        let mut successor = NONE;
        let mut priority = 0i32;
        let mut reshapes = false;
        let mut moves_names = false;
        let mut shows_names = false;
        for &(Bid { position, .. }, outcome) in &self.casting.cast {
            firings.parts.push(Part { position, outcome });
            let outcome = &self.cache.outcomes[outcome as usize];
            self.network.note_usage(outcome.summand, Usage::Fired);
            firings.writes.extend(outcome.writes.of(&self.cache.writes).iter().copied());
            reshapes |= outcome.reshapes || plan.seats[position as usize].disrupts;
            moves_names |= outcome.moves_names;
            shows_names |= outcome.shows_names && joint.pattern != 0;
            successor = if outcome.atomic { position } else { successor };
            priority = priority.saturating_add(outcome.priority);
        }
        let effect = match successor {
            _ if reshapes || moves_names || shows_names || self.narration.is_some() => Effect::Varies,
            NONE => Effect::Known,
            _ => Effect::Run(firings.runs.add_trees(1)),
        };
        let parts = Span::between(first_part, firings.parts.len());
        let writes = Span::between(first_write, firings.writes.len());
        let label = match joint.pattern == 0 || !self.needs_labels || shows_names {
            true => INTERNAL,
            false => self.label_of(joint, values),
        };
        self.casting.notices |= if effect == Effect::Known { 0 } else { notice::INDIRECT };
        self.has_priorities |= priority != 0;
        self.has_failures |= joint.fails;
        let step =
            Step { label, fails: joint.fails, leader: self.casting.cast[0].0.position, priority, writes };
        self.firings.list.push(Firing {
            step,
            effect,
            joint: number,
            parts,
            values,
            successor,
            reshapes,
            moves_names,
            shows_names,
        });
    }
}
