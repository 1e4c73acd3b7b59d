//! The values of a finite type, in their order.

use std::sync::Arc;

use pahub_ir::{DataId, IntType, Model, Type};

use crate::{Evaluator, Tag, Value};

/// No type with more values than this is enumerated.
pub(crate) const MAX_DOMAIN: u64 = 1 << 24;

pub(crate) fn enumerated_range(int: &IntType) -> (Option<i64>, Option<i64>) {
    int.enumerated.map_or((int.min, int.max), |(min, max)| (Some(min), Some(max)))
}

/// The number of values of a type, if it is finite and fits. A function's graph is not counted.
pub fn cardinality(model: &Model, ty: &Type) -> Option<u64> {
    count(model, ty, &mut Vec::new())
}

fn count(model: &Model, ty: &Type, enclosing: &mut Vec<DataId>) -> Option<u64> {
    let product = |types: &mut dyn Iterator<Item = &Type>, enclosing: &mut Vec<DataId>| {
        let sizes: Option<Vec<u64>> = types.map(|ty| count(model, ty, enclosing)).collect();
        sizes?.into_iter().try_fold(1, u64::checked_mul)
    };
    match ty {
        Type::Bool => Some(2),
        Type::Char => Some(256),
        Type::Int(int) => {
            let (min, max) = enumerated_range(int);
            Some(max?.checked_sub(min?)?.saturating_add(1).max(0) as u64)
        }
        Type::Tuple(types) => product(&mut types.iter(), enclosing),
        Type::Array(array) => count(model, &array.element, enclosing)?.checked_pow(array.length),
        Type::Set(element) => 2u64.checked_pow(count(model, element, enclosing)?.try_into().ok()?),
        Type::Data(data) if !enclosing.contains(data) && !model[*data].constructors.is_empty() => {
            enclosing.push(*data);
            let total = model[*data].constructors.iter().try_fold(0u64, |total, constructor| {
                total.checked_add(product(&mut constructor.fields.iter().map(|field| &field.ty), enclosing)?)
            });
            enclosing.pop();
            total
        }
        _ => None,
    }
}

impl Evaluator<'_> {
    /// None if the type is infinite, or too large.
    pub fn domain(&mut self, ty: &Type) -> Option<Arc<[Value]>> {
        if let Some(known) = self.domains.get(ty) {
            return Some(known.clone());
        }
        let model = &self.program.model;
        let size = cardinality(model, ty).filter(|&size| size <= MAX_DOMAIN)?;
        let values: Vec<Value> = match ty {
            Type::Int(int) => {
                let min = enumerated_range(int).0?;
                (0..size as i64)
                    .map(|offset| self.program.heap.make_integer(&(min + offset).into()))
                    .collect()
            }
            Type::Tuple(types) => self.products(Tag::Sequence, types.iter())?,
            Type::Array(array) => self.products(Tag::Sequence, (0..array.length).map(|_| &array.element))?,
            Type::Set(element) => {
                let elements = self.domain(element)?;
                let subset = |bits: u64| {
                    (0..).zip(&*elements).map(move |(bit, &element)| (element, (bits >> bit & 1) as i64))
                };
                let mut sets: Vec<Value> =
                    (0..size).map(|bits| self.make_sorted(Tag::Set, subset(bits))).collect();
                sets.sort_by(|&left, &right| self.program.heap.compare(left, right));
                sets
            }
            Type::Data(data) => {
                let mut values = Vec::new();
                for (index, constructor) in (0..).zip(&model[*data].constructors) {
                    let types = constructor.fields.iter().map(|field| &field.ty);
                    match constructor.fields.is_empty() {
                        true => values.push(Value::count(index)),
                        false => values.extend(self.products(Tag::Constructor(index), types)?),
                    }
                }
                values
            }
            _ => (0..size as u32).map(Value::count).collect(),
        };
        Some(self.domains.entry(ty.clone()).or_insert(values.into()).clone())
    }

    /// One node for each choice of a value of each type.
    pub(crate) fn products<'t>(
        &mut self,
        tag: Tag,
        types: impl Iterator<Item = &'t Type>,
    ) -> Option<Vec<Value>> {
        let domains: Vec<Arc<[Value]>> = types.map(|ty| self.domain(ty)).collect::<Option<_>>()?;
        let count = domains.iter().try_fold(1usize, |count, domain| count.checked_mul(domain.len()));
        let mut parts = vec![Value::FALSE; domains.len()];
        let nodes = (0..count.filter(|&count| count as u64 <= MAX_DOMAIN)?).map(|mut rank| {
            for (part, domain) in parts.iter_mut().zip(&domains).rev() {
                (*part, rank) = (domain[rank % domain.len()], rank / domain.len());
            }
            self.program.heap.make(tag, &parts)
        });
        Some(nodes.collect())
    }
}
