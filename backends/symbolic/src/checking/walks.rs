//! Single paths through a product.
//!
//! The search goes backwards from the targets and keeps its layers, and the path then goes forwards through them. Layers of
//! one step give a shortest path. Where those take too long, the layers are those of saturation itself.

use rustc_hash::FxHashMap;

use super::product::{self, Cycles, Edge, Growth, Region};
use crate::diagrams::{Fallible, Halt, Pattern, Set};
use crate::reached::{Hop, Reached, Steps};

/// The work that the search for a shortest path may take: a second or two, where each edge makes a new node.
const WORK_FOR_A_SHORTEST: u64 = 1 << 23;
/// A walk is abandoned when it has so many hops, or so many numbers in all.
const MOST_HOPS: usize = 1 << 18;
const MOST_NUMBERS: usize = 1 << 27;

/// A path from the initial state.
pub(super) struct Walk {
    pub node: usize,
    pub state: Vec<u32>,
    pub hops: Vec<Hop>,
    /// Whether each of its stretches is a shortest one.
    pub is_shortest: bool,
    random: fastrand::Rng,
}

impl Walk {
    pub fn new(reached: &Reached, node: usize) -> Walk {
        let random = fastrand::Rng::with_seed(0);
        Walk { node, state: reached.initial.clone(), hops: Vec::new(), is_shortest: true, random }
    }

    pub fn is_in(&self, reached: &Reached, region: &Region) -> bool {
        reached.forest.contains(&region[self.node], &self.state)
    }

    /// Takes one of the steps to a state that is wanted. False if there is none.
    pub fn hop(
        &mut self,
        reached: &Reached,
        steps: &Steps,
        is_wanted: impl Fn(&[u32]) -> bool,
    ) -> Fallible<bool> {
        let mut found = None;
        reached.hops(steps, &self.state, |note, target| {
            if found.is_none() && is_wanted(target) {
                found = Some(Hop { note, target: target.to_vec() });
            }
        });
        let Some(hop) = found else { return Ok(false) };
        if self.hops.len() >= MOST_HOPS.min(MOST_NUMBERS / self.state.len().max(1)) {
            return Err(Halt::Abandoned);
        }
        reached.forest.budget.check()?;
        self.state.clone_from(&hop.target);
        self.hops.push(hop);
        Ok(true)
    }

    /// Takes an edge into a set, if it can.
    fn take(&mut self, reached: &Reached, edge: &Edge, targets: &Set) -> Fallible<bool> {
        let is_target = |state: &[u32]| reached.forest.contains(targets, state);
        let is_taken = edge.from == self.node
            && reached.forest.contains(&edge.guard, &self.state)
            && edge
                .steps
                .as_ref()
                .map_or(Ok(is_target(&self.state)), |steps| self.hop(reached, steps, is_target))?;
        self.node = if is_taken { edge.to } else { self.node };
        Ok(is_taken)
    }

    /// Takes one of some edges into a region, which the walk is known to be next to.
    fn enter(&mut self, reached: &Reached, edges: &[Edge], region: &Region) -> Fallible {
        for edge in edges {
            if self.take(reached, edge, &region[edge.to])? {
                return Ok(());
            }
        }
        unreachable!("the preimage of a region has an edge into it")
    }

    /// Goes to one of the targets, by edges whose sources are within a region. False if there is no way.
    pub fn go(
        &mut self,
        reached: &mut Reached,
        edges: &[Edge],
        targets: &Region,
        within: &Region,
    ) -> Fallible<bool> {
        let most_work = reached.forest.work + WORK_FOR_A_SHORTEST;
        let mut layers = vec![targets.clone()];
        let mut seen = targets.clone();
        while !self.is_in(reached, &seen) {
            if reached.forest.work > most_work {
                return self.go_by_saturation(reached, edges, targets, within);
            }
            let mut layer = product::before(reached, edges, &layers[layers.len() - 1], within)?;
            for (new, seen) in layer.iter_mut().zip(&mut seen) {
                *new = reached.forest.difference(new, seen)?;
                *seen = reached.forest.union(seen, new)?;
            }
            if layer.iter().all(Set::is_empty) {
                return Ok(false);
            }
            layers.push(layer);
        }
        layers.iter().rev().skip(1).try_for_each(|layer| self.enter(reached, edges, layer))?;
        Ok(true)
    }

    pub fn go_by_saturation(
        &mut self,
        reached: &mut Reached,
        edges: &[Edge],
        targets: &Region,
        within: &Region,
    ) -> Fallible<bool> {
        let mut history = Vec::new();
        let region =
            product::leading_to(reached, edges, targets.clone(), within, |reached, region, growth| {
                history.push(growth);
                self.is_in(reached, region)
            })?;
        if !self.is_in(reached, &region) {
            return Ok(false);
        }
        self.is_shortest = false;
        for Growth { edge, earlier, targets } in history.into_iter().rev() {
            if edge.from != self.node || reached.forest.contains(&earlier, &self.state) {
                continue;
            }
            match &edge.steps {
                Some(steps) if edge.from == edge.to => {
                    let within = reached.forest.intersection(&within[edge.from], &edge.guard)?;
                    self.stay(reached, steps, targets, &within)?;
                }
                _ => _ = self.take(reached, edge, &targets)?,
            }
        }
        Ok(true)
    }

    /// Goes to a target by the steps of a loop, in the reverse of the order in which [`Reached::leading_to`] finds them.
    fn stay(&mut self, reached: &mut Reached, steps: &Steps, mut targets: Set, within: &Set) -> Fallible {
        let within = reached.sound_part(within)?;
        let by_level = reached.forest.patterns.by_top(steps.free()).into_iter().collect();
        let mut rings = Vec::<(Set, Set)>::new();
        while rings.last().is_none_or(|(_, saturated)| !reached.forest.contains(saturated, &self.state)) {
            if let Some((_, saturated)) = rings.last() {
                targets = reached.with_guarded_sources(steps, saturated, &within)?;
            }
            rings.push((targets.clone(), reached.forest.predecessors(&targets, steps.free(), &within)?));
        }
        let descent = Descent { steps, by_level };
        self.unwind(reached, steps, rings, 0, |walk, reached, targets| {
            descent.run(walk, reached, targets, &within)
        })
    }

    /// Goes through rings from the last to the first. Each has some targets, and all that the rings so far lead to. `approach`
    /// goes to the targets of a ring, from where one step that keeps the levels above `level` enters the ring before.
    fn unwind(
        &mut self,
        reached: &mut Reached,
        steps: &Steps,
        mut rings: Vec<(Set, Set)>,
        level: usize,
        approach: impl Fn(&mut Walk, &mut Reached, &Set) -> Fallible,
    ) -> Fallible {
        while let Some((targets, _)) = rings.pop() {
            let inner = rings.last().map(|(_, inner)| inner);
            if inner.is_some_and(|inner| reached.forest.contains(inner, &self.state)) {
                continue;
            }
            approach(self, reached, &targets)?;
            if let Some(inner) = inner.filter(|inner| !reached.forest.contains(inner, &self.state)) {
                let above = self.state[..level].to_vec();
                self.hop(reached, steps, |target| {
                    target.starts_with(&above) && reached.forest.contains(inner, target)
                })?;
            }
        }
        Ok(())
    }

    /// Closes a fair cycle from within a core, and gives the number of the hops before it (Clarke, Grumberg, McMillan and Zhao,
    /// "Efficient generation of counterexamples and witnesses in symbolic model checking", 1995). A state from which it cannot
    /// come back lies above the fair cycles, so it then goes on at random, each time twice as far.
    pub fn circle(&mut self, reached: &mut Reached, cycles: &Cycles, core: &Region) -> Fallible<usize> {
        let mut distance = 1;
        loop {
            let start = self.hops.len();
            let mut home = vec![Set::empty(); core.len()];
            home[self.node] = reached.forest.singleton(&self.state);
            for duty in cycles.duties.iter().chain(cycles.duties.is_empty().then_some(&cycles.edges)) {
                let sources = product::before(reached, duty, core, core)?;
                self.go(reached, &cycles.edges, &sources, core)?;
                self.enter(reached, duty, core)?;
            }
            if self.go(reached, &cycles.edges, &home, core)? {
                return Ok(start);
            }
            (0..distance - 1).try_for_each(|_| self.stroll(reached, &cycles.edges, core))?;
            distance *= 2;
        }
    }

    /// Takes any edge within a core.
    fn stroll(&mut self, reached: &mut Reached, edges: &[Edge], core: &Region) -> Fallible {
        reached.forest.spend(64)?;
        let mut ways = Vec::new();
        for edge in edges
            .iter()
            .filter(|edge| edge.from == self.node && reached.forest.contains(&edge.guard, &self.state))
        {
            match &edge.steps {
                Some(steps) => {
                    reached.hops(steps, &self.state, |_, target| ways.push((edge, target.to_vec())))
                }
                None => ways.push((edge, self.state.clone())),
            }
        }
        ways.retain(|(edge, target)| reached.forest.contains(&core[edge.to], target));
        let (edge, target) = ways.swap_remove(self.random.usize(..ways.len()));
        let target = reached.forest.singleton(&target);
        self.take(reached, edge, &target).map(drop)
    }
}

/// Follows saturation down the levels. At each, the rings are the firings of the steps that begin there, and the way to a ring
/// is found in the same manner one level down.
struct Descent<'s> {
    steps: &'s Steps,
    by_level: FxHashMap<u32, Pattern>,
}

impl Descent<'_> {
    /// Both sets begin at one level, and the steps that begin there or below lead the walk to a target.
    fn run(&self, walk: &mut Walk, reached: &mut Reached, targets: &Set, within: &Set) -> Fallible {
        let forest = &mut reached.forest;
        if forest.contains(targets, &walk.state) {
            return Ok(());
        }
        let level = forest.level(targets.node());
        let own = self.by_level.get(&level).copied().unwrap_or(Pattern::NONE);
        let mut all = forest.predecessors_below(targets, self.steps.free(), within)?;
        let mut rings = vec![(targets.clone(), all.clone())];
        while !forest.contains(&all, &walk.state) {
            let sources = forest.preimage(&all, own, within)?;
            let more = forest.predecessors_below(&sources, self.steps.free(), within)?;
            let wider = forest.union(&all, &more)?;
            assert!(wider != all, "saturation has found the state");
            all = wider;
            rings.push((sources, all.clone()));
        }
        walk.unwind(reached, self.steps, rings, level as usize, |walk, reached, targets| {
            let forest = &mut reached.forest;
            let value = walk.state[level as usize];
            let [targets, within] = [targets, within].map(|set| forest.hold(forest.child(set.node(), value)));
            self.run(walk, reached, &targets, &within)
        })
    }
}
