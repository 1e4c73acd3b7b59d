//! The property files of the Model Checking Contest: reachability, bounds, CTL and LTL.
//!
//! In a dead marking a path of CTL ends, and a run of LTL repeats that marking for ever. The IR's formulas do the same.

use std::collections::HashMap;

use pahub_ir::formula::{Atom, Ltl, Property};
use pahub_ir::{Expr, ExprKind, GateId, IBig, Meaning, Model, Op, SharedId, Symbol, Type};
use pahub_logic_to_ir::{branching, quantified};
use pahub_petri::Document;
use pahub_petri::xml::{self, Element};
use pahub_source::{Diagnostic, FileId, Sources, deeper};

use crate::enabling::Enabling;
use crate::{Translated, build, names};

/// What one property of a file asks.
#[derive(Clone, Debug)]
pub enum Query {
    /// Each largest part of it without temporal operators is one expression.
    Holds(Property),
    /// The greatest value of a sum of tokens in any reachable marking.
    Bound(Expr),
}

/// The properties of a file, with their ids.
pub struct Examination {
    /// The net, with a symbol `enabled(T)` for each transition that is asked about.
    pub model: Model,
    pub queries: Vec<(String, Query)>,
}

/// The ids that a PNML file gives to the nodes of a net, in their order.
#[derive(Default)]
pub struct NodeIds {
    places: Vec<String>,
    transitions: Vec<String>,
}

impl NodeIds {
    /// There are none in a file of CPN Tools.
    pub fn of(sources: &Sources, file: FileId, root: Option<&str>) -> NodeIds {
        let Ok(Document::Pnml(nets)) = pahub_petri::parse(sources, file) else { return NodeIds::default() };
        let of_net = |net: &pahub_petri::pnml::Net| NodeIds {
            places: net.places.iter().map(|place| place.title.id.clone()).collect(),
            transitions: net.transitions.iter().map(|transition| transition.title.id.clone()).collect(),
        };
        pahub_petri::pnml::select(&nets, root).map(of_net).unwrap_or_default()
    }
}

/// The nodes of one kind, by their positions. An id may stand for several, as for the cases of Yasper's XOR.
struct Nodes {
    kind: &'static str,
    by_id: HashMap<String, Vec<u32>>,
    by_name: HashMap<String, Vec<u32>>,
}

impl Nodes {
    fn new<'a>(kind: &'static str, ids: &[String], names: impl Iterator<Item = (u32, &'a String)>) -> Nodes {
        let mut nodes = Nodes { kind, by_id: HashMap::new(), by_name: HashMap::new() };
        (0..).zip(ids).for_each(|(position, id)| nodes.by_id.entry(id.clone()).or_default().push(position));
        names.for_each(|(position, name)| nodes.by_name.entry(name.clone()).or_default().push(position));
        nodes
    }

    /// The nodes that the children of an element name, by id or else by name.
    fn listed(&self, list: &Element) -> Translated<Vec<u32>> {
        list.required_child(self.kind)?;
        let mut all = Vec::new();
        for child in &list.children {
            let text = child.trimmed();
            if child.name != self.kind {
                return Err(child
                    .error(format!("`{}` lists {}s, and this is `{}`", list.name, self.kind, child.name)));
            }
            let found = self.by_id.get(text).or_else(|| self.by_name.get(&names::identifier(text)));
            let unknown = || {
                let mut known: Vec<&str> =
                    self.by_id.keys().chain(self.by_name.keys()).map(String::as_str).collect();
                known.sort_unstable();
                child.error(format!("the net has no {} `{text}`", self.kind)).suggesting(text, known)
            };
            all.extend(found.ok_or_else(unknown)?);
        }
        Ok(all)
    }
}

struct Translator {
    model: Model,
    places: Nodes,
    transitions: Nodes,
    enabling: Enabling,
    enabled: HashMap<GateId, Expr>,
}

/// The root element of a file of properties.
pub fn parse(sources: &Sources, file: FileId) -> Translated<Element> {
    let root = xml::parse(file, &sources.text(file))?;
    if root.name != "property-set" {
        let error =
            Diagnostic::error(format!("this is no file of properties: its root element is `{}`", root.name));
        return Err(error.at(root.span, "expected `property-set`"));
    }
    root.required_child("property")?;
    Ok(root)
}

pub fn translate(sources: &Sources, file: FileId, model: &Model, ids: &NodeIds) -> Translated<Examination> {
    let root = parse(sources, file)?;
    let Some(enabling) = Enabling::of(model).filter(|_| model.has_places()) else {
        return Err(root.error("the properties of the Model Checking Contest are about a Petri net"));
    };
    let mut translator = Translator {
        model: model.clone(),
        places: Nodes::new("place", &ids.places, model.places().map(|(id, place)| (id.0, &place.name))),
        transitions: Nodes::new(
            "transition",
            &ids.transitions,
            (0..).zip(model.gates.iter().map(|it| &it.name)),
        ),
        enabling,
        enabled: HashMap::new(),
    };
    let mut queries = Vec::new();
    for property in root.all("property") {
        let id = property.required_child("id")?.trimmed().split_whitespace().collect::<Vec<_>>().join(" ");
        let [formula] = operands(property.required_child("formula")?)?;
        let query = translator.query(formula, id.contains("LTL"))?;
        queries.push((id, query));
    }
    Ok(Examination { model: translator.model, queries })
}

fn operands<const COUNT: usize>(element: &Element) -> Translated<&[Element; COUNT]> {
    let plural = if COUNT == 1 { "" } else { "s" };
    let wrong = |_| {
        element.error(format!(
            "`{}` takes {COUNT} operand{plural}, not {}",
            element.name,
            element.children.len()
        ))
    };
    element.children[..].try_into().map_err(wrong)
}

fn has_quantifier(element: &Element) -> bool {
    matches!(&*element.name, "all-paths" | "exists-path")
        || deeper(|| element.children.iter().any(has_quantifier))
}

fn condition(formula: &Ltl) -> Option<Expr> {
    if let Ltl::Atom(Atom::State(condition)) = formula { Some(condition.clone()) } else { None }
}

fn atom(condition: Expr) -> Ltl {
    Ltl::Atom(Atom::State(condition))
}

impl Translator {
    /// A formula that is in both logics is read as CTL, unless its id says LTL. They differ only for `AX p`, in a
    /// net that is dead from the start.
    fn query(&mut self, element: &Element, is_of_ltl: bool) -> Translated<Query> {
        if element.name == "place-bound" {
            return self.tokens(element).map(Query::Bound);
        }
        let formula = self.formula(element)?;
        match (branching(&formula), formula) {
            (Ok(formula), _) if !(is_of_ltl && is_linear(element)) => {
                Ok(Query::Holds(Property::Branching(formula)))
            }
            (_, Ltl::And(mut path)) if is_linear(element) => {
                Ok(Query::Holds(Property::Linear(path.remove(0))))
            }
            _ => Err(element.error("this formula is neither CTL nor LTL")),
        }
    }

    fn formula(&mut self, element: &Element) -> Translated<Ltl> {
        let mut only = |element: &Element| deeper(|| self.formula(&operands::<1>(element)?[0]));
        Ok(match &*element.name {
            "all-paths" => quantified(true, only(element)?),
            "exists-path" => quantified(false, only(element)?),
            "next" => Ltl::Next(Box::new(only(element)?)),
            "finally" => only(element)?.eventually(),
            "globally" => only(element)?.always(),
            "until" => {
                let before = only(element.required_child("before")?)?;
                Ltl::Until(Box::new([before, only(element.required_child("reach")?)?]))
            }
            "negation" => {
                let operand = only(element)?;
                condition(&operand).map_or_else(|| operand.negated(), |inner| atom(inner.negated()))
            }
            "conjunction" | "disjunction" => self.junction(element)?,
            "true" | "false" => atom(Expr::bool(element.name == "true")),
            "integer-le" => {
                let [left, right] = operands(element)?;
                atom(Expr::test(Op::Le, [self.number(left)?, self.number(right)?]))
            }
            "is-fireable" => {
                let transitions = self.transitions.listed(element)?;
                atom(self.some_enabled(transitions, element)?)
            }
            "deadlock" => atom(self.some_enabled(0..self.model.gates.len() as u32, element)?.negated()),
            name => {
                return Err(element.error(format!("`{name}` is no formula of the contest that pahub knows")));
            }
        })
    }

    fn junction(&mut self, element: &Element) -> Translated<Ltl> {
        element.first_child()?;
        let is_all = element.name == "conjunction";
        let mut conditions = Vec::new();
        let mut operands = Vec::new();
        for child in &element.children {
            let operand = deeper(|| self.formula(child))?;
            match condition(&operand) {
                Some(own) => conditions.push(own),
                None => operands.push(operand),
            }
        }
        if !conditions.is_empty() {
            operands.insert(0, atom(if is_all { Expr::all(conditions) } else { Expr::any(conditions) }));
        }
        Ok(match operands.len() {
            1 => operands.remove(0),
            _ if is_all => Ltl::And(operands),
            _ => Ltl::Or(operands),
        })
    }

    fn number(&mut self, element: &Element) -> Translated<Expr> {
        match &*element.name {
            "tokens-count" => self.tokens(element),
            "integer-constant" => match element.trimmed().parse::<IBig>() {
                Ok(value) => Ok(Expr::integer(value)),
                Err(_) => Err(element.error(format!("expected an integer, found `{}`", element.trimmed()))),
            },
            name => {
                Err(element.error(format!("expected `tokens-count` or `integer-constant`, found `{name}`")))
            }
        }
    }

    /// The tokens on the listed places, whatever their colours.
    fn tokens(&mut self, list: &Element) -> Translated<Expr> {
        let mut counts = Vec::new();
        for place in self.places.listed(list)?.into_iter().map(SharedId) {
            let whole = Expr::new(ExprKind::Shared(place), self.model[place].ty.clone());
            match &whole.ty {
                Type::Array(slices) => counts.extend((0..slices.length).map(|at| {
                    build::size(Expr::op(
                        Op::Index,
                        [whole.clone(), Expr::integer(at)],
                        slices.element.clone(),
                    ))
                })),
                Type::Bag(_) => counts.push(build::size(whole)),
                _ => counts.push(whole),
            }
        }
        Ok(sum(counts))
    }

    fn some_enabled(
        &mut self,
        transitions: impl IntoIterator<Item = u32>,
        list: &Element,
    ) -> Translated<Expr> {
        let mut cases = Vec::new();
        for gate in transitions.into_iter().map(GateId) {
            if !self.enabled.contains_key(&gate) {
                let name = self.model[gate].name.clone();
                let unknown = || list.error(format!("`{name}` is not written as a transition of a net"));
                let own = self.enabling.condition(&mut self.model, gate).ok_or_else(unknown)?;
                self.model
                    .symbols
                    .push(Symbol { name: format!("enabled({name})"), meaning: Meaning::Value(own.clone()) });
                self.enabled.insert(gate, own);
            }
            cases.push(self.enabled[&gate].clone());
        }
        Ok(Expr::any(cases))
    }
}

/// Whether it is `all-paths` over a formula without path quantifiers.
fn is_linear(element: &Element) -> bool {
    element.name == "all-paths" && !element.children.iter().any(has_quantifier)
}

/// A balanced tree, since a list may have thousands of places.
fn sum(mut counts: Vec<Expr>) -> Expr {
    if counts.len() == 1 {
        return counts.remove(0);
    }
    let later = counts.split_off(counts.len() / 2);
    Expr::op(Op::Add, [sum(counts), sum(later)], build::natural())
}
