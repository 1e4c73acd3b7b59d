//! A split that holds even if each leaf is generated with no help from the others, and labels meet by their
//! text. That is how a script works.

use pahub_ir::{Model, Type};

use super::Reason;
use super::actions::Coded;
use super::feeding::Feeding;
use super::openness::has_few_values;
use super::tree::{Split, split};

/// An input may try so many values.
const MOST_VALUES: u64 = 1 << 16;

fn may_be_spelled_alike(model: &Model, left: &Type, right: &Type) -> bool {
    match (left, right) {
        (Type::Data(left), Type::Data(right)) => {
            let [left, right] = [&model[*left], &model[*right]];
            let is_shared =
                |name: &str| right.constructors.iter().any(|other| other.name.eq_ignore_ascii_case(name));
            left.spelled_as_list && right.spelled_as_list
                || left.constructors.iter().any(|own| is_shared(&own.name))
        }
        _ => std::mem::discriminant(left) == std::mem::discriminant(right),
    }
}

pub fn separable(model: &Model) -> Result<Split, Reason> {
    let split = split(model)?;
    let coded = Coded::new(model, split.clone())?;
    let feeding = Feeding::of(&coded)?;
    for (_, signature) in (0..coded.leaves.len()).flat_map(|leaf| feeding.fed(leaf)) {
        let all = Type::Tuple(coded.signatures[signature][..].into());
        if !has_few_values(model, &all, MOST_VALUES) {
            return Err("a part has an input whose values only its partners can tell".into());
        }
    }
    let pools: std::collections::BTreeSet<_> = feeding.kinds().map(|kind| feeding.pool(kind)).collect();
    for &(gate, signature) in &pools {
        let own = &coded.signatures[signature];
        let is_alike = |other: &Vec<Type>| {
            own.len() == other.len()
                && own.iter().zip(other).all(|(left, right)| may_be_spelled_alike(model, left, right))
        };
        if pools.range((gate, 0)..(gate, signature)).any(|&(_, other)| is_alike(&coded.signatures[other])) {
            return Err("one gate has offers of different types that are spelled alike".into());
        }
    }
    Ok(split)
}
