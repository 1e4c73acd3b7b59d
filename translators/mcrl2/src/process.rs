//! Processes, operator by operator.

use pahub_ir::{self as ir, Expr, FirstStep, GateId, Process, ProcessId, Relabel, Sync};
use pahub_mcrl2::syntax::{Operator, Relabelling};
use pahub_mcrl2::typed::{self, ProcessKind, Specification};
use pahub_source::{Diagnostic, Ident, Span, deeper};
use rustc_hash::FxHashMap;

use crate::{DataTranslator, recursion};

struct ProcessTranslator<'a, 'b> {
    data: &'a mut DataTranslator<'b>,
    specification: &'a Specification,
    ids: FxHashMap<usize, ProcessId>,
    /// One action of each rule of a `comm`.
    communicating: Vec<Ident>,
}

pub fn translate(data: &mut DataTranslator, specification: &Specification) {
    specification.globals.iter().for_each(|global| data.define_global(global));
    let used = recursion::used(specification);
    recursion::unguarded(specification, &used).into_iter().for_each(|error| data.report(error));
    let ids = used.iter().copied().zip((0..).map(ProcessId)).collect();
    let mut translator = ProcessTranslator { data, specification, ids, communicating: Vec::new() };
    for definition in used.iter().map(|&index| &specification.processes[index]) {
        let parameters = translator.data.bind_all(&definition.parameters);
        let body = translator.process(&definition.body);
        translator.data.model.new_process(&definition.name.text, parameters, body);
    }
    let mut init = translator.process(&specification.initial);
    let communicating = translator.communicating;
    if init.can_exit(&data.model.exiting_processes()) {
        let terminate = ir::Action { gate: data.model.new_gate("Terminate"), offers: Vec::new() };
        init = init.then(Vec::new(), Process::act(vec![terminate], data.pos(specification.initial.span)));
    }
    data.model.init = init;
    let may_be_infinite = data.infinite_collections();
    communicating.iter().for_each(|action| data.communicate_by_equality(action, &may_be_infinite));
}

impl ProcessTranslator<'_, '_> {
    fn process(&mut self, tree: &typed::Process) -> Process {
        deeper(|| match &tree.kind {
            ProcessKind::Delta => Process::Stop,
            ProcessKind::Tau => Process::act(Vec::new(), self.data.pos(tree.span)),
            ProcessKind::Action(action, arguments) => {
                let gate = self.gate(&self.specification.signature.actions[*action].name);
                let offers = self.data.expressions(arguments);
                Process::act(vec![ir::Action { gate, offers }], self.data.pos(tree.span))
            }
            ProcessKind::Call(callee, arguments) => {
                Process::Call(self.ids[callee], vec![], self.data.expressions(arguments))
            }
            ProcessKind::Chain(operator, operands) => {
                let operands = operands.iter().map(|operand| self.process(operand)).collect();
                self.chain(*operator, operands, tree.span)
            }
            ProcessKind::Sum(variables, body) => {
                let variables = self.data.bind_all(variables);
                let (condition, body) = match self.process(body) {
                    Process::If(condition, then, otherwise) if *otherwise == Process::Stop => {
                        (condition, then)
                    }
                    body => (Expr::bool(true), Box::new(body)),
                };
                Process::Choose(variables, condition, body, self.data.pos(tree.span))
            }
            ProcessKind::Condition(condition, then, otherwise) => {
                let condition = self.data.expression(condition);
                let then = self.process(then);
                let otherwise = otherwise.as_ref().map_or(Process::Stop, |otherwise| self.process(otherwise));
                Process::If(condition, Box::new(then), Box::new(otherwise))
            }
            ProcessKind::Relabel(operator, body) => {
                Process::Relabel(self.relabel(operator), Box::new(self.process(body)))
            }
            ProcessKind::Distribution(..) => self.refuse("probabilities (`dist`) are", tree.span),
            ProcessKind::At(..) => self.refuse("time (`@`) is", tree.span),
        })
    }

    fn refuse(&mut self, subject: &str, span: Span) -> Process {
        self.data.report(Diagnostic::error(format!("{subject} not supported")).at(span, "used here"));
        Process::Stop
    }

    fn chain(&mut self, operator: Operator, mut operands: Vec<Process>, span: Span) -> Process {
        match operator {
            Operator::Choice => Process::Choice(operands),
            Operator::Sequence => Process::sequence(operands),
            Operator::Parallel => Process::Par(Sync::Multi(FirstStep::Any), operands),
            Operator::LeftMerge => {
                let last = operands.pop().unwrap_or(Process::Stop);
                operands
                    .into_iter()
                    .rfold(last, |right, left| Process::Par(Sync::Multi(FirstStep::Left), vec![left, right]))
            }
            Operator::Synchronise => {
                let actions = operands
                    .iter()
                    .map(|it| if let Process::Act(act) = it { Some(&act.actions[..]) } else { None });
                match actions.collect::<Option<Vec<_>>>() {
                    Some(actions) => Process::act(actions.concat(), self.data.pos(span)),
                    None => Process::Par(Sync::Multi(FirstStep::All), operands),
                }
            }
            Operator::Before => self.refuse("time (`<<`) is", span),
        }
    }

    fn gate(&self, action: &Ident) -> GateId {
        self.data.gate(&action.text)
    }

    fn relabel(&mut self, operator: &Relabelling) -> Relabel {
        if let Relabelling::Communicate(rules) = operator {
            self.communicating.extend(rules.iter().map(|(parts, _)| parts[0].clone()));
        }
        let gates = |names: &Vec<Ident>| names.iter().map(|name| self.gate(name)).collect::<Vec<_>>();
        match operator {
            Relabelling::Block(names) => Relabel::Block(gates(names)),
            Relabelling::Hide(names) => Relabel::Hide(gates(names)),
            Relabelling::Allow(allowed) => Relabel::Allow(allowed.iter().map(gates).collect()),
            Relabelling::Rename(pairs) => {
                Relabel::Rename(pairs.iter().map(|(a, b)| (self.gate(a), self.gate(b))).collect())
            }
            Relabelling::Communicate(rules) => Relabel::Merge(
                rules.iter().map(|(parts, result)| (gates(parts), self.gate(result))).collect(),
            ),
        }
    }
}
