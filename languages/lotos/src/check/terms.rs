//! Resolves overloading: a term is read, bottom up, at every sort that it may have.

use pahub_source::{Diagnostic, deeper};

use super::types::{INVALID, meanings};
use super::{Checker, same};
use crate::ast::{self, Condition};
use crate::typed::{Head, Id, Term};

/// A term, and whether another of its sort fits too. An empty list of them means that an error was reported.
type Reading = (Term, bool);

impl Checker {
    fn describe(&self, readings: &[Reading]) -> String {
        readings
            .iter()
            .map(|(term, _)| &*self.typed.sorts[term.sort].name.text)
            .collect::<Vec<_>>()
            .join(" or ")
    }

    fn readings(&mut self, source: &ast::Term) -> Vec<Reading> {
        let span = source.name.span;
        let variable =
            self.variables.iter().rfind(|each| same(&self.typed.variables[each.variable], &source.name));
        let mut readings = match variable.filter(|_| source.arguments.is_empty()) {
            Some(each) => vec![(
                Term { head: Head::Variable(each.variable), arguments: [].into(), sort: each.sort, span },
                false,
            )],
            None => deeper(|| self.applications(source)),
        };
        readings.retain(|(term, _)| term.sort != INVALID);
        match &source.of {
            Some(sort) => {
                let sort = self.sort(sort);
                self.narrow(readings, sort)
            }
            None => readings,
        }
    }

    fn applications(&mut self, source: &ast::Term) -> Vec<Reading> {
        let operands: Vec<Vec<Reading>> =
            source.arguments.iter().map(|argument| self.readings(argument)).collect();
        let name = &source.name;
        let mut readings = Vec::<Reading>::new();
        let candidates = meanings(&self.signature.operations, &name.text);
        for &id in &candidates {
            let operation = &self.typed.operations[id];
            let fitting = operation
                .arguments
                .iter()
                .zip(&operands)
                .map(|(&sort, each)| each.iter().find(|(term, _)| term.sort == sort));
            let Some(chosen) =
                fitting.collect::<Option<Vec<_>>>().filter(|_| operation.arguments.len() == operands.len())
            else {
                continue;
            };
            let arguments = chosen.iter().map(|(term, _)| term.clone()).collect();
            let term = Term { head: Head::Operation(id), arguments, sort: operation.result, span: name.span };
            match readings.iter_mut().find(|(known, _)| known.sort == term.sort) {
                Some((_, ambiguous)) => *ambiguous = true,
                None => readings.push((term, chosen.iter().any(|(_, ambiguous)| *ambiguous))),
            }
        }
        if candidates.is_empty() {
            let variables = self.variables.iter().map(|each| &*self.typed.variables[each.variable].text);
            let known = variables.chain(self.signature.operations.keys().map(String::as_str));
            self.errors.push(Diagnostic::unknown("variable or operation", name, known));
        } else if readings.is_empty() && operands.iter().all(|operand| !operand.is_empty()) {
            let given: Vec<String> = operands.iter().map(|operand| self.describe(operand)).collect();
            self.error(
                format!("operation `{}` does not take these arguments", name.text),
                name.span,
                format!("given ({})", given.join(", ")),
            );
        }
        readings
    }

    fn narrow(&mut self, mut readings: Vec<Reading>, sort: Id) -> Vec<Reading> {
        if let Some((term, _)) =
            readings.first().filter(|_| sort != INVALID && readings.iter().all(|(term, _)| term.sort != sort))
        {
            let caption =
                format!("expected {}, found {}", self.typed.sorts[sort].name.text, self.describe(&readings));
            self.error("sort mismatch", term.span, caption);
        }
        readings.retain(|(term, _)| term.sort == sort);
        readings
    }

    fn only(&mut self, readings: Vec<Reading>) -> Option<Term> {
        let (term, ambiguous) = readings.first()?;
        if *ambiguous || readings.len() > 1 {
            self.error("ambiguous term", term.span, "`V of S` says which sort is meant");
            return None;
        }
        Some(term.clone())
    }

    pub(super) fn term(&mut self, source: &ast::Term, sort: Option<Id>) -> Option<Term> {
        let mut readings = self.readings(source);
        if let Some(sort) = sort {
            readings = self.narrow(readings, sort);
        }
        self.only(readings)
    }

    /// A lone term `V` stands for `V = true`.
    pub(super) fn condition(
        &mut self,
        Condition(left, right): &Condition<ast::Term>,
    ) -> Option<Condition<Term>> {
        let name = pahub_source::Ident::new("true", left.name.span);
        let truth = ast::Term { name, arguments: vec![], of: None };
        let mut lefts = self.readings(left);
        let rights = self.readings(right.as_ref().unwrap_or(&truth));
        let sort = rights.first()?.0.sort;
        if lefts.iter().any(|(left, _)| rights.iter().any(|(right, _)| right.sort == left.sort)) {
            lefts.retain(|(left, _)| rights.iter().any(|(right, _)| right.sort == left.sort));
        } else {
            lefts = self.narrow(lefts, sort);
        }
        let left = self.only(lefts)?;
        let rights = self.narrow(rights, left.sort);
        Some(Condition(left, Some(self.only(rights)?)))
    }
}
