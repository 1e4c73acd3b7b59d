//! The state of one thread's evaluation, and the ways in which it fails.

use pahub_ir::{Op, Pos, Undefined};

use crate::code::Site;
use crate::{Code, Heap, Program, Tag, Value};

/// The work allowed between two calls of [`Evaluator::refuel`], in calls and words made: a few seconds.
pub(crate) const FUEL: i64 = 200_000_000;
pub(crate) const MAX_CALL_DEPTH: u32 = 200_000;
pub(crate) const CALLS_BETWEEN_STACK_CHECKS: u32 = 16;
const CACHE_SIZE: usize = 1 << 13;

/// A run-time error of the model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub message: String,
    pub pos: Pos,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Error,
    /// A variable has too many values to try. A partner may yet fix it.
    Unbounded,
    /// A condition is this term, which is neither true nor false.
    Undecided(Value),
}

pub type Evaluated<T> = Result<T, Box<Fault>>;

impl Fault {
    #[cold]
    pub fn error(message: impl Into<String>, pos: Pos) -> Box<Fault> {
        Box::new(Fault { message: message.into(), pos, cause: Cause::Error })
    }

    /// The position of the handler that catches it.
    pub(crate) fn handler(&self, handlers: &[(String, Code)]) -> Option<usize> {
        handlers.iter().position(|(name, _)| *name == self.message)
    }
}

pub struct Evaluator<'p> {
    pub program: &'p Program,
    /// Frames, one above the other. A slot is written before it is read, so none is ever cleared.
    pub stack: Vec<Value>,
    /// The first free slot of the stack.
    pub top: u32,
    /// The present values of the shared variables.
    pub cells: Vec<Value>,
    /// The cells that were read, in order, with repetitions.
    pub cells_read: Vec<u32>,
    /// The names that the environment may send, besides a fresh one.
    pub known_names: Vec<Value>,
    pub(crate) depth: u32,
    pub(crate) fuel: i64,
    /// Nodes made lately, by hash, which spares the heap's locks.
    recent_nodes: Box<[(u32, Value)]>,
    recent_results: Box<[(Op, [Value; 2], Value)]>,
    pub(crate) domains: rustc_hash::FxHashMap<pahub_ir::Type, std::sync::Arc<[Value]>>,
    pub(crate) narrowed: crate::narrowing::Remembered,
}

impl<'p> Evaluator<'p> {
    pub fn new(program: &'p Program) -> Evaluator<'p> {
        Evaluator {
            program,
            stack: Vec::new(),
            top: 0,
            cells: vec![Value::FALSE; program.cells.len()],
            cells_read: Vec::new(),
            known_names: Vec::new(),
            depth: 0,
            fuel: FUEL,
            recent_nodes: vec![Default::default(); CACHE_SIZE].into(),
            recent_results: vec![(Op::Not, [Value::HOLE; 2], Value::HOLE); CACHE_SIZE].into(),
            domains: Default::default(),
            narrowed: Default::default(),
        }
    }

    /// Starts a new evaluation: the stack is empty, and the limit on work counts from here.
    pub fn refuel(&mut self) {
        (self.fuel, self.top, self.depth) = (FUEL, 0, 0);
    }

    /// Accounts for work. False once the evaluation has taken too much.
    #[inline]
    pub fn spend(&mut self, work: usize) -> bool {
        self.fuel -= work as i64;
        self.fuel > 0
    }

    #[inline]
    pub fn get(&self, address: u32) -> Value {
        self.stack[address as usize]
    }

    #[inline]
    pub fn set(&mut self, address: u32, value: Value) {
        self.stack[address as usize] = value;
    }

    /// Makes `top` the first free slot.
    #[inline]
    pub fn extend_to(&mut self, top: u32) {
        if self.stack.len() < top as usize {
            self.stack.resize(top as usize * 2, Value::FALSE);
        }
        self.top = top;
    }

    #[inline]
    pub fn push(&mut self, value: Value) {
        self.extend_to(self.top + 1);
        self.set(self.top - 1, value);
    }

    pub fn make(&mut self, tag: Tag, parts: &[Value]) -> Value {
        let heap = &self.program.heap;
        let hash = Heap::hash(tag, parts);
        self.fuel -= parts.len() as i64;
        let entry = &mut self.recent_nodes[hash as usize % CACHE_SIZE];
        if entry.0 != hash || !heap.node(entry.1).is_some_and(|node| node.tag == tag && *node.parts == *parts)
        {
            *entry = (hash, heap.make_hashed(hash, tag, parts));
            // A new node stays, so the limit on work must bound the memory too.
            self.fuel -= 16 + 3 * parts.len() as i64;
        }
        entry.1
    }

    /// The node of the values on the stack from `start` up, which are popped.
    pub fn make_popped(&mut self, tag: Tag, start: u32) -> Value {
        let stack = std::mem::take(&mut self.stack);
        let value = self.make(tag, &stack[start as usize..self.top as usize]);
        (self.stack, self.top) = (stack, start);
        value
    }

    /// The result of an operation that builds a collection, computed only if it was not lately.
    #[inline]
    pub(crate) fn remembered(
        &mut self,
        op: Op,
        operands: [Value; 2],
        compute: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let hash = Heap::hash(Tag::Combined(op), &operands) as usize % CACHE_SIZE;
        let (known_op, known_operands, result) = self.recent_results[hash];
        if known_op == op && known_operands == operands {
            return result;
        }
        let result = compute(self);
        self.recent_results[hash] = (op, operands, result);
        result
    }

    /// The outcome of an application that has no result.
    #[cold]
    pub(crate) fn undefined(&mut self, site: &Site, operands: &[Value]) -> Evaluated<Value> {
        let term = self.make(Tag::Stuck(site.head), operands);
        if self.program.model.undefined == Undefined::IsValue {
            return Ok(term);
        }
        let term = self.spell(term, &site.result);
        let message = match (site.op, &site.result) {
            (Some(Op::Check), pahub_ir::Type::Int(bounds)) => {
                let value = self.program.heap.integer(operands[0]);
                let below = bounds.min.is_some_and(|min| value < min.into());
                let bound = |bound: Option<i64>| bound.map_or("any".to_owned(), |bound| bound.to_string());
                let kind = if below { "underflow" } else { "overflow" };
                let min = bound(bounds.min);
                let max = bound(bounds.max);
                format!("{kind}: {value} is out of the range of {} ({min} to {max})", bounds.name)
            }
            (Some(Op::Div | Op::Mod | Op::Quot | Op::Rem | Op::Divide), _) => {
                format!("division by zero in {term}")
            }
            (Some(Op::Index | Op::Update), _) => self.missed_index(operands[0], operands[1]),
            (Some(_), _) => format!("{term} is undefined"),
            (None, _) => format!("no case matches in {term}"),
        };
        Err(Fault::error(message, site.pos))
    }

    /// Says by how much an index misses, which does not depend on where the source starts to count.
    fn missed_index(&self, sequence: Value, index: Value) -> String {
        let length = self.program.heap.node(sequence).map_or(0, |node| node.parts.len());
        let index = self.program.heap.integer(index);
        let miss = match index < 0.into() {
            _ if length == 0 => return "the index is out of range: there are no elements".into(),
            true => format!("{} before the first", -index),
            false => format!("{} past the last", index + 1 - length),
        };
        format!("the index is out of range: it is {miss} of {length} elements")
    }

    /// Whether a condition of a process holds. It is an error if it is undefined.
    #[inline]
    pub fn truth(&self, value: Value, pos: Pos) -> Evaluated<bool> {
        if value.is_stuck() { Err(self.undecided(value, pos)) } else { Ok(value == Value::TRUE) }
    }

    /// Whether two offers meet. `equality` is what [`Program::equality`] gives for their type.
    pub fn meet(&mut self, equality: Option<u32>, left: Value, right: Value) -> Evaluated<bool> {
        match equality {
            Some(routine) if left != right => {
                let equal = self.call_with(routine, &[left, right])?;
                self.truth(equal, self.program.routines[routine as usize].pos)
            }
            _ => Ok(left == right),
        }
    }

    #[cold]
    pub(crate) fn undecided(&self, value: Value, pos: Pos) -> Box<Fault> {
        let term = self.spell(value, &pahub_ir::Type::Bool);
        let message = format!("a condition is neither true nor false: {term}");
        Box::new(Fault { message, pos, cause: Cause::Undecided(value) })
    }
}
