//! Machine code for the units that a search evaluates often, made by Cranelift while the search runs.
//!
//! It shares the interpreter's frames and limits, and hands back to it whatever is rare or slow. So the two call
//! each other freely, and a result does not depend on when a unit was compiled.

mod body;
mod calls;
mod generator;
mod integers;
mod nodes;
mod runtime;

use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

use self::generator::Generator;
pub use self::runtime::Registers;
use crate::Evaluator;
use crate::code::{Outcome, Unit};

/// One evaluation in so many is counted, which keeps threads from fighting over a counter.
const SAMPLING: u32 = 64;
/// Compiling a larger unit takes too long, and its frame too much of the stack.
const MAX_SIZE: u32 = 2_000;

#[derive(Debug, Default)]
pub struct Entry {
    /// Null while the unit is interpreted.
    address: AtomicPtr<u8>,
    samples: AtomicU32,
}

/// When a unit is compiled, by the variable `PAHUB_MACHINE_CODE`.
#[derive(Clone, Copy, PartialEq)]
enum Policy {
    Never,
    /// Once interpreting it has cost about as much as compiling it will.
    WhenHot,
    Always,
}

pub struct Native {
    policy: Policy,
    generator: Mutex<Option<Generator>>,
}

impl Default for Native {
    fn default() -> Native {
        let policy = match std::env::var("PAHUB_MACHINE_CODE").as_deref() {
            Ok("never") => Policy::Never,
            Ok("always") => Policy::Always,
            _ => Policy::WhenHot,
        };
        Native { policy, generator: Mutex::new(None) }
    }
}

impl<'p> Evaluator<'p> {
    /// Runs a unit's machine code in the frame at `base`, if it has any.
    #[inline]
    pub(crate) fn run(&mut self, unit: &'p Unit, base: u32) -> Option<Outcome> {
        if unit.entry.address.load(Ordering::Relaxed).is_null() {
            // Steps of the golden ratio fall in with no loop of the model.
            self.registers.phase = self.registers.phase.wrapping_add(0x9E37_79B9);
            if self.registers.phase > u32::MAX / SAMPLING && self.program.native.policy != Policy::Always {
                return None;
            }
            self.sample(unit);
        }
        runtime::enter(self, unit, base)
    }

    #[cold]
    fn sample(&mut self, unit: &'p Unit) {
        let native = &self.program.native;
        let patience = match native.policy {
            _ if unit.size > MAX_SIZE => return,
            Policy::Never => return,
            Policy::WhenHot => ((1 << 15) + 1024 * unit.size) / SAMPLING,
            Policy::Always => 0,
        };
        // One thread compiles it, once, while the others go on interpreting.
        if unit.entry.samples.fetch_add(1, Ordering::Relaxed) != patience {
            return;
        }
        let mut generator = native.generator.lock().expect("no thread panics with the lock");
        if generator.is_none() {
            *generator = Generator::new();
        }
        // A system that forbids executable memory leaves the unit to the interpreter.
        let compile = || generator.as_mut()?.compile(self.program, unit);
        if let Some(address) = stacker::grow(16 << 20, compile) {
            unit.entry.address.store(address.cast_mut(), Ordering::Release);
        }
    }
}
