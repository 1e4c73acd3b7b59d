//! The texts of the subformulas that an explanation may name as the one that fails.
//!
//! Those are the ones that say something by themselves, since they have no free fixed-point variable, and that the whole
//! formula wants to be true, since they stand under an even number of negations.

use pahub_ir::formula::{Atom, Ltl};
use pahub_ir::{Legend, Meaning, Model, Pos};
use pahub_source::{FileId, Sources, Span, deeper};

/// An excerpt is cut off after so many characters, so that nested formulas take linear space.
const LONGEST: usize = 160;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Polarity {
    Positive,
    Negative,
    /// In an equivalence or a condition.
    Both,
}

impl Polarity {
    pub fn negated(self) -> Polarity {
        match self {
            Polarity::Positive => Polarity::Negative,
            Polarity::Negative => Polarity::Positive,
            Polarity::Both => Polarity::Both,
        }
    }
}

/// What a translator notes while it is inside a formula.
pub(crate) struct Excerpts {
    pub polarity: Polarity,
    /// The depth of the outermost fixed point whose variable the subformula in hand has used.
    outermost_use: usize,
}

impl Default for Excerpts {
    fn default() -> Excerpts {
        Excerpts { polarity: Polarity::Positive, outermost_use: usize::MAX }
    }
}

impl Excerpts {
    /// Starts a subformula, and gives what [`Self::close`] needs.
    pub fn open(&mut self) -> usize {
        std::mem::replace(&mut self.outermost_use, usize::MAX)
    }

    pub fn note_use(&mut self, depth: usize) {
        self.outermost_use = self.outermost_use.min(depth);
    }

    /// Ends a subformula that stands inside so many fixed points, and tells whether an explanation may name it.
    pub fn close(&mut self, opened: usize, fixpoints: usize) -> bool {
        let is_closed = self.outermost_use >= fixpoints;
        self.note_use(opened);
        is_closed && self.polarity == Polarity::Positive
    }
}

pub(crate) fn add(model: &mut Model, sources: &Sources, span: Span) {
    let Some(text) = span.file.map(|file| sources.text(file)) else { return };
    let shown_end = text.floor_char_boundary(span.start as usize + LONGEST).min(span.end as usize) as u32;
    let ellipsis = if shown_end < span.end { " …" } else { "" };
    let excerpt = sources.excerpt(Span { end: shown_end, ..span }) + ellipsis;
    let [start, end] = [span.start, span.end].map(|start| model.pos(sources, Span { start, ..span }));
    model.add_legend(excerpt, Legend::Excerpt(start, end));
}

/// The text of a file, without the blanks around it.
pub(crate) fn whole(sources: &Sources, file: FileId) -> Span {
    let text = sources.text(file);
    let end = text.trim_end().len();
    Span::new(file, (text.len() - text.trim_start().len()).min(end), end)
}

/// Drops the excerpts of the atoms that a formula of CTL wants to be false, since an explanation would call them false.
pub(crate) fn keep_wanted_atoms(model: &mut Model, formula: &Ltl) {
    fn collect(formula: &Ltl, polarity: Polarity, places: &mut Vec<Pos>) {
        let (operands, polarity): (&[Ltl], _) = match formula {
            Ltl::Atom(Atom::State(condition)) if polarity != Polarity::Positive => {
                return condition.walk(&mut |part| places.push(part.pos));
            }
            Ltl::Atom(Atom::Action(step)) if polarity != Polarity::Positive => {
                return places.push(step.condition.pos);
            }
            Ltl::Atom(_) => return,
            Ltl::Not(operand) => (std::slice::from_ref(operand), polarity.negated()),
            Ltl::Next(operand) => (std::slice::from_ref(operand), polarity),
            Ltl::And(operands) | Ltl::Or(operands) => (operands, polarity),
            Ltl::Until(pair) | Ltl::WeakUntil(pair) => (&**pair, polarity),
            Ltl::Equivalent(pair) => (&**pair, Polarity::Both),
        };
        operands.iter().for_each(|operand| deeper(|| collect(operand, polarity, places)));
    }
    let mut places = Vec::new();
    collect(formula, Polarity::Positive, &mut places);
    model.symbols.retain(|symbol| match symbol.meaning {
        Meaning::Legend(Legend::Excerpt(start, end)) => !places.iter().any(|pos| (start..end).contains(pos)),
        _ => true,
    });
}
