//! Compiled expressions.

use std::sync::Arc;

use pahub_ir::{Cell, FunctionId, Model, Op, Pos, Type};

use crate::layout::Address;
use crate::{Clause, Heap, Matcher, Tag, Unknown, Value};

/// An expression whose variables are slots of a frame.
#[derive(Debug)]
pub enum Code {
    Const(Value),
    Local(u32),
    /// A cell of the shared variables that is known in advance.
    Cell(u32),
    Shared(Box<Address>),
    /// `And` or `Or`, with the value that ends it.
    Connective(Value, Box<[Code]>, Box<Site>),
    Unary(Op, Box<(Code, Site)>),
    Binary(Op, Box<(Code, Code, Site)>),
    /// `Check` or `Wrap`, with the bounds.
    Bounded(Op, Box<(Code, i64, i64, Site)>),
    Ternary(Box<([Code; 3], Site)>),
    Make(Tag, Box<[Code]>),
    Call(u32, Box<[Code]>),
    /// A call that takes over the caller's frame.
    TailCall(u32, Box<[Code]>),
    If(Box<([Code; 3], Site)>),
    Let(Box<[(u32, Code)]>, Box<Code>),
    /// The body of each arm, and last what happens if none matches.
    Match(Box<Matcher>, Box<[Code]>),
    /// Whether there is a solution or, with `false`, whether there is none.
    Solvable(bool, Box<Query>),
    /// The solutions of a query, or the closure that stands for them if they cannot be listed.
    Comprehension(Box<Comprehension>),
    Apply(Box<[Code]>, Box<Site>),
    /// An application without a result, with its arguments.
    Undefined(Box<[Code]>, Box<Site>),
    Fail(Box<(String, Pos)>),
    Catch(Box<Code>, Box<[(String, Code)]>),
}

impl Code {
    /// The branches of an `If`, unless one needs evaluating. Under an undefined condition it may never end.
    pub(crate) fn branches_at_hand(codes: &[Code; 3]) -> &[Code] {
        let is_at_hand = |code: &Code| matches!(code, Code::Const(_) | Code::Local(_));
        if codes[1..].iter().all(is_at_hand) { &codes[1..] } else { &[] }
    }
}

/// What the slow and the failing paths of an operation need to know.
#[derive(Debug)]
pub struct Site {
    pub(crate) op: Option<Op>,
    /// The entry of [`Program::heads`].
    pub(crate) head: u32,
    pub(crate) result: Type,
    pub(crate) pos: Pos,
}

/// What is applied in an application: a name, with the types of its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Head {
    pub name: String,
    pub operands: Vec<Type>,
    /// None for a built-in operation.
    pub function: Option<FunctionId>,
}

/// What a binder needs of the frame around it.
#[derive(Debug, Default)]
pub(crate) struct Reads {
    pub slots: Vec<u32>,
    /// All slots that it uses are below this one.
    pub frame_size: u32,
}

#[derive(Debug)]
pub struct Query {
    pub(crate) unknowns: Vec<Unknown>,
    pub(crate) clauses: Vec<Clause>,
    pub(crate) reads: Reads,
    /// That of the term which stands for it if a condition has no value.
    pub(crate) site: Site,
}

#[derive(Debug)]
pub struct Comprehension {
    pub(crate) query: Query,
    /// For a bag, the count of a solution.
    pub(crate) count: Option<Code>,
    pub(crate) closure: Code,
    pub(crate) reads: Reads,
}

/// A function or a lambda. Its frame starts with the arguments, and then what it captured.
#[derive(Debug)]
pub(crate) struct Routine {
    pub frame_size: u32,
    pub body: Code,
    pub name: String,
    pub pos: Pos,
    pub captured: Vec<Type>,
    /// Whether it gives the counts of a bag.
    pub counts: bool,
    /// The function to which it only hands what it captured, and then its arguments.
    pub completes: Option<FunctionId>,
}

pub struct Program {
    pub model: Arc<Model>,
    pub heap: Heap,
    /// The shared variables, cut into their scalar parts.
    pub cells: Vec<Cell>,
    pub(crate) routines: Vec<Routine>,
    pub(crate) heads: Vec<Head>,
    /// The routine of each of the model's equalities, with the type that it compares.
    pub(crate) equalities: Vec<(Type, u32)>,
}

impl Program {
    /// What decides whether two offers of a type meet, if being the same value does not.
    pub fn equality(&self, ty: &Type) -> Option<u32> {
        self.equalities.iter().find(|(own, _)| own == ty).map(|(_, routine)| *routine)
    }
}
