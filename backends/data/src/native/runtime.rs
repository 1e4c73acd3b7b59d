//! Where the interpreter and machine code call each other.
//!
//! Calling generated code is unsafe by nature. It is sound because a unit is only evaluated by evaluators of the
//! program that it was compiled for. That program owns the executable memory, and it or the unit itself owns every
//! piece of code whose address the machine code holds.
#![allow(unsafe_code)]

use std::mem::offset_of;
use std::sync::atomic::Ordering;

use cranelift_jit::JITModule;

use crate::code::{Outcome, Unit};
use crate::{Code, Evaluated, Evaluator, Tag, Value};

/// A word that is no value. The registers then say what happened.
pub const INTERRUPTED: u64 = u64::MAX;
/// What [`inspect`] gives for a sequence. A constructor's number is below it, and all else above.
pub const SEQUENCE: u64 = 1 << 32;

pub const STACK: usize = offset_of!(Evaluator, registers.stack);
pub const STACK_LENGTH: usize = offset_of!(Evaluator, registers.stack_length);
pub const TOP: usize = offset_of!(Evaluator, top);
pub const DEPTH: usize = offset_of!(Evaluator, depth);
pub const FUEL: usize = offset_of!(Evaluator, fuel);

/// The part of an evaluator that only machine code needs.
#[derive(Default)]
pub struct Registers {
    /// Where the evaluator's stack is. It may move whenever the interpreter runs.
    stack: usize,
    stack_length: usize,
    interruption: Option<Outcome>,
    pub(super) phase: u32,
}

/// Executable memory, which is freed with its program.
pub struct Memory(pub Option<JITModule>);

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: an evaluator borrows the program, so none is running.
        self.0.take().into_iter().for_each(|module| unsafe { module.free_memory() });
    }
}

#[inline]
pub fn enter<'p>(evaluator: &mut Evaluator<'p>, unit: &'p Unit, base: u32) -> Option<Outcome> {
    let address = unit.entry.address.load(Ordering::Acquire);
    if address.is_null() {
        return None;
    }
    // SAFETY: the generator gives every unit this signature.
    let code =
        unsafe { std::mem::transmute::<*mut u8, extern "C" fn(*mut Evaluator<'p>, u64) -> u64>(address) };
    evaluator.locate_stack();
    match code(evaluator, u64::from(base)) {
        INTERRUPTED => evaluator.registers.interruption.take(),
        word => Some(Outcome::Value(Value(word))),
    }
}

impl Evaluator<'_> {
    #[inline]
    fn locate_stack(&mut self) {
        self.registers.stack = self.stack.as_mut_ptr().expose_provenance();
        self.registers.stack_length = self.stack.len();
    }

    #[inline]
    fn hand_back(&mut self, result: Evaluated<Value>) -> u64 {
        self.locate_stack();
        result.map_or_else(|fault| self.interrupt(Outcome::Fault(fault)), Value::bits)
    }

    fn interrupt(&mut self, outcome: Outcome) -> u64 {
        self.registers.interruption = Some(outcome);
        INTERRUPTED
    }
}

/// Evaluates code whose variables are all in the frame.
pub extern "C" fn interpret<'p>(evaluator: &mut Evaluator<'p>, code: &'p Code, base: u64) -> u64 {
    let result = evaluator.eval(code, base as u32);
    evaluator.hand_back(result)
}

/// Finishes the evaluation of code whose operands have their values.
pub extern "C" fn complete<'p>(
    evaluator: &mut Evaluator<'p>,
    code: &'p Code,
    operands: *const Value,
    count: usize,
    base: u64,
) -> u64 {
    // SAFETY: the caller has put so many words into its own frame.
    let operands = unsafe { std::slice::from_raw_parts(operands, count) };
    let mut place = |start: u32| {
        evaluator.extend_to(start + count as u32);
        evaluator.stack[start as usize..][..count].copy_from_slice(operands);
    };
    let result = match code {
        Code::TailCall(routine, _) => {
            place(base as u32);
            return evaluator.interrupt(Outcome::TailCall(*routine));
        }
        Code::Call(routine, _) => {
            place(base as u32);
            evaluator.call(*routine, base as u32)
        }
        Code::Binary(op, parts) => evaluator.binary(*op, operands[0], operands[1], &parts.2),
        Code::Unary(op, parts) => evaluator.operate(*op, operands, &parts.1),
        Code::Bounded(op, parts) => evaluator.operate(*op, operands, &parts.3),
        Code::Ternary(parts) => {
            evaluator.operate(parts.1.op.expect("an operation's site"), operands, &parts.1)
        }
        Code::Make(tag, _) => Ok(evaluator.make(*tag, operands)),
        Code::Cell(cell) => Ok(evaluator.read_cell(*cell)),
        Code::Apply(_, site) => evaluator.apply_first(operands, site),
        Code::If(parts) => evaluator.undecided_choice(operands, &parts.1),
        Code::Connective(_, _, site) | Code::Undefined(_, site) => evaluator.undefined(site, operands),
        _ => unreachable!("machine code completes nothing else"),
    };
    evaluator.hand_back(result)
}

/// Goes on after a callee, whose frame is at `base`, was interrupted.
pub extern "C" fn resume(evaluator: &mut Evaluator, base: u64) -> u64 {
    let Some(Outcome::TailCall(routine)) = evaluator.registers.interruption else { return INTERRUPTED };
    let result =
        evaluator.open(routine, base as u32).and_then(|routine| evaluator.eval(&routine.body, base as u32));
    evaluator.hand_back(result)
}

/// The number of the handler that catches the pending fault, or a number past the last.
pub extern "C" fn catch(evaluator: &mut Evaluator, code: &Code) -> usize {
    match (code, &evaluator.registers.interruption) {
        (Code::Catch(_, handlers), Some(Outcome::Fault(fault))) => {
            fault.handler(handlers).unwrap_or(handlers.len())
        }
        _ => unreachable!("only a fault interrupts the body of a `catch`"),
    }
}

/// The rest of a list that is not empty.
pub extern "C" fn rest(evaluator: &mut Evaluator, list: u64) -> u64 {
    let rest = evaluator.rest(Value(list));
    evaluator.hand_back(Ok(rest))
}

/// The kind of a value. Writes the address and the number of its parts.
pub extern "C" fn inspect(evaluator: &Evaluator, value: u64, parts: &mut [usize; 2]) -> u64 {
    let Some(node) = evaluator.program.heap.node(Value(value)) else {
        *parts = [0, 0];
        return Value(value)
            .as_small()
            .filter(|&index| index as u64 <= u32::MAX.into())
            .map_or(SEQUENCE + 1, |index| index as u64);
    };
    *parts = [node.parts.as_ptr().expose_provenance(), node.parts.len()];
    match node.tag {
        Tag::Constructor(index) => index.into(),
        Tag::Sequence => SEQUENCE,
        _ => SEQUENCE + 1,
    }
}
