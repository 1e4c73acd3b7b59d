//! The syntax tree, with derived forms expanded: a tuple is a record, and `case` applies a function.

use pahub_source::{Ident, Span};

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Bool(bool),
    Int(i64),
    Real(f64),
    Char(char),
    String(String),
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Literal(Literal),
    Name(String),
    /// `#label`
    Select(String),
    Record(Vec<(String, Expr)>),
    List(Vec<Expr>),
    Apply(Box<[Expr; 2]>),
    Function(Vec<Clause>),
    If(Box<[Expr; 3]>),
    Let(Vec<Declaration>, Box<Expr>),
    Typed(Box<Expr>, Type),
    Raise(Box<Expr>),
    Handle(Box<Expr>, Vec<Clause>),
}

#[derive(Clone, Debug)]
pub struct Clause {
    pub patterns: Vec<Pattern>,
    pub body: Expr,
}

#[derive(Clone, Debug)]
pub struct Pattern {
    pub kind: PatternKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum PatternKind {
    Any,
    Literal(Literal),
    /// A variable or a constant, as the declarations say.
    Name(String),
    Construct(String, Box<Pattern>),
    /// With whether it ends in `...`.
    Record(Vec<(String, Pattern)>, bool),
    List(Vec<Pattern>),
    As(String, Box<Pattern>),
    Typed(Box<Pattern>, Type),
}

#[derive(Clone, Debug)]
pub enum Type {
    Variable(String),
    Named(Ident, Vec<Type>),
    Record(Vec<(String, Type)>),
    Function(Box<[Type; 2]>),
}

#[derive(Clone, Debug)]
pub enum Declaration {
    Value(Pattern, Expr),
    /// They may call one another.
    Functions(Vec<(String, Expr)>),
    Datatypes(Vec<Datatype>),
    Type(Vec<String>, String, Type),
    /// A new exception, or another name for the one that follows.
    Exception(String, Option<Ident>),
    Local(Vec<Declaration>, Vec<Declaration>),
}

#[derive(Clone, Debug)]
pub struct Datatype {
    pub parameters: Vec<String>,
    pub name: String,
    pub constructors: Vec<(String, Option<Type>)>,
}

/// A transition's code segment.
#[derive(Clone, Debug)]
pub struct Code {
    pub inputs: Vec<Ident>,
    pub outputs: Vec<Ident>,
    pub action: Expr,
}

/// The components of a tuple, as the fields of a record.
pub fn numbered<T>(components: impl IntoIterator<Item = T>) -> Vec<(String, T)> {
    (1..).map(|position: u32| position.to_string()).zip(components).collect()
}

impl Expr {
    pub fn name(name: &str, span: Span) -> Expr {
        Expr { kind: Kind::Name(name.to_owned()), span }
    }

    pub fn applied_to(self, argument: Expr, span: Span) -> Expr {
        Expr { kind: Kind::Apply(Box::new([self, argument])), span }
    }

    /// `case self of pattern => body`
    pub fn matched(self, pattern: Pattern, body: Expr) -> Expr {
        let span = body.span;
        Expr { kind: Kind::Function(vec![Clause { patterns: vec![pattern], body }]), span }
            .applied_to(self, span)
    }
}

impl Pattern {
    /// The names in it that may be variables.
    pub fn names(&self) -> Vec<&str> {
        pahub_source::deeper(|| match &self.kind {
            PatternKind::Any | PatternKind::Literal(_) => Vec::new(),
            PatternKind::Name(name) => vec![name.as_str()],
            PatternKind::Construct(_, inner) | PatternKind::Typed(inner, _) => inner.names(),
            PatternKind::As(name, inner) => [vec![name.as_str()], inner.names()].concat(),
            PatternKind::Record(fields, _) => fields.iter().flat_map(|(_, field)| field.names()).collect(),
            PatternKind::List(elements) => elements.iter().flat_map(Pattern::names).collect(),
        })
    }
}
