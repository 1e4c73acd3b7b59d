//! The linear form as text for people. It is a model in the IR's text form, so every command can read it back: each
//! location is a process, and comments give the components, the rules and the cells that each summand touches.

use cranelift_entity::SecondaryMap;
use pahub_ir::text::{Comments, print_with_comments};
use pahub_ir::{
    Arm, Expr, ExprKind, Literal, Model, Op, PART_MARK, Pos, Process, ProcessDef, ProcessId, Type, VarId,
    source_name,
};
use pahub_source::deeper;

use crate::algebra::Operator;
use crate::describe::{describe_access, describe_start};
use crate::form::{Form, Node, NodeId};
use crate::locations::Locations;

pub fn print(model: &Model) -> Result<String, String> {
    let form = &Form::of(model).map_err(|error| error.to_string())?;
    let mut writer = Writer {
        form,
        source: model,
        locations: Locations::of(form, model, true),
        joins: form.joins(),
        processes: SecondaryMap::new(),
        starts: Vec::new(),
        counts: vec![0; form.instances.len()],
        definitions: Vec::new(),
    };
    let init = writer.term(form.entry());
    let mut comments = Comments { init: describe_start(form, model), ..Comments::default() };
    let cells = model.cells();
    let mut next = 0;
    while let Some(&location) = writer.starts.get(next) {
        let alternatives = form.alternatives(location);
        let describe = |&start: &NodeId| describe_access(&form.summand(model, start).access, &cells);
        if !cells.is_empty() {
            comments.alternatives.insert(ProcessId(next as u32), alternatives.iter().map(describe).collect());
        }
        let mut summand =
            |&start: &NodeId| if start == location { writer.term(start) } else { writer.within_step(start) };
        let mut summands: Vec<Process> = alternatives.iter().map(&mut summand).collect();
        let is_bare = summands.len() == 1 && (cells.is_empty() || !writer.locations.is_location(location));
        writer.definitions[next].body = if is_bare { summands.remove(0) } else { Process::Choice(summands) };
        simplify_term(&mut writer.definitions[next].body);
        next += 1;
    }
    Ok(print_with_comments(
        &Model { processes: writer.definitions, init, symbols: Vec::new(), ..model.clone() },
        &comments,
    ))
}

/// Turns nodes back into terms, with a process for each location and for each node where ways join.
struct Writer<'a> {
    form: &'a Form,
    source: &'a Model,
    locations: Locations,
    joins: SecondaryMap<NodeId, bool>,
    processes: SecondaryMap<NodeId, Option<ProcessId>>,
    /// By process: its node, and its definition.
    starts: Vec<NodeId>,
    definitions: Vec<ProcessDef>,
    /// By instance: how many processes it has had besides its first.
    counts: Vec<usize>,
}

impl Writer<'_> {
    fn process(&mut self, node: NodeId, parameters: &[VarId]) -> ProcessId {
        *self.processes[node].get_or_insert_with(|| {
            let owner = self.form.owner(node);
            let mut name = self.form.process_name(self.source, node).to_owned();
            if node != self.form.instances[owner].entry {
                let count = &mut self.counts[owner.as_u32() as usize];
                *count += 1;
                name = format!("{}{PART_MARK}at{count}", source_name(&name));
            }
            let results =
                if self.form.can_exit(node) { self.form.result_types(self.source, node) } else { Vec::new() };
            self.starts.push(node);
            self.definitions.push(ProcessDef {
                name,
                gates: Vec::new(),
                parameters: parameters.to_vec(),
                results,
                body: Process::Stop,
            });
            ProcessId(self.starts.len() as u32 - 1)
        })
    }

    fn jump(&mut self, node: NodeId) -> Process {
        let live = self.locations.live(node).to_vec();
        let arguments = live.iter().map(|&variable| self.source.read(variable)).collect();
        Process::Call(self.process(node, &live), Vec::new(), arguments)
    }

    fn within_step(&mut self, node: NodeId) -> Process {
        let is_short = matches!(self.form[node], Node::Stop | Node::Return(_));
        if self.joins[node] && !is_short { self.jump(node) } else { self.term(node) }
    }

    fn after_step(&mut self, node: NodeId) -> Process {
        match &self.form[node] {
            Node::Stop | Node::Return(_) | Node::Call { .. } | Node::Start { .. } => self.within_step(node),
            _ => self.jump(node),
        }
    }

    fn resumed(&mut self, first: Process, resume: Option<NodeId>) -> Process {
        match resume.map(|resume| &self.form[resume]) {
            Some(Node::Resume { results, next }) => first.then(results.clone(), self.after_step(*next)),
            _ => first,
        }
    }

    fn term(&mut self, node: NodeId) -> Process {
        let form = self.form;
        deeper(|| match &form[node] {
            Node::Stop => Process::Stop,
            Node::Choice(alternatives) => {
                Process::Choice(alternatives.iter().map(|&next| self.within_step(next)).collect())
            }
            Node::Prefer(first, second) => {
                Process::Prefer(self.within_step(*first).into(), self.within_step(*second).into())
            }
            Node::If { condition, then, otherwise } => Process::If(
                condition.clone(),
                self.within_step(*then).into(),
                self.within_step(*otherwise).into(),
            ),
            Node::Match { subjects, arms, pos } => {
                let arm = |arm: &Arm<NodeId>| Arm {
                    patterns: arm.patterns.clone(),
                    guard: arm.guard.clone(),
                    body: self.within_step(arm.body),
                };
                Process::Match(subjects.clone(), arms.iter().map(arm).collect(), *pos)
            }
            Node::Let { bindings, next } => {
                let is_dead = |value: &Expr| matches!(value.kind, ExprKind::Var(read) if !self.locations.live(node).contains(&read));
                let bindings: Vec<_> =
                    bindings.iter().filter(|(_, value)| !is_dead(value)).cloned().collect();
                let body = self.within_step(*next);
                if bindings.is_empty() { body } else { Process::Let(bindings, body.into()) }
            }
            Node::Choose { variables, condition, next, pos } => {
                Process::Choose(variables.clone(), condition.clone(), self.within_step(*next).into(), *pos)
            }
            Node::Fresh { variable, family, next } => {
                Process::Fresh(*variable, *family, self.within_step(*next).into())
            }
            Node::Assign { shared, path, value, next } => {
                Process::Assign(*shared, path.clone(), value.clone())
                    .then(Vec::new(), self.within_step(*next))
            }
            Node::Act { act, next, .. } => Process::Act(act.clone()).then(Vec::new(), self.after_step(*next)),
            Node::Call { instance, arguments, resume } => {
                let callee = &form.instances[*instance];
                let call = Process::Call(
                    self.process(callee.entry, &callee.parameters),
                    Vec::new(),
                    arguments.clone(),
                );
                self.resumed(call, *resume)
            }
            Node::Return(values) => Process::Exit(values.clone()),
            Node::Resume { .. } => unreachable!("a caller writes what it resumes with"),
            Node::Start { operator, resume } => {
                let mut operands: Vec<Process> =
                    form.forks(node).iter().map(|&operand| self.after_step(operand)).collect();
                let running = match form.algebra.as_written(*operator).clone() {
                    Operator::Par(sync) => Process::Par(sync, operands),
                    Operator::Relabel(relabel) => Process::Relabel(relabel, operands.remove(0).into()),
                    Operator::Disrupt => {
                        Process::Disrupt(operands.remove(0).into(), operands.remove(0).into())
                    }
                };
                self.resumed(running, *resume)
            }
            Node::Spawn { call, next } => {
                let Process::Call(process, _, arguments) = self.term(*call) else {
                    unreachable!("a call is spawned")
                };
                Process::Spawn(process, arguments).then(Vec::new(), self.within_step(*next))
            }
            Node::Mark(mark) => Process::Mark(*mark),
            Node::Fail(message, pos) => Process::Fail(message.clone(), *pos),
        })
    }
}

/// Drops what only clutters a text for people: the places of expressions, and the types of numbers that are mere operands.
fn simplify(expr: &mut Expr) {
    expr.pos = Pos::default();
    if let ExprKind::Op(
        Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge | Op::Add | Op::Sub | Op::Index,
        operands,
    ) = &mut expr.kind
    {
        for number in
            operands.iter_mut().filter(|operand| matches!(operand.kind, ExprKind::Literal(Literal::Int(_))))
        {
            number.ty = Type::integer();
        }
    }
    expr.for_each_operand_mut(&mut simplify);
}

fn simplify_term(term: &mut Process) {
    term.for_each_expr_mut(&mut simplify);
    term.for_each_subterm_mut(&mut simplify_term);
}
