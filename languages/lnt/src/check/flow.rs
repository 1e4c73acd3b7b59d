//! Follows the flow of control: use before assignment, missing results, and variables that `par` branches share.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use pahub_source::{Diagnostic, Span, deeper};

use crate::typed::{
    EventId, Expr, ExprKind, LoopId, Program, Routine, Statement, StatementKind as Kind, VariableId,
};

/// The variables that are assigned on every path to a point, or `None` if no path leads there.
type Assigned = Option<Rc<HashSet<VariableId>>>;

fn meet(left: Assigned, right: Assigned) -> Assigned {
    match (left, right) {
        (Some(left), Some(right)) if !Rc::ptr_eq(&left, &right) => Some(Rc::new(&*left & &*right)),
        (left, right) => left.or(right),
    }
}

fn assign(assigned: &mut Assigned, variable: VariableId) {
    if let Some(set) = assigned.as_mut().filter(|set| !set.contains(&variable)) {
        Rc::make_mut(set).insert(variable);
    }
}

struct Flow<'a> {
    program: &'a Program,
    routine: &'a Routine,
    breaks: HashMap<LoopId, Assigned>,
    raises: HashMap<EventId, Assigned>,
    reported: HashSet<VariableId>,
    errors: Vec<Diagnostic>,
}

pub(super) fn check(program: &Program, routine: &Routine) -> Vec<Diagnostic> {
    let (breaks, raises, reported) = Default::default();
    let mut flow = Flow { program, routine, breaks, raises, reported, errors: Vec::new() };
    let inputs = routine.parameters.iter().filter(|(mode, _)| mode.is_input()).map(|&(_, variable)| variable);
    let end = routine.body.as_ref().and_then(|body| flow.statement(body, Some(Rc::new(inputs.collect()))));
    if end.is_some() && routine.result.is_some() {
        let error = Diagnostic::error(format!("function `{}` may end without a result", routine.name.text));
        flow.errors.push(error.at(routine.name.span, "a path has no `return`"));
    }
    flow.finish(&end, routine.name.span);
    flow.errors
}

impl Flow<'_> {
    fn require(&mut self, variable: VariableId, assigned: &Assigned, span: Span, fault: &str) {
        if assigned.as_ref().is_some_and(|set| !set.contains(&variable)) && self.reported.insert(variable) {
            let name = &self.program.variables[variable].name;
            let error = Diagnostic::error(format!("variable `{}` {fault}", name.text));
            self.errors.push(
                error.at(span, "a path leads here without assigning it").at(name.span, "declared here"),
            );
        }
    }

    fn finish(&mut self, assigned: &Assigned, span: Span) {
        for &(_, variable) in self.routine.parameters.iter().filter(|(mode, _)| mode.is_output()) {
            self.require(variable, assigned, span, "is an output, but may not be assigned at the end");
        }
    }

    fn raise(&mut self, event: EventId, assigned: &Assigned) {
        let known = self.raises.remove(&event).flatten();
        self.raises.insert(event, meet(known, assigned.clone()));
    }

    fn read(&mut self, value: &Expr, assigned: &Assigned) {
        match &value.kind {
            ExprKind::Variable(variable) => {
                self.require(*variable, assigned, value.span, "may be used before it is assigned")
            }
            ExprKind::Apply(operation, operands) => {
                operation.events().iter().for_each(|&event| self.raise(event, assigned));
                deeper(|| operands.iter().for_each(|operand| self.read(operand, assigned)));
            }
            _ => {}
        }
    }

    fn either<'s>(
        &mut self,
        branches: impl IntoIterator<Item = &'s Statement>,
        before: &Assigned,
    ) -> Assigned {
        branches.into_iter().fold(None, |after, branch| meet(after, self.statement(branch, before.clone())))
    }

    fn statement(&mut self, statement: &Statement, assigned: Assigned) -> Assigned {
        deeper(|| self.step(statement, assigned))
    }

    fn step(&mut self, statement: &Statement, mut assigned: Assigned) -> Assigned {
        match &statement.kind {
            Kind::Sequence(parts) => {
                parts.iter().fold(assigned, |assigned, part| self.statement(part, assigned))
            }
            Kind::AssignAny(_, condition) | Kind::Action { condition, .. } => {
                statement.sent().for_each(|value| self.read(value, &assigned));
                statement.each_write(&mut |variable, _| assign(&mut assigned, variable));
                condition.iter().for_each(|condition| self.read(condition, &assigned));
                assigned
            }
            Kind::Assign(..) | Kind::CallFunction(_) | Kind::CallProcess(_) => {
                statement.each_expression(&mut |value| self.read(value, &assigned));
                if let Kind::CallFunction(call) | Kind::CallProcess(call) = &statement.kind {
                    call.events.iter().for_each(|&event| self.raise(event, &assigned));
                }
                statement.each_write(&mut |variable, _| assign(&mut assigned, variable));
                assigned
            }
            Kind::Return(value) => {
                value.iter().for_each(|value| self.read(value, &assigned));
                self.finish(&assigned, statement.span);
                None
            }
            Kind::If(..) | Kind::Alt(_) | Kind::Disrupt(..) | Kind::Hide(..) => {
                statement.each_expression(&mut |value| self.read(value, &assigned));
                self.either(statement.children(), &assigned)
            }
            Kind::Case(values, clauses) => {
                values.iter().for_each(|value| self.read(value, &assigned));
                clauses.iter().fold(None, |after, clause| {
                    let entry = clause.rows.iter().fold(None, |entry, (patterns, guard)| {
                        let mut bound = assigned.clone();
                        patterns.iter().for_each(|each| {
                            each.each_variable(&mut |variable, _| assign(&mut bound, variable))
                        });
                        guard.iter().for_each(|guard| self.read(guard, &bound));
                        meet(entry, bound)
                    });
                    meet(after, self.statement(&clause.body, entry))
                })
            }
            Kind::Loop(id, body) => {
                self.statement(body, assigned);
                self.breaks.remove(id).flatten()
            }
            Kind::Break(id) => {
                let known = self.breaks.remove(id).flatten();
                self.breaks.insert(*id, meet(known, assigned));
                None
            }
            Kind::Par(branches) => {
                self.check_sharing(branches);
                branches.iter().fold(assigned.clone(), |after, (_, branch)| {
                    after
                        .zip(self.statement(branch, assigned.clone()))
                        .map(|(all, own)| Rc::new(&*all | &*own))
                })
            }
            Kind::Raise(event, _) => {
                self.raise(*event, &assigned);
                None
            }
            Kind::Trap(handlers, body) => {
                let after = self.statement(body, assigned);
                handlers.iter().fold(after, |after, (event, handler)| {
                    let entry = self.raises.remove(event).flatten();
                    meet(after, self.statement(handler, entry))
                })
            }
        }
    }

    fn check_sharing(&mut self, branches: &[(Vec<EventId>, Statement)]) {
        let mut writers: BTreeMap<VariableId, (usize, Span)> = BTreeMap::new();
        let mut uses = Vec::new();
        for (index, (_, branch)) in branches.iter().enumerate() {
            branch.walk(&mut |part| {
                part.each_expression(&mut |value| {
                    value.each_variable(&mut |variable, span| uses.push((variable, index, span)))
                });
                part.each_write(&mut |variable, span| {
                    writers.entry(variable).or_insert((index, span));
                    uses.push((variable, index, span));
                });
            });
        }
        for (variable, index, span) in uses {
            if let Some(&(_, written)) = writers.get(&variable).filter(|(writer, _)| *writer != index)
                && self.reported.insert(variable)
            {
                let name = &self.program.variables[variable].name.text;
                let error =
                    Diagnostic::error(format!("variable `{name}` is shared between the branches of a `par`"));
                self.errors
                    .push(error.at(span, "one branch uses it here").at(written, "another assigns it here"));
            }
        }
    }
}
