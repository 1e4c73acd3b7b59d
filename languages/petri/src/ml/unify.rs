//! Unification and generalisation, with Rémy's levels ("Extension of ML type system with a sorted equation theory
//! on types", 1992).

use pahub_source::{Diagnostic, Span, deeper};

use super::Checker;
use super::declarations::{Checked, Scheme};
use super::typed::{Head, Type};

/// A few lines of ML can make types whose size doubles with each.
const MAX_TYPE_SIZE: usize = 100_000;

/// A record type has a field, of which the other fields are not known yet.
pub(super) struct Field {
    record: Type,
    label: String,
    ty: Type,
    span: Span,
}

impl Checker {
    pub(super) fn fresh(&mut self) -> Type {
        self.program.solutions.push(None);
        self.levels.push(self.level);
        Type::Variable(self.levels.len() - 1)
    }

    /// The variables of a type that are not settled, or `None` if the type is too large.
    fn variables(&self, ty: &Type) -> Option<Vec<usize>> {
        let mut found = Vec::new();
        let mut pending = vec![ty];
        for _ in 0..MAX_TYPE_SIZE {
            match pending.pop().map(|ty| self.program.outermost(ty)) {
                None => return Some(found),
                Some(Type::Variable(variable)) if !found.contains(variable) => found.push(*variable),
                Some(other) => pending.extend(other.parts()),
            }
        }
        None
    }

    fn unifies(&mut self, left: &Type, right: &Type, trail: &mut Vec<usize>) -> bool {
        let left = self.program.outermost(left).clone();
        let right = self.program.outermost(right).clone();
        let is_alike = match (&left, &right) {
            (Type::Variable(left), Type::Variable(right)) if left == right => true,
            (&Type::Variable(variable), other) | (other, &Type::Variable(variable)) => {
                let Some(inner) = self.variables(other).filter(|inner| !inner.contains(&variable)) else {
                    return false;
                };
                inner
                    .into_iter()
                    .for_each(|inner| self.levels[inner] = self.levels[inner].min(self.levels[variable]));
                self.program.solutions[variable] = Some(other.clone());
                trail.push(variable);
                return true;
            }
            (Type::Named(left, _), Type::Named(right, _)) => left == right,
            (Type::Record(left), Type::Record(right)) => {
                left.iter().map(|it| &it.0).eq(right.iter().map(|it| &it.0))
            }
            _ => false,
        };
        is_alike
            && left
                .parts()
                .into_iter()
                .zip(right.parts())
                .all(|(left, right)| deeper(|| self.unifies(left, right, trail)))
    }

    /// If the types cannot be made equal, nothing changes.
    pub(crate) fn unify(&mut self, found: &Type, due: &Type, span: Span) -> Checked<()> {
        let mut trail = Vec::new();
        if self.unifies(found, due, &mut trail) {
            return Ok(());
        }
        trail.into_iter().for_each(|variable| self.program.solutions[variable] = None);
        let message =
            format!("type mismatch: expected {}, found {}", self.spell(due, 0), self.spell(found, 0));
        Err(Diagnostic::error(message).at(span, "here"))
    }

    pub(super) fn generalised(&self, ty: Type) -> Scheme {
        let mut generic = self.variables(&ty).unwrap_or_default();
        generic.retain(|&variable| self.levels[variable] > self.level);
        Scheme { generic, ty }
    }

    pub(super) fn instance(&mut self, scheme: &Scheme) -> Type {
        let arguments: Vec<Type> = scheme.generic.iter().map(|_| self.fresh()).collect();
        self.applied(scheme, &arguments)
    }

    pub(super) fn applied(&self, scheme: &Scheme, arguments: &[Type]) -> Type {
        if arguments.is_empty() {
            return scheme.ty.clone();
        }
        self.program.substituted(&scheme.ty, &|variable| {
            scheme
                .generic
                .iter()
                .position(|&it| it == variable)
                .map_or(Type::Variable(variable), |at| arguments[at].clone())
        })
    }

    /// The type of a field. While the record's type is unknown, neither type is generalised.
    pub(super) fn field(&mut self, record: &Type, label: &str, span: Span) -> Checked<Type> {
        match self.program.outermost(record).clone() {
            Type::Record(ref fields) if let Some((_, ty)) = fields.iter().find(|(own, _)| own == label) => {
                Ok(ty.clone())
            }
            Type::Variable(variable) => {
                let ty = self.fresh();
                (self.levels[variable], *self.levels.last_mut().expect("one was just made")) = (0, 0);
                self.fields.push(Field {
                    record: record.clone(),
                    label: label.to_owned(),
                    ty: ty.clone(),
                    span,
                });
                Ok(ty)
            }
            other => {
                Err(Diagnostic::error(format!("the type {} has no field `{label}`", self.spell(&other, 0)))
                    .at(span, "here"))
            }
        }
    }

    /// Checks the fields of the records whose types have become known.
    pub(crate) fn settle_fields(&mut self) -> Checked<()> {
        let is_known = |this: &Checker, field: &Field| {
            !matches!(this.program.outermost(&field.record), Type::Variable(_))
        };
        while let Some(position) = self.fields.iter().position(|field| is_known(self, field)) {
            let Field { record, label, ty, span } = self.fields.swap_remove(position);
            let found = self.field(&record, &label, span)?;
            self.unify(&found, &ty, span)?;
        }
        Ok(())
    }

    fn spell(&self, ty: &Type, depth: u32) -> String {
        let ty = self.program.outermost(ty);
        if depth > 4 {
            return "..".to_owned();
        }
        let parts: Vec<String> = ty.parts().into_iter().map(|part| self.spell(part, depth + 1)).collect();
        let text = match ty {
            Type::Variable(_) => return "_".to_owned(),
            Type::Named(Head::Function, _) => parts.join(" -> "),
            Type::Named(Head::Data(data), _) => {
                return [parts, vec![self.program.datatypes[*data].name.clone()]].concat().join(" ");
            }
            Type::Named(head, _) => {
                return [parts, vec![format!("{head:?}").to_lowercase()]].concat().join(" ");
            }
            Type::Record(_) if parts.is_empty() => return "unit".to_owned(),
            Type::Record(_) if ty.is_tuple() => parts.join(" * "),
            Type::Record(fields) => {
                let fields: Vec<String> =
                    fields.iter().zip(parts).map(|((label, _), ty)| format!("{label}: {ty}")).collect();
                return format!("{{{}}}", fields.join(", "));
            }
        };
        if depth > 0 { format!("({text})") } else { text }
    }
}
