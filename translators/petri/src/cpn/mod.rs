//! From a checked file of CPN Tools to a net.

mod exceptions;
mod matching;
mod primitives;
mod specialise;
mod types;

use pahub_ir::{Expr, ExprKind, Model, Op, Type, VarId};
use pahub_petri::ArcKind;
use pahub_petri::cpn::{self, Form, Tokens};
use pahub_petri::ml::typed::{self, Kind};
use pahub_source::{Diagnostic, Sources};

use crate::net::{Arc, Check, Colour, Key, Net, Ordinal, Place, Term, Transition, Values, Variable};
use crate::{Translated, build};
use specialise::{Scope, Specialiser, Value};

/// CPN Tools' `P_NORMAL`.
const DEFAULT_PRIORITY: i64 = 1000;

struct Translator<'a> {
    net: &'a cpn::Net,
    ml: Specialiser<'a>,
}

pub(crate) fn net<'a>(net: &'a cpn::Net, model: &'a mut Model, sources: &'a Sources) -> Translated<Net> {
    let mut translator = Translator { net, ml: Specialiser::new(&net.program, model, sources) };
    let places =
        net.places.iter().map(|it| translator.place(it).map_err(|error| it.title.blame("place", error)));
    let places = places.collect::<Translated<_>>()?;
    let transitions = net
        .transitions
        .iter()
        .map(|it| translator.transition(it).map_err(|error| it.title.blame("transition", error)));
    let transitions = transitions.collect::<Translated<_>>()?;
    Ok(Net { places, transitions, units: Vec::new(), has_partial_functions: true })
}

impl<'a> Translator<'a> {
    fn closed(&mut self, term: &'a typed::Term) -> Translated<Expr> {
        self.ml.expr(term, &Scope::default())
    }

    /// The value of simple arithmetic on constants.
    fn folded(&self, expr: &Expr, depth: u32) -> Option<i64> {
        let inner = |expr| self.folded(expr, depth.checked_sub(1)?);
        match &expr.kind {
            ExprKind::Call(function, arguments) if arguments.is_empty() => {
                inner(&self.ml.model[*function].body)
            }
            ExprKind::Op(Op::Neg, operands) => inner(&operands[0])?.checked_neg(),
            ExprKind::Op(Op::Add, operands) => inner(&operands[0])?.checked_add(inner(&operands[1])?),
            ExprKind::Op(Op::Sub, operands) => inner(&operands[0])?.checked_sub(inner(&operands[1])?),
            ExprKind::Op(Op::Mul, operands) => inner(&operands[0])?.checked_mul(inner(&operands[1])?),
            _ => build::as_integer(expr),
        }
    }

    fn constant(&mut self, term: &'a typed::Term) -> Translated<Option<i64>> {
        self.closed(term).map(|expr| self.folded(&expr, 16))
    }

    fn colour(&mut self, set: usize) -> Translated<Colour> {
        let set = &self.net.colour_sets[set];
        let ty = self.ml.ty(&set.ty, &Scope::default())?;
        let (size, key) = match &set.form {
            Form::Enumeration(count) => (Some(*count as u64), Key::new(*count as u64, Ordinal::Position)),
            Form::Range([low, high]) | Form::Index([low, high]) => {
                match (self.constant(low)?, self.constant(high)?) {
                    (Some(low), Some(high)) => {
                        let ordinal = if let Form::Range(_) = set.form {
                            Ordinal::From(low)
                        } else {
                            Ordinal::Indexed(low)
                        };
                        let size = high.abs_diff(low).saturating_add(1);
                        (Some(size), Key::new(size, ordinal))
                    }
                    _ => (None, None),
                }
            }
            Form::Product(parts) if matches!(ty, Type::Tuple(_)) => {
                let parts = parts.iter().map(|&part| self.colour(part)).collect::<Translated<Vec<_>>>()?;
                let size = parts.iter().try_fold(1u64, |size, part| size.checked_mul(part.size?));
                (size, Key::of_product(parts.iter().map(|part| part.key)))
            }
            _ => (None, None),
        };
        // A counter would forget the colours that are not legal.
        Ok(Colour { ty, size: size.filter(|&size| size > 1 || set.legal.is_none()), key })
    }

    /// The test that a colour, or each one of a list, is in its set. None if all of its type are.
    fn legality(&mut self, set: usize, value: &Expr, is_list: bool) -> Translated<Option<Expr>> {
        let Some(tests) = &self.net.colour_sets[set].legal else { return Ok(None) };
        self.ml
            .apply(&tests[usize::from(is_list)], &Scope::default(), vec![Value::Data(value.clone())])
            .map(Some)
    }

    /// A summand and, if it needs one, the check that its tokens may lie on the place.
    fn summand(
        &mut self,
        tokens: &'a Tokens,
        place: &cpn::Place,
        scope: &Scope<'a>,
        needs_check: bool,
    ) -> Translated<(Term, Option<Check>)> {
        let (Tokens::Each(_, term) | Tokens::Many(term), set) = (tokens, place.colour_set);
        let value = self.ml.expr(term, scope)?;
        let test =
            if needs_check { self.legality(set, &value, matches!(tokens, Tokens::Many(_)))? } else { None };
        let check = test.map(|test| {
            let place = place.title.describe("place");
            let set = &self.net.colour_sets[set].name;
            (test, format!("a token for {place} is not in the colour set `{set}`"), self.ml.pos(term.span))
        });
        let term = match (tokens, value.ty.element().map(build::bag_of)) {
            (Tokens::Each(number, _), _) => Term::Tokens(*number, value),
            (_, bag) => Term::Bag(build::convert(value, bag.expect("a multiset is a list"))),
        };
        Ok((term, check))
    }

    fn place(&mut self, place: &'a cpn::Place) -> Translated<Place> {
        let colour = self.colour(place.colour_set)?;
        let mut initial = Vec::new();
        for tokens in &place.initial {
            let (mut term, check) = self.summand(tokens, place, &Scope::default(), true)?;
            if let Some((test, message, pos)) = check {
                let (Term::Tokens(_, value) | Term::Bag(value)) = &mut term;
                let failure = Expr::fail(message, value.ty.clone()).at(pos);
                *value = Expr::conditional(test, value.clone(), failure);
            }
            initial.push(term);
        }
        Ok(Place { title: place.title.clone(), colour, initial, capacity: None })
    }

    fn variable(&mut self, (local, set): cpn::Variable, scope: &mut Scope<'a>) -> Translated<VarId> {
        let ty = self.ml.ty(&self.net.colour_sets[set].ty, scope)?;
        let id = self.ml.model.new_variable(&self.net.program.locals[local], ty);
        scope.values.insert(local, Value::Data(self.ml.model.read(id)));
        Ok(id)
    }

    fn transition(&mut self, transition: &'a cpn::Transition) -> Translated<Transition> {
        let mut scope = Scope::default();
        let mut variables = Vec::new();
        let mut limits = Vec::new();
        for &(local, number) in &transition.variables {
            let id = self.variable((local, number), &mut scope)?;
            let set = &self.net.colour_sets[number];
            let is_taken = self.is_taken(transition, local, number);
            let values = match (&set.all, &set.form) {
                (None, _) => Values::Infinite,
                (_, Form::Enumeration(_)) if !set.is_subset => Values::OfItsType,
                (Some(all), _) => Values::Listed(self.closed(all)?),
            };
            variables.push(Variable { id, values });
            if !is_taken {
                limits.extend(self.legality(number, &self.ml.model.read(id), false)?);
            }
        }
        let mut guard = Vec::new();
        let mut results = Vec::new();
        let mut arcs = Vec::new();
        let mut checks = Vec::new();
        for conjunct in &transition.guard {
            build::conjuncts(self.ml.expr(conjunct, &scope)?, &mut guard);
        }
        guard.extend(limits);
        if let Some((outputs, action)) = transition.code.as_ref().filter(|(outputs, _)| !outputs.is_empty()) {
            let value = self.ml.expr(action, &scope)?;
            for (position, &output) in (0..).zip(outputs) {
                let part = if outputs.len() == 1 {
                    value.clone()
                } else {
                    build::component(value.clone(), position)
                };
                results.push((self.variable(output, &mut scope)?, part));
            }
        }
        for arc in &transition.arcs {
            let place = &self.net.places[arc.place];
            let mut terms = Vec::new();
            for tokens in &arc.tokens {
                let mut parts = self.parts(tokens, place.colour_set).into_iter();
                let is_legal = !self.net.colour_sets[place.colour_set].is_subset
                    && parts
                        .all(|part| part.is_some_and(|variable| transition.variables.contains(&variable)));
                let (term, check) =
                    self.summand(tokens, place, &scope, arc.kind == ArcKind::Output && !is_legal)?;
                checks.extend(check);
                terms.push(term);
            }
            arcs.push(Arc { place: arc.place, kind: arc.kind, terms });
        }
        let priority = transition.priority.as_ref().map_or(Ok(DEFAULT_PRIORITY), |term| {
            let error = || {
                Diagnostic::error("a priority must be plain arithmetic on constants").at(term.span, "here")
            };
            self.constant(term)?.ok_or_else(error)
        })?;
        let title = transition.title.clone();
        let priority = priority.saturating_neg();
        Ok(Transition { title, variables, guard, arcs, results, checks, priority, ..Transition::default() })
    }

    /// The components of a token, or else the token: each as a local with the colour set that is due, if it is one.
    fn parts(&self, tokens: &Tokens, set: usize) -> Vec<Option<cpn::Variable>> {
        let local = |term: &typed::Term, set| {
            if let Kind::Local(local) = term.kind { Some((local, set)) } else { None }
        };
        match (tokens, &self.net.colour_sets[set].form) {
            (Tokens::Each(_, typed::Term { kind: Kind::Record(fields), .. }), Form::Product(sets)) => {
                let part =
                    |(label, field): &(String, _)| local(field, sets[label.parse::<usize>().ok()? - 1]);
                fields.iter().map(part).collect()
            }
            (Tokens::Each(_, term), _) => vec![local(term, set)],
            (Tokens::Many(_), _) => vec![None],
        }
    }

    /// Whether a variable comes from a place that holds only colours of the variable's own set.
    fn is_taken(&self, transition: &cpn::Transition, local: usize, set: usize) -> bool {
        transition.arcs.iter().filter(|arc| arc.kind == ArcKind::Input).any(|arc| {
            let due = self.net.places[arc.place].colour_set;
            arc.tokens.iter().any(|tokens| self.parts(tokens, due).contains(&Some((local, set))))
        })
    }
}
