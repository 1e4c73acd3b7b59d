//! Operators that start or end without a step. They are tried in a supposed state.

use std::ops::Range;

use pahub_data::{Evaluated, Tag, Value};
use pahub_source::deeper;

use crate::Stepper;
use crate::cache::NONE;
use crate::describe::Narration;
use crate::form::term;
use crate::plan::{Plan, Shape};
use crate::runs::Way;
use crate::tree::{NO_POSITION, Tree, flag};

impl Stepper<'_> {
    /// The positions that have extras, with them.
    fn extras_of(&mut self, plan: &Plan, state: &[u32]) -> Evaluated<Vec<(u32, u32)>> {
        let mut all = Vec::new();
        for &position in &plan.components {
            let trees = self.trees_of::<false>(state, position);
            for tree in trees.numbers() {
                let leaf = self.leaf_of::<false>(state, position, trees, tree)?;
                all.push((position, self.cache.leaves[leaf as usize].extras));
            }
        }
        all.retain(|&(_, extras)| extras != NONE);
        Ok(all)
    }

    /// Finds the steps that begin with the silent start of an operator, or with the silent end of one.
    pub(crate) fn expand_silently(
        &mut self,
        plan: &Plan,
        source: &[u32],
        state: &[u32],
        way: Way,
    ) -> Evaluated<()> {
        let mut exits = Vec::new();
        for (position, extras) in self.extras_of(plan, state)? {
            for index in 0..self.cache.extras[extras as usize].silent.len() {
                let (term, writes) = self.cache.extras[extras as usize].silent[index].clone();
                if way.flags.get(position as usize).is_some_and(|flags| flags & flag::IDLE != 0) {
                } else if self.runner.view(term).0 == Some(Tag::Control(term::DONE)) {
                    exits.push((position, term));
                } else if position >= way.unexpanded {
                    let mut written = state.to_vec();
                    self.cache.writes[writes.start as usize..writes.end as usize]
                        .iter()
                        .for_each(|&(slot, code)| written[slot as usize] = code);
                    self.suppose(plan, source, written, (position..position + 1, term), way)?;
                }
            }
        }
        let mut pending = if exits.is_empty() { Vec::new() } else { vec![&plan.shape] };
        while let Some(shape) = pending.pop() {
            match shape {
                Shape::Component(..) => {}
                Shape::Operator(_, operands) => {
                    pending.extend(operands.iter().filter(|operand| !matches!(operand, Shape::Component(..))))
                }
                Shape::Then(running, position) => {
                    pending.push(running);
                    for values in
                        self.exits(running, &exits).into_iter().filter(|_| *position >= way.unexpanded)
                    {
                        let slot = self.first_component + position;
                        self.runner.reset(NO_POSITION);
                        let term = self.runner.resume(self.coder.decode(slot, state[slot as usize]), &values);
                        self.suppose(plan, source, state.to_vec(), (shape.positions(), term), way)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Finds the steps of a state in which some positions are replaced by a term, which must take part.
    fn suppose(
        &mut self,
        plan: &Plan,
        source: &[u32],
        mut state: Vec<u32>,
        (positions, term): (Range<u32>, Value),
        way: Way,
    ) -> Evaluated<()> {
        self.run.count_inner_state("operators start and end without any action, and do not seem to stop")?;
        let met = positions
            .clone()
            .filter_map(|position| way.flags.get(position as usize))
            .fold(0, |met, flags| met | flags & flag::GROUPS);
        let flags: Vec<u64> = way.flags.iter().map(|flags| flags & !met).collect();
        let mut taken = flags.iter().fold(0, |taken, flags| taken | flags);
        let mut replacement = Some(self.unfold(term, 0, Some(positions.end - 1)));
        replacement.iter_mut().for_each(|tree| self.demand_step(tree, &mut taken));
        let tree: Tree = self.tree_of(&state, &plan.shape, &flags, &mut |_, shape| match shape {
            Shape::Component(..) | Shape::Then(..) if shape.positions() == positions => replacement.take(),
            _ => None,
        });
        let flags = self.plant(tree, false, &mut state)?;
        if self.has_names {
            self.renumber(&mut state);
        }
        if !self.run.supposed.insert((state.clone(), flags.clone())) {
            return Ok(());
        }
        let earlier = self.narration.as_mut().map(Narration::follow_planting);
        let way = Way { flags: &flags, unexpanded: positions.start, ..way };
        deeper(|| self.expand_inner(source, &state, way))?;
        if let Some((narration, origins)) = self.narration.as_mut().zip(earlier) {
            narration.origins = origins;
        }
        Ok(())
    }
}
