//! A PNML net with its pages and reference nodes resolved, and its editor's dialect taken out.

mod labels;
mod nodes;
mod units;
mod weights;

use pahub_source::{Diagnostic, Span};

use crate::xml::Element;
use crate::{ArcKind, Title};

pub use labels::{name as node_name, text as label_text};
pub(crate) use nodes::read;
pub use units::Unit;
pub use weights::Weight;

/// Sorts and terms stay as the standard's own syntax trees, which are XML.
#[derive(Clone, Debug, Default)]
pub struct Net {
    pub id: String,
    pub name: String,
    pub span: Span,
    pub declarations: Vec<Element>,
    /// PIPE's kinds of token.
    pub classes: Vec<String>,
    pub places: Vec<Place>,
    pub transitions: Vec<Transition>,
    /// Each comes before the units inside it.
    pub units: Vec<Unit>,
    /// Notes on what was dropped, and errors for what parses and cannot be explored.
    pub remarks: Vec<Diagnostic>,
}

#[derive(Clone, Debug)]
pub struct Place {
    pub title: Title,
    pub sort: Option<Element>,
    pub initial: Option<Tokens>,
    pub capacity: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Transition {
    pub title: Title,
    pub is_silent: bool,
    pub guard: Option<Element>,
    /// The greater goes first.
    pub priority: u32,
    pub arcs: Vec<Arc>,
}

#[derive(Clone, Debug)]
pub struct Arc {
    pub place: usize,
    pub kind: ArcKind,
    pub tokens: Option<Tokens>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Tokens {
    Plain(u64),
    /// So many of each class, by its position.
    Classed(Vec<(usize, u64)>),
    /// Likewise, where a weight depends on the marking.
    Varying(Vec<(usize, Weight)>),
    Term(Element),
}

/// The net of a file that has `root` as its id, or else as its name. A file with only one needs no root.
pub fn select<'n>(nets: &'n [Net], root: Option<&str>) -> Result<&'n Net, Diagnostic> {
    let having = |label: fn(&Net) -> &str| -> Vec<&Net> {
        nets.iter().filter(|net| root.is_none_or(|root| label(net) == root)).collect()
    };
    let by_id = having(|net| &net.id);
    let found = if by_id.is_empty() { having(|net| &net.name) } else { by_id };
    let error = match (&found[..], root) {
        ([only], _) => return Ok(only),
        ([], _) => Diagnostic::error(format!("no net has the id or name `{}`", root.unwrap_or_default())),
        ([_, second, ..], Some(root)) => {
            Diagnostic::error(format!("several nets are called `{root}`")).at(second.span, "the second")
        }
        ([_, second, ..], None) => {
            Diagnostic::error(format!("this file has {} nets: choose one with --root", nets.len()))
                .at(second.span, "the second")
        }
    };
    let ids: Vec<String> = nets.iter().map(|net| format!("`{}`", net.id)).collect();
    Err(error.with_note(format!("the ids of the nets are {}", ids.join(", "))))
}
