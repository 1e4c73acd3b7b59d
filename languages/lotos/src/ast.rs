//! The syntax tree. Behaviours are generic in names and terms, so that the typed tree has the same shape.

use pahub_source::{Ident, Span};

#[derive(Clone, Debug, PartialEq)]
pub struct Process {
    pub name: Ident,
    pub gates: Vec<Ident>,
    pub parameters: Vec<Declaration<Ident>>,
    /// `None` for `noexit`.
    pub exits: Option<Vec<Ident>>,
    pub body: Behaviour<Ident, Term>,
    pub types: Vec<TypeDefinition>,
    pub processes: Vec<Process>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Declaration<Name> {
    pub variable: Name,
    pub sort: Name,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TypeDefinition {
    pub name: Ident,
    pub imports: Vec<Ident>,
    pub morphism: Option<Morphism>,
    pub sorts: Vec<(Ident, Attributes)>,
    pub operations: Vec<Operation>,
    pub equations: Vec<Equation>,
}

/// `renamedby` or, with actual types, `actualizedby`. Each pair is (new, old).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Morphism {
    pub actuals: Vec<Ident>,
    pub sorts: Vec<(Ident, Ident)>,
    pub operations: Vec<(Ident, Ident)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attributes {
    pub formal: bool,
    pub constructor: bool,
    pub external: bool,
    /// In the built-in libraries, the machine operation that computes it.
    pub primitive: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Operation {
    pub name: Ident,
    pub attributes: Attributes,
    pub arguments: Vec<Ident>,
    pub result: Ident,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Equation {
    pub variables: Vec<Declaration<Ident>>,
    pub sort: Ident,
    pub premises: Vec<Condition<Term>>,
    pub left: Term,
    pub right: Term,
}

/// A Boolean term, or an equality of two terms.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition<Term>(pub Term, pub Option<Term>);

#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub name: Ident,
    pub arguments: Vec<Term>,
    pub of: Option<Ident>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Behaviour<Name, Term> {
    Stop,
    Exit(Vec<ExitValue<Name, Term>>, Span),
    Prefixed(Vec<Prefix<Name, Term>>, Box<Self>),
    Choice(Vec<Self>),
    Parallel(Synchronised<Name>, Vec<Self>),
    Disable(Box<Self>, Box<Self>),
    Enable {
        first: Box<Self>,
        atomic: bool,
        accepted: Vec<Declaration<Name>>,
        then: Box<Self>,
        span: Span,
    },
    Hide(Vec<Name>, Box<Self>),
    Let(Vec<(Declaration<Name>, Term)>, Box<Self>),
    Choose(Vec<Declaration<Name>>, Box<Self>, Span),
    /// `par` or, without an operator, `choice` of a gate among some.
    OverGates(Name, Vec<Name>, Option<Synchronised<Name>>, Box<Self>),
    Call(Name, Vec<Name>, Vec<Term>, Span),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Synchronised<Name> {
    All,
    On(Vec<Name>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExitValue<Name, Term> {
    Value(Term),
    Any(Name),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Prefix<Name, Term> {
    Guard(Condition<Term>),
    /// Without a gate it is `i`.
    Action {
        gate: Option<Name>,
        offers: Vec<Offer<Name, Term>>,
        predicate: Option<Condition<Term>>,
        span: Span,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Offer<Name, Term> {
    Send(Term),
    Receive(Declaration<Name>),
}

impl<Name, Term> Behaviour<Name, Term> {
    pub fn children(&self) -> Vec<&Self> {
        match self {
            Self::Stop | Self::Exit(..) | Self::Call(..) => Vec::new(),
            Self::Choice(parts) | Self::Parallel(_, parts) => parts.iter().collect(),
            Self::Disable(first, then) | Self::Enable { first, then, .. } => vec![first, then],
            Self::Prefixed(_, body) | Self::Hide(_, body) | Self::Let(_, body) => vec![body],
            Self::Choose(_, body, _) | Self::OverGates(.., body) => vec![body],
        }
    }

    /// Whether its functionality is other than `noexit`, given that of each process.
    pub fn may_exit(&self, process_exits: &dyn Fn(&Name) -> bool) -> bool {
        pahub_source::deeper(|| match self {
            Self::Exit(..) => true,
            Self::Call(process, ..) => process_exits(process),
            Self::Parallel(_, parts) => parts.iter().all(|part| part.may_exit(process_exits)),
            Self::Enable { then, .. } => then.may_exit(process_exits),
            _ => self.children().into_iter().any(|part| part.may_exit(process_exits)),
        })
    }
}
