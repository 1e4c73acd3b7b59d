//! Shared variables that hold tokens.
//!
//! A translator states which shared variables are places. A place holds an unbounded natural number, a bag, or an
//! array of bags, whose sum is its marking.

use crate::{Expr, ExprKind, Model, Op, Shared, SharedId, Type};

impl Type {
    pub(crate) fn can_hold_tokens(&self) -> bool {
        match self {
            Type::Int(int) => int.min == Some(0) && int.max.is_none(),
            Type::Bag(_) => true,
            Type::Array(array) => matches!(array.element, Type::Bag(_)) && array.length > 0,
            _ => false,
        }
    }
}

impl Model {
    pub fn places(&self) -> impl Iterator<Item = (SharedId, &Shared)> {
        (0..).map(SharedId).zip(&self.shared).filter(|(_, shared)| shared.is_place)
    }

    pub fn has_places(&self) -> bool {
        self.places().next().is_some()
    }

    /// The tokens of a place: a number or a bag.
    pub fn marking(&self, place: SharedId) -> Expr {
        let whole = Expr::new(ExprKind::Shared(place), self[place].ty.clone());
        let Type::Array(array) = &self[place].ty else { return whole };
        let slice =
            |at| Expr::op(Op::Index, [whole.clone(), Expr::int(at, Type::integer())], array.element.clone());
        (1..array.length)
            .fold(slice(0), |sum, at| Expr::op(Op::Union, [sum, slice(at)], array.element.clone()))
    }
}
