//! From PNML to a net. A sort is its type in the IR, and a declaration is read only when something uses it.

mod colours;
mod multisets;
mod sorts;
mod weights;

use std::collections::HashMap;

use pahub_ir::{Expr, FunctionId, Model, Type, VarId};
use pahub_petri::ArcKind;
use pahub_petri::pnml::{self, Tokens};
use pahub_petri::xml::Element;
use pahub_source::{Diagnostic, Sources, Span};

use crate::net::{Arc, Net, Place, Term, Transition, Values, Variable};
use crate::{Translated, build};

struct Translator<'a> {
    model: &'a mut Model,
    sources: &'a Sources,
    /// By id: the element, and the named declaration in which it lies.
    declared: HashMap<&'a str, (&'a Element, &'a Element)>,
    /// The named sorts, by id. An entry is `None` while its sort is being read.
    sorts: HashMap<&'a str, Option<Type>>,
    operators: HashMap<&'a str, Option<FunctionId>>,
    constants: HashMap<&'a str, Expr>,
    /// The functions that are made on demand, by their purpose and type.
    helpers: HashMap<(&'static str, Type), FunctionId>,
    /// The sort of PIPE's tokens, if it has several classes.
    classes: Option<Type>,
    /// The variables of the transition or operator in hand, each with its id.
    variables: Vec<(&'a str, VarId)>,
}

pub(crate) fn net(net: &pnml::Net, model: &mut Model, sources: &Sources) -> Translated<Net> {
    let (declared, sorts, operators, constants, helpers, variables, classes) = Default::default();
    let mut translator =
        Translator { model, sources, declared, sorts, operators, constants, helpers, variables, classes };
    net.declarations.iter().for_each(|declaration| translator.declare(declaration, declaration));
    if net.classes.len() > 1 {
        let names = net.classes.iter().map(|it| crate::names::identifier(it)).collect();
        translator.classes = Some(translator.enumeration("Class", names));
    }
    let places = net.places.iter().map(|place| translator.place(place));
    let places = places.collect::<Translated<Vec<_>>>()?;
    let transitions = net.transitions.iter().map(|transition| translator.transition(transition, &places));
    let transitions = transitions.collect::<Translated<_>>()?;
    Ok(Net { transitions, places, units: net.units.clone(), has_partial_functions: false })
}

impl<'a> Translator<'a> {
    fn declare(&mut self, element: &'a Element, owner: &'a Element) {
        if let Some(id) = element.attribute("id") {
            self.declared.entry(id).or_insert((element, owner));
        }
        element.children.iter().for_each(|child| pahub_source::deeper(|| self.declare(child, owner)));
    }

    /// The declaration to which an attribute refers, with its id and its owner.
    fn referent(
        &self,
        user: &'a Element,
        attribute: &str,
    ) -> Translated<(&'a str, &'a Element, &'a Element)> {
        let id = user.required_attribute(attribute)?;
        let error =
            || user.error(format!("`{id}` is not declared")).suggesting(id, self.declared.keys().copied());
        self.declared.get(id).map(|&(element, owner)| (id, element, owner)).ok_or_else(error)
    }

    fn place(&mut self, place: &'a pnml::Place) -> Translated<Place> {
        let title = place.title.clone();
        let within = |error: Diagnostic| title.blame("place", error);
        let ty = match (&place.sort, &self.classes) {
            (Some(sort), _) => self.sort(sort, "").map_err(within)?,
            (None, Some(classes)) => classes.clone(),
            (None, None) => self.dot(),
        };
        let initial = match &place.initial {
            Some(tokens) => self.tokens(tokens, &ty, title.span).map_err(within)?,
            None => Vec::new(),
        };
        if let Some((id, _)) = self.variables.pop() {
            let error = Diagnostic::error(format!("an initial marking cannot hold the variable `{id}`"));
            return Err(within(error.at(title.span, "here")));
        }
        Ok(Place { title, colour: self.colour_set(ty), initial, capacity: place.capacity })
    }

    fn tokens(&mut self, tokens: &'a Tokens, ty: &Type, span: Span) -> Translated<Vec<Term>> {
        let is_classed = self.classes.as_ref() == Some(ty);
        match tokens {
            Tokens::Term(term) => self.multiset(term, ty),
            Tokens::Plain(0) => Ok(Vec::new()),
            _ if !is_classed && self.size(ty) != Some(1) => {
                Err(Diagnostic::error("the tokens of a coloured place need a colour")
                    .at(span, "none is given here"))
            }
            Tokens::Plain(number) => Ok(vec![Term::Tokens(*number, self.values(ty).swap_remove(0))]),
            Tokens::Classed(counts) => Ok(counts
                .iter()
                .map(|&(class, number)| Term::Tokens(number, build::constant(class, ty)))
                .collect()),
            Tokens::Varying(_) => {
                Err(Diagnostic::error("a weight that depends on the marking needs a place without a sort")
                    .at(span, "here"))
            }
        }
    }

    fn transition(&mut self, transition: &'a pnml::Transition, places: &[Place]) -> Translated<Transition> {
        let title = transition.title.clone();
        let within = |error: Diagnostic| title.blame("transition", error);
        let mut translated = Transition {
            title: title.clone(),
            is_silent: transition.is_silent,
            priority: transition.priority.into(),
            ..Transition::default()
        };
        for arc in &transition.arcs {
            let ty = &places[arc.place].colour.ty;
            let is_plain = *ty == self.classes.clone().unwrap_or_else(|| self.dot());
            let terms = match (arc.kind, &arc.tokens) {
                (ArcKind::Reset, _) | (ArcKind::Inhibitor, None) => Vec::new(),
                (ArcKind::Inhibitor, Some(Tokens::Varying(weights))) if is_plain => {
                    // The guard does all its work.
                    self.varying(arc, weights, places, &mut translated);
                    continue;
                }
                (_, Some(Tokens::Varying(weights))) if is_plain => {
                    self.varying(arc, weights, places, &mut translated)
                }
                (ArcKind::Input, Some(Tokens::Classed(counts))) if is_plain && counts.is_empty() => {
                    self.varying(arc, &[], places, &mut translated)
                }
                (_, tokens) => {
                    self.tokens(tokens.as_ref().unwrap_or(&Tokens::Plain(1)), ty, arc.span).map_err(within)?
                }
            };
            translated.arcs.push(Arc { place: arc.place, kind: arc.kind, terms });
        }
        if let Some(condition) = &transition.guard {
            build::conjuncts(self.colour_as(condition, &Type::Bool).map_err(within)?, &mut translated.guard);
        }
        let variables = std::mem::take(&mut self.variables).into_iter().map(|(_, id)| {
            let is_finite = self.size(&self.model[id].ty).is_some();
            Variable { id, values: if is_finite { Values::OfItsType } else { Values::Infinite } }
        });
        Ok(Transition { variables: variables.collect(), ..translated })
    }
}

fn operands(term: &Element) -> Translated<Vec<&Element>> {
    term.all("subterm").map(Element::first_child).collect()
}

fn exactly<const COUNT: usize>(term: &Element) -> Translated<[&Element; COUNT]> {
    let wrong =
        |found: Vec<_>| term.error(format!("`{}` takes {COUNT} operands, not {}", term.name, found.len()));
    operands(term)?.try_into().map_err(wrong)
}

fn number(element: &Element, attribute: &str) -> Translated<i64> {
    let text = element.required_attribute(attribute)?;
    text.trim().parse().map_err(|_| element.error(format!("expected an integer, found `{text}`")))
}
