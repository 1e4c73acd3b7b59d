//! The rewriting of a model into what simpler languages can express.
//!
//! The result is strongly bisimilar to the source. Its processes are sequential and tail-recursive: each `Seq` is
//! an action and what follows it. It has no formal gates, no `Match` on processes, no shared variables and no
//! names: these become values of a data type. An action on a channel that the environment sees is on a plain gate
//! `output` or `input`, with the channel as its first offer, and a run-time error is the action `error`.
//! A call may have the short form of [`rounds`].
//!
//! [`flatten`] and [`linearise`] take a model for which [`is_system`] is false.
//!
//! Internal to pahub: any release may change this interface.

mod actions;
mod channels;
mod constants;
mod data;
mod expressions;
mod frame;
mod labels;
mod library;
mod linear;
mod loops;
mod machine;
mod merging;
mod moves;
mod names;
mod network;
pub mod property;
pub mod rounds;
mod rows;
mod search;
mod sequence;
mod stacks;
mod states;
mod summands;
mod system;
mod table;
mod term;
mod wanted;

use pahub_ir::{Expr, ExprKind, FamilyId, GateId, GateRole, Model, Pos, Process, Type};
use rustc_hash::FxHashMap;

pub use actions::{Joined, join_multi_actions};
pub use data::{
    Integers, bound_choices, check_terms, remove_catches, simplify_data, without_undefined_calls,
};
pub use expressions::{Values, matches};
pub use labels::{LabelMap, Side};
pub use machine::Memory;
pub use search::listed_bag;
pub use system::is_system;

/// A construct that cannot be rewritten.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// Its name, to complete "cannot express ..".
    pub construct: String,
    pub pos: Pos,
}

impl Refusal {
    pub fn new(construct: impl Into<String>, pos: Pos) -> Refusal {
        Refusal { construct: construct.into(), pos }
    }
}

/// A rewritten model.
pub struct Flat {
    pub model: Model,
    /// A sentence for each part that has lost its structure, with the reason.
    pub notes: Vec<String>,
}

/// The lines of a comment with these notes. No name in a note can end a line early.
pub fn comment_lines(notes: &[String]) -> Vec<String> {
    const MOST_COLUMNS: usize = 96;
    let mut lines: Vec<String> = Vec::new();
    for note in notes {
        let first = lines.len();
        for word in note.split(|c: char| !c.is_ascii_graphic()).filter(|word| !word.is_empty()) {
            match lines[first..].last_mut() {
                Some(line) if line.len() + word.len() < MOST_COLUMNS => *line = format!("{line} {word}"),
                _ => lines.push(word.to_owned()),
            }
        }
    }
    lines
}

/// One process, for a model for which [`is_system`] is true.
pub fn flatten_system(source: &Model, memory: Memory) -> Result<Flat, Refusal> {
    let whole = "The model has shared variables, priorities or atomic runs, so its processes are one, System";
    let (model, note) = match summands::summands(source) {
        Ok(model) => (model, format!("{whole}, with a summand for each of their steps.")),
        Err(Refusal { construct, .. }) => (
            machine::machine(source, memory)?,
            format!("{whole}. A function computes its transitions, because {construct}."),
        ),
    };
    Ok(Flat { model, notes: vec![note] })
}

/// A fixed network of sequential processes: `Par` and `Relabel` occur only above all actions and choices, and
/// no operand exits. Either all its `Par`s are `Multi`, or none is and it has no `Allow` or `Merge`.
/// Processes keep their structure and names where they can; the other parts take their linear form.
pub fn flatten(source: &Model) -> Result<Flat, Refusal> {
    let reason = if !source.shared.is_empty() {
        "its steps share variables"
    } else if has_narrowed_choice(source) {
        "the values of an input depend on whether a partner offers one"
    } else {
        let mut output = Output::new(source);
        if channels::keep_names_fixed(source)
            && let Some(network) = network::build(&mut output)?
        {
            output.model.init = network;
            return Ok(output.finish());
        }
        "it makes names while it runs, or the environment can learn one"
    };
    linearise(source, reason)
}

/// The whole model in linear form: processes that are choices of `Choose`, an action and a call.
pub fn linearise(source: &Model, reason: &str) -> Result<Flat, Refusal> {
    let mut output = Output::new(source);
    output.model.init = linear::whole(&mut output)?;
    output.notes.push(format!("The whole model is in linear form, because {reason}."));
    Ok(output.finish())
}

/// The model under construction. It starts with the source's tables, and without its processes.
struct Output<'a> {
    source: &'a Model,
    model: Model,
    /// The type that names become. It starts with the public ones.
    name_type: pahub_ir::DataId,
    error: GateId,
    /// Whether the actions on channels have been restricted to what the environment knows.
    is_closed: bool,
    /// Whether no label ever has a private name or one from outside, so that their families do not matter.
    is_sealed: bool,
    /// The constant for each family that has only one name at a time.
    constants: FxHashMap<FamilyId, Expr>,
    notes: Vec<String>,
}

impl<'a> Output<'a> {
    fn new(source: &'a Model) -> Output<'a> {
        let mut model = Model {
            processes: Vec::new(),
            shared: Vec::new(),
            claims: Vec::new(),
            claim_count: None,
            init: Process::Stop,
            ..source.clone()
        };
        let constant =
            |name: &pahub_ir::PublicName| pahub_ir::Constructor { name: name.name.clone(), fields: vec![] };
        let constructors = source.public_names.iter().map(constant).collect();
        let name_type = model.add_data_type(pahub_ir::DataType {
            name: "Name".into(),
            constructors,
            spelled_as_list: false,
        });
        let error = model.new_gate("error");
        let is_sealed = channels::is_sealed(source);
        let constants = FxHashMap::default();
        Output { source, model, name_type, error, is_closed: false, is_sealed, constants, notes: Vec::new() }
    }

    fn finish(mut self) -> Flat {
        Flat { notes: std::mem::take(&mut self.notes), model: channels::close(self) }
    }

    /// A constant that stands for a name of this family.
    fn constant(&mut self, family: FamilyId) -> Expr {
        if let Some(constant) = self.constants.get(&family) {
            return constant.clone();
        }
        let definition = &self.source[family];
        let names = &mut self.model[self.name_type].constructors;
        names.push(pahub_ir::Constructor { name: definition.name.clone(), fields: Vec::new() });
        let constant = construct(names.len() - 1, Vec::new(), &Type::Name);
        self.constants.extend((!definition.several).then(|| (family, constant.clone())));
        constant
    }

    fn is_channel(&self, gate: GateId) -> bool {
        matches!(self.model[gate].role, GateRole::Channel { .. })
    }
}

/// Visits every term of a model.
fn walk<'a>(model: &'a Model, mut visit: impl FnMut(&'a Process)) {
    model
        .processes
        .iter()
        .map(|process| &process.body)
        .chain([&model.init])
        .for_each(|body| body.walk(&mut visit));
}

/// Whether the values of some `Choose` depend on whether a partner offers one, which only the linear form shows.
fn has_narrowed_choice(model: &Model) -> bool {
    let mut found = false;
    walk(model, |term| {
        if let Process::Choose(variables, ..) = term {
            found |=
                variables.iter().any(|&variable| is_narrowed(model, &model[variable].ty, &mut Vec::new()));
        }
    });
    found
}

fn is_narrowed(model: &Model, ty: &Type, seen: &mut Vec<pahub_ir::DataId>) -> bool {
    match ty {
        Type::Int(range) => range.enumerated.is_some(),
        Type::Data(id) if !seen.contains(id) => {
            seen.push(*id);
            model[*id]
                .constructors
                .iter()
                .flat_map(|it| &it.fields)
                .any(|field| is_narrowed(model, &field.ty, seen))
        }
        Type::Tuple(parts) => parts.iter().any(|part| is_narrowed(model, part, seen)),
        _ => ty.element().is_some_and(|element| is_narrowed(model, element, seen)),
    }
}

fn construct(position: usize, fields: Vec<Expr>, ty: &Type) -> Expr {
    Expr::new(ExprKind::Construct(position as u32, fields), ty.clone())
}
