//! The unknown parts of terms, and the cases into which each falls.

use pahub_ir::{DataId, Type};
use pahub_source::deeper;

use super::Narrower;
use super::range::Range;
use super::term::{Elements, Need, Term};
use crate::{Tag, Value};

/// The most arguments of a function that is sought, each of which gets a variable for its result.
const MAX_TABLE: usize = 1 << 10;

pub(super) struct Variable<'p> {
    ty: &'p Type,
    need: Need,
    state: State,
}

#[derive(Clone)]
enum State {
    Open(Range),
    Known(Value),
    /// With the variables of its parts.
    Node(Tag, Vec<u32>),
    Cons(u32, u32),
}

/// One of the forms that a variable may have.
pub(super) enum Case<'p> {
    Within(Range),
    Known(Value),
    Node(Tag, Vec<&'p Type>),
    Cons(&'p Type),
    /// The arguments of a function, each as a tuple, and the type of its results.
    Table(Vec<Value>, &'p Type),
}

/// What takes a refinement back.
pub(super) struct Undo {
    need: Need,
    state: State,
    variables: usize,
}

impl<'p> Narrower<'_, 'p> {
    pub(super) fn variable(&mut self, ty: &'p Type, level: i32, depth: u32) -> u32 {
        let variable = self.variables.len() as u32;
        let need = Need { level, depth, variable };
        self.variables.push(Variable { ty, need, state: State::Open(Range::of_type(ty)) });
        variable
    }

    /// All that is known of a variable.
    pub(super) fn term(&mut self, variable: u32) -> Term {
        let Variable { need, ref state, .. } = self.variables[variable as usize];
        match state.clone() {
            State::Open(range) => Term::number(need, range),
            State::Known(value) => Term::Known(value),
            State::Node(tag, parts) => {
                let parts = parts.into_iter().map(|part| deeper(|| self.term(part))).collect();
                Term::node(self.evaluator, tag, parts)
            }
            State::Cons(..) => {
                let mut first = Vec::new();
                let mut rest = variable;
                while let State::Cons(head, tail) = self.variables[rest as usize].state {
                    first.push(deeper(|| self.term(head)));
                    rest = tail;
                }
                let rest = self.term(rest).elements(&self.evaluator.program.heap).rest;
                Term::list(self.evaluator, Elements { first, rest })
            }
        }
    }

    /// The cases that cover a variable's values, the simplest first. None if they cannot be listed.
    pub(super) fn cases(&mut self, variable: u32) -> Option<Vec<Case<'p>>> {
        let Variable { ty, state: State::Open(range), .. } = self.variables[variable as usize] else {
            return None;
        };
        let model = &*self.evaluator.program.model;
        Some(match ty {
            Type::Int(_) => range.halves()?.into_iter().map(Case::Within).collect(),
            Type::Data(data) if !model[*data].is_listable() => return None,
            Type::Data(data) => {
                let mut constructors: Vec<_> = (0..).zip(&model[*data].constructors).collect();
                constructors
                    .sort_by_key(|(_, made)| made.fields.iter().filter(|field| field.ty == *ty).count());
                let case = |(index, made): (u32, &'p pahub_ir::Constructor)| match made.fields.is_empty() {
                    true => Case::Known(Value::count(index)),
                    false => {
                        Case::Node(Tag::Constructor(index), made.fields.iter().map(|it| &it.ty).collect())
                    }
                };
                constructors.into_iter().map(case).collect()
            }
            Type::Tuple(parts) => vec![Case::Node(Tag::Sequence, parts.iter().collect())],
            Type::List(element) => vec![Case::Node(Tag::Sequence, Vec::new()), Case::Cons(element)],
            Type::Function(from, to) => vec![Case::Table(self.points(from)?, to)],
            _ => self.evaluator.domain(ty)?.iter().copied().map(Case::Known).collect(),
        })
    }

    fn points(&mut self, types: &std::sync::Arc<[Type]>) -> Option<Vec<Value>> {
        let tuples = self.evaluator.domain(&Type::Tuple(types.clone()))?;
        (tuples.len() <= MAX_TABLE).then(|| tuples.to_vec())
    }

    pub(super) fn refine(&mut self, variable: u32, case: Case<'p>) -> Undo {
        let Variable { ty, need, ref state } = self.variables[variable as usize];
        let undo = Undo { need, state: state.clone(), variables: self.variables.len() };
        let part = |this: &mut Self, ty| this.variable(ty, need.level, need.depth + 1);
        let state = match case {
            Case::Within(range) => State::Open(range),
            Case::Known(value) => State::Known(value),
            Case::Node(tag, types) => State::Node(tag, types.into_iter().map(|ty| part(self, ty)).collect()),
            Case::Cons(element) => State::Cons(part(self, element), part(self, ty)),
            Case::Table(points, result) => {
                let pairs = points.into_iter().flat_map(|point| {
                    let key = part(self, ty);
                    self.variables[key as usize].state = State::Known(point);
                    [key, part(self, result)]
                });
                State::Node(Tag::Table, pairs.collect())
            }
        };
        self.variables[variable as usize] =
            Variable { ty, need: Need { depth: need.depth + 1, ..need }, state };
        undo
    }

    pub(super) fn take_back(&mut self, variable: u32, undo: Undo) {
        self.variables.truncate(undo.variables);
        let own = &mut self.variables[variable as usize];
        (own.need, own.state) = (undo.need, undo.state);
    }

    /// One of the values that a variable may still have.
    pub(super) fn example(&mut self, variable: u32) -> Option<Value> {
        let Variable { ty, ref state, .. } = self.variables[variable as usize];
        let (tag, parts) = match state.clone() {
            State::Open(range) if matches!(ty, Type::Int(_)) => return Value::small(range.simplest()),
            State::Open(_) => return self.simplest(ty, &mut Vec::new()),
            State::Known(value) => return Some(value),
            State::Node(tag, parts) => (
                tag,
                parts.into_iter().map(|part| deeper(|| self.example(part))).collect::<Option<Vec<_>>>()?,
            ),
            State::Cons(head, tail) => {
                let (head, tail) = deeper(|| self.example(head).zip(self.example(tail)))?;
                (Tag::Sequence, [&[head], self.evaluator.program.heap.parts(tail)].concat())
            }
        };
        Some(self.evaluator.make(tag, &parts))
    }

    fn simplest(&mut self, ty: &'p Type, entered: &mut Vec<DataId>) -> Option<Value> {
        let model = &*self.evaluator.program.model;
        let (tag, parts) = match ty {
            Type::Bool | Type::Rational => return Some(Value::count(0)),
            Type::Int(_) => return Value::small(Range::of_type(ty).simplest()),
            Type::List(_) => (Tag::Sequence, Vec::new()),
            Type::Set(_) => (Tag::Set, Vec::new()),
            Type::Bag(_) => (Tag::Bag, Vec::new()),
            Type::Function(from, to) => {
                let result = self.simplest(to, entered)?;
                (Tag::Table, self.points(from)?.into_iter().flat_map(|point| [point, result]).collect())
            }
            Type::Data(data) if !entered.contains(data) && model[*data].is_listable() => {
                entered.push(*data);
                let made = (0..).zip(&model[*data].constructors).find_map(|(index, made)| {
                    let fields = made.fields.iter().map(|field| deeper(|| self.simplest(&field.ty, entered)));
                    Some((index, fields.collect::<Option<Vec<_>>>()?))
                });
                entered.pop();
                match made? {
                    (index, fields) if fields.is_empty() => return Some(Value::count(index)),
                    (index, fields) => (Tag::Constructor(index), fields),
                }
            }
            _ => return None,
        };
        Some(self.evaluator.make(tag, &parts))
    }
}
