//! The rewriting of a model into what simpler languages can express.
//!
//! The result is strongly bisimilar to the source. Its processes are sequential and tail-recursive: each `Seq` is
//! an action and what follows it. It has no formal gates, no `Match` on processes, no shared variables and no
//! names: these become values of a data type. An action on a channel that the environment sees is on a plain gate
//! `output` or `input`, with the channel as its first offer, and a run-time error is the action `error`.
//! A call may have the short form of [`rounds`].
//!
//! Internal to pahub: any release may change this interface.

mod actions;
mod channels;
mod comments;
mod constants;
mod data;
mod expressions;
mod frame;
mod labels;
mod library;
mod loops;
mod moves;
mod names;
mod network;
pub mod observer;
mod operators;
mod product;
pub mod property;
pub mod rounds;
mod rows;
mod scheduler;
mod search;
mod sequence;
pub mod simplify;
mod stacks;
mod states;
mod structured;
mod summands;
mod system;
mod table;
mod term;

use pahub_ir::{Expr, FamilyId, GateId, GateRole, Model, Pos, Process, Relabel, Type};
use pahub_linear::{Form, Node, NodeId, Operator, SecondaryMap};
use rustc_hash::FxHashMap;

pub use actions::{Joined, SEVERAL, join_multi_actions};
pub use channels::keep_names_fixed;
pub use comments::{Comments, DATA_MARK, opening_comment};
pub use data::{
    Integers, bound_choices, check_terms, contains, each_expr, is_large, list_small_sets, narrow_choices,
    remove_catches, shorten_arrays, simplify_data, with_signs, without_undefined_calls,
};
pub use expressions::{Values, matches};
pub use labels::{LabelMap, Side};
pub use scheduler::Memory;
pub use search::listed_bag;
pub use structured::{Composition, Label, Modulo, Renamed, Structured, parts};

use expressions::add_constructor;
use system::Top;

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

/// The sentence with which a translation starts.
pub fn origin(model: &Model) -> String {
    match model.files.first().and_then(|file| std::path::Path::new(file).file_name()) {
        Some(file) => format!("Translated by pahub from {}.", file.to_string_lossy()),
        None => "Translated by pahub.".to_owned(),
    }
}

/// A model with its linear form, from which each way of rewriting starts. They keep less and less of its structure.
pub struct Lowering<'a> {
    source: &'a Model,
    form: Form,
    joins: SecondaryMap<NodeId, bool>,
}

impl<'a> Lowering<'a> {
    pub fn of(source: &'a Model) -> Result<Lowering<'a>, Refusal> {
        let form = Form::of(source)
            .map_err(|_| Refusal::new("so many processes with different gates", Pos::default()))?;
        Ok(Lowering { source, joins: form.joins(), form })
    }

    /// Whether the model is for [`Self::scheduled`], and not for the other ways. Only that one can express priorities,
    /// atomic runs and spawning. It also gives the plainest text for processes that share variables and shake hands.
    pub fn needs_scheduling(&self) -> bool {
        let is_scheduled = |node: &Node| match node {
            Node::Act { act, .. } => act.atomic || act.priority.is_some(),
            _ => matches!(node, Node::Prefer(..) | Node::Spawn { .. }),
        };
        let top = Top::of(&self.form);
        let has_only_handshakes =
            top.pairs.is_some() && self.form.operands.len() == top.relabellings.len() + 1;
        self.form.nodes.values().any(is_scheduled) || has_only_handshakes && !self.source.shared.is_empty()
    }

    /// A fixed network of sequential processes: `Par` and `Relabel` occur only above all actions and choices, and
    /// no operand exits. Either all its `Par`s are `Multi`, or none is and it has no `Allow` or `Merge`.
    /// Processes keep their structure and names where they can; the other parts are multiplied out.
    /// `unsplit` says why [`Self::structured`] has refused the model.
    pub fn network(&self, unsplit: Option<&str>) -> Result<Flat, Refusal> {
        let reason = if !self.source.shared.is_empty() {
            "its steps share variables"
        } else if self.source.has_narrowed_choice() {
            "the values of an input depend on whether a partner offers one"
        } else {
            let mut output = Output::new(self);
            if channels::keep_names_fixed(self.source)
                && let Some(network) = network::build(&mut output)?
            {
                output.model.init = network;
                return Ok(output.finish());
            }
            "it makes names while it runs, or the environment can learn one"
        };
        self.product(unsplit.unwrap_or(reason))
    }

    /// The product of all components: processes that are choices of `Choose`, an action and a call.
    pub fn product(&self, reason: &str) -> Result<Flat, Refusal> {
        let mut output = Output::new(self);
        output.model.init = product::whole(&mut output)?;
        output.notes.push(format!("The whole model is in linear form, because {reason}."));
        Ok(output.finish())
    }

    /// One process, which decides whose turn it is.
    pub fn scheduled(&self, memory: Memory, unsplit: Option<&str>) -> Result<Flat, Refusal> {
        let reason = unsplit.unwrap_or("it has shared variables, priorities or atomic runs");
        let whole = format!("The processes of the model are one, System, because {reason}.");
        let (model, note) = match summands::summands(Output::new(self)) {
            Ok(model) => (model, format!("{whole} It has a summand for each of their steps.")),
            Err(Refusal { construct, .. }) => (
                scheduler::scheduler(Output::new(self), memory)?,
                format!("{whole} A function computes its transitions, because {construct}."),
            ),
        };
        Ok(Flat { model, notes: vec![note] })
    }
}

/// The model under construction. It starts with the source's tables, and without its processes.
struct Output<'a> {
    source: &'a Model,
    form: &'a Form,
    joins: &'a SecondaryMap<NodeId, bool>,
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
    fn new(Lowering { source, form, joins }: &'a Lowering) -> Output<'a> {
        let source = *source;
        let mut model = Model {
            processes: Vec::new(),
            shared: Vec::new(),
            claims: Vec::new(),
            symbols: Vec::new(),
            claim_count: None,
            init: Process::Stop,
            ..source.clone()
        };
        let name_type = model.new_data_type("Name", Vec::new());
        source
            .public_names
            .iter()
            .for_each(|public| _ = add_constructor(&mut model, name_type, &public.name, Vec::new()));
        let error = model.new_gate("error");
        let is_sealed = channels::is_sealed(source);
        let constants = FxHashMap::default();
        Output {
            source,
            form,
            joins,
            model,
            name_type,
            error,
            is_closed: false,
            is_sealed,
            constants,
            notes: Vec::new(),
        }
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
        let position = add_constructor(&mut self.model, self.name_type, &definition.name, Vec::new());
        let constant = construct(position, Vec::new(), &Type::Name);
        self.constants.extend((!definition.several).then(|| (family, constant.clone())));
        constant
    }

    /// The same operator, but one that never stops the action that stands for a run-time error.
    fn passing_errors(&self, operator: &Operator) -> Operator {
        let mut operator = operator.clone();
        if let Operator::Relabel(Relabel::Allow(allowed)) = &mut operator {
            allowed.push(vec![self.error]);
        }
        operator
    }

    fn is_channel(&self, gate: GateId) -> bool {
        matches!(self.model[gate].role, GateRole::Channel { .. })
    }
}

fn construct(position: usize, fields: Vec<Expr>, ty: &Type) -> Expr {
    Expr::construct(position as u32, fields, ty.clone())
}
