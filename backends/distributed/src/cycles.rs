//! The search for an accepted cycle, once all states are known.
//!
//! States are removed until each that is left can pay every debt among those left (Emerson and Lei, "Efficient model
//! checking in fragments of the propositional mu-calculus", 1986). In between, those without a successor go, as in Černá and
//! Pelánek, "Distributed explicit fair cycle detection" (2003). All news flows backwards along the edges.

use std::cell::Cell;

use pahub_search::packed::Layout;
use pahub_search::{Acceptance, Colour, Event, Evidence, Outcome};

use crate::levels::Levels;
use crate::reversed::{Arrow, Expanded, Reversed, ask_owner};
use crate::{Done, Mesh};

pub(crate) fn accepted(mesh: &mut Mesh, levels: &mut Levels) -> Done<Option<Outcome>> {
    for acceptance in Acceptance::all(&monitor_moves(mesh, levels)?) {
        mesh.budget.begin("looking for a cycle");
        let mut colours = Vec::new();
        let judge = |Expanded { expander, position, next_positions, .. }: Expanded, debts: &mut Vec<_>| {
            colours.clear();
            expander.colours(&mut colours);
            let agreed =
                colours.iter().zip(next_positions).map(|(&colour, &position)| Colour { position, ..colour });
            debts.extend(agreed.map(|colour| acceptance.debts(position, colour)));
        };
        let edges = Reversed::of(mesh, levels, |position| acceptance.has(position), judge)?;
        let mut graph = Graph { edges, is_left: vec![true; levels.states.count() as usize] };
        let mut count = graph.drop_dead_ends(mesh)?;
        while count > 0 {
            graph.drop_debtors(mesh)?;
            if std::mem::replace(&mut count, graph.drop_dead_ends(mesh)?) == count {
                return graph.lasso(mesh, levels, acceptance.priority()).map(Some);
            }
        }
    }
    Ok(None)
}

/// The moves that any worker's monitor has made, between agreed positions.
fn monitor_moves(mesh: &mut Mesh, levels: &mut Levels) -> Done<Vec<(u32, Colour)>> {
    if levels.goal.always_reduces && mesh.sum(levels.has_resumed.into())? > 0 {
        // The monitors of this run have not seen the earlier levels.
        Reversed::of(mesh, levels, |_| true, |_, _| {})?;
    }
    // The threads of a process share its moves, so all must have made theirs.
    mesh.share(&())?;
    let agreed = |code| levels.layout.encode(0, code);
    let travelling = |(source, colour): (u32, Colour)| {
        Some((agreed(source)?, agreed(colour.position)?, colour.priority, colour.debts))
    };
    let own: Vec<_> = levels.space.monitor_moves().into_iter().filter_map(travelling).collect();
    let all = mesh.share(&own)?.concat().into_iter();
    Ok(all
        .map(|(source, position, priority, debts)| (source, Colour { position, priority, debts }))
        .collect())
}

struct Graph {
    edges: Reversed,
    is_left: Vec<bool>,
}

impl Graph {
    fn left(&self) -> Vec<u32> {
        (0..self.is_left.len() as u32).filter(|&state| self.is_left[state as usize]).collect()
    }

    /// Removes the states from which no endless path is left, and gives the count of the others on all workers.
    fn drop_dead_ends(&mut self, mesh: &mut Mesh) -> Done<u64> {
        let mut successors = vec![0u32; self.is_left.len()];
        let mut due = self.left();
        self.edges.tell_sources(
            mesh,
            due.iter().copied(),
            |_| 0,
            |arrow| successors[arrow.own as usize] += 1,
        )?;
        due.retain(|&state| successors[state as usize] == 0);
        while mesh.sum(due.len())? > 0 {
            due.iter().for_each(|&state| self.is_left[state as usize] = false);
            let hear = std::mem::take(&mut due).into_iter();
            self.edges.tell_sources(
                mesh,
                hear,
                |_| 0,
                |Arrow { own, .. }| {
                    successors[own as usize] -= 1;
                    due.extend((successors[own as usize] == 0 && self.is_left[own as usize]).then_some(own));
                },
            )?;
        }
        mesh.sum(self.left().len())
    }

    /// Removes the states from which some debt can never be paid.
    fn drop_debtors(&mut self, mesh: &mut Mesh) -> Done {
        let owed = vec![Cell::new(u64::MAX); self.is_left.len()];
        let mut due = self.left();
        while mesh.sum(due.len())? > 0 {
            let carried = |arrow: Arrow| arrow.debts & owed[arrow.own as usize].get();
            self.edges.tell_sources(
                mesh,
                std::mem::take(&mut due).into_iter(),
                carried,
                |Arrow { debts, own, .. }| {
                    let before = owed[own as usize].replace(owed[own as usize].get() & debts);
                    due.extend((before & !debts != 0 && self.is_left[own as usize]).then_some(own));
                },
            )?;
            due.sort_unstable();
            due.dedup();
        }
        self.is_left.iter_mut().zip(owed).for_each(|(is_left, owed)| *is_left &= owed.get() == 0);
        Ok(())
    }

    /// A shortest path among the states that are left, whose last edge passes a test. Each edge comes with its target.
    fn path(
        &self,
        mesh: &mut Mesh,
        start: u32,
        is_goal: impl Fn(Arrow) -> bool,
    ) -> Done<Option<Vec<(u32, u64)>>> {
        // By state: the first edge of its path, and whether that is the last too.
        let mut firsts: Vec<Option<(u32, u64, bool)>> = vec![None; self.is_left.len()];
        let mut due = self.left();
        let mut is_last = true;
        while mesh.sum(due.len())? > 0 {
            self.edges.tell_sources(
                mesh,
                std::mem::take(&mut due).into_iter(),
                |arrow| arrow.debts,
                |arrow| {
                    let own = arrow.own as usize;
                    if self.is_left[own] && firsts[own].is_none() && (!is_last || is_goal(arrow)) {
                        firsts[own] = Some((arrow.other, arrow.debts, is_last));
                        due.push(arrow.own);
                    }
                },
            )?;
            is_last = false;
        }
        let mut path = Vec::new();
        let mut at = start;
        while let Some((target, debts, is_last)) = ask_owner(mesh, at, |index| firsts[index as usize])? {
            path.push((target, debts));
            at = target;
            if is_last {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    /// From a state, it pays every debt and then tries to return. If it cannot, it has come to a later component, and
    /// starts again there.
    fn cycle(&self, mesh: &mut Mesh, mut start: u32) -> Done<(u32, Vec<(u32, u64)>)> {
        loop {
            let mut steps = Vec::new();
            let mut owed = u64::MAX;
            let mut at = start;
            while owed != 0 {
                let path = self
                    .path(mesh, at, |arrow| owed & !arrow.debts != 0)?
                    .expect("each state can pay every debt");
                owed = path.iter().fold(owed, |owed, (_, debts)| owed & debts);
                at = path[path.len() - 1].0;
                steps.extend(path);
            }
            let back = if at == start {
                Some(Vec::new())
            } else {
                self.path(mesh, at, |arrow| arrow.other == start)?
            };
            match back {
                Some(back) => return Ok((start, [steps, back].concat())),
                None => start = at,
            }
        }
    }

    fn lasso(&self, mesh: &mut Mesh, levels: &mut Levels, priority: u32) -> Done<Outcome> {
        let nearest = self.left().first().map(|&state| (levels.level_of(state), mesh.global(state)));
        let (_, nearest) = mesh.share(&nearest)?.into_iter().flatten().min().expect("a state is left");
        let (start, steps) = self.cycle(mesh, nearest)?;
        let (words, level) = ask_owner(mesh, start, |index| (levels.words(index), levels.level_of(index)))?;
        let mut cycle = vec![levels.layout.unpack(&words)];
        for &(state, _) in &steps[..steps.len() - 1] {
            cycle.push(levels.layout.unpack(&ask_owner(mesh, state, |index| levels.words(index))?));
        }
        let stem = levels.path_to(mesh, words, level)?;
        let fits = |index: usize, colour: Colour| {
            colour.priority >= priority
                && colour.debts | u64::from(colour.priority != priority) == steps[index].1
        };
        Ok(match Evidence::lasso_through(levels.space, stem, &cycle, true, fits) {
            Some(lasso) => Outcome::Found(Event::Settled, lasso),
            None => Outcome::of(Event::Branches, levels.space, || vec![levels.space.initial()]),
        })
    }
}
