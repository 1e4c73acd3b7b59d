//! ML's types in the IR. A record is data with one constructor, and a datatype has a copy for each instance.

use pahub_ir::{Constructor, Field, Type};
use pahub_petri::ml::typed::{self, Head};
use pahub_source::{Diagnostic, deeper};

use super::specialise::{Instance, Scope, Specialiser, is_huge};
use crate::{Translated, build, names};

type Fields = Vec<(String, typed::Type)>;

impl Specialiser<'_> {
    /// The type without variables. One that nothing settles does not matter, or is ML's default for arithmetic.
    pub fn ground(&self, ty: &typed::Type, instance: &Instance) -> typed::Type {
        let default = || typed::Type::simple(Head::Int);
        self.program.substituted(ty, &|variable| instance.get(&variable).cloned().unwrap_or_else(default))
    }

    /// Gives the variables of a type the values that make it the ground one.
    pub fn match_types(&self, general: &typed::Type, ground: &typed::Type, instance: &mut Instance) {
        match self.program.outermost(general) {
            typed::Type::Variable(variable) => _ = instance.insert(*variable, ground.clone()),
            general => general.parts().into_iter().zip(ground.parts()).for_each(|(general, ground)| {
                deeper(|| self.match_types(general, ground, instance));
            }),
        }
    }

    pub fn ty(&mut self, ty: &typed::Type, scope: &Scope) -> Translated<Type> {
        self.ground_ty(&self.ground(ty, &scope.instance))
    }

    pub fn ground_ty(&mut self, ty: &typed::Type) -> Translated<Type> {
        if let Some(known) = self.types.get(ty) {
            return Ok(known.clone());
        }
        let translated = deeper(|| match ty {
            _ if is_huge(ty) => Err(Diagnostic::error("a type is too large")),
            typed::Type::Named(Head::Bool, _) => Ok(Type::Bool),
            typed::Type::Named(Head::Int, _) | typed::Type::Variable(_) => Ok(Type::integer()),
            typed::Type::Named(Head::Real, _) => Ok(Type::Float),
            typed::Type::Named(Head::Char, _) => Ok(Type::Char),
            typed::Type::Named(Head::String, _) => Ok(Type::String),
            typed::Type::Named(Head::List, element) => Ok(build::list_of(&self.ground_ty(&element[0])?)),
            typed::Type::Named(Head::Function, _) => {
                Err(Diagnostic::error("functions inside data are not supported"))
            }
            typed::Type::Named(Head::Data(data), arguments) => {
                let datatype = &self.program.datatypes[*data];
                let instance = datatype.parameters.iter().copied().zip(arguments.iter().cloned()).collect();
                let constructors = datatype.constructors.iter().map(|(name, argument)| {
                    let field = |argument| {
                        (format!("of_{}", names::identifier(name)), self.ground(argument, &instance))
                    };
                    (name.clone(), argument.iter().map(field).collect())
                });
                self.data(ty, &datatype.name, constructors.collect())
            }
            typed::Type::Record(fields) if ty.is_tuple() => fields
                .iter()
                .map(|(_, part)| self.ground_ty(part))
                .collect::<Translated<_>>()
                .map(Type::Tuple),
            typed::Type::Record(fields) if fields.is_empty() => {
                self.data(ty, "Unit", vec![("unit".to_owned(), Vec::new())])
            }
            typed::Type::Record(fields) => {
                let mut fields = fields.to_vec();
                let named = self.program.records.iter().find(|record| record.0 == *ty);
                fields.sort_by_key(|(label, _)| {
                    named.and_then(|(_, _, order)| order.iter().position(|it| it == label))
                });
                let name = named.map_or("record", |(_, name, _)| name);
                self.data(ty, name, vec![(name.to_owned(), fields)])
            }
        })?;
        self.types.insert(ty.clone(), translated.clone());
        Ok(translated)
    }

    fn data(
        &mut self,
        ty: &typed::Type,
        name: &str,
        constructors: Vec<(String, Fields)>,
    ) -> Translated<Type> {
        let data = self.model.new_data_type(name, Vec::new());
        self.types.insert(ty.clone(), Type::Data(data));
        for (name, fields) in constructors {
            let fields = fields.into_iter().map(|(name, ty)| Ok(Field { name, ty: self.ground_ty(&ty)? }));
            let fields = fields.collect::<Translated<_>>()?;
            self.model[data].constructors.push(Constructor { name, fields });
        }
        Ok(Type::Data(data))
    }

    /// The labels of a tuple or a record, in the order of the IR, with their types.
    pub fn fields(&self, record: &Type) -> Vec<(String, Type)> {
        match record {
            Type::Tuple(parts) => {
                (1..).map(|position: u32| position.to_string()).zip(parts.iter().cloned()).collect()
            }
            Type::Data(data) => self.model[*data].constructors[0]
                .fields
                .iter()
                .map(|it| (it.name.clone(), it.ty.clone()))
                .collect(),
            _ => Vec::new(),
        }
    }
}
