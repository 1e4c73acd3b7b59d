//! Lists, strings and arrays, and finite sets and bags.

use std::cmp::Ordering;

use pahub_ir::{Op, Type};

use crate::code::Site;
use crate::domain::MAX_DOMAIN;
use crate::{Evaluated, Evaluator, Fault, Heap, Tag, Value};

/// The elements of a finite collection, each with its count.
pub(crate) fn entries(heap: &Heap, collection: Value) -> impl Iterator<Item = (Value, i64)> {
    let stride = if heap.tag(collection) == Some(Tag::Bag) { 2 } else { 1 };
    let count = |entry: &[Value]| entry.get(1).map_or(1, |count| count.as_small().unwrap_or(i64::MAX >> 2));
    heap.parts(collection).chunks_exact(stride).map(move |entry| (entry[0], count(entry)))
}

/// The count of an element in a combination of two collections. A set counts 0 or 1.
pub(crate) fn combine(op: Op, is_bag: bool, left: i64, right: i64) -> i64 {
    match op {
        Op::Union if is_bag => left + right,
        Op::Union => left.max(right),
        Op::Intersection => left.min(right),
        _ => (left - right).max(0),
    }
}

impl Evaluator<'_> {
    pub(crate) fn operate_on_sequence(&mut self, op: Op, operands: &[Value], site: &Site) -> Option<Value> {
        let heap = &self.program.heap;
        let first = operands[0];
        let last = operands[operands.len() - 1];
        let elements = heap.parts(first);
        let position = |index: usize| usize::try_from(operands[index].as_small()?).ok();
        let mut joined =
            |pieces: &[&[Value]]| {
                Some(self.remembered(op, [first, last], |evaluator| {
                    evaluator.make(Tag::Sequence, &pieces.concat())
                }))
            };
        match op {
            Op::Cons => joined(&[&[first], heap.parts(last)]),
            Op::Snoc => joined(&[elements, &[last]]),
            Op::Concat => joined(&[elements, heap.parts(last)]),
            Op::Tail => joined(&[elements.split_first()?.1]),
            Op::Front => joined(&[elements.split_last()?.1]),
            Op::Head => elements.first().copied(),
            Op::Last => elements.last().copied(),
            Op::Index => elements.get(position(1)?).copied(),
            Op::Size => match heap.tag(first)? {
                Tag::Sequence | Tag::Set => Value::small(elements.len() as i64),
                Tag::Bag => Value::small(entries(heap, first).map(|(_, count)| count).sum()),
                _ => None,
            },
            Op::Reverse => {
                Some(self.make(Tag::Sequence, &elements.iter().rev().copied().collect::<Vec<_>>()))
            }
            Op::Slice => {
                let rest = elements.get(position(1)?..).unwrap_or_default();
                Some(self.make(Tag::Sequence, &rest[..position(2)?.min(rest.len())]))
            }
            Op::Update => {
                let mut elements = elements.to_vec();
                *elements.get_mut(position(1)?)? = last;
                Some(self.make(Tag::Sequence, &elements))
            }
            Op::Fill => match &site.result {
                Type::Array(array) => Some(self.make(Tag::Sequence, &vec![first; array.length as usize])),
                _ => None,
            },
            _ => None,
        }
    }

    pub(crate) fn operate_on_collection(&mut self, op: Op, operands: &[Value]) -> Evaluated<Option<Value>> {
        let heap = &self.program.heap;
        let left = operands[0];
        let right = operands[1];
        Ok(match (op, heap.tag(left), heap.tag(right)) {
            (Op::Member, ..) => match self.count_in(right, left)? {
                0 if heap.is_undefined(left) || heap.is_undefined(right) => {
                    heap.parts(right).is_empty().then_some(Value::FALSE)
                }
                count => Some(Value::bool(count > 0)),
            },
            (Op::Count, ..) => Value::small(self.count_in(left, right)?),
            (Op::Scale, Some(Tag::Bag), _) => {
                right.as_small().filter(|&factor| factor >= 0).and_then(|factor| {
                    let scaled = entries(heap, left)
                        .map(|(element, count)| Some((element, count.checked_mul(factor)?)));
                    Some(self.make_sorted(Tag::Bag, scaled.collect::<Option<Vec<_>>>()?))
                })
            }
            (Op::Scale, ..) => None,
            (_, Some(tag @ (Tag::Set | Tag::Bag)), Some(Tag::Set | Tag::Bag)) => {
                Some(self.remembered(op, [left, right], |evaluator| evaluator.merge(op, tag, left, right)))
            }
            _ => Some(self.combine_pointwise(op, left, right)?),
        })
    }

    fn merge(&mut self, op: Op, tag: Tag, left: Value, right: Value) -> Value {
        let heap = &self.program.heap;
        let mut left = entries(heap, left).peekable();
        let mut right = entries(heap, right).peekable();
        let merged = std::iter::from_fn(|| {
            let order = match (left.peek(), right.peek()) {
                (Some(left), Some(right)) => heap.compare(left.0, right.0),
                (Some(_), None) => Ordering::Less,
                (None, _) => Ordering::Greater,
            };
            let left = left.next_if(|_| order.is_le());
            let right = right.next_if(|_| order.is_ge());
            let count = |entry: Option<(Value, i64)>| entry.map_or(0, |(_, count)| count);
            Some((left.or(right)?.0, combine(op, tag == Tag::Bag, count(left), count(right))))
        });
        self.make_sorted(tag, merged)
    }

    /// The set or bag of distinct elements that come in order.
    pub(crate) fn make_sorted(&mut self, tag: Tag, entries: impl IntoIterator<Item = (Value, i64)>) -> Value {
        let start = self.top;
        for (element, count) in entries.into_iter().filter(|&(_, count)| count > 0) {
            self.push(element);
            if tag == Tag::Bag {
                self.push(self.program.heap.make_integer(&count.into()));
            }
        }
        self.make_popped(tag, start)
    }

    /// The set or bag of elements in any order. The counts of equal ones add up.
    pub fn make_collection(&mut self, tag: Tag, mut entries: Vec<(Value, i64)>) -> Value {
        entries.sort_unstable_by(|left, right| self.program.heap.compare(left.0, right.0));
        let groups = entries.chunk_by(|left, right| left.0 == right.0);
        self.make_sorted(tag, groups.map(|group| (group[0].0, group.iter().map(|(_, count)| count).sum())))
    }

    /// The same elements in another kind of collection.
    pub(crate) fn recollect(&mut self, value: Value, to: &Type, site: &Site) -> Evaluated<Option<Value>> {
        let heap = &self.program.heap;
        if !matches!(heap.tag(value), Some(Tag::Sequence | Tag::Set | Tag::Bag)) {
            return match to {
                Type::Set(_) | Type::Bag(_) => self.each_once(value, matches!(to, Type::Bag(_))).map(Some),
                _ => Err(Fault::error("an infinite set or bag cannot be listed", site.pos)),
            };
        }
        let tag = match to {
            Type::Set(_) => Tag::Set,
            Type::Bag(_) => Tag::Bag,
            _ => {
                let size =
                    entries(heap, value).fold(0u64, |size, (_, count)| size.saturating_add(count as u64));
                if size > MAX_DOMAIN {
                    return Err(Fault::error(format!("a list of {size} elements is too long"), site.pos));
                }
                let repeated =
                    entries(heap, value).flat_map(|(element, count)| (0..count).map(move |_| element));
                let elements: Vec<Value> = repeated.collect();
                let fits = !matches!(to, Type::Array(array) if array.length as usize != elements.len());
                return Ok(fits.then(|| self.make(Tag::Sequence, &elements)));
            }
        };
        let key = [value, Value::bool(tag == Tag::Bag)];
        Ok(Some(self.remembered(Op::Convert, key, |evaluator| {
            evaluator.make_collection(tag, entries(heap, value).collect())
        })))
    }
}
