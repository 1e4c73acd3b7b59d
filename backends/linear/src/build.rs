//! From process terms to nodes. A term is built after its continuation, so that it can name that one's node.

use std::fmt;

use cranelift_entity::PrimaryMap;
use pahub_ir::{Act, Arm, CellLayout, Expr, ExprKind, GateId, Model, Process, ProcessId, Stage, VarId};
use pahub_source::deeper;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::algebra::{Algebra, Numbering, Operator};
use crate::form::{Form, Instance, InstanceId, Node, NodeId};

/// Gate parameters can multiply the instances of a process.
const MAX_INSTANCES: usize = 1 << 20;

#[derive(Debug)]
pub struct TooManyInstances;

impl fmt::Display for TooManyInstances {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the gate parameters give too many different processes")
    }
}

/// What follows when a term exits: a `Resume` node, or else the end of the call or operand.
type Next = Option<NodeId>;

struct Builder {
    form: Form,
    /// By process.
    can_exit: Vec<bool>,
    /// Each process with its actual gates. The initial term has none.
    instances: Numbering<InstanceId, (Option<ProcessId>, Vec<GateId>)>,
    /// The actual gate for each formal one of the instance in hand.
    actual: FxHashMap<GateId, GateId>,
}

impl Form {
    /// Only the processes that the initial term can call are part of the form.
    pub fn of(model: &Model) -> Result<Form, TooManyInstances> {
        let form = Form {
            nodes: PrimaryMap::new(),
            instances: PrimaryMap::new(),
            algebra: Algebra::default(),
            cells: CellLayout::of(model),
            operands: PrimaryMap::new(),
            owners: PrimaryMap::new(),
            exits: PrimaryMap::new(),
        };
        let mut builder = Builder {
            form,
            can_exit: model.exiting_processes(),
            instances: Numbering::default(),
            actual: FxHashMap::default(),
        };
        builder.add(Node::Stop);
        builder.instances.number((None, Vec::new()));
        while let Some((process, gates)) =
            builder.instances.items.get(builder.form.instances.next_key()).cloned()
        {
            if builder.form.instances.len() > MAX_INSTANCES {
                return Err(TooManyInstances);
            }
            builder.instance(model, process, gates);
        }
        Ok(builder.form)
    }
}

impl Builder {
    fn instance(&mut self, model: &Model, process: Option<ProcessId>, gates: Vec<GateId>) {
        let definition = process.map(|process| &model[process]);
        self.actual =
            definition.iter().flat_map(|definition| &definition.gates).copied().zip(gates).collect();
        let first = self.form.nodes.len() as u32;
        let entry = match self.term(definition.map_or(&model.init, |definition| &definition.body), None) {
            // A process that only stops has a node of its own, at which an exact state keeps its arguments.
            Form::STOP if process.is_some() => self.add(Node::Choice(Vec::new())),
            entry => entry,
        };
        let parameters = definition.map_or(Vec::new(), |definition| definition.parameters.clone());
        let nodes = first..self.form.nodes.len() as u32;
        self.form.instances.push(Instance { process, parameters, entry, nodes });
    }

    fn add(&mut self, node: Node) -> NodeId {
        let form = &mut self.form;
        let exits = match &node {
            Node::Return(_) => true,
            Node::Call { instance, resume: None, .. } => {
                self.instances.items[*instance].0.is_some_and(|process| self.can_exit[process.index()])
            }
            Node::Start { operator, resume } => {
                let mut operands = form.operands[*operator].iter().map(|&operand| form.can_exit(operand));
                let ends = match form.algebra[*operator] {
                    Operator::Disrupt => operands.any(|exits| exits),
                    _ => operands.all(|exits| exits),
                };
                ends && resume.is_none_or(|resume| form.can_exit(resume))
            }
            _ => node.successors().into_iter().any(|next| form.can_exit(next)),
        };
        form.exits.push(exits);
        form.owners.push(form.instances.next_key());
        form.nodes.push(node)
    }

    fn gate(&self, gate: GateId) -> GateId {
        self.actual.get(&gate).copied().unwrap_or(gate)
    }

    fn term(&mut self, term: &Process, next: Next) -> NodeId {
        deeper(|| self.construct(term, next))
    }

    fn construct(&mut self, term: &Process, next: Next) -> NodeId {
        let node = match term {
            Process::Stop => return Form::STOP,
            Process::Exit(values) => return self.exit(values, next),
            Process::Seq(stages) => return self.sequence(stages, next),
            Process::Let(bindings, body) => {
                // Each binding gets a node of its own, since it may read the earlier ones.
                let body = self.term(body, next);
                return bindings.iter().rfold(body, |next, binding| {
                    self.add(Node::Let { bindings: vec![binding.clone()], next })
                });
            }
            Process::Act(act) => self.act(act, next),
            Process::Call(process, gates, arguments) => self.call(*process, gates, arguments, next),
            Process::Par(sync, operands) => {
                self.start(Operator::Par(sync.with_gates(|gate| self.gate(gate))), operands, next)
            }
            Process::Relabel(relabel, body) => {
                self.start(Operator::Relabel(relabel.with_gates(|gate| self.gate(gate))), [&**body], next)
            }
            Process::Disrupt(body, by) => self.start(Operator::Disrupt, [&**body, &**by], next),
            Process::Choice(alternatives) => self.choice(alternatives, next),
            Process::Prefer(first, second) => Node::Prefer(self.term(first, next), self.term(second, next)),
            Process::If(condition, then, otherwise) => Node::If {
                condition: condition.clone(),
                then: self.term(then, next),
                otherwise: self.term(otherwise, next),
            },
            Process::Match(subjects, arms, pos) => {
                let arm = |arm: &Arm<Process>| Arm {
                    patterns: arm.patterns.clone(),
                    guard: arm.guard.clone(),
                    body: self.term(&arm.body, next),
                };
                Node::Match { subjects: subjects.clone(), arms: arms.iter().map(arm).collect(), pos: *pos }
            }
            Process::Choose(variables, condition, body, pos) => Node::Choose {
                variables: variables.clone(),
                condition: condition.clone(),
                next: self.term(body, next),
                pos: *pos,
            },
            Process::Fresh(variable, family, body) => {
                Node::Fresh { variable: *variable, family: *family, next: self.term(body, next) }
            }
            Process::Assign(shared, path, value) => Node::Assign {
                shared: *shared,
                path: path.clone(),
                value: value.clone(),
                next: self.exit(&[], next),
            },
            Process::Spawn(process, arguments) => {
                let call = self.call(*process, &[], arguments, None);
                Node::Spawn { call: self.add(call), next: self.exit(&[], next) }
            }
            Process::Mark(mark) => Node::Mark(*mark),
            Process::Fail(message, pos) => Node::Fail(message.clone(), *pos),
        };
        self.add(node)
    }

    fn choice(&mut self, alternatives: &[Process], next: Next) -> Node {
        let mut nodes = Vec::new();
        for alternative in alternatives {
            let node = self.term(alternative, next);
            match &self.form[node] {
                Node::Choice(inner) => nodes.extend(inner),
                Node::Stop => {}
                _ => nodes.push(node),
            }
        }
        // Empty alternatives all go on with the next choice, whose alternatives would double each time.
        let mut seen = FxHashSet::default();
        nodes.retain(|&node| seen.insert(node));
        Node::Choice(nodes)
    }

    fn exit(&mut self, values: &[Expr], next: Next) -> NodeId {
        match next.map(|resume| &self.form[resume]) {
            Some(Node::Resume { next, .. }) if values.is_empty() => *next,
            Some(Node::Resume { results, next }) => {
                let bindings = results.iter().copied().zip(values.iter().cloned()).collect();
                self.add(Node::Let { bindings, next: *next })
            }
            _ => self.add(Node::Return(values.to_vec())),
        }
    }

    fn sequence(&mut self, stages: &[Stage], next: Next) -> NodeId {
        let Some((_, earlier)) = stages.split_last() else { return self.exit(&[], next) };
        let last_reached =
            earlier.iter().position(|stage| !stage.process.can_exit(&self.can_exit)).unwrap_or(earlier.len());
        let mut node = self.term(&stages[last_reached].process, next);
        for stage in stages[..last_reached].iter().rev() {
            let resume = match self.only_returns(node, &stage.results) {
                true => None,
                false => Some(self.add(Node::Resume { results: stage.results.clone(), next: node })),
            };
            node = self.term(&stage.process, resume);
        }
        node
    }

    /// Whether a node exits with just these variables, so that a call before it is a tail call.
    fn only_returns(&self, node: NodeId, variables: &[VarId]) -> bool {
        let Node::Return(values) = &self.form[node] else { return false };
        values.len() == variables.len()
            && values.iter().zip(variables).all(|(value, &variable)| value.kind == ExprKind::Var(variable))
    }

    fn act(&mut self, act: &Act, next: Next) -> Node {
        let mut act = Box::new(act.clone());
        act.actions.iter_mut().for_each(|action| action.gate = self.gate(action.gate));
        Node::Act { kind: self.form.algebra.kind_of(&act.actions), act, next: self.exit(&[], next) }
    }

    fn call(&mut self, process: ProcessId, gates: &[GateId], arguments: &[Expr], next: Next) -> Node {
        let gates = gates.iter().map(|&gate| self.gate(gate)).collect();
        Node::Call {
            instance: self.instances.number((Some(process), gates)),
            arguments: arguments.to_vec(),
            resume: next.filter(|_| self.can_exit[process.index()]),
        }
    }

    fn start<'t>(
        &mut self,
        operator: Operator,
        operands: impl IntoIterator<Item = &'t Process>,
        resume: Next,
    ) -> Node {
        let operands = operands.into_iter().map(|operand| self.term(operand, None)).collect();
        self.form.operands.push(operands);
        Node::Start { operator: self.form.algebra.add_operator(operator), resume }
    }
}
