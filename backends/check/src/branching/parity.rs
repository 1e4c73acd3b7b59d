//! Parity games, by Zielonka's algorithm (1998) on one strongly connected component at a time. That takes
//! linear time where only one player has choices and there are two priorities, as for `<R> @`.

use pahub_base::graph::{NONE, Rows};
use pahub_base::{Budget, Stop};
use pahub_source::deeper;

use super::equations::Player;

/// Every vertex has a successor. The least priority that recurs decides a play.
#[derive(Default)]
pub(super) struct Game {
    owners: Vec<Player>,
    priorities: Vec<u32>,
    successors: Rows,
}

/// A vertex, and the successor to take if its owner wins it.
type Won = (u32, u32);

/// Regions that grow by attraction.
struct Regions<'g> {
    game: &'g Game,
    predecessors: Rows,
    undecided_successors: Vec<u32>,
    outcome: Vec<Option<(Player, u32)>>,
}

impl Game {
    pub fn add(&mut self, owner: Player, priority: u32, successors: impl Iterator<Item = u32>) {
        self.owners.push(owner);
        self.priorities.push(priority);
        self.successors.push(successors);
    }

    /// The winner of each vertex, and the successor to take if that is its owner.
    pub fn solve(&self, budget: &Budget) -> Result<Vec<(Player, u32)>, Stop> {
        let mut regions = Regions::new(self);
        let mut places = vec![NONE; self.owners.len()];
        // Nothing undecided is reached from the last set but itself.
        let mut pending = vec![((0..self.successors.count()).collect::<Vec<_>>(), false)];
        while let Some((mut set, is_connected)) = pending.pop() {
            let size = set.len();
            set.retain(|&vertex| regions.outcome[vertex as usize].is_none());
            if set.is_empty() {
                continue;
            }
            budget.check()?;
            let part = self.part(&set, &mut places);
            let whole = |vertex: u32| set.get(vertex as usize).copied().unwrap_or(NONE);
            if is_connected && set.len() == size {
                let (player, won) = deeper(|| part.dominion(budget))?;
                regions
                    .attract(player, won.into_iter().map(|(vertex, choice)| (whole(vertex), whole(choice))));
                pending.push((set, false));
            } else {
                let components = part.successors.components();
                // A vertex on no cycle is decided by attraction.
                let has_cycle = |members: &&[u32]| {
                    members.len() > 1 || part.successors.row(members[0]).contains(&members[0])
                };
                let cyclic =
                    (0..components.count()).rev().map(|index| components.row(index)).filter(has_cycle);
                pending.extend(cyclic.map(|members| (members.iter().map(|&it| whole(it)).collect(), true)));
            }
        }
        Ok(regions
            .outcome
            .into_iter()
            .map(|outcome| outcome.expect("every vertex reaches a cycle"))
            .collect())
    }

    /// The game on some vertices. `places` is all `NONE`, before and after.
    fn part(&self, vertices: &[u32], places: &mut [u32]) -> Game {
        (0..).zip(vertices).for_each(|(place, &vertex)| places[vertex as usize] = place);
        let mut part = Game::default();
        for &vertex in vertices {
            let successors = self.successors.row(vertex).iter().map(|&successor| places[successor as usize]);
            let index = vertex as usize;
            part.add(self.owners[index], self.priorities[index], successors.filter(|&place| place != NONE));
        }
        vertices.iter().for_each(|&vertex| places[vertex as usize] = NONE);
        part
    }

    /// Some vertices that one player wins, and from which the other cannot escape.
    fn dominion(&self, budget: &Budget) -> Result<(Player, Vec<Won>), Stop> {
        let least = self.priorities.iter().copied().min().unwrap_or(0);
        let player = Player::of(least);
        let all = 0..self.successors.count();
        let mut regions = Regions::new(self);
        let decisive = all.clone().filter(|&vertex| self.priorities[vertex as usize] == least);
        regions.attract(player, decisive.map(|vertex| (vertex, self.successors.row(vertex)[0])));
        let rest: Vec<u32> =
            all.clone().filter(|&vertex| regions.outcome[vertex as usize].is_none()).collect();
        let mut lost = Vec::new();
        for (&vertex, (winner, choice)) in
            rest.iter().zip(self.part(&rest, &mut vec![NONE; all.len()]).solve(budget)?)
        {
            let choice = rest.get(choice as usize).copied().unwrap_or(NONE);
            regions.outcome[vertex as usize] = Some((winner, choice));
            lost.extend((winner != player).then_some((vertex, choice)));
        }
        if !lost.is_empty() {
            return Ok((player.opponent(), lost));
        }
        Ok((player, all.zip(regions.outcome.into_iter().flatten().map(|(_, choice)| choice)).collect()))
    }
}

impl<'g> Regions<'g> {
    fn new(game: &'g Game) -> Regions<'g> {
        let degree = |vertex| game.successors.row(vertex).len() as u32;
        Regions {
            game,
            predecessors: game.successors.transposed(),
            undecided_successors: (0..game.successors.count()).map(degree).collect(),
            outcome: vec![None; game.owners.len()],
        }
    }

    /// Gives a player some vertices, and all from which that player can force play into them.
    fn attract(&mut self, player: Player, won: impl Iterator<Item = Won>) {
        let mut queue = std::collections::VecDeque::new();
        for (vertex, choice) in won {
            self.outcome[vertex as usize] = Some((player, choice));
            queue.push_back(vertex);
        }
        while let Some(target) = queue.pop_front() {
            for &source in self.predecessors.row(target) {
                let index = source as usize;
                self.undecided_successors[index] -= 1;
                let is_forced = self.game.owners[index] == player || self.undecided_successors[index] == 0;
                if is_forced && self.outcome[index].is_none() {
                    self.outcome[index] = Some((player, target));
                    queue.push_back(source);
                }
            }
        }
    }
}
