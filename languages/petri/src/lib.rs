//! Petri nets as their editors save them: PNML with its dialects, and the files of CPN Tools with CPN ML.
//!
//! Internal to pahub: any release may change this interface.

pub mod cpn;
pub mod ml;
pub mod pnml;
pub mod xml;

use pahub_source::{Diagnostic, FileId, Sources, Span};

pub use xml::decode;

pub enum Document {
    Pnml(Vec<pnml::Net>),
    Cpn(cpn::File),
}

/// How the editor shows a node.
#[derive(Clone, Debug)]
pub struct Title {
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
    let root = xml::parse(file, &sources.text(file))?;
    match root.name.as_str() {
        "pnml" => pnml::read(&root).map(Document::Pnml),
        "workspaceElements" => cpn::read(&root).map(Document::Cpn),
        name => Err(Diagnostic::error(format!("this is no Petri net: its root element is `{name}`"))
            .at(root.span, "expected `pnml` or `workspaceElements`")),
    }
}
