//! What only the engine can do with terms: compare offers by a function, and look inside a function value.

use pahub_ir::{Expr, ExprKind, Model, Op, Type};

use super::{Infallible, each_expr, rewrite};
use crate::Refusal;

pub fn check_terms(model: &Model) -> Result<(), Refusal> {
    let mut bodies = model.equalities.iter().map(|&equality| &model[equality].body);
    let mut refusal = bodies
        .find(|body| !matches!(body.kind, ExprKind::Op(Op::Eq, _)))
        .map(|body| Refusal::new("a communication of data whose equality is defined by equations", body.pos));
    each_expr(model, |expr| {
        if matches!(&expr.kind, ExprKind::Op(Op::IsCall(_), operands) if matches!(operands[0].ty, Type::Function(..)))
        {
            refusal.get_or_insert(Refusal::new("an equation that takes a function apart", expr.pos));
        }
    });
    refusal.map_or(Ok(()), Err)
}

/// For a target in which a call without a result is an error, so that no arm for one is ever taken.
pub fn without_undefined_calls(model: &Model) -> Model {
    let is_needed = |guard: &Expr| {
        let mut is_needed = true;
        guard.walk(&mut |part| is_needed &= !matches!(part.kind, ExprKind::Op(Op::IsCall(_), _)));
        is_needed
    };
    let mut model = model.clone();
    let Ok(()): Infallible = rewrite(&mut model, |_, expr| {
        let ExprKind::Match(subjects, arms) = &expr.kind else { return Ok(None) };
        let needed = || arms.iter().filter(|arm| arm.guard.as_ref().is_none_or(is_needed));
        let kind = || ExprKind::Match(subjects.clone(), needed().cloned().collect());
        Ok((needed().count() < arms.len()).then(|| Expr::new(kind(), expr.ty.clone()).at(expr.pos)))
    });
    model
}
