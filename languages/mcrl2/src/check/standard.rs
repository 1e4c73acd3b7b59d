//! The sorts of the standard functions.

use std::rc::Rc;

use super::casts::join;
use crate::syntax::Container::{self, Bag, FBag, FSet, List, Set};
use crate::typed::Number::{self, Int, Nat, Pos, Real};
use crate::typed::{Sort, Standard};

/// What a function update goes by: no identifier or operator is spelled like this.
pub const UPDATE: &str = "[ -> ]";

/// Each name with its number of operands. A name may have several meanings.
const NAMES: &[(&str, usize, Standard)] = {
    use Standard::*;
    &[
        ("!", 1, Not),
        ("!", 1, Complement),
        ("=>", 2, Implies),
        ("==", 2, Equal),
        ("!=", 2, NotEqual),
        ("<", 2, Less),
        ("<=", 2, LessOrEqual),
        (">", 2, Greater),
        (">=", 2, GreaterOrEqual),
        ("if", 3, If),
        ("-", 1, Negate),
        ("+", 2, Add),
        ("+", 2, Union),
        ("-", 2, Subtract),
        ("-", 2, Difference),
        ("*", 2, Multiply),
        ("*", 2, Intersection),
        ("/", 2, Divide),
        ("div", 2, Div),
        ("mod", 2, Mod),
        ("exp", 2, Exp),
        ("min", 2, Min),
        ("max", 2, Max),
        ("abs", 1, Abs),
        ("succ", 1, Succ),
        ("pred", 1, Pred),
        ("sqrt", 1, Sqrt),
        ("floor", 1, Floor),
        ("ceil", 1, Ceil),
        ("round", 1, Round),
        ("in", 2, In),
        ("#", 1, Size),
        ("|>", 2, Cons),
        ("<|", 2, Snoc),
        ("++", 2, Concat),
        (".", 2, At),
        ("head", 1, Head),
        ("tail", 1, Tail),
        ("rhead", 1, RightHead),
        ("rtail", 1, RightTail),
        ("count", 2, Count),
        ("pick", 1, Pick),
        ("Bag2Set", 1, BagToSet),
        ("Set2Bag", 1, SetToBag),
        (UPDATE, 3, Update),
    ]
};

pub const NUMBERS: [Number; 4] = [Pos, Nat, Int, Real];

/// One way to apply a standard function.
pub struct Instance {
    pub function: Standard,
    pub parameters: Vec<Sort>,
    pub result: Sort,
}

pub fn is_standard_function(name: &str) -> bool {
    arity(name).is_some()
}

pub fn names() -> impl Iterator<Item = &'static str> {
    NAMES.iter().map(|(name, ..)| *name).chain(["Nat2Pos", "Int2Nat", "Int2Pos"])
}

pub fn arity(name: &str) -> Option<usize> {
    NAMES.iter().find(|entry| entry.0 == name).map(|entry| entry.1).or(conversion(name).map(|_| 1))
}

/// The two sorts in a name such as `Int2Nat`.
fn conversion(name: &str) -> Option<(Number, Number)> {
    let number = |name| NUMBERS.into_iter().zip(["Pos", "Nat", "Int", "Real"]).find(|it| it.1 == name);
    let (from, to) = name.split_once('2').filter(|(from, to)| from != to)?;
    Some((number(from)?.0, number(to)?.0))
}

/// The narrowest instance of each meaning of a name for operands of these sorts. The caller still has to
/// cast the operands to the parameters, which may fail.
pub fn instances(name: &str, operands: &[Sort]) -> Vec<Instance> {
    if let (Some((from, to)), 1) = (conversion(name), operands.len()) {
        let parameters = vec![Sort::Number(from)];
        let result = Sort::Number(to);
        return vec![Instance { function: Standard::Convert, parameters, result }];
    }
    let meanings = NAMES.iter().filter(|entry| entry.0 == name && entry.1 == operands.len());
    let instance = |function| {
        let (parameters, result) = arithmetic(function, operands).or_else(|| generic(function, operands))?;
        Some(Instance { function, parameters, result })
    };
    meanings.filter_map(|entry| instance(entry.2)).collect()
}

fn arithmetic(function: Standard, operands: &[Sort]) -> Option<(Vec<Sort>, Sort)> {
    use Standard::*;
    let number = |sort: &Sort| if let Sort::Number(number) = sort { Some(*number) } else { None };
    let left = number(operands.first()?)?;
    let right = number(operands.last()?)?;
    let narrower = left.min(right);
    let wider = left.max(right);
    let alike = |number| vec![number; operands.len()];
    let (parameters, result) = match function {
        Negate | Subtract => (alike(wider), wider.max(Int)),
        Add if wider <= Nat => (vec![left, right], narrower),
        Max if wider <= Int => (vec![left, right], narrower),
        Add | Max | Multiply | Min => (alike(wider), wider),
        Divide => (alike(wider), Real),
        Div => (vec![left.clamp(Nat, Int), Pos], left.clamp(Nat, Int)),
        Mod => (vec![left.clamp(Nat, Int), Pos], Nat),
        Exp if left <= Int && right <= Nat => (vec![left, Nat], left),
        Exp => (vec![Real, Int], Real),
        Abs => (alike(left.max(Int)), if left == Real { Real } else { Nat }),
        Succ => (alike(left), if left == Nat { Pos } else { left }),
        Pred => (alike(left), if left == Pos { Nat } else { left.max(Int) }),
        Sqrt => (vec![Nat], Nat),
        Floor | Ceil | Round => (vec![Real], Int),
        _ => return None,
    };
    Some((parameters.into_iter().map(Sort::Number).collect(), Sort::Number(result)))
}

fn parts(sort: &Sort, among: &[Container]) -> Option<(Container, Sort)> {
    match sort {
        Sort::Container(container, element) if among.contains(container) => {
            Some((*container, Sort::clone(element)))
        }
        _ => None,
    }
}

fn generic(function: Standard, operands: &[Sort]) -> Option<(Vec<Sort>, Sort)> {
    use Standard::*;
    let first = operands.first()?;
    let last = operands.last()?;
    let element = |sort, among: &[Container]| parts(sort, among).map(|(_, element)| element);
    let result = match function {
        Not | Implies => return Some((vec![Sort::Bool; operands.len()], Sort::Bool)),
        Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual => {
            return Some((vec![join(first, last)?; 2], Sort::Bool));
        }
        In | Count => {
            let (container, element) =
                parts(last, if function == In { &Container::ALL } else { &[Bag, FBag] })?;
            let element = join(first, &element)?;
            let result = if function == In { Sort::Bool } else { Sort::NAT };
            return Some((vec![element.clone(), element.inside(container)], result));
        }
        Size => return parts(first, &[List, FSet, FBag]).map(|_| (vec![first.clone()], Sort::NAT)),
        If => join(&operands[1], last)?,
        Cons => join(first, &element(last, &[List])?)?.inside(List),
        Snoc => join(last, &element(first, &[List])?)?.inside(List),
        Concat => element(&join(first, last)?, &[List])?.inside(List),
        Tail | RightTail => element(first, &[List])?.inside(List),
        At | Head | RightHead => element(first, &[List])?,
        Pick => element(first, &[FSet, FBag])?,
        Complement => element(first, &[Set, FSet])?.inside(Set),
        BagToSet => element(first, &[Bag, FBag])?.inside(Set),
        SetToBag => element(first, &[Set, FSet])?.inside(Bag),
        Union | Intersection | Difference => {
            let (widest, element) = parts(&join(first, last)?, &[Set, FSet, Bag, FBag])?;
            let bounding =
                &operands[..usize::from(function != Union) + usize::from(function == Intersection)];
            let finite = bounding.iter().find_map(|operand| parts(operand, &[FSet, FBag]));
            element.inside(finite.map_or(widest, |(container, _)| container))
        }
        Update => match first {
            Sort::Function(domain, result) => Sort::Function(domain.clone(), Rc::new(join(result, last)?)),
            _ => return None,
        },
        _ => return None,
    };
    Some((parameters_for(function, operands, &result)?, result))
}

/// The sorts that the operands must have if a function that works on any sort is to give this result.
pub fn parameters_for(function: Standard, operands: &[Sort], result: &Sort) -> Option<Vec<Sort>> {
    use Standard::*;
    let element = || parts(result, &Container::ALL).map(|(_, element)| element);
    let container = |operand| parts(operand, &Container::ALL).map(|(container, _)| container);
    Some(match function {
        If => vec![Sort::Bool, result.clone(), result.clone()],
        Cons => vec![element()?, result.clone()],
        Snoc => vec![result.clone(), element()?],
        Concat | Union | Tail | RightTail | Complement => vec![result.clone(); operands.len()],
        At => vec![result.clone().inside(List), Sort::NAT],
        Head | RightHead | Pick => vec![result.clone().inside(container(&operands[0])?)],
        BagToSet => vec![element()?.inside(Bag)],
        SetToBag => vec![element()?.inside(Set)],
        Intersection | Difference if parts(result, &[Set, Bag]).is_some() => vec![result.clone(); 2],
        Intersection | Difference => operands
            .iter()
            .map(|operand| Some(element()?.inside(container(operand)?)))
            .collect::<Option<_>>()?,
        Update => match result {
            Sort::Function(domain, range) if domain.len() == 1 => {
                vec![result.clone(), domain[0].clone(), Sort::clone(range)]
            }
            _ => return None,
        },
        _ => return None,
    })
}
