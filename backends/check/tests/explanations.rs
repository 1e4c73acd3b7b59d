//! The formula that explains a difference holds on one side, and fails on the other.

use fastrand::Rng;
use pahub_base::Budget;
use pahub_logic::Logic;
use pahub_lts::{Difference, Equivalence, Lts, Preorder, Side, compare, refines};

use crate::{check, of_transitions, random_lts};

/// An LTS and one that is close to it, so that traces seldom tell them apart.
fn pair(seed: u64) -> (Lts, Lts) {
    let mut random = Rng::with_seed(seed);
    let left = random_lts(&mut random, &["i", "A", "B !\"x\\\\y\""], 6);
    let (mut transitions, states): (Vec<_>, _) = (left.transitions().collect(), left.state_count() as u32);
    transitions.push((random.u32(..states), random.u32(..left.labels().len() as u32), random.u32(..=states)));
    let right = of_transitions(left.labels().to_vec(), transitions);
    if random.bool() { (left, right) } else { (right, left) }
}

fn is_explained(left: &Lts, right: &Lts, difference: Option<Difference>) -> bool {
    let Some(difference) = difference else { return false };
    let (side, formula) = difference.formula().expect("a small difference has a formula");
    let verdicts = [left, right].map(|lts| check(lts, Logic::Mcl, &formula.to_string()).holds);
    assert_eq!(verdicts, [side == Side::Left, side == Side::Right], "{formula}");
    true
}

#[test]
fn of_equivalences() {
    for equivalence in Equivalence::ALL {
        let explained = (0..150).map(pair).filter(|(left, right)| {
            is_explained(
                left,
                right,
                compare(left.clone(), right.clone(), equivalence, &Budget::default()).unwrap(),
            )
        });
        assert!(explained.count() > 10, "{equivalence:?}");
    }
}

#[test]
fn of_preorders() {
    for preorder in Preorder::ALL {
        let explained = (0..150).map(pair).filter(|(left, right)| {
            is_explained(
                left,
                right,
                refines(&mut &*left, &mut &*right, preorder, &Budget::default()).unwrap(),
            )
        });
        assert!(explained.count() > 10, "{preorder:?}");
    }
}
