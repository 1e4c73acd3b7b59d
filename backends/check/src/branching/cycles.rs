//! Decides the vertices that a player wins by staying for ever in the part of the game that is known.
//!
//! A player's safe region is where the opponent cannot force play into the unknown, and what the player wins inside it
//! is won in the whole game (Laveaux, Wesselink and Willemse, 2022). In a block of the formula with one kind of
//! fixed point, that is the whole region: only alternation needs a parity solver.

use pahub_base::graph::{NONE, Rows};
use pahub_base::{Budget, Stop};
use rayon::prelude::*;

use super::arena::{Arena, Predecessors, ROOT, Status};
use super::equations::Player;
use super::parity::Game;
use super::positions::Positions;

/// `has_chosen` tells, by player, whether some vertex has given that player a choice.
pub(super) fn settle(
    arena: &mut Arena,
    positions: &Positions,
    has_chosen: [bool; 2],
    budget: &Budget,
) -> Result<(), Stop> {
    let cycle_winners = &positions.operators.cycle_winners;
    let just_waits = |&player: &Player| {
        !has_chosen[player as usize] && cycle_winners.iter().flatten().all(|&winner| winner == player)
    };
    if let Some(player) = [Player::Verifier, Player::Refuter].into_iter().find(just_waits) {
        settle_reachability(arena, player);
        return Ok(());
    }
    let mut attractor = Attractor::new(arena);
    let open = attractor.arena.ids().filter(|&id| attractor.arena.open_owner(id).is_some());
    let block_of = |id| positions.known_plan(attractor.arena.vertex(id).position).block;
    let blocks = Rows::grouped(cycle_winners.len(), open.map(|id| (block_of(id), id)));
    let mut places = vec![NONE; attractor.arena.vertices.len()];
    for (block, players) in (0..).zip(cycle_winners) {
        for &player in players {
            if attractor.arena.winner(ROOT).is_some() {
                return Ok(());
            }
            budget.check()?;
            let arena = &*attractor.arena;
            let region = attractor.safe_region(blocks.row(block), player, &mut places);
            let won: Vec<_> = match players.len() {
                1 => {
                    let choice = |id| match arena.open_owner(id) == Some(player) {
                        true => edge_within(arena, id, &places),
                        false => NONE,
                    };
                    region.par_iter().map(|&id| (id, choice(id))).collect()
                }
                _ => won_by_parity(arena, positions, &region, player, &mut places, budget)?,
            };
            region.into_iter().for_each(|id| places[id as usize] = NONE);
            won.iter().for_each(|&(id, choice)| _ = attractor.arena.mark_won(id, player, choice));
            attractor.propagate(won.into_iter().map(|(id, _)| id).collect());
        }
    }
    Ok(())
}

/// A player who has no choice and wins every cycle has lost as soon as the other wins anywhere, and the root has then
/// heard of it. So that player wins once all has been played, and not before.
fn settle_reachability(arena: &mut Arena, player: Player) {
    if arena.statuses.iter().all(|status| matches!(status, Status::Open(_) | Status::Won(_))) {
        for id in arena.ids() {
            if arena.open_owner(id).is_some() {
                arena.mark_won(id, player, arena.vertex(id).edges.start);
            }
        }
    }
}

/// Draws all conclusions from the vertices that are won.
struct Attractor<'a> {
    arena: &'a mut Arena,
    predecessors: Predecessors,
    /// For each open vertex, the count of its edges to undecided ones.
    undecided: Vec<u32>,
}

impl<'a> Attractor<'a> {
    fn new(arena: &'a mut Arena) -> Attractor<'a> {
        let predecessors = arena.predecessors(
            |source| matches!(source, Status::Open(_)),
            |target| !matches!(target, Status::Won(_)),
        );
        let mut undecided = vec![0; arena.vertices.len()];
        let outcome = |(id, count): (usize, &mut u32)| {
            let id = id as u32;
            let owner = arena.open_owner(id)?;
            for (edge, target) in arena.outgoing(id) {
                match arena.winner(target) {
                    Some(winner) if winner == owner => return Some((id, owner, edge)),
                    winner => *count += u32::from(winner.is_none()),
                }
            }
            (*count == 0).then_some((id, owner.opponent(), NONE))
        };
        let decided: Vec<_> =
            undecided.par_iter_mut().enumerate().with_min_len(4096).filter_map(outcome).collect();
        decided.iter().for_each(|&(id, player, choice)| _ = arena.mark_won(id, player, choice));
        let mut attractor = Attractor { arena, predecessors, undecided };
        attractor.propagate(decided.into_iter().map(|(id, ..)| id).collect());
        attractor
    }

    fn propagate(&mut self, mut won: Vec<u32>) {
        while let Some(id) = won.pop() {
            let player = self.arena.winner(id).expect("it is won");
            for (source, _) in self.predecessors.of(id) {
                let Some(owner) = self.arena.open_owner(source) else { continue };
                self.undecided[source as usize] -= 1;
                if owner == player || self.undecided[source as usize] == 0 {
                    let choice = if owner == player { self.arena.edge_between(source, id) } else { NONE };
                    self.arena.mark_won(source, player, choice);
                    won.push(source);
                }
            }
        }
    }

    /// The vertices of a block in which a player can keep the play. Afterwards, `exits` is `NONE` for all others.
    fn safe_region(&self, block: &[u32], player: Player, exits: &mut [u32]) -> Vec<u32> {
        let arena = &*self.arena;
        let mut region: Vec<u32> = block.iter().copied().filter(|&id| arena.winner(id).is_none()).collect();
        region.iter().for_each(|&id| exits[id as usize] = 0);
        // How many more edges must turn out to be unsafe before the vertex is.
        let margin = |&id: &u32| {
            let inside =
                arena.outgoing(id).filter(|&(_, target)| exits[target as usize] != NONE).count() as u32;
            match arena.open_owner(id) == Some(player) {
                true => inside,
                false => u32::from(inside == self.undecided[id as usize]),
            }
        };
        let margins: Vec<u32> = region.par_iter().with_min_len(4096).map(margin).collect();
        let mut lost = Vec::new();
        for (&id, margin) in region.iter().zip(margins) {
            exits[id as usize] = if margin == 0 { NONE } else { margin };
            lost.extend((margin == 0).then_some(id));
        }
        while let Some(id) = lost.pop() {
            for (source, _) in self.predecessors.of(id) {
                match &mut exits[source as usize] {
                    &mut NONE => {}
                    left @ 1 => {
                        *left = NONE;
                        lost.push(source);
                    }
                    left => *left -= 1,
                }
            }
        }
        region.retain(|&id| exits[id as usize] != NONE);
        region
    }
}

/// The edge to the vertex that was met first, which keeps cycles short.
fn edge_within(arena: &Arena, id: u32, places: &[u32]) -> u32 {
    let inside = arena.outgoing(id).filter(|&(_, target)| places[target as usize] != NONE);
    inside.min_by_key(|&(_, target)| target).map_or(NONE, |(edge, _)| edge)
}

fn won_by_parity(
    arena: &Arena,
    positions: &Positions,
    region: &[u32],
    player: Player,
    places: &mut [u32],
    budget: &Budget,
) -> Result<Vec<(u32, u32)>, Stop> {
    (0..).zip(region).for_each(|(place, &id)| places[id as usize] = place);
    let mut game = Game::default();
    for &id in region {
        let successors =
            arena.outgoing(id).map(|(_, target)| places[target as usize]).filter(|&it| it != NONE);
        let plan = positions.known_plan(arena.vertex(id).position);
        game.add(plan.owner, plan.priority, successors);
    }
    let won = region.iter().zip(game.solve(budget)?).filter(|(_, (winner, _))| *winner == player);
    let edge = |id, choice| arena.outgoing(id).find(|&(_, target)| places[target as usize] == choice);
    Ok(won.map(|(&id, (_, choice))| (id, edge(id, choice).map_or(NONE, |(edge, _)| edge))).collect())
}
