//! The action formulas of a property, on a label whose values are not known yet.

use pahub_ir::formula::{Offer, Piece, Shape, Step};
use pahub_ir::label::{self, Datum, Label, Spelling};
use pahub_ir::{Type, VarId};
use pahub_lts::Pattern;

use super::{Evaluator, Scope, range_of};
use crate::setback::Done;
use crate::system::Action;
use crate::term::Term;
use crate::value::Value;

const UNSPELLED: &str = "a pattern on the text of a value";

impl Evaluator<'_> {
    /// The condition that a label is in a set. The scope gains the variables of the probes.
    pub fn admits(&mut self, step: &Step, actions: &[Action], scope: &mut Scope) -> Done<Term> {
        for probe in &step.probes {
            self.pass(probe.pos);
            // A network of stored LTSs makes one gate of a label with several actions.
            if actions.iter().any(|action| action.gate.contains('|')) {
                return self.refuse("a pattern on the labels of a stored LTS");
            }
            let is_sequence = actions.len() > 1 && self.model.spelling == Spelling::Cadp;
            scope.extend(probe.shape.variables().into_iter().map(|variable| (variable, Value::ZERO)));
            let found = match &probe.shape {
                Shape::Internal => Term::bool(actions.is_empty()),
                Shape::Text(pieces) => {
                    let parts = actions.chunks(1).filter(|_| is_sequence);
                    let each = parts
                        .chain([actions])
                        .map(|own| self.has_text(pieces, own))
                        .collect::<Done<Vec<_>>>()?;
                    self.terms.any(&each)
                }
                Shape::Fields { first, last } if is_sequence => {
                    let mut each = Vec::new();
                    for own in actions.chunks(1) {
                        let mut bound = Scope::new();
                        let found = self.has_fields(first, last.as_deref(), own, &mut bound)?;
                        if found != Term::FALSE && !bound.is_empty() && !each.is_empty() {
                            return self
                                .refuse("a pattern that reads values from several actions of one step");
                        } else if found != Term::FALSE {
                            each.push(found);
                            scope.extend(bound);
                        }
                    }
                    self.terms.any(&each)
                }
                Shape::Fields { first, last } => self.has_fields(first, last.as_deref(), actions, scope)?,
                Shape::Actions { actions: wanted, certain } => {
                    self.has_actions(wanted, *certain, actions, scope)?
                }
            };
            scope.push((probe.found, Value::Number(self.terms.indicator(found))));
        }
        self.condition(&step.condition, scope)
    }

    /// What a value may be spelled as, each with its condition.
    fn spellings(&mut self, value: &Value, ty: &Type) -> Done<Vec<(Term, Datum)>> {
        let all = self.instances(value, "a pattern on the text of a value")?.into_iter().map(
            |(condition, constant)| {
                Some((condition, constant.datum(self.model, ty, &mut |leaf| self.terms.value(leaf))?))
            },
        );
        all.collect::<Option<_>>().map_or_else(|| self.refuse(UNSPELLED), Ok)
    }

    /// The labels that some actions may be, each with its condition.
    fn labels(&mut self, actions: &[Action]) -> Done<Vec<(Term, Label)>> {
        let values = actions.iter().flat_map(|action| &action.offers);
        let ty = Type::Tuple(values.clone().map(|offer| offer.1.clone()).collect());
        let all = self.spellings(&Value::of_parts(values.map(|offer| offer.0.clone())), &ty)?;
        let label = |(condition, datum)| {
            let Datum::Term { arguments, .. } = datum else { unreachable!("a tuple is a term") };
            let mut values = arguments.into_iter();
            let action = |own: &Action| label::Action {
                gate: own.gate.clone(),
                values: values.by_ref().take(own.offers.len()).collect(),
            };
            (condition, Label::new(actions.iter().map(action).collect(), self.model.spelling))
        };
        Ok(all.into_iter().map(label).collect())
    }

    fn has_text(&mut self, pieces: &[Piece], actions: &[Action]) -> Done<Term> {
        let source = pieces.iter().map(|piece| match piece {
            Piece::Literal(text) => Pattern::escape(text),
            Piece::Pattern(source) => source.clone(),
        });
        let source: String = source.collect();
        if let [action] = actions
            && !action.offers.is_empty()
        {
            let start =
                format!("{}{}", action.gate, if self.model.spelling == Spelling::Cadp { " !" } else { "(" });
            if let Some(truth) = by_start(&source, &start) {
                return Ok(Term::bool(truth));
            } else if let [Piece::Literal(text)] = pieces
                && action.offers.iter().all(|offer| matches!(offer.1, Type::Int(_) | Type::Bool))
            {
                return self.is_label(text, action);
            }
        } else if actions.len() > 1 && matches!(pieces, [Piece::Literal(text)] if !text.contains('|')) {
            return Ok(Term::FALSE);
        }
        let Ok(pattern) = Pattern::new(&source) else {
            return self.refuse("a regular expression that is not valid");
        };
        let labels = self.labels(actions)?.into_iter();
        let matching: Vec<Term> =
            labels.filter(|(_, label)| pattern.matches(label.text())).map(|it| it.0).collect();
        Ok(self.terms.any(&matching))
    }

    /// The condition that an action with numbers and truths has a text.
    fn is_label(&mut self, text: &str, action: &Action) -> Done<Term> {
        let parsed = Label::parse(text);
        let [wanted] = parsed.actions() else { return Ok(Term::FALSE) };
        let mut conditions = Vec::new();
        let mut values = Vec::new();
        for ((value, ty), datum) in action.offers.iter().zip(&wanted.values) {
            let (number, datum) = match (datum, ty) {
                (Datum::Bool(truth), Type::Bool) => (i128::from(*truth), datum.clone()),
                (Datum::Int { value, .. }, Type::Int(int)) => (
                    value.try_into().unwrap_or(i128::MAX),
                    Datum::Int { value: value.clone(), signed: int.signed },
                ),
                _ => return Ok(Term::FALSE),
            };
            let number = self.integer(number)?;
            conditions.push(self.terms.equal(value.number(), number));
            values.push(datum);
        }
        let is_whole = values.len() == action.offers.len();
        let spelled =
            Label::new(vec![label::Action { gate: action.gate.clone(), values }], self.model.spelling);
        Ok(if is_whole && spelled.text() == text { self.terms.all(&conditions) } else { Term::FALSE })
    }

    /// The gate is the first field. The internal action, or a multi-action, is one field.
    fn has_fields(
        &mut self,
        first: &[Offer],
        last: Option<&[Offer]>,
        actions: &[Action],
        scope: &mut Scope,
    ) -> Done<Term> {
        let offers = if let [only] = actions { &only.offers[..] } else { &[] };
        let count = 1 + offers.len();
        let later = last.unwrap_or_default();
        if count < first.len() + later.len() || last.is_none() && count != first.len() {
            return Ok(Term::FALSE);
        }
        let mut conditions = Vec::new();
        for (position, offer) in first.iter().enumerate().chain((count - later.len()..).zip(later)) {
            let condition = match (position.checked_sub(1), offer, actions) {
                (_, Offer::Any, _) => Term::TRUE,
                (Some(at), Offer::Bind(variable), _) => self.take_field(*variable, &offers[at], scope)?,
                (Some(at), Offer::Spelled(wanted), _) => self.is_spelled(&offers[at], wanted)?,
                (None, Offer::Spelled(wanted), [_, _, ..])
                    if !wanted.spell(Spelling::Mcrl2).contains('|') =>
                {
                    Term::FALSE
                }
                (None, _, [only]) => self.take_text(offer, vec![(Term::TRUE, only.gate.clone())], scope),
                (None, ..) => {
                    let texts =
                        self.labels(actions)?.into_iter().map(|(own, label)| (own, label.text().to_owned()));
                    self.take_text(offer, texts.collect(), scope)
                }
            };
            if condition == Term::FALSE {
                return Ok(Term::FALSE);
            }
            conditions.push(condition);
        }
        Ok(self.terms.all(&conditions))
    }

    /// Matches a field that is one of some texts, by their conditions.
    fn take_text(&mut self, offer: &Offer, texts: Vec<(Term, String)>, scope: &mut Scope) -> Term {
        match offer {
            Offer::Any => Term::TRUE,
            Offer::Spelled(wanted) => {
                let wanted = wanted.spell(Spelling::Mcrl2);
                self.terms
                    .any(&texts.iter().filter(|text| text.1 == wanted).map(|text| text.0).collect::<Vec<_>>())
            }
            Offer::Bind(variable) => {
                let value =
                    texts.iter().fold(None, |otherwise: Option<Value>, (condition, text)| {
                        let own = Value::of_text(&mut self.terms, text);
                        Some(otherwise.map_or_else(
                            || own.clone(),
                            |otherwise| self.select(*condition, &own, &otherwise),
                        ))
                    });
                scope.push((*variable, value.unwrap_or(Value::ZERO)));
                Term::bool(self.model[*variable].ty == Type::String)
            }
        }
    }

    fn is_spelled(&mut self, (value, ty): &(Value, Type), wanted: &Datum) -> Done<Term> {
        let texts =
            self.spellings(value, ty)?.into_iter().map(|(own, datum)| (own, datum.spell(Spelling::Mcrl2)));
        Ok(self.take_text(&Offer::Spelled(wanted.clone()), texts.collect(), &mut Scope::new()))
    }

    /// A field has the type that its spelling shows. Only CADP's spelling tells `+1` from `1`.
    fn take_field(&mut self, variable: VarId, (value, ty): &(Value, Type), scope: &mut Scope) -> Done<Term> {
        let wanted = &self.model[variable].ty;
        let condition = match (ty, wanted) {
            (Type::Int(own), Type::Int(int)) => {
                let is_natural = self.terms.at_most(Term::ZERO, value.number());
                let has_sign = if own.signed { Term::TRUE } else { self.terms.not(is_natural) };
                let agrees = if int.signed { has_sign } else { self.terms.not(has_sign) };
                let fits = self.terms.within(value.number(), range_of(wanted));
                if self.model.spelling == Spelling::Mcrl2 { fits } else { self.terms.all(&[agrees, fits]) }
            }
            (Type::Bool | Type::Char | Type::String | Type::Int(_), _) => Term::bool(ty == wanted),
            (_, Type::String) => {
                let texts = self
                    .spellings(value, ty)?
                    .into_iter()
                    .map(|(own, datum)| (own, datum.spell(self.model.spelling)));
                return Ok(self.take_text(&Offer::Bind(variable), texts.collect(), scope));
            }
            (_, Type::Bool | Type::Char | Type::Int(_)) => Term::FALSE,
            _ => return self.refuse("a pattern that reads a collection from a label"),
        };
        scope.extend((condition != Term::FALSE).then(|| (variable, value.clone())));
        Ok(condition)
    }

    /// Where several actions have one gate, the formula has a probe for each of their orders, so any order will do here.
    fn has_actions(
        &mut self,
        wanted: &[(String, Vec<Offer>)],
        certain: bool,
        actions: &[Action],
        scope: &mut Scope,
    ) -> Done<Term> {
        let mut actions: Vec<&Action> = actions.iter().collect();
        actions.sort_by_key(|action| &action.gate);
        let is_alike = |((gate, offers), action): (&(String, Vec<Offer>), &&Action)| {
            *gate == action.gate && offers.len() == action.offers.len()
        };
        if wanted.len() != actions.len() || !wanted.iter().zip(&actions).all(is_alike) {
            return Ok(Term::FALSE);
        }
        let mut conditions = Vec::new();
        for (offer, own) in
            wanted.iter().zip(actions).flat_map(|(wanted, action)| wanted.1.iter().zip(&action.offers))
        {
            let is_scalar = |ty: &Type| matches!(ty, Type::Int(_) | Type::Bool);
            conditions.push(match offer {
                Offer::Any => Term::TRUE,
                Offer::Spelled(datum) => self.is_spelled(own, datum)?,
                Offer::Bind(variable) => {
                    let condition = match (&own.1, &self.model[*variable].ty) {
                        (Type::Int(_), ty @ Type::Int(_)) => self.terms.within(own.0.number(), range_of(ty)),
                        (shown, ty)
                            if shown == ty && !super::has_function(self.model, ty, &mut Vec::new()) =>
                        {
                            Term::TRUE
                        }
                        (shown, ty) if (is_scalar(shown) || is_scalar(ty)) && *ty != Type::Rational => {
                            Term::FALSE
                        }
                        _ => return self.refuse("a pattern on a value of another type than its own"),
                    };
                    scope.extend((condition != Term::FALSE).then(|| (*variable, own.0.clone())));
                    condition
                }
            });
        }
        let all = self.terms.all(&conditions);
        if certain {
            self.require(all, "a value in a label that the formula cannot compare");
        }
        Ok(all)
    }
}

/// Whether a regular expression matches each text that goes on from a start, or none, if its own start shows that.
fn by_start(source: &str, start: &str) -> Option<bool> {
    let is_plain = |letter: char| letter.is_alphanumeric() || "_ !(".contains(letter);
    let (plain, rest) = source.split_at(source.find(|letter| !is_plain(letter)).unwrap_or(source.len()));
    if rest == ".*" && start.starts_with(plain) {
        return Some(true);
    }
    // An operator may apply to the last plain letter, and a choice may undo them all.
    let sure = if rest.starts_with(['*', '\\']) {
        plain.char_indices().last().map_or("", |(at, _)| &plain[..at])
    } else {
        plain
    };
    let differs =
        !start.starts_with(sure) && !sure.starts_with(start) || rest.is_empty() && start.starts_with(plain);
    (differs && !rest.contains("\\|")).then_some(false)
}
