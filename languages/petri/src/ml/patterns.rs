//! The types of patterns, whose variables join the scope.

use pahub_source::{Span, deeper};

use super::declarations::{Checked, error};
use super::infer::{record_type, type_of};
use super::syntax::{self, PatternKind};
use super::typed::{Head, Kind, Pattern, Type};
use super::{Checker, Entry};

impl Checker {
    pub(super) fn pattern(&mut self, pattern: &syntax::Pattern, ty: &Type) -> Checked<Pattern> {
        let span = pattern.span;
        deeper(|| match &pattern.kind {
            PatternKind::Any => Ok(Pattern::Any),
            PatternKind::Literal(literal) => {
                self.unify(&type_of(literal), ty, span).map(|()| Pattern::Literal(literal.clone()))
            }
            PatternKind::Name(name) => self.named(name, ty, span),
            PatternKind::As(name, inner) => self.pattern(inner, ty).map(|inner| self.bind(name, ty, inner)),
            PatternKind::Typed(inner, written) => {
                let written = self.ty(written)?;
                self.unify(&written, ty, span).and_then(|()| self.pattern(inner, ty))
            }
            PatternKind::Construct(name, inner) => self.construct(name, inner, ty, span),
            PatternKind::List(elements) => {
                let element = self.element(ty, span)?;
                let elements =
                    elements.iter().map(|it| self.pattern(it, &element)).collect::<Checked<Vec<_>>>()?;
                Ok(elements
                    .into_iter()
                    .rfold(Pattern::Nil, |rest, first| Pattern::Cons(Box::new([first, rest]))))
            }
            PatternKind::Record(fields, is_open) => {
                if !is_open {
                    let own = record_type(
                        fields.iter().map(|(label, _)| (label.clone(), self.fresh())).collect(),
                        span,
                    )?;
                    self.unify(&own, ty, span)?;
                }
                let fields = fields.iter().map(|(label, field)| {
                    let due = self.field(ty, label, field.span)?;
                    Ok((label.clone(), self.pattern(field, &due)?))
                });
                fields.collect::<Checked<_>>().map(Pattern::Record)
            }
        })
    }

    fn element(&mut self, list: &Type, span: Span) -> Checked<Type> {
        let element = self.fresh();
        self.unify(&element.clone().list(), list, span).map(|()| element)
    }

    fn bind(&mut self, name: &str, ty: &Type, inner: Pattern) -> Pattern {
        let local = self.new_local(name);
        self.add(name, Entry::Value(Kind::Local(local), ty.clone().into()));
        Pattern::Bind(local, Box::new(inner))
    }

    fn named(&mut self, name: &str, ty: &Type, span: Span) -> Checked<Pattern> {
        if name == "nil" {
            return self.element(ty, span).map(|_| Pattern::Nil);
        }
        if let Some(Entry::Exception(_)) = self.entry(name) {
            return Err(error(format!("exceptions as values are not supported: `{name}`"), span));
        }
        let Some(Entry::Constant(kind, scheme)) = self.entry(name).cloned() else {
            return Ok(self.bind(name, ty, Pattern::Any));
        };
        let own = self.instance(&scheme);
        if let Type::Named(Head::Function, _) = own {
            return Err(error(format!("the constructor `{name}` needs an argument"), span));
        }
        self.unify(&own, ty, span)?;
        Ok(match kind {
            Kind::Constructor(position) => Pattern::Construct(position, None),
            Kind::Literal(literal) => Pattern::Literal(literal),
            _ => Pattern::Any,
        })
    }

    fn construct(&mut self, name: &str, inner: &syntax::Pattern, ty: &Type, span: Span) -> Checked<Pattern> {
        match (self.entry(name).cloned(), &inner.kind) {
            (_, PatternKind::Record(pair, false)) if name == "::" && pair.len() == 2 => {
                let element = self.element(ty, span)?;
                Ok(Pattern::Cons(Box::new([
                    self.pattern(&pair[0].1, &element)?,
                    self.pattern(&pair[1].1, ty)?,
                ])))
            }
            (Some(Entry::Constant(Kind::Constructor(position), scheme)), _) => {
                let own = self.instance(&scheme);
                let argument = self.fresh();
                self.unify(&own, &argument.clone().to(ty.clone()), span)?;
                Ok(Pattern::Construct(position, Some(Box::new(self.pattern(inner, &argument)?))))
            }
            _ => Err(error(format!("`{name}` is no constructor"), span)),
        }
    }
}
