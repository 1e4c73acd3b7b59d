//! The statements that functions and processes share.

use std::rc::Rc;
use std::slice::from_ref;

use pahub_ir::{Arm, Expr, ExprKind, Pattern, Process, Type};
use pahub_lnt::typed::{self, Clause, EventId, Invocation, Statement, StatementKind as Kind};
use pahub_source::{Diagnostic, Span, deeper};

use crate::control::{Next, Scope, Way, with_bindings};
use crate::liveness::{Target, each_exception, immediate_targets};
use crate::{Bindings, Lowering};

/// A longer chain of `elsif` becomes a flat list of guarded arms.
const MOST_NESTED_TESTS: usize = 16;

impl<'a> Lowering<'a> {
    pub(crate) fn statement(
        &mut self,
        statement: &'a Statement,
        scope: Scope<'a>,
        next: &Rc<Next<'a>>,
    ) -> Process {
        deeper(|| match &statement.kind {
            Kind::Sequence(parts) => self.sequence(parts, scope, next),
            Kind::Alt(branches) if branches.is_empty() => Process::Stop,
            Kind::Par(branches) => self.parallel(branches, scope, next),
            _ if statement.children().is_empty() => {
                self.trapping(statement, scope, |this, scope| this.simple(statement, scope, next))
            }
            _ => self.compound(from_ref(statement), scope, next),
        })
    }

    fn simple(&mut self, statement: &'a Statement, mut scope: Scope<'a>, next: &Rc<Next<'a>>) -> Process {
        let bindings = match &statement.kind {
            Kind::Assign(variable, value) => {
                let value = self.expression(value, &scope.bindings);
                self.unpack(value, &[*variable], &mut scope)
            }
            Kind::CallFunction(call) => {
                let value = self.procedure_call(call, &scope);
                let outputs: Vec<_> = call.result.iter().chain(&call.outputs).copied().collect();
                self.unpack(value, &outputs, &mut scope)
            }
            Kind::Break(id) => return self.jump(Target::Break(*id), scope),
            Kind::Raise(event, _) if scope.targets.contains_key(&Target::Handler(*event)) => {
                return self.jump(Target::Handler(*event), scope);
            }
            Kind::Raise(event, message) => {
                let message =
                    self.current.1.get(event).map_or(message.clone(), |&trap| self.trapped_message(trap));
                return Process::Fail(message, self.pos(statement.span));
            }
            Kind::Return(value) => {
                let value = value.as_ref().map(|value| self.expression(value, &scope.bindings));
                let Way::Exit(outputs) = &scope.targets[&Target::Return].way else {
                    unreachable!("a function exits")
                };
                return Process::Exit(value.into_iter().chain(self.read_all(outputs, &scope)).collect());
            }
            _ => return self.behaviour(statement, scope, next),
        };
        with_bindings(bindings, self.resume(next, scope))
    }

    fn jump(&mut self, target: Target, scope: Scope<'a>) -> Process {
        self.resume(&scope.targets[&target].clone(), scope)
    }

    fn procedure_call(&mut self, call: &Invocation, scope: &Scope) -> Expr {
        let function = self.function(call.routine, &call.events);
        let inputs = call.inputs.iter().map(|input| self.expression(input, &scope.bindings)).collect();
        self.model.call(function, inputs)
    }

    /// Translates a statement with statements within it, once `compound` has prepared its continuation.
    pub(crate) fn branching(
        &mut self,
        statement: &'a Statement,
        mut scope: Scope<'a>,
        next: &Rc<Next<'a>>,
    ) -> Process {
        match &statement.kind {
            Kind::If(branches, last) => {
                self.trapping(statement, scope, |this, scope| this.conditional(branches, last, scope, next))
            }
            Kind::Case(values, clauses) => self.trapping(statement, scope, |this, scope| {
                this.case(values, clauses, statement.span, scope, next)
            }),
            Kind::Loop(id, body) => {
                let live = scope.liveness().statement(statement, next.live.clone());
                scope.targets.insert(Target::Break(*id), next.clone());
                let start = self
                    .define("loop", live, &scope, |this, scope, again| this.statement(body, scope, again));
                self.resume(&start, scope)
            }
            Kind::Trap(handlers, body) => {
                for (event, handler) in handlers {
                    let code = Next::code(from_ref(handler), &mut scope.liveness(), next.clone());
                    let handler = self.shareable(&code, &scope);
                    scope.targets.insert(Target::Handler(*event), handler);
                    self.current.1.insert(*event, *event);
                }
                self.statement(body, scope, next)
            }
            _ => self.behaviour(statement, scope, next),
        }
    }

    fn conditional(
        &mut self,
        branches: &'a [(typed::Expr, Statement)],
        last: &'a Statement,
        scope: Scope<'a>,
        next: &Rc<Next<'a>>,
    ) -> Process {
        let branch = |(test, body): &'a (typed::Expr, Statement)| {
            (self.expression(test, &scope.bindings), self.statement(body, scope.clone(), next))
        };
        let branches: Vec<(Expr, Process)> = branches.iter().map(branch).collect();
        let last = self.statement(last, scope, next);
        if branches.len() <= MOST_NESTED_TESTS {
            return branches
                .into_iter()
                .rfold(last, |later, (test, body)| Process::If(test, Box::new(body), Box::new(later)));
        }
        let arms = branches.into_iter().map(|(test, body)| (Some(test), body)).chain([(None, last)]);
        let arms = arms.map(|(guard, body)| Arm { patterns: vec![Pattern::Any], guard, body });
        Process::Match(vec![Expr::bool(true)], arms.collect(), Default::default())
    }

    fn case(
        &mut self,
        values: &[typed::Expr],
        clauses: &'a [Clause],
        span: Span,
        scope: Scope<'a>,
        next: &Rc<Next<'a>>,
    ) -> Process {
        let subjects = values.iter().map(|value| self.expression(value, &scope.bindings)).collect();
        let mut arms = Vec::new();
        for clause in clauses {
            let mut body = Next::code(from_ref(&clause.body), &mut scope.liveness(), next.clone());
            if clause.rows.len() > 1 && !clause.body.children().is_empty() {
                body = self.shareable(&body, &scope);
            }
            for row in &clause.rows {
                let mut scope = scope.clone();
                let (patterns, guard) = self.row(row, &mut scope.bindings);
                arms.push(Arm { patterns, guard, body: self.resume(&body, scope) });
            }
        }
        Process::Match(subjects, arms, self.pos(span))
    }

    fn row(
        &mut self,
        (patterns, guard): &(Vec<typed::Pattern>, Option<typed::Expr>),
        bindings: &mut Bindings,
    ) -> (Vec<Pattern>, Option<Expr>) {
        let mut tests = Vec::new();
        let patterns = patterns.iter().map(|each| self.pattern(each, bindings, &mut tests)).collect();
        tests.extend(guard.iter().map(|guard| self.expression(guard, bindings)));
        (patterns, (!tests.is_empty()).then(|| Expr::all(tests)))
    }

    /// If a function may raise a trapped exception in this statement, first finds out whether it does.
    fn trapping(
        &mut self,
        statement: &'a Statement,
        scope: Scope<'a>,
        proceed: impl FnOnce(&mut Self, Scope<'a>) -> Process,
    ) -> Process {
        let trapped = |target| match target {
            Target::Handler(event) if scope.targets.contains_key(&target) => Some(event),
            _ => None,
        };
        let events: Vec<EventId> = immediate_targets(statement).into_iter().filter_map(trapped).collect();
        if events.is_empty() || matches!(statement.kind, Kind::Raise(..)) {
            return proceed(self, scope);
        }
        let trial = self.trial(statement, &events, &scope, Expr::integer(events.len()));
        let caught = events
            .iter()
            .enumerate()
            .map(|(index, &event)| (self.trapped_message(self.current.1[&event]), Expr::integer(index)));
        let outcome = Expr::new(ExprKind::Catch(Box::new(trial), caught.collect()), Type::integer());
        let mut arms = Vec::new();
        for (index, &event) in events.iter().enumerate() {
            let patterns = vec![Pattern::Literal(pahub_ir::Literal::Int(index.into()))];
            arms.push(Arm::new(patterns, self.jump(Target::Handler(event), scope.clone())));
        }
        arms.push(Arm::new(vec![Pattern::Any], proceed(self, scope)));
        Process::Match(vec![outcome], arms, self.pos(statement.span))
    }

    /// Evaluates what the statement would, and then gives `done`.
    fn trial(&mut self, statement: &Statement, events: &[EventId], scope: &Scope, done: Expr) -> Expr {
        let mut values = Vec::new();
        match &statement.kind {
            Kind::CallFunction(call) => values.push(self.procedure_call(call, scope)),
            Kind::If(branches, _) => {
                let tests = branches.iter().map(|(test, _)| self.expression(test, &scope.bindings));
                values.push(Expr::any(tests.chain([Expr::bool(true)]).collect()));
            }
            Kind::Case(subjects, clauses) => {
                let subjects: Vec<Expr> =
                    subjects.iter().map(|value| self.expression(value, &scope.bindings)).collect();
                let mut arms = Vec::new();
                for row in clauses.iter().flat_map(|clause| &clause.rows) {
                    let (patterns, guard) = self.row(row, &mut scope.bindings.clone());
                    arms.push(Arm { patterns, guard, body: done.clone() });
                }
                arms.push(Arm::new(vec![Pattern::Any; subjects.len()], done));
                return Expr::matching(subjects, arms, Type::integer());
            }
            _ => statement.each_expression(&mut |value| {
                if !is_guard(statement, value) {
                    return values.push(self.expression(value, &scope.bindings));
                }
                let mut is_trapped = false;
                each_exception(value, &mut |event| is_trapped |= events.contains(&event));
                let error = Diagnostic::error(
                    "`trap` of an exception raised in the `where` of an action or of `any` is not supported",
                );
                self.errors.extend(is_trapped.then(|| error.at(value.span, "this may raise it")));
            }),
        }
        let (bindings, _) = self.model.bind_values("tried", values);
        Expr::new(ExprKind::Let(bindings, Box::new(done)), Type::integer())
    }
}

fn is_guard(statement: &Statement, value: &typed::Expr) -> bool {
    match &statement.kind {
        Kind::AssignAny(_, Some(guard)) | Kind::Action { condition: Some(guard), .. } => {
            std::ptr::eq(guard, value)
        }
        _ => false,
    }
}
