//! The IR to LNT.
//!
//! Internal to pahub: any release may change this interface.

mod expressions;
mod formulas;
mod handshakes;
mod names;
mod processes;
mod routines;
mod types;

use std::collections::HashMap;

pub use handshakes::as_rendezvous;
pub use pahub_flatten::Refusal;
use pahub_flatten::rounds::with_full_calls;
use pahub_flatten::{
    Flat, Integers, LabelMap, Lowering, Memory, comment_lines, join_multi_actions, remove_catches,
    simplify_data,
};
use pahub_ir::{FunctionId, GateId, Model, Pos, ProcessId};
use pahub_lnt::Checker;
use pahub_lnt::ast::{Definition, Module};
use pahub_source::{Ident, Sources};

pub use formulas::formula;
use names::Namer;
use routines::Locals;
use types::{Numbers, Types};

pub const DEFAULT_BITS: u32 = 32;

#[derive(Clone, Debug)]
pub struct Options {
    /// LNT wants it to be the name of the file. The default is the model's.
    pub module: Option<String>,
    /// The width of the numbers that the model leaves unbounded.
    pub bits: u32,
}

impl Default for Options {
    fn default() -> Options {
        Options { module: None, bits: DEFAULT_BITS }
    }
}

type Emitted<T> = Result<T, Refusal>;

fn refuse<T>(construct: impl Into<String>, pos: Pos) -> Emitted<T> {
    Err(Refusal::new(construct, pos))
}

/// A module whose `MAIN` is strongly bisimilar to the model. Pragmas at its top state the bounds of its numbers.
pub fn emit(model: &Model, options: &Options) -> Result<Module, Refusal> {
    translation(model, options).map(|(module, _)| module)
}

/// Like [`emit`], with the label map.
pub fn translation(model: &Model, options: &Options) -> Result<(Module, LabelMap), Refusal> {
    pahub_flatten::check_terms(model)?;
    let model = &pahub_flatten::without_undefined_calls(model);
    let lowering = Lowering::of(model)?;
    let is_scheduled = lowering.needs_scheduling();
    let written = |lowered: &Model, is_widened| {
        let mut emitter = Emitter::new(lowered, Numbers::of(lowered, options.bits, is_widened));
        let module = checked(emitter.module(options)?)?;
        Ok((module, emitter.label_map(model)))
    };
    let simplified = |lowered: &Model| {
        // The positions that a system's lowering adds are no reason to narrow its own numbers.
        let declaring = if is_scheduled { model } else { lowered };
        let by = |integers| {
            let plain = simplify_data(lowered, declaring, integers)?;
            debug_assert_eq!(pahub_ir::verify(&with_full_calls(&plain)), Ok(()));
            written(&plain, true)
        };
        by(Integers::BySign).or_else(|refusal| by(Integers::AllSigned).map_err(|_| refusal))
    };
    let noted = |(mut module, map): (Module, LabelMap), notes: Vec<String>| {
        module.header.extend(comment_lines(&notes));
        (module, map)
    };
    let linear = |reason: &str, write: &dyn Fn(&Model) -> Emitted<(Module, LabelMap)>| {
        let Flat { mut model, notes } = lowering.product(reason)?;
        let joined = join_multi_actions(&mut model);
        let (module, map) = noted(write(&model)?, notes);
        Ok((module, map.with_joined(joined)))
    };
    if is_scheduled {
        let flat = lowering.scheduled(Memory::State)?;
        return Ok(noted(simplified(&flat.model)?, flat.notes));
    } else if !model.shared.is_empty() {
        return linear("its steps share variables", &simplified);
    }
    let attempt = |model: &Model| {
        let mut plain = model.clone();
        remove_catches(&mut plain);
        written(&plain, false).or_else(|_| simplified(model))
    };
    // Each way keeps less of the structure than the one before.
    attempt(handshakes::as_rendezvous(model).as_ref().unwrap_or(model)).or_else(|first| {
        let network = lowering.network().and_then(|Flat { model, mut notes }| {
            if notes.is_empty() {
                notes.push(format!(
                    "The processes are cut into tail calls, because LNT cannot express {}.",
                    first.construct
                ));
            }
            Ok(noted(attempt(&model)?, notes))
        });
        network.or_else(|second| linear(&format!("LNT cannot express {}", second.construct), &attempt))
    })
}

/// LNT has static rules that the IR lacks, such as recursion in tail position only.
fn checked(module: Module) -> Emitted<Module> {
    let mut faults = Vec::new();
    Checker::new(&mut Sources::default(), std::slice::from_ref(&module), &module.pragmas).finish(&mut faults);
    match faults.first() {
        Some(fault) => refuse(format!("this model: {}", fault.message), Pos::default()),
        None => Ok(module),
    }
}

struct Emitter<'a> {
    model: &'a Model,
    numbers: Numbers,
    types: Types,
    /// The names of types, functions, processes and the root's gates, which local names must not hide.
    globals: Namer,
    functions: HashMap<FunctionId, Ident>,
    processes: HashMap<ProcessId, Ident>,
    /// By the names of a set type and a list type.
    listings: HashMap<(String, String), Ident>,
    waiting_functions: Vec<FunctionId>,
    waiting_processes: std::collections::VecDeque<ProcessId>,
    /// For each process, the gates that it uses besides its formal ones.
    free_gates: Vec<Vec<GateId>>,
    /// The gates of `MAIN`, as labels spell them.
    visible: HashMap<GateId, String>,
    locals: Locals,
    routines: Vec<Definition>,
}

impl<'a> Emitter<'a> {
    fn new(model: &'a Model, numbers: Numbers) -> Emitter<'a> {
        Emitter {
            model,
            numbers,
            types: Types::default(),
            globals: Namer::for_globals(),
            functions: HashMap::new(),
            processes: HashMap::new(),
            listings: HashMap::new(),
            waiting_functions: Vec::new(),
            waiting_processes: Default::default(),
            free_gates: processes::free_gates(model),
            visible: HashMap::new(),
            locals: Locals::default(),
            routines: Vec::new(),
        }
    }

    fn label_map(self, source: &Model) -> LabelMap {
        let names =
            |data| self.types.constructors[&data].iter().map(|(name, _)| name.text.to_uppercase()).collect();
        let constructors = (0..self.model.data_types.len() as u32).map(pahub_ir::DataId).map(names).collect();
        LabelMap::new(source, self.model.clone(), self.visible.into_iter().collect(), constructors)
    }

    fn module(&mut self, options: &Options) -> Emitted<Module> {
        self.name_constructors();
        self.define_main()?;
        while let Some(process) = self.waiting_processes.pop_front() {
            self.define_process(process)?;
        }
        while let Some(function) = self.waiting_functions.pop() {
            self.define_function(function)?;
        }
        self.routines.sort_by_key(|routine| matches!(routine, Definition::Process(_)));
        Ok(Module {
            name: Namer::default().fresh(options.module.as_ref().unwrap_or(&self.model.name)),
            header: comment_lines(self.numbers.added_bound().as_slice()),
            pragmas: self.numbers.pragmas(),
            definitions: self
                .types
                .definitions
                .drain(..)
                .map(Definition::Type)
                .chain(self.routines.drain(..))
                .collect(),
            ..Module::default()
        })
    }
}
