//! The search for a cycle among stored states. No edge is kept: a state is expanded once more instead.
//!
//! Only a small part of a product can hold an accepted cycle. The monitor's own moves must form one there (Edelkamp, Leue
//! and Lluch Lafuente, "Directed explicit-state model checking in the validation of communication protocols", 2004).
//! Such a part is a [`Region`]. All threads look for its strongly connected [`components`], and share the states that
//! they have *cleared*, from which no accepted cycle can be reached (Renault, Duret-Lutz, Kordon and Poitrenaud,
//! "Parallel explicit model checking for generalized Büchi automata", 2015).
//!
//! The same search makes sure that a partial-order reduction has put off no step for ever.

mod components;
mod lasso;
mod region;
mod walker;

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use pahub_base::Budget;

use crate::expander::{Expander, Task};
use crate::rounds::{Places, Visited};
use crate::space::{Event, Space};
use components::{Ending, Search};
pub(crate) use lasso::Cycle;
pub use region::Acceptance;
pub(crate) use region::Region;
pub(crate) use walker::{Edges, Marks, Roots, Walker};

/// A thread takes so many states at a time from which to start.
const STRETCH: u64 = 1 << 12;
/// A helper gives up in a component of more states, since the first thread is probably in it too.
const HELPERS_ROOM: usize = 1 << 17;

/// The states that have been stored. The first `searched` have been expanded, and a cycle is sought among those alone.
#[derive(Clone, Copy)]
pub(crate) struct Stored<'a> {
    pub space: &'a dyn Space,
    pub visited: &'a Visited,
    pub searched: u64,
    pub task: Task,
    pub budget: &'a Budget,
}

pub(crate) enum Found {
    Nothing,
    Accepted(Cycle),
    /// A cycle that has only reduced states, on which a step may be put off for ever.
    Reduced,
}

/// Which cycle it gives does not depend on the threads. Each cycle of reduced states passes one that has a bit in `suspects`.
pub(crate) fn find(stored: Stored, suspects: &[u64], expanders: &mut [Expander]) -> Result<Found, Event> {
    let moves = stored.space.monitor_moves();
    let acceptances = Acceptance::all(&moves);
    if acceptances.is_empty() && suspects.is_empty() {
        return Ok(Found::Nothing);
    }
    let places = Places::new(stored.visited).map_err(Event::Limit)?;
    let mut acyclic = None;
    for acceptance in &acceptances {
        let region = Region::Accepting(acceptance);
        let cleared = cleared_at_first(stored, &places)?;
        if let Some(has_cycles) = clear(stored, &places, &region, &cleared, expanders) {
            let has_all_moves = moves.iter().all(|(_, colour)| colour.priority >= acceptance.priority());
            acyclic = acyclic.or((has_all_moves && !has_cycles).then_some(acceptance));
            continue;
        }
        // Skipping cleared states changes nothing else in a search, and the low numbers are nearest to the start.
        let mut search = Search::new(Walker::new(stored, &places, &region, &mut expanders[0]), &cleared);
        if let Ending::Accepted(root) = search.visit_all(0..stored.searched, || false)? {
            return lasso::within(stored, &places, &region, root, &search.into_component())
                .map(Found::Accepted);
        }
    }
    if suspects.is_empty() {
        return Ok(Found::Nothing);
    }
    let cleared = cleared_at_first(stored, &places)?;
    let is_clear = clear(stored, &places, &Region::Reduced(suspects, acyclic), &cleared, expanders).is_some();
    stored.budget.check()?;
    Ok(if is_clear { Found::Nothing } else { Found::Reduced })
}

/// The states that are not searched count as cleared.
fn cleared_at_first(stored: Stored, places: &Places) -> Result<Marks, Event> {
    let is_all = stored.searched == stored.visited.count();
    let cleared = Marks::new(places.count(), !is_all);
    let mut roots = Roots::new(places);
    let mut numbers = 0..if is_all { 0 } else { stored.searched };
    while roots.load(&mut numbers, &Region::Everything)? {
        roots.places.iter().for_each(|&place| cleared.set(place, false));
    }
    Ok(cleared)
}

/// Clears what it can on all threads, from the last state to the first. In that order most targets are cleared before their
/// sources. Tells whether there is any cycle, and is None if a thread has found an accepted one or met an event.
fn clear(
    stored: Stored,
    places: &Places,
    region: &Region,
    cleared: &Marks,
    expanders: &mut [Expander],
) -> Option<bool> {
    let left = AtomicU64::new(stored.searched);
    let is_over = AtomicBool::new(false);
    let has_cycles = AtomicBool::new(false);
    let given_up = Mutex::new(Vec::new());
    let clear = |search: &mut Search, roots: Range<u64>| {
        let ending = search.visit_all(roots.clone().rev(), || is_over.load(Ordering::Relaxed));
        has_cycles.fetch_or(search.has_met_cycle, Ordering::Relaxed);
        match ending {
            Ok(Ending::Cleared) => return true,
            Ok(Ending::GivenUp) => given_up.lock().expect("no thread panics with the lock").push(roots),
            Ok(Ending::Accepted(_)) | Err(_) => is_over.store(true, Ordering::Relaxed),
        }
        false
    };
    stored.visited.pool.for_each(expanders, |thread, expander| {
        let mut search = Search::new(Walker::new(stored, places, region, expander), cleared);
        search.room = if thread == 0 { usize::MAX } else { HELPERS_ROOM };
        let take = |end: u64| (end > 0).then(|| end.saturating_sub(STRETCH));
        while let Ok(end) = left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take)
            && clear(&mut search, end.saturating_sub(STRETCH)..end)
        {}
    });
    let rest = std::mem::take(&mut *given_up.lock().expect("no thread panics with the lock"));
    let mut search = Search::new(Walker::new(stored, places, region, &mut expanders[0]), cleared);
    let is_clear =
        !is_over.load(Ordering::Relaxed) && rest.into_iter().all(|roots| clear(&mut search, roots));
    is_clear.then(|| has_cycles.load(Ordering::Relaxed))
}
