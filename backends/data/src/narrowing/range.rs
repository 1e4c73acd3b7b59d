//! Interval arithmetic (Moore, "Interval Analysis", 1966), on integers and on rationals between two integers.

use pahub_ir::{Op, Type};

/// The finite ends of a range stay small integers.
const LARGEST: i64 = 1 << 60;

/// Both ends are included. A missing one is infinite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Range {
    pub low: Option<i64>,
    pub high: Option<i64>,
}

/// Two ends, combined. A result that is too large is given up, which only widens a range.
fn both(left: Option<i64>, right: Option<i64>, combine: fn(i64, i64) -> Option<i64>) -> Option<i64> {
    combine(left?, right?).filter(|end| (-LARGEST..=LARGEST).contains(end))
}

impl Range {
    pub const ALL: Range = Range { low: None, high: None };

    pub fn only(value: i64) -> Range {
        let end = both(Some(value), Some(0), i64::checked_add);
        Range { low: end, high: end }
    }

    pub fn of_type(ty: &Type) -> Range {
        let small = |end| both(end, Some(0), i64::checked_add);
        if let Type::Int(int) = ty { Range { low: small(int.min), high: small(int.max) } } else { Range::ALL }
    }

    pub fn single(self) -> Option<i64> {
        self.low.filter(|_| self.low == self.high)
    }

    pub fn within(self, other: Range) -> Range {
        Range { low: self.low.max(other.low), high: [self.high, other.high].into_iter().flatten().min() }
    }

    /// Its value nearest to zero.
    pub fn simplest(self) -> i64 {
        self.low.unwrap_or(0).max(0).min(self.high.unwrap_or(i64::MAX))
    }

    /// Two ranges that make it up, the infinite one last. None if that would start beyond the small integers.
    pub fn halves(self) -> Option<[Range; 2]> {
        let cut = |last: i64| [Range { high: Some(last), ..self }, Range { low: Some(last + 1), ..self }];
        match (self.low, self.high) {
            (Some(low), Some(high)) => Some(cut((low + high).div_euclid(2))),
            (Some(low), None) => (low < LARGEST / 4).then(|| cut(low + low.abs().max(1))),
            (None, Some(_)) => self.negated().halves().map(|halves| halves.map(Range::negated)),
            (None, None) => Some(cut(-1)),
        }
    }

    /// Whether all its values are less than all those of the other, or else at most as large.
    pub fn is_below(self, other: Range, strictly: bool) -> bool {
        self.high.zip(other.low).is_some_and(|(high, low)| high < low || high == low && !strictly)
    }

    pub fn is_apart(self, other: Range) -> bool {
        self.is_below(other, true) || other.is_below(self, true)
    }

    fn negated(self) -> Range {
        Range { low: self.high.map(|high| -high), high: self.low.map(|low| -low) }
    }

    fn is_natural(self) -> bool {
        self.low >= Some(0)
    }

    fn plus(self, other: Range) -> Range {
        Range {
            low: both(self.low, other.low, i64::checked_add),
            high: both(self.high, other.high, i64::checked_add),
        }
    }

    fn max(self, other: Range) -> Range {
        Range { low: self.low.max(other.low), high: self.high.zip(other.high).map(|(own, its)| own.max(its)) }
    }

    fn abs(self) -> Range {
        self.max(self.negated()).max(Range::only(0))
    }

    fn times(self, other: Range) -> Range {
        let is_negative = |range: Range| !range.is_natural() && range.negated().is_natural();
        if self.is_natural() && other.is_natural() {
            let low = both(self.low, other.low, i64::checked_mul).or(Some(LARGEST));
            Range { low, high: both(self.high, other.high, i64::checked_mul) }
        } else if is_negative(self) {
            self.negated().times(other).negated()
        } else if is_negative(other) {
            self.times(other.negated()).negated()
        } else {
            let high = self.abs().times(other.abs()).high;
            Range { low: high.map(|high| -high), high }
        }
    }

    /// The quotients by a positive divisor, rounded down.
    fn over(self, divisor: Range) -> Range {
        let least = |dividend: i64, by_large: bool| match if by_large { divisor.high } else { divisor.low } {
            Some(divisor) => dividend.div_euclid(divisor),
            None => -i64::from(dividend < 0),
        };
        Range {
            low: self.low.map(|low| least(low, low >= 0)),
            high: self.high.map(|high| least(high, high < 0)),
        }
    }

    fn power(self, exponent: Range) -> Range {
        let raise = |base: i64, exponent: i64| base.checked_pow(exponent.try_into().ok()?);
        let high = both(self.high, exponent.high, raise).map(|high| high.max(1));
        match exponent.single() {
            _ if !exponent.is_natural() => Range::ALL,
            _ if self.low == Some(0) => Range { low: Some(0), high },
            _ if self.is_natural() && self.low == Some(1) => Range { low: Some(1), high },
            _ if self.is_natural() => {
                Range { low: both(self.low, exponent.low, raise).or(Some(LARGEST)), high }
            }
            Some(even) if even % 2 == 0 => self.abs().power(exponent),
            _ => Range::ALL,
        }
    }

    /// A range that holds every result of an operation on numbers of two ranges. A unary one reads the first.
    pub fn after(op: Op, left: Range, right: Range) -> Range {
        let has_divisor = right.low >= Some(1);
        match op {
            Op::Check | Op::Convert | Op::Floor => left,
            Op::Neg => left.negated(),
            Op::Abs => left.abs(),
            Op::Add => left.plus(right),
            Op::Sub => left.plus(right.negated()),
            Op::Mul => left.times(right),
            Op::Max => left.max(right),
            Op::Min => left.negated().max(right.negated()).negated(),
            Op::Pow => left.power(right),
            Op::Sqrt if left.is_natural() => {
                Range { low: left.low.map(i64::isqrt), high: left.high.map(i64::isqrt) }
            }
            Op::Div if has_divisor => left.over(right),
            Op::Divide if has_divisor => {
                Range { low: left.over(right).low, ..left.negated().over(right).negated() }
            }
            Op::Mod if has_divisor => Range { low: Some(0), high: right.high.map(|high| high - 1) },
            _ => Range::ALL,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exactly(op: Op, left: i64, right: i64) -> Option<f64> {
        let x = left as f64;
        let y = right as f64;
        let result = match op {
            Op::Neg => -x,
            Op::Abs => x.abs(),
            Op::Add => x + y,
            Op::Sub => x - y,
            Op::Mul => x * y,
            Op::Max => x.max(y),
            Op::Min => x.min(y),
            Op::Pow => x.powi(right as i32),
            Op::Sqrt => x.sqrt().floor(),
            Op::Div => (x / y).floor(),
            Op::Divide => x / y,
            _ => x - y * (x / y).floor(),
        };
        result.is_finite().then_some(result)
    }

    #[test]
    fn a_result_lies_in_the_range_of_results() {
        let ends = || [None].into_iter().chain((-3..=3).map(Some));
        let ranges = ends().flat_map(|low| ends().map(move |high| Range { low, high }));
        let values = |range: Range| range.low.unwrap_or(-5)..=range.high.unwrap_or(5);
        let ranges: Vec<Range> = ranges.filter(|range| !values(*range).is_empty()).collect();
        use Op::*;
        for op in [Neg, Abs, Add, Sub, Mul, Max, Min, Pow, Sqrt, Div, Divide, Mod] {
            for (&left, &right) in
                ranges.iter().flat_map(|left| ranges.iter().map(move |right| (left, right)))
            {
                let Range { low, high } = Range::after(op, left, right);
                for result in values(left).flat_map(|x| values(right).filter_map(move |y| exactly(op, x, y)))
                {
                    let is_inside = low.is_none_or(|low| low as f64 <= result)
                        && high.is_none_or(|high| result <= high as f64);
                    assert!(is_inside, "{op:?} of {left:?} and {right:?} can give {result}");
                }
            }
        }
    }
}
