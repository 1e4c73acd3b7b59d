//! Quantifiers and comprehensions as loops. A set that cannot be listed becomes its characteristic function.

use pahub_ir::{Binder, Expr, ExprKind, Model, Op, Type, VarId};

use super::{each_expr, retype, rewrite};
use crate::Refusal;
use crate::constants::decided;
use crate::library::{Library, Shelf};
use crate::search::{Search, negation};

pub fn remove(model: &mut Model, library: &mut Library) -> Result<(), Refusal> {
    let mut infinite = Vec::new();
    rewrite(model, |model, expr| {
        let listed = list(&mut Search { model, library }, expr);
        match (listed, &expr.ty) {
            (Err(_), Type::Set(element)) => infinite.push(Type::clone(element)),
            (Err(open), _) => {
                let name = &model[open].name;
                return Err(Refusal::new(
                    format!("a quantifier or a bag over `{name}`, which nothing bounds"),
                    expr.pos,
                ));
            }
            (Ok(listed), _) => return Ok(listed),
        }
        Ok(None)
    })?;
    let is_infinite =
        |ty: &Type| matches!(ty, Type::Set(element) if infinite.iter().any(|it| it.fits(element)));
    let mut is_needed = false;
    each_expr(model, |expr| is_needed |= is_infinite(&expr.ty));
    if is_needed {
        rewrite(model, |model, expr| as_function(model, library, expr, &is_infinite))?;
        retype(model, |ty| {
            is_infinite(ty)
                .then(|| Type::Function(ty.element().into_iter().cloned().collect(), Type::Bool.into()))
        });
    }
    Ok(())
}

fn list(search: &mut Search, expr: &Expr) -> Result<Option<Expr>, VarId> {
    let single = |value| Expr::collect(vec![value], expr.ty.clone());
    let mut over = |variables: &[VarId], condition: Expr, innermost| {
        let stages = search.plan(variables, &condition, |_, _| true)?;
        Ok(search.gather(stages, innermost))
    };
    let used = |variables: &[VarId], body: &Expr| {
        let free = body.free_variables();
        variables.iter().copied().filter(|it| free.contains(it)).collect::<Vec<_>>()
    };
    let read = |variable: VarId| {
        Expr::new(ExprKind::Var(variable), expr.ty.element().cloned().unwrap_or(Type::Bool))
    };
    Ok(Some(match &expr.kind {
        ExprKind::Bind(Binder::Exists, variables, body) => {
            let body = decided(Expr::clone(body));
            over(&used(variables, &body), body, Expr::bool(true))?
        }
        ExprKind::Bind(Binder::Forall, variables, body) => {
            let body = decided(Expr::clone(body));
            negation(over(&used(variables, &body), negation(body), Expr::bool(true))?)
        }
        ExprKind::Bind(Binder::Comprehension, variables, body) if body.ty == Type::Bool => {
            over(variables, Expr::clone(body), single(read(variables[0])))?
        }
        ExprKind::Bind(Binder::Comprehension, variables, body) => {
            let copies =
                Expr::op(Op::Scale, [single(read(variables[0])), Expr::clone(body)], expr.ty.clone());
            over(variables, Expr::bool(true), copies)?
        }
        ExprKind::Op(Op::Complement, operands) => {
            let item = search.model.new_variable("item", crate::expressions::element_of(expr));
            let stages = search.plan(&[item], &Expr::bool(true), |_, _| true)?;
            Expr::op(
                Op::Difference,
                [search.gather(stages, single(read(item))), operands[0].clone()],
                expr.ty.clone(),
            )
        }
        _ => return Ok(None),
    }))
}

fn as_function(
    model: &mut Model,
    library: &mut Library,
    expr: &Expr,
    is_infinite: &impl Fn(&Type) -> bool,
) -> Result<Option<Expr>, Refusal> {
    let element: Vec<Type> = expr.ty.element().into_iter().cloned().collect();
    let nothing =
        is_infinite(&expr.ty).then(|| library.call(model, (Shelf::Sets, &element), "no_element", []).kind);
    let only_item =
        |set| only_item(set).filter(|(base, _)| Some(&base.kind) == nothing.as_ref()).map(|(_, item)| item);
    let mut call = |name, arguments: &[Expr]| library.call(model, (Shelf::Sets, &element), name, arguments);
    let same = |kind| Expr::new(kind, expr.ty.clone());
    let with = |set, item: &Expr, is_in| {
        Expr::op(Op::Update, [set, item.clone(), Expr::bool(is_in)], expr.ty.clone())
    };
    Ok(Some(match &expr.kind {
        ExprKind::Op(Op::Member, sides) if is_infinite(&sides[1].ty) => {
            same(ExprKind::Apply(sides[1].clone().into(), vec![sides[0].clone()]))
        }
        ExprKind::Op(Op::Eq | Op::Ne, _) => return Ok(None),
        ExprKind::Op(Op::Convert | Op::Size | Op::Subset, operands)
            if is_infinite(&operands[0].ty) || is_infinite(&expr.ty) =>
        {
            return Err(Refusal::new("this operation on a set that may be infinite", expr.pos));
        }
        _ if !is_infinite(&expr.ty) => return Ok(None),
        ExprKind::Bind(_, variables, body) => {
            same(ExprKind::Bind(Binder::Lambda, variables.clone(), body.clone()))
        }
        ExprKind::Collect(items) => {
            items.iter().fold(same(call("no_element", &[]).kind), |set, item| with(set, item, true))
        }
        ExprKind::Op(op @ (Op::Union | Op::Difference), sides) if let Some(item) = only_item(&sides[1]) => {
            with(sides[0].clone(), item, *op == Op::Union)
        }
        ExprKind::Op(Op::Union, sides) if let Some(item) = only_item(&sides[0]) => {
            with(sides[1].clone(), item, true)
        }
        ExprKind::Op(Op::Union, sides) => call("either", sides),
        ExprKind::Op(Op::Intersection, sides) => call("both", sides),
        ExprKind::Op(Op::Complement, sides) => call("all_but", sides),
        ExprKind::Op(Op::Difference, sides) => {
            let others = call("all_but", &sides[1..]);
            call("both", &[sides[0].clone(), others])
        }
        _ => return Ok(None),
    }))
}

/// A set and the element that was added to it. Adding one element to a set makes no new closure.
fn only_item(set: &Expr) -> Option<(&Expr, &Expr)> {
    let ExprKind::Op(Op::Update, parts) = &set.kind else { return None };
    parts[2].is_true().then_some((&parts[0], &parts[1]))
}
