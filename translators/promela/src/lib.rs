//! The translation of Promela to the IR.
//!
//! Each place of a proctype is one process, whose parameters are the local variables.
//!
//! Internal to pahub: any release may change this interface.

mod channel_names;
mod channels;
mod claims;
mod flow;
mod graph;
mod hidden;
mod legend;
mod mtypes;
mod numbers;
mod output;
mod places;
mod priorities;
mod remote;
mod steps;
mod storage;
mod stuttering;
mod trace;

use std::collections::{BTreeSet, HashMap};

use pahub_ir::label::Spelling;
use pahub_ir::{
    Gate, GateId, GateRole, Meaning, Model, Pos, Process, ProcessId, Relabel, SharedId, Symbol, Sync, Type,
};
use pahub_promela::QUERIES;
use pahub_promela::program::{Expr, FieldType, Initial, Place, Program, Record};
use pahub_source::{Diagnostic, FileId, Sources, Span};

pub use pahub_promela::Options;

use graph::{Graph, NodeId};
use places::Phase;
use storage::{Home, Path};

struct Translator<'a> {
    program: &'a Program,
    graphs: &'a [Graph<'a>],
    sources: &'a Sources,
    diagnostics: Vec<Diagnostic>,
    model: Model,
    /// Where each variable is stored.
    homes: Vec<Home>,
    stores: Vec<channels::Store>,
    tables: HashMap<storage::Table, SharedId>,
    /// The most processes, and the most local channels, that can be alive at once.
    most: (u32, u32),
    /// By proctype: the most processes that can be alive at once.
    instances: Vec<u32>,
    /// By set of `mtype` constants.
    enumerations: Vec<Option<mtypes::Enumeration>>,
    /// The sets in which the model may store a number that has no name.
    open_sets: BTreeSet<usize>,
    /// The type by which labels show channels.
    channel_type: Option<Type>,
    gates: HashMap<String, GateId>,
    /// The process of each place, by proctype, node and phase.
    places: HashMap<(usize, NodeId, Phase), ProcessId>,
    pending: Vec<(usize, NodeId, Phase)>,
    /// For each proctype, whether a process of a higher priority may exist.
    may_be_outranked: Vec<bool>,
    trace: Option<&'a Graph<'a>>,
    scratch: Vec<hidden::Scratch>,
}

pub fn translate(
    sources: &mut Sources,
    file: FileId,
    options: &Options,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Model> {
    let units = pahub_promela::parse(sources, file, options).map_err(|error| diagnostics.push(error)).ok()?;
    let program = pahub_promela::check(&units, sources, diagnostics)?;
    // As in Spin. Every check would hold, also of a file that was cut short.
    if program.proctypes.iter().all(|proctype| proctype.active == 0) {
        let error = Diagnostic::error("no process runs");
        let end = sources.text(file).trim_end().len();
        diagnostics.push(error.at(Span::new(file, end, end), "there is no `init` and no `active` proctype"));
        return None;
    }
    let graphs: Vec<Graph> =
        (0..program.proctypes.len()).map(|proctype| Graph::of_proctype(&program, proctype)).collect();
    let trace = program.trace.as_ref().map(|trace| Graph::new(&trace.body, Vec::new()));
    // A set turns out to be open only on the way, and then all its types change.
    let mut open_sets = BTreeSet::new();
    let mut model = loop {
        let mut translator = Translator::new(&program, &graphs, trace.as_ref(), sources, file);
        translator.open_sets.clone_from(&open_sets);
        translator.translate();
        if translator.open_sets == open_sets {
            diagnostics.append(&mut translator.diagnostics);
            break translator.model;
        }
        open_sets = translator.open_sets;
    };
    let declared = program.proctypes.iter().map(|proctype| &proctype.name);
    diagnostics.extend(model.note_unused(sources, declared, file));
    (!diagnostics.iter().any(Diagnostic::is_error)).then_some(model)
}

impl<'a> Translator<'a> {
    fn new(
        program: &'a Program,
        graphs: &'a [Graph<'a>],
        trace: Option<&'a Graph<'a>>,
        sources: &'a Sources,
        file: FileId,
    ) -> Translator<'a> {
        let instances = storage::most_instances(program);
        Translator {
            program,
            graphs,
            model: Model::new(sources.stem(file), Spelling::Cadp),
            sources,
            diagnostics: Vec::new(),
            homes: Vec::new(),
            stores: Vec::new(),
            tables: HashMap::new(),
            most: storage::most_alive(program, &instances),
            instances,
            enumerations: Vec::new(),
            open_sets: BTreeSet::new(),
            channel_type: None,
            gates: HashMap::new(),
            places: HashMap::new(),
            pending: Vec::new(),
            may_be_outranked: priorities::may_be_outranked(program, graphs),
            trace,
            scratch: hidden::scratch(program, graphs),
        }
    }

    fn translate(&mut self) {
        self.declare_mtypes();
        self.system();
        self.trace_claim();
        self.claims();
        self.export_symbols();
        self.export_records();
        self.write_legend();
    }

    /// Makes symbols of the macros, and of the queries about each global channel.
    /// A `hidden` variable that is reset does not hold what a formula would expect, so none may read it.
    fn export_symbols(&mut self) {
        let program = self.program;
        let mut named = program.macros.clone();
        for (variable, own) in program.variables.iter().enumerate() {
            if own.owner.is_none()
                && own.dimensions.is_empty()
                && matches!(&own.initial, Initial::Channel(shape) if shape.capacity > 0)
            {
                let channel = Place { variable, indices: Vec::new(), span: own.span };
                named.extend(QUERIES.map(|(query, word)| {
                    (format!("{word}({})", own.name), Some(Expr::Query(query, channel.clone())))
                }));
            }
            named.extend(self.is_scratch(variable).then(|| (own.name.clone(), None)));
        }
        for (name, value) in named {
            let is_reset = |part: &Expr| matches!(part, Expr::Read(place) if self.is_scratch(place.variable));
            let value = value.filter(|value| !value.any(is_reset));
            let meaning =
                value.map_or(Meaning::Unavailable, |it| Meaning::Value(self.value(&Path::default(), &it)));
            self.model.symbols.push(Symbol { name, meaning });
        }
    }

    /// Names the type of each `typedef`, so that a translation can make one record of the variables of its fields.
    fn export_records(&mut self) {
        let mut types = Vec::<pahub_ir::Type>::new();
        for Record { name, fields } in &self.program.records {
            let field = |(name, length, ty): &(String, Option<u32>, FieldType)| {
                let cell = match *ty {
                    FieldType::Scalar(scalar) => self.cell_type(scalar),
                    FieldType::Record(earlier) => types[earlier].clone(),
                };
                let ty = length.iter().fold(cell, |cell, &length| numbers::array(cell, length));
                pahub_ir::Field { name: name.clone(), ty }
            };
            let constructor =
                pahub_ir::Constructor { name: name.clone(), fields: fields.iter().map(field).collect() };
            let ty = pahub_ir::Type::Data(self.model.new_data_type(name, vec![constructor]));
            self.model.symbols.push(Symbol { name: name.clone(), meaning: Meaning::Type(ty.clone()) });
            types.push(ty);
        }
    }

    fn system(&mut self) {
        let program = self.program;
        let mut operands = Vec::new();
        self.allocate();
        for (proctype, definition) in program.proctypes.iter().enumerate() {
            for _ in 0..definition.active {
                let (_, process, arguments) =
                    self.create(&mut Path::initial(), proctype, Vec::new(), definition.priority);
                operands.push(Process::Call(process, Vec::new(), arguments));
            }
        }
        while let Some((proctype, node, phase)) = self.pending.pop() {
            self.define(proctype, node, phase);
        }
        let pairs =
            Vec::from_iter(self.stores.iter().filter_map(|store| store.gates).collect::<BTreeSet<_>>());
        let blocked = Relabel::Block(pairs.iter().flat_map(|&(send, receive)| [send, receive]).collect());
        self.model.init = Process::Relabel(blocked, Box::new(Process::Par(Sync::Handshake(pairs), operands)));
    }

    fn pos(&mut self, span: Span) -> Pos {
        self.model.pos(self.sources, span)
    }

    fn refuse(&mut self, message: &str, span: Span) {
        self.diagnostics.push(Diagnostic::error(message).at(span, ""));
    }

    fn gate(&mut self, name: &str, role: GateRole) -> GateId {
        *self
            .gates
            .entry(name.to_owned())
            .or_insert_with(|| self.model.add_gate(Gate { name: name.to_owned(), role }))
    }
}
