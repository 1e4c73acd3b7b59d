//! How steps and states are told in the words of the source. None of this changes what a model does.

use std::collections::HashSet;

use pahub_source::{Diagnostic, FileId, Ident, Sources};

use crate::{Expr, Meaning, Model, Pos, SharedId, VarId};

/// One thing that a trace says of a step besides its label.
#[derive(Clone, Debug, PartialEq)]
pub struct Remark {
    pub kind: RemarkKind,
    /// Values that are told one after another, strings unquoted.
    pub parts: Vec<Expr>,
    pub pos: Pos,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RemarkKind {
    /// Any text, about something that is no statement of the source.
    Note,
    /// A statement of the source that the step carries out.
    Statement,
    /// What the step prints.
    Output,
    /// A message that it puts into a buffer: the channel, and then the fields.
    Sends,
    /// A message that it takes from a buffer, in the same form.
    Receives,
    /// What the step waits for while it cannot happen.
    Awaits,
}

/// What a [`crate::Symbol`] says about the telling of a model. Each case speaks of the symbol's name.
#[derive(Clone, Debug, PartialEq)]
pub enum Legend {
    /// Variables and gates of this name are the translator's own bookkeeping, and are never shown.
    Hidden,
    /// The cells of this shared variable go by the name, with an index in each of its `[]`.
    Cells(SharedId),
    /// This array of lists has the messages of the channels from this number on.
    Buffers(SharedId, u32),
    /// This array has a local variable of the processes of this name, by their positions.
    Local(SharedId),
    /// A value of the variable's type is a channel, and the expression gives its name in the present state.
    /// It gives the empty string if there is no such channel.
    Channel(VarId, Expr),
    /// A label shows the name where the source has this number.
    Number(u32),
    /// The name is the text of a formula, from the first of these places up to the second.
    Excerpt(Pos, Pos),
    /// The name is the text of an atom of the claim at this index.
    Atom { claim: u32, condition: Expr, pos: Pos },
    /// The name is a statement or a process to which nothing leads, so that it has become no step.
    Unreached(Pos),
    /// The name is a sequential part of a net, whose places are said to hold at most one token between them. Nothing
    /// relies on that unchecked.
    Unit(Vec<SharedId>),
}

impl Model {
    pub fn legends(&self) -> impl DoubleEndedIterator<Item = (&str, &Legend)> {
        self.symbols.iter().filter_map(|symbol| match &symbol.meaning {
            Meaning::Legend(legend) => Some((symbol.name.as_str(), legend)),
            _ => None,
        })
    }

    /// Notes the processes that the file declares and nothing starts, and gives a warning of them.
    pub fn note_unused<'a>(
        &mut self,
        sources: &Sources,
        declared: impl IntoIterator<Item = &'a Ident>,
        file: FileId,
    ) -> Option<Diagnostic> {
        let unused = self.unused(declared, file);
        for name in &unused {
            let pos = self.pos(sources, name.span);
            self.add_legend(name.text.clone(), Legend::Unreached(pos));
        }
        let warning =
            unused.iter().take(5).fold(Diagnostic::warning("a process is never used"), |warning, name| {
                warning.at(name.span, "nothing that runs starts it")
            });
        (!unused.is_empty()).then_some(warning)
    }

    fn unused<'a>(&self, declared: impl IntoIterator<Item = &'a Ident>, file: FileId) -> Vec<&'a Ident> {
        let used: HashSet<String> = self.process_names().iter().map(|name| name.to_lowercase()).collect();
        let is_unused =
            |name: &&Ident| name.span.file == Some(file) && !used.contains(&name.text.to_lowercase());
        declared.into_iter().filter(is_unused).collect()
    }

    pub fn add_legend(&mut self, name: impl Into<String>, legend: Legend) {
        self.symbols.push(crate::Symbol { name: name.into(), meaning: Meaning::Legend(legend) });
    }
}
