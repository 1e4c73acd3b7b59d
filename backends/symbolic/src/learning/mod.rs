//! The reachable states of any model, with a relation that is learned from the engine on the way.
//!
//! Each slot of the engine's states is a level. No read set is worked out in advance. The engine runs one *task*, such as
//! finding the moves of one summand, on one reachable state, and says which slots it has read. The codes of those slots are a
//! *cube*, and what the task has found holds for every state in that cube. Each read also leaves a *question*: which other
//! codes does this slot have, where the slots before it are the same? Saturation answers the questions from the sets that it
//! makes, and each new answer runs the task again.
//!
//! So a guard is read only as far as it is true, an index picks one cell, a cell that is only written is never listed, and
//! nothing is evaluated for a state that cannot be reached. Moves that need partners are put together in [`meetings`].

mod layout;
mod learner;
mod lessons;
mod lifting;
mod meetings;
mod sampling;

use std::sync::Arc;

use pahub_base::{Budget, Limit};
use pahub_engine::groups::{CELLS, Parts};
use pahub_engine::{Engine, Inspector};
use pahub_ir::label::Datum;
use pahub_lts::Relabelling;

use crate::diagrams::{Fallible, Forest, Halt, Pattern, Referee, Schedule, Set};
use crate::order::{Recipe, Start, Taken};
use crate::race::Attempt;
use crate::reached::{Encoding, Hop, Reached, Steps, Stratum};
use layout::Layout;
use learner::Learner;
pub(crate) use lifting::Lifted;
use sampling::Sample;

/// A model that starts so many more components than it has at first is taken to start them without end.
pub(crate) const MOST_NEW_COMPONENTS: usize = 1024;

const RECIPES: [Recipe; 8] = [
    Recipe::polished(Start::Sloan(2)).with_hubs_last(),
    Recipe::polished(Start::Sloan(2)).with_hubs_last().flipped(),
    Recipe::polished(Start::Sloan(2)),
    Recipe::polished(Start::Sloan(2)).flipped(),
    Recipe::plain(Start::Text),
    Recipe::plain(Start::Text).flipped(),
    Recipe::polished(Start::Text),
    Recipe::polished(Start::Text).flipped(),
];

/// A model whose relation is to be learned, with what all attempts at it share.
pub(crate) struct Study<'e> {
    /// The engine in whose states an answer is wanted.
    original: &'e Engine,
    /// A model with the same behaviour and finer slots, which is explored in its place.
    lifted: Option<&'e Lifted>,
    relabelling: &'e Relabelling,
    tells_movers: bool,
    sample: Sample,
    taken: Taken,
}

impl<'e> Study<'e> {
    pub fn new(
        original: &'e Engine,
        lifted: Option<&'e Lifted>,
        relabelling: &'e Relabelling,
        tells_movers: bool,
        budget: &Budget,
    ) -> Fallible<Study<'e>> {
        let sample = Sample::of(lifted.map_or(original, |lifted| &lifted.engine), budget)?;
        Ok(Study { original, lifted, relabelling, tells_movers, sample, taken: Taken::default() })
    }

    fn engine(&self) -> &'e Engine {
        self.lifted.map_or(self.original, |lifted| &lifted.engine)
    }

    /// One for each recipe. All are abandoned if components are started without end.
    pub fn attempts<'s>(&'s self, budget: &'s Budget, most_bytes: usize) -> Vec<Attempt<'s, Reached<'e>>> {
        let attempt = |recipe| -> Attempt<Reached> {
            Box::new(move |referee| self.attempt(recipe, &referee, budget, most_bytes))
        };
        RECIPES.into_iter().map(attempt).collect()
    }

    fn attempt(
        &self,
        recipe: Recipe,
        referee: &Arc<dyn Referee>,
        budget: &Budget,
        most_bytes: usize,
    ) -> Fallible<Reached<'e>> {
        let forest = |levels| Forest::refereed(levels, budget, most_bytes, referee);
        let mut layout = self.sample.layout(recipe, &mut forest(0))?;
        self.taken.claim(vec![layout.slots.clone()])?;
        loop {
            let mut forest = forest(layout.slots.len());
            let mut learner =
                Learner::new(self.engine(), self.relabelling, layout, self.tells_movers, &mut forest);
            let outcome = explore(&mut forest, &mut learner, self.engine().initial());
            match learner.lessons.outgrown.take() {
                Some(wider) if wider.width() > self.engine().initial().len() + MOST_NEW_COMPONENTS => {
                    return Err(Halt::Abandoned);
                }
                Some(wider) => layout = wider,
                None => return self.conclude(forest, learner, outcome?),
            }
        }
    }

    fn conclude(&self, mut forest: Forest, mut learner: Learner, states: Set) -> Fallible<Reached<'e>> {
        let mut strata = Vec::new();
        let mut faulty = Set::empty();
        let mut rest = states.clone();
        let classes = learner.classes(&mut forest.patterns);
        for (index, class) in classes.iter().enumerate() {
            let more = forest.enabling(&rest, class.faults)?;
            faulty = forest.union(&faulty, &more)?;
            let noted = learner.lessons.uncut(class.steps, &mut forest.patterns);
            if noted != Pattern::NONE {
                let sources = (rest != states || !strata.is_empty()).then(|| rest.clone());
                strata.push(Stratum::new(noted, sources, &mut forest.patterns));
            }
            if index + 1 < classes.len() {
                rest = forest.disabling(&rest, class.steps)?;
            }
        }
        // An error may be due to the lifting, and the original tells it in its own words anyway.
        if self.lifted.is_some() && !faulty.is_empty() {
            return Err(Halt::Abandoned);
        }
        let is_partial = learner.is_broken_off();
        let mut lessons = learner.lessons;
        let gaps = forest.patterns.of_paths(std::mem::take(&mut lessons.gaps));
        let shifts = forest.patterns.of_paths(std::mem::take(&mut lessons.shifts));
        let layout = lessons.layout.clone();
        Ok(Reached {
            initial: layout.vector(self.engine().initial()),
            sound: forest.difference(&states, &faulty)?,
            lacks_labels: !forest.enabling(&states, gaps)?.is_empty(),
            has_shifts: !forest.enabling(&states, shifts)?.is_empty(),
            marking: lessons.marking(&mut forest.patterns),
            positions: if self.tells_movers { layout.positions() } else { 0 },
            notes: lessons.notes.to_vec(),
            labels: lessons.labels.to_vec(),
            encoding: Box::new(Slots {
                layout,
                inspector: Inspector::new(self.engine()),
                lifted: self.lifted.map(|lifted| (lifted, Parts::new(self.original))),
            }),
            steps: Steps { strata },
            forest,
            states,
            faulty,
            is_partial,
        })
    }
}

/// Saturates with the steps of the highest priority. A lower one fires once, where nothing higher can, and so on in turns.
fn explore(forest: &mut Forest, learner: &mut Learner, initial: &[u32]) -> Fallible<Set> {
    let mut schedule = Schedule::growing(forest.levels());
    let mut fresh = forest.singleton(&learner.lessons.layout.vector(initial));
    let mut states = Set::empty();
    learner.start(initial, forest)?;
    while !fresh.is_empty() {
        let saturated = forest.explore(&fresh, &mut schedule, learner)?;
        let mut rest = forest.difference(&saturated, &states)?;
        states = forest.union(&states, &saturated)?;
        if !learner.has_lower_priorities() {
            break;
        }
        let mut targets = Set::empty();
        for class in learner.classes(&mut forest.patterns) {
            if class.priority < learner.lessons.layout.top_priority && !rest.is_empty() {
                let uncut = learner.lessons.uncut(class.steps, &mut forest.patterns);
                let relation = forest.patterns.bare(uncut);
                let more = forest.image(&rest, relation)?;
                targets = forest.union(&targets, &more)?;
            }
            rest = forest.disabling(&rest, class.steps)?;
        }
        fresh = forest.difference(&targets, &states)?;
        if forest.budget.max_states.is_some_and(|most| forest.has_more_than(&states, most)) {
            return Err(Halt::Limit(Limit::States));
        }
    }
    Ok(states)
}

/// Vectors that are the engine's states in another order.
struct Slots<'e> {
    layout: Layout,
    inspector: Inspector<'e>,
    lifted: Option<(&'e Lifted, Parts<'e>)>,
}

impl Encoding for Slots<'_> {
    fn levels_of(&self, cell: u32) -> Vec<u32> {
        Vec::from_iter(self.layout.level(CELLS + cell))
    }

    fn cell(&mut self, cell: u32, values: &[(u32, u32)]) -> Datum {
        let level = self.layout.level(CELLS + cell);
        let code = values.iter().find(|&&(own, _)| Some(own) == level).map_or(0, |&(_, code)| code);
        self.inspector.cell_value(&vec![code; (CELLS + cell + 1) as usize], cell as usize)
    }

    fn is_hop(&mut self, _: &[u32], target: &[u32], hop: &Hop) -> bool {
        match &mut self.lifted {
            None => self.layout.vector(target) == hop.target,
            Some((lifted, parts)) => {
                lifted.agrees(parts, target, &mut self.inspector, &self.layout.state(&hop.target))
            }
        }
    }
}
