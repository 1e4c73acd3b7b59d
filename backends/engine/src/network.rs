//! A model in linear form: what all threads share.

use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use pahub_data::{Address, Code, Compiler, Evaluated, Frame, Program};
use pahub_ir::label::Label;
use pahub_ir::{Expr, Model, SharedId, Type};

use crate::footprints::{Footprints, cell_bits};
use crate::form::Form;
use crate::labels::LabelTable;
use crate::plan::{Plan, Plans};
use crate::slots::{Dictionaries, FIRST_CELL};
use crate::stubborn::Dependencies;
use crate::{Stepper, build, guards};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Keep variables that no longer matter, so that states are the source language's own.
    pub exact: bool,
    /// Expressions over the shared variables, which [`Stepper::observe`] evaluates in a state.
    pub observed: Vec<Expr>,
    /// Let states remember which of their private names have shown, so that [`Stepper::shown_names`] lists them all.
    pub tracks_names: bool,
}

pub struct Network {
    pub(crate) program: Program,
    pub(crate) form: Form,
    pub(crate) dictionaries: Dictionaries,
    pub(crate) plans: Mutex<Plans>,
    pub(crate) finished_plans: boxcar::Vec<Plan>,
    pub(crate) labels: Mutex<LabelTable>,
    pub(crate) initial_values: Vec<(Address, Code)>,
    pub(crate) observed: Vec<(Code, Type)>,
    /// The size of the frame of the initial values and of the observed expressions.
    pub(crate) frame_size: u32,
    /// By family: whether a label has shown one of its names.
    pub(crate) shown: Vec<AtomicBool>,
    /// Whether an atomic run has gone round a loop of visible actions.
    pub(crate) has_cut_labels: AtomicBool,
    /// Whether an assertion fails in a step of some state that was expanded.
    pub(crate) has_met_failure: AtomicBool,
    /// The cells that the observed expressions may read, as in `footprints`.
    pub(crate) observed_cells: u128,
    /// By node: a `Usage`.
    pub(crate) usage: Vec<AtomicU8>,
    observed_exprs: Vec<Expr>,
    tracks_names: bool,
    footprints: OnceLock<Footprints>,
    dependencies: OnceLock<Option<Dependencies>>,
    initial: Vec<u32>,
}

impl Network {
    pub fn new(model: Arc<Model>, options: &Options) -> Evaluated<Network> {
        let model = if options.exact { model } else { guards::decided_early(model) };
        let mut compiler = Compiler::new(model.clone());
        let mut frame = Frame::default();
        let mut form = build::build(&model, &mut compiler)?;
        form.analyse(&model, options);
        let initial_values = (0..).map(SharedId).zip(&model.shared).map(|(id, shared)| {
            (compiler.address(&mut frame, id, &[]), compiler.expr(&mut frame, &shared.initial))
        });
        let initial_values = initial_values.collect();
        let observed =
            options.observed.iter().map(|expr| (compiler.expr(&mut frame, expr), expr.ty.clone())).collect();
        let cells = compiler.cell_count();
        let mut observed_cells = 0;
        for expr in &options.observed {
            compiler.cells_read_by(expr, &mut |read| observed_cells |= cell_bits(read, cells));
        }
        let mut network = Network {
            observed_cells,
            usage: form.nodes.iter().map(|_| AtomicU8::new(0)).collect(),
            observed_exprs: options.observed.clone(),
            tracks_names: options.tracks_names && !model.families.is_empty(),
            footprints: OnceLock::new(),
            dependencies: OnceLock::new(),
            program: compiler.finish(),
            form,
            dictionaries: Dictionaries::default(),
            plans: Mutex::default(),
            finished_plans: boxcar::Vec::new(),
            labels: Mutex::new(LabelTable::new(model.spelling)),
            initial_values,
            observed,
            frame_size: frame.size(),
            shown: model.families.iter().map(|_| AtomicBool::new(false)).collect(),
            has_cut_labels: AtomicBool::new(false),
            has_met_failure: AtomicBool::new(false),
            initial: Vec::new(),
        };
        let initial = Stepper::new(&network).first_state()?;
        network.initial = initial;
        Ok(network)
    }

    pub fn model(&self) -> &Model {
        &self.program.model
    }

    pub fn tracks_names(&self) -> bool {
        self.tracks_names
    }

    /// A state is a vector of codes, and is not changed by zeros at its end.
    pub fn initial(&self) -> &[u32] {
        &self.initial
    }

    pub(crate) fn footprints(&self) -> &Footprints {
        self.footprints.get_or_init(|| Footprints::new(&self.form))
    }

    /// Those between the transitions, if the model is a net.
    pub(crate) fn dependencies(&self) -> Option<&Dependencies> {
        self.dependencies.get_or_init(|| Dependencies::of(self.model(), &self.observed_exprs)).as_ref()
    }

    /// The slot of the component at position 0.
    #[inline]
    pub(crate) fn first_component(&self) -> u32 {
        FIRST_CELL + self.program.cells.len() as u32
    }

    /// The labels met so far, from a number on. Label 0 is the internal one, and no two are equal.
    /// Their numbers depend on the timing of threads.
    pub fn labels_from(&self, first: usize) -> Vec<Label> {
        self.labels.lock().expect("no thread panics with the lock").labels[first..].to_vec()
    }

    pub fn label(&self, number: u32) -> Label {
        self.labels.lock().expect("no thread panics with the lock").labels[number as usize].clone()
    }

    /// Whether a search has left out some of an atomic run's infinitely many labels.
    pub fn lacks_labels(&self) -> bool {
        self.has_cut_labels.load(Ordering::Relaxed)
    }

    /// Whether any search so far has met a step in which an assertion fails.
    pub fn has_met_failure(&self) -> bool {
        self.has_met_failure.load(Ordering::Relaxed)
    }

    /// The binders whose names were sent to an environment that cannot use them, since this was last asked.
    pub fn take_leaked_binders(&self) -> Vec<&str> {
        let families = self.model().families.iter().zip(&self.shown);
        let leaked =
            families.filter(|(family, shown)| !family.extrudes && shown.swap(false, Ordering::Relaxed));
        leaked.map(|(family, _)| family.name.as_str()).collect()
    }
}
