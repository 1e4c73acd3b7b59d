//! One thread's depth-first search for a strongly connected set of states in which no debt is on every edge.
//!
//! It is Couvreur's algorithm ("On-the-fly verification of linear temporal logic", 1999). The states that have been
//! entered and not cleared are *live*. They fall into *fragments*, each of which is known to be strongly connected.

use rustc_hash::{FxHashMap, FxHashSet};

use super::walker::{Edge, Edges, Marks, Roots, Walker};
use crate::space::Event;

#[derive(PartialEq, Eq)]
pub(super) enum Ending {
    Cleared,
    /// In what can be reached from the state of this number.
    Accepted(u64),
    GivenUp,
}

struct Fragment {
    /// The depth of its first state.
    first: u32,
    /// The edges that were waiting when that state was entered.
    waiting: u32,
    /// The debts of the edge that entered it, and those that all its own edges have.
    entry: u64,
    debts: u64,
}

pub(super) struct Search<'a, 's> {
    walker: Walker<'a, 's>,
    /// The states from which no accepted cycle can be reached.
    cleared: &'a Marks,
    /// It gives up with more live states than this.
    pub room: usize,
    live: Vec<u32>,
    /// Where each of them is among the live ones.
    depths: FxHashMap<u32, u32>,
    fragments: Vec<Fragment>,
    /// The edges that are still to be followed: their targets, and their debts. Those above a fragment's count leave a
    /// state of that fragment or of a later one.
    targets: Vec<u32>,
    debts: Vec<u64>,
    edges: Edges,
    entered: u32,
    /// Whether it has closed any cycle, accepted or not.
    pub has_met_cycle: bool,
}

impl<'a, 's> Search<'a, 's> {
    pub fn new(walker: Walker<'a, 's>, cleared: &'a Marks) -> Self {
        Search {
            walker,
            cleared,
            room: usize::MAX,
            live: Vec::new(),
            depths: FxHashMap::default(),
            fragments: Vec::new(),
            targets: Vec::new(),
            debts: Vec::new(),
            edges: Edges::default(),
            entered: 0,
            has_met_cycle: false,
        }
    }

    /// Searches all that can be reached from the states of some numbers. It can be called again only after it has cleared that.
    pub fn visit_all(
        &mut self,
        mut numbers: impl Iterator<Item = u64>,
        is_over: impl Fn() -> bool,
    ) -> Result<Ending, Event> {
        let mut roots = Roots::new(self.walker.places);
        let mut edges = Edges::default();
        while roots.load(&mut numbers, self.walker.region)? {
            if is_over() {
                return Ok(Ending::GivenUp);
            }
            roots.retain(|place| !self.cleared.has(place));
            self.walker.expand_all(&roots.words, &mut edges)?;
            for (index, (&root, &number)) in roots.places.iter().zip(&roots.numbers).enumerate() {
                if !self.cleared.has(root) {
                    let is_accepted = self.enter(root, 0, edges.of(index))?;
                    match self.finish(number, is_accepted, &is_over)? {
                        Ending::Cleared => {}
                        ending => return Ok(ending),
                    }
                }
            }
        }
        Ok(Ending::Cleared)
    }

    /// Goes on until no state is live. The root, which has been entered, has this number.
    #[inline]
    fn finish(
        &mut self,
        root: u64,
        mut is_accepted: bool,
        is_over: impl Fn() -> bool,
    ) -> Result<Ending, Event> {
        while let Some(fragment) = self.fragments.last() {
            if is_accepted {
                return Ok(Ending::Accepted(root));
            } else if self.live.len() > self.room || is_over() {
                return Ok(Ending::GivenUp);
            } else if self.targets.len() == fragment.waiting as usize {
                self.clear_last_fragment();
                continue;
            }
            let (target, debts) = self.targets.pop().zip(self.debts.pop()).expect("an edge is waiting");
            if self.cleared.has(target) {
                continue;
            }
            is_accepted = match self.depths.get(&target) {
                Some(&depth) => self.join(depth, debts),
                None => {
                    let mut edges = std::mem::take(&mut self.edges);
                    self.walker.expand(target, &mut edges)?;
                    let is_accepted = self.enter(target, debts, edges.of(0))?;
                    self.edges = edges;
                    is_accepted
                }
            };
        }
        Ok(Ending::Cleared)
    }

    /// The states of the fragment that has been accepted.
    pub fn into_component(self) -> FxHashSet<u32> {
        let first = self.fragments.last().map_or(0, |fragment| fragment.first);
        self.live[first as usize..].iter().copied().collect()
    }

    /// Follows the edges to live states at once, so that they need not wait. True if that makes an accepted fragment.
    fn enter(&mut self, state: u32, entry: u64, edges: &[Edge]) -> Result<bool, Event> {
        self.entered = self.entered.wrapping_add(1);
        if self.entered.is_multiple_of(1024) {
            self.walker.stored.budget.check()?;
        }
        let cleared = self.cleared;
        if edges.iter().all(|edge| cleared.has(edge.target)) {
            self.cleared.add(state);
            return Ok(false);
        }
        let first = self.live.len() as u32;
        let waiting = u32::try_from(self.targets.len()).map_err(|_| Event::Limit(pahub_base::Limit::Size))?;
        self.fragments.push(Fragment { first, waiting, entry, debts: u64::MAX });
        self.depths.insert(state, first);
        self.live.push(state);
        let mut is_accepted = false;
        for edge in edges.iter().rev().filter(|edge| !cleared.has(edge.target)) {
            match self.depths.get(&edge.target) {
                Some(&depth) => is_accepted |= self.join(depth, edge.debts),
                None => {
                    self.targets.push(edge.target);
                    self.debts.push(edge.debts);
                }
            }
        }
        Ok(is_accepted)
    }

    /// An edge has closed a cycle, so the fragments from its target's on become one. True if that is accepted.
    fn join(&mut self, depth: u32, mut debts: u64) -> bool {
        self.has_met_cycle = true;
        while let Some(later) = self.fragments.pop_if(|fragment| fragment.first > depth) {
            debts &= later.entry & later.debts;
        }
        let fragment = self.fragments.last_mut().expect("each live state is in a fragment");
        fragment.debts &= debts;
        fragment.debts == 0
    }

    fn clear_last_fragment(&mut self) {
        let Some(Fragment { first, .. }) = self.fragments.pop() else { return };
        for state in self.live.drain(first as usize..) {
            self.depths.remove(&state);
            self.cleared.add(state);
        }
    }
}
