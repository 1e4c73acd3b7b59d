//! From the values in labels, and from closed expressions, to constant expressions.

use std::sync::Arc;

use pahub_engine::{Engine, Inspector, Options};
use pahub_ir::label::Datum;
use pahub_ir::{DataId, Expr, ExprKind, Literal, Model, NameId, Process, Type};
use pahub_source::deeper;

/// Whether two values of the type are equal just if they are spelled alike, and can be read back.
pub(crate) fn is_exact(model: &Model, ty: &Type, outer: &mut Vec<DataId>) -> bool {
    match ty {
        Type::Bool | Type::Int(_) | Type::Char | Type::String | Type::Name => true,
        Type::Data(data) if outer.contains(data) => true,
        Type::Data(data) => {
            outer.push(*data);
            let constructors = &model[*data].constructors;
            let names = constructors.iter().map(|each| (&each.name, each.fields.len()));
            names.collect::<std::collections::BTreeSet<_>>().len() == constructors.len()
                && constructors
                    .iter()
                    .flat_map(|each| &each.fields)
                    .all(|field| is_exact(model, &field.ty, outer))
        }
        Type::Tuple(parts) => parts.iter().all(|part| is_exact(model, part, outer)),
        Type::List(element) => is_exact(model, element, outer),
        Type::Array(array) => is_exact(model, &array.element, outer),
        _ => false,
    }
}

pub(crate) fn constant(model: &Model, datum: &Datum, ty: &Type) -> Option<Expr> {
    let all = |data: &[Datum], types: &mut dyn Iterator<Item = &Type>| {
        data.iter()
            .zip(types)
            .map(|(datum, ty)| deeper(|| constant(model, datum, ty)))
            .collect::<Option<Vec<_>>>()
    };
    let kind = match (datum, ty) {
        (Datum::Bool(truth), Type::Bool) => ExprKind::Literal(Literal::Bool(*truth)),
        (Datum::Int { value, .. }, Type::Int(_)) => ExprKind::Literal(Literal::Int(value.clone())),
        (Datum::Char(letter), Type::Char) => ExprKind::Literal(Literal::Char(*letter)),
        (Datum::String(text), Type::String) => ExprKind::Literal(Literal::String(text.clone())),
        (Datum::Term { name, .. }, Type::Name) => {
            let position = model.public_names.iter().position(|public| public.name == *name)?;
            ExprKind::Literal(Literal::Name(NameId(position as u32)))
        }
        (Datum::Term { name, arguments }, Type::Data(data)) => {
            let mut constructors = (0..).zip(&model[*data].constructors);
            let (index, made) =
                constructors.find(|(_, each)| each.name == *name && each.fields.len() == arguments.len())?;
            ExprKind::Construct(index, all(arguments, &mut made.fields.iter().map(|field| &field.ty))?)
        }
        (Datum::List(elements), Type::Data(data)) => {
            let constructors = &model[*data].constructors;
            let cons = constructors.iter().position(|each| each.fields.len() == 2)?;
            let nil = constructors.iter().position(|each| each.fields.is_empty())?;
            let heads = all(elements, &mut std::iter::repeat(&constructors[cons].fields[0].ty))?;
            heads.into_iter().rfold(ExprKind::Construct(nil as u32, Vec::new()), |tail, head| {
                ExprKind::Construct(cons as u32, vec![head, Expr::new(tail, ty.clone())])
            })
        }
        (Datum::Term { name, arguments }, Type::Tuple(parts)) if name.is_empty() => {
            ExprKind::Collect(all(arguments, &mut parts.iter())?)
        }
        (Datum::Term { name, arguments }, Type::Array(array)) if *name == array.name => {
            ExprKind::Collect(all(arguments, &mut std::iter::repeat(&array.element))?)
        }
        (Datum::List(elements), Type::List(element)) => {
            ExprKind::Collect(all(elements, &mut std::iter::repeat(&**element))?)
        }
        _ => return None,
    };
    Some(Expr::new(kind, ty.clone()))
}

/// The value of an expression without variables. `None` if it has none, or none that can be written.
pub(crate) fn evaluated(model: &Model, expr: &Expr) -> Option<Expr> {
    let mut is_constant = true;
    expr.walk(&mut |part| {
        is_constant &=
            matches!(part.kind, ExprKind::Literal(_) | ExprKind::Construct(..) | ExprKind::Collect(_))
    });
    if is_constant {
        return Some(expr.clone());
    } else if expr.reads_shared() || expr.ty == Type::Name || !is_exact(model, &expr.ty, &mut Vec::new()) {
        return None;
    }
    let data = Model { processes: Vec::new(), init: Process::Stop, claims: Vec::new(), ..model.clone() };
    let engine =
        Engine::new(Arc::new(data), &Options { observed: vec![expr.clone()], ..Options::default() }).ok()?;
    constant(model, &Inspector::new(&engine).observe(engine.initial(), 0).ok()?, &expr.ty)
}
