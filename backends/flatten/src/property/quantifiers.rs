//! Quantifiers. MCL has them only over numbers, and none inside an action formula. So a quantified variable becomes a
//! variable of the patterns that offer it, or else its few values are written out.

use pahub_data::cardinality;
use pahub_ir::formula::Step;
use pahub_ir::{Expr, ExprKind, Type, VarId};
use pahub_source::deeper;

use super::{Converted, Converter, Pattern, Plain, Regular, Steps, Then};
use crate::construct;
use crate::expressions::{Values, natural, twin};
use crate::search::within;

/// A quantifier over at most so many constants is written out, for a logic that lacks their type.
pub(super) const MOST_CONSTANTS: u64 = 256;

/// Whether MCL takes a number of this type for an `int`.
pub fn is_signed(ty: &Type) -> bool {
    matches!(ty, Type::Int(range) if range.signed || range.min < Some(0))
}

fn reads(expr: &Expr, variable: VarId) -> bool {
    expr.free_variables().contains(&variable)
}

impl Pattern {
    fn offers(&self) -> impl Iterator<Item = &Expr> {
        self.actions.iter().flat_map(|(_, offers)| offers)
    }

    fn reads(&self, variable: VarId) -> bool {
        let listed = self.element.iter().flat_map(|element| &element.values);
        self.offers().chain(listed).chain([&self.guard]).any(|it| reads(it, variable))
    }
}

impl Steps {
    fn reads(&self, variable: VarId) -> bool {
        deeper(|| match self {
            Steps::Test(test) => reads(test, variable),
            Steps::Not(inner) | Steps::Exists(_, inner) => inner.reads(variable),
            Steps::Junction(_, parts) => parts.iter().any(|part| part.reads(variable)),
            Steps::Pattern(pattern) => pattern.reads(variable),
        })
    }

    /// The same labels as a choice of patterns.
    fn patterns(&self) -> Option<Vec<Pattern>> {
        match self {
            Steps::Pattern(pattern) => Some(vec![pattern.clone()]),
            Steps::Junction(false, parts) => {
                Some(parts.iter().map(|it| deeper(|| it.patterns())).collect::<Option<Vec<_>>>()?.concat())
            }
            Steps::Junction(true, parts) => {
                let test =
                    |part: &Steps| if let Steps::Test(test) = part { Some(test.clone()) } else { None };
                let others: Vec<&Steps> = parts.iter().filter(|part| test(part).is_none()).collect();
                let [only] = others[..] else { return None };
                let guarded = |it: Pattern| Pattern {
                    guard: Expr::all(parts.iter().filter_map(test).chain([it.guard])),
                    ..it
                };
                Some(deeper(|| only.patterns())?.into_iter().map(guarded).collect())
            }
            _ => None,
        }
    }
}

impl Regular {
    fn reads(&self, variable: VarId) -> bool {
        deeper(|| match self {
            Regular::Step(steps) => steps.reads(variable),
            Regular::Sequence(parts) | Regular::Choice(parts) => parts.iter().any(|it| it.reads(variable)),
            Regular::Repeat(_, body) => body.reads(variable),
        })
    }
}

impl Plain {
    fn reads(&self, variable: VarId) -> bool {
        deeper(|| match self {
            Plain::Test(test) => reads(test, variable),
            Plain::Junction(_, parts) => parts.iter().any(|part| part.reads(variable)),
            Plain::Quantifier(_, _, body) => body.reads(variable),
            Plain::Modal(_, path, then) => path.reads(variable) || then.reads(variable),
            Plain::Binding(_, pattern, then) => pattern.reads(variable) || then.reads(variable),
            Plain::Fixpoint(_, _, parameters, body) => {
                parameters.iter().any(|(_, value)| reads(value, variable)) || body.reads(variable)
            }
            Plain::Recur(_, _, arguments) => arguments.iter().any(|it| reads(it, variable)),
        })
    }
}

impl<'a> Converter<'a> {
    /// The values of a data type, if the logic lacks it and they are few.
    fn constants(&self, variable: VarId) -> Option<Vec<Expr>> {
        let ty = &self.model[variable].ty;
        let is_few = || cardinality(&self.source, ty).is_some_and(|it| it <= MOST_CONSTANTS);
        let is_own = matches!(ty, Type::Data(data) if data.index() < self.source.data_types.len());
        (!self.has_types && is_own && is_few()).then(|| self.all_values(ty))?
    }

    pub(super) fn all_values(&self, ty: &Type) -> Option<Vec<Expr>> {
        match ty {
            Type::Bool => Some(vec![Expr::bool(false), Expr::bool(true)]),
            Type::Int(range) => {
                let (low, high) = range.enumerated.or(range.min.zip(range.max))?;
                Some((low..=high).map(|it| Expr::int(it, ty.clone())).collect())
            }
            Type::Data(data) => {
                let mut all = Vec::new();
                for (position, constructor) in self.source[*data].constructors.iter().enumerate() {
                    let rows = constructor.fields.iter().try_fold(vec![Vec::new()], |rows, field| {
                        let values = self.all_values(&field.ty)?;
                        let longer = |row: &Vec<Expr>| {
                            values
                                .iter()
                                .map(|it| [&row[..], std::slice::from_ref(it)].concat())
                                .collect::<Vec<_>>()
                        };
                        Some(rows.iter().flat_map(longer).collect())
                    })?;
                    all.extend(rows.into_iter().map(|fields| construct(position, fields, ty)));
                }
                Some(all)
            }
            _ => None,
        }
    }

    /// What keeps a variable within its type, where the logic has only a wider one.
    pub(super) fn bounds(&self, variable: VarId) -> Expr {
        let ty = &self.model[variable].ty;
        let base = if is_signed(ty) { Type::integer() } else { natural() };
        within(&Expr { ty: base, ..self.model.read(variable) }, ty)
    }

    /// `exists` in a state formula.
    pub(super) fn choose(&mut self, variables: &[VarId], values: &Values, then: Then<'_, 'a>) -> Converted {
        let Some((&variable, later)) = variables.split_first() else { return then(self, values) };
        let with = |value| values.clone().into_iter().chain([(variable, value)]).collect();
        if let Some(constants) = self.constants(variable) {
            let cases = constants.into_iter().map(|value| self.choose(later, &with(value), then));
            return Ok(Plain::junction(false, cases.collect::<Converted<_>>()?));
        }
        let own = twin(&mut self.model, variable);
        let body = self.choose(later, &with(self.model.read(own)), then)?;
        Ok(if self.has_types {
            Plain::Quantifier(false, vec![own], body.into())
        } else {
            self.some_value(own, body)
        })
    }

    /// Moves the quantifier inwards, until it meets the pattern that offers its variable.
    fn some_value(&self, variable: VarId, body: Plain) -> Plain {
        let inner = |body: Plain| deeper(|| self.some_value(variable, body));
        match body {
            _ if !body.reads(variable) => body,
            Plain::Junction(false, parts) => Plain::junction(false, parts.into_iter().map(inner).collect()),
            Plain::Junction(true, parts) if parts.iter().any(|part| !part.reads(variable)) => {
                let (reading, mut others): (Vec<_>, Vec<_>) =
                    parts.into_iter().partition(|it| it.reads(variable));
                others.push(inner(Plain::junction(true, reading)));
                Plain::junction(true, others)
            }
            Plain::Modal(false, path, then) if !path.reads(variable) => {
                Plain::Modal(false, path, inner(*then).into())
            }
            Plain::Binding(false, pattern, then) if !pattern.reads(variable) => {
                Plain::Binding(false, pattern, inner(*then).into())
            }
            Plain::Modal(false, Regular::Sequence(mut parts), then) if !parts.is_empty() => {
                let first = parts.remove(0);
                let rest = match parts.len() {
                    0 => then,
                    _ => Plain::Modal(false, Regular::Sequence(parts), then).into(),
                };
                inner(Plain::Modal(false, first, rest))
            }
            body => self.bound_by_first_step(variable, &body).unwrap_or_else(|| {
                let body = Plain::junction(true, vec![Plain::Test(self.bounds(variable)), body]);
                Plain::Quantifier(false, vec![variable], body.into())
            }),
        }
    }

    fn bound_by_first_step(&self, variable: VarId, body: &Plain) -> Option<Plain> {
        let (patterns, then) = first_step(body)?;
        let cases = patterns.into_iter().map(|pattern| match pattern.reads(variable) {
            true => Some(Plain::Binding(false, self.binding(variable, pattern)?, then.clone().into())),
            false => Some(Plain::Binding(false, pattern, self.some_value(variable, then.clone()).into())),
        });
        Some(Plain::junction(false, cases.collect::<Option<_>>()?))
    }

    /// The pattern with the variable as one of its own, if the first offer that reads it is just that.
    fn binding(&self, variable: VarId, mut pattern: Pattern) -> Option<Pattern> {
        let first = pattern.offers().find(|offer| reads(offer, variable))?;
        if first.kind != ExprKind::Var(variable)
            || is_signed(&first.ty) != is_signed(&self.model[variable].ty)
        {
            return None;
        }
        pattern.variables.push(variable);
        pattern.guard = Expr::all([self.bounds(variable), pattern.guard]);
        Some(pattern)
    }

    /// `exists` in an action formula.
    pub(super) fn some(
        &mut self,
        step: &Step,
        variables: &[VarId],
        body: &Expr,
        outer: &Values,
    ) -> Converted<Steps> {
        let Some((&variable, later)) = variables.split_first() else { return self.steps(step, body, outer) };
        let with = |value| outer.clone().into_iter().chain([(variable, value)]).collect();
        let own = twin(&mut self.model, variable);
        let inner = self.some(step, later, body, &with(self.model.read(own)));
        let bound = |it: Pattern| if it.reads(own) { self.binding(own, it) } else { Some(it) };
        let patterns = inner.as_ref().ok().and_then(Steps::patterns);
        let cases =
            patterns.and_then(|all| all.into_iter().map(|it| bound(it).map(Steps::Pattern)).collect());
        Ok(match (cases, self.constants(variable)) {
            (Some(cases), _) => Steps::Junction(false, cases),
            (None, Some(constants)) => {
                let cases = constants.into_iter().map(|it| self.some(step, later, body, &with(it)));
                Steps::Junction(false, cases.collect::<Converted<_>>()?)
            }
            (None, None) => Steps::Exists(vec![own], inner?.into()),
        })
    }
}

/// A formula as a choice of patterns for one step, and what must hold after it. Tests hold in every state alike.
fn first_step(formula: &Plain) -> Option<(Vec<Pattern>, Plain)> {
    match formula {
        Plain::Modal(false, Regular::Step(steps), then) => Some((steps.patterns()?, Plain::clone(then))),
        Plain::Binding(false, pattern, then) => Some((vec![pattern.clone()], Plain::clone(then))),
        Plain::Junction(true, parts) => {
            let (mut tests, others): (Vec<Plain>, Vec<Plain>) =
                parts.iter().cloned().partition(|it| matches!(it, Plain::Test(_)));
            let [only] = &others[..] else { return None };
            let (patterns, then) = deeper(|| first_step(only))?;
            tests.push(then);
            Some((patterns, Plain::junction(true, tests)))
        }
        _ => None,
    }
}
