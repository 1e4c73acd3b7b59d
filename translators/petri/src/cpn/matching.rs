//! Applies the clauses of a function. What is known of the arguments is matched now, and their data at run time.

use pahub_ir::{Arm, Expr, ExprKind, Pattern, Type};
use pahub_petri::ml::typed::{self, Clause};
use pahub_source::{Diagnostic, Span, deeper};

use super::specialise::{Scope, Specialiser, UNNAMED, Value, literal};
use crate::{Translated, names};

impl<'a> Specialiser<'a> {
    pub fn cases(
        &mut self,
        clauses: &'a [Clause],
        scope: &Scope<'a>,
        mut arguments: Vec<Value<'a>>,
        ty: Type,
        span: Span,
    ) -> Translated<Expr> {
        let mut bindings = Vec::new();
        let mut arms = Vec::new();
        for argument in &mut arguments {
            argument.for_each_datum(&mut |datum| {
                if !matches!(datum.kind, ExprKind::Var(_) | ExprKind::Literal(_)) {
                    let variable = self.model.new_variable(UNNAMED, datum.ty.clone());
                    bindings.push((variable, std::mem::replace(datum, self.model.read(variable))));
                }
            });
        }
        let later = arguments.split_off(clauses[0].patterns.len());
        let mut subjects = Vec::new();
        for clause in clauses {
            let mut inner = scope.clone();
            let mut columns = Vec::new();
            for (pattern, argument) in clause.patterns.iter().zip(&arguments) {
                self.columns(pattern, argument, &mut inner, &mut columns)
                    .map_err(|error| error.at(span, "here"))?;
            }
            let patterns: Vec<Pattern>;
            (subjects, patterns) = columns.into_iter().unzip();
            let is_last = patterns.iter().all(|pattern| *pattern == Pattern::Any);
            arms.push(Arm::new(patterns, self.apply(&clause.body, &inner, later.clone())?));
            if is_last {
                break;
            }
        }
        let is_total =
            clauses.iter().any(|clause| clause.patterns.iter().all(typed::Pattern::is_irrefutable));
        if !is_total && self.program.may_handle("Match") {
            let body = self.raise("Match", ty.clone(), span);
            arms.push(Arm::new(vec![Pattern::Any; subjects.len()], body));
        }
        for column in (0..subjects.len()).rev() {
            if arms.iter().all(|arm| arm.patterns[column] == Pattern::Any) {
                subjects.remove(column);
                arms.iter_mut().for_each(|arm| _ = arm.patterns.remove(column));
            }
        }
        let body = match subjects.is_empty() {
            true => arms.swap_remove(0).body,
            false => Expr::matching(subjects, arms, ty).at(self.pos(span)),
        };
        Ok(Expr::let_in(bindings, body))
    }

    /// Adds each datum of a value, with the pattern that it must match.
    fn columns(
        &mut self,
        pattern: &typed::Pattern,
        value: &Value<'a>,
        scope: &mut Scope<'a>,
        columns: &mut Vec<(Expr, Pattern)>,
    ) -> Translated<()> {
        match (pattern, value) {
            (typed::Pattern::Bind(local, inner), _) => {
                if let Value::Data(Expr { kind: ExprKind::Var(variable), .. }) = value
                    && self.model[*variable].name == UNNAMED
                {
                    self.model[*variable].name = names::identifier(&self.program.locals[*local]);
                }
                scope.values.insert(*local, value.clone());
                self.columns(inner, value, scope, columns)?;
            }
            (_, Value::Data(datum)) => {
                columns.push((datum.clone(), self.pattern(pattern, &datum.ty, scope)?))
            }
            (_, Value::Fields(fields, _)) => {
                fields.iter().try_for_each(|(label, field)| {
                    deeper(|| self.columns(field_of(pattern, label), field, scope, columns))
                })?;
            }
            (_, Value::Closure(..)) => {}
        }
        Ok(())
    }

    fn pattern(&mut self, pattern: &typed::Pattern, ty: &Type, scope: &mut Scope<'a>) -> Translated<Pattern> {
        deeper(|| {
            Ok(match (pattern, ty) {
                (typed::Pattern::Any, _) => Pattern::Any,
                (typed::Pattern::Nil, _) => Pattern::Nil,
                (typed::Pattern::Literal(value), _) => Pattern::Literal(literal(value)),
                (typed::Pattern::Bind(local, inner), _) => {
                    let variable =
                        self.model.new_variable(names::identifier(&self.program.locals[*local]), ty.clone());
                    scope.values.insert(*local, Value::Data(self.model.read(variable)));
                    Pattern::Bind(variable, Box::new(self.pattern(inner, ty, scope)?))
                }
                (typed::Pattern::Cons(parts), Type::List(element)) => Pattern::cons(
                    self.pattern(&parts[0], element, scope)?,
                    self.pattern(&parts[1], ty, scope)?,
                ),
                (typed::Pattern::Construct(position, inner), Type::Data(data)) => {
                    let fields = self.model[*data].constructors[*position].fields.clone();
                    let inner =
                        inner.iter().zip(fields).map(|(inner, field)| self.pattern(inner, &field.ty, scope));
                    Pattern::Construct(*position as u32, inner.collect::<Translated<_>>()?)
                }
                (typed::Pattern::Record(_), Type::Tuple(_) | Type::Data(_)) => {
                    let parts = self
                        .fields(ty)
                        .into_iter()
                        .map(|(label, ty)| self.pattern(field_of(pattern, &label), &ty, scope));
                    match parts.collect::<Translated<Vec<_>>>()? {
                        parts if parts.iter().all(|part| *part == Pattern::Any) => Pattern::Any,
                        parts if matches!(ty, Type::Tuple(_)) => Pattern::Tuple(parts),
                        parts => Pattern::Construct(0, parts),
                    }
                }
                _ => return Err(Diagnostic::error("this record pattern needs a type")),
            })
        })
    }
}

fn field_of<'p>(record: &'p typed::Pattern, label: &str) -> &'p typed::Pattern {
    let fields = if let typed::Pattern::Record(fields) = record { &fields[..] } else { &[] };
    fields.iter().find(|(own, _)| own == label).map_or(&typed::Pattern::Any, |(_, field)| field)
}
