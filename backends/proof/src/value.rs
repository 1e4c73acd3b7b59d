//! The values of every type, as trees with integer terms at their leaves.
//!
//! | Type | Parts |
//! |---|---|
//! | Boolean, integer, character, name | none: it is one number |
//! | tuple, array | its elements |
//! | function on a finite domain | its results, in the order of the domain |
//! | list, string | its length, and then its elements |
//! | constructor | its position, and then the fields of each constructor of its type, as one part each |
//! | set, bag | a count for each constant that it may hold |
//!
//! A part that means nothing, such as an element past the end of a list, is zero. Zeros at the end are left out, so
//! [`Value::ZERO`] is of every type, and two values are equal just if all their leaves are.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use pahub_ir::label::Datum;
use pahub_ir::{Model, NameId, Type};
use pahub_source::deeper;

use crate::term::{Substitution, Term, Terms};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    Number(Term),
    Parts(Rc<[Value]>),
    Counts(Rc<BTreeMap<Value, Term>>),
}

/// A longer list is taken for a mistake of the caller.
const LONGEST: i128 = 1 << 20;

impl Value {
    pub const ZERO: Value = Value::Number(Term::ZERO);

    pub fn of_parts(parts: impl IntoIterator<Item = Value>) -> Value {
        let mut parts: Vec<Value> = parts.into_iter().collect();
        while parts.pop_if(|last| *last == Value::ZERO).is_some() {}
        if parts.is_empty() { Value::ZERO } else { Value::Parts(parts.into()) }
    }

    pub fn of_counts(mut counts: BTreeMap<Value, Term>) -> Value {
        counts.retain(|_, count| *count != Term::ZERO);
        if counts.is_empty() { Value::ZERO } else { Value::Counts(Rc::new(counts)) }
    }

    pub fn of_list(length: Term, elements: impl IntoIterator<Item = Value>) -> Value {
        Value::of_parts([Value::Number(length)].into_iter().chain(elements))
    }

    pub fn of_text(terms: &mut Terms, text: &str) -> Value {
        let letters: Vec<Value> =
            text.chars().map(|it| Value::Number(terms.number(u32::from(it).into()))).collect();
        Value::of_list(terms.number(letters.len() as i128), letters)
    }

    pub fn constructed(terms: &mut Terms, position: u32, fields: Vec<Value>) -> Value {
        let tag = Value::Number(terms.number(position.into()));
        let others = if fields.is_empty() { 0 } else { position as usize };
        Value::of_parts([tag].into_iter().chain(vec![Value::ZERO; others]).chain([Value::of_parts(fields)]))
    }

    pub fn number(&self) -> Term {
        let Value::Number(term) = self else { unreachable!("only a scalar is read as a number") };
        *term
    }

    pub fn parts(&self) -> &[Value] {
        if let Value::Parts(parts) = self { parts } else { &[] }
    }

    pub fn part(&self, index: usize) -> Value {
        self.parts().get(index).cloned().unwrap_or(Value::ZERO)
    }

    /// The length of a list, or the position of a constructor.
    pub fn head(&self) -> Term {
        self.part(0).number()
    }

    pub fn field(&self, constructor: u32, field: usize) -> Value {
        self.part(1 + constructor as usize).part(field)
    }

    pub fn counts(&self) -> impl Iterator<Item = (&Value, Term)> {
        let counts = if let Value::Counts(counts) = self { Some(counts.iter()) } else { None };
        counts.into_iter().flatten().map(|(element, count)| (element, *count))
    }

    pub fn count(&self, constant: &Value) -> Term {
        let Value::Counts(counts) = self else { return Term::ZERO };
        counts.get(constant).copied().unwrap_or(Term::ZERO)
    }

    /// The value whose every leaf comes from the leaves of two others at that position. Equal parts stay as they are.
    pub fn zip(&self, other: &Value, join: &mut impl FnMut(Term, Term) -> Term) -> Value {
        match (self, other) {
            _ if self == other => self.clone(),
            (Value::Number(left), Value::Number(right)) => Value::Number(join(*left, *right)),
            (Value::Counts(_), _) | (_, Value::Counts(_)) => {
                let elements: BTreeSet<&Value> =
                    self.counts().chain(other.counts()).map(|entry| entry.0).collect();
                let joined = |element: &Value| match (self.count(element), other.count(element)) {
                    (left, right) if left == right => (element.clone(), left),
                    (left, right) => (element.clone(), join(left, right)),
                };
                Value::of_counts(elements.into_iter().map(joined).collect())
            }
            _ => {
                let positions = 0..self.parts().len().max(other.parts().len());
                Value::of_parts(positions.map(|at| deeper(|| self.part(at).zip(&other.part(at), join))))
            }
        }
    }

    /// Changes each leaf that is not zero.
    pub fn map(&self, change: &mut impl FnMut(Term) -> Term) -> Value {
        self.zip(&Value::ZERO, &mut |leaf, _| change(leaf))
    }

    /// The leaves that are not zero.
    pub fn leaves(&self) -> Vec<Term> {
        match self {
            Value::Number(term) => Vec::from_iter((*term != Term::ZERO).then_some(*term)),
            Value::Parts(parts) => parts.iter().flat_map(|part| deeper(|| part.leaves())).collect(),
            Value::Counts(counts) => counts.values().copied().collect(),
        }
    }

    pub fn is_constant(&self, terms: &Terms) -> bool {
        match self {
            Value::Number(term) => terms.value(*term).is_some(),
            Value::Parts(parts) => parts.iter().all(|part| deeper(|| part.is_constant(terms))),
            Value::Counts(counts) => counts.values().all(|&count| terms.value(count).is_some()),
        }
    }

    pub fn substituted(&self, terms: &mut Terms, substitution: &mut Substitution) -> Value {
        if substitution.is_empty() {
            self.clone()
        } else {
            self.map(&mut |leaf| substitution.apply(terms, leaf))
        }
    }

    pub fn conditional(terms: &mut Terms, condition: Term, then: &Value, otherwise: &Value) -> Value {
        match condition {
            Term::TRUE => then.clone(),
            Term::FALSE => otherwise.clone(),
            _ => then.zip(otherwise, &mut |then, otherwise| terms.conditional(condition, then, otherwise)),
        }
    }

    pub fn equal(&self, terms: &mut Terms, other: &Value) -> Term {
        let mut conditions = Vec::new();
        self.zip(other, &mut |left, right| {
            conditions.push(terms.equal(left, right));
            Term::ZERO
        });
        terms.all(&conditions)
    }

    /// The value as a label shows it, given the numbers at its leaves. None if no label of a proof can show it.
    pub fn datum(
        &self,
        model: &Model,
        ty: &Type,
        number: &mut impl FnMut(Term) -> Option<i128>,
    ) -> Option<Datum> {
        let term = |name: &str, arguments| Datum::Term { name: name.to_owned(), arguments };
        Some(match ty {
            Type::Bool => Datum::Bool(number(self.number())? == 1),
            Type::Int(int) => Datum::Int { value: number(self.number())?.into(), signed: int.signed },
            Type::Char => Datum::Char(char::from_u32(number(self.number())?.try_into().ok()?)?),
            Type::Name => {
                let id = NameId(number(self.number())?.try_into().ok()?);
                Datum::name(&model.public_names.get(id.index())?.name)
            }
            Type::Tuple(types) => term("", self.data(model, 0, types.iter(), number)?),
            Type::Array(array) => {
                let types = std::iter::repeat_n(&array.element, array.length as usize);
                term(&array.name, self.data(model, 0, types, number)?)
            }
            Type::List(element) => {
                let length = number(self.head()).filter(|length| (0..LONGEST).contains(length))?;
                Datum::List(self.data(model, 1, std::iter::repeat_n(&**element, length as usize), number)?)
            }
            Type::String => {
                let length = number(self.head()).filter(|length| (0..LONGEST).contains(length))?;
                let letter = |at| char::from_u32(number(self.part(at).number())?.try_into().ok()?);
                Datum::String((1..=length as usize).map(letter).collect::<Option<_>>()?)
            }
            Type::Data(data) => {
                let position = usize::try_from(number(self.head())?).ok()?;
                let constructor = model[*data].constructors.get(position)?;
                // A zero that stands for a recursive constructor would never end.
                let is_recursive = constructor.fields.iter().any(|field| field.ty == *ty);
                (!is_recursive || *self != Value::ZERO).then_some(())?;
                let types = constructor.fields.iter().map(|field| &field.ty);
                let mut fields = self.part(1 + position).data(model, 0, types, number)?;
                match (model[*data].spelled_as_list, fields.pop()) {
                    (true, None) => Datum::List(Vec::new()),
                    (true, Some(Datum::List(rest))) => Datum::List([fields, rest].concat()),
                    (_, last) => term(&constructor.name, fields.into_iter().chain(last).collect()),
                }
            }
            _ => return None,
        })
    }

    fn data<'t>(
        &self,
        model: &Model,
        first: usize,
        types: impl Iterator<Item = &'t Type>,
        number: &mut impl FnMut(Term) -> Option<i128>,
    ) -> Option<Vec<Datum>> {
        (first..).zip(types).map(|(at, ty)| deeper(|| self.part(at).datum(model, ty, number))).collect()
    }
}
