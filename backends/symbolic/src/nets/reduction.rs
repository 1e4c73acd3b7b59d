//! Structural reductions, which keep an equation between the old places and the new (Berthomieu, Le Botlan and Dal Zilio,
//! "Petri net reductions for counting markings", 2018).
//!
//! | Rule | Takes out | Equation |
//! |---|---|---|
//! | dead | transitions that need a place which can never be marked | |
//! | constant | a place that no transition changes | p = 3 |
//! | twin | a place that every transition changes as it does another | q = p + 3 |
//! | pool | places between which tokens move freely, but for one | a = p + q |
//!
//! The first three keep the whole graph of markings. A pool keeps less, so each [`Aim`] has its own conditions for one.

use std::collections::VecDeque;

use pahub_base::graph::Rows;
use rustc_hash::{FxHashMap, FxHashSet};

use super::net::{Arc, Net, arc_of};
use super::tallies::{Tallies, TallyId};

/// Each round applies every rule wherever it does not meet another.
const MOST_ROUNDS: usize = 256;

/// What the reduced net must tell of the original.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Aim {
    /// The tokens that the kept places can hold together.
    Reachability,
    /// That, and whether a deadlock can be reached.
    Deadlock,
    /// The number of the markings.
    Count,
    /// The graph of the markings, with its labels.
    Graph,
}

/// A transition that moves one token from one place to another, and does nothing else.
#[derive(Clone, Copy)]
struct FreeMove {
    transition: usize,
    from: usize,
    to: usize,
}

/// Places that have become one. It has what is needed to undo that in a sequence of firings.
struct Pool {
    initial: FxHashMap<usize, i64>,
    moves: Vec<FreeMove>,
    /// By transition: its arcs on those places.
    arcs: FxHashMap<usize, Vec<Arc>>,
}

pub(super) struct Reduced {
    /// By transition of the original. One that is gone has none.
    pub arcs: Vec<Option<Vec<Arc>>>,
    /// By place of the original: its tokens, and the places that it stands for. One that is gone has none.
    pub initial: Vec<u32>,
    pub roots: Vec<Option<TallyId>>,
    pub tallies: Tallies,
    /// Those that always have so many tokens.
    pub constants: Vec<(TallyId, u32)>,
    /// Whether the tallies tell the number of the markings of the original.
    pub keeps_count: bool,
    pools: Vec<Pool>,
}

impl Pool {
    /// The moves that bring one more token to a place, from one that can spare it.
    fn route(&self, goal: usize, can_spare: impl Fn(usize) -> bool) -> Vec<FreeMove> {
        let mut onward = FxHashMap::<usize, FreeMove>::default();
        let mut queue = VecDeque::from([goal]);
        while let Some(place) = queue.pop_front() {
            if place != goal && can_spare(place) {
                return std::iter::successors(onward.get(&place), |own| onward.get(&own.to))
                    .copied()
                    .collect();
            }
            for &own in self.moves.iter().filter(|own| own.to == place && own.from != goal) {
                onward.entry(own.from).or_insert_with(|| {
                    queue.push_back(own.from);
                    own
                });
            }
        }
        Vec::new()
    }

    /// Puts in the moves that the firings need. With `drains`, tokens go on at the end until they cannot.
    fn undo(&self, firings: Vec<usize>, drains: bool) -> Vec<usize> {
        let mut tokens = self.initial.clone();
        let mut all = Vec::new();
        let take = |own: FreeMove, tokens: &mut FxHashMap<usize, i64>, all: &mut Vec<usize>| {
            tokens.entry(own.from).and_modify(|count| *count -= 1);
            tokens.entry(own.to).and_modify(|count| *count += 1);
            all.push(own.transition);
        };
        for transition in firings {
            let arcs = self.arcs.get(&transition).map_or(&[][..], Vec::as_slice);
            let need =
                |place| arcs.iter().find(|arc| arc.place == place).map_or(0, |arc| i64::from(arc.least));
            for arc in arcs {
                for _ in tokens[&arc.place]..need(arc.place) {
                    let route = self.route(arc.place, |place| tokens[&place] > need(place));
                    route.into_iter().for_each(|own| take(own, &mut tokens, &mut all));
                }
            }
            arcs.iter().for_each(|arc| {
                _ = tokens.entry(arc.place).and_modify(|count| *count += i64::from(arc.change))
            });
            all.push(transition);
        }
        // A pool with a cycle of moves is empty in a deadlock, and any other has moves from one place to one other.
        let first = self.moves[0];
        (0..tokens[&first.from]).filter(|_| drains).for_each(|_| take(first, &mut tokens, &mut all));
        all
    }
}

impl Reduced {
    /// The firings of the original that some firings of this net stand for. If those end in a deadlock, so do these.
    pub fn original_firings(&self, firings: Vec<usize>, is_deadlock: bool) -> Vec<usize> {
        self.pools.iter().rfold(firings, |firings, pool| pool.undo(firings, is_deadlock))
    }

    pub fn places(&self) -> impl Iterator<Item = usize> {
        (0..self.roots.len()).filter(|&place| self.roots[place].is_some())
    }

    pub fn transitions(&self) -> impl Iterator<Item = (usize, &[Arc])> {
        self.arcs.iter().enumerate().filter_map(|(transition, arcs)| Some((transition, &arcs.as_ref()?[..])))
    }

    /// `is_cut` says by transition that it never happens, and `is_kept` by place that it must stay as it is.
    pub fn of(net: &Net, is_cut: &[bool], is_kept: &[bool], aim: Aim) -> Reduced {
        let arcs =
            net.transitions.iter().zip(is_cut).map(|(own, is_cut)| (!is_cut).then(|| own.arcs.clone()));
        let reduced = Reduced {
            arcs: arcs.collect(),
            initial: net.places.iter().map(|place| place.initial).collect(),
            roots: (0..net.places.len()).map(Some).collect(),
            tallies: Tallies::of_places(net.places.len()),
            constants: Vec::new(),
            keeps_count: true,
            pools: Vec::new(),
        };
        let mut reducer = Reducer { net: reduced, is_kept, aim, users: Vec::new() };
        for _ in 0..MOST_ROUNDS {
            let size = reducer.size();
            reducer.drop_dead();
            reducer.drop_constants();
            reducer.merge_twins();
            if aim != Aim::Graph {
                reducer.drop_repetitions();
                reducer.make_pools();
            }
            if reducer.size() == size {
                break;
            }
        }
        reducer.drop_dead();
        reducer.net
    }
}

struct Reducer<'a> {
    net: Reduced,
    is_kept: &'a [bool],
    aim: Aim,
    /// By place: the transitions that have an arc on it, with those arcs, as they were when a rule began.
    users: Vec<Vec<(usize, Arc)>>,
}

impl Reducer<'_> {
    fn size(&self) -> usize {
        self.net.places().count() + self.net.transitions().count()
    }

    fn find_users(&mut self) {
        self.users = vec![Vec::new(); self.net.roots.len()];
        for (transition, arcs) in self.net.transitions() {
            arcs.iter().for_each(|&arc| self.users[arc.place].push((transition, arc)));
        }
    }

    /// Takes out the arc of a transition on a place.
    fn detach(&mut self, transition: usize, place: usize) -> Option<&mut Vec<Arc>> {
        let arcs = self.net.arcs[transition].as_mut()?;
        arcs.retain(|arc| arc.place != place);
        Some(arcs)
    }

    /// A place can have more tokens than at first only if a transition that is not dead adds some.
    fn drop_dead(&mut self) {
        self.find_users();
        let Reduced { arcs, initial, .. } = &mut self.net;
        let lacks = |arc: &Arc| arc.least > initial[arc.place];
        let is_possible = |arcs: &&Vec<Arc>| arcs.iter().all(|arc| arc.least <= arc.most);
        let wants = |arcs: &Option<Vec<Arc>>| {
            arcs.as_ref()
                .filter(is_possible)
                .map_or(usize::MAX, |arcs| arcs.iter().filter(|arc| lacks(arc)).count())
        };
        let mut wanting: Vec<usize> = arcs.iter().map(wants).collect();
        let mut pending: Vec<usize> =
            (0..arcs.len()).filter(|&transition| wanting[transition] == 0).collect();
        let mut can_grow = vec![false; initial.len()];
        while let Some(transition) = pending.pop() {
            for fed in arcs[transition].iter().flatten().filter(|arc| arc.change > 0) {
                let is_new = !std::mem::replace(&mut can_grow[fed.place], true);
                for (user, _) in
                    self.users[fed.place].iter().take_while(|_| is_new).filter(|(_, arc)| lacks(arc))
                {
                    wanting[*user] -= 1;
                    pending.extend((wanting[*user] == 0).then_some(*user));
                }
            }
        }
        arcs.iter_mut().zip(wanting).filter(|(_, wanting)| *wanting > 0).for_each(|(arcs, _)| *arcs = None);
    }

    fn drop_constants(&mut self) {
        self.find_users();
        for place in self.net.places().collect::<Vec<_>>() {
            if self.users[place].iter().any(|(_, arc)| arc.change != 0) {
                continue;
            }
            let tokens = self.net.initial[place];
            for (transition, arc) in std::mem::take(&mut self.users[place]) {
                self.detach(transition, place);
                self.net.arcs[transition].take_if(|_| !arc.admits(tokens));
            }
            self.net
                .constants
                .extend(self.net.roots[place].take_if(|_| !self.is_kept[place]).map(|it| (it, tokens)));
        }
    }

    /// What a transition asks of a twin, it then asks of the other.
    fn merge_twins(&mut self) {
        self.find_users();
        let mut places: Vec<usize> = self.net.places().collect();
        places.sort_by_key(|&place| !self.is_kept[place]);
        let mut by_changes = FxHashMap::<Vec<(usize, i32)>, usize>::default();
        for twin in places {
            let changing = self.users[twin].iter().filter(|(_, arc)| arc.change != 0);
            let own =
                *by_changes.entry(changing.map(|&(user, arc)| (user, arc.change)).collect()).or_insert(twin);
            if own == twin || self.is_kept[twin] {
                continue;
            }
            let offset = i64::from(self.net.initial[twin]) - i64::from(self.net.initial[own]);
            for (transition, arc) in std::mem::take(&mut self.users[twin]) {
                let Some(arcs) = self.detach(transition, twin) else { continue };
                let other = arc_of(arcs, own);
                let least = i64::from(other.least).max(i64::from(arc.least) - offset);
                let shifted =
                    if arc.most == Arc::UNBOUNDED { i64::MAX } else { i64::from(arc.most) - offset };
                let most = i64::from(other.most).min(shifted);
                *other = Arc { least: least as u32, most: most as u32, ..*other };
                self.net.arcs[transition].take_if(|_| least > most);
            }
            let parts = self.net.roots[own].zip(self.net.roots[twin].take());
            self.net.roots[own] = parts.map(|(own, twin)| self.net.tallies.twins(own, twin, offset));
        }
    }

    /// A transition that is the same as another leads to nothing new. Nor does one that changes nothing, but that keeps a
    /// marking from being a deadlock.
    fn drop_repetitions(&mut self) {
        let mut seen = FxHashSet::default();
        let mut is_needless = |arcs: &mut Vec<Arc>| {
            self.aim != Aim::Deadlock && arcs.iter().all(|arc| arc.change == 0) || !seen.insert(arcs.clone())
        };
        self.net.arcs.iter_mut().for_each(|arcs| _ = arcs.take_if(&mut is_needless));
    }

    fn free_moves(&self) -> Vec<FreeMove> {
        let is_plain = |place: usize| {
            !self.is_kept[place] && self.users[place].iter().all(|(_, arc)| arc.most == Arc::UNBOUNDED)
        };
        let is_plain: Vec<bool> = (0..self.users.len()).map(is_plain).collect();
        let free_move = |(transition, arcs): (usize, &[Arc])| {
            let from = arcs.iter().find(|arc| (arc.least, arc.change) == (1, -1))?.place;
            let to = arcs.iter().find(|arc| (arc.least, arc.change) == (0, 1))?.place;
            (arcs.len() == 2 && is_plain[from] && is_plain[to]).then_some(FreeMove { transition, from, to })
        };
        self.net.transitions().filter_map(free_move).collect()
    }

    /// The arcs of the other transitions on a place of a move.
    fn others(&self, own: FreeMove, place: usize) -> impl Iterator<Item = Arc> {
        self.users[place].iter().filter(move |(user, _)| *user != own.transition).map(|&(_, arc)| arc)
    }

    /// Such a move can be put off until its token is needed, so the tokens of its places can be shared out in every way.
    fn is_only_source(&self, own: FreeMove) -> bool {
        self.net.initial[own.to] == 0 && self.others(own, own.to).all(|arc| arc.gives() == 0)
    }

    /// Such a move disables nothing, so it can always be made at once.
    fn is_only_user(&self, own: FreeMove) -> bool {
        self.others(own, own.from).all(|arc| arc.least == 0)
    }

    /// Whether the two places of a move can become one, although no token can go back.
    fn can_pool(&self, own: FreeMove) -> bool {
        match self.aim {
            Aim::Reachability => self.is_only_source(own) || self.is_only_user(own),
            Aim::Deadlock => self.is_only_user(own),
            Aim::Count => self.is_only_source(own),
            Aim::Graph => false,
        }
    }

    fn make_pools(&mut self) {
        self.find_users();
        let moves = self.free_moves();
        let graph = Rows::grouped(self.users.len(), moves.iter().map(|own| (own.from as u32, own.to as u32)));
        let components = graph.components();
        let mut cycle_of = vec![0; self.users.len()];
        for cycle in 0..components.count() {
            components.row(cycle).iter().for_each(|&place| cycle_of[place as usize] = cycle as usize);
        }
        let mut cycles = vec![Vec::new(); components.count() as usize];
        for &own in moves.iter().filter(|own| cycle_of[own.from] == cycle_of[own.to]) {
            cycles[cycle_of[own.from]].push(own);
        }
        let mut is_taken = vec![false; self.users.len()];
        let chains: Vec<Vec<FreeMove>> =
            moves.iter().filter(|&&own| self.can_pool(own)).map(|&own| vec![own]).collect();
        for (is_cycle, moves) in
            cycles.into_iter().map(|it| (true, it)).chain(chains.into_iter().map(|it| (false, it)))
        {
            let mut places: Vec<usize> = moves.iter().flat_map(|own| [own.from, own.to]).collect();
            places.sort_unstable();
            places.dedup();
            if !places.is_empty() && places.iter().all(|&place| !is_taken[place]) {
                places.iter().for_each(|&place| is_taken[place] = true);
                self.net.keeps_count &= is_cycle || self.is_only_source(moves[0]);
                self.pool(&places, moves, is_cycle);
            }
        }
    }

    /// The first place takes over the tokens and the arcs of the others.
    fn pool(&mut self, places: &[usize], moves: Vec<FreeMove>, is_cycle: bool) {
        let initial: FxHashMap<usize, i64> =
            places.iter().map(|&it| (it, self.net.initial[it].into())).collect();
        let mut arcs = FxHashMap::<usize, Vec<Arc>>::default();
        for &(transition, arc) in places.iter().flat_map(|&place| &self.users[place]) {
            arcs.entry(transition).or_default().push(arc);
        }
        let sum = |(&transition, arcs): (&usize, &Vec<Arc>)| {
            let least = arcs.iter().try_fold(0u32, |sum, arc| sum.checked_add(arc.least))?;
            let change = arcs.iter().try_fold(0i32, |sum, arc| sum.checked_add(arc.change))?;
            Some((transition, Arc { least, change, ..Arc::idle(places[0]) }))
        };
        let Some(sums) = arcs.iter().map(sum).collect::<Option<Vec<_>>>() else { return };
        let Ok(tokens) = i32::try_from(initial.values().sum::<i64>()) else { return };
        for (transition, sum) in sums {
            let Some(own) = &mut self.net.arcs[transition] else { continue };
            own.retain(|arc| !initial.contains_key(&arc.place));
            *arc_of(own, sum.place) = sum;
        }
        // The moves of a cycle stay, as transitions that change nothing.
        moves.iter().filter(|_| !is_cycle).for_each(|own| self.net.arcs[own.transition] = None);
        let parts: Vec<TallyId> = places.iter().filter_map(|&place| self.net.roots[place].take()).collect();
        self.net.roots[places[0]] = parts.into_iter().reduce(|one, other| self.net.tallies.sum(one, other));
        self.net.initial[places[0]] = tokens as u32;
        self.net.pools.push(Pool { initial, moves, arcs });
    }
}
