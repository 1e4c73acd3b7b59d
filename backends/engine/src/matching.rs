//! Gives the roles of a rule to moves, and settles their values. Each result is worked out once and kept in [`Firings`].

use pahub_data::{Cause, Effort, Evaluated, Name, Tag, Value};
use pahub_ir::Mark;
use rustc_hash::FxHashMap;

use crate::compiled::Usage;
use crate::firings::{
    Arrival, Batch, Effect, Firing, Firings, Part, PartialJoin, PlacedMove, Routed, notice,
};
use crate::labels::{INTERNAL, Labeller};
use crate::lists::{Interval, NONE};
use crate::moves::{MoveId, MoveTable, OutcomeId, SetId, Values};
use crate::rule_table::{Apart, CompiledRule, PortId, RuleId, RuleTable};
use crate::steps::Step;

/// A move in a role of the rule in hand.
#[derive(Clone, Copy)]
struct Chosen {
    placed: PlacedMove,
    /// There is none while the move is open.
    outcome: Option<OutcomeId>,
}

#[derive(Default)]
pub(crate) struct Scratch {
    /// By role, for the roles that are filled.
    chosen: Vec<Chosen>,
    /// The values of the rule, and those that were filled in, in order.
    values: Vec<Value>,
    trail: Vec<u32>,
    /// The fingerprint of the partial join that is being made.
    fingerprint: u64,
    /// The notices of the batch that is being made.
    notices: u32,
    /// The bit of each first offer in a fingerprint.
    bits: FxHashMap<Value, u8>,
    /// The port of each move that is being routed.
    by_port: Vec<(PortId, MoveId)>,
}

impl Scratch {
    fn start(&mut self, rule: &CompiledRule) {
        self.chosen.clear();
        self.trail.clear();
        self.values.clear();
        self.values.resize(rule.value_count, Value::HOLE);
    }

    fn retract(&mut self, length: usize) {
        self.trail.drain(length..).for_each(|value| self.values[value as usize] = Value::HOLE);
    }
}

/// The lengths of the tables when a batch began.
struct BatchStart {
    firings: usize,
    partial_joins: usize,
}

pub(crate) struct Matcher<'a, 'p> {
    pub table: &'a RuleTable,
    pub moves: &'a mut MoveTable<'p>,
    pub labels: &'a mut Labeller<'p>,
    pub firings: &'a mut Firings,
    pub scratch: &'a mut Scratch,
}

impl<'p> Matcher<'_, 'p> {
    /// What a move set does in a shape: the firings of its own, the joins that it begins, and its arrivals at ports.
    pub fn route(&mut self, shape: u32, position: u32, set: SetId) -> Evaluated<Routed> {
        let table = self.table;
        let start = self.open_batch();
        let first_arrival = self.firings.arrivals.len();
        let routes = &table.positions[position as usize].routes;
        let mut by_port = std::mem::take(&mut self.scratch.by_port);
        by_port.clear();
        for id in self.moves.sets[set].moves.ids() {
            let kind = self.moves.list[id].kind;
            if let Ok(index) = routes.binary_search_by_key(&kind, |(kind, _)| *kind) {
                let (_, route) = &routes[index];
                route.alone.iter().try_for_each(|&rule| self.act_alone(rule, PlacedMove { position, id }))?;
                by_port.extend(route.ports.iter().map(|&port| (port, id)));
            }
        }
        by_port.sort_unstable();
        for group in by_port.chunk_by(|left, right| left.0 == right.0) {
            let port = group[0].0;
            let placed = group.iter().map(|&(_, id)| PlacedMove { position, id });
            if table.ports[port].is_awaited {
                let mut fingerprint = 0;
                for own in placed.clone() {
                    fingerprint |= self.fingerprint_of(self.moves.list[own.id].first_offer);
                }
                let first = self.firings.placed.len();
                self.firings.placed.extend(placed.clone());
                let moves = Interval::between(first, self.firings.placed.len());
                self.firings.arrivals.push(Arrival { fingerprint, port, moves });
            }
            for &rule in &table.ports[port].leads {
                let first = self.firings.placed.len();
                self.scratch.start(&table.rules[rule]);
                placed.clone().try_for_each(|own| self.try_in_next_role(rule, own))?;
                self.close_partial_join(rule, 1, first);
            }
        }
        self.scratch.by_port = by_port;
        self.scratch.notices |= self.notices_of(set);
        let arrivals = Interval::between(first_arrival, self.firings.arrivals.len());
        Ok(Routed { shape, batch: self.close_batch(start), arrivals })
    }

    fn notices_of(&self, set: SetId) -> u32 {
        let set = &self.moves.sets[set];
        let unless = &self.moves.unless;
        let has_rivals = !unless.is_empty() && set.moves.ids().any(|id| unless.contains_key(&id));
        let mut notices = if has_rivals { notice::UNLESS } else { 0 };
        if let Some(extras) = self.moves.extras.get(set.extras as usize) {
            notices |= u32::from(extras.marks.0);
            notices |= if extras.marks.contains(Mark::End) { notice::ENDS } else { 0 };
            for &(term, _) in &extras.silent {
                notices |= if self.moves.compiled.has_exited(term) {
                    notice::EXITS | notice::ENDS
                } else {
                    notice::STARTS
                };
            }
        }
        notices
    }

    fn act_alone(&mut self, number: RuleId, placed: PlacedMove) -> Evaluated<()> {
        let rule = &self.table.rules[number];
        let found = self.moves.list[placed.id];
        if rule.channel == Some(0) && found.first_offer != Value::HOLE && !self.is_known(found.first_offer) {
            return Ok(());
        }
        if found.outcome().is_none() {
            // Its values may depend on the names that the environment knows, so they are settled as a meeting's are.
            self.firings.placed.push(placed);
            self.close_partial_join(number, 1, self.firings.placed.len() - 1);
        } else if rule.is_uniform && rule.channel.is_none_or(|value| value == 0) {
            self.scratch.chosen.clear();
            self.scratch.chosen.push(Chosen { placed, outcome: found.outcome() });
            self.add_firing(number, found.offers);
        } else {
            self.scratch.start(rule);
            self.try_in_next_role(number, placed)?;
        }
        Ok(())
    }

    /// What comes of a partial join and an arrival at its port. A join whose roles are all filled needs no arrival.
    pub fn meet(&mut self, join: u32, arrival: u32) -> Evaluated<Batch> {
        let join = self.firings.partial_joins[join as usize];
        let start = self.open_batch();
        let first_placed = self.firings.placed.len();
        let rule = &self.table.rules[join.rule];
        let role = join.filled as usize;
        for first in join.moves.numbers().step_by(role) {
            self.scratch.start(rule);
            if !(first..first + join.filled)
                .all(|earlier| self.enter(rule, self.firings.placed[earlier as usize]))
            {
                continue;
            }
            let Some(arrival) = self.firings.arrivals.get(arrival as usize) else {
                self.negotiate(join.rule)?;
                continue;
            };
            for placed in arrival.moves.numbers() {
                let placed = self.firings.placed[placed as usize];
                let chosen = &self.scratch.chosen;
                let is_mirrored =
                    rule.roles[role].is_twin && chosen[role - 1].placed.position > placed.position;
                if !is_mirrored && chosen.iter().all(|other| other.placed.position != placed.position) {
                    self.try_in_next_role(join.rule, placed)?;
                }
            }
        }
        self.close_partial_join(join.rule, join.filled + 1, first_placed);
        Ok(self.close_batch(start))
    }

    /// The firings in which these moves play the roles of a rule, in order.
    pub fn join_moves(&mut self, number: RuleId, moves: &[PlacedMove]) -> Evaluated<Interval> {
        let rule = &self.table.rules[number];
        let first = self.firings.list.len();
        let channel = self.moves.list[moves[0].id].first_offer;
        let is_private =
            moves.len() == 1 && rule.channel == Some(0) && channel != Value::HOLE && !self.is_known(channel);
        self.scratch.start(rule);
        if !is_private && moves.iter().all(|&placed| self.enter(rule, placed)) {
            self.negotiate(number)?;
        }
        Ok(Interval::between(first, self.firings.list.len()))
    }

    fn open_batch(&mut self) -> BatchStart {
        self.scratch.notices = 0;
        self.scratch.fingerprint = 0;
        BatchStart { firings: self.firings.list.len(), partial_joins: self.firings.partial_joins.len() }
    }

    fn close_batch(&mut self, start: BatchStart) -> Batch {
        self.moves.has_grown = true;
        Batch {
            firings: Interval::between(start.firings, self.firings.list.len()),
            partial_joins: Interval::between(start.partial_joins, self.firings.partial_joins.len()),
            notices: self.scratch.notices,
        }
    }

    /// Makes a partial join of the placed moves from an index on, if there are any.
    fn close_partial_join(&mut self, rule: RuleId, filled: u32, first_placed: usize) {
        let ports = &self.table.rules[rule].ports;
        let moves = Interval::between(first_placed, self.firings.placed.len());
        let fingerprint = std::mem::take(&mut self.scratch.fingerprint);
        if moves.count > 0 {
            let port = ports.get(filled as usize).copied();
            let is_last = filled as usize + 1 >= ports.len();
            self.firings.partial_joins.push(PartialJoin { fingerprint, port, rule, filled, moves, is_last });
        }
    }

    /// A hole fits every offer. So does any offer in a model with equalities of its own, by which different ones may meet.
    fn fingerprint_of(&mut self, offer: Value) -> u64 {
        let bits = &mut self.scratch.bits;
        if offer == Value::HOLE || !self.moves.compiled.model().equalities.is_empty() {
            u64::MAX
        } else if bits.len() < 1 << 12 {
            let next = bits.len() as u8 % 64;
            1 << *bits.entry(offer).or_insert(next)
        } else {
            1 << bits.get(&offer).copied().unwrap_or((offer.bits() % 61) as u8)
        }
    }

    /// Whether the environment can use a name.
    fn is_known(&self, name: Value) -> bool {
        match name.as_name() {
            Some(Name::Shown(family, _)) => self.moves.compiled.model()[family].extrudes,
            Some(Name::Anonymous(..)) => false,
            _ => true,
        }
    }

    /// Gives the next role to a move, if its offers agree with those so far.
    fn enter(&mut self, rule: &CompiledRule, placed: PlacedMove) -> bool {
        let found = self.moves.list[placed.id];
        let agrees = self.agree(rule, self.scratch.chosen.len(), found.offers);
        if agrees {
            self.scratch.chosen.push(Chosen { placed, outcome: found.outcome() });
        }
        agrees
    }

    /// If that fills the last role, the moves give firings. Otherwise they are added to the partial join that is being made.
    fn try_in_next_role(&mut self, number: RuleId, placed: PlacedMove) -> Evaluated<()> {
        let rule = &self.table.rules[number];
        let trail = self.scratch.trail.len();
        if self.enter(rule, placed) {
            if let Some(next) = rule.roles.get(self.scratch.chosen.len()) {
                let offer =
                    next.offers.first().map_or(Value::HOLE, |&value| self.scratch.values[value as usize]);
                self.scratch.fingerprint |= self.fingerprint_of(offer);
                self.firings.placed.extend(self.scratch.chosen.iter().map(|chosen| chosen.placed));
            } else {
                self.negotiate(number)?;
            }
            self.scratch.chosen.pop();
        }
        self.scratch.retract(trail);
        Ok(())
    }

    /// The offers that have an equality of their own are compared later, since that can fail.
    fn agree(&mut self, rule: &CompiledRule, role: usize, offers: Value) -> bool {
        let indices = &rule.roles[role].offers;
        let Scratch { values, trail, .. } = &mut *self.scratch;
        indices.is_empty()
            || indices.iter().zip(self.moves.compiled.parts(offers)).all(|(&index, &offer)| {
                let value = &mut values[index as usize];
                if *value == Value::HOLE && offer != Value::HOLE {
                    *value = offer;
                    trail.push(index);
                }
                *value == offer || offer == Value::HOLE || rule.equality(index).is_some()
            })
    }

    /// The offers of the move in a role, with holes for those that are open.
    fn offers_of(&self, role: usize) -> &'p [Value] {
        self.moves.compiled.parts(match self.scratch.chosen[role] {
            Chosen { placed, outcome: None } => self.moves.list[placed.id].offers,
            Chosen { outcome: Some(outcome), .. } => self.moves.outcomes[outcome].offers,
        })
    }

    fn equals(&mut self, rule: &CompiledRule, index: u32, offer: Value) -> Evaluated<bool> {
        let value = self.scratch.values[index as usize];
        if value == offer || rule.equalities.is_empty() {
            return Ok(value == offer);
        }
        let evaluator = &mut self.moves.interpreter.evaluator;
        evaluator.refuel();
        evaluator.meet(rule.equality(index), value, offer)
    }

    fn agree_by_equalities(&mut self, rule: &CompiledRule) -> Evaluated<bool> {
        for (role, own) in rule.roles.iter().enumerate() {
            for (&index, &offer) in own.offers.iter().zip(self.offers_of(role)) {
                if offer != Value::HOLE && !self.equals(rule, index, offer)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Whether some actions that the rule leaves apart have equal offers.
    fn would_merge(&mut self, rule: &CompiledRule) -> Evaluated<bool> {
        'groups: for Apart { first_values, length } in &rule.apart {
            for first in first_values {
                for index in 0..*length {
                    if !self.equals(
                        rule,
                        first_values[0] + index,
                        self.scratch.values[(first + index) as usize],
                    )? {
                        continue 'groups;
                    }
                }
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// Completes the open moves once all roles are filled, first those that need to enumerate nothing.
    fn negotiate(&mut self, number: RuleId) -> Evaluated<()> {
        let rule = &self.table.rules[number];
        let mut unbounded = None;
        if !rule.equalities.is_empty() && !self.agree_by_equalities(rule)? {
            return Ok(());
        }
        for effort in [Effort::Narrow, Effort::Full] {
            for role in 0..self.scratch.chosen.len() {
                let Chosen { placed, outcome: None } = self.scratch.chosen[role] else { continue };
                let Values::Open(open) = self.moves.list[placed.id].values else { continue };
                let own = self.offers_of(role);
                let evaluator = &mut self.moves.interpreter.evaluator;
                evaluator.top = 0;
                for (&index, &own) in rule.roles[role].offers.iter().zip(own) {
                    evaluator.push(if own == Value::HOLE {
                        self.scratch.values[index as usize]
                    } else {
                        own
                    });
                }
                let fixed = evaluator.make_popped(Tag::Sequence, 0);
                match self.moves.complete(open, fixed, effort) {
                    Ok(Some(outcomes)) => return self.try_outcomes(number, role, outcomes),
                    Err(fault) if fault.cause != Cause::Unbounded => return Err(fault),
                    postponed => unbounded = unbounded.or(postponed.err()),
                }
            }
        }
        if let Some(fault) = unbounded {
            return Err(fault);
        }
        if self.would_merge(rule)? {
            return Ok(());
        }
        let values = &self.scratch.values;
        if rule.channel.is_none_or(|channel| self.is_known(values[channel as usize])) {
            let shown: Vec<Value> =
                rule.shown.iter().map(|&(role, index)| self.offers_of(role)[index]).collect();
            let values = if shown.is_empty() { values } else { &shown };
            let interpreter = &mut self.moves.interpreter;
            let is_needed = rule.pattern != 0 || interpreter.is_describing;
            let values =
                if is_needed { interpreter.evaluator.make(Tag::Sequence, values) } else { Value::FALSE };
            self.add_firing(number, values);
        }
        Ok(())
    }

    fn try_outcomes(&mut self, number: RuleId, role: usize, outcomes: Interval) -> Evaluated<()> {
        let trail = self.scratch.trail.len();
        for outcome in outcomes.ids() {
            if self.agree(&self.table.rules[number], role, self.moves.outcomes[outcome].offers) {
                self.scratch.chosen[role].outcome = Some(outcome);
                self.negotiate(number)?;
            }
            self.scratch.retract(trail);
        }
        self.scratch.chosen[role].outcome = None;
        Ok(())
    }

    /// Records the chosen moves, with all of their effect that does not depend on the state.
    fn add_firing(&mut self, number: RuleId, values: Value) {
        let rule = &self.table.rules[number];
        let firings = &mut *self.firings;
        let first_part = firings.parts.len();
        let first_write = firings.writes.len();
        let mut successor = NONE;
        let mut priority = 0i32;
        let mut reshapes = false;
        let mut moves_names = false;
        let mut shows_names = false;
        for &Chosen { placed: PlacedMove { position, .. }, outcome } in &self.scratch.chosen {
            let outcome = outcome.expect("the moves are complete");
            firings.parts.push(Part { position, outcome });
            let outcome = &self.moves.outcomes[outcome];
            self.moves.compiled.note_usage(outcome.act, Usage::Fired);
            firings.writes.extend(outcome.writes.of(&self.moves.writes).iter().copied());
            reshapes |= outcome.reshapes || self.table.positions[position as usize].disrupts;
            moves_names |= outcome.moves_names;
            shows_names |= outcome.shows_names && rule.pattern != 0;
            successor = if outcome.atomic { position } else { successor };
            priority = priority.saturating_add(outcome.priority);
        }
        let effect = match successor {
            _ if moves_names || shows_names || self.moves.interpreter.is_describing => Effect::Varies,
            NONE if reshapes => Effect::Varies,
            NONE => Effect::Known,
            _ => Effect::Run(firings.runs.add_trees(1)),
        };
        let label = if shows_names { INTERNAL } else { self.labels.label_of(rule, values) };
        let leader = self.scratch.chosen[0].placed.position;
        let writes = Interval::between(first_write, firings.writes.len());
        self.scratch.notices |= if effect == Effect::Known { 0 } else { notice::INDIRECT };
        firings.has_priorities |= priority != 0;
        firings.list.push(Firing {
            step: Step { label, fails: rule.fails, leader, priority, writes },
            effect,
            rule: number,
            parts: Interval::between(first_part, firings.parts.len()),
            values,
            successor,
            reshapes,
            moves_names,
            shows_names,
        });
    }
}
