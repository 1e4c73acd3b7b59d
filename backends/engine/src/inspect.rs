//! What a state holds, in the words of the source and as properties see it.

use pahub_data::{Evaluated, Tag};
use pahub_ir::Pos;
use pahub_ir::label::Datum;
use pahub_linear::{Form, Node, NodeId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::compiled::Compiled;
use crate::decisions::DecisionTrees;
use crate::engine::Engine;
use crate::interpreter::Interpreter;
use crate::showing::Held;
use crate::slots::FIRST_CELL;
use crate::steps::Marks;

/// When the memo table of observations has about this many bytes, it starts again.
const CAPACITY: usize = 4 << 20;

/// A component of a state. One that has exited or stopped has no process.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Running {
    pub process: String,
    /// Those that still matter, with their values.
    pub variables: Vec<(String, String)>,
    /// The first of the actions that come next in its text.
    pub pos: Pos,
}

/// One thread's means to read states.
pub struct Inspector<'p> {
    compiled: &'p Compiled,
    interpreter: Interpreter<'p>,
    /// The observed values as one tuple, remembered by the cells that were read to find them.
    decisions: DecisionTrees,
    tuples: Vec<u64>,
    /// The place in the source of each location that has been asked about.
    places: FxHashMap<NodeId, Pos>,
}

impl<'p> Inspector<'p> {
    pub fn new(engine: &'p Engine) -> Inspector<'p> {
        let compiled = &engine.compiled;
        Inspector {
            compiled,
            interpreter: Interpreter::new(compiled),
            decisions: DecisionTrees::default(),
            tuples: Vec::new(),
            places: FxHashMap::default(),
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

    /// Adds the slots on which the observed values depend, in a state whose [observation](Self::observation) was the last. False if that is unknown.
    pub fn slots_observed(&self, state: &[u32], slots: &mut Vec<u32>) -> bool {
        !self.tuples.is_empty() && self.decisions.find(0, state, |slot| slots.push(slot)).is_some()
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

    /// What some cells hold, without the bookkeeping. A place of a net is one piece, however many cells it has.
    pub fn cells(&mut self, state: &[u32], cells: impl IntoIterator<Item = u32>) -> Vec<Held> {
        self.interpreter.load_cells(state);
        let mut all: Vec<Held> = Vec::new();
        for cell in cells {
            if !all.last().is_some_and(|last| last.cells.contains(&cell)) {
                all.extend(self.interpreter.held(cell));
            }
        }
        // A local channel has a buffer for each shape, and uses only that of its own.
        let is_empty = |held: &Held| held.messages.as_ref().is_some_and(Vec::is_empty);
        let buffers = all.iter().filter(|held| held.messages.is_some() && !is_empty(held));
        let mut named: FxHashSet<String> = buffers.map(|held| held.name.clone()).collect();
        all.retain(|held| !is_empty(held) || named.insert(held.name.clone()));
        all
    }

    pub fn all_cells(&mut self, state: &[u32]) -> Vec<Held> {
        self.cells(state, 0..self.compiled.form.cells.count())
    }

    /// What the cells hold in the second state, where that differs from the first.
    pub fn changes(&mut self, source: &[u32], target: &[u32]) -> Vec<Held> {
        let differs =
            |&cell: &u32| source[(FIRST_CELL + cell) as usize] != target[(FIRST_CELL + cell) as usize];
        self.cells(target, (0..self.compiled.form.cells.count()).filter(differs))
    }

    /// The cells that one of the observed expressions reads in a state.
    pub fn cells_observed(&mut self, state: &[u32], index: usize) -> Vec<u32> {
        _ = self.observe(state, index);
        self.interpreter.slots_read().map(|slot| slot - FIRST_CELL).collect()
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

    /// The components, by position.
    pub fn components(&mut self, state: &[u32]) -> Vec<Running> {
        self.interpreter.load_cells(state);
        self.positions(state).map(|position| self.running(state, position)).collect()
    }

    fn running(&mut self, state: &[u32], position: u32) -> Running {
        let compiled = self.compiled;
        let model = compiled.model();
        let component = self.interpreter.component(state, position);
        let is_running = |&node: &NodeId| node != Form::STOP && !matches!(compiled.form[node], Node::Mark(_));
        let Some(node) = compiled.nodes_of(component).next().filter(is_running) else {
            return Running::default();
        };
        let process = compiled.process_name(node).to_owned();
        let live = compiled.info[node].live_variables.iter().map(|&variable| &model[variable]);
        let shown =
            live.zip(&compiled.parts(component)[1..]).filter(|(own, _)| !compiled.legend.hides(&own.name));
        let mut variables: Vec<_> =
            shown.map(|(own, &value)| (own.name.clone(), self.interpreter.show(value, &own.ty))).collect();
        let exposed = compiled.local_cells(&process, position).into_iter();
        variables.extend(
            exposed.filter_map(|cell| self.interpreter.held(cell)).map(|held| (held.name, held.value)),
        );
        let pos = *self.places.entry(node).or_insert_with(|| {
            let nodes = compiled.form.reachable([node], Form::silent_followers);
            let places = nodes.into_iter().filter_map(|node| match &compiled.form[node] {
                Node::Act { act, .. } if act.pos.line > 0 => Some(act.pos),
                _ => None,
            });
            places.min().unwrap_or_default()
        });
        Running { process, variables, pos }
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
