//! Sets, bags and functions, which have a leaf for each constant that they may hold or be applied to.

use std::collections::BTreeMap;

use pahub_ir::{Expr, ExprKind, Op, Type};
use pahub_source::deeper;

use super::{Evaluator, MOST_CASES, range_of};
use crate::setback::Done;
use crate::term::{Range, Term};
use crate::value::Value;

/// No type with more values is listed.
const LARGEST_DOMAIN: usize = 1 << 16;
const LARGEST_TABLE: usize = 256;

impl Evaluator<'_> {
    pub(super) fn operate_on_collection(&mut self, op: Op, operands: &[Value], whole: &Expr) -> Done<Value> {
        let ExprKind::Op(_, exprs) = &whole.kind else { unreachable!("it is an operation") };
        let ty = &exprs[usize::from(matches!(op, Op::Cons | Op::Member))].ty;
        let number = match (op, operands, &whole.ty) {
            (Op::Fill, [element], Type::Array(array)) => {
                return Ok(Value::of_parts(vec![element.clone(); array.length as usize]));
            }
            _ if !matches!(ty, Type::Set(_) | Type::Bag(_)) => {
                return self.operate_on_sequence(op, operands, ty);
            }
            (Op::Size, [bag], _) => self.size(bag),
            (Op::Count, [bag, element], _) => self.count(bag, element),
            (Op::Member, [element, bag], _) => {
                let count = self.count(bag, element);
                let is_member = self.terms.truth(count);
                self.terms.indicator(is_member)
            }
            (Op::Subset, [part, bag], _) => {
                let each =
                    part.counts().map(|(element, count)| self.terms.at_most(count, bag.count(element)));
                let each: Vec<Term> = each.collect();
                let all = self.terms.all(&each);
                self.terms.indicator(all)
            }
            (Op::Scale, [bag, factor], _) => {
                let is_natural = self.terms.at_most(Term::ZERO, factor.number());
                self.require(is_natural, "a negative number of tokens");
                return Ok(bag.map(&mut |count| self.terms.multiply(count, factor.number())));
            }
            (Op::Union | Op::Intersection | Op::Difference, [left, right], _) => {
                return Ok(self.combine(op, left, right, matches!(ty, Type::Bag(_))));
            }
            _ => return self.refuse("an infinite set"),
        };
        Ok(Value::Number(number))
    }

    pub fn size(&mut self, bag: &Value) -> Term {
        self.terms.sum(&bag.counts().map(|(_, count)| (count, 1)).collect::<Vec<_>>(), 0)
    }

    fn count(&mut self, bag: &Value, element: &Value) -> Term {
        if element.is_constant(&self.terms) {
            return bag.count(element);
        }
        bag.counts().fold(Term::ZERO, |otherwise, (constant, count)| {
            let is_it = element.equal(&mut self.terms, constant);
            self.select(is_it, &Value::Number(count), &Value::Number(otherwise)).number()
        })
    }

    fn combine(&mut self, op: Op, left: &Value, right: &Value, is_bag: bool) -> Value {
        let kept = left.counts().filter(|_| op != Op::Intersection);
        let mut counts: BTreeMap<Value, Term> =
            kept.map(|(element, count)| (element.clone(), count)).collect();
        for (element, theirs) in right.counts() {
            let ours = left.count(element);
            let has_enough = self.terms.at_most(theirs, ours);
            let [then, otherwise] = match op {
                Op::Union if is_bag => [self.terms.add(ours, theirs); 2],
                Op::Union => [ours, theirs],
                Op::Intersection => [theirs, ours],
                _ => [self.terms.subtract(ours, theirs), Term::ZERO],
            };
            counts.insert(
                element.clone(),
                self.select(has_enough, &Value::Number(then), &Value::Number(otherwise)).number(),
            );
        }
        Value::of_counts(counts)
    }

    /// A tuple, array, list, set or bag of elements. Only in the last two may a count be other than one.
    pub(super) fn collect(&mut self, elements: Vec<(Value, Term)>, ty: &Type) -> Done<Value> {
        if !matches!(ty, Type::Set(_) | Type::Bag(_)) {
            let length =
                matches!(ty, Type::List(_)).then(|| Value::Number(self.terms.number(elements.len() as i128)));
            return Ok(Value::of_parts(
                length.into_iter().chain(elements.into_iter().map(|element| element.0)),
            ));
        }
        let mut counts = BTreeMap::new();
        for (element, count) in elements {
            for (condition, constant) in self.instances(&element, "an element of a set or a bag")? {
                let own = self.terms.conditional(condition, count, Term::ZERO);
                let sum = counts.entry(constant).or_insert(Term::ZERO);
                *sum = self.terms.add(*sum, own);
            }
        }
        if let Type::Set(_) = ty {
            for count in counts.values_mut() {
                let is_member = self.terms.truth(*count);
                *count = self.terms.indicator(is_member);
            }
        }
        Ok(Value::of_counts(counts))
    }

    /// The constants that a value may be, each with the condition that it is. `what` names the value in a refusal.
    pub fn instances(&mut self, value: &Value, what: &str) -> Done<Vec<(Term, Value)>> {
        let mut found = Vec::new();
        self.add_instances(value, Term::TRUE, what, &mut found)?;
        Ok(found)
    }

    fn add_instances(
        &mut self,
        value: &Value,
        so_far: Term,
        what: &str,
        found: &mut Vec<(Term, Value)>,
    ) -> Done {
        self.tick()?;
        let Some(open) = value.leaves().into_iter().find(|&leaf| self.terms.value(leaf).is_none()) else {
            found.push((so_far, value.clone()));
            return Ok(());
        };
        let range = self.range(open);
        let Some(size) = range.size().filter(|size| size + found.len() as i128 <= MOST_CASES) else {
            return self.refuse(format!("{what} that has so many possible values"));
        };
        for offset in 0..size {
            let number = self.terms.number(range.min.unwrap_or(0) + offset);
            let is_it = self.terms.equal(open, number);
            let fixed = value.map(&mut |leaf| if leaf == open { number } else { leaf });
            let so_far = if size == 1 { so_far } else { self.terms.all(&[so_far, is_it]) };
            self.under(is_it, |this| deeper(|| this.add_instances(&fixed, so_far, what, found)))?;
        }
        Ok(())
    }

    pub(super) fn convert(&mut self, value: &Value, from: &Type, to: &Type) -> Done<Value> {
        match (from, to) {
            (Type::Bool | Type::Char | Type::Int(_), Type::Int(_)) => Ok(value.clone()),
            (Type::Data(_), Type::Int(_)) => Ok(Value::Number(value.head())),
            (Type::Int(_), Type::Char) => {
                let is_letter = self.terms.within(value.number(), Range::between(0, 0xD7FF));
                self.require(is_letter, "a number that is no character");
                Ok(value.clone())
            }
            (Type::Char, Type::String) => Ok(Value::of_list(Term::ONE, [value.clone()])),
            (Type::Set(_) | Type::Bag(_), Type::Set(_) | Type::Bag(_)) => {
                self.collect(value.counts().map(|(element, count)| (element.clone(), count)).collect(), to)
            }
            (Type::Set(element) | Type::Bag(element), Type::List(_)) => self.listed(value, element),
            (Type::List(_) | Type::Array(_), Type::Set(_) | Type::Bag(_)) => {
                let (elements, length) = self.elements(value, from)?;
                let counted = (1..).zip(elements).map(|(count, element)| {
                    let is_there = self.terms.within(length, Range { min: Some(count), max: None });
                    (element, self.terms.indicator(is_there))
                });
                let counted = counted.collect();
                self.collect(counted, to)
            }
            (Type::List(_) | Type::Array(_), Type::List(_)) => {
                self.elements(value, from).map(|(elements, length)| Value::of_list(length, elements))
            }
            _ => self.refuse("this conversion"),
        }
    }

    /// The elements of a constant set or bag, in the order of their type.
    fn listed(&mut self, bag: &Value, ty: &Type) -> Done<Value> {
        let mut sorted: Vec<Value> = Vec::new();
        for (element, count) in bag.counts() {
            let Some(count @ ..=MOST_CASES) = self.terms.value(count) else {
                return self.refuse("the listing of a set or a bag that changes");
            };
            let mut unknown = 0..sorted.len();
            while !unknown.is_empty() {
                let middle = unknown.start.midpoint(unknown.end);
                let is_before = self.less(element, &sorted[middle], ty)? == Term::TRUE;
                unknown = if is_before { unknown.start..middle } else { middle + 1..unknown.end };
            }
            sorted.splice(unknown, vec![element.clone(); count as usize]);
        }
        Ok(Value::of_list(self.terms.number(sorted.len() as i128), sorted))
    }

    /// All the values of a type, unless they are too many.
    pub(super) fn domain(&mut self, ty: &Type, depth: usize) -> Option<Vec<Value>> {
        (depth <= self.model.data_types.len() + 8).then_some(())?;
        match ty {
            Type::Int(int) if int.enumerated.is_some() => None,
            Type::Bool | Type::Int(_) => {
                let range = range_of(ty);
                range.size().filter(|&size| size <= LARGEST_DOMAIN as i128)?;
                Some((range.min?..=range.max?).map(|value| Value::Number(self.terms.number(value))).collect())
            }
            Type::Tuple(types) => Some(self.rows(types, depth)?.into_iter().map(Value::of_parts).collect()),
            Type::Data(data) if self.model[*data].is_listable() => {
                let mut all = Vec::new();
                for (position, constructor) in (0..).zip(&self.model[*data].constructors) {
                    let types: Vec<Type> = constructor.fields.iter().map(|field| field.ty.clone()).collect();
                    let rows = self.rows(&types, depth)?;
                    all.extend(
                        rows.into_iter().map(|fields| Value::constructed(&mut self.terms, position, fields)),
                    );
                }
                Some(all)
            }
            _ => None,
        }
    }

    /// Each way to take a value of each type.
    fn rows(&mut self, types: &[Type], depth: usize) -> Option<Vec<Vec<Value>>> {
        let mut rows = vec![Vec::new()];
        for ty in types {
            let values =
                self.domain(ty, depth + 1).filter(|values| rows.len() * values.len() <= LARGEST_DOMAIN)?;
            let extended = |row: &Vec<Value>| {
                values.iter().map(|last| [row, std::slice::from_ref(last)].concat()).collect::<Vec<_>>()
            };
            rows = rows.iter().flat_map(extended).collect();
        }
        Some(rows)
    }

    /// The arguments for which a function has its parts, in their order.
    pub fn points(&mut self, ty: &Type) -> Done<Vec<Vec<Value>>> {
        let rows = match ty {
            Type::Function(from, _) => self.rows(from, 0),
            _ => self.rows(&Vec::from_iter(ty.element().cloned()), 0),
        };
        match rows.filter(|rows| rows.len() <= LARGEST_TABLE) {
            Some(rows) => Ok(rows),
            None => self.refuse("a function value or a comprehension over a large or infinite type"),
        }
    }

    pub(super) fn apply(&mut self, table: &Value, ty: &Type, arguments: Vec<Value>) -> Done<Value> {
        let arguments = Value::of_parts(arguments);
        let mut result = Value::ZERO;
        for (at, point) in self.points(ty)?.into_iter().enumerate() {
            let is_it = arguments.equal(&mut self.terms, &Value::of_parts(point));
            result = if at == 0 { table.part(0) } else { self.select(is_it, &table.part(at), &result) };
        }
        Ok(result)
    }

    pub(super) fn update_function(
        &mut self,
        table: &Value,
        ty: &Type,
        argument: &Value,
        new: &Value,
    ) -> Done<Value> {
        let mut parts = Vec::new();
        for (at, point) in self.points(ty)?.iter().enumerate() {
            let is_it = argument.equal(&mut self.terms, &point[0]);
            parts.push(self.select(is_it, new, &table.part(at)));
        }
        Ok(Value::of_parts(parts))
    }
}
