//! The solution of a game without alternation, once all its states are known.
//!
//! A win flows backwards along the edges. When none flows any more, the open states of the lowest block go to the player
//! who wins its endless plays (Bollig, Leucker and Weber, "Local parallel model checking for the alternation-free
//! mu-calculus", 2002).

use pahub_search::packed::Layout;
use pahub_search::{Block, Event, Outcome};

use crate::levels::Levels;
use crate::reversed::{Arrow, Expanded, Reversed, ask_owner};
use crate::{Done, Mesh};

#[derive(Clone, Copy, Default)]
struct Vertex {
    position: u32,
    refuter_chooses: bool,
    /// The steps that the chooser is not known to lose by.
    open_steps: u32,
    is_refuted: Option<bool>,
    /// The target of a step by which the chooser wins, if it was decided first.
    best: Option<u32>,
}

/// If the refuter wins, a trace along the winning steps, as far as the refuter alone chooses them.
pub(crate) fn refutation(mesh: &mut Mesh, levels: &mut Levels, blocks: &[Block]) -> Done<Option<Outcome>> {
    mesh.budget.begin("solving the game");
    let mut vertices = vec![Vertex::default(); levels.states.count() as usize];
    let judge = |Expanded { number, expander, position, next_positions }: Expanded, debts: &mut Vec<_>| {
        let refuter_chooses = expander.stepper.observer().refuter_chooses();
        let open_steps = next_positions.len() as u32;
        let is_refuted = (open_steps == 0).then_some(!refuter_chooses);
        vertices[number as usize] = Vertex { position, refuter_chooses, open_steps, is_refuted, best: None };
        debts.resize(next_positions.len(), Some(0));
    };
    let edges = Reversed::of(mesh, levels, |_| true, judge)?;
    let block = |vertex: &Vertex| blocks[levels.layout.decode(0, vertex.position) as usize];
    let mut due: Vec<u32> =
        (0..).zip(&vertices).filter(|(_, it)| it.is_refuted.is_some()).map(|(state, _)| state).collect();
    loop {
        while mesh.sum(due.len())? > 0 {
            let decided = std::mem::take(&mut due);
            for is_refuted in [false, true] {
                let won: Vec<u32> = decided
                    .iter()
                    .copied()
                    .filter(|&it| vertices[it as usize].is_refuted == Some(is_refuted))
                    .collect();
                edges.tell_sources(
                    mesh,
                    won.into_iter(),
                    |_| 0,
                    |Arrow { own, other, .. }| {
                        let vertex = &mut vertices[own as usize];
                        vertex.open_steps -= 1;
                        let chooser_wins = vertex.refuter_chooses == is_refuted;
                        if vertex.is_refuted.is_none() && (chooser_wins || vertex.open_steps == 0) {
                            vertex.is_refuted = Some(is_refuted);
                            vertex.best = chooser_wins.then_some(other);
                            due.push(own);
                        }
                    },
                )?;
            }
        }
        let own = vertices
            .iter()
            .filter(|vertex| vertex.is_refuted.is_none())
            .map(|vertex| block(vertex).number)
            .min();
        let Some(lowest) = mesh.share(&own)?.into_iter().flatten().min() else { break };
        for (state, vertex) in (0..).zip(&mut vertices) {
            if vertex.is_refuted.is_none() && block(vertex).number == lowest {
                vertex.is_refuted = Some(block(vertex).is_least);
                due.push(state);
            }
        }
    }
    if ask_owner(mesh, 0, |initial| vertices[initial as usize].is_refuted)? != Some(true) {
        return Ok(None);
    }
    let mut path = Vec::new();
    let mut at = Some(0);
    while let Some(state) = at {
        let (words, best) =
            ask_owner(mesh, state, |index| (levels.words(index), vertices[index as usize].best))?;
        path.push(levels.layout.unpack(&words));
        at = best;
    }
    Ok(Some(Outcome::of(Event::Settled, levels.space, || path)))
}
