//! What all threads share while they search one model.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, OnceLock};

use pahub_data::Evaluated;
use pahub_ir::Model;
use pahub_ir::label::Label;

use crate::compiled::{Compiled, Options};
use crate::dependencies::Dependencies;
use crate::footprints::Footprints;
use crate::interpreter::{Interpreter, NO_POSITION};
use crate::labels::LabelTable;
use crate::names::Names;
use crate::rule_table::RuleTables;
use crate::slots::FIRST_CELL;
use crate::tree::{Ended, Tree};

pub struct Engine {
    pub(crate) compiled: Compiled,
    pub(crate) rules: RuleTables,
    pub(crate) labels: Mutex<LabelTable>,
    footprints: OnceLock<Footprints>,
    dependencies: OnceLock<Option<Dependencies>>,
    pub(crate) confluent: OnceLock<crate::confluent::Confluent>,
    initial: Vec<u32>,
    source: Arc<Model>,
}

fn first_state(compiled: &Compiled) -> Evaluated<Vec<u32>> {
    let mut interpreter = Interpreter::new(compiled);
    let Interpreter { evaluator, coder, .. } = &mut interpreter;
    evaluator.extend_to(compiled.frame_size);
    for (address, value) in &compiled.initial_values {
        evaluator.assign(address, value, 0, &mut Vec::new())?;
    }
    let mut state = vec![0];
    state.extend((FIRST_CELL..).zip(&evaluator.cells).map(|(slot, &value)| coder.encode(slot, value)));
    interpreter.reset(NO_POSITION);
    let term = interpreter.start_model();
    Tree::unfold(compiled, term, 0, None).plant(&mut interpreter, Ended::Removed, &mut state)?;
    Names::default().renumber(&mut interpreter, &mut state);
    Ok(state)
}

impl Engine {
    pub fn new(model: Arc<Model>, options: &Options) -> Evaluated<Engine> {
        let compiled = Compiled::new(model.clone(), options)?;
        Ok(Engine {
            rules: RuleTables::default(),
            labels: Mutex::new(LabelTable::new(compiled.model().spelling)),
            footprints: OnceLock::new(),
            dependencies: OnceLock::new(),
            confluent: OnceLock::new(),
            initial: first_state(&compiled)?,
            compiled,
            source: model,
        })
    }

    /// An engine for the same model, which can explain its states. An exact one keeps all their variables.
    pub fn explaining(&self, exact: bool) -> Evaluated<Engine> {
        let Options { tracks_names, .. } = self.compiled.options;
        Engine::new(
            self.source.clone(),
            &Options { exact, explains: true, tracks_names, ..Options::default() },
        )
    }

    pub fn explains(&self) -> bool {
        self.compiled.options.explains
    }

    /// The slots before this one hold the shape and the cells.
    pub fn first_component(&self) -> usize {
        self.compiled.first_component as usize
    }

    pub fn model(&self) -> &Model {
        self.compiled.model()
    }

    pub fn tracks_names(&self) -> bool {
        self.compiled.options.tracks_names && !self.model().families.is_empty()
    }

    /// A state is a vector of codes, and is not changed by zeros at its end.
    pub fn initial(&self) -> &[u32] {
        &self.initial
    }

    /// Two states have the same code in a cell if they have the same value there.
    #[inline]
    pub fn cell_code(&self, state: &[u32], cell: usize) -> u32 {
        state[FIRST_CELL as usize + cell]
    }

    pub(crate) fn footprints(&self) -> &Footprints {
        self.footprints.get_or_init(|| Footprints::new(&self.compiled))
    }

    /// The dependencies among the transitions, if the linear form is a net.
    pub(crate) fn dependencies(&self) -> Option<&Dependencies> {
        self.dependencies.get_or_init(|| Dependencies::of(&self.compiled)).as_ref()
    }

    /// The labels met so far, from a number on. Label 0 is the internal one, and no two are equal.
    /// Their numbers depend on the timing of threads.
    pub fn labels_from(&self, first: usize) -> Vec<Label> {
        self.labels.lock().expect("no thread panics with the lock").labels[first..].to_vec()
    }

    pub fn label(&self, number: u32) -> Label {
        self.labels.lock().expect("no thread panics with the lock").labels[number as usize].clone()
    }

    /// The binders whose names were sent to an environment that cannot use them, since this was last asked.
    pub fn take_leaked_binders(&self) -> Vec<&str> {
        let families = self.model().families.iter().zip(&self.compiled.families);
        let leaked =
            families.filter(|(family, own)| !family.extrudes && own.has_shown.swap(false, Ordering::Relaxed));
        leaked.map(|(family, _)| family.name.as_str()).collect()
    }
}
