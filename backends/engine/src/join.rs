//! Joins the moves of a state's components by the rules of its shape. This is the inner loop of every search, and it
//! only looks up what [`Matcher`] has worked out before.

use cranelift_entity::{EntityRef, SecondaryMap};
use pahub_data::Evaluated;
use rustc_hash::FxHashMap;

use crate::compiled::Usage;
use crate::firings::{Batch, Firings, Routed, notice};
use crate::labels::Labeller;
use crate::lists::{Interval, NONE, NumberList};
use crate::matching::{Matcher, Scratch};
use crate::moves::{MoveTable, NO_MOVES, SetId};
use crate::rule_table::{PortId, RuleTable};
use crate::slots::SHAPE_SLOT;

/// What a state's components can do together.
#[derive(Default)]
pub(crate) struct Enabled {
    pub firings: NumberList,
    pub notices: u32,
    /// How many components have exited or are at a valid end.
    pub ended: usize,
    arrivals: NumberList,
    partial_joins: NumberList,
}

impl Enabled {
    /// Whether some move has asked for a partner, or for values from the environment.
    pub fn has_partial_joins(&self) -> bool {
        !self.partial_joins.is_empty()
    }

    #[inline]
    fn clear(&mut self) {
        self.firings.clear();
        self.arrivals.clear();
        self.partial_joins.clear();
        self.notices = 0;
        self.ended = 0;
    }

    #[inline(always)]
    fn add(&mut self, routed: &Routed, table: &RuleTable) {
        self.firings.add(routed.batch.firings);
        if !table.ports.is_empty() || routed.batch.partial_joins.count != 0 {
            self.partial_joins.add(routed.batch.partial_joins);
            self.arrivals.add(routed.arrivals);
        }
    }

    /// Adds the notices of one component.
    #[inline(always)]
    fn note(&mut self, notices: u32) {
        self.notices |= notices;
        self.ended += usize::from(notices & notice::ENDS != 0);
    }
}

/// An entry in the linked list of the arrivals at one port. A head has the fingerprints of all its list.
#[derive(Clone, Copy)]
struct Link {
    fingerprint: u64,
    next: u32,
}

const END: Link = Link { fingerprint: 0, next: NONE };

/// It bounds the memory that the shortcuts to constant components take.
const MOST_CONSTANT_CODES: usize = 1 << 15;

pub(crate) struct Joiner<'p> {
    pub moves: MoveTable<'p>,
    pub labels: Labeller<'p>,
    pub firings: Firings,
    pub spare: Vec<Enabled>,
    /// By move set: what it does in the shape in which it was last used, and in the earlier ones.
    routed: Vec<Routed>,
    routed_earlier: FxHashMap<(SetId, u32), Routed>,
    /// By position and code, the same for a component that reads no cell. That spares two lookups that wait for each other.
    constant: Vec<Vec<Routed>>,
    first_component: u32,
    /// For the state in hand: the head of each port's list, and the link of each arrival.
    heads: SecondaryMap<PortId, Link>,
    links: Vec<Link>,
    partners: Vec<u32>,
    scratch: Scratch,
}

impl<'p> Joiner<'p> {
    pub fn new(moves: MoveTable<'p>, labels: Labeller<'p>) -> Joiner<'p> {
        Joiner {
            first_component: moves.compiled.first_component,
            constant: Vec::new(),
            moves,
            labels,
            firings: Firings::default(),
            spare: Vec::new(),
            routed: vec![Routed::NOT_YET],
            routed_earlier: FxHashMap::default(),
            heads: SecondaryMap::with_default(END),
            links: Vec::new(),
            partners: Vec::new(),
            scratch: Scratch::default(),
        }
    }

    pub fn bytes(&self) -> usize {
        self.firings.bytes() + 56 * self.routed_earlier.len()
    }

    pub fn note_taken(&self, firing: u32) {
        for part in self.firings.parts_of(firing) {
            self.moves.compiled.note_usage(self.moves.outcomes[part.outcome].act, Usage::Taken);
        }
    }

    pub fn forget(&mut self) {
        self.firings.clear();
        self.routed.truncate(1);
        self.routed_earlier.clear();
        self.constant.iter_mut().for_each(Vec::clear);
    }

    /// Finds all firings. With `TRACED`, the slots that they depend on are noted for the run in hand.
    #[inline(always)]
    pub fn join<const TRACED: bool>(
        &mut self,
        state: &[u32],
        table: &RuleTable,
        out: &mut Enabled,
    ) -> Evaluated<()> {
        out.clear();
        self.routed[NO_MOVES.index()].shape = state[SHAPE_SLOT as usize];
        for &position in &table.components {
            self.gather::<TRACED>(state, table, position, out)?;
        }
        if out.partial_joins.is_empty() { Ok(()) } else { self.meet(table, out) }
    }

    /// Finds at least the firings in which a position plays the first role, and looks at few other positions.
    pub fn join_led_by(
        &mut self,
        leader: u32,
        state: &[u32],
        table: &RuleTable,
        out: &mut Enabled,
    ) -> Evaluated<()> {
        out.clear();
        self.routed[NO_MOVES.index()].shape = state[SHAPE_SLOT as usize];
        self.gather::<true>(state, table, leader, out)?;
        let mut others = self.spare.pop().unwrap_or_default();
        others.clear();
        let mut partners = std::mem::take(&mut self.partners);
        let rules = out
            .partial_joins
            .iter()
            .map(|&join| &table.rules[self.firings.partial_joins[join as usize].rule]);
        let ports = rules.flat_map(|rule| rule.ports.iter().skip(1));
        partners.clear();
        partners.extend(ports.flat_map(|&port| &table.ports[port].players));
        partners.sort_unstable();
        partners.dedup();
        for &partner in partners.iter().filter(|&&partner| partner != leader) {
            self.gather::<true>(state, table, partner, &mut others)?;
        }
        let has_rivals = !partners.is_empty() && (out.notices | others.notices) & notice::UNLESS != 0;
        others.arrivals.iter().for_each(|&first| out.arrivals.add(Interval { first, count: 1 }));
        self.partners = partners;
        self.spare.push(others);
        match has_rivals {
            true => self.join::<true>(state, table, out),
            false => self.meet(table, out),
        }
    }

    /// Adds what the component at a position does alone, and what it offers to partners.
    #[inline(always)]
    fn gather<const TRACED: bool>(
        &mut self,
        state: &[u32],
        table: &RuleTable,
        position: u32,
        out: &mut Enabled,
    ) -> Evaluated<()> {
        let shape = state[SHAPE_SLOT as usize];
        let code = state[(self.first_component + position) as usize] as usize;
        if !TRACED
            && let Some(routed) = self.constant.get(position as usize).and_then(|codes| codes.get(code))
            && routed.shape == shape
        {
            out.add(routed, table);
            out.note(routed.batch.notices);
            return Ok(());
        }
        let trees = self.moves.trees_of::<TRACED>(state, position);
        let mut notices = 0;
        let mut last = NO_MOVES;
        for tree in trees.numbers() {
            last = self.moves.set_of::<TRACED>(state, position, trees, tree)?;
            let routed = match self.routed.get(last.index()) {
                Some(routed) if routed.shape == shape => routed,
                _ => self.route(table, shape, position, last)?,
            };
            notices |= routed.batch.notices;
            out.add(routed, table);
        }
        out.note(notices);
        if !TRACED && code < MOST_CONSTANT_CODES && self.moves.is_constant(trees) {
            self.keep_constant(position as usize, code, last);
        }
        Ok(())
    }

    #[inline(never)]
    fn keep_constant(&mut self, position: usize, code: usize, set: SetId) {
        self.constant.resize(self.constant.len().max(position + 1), Vec::new());
        let codes = &mut self.constant[position];
        codes.resize(codes.len().max(code + 1), Routed::NOT_YET);
        codes[code] = self.routed[set.index()];
    }

    pub fn matcher<'a>(&'a mut self, table: &'a RuleTable) -> Matcher<'a, 'p> {
        Matcher {
            table,
            moves: &mut self.moves,
            labels: &mut self.labels,
            firings: &mut self.firings,
            scratch: &mut self.scratch,
        }
    }

    /// Makes a move set serve a shape.
    #[inline(never)]
    fn route(&mut self, table: &RuleTable, shape: u32, position: u32, set: SetId) -> Evaluated<&Routed> {
        self.routed.resize(self.routed.len().max(set.index() + 1), Routed::NOT_YET);
        let last = self.routed[set.index()];
        let mut known = None;
        if last.shape != NONE {
            self.routed_earlier.entry((set, last.shape)).or_insert(last);
            known = self.routed_earlier.get(&(set, shape)).copied();
        }
        self.routed[set.index()] = match known {
            Some(routed) => routed,
            None => self.matcher(table).route(shape, position, set)?,
        };
        Ok(&self.routed[set.index()])
    }

    fn meet(&mut self, table: &RuleTable, out: &mut Enabled) -> Evaluated<()> {
        if self.links.len() < out.arrivals.len() {
            self.links.resize(out.arrivals.len(), END);
        }
        for (index, (&arrival, link)) in out.arrivals.iter().zip(&mut self.links).enumerate().rev() {
            let arrival = &self.firings.arrivals[arrival as usize];
            let head = &mut self.heads[arrival.port];
            *link = Link { fingerprint: arrival.fingerprint, next: head.next };
            *head = Link { fingerprint: head.fingerprint | arrival.fingerprint, next: index as u32 };
        }
        let result = self.extend_partial_joins(table, out);
        for &arrival in out.arrivals.iter() {
            self.heads[self.firings.arrivals[arrival as usize].port] = END;
        }
        result
    }

    /// Extends each partial join by each arrival that may fit its next role. That can add further partial joins.
    #[inline(always)]
    fn extend_partial_joins(&mut self, table: &RuleTable, out: &mut Enabled) -> Evaluated<()> {
        let mut done = 0;
        while let Some(&number) = out.partial_joins.get(done) {
            done += 1;
            let join = &self.firings.partial_joins[number as usize];
            let Some(head) = join.port.map(|port| self.heads[port]) else {
                self.add_meeting(table, number, NONE, out)?;
                continue;
            };
            let lacks_player = || {
                let later = &table.rules[join.rule].ports[join.filled as usize + 1..];
                later.iter().any(|&port| self.heads[port].next == NONE)
            };
            if head.fingerprint & join.fingerprint == 0 || !join.is_last && lacks_player() {
                continue;
            }
            let fingerprint = join.fingerprint;
            let mut index = head.next as usize;
            while let Some(&link) = self.links.get(index) {
                if link.fingerprint & fingerprint != 0 {
                    self.add_meeting(table, number, out.arrivals[index], out)?;
                }
                index = link.next as usize;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn add_meeting(
        &mut self,
        table: &RuleTable,
        join: u32,
        arrival: u32,
        out: &mut Enabled,
    ) -> Evaluated<()> {
        let key = u64::from(join) << 32 | u64::from(arrival);
        let batch = match self.firings.meetings.get(&key) {
            Some(batch) if batch.notices & notice::BY_NAMES == 0 => *batch,
            known => self.unusual_meeting(table, key, known.is_some())?,
        };
        out.firings.add(batch.firings);
        out.partial_joins.add(batch.partial_joins);
        out.notices |= batch.notices;
        Ok(())
    }

    /// A meeting that is new, or that depends on the names which the environment knows.
    #[inline(never)]
    fn unusual_meeting(&mut self, table: &RuleTable, key: u64, is_by_names: bool) -> Evaluated<Batch> {
        if is_by_names
            && let Some(&batch) = self.firings.meetings_by_names.get(&(key, self.moves.known_names()))
        {
            return Ok(batch);
        }
        self.moves.names.was_consulted = false;
        let mut batch = self.matcher(table).meet((key >> 32) as u32, key as u32)?;
        if self.moves.names.was_consulted {
            batch.notices |= notice::BY_NAMES;
            self.firings.meetings_by_names.insert((key, self.moves.known_names()), batch);
        }
        self.firings.meetings.insert(key, batch);
        Ok(batch)
    }
}
