//! Random terms against the plain arithmetic of their trees, at every point of a small box.

use fastrand::Rng;

use super::*;

pub(crate) const BOX: [Range; 3] = [Range::between(-3, 3), Range::between(0, 4), Range::BIT];

pub(crate) fn points() -> Vec<[i128; 3]> {
    (-3..=3).flat_map(|x| (0..=4).flat_map(move |y| [[x, y, 0], [x, y, 1]])).collect()
}

/// A term, and its value at each of the points.
pub(crate) type Known = (Term, Vec<i128>);

pub(crate) struct Maker {
    pub terms: Terms,
    pub variables: [Term; 3],
    pub random: Rng,
    pub is_linear: bool,
}

fn pointwise(left: &Known, right: &Known, join: impl Fn(i128, i128) -> i128) -> Vec<i128> {
    left.1.iter().zip(&right.1).map(|(&left, &right)| join(left, right)).collect()
}

fn floor(left: i128, right: i128) -> i128 {
    (left as f64 / right as f64).floor() as i128
}

impl Maker {
    pub fn new(seed: u64) -> Maker {
        let mut terms = Terms::default();
        let variables = BOX.map(|range| terms.variable(range));
        Maker { terms, variables, random: Rng::with_seed(seed), is_linear: false }
    }

    fn constant(&mut self, value: i128) -> Known {
        (self.terms.number(value), vec![value; points().len()])
    }

    pub fn number(&mut self, depth: u32) -> Known {
        if depth == 0 {
            let choice = self.random.usize(..4);
            let value = self.random.i128(-3..=3);
            let variable =
                self.variables.get(choice).map(|&own| (own, points().iter().map(|it| it[choice]).collect()));
            return variable.unwrap_or_else(|| self.constant(value));
        }
        let left = self.number(depth - 1);
        let mut right = self.number(depth - 1);
        let choice = self.random.u32(..11);
        if choice >= 6 && (self.is_linear || right.1.contains(&0)) {
            let value = [-3, -2, 2, 3][self.random.usize(..4)];
            right = self.constant(value);
        }
        let terms = &mut self.terms;
        match choice {
            0 | 1 => (terms.add(left.0, right.0), pointwise(&left, &right, |a, b| a + b)),
            2 => (terms.subtract(left.0, right.0), pointwise(&left, &right, |a, b| a - b)),
            3 => (terms.max(left.0, right.0), pointwise(&left, &right, i128::max)),
            4 => (terms.wrap(left.0, -1, 2), pointwise(&left, &right, |a, _| (a + 1).rem_euclid(4) - 1)),
            5 => {
                let condition = self.condition(depth - 1);
                let values =
                    (0..left.1.len()).map(|at| if condition.1[at] == 1 { left.1[at] } else { right.1[at] });
                (self.terms.conditional(condition.0, left.0, right.0), values.collect())
            }
            6 => (terms.multiply(left.0, right.0), pointwise(&left, &right, |a, b| a * b)),
            7 => (terms.floor_division(left.0, right.0)[0], pointwise(&left, &right, floor)),
            8 => (
                terms.floor_division(left.0, right.0)[1],
                pointwise(&left, &right, |a, b| a - b * floor(a, b)),
            ),
            9 => (terms.truncating_division(left.0, right.0)[0], pointwise(&left, &right, |a, b| a / b)),
            _ => (terms.truncating_division(left.0, right.0)[1], pointwise(&left, &right, |a, b| a % b)),
        }
    }

    pub fn condition(&mut self, depth: u32) -> Known {
        let choice = self.random.u32(..if depth == 0 { 3 } else { 6 });
        let [left, right] =
            [(); 2].map(|()| if choice < 3 { self.number(depth) } else { self.condition(depth - 1) });
        let terms = &mut self.terms;
        match choice {
            0 => (terms.at_most(left.0, right.0), pointwise(&left, &right, |a, b| (a <= b).into())),
            1 => (terms.less(left.0, right.0), pointwise(&left, &right, |a, b| (a < b).into())),
            2 => (terms.equal(left.0, right.0), pointwise(&left, &right, |a, b| (a == b).into())),
            3 => (terms.all(&[left.0, right.0]), pointwise(&left, &right, i128::min)),
            4 => (terms.any(&[left.0, right.0]), pointwise(&left, &right, i128::max)),
            _ => (terms.not(left.0), pointwise(&left, &right, |a, _| 1 - a)),
        }
    }

    fn values(&self, term: Term) -> Vec<i128> {
        let at = |point: [i128; 3]| {
            Valuation::from_iter(self.variables.into_iter().zip(point)).value(&self.terms, term)
        };
        points().into_iter().map(|point| at(point).unwrap()).collect()
    }
}

#[test]
fn normal_forms_keep_the_values_and_stay_in_their_ranges() {
    for seed in 0..1500 {
        let mut maker = Maker::new(seed);
        for (term, values) in [maker.number(3), maker.condition(2)] {
            assert_eq!(maker.values(term), values, "seed {seed}");
            assert!(values.iter().all(|&value| maker.terms.range(term).contains(value)), "seed {seed}");
        }
    }
}

#[test]
fn a_context_concludes_only_what_holds_wherever_its_facts_do() {
    let mut decided = 0;
    for seed in 0..2500 {
        let mut maker = Maker::new(seed);
        let facts = [maker.condition(1), maker.condition(0)];
        let inside: Vec<usize> =
            (0..points().len()).filter(|&at| facts.iter().all(|fact| fact.1[at] == 1)).collect();
        let mut context = Context::default();
        if !facts.iter().all(|fact| context.assume(&maker.terms, fact.0)) {
            assert!(inside.is_empty(), "seed {seed}");
            continue;
        }
        let number = maker.number(2);
        let condition = maker.condition(1);
        let range = context.tight_range(&mut maker.terms, number.0);
        let truth = context.decide(&maker.terms, condition.0);
        let simple = [number.0, condition.0]
            .map(|term| context.simplify(&mut maker.terms, term))
            .map(|it| maker.values(it));
        decided += usize::from(truth.is_some() && condition.0 > Term::TRUE);
        for at in inside {
            assert!(range.contains(number.1[at]), "seed {seed}");
            assert!(truth.is_none_or(|truth| i128::from(truth) == condition.1[at]), "seed {seed}");
            assert_eq!([simple[0][at], simple[1][at]], [number.1[at], condition.1[at]], "seed {seed}");
        }
    }
    assert!(decided > 100, "only {decided} conditions were decided");
}

#[test]
fn an_unknown_is_eliminated_exactly_or_towards_fewer_solutions() {
    let mut exact = 0;
    for seed in 0..600 {
        let mut maker = Maker::new(seed);
        let (condition, values) = maker.condition(2);
        // An unknown without bounds cannot be tried value by value.
        let unknown = maker.terms.variable(Range::ALL);
        let renamed =
            Substitution::from_iter([(maker.variables[0], unknown)]).apply(&mut maker.terms, condition);
        let in_box = maker.terms.within(unknown, BOX[0]);
        let confined = maker.terms.all(&[renamed, in_box]);
        let (solvable, is_exact) = maker.terms.solvable(&mut Context::default(), confined, &[unknown]);
        exact += usize::from(is_exact);
        for (point, found) in points().into_iter().zip(maker.values(solvable)) {
            let wanted =
                points().iter().zip(&values).any(|(other, &value)| other[1..] == point[1..] && value == 1);
            assert!(if found == 1 { wanted } else { !wanted || !is_exact }, "seed {seed}");
        }
    }
    assert!(exact > 500);
}

#[test]
fn numbers_beyond_the_normal_form_stay_exact() {
    let mut terms = Terms::default();
    let variable = terms.variable(Range::BIT);
    let huge = terms.number(1 << 60);
    let product = terms.multiply(variable, huge);
    let product = terms.multiply(product, huge);
    assert_eq!(Valuation::from_iter([(variable, 1)]).value(&terms, product), Some(1 << 120));
}
