//! The typed tree: names are resolved to indices into the tables of a [`Program`], and derived forms are expanded.

use std::rc::Rc;

use pahub_source::{Ident, Span, deeper};

pub use crate::ast::Mode;

pub type TypeId = usize;
pub type VariableId = usize;
pub type EventId = usize;
pub type RoutineId = usize;
pub type LoopId = usize;

pub const BOOL: TypeId = 0;
pub const NAT: TypeId = 1;
pub const INT: TypeId = 2;
pub const REAL: TypeId = 3;
pub const CHAR: TypeId = 4;
pub const STRING: TypeId = 5;
/// The channel names of the pi-calculus.
pub const NAME: TypeId = 6;
/// Stands for a type whose error is already reported. No checked program has it.
pub const INVALID: TypeId = 7;

pub const UNEXPECTED: EventId = 0;

#[derive(Debug, Default)]
pub struct Program {
    pub types: Vec<Type>,
    pub variables: Vec<Variable>,
    pub events: Vec<Event>,
    pub functions: Vec<Routine>,
    pub processes: Vec<Routine>,
    pub nat: Numbers,
    pub int: Numbers,
}

/// What the pragmas say of Nat or Int. Bounds are inclusive.
#[derive(Clone, Copy, Debug, Default)]
pub struct Numbers {
    pub bounds: (i128, i128),
    pub enumerated: (i128, i128),
    /// Whether overflow is an error; if not, it wraps around.
    pub checked: bool,
}

/// The instantiation that a model starts with.
#[derive(Debug)]
pub struct Root {
    pub gates: Vec<EventId>,
    pub call: Statement,
}

#[derive(Clone, Debug)]
pub struct Type {
    pub name: Ident,
    pub form: Form,
    /// The pragma `!list`.
    pub spelled_as_list: bool,
}

#[derive(Clone, Debug)]
pub enum Form {
    Predefined,
    External,
    Constructors(Vec<Constructor>),
    Collection { set: bool, sorted: bool, element: TypeId },
    Array { low: i128, high: i128, element: TypeId },
    Range { low: i128, high: i128, base: TypeId },
    Predicate { base: TypeId, condition: Option<(VariableId, Expr)> },
}

impl Form {
    /// The type of which this one is a part.
    pub fn base(&self) -> Option<TypeId> {
        match self {
            Form::Range { base, .. } | Form::Predicate { base, .. } => Some(*base),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Constructor {
    pub name: Ident,
    pub fields: Vec<Variable>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Ident,
    pub ty: TypeId,
}

/// A gate or an exception.
#[derive(Clone, Debug)]
pub struct Event {
    pub name: Ident,
    /// `None` for `any`.
    pub channel: Option<Rc<Channel>>,
}

#[derive(Debug)]
pub struct Channel {
    pub name: Ident,
    pub profiles: Vec<Vec<Variable>>,
}

#[derive(Clone, Debug, Default)]
pub struct Routine {
    pub name: Ident,
    pub events: Vec<EventId>,
    pub parameters: Vec<(Mode, VariableId)>,
    pub result: Option<TypeId>,
    /// `None` if it is written in C.
    pub body: Option<Statement>,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: TypeId,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Variable(VariableId),
    Bool(bool),
    /// A number, or the code of a character.
    Integer(i128),
    Real(f64),
    String(Rc<str>),
    Apply(Operation, Rc<[Expr]>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    Call(RoutineId, Vec<EventId>),
    Construct(usize),
    Field(String),
    /// The record, then the field's new value.
    Update(String),
    Builtin(Builtin),
    /// The one operand is a predefined operation, which raises this exception where it would fail.
    Raising(EventId),
}

impl Operation {
    /// The exceptions that it may raise.
    pub fn events(&self) -> &[EventId] {
        match self {
            Operation::Call(_, events) => events,
            Operation::Raising(event) => std::slice::from_ref(event),
            _ => &[],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    Not,
    And,
    Or,
    Implies,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Remainder,
    Power,
    Negate,
    SquareRoot,
    /// To the type of the expression, which is an error if the value does not fit.
    Convert,
    Ord,
    Val,
    /// A collection or an array of the operands.
    List,
    Cons,
    Concatenate,
    Length,
    Head,
    Tail,
    /// The element, then the collection.
    Member,
    /// The collection, then a position from 1.
    Element,
    Fill,
    Index,
    /// The array, the index and the new value.
    Store,
}

impl Expr {
    pub fn each_variable(&self, visit: &mut dyn FnMut(VariableId, Span)) {
        match &self.kind {
            ExprKind::Variable(variable) => visit(*variable, self.span),
            ExprKind::Apply(_, operands) => {
                deeper(|| operands.iter().for_each(|each| each.each_variable(visit)))
            }
            _ => {}
        }
    }
}

#[derive(Clone, Debug)]
pub struct Pattern {
    pub kind: PatternKind,
    pub ty: TypeId,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum PatternKind {
    Any,
    Bind(VariableId, Box<Pattern>),
    Constant(Expr),
    Construct(usize, Vec<Pattern>),
    /// The first elements of a collection, and the rest if there may be more.
    List(Vec<Pattern>, Option<Box<Pattern>>),
}

impl Pattern {
    pub fn each_variable(&self, visit: &mut dyn FnMut(VariableId, Span)) {
        deeper(|| match &self.kind {
            PatternKind::Any | PatternKind::Constant(_) => {}
            PatternKind::Bind(variable, inner) => {
                visit(*variable, self.span);
                inner.each_variable(visit);
            }
            PatternKind::Construct(_, fields) => fields.iter().for_each(|field| field.each_variable(visit)),
            PatternKind::List(first, rest) => {
                first.iter().chain(rest.as_deref()).for_each(|part| part.each_variable(visit));
            }
        });
    }
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    /// The empty one is `null`.
    Sequence(Vec<Statement>),
    Assign(VariableId, Expr),
    AssignAny(VariableId, Option<Expr>),
    CallFunction(Invocation),
    CallProcess(Invocation),
    /// Without a gate it is `i`.
    Action {
        gate: Option<EventId>,
        offers: Vec<Offer>,
        condition: Option<Expr>,
    },
    Return(Option<Expr>),
    If(Vec<(Expr, Statement)>, Box<Statement>),
    Case(Vec<Expr>, Vec<Clause>),
    Loop(LoopId, Box<Statement>),
    Break(LoopId),
    /// The empty one is `stop`.
    Alt(Vec<Statement>),
    /// Each branch with all the gates on which it synchronises.
    Par(Vec<(Vec<EventId>, Statement)>),
    Hide(Vec<EventId>, Box<Statement>),
    Disrupt(Box<Statement>, Box<Statement>),
    /// With the message to show if nothing traps it.
    Raise(EventId, String),
    Trap(Vec<(EventId, Statement)>, Box<Statement>),
}

#[derive(Clone, Debug)]
pub struct Invocation {
    pub routine: RoutineId,
    pub events: Vec<EventId>,
    pub inputs: Vec<Expr>,
    /// The variables that receive the output parameters, in order.
    pub outputs: Vec<VariableId>,
    pub result: Option<VariableId>,
}

#[derive(Clone, Debug)]
pub enum Offer {
    Send(Expr),
    Receive(Pattern),
}

#[derive(Clone, Debug)]
pub struct Clause {
    pub rows: Vec<(Vec<Pattern>, Option<Expr>)>,
    pub body: Statement,
}

impl Statement {
    pub fn children(&self) -> Vec<&Statement> {
        match &self.kind {
            StatementKind::Sequence(parts) | StatementKind::Alt(parts) => parts.iter().collect(),
            StatementKind::If(branches, last) => {
                branches.iter().map(|(_, body)| body).chain([&**last]).collect()
            }
            StatementKind::Case(_, clauses) => clauses.iter().map(|clause| &clause.body).collect(),
            StatementKind::Loop(_, body) | StatementKind::Hide(_, body) => vec![body],
            StatementKind::Par(branches) => branches.iter().map(|(_, body)| body).collect(),
            StatementKind::Disrupt(normal, by) => vec![normal, by],
            StatementKind::Trap(handlers, body) => {
                handlers.iter().map(|(_, body)| body).chain([&**body]).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Visits this statement and all those within it.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Statement)) {
        visit(self);
        deeper(|| self.children().into_iter().for_each(|child| child.walk(visit)));
    }

    /// The values that this statement sends, if it is an action.
    pub fn sent(&self) -> impl Iterator<Item = &Expr> {
        let offers = if let StatementKind::Action { offers, .. } = &self.kind { &offers[..] } else { &[] };
        offers.iter().filter_map(|offer| if let Offer::Send(value) = offer { Some(value) } else { None })
    }

    /// Visits the expressions of this statement, but not those of the statements within it.
    pub fn each_expression(&self, visit: &mut dyn FnMut(&Expr)) {
        match &self.kind {
            StatementKind::Assign(_, value) => visit(value),
            StatementKind::AssignAny(_, value) | StatementKind::Return(value) => value.iter().for_each(visit),
            StatementKind::CallFunction(call) | StatementKind::CallProcess(call) => {
                call.inputs.iter().for_each(visit)
            }
            StatementKind::Action { condition, .. } => self.sent().chain(condition).for_each(visit),
            StatementKind::If(branches, _) => branches.iter().for_each(|(condition, _)| visit(condition)),
            StatementKind::Case(values, clauses) => {
                let guards = clauses.iter().flat_map(|clause| &clause.rows).flat_map(|(_, guard)| guard);
                values.iter().chain(guards).for_each(visit);
            }
            _ => {}
        }
    }

    /// Visits the variables that this statement assigns, but not those of the statements within it.
    pub fn each_write(&self, visit: &mut dyn FnMut(VariableId, Span)) {
        match &self.kind {
            StatementKind::Assign(variable, _) | StatementKind::AssignAny(variable, _) => {
                visit(*variable, self.span)
            }
            StatementKind::CallFunction(call) | StatementKind::CallProcess(call) => {
                call.outputs.iter().chain(&call.result).for_each(|&variable| visit(variable, self.span));
            }
            StatementKind::Action { offers, .. } => {
                for offer in offers {
                    if let Offer::Receive(pattern) = offer {
                        pattern.each_variable(visit);
                    }
                }
            }
            StatementKind::Case(_, clauses) => {
                let rows = clauses.iter().flat_map(|clause| &clause.rows);
                rows.flat_map(|(patterns, _)| patterns).for_each(|pattern| pattern.each_variable(visit));
            }
            _ => {}
        }
    }
}
