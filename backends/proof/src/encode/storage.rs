//! The variables of the state, which are made as they turn out to be needed.
//!
//! What is stored somewhere has a *mould*: a value whose leaves are variables, or constants where all that was ever
//! stored agrees. Storing a value that does not fit makes the mould grow. So a `_pid` needs no variable, a buffer has
//! as many as its guards allow, and a place has one for each colour that can come there.

use std::collections::BTreeSet;

use pahub_ir::label::Spelling;
use pahub_ir::{ExprKind, Model, Op, Type};
use pahub_source::deeper;
use rustc_hash::FxHashMap;

use crate::data::{Evaluator, range_of};
use crate::setback::Done;
use crate::system::{HazardKind, Role};
use crate::term::{Range, Term};
use crate::value::Value;

/// A list that grows step by step gets room for so many elements, or for as many as the text promises of some list.
const USUAL_ROOM: usize = 8;
const MOST_ROOM: usize = 128;
const DEEPEST_VALUE: usize = 10;

pub struct Description {
    pub name: String,
    pub role: Role,
}

pub struct Storage {
    pub descriptions: FxHashMap<Term, Description>,
    /// Whether anything has grown since this was last cleared. All that was made before is then void.
    pub has_grown: bool,
    room: usize,
}

/// Where a value is stored.
#[derive(Clone, Copy)]
pub struct Address<'a> {
    pub name: &'a dyn Fn() -> String,
    pub ty: &'a Type,
    /// The number of constructors around it.
    pub depth: usize,
}

impl Storage {
    pub fn new(model: &Model) -> Storage {
        let mut room = USUAL_ROOM;
        model.walk(|term| {
            term.for_each_expr(&mut |expr| {
                expr.walk(&mut |part| {
                    if let (ExprKind::Op(Op::Size, _), Some(most)) = (&part.kind, range_of(&part.ty).max)
                        && most <= MOST_ROOM as i128
                    {
                        room = room.max(most as usize);
                    }
                })
            })
        });
        Storage { descriptions: FxHashMap::default(), has_grown: false, room }
    }

    pub fn new_variable(&mut self, data: &mut Evaluator, range: Range, description: Description) -> Term {
        let variable = data.terms.variable(range.hull(Range::only(0)));
        self.descriptions.insert(variable, description);
        self.has_grown = true;
        variable
    }

    /// The mould, grown so that it can hold a value. What it still has no room for becomes a hazard.
    pub fn fit(&mut self, data: &mut Evaluator, mould: &Value, value: &Value, at: Address) -> Done<Value> {
        if mould == value {
            return Ok(mould.clone());
        }
        data.tick()?;
        let name = at.name;
        let part = |this: &mut Self, data: &mut Evaluator, index, ty, name: &dyn Fn() -> String| {
            deeper(|| this.fit(data, &mould.part(index), &value.part(index), Address { name, ty, ..at }))
        };
        let mut parts = Vec::new();
        match at.ty {
            Type::Tuple(types) => {
                for (index, ty) in types.iter().enumerate() {
                    let name = || if types.len() == 1 { name() } else { format!("{}.{index}", name()) };
                    parts.push(part(self, data, index, ty, &name)?);
                }
            }
            Type::Array(array) => {
                // The slices of a place and the one buffer of a channel are not the user's.
                let is_layout = matches!(array.element, Type::Bag(_))
                    || array.length == 1 && matches!(array.element, Type::List(_));
                for index in 0..array.length as usize {
                    let name = || if is_layout { name() } else { format!("{}[{index}]", name()) };
                    parts.push(part(self, data, index, &array.element, &name)?);
                }
            }
            Type::Function(from, result) => {
                for (index, point) in data.points(at.ty)?.iter().enumerate() {
                    let spelled: Vec<String> =
                        point.iter().zip(&**from).map(|(own, ty)| spell(data, own, ty)).collect();
                    parts.push(part(self, data, index, result, &|| {
                        format!("{}({})", name(), spelled.join(", "))
                    })?);
                }
            }
            Type::List(_) | Type::String => {
                let length = self.fit_length(data, mould.head(), value, at)?;
                parts.push(Value::Number(length));
                let element = at.ty.element().unwrap_or(&Type::Char);
                for index in 1..=data.terms.range(length).max.unwrap_or(0) as usize {
                    parts.push(part(self, data, index, element, &|| format!("{}[{}]", name(), index - 1))?);
                }
            }
            Type::Data(_) => return self.fit_constructed(data, mould, value, at),
            Type::Set(element) | Type::Bag(element) => {
                return Ok(self.fit_counts(data, mould, value, element, at));
            }
            ty => {
                let role = || if *ty == Type::Bool { Role::Truth } else { Role::Number };
                let describe = |_: &Evaluator| Description { name: name(), role: role() };
                return Ok(Value::Number(self.fit_leaf(
                    data,
                    mould.number(),
                    value.number(),
                    range_of(ty),
                    describe,
                )));
            }
        }
        Ok(Value::of_parts(parts))
    }

    /// A translator promises that a number stays within its type, and a proof holds it to that.
    fn fit_leaf(
        &mut self,
        data: &mut Evaluator,
        mould: Term,
        value: Term,
        range: Range,
        describe: impl FnOnce(&Evaluator) -> Description,
    ) -> Term {
        if mould == value {
            return mould;
        }
        let variable = match data.terms.value(mould) {
            Some(constant) if data.range(value).value() == Some(constant) => return mould,
            Some(constant) => {
                let description = describe(data);
                self.new_variable(data, range.hull(Range::only(constant)), description)
            }
            None => mould,
        };
        let fits = data.terms.within(value, data.terms.range(variable));
        if data.decide(fits) != Some(true) {
            let is_outside = data.terms.not(fits);
            let what = format!(
                "a value for `{}` beyond the room that the proof has for it",
                self.descriptions[&variable].name
            );
            data.hazard(HazardKind::Overflow, is_outside, what);
        }
        variable
    }

    fn fit_length(&mut self, data: &mut Evaluator, mut mould: Term, list: &Value, at: Address) -> Done<Term> {
        let had = data.terms.range(mould).max.unwrap_or(0) as usize;
        let is_fixed = data.terms.value(mould).is_some();
        let wanted = data.capacity(list)?.min(self.room.max(if is_fixed { MOST_ROOM } else { 0 }));
        let range = Range::between(0, had.max(wanted) as i128);
        let describe =
            |_: &Evaluator| Description { name: format!("len({})", (at.name)()), role: Role::Number };
        if wanted > had {
            mould = self.new_variable(data, range, describe(data));
        }
        Ok(self.fit_leaf(data, mould, list.head(), range, describe))
    }

    fn fit_constructed(
        &mut self,
        data: &mut Evaluator,
        mould: &Value,
        value: &Value,
        at: Address,
    ) -> Done<Value> {
        let Type::Data(id) = at.ty else { unreachable!("the caller has seen its type") };
        if at.depth > DEEPEST_VALUE {
            let fits = value.equal(&mut data.terms, mould);
            let is_deeper = data.terms.not(fits);
            data.hazard(
                HazardKind::Overflow,
                is_deeper,
                format!("a value that nests more than {DEEPEST_VALUE} constructors"),
            );
            return Ok(mould.clone());
        }
        let constructors = &data.model[*id].constructors;
        let describe = |_: &Evaluator| Description {
            name: (at.name)(),
            role: Role::Tag(constructors.iter().map(|constructor| constructor.name.clone()).collect()),
        };
        let positions = Range::between(0, constructors.len() as i128 - 1);
        let mut parts =
            vec![Value::Number(self.fit_leaf(data, mould.head(), value.head(), positions, describe))];
        for (position, constructor) in (0..).zip(constructors) {
            let mut fields = Vec::new();
            for (index, field) in constructor.fields.iter().enumerate() {
                let own = if field.name.is_empty() {
                    format!("{}.{index}", constructor.name)
                } else {
                    field.name.clone()
                };
                let name = || format!("{}.{own}", (at.name)());
                let inner = Address { name: &name, ty: &field.ty, depth: at.depth + 1 };
                fields.push(deeper(|| {
                    self.fit(data, &mould.field(position, index), &value.field(position, index), inner)
                })?);
            }
            parts.push(Value::of_parts(fields));
        }
        Ok(Value::of_parts(parts))
    }

    fn fit_counts(
        &mut self,
        data: &mut Evaluator,
        mould: &Value,
        value: &Value,
        ty: &Type,
        at: Address,
    ) -> Value {
        let range = if matches!(at.ty, Type::Set(_)) { Range::BIT } else { Range::NATURAL };
        let differs = |&(element, _): &(&Value, Term)| mould.count(element) != value.count(element);
        let changed: BTreeSet<&Value> =
            mould.counts().chain(value.counts()).filter(differs).map(|it| it.0).collect();
        let mut grown = Vec::new();
        for element in changed {
            let describe = |data: &Evaluator| Description {
                name: format!("count({}, {})", (at.name)(), spell(data, element, ty)),
                role: Role::Number,
            };
            let leaf = self.fit_leaf(data, mould.count(element), value.count(element), range, describe);
            grown.extend((leaf != mould.count(element)).then(|| (element.clone(), leaf)));
        }
        if grown.is_empty() {
            return mould.clone();
        }
        Value::of_counts(
            mould.counts().map(|(element, count)| (element.clone(), count)).chain(grown).collect(),
        )
    }
}

fn spell(data: &Evaluator, constant: &Value, ty: &Type) -> String {
    let datum = constant.datum(data.model, ty, &mut |leaf| data.terms.value(leaf));
    datum.map_or_else(|| "..".to_owned(), |datum| datum.spell(Spelling::Mcrl2))
}

/// Adds each variable of a mould with the leaf of a value that it takes, unless that is the variable itself.
pub fn add_updates(data: &Evaluator, mould: &Value, value: &Value, updates: &mut Vec<(Term, Term)>) {
    let mut add = |variable: Term, leaf: Term| {
        updates.extend((variable != leaf && data.terms.is_variable(variable)).then_some((variable, leaf)));
    };
    match mould {
        _ if mould == value => {}
        Value::Number(Term::ZERO) => {}
        Value::Number(variable) => add(*variable, value.number()),
        Value::Counts(counts) => {
            counts.iter().for_each(|(element, &variable)| add(variable, value.count(element)))
        }
        Value::Parts(parts) => {
            parts
                .iter()
                .enumerate()
                .for_each(|(at, part)| deeper(|| add_updates(data, part, &value.part(at), updates)));
        }
    }
}
