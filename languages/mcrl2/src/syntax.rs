//! A specification as it is written.

use pahub_source::{Ident, Span};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Specification {
    /// The lines of a comment to print above it. The parser leaves it empty.
    pub header: Vec<String>,
    pub declarations: Declarations,
    pub globals: Vec<Variable>,
    pub processes: Vec<ProcessDeclaration>,
    pub initial: Process,
}

/// The sections that a formula may have too.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Declarations {
    pub sorts: Vec<SortDeclaration>,
    pub constructors: Vec<Variable>,
    pub maps: Vec<Variable>,
    pub equations: Vec<EquationSection>,
    pub actions: Vec<ActionDeclaration>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SortDeclaration {
    /// The lines of a comment to print above it. The parser leaves it empty.
    pub comment: Vec<String>,
    pub name: Ident,
    pub definition: Option<Sort>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Container {
    List,
    Set,
    Bag,
    FSet,
    FBag,
}

impl Container {
    pub const ALL: [Container; 5] =
        [Container::List, Container::Set, Container::Bag, Container::FSet, Container::FBag];

    pub fn keyword(self) -> &'static str {
        match self {
            Container::List => "List",
            Container::Set => "Set",
            Container::Bag => "Bag",
            Container::FSet => "FSet",
            Container::FBag => "FBag",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    /// A declared sort, or `Bool`, `Pos`, `Nat`, `Int` or `Real`.
    Named(Ident),
    Container(Container, Box<Sort>),
    Function(Vec<Sort>, Box<Sort>),
    Struct(Vec<Constructor>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constructor {
    pub name: Ident,
    /// Each with the name of its projection, if it has one.
    pub fields: Vec<(Option<Ident>, Sort)>,
    pub recogniser: Option<Ident>,
}

/// A name with its sort: a variable, a parameter, a constructor or a map.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub name: Ident,
    pub sort: Sort,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EquationSection {
    /// The lines of a comment to print above it. The parser leaves it empty.
    pub comment: Vec<String>,
    pub variables: Vec<Variable>,
    pub equations: Vec<Equation>,
}

impl EquationSection {
    pub fn new(variables: Vec<Variable>, equations: Vec<Equation>) -> EquationSection {
        EquationSection { comment: Vec::new(), variables, equations }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Equation {
    pub condition: Option<Data>,
    pub left: Data,
    pub right: Data,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ActionDeclaration {
    pub name: Ident,
    pub sorts: Vec<Sort>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProcessDeclaration {
    /// The lines of a comment to print above it. The parser leaves it empty.
    pub comment: Vec<String>,
    pub name: Ident,
    pub parameters: Vec<Variable>,
    pub body: Process,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Data {
    pub kind: DataKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DataKind {
    Name(String),
    Bool(bool),
    /// Decimal digits.
    Number(String),
    List(Vec<Data>),
    Set(Vec<Data>),
    Bag(Vec<(Data, Data)>),
    Comprehension(Box<Variable>, Box<Data>),
    Where(Box<Data>, Vec<(Ident, Data)>),
    Binder(Binder, Vec<Variable>, Box<Data>),
    Prefix(Prefix, Box<Data>),
    Infix(Infix, Box<Data>, Box<Data>),
    /// Two or more operands of `&&`.
    And(Vec<Data>),
    /// Two or more operands of `||`.
    Or(Vec<Data>),
    /// A function, an argument and the new result for it.
    Update(Box<[Data; 3]>),
    Apply(Box<Data>, Vec<Data>),
}

impl From<DataKind> for Data {
    fn from(kind: DataKind) -> Data {
        Data { kind, span: Span::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binder {
    Forall,
    Exists,
    Lambda,
}

impl Binder {
    pub fn keyword(self) -> &'static str {
        match self {
            Binder::Forall => "forall",
            Binder::Exists => "exists",
            Binder::Lambda => "lambda",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    Not,
    Minus,
    Size,
}

impl Prefix {
    pub fn symbol(self) -> &'static str {
        match self {
            Prefix::Not => "!",
            Prefix::Minus => "-",
            Prefix::Size => "#",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Infix {
    Implies,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    GreaterOrEqual,
    Greater,
    In,
    Cons,
    Snoc,
    Concat,
    Plus,
    Minus,
    Divide,
    Div,
    Mod,
    Times,
    At,
}

/// How tightly the data operators bind, where [`Infix::TABLE`] does not say.
pub(crate) mod level {
    pub const WHERE: u8 = 0;
    pub const BINDER: u8 = 1;
    pub const OR: u8 = 3;
    pub const AND: u8 = 4;
    pub const PREFIX: u8 = 13;
    pub const POSTFIX: u8 = 14;
}

impl Infix {
    /// Each operator with its symbol and how tightly it binds.
    pub(crate) const TABLE: [(Infix, &'static str, u8); 18] = [
        (Infix::Implies, "=>", 2),
        (Infix::Equal, "==", 5),
        (Infix::NotEqual, "!=", 5),
        (Infix::Less, "<", 6),
        (Infix::LessOrEqual, "<=", 6),
        (Infix::GreaterOrEqual, ">=", 6),
        (Infix::Greater, ">", 6),
        (Infix::In, "in", 6),
        (Infix::Cons, "|>", 7),
        (Infix::Snoc, "<|", 8),
        (Infix::Concat, "++", 9),
        (Infix::Plus, "+", 10),
        (Infix::Minus, "-", 10),
        (Infix::Divide, "/", 11),
        (Infix::Div, "div", 11),
        (Infix::Mod, "mod", 11),
        (Infix::Times, "*", 12),
        (Infix::At, ".", 12),
    ];

    pub fn symbol(self) -> &'static str {
        Infix::TABLE[self as usize].1
    }

    /// The levels of the operator, of its left operand and of its right operand.
    pub(crate) fn levels(self) -> (u8, u8, u8) {
        let level = Infix::TABLE[self as usize].2;
        match self {
            Infix::Implies | Infix::Cons => (level, level + 1, level),
            _ => (level, level, level + 1),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Process {
    pub kind: ProcessKind,
    pub span: Span,
    /// The lines of a comment to print above it. The parser leaves it empty.
    pub comment: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProcessKind {
    Delta,
    Tau,
    /// An action or a process: only the declarations tell.
    Instance(Ident, Vec<Data>),
    /// `P(x = e)` or `P()`.
    Assignment(Ident, Vec<(Ident, Data)>),
    /// Two or more operands.
    Chain(Operator, Vec<Process>),
    Sum(Vec<Variable>, Box<Process>),
    Distribution(Vec<Variable>, Data, Box<Process>),
    Condition(Data, Box<Process>, Option<Box<Process>>),
    At(Box<Process>, Data),
    Relabel(Relabelling, Box<Process>),
}

impl From<ProcessKind> for Process {
    fn from(kind: ProcessKind) -> Process {
        Process { kind, span: Span::default(), comment: Vec::new() }
    }
}

/// The infix operators on processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Choice,
    Parallel,
    LeftMerge,
    Before,
    Sequence,
    Synchronise,
}

/// How tightly the process operators bind, where [`Operator::TABLE`] does not say.
pub(crate) mod process_level {
    pub const SUM: u8 = 2;
    pub const CONDITION: u8 = 5;
    pub const AT: u8 = 8;
    pub const ATOM: u8 = 10;
}

impl Operator {
    pub(crate) const TABLE: [(Operator, &'static str, u8); 6] = [
        (Operator::Choice, "+", 1),
        (Operator::Parallel, "||", 3),
        (Operator::LeftMerge, "||_", 4),
        (Operator::Before, "<<", 6),
        (Operator::Sequence, ".", 7),
        (Operator::Synchronise, "|", 9),
    ];
}

/// The operators that work on the names in a multi-action.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Relabelling {
    Block(Vec<Ident>),
    Hide(Vec<Ident>),
    Allow(Vec<Vec<Ident>>),
    Rename(Vec<(Ident, Ident)>),
    Communicate(Vec<(Vec<Ident>, Ident)>),
}
