//! Calls in machine code. They count work and depth as the interpreter does, and leave the limits to it.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, MemFlagsData};

use super::body::{Body, Word};
use super::runtime::{self, DEPTH, FUEL, INTERRUPTED, STACK_LENGTH, TOP};
use crate::Code;
use crate::code::Routine;
use crate::decision::Decision;
use crate::evaluator::{CALLS_BETWEEN_STACK_CHECKS, MAX_CALL_DEPTH};

/// The most code that takes the place of one call, with all that it calls.
const MAX_INLINED: u32 = 80;

impl<'a> Body<'a, '_> {
    pub fn call(&mut self, code: &'a Code, callee: &'a Routine, arguments: &[Word]) -> Word {
        let slots: Vec<(u32, Word)> = (0..).zip(arguments.iter().copied()).collect();
        let allowed = if self.is_inlining { MAX_INLINED } else { MAX_INLINED.min(self.room) };
        let mut room = allowed;
        if self.fits_inline(&callee.body, &mut room) {
            if !self.is_inlining {
                self.room -= allowed - room;
            }
            let outer =
                (std::mem::replace(&mut self.scope, slots), std::mem::replace(&mut self.is_inlining, true));
            let result = self.code(&callee.body);
            (self.scope, self.is_inlining) = outer;
            return result;
        }
        let Code::Unit(unit) = &callee.body else { unreachable!("the body of a routine is a unit") };
        if let Code::TailCall(..) = code {
            if std::ptr::eq(&**unit, self.unit) {
                let slow = self.cold();
                self.spend(slow);
                self.store(self.base, &slots);
                self.go(self.start, &[]);
                self.enter(slow);
            }
            return self.complete(code, arguments);
        }
        let slow = self.cold();
        let interrupted = self.cold();
        let returned = self.join();
        let end = self.join();
        let start = self.counter(TOP);
        let depth = self.counter(DEPTH);
        let entry = self.address(&unit.entry.address);
        let entry = self.builder.ins().atomic_load(I64, MemFlagsData::trusted(), entry);
        self.require_true(entry, slow);
        let deeper = self.builder.ins().iadd_imm_s(depth, 1);
        let until_check = self.builder.ins().band_imm_s(deeper, i64::from(CALLS_BETWEEN_STACK_CHECKS - 1));
        self.require_true(until_check, slow);
        self.require(IntCC::UnsignedLessThan, depth, MAX_CALL_DEPTH.into(), slow);
        let top = self.builder.ins().iadd_imm_s(start, i64::from(callee.frame_size));
        let length = self.register(STACK_LENGTH);
        let has_room = self.builder.ins().icmp(IntCC::UnsignedLessThanOrEqual, top, length);
        self.require_true(has_room, slow);
        self.spend(slow);
        self.store(start, &slots);
        self.set_counter(TOP, top);
        self.set_counter(DEPTH, deeper);
        let result = self.invoke_at(entry, &[self.evaluator, start]);
        self.require(IntCC::NotEqual, result, INTERRUPTED as i64, interrupted);
        self.go(returned, &[result]);

        self.enter(interrupted);
        let result = self.invoke(runtime::resume as *const (), &[self.evaluator, start]);
        let result = self.checked(result);
        let result = self.finish(returned, result);
        self.set_counter(TOP, start);
        self.set_counter(DEPTH, depth);
        self.go(end, &[result]);

        self.enter(slow);
        let result = self.complete_at(code, arguments, start);
        self.finish(end, result)
    }

    fn spend(&mut self, exhausted: Block) {
        let fuel = self.register(FUEL);
        let fuel = self.builder.ins().iadd_imm_s(fuel, -1);
        self.require(IntCC::SignedGreaterThan, fuel, 0, exhausted);
        self.builder.ins().store(MemFlagsData::trusted(), fuel, self.evaluator, FUEL as i32);
    }

    /// Whether code needs no frame, and fits in the room with all that it calls. Recursion never does.
    fn fits_inline(&self, code: &Code, room: &mut u32) -> bool {
        let Some(less) = room.checked_sub(1) else { return false };
        *room = less;
        match code {
            Code::Const(_) | Code::Local(_) | Code::Cell(_) | Code::Fail(_) => true,
            Code::Shared(_) | Code::Solvable(..) | Code::Comprehension(_) | Code::Apply(..) => false,
            Code::Unit(unit) => self.fits_inline(&unit.body, room),
            Code::Unary(_, parts) => self.fits_inline(&parts.0, room),
            Code::Bounded(_, parts) => self.fits_inline(&parts.0, room),
            Code::Binary(_, parts) => self.all_fit([&parts.0, &parts.1], room),
            Code::Ternary(parts) | Code::If(parts) => self.all_fit(&parts.0, room),
            Code::Connective(_, parts, _) | Code::Make(_, parts) | Code::Undefined(parts, _) => {
                self.all_fit(parts, room)
            }
            Code::Call(routine, arguments) | Code::TailCall(routine, arguments) => {
                self.all_fit(arguments.iter().chain([&self.program.routines[*routine as usize].body]), room)
            }
            Code::Let(bindings, body) => {
                self.all_fit(bindings.iter().map(|(_, code)| code).chain([&**body]), room)
            }
            Code::Catch(body, handlers) => {
                self.all_fit(handlers.iter().map(|(_, code)| code).chain([&**body]), room)
            }
            Code::Match(matcher, bodies) => {
                self.all_fit(matcher.subjects.iter().map(|(_, code)| code).chain(bodies), room)
                    && self.guards_fit(&matcher.decision, room)
            }
        }
    }

    fn all_fit<'c>(&self, codes: impl IntoIterator<Item = &'c Code>, room: &mut u32) -> bool {
        codes.into_iter().all(|code| self.fits_inline(code, room))
    }

    fn guards_fit(&self, decision: &Decision, room: &mut u32) -> bool {
        match decision {
            Decision::Arm { guard, .. } => self.all_fit(guard, room),
            Decision::Switch { cases, .. } => cases.iter().all(|case| self.guards_fit(&case.then, room)),
            Decision::FirstOf(alternatives) => {
                alternatives.iter().all(|decision| self.guards_fit(decision, room))
            }
        }
    }
}
