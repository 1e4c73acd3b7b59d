//! PNML's sorts and their values.

use pahub_ir::{Constructor, Expr, Type};
use pahub_petri::xml::Element;
use pahub_source::deeper;

use super::{Translator, number};
use crate::net::{Colour, Key, Ordinal};
use crate::{Translated, build, names};

impl<'a> Translator<'a> {
    pub(super) fn sort(&mut self, sort: &'a Element, name: &str) -> Translated<Type> {
        Ok(match sort.name.as_str() {
            "usersort" => {
                let (_, declaration, _) = self.referent(sort, "declaration")?;
                deeper(|| self.named_sort(declaration))?
            }
            "dot" => self.dot(),
            "bool" => Type::Bool,
            "integer" => Type::integer(),
            "natural" => build::natural(),
            "positive" => Type::int("Pos", Some(1), None),
            "string" => Type::String,
            "list" => build::list_of(&self.sort(sort.first_child()?, "")?),
            "finiteintrange" => match (number(sort, "start")?, number(sort, "end")?) {
                (start, end) if start <= end => Type::int(name, Some(start), Some(end)),
                _ => return Err(sort.error("this range is empty")),
            },
            "cyclicenumeration" | "finiteenumeration" => self.constants(sort, "feconstant", name)?,
            "productsort" => {
                sort.first_child()?;
                let parts = sort.children.iter().map(|part| deeper(|| self.sort(part, "")));
                let mut parts = parts.collect::<Translated<Vec<_>>>()?;
                if parts.len() == 1 { parts.remove(0) } else { Type::Tuple(parts.into()) }
            }
            other => return Err(sort.error(format!("the sort `{other}` is not supported"))),
        })
    }

    pub(super) fn named_sort(&mut self, declaration: &'a Element) -> Translated<Type> {
        let id = declaration.required_attribute("id")?;
        match self.sorts.get(id) {
            Some(Some(known)) => return Ok(known.clone()),
            Some(None) => return Err(declaration.error(format!("the sort `{id}` is defined by itself"))),
            None => self.sorts.insert(id, None),
        };
        let name = names::identifier(declaration.attribute("name").unwrap_or(id));
        let ty = match declaration.name.as_str() {
            "namedsort" => self.sort(declaration.first_child()?, &name)?,
            "partition" => self.constants(declaration, "partitionelement", &name)?,
            other => return Err(declaration.error(format!("`{id}` is used as a sort, and is a `{other}`"))),
        };
        self.sorts.insert(id, Some(ty.clone()));
        Ok(ty)
    }

    /// Constants that are named by consecutive numbers are those numbers.
    fn constants(&mut self, sort: &'a Element, tag: &'a str, name: &str) -> Translated<Type> {
        sort.required_child(tag)?;
        let ids = sort.all(tag).map(|it| it.required_attribute("id")).collect::<Translated<Vec<_>>>()?;
        if let Some(known) = self.constants.get(ids[0]) {
            return Ok(known.ty.clone());
        }
        let written: Vec<&str> =
            sort.all(tag).zip(&ids).map(|(it, id)| it.attribute("name").unwrap_or(id)).collect();
        let ty = match written[0].parse::<u32>().map(i64::from) {
            Ok(first) if (first..).zip(&written).all(|(number, name)| number.to_string() == *name) => {
                Type::int(name, Some(first), Some(first + written.len() as i64 - 1))
            }
            _ => self.enumeration(name, written.into_iter().map(names::identifier).collect()),
        };
        let values = self.values(&ty);
        self.constants.extend(ids.into_iter().zip(values));
        Ok(ty)
    }

    pub(super) fn enumeration(&mut self, name: &str, constants: Vec<String>) -> Type {
        let constructors =
            names::distinct(constants).into_iter().map(|name| Constructor { name, fields: Vec::new() });
        let name = if name.is_empty() { "Enumeration" } else { name };
        Type::Data(self.model.new_data_type(name, constructors.collect()))
    }

    pub(super) fn dot(&mut self) -> Type {
        if let Some(Some(known)) = self.sorts.get("") {
            return known.clone();
        }
        let ty = self.enumeration("Dot", vec!["dot".to_owned()]);
        self.sorts.insert("", Some(ty.clone()));
        ty
    }

    /// The number of values of a finite sort, as far as it can be counted.
    pub(super) fn size(&self, ty: &Type) -> Option<u64> {
        match ty {
            Type::Bool => Some(2),
            Type::Int(range) => Some(range.max?.abs_diff(range.min?).saturating_add(1)),
            Type::Data(data) => Some(self.model[*data].constructors.len() as u64),
            Type::Tuple(parts) => {
                parts.iter().try_fold(1u64, |size, part| Some(size.saturating_mul(self.size(part)?)))
            }
            _ => None,
        }
    }

    /// The values of a finite sort, in order.
    pub(super) fn values(&self, ty: &Type) -> Vec<Expr> {
        match ty {
            Type::Bool => vec![Expr::bool(false), Expr::bool(true)],
            Type::Int(range) => (range.min.unwrap_or(0)..=range.max.unwrap_or(0))
                .map(|value| Expr::int(value, ty.clone()))
                .collect(),
            Type::Tuple(parts) => {
                let rows =
                    parts.iter().fold(vec![Vec::new()], |rows, part| extended(&rows, &self.values(part)));
                rows.into_iter().map(build::tuple).collect()
            }
            _ => (0..self.size(ty).unwrap_or(0) as usize)
                .map(|position| build::constant(position, ty))
                .collect(),
        }
    }

    fn key(&self, ty: &Type) -> Option<Key> {
        match ty {
            Type::Tuple(parts) => Key::of_product(parts.iter().map(|part| self.key(part))),
            Type::Int(range) => Key::new(self.size(ty)?, Ordinal::From(range.min?)),
            _ => Key::new(self.size(ty)?, Ordinal::Position),
        }
    }

    pub(super) fn colour_set(&self, ty: Type) -> Colour {
        Colour { size: self.size(&ty), key: self.key(&ty), ty }
    }
}

/// Each row with each of the last elements.
pub(super) fn extended<T: Clone>(rows: &[Vec<T>], lasts: &[T]) -> Vec<Vec<T>> {
    rows.iter()
        .flat_map(|row| lasts.iter().map(move |last| [row, std::slice::from_ref(last)].concat()))
        .collect()
}
