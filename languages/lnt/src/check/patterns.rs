//! Types patterns, from the type of the value that they match.

use pahub_source::{Ident, Span, deeper};

use super::Checker;
use super::calls::{arrange, names};
use crate::ast::{self, Argument, ExprKind};
use crate::typed::{Builtin, Form, INVALID, Operation, Pattern, PatternKind, TypeId, VariableId};

fn positional(values: &[&ast::Expr]) -> Vec<Argument> {
    values.iter().map(|&value| Argument::value(value.clone())).collect()
}

impl Checker {
    pub(super) fn variable_named(&mut self, name: &Ident) -> Option<VariableId> {
        self.variables.find("variable", name).map_err(|error| self.report(error)).ok()
    }

    /// A pattern that must show its own type: an offer on a gate of channel `any`.
    pub(super) fn infer_pattern(&mut self, source: &ast::Expr) -> Option<Pattern> {
        let ty = match &source.kind {
            ExprKind::Any(Some(of)) | ExprKind::Of(_, of) => self.type_named(of),
            ExprKind::As(name, _) => {
                self.variable_named(name).map(|variable| self.program.variables[variable].ty)?
            }
            ExprKind::Any(None) => {
                return self.wrong("this offer has no type", source.span, "write `?any T`");
            }
            ExprKind::Call(ast::Call { name, .. }) | ExprKind::Infix(_, name, _) => {
                let mut types: Vec<TypeId> =
                    self.signatures(&name.text).iter().filter_map(|each| each.result).collect();
                types.dedup();
                let mark = self.errors.len();
                types.retain(|&ty| self.pattern(source, ty).is_some());
                self.errors.truncate(mark);
                match types[..] {
                    [ty] => ty,
                    _ => return self.wrong("this pattern has no single type", source.span, "write `P of T`"),
                }
            }
            _ => self.infer(source)?.ty,
        };
        self.pattern(source, ty)
    }

    fn same_type(&mut self, found: TypeId, ty: TypeId, span: Span) -> Option<()> {
        if found != ty && found != INVALID && ty != INVALID {
            let caption = format!("expected {}, found {}", self.type_name(ty), self.type_name(found));
            self.error("type mismatch", span, caption);
        }
        (found == ty).then_some(())
    }

    pub(super) fn pattern(&mut self, source: &ast::Expr, ty: TypeId) -> Option<Pattern> {
        let kind = deeper(|| self.pattern_kind(source, ty))?;
        Some(Pattern { kind, ty, span: source.span })
    }

    fn bind(&mut self, name: &Ident, inner: Pattern) -> Option<PatternKind> {
        let variable = self.variable_named(name)?;
        self.same_type(self.program.variables[variable].ty, inner.ty, name.span)?;
        Some(PatternKind::Bind(variable, Box::new(inner)))
    }

    fn pattern_kind(&mut self, source: &ast::Expr, ty: TypeId) -> Option<PatternKind> {
        match &source.kind {
            ExprKind::Any(None) => Some(PatternKind::Any),
            ExprKind::Any(Some(of)) => {
                let found = self.type_named(of);
                self.same_type(found, ty, source.span).map(|()| PatternKind::Any)
            }
            ExprKind::Name(name) if self.has_variable(&name.text) => {
                self.bind(name, Pattern { kind: PatternKind::Any, ty, span: source.span })
            }
            ExprKind::As(name, inner) => self.pattern(inner, ty).and_then(|inner| self.bind(name, inner)),
            ExprKind::Of(inner, of) => {
                let found = self.type_named(of);
                self.same_type(found, ty, source.span).and_then(|()| self.pattern_kind(inner, ty))
            }
            ExprKind::Name(name) => self.applied_pattern(name, &[], source, ty),
            ExprKind::Call(call) => self.applied_pattern(&call.name, &call.arguments, source, ty),
            ExprKind::Infix(left, name, right) => {
                self.applied_pattern(name, &positional(&[left, right]), source, ty)
            }
            ExprKind::List(elements) => self.list_pattern(elements, source, ty),
            _ => self.constant(source, ty),
        }
    }

    fn list_pattern(
        &mut self,
        elements: &[ast::Expr],
        source: &ast::Expr,
        ty: TypeId,
    ) -> Option<PatternKind> {
        if let Form::Collection { element, .. } = self.program.types[ty].form {
            let elements: Option<Vec<Pattern>> =
                elements.iter().map(|each| self.pattern(each, element)).collect();
            return Some(PatternKind::List(elements?, None));
        }
        let name = |text: &str| Ident::new(text, source.span);
        let Some((first, rest)) = elements.split_first() else {
            return self.applied_pattern(&name("nil"), &[], source, ty);
        };
        let rest = ast::Expr { kind: ExprKind::List(rest.to_vec()), span: source.span };
        self.applied_pattern(&name("cons"), &positional(&[first, &rest]), source, ty)
    }

    fn applied_pattern(
        &mut self,
        name: &Ident,
        actuals: &[Argument],
        source: &ast::Expr,
        ty: TypeId,
    ) -> Option<PatternKind> {
        let mark = self.errors.len();
        let mut tried = false;
        for signature in self.signatures(&name.text).to_vec().iter().filter(|each| each.result == Some(ty)) {
            let (Operation::Construct(_) | Operation::Builtin(Builtin::Cons)) = signature.operation else {
                continue;
            };
            let Some(actuals) = arrange(actuals, &names(&signature.parameters)) else { continue };
            self.errors.truncate(mark);
            tried = true;
            let fields = signature.parameters.iter().zip(actuals).map(|(field, actual)| match actual {
                Some(actual) => self.pattern(&actual.value, field.ty),
                None => Some(Pattern { kind: PatternKind::Any, ty: field.ty, span: source.span }),
            });
            let Some(mut fields) = fields.collect::<Option<Vec<Pattern>>>() else { continue };
            return Some(match signature.operation {
                Operation::Construct(index) => PatternKind::Construct(index, fields),
                _ => {
                    let rest = fields.pop().map(Box::new);
                    PatternKind::List(fields, rest)
                }
            });
        }
        if tried { None } else { self.constant(source, ty) }
    }

    fn constant(&mut self, source: &ast::Expr, ty: TypeId) -> Option<PatternKind> {
        let value = self.expect(source, ty)?;
        let mut variable = None;
        value.each_variable(&mut |_, span| variable = Some(span));
        match variable {
            Some(span) => self.wrong(
                "a pattern can bind variables only under constructors",
                span,
                "this is under a function",
            ),
            None => Some(PatternKind::Constant(value)),
        }
    }
}
