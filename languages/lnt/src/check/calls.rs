//! Matches actual to formal parameters, for functions, procedures, processes and gates.

use std::rc::Rc;

use pahub_source::{Diagnostic, Ident, Span, every};

use super::expressions::{Reading, Readings, apply};
use super::{Checker, Parameter};
use crate::ast::{self, Argument, Call, ExprKind, Mode, Passing};
use crate::parser::is_connective;
use crate::typed::{
    EventId, INVALID, Invocation, Offer, Operation, RoutineId, Statement, StatementKind, UNEXPECTED,
    Variable, VariableId,
};

fn is_ellipsis(argument: &Argument) -> bool {
    argument.value.kind == ExprKind::Ellipsis
}

/// For each formal, the position of its actual, or `None` if `...` stands for it.
fn positions(actuals: &[Argument], formals: &[&str]) -> Option<Vec<Option<usize>>> {
    let elided = actuals.last().is_some_and(is_ellipsis);
    let given = &actuals[..actuals.len() - usize::from(elided)];
    let mut positions = vec![None; formals.len()];
    for (at, actual) in given.iter().enumerate() {
        let named =
            |label: &Ident| formals.iter().position(|formal| formal.eq_ignore_ascii_case(&label.text));
        let formal = actual.label.as_ref().map_or(Some(at), named)?;
        if positions.get_mut(formal)?.replace(at).is_some() {
            return None;
        }
    }
    (elided || given.len() == formals.len()).then_some(positions)
}

/// The actuals in the order of the formals.
pub(super) fn arrange<'a>(actuals: &'a [Argument], formals: &[&str]) -> Option<Vec<Option<&'a Argument>>> {
    Some(positions(actuals, formals)?.into_iter().map(|at| at.map(|at| &actuals[at])).collect())
}

pub(super) fn names(parameters: &[Parameter]) -> Vec<&str> {
    parameters.iter().map(|parameter| &*parameter.name).collect()
}

fn passing(mode: Mode) -> Passing {
    match mode {
        Mode::In | Mode::InVar => Passing::Value,
        Mode::Out | Mode::OutVar => Passing::Receive,
        Mode::InOut => Passing::Both,
    }
}

/// The arguments of a call, each with its readings.
struct Actuals {
    arguments: Vec<Argument>,
    readings: Vec<Readings>,
}

impl Checker {
    /// Reads `X => V` as an implication where no formal is named `X`. Only labels and passing are kept.
    fn actuals(&mut self, arguments: &[Argument], is_formal: &dyn Fn(&str) -> bool) -> Actuals {
        let mut actuals = Actuals { arguments: Vec::new(), readings: Vec::new() };
        for argument in arguments {
            let implication = self.implication(argument, is_formal);
            let argument = implication.as_ref().unwrap_or(argument);
            let elided = is_ellipsis(argument);
            if !elided {
                let readings = self.readings(&argument.value);
                actuals.readings.push(readings);
            }
            let value = ast::Expr {
                kind: if elided { ExprKind::Ellipsis } else { ExprKind::Any(None) },
                ..argument.value
            };
            actuals.arguments.push(Argument { label: argument.label.clone(), value, ..*argument });
        }
        if let Some(early) = arguments.iter().rev().skip(1).find(|argument| is_ellipsis(argument)) {
            self.error("`...` comes last", early.value.span, "other arguments follow");
            actuals.readings.resize_with(arguments.len(), Readings::default);
        }
        actuals
    }

    fn implication(&mut self, argument: &Argument, is_formal: &dyn Fn(&str) -> bool) -> Option<Argument> {
        let premise =
            argument.label.as_ref().filter(|label| argument.may_imply && !is_formal(&label.text))?;
        if matches!(&argument.value.kind, ExprKind::Infix(_, operator, _) if is_connective(&operator.text)) {
            self.error(
                "this looks like a named argument",
                premise.span,
                "put the implication in parentheses",
            );
        }
        let arrow = Ident::new("=>", premise.span);
        let kind = ExprKind::Infix(Box::new(premise.clone().into()), arrow, Box::new(argument.value.clone()));
        Some(Argument::value(ast::Expr { kind, span: premise.span.to(argument.value.span) }))
    }

    /// The readings of the actuals that fit these formals, in their order.
    fn fit(&self, actuals: &Actuals, formals: &[Parameter], span: Span) -> Option<Vec<Reading>> {
        let positions = positions(&actuals.arguments, &names(formals))?;
        let fit = |(formal, at): (&Parameter, Option<usize>)| match at {
            Some(at) if actuals.arguments[at].passing != passing(formal.mode) => None,
            Some(at) => actuals.readings[at].of(formal.ty).cloned(),
            None => {
                let variable = *self.variables.get(&formal.name)?;
                let reading = Reading::leaf(crate::typed::ExprKind::Variable(variable), formal.ty, span, 0);
                (self.program.variables[variable].ty == formal.ty).then_some(reading)
            }
        };
        formals.iter().zip(positions).map(fit).collect()
    }

    fn no_fit(&mut self, what: &str, name: &Ident, actuals: &[Readings], profiles: &[&[Parameter]]) {
        const MOST_PROFILES: usize = 4;
        let broken = profiles.iter().flat_map(|formals| *formals).any(|formal| formal.ty == INVALID);
        if broken || actuals.iter().any(|readings| readings.0.is_empty()) {
            return;
        }
        let given: Vec<String> = actuals.iter().map(|readings| self.describe(readings)).collect();
        let message = format!("{what} `{}` does not take these arguments", name.text);
        let mut error = Diagnostic::error(message).at(name.span, format!("given ({})", given.join(", ")));
        for formals in profiles.iter().take(MOST_PROFILES) {
            let formal = |formal: &Parameter| {
                let mark = ["", "?", "!?"][passing(formal.mode) as usize];
                format!("{mark}{}", self.type_name(formal.ty))
            };
            error = error.with_note(format!(
                "it takes ({})",
                formals.iter().map(formal).collect::<Vec<_>>().join(", ")
            ));
        }
        self.report(error);
    }

    fn no_function(&mut self, name: &Ident, actuals: &[Readings]) {
        let signatures = self.signatures(&name.text).to_vec();
        if signatures.is_empty() {
            let what = if actuals.is_empty() { "variable or constant" } else { "function" };
            let functions = self.functions.named.values().flatten().map(|signature| &*signature.name);
            let error = Diagnostic::unknown(
                what,
                name,
                self.variables.names().chain(functions).chain(["true", "false"]),
            );
            return self.report(error);
        }
        let profiles: Vec<&[Parameter]> =
            signatures.iter().map(|signature| &signature.parameters[..]).collect();
        self.no_fit("function", name, actuals, &profiles);
    }

    pub(super) fn positional_readings(
        &mut self,
        name: &Ident,
        operands: &[Readings],
        span: Span,
    ) -> Readings {
        let argument = Argument::value(ExprKind::Any(None).into());
        let actuals = Actuals { arguments: vec![argument; operands.len()], readings: operands.to_vec() };
        self.function_readings(name, &[], &actuals, span)
    }

    pub(super) fn call_readings(&mut self, call: &Call, span: Span) -> Readings {
        if let Some(output) = call.arguments.iter().find(|argument| argument.passing != Passing::Value) {
            self.error(
                "a function with output parameters cannot occur in an expression",
                output.value.span,
                "an output",
            );
            return Readings::default();
        }
        let actuals = self.function_actuals(call);
        self.function_readings(&call.name, &call.events, &actuals, span)
    }

    fn function_actuals(&mut self, call: &Call) -> Actuals {
        let labels = call.arguments.iter().filter_map(|argument| Some(&*argument.label.as_ref()?.text));
        let is_formal = |label: &&str| {
            self.overloads().formals.contains(&(call.name.text.to_lowercase(), label.to_lowercase()))
        };
        let formals: Vec<&str> = labels.filter(is_formal).collect();
        self.actuals(&call.arguments, &|label| formals.contains(&label))
    }

    /// The functions of a name that some actuals may fit. Every type adds to names such as `==`, so the first actual picks.
    fn candidates(&self, name: &Ident, actuals: &Actuals) -> Vec<Rc<super::Signature>> {
        match (actuals.arguments.first(), actuals.readings.first()) {
            (Some(first), Some(readings)) if first.label.is_none() && !is_ellipsis(first) => {
                self.signatures_taking(&name.text, readings.0.iter().map(|reading| reading.expr.ty))
            }
            _ => self.signatures(&name.text).to_vec(),
        }
    }

    fn function_readings(
        &mut self,
        name: &Ident,
        events: &[Argument],
        actuals: &Actuals,
        span: Span,
    ) -> Readings {
        let mut readings = Readings::default();
        let mut fitted = false;
        for signature in self.candidates(name, actuals) {
            let (Some(ty), Some(operands)) =
                (signature.result, self.fit(actuals, &signature.parameters, span))
            else {
                continue;
            };
            if signature.parameters.iter().any(|formal| formal.mode.is_output()) {
                continue;
            }
            fitted = true;
            let (operation, event) = match signature.operation {
                Operation::Call(id, _) => (Operation::Call(id, self.exceptions(id, name, events)), None),
                ref other => (other.clone(), self.predefined_exception(name, events)),
            };
            let reading = apply(operation, &operands.iter().collect::<Vec<_>>(), ty, span)
                .raising(event.unwrap_or(UNEXPECTED));
            readings.add(Reading { cost: reading.cost + signature.cost, ..reading });
        }
        if !fitted {
            self.no_function(name, &actuals.readings);
        }
        readings
    }

    fn predefined_exception(&mut self, function: &Ident, actuals: &[Argument]) -> Option<EventId> {
        match (&actuals.first()?.value.kind, actuals.get(1)) {
            (ExprKind::Name(name), None) => self.event_named(name),
            (_, None) => self.wrong("expected an exception", actuals[0].value.span, "this is no exception"),
            (_, Some(second)) => {
                let message = format!("the predefined function `{}` takes one exception", function.text);
                self.wrong(&message, second.value.span, "this is a second one")
            }
        }
    }

    fn exceptions(&mut self, function: RoutineId, name: &Ident, actuals: &[Argument]) -> Vec<EventId> {
        let formals = self.program.functions[function].events.clone();
        match actuals.is_empty() {
            true => vec![UNEXPECTED; formals.len()],
            false => self.actual_events(name, actuals, &formals).unwrap_or_default(),
        }
    }

    pub(super) fn event_named(&mut self, name: &Ident) -> Option<EventId> {
        self.events.find("gate or exception", name).map_err(|error| self.report(error)).ok()
    }

    fn actual_events(
        &mut self,
        callee: &Ident,
        actuals: &[Argument],
        formals: &[EventId],
    ) -> Option<Vec<EventId>> {
        let formals: Vec<_> = formals.iter().map(|&formal| self.program.events[formal].clone()).collect();
        let names: Vec<&str> = formals.iter().map(|formal| &*formal.name.text).collect();
        let Some(actuals) = arrange(actuals, &names) else {
            let message = format!("`{}` takes {} gate(s)", callee.text, names.len());
            self.error(message, callee.span, format!("expected [{}]", names.join(", ")));
            return None;
        };
        let actual = |(formal, actual): (&crate::typed::Event, Option<&Argument>)| {
            let name = match actual.map(|actual| &actual.value) {
                Some(ast::Expr { kind: ExprKind::Name(name), .. }) => name.clone(),
                Some(other) => return self.wrong("expected a gate", other.span, "this is no gate"),
                None => Ident { span: callee.span, ..formal.name.clone() },
            };
            let event = self.event_named(&name)?;
            if let (Some(wanted), Some(given)) = (&formal.channel, &self.program.events[event].channel)
                && !Rc::ptr_eq(wanted, given)
                && [wanted, given].iter().any(|channel| channel.name.span.file.is_some())
            {
                let caption = format!("expected channel {}, found {}", wanted.name.text, given.name.text);
                self.error(format!("gate `{}` has the wrong channel", name.text), name.span, caption);
            }
            Some(event)
        };
        every(formals.iter().zip(actuals).map(actual))
    }

    pub(super) fn wrong<T>(&mut self, message: &str, span: Span, caption: &str) -> Option<T> {
        self.error(message, span, caption);
        None
    }

    fn invocation(
        &mut self,
        routine: RoutineId,
        formals: &[Parameter],
        actuals: &[Reading],
    ) -> Option<Invocation> {
        let mut call = Invocation { routine, events: vec![], inputs: vec![], outputs: vec![], result: None };
        for (formal, actual) in formals.iter().zip(actuals) {
            let value = self.unambiguous(actual)?;
            match value.kind {
                _ if !formal.mode.is_output() => {}
                crate::typed::ExprKind::Variable(variable) if !call.outputs.contains(&variable) => {
                    call.outputs.push(variable)
                }
                _ => {
                    return self.wrong(
                        "each output needs a variable of its own",
                        value.span,
                        "this cannot receive it",
                    );
                }
            }
            call.inputs.extend(formal.mode.is_input().then_some(value));
        }
        Some(call)
    }

    pub(super) fn call_procedure(
        &mut self,
        call: &Call,
        result: Option<VariableId>,
        span: Span,
    ) -> Option<Statement> {
        let actuals = self.function_actuals(call);
        let wanted = result.map(|variable| self.program.variables[variable].ty);
        let fitting = self.candidates(&call.name, &actuals).into_iter().filter_map(|signature| {
            let Operation::Call(id, _) = signature.operation else { return None };
            let operands =
                self.fit(&actuals, &signature.parameters, span).filter(|_| signature.result == wanted)?;
            Some((id, signature, operands))
        });
        let best = fitting.min_by_key(|(_, _, operands)| operands.iter().map(|each| each.cost).sum::<u32>());
        let Some((id, signature, operands)) = best else {
            self.no_function(&call.name, &actuals.readings);
            return None;
        };
        let events = self.exceptions(id, &call.name, &call.events);
        let invocation =
            Invocation { events, result, ..self.invocation(id, &signature.parameters, &operands)? };
        Some(Statement { kind: StatementKind::CallFunction(invocation), span })
    }

    pub(super) fn call_process(&mut self, id: RoutineId, call: &Call, span: Span) -> Option<Statement> {
        let process = &self.program.processes[id];
        let formals = self.parameters_of(process);
        let gates = process.events.clone();
        let events = self.actual_events(&call.name, &call.events, &gates);
        let is_formal = |label: &str| formals.iter().any(|formal| formal.name.eq_ignore_ascii_case(label));
        let actuals = self.actuals(&call.arguments, &is_formal);
        let Some(operands) = self.fit(&actuals, &formals, span) else {
            self.no_fit("process", &call.name, &actuals.readings, &[&formals]);
            return None;
        };
        let invocation = Invocation { events: events?, ..self.invocation(id, &formals, &operands)? };
        Some(Statement { kind: StatementKind::CallProcess(invocation), span })
    }

    pub(super) fn action(
        &mut self,
        gate: EventId,
        call: &Call,
        condition: Option<&ast::Expr>,
    ) -> Option<StatementKind> {
        let channel = self.program.events[gate].channel.clone();
        let profiles = channel.as_ref().map_or(&[][..], |channel| &channel.profiles);
        let is_formal =
            |label: &str| profiles.iter().flatten().any(|each| each.name.text.eq_ignore_ascii_case(label));
        let offers: Vec<Argument> = call
            .arguments
            .iter()
            .map(|each| self.implication(each, &is_formal).unwrap_or_else(|| each.clone()))
            .collect();
        let offers = match &channel {
            Some(channel) => self.typed_offers(&call.name, &offers, &channel.profiles),
            None => every(offers.iter().map(|offer| self.offer(offer, None))),
        };
        let condition = self.condition(condition);
        Some(StatementKind::Action { gate: Some(gate), offers: offers?, condition: condition? })
    }

    fn offer(&mut self, offer: &Argument, ty: Option<crate::typed::TypeId>) -> Option<Offer> {
        match (offer.passing, ty) {
            (Passing::Value, Some(ty)) => self.expect(&offer.value, ty).map(Offer::Send),
            (Passing::Value, None) => self.infer(&offer.value).map(Offer::Send),
            (Passing::Receive, Some(ty)) => self.pattern(&offer.value, ty).map(Offer::Receive),
            (Passing::Receive, None) => self.infer_pattern(&offer.value).map(Offer::Receive),
            (Passing::Both, _) => {
                self.wrong("`!?` is for parameters", offer.value.span, "an offer sends or receives")
            }
        }
    }

    /// The offers under the profile of the channel that fits them best.
    fn typed_offers(
        &mut self,
        gate: &Ident,
        offers: &[Argument],
        profiles: &[Vec<Variable>],
    ) -> Option<Vec<Offer>> {
        let mut attempts = Vec::new();
        for profile in profiles {
            let names: Vec<&str> = profile.iter().map(|field| &*field.name.text).collect();
            let Some(arranged) = arrange(offers, &names) else { continue };
            let mark = self.errors.len();
            let mut cost = 0;
            let mut typed = Vec::new();
            for (field, offer) in profile.iter().zip(arranged) {
                let any = Argument::positional(
                    Passing::Receive,
                    ast::Expr { kind: ExprKind::Any(None), span: gate.span },
                );
                let offer = offer.unwrap_or(&any);
                if profiles.len() > 1 && offer.passing == Passing::Value {
                    cost += self.readings(&offer.value).of(field.ty).map_or(0, |reading| reading.cost);
                }
                typed.push(self.offer(offer, Some(field.ty)));
            }
            attempts.push((self.errors.split_off(mark), cost, typed));
        }
        let Some((errors, _, typed)) =
            attempts.into_iter().min_by_key(|(errors, cost, _)| (errors.len(), *cost))
        else {
            let counts: Vec<String> = profiles.iter().map(|profile| profile.len().to_string()).collect();
            let message = format!("these offers do not fit the channel of gate `{}`", gate.text);
            return self.wrong(&message, gate.span, &format!("it has {} offer(s)", counts.join(" or ")));
        };
        self.errors.extend(errors);
        typed.into_iter().collect()
    }
}
