//! The IR to LNT.
//!
//! Internal to pahub: any release may change this interface.

mod expressions;
mod formulas;
mod handshakes;
mod integers;
mod jumps;
mod names;
mod processes;
mod regions;
mod renaming;
mod routines;
mod types;
mod variables;

use std::collections::HashMap;

pub use handshakes::as_rendezvous;
pub use pahub_flatten::Refusal;
use pahub_flatten::rounds::with_full_calls;
use pahub_flatten::{
    Comments, Composition, Flat, Integers, Joined, LabelMap, Lowering, Memory, Modulo, Renamed, Structured,
    comment_lines, join_multi_actions, narrow_choices, opening_comment, origin, remove_catches,
    simplify_data, with_signs,
};
use pahub_ir::{FunctionId, GateId, Model, Pos, ProcessId, VarId};
use pahub_lnt::ast::{Definition, Module, Statement};
use pahub_lnt::{Checker, Dialect};
use pahub_source::{Ident, Sources};
use rustc_hash::FxHashSet;

pub use formulas::formula;
use names::Namer;
use routines::{Locals, Signature};
use types::{Numbers, Types};

pub const DEFAULT_BITS: u32 = 32;

#[derive(Clone, Debug)]
pub struct Options {
    /// LNT wants it to be the name of the file. The default is the model's.
    pub module: Option<String>,
    /// The width of the numbers that the model leaves unbounded.
    pub bits: u32,
    pub modulo: Modulo,
    pub dialect: Dialect,
}

impl Default for Options {
    fn default() -> Options {
        Options { module: None, bits: DEFAULT_BITS, modulo: Modulo::Strong, dialect: Dialect::default() }
    }
}

type Emitted<T> = Result<T, Refusal>;

fn refuse<T>(construct: impl Into<String>, pos: Pos) -> Emitted<T> {
    Err(Refusal::new(construct, pos))
}

/// A module whose `MAIN` is equivalent to the model, once its labels are renamed as the label map says. Pragmas at its top state the bounds of its numbers.
pub fn emit(model: &Model, options: &Options) -> Result<Module, Refusal> {
    translation(model, options).map(|(module, _)| module)
}

/// Like [`emit`], with the label map.
pub fn translation(model: &Model, options: &Options) -> Result<(Module, LabelMap), Refusal> {
    pahub_flatten::check_terms(model)?;
    let model = &pahub_flatten::without_undefined_calls(model);
    let lowering = Lowering::of(model)?;
    let writer = Writer { source: model, options, is_scheduled: lowering.needs_scheduling() };
    let (mut module, map) = match lowering.structured(Composition::Rendezvous, options.modulo) {
        None => writer.less_structured(&lowering, None)?,
        Some(split) => {
            let is_expanded = split.as_ref().is_ok_and(|split| split.is_expanded);
            let nested = is_expanded.then(|| handshakes::as_rendezvous(model)).flatten();
            let written = nested.and_then(|nested| writer.write(&Lowered::of(nested, Vec::new())).ok());
            let cannot =
                |Refusal { construct, pos }| Refusal::new(format!("LNT cannot express {construct}"), pos);
            let written = written.map_or_else(|| writer.write(&Lowered::from(split?)).map_err(cannot), Ok);
            written.or_else(|refusal| writer.less_structured(&lowering, Some(refusal.construct)))?
        }
    };
    module.header.splice(0..0, comment_lines(&[origin(model)]));
    module.comment = opening_comment(model);
    Ok((module, map))
}

/// Like [`translation`], for a source that the caller has split into processes.
pub fn of_processes(
    source: &Model,
    processes: Structured,
    options: &Options,
) -> Result<(Module, LabelMap), Refusal> {
    let writer = Writer { source, options, is_scheduled: Lowering::of(source)?.needs_scheduling() };
    let (mut module, map) = writer.write(&Lowered::from(processes))?;
    module.header.splice(0..0, comment_lines(&[origin(source)]));
    Ok((module, map))
}

/// A model that LNT's processes can express, though its data may need more work.
struct Lowered {
    model: Model,
    notes: Vec<String>,
    supplied: Option<FxHashSet<VarId>>,
    renaming: Vec<Renamed>,
    joined: Joined,
}

impl Lowered {
    fn of(model: Model, notes: Vec<String>) -> Lowered {
        Lowered { model, notes, supplied: None, renaming: Vec::new(), joined: Joined::new() }
    }
}

impl From<Structured> for Lowered {
    fn from(Structured { model, supplied, renaming, joined, notes, .. }: Structured) -> Lowered {
        Lowered { model, notes, supplied: Some(supplied), renaming, joined }
    }
}

struct Writer<'a> {
    source: &'a Model,
    options: &'a Options,
    is_scheduled: bool,
}

impl Writer<'_> {
    /// Each way keeps less of the structure than the one before. `reason` says why the model could not be split.
    fn less_structured(&self, lowering: &Lowering, reason: Option<String>) -> Emitted<(Module, LabelMap)> {
        let linear = |reason: &str| {
            let Flat { mut model, notes } = lowering.product(reason)?;
            let joined = join_multi_actions(&mut model);
            self.write(&Lowered { joined, ..Lowered::of(model, notes) })
        };
        if self.is_scheduled {
            let Flat { model, notes } = lowering.scheduled(Memory::State, reason.as_deref())?;
            return self.write(&Lowered::of(model, notes));
        } else if !self.source.shared.is_empty() {
            return linear(reason.as_deref().unwrap_or("its steps share variables"));
        }
        let plain = handshakes::as_rendezvous(self.source).unwrap_or_else(|| self.source.clone());
        self.write(&Lowered::of(plain, Vec::new())).or_else(|first| {
            let network = lowering.network(reason.as_deref()).and_then(|Flat { model, mut notes }| {
                let cut = format!(
                    "The processes are cut into tail calls, because LNT cannot express {}.",
                    first.construct
                );
                notes.extend(notes.is_empty().then_some(cut));
                self.write(&Lowered::of(model, notes))
            });
            network.or_else(|second| {
                linear(&reason.unwrap_or(format!("LNT cannot express {}", second.construct)))
            })
        })
    }

    /// Each way keeps less of the data as it is than the one before.
    fn write(&self, lowered: &Lowered) -> Emitted<(Module, LabelMap)> {
        let signed = with_signs(&lowered.model);
        let simplified = |integers| {
            // The positions that a system's lowering adds are no reason to narrow its own numbers.
            let declaring = if self.is_scheduled { self.source } else { &signed };
            let plain = simplify_data(&signed, declaring, integers, lowered.supplied.as_ref())?;
            debug_assert_eq!(pahub_ir::verify(&with_full_calls(&plain)), Ok(()));
            self.module(lowered, plain, true)
        };
        let mut plain = signed.clone();
        remove_catches(&mut plain);
        // The values that a lowering to one process names have too many ranges to give each a type.
        let keeps_ranges = lowered.supplied.is_some() || self.source.shared.is_empty() && !self.is_scheduled;
        let written = if keeps_ranges { self.module(lowered, plain, false).ok() } else { None };
        let ranged = || simplified(Integers::InRanges).ok();
        match written.or_else(|| (lowered.supplied.is_some() && self.is_scheduled).then(ranged).flatten()) {
            Some(written) => Ok(written),
            None => simplified(Integers::BySign)
                .or_else(|refusal| simplified(Integers::AllSigned).map_err(|_| refusal)),
        }
    }

    fn module(&self, lowered: &Lowered, mut model: Model, is_widened: bool) -> Emitted<(Module, LabelMap)> {
        let supplied = lowered.supplied.clone().unwrap_or_default();
        narrow_choices(&mut model, &supplied);
        let numbers = Numbers::of(&model, self.options.bits, is_widened);
        let mut emitter = Emitter::new(&model, numbers, self.options.dialect, supplied, &lowered.renaming);
        let mut module = checked(emitter.module(self.options)?)?;
        module.header.extend(comment_lines(&lowered.notes));
        Ok((module, emitter.label_map(self.source).with_joined(lowered.joined.clone())))
    }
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
    comments: Comments,
    dialect: Dialect,
    /// The chosen variables whose values come from a partner.
    supplied: FxHashSet<VarId>,
    renaming: &'a [Renamed],
    /// The names of types, constructors and functions.
    globals: Namer,
    process_names: Namer,
    functions: HashMap<FunctionId, Ident>,
    /// The emitter's own functions, by their purpose and the name of their type.
    helpers: HashMap<(String, String), Ident>,
    /// The functions that stand for an expression, each with its body as it was before its variables got names.
    auxiliaries: HashMap<Signature, Vec<(Statement, Ident)>>,
    /// For each process: its name, where it is written, whether it can exit, and whether a written call needs it.
    processes: Vec<Ident>,
    layouts: Vec<regions::Layout>,
    exiting: Vec<bool>,
    is_called: Vec<bool>,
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
    fn new(
        model: &'a Model,
        numbers: Numbers,
        dialect: Dialect,
        supplied: FxHashSet<VarId>,
        renaming: &'a [Renamed],
    ) -> Emitter<'a> {
        Emitter {
            model,
            numbers,
            types: Types::default(),
            comments: Comments::of(model),
            globals: Namer::for_globals(),
            functions: HashMap::new(),
            dialect,
            supplied,
            renaming,
            process_names: Namer::default(),
            helpers: HashMap::new(),
            auxiliaries: HashMap::new(),
            processes: Vec::new(),
            layouts: regions::layouts(model),
            exiting: model.exiting_processes(),
            is_called: vec![false; model.processes.len()],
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
        let rules = self.renaming.iter().filter_map(|renamed| self.rule(renamed)).collect();
        let renamed: FxHashSet<GateId> = self.renaming.iter().map(|renamed| renamed.gate).collect();
        let gates = self.visible.into_iter().filter(|(gate, _)| !renamed.contains(gate)).collect();
        let mut map = LabelMap::new(source, self.model.clone(), gates, constructors);
        map.renaming = rules;
        map
    }

    fn module(&mut self, options: &Options) -> Emitted<Module> {
        self.name_constructors();
        self.name_processes();
        self.define_main()?;
        while let Some(process) = self.waiting_processes.pop_front() {
            self.define_process(process)?;
        }
        while let Some(function) = self.waiting_functions.pop() {
            self.define_function(function)?;
        }
        while let Some(element) = self.types.ordered.pop() {
            self.require(&element, "==")?;
            self.require(&element, "<")?;
        }
        self.routines.sort_by_key(|routine| matches!(routine, Definition::Process(_)));
        Ok(Module {
            name: Namer::default().fresh(options.module.as_ref().unwrap_or(&self.model.name)),
            header: comment_lines(self.numbers.added_bound().as_slice()),
            pragmas: self.numbers.pragmas(),
            definitions: self
                .types
                .finish()
                .into_iter()
                .map(Definition::Type)
                .chain(self.routines.drain(..))
                .collect(),
            ..Module::default()
        })
    }
}
