//! Solves the game of a formula, one strongly connected block of positions at a time.
//!
//! A block whose fixed points are all of one kind needs one attractor. Only a real alternation needs Zielonka's algorithm
//! ("Infinite games on finitely coloured graphs", 1998). An attractor saturates along the loops that its player controls.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::arena::{Kind, Position};
use super::product::{self, Edge, Region};
use crate::diagrams::{Fallible, Set};
use crate::reached::{Reached, Steps};

/// A loop that passes more positions than this is not saturated.
const LONGEST_LOOP: usize = 5;

/// Positions that lead to one another. A player is given by whether it is the verifier.
struct Block {
    owners: Vec<bool>,
    priorities: Vec<Option<u32>>,
    /// By node: the edges that stay in the block, and the nodes from which one comes.
    edges: Vec<Vec<Edge>>,
    sources: Vec<Vec<usize>>,
    /// By node: the states in which its owner wins by leaving the block.
    secured: Region,
}

fn difference(reached: &mut Reached, left: &Region, right: &Region) -> Fallible<Region> {
    left.iter().zip(right).map(|(left, right)| reached.forest.difference(left, right)).collect()
}

impl Block {
    /// Adds the ways in which a player can force the play from a node back to `home` with one step, each with its guard.
    fn loops(
        &self,
        reached: &mut Reached,
        path: &mut Vec<usize>,
        guard: &Set,
        within: &Region,
        loops: &mut Vec<(Set, Steps)>,
    ) -> Fallible {
        let home = path[0];
        let node = path[path.len() - 1];
        let is_own = self.owners[node] == self.owners[home];
        let mut guard = reached.forest.intersection(guard, &within[node])?;
        if !is_own {
            guard = reached.forest.difference(&guard, &self.secured[node])?;
        }
        for edge in
            self.edges[node].iter().filter(|_| !guard.is_empty() && (is_own || self.edges[node].len() == 1))
        {
            let guard = reached.forest.intersection(&guard, &edge.guard)?;
            match &edge.steps {
                Some(steps) if is_own && edge.to == home => loops.push((guard, steps.clone())),
                None if path.len() < LONGEST_LOOP && !path.contains(&edge.to) => {
                    path.push(edge.to);
                    self.loops(reached, path, &guard, within, loops)?;
                    path.pop();
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The part of a subgame from which a player can force the play into a region. An opponent without a move is in it.
    fn attractor(
        &self,
        reached: &mut Reached,
        player: bool,
        mut region: Region,
        within: &Region,
    ) -> Fallible<Region> {
        let mut loops = vec![Vec::new(); region.len()];
        for node in (0..region.len()).filter(|&node| self.owners[node] == player) {
            self.loops(reached, &mut vec![node], &within[node], within, &mut loops[node])?;
        }
        let mut queue: VecDeque<usize> = (0..region.len()).collect();
        let mut is_queued = vec![true; region.len()];
        while let Some(node) = queue.pop_front() {
            is_queued[node] = false;
            let mut won = region[node].clone();
            if self.owners[node] == player {
                for edge in &self.edges[node] {
                    let more = edge.sources(reached, &region[edge.to], &within[node])?;
                    won = reached.forest.union(&won, &more)?;
                }
                for (guard, steps) in &loops[node] {
                    won = reached.leading_to(steps, &won, guard)?;
                }
            } else {
                let mut trapped = reached.forest.difference(&within[node], &self.secured[node])?;
                for edge in &self.edges[node] {
                    let outside = reached.forest.difference(&within[edge.to], &region[edge.to])?;
                    let escaping = edge.sources(reached, &outside, &within[node])?;
                    trapped = reached.forest.difference(&trapped, &escaping)?;
                }
                won = reached.forest.union(&won, &trapped)?;
            }
            if std::mem::replace(&mut region[node], won) != region[node] {
                queue.extend(
                    self.sources[node]
                        .iter()
                        .filter(|&&source| !std::mem::replace(&mut is_queued[source], true)),
                );
            }
        }
        Ok(region)
    }

    /// The priorities that a subgame has.
    fn priorities(&self, within: &Region) -> impl Iterator<Item = u32> {
        self.priorities
            .iter()
            .zip(within)
            .filter_map(|(priority, states)| priority.filter(|_| !states.is_empty()))
    }

    /// The part of a subgame that a player wins. Nobody can leave the block there, and everybody has a move.
    fn zielonka(&self, reached: &mut Reached, player: bool, whole: &Region) -> Fallible<Region> {
        let mut rest = whole.clone();
        let least = self.priorities(whole).min();
        let favoured = least.is_some_and(|least| least.is_multiple_of(2));
        while self.priorities(&rest).any(|priority| priority.is_multiple_of(2) != favoured) {
            let part = |(states, priority): (&Set, &Option<u32>)| {
                if *priority == least { states.clone() } else { Set::empty() }
            };
            let top = self.attractor(
                reached,
                favoured,
                rest.iter().zip(&self.priorities).map(part).collect(),
                &rest,
            )?;
            let inner = difference(reached, &rest, &top)?;
            let lost = self.zielonka(reached, !favoured, &inner)?;
            if lost.iter().all(Set::is_empty) {
                break;
            }
            let lost = self.attractor(reached, !favoured, lost, &rest)?;
            rest = difference(reached, &rest, &lost)?;
        }
        if player == favoured { Ok(rest) } else { difference(reached, whole, &rest) }
    }

    /// What a player wins by a finite play.
    fn finite(&self, reached: &mut Reached, player: bool, within: &Region) -> Fallible<Region> {
        let mut exits = vec![Set::empty(); within.len()];
        for node in (0..within.len()).filter(|&node| self.owners[node] == player) {
            exits[node] = reached.forest.intersection(&self.secured[node], &within[node])?;
        }
        self.attractor(reached, player, exits, within)
    }

    /// What the verifier wins.
    fn solve(&self, reached: &mut Reached, domains: &Region) -> Fallible<Region> {
        let wins_cycles =
            |player: bool| self.priorities(domains).any(|priority| priority.is_multiple_of(2) == player);
        if !wins_cycles(true) {
            return self.finite(reached, true, domains);
        }
        let lost = self.finite(reached, false, domains)?;
        let rest = difference(reached, domains, &lost)?;
        if !wins_cycles(false) {
            return Ok(rest);
        }
        let won = self.finite(reached, true, &rest)?;
        let endless = difference(reached, &rest, &won)?;
        let lost = self.zielonka(reached, false, &endless)?;
        difference(reached, &rest, &lost)
    }
}

/// By position: the states in which the verifier wins. `wins_errors` says whether that player wins where nobody does.
pub(super) fn solve(reached: &mut Reached, positions: &[Position], wins_errors: bool) -> Fallible<Region> {
    let mut won = vec![Set::empty(); positions.len()];
    for members in product::components(positions.len(), positions.iter().flat_map(|position| &position.edges))
    {
        let inner: FxHashMap<usize, usize> = members.iter().copied().zip(0..).collect();
        let own = || members.iter().map(|&member| &positions[member]);
        let owner =
            |own: &Position| if matches!(own.kind, Kind::Played) { own.is_verifiers } else { !wins_errors };
        let mut block = Block {
            owners: own().map(owner).collect(),
            priorities: own().map(|position| position.priority).collect(),
            edges: vec![Vec::new(); members.len()],
            sources: vec![Vec::new(); members.len()],
            secured: vec![Set::empty(); members.len()],
        };
        for (from, position) in own().enumerate() {
            for edge in &position.edges {
                if let Some(&to) = inner.get(&edge.to) {
                    block.edges[from].push(Edge { from, to, ..edge.clone() });
                    block.sources[to].push(from);
                    continue;
                }
                let wanted = match position.is_verifiers {
                    true => won[edge.to].clone(),
                    false => reached.forest.difference(&positions[edge.to].domain, &won[edge.to])?,
                };
                let more = edge.sources(reached, &wanted, &position.domain)?;
                block.secured[from] = reached.forest.union(&block.secured[from], &more)?;
            }
        }
        let domains = own().map(|position| position.domain.clone()).collect();
        members
            .iter()
            .zip(block.solve(reached, &domains)?)
            .for_each(|(&member, states)| won[member] = states);
    }
    Ok(won)
}
