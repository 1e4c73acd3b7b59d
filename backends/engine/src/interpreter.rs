//! Runs a component through its deterministic nodes to the location where it rests, and turns that into a term.

use std::ops::Range;

use pahub_data::{Evaluated, Evaluator, Fault, Goal, Name, Operand, Tag, Unknown, Value};
use pahub_ir::{FamilyId, Pos};
use pahub_linear::{Form, NodeId, OperatorId};
use pahub_source::deeper;
use rustc_hash::FxHashSet;

use crate::compiled::Compiled;
use crate::instructions::{Instruction, Said, term};
use crate::slots::{Coder, FIRST_CELL};
use crate::steps::Marks;

/// Fresh names are told apart by the position that made them, in so many bits.
pub(crate) const MAX_COMPONENTS: usize = (1 << 16) - 2;
/// The owner of the fresh names that are made when an operator has ended.
pub(crate) const NO_POSITION: u32 = MAX_COMPONENTS as u32 + 1;
/// The stack of a component that nothing follows.
pub(crate) const NO_STACK: Value = Value::FALSE;
const MAX_PENDING_CALLS: usize = 1 << 20;
const MAX_STARTS: u32 = 1 << 14;
/// So many cells are compared at a time.
const STRETCH: usize = 128;

/// A point in the run of a component: a node, the start of its frame on the evaluator, and what follows.
#[derive(Clone, Copy)]
pub(crate) struct Point {
    pub node: NodeId,
    pub base: u32,
    pub stack: Stack,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stack {
    Stored(Value),
    /// A frame still on the evaluator, by its position in [`Interpreter::pending`].
    Pending(u32),
}

/// What a walk from one component has found.
#[derive(Default)]
pub(crate) struct Findings<'p> {
    pub moves: Vec<FoundMove<'p>>,
    /// The cells that the moves write, with the new values.
    pub writes: Vec<(u32, Value)>,
    /// The operators that it can start, and the values with which it can exit (as a `DONE` term).
    pub silent: Vec<(Value, Range<u32>)>,
    pub marks: Marks,
}

pub(crate) struct FoundMove<'p> {
    pub act: NodeId,
    pub writes: Range<u32>,
    /// The moves that shut this one out.
    pub unless: Vec<Range<u32>>,
    pub ending: Ending<'p>,
}

pub(crate) enum Ending<'p> {
    Closed(Completed),
    Open(Box<OpenMove<'p>>),
}

pub(crate) struct Completed {
    pub offers: Value,
    pub next: Value,
    pub priority: i32,
    pub remarks: Vec<Said>,
}

/// The interpreter as it stood at the action.
pub(crate) struct OpenMove<'p> {
    /// With holes for those that are unknown.
    pub offers: Value,
    pub point: Point,
    pub frames: Vec<Value>,
    pub pending: Vec<Point>,
    pub goals: Vec<Goal<'p>>,
    pub unknowns: Vec<(&'p Unknown, u32)>,
    pub spawned: Vec<Value>,
    pub fresh: u32,
}

pub(crate) fn too_many_components() -> Box<Fault> {
    Fault::error(format!("more than {MAX_COMPONENTS} processes run at once"), Pos::default())
}

/// Executes nodes. Most of it is scratch space, which holds the path to the present node.
pub(crate) struct Interpreter<'p> {
    pub compiled: &'p Compiled,
    pub coder: Coder<'p>,
    pub evaluator: Evaluator<'p>,
    pub pending: Vec<Point>,
    pub goals: Vec<Goal<'p>>,
    pub unknowns: Vec<(&'p Unknown, u32)>,
    /// The cells written, with their old values.
    pub written: Vec<(u32, Value)>,
    pub spawned: Vec<Value>,
    /// The calls made with holes. One that comes round again is a silent loop, and must wait for values.
    pub open_calls: Vec<NodeId>,
    /// The number of the next fresh name.
    pub fresh: u32,
    pub findings: Findings<'p>,
    /// How many calls, choices and starts of operators there have been since the last reset.
    pub calls: u32,
    pub choices: u32,
    pub starts: u32,
    pub is_preferring: bool,
    /// The terms that silent paths have come to, each with the effects on the way.
    pub visited: FxHashSet<(Value, Vec<Value>)>,
    /// The component whose moves are sought.
    pub origin: Value,
    /// Whether remarks and hidden values are kept, for the account of a step.
    pub is_describing: bool,
    /// The positions of which the last change of shape has asked whether they have exited.
    pub consulted: Vec<u32>,
    /// By cell: the code of the value that the evaluator holds, and the last call of `slots_read` that gave it.
    loaded: Vec<u32>,
    stamps: Vec<u64>,
    stamp: u64,
}

/// What one deterministic node leads to.
pub(crate) enum Advance {
    To(Point),
    Term(Value),
}

impl<'p> Interpreter<'p> {
    pub fn new(compiled: &'p Compiled) -> Interpreter<'p> {
        let cells = &compiled.program.cells;
        Interpreter {
            compiled,
            coder: Coder::new(&compiled.dictionaries, cells),
            evaluator: Evaluator::new(&compiled.program),
            pending: Vec::new(),
            goals: Vec::new(),
            unknowns: Vec::new(),
            written: Vec::new(),
            spawned: Vec::new(),
            open_calls: Vec::new(),
            fresh: 0,
            findings: Findings::default(),
            calls: 0,
            choices: 0,
            is_preferring: false,
            starts: 0,
            visited: FxHashSet::default(),
            origin: Value::HOLE,
            is_describing: false,
            consulted: Vec::new(),
            loaded: Vec::new(),
            stamps: vec![0; cells.len()],
            stamp: 0,
        }
    }

    /// The term at a position of a state.
    #[inline]
    pub fn component(&mut self, state: &[u32], position: u32) -> Value {
        let slot = self.compiled.first_component + position;
        self.coder.decode(slot, state[slot as usize])
    }

    /// Gives the evaluator the shared variables of a state, none of which it has read yet.
    pub fn load_cells(&mut self, state: &[u32]) {
        self.evaluator.cells_read.clear();
        let codes = &state[FIRST_CELL as usize..self.compiled.first_component as usize];
        if self.loaded.is_empty() {
            self.loaded.extend(codes.iter().map(|code| !code));
        }
        // Few cells differ from the last state's, and whole stretches are compared much faster than single codes.
        let stretches = self.loaded.chunks_mut(STRETCH).zip(codes.chunks(STRETCH));
        for (first, (loaded, codes)) in
            (0..).step_by(STRETCH).zip(stretches).filter(|(_, (old, new))| old != new)
        {
            for (cell, (loaded, &code)) in (first..).zip(loaded.iter_mut().zip(codes)) {
                if std::mem::replace(loaded, code) != code {
                    self.evaluator.cells[cell as usize] = self.coder.decode(FIRST_CELL + cell, code);
                }
            }
        }
    }

    /// The slots of the cells that were read since they were loaded, in order and without repetitions.
    pub fn slots_read(&mut self) -> impl Iterator<Item = u32> {
        let Interpreter { evaluator, stamps, stamp, .. } = self;
        *stamp += 1;
        let is_first = |cell: &&u32| std::mem::replace(&mut stamps[**cell as usize], *stamp) != *stamp;
        evaluator.cells_read.iter().filter(is_first).map(|cell| FIRST_CELL + cell)
    }

    /// The term at which the model first rests.
    pub fn start_model(&mut self) -> Value {
        let node = self.compiled.form.entry();
        self.evaluator.extend_to(self.compiled.info[node].frame_size);
        self.settle(Point { node, base: 0, stack: Stack::Stored(NO_STACK) })
    }

    /// Starts afresh, with fresh names that differ from those of any other `owner` and of any state.
    pub fn reset(&mut self, owner: u32) {
        self.evaluator.refuel();
        self.pending.clear();
        self.goals.clear();
        self.unknowns.clear();
        self.spawned.clear();
        if !self.visited.is_empty() {
            self.visited = FxHashSet::default();
        }
        self.fresh = 1 << 31 | owner << 14;
        self.calls = 0;
        self.choices = 0;
        self.starts = 0;
    }

    /// Puts the frame of a component, or the top one of a stack, on the evaluator.
    pub fn restore(&mut self, frame: Value) -> Point {
        let (Some(Tag::Control(node)), [stack, values @ ..]) = self.compiled.view(frame) else {
            unreachable!("a frame has a node and a stack")
        };
        let node = NodeId::from_u32(node);
        let base = self.evaluator.top;
        self.evaluator.extend_to(base + self.compiled.info[node].frame_size);
        self.compiled.info[node]
            .live
            .iter()
            .zip(values)
            .for_each(|(slot, &value)| self.evaluator.set(base + slot, value));
        Point { node, base, stack: Stack::Stored(*stack) }
    }

    pub fn store(&mut self, point: Point) -> Value {
        let start = self.evaluator.top;
        let stack = self.store_stack(point.stack);
        self.evaluator.push(if point.node == Form::STOP { NO_STACK } else { stack });
        for slot in &self.compiled.info[point.node].live {
            self.evaluator.push(self.evaluator.get(point.base + slot));
        }
        self.evaluator.make_popped(Tag::Control(point.node.as_u32()), start)
    }

    fn store_stack(&mut self, stack: Stack) -> Value {
        match stack {
            Stack::Stored(stack) => stack,
            Stack::Pending(index) => deeper(|| self.store(self.pending[index as usize])),
        }
    }

    /// The term at which a component rests. A failure on the way is met again when that term is asked to move.
    pub fn settle(&mut self, mut point: Point) -> Value {
        let floor = self.evaluator.top;
        let pending = self.pending.len();
        // Brent's cycle detection, for a silent loop that never ends.
        let mut steps = 0u64;
        let mut landmark = None;
        let term = loop {
            if self.compiled.info[point.node].is_location {
                break self.store(point);
            }
            steps += 1;
            if steps >= 64 {
                let live = self.compiled.info[point.node]
                    .live
                    .iter()
                    .map(|slot| self.evaluator.get(point.base + slot));
                if landmark.as_ref().is_some_and(|(node, stack, values): &(NodeId, Stack, Vec<Value>)| {
                    *node == point.node && *stack == point.stack && live.clone().eq(values.iter().copied())
                }) {
                    break self.store(Point { node: Form::STOP, ..point });
                } else if steps.is_power_of_two() {
                    landmark = Some((point.node, point.stack, live.collect()));
                }
            }
            let top = self.evaluator.top;
            match self.advance(point, floor) {
                Ok(Advance::To(next)) => point = next,
                Ok(Advance::Term(term)) => break term,
                Err(_) => {
                    self.evaluator.top = top;
                    break self.store(point);
                }
            }
        };
        self.pending.truncate(pending);
        self.evaluator.top = floor;
        term
    }

    /// Executes a deterministic node, whose slots have no holes. Frames from `floor` up may be reused.
    pub fn advance(&mut self, point: Point, floor: u32) -> Evaluated<Advance> {
        let compiled = self.compiled;
        let base = point.base;
        let node = match &compiled.instructions[point.node] {
            Instruction::If(branch) => {
                let value = self.evaluator.eval(&branch.test, base)?;
                branch.sides[usize::from(!self.evaluator.truth(value, branch.pos)?)].1
            }
            Instruction::Match { matcher, arms, pos } => {
                let arm = self.evaluator.select(matcher, base)?;
                *arms.get(arm as usize).ok_or_else(|| Fault::error("no case matches", *pos))?
            }
            Instruction::Let(bindings, next) => {
                for (slot, operand) in bindings {
                    self.define(operand, base, base + slot)?;
                }
                *next
            }
            Instruction::Fresh(slot, family, next) => {
                let name = self.fresh_name(*family);
                self.evaluator.set(base + slot, name);
                *next
            }
            Instruction::Call { entry, arguments, resume } => {
                return self.call(point, *entry, arguments, *resume, floor).map(Advance::To);
            }
            Instruction::Return(results) => {
                let start = self.define_all(results, base)?;
                return Ok(self.give_back(point.stack, start, results.len()));
            }
            Instruction::Start { operator, resume } => return self.start(point, *operator, *resume),
            _ => unreachable!("only deterministic nodes advance"),
        };
        Ok(Advance::To(Point { node, ..point }))
    }

    fn fresh_name(&mut self, family: FamilyId) -> Value {
        self.fresh += 1;
        Value::name(Name::Anonymous(
            family,
            if self.compiled.families[family.index()].is_revealed { self.fresh } else { 0 },
        ))
    }

    /// Gives an address an operand's value, or leaves a hole and a goal if the operand reads a hole.
    #[inline]
    pub fn define(&mut self, operand: &'p Operand, base: u32, address: u32) -> Evaluated<()> {
        let value = if !self.unknowns.is_empty() && self.evaluator.has_hole(&operand.reads, base) {
            self.goals.push(Goal::Defines(operand, base, address));
            Value::HOLE
        } else {
            self.evaluator.eval(&operand.code, base)?
        };
        self.evaluator.set(address, value);
        Ok(())
    }

    fn define_all(&mut self, operands: &'p [Operand], base: u32) -> Evaluated<u32> {
        let start = self.evaluator.top;
        self.evaluator.extend_to(start + operands.len() as u32);
        (start..).zip(operands).try_for_each(|(address, operand)| self.define(operand, base, address))?;
        Ok(start)
    }

    fn push_frame(&mut self, point: Point, resume: Option<NodeId>) -> Stack {
        resume.map_or(point.stack, |node| {
            self.pending.push(Point { node, ..point });
            Stack::Pending(self.pending.len() as u32 - 1)
        })
    }

    fn call(
        &mut self,
        point: Point,
        entry: NodeId,
        arguments: &'p [Operand],
        resume: Option<NodeId>,
        floor: u32,
    ) -> Evaluated<Point> {
        if !self.evaluator.spend(16) || self.pending.len() > MAX_PENDING_CALLS {
            return Err(self.endless(entry));
        }
        let mut base = self.define_all(arguments, point.base)?;
        if resume.is_none() && point.base >= floor && self.unknowns.is_empty() {
            self.evaluator.stack.copy_within(base as usize..self.evaluator.top as usize, point.base as usize);
            base = point.base;
        }
        self.evaluator.extend_to(base + self.compiled.info[entry].frame_size);
        Ok(Point { node: entry, base, stack: self.push_frame(point, resume) })
    }

    #[cold]
    pub fn endless(&self, node: NodeId) -> Box<Fault> {
        let name = self.compiled.form.process_name(self.compiled.model(), node);
        Fault::error(format!("`{name}` goes on and on without an action"), Pos::default())
    }

    /// Hands the values from `start` on to the top frame of a stack.
    pub fn give_back(&mut self, stack: Stack, start: u32, count: usize) -> Advance {
        let caller = match stack {
            Stack::Stored(NO_STACK) => {
                return Advance::Term(self.evaluator.make_popped(Tag::Control(term::DONE), start));
            }
            Stack::Stored(frame) => self.restore(frame),
            Stack::Pending(index) => self.pending[index as usize],
        };
        let Instruction::Resume(slots, next) = &self.compiled.instructions[caller.node] else {
            unreachable!("a frame waits to resume")
        };
        for (from, slot) in (start..start + count as u32).zip(slots) {
            self.evaluator.set(caller.base + slot, self.evaluator.get(from));
        }
        Advance::To(Point { node: *next, ..caller })
    }

    /// The term that follows when a stack gets these values.
    pub fn resume(&mut self, stack: Value, values: &[Value]) -> Value {
        let start = self.evaluator.top;
        values.iter().for_each(|&value| self.evaluator.push(value));
        match self.give_back(Stack::Stored(stack), start, values.len()) {
            Advance::To(point) => self.settle(point),
            Advance::Term(term) => term,
        }
    }

    fn start(&mut self, point: Point, operator: OperatorId, resume: Option<NodeId>) -> Evaluated<Advance> {
        let nodes = &self.compiled.form.operands[operator];
        let mut operands = Vec::new();
        // A wide operator counts for several, so that replications within replications end early.
        let surplus = nodes.len() as u32 / 8;
        self.starts += 1 + surplus;
        for &node in nodes {
            if self.starts > MAX_STARTS {
                return Err(if surplus > 0 { too_many_components() } else { self.endless(point.node) });
            }
            operands.push(deeper(|| self.settle(Point { node, stack: Stack::Stored(NO_STACK), ..point })));
        }
        let running = self.evaluator.make(Tag::Control(term::OPERATOR + operator.as_u32()), &operands);
        let stack = self.push_frame(point, resume);
        Ok(Advance::Term(match self.store_stack(stack) {
            NO_STACK => running,
            stack => self.evaluator.make(Tag::Control(term::THEN), &[running, stack]),
        }))
    }
}
