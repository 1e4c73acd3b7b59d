//! The syntax tree. Spellings that dialects gave to one construct share one node.

use pahub_source::{Ident, Span};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    /// The lines of a comment to print above it. The parser leaves it empty.
    pub header: Vec<String>,
    /// Likewise, for a second comment.
    pub comment: Vec<String>,
    pub name: Ident,
    pub imports: Vec<Ident>,
    /// Functions to generate for every type of the module.
    pub with: Vec<Ident>,
    pub pragmas: Vec<Pragma>,
    pub definitions: Vec<Definition>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pragma {
    pub name: Ident,
    /// As written, quotes included.
    pub arguments: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Definition {
    Type(TypeDefinition),
    Channel(Channel),
    Function(Routine),
    Process(Routine),
}

#[derive(Clone, Debug, PartialEq)]
pub struct TypeDefinition {
    /// The lines of a comment to print above it. The parser leaves it empty.
    pub comment: Vec<String>,
    pub name: Ident,
    pub pragmas: Vec<Pragma>,
    pub form: TypeForm,
    pub with: Vec<Ident>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TypeForm {
    Constructors(Vec<Constructor>),
    Collection { set: bool, sorted: bool, element: Ident },
    Array { low: Expr, high: Expr, element: Ident },
    Range { low: Expr, high: Expr, base: Ident },
    Predicate { variable: Ident, base: Ident, condition: Option<Expr> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Constructor {
    pub name: Ident,
    pub fields: Vec<Declaration>,
    pub pragmas: Vec<Pragma>,
}

/// A variable or field with its type, or an event with its channel.
#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub name: Ident,
    pub of: Ident,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Channel {
    pub name: Ident,
    /// For each profile, the optional name and the type of each offer.
    pub profiles: Vec<Vec<(Option<Ident>, Ident)>>,
}

/// A function or a process.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Routine {
    /// The lines of a comment to print above it. The parser leaves it empty.
    pub comment: Vec<String>,
    pub name: Ident,
    pub events: Vec<Declaration>,
    pub parameters: Vec<(Mode, Declaration)>,
    pub result: Option<Ident>,
    pub pragmas: Vec<Pragma>,
    pub requires: Vec<Assertion>,
    pub ensures: Vec<Assertion>,
    pub body: Statement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    In,
    InVar,
    Out,
    OutVar,
    InOut,
}

impl Mode {
    pub fn is_input(self) -> bool {
        matches!(self, Mode::In | Mode::InVar | Mode::InOut)
    }

    pub fn is_output(self) -> bool {
        matches!(self, Mode::Out | Mode::OutVar | Mode::InOut)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assertion {
    pub condition: Expr,
    pub raises: Option<Call>,
}

/// An expression or a pattern.
#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Name(Ident),
    /// As written, with its sign if it has one.
    Integer(String),
    Real(String),
    Char(char),
    String(String),
    Call(Call),
    Infix(Box<Expr>, Ident, Box<Expr>),
    Field(Box<Expr>, Ident),
    Update(Box<Expr>, Vec<(Ident, Expr)>),
    /// A field or an update with the exception that it raises: `V.[E] F`.
    Raising(Box<Expr>, Ident),
    Index(Box<Expr>, Box<Expr>),
    Of(Box<Expr>, Ident),
    List(Vec<Expr>),
    Any(Option<Ident>),
    As(Ident, Box<Expr>),
    /// `...` in a list of arguments: all those not named.
    Ellipsis,
}

impl From<ExprKind> for Expr {
    fn from(kind: ExprKind) -> Expr {
        Expr { kind, span: Span::default() }
    }
}

impl From<Ident> for Expr {
    fn from(name: Ident) -> Expr {
        Expr { span: name.span, kind: ExprKind::Name(name) }
    }
}

/// A name applied to events and arguments: a function, a constructor, a process or a gate.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Call {
    pub name: Ident,
    pub events: Vec<Argument>,
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    pub label: Option<Ident>,
    /// Written `label => value`, which is an implication if the callee has no such parameter.
    pub may_imply: bool,
    pub passing: Passing,
    pub value: Expr,
}

impl Argument {
    pub fn positional(passing: Passing, value: Expr) -> Argument {
        Argument { label: None, may_imply: false, passing, value }
    }

    /// An argument without a label, whose value is passed in.
    pub fn value(value: Expr) -> Argument {
        Argument::positional(Passing::Value, value)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// `V` or `!V`
    Value,
    /// `?P`
    Receive,
    /// `!?X`
    Both,
}

/// A statement of a function or a behaviour of a process.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statement {
    /// The lines of a comment to print above it. The parser leaves it empty.
    pub comment: Vec<String>,
    pub kind: StatementKind,
    pub span: Span,
}

impl From<StatementKind> for Statement {
    fn from(kind: StatementKind) -> Statement {
        Statement { kind, ..Statement::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum StatementKind {
    #[default]
    Null,
    Stop,
    /// Two or more statements, none of which is a sequence.
    Sequence(Vec<Statement>),
    Assign(Expr, Expr),
    AssignAny {
        variable: Ident,
        of: Ident,
        condition: Option<Expr>,
    },
    /// An action with its `where`, or a call of a process or of a procedure.
    Call(Call, Option<Expr>),
    Return(Option<Expr>),
    Var(Vec<Declaration>, Box<Statement>),
    If {
        only: bool,
        branches: Vec<(Expr, Statement)>,
        otherwise: Option<Box<Statement>>,
    },
    Case {
        values: Vec<Expr>,
        variables: Vec<Declaration>,
        clauses: Vec<Clause>,
    },
    Loop {
        header: Box<LoopHeader>,
        label: Option<Ident>,
        body: Box<Statement>,
    },
    Break(Option<Ident>),
    Alt(Vec<Statement>),
    Par {
        gates: Vec<Ident>,
        branches: Vec<(Vec<Ident>, Statement)>,
    },
    Hide(Vec<Declaration>, Box<Statement>),
    Disrupt(Box<Statement>, Box<Statement>),
    Raise(Call),
    Trap(Vec<Handler>, Box<Statement>),
    Assert(Assertion),
    Use(Vec<Ident>),
    Access(Vec<Ident>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum LoopHeader {
    Forever,
    While(Expr),
    For { start: Box<Statement>, until: bool, condition: Expr, step: Box<Statement> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Clause {
    /// Alternatives, each with a pattern for each value and an optional `where`.
    pub rows: Vec<(Vec<Expr>, Option<Expr>)>,
    pub body: Statement,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Handler {
    pub event: Declaration,
    pub body: Statement,
}
