//! States as trees, for the steps that change the shape: an operator starts, ends or is disrupted.

use pahub_data::{Evaluated, Fault, Tag, Value};
use pahub_ir::{FirstStep, Pos, Sync};
use pahub_source::deeper;

use crate::Stepper;
use crate::firings::Part;
use crate::form::{OperatorKind, term};
use crate::plan::Shape;
use crate::slots::SHAPE_SLOT;

/// Fresh names are told apart by the position that made them, in so many bits.
const MAX_COMPONENTS: usize = (1 << 16) - 2;
/// The owner of the fresh names that are made when an operator has ended.
pub(crate) const NO_POSITION: u32 = MAX_COMPONENTS as u32 + 1;

pub(crate) fn too_many_components() -> Box<Fault> {
    Fault::error(format!("more than {MAX_COMPONENTS} processes run at once"), Pos::default())
}

/// Flags on components, which follow them through a change of shape.
pub(crate) mod flag {

    /// It goes on in an atomic run.
    pub const LEADS: u64 = 1;
    /// It may not take part in the next step.
    pub const IDLE: u64 = 2;
    /// Each higher bit is a group, of which some member must take part in the next step.
    pub const GROUPS: u64 = !3;
}

pub(crate) enum Tree {
    /// A component or a stack, with its flags and the position that it comes from.
    Leaf(Value, u64, Option<u32>),
    Node(u32, Vec<Tree>),
}

impl Tree {
    pub fn for_each_flags(&mut self, visit: &mut impl FnMut(&mut u64)) {
        match self {
            Tree::Leaf(_, flags, _) => visit(flags),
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
}

impl<'p> Stepper<'p> {
    /// The tree of a state, but with `replace` asked first for each part of its shape.
    pub(crate) fn tree_of(
        &mut self,
        state: &[u32],
        shape: &Shape,
        flags: &[u64],
        replace: &mut impl FnMut(&mut Self, &Shape) -> Option<Tree>,
    ) -> Tree {
        if let Some(tree) = replace(self, shape) {
            return tree;
        }
        let leaf = |stepper: &mut Self, position: u32| {
            let slot = stepper.first_component + position;
            Tree::Leaf(
                stepper.coder.decode(slot, state[slot as usize]),
                flags.get(position as usize).copied().unwrap_or(0),
                Some(position),
            )
        };
        deeper(|| match shape {
            Shape::Component(position, _) => leaf(self, *position),
            Shape::Then(running, stack) => {
                Tree::Node(term::THEN, vec![self.tree_of(state, running, flags, replace), leaf(self, *stack)])
            }
            Shape::Operator(operator, operands) => {
                let operands = operands.iter().map(|operand| self.tree_of(state, operand, flags, replace));
                Tree::Node(term::OPERATOR + operator, operands.collect())
            }
        })
    }

    /// The tree of a state after these parts have stepped.
    pub(crate) fn stepped_tree(
        &mut self,
        state: &[u32],
        shape: &Shape,
        parts: &[Part],
        leader: Option<u32>,
    ) -> Tree {
        self.tree_of(state, shape, &[], &mut |stepper, shape| match shape {
            Shape::Component(position, _) => {
                let part = parts.iter().find(|part| part.position == *position)?;
                let flags = if leader == Some(*position) { flag::LEADS } else { 0 };
                Some(stepper.unfold(
                    stepper.cache.outcomes[part.outcome as usize].next,
                    flags,
                    Some(*position),
                ))
            }
            Shape::Operator(operator, operands) => {
                let is_disrupted =
                    matches!(stepper.network.form.operators[*operator as usize].kind, OperatorKind::Disrupt)
                        && parts.iter().any(|part| operands[1].positions().contains(&part.position));
                is_disrupted.then(|| stepper.stepped_tree(state, &operands[1], parts, leader))
            }
            Shape::Then(..) => None,
        })
    }

    pub(crate) fn unfold(&self, value: Value, flags: u64, origin: Option<u32>) -> Tree {
        match self.runner.view(value) {
            (Some(Tag::Control(term::SPAWNING)), parts) => {
                let spawned = parts[1..].iter().map(|&part| self.unfold(part, 0, None));
                Tree::Node(
                    term::SPAWNING,
                    std::iter::once(self.unfold(parts[0], flags, origin)).chain(spawned).collect(),
                )
            }
            (Some(Tag::Control(tag)), parts) if !term::is_component(tag) => Tree::Node(
                tag,
                parts.iter().map(|&part| deeper(|| self.unfold(part, flags, origin))).collect(),
            ),
            _ => Tree::Leaf(value, flags, origin),
        }
    }

    fn operator(&self, tag: u32) -> Option<&'p crate::form::Operator> {
        self.network.form.operators.get(tag.checked_sub(term::OPERATOR)? as usize)
    }

    /// Flags what must take part in the first step of a tree that has just been started without a step.
    pub(crate) fn demand_step(&self, tree: &mut Tree, taken: &mut u64) {
        let mut new_group = |tree: &mut Tree| {
            let group = 1u64.checked_shl((*taken | !flag::GROUPS).trailing_ones()).unwrap_or(0);
            *taken |= group;
            tree.for_each_flags(&mut |flags| *flags |= group);
        };
        match tree {
            Tree::Node(term::THEN | term::SPAWNING, children) => self.demand_step(&mut children[0], taken),
            Tree::Node(tag, children) => match self.operator(*tag).map(|operator| &operator.kind) {
                Some(OperatorKind::Par(Sync::Multi(FirstStep::All))) => {
                    children.iter_mut().for_each(new_group)
                }
                Some(OperatorKind::Par(Sync::Multi(FirstStep::Left))) => {
                    new_group(&mut children[0]);
                    children[1..]
                        .iter_mut()
                        .for_each(|child| child.for_each_flags(&mut |flags| *flags |= flag::IDLE));
                }
                _ => new_group(tree),
            },
            Tree::Leaf(..) => new_group(tree),
        }
    }

    fn results(&self, tree: &Tree) -> Option<&'p [Value]> {
        let Tree::Leaf(value, ..) = tree else { return None };
        Some(self.runner.view(*value))
            .filter(|(tag, _)| *tag == Some(Tag::Control(term::DONE)))
            .map(|(_, values)| values)
    }

    /// Hands spawned components to their operator and, if `closing`, removes the operators that have ended.
    pub(crate) fn tidy(&mut self, tree: Tree, closing: bool, spawned: &mut Vec<Tree>) -> Evaluated<Tree> {
        let Tree::Node(tag, children) = tree else { return Ok(tree) };
        let operator = self.operator(tag);
        let outer = spawned.len();
        let children = children.into_iter().map(|child| deeper(|| self.tidy(child, closing, spawned)));
        let mut children: Vec<Tree> = children.collect::<Evaluated<_>>()?;
        let Some(operator) = operator else {
            if tag == term::SPAWNING {
                spawned.extend(children.drain(1..));
                return Ok(children.remove(0));
            }
            let (Some(values), &Tree::Leaf(stack, _, origin), true) =
                (self.results(&children[0]), &children[1], closing)
            else {
                return Ok(Tree::Node(tag, children));
            };
            self.runner.calls += 1;
            if self.runner.calls > 1 << 12 {
                return Err(Fault::error(
                    "parallel operands end and start again without any action",
                    Pos::default(),
                ));
            }
            let resumed = self.runner.resume(stack, values);
            return self.tidy(self.unfold(resumed, children[0].flags(), origin), closing, spawned);
        };
        match &operator.kind {
            OperatorKind::Disrupt => return Ok(Tree::Node(tag, children)),
            OperatorKind::Par(_) => {
                children.extend(spawned.drain(outer..));
                let mut index = 0;
                children.retain(|child| {
                    index += 1;
                    index <= operator.operands.len() || self.results(child).is_none()
                });
                // No rule of a handshake names an operand, so a spawned one may take the place of the last.
                if closing && matches!(operator.kind, OperatorKind::Par(Sync::Handshake(_))) {
                    while children.pop_if(|last| self.results(last) == Some(&[])).is_some() {}
                }
            }
            OperatorKind::Relabel(relabel) => {
                // A loop through `Hide` would otherwise pile them up.
                let is_repeated = |inner: u32| {
                    matches!(self.operator(inner).map(|inner| &inner.kind),
                    Some(OperatorKind::Relabel(same @ (pahub_ir::Relabel::Hide(_) | pahub_ir::Relabel::Block(_) | pahub_ir::Relabel::Allow(_)))) if same == relabel)
                };
                if closing && matches!(children[0], Tree::Node(inner, _) if is_repeated(inner)) {
                    return Ok(children.remove(0));
                }
            }
        }
        let results = children.iter().map(|child| self.results(child)).collect::<Option<Vec<_>>>();
        let mut node = Tree::Node(tag, children);
        Ok(match results.filter(|_| closing || operator.operands.is_empty()) {
            Some(results) => Tree::Leaf(
                self.runner.machine.make(Tag::Control(term::DONE), &results.concat()),
                node.flags(),
                None,
            ),
            None => node,
        })
    }

    /// Puts a tree in place of the shape and the components of a state, and gives their flags.
    pub(crate) fn plant(&mut self, tree: Tree, closing: bool, state: &mut Vec<u32>) -> Evaluated<Vec<u64>> {
        let mut spawned = Vec::new();
        let mut flags = Vec::new();
        let tree = self.tidy(tree, closing, &mut spawned)?;
        state.truncate(self.first_component as usize);
        if let Some(narration) = &mut self.narration {
            narration.planted.clear();
        }
        let shape = self.flatten(&tree, state, &mut flags);
        state[SHAPE_SLOT as usize] = self.coder.encode(SHAPE_SLOT, shape);
        if !spawned.is_empty() {
            return Err(Fault::error(
                "a process is spawned outside any parallel composition",
                Pos::default(),
            ));
        } else if flags.len() > MAX_COMPONENTS {
            return Err(too_many_components());
        }
        Ok(flags)
    }

    fn flatten(&mut self, tree: &Tree, state: &mut Vec<u32>, all_flags: &mut Vec<u64>) -> Value {
        match tree {
            Tree::Leaf(value, flags, origin) => {
                if let Some(narration) = &mut self.narration {
                    narration.planted.push(*origin);
                }
                state.push(self.coder.encode(state.len() as u32, *value));
                all_flags.push(*flags);
                Value::FALSE
            }
            Tree::Node(tag, children) => {
                let shapes: Vec<Value> =
                    children.iter().map(|child| deeper(|| self.flatten(child, state, all_flags))).collect();
                self.runner.machine.make(Tag::Control(*tag), &shapes)
            }
        }
    }

    /// The values with which a part of a shape can exit without a step, given those of the components.
    pub(crate) fn exits(&self, shape: &Shape, of_components: &[(u32, Value)]) -> Vec<Vec<Value>> {
        match shape {
            Shape::Component(position, _) => {
                let own = of_components.iter().filter(|(owner, _)| owner == position);
                own.map(|&(_, done)| self.runner.view(done).1.to_vec()).collect()
            }
            Shape::Then(..) => Vec::new(),
            Shape::Operator(operator, operands) => {
                let mut each = operands.iter().map(|operand| deeper(|| self.exits(operand, of_components)));
                if let OperatorKind::Disrupt = self.network.form.operators[*operator as usize].kind {
                    return each.flatten().collect();
                }
                let all = each.try_fold(vec![Vec::new()], |so_far: Vec<Vec<Value>>, exits| {
                    let longer = so_far
                        .iter()
                        .flat_map(|first| exits.iter().map(move |last| [&first[..], last].concat()));
                    (!exits.is_empty()).then(|| longer.collect())
                });
                all.unwrap_or_default()
            }
        }
    }
}
