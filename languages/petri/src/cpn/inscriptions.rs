//! The types of inscriptions, and the variables of a transition.

use std::collections::HashMap;

use pahub_source::{Diagnostic, Ident, Span};

use super::declarations::Declared;
use super::{Arc, Checked, Place, Tokens, Transition, Variable, read};
use crate::ArcKind;
use crate::ml::syntax::{self, Expr, numbered};
use crate::ml::typed::{Head, Kind, Term, Type};
use crate::ml::{Entry, Literal};

impl Declared<'_> {
    /// An inscription is one colour if it can be, unless it is written as a multiset.
    pub fn tokens(&mut self, inscription: &Expr, set: usize) -> Checked<Vec<Tokens>> {
        let term = self.checker.infer(inscription)?;
        let colour = self.sets[set].ty.clone();
        self.checker.settle_fields()?;
        let mut attempt = |is_multiset: bool| {
            let due = if is_multiset { colour.clone().list() } else { colour.clone() };
            self.checker.unify(&term.ty, &due, term.span).map(|()| is_multiset)
        };
        let likely = is_written_as_multiset(inscription);
        let is_multiset = attempt(likely).or_else(|error| attempt(!likely).map_err(|_| error))?;
        self.checker.settle_fields()?;
        Ok(if is_multiset { self.summands(term) } else { vec![Tokens::Each(1, term)] })
    }

    fn summands(&self, sum: Term) -> Vec<Tokens> {
        let mut summands = Vec::new();
        let mut pending = vec![sum];
        let is_sum = |term: &Term| matches!(&term.kind, Kind::Primitive(own) if &**own == "sum");
        while let Some(term) = pending.pop() {
            match term.kind {
                Kind::Primitive(_) => {}
                Kind::List(colours) => {
                    summands.extend(colours.into_iter().map(|colour| Tokens::Each(1, colour)))
                }
                Kind::Apply(pair) => match *pair {
                    [sum, Term { kind: Kind::Record(sides), .. }] if is_sum(&sum) => {
                        pending.extend(sides.into_iter().rev().map(|(_, side)| side));
                    }
                    [times, Term { kind: Kind::Record(mut sides), .. }]
                        if self.checker.is_library(&times, "`")
                            && let Some(count @ 1..) = self.count(&sides[0].1) =>
                    {
                        summands.push(Tokens::Each(count, sides.remove(1).1));
                    }
                    pair => summands.push(Tokens::Many(Term { kind: Kind::Apply(Box::new(pair)), ..term })),
                },
                _ => summands.push(Tokens::Many(term)),
            }
        }
        summands
    }

    /// The value of a natural number, or of a name for one.
    fn count(&self, term: &Term) -> Option<u64> {
        let term = if let Kind::Defined(number) = term.kind {
            &self.checker.program.definitions[number].body
        } else {
            term
        };
        if let Kind::Literal(Literal::Int(count)) = term.kind { count.try_into().ok() } else { None }
    }

    /// `local` gives each place of the page its number among all the places.
    pub fn transition(
        &mut self,
        read: &read::Transition,
        local: &HashMap<&str, usize>,
        places: &[Place],
    ) -> Checked<Transition> {
        if let Some(span) = read.delay {
            return Err(Diagnostic::error("time stamps and delays are not supported").at(span, "this delay"));
        }
        let priority = read.priority.as_ref().map(|it| self.priority(it)).transpose()?;
        self.checker.met = Some(Vec::new());
        let guard = read.guard.iter().map(|conjunct| self.checker.check(conjunct, &Type::simple(Head::Bool)));
        let guard = guard.collect::<Checked<_>>()?;
        let mut arcs = Vec::new();
        let mut add_arcs = |this: &mut Self, outputs: bool| -> Checked<()> {
            for arc in &read.arcs {
                let error =
                    || Diagnostic::error("this arc ends at no place of its page").at(arc.place.span, "here");
                let place = *local.get(arc.place.text.as_str()).ok_or_else(error)?;
                for &kind in arc.kinds.iter().filter(|&&kind| (kind == ArcKind::Output) == outputs) {
                    arcs.push(Arc { place, kind, tokens: this.arc(arc, kind, places[place].colour_set)? });
                }
            }
            Ok(())
        };
        add_arcs(self, false)?;
        let code = read.code.as_ref().map(|code| self.code(code)).transpose()?;
        add_arcs(self, true)?;
        self.checker.settle_fields()?;
        let mut variables = self.checker.met.take().unwrap_or_default();
        variables.retain(|variable| code.iter().all(|(outputs, _)| !outputs.contains(variable)));
        Ok(Transition { title: read.title.clone(), variables, guard, arcs, code, priority })
    }

    /// A file need not declare the three standard priorities.
    fn priority(&mut self, written: &Expr) -> Checked<Term> {
        for (name, value) in [("P_HIGH", 100), ("P_NORMAL", 1000), ("P_LOW", 10000)] {
            if self.checker.entry(name).is_none() {
                self.checker.rename(name, Some(Literal::Int(value)), Type::simple(Head::Int));
            }
        }
        self.checker.check(written, &Type::simple(Head::Int))
    }

    fn arc(&mut self, arc: &read::Arc, kind: ArcKind, set: usize) -> Checked<Vec<Tokens>> {
        match (&arc.inscription, kind) {
            (_, ArcKind::Inhibitor | ArcKind::Reset) => Ok(Vec::new()),
            (Some(inscription), _) => self.tokens(inscription, set),
            (None, _) => self
                .tokens(&Expr { kind: syntax::Kind::Record(Vec::new()), span: Span::default() }, set)
                .map_err(|_| Diagnostic::error("this arc needs an inscription").at(arc.place.span, "here")),
        }
    }

    fn code(&mut self, code: &syntax::Code) -> Checked<(Vec<Variable>, Term)> {
        for Ident { text, span } in &code.inputs {
            self.checker.infer(&Expr::name(text, *span))?;
        }
        let action = self.checker.infer(&code.action)?;
        let mut outputs = Vec::new();
        for Ident { text, span } in &code.outputs {
            let is_bound =
                |local| self.checker.met.iter().flatten().chain(&outputs).any(|&(own, _)| own == local);
            match self.checker.entry(text) {
                Some(&Entry::Variable(local, _, set)) if !is_bound(local) => outputs.push((local, set)),
                _ => {
                    let error = Diagnostic::error(format!(
                        "the output `{text}` must be a variable that nothing else binds"
                    ));
                    return Err(error.at(*span, "here"));
                }
            }
        }
        let types: Vec<Type> = outputs.iter().map(|&(_, set)| self.sets[set].ty.clone()).collect();
        match &types[..] {
            [] => {}
            [only] => self.checker.unify(&action.ty, only, action.span)?,
            _ => self.checker.unify(&action.ty, &Type::record(numbered(types)), action.span)?,
        }
        Ok((outputs, action))
    }
}

fn is_written_as_multiset(expr: &Expr) -> bool {
    pahub_source::deeper(|| match &expr.kind {
        syntax::Kind::Name(name) => {
            ["empty", "`", "++", "--", "**", "%", "//", "list_to_ms"].contains(&name.as_str())
        }
        syntax::Kind::Apply(pair) => is_written_as_multiset(&pair[0]),
        syntax::Kind::If(parts) => parts[1..].iter().any(is_written_as_multiset),
        syntax::Kind::Function(clauses) => clauses.iter().any(|clause| is_written_as_multiset(&clause.body)),
        syntax::Kind::Handle(body, clauses) => {
            is_written_as_multiset(body) || clauses.iter().any(|clause| is_written_as_multiset(&clause.body))
        }
        syntax::Kind::Let(_, body) => is_written_as_multiset(body),
        _ => false,
    })
}
