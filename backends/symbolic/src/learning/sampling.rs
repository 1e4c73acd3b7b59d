//! A short walk through a model, which shows which slots its steps use together. The text cannot tell that where an index
//! or a partner depends on data.

use pahub_base::Budget;
use pahub_engine::groups::{Groups, SHAPE};
use pahub_engine::{Engine, Stepper, Steps};
use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::Layout;
use crate::diagrams::{Fallible, Forest};
use crate::order::{Hypergraph, Recipe};

/// The walk ends when it has looked at so many steps and summands, or has seen nothing new for a while.
const MOST_WORK: usize = 400_000;
const LEAST_PATIENCE: usize = 60;
/// It also ends if the model has started so many components.
const MOST_GROWTH: usize = 256;

pub(super) struct Sample {
    /// The sets of slots that a step writes, or that a summand reads.
    groups: FxHashSet<Vec<u32>>,
    /// By slot.
    has_changed: Vec<bool>,
    top_priority: i32,
    first_component: u32,
    initial_shape: u32,
}

impl Sample {
    /// The walk is the same every time. It prefers the steps whose slots it has written least often.
    pub fn of(engine: &Engine, budget: &Budget) -> Fallible<Sample> {
        let initial = engine.initial();
        let mut sample = Sample {
            groups: FxHashSet::default(),
            has_changed: vec![false; initial.len()],
            top_priority: 0,
            first_component: engine.first_component() as u32,
            initial_shape: initial[SHAPE as usize],
        };
        let mut groups = Groups::new(engine, false);
        let mut stepper = Stepper::new(engine).without_labels();
        let mut steps = Steps::default();
        let mut random = fastrand::Rng::with_seed(0);
        let mut taken = FxHashMap::<Vec<u32>, u32>::default();
        let mut state = initial.to_vec();
        let mut work = 0;
        let mut idle = 0;
        while work < MOST_WORK
            && idle < LEAST_PATIENCE + state.len()
            && state.len() < initial.len() + MOST_GROWTH
        {
            budget.check()?;
            let known = sample.groups.len();
            if stepper.successors(&state, &mut steps).is_err() {
                break;
            }
            work += 1 + steps.list.len() + sample.note_reads(&mut groups, &state);
            let mut best = None;
            for step in &steps.list {
                let mut slots: Vec<u32> = steps.writes(step).iter().map(|&(slot, _)| slot).collect();
                slots.sort_unstable();
                sample.top_priority = step.priority.max(sample.top_priority);
                if !sample.groups.contains(&slots) {
                    sample.groups.insert(slots.clone());
                }
                let rank = (taken.get(&slots).copied().unwrap_or(0), random.u32(..));
                if best.as_ref().is_none_or(|(least, _, _)| rank < *least) {
                    best = Some((rank, step, slots));
                }
            }
            idle = if sample.groups.len() == known { idle + 1 } else { 0 };
            state = best.map_or(initial.to_vec(), |(_, step, slots)| {
                *taken.entry(slots).or_default() += 1;
                sample.note_changes(&state, steps.target(&state, step))
            });
        }
        Ok(sample)
    }

    /// Gives the number of the summands.
    fn note_reads(&mut self, groups: &mut Groups, state: &[u32]) -> usize {
        let mut summands = 0;
        // Without cells, a summand reads only its own component.
        let positions = groups.components(state[SHAPE as usize]).unwrap_or_default();
        for &position in positions.iter().filter(|_| self.first_component > 1) {
            for summand in 0..groups.summands(state, position) {
                let (mut slots, _) = groups.offer(state, position, summand);
                slots.push(self.first_component + position);
                slots.sort_unstable();
                self.groups.insert(slots);
                summands += 1;
            }
        }
        summands
    }

    /// Gives the target back, without the slots of components that are gone.
    fn note_changes(&mut self, source: &[u32], mut target: Vec<u32>) -> Vec<u32> {
        self.has_changed.resize(self.has_changed.len().max(target.len()), true);
        for ((has_changed, old), new) in self.has_changed.iter_mut().zip(source).zip(&target) {
            *has_changed |= old != new;
        }
        while target.len() > self.first_component as usize && target.pop_if(|code| *code == 0).is_some() {}
        target
    }

    /// The only component of a net has one code, and every step reads it. So it goes to the bottom, beside the shape.
    pub fn layout(&self, recipe: Recipe, forest: &mut Forest) -> Fallible<Layout> {
        let width = self.has_changed.len() as u32;
        let is_idle = width == self.first_component + 1 && !self.has_changed[self.first_component as usize];
        let ordered = SHAPE + 1..width - u32::from(is_idle);
        let mut edges: Vec<Vec<u32>> = (self.groups.iter())
            .map(|slots| {
                slots.iter().filter(|slot| ordered.contains(slot)).map(|slot| slot - ordered.start).collect()
            })
            .collect();
        edges.sort_unstable();
        let order =
            Hypergraph { vertices: ordered.len(), edges, invariants: Vec::new() }.order(recipe, forest)?;
        let mut slots: Vec<u32> = order.into_iter().map(|vertex| vertex + ordered.start).collect();
        slots.extend(ordered.end..width);
        slots.extend(self.has_changed[SHAPE as usize].then_some(SHAPE));
        Ok(Layout::new(slots, self.top_priority, self.first_component, self.initial_shape))
    }
}
