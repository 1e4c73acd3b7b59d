//! From the XML to pages whose inscriptions are parsed.

use std::collections::HashMap;

use pahub_source::{Diagnostic, Ident, Sources, Span, deeper};

use super::Checked;
use crate::ml::syntax::{Code, Declaration, Expr, PatternKind};
use crate::ml::{Parser, Source};
use crate::xml::Element;
use crate::{ArcKind, Title, Values};

#[derive(Default)]
pub struct File {
    pub(super) items: Vec<Item>,
    pub(super) pages: Vec<Page>,
    /// The ids of the pages that are instances of their own.
    pub(super) roots: Vec<Ident>,
    /// By the id of a place: its fusion set.
    pub(super) fusions: HashMap<String, usize>,
    /// With the operators that the file declares, and the names that it uses.
    pub(super) parser: Parser,
}

pub(super) enum Item {
    ColourSet(Element),
    Variables(Ident, Vec<String>),
    Reference(String),
    Ml(Vec<Declaration>),
    /// The names that a text with a syntax error seems to declare.
    Unread(Vec<String>, Diagnostic),
}

pub(super) struct Page {
    pub id: String,
    pub places: Vec<Place>,
    pub transitions: Vec<Transition>,
    pub substitutions: Vec<Substitution>,
}

pub(super) struct Place {
    pub id: String,
    pub title: Title,
    pub colour_set: Option<Ident>,
    pub initial: Option<Expr>,
}

pub(super) struct Transition {
    pub title: Title,
    pub guard: Vec<Expr>,
    pub delay: Option<Span>,
    pub code: Option<Code>,
    pub priority: Option<Expr>,
    pub arcs: Vec<Arc>,
}

pub(super) struct Arc {
    pub place: Ident,
    pub kinds: &'static [ArcKind],
    pub inscription: Option<Expr>,
}

pub(super) struct Substitution {
    pub page: Ident,
    /// The ids of each port and its socket.
    pub pairs: Vec<(String, String)>,
}

pub(super) fn ident(element: &Element) -> Ident {
    Ident::new(element.trimmed(), element.span)
}

fn reference(element: &Element, attribute: &str) -> Checked<Ident> {
    Ok(Ident::new(element.required_attribute(attribute)?, element.span))
}

/// The text of an inscription, unless it is blank.
fn inscription<'e>(node: &'e Element, name: &str) -> Option<&'e Element> {
    node.child(name)?.child("text").filter(|text| !Source::Written(text).is_blank())
}

fn title(node: &Element, page: &str) -> Title {
    let name =
        node.child("text").map(Element::trimmed).filter(|name| !name.is_empty()).or(node.attribute("id"));
    let id = node.attribute("id").unwrap_or_default().to_owned();
    Title { id, page: page.to_owned(), name: name.unwrap_or_default().to_owned(), span: node.span }
}

pub(crate) fn read(root: &Element) -> Checked<File> {
    let net = root.required_child("cpnet")?;
    let mut file = File::default();
    net.all("globbox").try_for_each(|block| file.block(block))?;
    for page in net.all("page") {
        let page = file.page(page)?;
        file.pages.push(page);
    }
    for (number, fusion) in net.all("fusion").enumerate() {
        for member in fusion.all("fusion_elm") {
            file.fusions.insert(member.required_attribute("idref")?.to_owned(), number);
        }
    }
    let instances = net.required_child("instances")?.all("instance");
    file.roots = instances.map(|instance| reference(instance, "page")).collect::<Checked<_>>()?;
    Ok(file)
}

impl File {
    /// A constant is a `val` of one name. It keeps the type that it declares.
    pub fn set_constants(&mut self, sources: &Sources, value_of: Values) -> Checked<()> {
        for item in &mut self.items {
            let Item::Ml(declarations) = item else { continue };
            for declaration in declarations {
                if let Declaration::Value(pattern, value) = declaration
                    && !matches!(pattern.kind, PatternKind::Record(..) | PatternKind::List(_))
                    && let [name] = pattern.names()[..]
                    && let Some(file) = value_of(&Ident::new(name, pattern.span))
                {
                    *value = self.parser.parse_expression(Source::Given(file, &sources.text(file)))?;
                }
            }
        }
        Ok(())
    }

    fn block(&mut self, block: &Element) -> Checked<()> {
        for child in &block.children {
            let names = || child.all("id").map(|name| name.trimmed().to_owned());
            match child.name.as_str() {
                "block" => deeper(|| self.block(child))?,
                "color" => {
                    self.note_names(child);
                    self.items.push(Item::ColourSet(child.clone()));
                }
                "var" if let Some(set) = child.child("type").and_then(|ty| ty.child("id")) => {
                    self.items.push(Item::Variables(ident(set), names().collect()));
                }
                "globref" => self.items.extend(names().map(Item::Reference)),
                "ml" => self.items.push(match self.parser.parse_declarations(Source::Written(child)) {
                    Ok(declarations) => Item::Ml(declarations),
                    Err(error) => Item::Unread(Source::Written(child).declared_names(), error),
                }),
                _ => {}
            }
        }
        Ok(())
    }

    /// The expressions in a colour set are parsed again when it is checked, where their errors count.
    fn note_names(&mut self, element: &Element) {
        if element.name == "ml" {
            _ = self.parser.parse_expression(Source::Written(element));
        }
        element.children.iter().for_each(|child| deeper(|| self.note_names(child)));
    }

    fn expression(&mut self, node: &Element, name: &str) -> Checked<Option<Expr>> {
        inscription(node, name).map(|text| self.parser.parse_expression(Source::Written(text))).transpose()
    }

    fn page(&mut self, element: &Element) -> Checked<Page> {
        let name = element.child("pageattr").and_then(|it| it.attribute("name")).unwrap_or_default();
        let id = element.required_attribute("id")?.to_owned();
        let mut page = Page { id, places: Vec::new(), transitions: Vec::new(), substitutions: Vec::new() };
        for place in element.all("place") {
            let id = place.required_attribute("id")?.to_owned();
            let title = title(place, name);
            let initial = self.expression(place, "initmark").map_err(|error| title.blame("place", error))?;
            page.places.push(Place { id, title, colour_set: inscription(place, "type").map(ident), initial });
        }
        let mut arcs: HashMap<&str, Vec<&Element>> = HashMap::new();
        for arc in element.all("arc") {
            arcs.entry(arc.required_child("transend")?.required_attribute("idref")?).or_default().push(arc);
        }
        for transition in element.all("trans") {
            let arcs = arcs.remove(transition.required_attribute("id")?).unwrap_or_default();
            let title = title(transition, name);
            match transition.child("subst") {
                Some(substitution) => page.substitutions.push(Substitution {
                    page: reference(substitution, "subpage")?,
                    pairs: pairs(substitution.attribute("portsock").unwrap_or_default()),
                }),
                None => page.transitions.push(
                    self.transition(transition, &title, &arcs)
                        .map_err(|error| title.blame("transition", error))?,
                ),
            }
        }
        match arcs.into_values().flatten().min_by_key(|arc| arc.span.start) {
            Some(arc) => Err(arc.error("this arc ends at no transition of its page")),
            None => Ok(page),
        }
    }

    fn transition(&mut self, transition: &Element, title: &Title, arcs: &[&Element]) -> Checked<Transition> {
        let source = |name| inscription(transition, name).map(Source::Written);
        Ok(Transition {
            title: title.clone(),
            guard: source("cond").map(|text| self.parser.parse_guard(text)).transpose()?.unwrap_or_default(),
            delay: inscription(transition, "time").map(|text| text.span),
            code: source("code").map(|text| self.parser.parse_code(text)).transpose()?,
            priority: self.expression(transition, "priority")?,
            arcs: arcs.iter().map(|arc| self.arc(arc)).collect::<Checked<_>>()?,
        })
    }

    fn arc(&mut self, arc: &Element) -> Checked<Arc> {
        let place = reference(arc.required_child("placeend")?, "idref")?;
        let kinds: &[_] = match arc.required_attribute("orientation")?.to_ascii_lowercase().as_str() {
            "ptot" => &[ArcKind::Input],
            "ttop" => &[ArcKind::Output],
            "bothdir" => &[ArcKind::Input, ArcKind::Output],
            "inhibitor" => return Ok(Arc { place, kinds: &[ArcKind::Inhibitor], inscription: None }),
            "reset" => return Ok(Arc { place, kinds: &[ArcKind::Reset], inscription: None }),
            other => return Err(arc.error(format!("arcs of the orientation `{other}` are not supported"))),
        };
        Ok(Arc { place, kinds, inscription: self.expression(arc, "annot")? })
    }
}

fn pairs(text: &str) -> Vec<(String, String)> {
    let pairs = text.split(['(', ')']).filter_map(|pair| pair.split_once(','));
    pairs.map(|(port, socket)| (port.trim().to_owned(), socket.trim().to_owned())).collect()
}
