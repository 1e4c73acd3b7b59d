//! Exact fractions of machine integers. An operation gives None where a number would overflow.

use std::cmp::Ordering;

use crate::term::gcd;

/// It is in lowest terms, with a positive denominator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ratio {
    above: i128,
    below: i128,
}

impl Ratio {
    pub const fn whole(value: i128) -> Ratio {
        Ratio { above: value, below: 1 }
    }

    /// The denominator is not zero.
    pub fn new(above: i128, below: i128) -> Option<Ratio> {
        if below == 1 {
            return Some(Ratio::whole(above));
        }
        let divisor = gcd(above.checked_abs()?, below.checked_abs()?) * below.signum();
        Some(Ratio { above: above / divisor, below: below / divisor })
    }

    pub fn integer(self) -> Option<i128> {
        (self.below == 1).then_some(self.above)
    }

    pub fn floor(self) -> i128 {
        self.integer().unwrap_or_else(|| self.above.div_euclid(self.below))
    }

    pub fn plus(self, other: Ratio) -> Option<Ratio> {
        if self.below == other.below {
            return Ratio::new(self.above.checked_add(other.above)?, self.below);
        }
        let above = self.above.checked_mul(other.below)?.checked_add(other.above.checked_mul(self.below)?)?;
        Ratio::new(above, self.below.checked_mul(other.below)?)
    }

    /// Its product with a fraction whose denominator is not zero.
    pub fn times(self, above: i128, below: i128) -> Option<Ratio> {
        Ratio::new(self.above.checked_mul(above)?, self.below.checked_mul(below)?)
    }

    pub fn compare(self, integer: i128) -> Ordering {
        self.floor().cmp(&integer).then(self.below.cmp(&1))
    }
}
