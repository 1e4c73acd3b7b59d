//! Runs a component through its eager nodes to where it rests, and turns that place into a term.

use pahub_data::{Evaluated, Fault, Goal, Machine, Name, Operand, Tag, Unknown, Value};
use pahub_ir::{FamilyId, Pos};
use pahub_source::deeper;
use rustc_hash::FxHashSet;

use crate::form::{Form, Node, NodeId, term};
use crate::tree::too_many_components;
use crate::walk::Harvest;

/// The stack of a component that nothing follows.
pub(crate) const NO_STACK: Value = Value::FALSE;
const MAX_PENDING_CALLS: usize = 1 << 20;
const MAX_STARTS: u32 = 1 << 14;

/// A place in a component: a node, its frame on the machine, and what follows.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub node: NodeId,
    pub base: u32,
    pub stack: Stack,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stack {
    Stored(Value),
    /// A frame still on the machine, by its position in [`Runner::pending`].
    Pending(u32),
}

/// Executes nodes. All of it is scratch space, which holds the path to the present node.
pub(crate) struct Runner<'p> {
    pub form: &'p Form,
    pub machine: Machine<'p>,
    pub pending: Vec<Place>,
    pub goals: Vec<Goal<'p>>,
    pub unknowns: Vec<(&'p Unknown, u32)>,
    /// The cells written, with their old values.
    pub written: Vec<(u32, Value)>,
    pub spawned: Vec<Value>,
    /// The calls made with holes. One that comes round again is a silent loop, and must wait for values.
    pub open_calls: Vec<NodeId>,
    /// The number of the next fresh name.
    pub fresh: u32,
    pub harvest: Harvest<'p>,
    pub calls: u32,
    pub choices: u32,
    pub is_preferring: bool,
    pub starts: u32,
    pub visited: FxHashSet<(Value, Vec<Value>)>,
    /// The component whose moves are sought.
    pub origin: Value,
    pub keeps_remarks: bool,
}

/// What one eager node leads to.
pub(crate) enum Advance {
    To(Place),
    Term(Value),
}

impl<'p> Runner<'p> {
    pub fn new(form: &'p Form, machine: Machine<'p>) -> Runner<'p> {
        Runner {
            form,
            machine,
            pending: Vec::new(),
            goals: Vec::new(),
            unknowns: Vec::new(),
            written: Vec::new(),
            spawned: Vec::new(),
            open_calls: Vec::new(),
            fresh: 0,
            harvest: Harvest::default(),
            calls: 0,
            choices: 0,
            is_preferring: false,
            starts: 0,
            visited: FxHashSet::default(),
            origin: Value::HOLE,
            keeps_remarks: false,
        }
    }

    /// Starts afresh, with fresh names that differ from those of any other `owner` and of any state.
    pub fn reset(&mut self, owner: u32) {
        self.machine.refuel();
        self.pending.clear();
        self.goals.clear();
        self.unknowns.clear();
        self.spawned.clear();
        if !self.visited.is_empty() {
            self.visited = FxHashSet::default();
        }
        (self.fresh, self.calls, self.choices, self.starts) = (1 << 31 | owner << 14, 0, 0, 0);
    }

    /// Puts the frame of a component, or the top one of a stack, on the machine.
    pub fn restore(&mut self, frame: Value) -> Place {
        let (Some(Tag::Control(node)), [stack, values @ ..]) = self.view(frame) else {
            unreachable!("a frame has a node and a stack")
        };
        let base = self.machine.top;
        self.machine.extend_to(base + self.form.instance_of(node).frame_size);
        self.form
            .info(node)
            .live
            .iter()
            .zip(values)
            .for_each(|(slot, &value)| self.machine.set(base + slot, value));
        Place { node, base, stack: Stack::Stored(*stack) }
    }

    pub fn view(&self, term: Value) -> (Option<Tag>, &'p [Value]) {
        let heap = &self.machine.program.heap;
        (heap.tag(term), heap.parts(term))
    }

    pub fn store(&mut self, place: Place) -> Value {
        let start = self.machine.top;
        let stack = self.store_stack(place.stack);
        self.machine.push(if place.node == Form::STOP { NO_STACK } else { stack });
        for slot in &self.form.info(place.node).live {
            self.machine.push(self.machine.get(place.base + slot));
        }
        self.machine.make_popped(Tag::Control(place.node), start)
    }

    fn store_stack(&mut self, stack: Stack) -> Value {
        match stack {
            Stack::Stored(stack) => stack,
            Stack::Pending(index) => deeper(|| self.store(self.pending[index as usize])),
        }
    }

    /// The term at which a component rests. A failure on the way is met again when that term is asked to move.
    pub fn settle(&mut self, mut place: Place) -> Value {
        let floor = self.machine.top;
        let pending = self.pending.len();
        // Brent's cycle detection, for a silent loop that never ends.
        let mut steps = 0u64;
        let mut landmark = None;
        let term = loop {
            if !self.form.info(place.node).eager {
                break self.store(place);
            }
            steps += 1;
            if steps >= 64 {
                let live =
                    self.form.info(place.node).live.iter().map(|slot| self.machine.get(place.base + slot));
                if landmark.as_ref().is_some_and(|(node, stack, values): &(NodeId, Stack, Vec<Value>)| {
                    *node == place.node && *stack == place.stack && live.clone().eq(values.iter().copied())
                }) {
                    break self.store(Place { node: Form::STOP, ..place });
                } else if steps.is_power_of_two() {
                    landmark = Some((place.node, place.stack, live.collect()));
                }
            }
            let top = self.machine.top;
            match self.advance(place, floor) {
                Ok(Advance::To(next)) => place = next,
                Ok(Advance::Term(term)) => break term,
                Err(_) => {
                    self.machine.top = top;
                    break self.store(place);
                }
            }
        };
        self.pending.truncate(pending);
        self.machine.top = floor;
        term
    }

    /// Executes a deterministic node, whose slots have no holes. Frames from `floor` up may be reused.
    pub fn advance(&mut self, place: Place, floor: u32) -> Evaluated<Advance> {
        let form = self.form;
        let base = place.base;
        let node = match form.node(place.node) {
            Node::If(branch) => {
                let value = self.machine.eval(&branch.test, base)?;
                branch.sides[usize::from(!self.machine.truth(value, branch.pos)?)].1
            }
            Node::Match { matcher, arms, pos } => {
                let arm = self.machine.select(matcher, base)?;
                *arms.get(arm as usize).ok_or_else(|| Fault::error("no case matches", *pos))?
            }
            Node::Bind(bindings, next) => {
                for (slot, operand) in bindings {
                    self.define(operand, base, base + slot)?;
                }
                *next
            }
            Node::Fresh(slot, family, next) => {
                let name = self.fresh_name(*family);
                self.machine.set(base + slot, name);
                *next
            }
            Node::Call { instance, arguments, resume } => {
                return self.call(place, *instance, arguments, *resume, floor).map(Advance::To);
            }
            Node::Return(results) => {
                let start = self.define_all(results, base)?;
                return Ok(self.give_back(place.stack, start, results.len()));
            }
            Node::Start { operator, resume } => return self.start(place, *operator, *resume),
            _ => unreachable!("only deterministic nodes advance"),
        };
        Ok(Advance::To(Place { node, ..place }))
    }

    fn fresh_name(&mut self, family: FamilyId) -> Value {
        self.fresh += 1;
        Value::name(Name::Anonymous(family, if self.form.revealed[family.index()] { self.fresh } else { 0 }))
    }

    /// Gives an address an operand's value, or leaves a hole and a goal if the operand reads a hole.
    #[inline]
    pub fn define(&mut self, operand: &'p Operand, base: u32, address: u32) -> Evaluated<()> {
        let value = if !self.unknowns.is_empty() && self.machine.has_hole(&operand.reads, base) {
            self.goals.push(Goal::Defines(operand, base, address));
            Value::HOLE
        } else {
            self.machine.eval(&operand.code, base)?
        };
        self.machine.set(address, value);
        Ok(())
    }

    fn define_all(&mut self, operands: &'p [Operand], base: u32) -> Evaluated<u32> {
        let start = self.machine.top;
        self.machine.extend_to(start + operands.len() as u32);
        (start..).zip(operands).try_for_each(|(address, operand)| self.define(operand, base, address))?;
        Ok(start)
    }

    fn push_frame(&mut self, place: Place, resume: Option<NodeId>) -> Stack {
        resume.map_or(place.stack, |node| {
            self.pending.push(Place { node, ..place });
            Stack::Pending(self.pending.len() as u32 - 1)
        })
    }

    fn call(
        &mut self,
        place: Place,
        instance: u32,
        arguments: &'p [Operand],
        resume: Option<NodeId>,
        floor: u32,
    ) -> Evaluated<Place> {
        let callee = &self.form.instances[instance as usize];
        if !self.machine.spend(16) || self.pending.len() > MAX_PENDING_CALLS {
            return Err(self.endless(callee.entry));
        }
        let mut base = self.define_all(arguments, place.base)?;
        if resume.is_none() && place.base >= floor && self.unknowns.is_empty() {
            self.machine.stack.copy_within(base as usize..self.machine.top as usize, place.base as usize);
            base = place.base;
        }
        self.machine.extend_to(base + callee.frame_size);
        Ok(Place { node: callee.entry, base, stack: self.push_frame(place, resume) })
    }

    #[cold]
    pub fn endless(&self, node: NodeId) -> Box<Fault> {
        let model = &self.machine.program.model;
        let name = self.form.instance_of(node).process.map_or(&model.name, |process| &model[process].name);
        Fault::error(format!("`{name}` goes on and on without an action"), Pos::default())
    }

    /// Hands the values from `start` on to the top frame of a stack.
    pub fn give_back(&mut self, stack: Stack, start: u32, count: usize) -> Advance {
        let caller = match stack {
            Stack::Stored(NO_STACK) => {
                return Advance::Term(self.machine.make_popped(Tag::Control(term::DONE), start));
            }
            Stack::Stored(frame) => self.restore(frame),
            Stack::Pending(index) => self.pending[index as usize],
        };
        let Node::Resume(slots, next) = self.form.node(caller.node) else {
            unreachable!("a frame waits to resume")
        };
        for (from, slot) in (start..start + count as u32).zip(slots) {
            self.machine.set(caller.base + slot, self.machine.get(from));
        }
        Advance::To(Place { node: *next, ..caller })
    }

    /// The term that follows when a stack gets these values.
    pub fn resume(&mut self, stack: Value, values: &[Value]) -> Value {
        let start = self.machine.top;
        values.iter().for_each(|&value| self.machine.push(value));
        match self.give_back(Stack::Stored(stack), start, values.len()) {
            Advance::To(place) => self.settle(place),
            Advance::Term(term) => term,
        }
    }

    fn start(&mut self, place: Place, operator: u32, resume: Option<NodeId>) -> Evaluated<Advance> {
        let nodes = &self.form.operators[operator as usize].operands;
        let mut operands = Vec::new();
        // A wide operator counts for several, so that replications within replications end early.
        let surplus = nodes.len() as u32 / 8;
        self.starts += 1 + surplus;
        for &node in nodes {
            if self.starts > MAX_STARTS {
                return Err(if surplus > 0 { too_many_components() } else { self.endless(place.node) });
            }
            operands.push(deeper(|| self.settle(Place { node, stack: Stack::Stored(NO_STACK), ..place })));
        }
        let running = self.machine.make(Tag::Control(term::OPERATOR + operator), &operands);
        let stack = self.push_frame(place, resume);
        Ok(Advance::Term(match self.store_stack(stack) {
            NO_STACK => running,
            stack => self.machine.make(Tag::Control(term::THEN), &[running, stack]),
        }))
    }
}
