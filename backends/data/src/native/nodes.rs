//! Machine code that takes compound values apart: projections and pattern matching.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, MemFlagsData};
use pahub_ir::Op;
use pahub_source::deeper;

use super::body::{Body, Word};
use super::runtime::{self, SEQUENCE};
use crate::decision::{Case, Decision, View};
use crate::{Code, Matcher, Value};

/// What the runtime tells of a value.
#[derive(Clone, Copy)]
struct Inspected {
    kind: Word,
    parts: Word,
    length: Word,
}

impl<'a> Body<'a, '_> {
    fn inspect(&mut self, value: Word) -> Inspected {
        let buffer = self.buffer(2);
        let kind = self.invoke(runtime::inspect as *const (), &[self.evaluator, value, buffer]);
        Inspected { kind, parts: self.part(buffer, 0), length: self.part(buffer, 1) }
    }

    fn part(&mut self, parts: Word, position: u32) -> Word {
        self.builder.ins().load(I64, MemFlagsData::trusted(), parts, position as i32 * 8)
    }

    fn inspect_as(&mut self, value: Word, kind: u64, otherwise: Block) -> Inspected {
        let node = self.inspect(value);
        self.require(IntCC::Equal, node.kind, kind as i64, otherwise);
        node
    }

    fn checked_part(&mut self, node: Inspected, position: u32, otherwise: Block) -> Word {
        self.require(IntCC::UnsignedGreaterThan, node.length, position.into(), otherwise);
        self.part(node.parts, position)
    }

    pub fn on_node(&mut self, op: Op, operand: Word, slow: Block) -> Option<Word> {
        let (kind, position) = match op {
            Op::Head => (SEQUENCE, 0),
            Op::Component(position) => (SEQUENCE, position),
            Op::Field(constructor, position) => (constructor.into(), position),
            Op::Size => {
                let length = self.inspect_as(operand, SEQUENCE, slow).length;
                return Some(self.builder.ins().ishl_imm_s(length, 2));
            }
            Op::Is(constructor) => {
                let kind = self.inspect(operand).kind;
                self.require(IntCC::UnsignedLessThan, kind, SEQUENCE as i64, slow);
                let holds = self.builder.ins().icmp_imm_s(IntCC::Equal, kind, i64::from(constructor));
                return Some(self.truth(holds));
            }
            _ => return None,
        };
        let node = self.inspect_as(operand, kind, slow);
        Some(self.checked_part(node, position, slow))
    }

    pub fn element(&mut self, sequence: Word, index: Word, slow: Block) -> Word {
        self.require_clear(index, 3, slow);
        let node = self.inspect_as(sequence, SEQUENCE, slow);
        let position = self.builder.ins().sshr_imm_s(index, 2);
        let is_within = self.builder.ins().icmp(IntCC::UnsignedLessThan, position, node.length);
        self.require_true(is_within, slow);
        let offset = self.builder.ins().ishl_imm_s(position, 3);
        let address = self.builder.ins().iadd(node.parts, offset);
        self.part(address, 0)
    }

    pub fn select(&mut self, matcher: &'a Matcher, bodies: &'a [Code]) -> Word {
        self.bind(&matcher.subjects);
        let unmatched = self.cold();
        let end = self.join();
        self.decide(&matcher.decision, bodies, unmatched, end);
        self.enter(unmatched);
        let result = self.code(&bodies[bodies.len() - 1]);
        self.finish(end, result)
    }

    /// Every path ends in one of the two blocks. A decision reaches each arm once, so its body is made there.
    fn decide(&mut self, decision: &'a Decision, bodies: &'a [Code], unmatched: Block, end: Block) {
        let outer = self.scope.len();
        match decision {
            Decision::Arm { index, bindings, guard } => {
                for &(to, from) in bindings {
                    let value = self.local(from);
                    self.scope.push((to, value));
                }
                if let Some(guard) = guard {
                    let holds = self.code(guard);
                    self.require(IntCC::Equal, holds, Value::TRUE.bits() as i64, unmatched);
                }
                let result = self.code(&bodies[*index as usize]);
                self.go(end, &[result]);
            }
            Decision::FirstOf(alternatives) => {
                for alternative in alternatives {
                    let next = self.builder.create_block();
                    self.decide(alternative, bodies, next, end);
                    self.enter(next);
                }
                self.go(unmatched, &[]);
            }
            Decision::Switch { subject, view, cases } => {
                let value = self.local(*subject);
                let (key, node) = self.view(value, *view, unmatched);
                let blocks = self.switch(key, cases.iter().map(|case| case.key), unmatched);
                for (block, case) in blocks.into_iter().zip(cases) {
                    self.enter(block);
                    node.into_iter().for_each(|node| self.take_apart(value, node, *view, case, unmatched));
                    deeper(|| self.decide(&case.then, bodies, unmatched, end));
                    self.scope.truncate(outer);
                }
            }
        }
        self.scope.truncate(outer);
    }

    /// The key by which a switch goes.
    fn view(&mut self, value: Word, view: View, unmatched: Block) -> (Word, Option<Inspected>) {
        let node = match view {
            View::Word => return (value, None),
            View::Constructor => self.inspect(value),
            View::Tuple | View::Emptiness => self.inspect_as(value, SEQUENCE, unmatched),
        };
        let key = match view {
            View::Tuple => self.word(0),
            View::Emptiness => {
                let one = self.word(1);
                self.builder.ins().umin(node.length, one)
            }
            _ => node.kind,
        };
        (key, Some(node))
    }

    fn take_apart(&mut self, value: Word, node: Inspected, view: View, case: &Case, unmatched: Block) {
        for &(position, slot) in &case.parts {
            let part = match (view, position) {
                (View::Emptiness, 1) => self.invoke(runtime::rest as *const (), &[self.evaluator, value]),
                _ => self.checked_part(node, position, unmatched),
            };
            self.scope.push((slot, part));
        }
    }
}
