//! Values as trees, and expressions by their definition.

use std::collections::{BTreeMap, BTreeSet};

use pahub_ir::{Arm, Binder, Expr, ExprKind, Literal, Model, Op, Pattern, Type, VarId};
use pahub_source::deeper;

use crate::Stopped;
use crate::names::Name;
use crate::operations::{collected, operate};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Value {
    /// Also a Boolean or a character.
    Int(i128),
    Data(u32, Vec<Value>),
    /// A tuple, list, array or string.
    Sequence(Vec<Value>),
    Set(BTreeSet<Value>),
    /// No count is 0.
    Bag(BTreeMap<Value, i128>),
    Name(Name),
}

/// What an expression may read besides its variables.
#[derive(Clone, Copy)]
pub(crate) struct Context<'c> {
    pub model: &'c Model,
    /// The value of each shared variable.
    pub memory: &'c [Value],
}

pub(crate) type Environment = BTreeMap<VarId, Value>;
pub(crate) const TRUE: Value = Value::Int(1);

/// An input may have so many values.
const MOST_VALUES: usize = 1 << 12;

pub(crate) fn unsupported<T>(what: impl std::fmt::Debug) -> Result<T, Stopped> {
    Err(Stopped::Unsupported(format!("{what:.60?}")))
}

fn literal(literal: &Literal) -> Result<Value, Stopped> {
    Ok(match literal {
        Literal::Bool(value) => Value::Int((*value).into()),
        Literal::Int(value) => i128::try_from(value).map(Value::Int).or_else(|_| unsupported(literal))?,
        Literal::Char(value) => Value::Int(u32::from(*value).into()),
        Literal::String(text) => {
            Value::Sequence(text.chars().map(|c| Value::Int(u32::from(c).into())).collect())
        }
        Literal::Name(name) => Value::Name(Name::Public(*name)),
        Literal::Float(_) => return unsupported(literal),
    })
}

pub(crate) fn evaluate_all(
    context: Context,
    exprs: &[Expr],
    environment: &Environment,
) -> Result<Vec<Value>, Stopped> {
    exprs.iter().map(|expr| evaluate(context, expr, environment)).collect()
}

pub(crate) fn define(
    context: Context,
    bindings: &[(VarId, Expr)],
    environment: &Environment,
) -> Result<Environment, Stopped> {
    bindings.iter().try_fold(environment.clone(), |mut environment, (variable, value)| {
        environment.insert(*variable, evaluate(context, value, &environment)?);
        Ok(environment)
    })
}

pub(crate) fn evaluate(context: Context, expr: &Expr, environment: &Environment) -> Result<Value, Stopped> {
    let value = |expr| deeper(|| evaluate(context, expr, environment));
    let all = |exprs| evaluate_all(context, exprs, environment);
    match &expr.kind {
        ExprKind::Literal(constant) => literal(constant),
        ExprKind::Var(variable) => Ok(environment[variable].clone()),
        ExprKind::Op(op @ (Op::And | Op::Or), operands) => {
            let neutral = Value::Int((*op == Op::And).into());
            operands.iter().map(value).find(|result| result.as_ref() != Ok(&neutral)).unwrap_or(Ok(neutral))
        }
        ExprKind::Op(op, operands) => operate(*op, &all(operands)?, &expr.ty),
        ExprKind::Construct(index, fields) => Ok(Value::Data(*index, all(fields)?)),
        ExprKind::Collect(parts) => Ok(collected(all(parts)?, &expr.ty)),
        ExprKind::Shared(variable) => Ok(context.memory[variable.index()].clone()),
        ExprKind::Call(function, arguments) => {
            let environment =
                context.model[*function].parameters.iter().copied().zip(all(arguments)?).collect();
            deeper(|| evaluate(context, &context.model[*function].body, &environment))
        }
        ExprKind::If(condition, then, otherwise) => {
            value(if value(condition)? == TRUE { then } else { otherwise })
        }
        ExprKind::Let(bindings, body) => evaluate(context, body, &define(context, bindings, environment)?),
        ExprKind::Match(subjects, arms) => {
            let (body, environment) = select(context, subjects, arms, environment)?;
            evaluate(context, body, &environment)
        }
        ExprKind::Bind(binder @ (Binder::Exists | Binder::Forall), variables, body) => {
            let each = assignments(context.model, variables, environment, &[])?
                .into_iter()
                .map(|inner| evaluate(context, body, &inner));
            let results = each.collect::<Result<Vec<_>, _>>()?;
            let holds = if *binder == Binder::Exists {
                results.contains(&TRUE)
            } else {
                results.iter().all(|result| *result == TRUE)
            };
            Ok(Value::Int(holds.into()))
        }
        ExprKind::Fail(message) => Err(Stopped::Fault(message.clone())),
        ExprKind::Catch(body, handlers) => value(body).or_else(|stopped| {
            value(
                &handlers
                    .iter()
                    .find(|(message, _)| stopped == Stopped::Fault(message.clone()))
                    .ok_or(stopped)?
                    .1,
            )
        }),
        other => unsupported(other),
    }
}

pub(crate) fn select<'a, Body>(
    context: Context,
    subjects: &[Expr],
    arms: &'a [Arm<Body>],
    outer: &Environment,
) -> Result<(&'a Body, Environment), Stopped> {
    let values = evaluate_all(context, subjects, outer)?;
    for arm in arms {
        let mut environment = outer.clone();
        if match_all(&arm.patterns, &values, &mut environment)
            && arm.guard.as_ref().map_or(Ok(TRUE), |guard| evaluate(context, guard, &environment))? == TRUE
        {
            return Ok((&arm.body, environment));
        }
    }
    Err(Stopped::Fault("no case matches".into()))
}

fn match_all(patterns: &[Pattern], values: &[Value], environment: &mut Environment) -> bool {
    patterns.iter().zip(values).all(|(pattern, value)| matches(pattern, value, environment))
}

fn matches(pattern: &Pattern, value: &Value, environment: &mut Environment) -> bool {
    match (pattern, value) {
        (Pattern::Any, _) => true,
        (Pattern::Bind(variable, inner), _) => {
            environment.insert(*variable, value.clone());
            matches(inner, value, environment)
        }
        (Pattern::Literal(constant), _) => literal(constant).as_ref() == Ok(value),
        (Pattern::Construct(index, patterns), Value::Data(made_by, fields)) => {
            index == made_by && match_all(patterns, fields, environment)
        }
        (Pattern::Tuple(patterns), Value::Sequence(parts)) => match_all(patterns, parts, environment),
        (Pattern::Nil, Value::Sequence(elements)) => elements.is_empty(),
        (Pattern::Cons(head, tail), Value::Sequence(elements)) => {
            !elements.is_empty()
                && matches(head, &elements[0], environment)
                && matches(tail, &Value::Sequence(elements[1..].to_vec()), environment)
        }
        _ => false,
    }
}

fn tuples<'t>(
    model: &Model,
    mut types: impl Iterator<Item = &'t Type>,
    names: &[Name],
    depth: u32,
) -> Result<Vec<Vec<Value>>, Stopped> {
    types.try_fold(vec![Vec::new()], |tuples, ty| {
        let values = domain(model, ty, names, depth)?;
        if tuples.len() * values.len() > MOST_VALUES {
            return Err(Stopped::TooLarge);
        }
        Ok(tuples
            .iter()
            .flat_map(|tuple| values.iter().map(|value| [&tuple[..], std::slice::from_ref(value)].concat()))
            .collect())
    })
}

fn domain(model: &Model, ty: &Type, names: &[Name], depth: u32) -> Result<Vec<Value>, Stopped> {
    Ok(match ty {
        Type::Bool => vec![Value::Int(0), TRUE],
        Type::Int(int) => match int.enumerated.or(int.min.zip(int.max)) {
            Some((min, max)) if max.abs_diff(min) < MOST_VALUES as u64 => {
                (min.into()..=max.into()).map(Value::Int).collect()
            }
            _ => return Err(Stopped::TooLarge),
        },
        Type::Name => names.iter().copied().map(Value::Name).collect(),
        Type::Tuple(types) => {
            tuples(model, types.iter(), names, depth)?.into_iter().map(Value::Sequence).collect()
        }
        Type::Data(data) if depth < 8 => {
            let mut values = Vec::new();
            for (index, constructor) in (0..).zip(&model[*data].constructors) {
                let fields =
                    tuples(model, constructor.fields.iter().map(|field| &field.ty), names, depth + 1)?;
                values.extend(fields.into_iter().map(|fields| Value::Data(index, fields)));
            }
            values
        }
        _ => return unsupported(ty),
    })
}

/// The environment with each choice of values for some more variables.
pub(crate) fn assignments(
    model: &Model,
    variables: &[VarId],
    outer: &Environment,
    names: &[Name],
) -> Result<Vec<Environment>, Stopped> {
    let choices = tuples(model, variables.iter().map(|&variable| &model[variable].ty), names, 0)?;
    Ok(choices
        .into_iter()
        .map(|values| outer.clone().into_iter().chain(variables.iter().copied().zip(values)).collect())
        .collect())
}
