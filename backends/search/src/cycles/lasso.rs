//! A short accepted cycle in a component that is known to have one.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Stored;
use super::region::Region;
use super::walker::{Edge, Edges, Roots, Walker};
use crate::expander::Expander;
use crate::packed::Layout;
use crate::rounds::Places;
use crate::space::{Event, LabelId};

pub(crate) struct Cycle {
    /// The number of its first state.
    pub start: u64,
    /// Each step's label and target.
    pub steps: Vec<(LabelId, Vec<u32>)>,
}

/// It starts at the state that is nearest to the initial one, and takes a shortest way to pay each debt in turn. No member
/// has a number below `root`. It is [`Event::Branches`] if the cycle may only seem to be accepted.
pub(super) fn within(
    stored: Stored,
    places: &Places,
    region: &Region,
    root: u64,
    members: &FxHashSet<u32>,
) -> Result<Cycle, Event> {
    let mut expander = Expander::new(stored.space, true);
    let mut walker = Walker::new(stored, places, region, &mut expander);
    let mut roots = Roots::new(places);
    let mut numbers = root..stored.searched;
    while roots.places.is_empty() && roots.load(&mut numbers, region)? {
        roots.retain(|place| members.contains(&place));
    }
    let start = roots.places[0];
    let packing = &stored.visited.codec.packing;
    let mut words = vec![0; packing.words()];
    let mut edges = Edges::default();
    walker.expand(start, &mut edges)?;
    // Any edge pays the debts that nobody ever has, so the first path is sought for those that are due.
    let due = edges.of(0).iter().fold(0, |all, edge| all | edge.debts);
    let mut steps = Vec::new();
    let mut owed = u64::MAX;
    let mut at = start;
    while owed != 0 || at != start {
        let wanted = if steps.is_empty() { due } else { owed };
        let is_goal =
            |edge: &Edge| if wanted == 0 { edge.target == start } else { wanted & !edge.debts != 0 };
        for edge in shortest_path(&mut walker, members, at, is_goal)? {
            walker.expand(at, &mut edges)?;
            walker.is_exact.then_some(()).ok_or(Event::Branches)?;
            owed &= edge.debts;
            at = edge.target;
            places.read(at, &mut words);
            steps.push((edge.label, packing.unpack(&words)));
        }
    }
    Ok(Cycle { start: roots.numbers[0], steps })
}

fn shortest_path(
    walker: &mut Walker,
    members: &FxHashSet<u32>,
    start: u32,
    is_goal: impl Fn(&Edge) -> bool,
) -> Result<Vec<Edge>, Event> {
    let mut arrivals: FxHashMap<u32, (u32, Edge)> = FxHashMap::default();
    let mut queue = VecDeque::from([start]);
    let mut edges = Edges::default();
    while let Some(state) = queue.pop_front() {
        walker.stored.budget.check()?;
        walker.expand(state, &mut edges)?;
        for &edge in edges.of(0).iter().filter(|edge| members.contains(&edge.target)) {
            if is_goal(&edge) {
                let earlier = |&(source, _): &(u32, Edge)| arrivals.get(&source).copied();
                let path: Vec<_> = std::iter::successors(Some((state, edge)), earlier).collect();
                return Ok(path.into_iter().rev().map(|(_, edge)| edge).collect());
            } else if edge.target != start && !arrivals.contains_key(&edge.target) {
                arrivals.insert(edge.target, (state, edge));
                queue.push_back(edge.target);
            }
        }
    }
    unreachable!("the component is strongly connected, and pays every debt")
}
