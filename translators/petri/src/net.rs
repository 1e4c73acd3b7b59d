//! A net without pages, whose inscriptions are expressions of the IR.

use pahub_ir::{Expr, Pos, Type, VarId};
use pahub_petri::{ArcKind, Title};

pub(crate) struct Net {
    pub places: Vec<Place>,
    pub transitions: Vec<Transition>,
    pub units: Vec<pahub_petri::pnml::Unit>,
    /// Whether a call of a function can be a run-time error.
    pub has_partial_functions: bool,
}

pub(crate) struct Place {
    pub title: Title,
    pub colour: Colour,
    pub initial: Vec<Term>,
    pub capacity: Option<u64>,
}

#[derive(Clone)]
pub(crate) struct Colour {
    pub ty: Type,
    /// The number of its values, if that is known.
    pub size: Option<u64>,
    pub key: Option<Key>,
}

/// A part of a colour with few values, by which tokens can be sorted.
#[derive(Clone, Copy)]
pub(crate) struct Key {
    /// None for the whole colour.
    pub component: Option<u32>,
    pub count: u32,
    pub ordinal: Ordinal,
}

#[derive(Clone, Copy)]
pub(crate) enum Ordinal {
    /// The position of a constructor or a Boolean.
    Position,
    /// An integer, which starts at this one.
    From(i64),
    /// An integer inside a constructor, which starts at this one.
    Indexed(i64),
}

/// A summand of a multiset.
#[derive(Clone, PartialEq)]
pub(crate) enum Term {
    /// At least one token of a colour.
    Tokens(u64, Expr),
    Bag(Expr),
}

#[derive(Default)]
pub(crate) struct Transition {
    pub title: Title,
    pub is_silent: bool,
    pub readings: Vec<Reading>,
    pub variables: Vec<Variable>,
    pub guard: Vec<Expr>,
    pub arcs: Vec<Arc>,
    /// The variables that are computed once it is enabled.
    pub results: Vec<(VarId, Expr)>,
    pub checks: Vec<Check>,
    /// Among enabled transitions, those of the greatest priority go first.
    pub priority: i64,
}

/// A variable for the number of tokens on a place before the transition occurs.
pub(crate) struct Reading {
    pub variable: VarId,
    pub place: usize,
    /// None counts all colours.
    pub colour: Option<Expr>,
}

/// What must hold when a transition occurs, and the error if it does not.
pub(crate) type Check = (Expr, String, Pos);

pub(crate) struct Variable {
    pub id: VarId,
    pub values: Values,
}

/// What a variable ranges over if nothing binds it.
pub(crate) enum Values {
    OfItsType,
    Listed(Expr),
    Infinite,
}

/// An inhibitor arc without terms needs its place empty.
pub(crate) struct Arc {
    pub place: usize,
    pub kind: ArcKind,
    pub terms: Vec<Term>,
}

impl Key {
    /// More slices make more work in each state than they save.
    pub const MAX_COUNT: u64 = 64;

    pub fn new(count: u64, ordinal: Ordinal) -> Option<Key> {
        (2..=Key::MAX_COUNT).contains(&count).then_some(Key { component: None, count: count as u32, ordinal })
    }

    /// The first component that is a key: models tend to put the identity of a token first.
    pub fn of_product(components: impl IntoIterator<Item = Option<Key>>) -> Option<Key> {
        (0..).zip(components).find_map(|(position, key)| {
            key.filter(|key| key.component.is_none()).map(|key| Key { component: Some(position), ..key })
        })
    }
}

impl Term {
    pub fn expr(&self) -> &Expr {
        let (Term::Tokens(_, expr) | Term::Bag(expr)) = self;
        expr
    }
}

impl Transition {
    /// The sum of its arcs of one kind at a place.
    pub fn terms(&self, place: usize, kind: ArcKind) -> Vec<Term> {
        let arcs = self.arcs.iter().filter(|arc| (arc.place, arc.kind) == (place, kind));
        arcs.flat_map(|arc| arc.terms.iter().cloned()).collect()
    }

    /// The places that it touches, each once.
    pub fn places(&self) -> Vec<usize> {
        let mut seen = std::collections::HashSet::new();
        self.arcs.iter().map(|arc| arc.place).filter(|&place| seen.insert(place)).collect()
    }

    pub fn resets(&self, place: usize) -> bool {
        self.arcs.iter().any(|arc| (arc.place, arc.kind) == (place, ArcKind::Reset))
    }

    /// What it takes from a place and what it gives, less the terms that are on both sides.
    pub fn effect(&self, place: usize) -> [Vec<Term>; 2] {
        let mut taken = self.terms(place, ArcKind::Input);
        let mut given = self.terms(place, ArcKind::Output);
        if !self.resets(place) {
            taken.retain(|term| {
                given.iter().position(|other| other == term).map(|at| given.remove(at)).is_none()
            });
        }
        [taken, given]
    }
}
