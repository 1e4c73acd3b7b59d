//! The built-in operations, by their definitions.

use std::collections::{BTreeMap, BTreeSet};

use pahub_ir::{Op, Type};

use crate::Stopped;
use crate::data::{TRUE, Value, unsupported};

pub(crate) fn operate(op: Op, operands: &[Value], result: &Type) -> Result<Value, Stopped> {
    use Value::{Bag, Data, Int, Sequence, Set};
    let truth = |holds: bool| Some(Int(holds.into()));
    let floor = |left: i128, right: i128| {
        Some(left.checked_div(right)? - i128::from(left % right != 0 && (left < 0) != (right < 0)))
    };
    let value = match (op, operands, result) {
        (Op::Eq | Op::Ne, [left, right], _) => truth((left == right) == (op == Op::Eq)),
        (Op::Lt | Op::Ge, [left, right], _) => truth((left < right) == (op == Op::Lt)),
        (Op::Gt | Op::Le, [left, right], _) => truth((left > right) == (op == Op::Gt)),
        (Op::Min, [left, right], _) => Some(left.min(right).clone()),
        (Op::Max, [left, right], _) => Some(left.max(right).clone()),
        (Op::Not, [operand], _) => truth(*operand != TRUE),
        (Op::Neg, [Int(value)], _) => Some(Int(-value)),
        (Op::Abs, [Int(value)], _) => Some(Int(value.abs())),
        (Op::Add, &[Int(left), Int(right)], _) => Some(Int(left + right)),
        (Op::Sub, &[Int(left), Int(right)], _) => Some(Int(left - right)),
        (Op::Mul, &[Int(left), Int(right)], _) => Some(Int(left * right)),
        (Op::Div, &[Int(left), Int(right)], _) => floor(left, right).map(Int),
        (Op::Mod, &[Int(left), Int(right)], _) => {
            floor(left, right).map(|quotient| Int(left - quotient * right))
        }
        (Op::Quot, &[Int(left), Int(right)], _) => left.checked_div(right).map(Int),
        (Op::Rem, &[Int(left), Int(right)], _) => left.checked_rem(right).map(Int),
        (Op::Pow, &[Int(left), Int(right)], _) => {
            u32::try_from(right).ok().and_then(|right| left.checked_pow(right)).map(Int)
        }
        (Op::Check, &[Int(value)], Type::Int(int)) => (int.min.is_none_or(|min| i128::from(min) <= value)
            && int.max.is_none_or(|max| value <= max.into()))
        .then_some(Int(value)),
        (Op::Wrap, &[Int(value)], Type::Int(int)) => int
            .min
            .map(i128::from)
            .zip(int.max.map(i128::from))
            .map(|(min, max)| Int(min + (value - min).rem_euclid(max - min + 1))),
        (Op::Convert, &[Int(value)], Type::Int(_) | Type::Char) => Some(Int(value)),
        (Op::Convert, [Data(index, _)], _) => Some(Int((*index).into())),
        (Op::Is(index), [Data(made_by, _)], _) => truth(index == *made_by),
        (Op::Field(index, field), [Data(made_by, fields)], _) => {
            (index == *made_by).then(|| fields[field as usize].clone())
        }
        (Op::Component(index), [Sequence(parts)], _) => Some(parts[index as usize].clone()),
        (Op::Cons, [head, Sequence(tail)], _) => Some(Sequence([std::slice::from_ref(head), tail].concat())),
        (Op::Snoc, [Sequence(front), last], _) => {
            Some(Sequence([front, std::slice::from_ref(last)].concat()))
        }
        (Op::Concat, [Sequence(left), Sequence(right)], _) => Some(Sequence([&left[..], right].concat())),
        (Op::Head, [Sequence(elements)], _) => elements.first().cloned(),
        (Op::Tail, [Sequence(elements)], _) => elements.get(1..).map(|tail| Sequence(tail.to_vec())),
        (Op::Reverse, [Sequence(elements)], _) => Some(Sequence(elements.iter().rev().cloned().collect())),
        (Op::Size, [Sequence(elements)], _) => Some(Int(elements.len() as i128)),
        (Op::Member, [element, Sequence(elements)], _) => truth(elements.contains(element)),
        (Op::Index, [Sequence(elements), Int(index)], _) => elements.get(*index as usize).cloned(),
        (Op::Fill, [element], Type::Array(array)) => {
            Some(Sequence(vec![element.clone(); array.length as usize]))
        }
        (Op::Update, [Sequence(elements), Int(index), new], _) => elements.get(*index as usize).map(|_| {
            Sequence(
                (0..)
                    .zip(elements)
                    .map(|(position, old)| if position == *index { new } else { old }.clone())
                    .collect(),
            )
        }),
        (Op::BitAnd, &[Int(left), Int(right)], _) => Some(Int(left & right)),
        (Op::BitOr, &[Int(left), Int(right)], _) => Some(Int(left | right)),
        (Op::BitXor, &[Int(left), Int(right)], _) => Some(Int(left ^ right)),
        (Op::Last, [Sequence(elements)], _) => elements.last().cloned(),
        (Op::Front, [Sequence(elements)], _) => {
            elements.split_last().map(|(_, front)| Sequence(front.to_vec()))
        }
        (Op::Slice, [Sequence(elements), Int(start), Int(length)], _) => {
            Some(Sequence(elements.iter().skip(*start as usize).take(*length as usize).cloned().collect()))
        }
        (Op::Convert, [whole @ (Sequence(_) | Set(_) | Bag(_))], _) => {
            Some(collected(elements(whole), result))
        }
        (Op::Size, [whole @ (Set(_) | Bag(_))], _) => Some(Int(elements(whole).len() as i128)),
        (Op::Member, [element, whole @ (Set(_) | Bag(_))], _) => truth(count(whole, element) > 0),
        (Op::Count, [whole, element], _) => Some(Int(count(whole, element))),
        (Op::Subset, [left, right], _) => {
            truth(elements(left).iter().all(|it| count(left, it) <= count(right, it)))
        }
        (Op::Scale, [whole, Int(factor)], _) => {
            (*factor >= 0).then(|| by_counts([whole, whole], result, |own, _| own * factor))
        }
        (Op::Union, [left, right], _) => Some(by_counts([left, right], result, |left, right| left + right)),
        (Op::Intersection, [left, right], _) => Some(by_counts([left, right], result, i128::min)),
        (Op::Difference, [left, right], _) => {
            Some(by_counts([left, right], result, |left, right| left - right))
        }
        _ => return unsupported(op),
    };
    value.ok_or_else(|| Stopped::Fault(format!("{op:?} is undefined")))
}

/// The collection of a type that has these elements.
pub(crate) fn collected(elements: Vec<Value>, ty: &Type) -> Value {
    match ty {
        Type::Set(_) => Value::Set(elements.into_iter().collect()),
        Type::Bag(_) => {
            let mut counts = BTreeMap::new();
            elements.into_iter().for_each(|element| *counts.entry(element).or_default() += 1);
            Value::Bag(counts)
        }
        _ => Value::Sequence(elements),
    }
}

/// Each as often as the collection has it.
fn elements(collection: &Value) -> Vec<Value> {
    match collection {
        Value::Sequence(elements) => elements.clone(),
        Value::Set(elements) => elements.iter().cloned().collect(),
        Value::Bag(counts) => {
            counts.iter().flat_map(|(element, &count)| vec![element.clone(); count as usize]).collect()
        }
        _ => Vec::new(),
    }
}

fn count(collection: &Value, element: &Value) -> i128 {
    elements(collection).iter().filter(|own| *own == element).count() as i128
}

/// The set or the bag whose count for each element comes from those of two others.
fn by_counts([left, right]: [&Value; 2], ty: &Type, combine: impl Fn(i128, i128) -> i128) -> Value {
    let different: BTreeSet<Value> = [left, right].into_iter().flat_map(elements).collect();
    let copies = |element: Value| {
        vec![element.clone(); combine(count(left, &element), count(right, &element)).max(0) as usize]
    };
    collected(different.into_iter().flat_map(copies).collect(), ty)
}
