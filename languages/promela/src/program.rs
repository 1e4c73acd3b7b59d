//! A checked model. Names are resolved, structures are cut into their fields, and `for`, `select` and
//! declarations are spelled out as the steps that Spin takes for them.

use pahub_logic::ltl::Formula;
use pahub_source::{Ident, Span};

pub use crate::tree::Block;
use crate::{Binary, Query, Unary};

/// The most processes, and the most channels, that can be alive at once.
pub const MAX_ALIVE: u32 = 255;

/// The variable in which a loop over a channel counts its messages.
pub const LOOP_COUNTER: &str = "_message";

#[derive(Debug, Default)]
pub struct Program {
    pub variables: Vec<Variable>,
    /// Each set's name, and its constants from 1 up.
    pub mtypes: Vec<(String, Vec<String>)>,
    pub records: Vec<Record>,
    pub proctypes: Vec<Proctype>,
    pub claims: Vec<Claim>,
    /// The macros without parameters, each with the expression over the global variables that it stands for.
    pub macros: Vec<(String, Option<Expr>)>,
    /// The labels that remote references name, each with its proctype.
    pub remote_labels: Vec<(usize, Ident)>,
    pub trace: Option<Trace>,
    pub reads_last: bool,
    /// Where `enabled` is first used.
    pub enabled: Option<Span>,
    /// Whether `pc_value` is used, or a remote reference to a predefined variable.
    pub reads_places: bool,
    pub has_priorities: bool,
    /// Whether anything asks if another process can move: `enabled`, or a priority.
    pub probes: bool,
}

/// A `typedef`. A variable of that type is a [`Variable`] for each of its fields.
#[derive(Clone, Debug)]
pub struct Record {
    pub name: String,
    /// Each with its name, and its length if it is an array.
    pub fields: Vec<(String, Option<u32>, FieldType)>,
}

#[derive(Clone, Copy, Debug)]
pub enum FieldType {
    Scalar(Scalar),
    /// By its position among the records, which is an earlier one.
    Record(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    /// Of so many bits.
    Unsigned(u8),
    Signed(u8),
    Mtype(usize),
    Channel,
}

impl Scalar {
    pub const BYTE: Scalar = Scalar::Unsigned(8);
    pub const INT: Scalar = Scalar::Signed(32);

    pub fn bounds(self) -> (i64, i64) {
        match self {
            Scalar::Unsigned(bits) => (0, (1 << bits) - 1),
            Scalar::Signed(bits) => (-1 << (bits - 1), (1 << (bits - 1)) - 1),
            Scalar::Mtype(_) | Scalar::Channel => (0, 255),
        }
    }
}

/// A variable of a basic type, or one such field of a structure with the arrays around it.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Such as `table.owner`.
    pub name: String,
    /// The name with a place for each index, such as `table[].owner`.
    pub written: String,
    pub scalar: Scalar,
    pub dimensions: Vec<u32>,
    /// The proctype of a local variable.
    pub owner: Option<usize>,
    pub initial: Initial,
    pub is_assigned: bool,
    /// Whether a remote reference reads it.
    pub is_remote: bool,
    pub is_hidden: bool,
    /// Whether a `never` claim declares it.
    pub is_of_claim: bool,
    pub span: Span,
}

impl Variable {
    pub fn cells(&self) -> u32 {
        self.dimensions.iter().fold(1, |cells, &length| cells.saturating_mul(length))
    }
}

#[derive(Clone, Debug)]
pub enum Initial {
    /// In every cell.
    Value(Expr),
    /// Along the last dimension.
    List(Vec<Expr>),
    /// A new channel in every cell.
    Channel(Shape),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    pub capacity: u32,
    pub fields: Vec<Scalar>,
}

#[derive(Debug)]
pub struct Proctype {
    pub name: Ident,
    pub active: u32,
    pub parameters: Vec<Place>,
    /// Of its active processes. One that `run` starts has the priority of that `run`.
    pub priority: u8,
    pub provided: Option<Expr>,
    pub is_deterministic: bool,
    pub body: Body,
    /// The proctype of each `run` in it, and whether one process may pass that `run` twice.
    pub runs: Vec<(usize, bool)>,
}

#[derive(Debug, Default)]
pub struct Body {
    pub statements: Vec<Statement>,
    /// Each call of an inline has labels of its own, so names may repeat.
    pub labels: Vec<String>,
    /// The label of each `goto`.
    pub jumps: Vec<usize>,
    pub close: Span,
}

#[derive(Debug)]
pub struct Claim {
    pub name: String,
    pub span: Span,
    pub kind: ClaimKind,
}

#[derive(Debug)]
pub enum ClaimKind {
    /// A formula over these expressions, by their positions.
    Ltl(Formula<usize>, Vec<(Expr, Span)>),
    /// With the positions of its own variables.
    Never(Body, std::ops::Range<usize>),
}

/// A `trace` or `notrace` block, whose steps are sends and receives that only match.
#[derive(Debug)]
pub struct Trace {
    pub keyword: Ident,
    pub body: Body,
}

#[derive(Debug)]
pub struct Statement {
    pub labels: Vec<usize>,
    pub kind: StatementKind,
    /// Of a step or a jump, as it is written.
    pub text: String,
    pub span: Span,
}

#[derive(Debug)]
pub enum StatementKind {
    Step(Action),
    /// By its position in [`Body::jumps`].
    Goto(usize),
    Break,
    /// A `skip` after another, which Spin leaves out.
    Redundant,
    Choice {
        repeats: bool,
        options: Vec<Vec<Statement>>,
    },
    Block(Block, Vec<Statement>),
    /// The main part and its escape.
    Unless(Box<[Vec<Statement>; 2]>),
}

#[derive(Debug)]
pub enum Action {
    Skip,
    Else,
    Condition(Expr),
    /// Without a place, the value is dropped.
    Assign(Option<Place>, Expr),
    Send {
        channel: Place,
        is_sorted: bool,
        values: Vec<Expr>,
    },
    Receive {
        receive: Receive,
        keeps: bool,
    },
    /// A send in a trace, which matches as a receive does.
    Sent(Receive),
    Assert(Expr),
    Print(String, Vec<Printed>),
    /// The pid and the priority. Without a pid, it assigns `_priority`.
    SetPriority(Option<Expr>, Expr),
    Run {
        proctype: usize,
        arguments: Vec<Expr>,
        priority: u8,
        result: Option<Place>,
    },
}

#[derive(Debug)]
pub struct Printed {
    pub value: Expr,
    /// The set in which `%e` finds its name.
    pub mtype: usize,
}

#[derive(Clone, Debug)]
pub struct Receive {
    pub channel: Place,
    pub is_random: bool,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug)]
pub enum Field {
    Ignore,
    Store(Place),
    Match(Expr),
}

/// One cell of a variable.
#[derive(Clone, Debug)]
pub struct Place {
    pub variable: usize,
    pub indices: Vec<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Expr {
    Number(i32),
    Read(Place),
    Unary(Unary, Box<Expr>),
    /// Operators of one precedence, from left to right.
    Chain(Box<Expr>, Vec<(Binary, Expr)>, Span),
    Conditional(Box<[Expr; 3]>),
    Query(Query, Place),
    Poll(Receive),
    Priority(Box<Expr>),
    Enabled(Box<Expr>, Span),
    /// `pc_value`.
    PlaceNumber(Box<Expr>),
    /// The process, if it is not the first of its proctype, and a position in [`Program::remote_labels`].
    RemoteLabel(Option<Box<Expr>>, usize),
    RemoteVariable(Option<Box<Expr>>, Place),
    /// The pid in a remote reference to a process of this proctype.
    Instance(Option<Box<Expr>>, usize),
    Pid,
    ProcessCount,
    Last,
    Timeout,
    NonProgress,
}
