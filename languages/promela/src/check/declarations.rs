//! Types and variables.

use std::rc::Rc;

use pahub_source::{Ident, Span, deeper};

use super::{Checker, missing};
use crate::parser::TYPES;
use crate::program::{Expr, FieldType, Initial, MAX_ALIVE, Place, Record, Scalar, Shape, Variable};
use crate::tree::{self, Declaration, Declarator, Initialiser, TypeName};

/// The most cells of one variable.
const MAX_CELLS: u32 = 1 << 16;

/// A declared name or field, before it has storage.
#[derive(Clone)]
pub struct Member {
    name: Ident,
    length: Option<u32>,
    ty: Type,
    initial: Initial,
}

#[derive(Clone)]
enum Type {
    Scalar(Scalar),
    Structure(Rc<[Member]>),
}

/// What a name stands for.
#[derive(Clone)]
pub enum Entity {
    /// With its set of mtypes.
    Constant(i32, usize),
    Variable(usize),
    Array(u32, Rc<Entity>),
    Structure(Rc<[(String, Entity)]>),
}

impl Member {
    fn cells(&self) -> u32 {
        self.ty.cells().saturating_mul(self.length.unwrap_or(1))
    }
}

impl Type {
    fn cells(&self) -> u32 {
        match self {
            Type::Scalar(_) => 1,
            Type::Structure(members) => {
                deeper(|| members.iter().map(Member::cells).fold(0, u32::saturating_add))
            }
        }
    }

    fn flatten(&self, scalars: &mut Vec<Scalar>) {
        match self {
            Type::Scalar(scalar) => scalars.push(*scalar),
            Type::Structure(members) => members.iter().for_each(|member| {
                (0..member.length.unwrap_or(1)).for_each(|_| deeper(|| member.ty.flatten(scalars)));
            }),
        }
    }
}

impl Checker<'_> {
    pub(super) fn size(&mut self, expr: &tree::Expr, what: &str, least: u32, most: u32) -> u32 {
        let value = expr.constant(&|name| self.known_value(name)).and_then(|value| u32::try_from(value).ok());
        value.filter(|value| (least..=most).contains(value)).unwrap_or_else(|| {
            self.report(format!("{what} must be a constant from {least} to {most}"), expr.span);
            least
        })
    }

    /// As in Spin, a size may name a variable, and then is the number that this starts with.
    fn known_value(&self, name: &str) -> Option<i32> {
        match self.entity(name)? {
            Entity::Constant(value, _) => Some(*value),
            Entity::Variable(variable) => match self.program.variables[*variable].initial {
                Initial::Value(Expr::Number(value @ 1..)) => Some(value),
                _ => None,
            },
            Entity::Array(..) | Entity::Structure(_) => None,
        }
    }

    pub(super) fn set(&mut self, name: Option<&Ident>) -> usize {
        let name = name.map_or("mtype", |name| &name.text);
        let sets = &mut self.program.mtypes;
        sets.iter().position(|(known, _)| known == name).unwrap_or_else(|| {
            sets.push((name.to_owned(), Vec::new()));
            sets.len() - 1
        })
    }

    pub(super) fn mtype(&mut self, set: Option<&Ident>, names: &[Ident]) {
        let set = self.set(set);
        for name in names.iter().rev() {
            let constants = &mut self.program.mtypes[set].1;
            constants.push(name.text.clone());
            let value = constants.len() as i32;
            if value == 256 {
                self.report("an mtype has at most 255 constants", name.span);
            }
            self.bind(name, Entity::Constant(value, set));
        }
    }

    pub(super) fn typedef(&mut self, name: &Ident, declarations: &[Declaration]) {
        let mut members: Vec<Member> = Vec::new();
        for declaration in declarations {
            for declarator in &declaration.names {
                if members.iter().any(|member| member.name == declarator.name) {
                    self.twice(&declarator.name);
                }
                members.push(self.member(&declaration.ty, declarator));
            }
        }
        let field = |member: &Member| {
            let ty = match &member.ty {
                Type::Scalar(scalar) => FieldType::Scalar(*scalar),
                Type::Structure(inner) => {
                    let is_it =
                        |it: &Record| self.typedefs.get(&it.name).is_some_and(|own| Rc::ptr_eq(own, inner));
                    FieldType::Record(self.program.records.iter().position(is_it)?)
                }
            };
            Some((member.name.text.clone(), member.length, ty))
        };
        let fields = members.iter().filter_map(field).collect();
        self.program.records.push(Record { name: name.text.clone(), fields });
        if members.is_empty() {
            self.report("a structure needs a field", name.span);
        } else if self.typedefs.insert(name.text.clone(), members.into()).is_some() {
            self.twice(name);
        }
    }

    fn ty(&mut self, TypeName { name, set }: &TypeName) -> Type {
        Type::Scalar(match &*name.text {
            "bit" | "bool" => Scalar::Unsigned(1),
            "byte" | "pid" => Scalar::BYTE,
            "short" => Scalar::Signed(16),
            "int" | "unsigned" => Scalar::INT,
            "chan" => Scalar::Channel,
            "mtype" => Scalar::Mtype(self.set(set.as_ref())),
            other if self.typedefs.contains_key(other) => {
                return Type::Structure(self.typedefs[other].clone());
            }
            _ => {
                let known = self.typedefs.keys().map(String::as_str).chain(TYPES.iter().copied());
                self.diagnostics.push(missing("there is no type", name, known));
                Scalar::INT
            }
        })
    }

    fn member(&mut self, type_name: &TypeName, declarator: &Declarator) -> Member {
        let name = declarator.name.clone();
        let length = declarator.length.as_ref().map(|length| self.size(length, "a length", 1, MAX_CELLS));
        let ty = match (self.ty(type_name), &declarator.bits, type_name.name.text == "unsigned") {
            (_, Some(bits), true) => Type::Scalar(Scalar::Unsigned(self.size(bits, "a width", 1, 31) as u8)),
            (ty, None, false) => ty,
            (ty, ..) => {
                self.report(
                    "`unsigned`, and no other type, takes a width, as in `unsigned x : 3`",
                    name.span,
                );
                ty
            }
        };
        let initial =
            declarator.initialiser.as_ref().and_then(|given| self.initial(given, &ty, length, name.span));
        let member = Member { name, length, ty, initial: initial.unwrap_or(Initial::Value(Expr::Number(0))) };
        if member.cells() > MAX_CELLS {
            self.report(format!("`{}` has more than {MAX_CELLS} cells", member.name.text), member.name.span);
            return Member { length: None, ty: Type::Scalar(Scalar::INT), ..member };
        }
        member
    }

    fn initial(
        &mut self,
        given: &Initialiser,
        ty: &Type,
        length: Option<u32>,
        span: Span,
    ) -> Option<Initial> {
        match (given, ty) {
            (_, Type::Structure(_)) => self.error("a structure takes no initial value", span),
            (Initialiser::Value(value), _) => Some(Initial::Value(self.expr(value))),
            (Initialiser::List(values), _) => {
                match length.filter(|&length| values.len() <= length as usize) {
                    Some(length) => {
                        let mut values: Vec<Expr> = values.iter().map(|value| self.expr(value)).collect();
                        values.resize(length as usize, values.last()?.clone());
                        Some(Initial::List(values))
                    }
                    None => self.error("a list of values needs an array that is long enough", span),
                }
            }
            (Initialiser::Channel(capacity, types), Type::Scalar(Scalar::Channel)) if !types.is_empty() => {
                let mut fields = Vec::new();
                types.iter().for_each(|ty| self.ty(ty).flatten(&mut fields));
                // Spin packs bits only where a message has several fields.
                if fields == [Scalar::Unsigned(1)] {
                    fields = vec![Scalar::BYTE];
                }
                Some(Initial::Channel(Shape {
                    capacity: self.size(capacity, "a capacity", 0, MAX_CELLS),
                    fields,
                }))
            }
            (Initialiser::Channel(..), _) => {
                self.error("a buffer needs the type `chan`, and some fields", span)
            }
        }
    }

    pub(super) fn declare(&mut self, declaration: &Declaration) -> Vec<Entity> {
        let first = self.program.variables.len();
        let entities = declaration
            .names
            .iter()
            .map(|declarator| self.declare_one(&declaration.ty, declarator))
            .collect();
        self.program.variables[first..]
            .iter_mut()
            .for_each(|variable| variable.is_hidden = declaration.is_hidden);
        entities
    }

    pub(super) fn declare_one(&mut self, ty: &TypeName, declarator: &Declarator) -> Entity {
        let member = self.member(ty, declarator);
        let entity = self.allocate(&member, member.name.text.clone(), Vec::new(), member.name.span);
        self.bind(&member.name, entity.clone());
        entity
    }

    fn bind(&mut self, name: &Ident, entity: Entity) {
        if let Some(owner) = self.owner {
            self.locals[owner].entry(name.text.clone()).or_insert_with(|| entity.clone());
        }
        let scope = self.scopes.last_mut().expect("the globals are a scope");
        if scope.insert(name.text.clone(), entity).is_some() {
            self.twice(name);
        }
    }

    fn allocate(
        &mut self,
        member: &Member,
        mut name: String,
        mut dimensions: Vec<u32>,
        span: Span,
    ) -> Entity {
        dimensions.extend(member.length);
        name.extend(member.length.map(|_| "[]"));
        let element = match &member.ty {
            Type::Structure(members) => {
                let fields = members.iter().map(|field| {
                    let name = format!("{name}.{}", field.name.text);
                    (field.name.text.clone(), deeper(|| self.allocate(field, name, dimensions.clone(), span)))
                });
                Entity::Structure(fields.collect())
            }
            Type::Scalar(scalar) => {
                // Spin keeps each bit of an array in a byte of its own, though not in a message.
                let is_widened = *scalar == Scalar::Unsigned(1) && member.length.is_some();
                let scalar = if is_widened { Scalar::BYTE } else { *scalar };
                Entity::Variable(self.variable(name, scalar, dimensions, &member.initial, span))
            }
        };
        member.length.into_iter().fold(element, |element, length| Entity::Array(length, Rc::new(element)))
    }

    pub(super) fn variable(
        &mut self,
        written: String,
        scalar: Scalar,
        dimensions: Vec<u32>,
        initial: &Initial,
        span: Span,
    ) -> usize {
        let variable = Variable {
            name: written.replace("[]", ""),
            written,
            scalar,
            dimensions,
            owner: self.owner,
            initial: initial.clone(),
            is_assigned: false,
            is_remote: false,
            is_hidden: false,
            is_of_claim: self.is_claim,
            span,
        };
        if self.is_claim && (!variable.dimensions.is_empty() || scalar == Scalar::Channel) {
            self.report("arrays and channels in a `never` claim are not supported", span);
        }
        if matches!(variable.initial, Initial::Channel(_)) && variable.cells() > MAX_ALIVE {
            self.report(format!("there can be at most {MAX_ALIVE} channels"), span);
        }
        self.program.variables.push(variable);
        self.program.variables.len() - 1
    }

    /// Lists the cells of an entity in the order of a message's fields.
    pub(super) fn cells(&self, entity: &Entity, indices: Vec<Expr>, span: Span, cells: &mut Vec<Place>) {
        deeper(|| match entity {
            Entity::Constant(..) => {}
            Entity::Variable(variable) => cells.push(Place { variable: *variable, indices, span }),
            Entity::Array(length, element) => (0..*length as i32).for_each(|index| {
                self.cells(element, [&indices[..], &[Expr::Number(index)]].concat(), span, cells);
            }),
            Entity::Structure(fields) => {
                fields.iter().for_each(|(_, field)| self.cells(field, indices.clone(), span, cells))
            }
        });
    }
}
