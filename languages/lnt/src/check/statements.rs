//! Checks the bodies of functions and processes, and expands `while`, `for`, `assert`, `require` and `ensure`.

use pahub_source::{Diagnostic, Ident, Span, deeper, every};

use super::types::is_external;
use super::{Checker, flow};
use crate::ast::{
    self, Assertion, ExprKind as SourceExpr, LoopHeader, Mode, Passing, StatementKind as Source,
};
use crate::typed::{
    BOOL, Builtin, Clause, Expr, ExprKind, INVALID, LoopId, Offer, Operation, RoutineId, Statement,
    StatementKind as Kind, TypeId, UNEXPECTED, VariableId,
};

/// What is known about the routine being checked.
#[derive(Default)]
pub(super) struct Context {
    /// It is one of the predefined functions.
    pub predefined: bool,
    /// The functions that the type at hand asks for.
    pub requested: Option<Vec<String>>,
    is_process: bool,
    /// A statement was dropped for an error, which would mislead the analysis of the flow.
    faulty: bool,
    result: Option<TypeId>,
    /// The checks of `ensure`, and the variable that they call `result`.
    postcondition: Option<(Statement, Option<VariableId>)>,
    /// The enclosing loops, up to the nearest `par`.
    loops: Vec<(Option<Ident>, LoopId)>,
}

fn at(span: Span, kind: Kind) -> Statement {
    Statement { kind, span }
}

fn null(span: Span) -> Statement {
    at(span, Kind::Sequence(Vec::new()))
}

impl Checker {
    pub(super) fn define_routine(&mut self, source: &ast::Routine, id: RoutineId, is_process: bool) {
        let is_virtual = source.pragmas.iter().any(|pragma| pragma.name.text == "virtual");
        if is_external(&source.pragmas) || is_virtual {
            return;
        }
        let mut routine =
            if is_process { &self.program.processes } else { &self.program.functions }[id].clone();
        let mark = self.enter_scope();
        let errors = self.errors.len();
        let span = source.name.span;
        for &event in &routine.events {
            self.events.insert(&self.program.events[event].name.text, event);
        }
        for &(_, variable) in &routine.parameters {
            self.variables.insert(&self.program.variables[variable].name.text, variable);
        }
        let predefined = self.context.predefined;
        self.context = Context { predefined, is_process, result: routine.result, ..Context::default() };
        let mut parts: Vec<Statement> =
            source.requires.iter().filter_map(|each| self.assertion(each, "precondition")).collect();
        if !source.ensures.is_empty() {
            self.scoped(|checker| checker.postcondition(source, &routine.parameters, &mut parts));
        }
        parts.push(self.statement(&source.body));
        parts.extend(
            self.context.postcondition.take().filter(|_| routine.result.is_none()).map(|(checks, _)| checks),
        );
        routine.body = Some(if parts.len() == 1 { parts.remove(0) } else { at(span, Kind::Sequence(parts)) });
        self.leave_scope(mark);
        if self.errors.len() == errors && !self.context.faulty {
            self.errors.extend(flow::check(&self.program, &routine));
        }
        (if is_process { &mut self.program.processes } else { &mut self.program.functions })[id] = routine;
    }

    fn postcondition(
        &mut self,
        source: &ast::Routine,
        parameters: &[(Mode, VariableId)],
        entry: &mut Vec<Statement>,
    ) {
        let span = source.name.span;
        for &(mode, variable) in parameters.iter().filter(|(mode, _)| mode.is_input()) {
            let crate::typed::Variable { name, ty } = self.program.variables[variable].clone();
            let saved = self.declare_variable(&Ident { text: format!("{}_in", name.text), span }, ty);
            self.variables.truncate(self.variables.mark() - 1);
            self.variables.insert(&format!("{}.in", name.text), saved);
            self.variables.insert(&format!("{}.out", name.text), variable);
            if mode != Mode::InOut {
                self.variables.insert(&name.text, saved);
            }
            entry.push(at(span, Kind::Assign(saved, Expr { kind: ExprKind::Variable(variable), ty, span })));
        }
        let result = self.context.result.map(|ty| self.declare_variable(&Ident::new("result", span), ty));
        let checks = source.ensures.iter().filter_map(|each| self.assertion(each, "postcondition")).collect();
        self.context.postcondition = Some((at(span, Kind::Sequence(checks)), result));
    }

    fn assertion(&mut self, assertion: &Assertion, what: &str) -> Option<Statement> {
        let span = assertion.condition.span;
        let message = format!("{what} violated");
        let failure = match &assertion.raises {
            Some(raised) => self.raise(raised, message, span),
            None => Some(Kind::Raise(UNEXPECTED, message)),
        };
        let condition = self.expect(&assertion.condition, BOOL)?;
        Some(at(span, Kind::If(vec![(condition, null(span))], Box::new(at(span, failure?)))))
    }

    /// No handler reads the values of an exception, so they are only checked and computed.
    fn raise(&mut self, raised: &ast::Call, message: String, span: Span) -> Option<Kind> {
        let event = self.event_named(&raised.name)?;
        let jump = Kind::Raise(event, message);
        if raised.arguments.is_empty() {
            return Some(jump);
        }
        let Kind::Action { offers, .. } = self.action(event, raised, None)? else { return None };
        let mut parts = Vec::new();
        for offer in offers {
            let Offer::Send(value) = offer else {
                return self.wrong("an exception receives no value", span, "it is raised here");
            };
            let name = Ident::new("raised", span);
            let variable = self.scoped(|checker| checker.declare_variable(&name, value.ty));
            parts.push(at(span, Kind::Assign(variable, value)));
        }
        parts.push(at(span, jump));
        Some(Kind::Sequence(parts))
    }

    fn statement(&mut self, source: &ast::Statement) -> Statement {
        let kind = deeper(|| self.statement_kind(source));
        self.context.faulty |= kind.is_none();
        at(source.span, kind.unwrap_or(Kind::Alt(Vec::new())))
    }

    fn statements(&mut self, sources: &[ast::Statement]) -> Vec<Statement> {
        sources.iter().map(|source| self.statement(source)).collect()
    }

    /// Checks a condition that may be absent. The outer `None` stands for an error.
    pub(super) fn condition(&mut self, source: Option<&ast::Expr>) -> Option<Option<Expr>> {
        source.map_or(Some(None), |condition| self.expect(condition, BOOL).map(Some))
    }

    fn statement_kind(&mut self, source: &ast::Statement) -> Option<Kind> {
        let span = source.span;
        if let Some(keyword) = behaviour_keyword(&source.kind).filter(|_| !self.context.is_process) {
            return self.wrong(
                &format!("`{keyword}` cannot occur in a function"),
                span,
                "only a process has it",
            );
        }
        Some(match &source.kind {
            Source::Null => Kind::Sequence(Vec::new()),
            Source::Stop => Kind::Alt(Vec::new()),
            Source::Sequence(parts) => Kind::Sequence(self.statements(parts)),
            Source::Alt(branches) => Kind::Alt(self.statements(branches)),
            Source::Assign(target, value) => self.assignment(target, value, span)?,
            Source::AssignAny { variable, of, condition } => {
                let any = variable.clone().into();
                let variable = self.variable_named(variable)?;
                let ty = self.type_named(of);
                self.expect(&any, ty)?;
                Kind::AssignAny(variable, self.condition(condition.as_ref())?)
            }
            Source::Call(call, condition) => self.call(call, condition.as_ref(), span)?,
            Source::Return(value) => self.returned(value.as_ref(), span)?,
            Source::Var(variables, body) => self.scoped(|checker| {
                checker.declare_variables(variables);
                checker.statement(body).kind
            }),
            Source::If { only, branches, otherwise } => {
                let branches = every(
                    branches
                        .iter()
                        .map(|(test, body)| self.expect(test, BOOL).zip(Some(self.statement(body)))),
                );
                let missing = || if *only { at(span, Kind::Alt(Vec::new())) } else { null(span) };
                let otherwise = otherwise.as_ref().map_or_else(missing, |body| self.statement(body));
                Kind::If(branches?, Box::new(otherwise))
            }
            Source::Case { values, variables, clauses } => self.case(values, variables, clauses)?,
            Source::Loop { header, label, body } => self.repetition(header, label, body, span)?,
            Source::Break(label) => self.leave(label.as_ref(), span)?,
            Source::Par { gates, branches } => self.parallel(gates, branches)?,
            Source::Hide(gates, body) => self.scoped(|checker| {
                Kind::Hide(checker.declare_events(gates), Box::new(checker.statement(body)))
            }),
            Source::Disrupt(normal, by) => {
                Kind::Disrupt(Box::new(self.statement(normal)), Box::new(self.statement(by)))
            }
            Source::Raise(raised) => {
                self.raise(raised, format!("exception `{}` raised", raised.name.text), span)?
            }
            Source::Trap(handlers, body) => {
                let bodies: Vec<Statement> =
                    handlers.iter().map(|handler| self.statement(&handler.body)).collect();
                let declared: Vec<_> = handlers.iter().map(|handler| handler.event.clone()).collect();
                self.scoped(|checker| {
                    let handlers = checker.declare_events(&declared).into_iter().zip(bodies).collect();
                    Kind::Trap(handlers, Box::new(checker.statement(body)))
                })
            }
            Source::Assert(assertion) => self.assertion(assertion, "assertion")?.kind,
            Source::Use(names) => {
                every(names.iter().map(|name| self.variable_named(name))).map(|_| null(span).kind)?
            }
            Source::Access(names) => {
                every(names.iter().map(|name| self.event_named(name))).map(|_| null(span).kind)?
            }
        })
    }

    fn assignment(&mut self, target: &ast::Expr, value: &ast::Expr, span: Span) -> Option<Kind> {
        if let SourceExpr::Name(name) = &target.kind {
            let variable = self.variable_named(name)?;
            return match &value.kind {
                SourceExpr::Call(call)
                    if call.arguments.iter().any(|each| each.passing != Passing::Value) =>
                {
                    Some(self.call_procedure(call, Some(variable), span)?.kind)
                }
                _ => Some(Kind::Assign(variable, self.expect(value, self.program.variables[variable].ty)?)),
            };
        }
        // `A [I].F := V` is `A := store (A, I, A [I].{F -> V})`.
        let mut part = self.infer(target)?;
        let mut value = self.expect(value, part.ty)?;
        loop {
            let (operation, operands) = match &part.kind {
                ExprKind::Variable(variable) => return Some(Kind::Assign(*variable, value)),
                ExprKind::Apply(Operation::Builtin(Builtin::Index), operands) => {
                    (Operation::Builtin(Builtin::Store), operands)
                }
                ExprKind::Apply(Operation::Field(field), operands) => {
                    (Operation::Update(field.clone()), operands)
                }
                _ => {
                    return self.wrong(
                        "only a variable or a part of one can be assigned",
                        part.span,
                        "not a variable",
                    );
                }
            };
            let kind = ExprKind::Apply(operation, operands.iter().cloned().chain([value]).collect());
            (value, part) = (Expr { kind, ty: operands[0].ty, span: part.span }, operands[0].clone());
        }
    }

    /// A gate in scope hides a process, which hides a procedure.
    fn call(&mut self, call: &ast::Call, condition: Option<&ast::Expr>, span: Span) -> Option<Kind> {
        let name = &call.name.text;
        let is_process = self.context.is_process;
        if let Some(&gate) = self.events.get(name).filter(|_| call.events.is_empty() && is_process) {
            return self.action(gate, call, condition);
        }
        let bare = call.events.is_empty() && call.arguments.is_empty();
        if bare && is_process && name.eq_ignore_ascii_case("i") {
            return Some(Kind::Action {
                gate: None,
                offers: Vec::new(),
                condition: self.condition(condition)?,
            });
        }
        let process = self.processes.get(name).copied().filter(|_| is_process);
        if process.is_none() && self.signatures(name).iter().all(|signature| signature.result.is_some()) {
            // Keywords in upper case read as names, since today they are free.
            match &*name.to_lowercase() {
                "exit" | "null" if bare => return Some(null(span).kind),
                "stop" if bare && is_process => return Some(Kind::Alt(Vec::new())),
                _ => {}
            }
            let what = if is_process { "gate, process or procedure" } else { "procedure" };
            self.errors.push(Diagnostic::unknown(
                what,
                &call.name,
                self.events.names().chain(self.processes.names()),
            ));
            return None;
        }
        if let Some(condition) = condition {
            return self.wrong("only an action has a `where`", condition.span, "this follows a call");
        }
        let call = match process {
            Some(id) => self.call_process(id, call, span),
            None => self.call_procedure(call, None, span),
        };
        call.map(|call| call.kind)
    }

    fn returned(&mut self, value: Option<&ast::Expr>, span: Span) -> Option<Kind> {
        let value = match (value, self.context.result) {
            _ if self.context.is_process => {
                return self.wrong("`return` cannot occur in a process", span, "only a function has it");
            }
            (Some(value), Some(ty)) => Some(self.expect(value, ty)?),
            (None, None) => None,
            (Some(value), None) => {
                return self.wrong("this function has no result", value.span, "a value is returned");
            }
            (None, Some(_)) => return self.wrong("this function has a result", span, "no value is returned"),
        };
        Some(match (self.context.postcondition.clone(), value) {
            (Some((checks, Some(result))), Some(value)) => {
                let kept = Expr { kind: ExprKind::Variable(result), ..value };
                Kind::Sequence(vec![
                    at(span, Kind::Assign(result, value)),
                    checks,
                    at(span, Kind::Return(Some(kept))),
                ])
            }
            (Some((checks, _)), value) => Kind::Sequence(vec![checks, at(span, Kind::Return(value))]),
            (None, value) => Kind::Return(value),
        })
    }

    fn case(
        &mut self,
        values: &[ast::Expr],
        variables: &[ast::Declaration],
        clauses: &[ast::Clause],
    ) -> Option<Kind> {
        let values: Vec<Option<Expr>> = values.iter().map(|value| self.infer(value)).collect();
        let types: Vec<TypeId> =
            values.iter().map(|value| value.as_ref().map_or(INVALID, |value| value.ty)).collect();
        let clauses = self.scoped(|checker| {
            checker.declare_variables(variables);
            every(clauses.iter().map(|clause| checker.clause(clause, &types)))
        });
        Some(Kind::Case(every(values)?, clauses?))
    }

    fn clause(&mut self, clause: &ast::Clause, types: &[TypeId]) -> Option<Clause> {
        let rows = every(clause.rows.iter().map(|(patterns, guard)| {
            let is_default = matches!(patterns[..], [ast::Expr { kind: SourceExpr::Any(None), .. }]);
            if patterns.len() != types.len() && !is_default {
                return self.wrong(
                    "wrong number of patterns",
                    patterns[0].span,
                    &format!("expected {}", types.len()),
                );
            }
            if types.contains(&INVALID) {
                return None;
            }
            every(patterns.iter().cycle().zip(types).map(|(pattern, &ty)| self.pattern(pattern, ty)))
                .zip(self.condition(guard.as_ref()))
        }));
        let body = self.statement(&clause.body);
        Some(Clause { rows: rows?, body })
    }

    fn repetition(
        &mut self,
        header: &LoopHeader,
        label: &Option<Ident>,
        body: &ast::Statement,
        span: Span,
    ) -> Option<Kind> {
        let id = self.loop_count;
        self.loop_count += 1;
        self.context.loops.push((label.clone(), id));
        let body = self.statement(body);
        self.context.loops.pop();
        let repeat = |body| Kind::Loop(id, Box::new(body));
        let leave = at(span, Kind::Break(id));
        let test = |condition: Expr, then: Statement, otherwise| match condition.kind {
            ExprKind::Bool(true) => then,
            _ => at(span, Kind::If(vec![(condition, then)], Box::new(otherwise))),
        };
        Some(match header {
            LoopHeader::Forever => repeat(body),
            LoopHeader::While(condition) => repeat(test(self.expect(condition, BOOL)?, body, leave)),
            LoopHeader::For { start, until, condition, step } => {
                let start = self.statement(start);
                let step = self.statement(step);
                let condition = self.expect(condition, BOOL)?;
                let round = match until {
                    true => at(span, Kind::Sequence(vec![body, test(condition, leave, step)])),
                    false => test(condition, at(span, Kind::Sequence(vec![body, step])), leave),
                };
                Kind::Sequence(vec![start, at(span, repeat(round))])
            }
        })
    }

    fn leave(&mut self, label: Option<&Ident>, span: Span) -> Option<Kind> {
        let named = |name: &Option<Ident>| {
            label.is_none_or(|label| {
                name.as_ref().is_some_and(|name| name.text.eq_ignore_ascii_case(&label.text))
            })
        };
        match self.context.loops.iter().rfind(|(name, _)| named(name)) {
            Some(&(_, id)) => Some(Kind::Break(id)),
            None => self.wrong(
                "no loop for this `break`",
                span,
                "no such loop encloses it within its `par` branch",
            ),
        }
    }

    fn parallel(&mut self, gates: &[Ident], branches: &[(Vec<Ident>, ast::Statement)]) -> Option<Kind> {
        let loops = std::mem::take(&mut self.context.loops);
        let branches = every(branches.iter().map(|(own, body)| {
            every(gates.iter().chain(own).map(|gate| self.event_named(gate))).zip(Some(self.statement(body)))
        }));
        self.context.loops = loops;
        branches.map(Kind::Par)
    }
}

fn behaviour_keyword(statement: &Source) -> Option<&'static str> {
    match statement {
        Source::Stop => Some("stop"),
        Source::Alt(_) => Some("alt"),
        Source::Par { .. } => Some("par"),
        Source::Hide(..) => Some("hide"),
        Source::Disrupt(..) => Some("disrupt"),
        Source::AssignAny { .. } => Some("any"),
        Source::If { only: true, .. } => Some("only if"),
        _ => None,
    }
}
