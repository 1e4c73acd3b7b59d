//! From process terms to nodes. A term is compiled after its continuation, so a node's successors in its
//! frame have lower numbers.

use std::hash::Hash;

use pahub_data::{Code, Compiler, Evaluated, Fault, Frame, Operand};
use pahub_ir::{Act, Expr, ExprKind, GateId, Model, Pos, Process, ProcessId, Relabel, Stage, Sync, Type};
use pahub_source::deeper;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::footprints::cell_bits;
use crate::form::{Branch, Form, Instance, Kind, Node, NodeId, NodeInfo, Operator, OperatorKind, Summand};

/// Gate parameters can multiply the instances of a process.
const MAX_INSTANCES: usize = 1 << 20;

/// What follows when a term exits: the frame's caller, or a `Resume` node.
type Next = Option<NodeId>;

struct Builder<'a> {
    compiler: &'a mut Compiler,
    form: Form,
    can_exit: Vec<bool>,
    instances: Numbering<(ProcessId, Vec<GateId>)>,
    kinds: Numbering<Kind>,
    signatures: Numbering<Vec<Type>>,
    frame: Frame,
    /// The actual gate of each formal one.
    actual: FxHashMap<GateId, GateId>,
}

struct Numbering<T> {
    items: Vec<T>,
    numbers: FxHashMap<T, u32>,
}

impl<T: Clone + Eq + Hash> Numbering<T> {
    fn new() -> Self {
        Numbering { items: Vec::new(), numbers: FxHashMap::default() }
    }

    fn number(&mut self, item: T) -> u32 {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() as u32 - 1
        })
    }
}

/// Instance 0 is the initial term.
pub(crate) fn build(model: &Model, compiler: &mut Compiler) -> Evaluated<Form> {
    let mut builder = Builder {
        compiler,
        form: Form::default(),
        can_exit: model.exiting_processes(),
        instances: Numbering::new(),
        kinds: Numbering::new(),
        signatures: Numbering::new(),
        frame: Frame::default(),
        actual: FxHashMap::default(),
    };
    builder.add(Node::Stop, &[]);
    builder.instance(None, &model.init);
    while let Some((process, gates)) = builder.instances.items.get(builder.form.instances.len() - 1).cloned()
    {
        if builder.form.instances.len() > MAX_INSTANCES {
            return Err(Fault::error(
                "the gate parameters give too many different processes",
                Pos::default(),
            ));
        }
        builder.actual = model[process].gates.iter().copied().zip(gates).collect();
        builder.frame = Frame::of(&model[process].parameters);
        builder.instance(Some(process), &model[process].body);
    }
    Ok(Form { kinds: builder.kinds.items, signatures: builder.signatures.items, ..builder.form })
}

impl Builder<'_> {
    fn instance(&mut self, process: Option<ProcessId>, body: &Process) {
        let first = self.form.nodes.len() as NodeId;
        let parameters = self.frame.size();
        // A process that only stops has a node of its own, at which an exact state keeps its arguments.
        let entry = match self.term(body, None) {
            Form::STOP if process.is_some() => self.add(Node::Choice(Vec::new()), &[]),
            entry => entry,
        };
        let mut variables = vec![None; self.frame.size() as usize];
        self.frame.variables().for_each(|(variable, slot)| variables[slot as usize] = Some(variable));
        let nodes = first..self.form.nodes.len() as NodeId;
        let frame_size = self.frame.size();
        self.form.instances.push(Instance { process, entry, nodes, parameters, frame_size, variables });
    }

    fn add(&mut self, node: Node, evaluated: &[&Expr]) -> NodeId {
        let mut reads: Vec<u32> = evaluated.iter().flat_map(|expr| self.frame.reads(expr)).collect();
        reads.sort_unstable();
        reads.dedup();
        let reads_shared = evaluated.iter().any(|expr| expr.reads_shared());
        let instance = self.form.instances.len() as u32;
        let cells = self.compiler.cell_count();
        let mut cells_read = 0;
        for expr in evaluated.iter().filter(|_| reads_shared) {
            self.compiler.cells_read_by(expr, &mut |read| cells_read |= cell_bits(read, cells));
        }
        let cells_written =
            if let Node::Assign(target, _) = &node { cell_bits(target.0.cells(), cells) } else { 0 };
        self.form.info.push(NodeInfo {
            instance,
            reads,
            reads_shared,
            cells_read,
            cells_written,
            ..NodeInfo::default()
        });
        self.form.nodes.push(node);
        self.form.nodes.len() as NodeId - 1
    }

    /// Adds a node that passes values on. A plain variable among them is live only if its receiver is, except
    /// a name, which a state holds as long as it is mentioned.
    fn add_passing<'e>(&mut self, node: Node, values: impl IntoIterator<Item = &'e Expr>) -> NodeId {
        let is_read = |value: &&Expr| !matches!(value.kind, ExprKind::Var(_)) || value.ty == Type::Name;
        self.add(node, &values.into_iter().filter(is_read).collect::<Vec<_>>())
    }

    fn operands<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Vec<Operand> {
        exprs.into_iter().map(|expr| self.compiler.operand(&mut self.frame, expr)).collect()
    }

    fn gate(&self, gate: GateId) -> GateId {
        self.actual.get(&gate).copied().unwrap_or(gate)
    }

    fn gates(&self, gates: &[GateId]) -> Vec<GateId> {
        gates.iter().map(|&gate| self.gate(gate)).collect()
    }

    fn term(&mut self, term: &Process, next: Next) -> NodeId {
        deeper(|| match term {
            Process::Stop => Form::STOP,
            Process::Exit(values) => self.exit(values, next),
            Process::Act(act) => self.act(act, next),
            Process::Seq(stages) => self.sequence(stages, next),
            Process::Call(process, gates, arguments) => self.call(*process, gates, arguments, next),
            Process::Par(sync, operands) => {
                self.start(OperatorKind::Par(self.sync(sync)), operands.iter(), next)
            }
            Process::Relabel(relabel, body) => {
                self.start(OperatorKind::Relabel(self.relabel(relabel)), [&**body], next)
            }
            Process::Disrupt(body, by) => self.start(OperatorKind::Disrupt, [&**body, &**by], next),
            Process::Let(bindings, body) => {
                let body = self.term(body, next);
                let slots: Vec<u32> =
                    bindings.iter().map(|(variable, _)| self.frame.slot(*variable)).collect();
                // One node each, since a binding may read the earlier ones.
                let bindings = slots.into_iter().zip(bindings).rev();
                bindings.fold(body, |body, (slot, (_, value))| {
                    self.bind(&[slot], std::slice::from_ref(value), body)
                })
            }
            _ => {
                let node = self.silent(term, next);
                let mut evaluated = Vec::new();
                term.for_each_expr(&mut |expr| evaluated.push(expr));
                self.add(node, if let Process::Spawn(..) = term { &[] } else { &evaluated })
            }
        })
    }

    fn silent(&mut self, term: &Process, next: Next) -> Node {
        match term {
            Process::Choice(alternatives) => {
                let mut nodes = Vec::new();
                for alternative in alternatives {
                    let node = self.term(alternative, next);
                    match self.form.node(node) {
                        Node::Choice(inner) => nodes.extend(inner),
                        Node::Stop => {}
                        _ => nodes.push(node),
                    }
                }
                // Empty alternatives all go on with the next choice, whose own would double each time.
                let mut seen = FxHashSet::default();
                nodes.retain(|&node| seen.insert(node));
                Node::Choice(nodes)
            }
            Process::Prefer(first, second) => Node::Prefer(self.term(first, next), self.term(second, next)),
            Process::If(condition, then, otherwise) => {
                let sides =
                    [(true, then), (false, otherwise)].map(|(wanted, side)| match self.term(side, next) {
                        Form::STOP => (Vec::new(), Form::STOP),
                        node => {
                            (self.compiler.clauses(&mut self.frame, condition, wanted, condition.pos), node)
                        }
                    });
                Node::If(Box::new(Branch {
                    test: self.compiler.whole(&mut self.frame, condition),
                    sides,
                    pos: condition.pos,
                }))
            }
            Process::Match(subjects, arms, pos) => Node::Match {
                matcher: Box::new(self.compiler.matcher(&mut self.frame, subjects, arms)),
                arms: arms.iter().map(|arm| self.term(&arm.body, next)).collect(),
                pos: *pos,
            },
            Process::Choose(variables, condition, body, pos) => Node::Choose(
                variables
                    .iter()
                    .map(|&variable| self.compiler.unknown(&mut self.frame, variable, *pos))
                    .collect(),
                self.compiler.clauses(&mut self.frame, condition, true, *pos),
                self.term(body, next),
            ),
            Process::Fresh(variable, family, body) => {
                Node::Fresh(self.frame.slot(*variable), *family, self.term(body, next))
            }
            Process::Assign(shared, path, value) => {
                let address = self.compiler.address(&mut self.frame, *shared, path);
                Node::Assign(
                    Box::new((address, self.compiler.whole(&mut self.frame, value))),
                    self.exit(&[], next),
                )
            }
            Process::Spawn(process, arguments) => {
                Node::Spawn(self.call(*process, &[], arguments, None), self.exit(&[], next))
            }
            Process::Mark(mark) => Node::Mark(*mark),
            Process::Fail(message, pos) => Node::Fail(message.clone(), *pos),
            _ => unreachable!("`term` compiles the other constructs"),
        }
    }

    fn bind(&mut self, slots: &[u32], values: &[Expr], next: NodeId) -> NodeId {
        let bindings = slots.iter().copied().zip(self.operands(values)).collect();
        if values.is_empty() { next } else { self.add_passing(Node::Bind(bindings, next), values) }
    }

    fn exit(&mut self, values: &[Expr], next: Next) -> NodeId {
        match next.map(|resume| self.form.node(resume)) {
            Some(Node::Resume(slots, next)) => self.bind(&slots.clone(), values, *next),
            _ => {
                let node = Node::Return(self.operands(values));
                self.add(node, &values.iter().collect::<Vec<_>>())
            }
        }
    }

    fn sequence(&mut self, stages: &[Stage], next: Next) -> NodeId {
        let endless = stages[..stages.len().saturating_sub(1)]
            .iter()
            .position(|stage| !stage.process.can_exit(&self.can_exit));
        let Some((last, earlier)) = stages[..endless.map_or(stages.len(), |index| index + 1)].split_last()
        else {
            return self.exit(&[], next);
        };
        let mut node = self.term(&last.process, next);
        for stage in earlier.iter().rev() {
            let slots: Vec<u32> = stage.results.iter().map(|&variable| self.frame.slot(variable)).collect();
            let passes_on = matches!(self.form.node(node), Node::Return(values) if values.len() == slots.len()
                && values.iter().zip(&slots).all(|(value, slot)| matches!(value.code, Code::Local(read) if read == *slot)));
            let resume = (!passes_on).then(|| self.add(Node::Resume(slots, node), &[]));
            node = self.term(&stage.process, resume);
        }
        node
    }

    fn act(&mut self, act: &Act, next: Next) -> NodeId {
        let kind = act.actions.iter().map(|action| {
            let types = action.offers.iter().map(|offer| offer.ty.clone()).collect();
            (self.actual.get(&action.gate).copied().unwrap_or(action.gate), self.signatures.number(types))
        });
        let kind = kind.collect();
        let mut evaluated: Vec<&Expr> = act.actions.iter().flat_map(|action| &action.offers).collect();
        let offers = evaluated.len();
        evaluated.extend(&act.priority);
        let summand = Summand {
            kind: self.kinds.number(kind),
            operands: self.operands(evaluated.iter().copied()),
            first_slot: self.frame.reserve(evaluated.len()),
            offers,
            atomic: act.atomic,
            remark: act
                .remark
                .iter()
                .map(|part| (self.compiler.expr(&mut self.frame, part), part.ty.clone()))
                .collect(),
            next: self.exit(&[], next),
            pos: act.pos,
        };
        evaluated.extend(&act.remark);
        self.add(Node::Act(Box::new(summand)), &evaluated)
    }

    fn call(&mut self, process: ProcessId, gates: &[GateId], arguments: &[Expr], next: Next) -> NodeId {
        let instance = self.instances.number((process, self.gates(gates))) + 1;
        let resume = next.filter(|_| self.can_exit[process.index()]);
        let node = Node::Call { instance, arguments: self.operands(arguments), resume };
        self.add_passing(node, arguments)
    }

    fn start<'t>(
        &mut self,
        kind: OperatorKind,
        operands: impl IntoIterator<Item = &'t Process>,
        resume: Next,
    ) -> NodeId {
        let operands = operands.into_iter().map(|operand| self.term(operand, None)).collect();
        self.form.operators.push(Operator { kind, operands });
        self.add(Node::Start { operator: self.form.operators.len() as u32 - 1, resume }, &[])
    }

    fn sync(&self, sync: &Sync) -> Sync {
        sync.with_gates(|gate| self.gate(gate))
    }

    fn relabel(&self, relabel: &Relabel) -> Relabel {
        let sorted = |gates: &Vec<GateId>| {
            let mut gates = self.gates(gates);
            gates.sort();
            gates
        };
        match relabel {
            Relabel::Hide(gates) => Relabel::Hide(sorted(gates)),
            Relabel::Block(gates) => Relabel::Block(sorted(gates)),
            Relabel::Allow(multisets) => {
                let mut multisets: Vec<_> = multisets.iter().map(sorted).collect();
                multisets.sort();
                Relabel::Allow(multisets)
            }
            Relabel::Rename(pairs) => {
                Relabel::Rename(pairs.iter().map(|pair| (self.gate(pair.0), self.gate(pair.1))).collect())
            }
            Relabel::Merge(rules) => {
                Relabel::Merge(rules.iter().map(|(from, to)| (sorted(from), self.gate(*to))).collect())
            }
        }
    }
}
