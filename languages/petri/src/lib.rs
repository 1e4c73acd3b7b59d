//! Petri nets as their editors save them: PNML with its dialects, and the files of CPN Tools with CPN ML.
//!
//! ```text
//! (Cars: COLOUR, with 2`red) --c--> [Paint, if c = red] --blue--> (Done: COLOUR)
//! ```
//!
//! - A *place*, such as `Cars`, holds tokens. A *marking* says which tokens every place holds.
//! - A *transition*, such as `Paint`, *fires*: it takes tokens along its input *arcs*, and puts tokens along its output arcs.
//!   [`ArcKind`] lists the other arcs. Places and transitions are the *nodes*.
//! - A token may carry a value, its *colour*. A *colour set* is the type of a place's tokens.
//! - An *inscription* is an expression on a node or an arc: the initial tokens ``2`red``, the *guard* `c = red`, or `blue`.
//! - A *binding* gives a value to each variable of a transition, here `c`.
//! - A *page* is one drawing of the editor. In CPN Tools it can have several *instances*, each with its own nodes.
//!   A *port* stands for a place of the page above, its *socket*, and the places of a *fusion set* are one place.
//!
//! [`parse`] reads the [`xml`] and gives a [`Document`]. A [`pnml::Net`] keeps the inscriptions of a coloured net as XML.
//! [`cpn::check`] gives a [`cpn::Net`] without pages, whose inscriptions are typed terms of [`ml`].
//!
//! Internal to pahub: any release may change this interface.

mod constants;
pub mod cpn;
pub mod ml;
pub mod pnml;
pub mod xml;

use pahub_source::{Diagnostic, FileId, Sources, Span};

pub use constants::Values;
pub use xml::decode;

pub enum Document {
    Pnml(Vec<pnml::Net>),
    Cpn(cpn::File),
}

/// How the editor shows a node.
#[derive(Clone, Debug, Default)]
pub struct Title {
    /// By which other parts of the file, and the contest's properties, refer to it.
    pub id: String,
    pub page: String,
    pub name: String,
    pub span: Span,
}

impl Title {
    pub fn describe(&self, kind: &str) -> String {
        let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        match self.page.is_empty() {
            true => format!("{kind} `{}`", words(&self.name)),
            false => format!("{kind} `{}` on page `{}`", words(&self.name), words(&self.page)),
        }
    }

    /// An error in one of the node's inscriptions.
    pub fn blame(&self, kind: &str, mut error: Diagnostic) -> Diagnostic {
        error.labels.retain(|(span, _)| span.file.is_some());
        if error.labels.is_empty() {
            error = error.at(self.span, "here");
        }
        error.with_note(format!("in {}", self.describe(kind)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArcKind {
    Input,
    Output,
    /// Needs its tokens, and leaves them in the place.
    Read,
    Inhibitor,
    Reset,
}

/// The root element tells the format.
pub fn parse(sources: &Sources, file: FileId) -> Result<Document, Diagnostic> {
    read(&xml::parse(file, &sources.text(file))?)
}

/// Like [`parse`], for the root element of a file.
pub fn read(root: &xml::Element) -> Result<Document, Diagnostic> {
    match root.name.as_str() {
        "pnml" => pnml::read(root).map(Document::Pnml),
        "workspaceElements" => cpn::read(root).map(Document::Cpn),
        name => Err(Diagnostic::error(format!("this is no Petri net: its root element is `{name}`"))
            .at(root.span, "expected `pnml` or `workspaceElements`")),
    }
}
