//! Operators that start or end without a step. They are tried in a *supposed* state, whose new components must then
//! take part in the step. That is how `|` under a choice, `par` in a loop and recursion before an operator's end work.

use std::ops::Range;

use pahub_data::{Evaluated, Value};
use pahub_linear::{Operator, Shape};
use pahub_source::deeper;

use crate::compiled::Compiled;
use crate::interpreter::NO_POSITION;
use crate::lists::NONE;
use crate::moves::MoveTable;
use crate::rule_table::RuleTable;
use crate::runs::{Path, Runs};
use crate::tree::{Ended, Tree, flag};

/// A term that takes the place of some positions.
struct Replacement {
    positions: Range<u32>,
    term: Value,
}

/// Each position that has extras, with their number.
fn extras_of(moves: &mut MoveTable, table: &RuleTable, state: &[u32]) -> Evaluated<Vec<(u32, u32)>> {
    let mut all = Vec::new();
    for &position in &table.components {
        let trees = moves.trees_of::<false>(state, position);
        for tree in trees.numbers() {
            let set = moves.set_of::<false>(state, position, trees, tree)?;
            all.push((position, moves.sets[set].extras));
        }
    }
    all.retain(|&(_, extras)| extras != NONE);
    Ok(all)
}

/// The values with which a part of a shape can exit without a step, given the exits of the components.
fn exits_of(compiled: &Compiled, shape: &Shape, of_components: &[(u32, Value)]) -> Vec<Vec<Value>> {
    match shape {
        Shape::Component { position, .. } => {
            let own = of_components.iter().filter(|(owner, _)| owner == position);
            own.map(|&(_, done)| compiled.parts(done).to_vec()).collect()
        }
        Shape::Then { .. } => Vec::new(),
        Shape::Operator(operator, operands) => {
            let mut each =
                operands.iter().map(|operand| deeper(|| exits_of(compiled, operand, of_components)));
            if compiled.form.algebra[*operator] == Operator::Disrupt {
                return each.flatten().collect();
            }
            let all = each.try_fold(vec![Vec::new()], |so_far: Vec<Vec<Value>>, exits| {
                let longer =
                    so_far.iter().flat_map(|first| exits.iter().map(move |last| [&first[..], last].concat()));
                (!exits.is_empty()).then(|| longer.collect())
            });
            all.unwrap_or_default()
        }
    }
}

impl Runs<'_> {
    /// Finds the steps that begin with the silent start of an operator, or with the silent end of one.
    pub fn expand_silently(
        &mut self,
        table: &RuleTable,
        source: &[u32],
        state: &[u32],
        path: Path,
    ) -> Evaluated<()> {
        let compiled = &self.engine.compiled;
        let mut exits = Vec::new();
        for (position, extras) in extras_of(&mut self.joiner.moves, table, state)? {
            if path.flags.get(position as usize).is_some_and(|flags| flags & flag::IDLE != 0) {
                continue;
            }
            for index in 0..self.joiner.moves.extras[extras as usize].silent.len() {
                let (term, writes) = self.joiner.moves.extras[extras as usize].silent[index];
                if compiled.has_exited(term) {
                    exits.push((position, term));
                } else if position >= path.unexpanded {
                    let mut written = state.to_vec();
                    writes
                        .of(&self.joiner.moves.writes)
                        .iter()
                        .for_each(|&(slot, code)| written[slot as usize] = code);
                    self.suppose(
                        table,
                        source,
                        written,
                        Replacement { positions: position..position + 1, term },
                        path,
                    )?;
                }
            }
        }
        let mut pending = if exits.is_empty() { Vec::new() } else { vec![&table.shape] };
        while let Some(shape) = pending.pop() {
            match shape {
                Shape::Component { .. } => {}
                Shape::Operator(_, operands) => pending.extend(operands),
                Shape::Then { running, stack } => {
                    pending.push(running);
                    for values in
                        exits_of(compiled, running, &exits).into_iter().filter(|_| *stack >= path.unexpanded)
                    {
                        let interpreter = &mut self.joiner.moves.interpreter;
                        interpreter.reset(NO_POSITION);
                        let frames = interpreter.component(state, *stack);
                        let term = interpreter.resume(frames, &values);
                        self.suppose(
                            table,
                            source,
                            state.to_vec(),
                            Replacement { positions: shape.positions(), term },
                            path,
                        )?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Finds the steps of a state in which some positions are replaced by a term, which must take part.
    fn suppose(
        &mut self,
        table: &RuleTable,
        source: &[u32],
        mut state: Vec<u32>,
        replacement: Replacement,
        path: Path,
    ) -> Evaluated<()> {
        self.count_inner_state("operators start and end without any action, and do not seem to stop")?;
        let Replacement { positions, term } = replacement;
        let MoveTable { interpreter, names, compiled, .. } = &mut self.joiner.moves;
        let replaced_flags = positions.clone().filter_map(|position| path.flags.get(position as usize));
        let groups_met = replaced_flags.fold(0, |met, flags| met | flags & flag::GROUPS);
        let flags: Vec<u64> = path.flags.iter().map(|flags| flags & !groups_met).collect();
        let mut started = Tree::unfold(compiled, term, 0, Some(positions.end - 1));
        started.demand_step(compiled, &mut flags.iter().fold(0, |taken, flags| taken | flags));
        let mut started = Some(started);
        let tree = Tree::of_state(interpreter, &state, &table.shape, &flags, &mut |_, shape| match shape {
            Shape::Component { .. } | Shape::Then { .. } if shape.positions() == positions => started.take(),
            _ => None,
        });
        let leaves = tree.plant(interpreter, Ended::Kept, &mut state)?;
        if compiled.has_names {
            names.renumber(interpreter, &mut state);
        }
        let flags: Vec<u64> = leaves.iter().map(|leaf| leaf.flags).collect();
        if !self.supposed.insert((state.clone(), flags.clone())) {
            return Ok(());
        }
        let earlier = self.narration.as_mut().map(|narration| narration.follow(&leaves));
        let path = Path { flags: &flags, unexpanded: positions.start, ..path };
        deeper(|| self.expand_inner(source, &mut state, path))?;
        if let Some((narration, origins)) = self.narration.as_mut().zip(earlier) {
            narration.origins = origins;
        }
        Ok(())
    }
}
