//! Scopes, sorts and functionality of behaviours.

use pahub_source::{Ident, Span, deeper, every};

use super::Checker;
use crate::ast::{self, ExitValue, Offer, Prefix, Synchronised};
use crate::typed::{Behaviour, Id, Term};

type Source = ast::Behaviour<Ident, ast::Term>;

impl Checker {
    pub(super) fn may_exit(&self, source: &Source) -> bool {
        source.may_exit(&|name| {
            self.processes.get(&name.text).is_some_and(|&id| self.typed.processes[id].exits.is_some())
        })
    }

    fn gate(&mut self, name: &Ident) -> Option<Id> {
        self.gates.find("gate", name).map_err(|error| self.errors.push(error)).ok()
    }

    fn gates_named(&mut self, names: &[Ident]) -> Option<Vec<Id>> {
        every(names.iter().map(|name| self.gate(name)))
    }

    fn synchronised(&mut self, source: &Synchronised<Ident>) -> Option<Synchronised<Id>> {
        match source {
            Synchronised::All => Some(Synchronised::All),
            Synchronised::On(names) => self.gates_named(names).map(Synchronised::On),
        }
    }

    /// `exits` are the sorts that it must exit with, or `None` where it can never exit.
    pub(super) fn behaviour(&mut self, source: &Source, exits: Option<&[Id]>) -> Option<Behaviour> {
        let gates = self.gates.mark();
        let variables = self.variables.len();
        let typed = deeper(|| self.operator(source, exits));
        self.gates.truncate(gates);
        self.variables.truncate(variables);
        typed
    }

    fn boxed(&mut self, source: &Source, exits: Option<&[Id]>) -> Option<Box<Behaviour>> {
        self.behaviour(source, exits).map(Box::new)
    }

    fn operator(&mut self, source: &Source, exits: Option<&[Id]>) -> Option<Behaviour> {
        Some(match source {
            Source::Stop => Behaviour::Stop,
            Source::Exit(values, span) => {
                let values = every(values.iter().enumerate().map(|(at, value)| match value {
                    ExitValue::Value(value) => {
                        self.term(value, exits.and_then(|sorts| sorts.get(at).copied())).map(ExitValue::Value)
                    }
                    ExitValue::Any(sort) => Some(ExitValue::Any(self.sort(sort))),
                }))?;
                let sorts =
                    values.iter().map(|(ExitValue::Value(Term { sort, .. }) | ExitValue::Any(sort))| *sort);
                self.check_exit(&sorts.collect::<Vec<_>>(), exits, *span);
                Behaviour::Exit(values, *span)
            }
            Source::Prefixed(prefixes, last) => {
                let prefixes = every(prefixes.iter().map(|prefix| self.prefix(prefix)));
                let last = self.boxed(last, exits);
                Behaviour::Prefixed(prefixes?, last?)
            }
            Source::Choice(parts) => {
                Behaviour::Choice(every(parts.iter().map(|part| self.behaviour(part, exits)))?)
            }
            Source::Parallel(operator, parts) => {
                let operator = self.synchronised(operator);
                let exits = exits.filter(|_| self.may_exit(source));
                let parts = every(parts.iter().map(|part| self.behaviour(part, exits)));
                Behaviour::Parallel(operator?, parts?)
            }
            Source::Disable(first, then) => self
                .boxed(first, exits)
                .zip(self.boxed(then, exits))
                .map(|(first, then)| Behaviour::Disable(first, then))?,
            Source::Enable { first, atomic, accepted, then, span } => {
                let outer = self.variables.len();
                let accepted = self.declare_variables(accepted);
                let then = self.boxed(then, exits);
                self.variables.truncate(outer);
                let first =
                    self.boxed(first, Some(&accepted.iter().map(|each| each.sort).collect::<Vec<_>>()));
                Behaviour::Enable { first: first?, atomic: *atomic, accepted, then: then?, span: *span }
            }
            Source::Hide(gates, body) => Behaviour::Hide(self.declare_gates(gates), self.boxed(body, exits)?),
            Source::Let(bindings, body) => {
                let values = every(bindings.iter().map(|(declaration, value)| {
                    let sort = self.sort(&declaration.sort);
                    self.term(value, Some(sort))
                }));
                let variables = self.declare_variables(bindings.iter().map(|(each, _)| each));
                let body = self.boxed(body, exits);
                Behaviour::Let(variables.into_iter().zip(values?).collect(), body?)
            }
            Source::Choose(variables, body, span) => {
                Behaviour::Choose(self.declare_variables(variables), self.boxed(body, exits)?, *span)
            }
            Source::OverGates(formal, actuals, operator, body) => {
                let actuals = self.gates_named(actuals);
                let operator = operator.as_ref().map(|each| self.synchronised(each));
                let formal = self.declare_gates(std::slice::from_ref(formal))[0];
                let body = self.boxed(body, exits);
                Behaviour::OverGates(
                    formal,
                    actuals?,
                    operator.map_or(Some(None), |each| each.map(Some))?,
                    body?,
                )
            }
            Source::Call(name, gates, arguments, _) => self.call(name, gates, arguments, exits)?,
        })
    }

    fn check_exit(&mut self, sorts: &[Id], expected: Option<&[Id]>, span: Span) {
        let spell = |sorts: &[Id]| {
            let names: Option<Vec<&str>> =
                sorts.iter().map(|&sort| Some(&*self.typed.sorts.get(sort)?.name.text)).collect();
            names.map(|names| names.join(", "))
        };
        if let Some((expected, found)) =
            expected.filter(|&expected| expected != sorts).and_then(|each| spell(each).zip(spell(sorts)))
        {
            self.error(
                "wrong functionality",
                span,
                format!("expected exit ({expected}), found exit ({found})"),
            );
        }
    }

    fn prefix(&mut self, source: &Prefix<Ident, ast::Term>) -> Option<Prefix<Id, Term>> {
        let (gate, offers, predicate, span) = match source {
            Prefix::Guard(guard) => return self.condition(guard).map(Prefix::Guard),
            Prefix::Action { gate, offers, predicate, span } => {
                (gate.as_ref().map(|gate| self.gate(gate)), offers, predicate, *span)
            }
        };
        // A sent value does not see what the same action receives.
        let sent = |offer: &Offer<Ident, ast::Term>| {
            if let Offer::Send(value) = offer { self.term(value, None) } else { None }
        };
        let sent: Vec<Option<Term>> = offers.iter().map(sent).collect();
        let offers = every(offers.iter().zip(sent).map(|(offer, sent)| match offer {
            Offer::Send(_) => sent.map(Offer::Send),
            Offer::Receive(variable) => self.declare_variables([variable]).pop().map(Offer::Receive),
        }));
        let predicate = every(predicate.iter().map(|predicate| self.condition(predicate)))?.pop();
        Some(Prefix::Action { gate: every(gate)?.pop(), offers: offers?, predicate, span })
    }

    fn call(
        &mut self,
        name: &Ident,
        gates: &[Ident],
        arguments: &[ast::Term],
        exits: Option<&[Id]>,
    ) -> Option<Behaviour> {
        let gates = self.gates_named(gates);
        let id = self.processes.find("process", name).map_err(|error| self.errors.push(error)).ok()?;
        let process = &self.typed.processes[id];
        let gates = gates?;
        let parameters = process.parameters.clone();
        let sorts = process.exits.clone();
        if (process.gates.len(), parameters.len()) != (gates.len(), arguments.len()) {
            let message = format!(
                "process `{}` takes {} gate(s) and {} value(s)",
                name.text,
                process.gates.len(),
                parameters.len()
            );
            self.error(message, name.span, format!("given {} and {}", gates.len(), arguments.len()));
            return None;
        }
        sorts.iter().for_each(|sorts| self.check_exit(sorts, exits, name.span));
        let arguments = every(
            arguments.iter().zip(parameters).map(|(value, formal)| self.term(value, Some(formal.sort))),
        )?;
        Some(Behaviour::Call(id, gates, arguments, name.span))
    }
}
