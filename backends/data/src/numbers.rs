//! Large integers, rationals and floats, and conversions between types.

use dashu_int::ops::{Abs, BitTest, RemEuclid, SquareRoot, UnsignedAbs};
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;
use pahub_ir::{IntType, Op, Type};

use crate::code::Site;
use crate::{Evaluated, Evaluator, Fault, Heap, Tag, Value};

/// A number beyond this many bits is taken for a runaway computation.
const MAX_BITS: usize = 1 << 20;

impl Heap {
    pub fn make_integer(&self, value: &IBig) -> Value {
        i64::try_from(value).ok().and_then(Value::small).unwrap_or_else(|| {
            let bytes = value.unsigned_abs().to_le_bytes();
            let digit =
                |bytes: &[u8]| bytes.iter().rev().fold(0, |digit, &byte| digit << 8 | u32::from(byte));
            let digits: Vec<Value> = bytes.chunks(4).map(|bytes| Value::count(digit(bytes))).collect();
            self.make(Tag::Big(*value < IBig::ZERO), &digits)
        })
    }

    pub fn make_rational(&self, value: &RBig) -> Value {
        let numerator = self.make_integer(value.numerator());
        match value.denominator().is_one() {
            true => numerator,
            false => {
                self.make(Tag::Ratio, &[numerator, self.make_integer(&value.denominator().clone().into())])
            }
        }
    }

    pub fn make_float(&self, value: f64) -> Value {
        // Adding zero turns -0.0 into 0.0, which must be the same value.
        let bits = (value + 0.0).to_bits();
        self.make(Tag::Float, &[Value::count((bits >> 32) as u32), Value::count(bits as u32)])
    }

    pub fn make_string(&self, text: &str) -> Value {
        self.make(Tag::Sequence, &text.chars().map(|c| Value::count(c.into())).collect::<Vec<_>>())
    }

    fn digits(&self, value: Value) -> impl Iterator<Item = u32> {
        self.parts(value).iter().map(|digit| (digit.bits() >> 2) as u32)
    }

    pub fn integer(&self, value: Value) -> IBig {
        value.as_small().map(IBig::from).unwrap_or_else(|| {
            let bytes: Vec<u8> = self.digits(value).flat_map(u32::to_le_bytes).collect();
            let size = IBig::from(UBig::from_le_bytes(&bytes));
            if self.tag(value) == Some(Tag::Big(true)) { -size } else { size }
        })
    }

    pub(crate) fn rational(&self, value: Value) -> RBig {
        match (self.tag(value), self.parts(value)) {
            (Some(Tag::Ratio), &[above, below]) => {
                RBig::from_parts_signed(self.integer(above), self.integer(below))
            }
            _ => self.integer(value).into(),
        }
    }

    pub(crate) fn float(&self, value: Value) -> f64 {
        match self.tag(value) {
            Some(Tag::Float) => {
                f64::from_bits(self.digits(value).fold(0, |bits, half| bits << 32 | u64::from(half)))
            }
            _ => self.rational(value).to_f64().value(),
        }
    }

    pub(crate) fn string(&self, value: Value) -> String {
        self.digits(value).filter_map(char::from_u32).collect()
    }
}

impl Evaluator<'_> {
    /// Arithmetic of any size. None where it is undefined.
    pub(crate) fn calculate(&mut self, op: Op, operands: &[Value], site: &Site) -> Evaluated<Option<Value>> {
        let heap = &self.program.heap;
        let left = operands[0];
        let right = operands[operands.len() - 1];
        if let (Op::Wrap, Some(value), Type::Int(bounds)) = (op, left.as_small(), &site.result)
            && let (Some(min), Some(max)) = (bounds.min, bounds.max)
            && let Some(size) = max.checked_sub(min).filter(|size| *size < 1 << 40)
        {
            return Ok(Value::small(min + (value - min).rem_euclid(size + 1)));
        }
        self.spend(8 + heap.parts(left).len() * heap.parts(right).len() / 16);
        let too_large = || Fault::error(format!("a number grows beyond {MAX_BITS} bits"), site.pos);
        Ok(match &self.program.heads[site.head as usize].operands[0] {
            Type::Float if op == Op::Floor => {
                RBig::try_from(heap.float(left)).ok().map(|exact| heap.make_integer(&exact.floor()))
            }
            Type::Float => {
                let result = on_floats(op, heap.float(left), heap.float(right));
                result.filter(|result| result.is_finite()).map(|result| heap.make_float(result))
            }
            operand_type => {
                let left = heap.rational(left);
                let right = heap.rational(right);
                if expected_bits(op, &left, &right) > MAX_BITS {
                    return Err(too_large());
                }
                match (operand_type, op) {
                    (Type::Rational, _) | (_, Op::Divide) => {
                        on_rationals(op, left, right).map(|result| heap.make_rational(&result))
                    }
                    _ => on_integers(op, left.into_parts().0, right.into_parts().0, &site.result)
                        .map(|result| heap.make_integer(&result)),
                }
            }
        })
    }

    pub(crate) fn convert(&mut self, value: Value, site: &Site) -> Evaluated<Option<Value>> {
        let heap = &self.program.heap;
        Ok(match (&self.program.heads[site.head as usize].operands[0], &site.result) {
            (Type::Data(_), Type::Int(_)) => match heap.tag(value) {
                Some(Tag::Constructor(index)) => Some(Value::count(index)),
                _ => Some(value),
            },
            (Type::Rational, Type::Int(_)) => (heap.tag(value) != Some(Tag::Ratio)).then_some(value),
            (Type::Int(_) | Type::Rational, Type::Float) => Some(heap.make_float(heap.float(value))),
            (Type::Int(_), Type::Char) => {
                value.as_small().and_then(|code| char::from_u32(code.try_into().ok()?)).map(|_| value)
            }
            (Type::Int(_), Type::String) => Some(heap.make_string(&heap.integer(value).to_string())),
            (Type::Char, Type::String) => Some(self.make(Tag::Sequence, &[value])),
            (from, to) if from.element().is_some() => self.recollect(value, to, site)?,
            _ => Some(value),
        })
    }
}

fn expected_bits(op: Op, left: &RBig, right: &RBig) -> usize {
    let bits = |number: &RBig| number.numerator().bit_len().max(number.denominator().bit_len());
    let count = usize::try_from(right.numerator().unsigned_abs()).unwrap_or(usize::MAX);
    match op {
        Op::Pow if bits(left) > 1 => bits(left).saturating_mul(count) / 2,
        Op::Mul | Op::Divide => bits(left) + bits(right),
        _ => 0,
    }
}

fn on_floats(op: Op, left: f64, right: f64) -> Option<f64> {
    Some(match op {
        Op::Neg => -left,
        Op::Abs => left.abs(),
        Op::Add => left + right,
        Op::Sub => left - right,
        Op::Mul => left * right,
        Op::Divide => left / right,
        Op::Pow => left.powf(right),
        Op::Sqrt => left.sqrt(),
        Op::Exp => left.exp(),
        Op::Log => left.ln(),
        Op::Sin => left.sin(),
        Op::Cos => left.cos(),
        Op::Atan => left.atan(),
        _ => return None,
    })
}

fn on_rationals(op: Op, left: RBig, right: RBig) -> Option<RBig> {
    Some(match op {
        Op::Neg => -left,
        Op::Abs => left.abs(),
        Op::Add => left + right,
        Op::Sub => left - right,
        Op::Mul => left * right,
        Op::Divide if !right.is_zero() => left / right,
        Op::Floor => left.floor().into(),
        Op::Pow => {
            let size = usize::try_from(right.numerator().unsigned_abs()).ok()?;
            let power = RBig::from_parts(left.numerator().pow(size), left.denominator().pow(size));
            if right < RBig::ZERO { on_rationals(Op::Divide, RBig::ONE, power)? } else { power }
        }
        _ => return None,
    })
}

fn on_integers(op: Op, left: IBig, right: IBig, result: &Type) -> Option<IBig> {
    let floor = || RBig::from_parts_signed(left.clone(), right.clone()).floor();
    Some(match (op, result) {
        (Op::Div | Op::Mod | Op::Quot | Op::Rem, _) if right.is_zero() => return None,
        (Op::Neg, _) => -left,
        (Op::Abs, _) => left.abs(),
        (Op::Floor, _) => left,
        (Op::Add, _) => left + right,
        (Op::Sub, _) => left - right,
        (Op::Mul, _) => left * right,
        (Op::Div, _) => floor(),
        (Op::Mod, _) => &left - floor() * &right,
        (Op::Quot, _) => left / right,
        (Op::Rem, _) => left % right,
        (Op::Pow, _) => left.pow(right.try_into().ok()?),
        (Op::Sqrt, _) => UBig::try_from(left).ok()?.sqrt().into(),
        (Op::BitAnd, _) => left & right,
        (Op::BitOr, _) => left | right,
        (Op::BitXor, _) => left ^ right,
        (Op::Check, Type::Int(bounds)) if is_within(&left, bounds) => left,
        (Op::Wrap, Type::Int(bounds)) => {
            let min = IBig::from(bounds.min?);
            let max = IBig::from(bounds.max?);
            (left - &min).rem_euclid(max - &min + IBig::ONE) + min
        }
        _ => return None,
    })
}

pub(crate) fn is_within(value: &IBig, bounds: &IntType) -> bool {
    bounds.min.is_none_or(|min| IBig::from(min) <= *value)
        && bounds.max.is_none_or(|max| *value <= IBig::from(max))
}
