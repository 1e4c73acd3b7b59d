//! The answer of a comparison that fails.

use pahub_ir::label::Label;

use super::formula::{Formula, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

/// What tells two systems apart.
#[derive(Clone, Debug)]
pub enum Difference {
    /// A shortest trace that only one side has. A weak trace leaves out internal steps. The formula says the same.
    Trace { only: Side, labels: Vec<Label>, weak: bool, formula: Formula },
    /// A formula that holds on one side only.
    Formula { only: Side, formula: Formula },
    /// They differ, but no explanation was found within the limits, or none of a printable size.
    Unexplained,
}

impl Difference {
    /// The difference as a formula, with the side on which it holds.
    pub fn formula(&self) -> Option<(Side, Formula)> {
        match self {
            Difference::Trace { only, formula, .. } | Difference::Formula { only, formula } => {
                Some((*only, formula.clone()))
            }
            Difference::Unexplained => None,
        }
    }

    pub(super) fn of_trace(labels: Vec<Label>, weak: bool) -> Difference {
        Difference::Trace {
            only: Side::Left,
            formula: Formula::after(&labels, weak, Node::True),
            labels,
            weak,
        }
    }

    /// The same difference, between systems that have these labels.
    pub(super) fn among<'l>(mut self, mut labels: impl Iterator<Item = &'l Label>) -> Difference {
        if let Difference::Trace { formula, .. } | Difference::Formula { formula, .. } = &mut self {
            formula.is_among_sequences = labels.any(|label| label.sequence().is_some());
        }
        self
    }

    pub(super) fn of_formula(formula: Formula) -> Difference {
        if formula.is_printable() {
            Difference::Formula { only: Side::Left, formula }
        } else {
            Difference::Unexplained
        }
    }

    pub(super) fn mirrored(mut self) -> Difference {
        if let Difference::Trace { only, .. } | Difference::Formula { only, .. } = &mut self {
            *only = if *only == Side::Left { Side::Right } else { Side::Left };
        }
        self
    }
}
