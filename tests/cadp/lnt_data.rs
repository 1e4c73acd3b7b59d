//! LNT's expressions and patterns, by their rules.

use pahub_lnt::ast::{Call, Constructor, Definition, Expr, ExprKind as E, Module, Routine, TypeForm};
use pahub_source::Ident;

use super::lnt_rules::{Ending, Move};
use super::lotos_rules::product;
use super::{NUMBERS, Store, Value};
use crate::common::{Census, note};

/// A value, or the exception that was raised.
pub type Evaluated<T = Value> = Result<T, String>;

pub struct Rules<'t> {
    pub module: &'t Module,
    pub census: &'t Census,
}

/// The generator begins the name of each variable with that of its type, so no scope is needed to find it.
pub fn type_of(variable: &str) -> &str {
    variable.split('_').next().unwrap()
}

impl<'t> Rules<'t> {
    pub fn routine(&self, name: &Ident) -> Option<&'t Routine> {
        self.module.definitions.iter().find_map(|definition| match definition {
            Definition::Function(routine) | Definition::Process(routine) => {
                (routine.name.text == name.text).then_some(routine)
            }
            _ => None,
        })
    }

    fn forms(&self) -> impl Iterator<Item = (&'t str, &'t TypeForm)> {
        self.module.definitions.iter().filter_map(|definition| match definition {
            Definition::Type(ty) => Some((&*ty.name.text, &ty.form)),
            _ => None,
        })
    }

    fn constructor(&self, name: &str) -> Option<&'t Constructor> {
        let mut all = self
            .forms()
            .flat_map(|(_, form)| if let TypeForm::Constructors(all) = form { &all[..] } else { &[] });
        all.find(|constructor| constructor.name.text == name)
    }

    pub fn domain(&self, ty: &str) -> Vec<Value> {
        let number = |bound| self.value(bound, &Store::default()).unwrap().number();
        let terms = |Constructor { name, fields, .. }: &Constructor| -> Vec<Value> {
            let rows = product(fields.iter().map(|field| self.domain(&field.of.text)));
            rows.into_iter().map(|row| Value::Term(name.text.clone(), row)).collect()
        };
        match self.forms().find(|(name, _)| *name == ty).map(|(_, form)| form) {
            None if ty == "BOOL" => vec![Value::of(false), Value::of(true)],
            None => NUMBERS.map(Value::Number).collect(),
            Some(TypeForm::Constructors(constructors)) => constructors.iter().flat_map(terms).collect(),
            Some(TypeForm::Range { low, high, .. }) => {
                (number(low)..=number(high)).map(Value::Number).collect()
            }
            Some(TypeForm::Predicate { variable, base, condition: Some(condition) }) => {
                let holds = |value: &Value| {
                    self.holds(condition, &Store::default().with(&variable.text, value.clone()))
                };
                self.domain(&base.text).into_iter().filter(|value| holds(value).unwrap()).collect()
            }
            Some(_) => panic!("no value of {ty} is received"),
        }
    }

    pub fn holds(&self, condition: &Expr, store: &Store) -> Evaluated<bool> {
        Ok(self.value(condition, store)?.is_true())
    }

    fn note(&self, expr: &Expr) {
        note!(self.census, &expr.kind;
            E::Name(_), E::Integer(_), E::Real(_), E::Char(_), E::String(_), E::Call(_), E::Infix(..), E::Field(..),
            E::Update(..), E::Raising(..), E::Index(..), E::Of(..), E::List(_), E::Any(_), E::As(..), E::Ellipsis);
    }

    /// The place of a field in a value, if its constructor has that field.
    fn field(&self, value: &Value, field: &Ident) -> Option<usize> {
        let Value::Term(name, _) = value else { return None };
        self.constructor(name)?.fields.iter().position(|own| own.name.text == field.text)
    }

    pub fn value(&self, expr: &Expr, store: &Store) -> Evaluated {
        self.note(expr);
        Ok(match &expr.kind {
            E::Name(name) => {
                store.values.get(&name.text).cloned().unwrap_or(Value::Term(name.text.clone(), Vec::new()))
            }
            E::Integer(digits) => Value::Number(digits.parse().unwrap()),
            E::Call(call) => self.call(call, store)?,
            E::Infix(left, operator, right) => {
                match (&*operator.text.to_uppercase(), self.value(left, store)?) {
                    ("AND THEN", left) if !left.is_true() => left,
                    ("OR ELSE", left) if left.is_true() => left,
                    (operator, left) => Value::apply(operator, &[left, self.value(right, store)?]).unwrap(),
                }
            }
            E::Field(whole, field) => {
                let mut whole = self.value(whole, store)?;
                let place = self.field(&whole, field).unwrap();
                parts(&mut whole)[place].clone()
            }
            E::Update(whole, changes) => {
                let mut whole = self.value(whole, store)?;
                for (field, value) in changes {
                    let place = self.field(&whole, field).unwrap();
                    parts(&mut whole)[place] = self.value(value, store)?;
                }
                whole
            }
            E::Raising(access, exception) => {
                let E::Field(whole, field) = &access.kind else { panic!("only fields raise here") };
                self.field(&self.value(whole, store)?, field).ok_or(store.gate(&exception.text))?;
                self.value(access, store)?
            }
            E::Index(array, index) => {
                parts(&mut self.value(array, store)?)[self.value(index, store)?.number() as usize].clone()
            }
            E::Of(inner, _) => self.value(inner, store)?,
            E::List(elements) => {
                Value::List(elements.iter().map(|it| self.value(it, store)).collect::<Evaluated<_>>()?)
            }
            other => panic!("the generator makes no value like {other:?}"),
        })
    }

    fn call(&self, call: &Call, store: &Store) -> Evaluated {
        if let Some(function) = self.routine(&call.name) {
            return match &self.moves(&self.entry(function, call, store)?, store)[..] {
                [Move::Ends(Ending::Returns(Some(value)), _)] => Ok(value.clone()),
                [Move::Ends(Ending::Raises(exception), _)] => Err(exception.clone()),
                _ => panic!("a function has one outcome"),
            };
        }
        let operands =
            call.arguments.iter().map(|it| self.value(&it.value, store)).collect::<Evaluated<Vec<_>>>()?;
        Ok(match (&*call.name.text, &operands[..]) {
            ("NAT", [number]) => number.clone(),
            ("ROW", [each]) => Value::Term("ROW".to_owned(), vec![each.clone(); 2]),
            ("CONS", [first, Value::List(rest)]) => Value::List([std::slice::from_ref(first), rest].concat()),
            ("LENGTH", [Value::List(list)]) => Value::Number(list.len() as u32),
            ("HEAD", [Value::List(list)]) => list.first().cloned().ok_or(store.gate(event(call, 0)))?,
            (name, _) => Value::apply(name, &operands)
                .unwrap_or_else(|| Value::Term(name.to_owned(), operands.clone())),
        })
    }

    /// The store in which a pattern's variables have their parts of a value, if it matches.
    pub fn matching(&self, pattern: &Expr, value: &Value, store: &Store) -> Option<Store> {
        self.note(pattern);
        let all = |patterns: Vec<&Expr>, values: &[Value]| {
            (patterns.len() == values.len()).then_some(())?;
            patterns
                .iter()
                .zip(values)
                .try_fold(store.clone(), |store, (it, value)| self.matching(it, value, &store))
        };
        match (&pattern.kind, value) {
            (E::Any(_), _) => Some(store.clone()),
            (E::Name(variable), _) if variable.text.contains('_') => {
                Some(store.with(&variable.text, value.clone()))
            }
            (E::As(variable, inner), _) => {
                Some(self.matching(inner, value, store)?.with(&variable.text, value.clone()))
            }
            (E::List(patterns), Value::List(elements)) => all(patterns.iter().collect(), elements),
            (E::Call(call), Value::List(elements)) => {
                let (first, rest) = elements.split_first()?;
                all(
                    call.arguments.iter().map(|it| &it.value).collect(),
                    &[first.clone(), Value::List(rest.to_vec())],
                )
            }
            (E::Call(call), Value::Term(name, fields)) => (call.name.text == *name)
                .then(|| all(call.arguments.iter().map(|it| &it.value).collect(), fields))?,
            _ => (self.value(pattern, store).unwrap() == *value).then(|| store.clone()),
        }
    }
}

pub fn parts(value: &mut Value) -> &mut [Value] {
    if let Value::Term(_, parts) = value { parts } else { panic!("{value} has no parts") }
}

pub fn name_of(expr: &Expr) -> &str {
    if let E::Name(name) = &expr.kind { &name.text } else { panic!("{expr:?} is no name") }
}

pub fn event(call: &Call, place: usize) -> &str {
    name_of(&call.events[place].value)
}
