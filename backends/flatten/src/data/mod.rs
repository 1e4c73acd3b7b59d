//! Data that a target lacks, in terms of constructors, lists, finite sets and first-order functions.

mod arrays;
mod binders;
mod calls;
mod catches;
mod choices;
mod closures;
mod enumeration;
mod integers;
mod operations;

use std::sync::Arc;

use pahub_ir::{ArrayType, Expr, ExprKind, FunctionId, Model, Process, Type, VarId};
use rustc_hash::FxHashSet;

use crate::Refusal;
use crate::library::Library;
pub use arrays::shorten_arrays;
pub use calls::{check_terms, without_undefined_calls};
pub use catches::remove_catches;
pub use choices::bound_choices;
pub use enumeration::{is_large, list_small_sets, narrow_choices, sink_choices};
pub use integers::{Integers, with_signs};

/// The result has no bags, rationals, binders, functions as values or infinite sets. Each `Choose` is over numbers
/// and plain constructors, and the integers have the given types. The model has no shared variables. The
/// declarations of `declaring` tell whether the numbers have bounds.
/// A model that was split comes with the variables that are `supplied`, and its partners agree on their types.
pub fn simplify_data(
    source: &Model,
    declaring: &Model,
    integers: Integers,
    supplied: Option<&FxHashSet<VarId>>,
) -> Result<Model, Refusal> {
    if supplied.is_none() || source.has_narrowed_choice() {
        integers::check_rendezvous(source)?;
    }
    let mut model = source.clone();
    let mut library = Library::default();
    prune(&mut model);
    remove_catches(&mut model);
    let widest = integers::widest(declaring);
    choices::settle(&mut model, &mut library, integers, supplied.unwrap_or(&FxHashSet::default()))?;
    binders::remove(&mut model, &mut library)?;
    integers::widen(&mut model, &mut library, integers, &widest);
    prune(&mut model);
    operations::check_comparisons(&model)?;
    closures::remove(&mut model, &mut library)?;
    remove_catches(&mut model);
    operations::replace(&mut model, &mut library)?;
    integers::widen(&mut model, &mut library, integers, &widest);
    prune(&mut model);
    Ok(model)
}

fn each_root<'a>(model: &'a Model, visit: &mut impl FnMut(&'a Expr)) {
    model.walk(|term| term.for_each_expr(visit));
}

pub fn each_expr<'a>(model: &'a Model, mut visit: impl FnMut(&'a Expr)) {
    model.functions.iter().for_each(|function| function.body.walk(&mut visit));
    each_root(model, &mut |root| root.walk(&mut visit));
}

/// Empties the functions that no process needs, so that nothing is refused for their sake.
fn prune(model: &mut Model) {
    let mut pending = Vec::new();
    let mut is_used = vec![false; model.functions.len()];
    each_root(model, &mut |root| pending.push(root));
    while let Some(expr) = pending.pop() {
        expr.walk(&mut |part| {
            if let ExprKind::Call(function, _) = part.kind
                && !std::mem::replace(&mut is_used[function.index()], true)
            {
                pending.push(&model[function].body);
            }
        });
    }
    for (function, _) in model.functions.iter_mut().zip(is_used).filter(|(_, is_used)| !is_used) {
        function.body = Expr::fail("unused", function.result.clone());
    }
}

/// Changes each term, innermost first.
fn rewrite_terms<E>(
    model: &mut Model,
    mut change: impl FnMut(&mut Model, &mut Process) -> Result<(), E>,
) -> Result<(), E> {
    fn visit<E>(
        model: &mut Model,
        term: &mut Process,
        change: &mut impl FnMut(&mut Model, &mut Process) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut outcome = Ok(());
        term.for_each_subterm_mut(&mut |subterm| {
            if outcome.is_ok() {
                outcome = visit(model, subterm, change);
            }
        });
        outcome.and_then(|()| change(model, term))
    }
    fn body(model: &mut Model, index: usize) -> &mut Process {
        if index < model.processes.len() { &mut model.processes[index].body } else { &mut model.init }
    }
    (0..=model.processes.len()).try_for_each(|index| {
        let mut term = std::mem::replace(body(model, index), Process::Stop);
        let outcome = visit(model, &mut term, &mut change);
        *body(model, index) = term;
        outcome
    })
}

/// Changes each outermost expression, also in the functions that the change itself adds.
fn rewrite_roots<E>(
    model: &mut Model,
    mut change: impl FnMut(&mut Model, &mut Expr) -> Result<(), E>,
) -> Result<(), E> {
    rewrite_terms(model, |model, term| {
        let mut outcome = Ok(());
        term.for_each_expr_mut(&mut |expr| {
            if outcome.is_ok() {
                outcome = change(model, expr);
            }
        });
        outcome
    })?;
    let mut function = FunctionId(0);
    while function.index() < model.functions.len() {
        let mut body = model[function].body.clone();
        change(model, &mut body)?;
        model[function].body = body;
        function.0 += 1;
    }
    Ok(())
}

/// Replaces the expressions for which `change` gives another, innermost first. Each keeps its type.
pub(crate) fn rewrite<E>(
    model: &mut Model,
    mut change: impl FnMut(&mut Model, &Expr) -> Result<Option<Expr>, E>,
) -> Result<(), E> {
    fn visit<E>(
        model: &mut Model,
        expr: &mut Expr,
        change: &mut impl FnMut(&mut Model, &Expr) -> Result<Option<Expr>, E>,
    ) -> Result<(), E> {
        let mut outcome = Ok(());
        expr.for_each_operand_mut(&mut |operand| {
            if outcome.is_ok() {
                outcome = visit(model, operand, change);
            }
        });
        outcome?;
        if let Some(new) = change(model, expr)? {
            expr.kind = new.kind;
        }
        Ok(())
    }
    rewrite_roots(model, |model, root| visit(model, root, &mut change))
}

pub(crate) type Infallible = Result<(), std::convert::Infallible>;

/// `change` sees a type before its parts are changed, and the parts of its result are changed in turn.
pub(crate) fn changed(ty: &Type, change: &impl Fn(&Type) -> Option<Type>) -> Type {
    let inner = |part: &Type| changed(part, change);
    match change(ty).unwrap_or_else(|| ty.clone()) {
        Type::Tuple(parts) => Type::Tuple(parts.iter().map(inner).collect()),
        Type::List(element) => Type::List(inner(&element).into()),
        Type::Set(element) => Type::Set(inner(&element).into()),
        Type::Bag(element) => Type::Bag(inner(&element).into()),
        Type::Array(array) => {
            Type::Array(Arc::new(ArrayType { element: inner(&array.element), ..ArrayType::clone(&array) }))
        }
        Type::Function(from, to) => Type::Function(from.iter().map(inner).collect(), inner(&to).into()),
        other => other,
    }
}

pub(crate) fn retype(model: &mut Model, change: impl Fn(&Type) -> Option<Type>) {
    fn visit(expr: &mut Expr, change: &mut impl FnMut(&mut Type)) {
        change(&mut expr.ty);
        expr.for_each_operand_mut(&mut |operand| visit(operand, change));
    }
    let mut known = rustc_hash::FxHashMap::default();
    let mut set =
        |ty: &mut Type| *ty = known.entry(ty.clone()).or_insert_with(|| changed(ty, &change)).clone();
    let Ok(()): Infallible = rewrite_roots(model, |_, root| {
        visit(root, &mut set);
        Ok(())
    });
    let fields =
        model.data_types.iter_mut().flat_map(|it| &mut it.constructors).flat_map(|it| &mut it.fields);
    (fields.map(|field| &mut field.ty))
        .chain(model.variables.iter_mut().map(|variable| &mut variable.ty))
        .chain(model.functions.iter_mut().map(|function| &mut function.result))
        .chain(model.processes.iter_mut().flat_map(|process| &mut process.results))
        .for_each(set);
}

/// Whether a type, or one inside its values, passes a test.
pub fn contains(model: &Model, ty: &Type, test: &impl Fn(&Type) -> bool) -> bool {
    let mut pending = vec![ty];
    let mut seen = Vec::new();
    while let Some(ty) = pending.pop() {
        match ty {
            _ if test(ty) => return true,
            Type::Data(data) if !seen.contains(data) => {
                seen.push(*data);
                pending.extend(model[*data].constructors.iter().flat_map(|it| &it.fields).map(|it| &it.ty));
            }
            Type::Tuple(parts) => pending.extend(parts.iter()),
            _ => pending.extend(ty.element()),
        }
    }
    false
}
