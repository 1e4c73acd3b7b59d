//! The fast paths of operations on small integers, which are words shifted left by two bits. A path leaves for
//! the slow block if an operand or the result is anything else.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder};
use pahub_ir::{Op, Type};

use super::body::{Body, Word};
use crate::Value;
use crate::code::Site;

impl Body<'_, '_> {
    pub fn on_integer(&mut self, op: Op, operand: Word, site: &Site, slow: Block) -> Option<Word> {
        match (op, &site.result) {
            (Op::Not, _) => {
                self.require_clear(operand, !Value::TRUE.bits() as i64, slow);
                Some(self.builder.ins().bxor_imm_s(operand, Value::TRUE.bits() as i64))
            }
            (Op::Convert, Type::Int(_) | Type::Rational) => {
                self.require_clear(operand, 3, slow);
                Some(operand)
            }
            (Op::Neg | Op::Abs, _) => {
                let zero = self.word(0);
                let negated = self.on_integers(Op::Sub, zero, operand, slow)?;
                Some(if op == Op::Abs { self.builder.ins().smax(operand, negated) } else { negated })
            }
            _ => None,
        }
    }

    pub fn on_integers(&mut self, op: Op, left: Word, right: Word, slow: Block) -> Option<Word> {
        let relation = match op {
            Op::Eq => Some(IntCC::Equal),
            Op::Ne => Some(IntCC::NotEqual),
            Op::Lt => Some(IntCC::SignedLessThan),
            Op::Le => Some(IntCC::SignedLessThanOrEqual),
            Op::Gt => Some(IntCC::SignedGreaterThan),
            Op::Ge => Some(IntCC::SignedGreaterThanOrEqual),
            Op::Min | Op::Max | Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Mod | Op::Quot | Op::Rem => None,
            Op::BitAnd | Op::BitOr | Op::BitXor => None,
            _ => return None,
        };
        let both = self.builder.ins().bor(left, right);
        // Names too are equal only if their words are.
        self.require_clear(both, if matches!(op, Op::Eq | Op::Ne) { 1 } else { 3 }, slow);
        if let Some(relation) = relation {
            let holds = self.builder.ins().icmp(relation, left, right);
            return Some(self.truth(holds));
        }
        let (result, overflow) = match op {
            Op::Min => return Some(self.builder.ins().smin(left, right)),
            Op::Max => return Some(self.builder.ins().smax(left, right)),
            Op::BitAnd => return Some(self.builder.ins().band(left, right)),
            Op::BitOr => return Some(both),
            Op::BitXor => return Some(self.builder.ins().bxor(left, right)),
            Op::Add => self.builder.ins().sadd_overflow(left, right),
            Op::Sub => self.builder.ins().ssub_overflow(left, right),
            Op::Mul => {
                let factor = self.builder.ins().sshr_imm_s(right, 2);
                self.builder.ins().smul_overflow(left, factor)
            }
            _ => return Some(self.divide(op, left, right, slow)),
        };
        self.require(IntCC::Equal, overflow, 0, slow);
        Some(result)
    }

    fn divide(&mut self, op: Op, left: Word, right: Word, slow: Block) -> Word {
        self.require(IntCC::SignedGreaterThan, right, 0, slow);
        let remainder = self.builder.ins().srem(left, right);
        // All ones where rounding down differs from rounding towards zero.
        let borrow = if matches!(op, Op::Div | Op::Mod) {
            self.builder.ins().sshr_imm_s(remainder, 63)
        } else {
            self.word(0)
        };
        if matches!(op, Op::Mod | Op::Rem) {
            let correction = self.builder.ins().band(borrow, right);
            return self.builder.ins().iadd(remainder, correction);
        }
        let quotient = self.builder.ins().sdiv(left, right);
        let quotient = self.builder.ins().iadd(quotient, borrow);
        self.builder.ins().ishl_imm_s(quotient, 2)
    }

    /// `Check` or `Wrap`.
    pub fn bounded(&mut self, op: Op, operand: Word, min: i64, max: i64, slow: Block) -> Word {
        self.require_clear(operand, 3, slow);
        let size = max.checked_sub(min).and_then(|span| span.checked_add(1));
        if let (Op::Wrap, Some(size @ 1..0x100_0000_0000), Some(least), Some(_)) =
            (op, size, Value::small(min), Value::small(max))
            && size.count_ones() == 1
        {
            let offset = self.builder.ins().iadd_imm_s(operand, (least.bits() as i64).wrapping_neg());
            let offset = self.builder.ins().band_imm_s(offset, (size - 1) << 2);
            return self.builder.ins().iadd_imm_s(offset, least.bits() as i64);
        }
        let number = self.builder.ins().sshr_imm_s(operand, 2);
        if min > i64::MIN {
            self.require(IntCC::SignedGreaterThanOrEqual, number, min, slow);
        }
        if max < i64::MAX {
            self.require(IntCC::SignedLessThanOrEqual, number, max, slow);
        }
        operand
    }

    /// The Boolean value of a comparison.
    pub fn truth(&mut self, holds: Word) -> Word {
        let bit = self.builder.ins().uextend(I64, holds);
        self.builder.ins().ishl_imm_s(bit, 2)
    }

    pub fn require_clear(&mut self, word: Word, mask: i64, otherwise: Block) {
        let bits = self.builder.ins().band_imm_s(word, mask);
        self.require(IntCC::Equal, bits, 0, otherwise);
    }
}
