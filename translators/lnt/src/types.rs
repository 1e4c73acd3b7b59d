//! Types, and the conditions that the IR's types do not express.

use std::sync::Arc;

use pahub_ir::{ArrayType, Constructor, Expr, ExprKind, Field, IntType, Literal, Op, Type};
use pahub_lnt::typed::{BOOL, CHAR, Form, INT, NAT, Numbers, REAL, STRING, TypeId};
use pahub_source::{Diagnostic, deeper};

use crate::{Bindings, Lowering};

fn clamp(value: i128) -> i64 {
    value.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

fn integers(name: &str, (low, high): (i128, i128), signed: bool, enumerated: Option<(i128, i128)>) -> Type {
    let enumerated =
        enumerated.filter(|&bounds| bounds != (low, high)).map(|(low, high)| (clamp(low), clamp(high)));
    Type::Int(Arc::new(IntType {
        name: name.into(),
        min: Some(clamp(low)),
        max: Some(clamp(high)),
        signed,
        enumerated,
    }))
}

pub(crate) fn literal(value: i128, ty: Type) -> Expr {
    match ty {
        Type::Char => Expr::literal(Literal::Char(char::from(value as u8)), ty),
        _ => Expr::int(value, ty),
    }
}

fn between(value: &Expr, (low, high): (i128, i128)) -> Expr {
    let bound = |op, bound| Expr::test(op, [value.clone(), literal(bound, value.ty.clone())]);
    Expr::all([bound(Op::Ge, low), bound(Op::Le, high)])
}

impl Lowering<'_> {
    pub(crate) fn numbers(&self, ty: TypeId) -> Option<Numbers> {
        [(NAT, self.program.nat), (INT, self.program.int)]
            .into_iter()
            .find(|(id, _)| *id == ty)
            .map(|(_, numbers)| numbers)
    }

    pub(crate) fn ty(&mut self, id: TypeId) -> Type {
        if let Some(known) = self.types.get(&id) {
            return known.clone();
        }
        let ty = match self.contains_itself(id) {
            false => deeper(|| self.new_type(id)),
            true => {
                let name = &self.program.types[id].name;
                let error =
                    Diagnostic::error(format!("type `{}` contains itself without a constructor", name.text));
                self.errors.push(error.at(name.span, "this is not supported"));
                Type::Bool
            }
        };
        self.types.insert(id, ty.clone());
        ty
    }

    fn contains_itself(&self, id: TypeId) -> bool {
        let inner = |&ty: &TypeId| match self.program.types[ty].form {
            Form::Collection { element, .. } | Form::Array { element, .. } => Some(element),
            ref form => form.base(),
        };
        std::iter::successors(inner(&id), inner).take(self.program.types.len()).any(|ty| ty == id)
    }

    fn new_type(&mut self, id: TypeId) -> Type {
        let source = &self.program.types[id];
        let name = &source.name.text;
        match &source.form {
            Form::Predefined => match (id, self.numbers(id)) {
                (_, Some(numbers)) => integers(name, numbers.bounds, id == INT, Some(numbers.enumerated)),
                (BOOL, _) => Type::Bool,
                (REAL, _) => Type::Float,
                (CHAR, _) => Type::Char,
                (STRING, _) => Type::String,
                _ => Type::Name,
            },
            Form::External => {
                self.refuse_external("type", &source.name);
                Type::Bool
            }
            Form::Constructors(constructors) => {
                let is_list = matches!(&constructors[..], [a, b] if a.fields.len() + b.fields.len() == 2 && a.fields.len() != 1);
                let data = self.model.new_data_type(name, Vec::new());
                self.model[data].spelled_as_list = source.spelled_as_list && is_list;
                self.types.insert(id, Type::Data(data));
                for constructor in constructors {
                    let fields = constructor
                        .fields
                        .iter()
                        .map(|field| Field { name: field.name.text.clone(), ty: self.ty(field.ty) });
                    let fields = fields.collect();
                    let name = (self.spell)(&constructor.name.text);
                    self.model[data].constructors.push(Constructor { name, fields });
                }
                Type::Data(data)
            }
            Form::Collection { element, .. } => Type::List(Arc::new(self.ty(*element))),
            Form::Array { low, high, element } => {
                let name = (self.spell)(name);
                let length = (high - low + 1) as u32;
                Type::Array(Arc::new(ArrayType { name, element: self.ty(*element), length }))
            }
            Form::Range { base: CHAR, .. } => Type::Char,
            Form::Range { low, high, base } => integers(name, (*low, *high), *base == INT, None),
            Form::Predicate { base, .. } => match self.ty(*base) {
                Type::Int(base) => {
                    Type::Int(Arc::new(IntType { name: name.clone(), ..IntType::clone(&base) }))
                }
                base => base,
            },
        }
    }

    /// What a value of a range or predicate type satisfies besides being one of its base type.
    pub(crate) fn invariant(&mut self, value: &Expr, ty: TypeId) -> Expr {
        match &self.program.types[ty].form {
            Form::Range { low, high, .. } => between(value, (*low, *high)),
            Form::Predicate { condition: Some((variable, condition)), .. } => {
                if !self.predicates.contains_key(&ty) {
                    let mut bindings = Bindings::new();
                    let name = format!("is_{}", self.program.types[ty].name.text);
                    let parameters = vec![self.bind(*variable, &mut bindings)];
                    let id = self.model.new_function(name, parameters, Type::Bool);
                    self.predicates.insert(ty, id);
                    self.model[id].body = self.expression(condition, &bindings);
                }
                Expr::new(ExprKind::Call(self.predicates[&ty], vec![value.clone()]), Type::Bool)
            }
            _ => Expr::bool(true),
        }
    }

    /// The condition under which a chosen value of the IR's type is one of the source's.
    /// If no partner can offer it, `enumerated` also keeps its numbers within the bounds of the pragmas.
    pub fn membership(&mut self, value: &Expr, ty: TypeId, enumerated: bool) -> Expr {
        self.membership_within(value, ty, enumerated, &mut Vec::new())
    }

    /// A recursive type is infinite: its values come from a partner, and need no test.
    fn membership_within(
        &mut self,
        value: &Expr,
        ty: TypeId,
        enumerated: bool,
        outer: &mut Vec<TypeId>,
    ) -> Expr {
        if outer.contains(&ty) {
            return Expr::bool(true);
        }
        outer.push(ty);
        let mut conditions = Vec::new();
        match &self.program.types[ty].form {
            Form::Predefined => {
                let narrowed =
                    self.numbers(ty).filter(|numbers| enumerated && numbers.enumerated != numbers.bounds);
                conditions.extend(narrowed.map(|numbers| between(value, numbers.enumerated)));
            }
            Form::Range { base: CHAR, .. } => conditions.push(self.invariant(value, ty)),
            Form::Predicate { base, .. } => {
                conditions.extend([
                    self.membership_within(value, *base, enumerated, outer),
                    self.invariant(value, ty),
                ]);
            }
            Form::Array { low, high, element } => {
                for index in 0..=high - low {
                    let cell = Expr::op(Op::Index, [value.clone(), Expr::integer(index)], self.ty(*element));
                    conditions.push(self.membership_within(&cell, *element, enumerated, outer));
                    if conditions[0].is_true() {
                        break;
                    }
                }
            }
            Form::Constructors(constructors) => {
                for (constructor, source) in (0..).zip(constructors) {
                    let fields = Expr::all((0..).zip(&source.fields).map(|(index, field)| {
                        let part =
                            Expr::op(Op::Field(constructor, index), [value.clone()], self.ty(field.ty));
                        self.membership_within(&part, field.ty, enumerated, outer)
                    }));
                    let other = Expr::test(Op::Is(constructor), [value.clone()]).negated();
                    conditions.extend((!fields.is_true()).then(|| Expr::test(Op::Or, [other, fields])));
                }
            }
            Form::Range { .. } | Form::Collection { .. } | Form::External => {}
        }
        outer.pop();
        Expr::all(conditions)
    }
}
