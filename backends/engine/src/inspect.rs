//! What a state holds, in the words of the source and as properties see it.

use pahub_data::{Evaluated, Tag};
use pahub_ir::label::Datum;
use pahub_linear::Form;

use crate::compiled::Compiled;
use crate::decisions::DecisionTrees;
use crate::engine::Engine;
use crate::interpreter::Interpreter;
use crate::slots::FIRST_CELL;
use crate::steps::Marks;

/// When the memo table of observations has about this many bytes, it starts again.
const CAPACITY: usize = 4 << 20;

/// One thread's means to read states.
pub struct Inspector<'p> {
    compiled: &'p Compiled,
    interpreter: Interpreter<'p>,
    /// The observed values as one tuple, remembered by the cells that were read to find them.
    decisions: DecisionTrees,
    tuples: Vec<u64>,
}

impl<'p> Inspector<'p> {
    pub fn new(engine: &'p Engine) -> Inspector<'p> {
        let compiled = &engine.compiled;
        Inspector {
            compiled,
            interpreter: Interpreter::new(compiled),
            decisions: DecisionTrees::default(),
            tuples: Vec::new(),
        }
    }

    /// The value of one of the observed expressions in a state.
    pub fn observe(&mut self, state: &[u32], index: usize) -> Evaluated<Datum> {
        let (code, ty) = &self.compiled.observed[index];
        self.start_observing(state);
        Ok(self.compiled.program.datum(self.interpreter.evaluator.eval(code, 0)?, ty))
    }

    /// All that a property can see of a state, as one number. It is the same on all threads, and differs between
    /// states whose marks or observed values differ. None if one of those is an error.
    #[inline]
    pub fn observation(&mut self, state: &[u32], marks: Marks) -> Option<u64> {
        let known = if self.tuples.is_empty() { None } else { self.decisions.find(0, state, |_| {}) };
        let tuple = known.map(|index| self.tuples[index as usize]).or_else(|| self.observe_all(state))?;
        Some(tuple << 8 | u64::from(marks.0))
    }

    #[inline(never)]
    fn observe_all(&mut self, state: &[u32]) -> Option<u64> {
        self.start_observing(state);
        let evaluator = &mut self.interpreter.evaluator;
        let values = self.compiled.observed.iter().map(|(code, _)| evaluator.eval(code, 0).ok());
        let values: Vec<_> = values.collect::<Option<_>>()?;
        let tuple = evaluator.make(Tag::Sequence, &values).bits();
        if self.tuples.is_empty() || self.decisions.bytes() > CAPACITY {
            self.tuples.clear();
            self.decisions.clear();
            self.decisions.add_trees(1);
        }
        self.decisions.insert(0, self.interpreter.slots_read(), state, self.tuples.len() as u32);
        self.tuples.push(tuple);
        Some(tuple)
    }

    fn start_observing(&mut self, state: &[u32]) {
        self.interpreter.load_cells(state);
        self.interpreter.evaluator.refuel();
        self.interpreter.evaluator.extend_to(self.compiled.frame_size);
    }

    pub fn cell_value(&mut self, state: &[u32], cell: usize) -> Datum {
        let slot = FIRST_CELL + cell as u32;
        let value = self.interpreter.coder.decode(slot, state[slot as usize]);
        self.compiled.program.datum(value, &self.compiled.program.cells[cell].ty)
    }

    /// The cells of the shared variables, by name. A place of a net is one piece, however many cells it has.
    pub fn shared_values(&mut self, state: &[u32]) -> Vec<(String, Datum)> {
        let compiled = self.compiled;
        let mut cells = compiled
            .program
            .cells
            .iter()
            .enumerate()
            .map(|(number, cell)| (cell.name.clone(), self.cell_value(state, number)));
        let sum = |sum, slice| match (sum, slice) {
            (Datum::Bag(sum), Datum::Bag(slice)) => Datum::Bag([sum, slice].concat()),
            (sum, _) => sum,
        };
        let mut values = Vec::new();
        for shared in &compiled.model().shared {
            let own = cells.by_ref().take(shared.ty.cell_count() as usize);
            match shared.is_place {
                true => values.extend(
                    own.map(|(_, slice)| slice).reduce(sum).map(|marking| (shared.name.clone(), marking)),
                ),
                false => values.extend(own),
            }
        }
        values
    }

    /// By position: the process that a component is in, and the names that it holds. Private names of one binder
    /// are told apart by primes.
    pub fn holders(&mut self, state: &[u32]) -> Vec<(String, Vec<String>)> {
        let compiled = self.compiled;
        let mut holders = Vec::new();
        let mut met = Vec::new();
        for position in self.positions(state) {
            let component = self.interpreter.component(state, position);
            let spelled = compiled.names_in(component).into_iter().rev().map(|name| {
                let text = compiled.program.spell_name(name);
                if !met.contains(&(name, text.clone())) {
                    met.push((name, text.clone()));
                }
                let earlier =
                    met.iter().take_while(|(other, _)| *other != name).filter(|(_, other)| *other == text);
                text.clone() + &"'".repeat(earlier.count())
            });
            let node = compiled.nodes_of(component).next().filter(|&node| node != Form::STOP);
            holders.extend(node.map(|node| (compiled.process_name(node).to_owned(), spelled.collect())));
        }
        holders
    }

    /// By position: the process that a component is in, and its variables that still matter.
    pub fn components(&mut self, state: &[u32]) -> Vec<(String, Vec<(String, Datum)>)> {
        let compiled = self.compiled;
        let components = self.positions(state).map(|position| {
            let component = self.interpreter.component(state, position);
            let Some(node) = compiled.nodes_of(component).next() else { return (String::new(), Vec::new()) };
            let live = compiled.info[node].live_variables.iter().map(|&variable| &compiled.model()[variable]);
            let values = live.zip(&compiled.parts(component)[1..]);
            let named = values.map(|(variable, &value)| {
                (variable.name.clone(), compiled.program.datum(value, &variable.ty))
            });
            (compiled.process_name(node).to_owned(), named.collect())
        });
        components.collect()
    }

    fn positions(&self, state: &[u32]) -> std::ops::Range<u32> {
        0..state[self.compiled.first_component as usize..].iter().take_while(|&&code| code != 0).count()
            as u32
    }

    /// What a code stands for, in words that another process can import. None if the codes of the slot are the same
    /// everywhere. Code 0 always is.
    pub fn export(&mut self, slot: u32, code: u32) -> Option<Vec<u64>> {
        let value = self.interpreter.coder.decode(slot, code);
        self.interpreter.coder.is_listed(slot).then(|| self.compiled.program.heap.export(&[value]))
    }

    pub fn import(&mut self, slot: u32, words: &[u64]) -> u32 {
        self.interpreter.coder.encode(slot, self.compiled.program.heap.import(words)[0])
    }
}
