//! Where the interpreter and machine code call each other.
//!
//! Calling generated code is unsafe by nature. It is sound because a unit is only evaluated by machines of the
//! program that it was compiled for. That program owns the executable memory, and it or the unit itself owns every
//! piece of code whose address the machine code holds.
#![allow(unsafe_code)]

use std::mem::offset_of;
use std::sync::atomic::Ordering;

use cranelift_jit::JITModule;

use crate::code::{Outcome, Unit};
use crate::{Code, Evaluated, Machine, Tag, Value};

/// A word that is no value. The registers then say what happened.
pub const INTERRUPTED: u64 = u64::MAX;
/// What [`inspect`] gives for a sequence. A constructor's number is below it, and all else above.
pub const SEQUENCE: u64 = 1 << 32;

pub const STACK: usize = offset_of!(Machine, registers.stack);
pub const STACK_LENGTH: usize = offset_of!(Machine, registers.stack_length);
pub const TOP: usize = offset_of!(Machine, top);
pub const DEPTH: usize = offset_of!(Machine, depth);
pub const FUEL: usize = offset_of!(Machine, fuel);

/// The part of a machine that only machine code needs.
#[derive(Default)]
pub struct Registers {
    /// Where the machine's stack is. It may move whenever the interpreter runs.
    stack: usize,
    stack_length: usize,
    interruption: Option<Outcome>,
    pub(super) phase: u32,
}

/// Executable memory, which is freed with its program.
pub struct Memory(pub Option<JITModule>);

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: a machine borrows the program, so none is running.
        self.0.take().into_iter().for_each(|module| unsafe { module.free_memory() });
    }
}

#[inline]
pub fn enter<'p>(machine: &mut Machine<'p>, unit: &'p Unit, base: u32) -> Option<Outcome> {
    let address = unit.entry.address.load(Ordering::Acquire);
    if address.is_null() {
        return None;
    }
    // SAFETY: the generator gives every unit this signature.
    let code =
        unsafe { std::mem::transmute::<*mut u8, extern "C" fn(*mut Machine<'p>, u64) -> u64>(address) };
    machine.locate_stack();
    match code(machine, u64::from(base)) {
        INTERRUPTED => machine.registers.interruption.take(),
        word => Some(Outcome::Value(Value(word))),
    }
}

impl Machine<'_> {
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
pub extern "C" fn interpret<'p>(machine: &mut Machine<'p>, code: &'p Code, base: u64) -> u64 {
    let result = machine.eval(code, base as u32);
    machine.hand_back(result)
}

/// Finishes the evaluation of code whose operands have their values.
pub extern "C" fn complete<'p>(
    machine: &mut Machine<'p>,
    code: &'p Code,
    operands: *const Value,
    count: usize,
    base: u64,
) -> u64 {
    // SAFETY: the caller has put so many words into its own frame.
    let operands = unsafe { std::slice::from_raw_parts(operands, count) };
    let mut place = |start: u32| {
        machine.extend_to(start + count as u32);
        machine.stack[start as usize..][..count].copy_from_slice(operands);
    };
    let result = match code {
        Code::TailCall(routine, _) => {
            place(base as u32);
            return machine.interrupt(Outcome::TailCall(*routine));
        }
        Code::Call(routine, _) => {
            place(base as u32);
            machine.call(*routine, base as u32)
        }
        Code::Binary(op, parts) => machine.binary(*op, operands[0], operands[1], &parts.2),
        Code::Unary(op, parts) => machine.operate(*op, operands, &parts.1),
        Code::Bounded(op, parts) => machine.operate(*op, operands, &parts.3),
        Code::Ternary(parts) => machine.operate(parts.1.op.expect("an operation's site"), operands, &parts.1),
        Code::Make(tag, _) => Ok(machine.make(*tag, operands)),
        Code::Cell(cell) => Ok(machine.read_cell(*cell)),
        Code::Apply(_, site) => machine.apply_first(operands, site),
        Code::If(parts) => machine.undecided_choice(operands, &parts.1),
        Code::Connective(_, _, site) | Code::Undefined(_, site) => machine.undefined(site, operands),
        _ => unreachable!("machine code completes nothing else"),
    };
    machine.hand_back(result)
}

/// Goes on after a callee, whose frame is at `base`, was interrupted.
pub extern "C" fn resume(machine: &mut Machine, base: u64) -> u64 {
    let Some(Outcome::TailCall(routine)) = machine.registers.interruption else { return INTERRUPTED };
    let result =
        machine.open(routine, base as u32).and_then(|routine| machine.eval(&routine.body, base as u32));
    machine.hand_back(result)
}

/// The number of the handler that catches the pending fault, or a number past the last.
pub extern "C" fn catch(machine: &mut Machine, code: &Code) -> usize {
    match (code, &machine.registers.interruption) {
        (Code::Catch(_, handlers), Some(Outcome::Fault(fault))) => {
            fault.handler(handlers).unwrap_or(handlers.len())
        }
        _ => unreachable!("only a fault interrupts the body of a `catch`"),
    }
}

/// The rest of a list that is not empty.
pub extern "C" fn rest(machine: &mut Machine, list: u64) -> u64 {
    let rest = machine.rest(Value(list));
    machine.hand_back(Ok(rest))
}

/// The kind of a value. Writes the address and the number of its parts.
pub extern "C" fn inspect(machine: &Machine, value: u64, parts: &mut [usize; 2]) -> u64 {
    let Some(node) = machine.program.heap.node(Value(value)) else {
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
