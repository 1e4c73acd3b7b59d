//! The tree of the operators that are running.

use std::ops::Range;
use std::sync::Arc;

use pahub_source::deeper;

use crate::algebra::{KindId, OperatorId};

/// Its leaves have positions, which count from the left.
pub enum Shape {
    /// A sequential process, with the kinds of move that it may ever make.
    Component {
        position: u32,
        kinds: Arc<[KindId]>,
    },
    /// An operator, and at the next position the stack of what goes on when that operator exits.
    Then {
        running: Box<Shape>,
        stack: u32,
    },
    Operator(OperatorId, Vec<Shape>),
}

impl Shape {
    pub fn for_each_kind(&self, visit: &mut impl FnMut(KindId)) {
        deeper(|| match self {
            Shape::Component { kinds, .. } => kinds.iter().copied().for_each(visit),
            Shape::Then { running, .. } => running.for_each_kind(visit),
            Shape::Operator(_, operands) => operands.iter().for_each(|operand| operand.for_each_kind(visit)),
        })
    }

    /// Each operator must have an operand.
    pub fn positions(&self) -> Range<u32> {
        match self {
            Shape::Component { position, .. } => *position..position + 1,
            Shape::Then { running, stack } => running.positions().start..stack + 1,
            Shape::Operator(..) => {
                let mut first = self;
                while let Shape::Operator(_, operands) = first {
                    first = &operands[0];
                }
                let mut last = self;
                while let Shape::Operator(_, operands) = last {
                    last = &operands[operands.len() - 1];
                }
                first.positions().start..last.positions().end
            }
        }
    }
}
