//! A formula as an automaton that accepts the finite runs which show it to be true.
//!
//! That is possible if the formula has only least fixed points and diamonds, and if in each conjunction all operands but
//! one speak of the present state alone. The negation of a safety property is usually of that kind.

use std::collections::BTreeSet;

use pahub_ir::formula::{Formula, Path, Step};
use pahub_ir::{Expr, ExprKind, Literal, Pos, VarId};
use pahub_source::deeper;

use crate::setback::{Done, Setback};

pub const ACCEPT: usize = 0;
const REJECT: usize = 1;

/// Each names the nodes that follow it, by their numbers.
pub enum Node<'f> {
    Accept,
    /// Any of these.
    Fork(Vec<usize>),
    /// The start of a loop, at which the automaton may rest.
    Head(usize),
    /// A condition must have this truth.
    Test(&'f Expr, bool, usize),
    /// Whether the state has a step must have this truth.
    HasStep(bool, usize),
    Assign(Vec<(VarId, &'f Expr)>, usize),
    Choose(&'f [VarId], &'f Expr, usize),
    Step(&'f Step, usize),
}

pub struct Automaton<'f> {
    pub nodes: Vec<Node<'f>>,
    pub root: usize,
    /// By node: the variables whose values matter from there on.
    pub live: Vec<Vec<VarId>>,
}

#[derive(Default)]
struct Builder<'f> {
    nodes: Vec<Node<'f>>,
    /// The enclosing fixed points, each with its parameters and its head.
    fixpoints: Vec<(&'f str, Vec<VarId>, usize)>,
    /// The head of each enclosing loop, and what follows it.
    loops: Vec<[usize; 2]>,
}

fn no_safety<T>() -> Done<T> {
    Err(Setback::refused("a formula that no single finite run can settle", Pos::default()))
}

fn is_true(formula: &Formula) -> bool {
    fn truth(formula: &Formula) -> Option<bool> {
        match formula {
            Formula::Test(Expr { kind: ExprKind::Literal(Literal::Bool(truth)), .. }) => Some(*truth),
            Formula::Not(operand) => truth(operand).map(|truth| !truth),
            _ => None,
        }
    }
    truth(formula) == Some(true)
}

/// Whether it speaks of the present state alone.
fn is_local(formula: &Formula) -> bool {
    deeper(|| match formula {
        Formula::Test(_) => true,
        Formula::Not(operand) | Formula::Possibly(Path::Assign(_) | Path::Choose(..), operand) => {
            is_local(operand)
        }
        Formula::And(operands) | Formula::Or(operands) => operands.iter().all(is_local),
        Formula::Equivalent(pair) => pair.iter().all(is_local),
        Formula::Possibly(Path::Step(step), then) => step.condition.is_true() && is_true(then),
        _ => false,
    })
}

impl<'f> Builder<'f> {
    fn add(&mut self, node: Node<'f>) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// The node from which `next` is reached if a formula has a truth. Only a local formula has another `next` than `ACCEPT`.
    fn formula(&mut self, formula: &'f Formula, truth: bool, next: usize) -> Done<usize> {
        let node = match formula {
            Formula::Test(condition) => Node::Test(condition, truth, next),
            Formula::Not(operand) => return deeper(|| self.formula(operand, !truth, next)),
            Formula::And(operands) | Formula::Or(operands) if truth == matches!(formula, Formula::And(_)) => {
                return self.all(operands.iter().map(|operand| (operand, truth)).collect(), next);
            }
            Formula::And(operands) | Formula::Or(operands) => Node::Fork(
                operands.iter().map(|own| deeper(|| self.formula(own, truth, next))).collect::<Done<_>>()?,
            ),
            Formula::Equivalent(pair) => {
                let case = |first| self.all(vec![(&pair[0], first), (&pair[1], first == truth)], next);
                Node::Fork([true, false].into_iter().map(case).collect::<Done<_>>()?)
            }
            Formula::Possibly(Path::Step(_), _) if is_local(formula) && (!truth || next != ACCEPT) => {
                Node::HasStep(truth, next)
            }
            Formula::Possibly(path, then) if truth || matches!(path, Path::Assign(_)) => {
                let then = deeper(|| self.formula(then, truth, next))?;
                return self.path(path, then);
            }
            Formula::Fixpoint(fixpoint) if fixpoint.greatest != truth => {
                let head = self.add(Node::Head(REJECT));
                self.fixpoints.push((
                    &fixpoint.name,
                    fixpoint.parameters.iter().map(|it| it.0).collect(),
                    head,
                ));
                self.nodes[head] = Node::Head(deeper(|| self.formula(&fixpoint.body, truth, next))?);
                self.fixpoints.pop();
                Node::Assign(fixpoint.parameters.iter().map(|(id, value)| (*id, value)).collect(), head)
            }
            Formula::Recur(name, values, _) => {
                let (_, parameters, head) =
                    self.fixpoints.iter().rfind(|own| own.0 == name).expect("it is bound");
                Node::Assign(parameters.iter().copied().zip(values).collect(), *head)
            }
            _ => return no_safety(),
        };
        Ok(self.add(node))
    }

    /// The local operands are tested first, in their order.
    fn all(&mut self, mut operands: Vec<(&'f Formula, bool)>, next: usize) -> Done<usize> {
        operands.sort_by_key(|operand| !is_local(operand.0));
        if operands.iter().rev().nth(1).is_some_and(|operand| !is_local(operand.0)) {
            return no_safety();
        }
        operands
            .into_iter()
            .try_rfold(next, |next, (operand, truth)| deeper(|| self.formula(operand, truth, next)))
    }

    fn path(&mut self, path: &'f Path, next: usize) -> Done<usize> {
        let node = match path {
            Path::Step(step) => Node::Step(step, next),
            Path::Sequence(parts) => {
                return parts.iter().try_rfold(next, |next, part| deeper(|| self.path(part, next)));
            }
            Path::Choice(parts) => {
                Node::Fork(parts.iter().map(|part| deeper(|| self.path(part, next))).collect::<Done<_>>()?)
            }
            Path::Star(body) | Path::Plus(body) => {
                let head = self.add(Node::Head(REJECT));
                let again = deeper(|| self.path(body, head))?;
                self.nodes[head] = Node::Head(self.add(Node::Fork(vec![next, again])));
                return Ok(if let Path::Star(_) = path { head } else { again });
            }
            Path::Test(formula) if is_local(formula) => return self.formula(formula, true, next),
            Path::Test(_) => return no_safety(),
            Path::Assign(bindings) => {
                Node::Assign(bindings.iter().map(|(id, value)| (*id, value)).collect(), next)
            }
            Path::Choose(variables, condition, _) => Node::Choose(variables, condition, next),
            Path::Loop(body) => {
                let head = self.add(Node::Head(REJECT));
                self.loops.push([head, next]);
                self.nodes[head] = Node::Head(deeper(|| self.path(body, head))?);
                self.loops.pop();
                return Ok(head);
            }
            Path::Continue | Path::Exit => {
                return Ok(self.loops.last().expect("it is in a loop")[usize::from(*path == Path::Exit)]);
            }
        };
        Ok(self.add(node))
    }
}

impl Node<'_> {
    /// What it reads, what it then binds, and what follows it.
    fn flow(&self) -> (Vec<&Expr>, Vec<VarId>, &[usize]) {
        use std::slice::from_ref;
        match self {
            Node::Accept => (Vec::new(), Vec::new(), &[]),
            Node::Fork(all) => (Vec::new(), Vec::new(), all),
            Node::Head(next) | Node::HasStep(_, next) => (Vec::new(), Vec::new(), from_ref(next)),
            Node::Test(condition, _, next) => (vec![condition], Vec::new(), from_ref(next)),
            Node::Assign(bindings, next) => (
                bindings.iter().map(|it| it.1).collect(),
                bindings.iter().map(|it| it.0).collect(),
                from_ref(next),
            ),
            Node::Choose(variables, condition, next) => (vec![condition], variables.to_vec(), from_ref(next)),
            Node::Step(Step { probes, condition }, next) => {
                let bound =
                    probes.iter().flat_map(|probe| probe.shape.variables().into_iter().chain([probe.found]));
                (vec![condition], bound.collect(), from_ref(next))
            }
        }
    }

    /// Whether it can only be taken once the next state is in hand.
    pub fn is_rest(&self) -> bool {
        match self {
            Node::Accept | Node::Fork(_) => false,
            Node::Test(..) | Node::Assign(..) => self.flow().0.into_iter().any(Expr::reads_shared),
            _ => true,
        }
    }
}

impl<'f> Automaton<'f> {
    /// It accepts the runs which show that a formula has a truth.
    pub fn of(formula: &'f Formula, truth: bool) -> Done<Automaton<'f>> {
        let mut builder = Builder { nodes: vec![Node::Accept, Node::Fork(Vec::new())], ..Builder::default() };
        let root = builder.formula(formula, truth, ACCEPT)?;
        let nodes = builder.nodes;
        let mut live = vec![BTreeSet::new(); nodes.len()];
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for (number, node) in nodes.iter().enumerate() {
                let (read, bound, followers) = node.flow();
                let read: BTreeSet<VarId> = read.into_iter().flat_map(Expr::free_variables).collect();
                let mut own: BTreeSet<VarId> =
                    followers.iter().flat_map(|&next| &live[next]).chain(&read).copied().collect();
                // An assignment reads the old values, and the others test the new ones.
                own.retain(|id| !bound.contains(id) || matches!(node, Node::Assign(..)) && read.contains(id));
                has_grown |= own != live[number];
                live[number] = own;
            }
        }
        Ok(Automaton { nodes, root, live: live.into_iter().map(Vec::from_iter).collect() })
    }
}
