//! The solution of a game without alternation on stored states, with one bit for each and no edge.
//!
//! The blocks are solved from the bottom up (Cleaveland and Steffen, "A linear-time model-checking algorithm for the
//! alternation-free modal mu-calculus", 1993). All states of a block start as won by the player who wins its endless
//! plays. All threads then sweep them from the last to the first, and expand each once more, until none changes sides.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::cycles::{Edges, Marks, Region, Roots, Stored, Walker};
use crate::expander::Expander;
use crate::rounds::Places;
use crate::space::{Block, Event};

/// A thread takes so many states at a time.
const STRETCH: u64 = 1 << 10;
/// A game that takes more sweeps than this, or expands each state so often, is better solved on its edges.
const MOST_SWEEPS: u32 = 64;
const MOST_EXPANSIONS: u64 = 8;

struct Game<'a> {
    stored: Stored<'a>,
    places: &'a Places<'a>,
    /// The states that the refuter is taken to win.
    refuted: Marks,
    expansions: AtomicU64,
}

/// Whether the refuter wins the initial state, given who wins the states that are not searched. It is
/// [`Event::Branches`] if the sweeps take too long.
pub(crate) fn is_refuted(
    stored: Stored,
    blocks: &[Block],
    are_others_refuted: bool,
    expanders: &mut [Expander],
) -> Result<bool, Event> {
    let places = &Places::new(stored.visited).map_err(Event::Limit)?;
    let game = Game {
        stored,
        places,
        refuted: Marks::new(places.count(), are_others_refuted),
        expansions: AtomicU64::new(0),
    };
    let mut order = blocks.to_vec();
    order.sort_unstable();
    order.dedup();
    for block in order {
        let members: Vec<bool> = blocks.iter().map(|own| *own == block).collect();
        let region = Region::Positions(&members);
        if block.is_least != are_others_refuted {
            game.sweep(&region, expanders, |_, roots| {
                roots.places.iter().for_each(|&place| game.refuted.set(place, block.is_least));
                Ok(0)
            })?;
        }
        let mut sweeps = 0;
        while game.sweep(&region, expanders, |walker, roots| game.improve(walker, roots, block))? > 0 {
            sweeps += 1;
            if sweeps > MOST_SWEEPS
                || game.expansions.load(Ordering::Relaxed) > MOST_EXPANSIONS * stored.searched
            {
                return Err(Event::Branches);
            }
        }
    }
    let mut initial = Roots::new(places);
    initial.load(&mut (0..1), &Region::Everything)?;
    Ok(game.refuted.has(initial.places[0]))
}

impl Game<'_> {
    /// Does something with all the states of a region, a few at a time, and adds up what that gives.
    fn sweep(
        &self,
        region: &Region,
        expanders: &mut [Expander],
        work: impl Fn((&mut Walker, &mut Edges), &mut Roots) -> Result<u64, Event> + Sync,
    ) -> Result<u64, Event> {
        let left = AtomicU64::new(self.stored.searched);
        let mut threads: Vec<_> = expanders.iter_mut().map(|expander| (expander, Ok(0))).collect();
        let share = |expander: &mut Expander| {
            let mut walker = Walker::new(self.stored, self.places, region, expander);
            let mut roots = Roots::new(self.places);
            let mut edges = Edges::default();
            let mut sum = 0;
            let take = |end: u64| (end > 0).then(|| end.saturating_sub(STRETCH));
            while let Ok(end) = left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take) {
                self.stored.budget.check()?;
                let mut numbers = (end.saturating_sub(STRETCH)..end).rev();
                while roots.load(&mut numbers, region)? {
                    sum += work((&mut walker, &mut edges), &mut roots)?;
                }
            }
            self.expansions.fetch_add(walker.expansions, Ordering::Relaxed);
            Ok(sum)
        };
        self.stored.visited.pool.for_each(&mut threads, |_, (expander, sum)| *sum = share(expander));
        threads.into_iter().map(|(_, sum)| sum).sum()
    }

    /// Gives the count of the states that change sides. None changes back.
    fn improve(
        &self,
        (walker, edges): (&mut Walker, &mut Edges),
        roots: &mut Roots,
        block: Block,
    ) -> Result<u64, Event> {
        roots.retain(|place| self.refuted.has(place) == block.is_least);
        walker.expand_all(&roots.words, edges)?;
        let mut changes = 0;
        for (index, &place) in roots.places.iter().enumerate() {
            let refuter_chooses = edges.refuter_chooses[index];
            let chooser_wins =
                edges.of(index).iter().any(|edge| self.refuted.has(edge.target) == refuter_chooses);
            let is_refuted = chooser_wins == refuter_chooses;
            if is_refuted != block.is_least {
                self.refuted.set(place, is_refuted);
                changes += 1;
            }
        }
        Ok(changes)
    }
}
