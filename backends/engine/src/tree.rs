//! States as trees, for the steps that change the shape: an operator starts, ends or is disrupted.

use pahub_data::{Evaluated, Fault, Tag, Value};
use pahub_ir::{FirstStep, Pos, Relabel, Sync};
use pahub_linear::{Operator, Shape};
use pahub_source::deeper;

use crate::compiled::Compiled;
use crate::instructions::term;
use crate::interpreter::{Interpreter, MAX_COMPONENTS, too_many_components};
use crate::slots::SHAPE_SLOT;

/// Flags on components, which follow them through a change of shape.
pub(crate) mod flag {
    /// It goes on in an atomic run.
    pub const LEADS: u64 = 1;
    /// It may not take part in the next step.
    pub const IDLE: u64 = 2;
    /// Each higher bit is a group, of which some member must take part in the next step.
    pub const GROUPS: u64 = !3;
}

/// A component or a stack.
#[derive(Clone, Copy)]
pub(crate) struct Leaf {
    pub term: Value,
    pub flags: u64,
    /// The position that it comes from.
    pub origin: Option<u32>,
}

pub(crate) enum Tree {
    Leaf(Leaf),
    /// The tag of a term, with its parts.
    Node(u32, Vec<Tree>),
}

/// What becomes of the operators whose operands have all exited. A supposed state keeps them, since no step has ended them.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ended {
    Kept,
    Removed,
}

fn operator(compiled: &Compiled, tag: u32) -> Option<&Operator> {
    Compiled::operator(tag).map(|operator| &compiled.form.algebra[operator])
}

impl Tree {
    /// The tree of a state, but with `replace` asked first for each part of its shape.
    pub fn of_state(
        interpreter: &mut Interpreter,
        state: &[u32],
        shape: &Shape,
        flags: &[u64],
        replace: &mut impl FnMut(&mut Interpreter, &Shape) -> Option<Tree>,
    ) -> Tree {
        if let Some(tree) = replace(interpreter, shape) {
            return tree;
        }
        let leaf = |interpreter: &mut Interpreter, position: u32| {
            let flags = flags.get(position as usize).copied().unwrap_or(0);
            Tree::Leaf(Leaf { term: interpreter.component(state, position), flags, origin: Some(position) })
        };
        deeper(|| match shape {
            Shape::Component { position, .. } => leaf(interpreter, *position),
            Shape::Then { running, stack } => Tree::Node(
                term::THEN,
                vec![Tree::of_state(interpreter, state, running, flags, replace), leaf(interpreter, *stack)],
            ),
            Shape::Operator(operator, operands) => {
                let operands = operands
                    .iter()
                    .map(|operand| Tree::of_state(interpreter, state, operand, flags, replace));
                Tree::Node(term::OPERATOR + operator.as_u32(), operands.collect())
            }
        })
    }

    /// The tree of a state after some components have moved. Each says what it has become, and from which position.
    pub fn after_step(interpreter: &mut Interpreter, state: &[u32], shape: &Shape, moved: &[Leaf]) -> Tree {
        Tree::of_state(interpreter, state, shape, &[], &mut |interpreter, shape| match shape {
            Shape::Component { position, .. } => {
                let own = moved.iter().find(|leaf| leaf.origin == Some(*position))?;
                Some(Tree::unfold(interpreter.compiled, own.term, own.flags, own.origin))
            }
            Shape::Operator(operator, operands) => {
                let is_disrupted = interpreter.compiled.form.algebra[*operator] == Operator::Disrupt
                    && moved
                        .iter()
                        .filter_map(|leaf| leaf.origin)
                        .any(|position| operands[1].positions().contains(&position));
                is_disrupted.then(|| Tree::after_step(interpreter, state, &operands[1], moved))
            }
            Shape::Then { .. } => None,
        })
    }

    /// The tree of a term. Its leaves get these flags and this origin, but for those that it has spawned.
    pub fn unfold(compiled: &Compiled, term: Value, flags: u64, origin: Option<u32>) -> Tree {
        match compiled.view(term) {
            (Some(Tag::Control(term::SPAWNING)), parts) => {
                let spawner = Tree::unfold(compiled, parts[0], flags, origin);
                let spawned = parts[1..].iter().map(|&part| Tree::unfold(compiled, part, 0, None));
                Tree::Node(term::SPAWNING, std::iter::once(spawner).chain(spawned).collect())
            }
            (Some(Tag::Control(tag)), parts) if !term::is_component(tag) => Tree::Node(
                tag,
                parts.iter().map(|&part| deeper(|| Tree::unfold(compiled, part, flags, origin))).collect(),
            ),
            _ => Tree::Leaf(Leaf { term, flags, origin }),
        }
    }

    fn for_each_flags(&mut self, visit: &mut impl FnMut(&mut u64)) {
        match self {
            Tree::Leaf(leaf) => visit(&mut leaf.flags),
            Tree::Node(_, children) => {
                children.iter_mut().for_each(|child| deeper(|| child.for_each_flags(visit)))
            }
        }
    }

    fn flags(&mut self) -> u64 {
        let mut all = 0;
        self.for_each_flags(&mut |flags| all |= *flags);
        all
    }

    /// Flags what must take part in the first step of a tree that has just been started without a step.
    pub fn demand_step(&mut self, compiled: &Compiled, taken: &mut u64) {
        let mut new_group = |tree: &mut Tree| {
            let group = 1u64.checked_shl((*taken | !flag::GROUPS).trailing_ones()).unwrap_or(0);
            *taken |= group;
            tree.for_each_flags(&mut |flags| *flags |= group);
        };
        match self {
            Tree::Node(term::THEN | term::SPAWNING, children) => children[0].demand_step(compiled, taken),
            Tree::Node(tag, children) => match operator(compiled, *tag) {
                Some(Operator::Par(Sync::Multi(FirstStep::All))) => children.iter_mut().for_each(new_group),
                Some(Operator::Par(Sync::Multi(FirstStep::Left))) => {
                    new_group(&mut children[0]);
                    children[1..]
                        .iter_mut()
                        .for_each(|child| child.for_each_flags(&mut |flags| *flags |= flag::IDLE));
                }
                _ => new_group(self),
            },
            Tree::Leaf(_) => new_group(self),
        }
    }

    /// The values with which it has exited, if it has.
    fn results<'p>(&self, interpreter: &mut Interpreter<'p>) -> Option<&'p [Value]> {
        let Tree::Leaf(leaf) = self else { return None };
        let compiled = interpreter.compiled;
        interpreter.consulted.extend(leaf.origin);
        compiled.has_exited(leaf.term).then(|| compiled.parts(leaf.term))
    }

    /// Hands spawned components to their operator, and deals with the operators that have ended.
    fn tidied(self, interpreter: &mut Interpreter, ended: Ended, spawned: &mut Vec<Tree>) -> Evaluated<Tree> {
        let Tree::Node(tag, children) = self else { return Ok(self) };
        let compiled = interpreter.compiled;
        let removes = ended == Ended::Removed;
        let outer = spawned.len();
        let children = children.into_iter().map(|child| deeper(|| child.tidied(interpreter, ended, spawned)));
        let mut children: Vec<Tree> = children.collect::<Evaluated<_>>()?;
        let Some(id) = Compiled::operator(tag) else {
            if tag == term::SPAWNING {
                spawned.extend(children.drain(1..));
                return Ok(children.remove(0));
            }
            let (Some(values), &Tree::Leaf(stack), true) =
                (children[0].results(interpreter), &children[1], removes)
            else {
                return Ok(Tree::Node(tag, children));
            };
            interpreter.calls += 1;
            if interpreter.calls > 1 << 12 {
                return Err(Fault::error(
                    "parallel operands end and start again without any action",
                    Pos::default(),
                ));
            }
            let resumed = interpreter.resume(stack.term, values);
            return Tree::unfold(compiled, resumed, children[0].flags(), stack.origin).tidied(
                interpreter,
                ended,
                spawned,
            );
        };
        let written_operands = compiled.form.operands[id].len();
        match &compiled.form.algebra[id] {
            Operator::Disrupt => return Ok(Tree::Node(tag, children)),
            Operator::Par(sync) => {
                children.extend(spawned.drain(outer..));
                let mut count = 0;
                children.retain(|child| {
                    count += 1;
                    count <= written_operands || child.results(interpreter).is_none()
                });
                // No rule of a handshake names an operand, so a spawned one may take the place of the last.
                if removes && matches!(sync, Sync::Handshake(_)) {
                    while children.pop_if(|last| last.results(interpreter) == Some(&[])).is_some() {}
                }
            }
            // These are idempotent. A loop through one would otherwise pile them up.
            own @ Operator::Relabel(Relabel::Hide(_) | Relabel::Block(_) | Relabel::Allow(_)) => {
                if removes
                    && matches!(children[0], Tree::Node(inner, _) if operator(compiled, inner) == Some(own))
                {
                    return Ok(children.remove(0));
                }
            }
            Operator::Relabel(_) => {}
        }
        let results = children.iter().map(|child| child.results(interpreter)).collect::<Option<Vec<_>>>();
        let mut node = Tree::Node(tag, children);
        let Some(results) = results.filter(|_| removes || written_operands == 0) else { return Ok(node) };
        let term = interpreter.evaluator.make(Tag::Control(term::DONE), &results.concat());
        Ok(Tree::Leaf(Leaf { term, flags: node.flags(), origin: None }))
    }

    /// Puts it in the place of the shape and the components of a state, and gives its leaves by their positions.
    pub fn plant(
        self,
        interpreter: &mut Interpreter,
        ended: Ended,
        state: &mut Vec<u32>,
    ) -> Evaluated<Vec<Leaf>> {
        let mut spawned = Vec::new();
        let mut leaves = Vec::new();
        interpreter.consulted.clear();
        let tree = self.tidied(interpreter, ended, &mut spawned)?;
        let shape = tree.shape(interpreter, &mut leaves);
        if !spawned.is_empty() {
            return Err(Fault::error(
                "a process is spawned outside any parallel composition",
                Pos::default(),
            ));
        } else if leaves.len() > MAX_COMPONENTS {
            return Err(too_many_components());
        }
        let first = interpreter.compiled.first_component;
        state.truncate(first as usize);
        state.extend((first..).zip(&leaves).map(|(slot, leaf)| interpreter.coder.encode(slot, leaf.term)));
        state[SHAPE_SLOT as usize] = interpreter.coder.encode(SHAPE_SLOT, shape);
        Ok(leaves)
    }

    /// The value of the shape's slot: the term without its leaves.
    fn shape(&self, interpreter: &mut Interpreter, leaves: &mut Vec<Leaf>) -> Value {
        match self {
            Tree::Leaf(leaf) => {
                leaves.push(*leaf);
                Value::FALSE
            }
            Tree::Node(tag, children) => {
                let shapes: Vec<Value> =
                    children.iter().map(|child| deeper(|| child.shape(interpreter, leaves))).collect();
                interpreter.evaluator.make(Tag::Control(*tag), &shapes)
            }
        }
    }
}
