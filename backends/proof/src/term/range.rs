//! Intervals of integers. A bound that would overflow is dropped, which only widens the interval.

/// None is no bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub min: Option<i128>,
    pub max: Option<i128>,
}

/// No coefficient, constant or bound is larger, so that a few of them can be added or negated without a check.
pub const LARGEST: i128 = 1 << 100;

pub fn modest(number: Option<i128>) -> Option<i128> {
    number.filter(|number| number.unsigned_abs() <= LARGEST as u128)
}

pub fn gcd(left: i128, right: i128) -> i128 {
    let mut pair = [left.unsigned_abs(), right.unsigned_abs()];
    while pair[1] != 0 {
        // The division of small numbers is many times faster.
        let rest = match pair.map(u64::try_from) {
            [Ok(left), Ok(right)] => u128::from(left % right),
            _ => pair[0] % pair[1],
        };
        pair = [pair[1], rest];
    }
    pair[0] as i128
}

fn both(left: Option<i128>, right: Option<i128>, join: fn(i128, i128) -> Option<i128>) -> Option<i128> {
    modest(join(left?, right?))
}

impl Range {
    pub const ALL: Range = Range { min: None, max: None };
    pub const NATURAL: Range = Range { min: Some(0), max: None };
    pub const BIT: Range = Range::between(0, 1);

    pub const fn between(min: i128, max: i128) -> Range {
        Range { min: Some(min), max: Some(max) }
    }

    pub const fn only(value: i128) -> Range {
        Range::between(value, value)
    }

    /// Its one value, if it has just one.
    pub fn value(self) -> Option<i128> {
        self.min.filter(|_| self.min == self.max)
    }

    /// The number of its values, if that is finite.
    pub fn size(self) -> Option<i128> {
        Some((self.max? - self.min? + 1).max(0))
    }

    pub fn is_empty(self) -> bool {
        self.size() == Some(0)
    }

    pub fn contains(self, value: i128) -> bool {
        self.min.is_none_or(|min| min <= value) && self.max.is_none_or(|max| value <= max)
    }

    pub fn covers(self, other: Range) -> bool {
        self.meet(other) == other
    }

    pub fn hull(self, other: Range) -> Range {
        Range {
            min: both(self.min, other.min, |left, right| Some(left.min(right))),
            max: both(self.max, other.max, |left, right| Some(left.max(right))),
        }
    }

    pub fn meet(self, other: Range) -> Range {
        Range {
            min: self.min.into_iter().chain(other.min).max(),
            max: self.max.into_iter().chain(other.max).min(),
        }
    }

    pub fn plus(self, other: Range) -> Range {
        Range {
            min: both(self.min, other.min, i128::checked_add),
            max: both(self.max, other.max, i128::checked_add),
        }
    }

    pub fn scaled(self, factor: i128) -> Range {
        let [min, max] = [self.min, self.max].map(|bound| both(bound, Some(factor), i128::checked_mul));
        match factor.signum() {
            0 => Range::only(0),
            1 => Range { min, max },
            _ => Range { min: max, max: min },
        }
    }

    /// The integers whose multiple by a factor other than zero lies in it.
    pub fn unscaled(self, factor: i128) -> Range {
        let positive = self.scaled(factor.signum());
        Range {
            min: positive.min.map(|min| -(-min).div_euclid(factor.abs())),
            max: positive.max.map(|max| max.div_euclid(factor.abs())),
        }
    }

    pub fn times(self, other: Range) -> Range {
        match (other.min, other.max) {
            (Some(min), Some(max)) => self.scaled(min).hull(self.scaled(max)),
            _ if self.size().is_some() => other.times(self),
            _ if Range::NATURAL.covers(self) && Range::NATURAL.covers(other) => Range::NATURAL,
            _ => Range::ALL,
        }
    }

    /// The quotients, rounded down, by the positive divisors in a range.
    pub fn divided(self, divisor: Range) -> Range {
        match divisor.value().filter(|&divisor| divisor > 0) {
            Some(divisor) => Range {
                min: self.min.map(|min| min.div_euclid(divisor)),
                max: self.max.map(|max| max.div_euclid(divisor)),
            },
            None => self.hull(Range::only(0)),
        }
    }
}
