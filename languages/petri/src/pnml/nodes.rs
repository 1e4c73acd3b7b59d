//! Gathers the nodes of all pages, and joins them by their arcs.

use std::collections::HashMap;

use pahub_source::{Diagnostic, deeper};

use super::{Arc, Net, Place, Tokens, Transition, labels, units, weights};
use crate::xml::Element;
use crate::{ArcKind, Title};

/// PIPE's class for tokens that name none.
const DEFAULT_CLASS: &str = "Default";

#[derive(Clone, Copy)]
enum Node<'e> {
    Place(usize),
    Transition(usize),
    Reference(&'e str),
    /// A transition of WoPeD that stands for a page.
    Subprocess,
}

#[derive(Default)]
struct Reader<'e> {
    net: Net,
    nodes: HashMap<&'e str, Node<'e>>,
    arcs: Vec<&'e Element>,
    /// Yasper's transitions that take from one input and give to one output.
    exclusive: Vec<usize>,
    /// The classes of tokens that PIPE declares, used or not.
    declared_classes: Vec<&'e str>,
    /// The first of PIPE's timed transitions.
    rated: Option<&'e Element>,
}

pub(crate) fn read(root: &Element) -> Result<Vec<Net>, Diagnostic> {
    root.required_child("net")?;
    root.all("net").map(read_net).collect()
}

fn read_net(net: &Element) -> Result<Net, Diagnostic> {
    let id = net.attribute("id").unwrap_or_default().to_owned();
    let empty = Net { id, name: labels::name(net), span: net.span, ..Net::default() };
    let mut reader = Reader { net: empty, ..Reader::default() };
    reader.page(net, "", false)?;
    std::mem::take(&mut reader.arcs).into_iter().try_for_each(|arc| reader.arc(arc))?;
    reader.exclusive.iter().rev().for_each(|&position| {
        let cases = cases(&reader.net.transitions[position]);
        reader.net.transitions.splice(position..=position, cases);
    });
    reader.net.units = units::read(net, |id| match reader.nodes.get(id) {
        Some(Node::Place(place)) => Some(*place),
        _ => None,
    });
    if let Some(transition) = reader.rated {
        let note = Diagnostic::note("rates are dropped; immediate transitions go before timed ones");
        reader.net.remarks.push(note.at(transition.span, "the first timed transition"));
    }
    Ok(reader.net)
}

fn title_of(node: &Element, page: &str) -> Title {
    let id = node.attribute("id").unwrap_or_default().to_owned();
    Title { id, page: page.to_owned(), name: labels::name(node), span: node.span }
}

fn cases(exclusive: &Transition) -> Vec<Transition> {
    let side = |kind| {
        let arcs: Vec<_> = exclusive.arcs.iter().filter(|arc| arc.kind == kind).map(Some).collect();
        if arcs.is_empty() { vec![None] } else { arcs }
    };
    let others = exclusive.arcs.iter().filter(|arc| !matches!(arc.kind, ArcKind::Input | ArcKind::Output));
    let pairs = side(ArcKind::Input)
        .into_iter()
        .flat_map(|input| side(ArcKind::Output).into_iter().map(move |output| [input, output]));
    pairs
        .map(|pair| Transition {
            arcs: pair.into_iter().flatten().chain(others.clone()).cloned().collect(),
            ..exclusive.clone()
        })
        .collect()
}

impl<'e> Reader<'e> {
    /// In a subprocess of WoPeD, a place with a known id is that place.
    fn page(&mut self, page: &'e Element, title: &str, is_subprocess: bool) -> Result<(), Diagnostic> {
        let subprocesses: Vec<_> =
            page.all("page").filter(|it| it.child("net").is_some()).map(|it| it.attribute("id")).collect();
        for child in &page.children {
            let known = child.attribute("id").and_then(|id| self.nodes.get(id));
            let node = match child.name.as_str() {
                "place" if is_subprocess && matches!(known, Some(Node::Place(_))) => continue,
                "place" => self.place(child, title)?,
                "transition" if subprocesses.contains(&child.attribute("id")) => Node::Subprocess,
                "transition" => self.transition(child, title)?,
                "referencePlace" | "referenceTransition" => Node::Reference(child.required_attribute("ref")?),
                _ => {
                    self.other(child);
                    continue;
                }
            };
            let id = child.required_attribute("id")?;
            if self.nodes.insert(id, node).is_some() {
                return Err(child.error(format!("two nodes have the id `{id}`")));
            }
            if let Some(what) = labels::unsupported(child).filter(|_| self.net.remarks.is_empty()) {
                let node = title_of(child, title).describe(&child.name);
                self.net.remarks.push(child.error(format!("{what} are not supported: {node}")));
            }
        }
        page.all("page").try_for_each(|inner| {
            let net = inner.child("net");
            let title = labels::name(inner);
            deeper(|| self.page(net.unwrap_or(inner), &title, net.is_some()))
        })
    }

    fn other(&mut self, element: &'e Element) {
        match element.name.as_str() {
            "arc" => self.arcs.push(element),
            "token" | "tokenclass" => self.declared_classes.extend(element.attribute("id")),
            "declaration" => {
                let lists = element.all("structure").flat_map(|structure| structure.all("declarations"));
                self.net.declarations.extend(lists.flat_map(|list| list.children.iter().cloned()));
            }
            "inputArc" | "outputArc" | "transportArc" | "inhibitorArc" if self.net.remarks.is_empty() => {
                self.net.remarks.push(element.error("timed-arc nets are not supported"));
            }
            _ => {}
        }
    }

    fn place(&mut self, place: &Element, page: &str) -> Result<Node<'e>, Diagnostic> {
        let is_sorted = !matches!(labels::text(place, "type"), Some("store" | "channel"));
        let initial = labels::tokens(place, ["hlinitialMarking", "initialMarking"], &mut self.net.classes)?;
        self.net.places.push(Place {
            title: title_of(place, page),
            sort: labels::structure(place, "type")
                .or_else(|error| if is_sorted { Err(error) } else { Ok(None) })?,
            initial,
            capacity: labels::number(place, "capacity")?.filter(|&limit| limit > 0).map(u64::from),
        });
        Ok(Node::Place(self.net.places.len() - 1))
    }

    fn transition(&mut self, transition: &'e Element, page: &str) -> Result<Node<'e>, Diagnostic> {
        let position = self.net.transitions.len();
        let stated = labels::number(transition, "priority")?;
        let priority = match labels::text(transition, "timed") {
            Some("true") => {
                self.rated.get_or_insert(transition);
                0
            }
            Some(_) => stated.unwrap_or(1).saturating_add(1),
            None => stated.unwrap_or(0),
        };
        if labels::text(transition, "type") == Some("XOR") {
            self.exclusive.push(position);
        }
        self.net.transitions.push(Transition {
            title: title_of(transition, page),
            is_silent: labels::is_silent(transition),
            guard: labels::structure(transition, "condition")?,
            priority,
            arcs: Vec::new(),
        });
        Ok(Node::Transition(position))
    }

    fn end(&self, arc: &Element, side: &str) -> Result<Node<'e>, Diagnostic> {
        let mut id = arc.required_attribute(side)?;
        for _ in 0..=self.nodes.len() {
            match self.nodes.get(id) {
                Some(Node::Reference(next)) => id = next,
                Some(&node) => return Ok(node),
                None => {
                    let error = arc.error(format!("the {side} of this arc, `{id}`, is no node of the net"));
                    return Err(error.suggesting(id, self.nodes.keys().copied()));
                }
            }
        }
        Err(arc.error(format!("the reference nodes from `{id}` on form a cycle")))
    }

    fn arc(&mut self, arc: &Element) -> Result<(), Diagnostic> {
        let (place, transition, flow) = match (self.end(arc, "source")?, self.end(arc, "target")?) {
            (Node::Place(place), Node::Transition(transition)) => (place, transition, ArcKind::Input),
            (Node::Transition(transition), Node::Place(place)) => (place, transition, ArcKind::Output),
            (Node::Subprocess, _) | (_, Node::Subprocess) => return Ok(()),
            _ => return Err(arc.error("an arc must join a place and a transition")),
        };
        let written = labels::text(arc, "arctype").or(labels::text(arc, "type")).or(arc.attribute("type"));
        let kinds = match written.unwrap_or("normal").to_ascii_lowercase().as_str() {
            "normal" | "regular" => vec![flow],
            "inhibitor" | "inhibition" => vec![ArcKind::Inhibitor],
            "reset" => vec![ArcKind::Reset],
            "read" | "test" => vec![ArcKind::Read],
            "biflow" => vec![ArcKind::Input, ArcKind::Output],
            other => return Err(arc.error(format!("arcs of the type `{other}` are not supported"))),
        };
        let tokens = match labels::text(arc, "inscription").filter(|text| {
            text.contains(['(', '*', '/']) || text.trim_start_matches(['+', '-']).contains(['+', '.'])
        }) {
            Some(text) if arc.child("hlinscription").is_none() => {
                Some(self.weights(text).map_err(|cause| {
                    arc.error(format!("the weight `{text}` of this arc cannot be read: {cause}"))
                })?)
            }
            _ => labels::tokens(arc, ["hlinscription", "inscription"], &mut self.net.classes)?,
        };
        let arcs = kinds.into_iter().map(|kind| Arc { place, kind, tokens: tokens.clone(), span: arc.span });
        self.net.transitions[transition].arcs.extend(arcs);
        Ok(())
    }
}

impl Reader<'_> {
    /// One weight, or classes and their weights with commas between them.
    fn weights(&mut self, text: &str) -> Result<Tokens, String> {
        let mut depth = 0;
        let parts = text.split(|letter| {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            letter == ',' && depth == 0
        });
        let mut parts: Vec<&str> = parts.collect();
        if parts.len() == 1 {
            parts.insert(0, DEFAULT_CLASS);
        }
        let mut found = Vec::new();
        for pair in parts.chunks(2) {
            let [class, weight] = pair else { return Err("each class needs a weight".to_owned()) };
            if weight.trim() != "0" {
                let class = labels::class(class.trim(), &mut self.net.classes);
                found.push((class, weights::parse(weight, self)?));
            }
        }
        Ok(Tokens::Varying(found))
    }
}

impl weights::Names for Reader<'_> {
    fn place(&self, name: &str) -> Option<usize> {
        match self.nodes.get(name) {
            Some(Node::Place(place)) => Some(*place),
            _ => self.net.places.iter().position(|place| place.title.name == name),
        }
    }

    fn class(&mut self, name: &str) -> Option<usize> {
        let is_known = name == DEFAULT_CLASS
            || self.declared_classes.contains(&name)
            || self.net.classes.iter().any(|class| class == name);
        is_known.then(|| labels::class(name, &mut self.net.classes))
    }
}
