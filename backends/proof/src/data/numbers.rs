//! Arithmetic, as the language has it: a check fails outside its type, and a wrap goes round.

use pahub_ir::{Op, Type};

use super::{Evaluator, range_of};
use crate::setback::Done;
use crate::term::{Range, Term};
use crate::value::Value;

const MOST_BITS: u32 = 64;
const LARGEST_EXPONENT: i128 = 100;

impl Evaluator<'_> {
    pub(super) fn calculate(&mut self, op: Op, operands: &[Term], result: &Type) -> Done<Term> {
        let left = operands[0];
        let right = operands[operands.len() - 1];
        Ok(match op {
            Op::Neg => self.terms.negative(left),
            Op::Abs => {
                let is_natural = self.terms.at_most(Term::ZERO, left);
                self.terms.signed(is_natural, left)
            }
            Op::Add => self.terms.add(left, right),
            Op::Sub => self.terms.subtract(left, right),
            Op::Mul => self.terms.multiply(left, right),
            Op::Floor => left,
            Op::Div | Op::Mod | Op::Quot | Op::Rem => {
                let is_zero = self.terms.equal(right, Term::ZERO);
                let is_divisor = self.terms.not(is_zero);
                self.require(is_divisor, "a division by zero");
                let both = match op {
                    Op::Div | Op::Mod => self.terms.floor_division(left, right),
                    _ => self.terms.truncating_division(left, right),
                };
                self.context.simplify(&mut self.terms, both[usize::from(matches!(op, Op::Mod | Op::Rem))])
            }
            Op::Pow => self.power(left, right)?,
            Op::BitAnd | Op::BitOr | Op::BitXor => self.bitwise(op, [left, right])?,
            Op::Check => {
                let fits = self.terms.within(left, range_of(result));
                self.require(fits, "a number outside its type");
                left
            }
            Op::Wrap if let Range { min: Some(min), max: Some(max) } = range_of(result) => {
                if range_of(result).covers(self.range(left)) { left } else { self.terms.wrap(left, min, max) }
            }
            _ => return self.refuse("roots and real numbers"),
        })
    }

    fn power(&mut self, base: Term, exponent: Term) -> Done<Term> {
        let is_natural = self.terms.at_most(Term::ZERO, exponent);
        self.require(is_natural, "a negative power");
        if self.range(exponent).max.is_none_or(|max| max > LARGEST_EXPONENT) {
            return self.refuse("a power whose exponent has no small bound");
        }
        let power = self.by_cases(exponent, Range::NATURAL, "an exponent", |this, exponent| {
            Ok(Value::Number((0..exponent).fold(Term::ONE, |power, _| this.terms.multiply(power, base))))
        });
        power.map(|power| power.number())
    }

    /// In two's complement, where the highest bit has a negative weight.
    fn bitwise(&mut self, op: Op, operands: [Term; 2]) -> Done<Term> {
        let ranges = operands.map(|operand| self.range(operand));
        for (mask, other) in [(0, 1), (1, 0)] {
            if let (Op::BitAnd, Some(mask @ 0..)) = (op, ranges[mask].value())
                && (mask + 1).count_ones() == 1
            {
                return Ok(self.terms.wrap(operands[other], 0, mask));
            }
        }
        let fits =
            |width: &u32| Range::between(-1 << width, (1 << width) - 1).covers(ranges[0].hull(ranges[1]));
        let Some(width) = (0..=MOST_BITS).find(fits) else {
            return self.refuse("the bits of an unbounded number");
        };
        let mut bits = Vec::new();
        for position in 0..=width {
            let weight = self.terms.number(1 << position);
            let [left, right] = operands.map(|operand| {
                let shifted = self.terms.divide(operand, weight);
                let bit = self.terms.wrap(shifted, 0, 1);
                let is_set = self.terms.truth(bit);
                self.decide(is_set).map_or(is_set, Term::bool)
            });
            let is_set = match op {
                Op::BitAnd => self.terms.all(&[left, right]),
                Op::BitOr => self.terms.any(&[left, right]),
                _ => {
                    let flipped = self.terms.not(right);
                    self.terms.choice(left, flipped, right)
                }
            };
            bits.push((
                self.terms.indicator(is_set),
                if position == width { -1 << position } else { 1 << position },
            ));
        }
        Ok(self.terms.sum(&bits, 0))
    }
}
