//! CPN ML with its names resolved and its types inferred.
//!
//! `let` is gone: a function is a definition wherever it was declared, and any other value is a matched argument.

use std::collections::BTreeSet;
use std::rc::Rc;

use pahub_source::{Span, deeper};

use super::Literal;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Variable(usize),
    Named(Head, Rc<[Type]>),
    /// In the order of the labels, which are numbers in a tuple.
    Record(Rc<[(String, Type)]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Head {
    Bool,
    Int,
    Real,
    Char,
    String,
    List,
    /// With the types of the argument and of the result.
    Function,
    Data(usize),
}

#[derive(Clone, Debug)]
pub struct Term {
    pub kind: Kind,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Literal(Literal),
    /// A variable of a pattern or of the net.
    Local(usize),
    Defined(usize),
    /// By its position in its datatype.
    Constructor(usize),
    /// One of the operations that the library names.
    Primitive(Rc<str>),
    Select(String),
    Record(Vec<(String, Term)>),
    List(Vec<Term>),
    Apply(Box<[Term; 2]>),
    Function(Vec<Clause>),
    If(Box<[Term; 3]>),
    Raise(String),
    /// Each handler has the exception that it is for, or none if it is for all that are left.
    Handle(Box<Term>, Vec<(Option<String>, Term)>),
}

#[derive(Clone, Debug)]
pub struct Clause {
    pub patterns: Vec<Pattern>,
    pub body: Term,
}

#[derive(Clone, Debug)]
pub enum Pattern {
    Any,
    Bind(usize, Box<Pattern>),
    Literal(Literal),
    Construct(usize, Option<Box<Pattern>>),
    /// The fields that are left out match anything.
    Record(Vec<(String, Pattern)>),
    Nil,
    Cons(Box<[Pattern; 2]>),
}

#[derive(Debug)]
pub struct Definition {
    pub name: String,
    pub body: Term,
    /// It can see only the locals before this one.
    pub first_local: usize,
}

#[derive(Debug)]
pub struct Datatype {
    pub name: String,
    pub parameters: Vec<usize>,
    pub constructors: Vec<(String, Option<Type>)>,
}

#[derive(Debug, Default)]
pub struct Program {
    pub definitions: Vec<Definition>,
    pub datatypes: Vec<Datatype>,
    /// The names of the locals.
    pub locals: Vec<String>,
    /// The record types that have names, each with its labels as they were declared.
    pub records: Vec<(Type, String, Vec<String>)>,
    /// The names of the exceptions, with apostrophes after those that were declared before.
    pub exceptions: BTreeSet<String>,
    /// The exceptions that some handler is for.
    pub handled: BTreeSet<Option<String>>,
    /// What inference found each type variable to be.
    pub solutions: Vec<Option<Type>>,
}

impl Type {
    pub fn simple(head: Head) -> Type {
        Type::Named(head, Rc::new([]))
    }

    pub fn list(self) -> Type {
        Type::Named(Head::List, Rc::new([self]))
    }

    pub fn to(self, result: Type) -> Type {
        Type::Named(Head::Function, Rc::new([self, result]))
    }

    pub fn record(mut fields: Vec<(String, Type)>) -> Type {
        fields.sort_by_cached_key(|(label, _)| (label.parse::<u32>().ok(), label.clone()));
        Type::Record(fields.into())
    }

    pub fn is_tuple(&self) -> bool {
        let is_numbered =
            |fields: &[(String, Type)]| (1..).zip(fields).all(|(at, field)| field.0.parse() == Ok(at));
        matches!(self, Type::Record(fields) if fields.len() > 1 && is_numbered(fields))
    }

    pub fn parts(&self) -> Vec<&Type> {
        match self {
            Type::Variable(_) => Vec::new(),
            Type::Named(_, arguments) => arguments.iter().collect(),
            Type::Record(fields) => fields.iter().map(|(_, ty)| ty).collect(),
        }
    }
}

impl Pattern {
    /// Whether its form alone shows that every value matches.
    pub fn is_irrefutable(&self) -> bool {
        deeper(|| match self {
            Pattern::Any => true,
            Pattern::Bind(_, inner) => inner.is_irrefutable(),
            Pattern::Record(fields) => fields.iter().all(|(_, field)| field.is_irrefutable()),
            _ => false,
        })
    }
}

impl Program {
    /// Whether any handler could catch an exception.
    pub fn may_handle(&self, exception: &str) -> bool {
        self.handled.iter().any(|handled| handled.as_deref().is_none_or(|name| name == exception))
    }

    /// The type as far as inference has settled its outermost part.
    pub fn outermost<'t>(&'t self, mut ty: &'t Type) -> &'t Type {
        while let Type::Variable(variable) = ty
            && let Some(solution) = &self.solutions[*variable]
        {
            ty = solution;
        }
        ty
    }

    /// The type with all that inference has settled, and the variables that remain replaced.
    pub fn substituted(&self, ty: &Type, replace: &impl Fn(usize) -> Type) -> Type {
        let inner = |part: &Type| deeper(|| self.substituted(part, replace));
        match self.outermost(ty) {
            Type::Variable(variable) => replace(*variable),
            simple @ Type::Named(_, arguments) if arguments.is_empty() => simple.clone(),
            Type::Named(head, arguments) => Type::Named(*head, arguments.iter().map(inner).collect()),
            Type::Record(fields) => {
                Type::Record(fields.iter().map(|(label, ty)| (label.clone(), inner(ty))).collect())
            }
        }
    }

    /// The locals that a term reads, itself or through definitions.
    pub fn mentioned(&self, term: &Term) -> BTreeSet<usize> {
        let mut locals = BTreeSet::new();
        let mut seen = BTreeSet::new();
        let mut pending = vec![term];
        while let Some(term) = pending.pop() {
            match &term.kind {
                Kind::Local(local) => _ = locals.insert(*local),
                Kind::Defined(number)
                    if self.definitions[*number].first_local > 0 && seen.insert(*number) =>
                {
                    pending.push(&self.definitions[*number].body);
                }
                Kind::Record(fields) => pending.extend(fields.iter().map(|(_, field)| field)),
                Kind::List(elements) => pending.extend(elements),
                Kind::Apply(pair) => pending.extend(&**pair),
                Kind::If(parts) => pending.extend(&**parts),
                Kind::Function(clauses) => pending.extend(clauses.iter().map(|clause| &clause.body)),
                Kind::Handle(body, handlers) => {
                    pending.extend(handlers.iter().map(|it| &it.1).chain([&**body]))
                }
                _ => {}
            }
        }
        locals
    }
}
