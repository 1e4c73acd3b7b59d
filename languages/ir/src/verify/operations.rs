//! The types of the built-in operations.

use super::{Checked, require};
use crate::{Expr, Model, Op, Type};

/// The type of an operation's result, or none if the expression's own type says what it is.
pub(crate) fn result_of(model: &Model, op: Op, operands: &[Expr]) -> Checked<Option<Type>> {
    let types: Vec<&Type> = operands.iter().map(|operand| &operand.ty).collect();
    let is_number = |ty: &Type| matches!(ty, Type::Int(_) | Type::Rational | Type::Float);
    let holds = |collection: &Type, element: &Type| collection.element().is_some_and(|own| element.fits(own));
    let constructor = |ty: &Type, index: u32| {
        if let Type::Data(data) = ty { model[*data].constructors.get(index as usize) } else { None }
    };
    let result = match (op, &types[..]) {
        (Op::Check | Op::Wrap, [Type::Int(_)]) | (Op::Convert | Op::Fill | Op::Argument(..), [_]) => {
            return Ok(None);
        }
        (Op::Not, [Type::Bool]) => Some(Type::Bool),
        (Op::And | Op::Or, [_, _, ..]) if types.iter().all(|ty| **ty == Type::Bool) => Some(Type::Bool),
        (Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge, [left, right]) if left.fits(right) => {
            Some(Type::Bool)
        }
        (Op::Subset, [left @ (Type::Set(_) | Type::Bag(_)), right]) if left.fits(right) => Some(Type::Bool),
        (Op::Member, [element, collection]) if holds(collection, element) => Some(Type::Bool),
        (Op::Is(index), [data]) => constructor(data, index).map(|_| Type::Bool),
        (Op::Field(index, field), [data]) => {
            constructor(data, index).and_then(|made| Some(made.fields.get(field as usize)?.ty.clone()))
        }
        (Op::IsCall(function), [_]) => model.functions.get(function as usize).map(|_| Type::Bool),
        (Op::Component(index), [Type::Tuple(parts)]) => parts.get(index as usize).cloned(),
        (Op::Floor, [number]) if is_number(number) => Some(Type::integer()),
        (Op::Size, [sized]) if sized.element().is_some() || **sized == Type::String => Some(Type::integer()),
        (Op::Count, [bag @ Type::Bag(_), element]) if holds(bag, element) => Some(Type::integer()),
        (Op::Head | Op::Last, [Type::List(element)]) => Some((**element).clone()),
        (Op::Index, [Type::String, Type::Int(_)]) => Some(Type::Char),
        (Op::Index, [indexed @ (Type::List(_) | Type::Array(_)), Type::Int(_)]) => indexed.element().cloned(),
        (Op::Cons, [element, list @ Type::List(_)]) if holds(list, element) => Some((*list).clone()),
        (_, [first, rest @ ..]) => keeps_type(op, first, rest).then(|| (*first).clone()),
        _ => None,
    };
    require(result.is_some(), || format!("the operands of {op:?} have the wrong number or types"))
        .map(|()| result)
}

/// Whether an operation applies, and gives the type of its first operand.
fn keeps_type(op: Op, first: &Type, rest: &[&Type]) -> bool {
    let holds = |element: &Type| first.element().is_some_and(|own| element.fits(own));
    match (op, first, rest) {
        (Op::Min | Op::Max, _, [other])
        | (Op::Add | Op::Sub | Op::Mul, Type::Int(_) | Type::Rational | Type::Float, [other])
        | (Op::Divide, Type::Rational | Type::Float, [other])
        | (Op::Concat, Type::List(_) | Type::String, [other])
        | (Op::Union | Op::Intersection | Op::Difference, Type::Set(_) | Type::Bag(_), [other]) => {
            other.fits(first)
        }
        (Op::Div | Op::Mod | Op::Quot | Op::Rem, Type::Int(_), [Type::Int(_)])
        | (Op::BitAnd | Op::BitOr | Op::BitXor, Type::Int(_), [Type::Int(_)])
        | (Op::Neg | Op::Abs, Type::Int(_) | Type::Rational | Type::Float, [])
        | (Op::Pow, Type::Int(_) | Type::Rational | Type::Float, [Type::Int(_)])
        | (Op::Pow, Type::Float, [Type::Float])
        | (Op::Sqrt, Type::Int(_) | Type::Float, [])
        | (Op::Exp | Op::Log | Op::Sin | Op::Cos | Op::Atan, Type::Float, [])
        | (Op::Tail | Op::Front | Op::Reverse, Type::List(_), [])
        | (Op::Reverse, Type::String, [])
        | (Op::Slice, Type::List(_) | Type::String, [Type::Int(_), Type::Int(_)])
        | (Op::Scale, Type::Bag(_), [Type::Int(_)])
        | (Op::Complement, Type::Set(_), []) => true,
        (Op::Snoc, Type::List(_), [element])
        | (Op::Update, Type::List(_) | Type::Array(_), [Type::Int(_), element]) => holds(element),
        (Op::Update, Type::Function(from, to), [argument, result]) => {
            matches!(&**from, [only] if argument.fits(only)) && result.fits(to)
        }
        _ => false,
    }
}

/// Whether an operation that is told its result by the expression's type can give that type.
pub(super) fn can_give(model: &Model, op: Op, from: &Type, to: &Type) -> bool {
    match (op, from, to) {
        (Op::Argument(function, index), ..) => {
            let parameter =
                model.functions.get(function as usize).and_then(|it| it.parameters.get(index as usize));
            parameter.and_then(|it| model.variables.get(it.index())).is_some_and(|it| it.ty.fits(to))
        }
        (Op::Check, _, Type::Int(_)) => true,
        (Op::Wrap, _, Type::Int(int)) => int.min.zip(int.max).is_some_and(|(min, max)| min <= max),
        (Op::Fill, _, Type::Array(array)) => from.fits(&array.element),
        (Op::Convert, Type::Int(_), Type::Rational | Type::Float | Type::Char | Type::String)
        | (Op::Convert, Type::Rational, Type::Float | Type::Int(_))
        | (Op::Convert, Type::Bool | Type::Char | Type::Data(_), Type::Int(_))
        | (Op::Convert, Type::Char, Type::String) => true,
        (Op::Convert, ..) => {
            from.fits(to) || from.element().zip(to.element()).is_some_and(|(from, to)| from.fits(to))
        }
        _ => false,
    }
}
