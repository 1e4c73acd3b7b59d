//! Lists, strings and arrays. The length of a list has a bound, and the list has a part for each element up to that.

use pahub_ir::{Op, Type};

use super::Evaluator;
use crate::setback::Done;
use crate::term::{Range, Term};
use crate::value::Value;

const OUTSIDE: &str = "an index outside its array or list";
const LONGEST: i128 = 1 << 16;

impl Evaluator<'_> {
    /// The most elements that a list can have here.
    pub fn capacity(&mut self, list: &Value) -> Done<usize> {
        match self.range(list.head()).max {
            Some(max @ ..=LONGEST) => Ok(max.max(0) as usize),
            _ => self.refuse("a list whose length has no bound"),
        }
    }

    /// All the elements that it may have, and its length.
    pub(super) fn elements(&mut self, sequence: &Value, ty: &Type) -> Done<(Vec<Value>, Term)> {
        Ok(match ty {
            Type::Array(array) => {
                let elements = (0..array.length as usize).map(|at| sequence.part(at)).collect();
                (elements, self.terms.number(array.length.into()))
            }
            _ => ((1..=self.capacity(sequence)?).map(|at| sequence.part(at)).collect(), sequence.head()),
        })
    }

    pub(super) fn tail(&mut self, list: &Value) -> Value {
        Value::of_list(self.terms.plus(list.head(), -1), list.parts().iter().skip(2).cloned())
    }

    /// The number of parts before the first element, and the range of the indices. It notes an index outside that.
    fn require_index(&mut self, sequence: &Value, ty: &Type, index: Term) -> Done<(usize, Range)> {
        let (first, most, length) = match ty {
            Type::Array(array) => (0, array.length as usize, self.terms.number(array.length.into())),
            _ => (1, self.capacity(sequence)?, sequence.head()),
        };
        let bounds = [self.terms.at_most(Term::ZERO, index), self.terms.less(index, length)];
        let is_inside = self.terms.all(&bounds);
        self.require(is_inside, OUTSIDE);
        Ok((first, Range::between(0, most as i128 - 1)))
    }

    fn element(&mut self, sequence: &Value, ty: &Type, index: Term) -> Done<Value> {
        let (first, indices) = self.require_index(sequence, ty, index)?;
        self.by_cases(index, indices, "an index", |_, at| Ok(sequence.part(first + at as usize)))
    }

    /// The parts of a value, with the one at `first + index` replaced.
    fn replaced(
        &mut self,
        whole: &Value,
        first: usize,
        indices: Range,
        index: Term,
        new: &Value,
    ) -> Vec<Value> {
        let mut parts = whole.parts().to_vec();
        let Range { min: Some(min), max: Some(max) } = self.range(index).meet(indices) else { return parts };
        for at in min..=max {
            let position = first + at as usize;
            parts.resize(parts.len().max(position + 1), Value::ZERO);
            let is_it = self.terms.within(index, Range::only(at));
            parts[position] = self.select(is_it, new, &parts[position]);
        }
        parts
    }

    /// A value of arrays and tuples, with the part at the end of a path of indices replaced.
    pub fn assigned(&mut self, whole: &Value, ty: &Type, path: &[Value], new: Value) -> Done<Value> {
        let Some((index, rest)) = path.split_first() else { return Ok(new) };
        let index = index.number();
        let (inner, old, indices) = match (ty, self.terms.value(index)) {
            (Type::Array(array), _) => (
                &array.element,
                self.element(whole, ty, index)?,
                Range::between(0, i128::from(array.length) - 1),
            ),
            (Type::Tuple(types), Some(at)) => (&types[at as usize], whole.part(at as usize), Range::only(at)),
            _ => unreachable!("a path leads through arrays and tuples"),
        };
        let new = self.assigned(&old, inner, rest, new)?;
        Ok(Value::of_parts(self.replaced(whole, 0, indices, index, &new)))
    }

    /// The list of a length, whose elements are the first of these.
    fn cut(&mut self, length: Term, elements: &[Value]) -> Value {
        let kept = (1..).zip(elements).map(|(count, element)| {
            let is_kept = self.terms.within(length, Range { min: Some(count), max: None });
            self.select(is_kept, element, &Value::ZERO)
        });
        Value::of_list(length, kept.collect::<Vec<_>>())
    }

    /// `ty` is that of the sequence, which is the first operand but in `Cons` and `Member`.
    pub(super) fn operate_on_sequence(&mut self, op: Op, operands: &[Value], ty: &Type) -> Done<Value> {
        let list = &operands[usize::from(matches!(op, Op::Cons | Op::Member))];
        if matches!(op, Op::Tail | Op::Front) {
            let has_element = self.terms.truth(list.head());
            self.require(has_element, OUTSIDE);
        }
        match (op, operands) {
            (Op::Size, _) => Ok(Value::Number(self.elements(list, ty)?.1)),
            (Op::Index, [_, index]) => self.element(list, ty, index.number()),
            (Op::Head, _) => self.element(list, ty, Term::ZERO),
            (Op::Last, _) => {
                let last = self.terms.plus(list.head(), -1);
                self.element(list, ty, last)
            }
            (Op::Tail, _) => Ok(self.tail(list)),
            (Op::Front, _) => {
                let (elements, length) = self.elements(list, ty)?;
                let length = self.terms.plus(length, -1);
                Ok(self.cut(length, &elements))
            }
            (Op::Cons, [head, _]) => {
                let elements = [head].into_iter().chain(list.parts().iter().skip(1)).cloned();
                Ok(Value::of_list(self.terms.plus(list.head(), 1), elements))
            }
            (Op::Snoc, [_, last]) => {
                let indices = Range::between(0, self.capacity(list)? as i128);
                let parts = self.replaced(list, 1, indices, list.head(), last);
                Ok(Value::of_list(self.terms.plus(list.head(), 1), parts.into_iter().skip(1)))
            }
            (Op::Update, [_, index, new]) => {
                let (first, indices) = self.require_index(list, ty, index.number())?;
                Ok(Value::of_parts(self.replaced(list, first, indices, index.number(), new)))
            }
            (Op::Concat, [_, rest]) => {
                let (elements, length) = self.elements(list, ty)?;
                let joined = self.by_cases(length, Range::NATURAL, "a length", |_, length| {
                    let own = elements.iter().take(length as usize);
                    Ok(Value::of_parts(own.chain(rest.parts().iter().skip(1)).cloned()))
                })?;
                Ok(Value::of_list(self.terms.add(length, rest.head()), joined.parts().iter().cloned()))
            }
            (Op::Reverse, _) => {
                let (elements, length) = self.elements(list, ty)?;
                let reversed = self.by_cases(length, Range::NATURAL, "a length", |_, length| {
                    Ok(Value::of_parts(elements.iter().take(length as usize).rev().cloned()))
                })?;
                Ok(Value::of_list(length, reversed.parts().iter().cloned()))
            }
            (Op::Slice, [_, start, count]) => self.slice(list, ty, start.number(), count.number()),
            (Op::Member, [wanted, _]) => {
                let (elements, length) = self.elements(list, ty)?;
                let found = (1..).zip(&elements).map(|(count, element)| {
                    let is_there = self.terms.within(length, Range { min: Some(count), max: None });
                    let is_it = element.equal(&mut self.terms, wanted);
                    self.terms.all(&[is_there, is_it])
                });
                let found: Vec<Term> = found.collect();
                let is_member = self.terms.any(&found);
                Ok(Value::Number(self.terms.indicator(is_member)))
            }
            _ => self.refuse("this operation on a list"),
        }
    }

    fn slice(&mut self, list: &Value, ty: &Type, start: Term, count: Term) -> Done<Value> {
        for number in [start, count] {
            let is_natural = self.terms.at_most(Term::ZERO, number);
            self.require(is_natural, OUTSIDE);
        }
        let (elements, length) = self.elements(list, ty)?;
        let start = self.terms.min(start, length);
        self.by_cases(start, Range::between(0, elements.len() as i128), "an index", |this, start| {
            let rest = this.terms.plus(length, -start);
            let length = this.terms.min(rest, count);
            Ok(this.cut(length, &elements[start as usize..]))
        })
    }
}
